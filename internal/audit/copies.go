package audit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mmp/mmp/data"
)

// A pattern is a combination of values that several rows have.
type pattern struct {
	firstRow int32
	rowCount int
	isMixed  bool // its rows differ in class
	isCopied bool
}

// findCopies gives the copies of a row that row's label, and returns how many there are. Repeats that
// discrete columns produce by chance are not copies, nor are the rows of a recurring state: new rows will
// have them too.
//
// A copy may differ in one input, such as the batch that loaded it, if many do.
func (a *Table) findCopies() (labels []int32, copyCount int) {
	hashes := a.hashRows()
	labels, copyCount = a.findRepeats(hashes, a.inputs)
	const maxRowCount, minInputCount = 50_000, 5
	if len(a.rows) > maxRowCount || len(a.inputs) < minInputCount || len(a.inputs) > maxComparedInputs {
		return labels, copyCount
	}
	partial, distinctCount := make([]uint64, len(hashes)), countDistinct(hashes)
	for i, in := range a.inputs {
		for r, row := range a.rows {
			partial[r] = hashes[r] - hashCell(in.index, a.bound.Value(int(row), in.index))
		}
		if 10*countDistinct(partial) > 7*distinctCount {
			continue
		}
		if others, count := a.findRepeats(partial, slices.Delete(slices.Clone(a.inputs), i, i+1)); count > copyCount+len(a.rows)/4 {
			return others, count
		}
	}
	return labels, copyCount
}

// countDistinct counts the different hashes.
func countDistinct(hashes []uint64) int {
	seen := make(map[uint64]struct{}, len(hashes))
	for _, hash := range hashes {
		seen[hash] = struct{}{}
	}
	return len(seen)
}

// findRepeats is findCopies for rows that are compared by the given hashes of some inputs.
func (a *Table) findRepeats(hashes []uint64, inputs []*input) (labels []int32, copyCount int) {
	patterns := map[uint64]*pattern{}
	sorted := slices.Sorted(slices.Values(hashes))
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] && patterns[sorted[i]] == nil {
			patterns[sorted[i]] = &pattern{}
		}
	}
	var repeated []*pattern
	for i, row := range a.rows {
		if p := patterns[hashes[i]]; p != nil {
			if p.rowCount++; p.rowCount == 1 {
				p.firstRow, repeated = row, append(repeated, p)
			}
			p.isMixed = p.isMixed || a.targets[row] != a.targets[p.firstRow]
		}
	}
	if len(repeated) == 0 || a.areIndependentDraws(repeated) {
		return nil, 0
	}
	frequencies := make([]map[float64]float64, len(inputs))
	for _, p := range a.removeStates(repeated) {
		p.isCopied = !a.isLikelyByChance(p, inputs, frequencies)
	}
	labels = newDisjointSets(len(a.targets))
	for i, row := range a.rows {
		if p := patterns[hashes[i]]; p != nil && p.isCopied && row != p.firstRow {
			labels[row], copyCount = p.firstRow, copyCount+1
		}
	}
	return labels, copyCount
}

// hashRows returns a hash of each row's inputs and, in a regression, of its target.
func (a *Table) hashRows() []uint64 {
	hashes, raw := make([]uint64, len(a.rows)), make([]float64, a.bound.FieldCount())
	for i, row := range a.rows {
		if a.classCount == 0 {
			hashes[i] = hashCell(-1, a.targets[row])
		}
		a.bound.Raw(raw, int(row))
		for _, in := range a.inputs {
			hashes[i] += hashCell(in.index, raw[in.index])
		}
	}
	return hashes
}

// hashCell returns one term of a row's hash, which is a sum so that a term can be taken out again.
func hashCell(index int, x float64) uint64 {
	const multiplier = 0x9e3779b97f4a7c15
	hash := math.Float64bits(x) + uint64(index+2)*multiplier
	hash = (hash ^ hash>>32) * multiplier
	return (hash ^ hash>>29) * multiplier
}

// CountSharedRows returns how many validation rows have the inputs of a training row. It returns 0 if
// they are few, or if the training rows have too few patterns for a match to mean a copy.
func CountSharedRows(training, validation *data.Rows) (count int) {
	// Rows that differ in a few fields are not copies, which mostly saves reading all of a wide table.
	const probedFieldCount = 32
	fieldCount := training.FieldCount()
	hashMiddleFields := func(rows *data.Rows, row int) (hash uint64) {
		for index := range probedFieldCount {
			hash += hashCell(index, rows.Value(row, (fieldCount-probedFieldCount)/2+index))
		}
		return hash
	}
	if fieldCount > 4*probedFieldCount {
		if count, _ = countMatchingRows(training, validation, hashMiddleFields); count == 0 {
			return 0
		}
	}
	raw, hasFractions := make([]float64, fieldCount), false
	count, patternCount := countMatchingRows(training, validation, func(rows *data.Rows, row int) (hash uint64) {
		rows.Raw(raw, row)
		for index, x := range raw {
			hash, hasFractions = hash+hashCell(index, x), hasFractions || rows == training && x > math.Floor(x)
		}
		return hash
	})
	if patternCount <= 64 || !hasFractions && 10*patternCount < 9*training.Len() {
		return 0
	}
	return count
}

// countMatchingRows returns how many validation rows have the hash of a training row, or 0 if they are
// fewer than a fifth, and the number of distinct hashes of the training rows.
func countMatchingRows(training, validation *data.Rows, hashRow func(rows *data.Rows, row int) uint64) (count, patternCount int) {
	hashes := make([]uint64, training.Len())
	for row := range hashes {
		hashes[row] = hashRow(training, row)
	}
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)
	for row := range validation.Len() {
		if _, found := slices.BinarySearch(hashes, hashRow(validation, row)); found {
			count++
		}
	}
	if 5*count < validation.Len() {
		count = 0
	}
	return count, len(hashes)
}

// areIndependentDraws reports whether the repeats as a whole look like draws from a small set of
// patterns: equal inputs often differ in class, or nearly all rows repeat, and in uneven numbers.
func (a *Table) areIndependentDraws(repeated []*pattern) bool {
	var mixedCount, rowCount float64
	for _, p := range repeated {
		if p.isMixed {
			mixedCount++
		}
		rowCount += float64(p.rowCount)
	}
	count := float64(len(repeated))
	mean := rowCount / count
	// Some values of a single rounded column always coincide.
	if mixedCount >= max(count/5, 3) || len(a.inputs) == 1 && 2*rowCount < float64(len(a.rows)) {
		return true
	}
	if rowCount < 0.95*float64(len(a.rows)) || haveEvenCounts(repeated) {
		return false
	}
	hasFractions := slices.ContainsFunc(a.inputs, func(in *input) bool { return in.Kind == data.Numeric && !a.hasOnlyIntegers(in) })
	return count <= 64 && mean >= 8 || !hasFractions && mean >= 5
}

// haveEvenCounts reports whether the row counts of patterns vary much less than those of random draws,
// which have a variance of at least their mean. A few counts are often that close by chance, so the
// chi-squared test must agree.
func haveEvenCounts(patterns []*pattern) bool {
	const roundingVariance, significanceLevel = 0.25, 1e-3
	var sum, squares float64
	for _, p := range patterns {
		sum, squares = sum+float64(p.rowCount), squares+float64(p.rowCount*p.rowCount)
	}
	count := float64(len(patterns))
	mean := sum / count
	variance := squares/count - mean*mean
	return count > 1 && variance < mean/4 &&
		distuv.ChiSquared{K: count - 1}.CDF(count*(variance+roundingVariance)/mean) < significanceLevel
}

// removeStates may reorder patterns, and returns those that are not recurring states, such as an idle
// machine's zeros. Copying repeats many rows about equally often, while states are few and far more
// frequent than any other pattern. A class may have only one, since oversampling a rare class gives several.
func (a *Table) removeStates(patterns []*pattern) (others []*pattern) {
	const minRowCount, minRatio = 8, 4
	maxStateCount, byClass := 16, [][]*pattern{patterns}
	if a.classCount > 0 {
		maxStateCount, byClass = 1, make([][]*pattern, a.classCount)
		for _, p := range patterns {
			class := int(a.targets[p.firstRow])
			byClass[class] = append(byClass[class], p)
		}
	}
	for _, sorted := range byClass {
		slices.SortFunc(sorted, func(p, q *pattern) int { return q.rowCount - p.rowCount })
		stateCount := 0
		for i, p := range sorted[:min(len(sorted), maxStateCount)] {
			isSeparated := i+1 == len(sorted) || p.rowCount >= minRatio*sorted[i+1].rowCount
			if p.rowCount >= minRowCount && isSeparated && !haveEvenCounts(sorted[:i+1]) {
				stateCount = i + 1
			}
		}
		others = append(others, sorted[stateCount:]...)
	}
	return others
}

// isLikelyByChance reports whether independent columns would produce the pattern about as often. It
// fills in frequencies, of each input's values in the sample, as it needs them.
func (a *Table) isLikelyByChance(p *pattern, inputs []*input, frequencies []map[float64]float64) bool {
	own := float64(p.rowCount) / float64(len(a.rows))
	expected := float64(len(a.rows))
	for i, in := range inputs {
		if frequencies[i] == nil {
			frequencies[i] = map[float64]float64{}
			for _, row := range a.sample {
				frequencies[i][a.getValue(in, row)] += 1 / float64(len(a.sample))
			}
		}
		// The pattern's own rows are left out, or a copy would make its values look common.
		if expected *= max(frequencies[i][a.getValue(in, p.firstRow)]-own, 0) / (1 - own); !(expected >= max(float64(p.rowCount)/4, 1)) {
			return false
		}
	}
	return true
}
