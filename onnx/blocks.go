package onnx

import (
	"fmt"
	"slices"

	"github.com/mmp/mmp/nn"
)

// maxTerms bounds the values for one row that a node stores on the way to a
// layer's outputs, unless one output has more inputs than that. ONNX has no
// tropical product, so every sum w + x exists in memory before it is reduced.
const maxTerms = 4096

// The operators that stand for each kind's product and sum.
var (
	productOp = map[nn.Kind]string{nn.Linear: "Mul", nn.MinPlus: "Add", nn.MaxPlus: "Add"}
	sumOp     = map[nn.Kind]string{nn.Linear: "ReduceSum", nn.MinPlus: "ReduceMin", nn.MaxPlus: "ReduceMax"}

	elementwiseSumOp = map[nn.Kind]string{nn.Linear: "Add", nn.MinPlus: "Min", nn.MaxPlus: "Max"}
)

// addPrimitives computes n as layers and segments. The names of its nodes start with prefix.
func (b *builder) addPrimitives(prefix string, n *nn.Network, x vectors) vectors {
	for i, op := range n.Primitives().Operators {
		switch op := op.(type) {
		case *nn.Segments:
			b.scope = fmt.Sprintf("%s%d_segments", prefix, i)
			x = vectors{b.addSegments(op.Outputs, func(inputs []int) string { return b.gatherUnits(x, inputs) }), span(0, len(op.Outputs))}
		case *nn.Layer:
			b.scope = fmt.Sprintf("%s%d_%v", prefix, i, op.Kind)
			x = b.addLayer(op.Compact(), x)
		}
	}
	return x
}

// addSegments computes segments of the units or channels that gather returns.
func (b *builder) addSegments(segments []nn.Segment, gather func(inputs []int) string) string {
	var inputs []int
	var scale, shift, lo, hi []float32
	for _, s := range segments {
		inputs = append(inputs, s.Input)
		scale, shift, lo, hi = append(scale, s.Scale), append(shift, s.Shift), append(lo, s.Lo), append(hi, s.Hi)
	}
	y := b.each("Mul", gather(inputs), scale, 1)
	y = b.each("Add", y, shift, 0)
	y = b.each("Max", y, lo, nn.MaxPlus.Zero())
	return b.each("Min", y, hi, nn.MinPlus.Zero())
}

// addLayer splits l into dense blocks, and computes blocks of one shape batchSize.
func (b *builder) addLayer(l *nn.Layer, x vectors) vectors {
	var shapes [][2]int
	byShape := map[[2]int][]block{}
	// Entries must fill two thirds of a block, so that the layer grows by at most half.
	canGrowTo := func(b nn.Block) bool {
		return 2*b.Area() <= 3*int64(b.EntryCount) && (l.Kind == nn.Linear || b.Area() <= maxTerms)
	}
	for found := range l.Blocks(nn.Range{End: l.Outputs}, canGrowTo) {
		next := newBlock(l, found)
		shape := [2]int{len(next.outputs), len(next.inputs)}
		if byShape[shape] == nil {
			shapes = append(shapes, shape)
		}
		byShape[shape] = append(byShape[shape], next)
	}

	var tensors []string
	var order []int
	for _, shape := range shapes {
		terms := shape[1]
		if l.Kind != nn.Linear {
			terms *= shape[0]
		}
		batchSize := max(1, max(maxTerms, l.Inputs)/terms)
		for batch := range slices.Chunk(byShape[shape], batchSize) {
			tensors = append(tensors, b.addBlocks(l.Kind, batch, x))
			for _, block := range batch {
				order = append(order, block.outputs...)
			}
		}
	}
	return b.join(tensors, order)
}

// addBlocks returns the outputs of g blocks, each from k inputs to n outputs, as
// [g·n, rows].
func (b *builder) addBlocks(kind nn.Kind, batch []block, x vectors) string {
	g, n, k := len(batch), len(batch[0].outputs), len(batch[0].inputs)
	var inputs []int
	var weights []float32
	for _, block := range batch {
		inputs, weights = append(inputs, block.inputs...), append(weights, block.weights...)
	}
	y := b.gatherUnits(x, inputs)
	switch {
	case n == 1 && k == 1:
		return b.each(productOp[kind], y, weights, kind.One())
	case kind == nn.Linear && g == 1:
		return b.node("MatMul", nil, b.floats(weights, n, k), y)
	case kind == nn.Linear && n > 1:
		y = b.node("MatMul", nil, b.floats(weights, g, n, k), b.reshape(y, g, k, -1))
	default:
		y = b.node(productOp[kind], nil, b.reshape(y, g, 1, k, -1), b.floats(weights, g, n, k, 1))
		y = b.node(sumOp[kind], nil, y, b.indices([]int{2}))
	}
	return b.reshape(y, g*n, -1)
}

// A block is a dense submatrix of a layer.
type block struct {
	outputs, inputs []int
	weights         []float32 // a row for each output
}

// newBlock returns the weights of b. A block of one output lists only its stored entries.
func newBlock(l *nn.Layer, b nn.Block) block {
	result := block{outputs: span(b.Outputs.Start, b.Outputs.Len())}
	switch {
	case b.EntryCount == 0: // the constant 0
		result.inputs, result.weights = []int{0}, []float32{0}
	case b.Outputs.Len() == 1:
		for j, index := range l.StoredEntries(b.Outputs.Start) {
			result.inputs, result.weights = append(result.inputs, j), append(result.weights, l.Weights[index])
		}
	default:
		result.inputs, result.weights = span(b.Inputs.Start, b.Inputs.Len()), l.CopyBlock(b)
	}
	return result
}
