package audit

import (
	"math"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/outlier"
)

// FindOutliers returns only the outliers that [Table.Run] would find in a regression.
func (a *Table) FindOutliers() *Result {
	if len(a.rows) > 0 {
		a.dropTargetOutliers()
		a.dropInputOutliers()
	}
	return &a.result
}

// dropTargetOutliers leaves out the rows whose target is a sentinel or a gross error. Under a squared
// loss, one such row would outweigh all the others.
func (a *Table) dropTargetOutliers() {
	sorted := make([]float64, len(a.rows))
	for i, row := range a.rows {
		sorted[i] = a.targets[row]
	}
	slices.Sort(sorted)
	sorted = a.trimSentinels(sorted)
	var doubtful []float64 // a tail that is too numerous to be taken for errors
	lower, upper := outlier.FindInlierRange(sorted, func(t outlier.Tail) bool {
		count := len(t.Values)
		if 20*count > len(sorted)+20 || 4*t.DistinctCount > t.DistinctInlierCount || t.GapRatio < 4 && t.DistinctInlierCount < 30 ||
			t.IsHeavy() || a.isExplained(t.Values[0], t.Values[count-1]) {
			return false
		}
		isIsolated := count <= max(min(maxIsolatedCount, 1+len(sorted)/100), len(sorted)/1000)
		if !isIsolated && !isUnitError(t) && t.GapRatio >= 4 && doubtful == nil {
			doubtful = t.Values
		}
		return isIsolated || isUnitError(t)
	})
	var kept []int
	for _, row := range a.rows {
		if y := a.targets[row]; y < lower || y > upper {
			a.result.Outliers, a.targets[row] = append(a.result.Outliers, int(row)), math.NaN()
		} else if _, found := slices.BinarySearch(doubtful, y); found {
			kept = append(kept, int(row))
		}
	}
	if kept != nil {
		a.warnf("the target is far from its other values in %s; such rows are kept as a heavy tail; if they are errors, empty those cells", a.target.FormatRows(kept...))
	}
	if a.result.Outliers != nil {
		a.warnf("the target is far outside %.7g to %.7g in %s; training and validation drop such rows; set FitOptions.KeepOutliers if those values are real",
			lower, upper, a.target.FormatRows(a.result.Outliers...))
		a.selectRows()
	}
}

// maxIsolatedCount is the most rows of a small table that are taken for errors on the evidence of a
// gap alone. More are a population, such as large claims, that the mean must include.
const maxIsolatedCount = 5

// trimSentinels returns sorted targets without the conventional sentinels at either end.
func (a *Table) trimSentinels(sorted []float64) []float64 {
	for total := len(sorted); ; {
		lowest, highest := sorted[0], sorted[len(sorted)-1]
		begin, _ := slices.BinarySearch(sorted, math.Nextafter(lowest, math.Inf(1)))
		end, _ := slices.BinarySearch(sorted, highest)
		switch {
		case 3*(total-len(sorted)+begin) < total && a.isSentinel(lowest, begin, sorted[begin:]):
			sorted = sorted[begin:]
		case 3*(total-end) < total && a.isSentinel(highest, len(sorted)-end, sorted[:end]):
			sorted = sorted[:end]
		default:
			return sorted
		}
	}
}

// isSentinel reports whether y, which count rows have, stands apart from the other sorted targets.
func (a *Table) isSentinel(y float64, count int, others []float64) bool {
	if len(others) < minRowCount || !outlier.IsConventionalSentinel(y) {
		return false
	}
	lower, upper := others[0], others[len(others)-1]
	// The percentiles exclude other outliers.
	width := others[(len(others)-1)*99/100] - others[len(others)/100]
	gap := max(lower-y, y-upper)
	if y > 0 && y < 1e4 && a.isExplained(y, y) { // a price of 999
		return false
	}
	// Codes come in series, such as 997, 998 and 999.
	isNeighbor := outlier.IsConventionalSentinel(lower) && y < lower || outlier.IsConventionalSentinel(upper) && y > upper
	return width > 0 && (y < 0 && lower >= 0 || gap > 4*width || count > 1 && gap > width/2 || isNeighbor && math.Abs(y-others[len(others)/2]) > 5*width)
}

// isUnitError reports whether a tail is the inliers in a unit 1,000 or 1,000,000 times smaller.
func isUnitError(t outlier.Tail) bool {
	return slices.ContainsFunc([]float64{1e3, 1e6}, func(factor float64) bool {
		median := t.Values[len(t.Values)/2] / factor
		return t.Values[0]/factor >= t.Inliers[0] && t.Values[len(t.Values)-1]/factor <= t.Inliers[len(t.Inliers)-1] &&
			median >= t.Inliers[len(t.Inliers)/5] && median <= t.Inliers[len(t.Inliers)*4/5]
	})
}

// dropInputOutliers leaves out the few rows of a regression in which an input is a gross error. Even
// when clamped, such a row has enough leverage to bend the fit and to decide among recipes. A frequent
// sentinel stays, since the model can learn what it means.
func (a *Table) dropInputOutliers() {
	const minSentinelCount = 5
	isOutlier := map[int32]bool{}
	for _, in := range a.inputs {
		if in.Radius == 0 {
			continue
		}
		rowsByValue := map[float64][]int32{}
		for _, row := range a.rows {
			// A tail that reaches the clamp without a gap is heavy, not wrong.
			if x := a.getValue(in, row); x != in.Clamp(x) && (in.Clamp(x) < in.Min || in.Clamp(x) > in.Max) {
				rowsByValue[x] = append(rowsByValue[x], row)
			}
		}
		for _, rows := range rowsByValue {
			if len(rows) < minSentinelCount {
				for _, row := range rows {
					isOutlier[row] = true
				}
			}
		}
	}
	if len(isOutlier) == 0 || 50*len(isOutlier) > len(a.rows)+100 {
		return
	}
	lower, upper := math.Inf(1), math.Inf(-1)
	for _, row := range a.rows {
		if !isOutlier[row] {
			lower, upper = min(lower, a.targets[row]), max(upper, a.targets[row])
		}
	}
	var dropped []int
	for _, row := range a.rows {
		// An extreme target confirms an extreme input.
		if y := a.targets[row]; isOutlier[row] && lower <= y && y <= upper {
			dropped, a.targets[row] = append(dropped, int(row)), math.NaN()
		}
	}
	if dropped != nil {
		a.warnf("an input is an isolated outlier in %s; training and validation drop such rows; set FitOptions.KeepOutliers if those values are real", a.target.FormatRows(dropped...))
		a.result.Outliers = append(a.result.Outliers, dropped...)
		a.selectRows()
	}
}

// isExplained reports whether several rows have a target from lower to upper, and some input sets
// them apart. They are then a regime of their own, which a model can learn.
func (a *Table) isExplained(lower, upper float64) bool {
	var rows []int32
	for _, row := range a.rows {
		if y := a.targets[row]; lower <= y && y <= upper {
			rows = append(rows, row)
		}
	}
	if len(rows) < 3 {
		return false
	}
	return slices.ContainsFunc(a.inputs, func(in *input) bool {
		values := a.collectValues(in, rows)
		minimum, maximum := slices.Min(values), slices.Max(values)
		if in.Kind == data.Categorical && minimum != maximum {
			return false
		}
		count := 0
		for _, row := range a.sample {
			if x := a.getValue(in, row); minimum <= x && x <= maximum {
				count++
			}
		}
		// The chance that so many rows of any input fall in so small a part of it.
		fraction := float64(count+1) / float64(len(a.sample))
		return float64(len(a.inputs)*len(rows))*math.Pow(fraction, float64(len(rows)-1)) < 0.005
	})
}
