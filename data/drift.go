package data

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// DriftKind says how a value differs from those that a field had in training.
type DriftKind uint8

// The kinds of drift.
const (
	NoDrift         DriftKind = iota
	OutOfRange                // a number beyond the training range by more than half of its width
	NewlyMissing              // a missing value in a column that had none
	UnknownCategory           // a category that did not occur
)

// CheckDrift compares a raw value with the field's training values. It reports no range for a field
// that has none, as after an import, and no unknown category for one that had more categories than
// a schema keeps.
func (f *Field) CheckDrift(x float64) DriftKind {
	switch lower, upper := f.computeDriftBounds(); {
	case math.IsNaN(x):
		if f.Flag || f.HasMissingSamples || f.Kind == Categorical && f.Categories[int(f.Typical)] == "" {
			return NoDrift
		}
		return NewlyMissing
	case f.Kind == Categorical:
		if x == Unknown && (f.IsOrdered || len(f.Categories) < MaxCategories) {
			return UnknownCategory
		}
	case (x < lower || x > upper) && !slices.Contains(f.Sentinels, x):
		return OutOfRange
	}
	return NoDrift
}

// computeDriftBounds returns the bounds of the raw values that are not drift, sentinels aside.
func (f *Field) computeDriftBounds() (lower, upper float64) {
	switch margin := f.Max/2 - f.Min/2; {
	case f.Kind == Categorical:
		return 0, math.Inf(1)
	case margin > 0:
		return f.Min - margin, f.Max + margin
	}
	return math.Inf(-1), math.Inf(1)
}

// Drift counts the rows that are unlike those that a schema was inferred from. A model answers
// them too, but its error estimate does not cover them.
type Drift struct {
	Rows            int `json:"rows"` // all that were checked
	OutOfRange      int `json:"out_of_range"`
	NewlyMissing    int `json:"newly_missing"`
	UnknownCategory int `json:"unknown_category"`

	// Examples has the first cell of each kind of drift in each column, up to 20.
	Examples []DriftExample `json:"-"`
}

// A DriftExample describes one cell that is unlike the training values of its column.
type DriftExample struct {
	Column  string
	Kind    DriftKind
	Message string // with the cell's location
}

const maxDriftExamples = 20

// Add counts the given rows.
func (d *Drift) Add(r *Rows) {
	d.Rows += r.rows
	if f := &r.fields[0]; r.ofByte != nil && f.CheckDrift(0) == NoDrift && f.CheckDrift(math.MaxUint8) == NoDrift {
		return // no byte can drift
	}
	kinds := make([]uint8, r.rows) // a bit for each kind that a row has
	if r.windows != nil {
		d.checkWindows(kinds, r.windows)
	} else {
		d.checkColumns(kinds, r)
	}
	for _, bits := range kinds {
		d.OutOfRange += int(bits >> OutOfRange & 1)
		d.NewlyMissing += int(bits >> NewlyMissing & 1)
		d.UnknownCategory += int(bits >> UnknownCategory & 1)
	}
}

func (d *Drift) checkWindows(kinds []uint8, w *windowRows) {
	for row := range kinds {
		for c, samples := range w.readChannels(row) {
			f := &w.channels[c]
			lower, upper := f.computeDriftBounds()
			for position, x := range samples {
				if lower <= x && x <= upper {
					continue
				}
				if kind := f.CheckDrift(x); kind != NoDrift {
					kinds[row] |= 1 << kind
					d.addExample(f, kind, w.columns[c], w.getSampleRow(row, position), "the sample is missing, and is replaced by the median")
				}
			}
		}
	}
}

func (d *Drift) checkColumns(kinds []uint8, r *Rows) {
	type cell struct {
		field, row int
		kind       DriftKind
	}
	var firstCells []cell // of each kind in each field
	seenKinds, buffer := make([]uint8, len(r.fields)), tiles.Get().(*tile)
	defer tiles.Put(buffer)
	for first := 0; first < r.rows; first += tileRows {
		for i := range r.fields {
			f := &r.fields[i]
			lower, upper := f.computeDriftBounds()
			values := r.views[i].readTile(buffer, first, r.rows)
			for offset := findOutside(values, 0, lower, upper); offset < len(values); offset = findOutside(values, offset+1, lower, upper) {
				kind := f.CheckDrift(values[offset])
				if kinds[first+offset] |= 1 << kind; kind != NoDrift && seenKinds[i]&(1<<kind) == 0 {
					seenKinds[i] |= 1 << kind
					firstCells = append(firstCells, cell{i, first + offset, kind})
				}
			}
		}
	}
	slices.SortStableFunc(firstCells, func(a, b cell) int { return a.field - b.field })
	for _, c := range firstCells {
		d.addExample(&r.fields[c.field], c.kind, r.columns[c.field], c.row, "the value is missing, and none was in training")
	}
}

// findOutside returns the first index from start on whose value is NaN or out of range, or len(values).
//
//go:noinline
func findOutside(values []float64, start int, lower, upper float64) int {
	// Inlined, this loop would spill its caller's registers in every iteration.
	for i, x := range values[start:] {
		if !(lower <= x && x <= upper) {
			return start + i
		}
	}
	return len(values)
}

// Merge adds the counts and the examples of later rows.
func (d *Drift) Merge(later *Drift) {
	d.Rows += later.Rows
	d.OutOfRange += later.OutOfRange
	d.NewlyMissing += later.NewlyMissing
	d.UnknownCategory += later.UnknownCategory
	for _, example := range later.Examples {
		if d.needsExample(example.Column, example.Kind) {
			d.Examples = append(d.Examples, example)
		}
	}
}

func (d *Drift) needsExample(column string, kind DriftKind) bool {
	isSame := func(e DriftExample) bool { return e.Column == column && e.Kind == kind }
	return len(d.Examples) < maxDriftExamples && !slices.ContainsFunc(d.Examples, isSame)
}

func (d *Drift) addExample(f *Field, kind DriftKind, c *Column, row int, missingMessage string) {
	if !d.needsExample(f.Name, kind) {
		return
	}
	message := missingMessage
	switch kind {
	case OutOfRange:
		message = fmt.Sprintf("%s is far outside the training range, %s", quote(c.Text(row)), formatRange(f.Min, f.Max))
		if f.Date.Part == DaysSince1970 {
			formatDay := func(days float64) string { return convertToTime(days * secondsPerDay).Format(time.DateOnly) }
			message = fmt.Sprintf("%s is far outside the training range, %s to %s", formatDay(c.NewNumberReader()(row)), formatDay(f.Min), formatDay(f.Max))
		}
	case UnknownCategory:
		message = quote(c.Text(row)) + " was not seen in training, and is encoded as all zeros"
		if f.IsOrdered {
			message = quote(c.Text(row)) + " is not among its ordered categories, and counts as missing"
		}
	}
	d.Examples = append(d.Examples, DriftExample{f.Name, kind, c.errorf(row, "%s", message).Error()})
}

// Summarize returns a sentence with the counts, or "" if no row has drifted.
func (d *Drift) Summarize() string {
	if d.OutOfRange+d.NewlyMissing+d.UnknownCategory == 0 {
		return ""
	}
	formatCount := func(count int, singular, plural string) string {
		if count == 1 {
			return "1 " + singular
		}
		return fmt.Sprint(count, " ", plural)
	}
	return fmt.Sprintf("of %s, %s far outside the training range, %s a newly missing value and %s an unknown category",
		formatCount(d.Rows, "row", "rows"), formatCount(d.OutOfRange, "is", "are"), formatCount(d.NewlyMissing, "has", "have"), formatCount(d.UnknownCategory, "has", "have"))
}
