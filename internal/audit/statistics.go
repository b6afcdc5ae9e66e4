package audit

import (
	"cmp"
	"math"
	"slices"

	"github.com/mmp/mmp/data"
)

// getValue returns an input's raw value in a row, with the imputed value for a missing one.
func (a *Table) getValue(in *input, row int32) float64 {
	if x := a.bound.Value(int(row), in.index); !math.IsNaN(x) {
		return x
	}
	return in.Typical
}

func (a *Table) collectValues(in *input, rows []int32) []float64 {
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = a.getValue(in, row)
	}
	return values
}

// A variable is an input or the target, scaled so that differences between rows are comparable.
type variable struct {
	get       func(row int32) float64
	isNominal bool
}

// newVariable standardizes an input, and compresses its tails so that they cannot dominate a mean.
func (a *Table) newVariable(in *input) variable {
	if in.Kind == data.Categorical {
		return variable{func(row int32) float64 { return a.getValue(in, row) }, true}
	}
	return variable{get: func(row int32) float64 {
		return math.Asinh(math.Ldexp(in.Clamp(a.getValue(in, row))-in.Typical, in.Shift))
	}}
}

func (a *Table) newTargetVariable() variable {
	if a.classCount > 0 {
		return variable{func(row int32) float64 { return a.targets[row] }, true}
	}
	var mean, deviation float64
	for _, row := range a.sample {
		mean += a.targets[row] / float64(len(a.sample))
	}
	for _, row := range a.sample {
		deviation += math.Abs(a.targets[row]-mean) / float64(len(a.sample))
	}
	return variable{get: func(row int32) float64 { return math.Asinh((a.targets[row] - mean) / cmp.Or(deviation, 1)) }}
}

// selectInputs returns up to count evenly spaced inputs for which isEligible holds.
func (a *Table) selectInputs(count int, isEligible func(*input) bool) (selected []*input) {
	step := (len(a.inputs)-1)/count + 1
	for i := 0; i < len(a.inputs); i += step {
		if isEligible(a.inputs[i]) {
			selected = append(selected, a.inputs[i])
		}
	}
	return selected
}

// maxComparedInputs is the most inputs on which rows are compared.
const maxComparedInputs = 32

// A pair is two rows, and maxPairCount is the most that a statistic is computed from.
type pair [2]int32

const maxPairCount = 2048

// pairAtLag returns evenly spaced pairs of rows that are lag apart in order.
func pairAtLag(order []int32, lag int) []pair {
	available := max(len(order)-lag, 0)
	pairs := make([]pair, min(available, maxPairCount))
	for i := range pairs {
		begin := i * available / len(pairs)
		pairs[i] = pair{order[begin], order[begin+lag]}
	}
	return pairs
}

func (a *Table) pairAtRandom() []pair {
	pairs := make([]pair, maxPairCount)
	for i := range pairs {
		first := a.random.IntN(len(a.rows))
		pairs[i] = pair{a.rows[first], a.rows[(first+1+a.random.IntN(len(a.rows)-1))%len(a.rows)]}
	}
	return pairs
}

func (v variable) computeMeanDistance(pairs []pair) (mean float64) {
	for _, p := range pairs {
		d := v.get(p[0]) - v.get(p[1])
		if v.isNominal && d != 0 {
			d = 1
		}
		mean += d * d / float64(len(pairs))
	}
	return mean
}

// computeCorrelation returns how much closer the rows of the pairs are than those of the baseline:
// 1 if they are equal, and about 0 if they are no closer.
func (v variable) computeCorrelation(pairs, baseline []pair) float64 {
	far := v.computeMeanDistance(baseline)
	if far == 0 || len(pairs) == 0 {
		return 0
	}
	return 1 - v.computeMeanDistance(pairs)/far
}

// sortRows returns the rows in order of key, and in their own order among equals.
func sortRows(rows []int32, key func(row int32) float64) []int32 {
	type entry struct {
		key float64
		row int32
	}
	entries, sorted := make([]entry, len(rows)), make([]int32, len(rows))
	for i, row := range rows {
		entries[i] = entry{key(row), int32(i)}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.row, b.row)) })
	for i, e := range entries {
		sorted[i] = rows[e.row]
	}
	return sorted
}

// measureAssociation returns the fraction of the target's variance, or of its Gini impurity, that
// the input explains alone. It is adjusted to be about 0 for an unrelated input.
func (a *Table) measureAssociation(in *input) float64 {
	target := a.newTargetVariable()
	computeScatter := func(rows []int32) float64 {
		n, counts := float64(len(rows)), make([]float64, a.classCount)
		var sum, squares float64
		for _, row := range rows {
			if y := target.get(row); target.isNominal {
				squares += 2*counts[int(y)] + 1
				counts[int(y)]++
			} else {
				sum, squares = sum+y, squares+y*y
			}
		}
		if target.isNominal {
			return n - squares/n
		}
		return squares - sum*sum/n
	}
	key := func(row int32) float64 { return a.getValue(in, row) }
	order, binSize := sortRows(a.sample, key), max(len(a.sample)/32, 4)
	if in.Kind == data.Categorical {
		binSize = 1
	}
	within, freedom := 0.0, 0
	for rest := order; len(rest) > 0; {
		size := min(binSize, len(rest))
		for size < len(rest) && key(rest[size]) == key(rest[size-1]) {
			size++
		}
		within, freedom, rest = within+computeScatter(rest[:size]), freedom+size-1, rest[size:]
	}
	total := computeScatter(order)
	if freedom == 0 || total <= 0 {
		return 0
	}
	return 1 - within/float64(freedom)/(total/float64(len(order)-1))
}

func (a *Table) findMaxAssociation(inputs []*input) (maximum float64) {
	for _, in := range inputs {
		maximum = max(maximum, a.measureAssociation(in))
	}
	return maximum
}

// computeNoiseLevel returns a correlation or an association that chance rarely exceeds.
func (a *Table) computeNoiseLevel() float64 {
	return 3.5 / math.Sqrt(float64(min(len(a.sample), maxPairCount)))
}

func isInteger(x float64) bool { return x == math.Trunc(x) }

// hasOnlyIntegers reports whether a numeric input has no fraction in the sample.
func (a *Table) hasOnlyIntegers(in *input) bool {
	return !slices.ContainsFunc(a.sample, func(row int32) bool { return !isInteger(a.getValue(in, row)) })
}

// sortDistinct sorts values in place, and returns them without repeats.
func sortDistinct(values []float64) []float64 {
	slices.Sort(values)
	return slices.Compact(values)
}
