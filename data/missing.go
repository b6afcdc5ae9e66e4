package data

import (
	"math"
	"slices"
)

// WithMissing returns a table in which more cells, such as -999 or unknown, stand for no value. A
// number does so in any spelling. A schema or target that is inferred from the table keeps them,
// and applies them to every table that it reads.
func (t *Table) WithMissing(markers ...string) *Table {
	markers = slices.DeleteFunc(slices.Clone(markers), func(m string) bool { return slices.Contains(t.missing, m) })
	if len(markers) == 0 {
		return t
	}
	masked := *t
	masked.missing, masked.bytes = slices.Concat(t.missing, markers), nil
	masked.columns = make([]*Column, len(t.columns))
	for i, c := range t.columns {
		masked.columns[i] = c.maskMarkers(markers)
	}
	if t.windows != nil {
		masked.windows = new(*t.windows)
		masked.windows.samples = t.windows.samples.WithMissing(markers...)
	}
	return &masked
}

// ParseMarkers returns the distinct numbers that the schema treats as missing values, in order.
func (s *Schema) ParseMarkers() []float64 { return parseMarkers(s.Missing) }

func parseMarkers(markers []string) (values []float64) {
	for _, marker := range markers {
		if x, ok := DecimalPoint.Parse(marker); ok {
			values = append(values, x, float64(float32(x))) // as a column of float32 holds it
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// maskMarkers returns a column in which the markers are missing values.
func (c *Column) maskMarkers(markers []string) *Column {
	if len(markers) == 0 {
		return c
	}
	values := parseMarkers(markers)
	masked := *c
	masked.texts, masked.markers = c.texts.clone(), slices.Concat(c.markers, markers)
	for i, text := range c.texts.all() {
		if isMarker(text, c.decimal, markers, values) {
			masked.texts.erase(i)
		}
	}
	if values != nil && !hasOnlyTexts(c.cells) {
		masked.cells = blanked{c.cells, values}
	}
	return &masked
}

// isMarker reports whether text is one of the markers, or a number equal to one of their values.
func isMarker(text string, mark Decimal, markers []string, values []float64) bool {
	if len(values) > 0 {
		if x, _ := mark.Parse(text); slices.Contains(values, x) {
			return true
		}
	}
	return slices.Contains(markers, text)
}

// blanked is a store in which some numbers are missing values.
type blanked struct {
	store
	values []float64
}

func (b blanked) cell(row int) (float64, int) {
	x, text := b.store.cell(row)
	if text == noText && slices.Contains(b.values, x) {
		x = math.NaN()
	}
	return x, text
}
