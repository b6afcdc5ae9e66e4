package nn

import (
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// A linearBlock is a dense block of a linear layer, with its inputs divided between chains and other values.
type linearBlock struct {
	outputs Range
	chains  []kernel.WeightedChain
	values  []Segment
	weights [][]float32 // for each of values, its weight in each output
}

// addLinear compiles a linear layer. An output without entries, such as the bound of a ReLU, is the zero column.
func (c *planCompiler) addLinear(l *Layer, inputs []Segment) []Segment {
	indexes := slices.DeleteFunc(makeSequence(l.Outputs), func(i int) bool {
		start, end := l.Span(i)
		return kernel.MaxAbs(l.Weights[start:end]) == 0
	})
	outputs := slices.Repeat([]Segment{zeroValue}, l.Outputs)
	for k, v := range c.addBlocks(l.extract(indexes, makeSequence(l.Inputs)), inputs) {
		outputs[indexes[k]] = v
	}
	return outputs
}

func (c *planCompiler) addBlocks(l *Layer, inputs []Segment) []Segment {
	var blocks []*linearBlock
	var scalarOutputs []int
	for b := range l.Blocks(Range{0, l.Outputs}, nil) {
		if b.Inputs.Len() > 1 && (b.isDense() || int64(b.EntryCount) == b.Area()) {
			blocks = append(blocks, c.newLinearBlock(l, b, inputs))
			continue
		}
		for i := b.Outputs.Start; i < b.Outputs.End; i++ {
			scalarOutputs = append(scalarOutputs, i)
		}
	}
	// One step then materializes the values of all blocks, and one computes all curves.
	var values []Segment
	for _, b := range blocks {
		values = append(values, b.values...)
	}
	c.materializeClamped(values)
	outputs := make([]Segment, l.Outputs)
	for _, b := range blocks {
		copy(outputs[b.outputs.Start:], listColumnValues(c.addBlock(b), b.outputs.Len()))
	}
	c.addScalarOutputs(outputs, l, scalarOutputs, inputs)
	return outputs
}

// newLinearBlock drops the inputs that have no effect, and adds the chains that are faster than their segments.
func (c *planCompiler) newLinearBlock(l *Layer, b Block, inputs []Segment) *linearBlock {
	block := &linearBlock{outputs: b.Outputs}
	inputs = inputs[b.Inputs.Start:b.Inputs.End]
	weights := l.CopyBlock(b)
	for first := 0; first < len(inputs); {
		chain := c.findChain(inputs[first:])
		length := len(chain.segments)
		isCurve := length+1 >= len(inputs) && b.Outputs.Len() <= maxCurveOutputs
		if length >= minChainLength && (isCurve || length*b.Outputs.Len() >= minChainWeights) {
			if w := copyColumns(weights, len(inputs), Range{first, first + length}); kernel.MaxAbs(w) != 0 {
				block.chains = append(block.chains, kernel.WeightedChain{Chain: chain.add(), Weights: w})
			}
		} else {
			for j := first; j < first+length; j++ {
				if w := copyColumns(weights, len(inputs), Range{j, j + 1}); kernel.MaxAbs(w) != 0 && inputs[j] != zeroValue {
					block.values, block.weights = append(block.values, inputs[j]), append(block.weights, w)
				}
			}
		}
		first += length
	}
	return block
}

const (
	// A chain costs about as much as minChainWeights weights of a matrix product, or less in a curve,
	// which is a block of one chain and at most one other value.
	minChainLength, minChainWeights = 3, 96
	maxCurveOutputs                 = 8
)

// copyColumns returns some columns of a matrix whose rows have rowLength values.
func copyColumns(matrix []float32, rowLength int, columns Range) []float32 {
	part := make([]float32, 0, len(matrix)/rowLength*columns.Len())
	for row := range slices.Chunk(matrix, rowLength) {
		part = append(part, row[columns.Start:columns.End]...)
	}
	return part
}

// addBlock returns the first column of the block's outputs.
func (c *planCompiler) addBlock(b *linearBlock) int {
	l := c.toLinear(b)
	if len(l.Chains) != 1 || len(l.Columns) > 1 || l.OutputCount > maxCurveOutputs {
		return c.plan.AddLinear(l)
	}
	bypass := append(l.Columns, kernel.WeightedColumn{Column: kernel.ZeroColumn, Weights: make([]float32, l.OutputCount)})[0]
	return c.plan.AddCurve(l.Chains[0], bypass)
}

// toLinear returns the block's weights on columns and chains.
func (c *planCompiler) toLinear(b *linearBlock) kernel.Linear {
	l := kernel.Linear{OutputCount: b.outputs.Len(), Chains: b.chains}
	for j, v := range c.materializeClamped(b.values) {
		l.Columns = append(l.Columns, c.foldScale(v, b.weights[j]))
	}
	slices.SortStableFunc(l.Columns, func(a, b kernel.WeightedColumn) int { return a.Column - b.Column })
	return l
}

// materializeClamped returns equal values that are each a column times a power of two, of either sign.
func (c *planCompiler) materializeClamped(values []Segment) []Segment {
	isScaledColumn := func(v Segment) bool {
		fraction, _ := math.Frexp(float64(v.Scale))
		return v == Unclamped(v.Input, v.Scale) && math.Abs(fraction) == 0.5
	}
	columns := c.materialize(slices.DeleteFunc(slices.Clone(values), isScaledColumn))
	values = slices.Clone(values)
	for j, v := range values {
		if !isScaledColumn(v) {
			values[j], columns = getColumnValue(columns[0]), columns[1:]
		}
	}
	return values
}

// foldScale moves the scale of v, a result of materializeClamped, into its weights unless that would round one.
func (c *planCompiler) foldScale(v Segment, weights []float32) kernel.WeightedColumn {
	scaled := make([]float32, len(weights))
	for i, w := range weights {
		if scaled[i] = w * v.Scale; float64(scaled[i]) != float64(w)*float64(v.Scale) {
			return kernel.WeightedColumn{Column: c.materialize([]Segment{v})[0], Weights: weights}
		}
	}
	return kernel.WeightedColumn{Column: v.Input, Weights: scaled}
}

// addScalarOutputs sets the given outputs of l, which are in no dense block. Those with fewer than two entries add no step.
func (c *planCompiler) addScalarOutputs(outputs []Segment, l *Layer, indexes []int, inputs []Segment) {
	var values []Segment
	for _, i := range indexes {
		for j := range l.Entries(i) {
			values = append(values, inputs[j])
		}
	}
	values = c.materializeClamped(values)
	var rows [][]Entry
	var rowOutputs []int
	for _, i := range indexes {
		var row []Entry
		for _, w := range l.Entries(i) {
			if term := c.foldScale(values[0], []float32{w}); term.Column != kernel.ZeroColumn {
				row = append(row, Entry{term.Column, term.Weights[0]})
			}
			values = values[1:]
		}
		switch len(row) {
		case 0:
			outputs[i] = zeroValue
		case 1:
			outputs[i] = Unclamped(row[0].Input, row[0].Weight)
		default:
			rows, rowOutputs = append(rows, row), append(rowOutputs, i)
		}
	}
	if len(rows) > 0 {
		first := c.addSparse(Sparse(Linear, c.plan.CountColumns(), rows), Range{0, len(rows)})
		for k, i := range rowOutputs {
			outputs[i] = getColumnValue(first + k)
		}
	}
}

// canFusePairs reports whether next takes the minimum or maximum of pairs of the outputs of l, a
// linear layer that is fast as one matrix product. An output with one entry counts as a pair.
func canFusePairs(l, next *Layer) bool {
	if next.Kind == Linear || 2*next.Outputs > l.Outputs+l.Outputs/4 || int64(l.Inputs)*int64(l.Outputs) > 4*int64(len(l.Weights)) {
		return false
	}
	for i := range next.Outputs {
		if start, end := next.Span(i); end-start > 2 {
			return false
		}
	}
	return true
}

// addLinearPairs compiles two layers that canFusePairs accepts as one step. It uses min(a, b) = −max(−a, −b).
func (c *planCompiler) addLinearPairs(l, pairs *Layer, inputs []Segment) []Segment {
	sign := float32(1)
	if pairs.Kind == MinPlus {
		sign = -1
	}
	var units []int
	var shifts []float32
	for _, row := range pairs.Rows() {
		a, b := row[0], row[len(row)-1]
		units, shifts = append(units, a.Input, b.Input), append(shifts, sign*a.Weight, sign*b.Weight)
	}
	l = l.extract(units, makeSequence(l.Inputs))
	kernel.Affine(l.Weights, l.Weights, sign, 0)
	linear := c.toLinear(c.newLinearBlock(l, Block{Outputs: Range{0, l.Outputs}, Inputs: Range{0, l.Inputs}}, inputs))
	linear.Shifts = shifts
	outputs := listColumnValues(c.plan.AddLinear(linear), pairs.Outputs)
	for i := range outputs {
		outputs[i].Scale = sign
	}
	return outputs
}
