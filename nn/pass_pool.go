package nn

import (
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

func newPoolRule(p *Pool) stepRule {
	if p.Kind != Linear && p.Input.Height == 1 && p.Window.Normalize().X == Tile(1, 2).Normalize().X {
		return pairPoolRule{p.Kind.op()}
	}
	oneChannel := *p
	oneChannel.Input.Channels = 1
	return poolRule{newConvolution(oneChannel.ToConvolution(), nil)}
}

// A poolRule applies the same convolution to every channel.
type poolRule struct{ *convolution }

func (r poolRule) forward(w *channelWorker, _ int, y, x []float32) { r.convolution.forward(w, 0, y, x) }

func (r poolRule) backward(w *channelWorker, _ int, dx, dy, x []float32) {
	r.convolution.backward(w, 0, dx, dy, x)
}

// A pairPoolRule takes the min or the max of each two positions of a signal.
type pairPoolRule struct{ op kernel.Op }

func (r pairPoolRule) forward(w *channelWorker, _ int, y, x []float32) {
	kernel.PoolPairs(r.op, y, x, w.batchSize)
}

func (r pairPoolRule) backward(w *channelWorker, _ int, dx, dy, x []float32) {
	kernel.PoolPairsBack(r.op, dx, dy, x, w.batchSize)
}

// A globalPoolRule has a rule for each kind of a [GlobalPool].
type globalPoolRule struct {
	rules        []stepRule
	channelCount int // of the input
}

func newGlobalPoolRule(g *GlobalPool) (rule stepRule, sources []int) {
	r := globalPoolRule{channelCount: g.Input.Channels}
	for _, pool := range g.ListPools() {
		if pool.Kind == Linear {
			r.rules = append(r.rules, sumRule{IdentitySegments(r.channelCount).Outputs, pool.Scale})
		} else {
			r.rules = append(r.rules, newPoolRule(pool))
		}
	}
	return r, slices.Repeat(makeSequence(r.channelCount), len(r.rules))
}

func (r globalPoolRule) setBatchSize(batchSize int) {
	for _, rule := range r.rules {
		setBatchSize(rule, batchSize)
	}
}

func (r globalPoolRule) forward(w *channelWorker, channel int, y, x []float32) {
	r.rules[channel/r.channelCount].forward(w, channel%r.channelCount, y, x)
}

func (r globalPoolRule) backward(w *channelWorker, channel int, dx, dy, x []float32) {
	r.rules[channel/r.channelCount].backward(w, channel%r.channelCount, dx, dy, x)
}

// A sumRule gives scale times the sum of a segment over all positions.
type sumRule struct {
	segments segmentsRule
	scale    float32
}

// partialSumCount is the number of interleaved sums over the positions. They fill the vectors even for
// a batch of one row, in an order that does not depend on the batch.
const partialSumCount = 8

func (r sumRule) forward(w *channelWorker, channel int, y, x []float32) {
	s, sums := &r.segments[channel], kernel.GrowAligned(&w.scratch, partialSumCount*len(y))
	kernel.SumRamps(sums, x, s.Scale, s.Shift, s.Lo, s.Hi)
	kernel.SumRamps(y, sums, r.scale, 0, MaxPlus.Zero(), MinPlus.Zero())
}

func (r sumRule) backward(w *channelWorker, channel int, dx, dy, x []float32) {
	kernel.Affine(dx[:len(dy)], dy, r.scale, 0)
	repeatPrefix(dx, len(dy))
	if s := &r.segments[channel]; !s.IsUnclamped() || s.Scale != 1 {
		r.segments.backward(w, channel, dx, dx, x)
	}
}

// repeatPrefix fills values with copies of the first length of them.
func repeatPrefix(values []float32, length int) {
	for length < len(values) {
		length += copy(values[length:], values[:length])
	}
}

// A padRule computes a [Pad].
type padRule struct{ *Pad }

func (r padRule) forward(w *channelWorker, _ int, y, x []float32) {
	start, end := r.Before*w.batchSize, r.Before*w.batchSize+len(x)
	if r.IsZero {
		clear(y[:start])
		clear(y[end:])
	} else {
		repeatPrefix(y[:start], copy(y[:start], x[:w.batchSize]))
		repeatPrefix(y[end:], copy(y[end:], x[len(x)-w.batchSize:]))
	}
	copy(y[start:], x)
}

func (r padRule) backward(w *channelWorker, _ int, dx, dy, _ []float32) {
	start, end := r.Before*w.batchSize, r.Before*w.batchSize+len(dx)
	if copy(dx, dy[start:]); r.IsZero {
		return
	}
	for position := range slices.Chunk(dy[:start], w.batchSize) {
		kernel.Axpy(dx[:w.batchSize], position, 1)
	}
	for position := range slices.Chunk(dy[end:], w.batchSize) {
		kernel.Axpy(dx[len(dx)-w.batchSize:], position, 1)
	}
}
