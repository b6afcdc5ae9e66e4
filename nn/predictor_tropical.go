package nn

import (
	"math"

	"github.com/mmp/mmp/internal/kernel"
)

// materializeInputs returns a column for each input of the tropical layer l. A product reads every
// column from its first input to its last, so scattered inputs of a dense layer are copied side by side.
func (c *planCompiler) materializeInputs(l *Layer, values []Segment) (columns []int) {
	columns = c.materialize(values)
	lowest, highest := math.MaxInt, 0
	for _, column := range columns {
		if column != kernel.ZeroColumn {
			lowest, highest = min(lowest, column), max(highest, column)
		}
	}
	if isSparse := 4*int64(len(l.Weights)) < int64(l.Inputs)*int64(l.Outputs); isSparse || l.Outputs < minProductOutputs || highest-lowest <= len(columns)*5/4 {
		return columns
	}
	first := c.plan.AddRamps(toRamps(values))
	for i := range columns {
		columns[i] = first + i
	}
	return columns
}

// addTropical compiles a min-plus or max-plus layer whose inputs are the given columns.
func (c *planCompiler) addTropical(l *Layer, columns []int) []Segment {
	outputs := make([]Segment, l.Outputs)
	rest := newSparse(l.Kind, c.plan.CountColumns(), l.Outputs, len(l.Weights))
	var restOutputs []int
	var row []Entry
	for i := range outputs {
		row = row[:0]
		for j, w := range l.Entries(i) {
			row = append(row, Entry{columns[j], w})
		}
		row = l.Kind.combineEntries(row)
		if len(row) > 2 || len(row) == 2 && row[0].Input != kernel.ZeroColumn {
			rest.appendRow(row)
			restOutputs = append(restOutputs, i)
			continue
		}
		// A bias or a ReLU is a segment.
		last := row[len(row)-1]
		outputs[i] = getColumnValue(last.Input)
		outputs[i].Shift = last.Weight
		if len(row) == 2 && l.Kind == MaxPlus {
			outputs[i].Lo = row[0].Weight
		} else if len(row) == 2 {
			outputs[i].Hi = row[0].Weight
		}
	}
	for _, r := range findRegions(rest) {
		first := c.addRegion(rest, r)
		for k, i := range restOutputs[r.Outputs.Start:r.Outputs.End] {
			outputs[i] = getColumnValue(first + k)
		}
	}
	return outputs
}

// A product works across outputs, so with fewer than this it wastes its lanes.
const minProductOutputs = 4

// addRegion returns the first column of the outputs of r. The inputs of l are columns.
func (c *planCompiler) addRegion(l *Layer, r region) int {
	outputs := c.getNextColumns(r.Outputs.Len())
	switch {
	case r.layout == diagonalLayout:
		return c.plan.AddStep(newDiagonalStep(l, r, outputs), outputs.Len())
	case r.layout == unstructuredLayout, outputs.Len() < minProductOutputs:
		return c.addSparse(l, r.Outputs)
	}
	weights := kernel.View(r.Outputs.Len(), r.Inputs.Len(), l.CopyBlock(r.Block))
	return c.plan.AddStep(&tropicalStep{outputs, r.Inputs, l.Kind.op(), kernel.Pack(l.Kind.op(), weights.T())}, outputs.Len())
}

func (c *planCompiler) getNextColumns(count int) Range {
	return Range{c.plan.CountColumns(), c.plan.CountColumns() + count}
}

func viewFrame(f *kernel.Frame, columns Range) matrix {
	return f.ViewColumns(columns.Start, columns.Len())
}

// A tropicalStep computes a dense block as a matrix product.
type tropicalStep struct {
	outputs, inputs Range
	op              kernel.Op
	weights         *kernel.Packed[float32]
}

func (s *tropicalStep) Run(f *kernel.Frame) {
	kernel.ProductPacked(s.op, viewFrame(f, s.outputs), viewFrame(f, s.inputs), s.weights, 1)
}

// A diagonalTerm is one entry of every row of a diagonal.
type diagonalTerm struct {
	inputs  Range // one for each row, or one that all rows share
	weights []float32
}

// A diagonalStep computes a diagonal: the terms a and b, then any others.
type diagonalStep struct {
	op               kernel.Op
	outputs          Range
	a, b             diagonalTerm
	advancing, fixed []diagonalTerm
}

func newDiagonalStep(l *Layer, r region, outputs Range) *diagonalStep {
	var advancing, fixed []diagonalTerm
	for t, first := range getInputs(l, r.Outputs.Start) {
		term := diagonalTerm{inputs: Range{int(first), int(getInputs(l, r.Outputs.End-1)[t]) + 1}}
		for i := r.Outputs.Start; i < r.Outputs.End; i++ {
			term.weights = append(term.weights, l.Weights[int(l.Start[i])+t])
		}
		if term.inputs.Len() > 1 {
			advancing = append(advancing, term)
		} else {
			fixed = append(fixed, term)
		}
	}
	if len(advancing) == 1 {
		advancing = append(advancing, advancing[0]) // max(a, a) is a
	}
	return &diagonalStep{l.Kind.op(), outputs, advancing[0], advancing[1], advancing[2:], fixed}
}

func (s *diagonalStep) Run(f *kernel.Frame) {
	out, a, b := viewFrame(f, s.outputs), viewFrame(f, s.a.inputs), viewFrame(f, s.b.inputs)
	kernel.PairEach(s.op, &out, &a, &b, s.a.weights, s.b.weights)
	for r := range f.Rows() {
		row := f.Row(r)
		y := row[s.outputs.Start:s.outputs.End]
		for _, t := range s.advancing {
			kernel.FoldEach(s.op, y, row[t.inputs.Start:], t.weights)
		}
		for _, t := range s.fixed {
			kernel.Fold(s.op, y, t.weights, row[t.inputs.Start])
		}
	}
}
