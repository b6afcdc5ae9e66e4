package nn

import (
	"math"

	"github.com/mmp/mmp/internal/kernel"
)

// Normalization is what a [Pass] does to each channel before a trainable [Pointwise] [Bias].
// The statistics are taken over the batch and the positions, and the gradient passes through them.
type Normalization uint8

// The kinds of normalization.
const (
	NoNormalization Normalization = iota
	SubtractMean                  // x − mean
	Standardize                   // (x − mean) / √(variance + 1e-5)
)

const varianceEpsilon = 1e-5

// A biasRule computes a [Pointwise] [Bias], with the normalization before it and any clamp after it.
type biasRule struct {
	*Bias
	gradient          []float32 // nil if the bias is frozen
	clamps            []Segment // nil, or the bounds of each channel
	means, deviations []float32
}

func newBiasRule(b *Bias, gradient []float32) *biasRule {
	return &biasRule{Bias: b, gradient: gradient, means: make([]float32, len(b.Values)), deviations: make([]float32, len(b.Values))}
}

func (r *biasRule) getNormalization(w *channelWorker) Normalization {
	if r.gradient == nil {
		return NoNormalization
	}
	return w.normalization
}

// getSegment returns the function of a channel, for the current statistics.
func (r *biasRule) getSegment(w *channelWorker, channel int) Segment {
	s := Unclamped(channel, 1)
	if r.clamps != nil {
		s = r.clamps[channel]
	}
	switch s.Shift = r.Values[channel]; r.getNormalization(w) {
	case Standardize:
		s.Scale = 1 / r.deviations[channel]
		fallthrough
	case SubtractMean:
		s.Shift -= s.Scale * r.means[channel]
	}
	return s
}

func (r *biasRule) forward(w *channelWorker, channel int, y, x []float32) {
	if normalization := r.getNormalization(w); normalization != NoNormalization && !w.isBackward {
		count := float32(len(x))
		if r.means[channel] = kernel.Total(x) / count; normalization == Standardize {
			r.deviations[channel] = float32(math.Sqrt(float64(kernel.SumSquares(x, r.means[channel])/count + varianceEpsilon)))
		}
	}
	s := r.getSegment(w, channel)
	kernel.Ramp(y, x, s.Scale, s.Shift, s.Lo, s.Hi)
}

// backward uses, with z = (x − mean)/deviation and g the gradient for z,
//
//	dx = (g − mean(g) − z·mean(g·z)) / deviation
//
// where only Standardize has the last term.
func (r *biasRule) backward(w *channelWorker, channel int, dx, dy, x []float32) {
	s := r.getSegment(w, channel)
	sum, dot := kernel.RampBack(dx, dy, x, s.Scale, s.Shift, s.Lo, s.Hi)
	if r.gradient != nil {
		r.gradient[channel] = sum
	}
	count, slope := float32(len(x)), float32(0)
	switch r.getNormalization(w) {
	case Standardize:
		slope = -s.Scale * s.Scale * (dot - r.Values[channel]*sum) / count
		fallthrough
	case SubtractMean:
		kernel.AddAffine(dx, x, slope, -s.Scale*sum/count-slope*r.means[channel])
	}
}
