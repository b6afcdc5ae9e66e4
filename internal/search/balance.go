package search

import (
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// An outputBalancer is the loss, and the hook, of a regression with several targets. It divides
// each target's gradient by the root of its recent loss, so that the noise of one does not dominate
// the shared layers. For squared error that minimizes the sum of the RMSEs. Dividing by the loss
// itself would let a small network give up on one target.
//
// It has state, so robust training, whose shards run concurrently, does not use it.
type outputBalancer struct {
	function train.LossFunc
	averages []float32 // of each output's loss; a tensor, for checkpoints
}

func (b *outputBalancer) Attach(t *train.Trainer) error {
	b.averages = t.AddTensor(slices.Repeat([]float32{1}, t.Network.Outputs())).Values
	return nil
}

func (b *outputBalancer) Evaluate(gradient, scores, targets nn.Batch, weights []float32) (total float32) {
	const momentum, minLoss = 0.97, 1e-3
	getColumn := func(batch nn.Batch, k int) nn.Batch {
		return nn.FromColumns(1, batch.ColumnMajor()[k*batch.Rows():][:batch.Rows()])
	}
	for k, average := range b.averages {
		column := getColumn(gradient, k)
		loss := b.function.Evaluate(column, getColumn(scores, k), getColumn(targets, k), weights)
		kernel.Affine(column.ColumnMajor(), column.ColumnMajor(), float32(1/math.Sqrt(float64(average+minLoss))), 0)
		b.averages[k], total = momentum*average+(1-momentum)*loss, total+loss
	}
	return total
}
