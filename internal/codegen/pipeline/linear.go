package pipeline

import (
	"slices"

	"github.com/mmp/mmp/internal/ir"
)

// buildLinear returns the outputs of a linear stage: an adder tree for each row, over the inputs and
// the subexpressions that rows share.
func (b *builder) buildLinear(stage *ir.Linear, x []value) []value {
	sources, rows := b.listSources(stage, x)
	b.setPrefix("shared")
	shared, rows := extractSubexpressions(rows, len(sources))
	for _, s := range shared {
		sources = append(sources, b.sumTerms(s.listTerms(), sources))
	}
	return b.buildOutputs(len(rows), func(i int) value {
		sum := b.sumTerms(rows[i], sources)
		if stage.Limit == 0 {
			return sum
		}
		return b.shiftAndClamp(sum, 0, -int64(stage.Limit), int64(stage.Limit))
	})
}

// listSources rewrites the rows of stage with left shifts only. A right shift rounds down, so it does
// not distribute over a sum: each distinct right shift of an input becomes a source of its own.
func (b *builder) listSources(stage *ir.Linear, x []value) (sources []value, rows [][]term) {
	type shiftedInput struct{ input, rightShift int }
	rightShifts := make([][]int, len(x))
	for _, row := range stage.Rows {
		for _, t := range row {
			rightShifts[t.Input] = append(rightShifts[t.Input], max(-int(t.Shift), 0))
		}
	}
	indexes := map[shiftedInput]int{}
	for j, shifts := range rightShifts {
		slices.Sort(shifts)
		for _, rightShift := range slices.Compact(slices.Clone(shifts)) {
			b.setPrefix("input", j)
			indexes[shiftedInput{j, rightShift}] = len(sources)
			sources = append(sources, b.shiftValue(b.alignOffset(x[j], slices.Max(shifts)), -rightShift))
		}
	}
	rows = make([][]term, len(stage.Rows))
	for i, row := range stage.Rows {
		for _, t := range row {
			rightShift := max(-int(t.Shift), 0)
			rows[i] = append(rows[i], term{indexes[shiftedInput{int(t.Input), rightShift}], int(t.Shift) + rightShift, t.IsNegative})
		}
	}
	return sources, rows
}
