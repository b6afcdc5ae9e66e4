package verify

import (
	"github.com/mmp/mmp/internal/interval"
	"github.com/mmp/mmp/internal/kernel"
)

// A valueRange is the numbers from lo to hi.
type valueRange struct{ lo, hi float64 }

// A pendingMargin is a margin whose error is being bounded.
type pendingMargin struct {
	margin
	limit float64 // the error below which it is proved
	error float64 // the part from the levels that the backward pass has left
}

// maxPendingMargins limits the memory of the gradients.
const maxPendingMargins = 32

// boundOutputs returns the bounds of the outputs, which are valid until the next call.
func (f *affineForms) boundOutputs() []valueRange {
	// A segment is monotone, so the bounds of its input need no relaxation.
	k, outputCount := len(f.steps), f.levels[len(f.steps)].size
	var last *segmentsStep
	if k > 0 {
		if last, _ = f.steps[k-1].(*segmentsStep); last != nil {
			k--
		}
	}
	f.outputRanges = f.outputRanges[:0]
	for first := 0; first < outputCount; first += maxPendingMargins {
		f.pending = f.pending[:0]
		for i := first; i < min(first+maxPendingMargins, outputCount); i++ {
			unit := i
			if last != nil {
				unit = last.outputs[i].Input
			}
			f.pending = append(f.pending, pendingMargin{margin: margin{unit, noOutput}})
		}
		f.boundErrors(k, false)
		for _, m := range f.pending {
			r := f.boundForm(k, m.margin)
			err := f.boundForwardError(k, m.margin)
			if m.error < err { // a gradient can overflow
				err = m.error
			}
			f.outputRanges = append(f.outputRanges, valueRange{r.lo - err, r.hi + err})
		}
	}
	for i := 0; last != nil && i < outputCount; i++ {
		s, r, noise := &last.outputs[i], &f.outputRanges[i], getUnitNoise(last.noise, i)
		a, b := float64(s.Evaluate(float32(r.lo))), float64(s.Evaluate(float32(r.hi)))
		tolerance := 2*noise.rounding + noise.truncation // Evaluate rounds too
		*r = valueRange{min(a, b) - tolerance, max(a, b) + tolerance}
	}
	return f.outputRanges
}

// areMarginsAbove reports whether each margin is proved to be greater than its threshold.
func (f *affineForms) areMarginsAbove(margins []margin, getThreshold func(margin) float64) bool {
	k := len(f.steps)
	f.pending = f.pending[:0]
	for i, m := range margins {
		limit := f.boundForm(k, m).lo - getThreshold(m)
		if !(limit > 0) {
			return false
		}
		if !(f.boundForwardError(k, m) < limit) {
			f.pending = append(f.pending, pendingMargin{margin: m, limit: limit})
		}
		if (len(f.pending) == maxPendingMargins || i == len(margins)-1) && !f.boundErrors(k, true) {
			return false
		}
	}
	return true
}

// boundForm returns the range of the difference m of two forms of level k, without their errors.
func (f *affineForms) boundForm(k int, m margin) valueRange {
	l := &f.levels[k]
	var base, rounding float64
	plus, minus := f.zeros, f.zeros
	for i, sign := range m.terms {
		base, rounding = base+sign*float64(l.forms.Data[i]), rounding+2*interval.Roundoff*float64(l.magnitudes[i])
		if sign > 0 {
			plus = l.getCoefficients(i)
		} else {
			minus = l.getCoefficients(i)
		}
	}
	f.computeRanges(1, l, &minus, &plus)
	return valueRange{base + float64(f.lower[0]) - rounding, base + float64(f.upper[0]) + rounding}
}

func (f *affineForms) boundForwardError(k int, m margin) (sum float64) {
	for i := range m.terms {
		sum += float64(f.levels[k].errors[i])
	}
	return sum
}

// boundErrors sets the error of each of f.pending, which are margins of level k. The forward error counts
// noise once for each path, even where the paths cancel. This backward pass counts it once, times its gradient.
//
// With hasLimits it instead reports whether all errors are below their limits, as soon as that is
// known, and removes the margins that it proves.
func (f *affineForms) boundErrors(k int, hasLimits bool) bool {
	if len(f.pending) == 0 {
		return true
	}
	gradients := f.allocateGradients(&f.levels[k], len(f.pending))
	for row, m := range f.pending {
		f.pending[row].error = f.underflow
		for i, sign := range m.terms {
			getMatrixRow(&gradients, row)[i] = float32(sign)
		}
	}
	for ; ; k-- {
		// The pass stops at level 1 if level 0 has only the noise of float rounding.
		l, isLast := &f.levels[k], k == 0 || k == 1 && !f.hasNoise
		scale, magnitudes := 1+interval.Gamma(l.size), f.scratch[:l.size]
		for row := len(f.pending) - 1; row >= 0; row-- {
			m := &f.pending[row]
			kernel.Abs(magnitudes, getMatrixRow(&gradients, row))
			remaining := scale*float64(kernel.Dot(magnitudes, l.errors)) + interval.Tiny
			if hasLimits && m.error+remaining < m.limit {
				gradients.Rows--
				copy(getMatrixRow(&gradients, row), getMatrixRow(&gradients, gradients.Rows))
				*m, f.pending = f.pending[gradients.Rows], f.pending[:gradients.Rows]
				continue
			}
			if !isLast { // the next gradients are rounded, which misses a fraction of the remaining error
				remaining = scale*float64(kernel.Dot(magnitudes, l.noise)) + interval.Tiny + l.transposeGamma*remaining
			}
			if m.error += remaining; hasLimits && !(m.error < m.limit) {
				return false
			}
		}
		if isLast || len(f.pending) == 0 {
			return true
		}
		dy := gradients
		gradients = f.allocateGradients(&f.levels[k-1], dy.Rows)
		f.steps[k-1].backward(f, &gradients, &dy)
	}
}

// allocateGradients returns zeros for the units of l, in the buffer that the previous call did not use.
func (f *affineForms) allocateGradients(l *level, rows int) matrix {
	f.gradientBuffers[0], f.gradientBuffers[1] = f.gradientBuffers[1], f.gradientBuffers[0]
	gradients := l.allocateMatrix(&f.gradientBuffers[0], rows)
	clear(gradients.Data)
	return gradients
}
