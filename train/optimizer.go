package train

import (
	"cmp"
	"math"

	"github.com/mmp/mmp/internal/kernel"
)

// A Tensor is a vector that an [Optimizer] moves.
type Tensor struct {
	Values []float32

	// Moments is the optimizer's state. See [Tensor.GetMoment].
	Moments [2][]float32

	Rate  float32 // multiplies the trainer's learning rate
	Decay float32 // the weight decay
}

// GetMoment returns Moments[i], which the first call sets to a zero for each value.
func (t *Tensor) GetMoment(i int) []float32 {
	if len(t.Moments[i]) == 0 {
		t.Moments[i] = make([]float32, len(t.Values))
	}
	return t.Moments[i]
}

func (t *Tensor) copyMoments(src *Tensor) {
	for i, moment := range src.Moments {
		t.Moments[i] = append(t.Moments[i][:0], moment...)
	}
}

// An Optimizer is the rule by which a gradient moves a tensor.
type Optimizer interface {
	Update(t *Tensor, gradient []float32, options UpdateOptions)
}

// UpdateOptions describe one call of [Optimizer.Update].
type UpdateOptions struct {
	Step         int     // from 0
	LearningRate float32 // with the schedule and the tensor's Rate applied
	Threads      int
}

// AdamW is Adam with decoupled weight decay. Zero fields stand for 0.9, 0.99 and 1e-8.
type AdamW struct{ Beta1, Beta2, Epsilon float64 }

// Update implements [Optimizer].
func (a AdamW) Update(t *Tensor, gradient []float32, o UpdateOptions) {
	beta1, beta2, step := cmp.Or(a.Beta1, 0.9), cmp.Or(a.Beta2, 0.99), float64(o.Step+1)
	// These correct the moments for having started at 0.
	bias1, bias2 := float32(1-math.Pow(beta1, step)), float32(math.Sqrt(1-math.Pow(beta2, step)))
	kernel.Adam(t.Values, t.GetMoment(0), t.GetMoment(1), gradient, &kernel.AdamStep{
		Beta1: float32(beta1), Beta2: float32(beta2), Eps: float32(cmp.Or(a.Epsilon, 1e-8)),
		Rate: o.LearningRate * bias2 / bias1, Keep: 1 - o.LearningRate*t.Decay,
	}, o.Threads)
}

// SGD is gradient descent with momentum and decoupled weight decay.
type SGD struct{ Momentum float32 }

// Update implements [Optimizer].
func (s SGD) Update(t *Tensor, gradient []float32, o UpdateOptions) {
	velocity := t.GetMoment(0)
	kernel.Affine(velocity, velocity, s.Momentum, 0)
	kernel.Axpy(velocity, gradient, 1)
	kernel.Affine(t.Values, t.Values, 1-o.LearningRate*t.Decay, 0)
	kernel.Axpy(t.Values, velocity, -o.LearningRate)
}

// A Schedule gives the factor on the learning rate at a progress from 0 to 1.
type Schedule func(progress float64) float32

// WarmupCosine rises linearly over the first 3%, and falls to 0 along a half cosine.
func WarmupCosine(progress float64) float32 {
	const warmup = 0.03
	return float32(min(progress/warmup, 1) * (1 + math.Cos(math.Pi*progress)) / 2)
}

// ConstantRate leaves the learning rate as it is.
func ConstantRate(float64) float32 { return 1 }
