// Package interval propagates batches of intervals through layers, and backpropagates
// their gradients. Certificates use the forward pass, and robust training uses both.
//
// A tropical layer is monotone, rounded or not, so it maps lower bounds to
// lower bounds and upper bounds to upper bounds. A linear layer W maps
// centre ± radius to W·centre ± |W|·radius.
package interval

import (
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// Bounds on float32 arithmetic.
const (
	Roundoff = 0x1p-24 // the maximum relative error of one rounding
	Tiny     = 1e-30   // a bound on the total underflow error of a sum
	Huge     = 1e30    // no sum has overflowed while its rounding error bound is below this
)

// Gamma returns γ such that a float32 sum of n products, in any order and
// fused or not, has an error of at most γ times the sum of their magnitudes. It
// includes eight extra roundings, for the steps that prepare a term.
func Gamma(n int) float64 {
	x := float64(n+8) * Roundoff
	return x / (1 - x)
}

// FanIn returns the maximum number of weights that one output of l stores.
func FanIn(l *nn.Layer) int {
	fanIn := 0
	for i := range l.Outputs {
		start, end := l.Span(i)
		fanIn = max(fanIn, end-start)
	}
	return fanIn
}

// Bounds holds the lower and upper bounds of a batch of intervals, or a gradient with
// respect to them. Each is stored column by column.
type Bounds struct{ Lo, Hi []float32 }

// Resize gives b the length n, in its own memory if its capacity is sufficient, and returns it.
func (b *Bounds) Resize(n int) Bounds {
	b.Lo, b.Hi = kernel.Resize(b.Lo, n), kernel.Resize(b.Hi, n)
	return *b
}

// A Pass is an [nn.Pass] for intervals. Its results contain every
// value that float32 arithmetic can give on points within its inputs. It is
// not safe for concurrent use.
type Pass struct {
	steps      []*step
	rowCount   int
	overflowed []bool
}

// A step is one of a network's primitives. A layer is applied to two batches: the
// two bounds if it is tropical, and else the centres and the radii.
type step struct {
	segments      *nn.Segments // set instead of layer
	layer         *nn.Layer
	first, second *nn.Pass // of the Lo and the Hi batch
	in, out, dx   Bounds   // dx is the gradient with respect to in

	// Only for a linear layer.
	magnitudes []float32 // of its weights
	zeroRows   []int     // the outputs that are exactly 0, as that of a ReLU's linear layer is
	linearBounds
}

// linearBounds prepares intervals for a linear layer.
type linearBounds struct {
	tolerance float32 // widens a radius, relative to its interval's magnitude
	split     Bounds
	scratch   []float32
}

func newLinearBounds(l *nn.Layer) linearBounds {
	// Three sums are rounded: the network's, the centre and the radius.
	gamma := Gamma(FanIn(l))
	return linearBounds{tolerance: float32(3 * gamma / (1 - gamma))}
}

// splitWithTolerance returns the centres of x in Lo, and in Hi radii that allow for the layer's rounding.
func (l *linearBounds) splitWithTolerance(x Bounds) Bounds {
	split := l.split.Resize(len(x.Lo))
	Split(split.Lo, split.Hi, x)

	// The greatest magnitude in an interval is |centre| + radius.
	l.scratch = kernel.Resize(l.scratch, len(split.Lo))
	kernel.Abs(l.scratch, split.Lo)
	kernel.Affine(split.Hi, split.Hi, 1+l.tolerance, Tiny)
	kernel.Axpy(split.Hi, l.scratch, l.tolerance)
	return split
}

// join sets y to the intervals whose centres are split.Lo and whose radii are split.Hi. A float32
// within centre ± radius is also within their roundings.
func join(y, split Bounds) {
	kernel.Affine(y.Lo, split.Hi, -1, -Tiny)
	kernel.Affine(y.Hi, split.Hi, 1, Tiny)
	kernel.Axpy(y.Lo, split.Lo, 1)
	kernel.Axpy(y.Hi, split.Lo, 1)
}

// NewPass returns a pass through primitives, as [nn.Network.Primitives] gives them,
// with products on up to the given number of threads.
func NewPass(primitives []nn.Operator, threads int) *Pass {
	p := &Pass{}
	for _, op := range primitives {
		s := &step{}
		p.steps = append(p.steps, s)
		if s.segments, _ = op.(*nn.Segments); s.segments != nil {
			continue
		}
		s.layer = op.(*nn.Layer)
		second := *s.layer
		if s.layer.Kind == nn.Linear {
			s.magnitudes = make([]float32, len(s.layer.Weights))
			second.Weights, s.linearBounds = s.magnitudes, newLinearBounds(s.layer)
		}
		s.first, s.second = nn.NewPass(nn.Chain(s.layer)), nn.NewPass(nn.Chain(&second))
		s.first.Threads, s.second.Threads = threads, threads
	}
	p.Refresh()
	return p
}

// Refresh must follow any change to the layers' weights.
func (p *Pass) Refresh() {
	for _, s := range p.steps {
		if s.magnitudes != nil {
			kernel.Abs(s.magnitudes, s.layer.Weights)
			s.zeroRows = s.zeroRows[:0]
			for i := range s.layer.Outputs {
				if start, end := s.layer.Span(i); !slices.ContainsFunc(s.magnitudes[start:end], func(w float32) bool { return w != 0 }) {
					s.zeroRows = append(s.zeroRows, i)
				}
			}
		}
	}
}

// SetTemperature sets [nn.Pass.Temperature]. Above 0, the results are not bounds.
func (p *Pass) SetTemperature(temperature float32) {
	for _, s := range p.steps {
		if s.layer != nil {
			s.first.Temperature, s.second.Temperature = temperature, temperature
		}
	}
}

// Forward returns bounds on the outputs for a batch of the given number of
// rows. They are valid until the next call.
func (p *Pass) Forward(x Bounds, rows int) Bounds {
	p.rowCount, p.overflowed = rows, kernel.Resize(p.overflowed, rows)
	clear(p.overflowed)
	for _, s := range p.steps {
		switch s.in = x; {
		case s.segments != nil:
			x = s.boundSegments(rows)
		case s.layer.Kind != nn.Linear:
			x = s.applyLayer(x)
		default:
			x = p.boundLinear(s)
		}
	}
	return x
}

func (s *step) applyLayer(x Bounds) Bounds {
	width := s.layer.Inputs
	return Bounds{s.first.Forward(nn.FromColumns(width, x.Lo)).ColumnMajor(), s.second.Forward(nn.FromColumns(width, x.Hi)).ColumnMajor()}
}

// boundSegments is exact: a segment is monotone, and is rounded here as in the network.
func (s *step) boundSegments(n int) Bounds {
	y := s.out.Resize(len(s.segments.Outputs) * n)
	for i, f := range s.segments.Outputs {
		lo, hi := s.in.Lo[f.Input*n:], s.in.Hi[f.Input*n:]
		if f.Scale < 0 {
			lo, hi = hi, lo
		}
		kernel.Ramp(y.Lo[i*n:][:n], lo, f.Scale, f.Shift, f.Lo, f.Hi)
		kernel.Ramp(y.Hi[i*n:][:n], hi, f.Scale, f.Shift, f.Lo, f.Hi)
	}
	return y
}

func (p *Pass) boundLinear(s *step) Bounds {
	split := s.applyLayer(s.splitWithTolerance(s.in))
	if radii := split.Hi; !(kernel.MaxAbs(radii) < Huge) {
		for i, r := range radii {
			p.overflowed[i%p.rowCount] = p.overflowed[i%p.rowCount] || !(r < Huge)
		}
	}
	y := s.out.Resize(len(split.Lo))
	join(y, split)
	for _, i := range s.zeroRows {
		clear(y.Lo[i*p.rowCount:][:p.rowCount])
		clear(y.Hi[i*p.rowCount:][:p.rowCount])
	}
	return y
}

// Split writes the centres and the radii of intervals.
func Split(centres, radii []float32, x Bounds) {
	kernel.Affine(centres, x.Hi, 0.5, 0)
	copy(radii, centres)
	kernel.Axpy(centres, x.Lo, 0.5)
	kernel.Axpy(radii, x.Lo, -0.5)
}

// SplitBack converts gradients with respect to the centres, in d.Lo, and the
// radii, in d.Hi, into those with respect to the bounds.
func SplitBack(d Bounds) {
	kernel.Affine(d.Hi, d.Hi, 0.5, 0)
	kernel.Axpy(d.Hi, d.Lo, 0.5)
	kernel.Axpy(d.Lo, d.Hi, -1)
}

// Inputs returns the intervals that entered step i in the last Forward.
func (p *Pass) Inputs(i int) Bounds { return p.steps[i].in }

// Overflowed reports whether a row of the last Forward left the range of
// float32. Its results are then invalid.
func (p *Pass) Overflowed(row int) bool { return p.overflowed[row] }

// Backward takes the gradient of a loss with respect to the results of the last
// Forward, and overwrites it. It sets gradients to those of the weights of the last
// len(gradients) steps, which must be layers. For each linear one, unrounded has the
// weights that it was rounded from; see [Signs].
func (p *Pass) Backward(dy Bounds, gradients, unrounded [][]float32) {
	for i, s := range slices.Backward(p.steps[len(p.steps)-len(gradients):]) {
		var dx Bounds
		if i > 0 {
			dx = s.dx.Resize(s.layer.Inputs * p.rowCount)
		}
		s.backward(dx, dy, gradients[i], unrounded[i])
		dy = dx
	}
}

func (s *step) backward(dx, dy Bounds, dw, unrounded []float32) {
	isLinear := s.layer.Kind == nn.Linear
	if isLinear { // centre: lo + hi; radius: hi − lo
		kernel.Axpy(dy.Lo, dy.Hi, 1)
		kernel.Affine(dy.Hi, dy.Hi, 2, 0)
		kernel.Axpy(dy.Hi, dy.Lo, -1)
	}
	inputs, outputs := s.layer.Inputs, s.layer.Outputs
	s.first.Backward(nn.FromColumns(inputs, dx.Lo), nn.FromColumns(outputs, dy.Lo))
	s.second.Backward(nn.FromColumns(inputs, dx.Hi), nn.FromColumns(outputs, dy.Hi))
	if isLinear {
		SplitBack(dx)
		Signs(dw, s.layer.Weights, unrounded)
		kernel.Mul(dw, dw, s.second.Gradient(0))
	} else {
		copy(dw, s.second.Gradient(0))
	}
	kernel.Axpy(dw, s.first.Gradient(0), 1)
}

// Signs sets dst to the derivative of |w|: −1, 0 or 1. Where w was rounded to
// 0, it takes the sign that w had before. Without that, no gradient would keep a
// weight at 0, and a third of them would converge to the smallest magnitude instead.
func Signs(dst, w, unrounded []float32) {
	kernel.Affine(dst, unrounded, 0x1p-20, 0)
	kernel.Axpy(dst, w, 1)
	kernel.Ramp(dst, dst, 0x1p100, 0, -1, 1)
}
