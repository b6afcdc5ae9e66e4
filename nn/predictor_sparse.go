package nn

import (
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// A sparseStep computes outputs of any kind that have no structure, one entry at a time.
type sparseStep struct {
	kind         Kind
	outputs      Range
	start, index []int32 // as in a Layer, but start need not begin at 0
	weights      []float32
}

// addSparse returns the first column of some outputs of l, a sparse layer whose inputs are columns.
func (c *planCompiler) addSparse(l *Layer, outputs Range) int {
	start, end := l.Start[outputs.Start], l.Start[outputs.End]
	return c.plan.AddStep(&sparseStep{
		l.Kind, c.getNextColumns(outputs.Len()),
		slices.Clone(l.Start[outputs.Start : outputs.End+1]), slices.Clone(l.Index[start:end]), slices.Clone(l.Weights[start:end]),
	}, outputs.Len())
}

func (s *sparseStep) Run(f *kernel.Frame) {
	zero := s.kind.Zero()
	for r := range f.Rows() {
		row, index, weights := f.Row(r), s.index, s.weights
		for i := range s.outputs.Len() {
			n, v := s.start[i+1]-s.start[i], zero
			switch s.kind {
			case Linear:
				for t, w := range weights[:n] {
					v += w * row[index[t]]
				}
			case MinPlus:
				for t, w := range weights[:n] {
					v = min(v, w+row[index[t]])
				}
			case MaxPlus:
				for t, w := range weights[:n] {
					v = max(v, w+row[index[t]])
				}
			}
			row[s.outputs.Start+i], index, weights = v, index[n:], weights[n:]
		}
	}
}
