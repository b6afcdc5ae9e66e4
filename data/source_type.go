package data

import "math"

// A SourceType records, for a [Field] or [Target], how its column was typed in training. It is
// empty for a column of numbers or of untyped text.
type SourceType string

const (
	// SourceString labels match only their own text: "1.10" does not match "1.1".
	SourceString SourceType = "string"
	// SourceDuration values are in seconds. Without it a model reads a duration in the file's own
	// ticks, since its training data gave no unit.
	SourceDuration SourceType = "duration"
)

func (c *Column) getSourceType() SourceType {
	switch {
	case c.declared.IsString:
		return SourceString
	case c.declared.TicksPerSecond != 0:
		return SourceDuration
	}
	return ""
}

// convertFor returns the column as a field or target of the given source type reads it.
func (c *Column) convertFor(source SourceType) *Column {
	needsTicks := c.declared.TicksPerSecond > 1 && source != SourceDuration
	if !needsTicks && source != SourceString {
		return c
	}
	converted := *c
	converted.matchesTextOnly = source == SourceString
	if needsTicks {
		cells := tickCounts{c.cells, float64(c.declared.TicksPerSecond)}
		converted.cells, converted.texts = cells, textList{strings: make([]string, c.texts.len())}
		for i, text := range c.texts.all() {
			seconds, _ := DecimalPoint.Parse(text)
			converted.texts.strings[i] = formatNumber(cells.countTicks(seconds))
		}
	}
	return &converted
}

// tickCounts is a store of seconds, converted to ticks.
type tickCounts struct {
	store
	ticksPerSecond float64
}

func (t tickCounts) countTicks(seconds float64) float64 {
	return math.Round(seconds * t.ticksPerSecond)
}

func (t tickCounts) cell(row int) (float64, int) {
	seconds, text := t.store.cell(row)
	return t.countTicks(seconds), text
}

// inferNumericStrings is inferCategories for a string column whose cells are mostly numbers. Its
// warning says how to read them as numbers.
func inferNumericStrings(p *profile) (*Field, string, error) {
	const advice = "has type string; add its name to FitOptions.Numeric to read it as numbers"
	f, warning, err := inferCategories(p, inferred)
	if f == nil {
		return nil, warning + "; it " + advice, err
	}
	return f, "is read as categories: it " + advice, nil
}
