package nn

import (
	"fmt"
	"math"
	"slices"
)

// MaxOctaves is the limit on [Logarithm.Octaves].
const MaxOctaves = 28

// A Logarithm compresses the range of each input x to
//
//	sign(x)·plog(1 + |x|·2^exponent)
//
// where plog is the piecewise-linear function that equals log₂ at the powers of two. It is the
// min-plus polynomial min_k (u·2^−k + k − 1), so it needs no multiplication.
type Logarithm struct {
	Exponents []int // one for each input
	Octaves   int   // the outputs saturate at ±Octaves

	// KeepsInputs makes the outputs a copy of the inputs, followed by their logarithms.
	KeepsInputs bool

	Calibration
}

// Evaluate returns the logarithm of x as input j.
func (l *Logarithm) Evaluate[T float32 | float64](j int, x T) T {
	fraction, exponent := math.Frexp(1 + math.Ldexp(math.Abs(float64(x)), l.Exponents[j]))
	return T(math.Copysign(min(float64(exponent)+2*fraction-2, float64(l.Octaves)), float64(x)))
}

// Flatten returns the layers of a ramp for each octave of either sign, and a linear layer that adds the ramps.
func (l *Logarithm) Flatten() []*Layer {
	var segments []Segment
	var copies, sums [][]Entry
	add := func(s Segment) Entry {
		segments = append(segments, s)
		return Entry{len(segments) - 1, 1}
	}
	for j, exponent := range l.Exponents {
		if l.KeepsInputs {
			copies = append(copies, []Entry{add(Unclamped(j, 1))})
		}
		sum := []Entry{add(Segment{j, float32(math.Ldexp(1, exponent)), 0, -1, 1})}
		for octave := 1; octave < l.Octaves; octave++ {
			scale, shift := float32(math.Ldexp(1, exponent-octave)), float32(1-math.Ldexp(1, -octave))
			sum = append(sum, add(Segment{j, scale, -shift, 0, 1}), add(Segment{j, scale, shift, -1, 0}))
		}
		sums = append(sums, sum)
	}
	last := Sparse(Linear, len(segments), append(copies, sums...))
	last.Calibration = l.Calibration
	return append(NewSegments(len(l.Exponents), segments).Flatten(), last)
}

// InputShape implements [Operator].
func (l *Logarithm) InputShape() Shape { return Vector(len(l.Exponents)) }

// OutputShape implements [Operator].
func (l *Logarithm) OutputShape() Shape {
	if l.KeepsInputs {
		return Vector(2 * len(l.Exponents))
	}
	return l.InputShape()
}

// Apply implements [Operator].
func (l *Logarithm) Apply(x []float32) []float32 {
	checkWidth(x, l)
	y := make([]float32, 0, l.OutputShape().Size())
	if l.KeepsInputs {
		y = append(y, x...)
	}
	for j, value := range x {
		y = append(y, l.Evaluate(j, value))
	}
	return y
}

// Validate implements [Operator].
func (l *Logarithm) Validate() error {
	const maxExponent = 64
	if l.Octaves < 1 || l.Octaves > MaxOctaves {
		return fmt.Errorf("Logarithm.Octaves must be from 1 to %d, got %d", MaxOctaves, l.Octaves)
	}
	for j, exponent := range l.Exponents {
		if exponent < -maxExponent || exponent > maxExponent {
			return fmt.Errorf("Logarithm.Exponents[%d] must be from %d to %d, got %d", j, -maxExponent, maxExponent, exponent)
		}
	}
	return l.OutputShape().validate()
}

// Clone implements [Operator].
func (l *Logarithm) Clone() Operator {
	return &Logarithm{slices.Clone(l.Exponents), l.Octaves, l.KeepsInputs, l.Calibration}
}

func (l *Logarithm) String() string { return fmt.Sprint("logarithm octaves=", l.Octaves) }
