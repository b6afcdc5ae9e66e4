package nn

import (
	"iter"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// Normalize moves each tropical parameter to the limit at which its layer's
// outputs on the rows are unchanged. With inputs f and outputs g,
//
//	min-plus   w[i][j] = max over rows of g[i] − f[j]
//	max-plus   w[i][j] = min over rows of g[i] − f[j]
//
// which is one tropical product. Afterwards every weight ties for selection on
// some row, so each can get a gradient. Up to rounding, the outputs on the rows
// stay as they were; elsewhere they may change. A weight that is [Kind.Zero] stays
// so, and with no rows nothing moves.
func (n *Network) Normalize(rows iter.Seq[[]float32]) {
	residuals := map[*Layer][]float32{}
	var negated, product []float32
	for _, node := range n.traceTropical(newPatchPass(n), rows) {
		l := node.layer
		dual := MinPlus + MaxPlus - l.Kind
		if residuals[l] == nil {
			residuals[l] = slices.Repeat([]float32{dual.Zero()}, len(l.Weights))
		}
		negated, product = kernel.Resize(negated, len(node.x.Data)), kernel.Resize(product, len(l.Weights))
		kernel.Affine(negated, node.x.Data, -1, 0)
		f := kernel.View(l.Inputs, node.x.Cols, negated)
		if l.Groups == 1 {
			kernel.Product(dual.op(), kernel.View(l.Outputs, l.Inputs, product), node.y, f.T(), 0)
		} else {
			multiplyAtEntries(l, dual, product, node.y, f)
		}
		kernel.Fold(dual.op(), residuals[l], product, 0)
	}
	for l, weights := range residuals {
		for index, w := range weights {
			// Rounding alone could move a weight the wrong way.
			if l.Weights[index] != l.Kind.Zero() && l.Kind.IsBetter(w, l.Weights[index]) {
				l.Weights[index] = w
			}
		}
	}
}

// multiplyAtEntries sets dst to those entries of g ⊗ fᵀ at which l stores a weight.
func multiplyAtEntries(l *Layer, kind Kind, dst []float32, g, f matrix) {
	for i := range l.Outputs {
		for j, index := range l.StoredEntries(i) {
			dst[index] = kind.Zero()
			in := getRow(&f, j)
			for r, out := range getRow(&g, i) {
				if v := out + in[r]; kind.IsBetter(v, dst[index]) {
					dst[index] = v
				}
			}
		}
	}
}

// CountSelections counts the rows on which each tropical weight is selected. The
// result has a slice for each of [Network.Parameters], laid out like its Weights,
// which is nil for a linear layer.
func (n *Network) CountSelections(rows iter.Seq[[]float32]) [][]int {
	pass := newPatchPass(n)
	counts := make([][]int, len(pass.parameters))
	for k, parameter := range pass.parameters {
		if parameter.node.layer.Kind != Linear {
			counts[k] = make([]int, len(parameter.gradient))
		}
	}
	for k, node := range n.traceTropical(pass, rows) {
		// The gradient of the outputs' sum is 1 at each selected weight.
		node.backward(pass, matrix{}, kernel.View(node.y.Rows, node.y.Cols, slices.Repeat([]float32{1}, len(node.y.Data))))
		for index, count := range node.gradient {
			counts[k][index] += int(count)
		}
	}
	return counts
}

const traceBatchSize = 512

// traceTropical runs the rows through pass in batches, and after each yields every tropical parameter.
func (n *Network) traceTropical(pass *Pass, rows iter.Seq[[]float32]) iter.Seq2[int, *layerNode] {
	return func(yield func(int, *layerNode) bool) {
		pass.Threads = 0
		for x := range collectBatches(rows, n.Operators[0], traceBatchSize) {
			pass.Forward(x)
			for k, parameter := range pass.parameters {
				if node := parameter.node; node.layer.Kind != Linear && !yield(k, node) {
					return
				}
			}
		}
	}
}

// collectBatches yields the rows, which are inputs of op, in batches that share one buffer.
func collectBatches(rows iter.Seq[[]float32], op Operator, batchSize int) iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		var pending []float32
		width := op.InputShape().Size()
		for row := range rows {
			checkWidth(row, op)
			if pending = append(pending, row...); len(pending) < batchSize*width {
				continue
			}
			if !yield(FromRows(width, pending)) {
				return
			}
			pending = pending[:0]
		}
		if len(pending) > 0 {
			yield(FromRows(width, pending))
		}
	}
}
