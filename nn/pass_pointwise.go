package nn

import (
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// A segmentsRule computes [Pointwise] [Segments].
type segmentsRule []Segment

func newSegmentsRule(s *Segments) (rule stepRule, sources []int) {
	for _, segment := range s.Outputs {
		sources = append(sources, segment.Input)
	}
	return segmentsRule(s.Outputs), sources
}

func (r segmentsRule) forward(_ *channelWorker, channel int, y, x []float32) {
	s := &r[channel]
	kernel.Ramp(y, x, s.Scale, s.Shift, s.Lo, s.Hi)
}

func (r segmentsRule) backward(_ *channelWorker, channel int, dx, dy, x []float32) {
	s := &r[channel]
	kernel.RampBack(dx, dy, x, s.Scale, s.Shift, s.Lo, s.Hi)
}

// A logarithmRule computes a [Pointwise] [Logarithm].
type logarithmRule struct {
	*Logarithm
	copyCount int // of the leading outputs, which equal the inputs
}

func newLogarithmRule(l *Logarithm) (rule stepRule, sources []int) {
	inputs, outputs := len(l.Exponents), l.OutputShape().Size()
	return logarithmRule{l, outputs - inputs}, slices.Repeat(makeSequence(inputs), outputs/inputs)
}

func (r logarithmRule) getScale(channel int) float32 {
	return float32(math.Ldexp(1, r.Exponents[channel-r.copyCount]))
}

func (r logarithmRule) forward(_ *channelWorker, channel int, y, x []float32) {
	if channel < r.copyCount {
		copy(y, x)
		return
	}
	kernel.PiecewiseLog(y, x, r.getScale(channel), float32(r.Octaves))
}

func (r logarithmRule) backward(_ *channelWorker, channel int, dx, dy, x []float32) {
	if channel < r.copyCount {
		copy(dx, dy)
		return
	}
	// The slope of plog(u) is 1 over the greatest power of two that is at most u.
	const exponentBits = 0xff << 23
	scale, limit := r.getScale(channel), float32(int(1)<<r.Octaves)
	for i, value := range x {
		dx[i] = 0
		if u := 1 + scale*max(value, -value); u < limit {
			dx[i] = dy[i] * scale / math.Float32frombits(math.Float32bits(u)&exponentBits)
		}
	}
}

// An absoluteRule computes max(x, −x).
type absoluteRule struct{}

func (absoluteRule) forward(_ *channelWorker, _ int, y, x []float32) { kernel.Abs(y, x) }

func (absoluteRule) backward(_ *channelWorker, _ int, dx, dy, x []float32) {
	// With g equal to dy where x ≥ 0 and to 0 elsewhere, dx is 2·g − dy.
	kernel.RampBack(dx, dy, x, 2, 0, 0, MinPlus.Zero())
	kernel.Axpy(dx, dy, -1)
}
