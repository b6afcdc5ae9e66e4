package audit

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mmp/mmp/data"
)

// separateDateInputs moves the parts of dates out of a.inputs. They rise and repeat by construction,
// so the tests for clocks, entities and copies must not see them.
func (a *Table) separateDateInputs() {
	a.dateInputs = slices.DeleteFunc(slices.Clone(a.inputs), func(in *input) bool { return in.Date.IsZero() })
	a.inputs = slices.DeleteFunc(a.inputs, func(in *input) bool { return !in.Date.IsZero() })
}

// restoreDateInputs returns to a.inputs the parts of dates that can be expected to help on new rows.
func (a *Table) restoreDateInputs() {
	all := slices.SortedFunc(slices.Values(slices.Concat(a.inputs, a.dateInputs)), func(x, y *input) int { return cmp.Compare(x.index, y.index) })
	a.inputs, a.dateInputs = slices.Clone(all), nil
	for _, column := range a.table.Columns() {
		isPart := func(in *input) bool { return !in.Date.IsZero() && in.Date.Column == column.Name() }
		if !slices.ContainsFunc(all, isPart) || isNamed(column, a.options.Pinned...) {
			continue
		}
		reason, isBirth := a.findReasonToDropDates(column), birthName.MatchString(normalizeName(column.Name()))
		for _, in := range all {
			if !isPart(in) || !a.canDrop(in) {
				continue
			}
			isElapsed := in.Date.Part == data.DaysSince1970
			if reason != "" || isBirth && !isElapsed || !isBirth && isElapsed && !a.hasTrend(in, all) {
				a.inputs = slices.DeleteFunc(a.inputs, func(other *input) bool { return other == in })
			}
		}
		if !slices.ContainsFunc(a.inputs, isPart) {
			a.warnf("column %q is dropped: %s; add its name to FitOptions.Numeric to keep it",
				column.Name(), cmp.Or(reason, "its dates cover no calendar period, and the target has no trend in them"))
		}
	}
}

// findReasonToDropDates returns the reason to leave out every part of a column of dates, or "".
func (a *Table) findReasonToDropDates(column *data.Column) string {
	switch {
	case a.options.IsUnlabeled:
		return "it contains dates, and later dates would count as anomalies"
	case a.classCount == 0 || len(a.rows) < minRowCount:
		return ""
	}
	isMissing := func(row int32) bool { return data.IsMissingDate(column.Text(int(row))) }
	if a.classCount == 2 && a.countPureLevels(2, func(row int32) float64 { return toIndicator(isMissing(row)) }) > 0 {
		return "it is a leak, since whether it has a date determines the target"
	}
	if times := parseDates(column, a.rows); times != nil && slices.Equal(times, a.result.Times) {
		s := countSteps(sortRows(a.rows, func(row int32) float64 { return times[row] }), func(row int32) float64 { return a.targets[row] })
		others := a.selectInputs(4*maxComparedInputs, func(in *input) bool { return in.Date.IsZero() })
		if s.rises+s.falls < a.classCount && a.findMaxAssociation(others) > a.computeNoiseLevel()/2 {
			return "the classes were recorded one after another, so its dates would identify them"
		}
	}
	return ""
}

func toIndicator(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// hasTrend reports whether the target rises or falls with elapsed time, beyond what the other inputs
// explain. Without a trend, elapsed time would only compete with the season, and be constant on
// later dates.
func (a *Table) hasTrend(elapsed *input, inputs []*input) bool {
	const maxTestedClasses, minExplainedFraction = 8, 0.001
	if len(a.sample) < minRowCount {
		return false
	}
	times, outcomes := a.collectValues(elapsed, a.sample), make([][]float64, min(max(a.classCount, 1), maxTestedClasses))
	for i := range times {
		times[i] = elapsed.Clamp(times[i])
	}
	target, variances := a.newTargetVariable(), make([]float64, len(outcomes))
	for k := range outcomes {
		for _, row := range a.sample {
			y := target.get(row)
			if target.isNominal {
				y = toIndicator(y == float64(k))
			}
			outcomes[k] = append(outcomes[k], y)
		}
		variances[k] = stat.Variance(outcomes[k], nil)
	}
	// Two passes of backfitting leave the residuals of an additive model.
	var partitions [][][]int32
	for i, in := range inputs {
		isSampled := i%((len(inputs)-1)/min(maxComparedInputs, len(a.sample)/minRowCount)+1) == 0
		if in.Date.Part != data.DaysSince1970 && (isSampled || !in.Date.IsZero()) {
			partitions = append(partitions, a.binSample(in))
		}
	}
	for _, bins := range slices.Repeat(partitions, 2) {
		for _, values := range append(outcomes, times) {
			subtractBinMeans(values, bins)
		}
	}
	for k, residuals := range outcomes {
		correlation := stat.Correlation(times, residuals, nil)
		if math.Abs(correlation) > min(a.computeNoiseLevel(), 0.8) && correlation*correlation*stat.Variance(residuals, nil) > minExplainedFraction*variances[k] {
			return true
		}
	}
	return false
}

// binSample partitions the indexes of the sample by category, or into about 12 ranges of a number.
func (a *Table) binSample(in *input) (bins [][]int32) {
	values, minSize := a.collectValues(in, a.sample), max(len(a.sample)/13, minRowCount)
	if in.Kind == data.Categorical {
		minSize = minRowCount
	}
	for rest := sortRows(newDisjointSets(len(values)), func(i int32) float64 { return values[i] }); len(rest) > 0; {
		size := min(minSize, len(rest))
		for size < len(rest) && values[rest[size]] == values[rest[size-1]] {
			size++
		}
		bins, rest = append(bins, rest[:size]), rest[size:]
	}
	return bins
}

func subtractBinMeans(values []float64, bins [][]int32) {
	for _, bin := range bins {
		mean := 0.0
		for _, i := range bin {
			mean += values[i] / float64(len(bin))
		}
		for _, i := range bin {
			values[i] -= mean
		}
	}
}
