package ir

import (
	"cmp"
	"fmt"
	"math/bits"
)

// Logarithm is the signed piecewise-linear logarithm of each input, with FractionBits fraction bits.
// With p = UnitBits[j], input x gives
//
//	u = min(|x| + 2^p, 2^min(p + Octaves, 30))
//	k = ⌊log₂ u⌋
//	y = sign(x)·((k − p)·2^FractionBits + Shift(u − 2^k, FractionBits − k))
type Logarithm struct {
	UnitBits     []int // for each input, the log2 of the value that represents 1
	Octaves      int
	FractionBits int

	// With KeepsInputs, the logarithms follow a copy of each input, shifted right by CopyShift.
	KeepsInputs bool
	CopyShift   int
}

// maxLogarithmBits is the log2 of the largest argument of a [Logarithm].
const maxLogarithmBits = 30

// GetLimitBits returns the log2 of the value at which u saturates for input j.
func (l *Logarithm) GetLimitBits(j int) int { return min(l.UnitBits[j]+l.Octaves, maxLogarithmBits) }

// Outputs implements [Stage].
func (l *Logarithm) Outputs() int {
	if l.KeepsInputs {
		return 2 * len(l.UnitBits)
	}
	return len(l.UnitBits)
}

// Run implements [Stage].
func (l *Logarithm) Run(y, x []int32) {
	logarithms := y[l.Outputs()-len(l.UnitBits):]
	for j := range l.UnitBits {
		if l.KeepsInputs {
			y[j] = x[j] >> l.CopyShift
		}
		l.evaluate(logarithms[j:j+1], x[j:], j)
	}
}

// evaluate sets y to the logarithms of values x of input j.
func (l *Logarithm) evaluate(y, x []int32, j int) {
	unitBits, fractionBits := l.UnitBits[j], l.FractionBits&31
	unit, limit := int32(1)<<unitBits, int32(1)<<l.GetLimitBits(j)
	for i, v := range x[:len(y)] {
		sign := v >> 31
		u := min((v^sign)-sign+unit, limit)
		k := bits.Len32(uint32(u)) - 1
		// The mantissa is from 1 to 2, so the whole part is 1 less.
		magnitude := int32(k-unitBits-1)<<fractionBits + int32(int64(u)<<fractionBits>>(k&63))
		y[i] = (magnitude ^ sign) - sign
	}
}

// ComputeBounds implements [Stage]. Every output is nondecreasing in its input.
func (l *Logarithm) ComputeBounds(y, x Box) {
	l.Run(y.Lo, x.Lo)
	l.Run(y.Hi, x.Hi)
}

func (l *Logarithm) check(x Box) error {
	if len(l.UnitBits) != len(x.Lo) {
		return fmt.Errorf("it takes %d inputs, but is given %d", len(l.UnitBits), len(x.Lo))
	}
	for j, unitBits := range l.UnitBits {
		if err := cmp.Or(checkRange("UnitBits", unitBits, 0, MaxMagnitudeBits), checkRange("the input's magnitude", x.Magnitude(j), 0, 1<<maxLogarithmBits)); err != nil {
			return fmt.Errorf("input %d: %w", j, err)
		}
	}
	return cmp.Or(
		checkRange("Octaves", l.Octaves, 1, maxLogarithmBits),
		checkRange("FractionBits", l.FractionBits, 0, MaxMagnitudeBits-bits.Len(uint(l.Octaves))),
		checkRange("CopyShift", l.CopyShift, 0, maxShift))
}
