package nn

import (
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// A layerNode computes one layer by the rule that suits its kind and storage.
type layerNode struct {
	layer    *Layer
	rule     layerRule
	isFrozen bool
	x, y     matrix
	gradient []float32
}

type layerRule interface {
	forward(p *Pass, y, x matrix)

	// backward overwrites dw and, unless it is empty, dx. It follows a forward on the same x.
	backward(p *Pass, dx matrix, dw []float32, dy, x matrix)
}

// A block with fewer weights than this costs less entry by entry than as a product.
const minProductWeights = 64

// newLayerNode returns the node of l, which is frozen if gradient is nil.
func newLayerNode(l *Layer, gradient []float32) *layerNode {
	n := &layerNode{layer: l, isFrozen: gradient == nil, gradient: gradient}
	switch {
	case l.Kind == Linear:
		n.rule = linearEntries{l}
		if blocks := findFullBlocks(l); blocks != nil {
			n.rule = linearBlocks{l, blocks}
		}
	case l.Groups == l.Outputs && l.Inputs == 2*l.Outputs:
		n.rule = &tropicalPairs{Layer: l}
	case l.Groups == 1:
		n.rule = &tropicalDense{Layer: l}
	default:
		n.rule = &tropicalEntries{Layer: l}
	}
	return n
}

func (n *layerNode) forward(p *Pass, x matrix) matrix {
	if n.isFrozen { // only parameters use log-sum-exp
		defer func(temperature float32) { p.Temperature = temperature }(p.Temperature)
		p.Temperature = 0
	}
	n.x = x
	resize(&n.y, n.layer.Outputs, x.Cols)
	n.rule.forward(p, n.y, x)
	return n.y
}

func (n *layerNode) backward(p *Pass, dx, dy matrix) {
	n.gradient = kernel.Resize(n.gradient, len(n.layer.Weights))
	n.rule.backward(p, dx, n.gradient, dy, n.x)
}

// findFullBlocks returns the blocks of l in which every entry is stored, or nil if they
// do not cover l or are too small for matrix products.
func findFullBlocks(l *Layer) []Block {
	isFull := func(b Block) bool { return b.EntryCount > 0 && int64(b.EntryCount) == b.Area() }
	blocks := slices.Collect(l.Blocks(Range{0, l.Outputs}, isFull))
	if l.Groups != 1 && len(l.Weights) < minProductWeights*len(blocks) || slices.ContainsFunc(blocks, func(b Block) bool { return !isFull(b) }) {
		return nil
	}
	return blocks
}

// linearBlocks is a linear layer of full blocks: a matrix product for each.
type linearBlocks struct {
	*Layer
	blocks []Block
}

// viewBlock returns the matrix of b in values, which are laid out like Weights.
func (l linearBlocks) viewBlock(b Block, values []float32) matrix {
	start, _ := l.Span(b.Outputs.Start)
	return kernel.View(b.Outputs.Len(), b.Inputs.Len(), values[start:start+b.EntryCount])
}

func (l linearBlocks) forward(p *Pass, y, x matrix) {
	for _, b := range l.blocks {
		kernel.Product(kernel.Sum, sliceRows(y, b.Outputs), l.viewBlock(b, l.Weights), sliceRows(x, b.Inputs), p.Threads)
	}
}

func (l linearBlocks) backward(p *Pass, dx matrix, dw []float32, dy, x matrix) {
	if l.IsSparse() {
		clear(dx.Data)
	}
	for _, b := range l.blocks {
		dy, transposed := sliceRows(dy, b.Outputs), l.viewBlock(b, l.Weights).T()
		kernel.ProductSparse(l.viewBlock(b, dw), dy, sliceRows(x, b.Inputs).T(), p.Threads)
		switch {
		case dx.Data == nil:
		case l.IsSparse(): // blocks may share inputs, whose gradients add up
			resize(&p.scratch, b.Inputs.Len(), x.Cols)
			kernel.Product(kernel.Sum, p.scratch, transposed, dy, p.Threads)
			kernel.Axpy(sliceRows(dx, b.Inputs).Data, p.scratch.Data, 1)
		default:
			kernel.Product(kernel.Sum, sliceRows(dx, b.Inputs), transposed, dy, p.Threads)
		}
	}
}

// linearEntries is any linear layer, one entry at a time.
type linearEntries struct{ *Layer }

func (l linearEntries) forward(_ *Pass, y, x matrix) {
	clear(y.Data)
	for i := range l.Outputs {
		for j, w := range l.Entries(i) {
			kernel.Axpy(getRow(&y, i), getRow(&x, j), w)
		}
	}
}

func (l linearEntries) backward(_ *Pass, dx matrix, dw []float32, dy, x matrix) {
	clear(dx.Data)
	for i := range l.Outputs {
		for j, index := range l.StoredEntries(i) {
			dw[index] = kernel.Dot(getRow(&dy, i), getRow(&x, j))
			if dx.Data != nil {
				kernel.Axpy(getRow(&dx, j), getRow(&dy, i), l.Weights[index])
			}
		}
	}
}

// tropicalPairs is a min or max of two inputs each. Comparing them again costs
// less than storing the selections.
type tropicalPairs struct {
	*Layer

	// The operands of the current call. dw is nil in a forward.
	x, y, dx  matrix // in a backward, y is its gradient
	dw        []float32
	partCount int
}

func (l *tropicalPairs) forward(p *Pass, y, x matrix) {
	l.x, l.y, l.dw = x, y, nil
	l.runParts(p)
}

func (l *tropicalPairs) backward(p *Pass, dx matrix, dw []float32, dy, x matrix) {
	l.x, l.y, l.dx, l.dw = x, dy, p.getGradientBuffer(dx, x), dw
	l.runParts(p)
}

// runParts splits the rows as the product before it does, so that they stay in one core's cache.
func (l *tropicalPairs) runParts(p *Pass) {
	l.partCount = p.countParts(len(l.x.Data))
	kernel.Parallel(l.partCount, l.partCount, l)
}

func (l *tropicalPairs) Do(part int) {
	op, w := l.Kind.op(), l.Weights
	for i, end := kernel.Partition(l.Outputs, part, l.partCount); i < end; i++ {
		if a, b := 2*i, 2*i+1; l.dw == nil {
			kernel.Pair(op, getRow(&l.y, i), getRow(&l.x, a), getRow(&l.x, b), w[a], w[b])
		} else {
			l.dw[a], l.dw[b] = kernel.PairBack(op, getRow(&l.dx, a), getRow(&l.dx, b), getRow(&l.y, i), getRow(&l.x, a), getRow(&l.x, b), w[a], w[b])
		}
	}
}

// tropicalEntries is any tropical layer, one entry at a time.
type tropicalEntries struct {
	*Layer
	selections []int32
}

func (l *tropicalEntries) forward(_ *Pass, y, x matrix) {
	op, zero := l.Kind.op(), l.Kind.Zero()
	l.selections = kernel.Resize(l.selections, len(y.Data))
	for i := range l.Outputs {
		out, selections := getRow(&y, i), l.selections[i*x.Cols:(i+1)*x.Cols]
		for r := range out {
			out[r] = zero
		}
		for j, w := range l.Entries(i) {
			kernel.Pick(op, out, selections, getRow(&x, j), w, int32(j))
		}
	}
}

func (l *tropicalEntries) backward(p *Pass, dx matrix, dw []float32, dy, x matrix) {
	dx = p.getGradientBuffer(dx, x)
	clear(dx.Data)
	for i := range l.Outputs {
		for j, index := range l.StoredEntries(i) {
			dw[index] = kernel.Route(getRow(&dx, j), getRow(&dy, i), l.selections[i*x.Cols:(i+1)*x.Cols], int32(j))
		}
	}
}

// tropicalDense is a dense tropical layer: a tropical product forward, and two
// scatters over its selections back.
type tropicalDense struct {
	*Layer
	selections []int32
	soft       logSumExp
	isSoft     bool // whether the last forward used soft
}

func (l *tropicalDense) forward(p *Pass, y, x matrix) {
	if l.isSoft = p.Temperature > 0; l.isSoft {
		l.soft.forward(p, l.Layer, y, x)
		return
	}
	w := kernel.View(l.Outputs, l.Inputs, l.Weights)
	l.selections = kernel.Resize(l.selections, len(y.Data))
	kernel.ProductArg(l.Kind.op(), y, l.selections, w, x, p.Threads)
}

func (l *tropicalDense) backward(p *Pass, dx matrix, dw []float32, dy, _ matrix) {
	gradient := kernel.View(l.Outputs, l.Inputs, dw)
	if l.isSoft {
		l.soft.backward(p, dx, gradient, dy)
		return
	}
	clear(dw)
	clear(dx.Data)
	kernel.Scatter(gradient, dx, dy, l.selections, p.Threads)
}
