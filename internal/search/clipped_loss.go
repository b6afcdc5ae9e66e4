package search

import (
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// clippedSquaredLoss is the squared loss of one output, with a gradient that a few extreme targets
// cannot dominate: the part of each error beyond the limit is spread evenly over the batch. Unlike the
// Huber loss, it therefore keeps the mean of the predictions at that of the targets.
type clippedSquaredLoss struct{ limit float32 }

// Evaluate implements [train.Loss].
func (l clippedSquaredLoss) Evaluate(gradient, scores, targets nn.Batch, weights []float32) (total float32) {
	dy, excess := gradient.ColumnMajor(), float32(0)
	for r, weight := range weights {
		difference := scores.At(r, 0) - targets.At(r, 0)
		clipped := min(max(difference, -l.limit), l.limit)
		dy[r], excess, total = 2*weight*clipped, excess+float32(weight*(difference-clipped)), total+float32(weight*difference*difference)
	}
	kernel.Axpy(dy, weights, 2*excess/kernel.Total(weights))
	return total
}
