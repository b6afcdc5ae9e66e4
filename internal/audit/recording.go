package audit

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/mmp/mmp/data"
)

// RecordingOptions holds what the user has decided about the columns of a recording.
type RecordingOptions struct {
	Length            int    // of a window, or 0 if it is not known yet
	TimeColumn, Group string // optional

	Excluded []string // the targets, the weights and the columns to ignore
	Pinned   []string // channels that must stay

	KeepConstants bool // a column with one number is a channel too
}

// A Recording says what the columns of a table with a sample in each row are.
type Recording struct {
	Channels   []string
	TimeColumn string   // "" if there is none
	IDs        []string // columns whose change starts a new recording
	Group      string   // the one among them to validate by, or ""
	Warnings   []string
}

// A trace summarizes how a column changes from row to row within each file.
type trace struct {
	*data.Column
	name string // normalized

	numberCount, wordCount int
	hasFractions, isDate   bool
	minimum, maximum       float64
	steps
	stepCount int
	riseSizes []float64 // the first few, sorted

	runCount, longRunCount int // of equal values, over all the files
}

// newTrace takes the length from which a run of equal values is long.
func newTrace(c *data.Column, starts []int, longRun int) *trace {
	const maxRiseSizes = 2048
	t := &trace{Column: c, name: normalizeName(c.Name()), minimum: math.Inf(1), maximum: math.Inf(-1)}
	get := c.NewNumberReader()
	if times, err := c.NewTimeReader(); err == nil {
		for row := 0; row < min(c.Len(), 100) && !t.isDate; row++ {
			t.isDate = math.IsNaN(get(row)) && !math.IsNaN(times(row))
		}
		get = times
	}
	previous, previousText, runStart := math.NaN(), "", 0
	endRun := func(row int) {
		if t.runCount++; row-runStart >= longRun {
			t.longRunCount++
		}
		runStart = row
	}
	for row := range c.Len() {
		isStart := len(starts) > 0 && starts[0] == row
		if isStart {
			starts = starts[1:]
		}
		x, text := get(row), ""
		if math.IsNaN(x) {
			if text = c.Text(row); data.IsMissing(text) {
				continue
			}
			t.wordCount++
		} else {
			t.numberCount, t.hasFractions = t.numberCount+1, t.hasFractions || !isInteger(x)
			t.minimum, t.maximum = min(t.minimum, x), max(t.maximum, x)
		}
		if t.numberCount+t.wordCount > 1 && (text != previousText || text == "" && x != previous) {
			endRun(row)
		}
		if step := x - previous; !isStart && !math.IsNaN(step) {
			if t.stepCount++; step < 0 {
				t.falls++
			} else if step > 0 {
				if t.rises++; len(t.riseSizes) < maxRiseSizes {
					t.riseSizes = append(t.riseSizes, step)
				}
			}
		}
		previous, previousText = x, text
	}
	endRun(c.Len())
	slices.Sort(t.riseSizes)
	return t
}

// risesEvenly reports whether nearly every step is a rise, and most are of about one size.
func (t *trace) risesEvenly() bool {
	n := len(t.riseSizes)
	return n >= minRowCount && 20*t.rises >= 19*t.stepCount && t.riseSizes[n*9/10] <= 2.5*t.riseSizes[n/10]
}

// isNamedClock reports whether the column is a time by its type, its magnitude or its name.
func (t *trace) isNamedClock() bool {
	isUnixTime := isTimestampRange(&data.Field{Min: t.minimum, Max: t.maximum})
	hasClockName, hasTimeWord := clockName.MatchString(t.name), timeWord.MatchString(t.name)
	return t.numberCount > t.wordCount && (t.isDate || hasClockName && hasTimeWord ||
		(hasClockName || hasTimeWord || isUnixTime) && t.isNearlyMonotone() && t.rises+t.falls > 0)
}

// rateClock returns how good a clock of the samples the column is, and 0 if it is none.
func (t *trace) rateClock() float64 {
	isCounter := t.risesEvenly() && !t.hasFractions && t.riseSizes[len(t.riseSizes)/2] == 1
	switch {
	case t.stepCount == 0 || t.isID() || 2000*(t.rises+t.falls) < t.stepCount: // such as the date beside a time of day
		return 0
	case isCounter && t.falls > 0 && t.maximum < 1<<32 && bits.OnesCount64(uint64(t.maximum+1)) == 1: // it wraps around
		return 0
	case t.isNamedClock() && (!isCounter || timeWord.MatchString(t.name)):
		return 2 + float64(t.rises)/float64(t.stepCount)
	case t.risesEvenly() && (t.falls == 0 || isCounter):
		return 1
	}
	return 0
}

// isID reports whether the column names an entity, and keeps each value for a while.
func (t *trace) isID() bool {
	const minMeanRun = 16
	return (entityName.MatchString(t.name) || assetName.MatchString(t.name) || idName.MatchString(t.name) || recordingName.MatchString(t.name)) &&
		!t.hasFractions && minMeanRun*t.runCount <= t.Len()
}

// InspectRecording finds the channels, the clock and the ids among the columns of t.
func InspectRecording(t *data.Table, o RecordingOptions) (*Recording, error) {
	r, decided := &Recording{}, map[*data.Column]bool{}
	for i, name := range slices.Concat([]string{o.TimeColumn, o.Group}, o.Excluded, o.Pinned) {
		if name == "" {
			continue
		}
		c, err := t.Column(name)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			r.TimeColumn = c.Name()
		} else if i == 1 {
			r.Group, r.IDs = c.Name(), []string{c.Name()}
		}
		decided[c] = decided[c] || i < 2+len(o.Excluded)
	}
	var candidates []*trace
	for _, c := range t.Columns() {
		if isExcluded, isNamed := decided[c]; !isNamed {
			candidates = append(candidates, newTrace(c, t.RecordingStarts(), max(o.Length/2, 32)))
		} else if !isExcluded {
			candidates = append(candidates, &trace{Column: c}) // pinned
		}
	}
	isAudio := t.SampleFormat() != data.SampleFormat{}
	if o.TimeColumn == "" && len(candidates) > 1 && !isAudio {
		if best := slices.MaxFunc(candidates, func(a, b *trace) int { return cmp.Compare(a.rateClock(), b.rateClock()) }); best.rateClock() > 0 {
			r.TimeColumn, candidates = best.Name(), slices.DeleteFunc(candidates, func(c *trace) bool { return c == best })
			r.warnf("column %q is the clock, and not an input; set FitOptions.TimeColumn for another, or add its name to FitOptions.Ignore for none", r.TimeColumn)
		}
	}
	var group *trace
	for _, c := range candidates {
		reason := c.findReasonToDrop()
		switch _, isPinned := decided[c.Column]; {
		case isPinned || reason == "" || c.numberCount > c.wordCount && (isAudio || len(candidates) == 1):
			r.Channels = append(r.Channels, c.Name())
		case o.KeepConstants && c.runCount == 1 && c.numberCount > c.wordCount && !c.Type().IsString && !isNamedLikeID(normalizeName(c.Name())):
			r.Channels = append(r.Channels, c.Name())
			r.warnf("column %q is constant, so any other value is an anomaly; add its name to FitOptions.Ignore if it may change", c.Name())
		case c.runCount > 1 && c.isID() && !restatesLabel(t, c.Column, o.Excluded):
			r.IDs = append(r.IDs, c.Name())
			r.warnf("column %q is an id, and not an input: no window crosses a change in it; add its name to FitOptions.Numeric if it is a channel", c.Name())
			if group == nil || c.runCount < group.runCount {
				group = c
			}
		default:
			r.warnf("column %q is dropped: %s", c.Name(), reason)
		}
	}
	if len(r.Channels) == 0 {
		return nil, t.Errorf("%s", strings.Join(append([]string{"no column is a channel"}, r.Warnings[:min(len(r.Warnings), 3)]...), "; "))
	}
	// The runs of an id are recordings already. An entity may have several.
	if r.Group == "" && group != nil && (entityName.MatchString(group.name) || assetName.MatchString(group.name)) {
		r.Group = group.Name()
		r.warnf("validation keeps the windows of one %q together; set FitOptions.Group to choose the groups", r.Group)
	}
	return r, nil
}

func (r *Recording) warnf(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// findReasonToDrop returns why the column is not a channel, or "" if it is one.
func (t *trace) findReasonToDrop() string {
	const advice = "; add its name to FitOptions.Numeric to keep it"
	switch {
	case t.numberCount+t.wordCount == 0:
		return "it is empty"
	case t.runCount == 1:
		return "it is constant"
	case t.numberCount <= t.wordCount || t.isDate:
		return "a channel must have numbers"
	case t.Type().IsString:
		return "it has type string" + advice
	case t.isNamedClock() || t.risesEvenly() || t.Type().IsIndex:
		return "it looks like a clock or a counter" + advice
	case t.isID(), t.rises+t.falls == 0, !t.hasFractions && 2*t.longRunCount > t.runCount:
		return "it changes too rarely for a signal, and looks like an id or a label" + advice
	}
	return ""
}

// restatesLabel reports whether a column's values correspond one to one with those of another, such as the target.
func restatesLabel(t *data.Table, c *data.Column, others []string) bool {
	const maxComparedRows = 1 << 14
	return slices.ContainsFunc(others, func(name string) bool {
		other, err := t.Column(name)
		if err != nil || !className.MatchString(normalizeName(c.Name())) {
			return false
		}
		pairs, left, right := map[[2]string]bool{}, map[string]bool{}, map[string]bool{}
		for row := 0; row < c.Len(); row += c.Len()/maxComparedRows + 1 {
			a, b := c.Text(row), other.Text(row)
			pairs[[2]string{a, b}], left[a], right[b] = true, true, true
		}
		return len(pairs) == len(left) && len(pairs) == len(right)
	})
}

// looksLikeRecording reports whether the rows seem to be consecutive samples of a signal: the inputs
// are numbers that change gradually or beside an even clock, and the target changes slowly.
func (a *Table) looksLikeRecording() bool {
	const minSampleCount, minRunLength = 300, 20
	numericCount := len(a.selectInputs(len(a.inputs), func(in *input) bool { return in.Kind == data.Numeric }))
	if len(a.rows) < minSampleCount || 2*numericCount < len(a.inputs) || numericCount > 4*maxComparedInputs {
		return false
	}
	changeCount, classSizes := 0, make([]int, max(a.classCount, 1))
	for i := 1; i < len(a.rows) && a.classCount > 0; i++ {
		if classSizes[int(a.targets[a.rows[i]])]++; a.targets[a.rows[i]] != a.targets[a.rows[i-1]] {
			changeCount++
		}
	}
	// A common class has long runs in any order, so only the others count.
	if minRunLength*changeCount > 2*(len(a.rows)-slices.Max(classSizes)) {
		return false
	}
	isGradual := a.measureSerialDependence(a.rows) >= minSerialDependence
	if isGradual && a.classCount > 0 {
		return true
	}
	if !isGradual && a.classCount == 0 {
		return false
	}
	return slices.ContainsFunc(a.table.Slice(0, min(a.table.Rows(), 2000)).Columns(), func(c *data.Column) bool {
		t := newTrace(c, nil, 1)
		// Calendar dates are a time series, whose rows are examples.
		return t.isNamedClock() && t.risesEvenly() && (t.hasFractions && t.riseSizes[0] < 1 || !t.isDate && t.name != "date" && t.riseSizes[0] < 60)
	})
}
