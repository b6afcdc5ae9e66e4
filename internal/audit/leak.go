package audit

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mmp/mmp/data"
)

// dropLeaks removes the inputs that only restate the target, and warns of those that may.
func (a *Table) dropLeaks() {
	// Among many columns and few rows, one can match the target by chance.
	if float64(len(a.rows)) < 2*minRowCount+3*math.Log2(float64(len(a.inputs))) {
		return
	}
	for _, in := range a.inputs {
		var isCertain, isPossible bool
		if a.classCount > 0 {
			isCertain, isPossible = a.restatesClass(in)
		} else {
			isCertain, isPossible = a.restatesNumber(in)
		}
		switch {
		case isCertain && (a.classCount > 0 && a.isNamedLikeTarget(in) || a.hasOtherPredictor(in)) && a.drop(in, "it is a leak, since it maps one to one onto the target"):
		case isCertain && len(a.inputs) == 1 && a.classCount > 0, isPossible && a.canDrop(in):
			a.warnf("column %q determines the target by itself: either the rule is that simple, or the column is a leak; add its name to FitOptions.Ignore if it is not known before the target", in.Name)
		}
	}
}

// countPureLevels returns the number of levels, or 0 unless each has one class, a few typing errors
// aside. A level of NaN is skipped.
func (a *Table) countPureLevels(limit int, getLevel func(row int32) float64) int {
	counts, rowCount := map[float64][]float64{}, 0.0
	for _, row := range a.sample {
		level := getLevel(row)
		if math.IsNaN(level) {
			continue
		}
		if counts[level] == nil {
			if len(counts) == limit {
				return 0
			}
			counts[level] = make([]float64, a.classCount)
		}
		counts[level][int(a.targets[row])]++
		rowCount++
	}
	matches, totals := make([]float64, a.classCount), make([]float64, a.classCount)
	for _, classes := range counts {
		class := floats.MaxIdx(classes)
		matches[class] += classes[class]
		floats.Add(totals, classes)
	}
	for class, total := range totals {
		if total == 0 || matches[class] < 0.98*total {
			return 0
		}
	}
	if 2*rowCount < float64(len(a.sample)) {
		return 0
	}
	return len(counts)
}

// restatesClass reports whether an input is the class under other names, and whether it at least
// determines the class, by its few values or by being missing.
func (a *Table) restatesClass(in *input) (isCertain, isPossible bool) {
	getRaw := func(row int32) float64 {
		if x := a.bound.Value(int(row), in.index); in.Kind == data.Numeric || x == data.Unknown || !math.IsNaN(x) && in.Categories[int(x)] != "" {
			return x
		}
		return math.NaN()
	}
	limit := a.classCount
	if in.Kind == data.Categorical {
		limit = max(limit, min(len(a.rows)/minRowCount, 3*a.classCount))
	}
	if levelCount := a.countPureLevels(limit, getRaw); levelCount > 0 {
		return levelCount == a.classCount, true
	}
	return false, a.classCount == 2 && (in.Flag || slices.Contains(in.Categories, "")) && a.countPureLevels(2, func(row int32) float64 {
		return toIndicator(math.IsNaN(getRaw(row)))
	}) > 0
}

// restatesNumber reports whether an input is the target in other units, or a monotone function of it
// that is named after it; and whether it is at least nearly such a function.
func (a *Table) restatesNumber(in *input) (isCertain, isPossible bool) {
	if in.Kind != data.Numeric {
		return false, false
	}
	var x, y []float64
	var rows []int32
	for _, row := range a.sample {
		if value := a.bound.Value(int(row), in.index); !math.IsNaN(value) {
			x, y, rows = append(x, math.Ldexp(value-in.Typical, in.Shift)), append(y, a.targets[row]), append(rows, row)
		}
	}
	correlation := math.Abs(stat.Correlation(x, y, nil))
	if 2*len(rows) < len(a.sample) || !(correlation > 0.3) {
		return false, false
	}
	getTarget := func(row int32) float64 { return a.targets[row] }
	order := sortRows(sortRows(rows, getTarget), func(row int32) float64 { return a.getValue(in, row) })
	inputCount, targetCount := len(sortDistinct(x)), len(sortDistinct(y))
	isMonotone := countSteps(order, getTarget).isNearlyMonotone() && 10*min(inputCount, targetCount) >= 9*max(inputCount, targetCount)
	if !isMonotone && correlation < 0.9995 {
		return false, false
	}
	if kind := a.classifySequence(in); kind != notSequence && kind != sortedValues {
		return false, false
	}
	return correlation > 1-1e-7 || isMonotone && a.isNamedLikeTarget(in), true
}

func (a *Table) isNamedLikeTarget(in *input) bool {
	name, targetName := " "+normalizeName(in.Name)+" ", " "+normalizeName(a.target.Name())+" "
	return strings.Contains(name, targetName) || strings.Contains(targetName, name)
}

// hasOtherPredictor reports whether the target depends on another input too. If it does not, an input
// that determines it may be the very rule to learn.
func (a *Table) hasOtherPredictor(in *input) bool {
	others := a.selectInputs(4*maxComparedInputs, func(other *input) bool { return other != in })
	return a.findMaxAssociation(others) > a.computeNoiseLevel()/2
}
