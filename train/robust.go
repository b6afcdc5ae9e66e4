package train

import (
	"errors"
	"fmt"

	"github.com/mmp/mmp/internal/interval"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// A batch of boxes is cut into up to MaxShards shards of at least ShardRows rows, each
// with gradients of its own. The cut does not depend on the threads, so neither do the sums.
const ShardRows, MaxShards = 64, 4

// A robustObjective gives each box of a batch the worst scores that interval bounds
// allow. Training on those makes the bounds tight as well as the answers right.
type robustObjective struct {
	trainer    *Trainer
	primitives []nn.Operator
	latent     [][]float32 // each parameter's Values
	hasMargins bool        // the last two primitives are left to interval.Margins
	shards     []*shard

	lower, upper []float32 // of the current batch
	isTraining   bool
}

// A shard is some of a batch's rows, which one thread takes from start to end.
type shard struct {
	objective
	first, end int
	inputs, dy interval.Bounds
	targets    []float32
	scores     []float32
	isLower    []bool // for each score, without margins: it is the lower bound
	pass       *interval.Pass
	margins    *interval.Margins
	gradients  [][]float32
}

func newRobustObjective(t *Trainer) (*robustObjective, error) {
	layers, err := t.getBodyLayers("Examples.Upper")
	if err != nil {
		return nil, err
	}
	r := &robustObjective{trainer: t, primitives: t.Network.Primitives().Operators}
	switch _, isElementwise := t.config.Loss.(LossFunc); {
	case isElementwise:
	case isCrossEntropy(t.config.Loss):
		body, last := t.Network.Body(), len(layers)-2
		_, endsInBias := body[len(body)-1].(*nn.Bias)
		r.hasMargins = t.Network.Outputs() > 1 && last >= 0 && endsInBias && layers[last].Kind == nn.Linear && layers[last].Groups == 1
	default:
		return nil, fmt.Errorf("Examples.Upper needs a convex LossFunc or CrossEntropy, got %T", t.config.Loss)
	}
	for _, p := range t.Parameters {
		r.latent = append(r.latent, p.Values)
	}
	return r, nil
}

// run computes the worst scores of the trainer's batch, and returns the shards that hold them.
func (r *robustObjective) run(isTraining bool) []*shard {
	t := r.trainer
	rows := t.Batch.Len()
	count := min(max(rows/ShardRows, 1), MaxShards)
	for len(r.shards) < count {
		r.shards = append(r.shards, r.newShard(max(t.Pass.Threads/count, 1)))
	}
	for i, s := range r.shards[:count] {
		s.first, s.end = i*rows/count, (i+1)*rows/count
	}
	r.lower, r.upper, r.isTraining = t.Batch.Inputs.ColumnMajor(), t.Batch.Upper.ColumnMajor(), isTraining
	kernel.Parallel(t.Pass.Threads, count, r)
	return r.shards[:count]
}

func (r *robustObjective) newShard(threads int) *shard {
	s, primitives := &shard{}, r.primitives
	if last := len(primitives) - 2; r.hasMargins {
		primitives, s.margins = primitives[:last], interval.NewMargins(primitives[last].(*nn.Layer), primitives[last+1].(*nn.Layer).Weights)
	}
	s.pass = interval.NewPass(primitives, threads)
	for _, p := range r.trainer.Parameters {
		gradient := p.Gradient // the first shard's become the sums
		if len(r.shards) > 0 {
			gradient = make([]float32, len(gradient))
		}
		s.gradients = append(s.gradients, gradient)
	}
	return s
}

// computeGradients sets every parameter's Gradient for the trainer's batch.
func (r *robustObjective) computeGradients() (loss float32, scaleGradient [1]float32) {
	for i, s := range r.run(true) {
		loss, scaleGradient[0] = loss+s.loss, scaleGradient[0]+s.scaleGradient[0]
		for k := 0; i > 0 && k < len(s.gradients); k++ {
			kernel.Axpy(r.trainer.Parameters[k].Gradient, s.gradients[k], 1)
		}
	}
	return loss, scaleGradient
}

// PredictWorst returns, for each box of batch, the scores within its interval
// bounds that have the highest loss.
func (t *Trainer) PredictWorst(batch Examples) (nn.Batch, error) {
	if !batch.hasIntervals() {
		return nn.Batch{}, errors.New("PredictWorst needs Examples.Upper")
	}
	if err := t.setBatch(batch); err != nil {
		return nn.Batch{}, err
	}
	scores := nn.NewBatch(batch.Len(), t.Network.Outputs())
	for _, s := range t.robust.run(false) {
		for k, n := 0, s.end-s.first; k < scores.Width(); k++ {
			copy(scores.ColumnMajor()[k*batch.Len()+s.first:], s.scores[k*n:(k+1)*n])
		}
	}
	return scores, nil
}

// Do runs shard i.
func (r *robustObjective) Do(i int) {
	t, s := r.trainer, r.shards[i]
	n, rows := s.end-s.first, t.Batch.Len()
	x := s.inputs.Resize(n * t.Network.Inputs())
	for j := range t.Network.Inputs() {
		copy(x.Lo[j*n:], r.lower[j*rows:][s.first:s.end])
		copy(x.Hi[j*n:], r.upper[j*rows:][s.first:s.end])
	}
	s.targets = kernel.Resize(s.targets, n*t.Batch.Targets.Width())
	for index := range s.targets {
		s.targets[index] = t.Batch.Target(s.first+index%n, index/n)
	}

	s.pass.Refresh()
	if s.pass.SetTemperature(0); r.isTraining {
		s.pass.SetTemperature(t.Pass.Temperature)
	}
	if y := s.pass.Forward(x, n); r.hasMargins {
		s.scores = s.margins.Forward(y, s.targets, r.latent[len(r.latent)-2])
	} else {
		s.selectWorstBounds(y, t.config.Loss)
	}
	if !r.isTraining {
		return
	}

	targets := nn.FromColumns(t.Batch.Targets.Width(), s.targets)
	gradient := s.evaluate(t, nn.FromColumns(t.Network.Outputs(), s.scores), targets, t.weights[s.first:s.end]).ColumnMajor()
	if last := len(s.gradients) - 2; r.hasMargins {
		s.pass.Backward(s.margins.Backward(gradient, s.gradients[last], s.gradients[last+1]), s.gradients[:last], r.latent)
		return
	}
	dy := s.dy.Resize(len(gradient))
	for index, g := range gradient {
		if dy.Lo[index], dy.Hi[index] = 0, g; s.isLower[index] {
			dy.Lo[index], dy.Hi[index] = g, 0
		}
	}
	s.pass.Backward(dy, s.gradients, r.latent)
}

// selectWorstBounds sets each score to that bound of its output which has the higher loss.
func (s *shard) selectWorstBounds(y interval.Bounds, loss Loss) {
	s.scores, s.isLower = append(s.scores[:0], y.Hi...), kernel.Resize(s.isLower, len(y.Hi))
	n := s.end - s.first
	for index := range s.scores {
		if f, ok := loss.(LossFunc); ok {
			atLower, _ := f(y.Lo[index], s.targets[index])
			atUpper, _ := f(y.Hi[index], s.targets[index])
			s.isLower[index] = atLower > atUpper
		} else if class := int(s.targets[index%n]); len(s.scores) == n {
			s.isLower[index] = class == 1
		} else {
			s.isLower[index] = class == index/n
		}
		if s.isLower[index] {
			s.scores[index] = y.Lo[index]
		}
	}
}
