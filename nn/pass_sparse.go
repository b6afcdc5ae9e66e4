package nn

import (
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// DetectSparseInputs measures how many inputs of sample, a representative batch, equal the mode of their
// column, as the background of images does. If skipping those is faster, and the network starts with
// a dense linear parameter, later passes skip them, and it returns true. Results then differ by
// rounding, for any inputs, and still depend on neither the batch nor the threads.
func (p *Pass) DetectSparseInputs(sample Batch) bool {
	sample.checkShape("the sample", sample.rows, p.inputs)
	if sample.rows == 0 || len(p.parameters) == 0 || p.root.nodes[0] != node(p.parameters[0].node) {
		return false
	}
	first := p.parameters[0].node
	dense, isProduct := first.rule.(linearBlocks)
	if !isProduct || len(dense.blocks) != 1 || dense.IsSparse() {
		return false
	}
	var modes []float32
	modeCount := 0
	for column := range slices.Chunk(slices.Clone(sample.ColumnMajor()), sample.rows) {
		mode, count := findMode(column)
		modes, modeCount = append(modes, mode), modeCount+count
	}
	density := 1 - float64(modeCount)/float64(len(sample.values))
	if !kernel.IsSparseInputFaster(density, dense.Outputs) || !(kernel.MaxAbs(modes) <= math.MaxFloat32) {
		return false
	}
	first.rule = &linearSparseInput{Layer: dense.Layer, baseline: modes}
	return true
}

// findMode sorts values, and returns the smallest of the most frequent ones, and its count.
func findMode(values []float32) (mode float32, count int) {
	slices.Sort(values)
	start := 0
	for i, value := range values {
		if value != values[start] {
			start = i
		}
		if i-start >= count {
			mode, count = value, i-start+1
		}
	}
	return mode, count
}

// linearSparseInput is a dense linear layer that skips the inputs that equal their baseline.
type linearSparseInput struct {
	*Layer
	baseline []float32
	input    kernel.SparseInput
}

func (l *linearSparseInput) forward(p *Pass, y, x matrix) {
	l.input.Set(x, l.baseline, p.Threads)
	l.input.Multiply(y, kernel.View(l.Outputs, l.Inputs, l.Weights), p.Threads)
}

func (l *linearSparseInput) backward(p *Pass, dx matrix, dw []float32, dy, _ matrix) {
	l.input.MultiplyTransposed(kernel.View(l.Outputs, l.Inputs, dw), dy, p.Threads)
	if dx.Data != nil {
		kernel.Product(kernel.Sum, dx, kernel.View(l.Outputs, l.Inputs, l.Weights).T(), dy, p.Threads)
	}
}
