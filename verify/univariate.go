package verify

import (
	"math"

	"github.com/mmp/mmp/internal/interval"
	"github.com/mmp/mmp/nn"
)

// A univariate is a unit that depends on one input of the network, through segments and
// rows with a single entry. A composition of those is again a segment. Where that has
// the value y, the unit differs from it by at most roundingCount roundings of |y| + offset.
type univariate struct {
	unitSegment
	roundingCount int
	offset        float64 // the sum of the absolute constants that were added, in the unit's scale
	noise         unitNoise

	gamma float64 // bounds those roundings, and those of its form
}

func newInputUnivariates(count int) []*univariate {
	units := make([]*univariate, count)
	for j := range units {
		units[j] = &univariate{unitSegment: unitSegment{nn.Unclamped(j, 1), j}, offset: interval.Tiny}
	}
	return units
}

// propagateUnivariates returns the outputs of a primitive operator for the given inputs.
// In both slices, nil is a unit that is not univariate.
func propagateUnivariates(op nn.Operator, noise []unitNoise, inputs []*univariate) []*univariate {
	outputs := make([]*univariate, op.OutputShape().Size())
	for i := range outputs {
		if s, ok := getOutputSegment(op, i); ok && inputs[s.Input] != nil {
			outputs[i] = inputs[s.Input].compose(unitSegment{s, i}, getUnitNoise(noise, i))
		}
	}
	return outputs
}

// getOutputSegment returns output i of a primitive operator, if it reads exactly one input.
func getOutputSegment(op nn.Operator, i int) (s nn.Segment, ok bool) {
	l, isLayer := op.(*nn.Layer)
	if !isLayer {
		return op.(*nn.Segments).Outputs[i], true
	}
	for j, w := range l.Entries(i) {
		if ok {
			return s, false
		}
		if s, ok = nn.Unclamped(j, 1), true; l.Kind == nn.Linear {
			s.Scale = w
		} else {
			s.Shift = w
		}
	}
	return s, ok
}

// compose returns the unit outer(u), or nil if its scale is not a normal float32.
func (u *univariate) compose(outer unitSegment, noise unitNoise) *univariate {
	scale, shift := float64(outer.Scale), float64(outer.Shift)
	a, b := float32(outer.Evaluate(float64(u.Lo))), float32(outer.Evaluate(float64(u.Hi)))
	s := nn.Segment{Input: u.Input, Scale: outer.Scale * u.Scale, Shift: float32(scale*float64(u.Shift) + shift), Lo: min(a, b), Hi: max(a, b)}
	if abs(s.Scale) < 0x1p-126 || abs(s.Scale) > math.MaxFloat32 {
		return nil
	}
	roundingCount := u.roundingCount
	if fraction, _ := math.Frexp(scale); math.Abs(fraction) != 0.5 {
		roundingCount += 3 // the network's product, s.Scale and s.Shift
	}
	if shift != 0 {
		roundingCount += 2 // the network's sum, and s.Shift or the limits
	}
	if !u.IsUnclamped() { // outer truncates after the clamp of u
		noise = unitNoise{rounding: noise.rounding + noise.truncation}
	}
	noise = unitNoise{rounding: noise.rounding + math.Abs(scale)*u.noise.rounding, truncation: noise.truncation + math.Abs(scale)*u.noise.truncation}
	// Tiny covers underflow.
	return &univariate{unitSegment{s, outer.unit}, roundingCount, math.Abs(scale)*u.offset + math.Abs(shift) + interval.Tiny, noise, 0}
}

// computeMagnitude returns the maximum of |y| + offset over the box from lo to hi.
func (u *univariate) computeMagnitude(lo, hi []float32) float64 {
	return max(math.Abs(u.Evaluate(float64(lo[u.Input]))), math.Abs(u.Evaluate(float64(hi[u.Input])))) + u.offset
}

// collectUnivariates returns the units that are not nil.
func collectUnivariates(units []*univariate) (result []univariate) {
	for _, u := range units {
		if u != nil {
			result = append(result, *u)
			// The knots and the form add four roundings, where Gamma adds eight.
			result[len(result)-1].gamma = interval.Gamma(u.roundingCount - 4)
		}
	}
	return result
}
