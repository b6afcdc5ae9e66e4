package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mmp/mmp/data"
)

// A clock is a column that may give the order of the rows in time.
type clock struct {
	name   string // "" for the order of the file
	get    func(row int32) float64
	isTime bool // it is known to be a time, and not only a count
}

var fileOrder = clock{get: func(row int32) float64 { return float64(row) }}

// chooseSplit sets the result's groups and times, and reports them in one warning.
func (a *Table) chooseSplit(clocks []clock, entities []entity) error {
	o, groups := &a.options, &partition{table: a}
	var decisions, overrides []string
	isAuto := o.Split != SplitRandom && a.table.Signal() == nil && len(a.rows) >= minRowCount
	if o.Group != "" {
		column, err := a.table.Column(o.Group)
		if err != nil {
			return err
		}
		labels, _, err := column.Groups()
		if err != nil {
			return err
		}
		groups.labels = labels // whatever the sizes of the groups
	} else if isAuto {
		for _, e := range entities {
			if groups.merge(e.labels) {
				decisions = append(decisions, fmt.Sprintf("keeps the rows of one %q together", e.name))
			}
		}
	}
	hasEntities := groups.labels != nil
	if isAuto && len(a.inputs) > 0 {
		if labels, count := a.findCopies(); count > 0 && groups.merge(labels) {
			decisions = append(decisions, fmt.Sprintf("keeps duplicate rows (%d) in the fold of their originals", count))
		}
		if !hasEntities {
			if labels, count := a.findNearCopies(groups.labels); count > 0 && groups.merge(labels) {
				decisions = append(decisions, fmt.Sprintf("keeps near-duplicate rows (%d) in the fold of their originals", count))
			}
		}
	}
	if decisions != nil && o.Group == "" {
		overrides = append(overrides, "FitOptions.Group to choose the groups")
	}

	var order *clock
	switch {
	case o.TimeColumn != "":
		column, err := a.table.Column(o.TimeColumn)
		if err != nil {
			return err
		}
		times, err := a.readTimes(column)
		if err != nil {
			return err
		}
		order = &clock{get: func(row int32) float64 { return times[row] }}
	case o.Split == SplitTime:
		if order = a.findTimeOrder(clocks); order == nil {
			order = &fileOrder
		}
		a.warnf("validation uses later rows, %s; set FitOptions.TimeColumn for another order", order.describe())
	case isAuto:
		// Recordings that follow one another share no time, and are held out whole anyway.
		order = a.findTimeOrder(clocks)
		if order == nil || hasEntities && a.isContiguous(groups.labels) && countSteps(a.rows, order.get).isMonotone() {
			order = nil
			break
		}
		if blocks := a.findBlocks(order); blocks != nil && groups.merge(blocks) {
			decisions, order = append(decisions, "keeps runs of neighbouring rows together, since they are autocorrelated"), nil
			overrides = append(overrides, `FitOptions.Split to "time" if the file is in time order`)
		} else {
			decisions = append(decisions, "uses later rows, "+order.describe())
			overrides = append(overrides, "FitOptions.TimeColumn for another order")
		}
	}
	if a.result.Groups = groups.labels; order != nil {
		a.result.Times = make([]float64, len(a.targets))
		for _, row := range a.rows {
			a.result.Times[row] = order.get(row)
		}
	}
	if decisions != nil {
		a.warnf("validation %s; set %s", strings.Join(decisions, ", and "),
			strings.Join(append([]string{`FitOptions.Split to "random" if new rows will come from the same distribution, repeats included`}, overrides...), ", or "))
	}
	return nil
}

func (c *clock) describe() string {
	if c.name == "" {
		return "in the order of the file"
	}
	return fmt.Sprintf("in the order of %q", c.name)
}

// readTimes returns a column of dates or numbers, indexed by row.
func (a *Table) readTimes(c *data.Column) ([]float64, error) {
	if times := parseDates(c, a.rows); times != nil {
		return times, nil
	}
	times, err := (&data.Target{Name: c.Name()}).Values(data.NewTable(c))
	if err != nil {
		return nil, fmt.Errorf("time column %q contains neither numbers nor dates in one unambiguous format; write dates as 2024-12-31, or give their order as FitOptions.DateOrder", c.Name())
	}
	return fillMissing(times, a.rows), nil
}

// minTimeSplitRowCount is the fewest rows that are split by time unasked.
const minTimeSplitRowCount = 30

// findTimeOrder returns the order of the rows in time, or nil if nothing shows that they have one.
func (a *Table) findTimeOrder(clocks []clock) *clock {
	if len(a.rows) < minTimeSplitRowCount {
		return nil
	}
	for _, c := range slices.Backward(a.listUnusedColumns()) {
		times := parseDates(c, a.rows)
		if times == nil && clockName.MatchString(normalizeName(c.Name())) {
			times, _ = a.readTimes(c)
		}
		if times != nil && !birthName.MatchString(normalizeName(c.Name())) {
			clocks = slices.Insert(clocks, 0, clock{c.Name(), func(row int32) float64 { return times[row] }, true})
		}
	}
	if c := a.findCalendar(); c != nil {
		clocks = append(clocks, *c)
	}
	for _, c := range clocks {
		if s := countSteps(a.rows, c.get); c.isTime && s.isNearlyMonotone() && s.rises+s.falls >= 5 {
			return &c
		}
	}
	// Otherwise the target must show that neighbouring rows depend on each other.
	target, random := a.newTargetVariable(), a.pairAtRandom()
	for _, c := range append(clocks, fileOrder) {
		order := a.rows
		if c.name != "" {
			order = sortRows(a.rows, c.get)
		}
		if s := countSteps(order, c.get); s.rises < 5 {
			continue
		}
		correlation := target.computeCorrelation(pairAtLag(order, 1), random)
		if c.isTime && correlation > a.computeNoiseLevel() ||
			correlation > max(a.computeNoiseLevel(), 0.3) && a.measureSerialDependence(order) >= minSerialDependence &&
				(c.name != "" || !a.isSortedByValue()) {
			return &c
		}
	}
	return nil
}

// findCalendar returns the clock that inputs named year, month and perhaps day form, or nil.
func (a *Table) findCalendar() *clock {
	var parts []*input
	for _, name := range []string{"year", "month", "day"} {
		index := slices.IndexFunc(a.inputs, func(in *input) bool { return in.Kind == data.Numeric && strings.EqualFold(in.Name, name) })
		if index < 0 {
			break
		}
		parts = append(parts, a.inputs[index])
	}
	if len(parts) < 2 {
		return nil
	}
	return &clock{name: parts[0].Name, get: func(row int32) (time float64) {
		for _, in := range parts {
			time = 32*time + a.getValue(in, row)
		}
		return time
	}}
}

// findBlocks labels runs of rows that are much longer than the dependence between rows lasts. That
// separates them as well as a split by time, and leaves more to train on. It returns nil if the
// order is a clock's, or if there would be too few runs.
func (a *Table) findBlocks(order *clock) []int32 {
	const minBlockCount, blockToMemoryRatio, maxCorrelation = 15, 8, 0.3
	if order.name != "" {
		return nil
	}
	target, random := a.newTargetVariable(), a.pairAtRandom()
	for lag := 2; minBlockCount*blockToMemoryRatio*lag <= len(a.rows); lag *= 2 {
		if target.computeCorrelation(pairAtLag(a.rows, lag), random) < maxCorrelation {
			labels := make([]int32, len(a.targets))
			for row := range labels {
				labels[row] = int32(row / max(blockToMemoryRatio*lag, len(labels)/200))
			}
			return labels
		}
	}
	return nil
}

// isSortedByValue reports whether the file is sorted by a numeric input or a numeric target, which
// explains why neighbouring rows are alike.
func (a *Table) isSortedByValue() bool {
	isSorted := func(s steps) bool { return s.isMonotone() && s.rises+s.falls >= minRowCount-1 }
	return a.classCount == 0 && isSorted(countSteps(a.rows, func(row int32) float64 { return a.targets[row] })) ||
		slices.ContainsFunc(a.inputs, func(in *input) bool { return in.Kind == data.Numeric && isSorted(a.countInputSteps(in)) })
}

// isContiguous reports whether nearly every label's rows are one run in the file.
func (a *Table) isContiguous(labels []int32) bool {
	runCount, labelCount, seen := 0, 0, make([]bool, slices.Max(labels)+1)
	for i, row := range a.rows {
		if i == 0 || labels[row] != labels[a.rows[i-1]] {
			runCount++
		}
		if !seen[labels[row]] {
			seen[labels[row]], labelCount = true, labelCount+1
		}
	}
	return 10*runCount <= 11*labelCount && 2*labelCount <= len(a.rows)
}
