package ir

import (
	"cmp"
	"fmt"
)

// Encode maps each of some inputs to one or more features. Its outputs are those of its groups, in order.
type Encode struct{ Groups []Group }

// A GroupKind selects the features that a [Group] computes from its input x. Below, u is
// Shift(CenterAndClamp(x, ZeroPoint, ClampBits), Shift).
type GroupKind int32

// The kinds of group.
const (
	Scaled    GroupKind = iota // u
	Ramps                      // an output for each ramp; the first starts at u = Start, and each other where the previous one ends
	OneHot                     // an output for each of Codes: One if x equals it, otherwise 0; a missing x is replaced by ZeroPoint
	IsMissing                  // One if x is Missing, otherwise 0
)

// A Group is a sequence of features of one input.
type Group struct {
	Kind      GroupKind
	Input     int
	ZeroPoint int32
	ClampBits int
	Shift     int // from 0 to MaxMagnitudeBits − ClampBits in a Ramps group, whose knots it lets fall between two values of x
	Start     int32
	Ramps     []Ramp
	Codes     []int32
	One       int32
}

// Outputs returns the number of features.
func (g *Group) Outputs() int { return max(len(g.Ramps), len(g.Codes), 1) }

// A Ramp rises from 0 to Height with a slope of 2^Shift, and is constant on either side.
type Ramp struct {
	Shift  int
	Height int32
}

// Width returns the length of the interval on which the ramp rises.
func (r Ramp) Width() int32 { return Shift(r.Height, -r.Shift) }

// evaluateRamps writes the value of each ramp for a result of [CenterAndClamp].
func (g *Group) evaluateRamps(y []int32, centered int32) {
	u := centered<<g.Shift - g.Start
	for i, r := range g.Ramps {
		switch {
		case u <= 0:
			y[i] = 0
		case u > r.Width():
			y[i] = r.Height
		default:
			y[i] = Shift(u, r.Shift)
		}
		u -= r.Width()
	}
}

func (g *Group) encodeBool(condition bool) int32 {
	if condition {
		return g.One
	}
	return 0
}

// Outputs implements [Stage].
func (e *Encode) Outputs() int {
	count := 0
	for i := range e.Groups {
		count += e.Groups[i].Outputs()
	}
	return count
}

// Run implements [Stage].
func (e *Encode) Run(y, x []int32) {
	for i := range e.Groups {
		g := &e.Groups[i]
		switch v := x[g.Input]; g.Kind {
		case Scaled:
			y[0] = Shift(CenterAndClamp(v, g.ZeroPoint, g.ClampBits), g.Shift)
		case Ramps:
			g.evaluateRamps(y, CenterAndClamp(v, g.ZeroPoint, g.ClampBits))
		case OneHot:
			if v == Missing {
				v = g.ZeroPoint
			}
			for k, code := range g.Codes {
				y[k] = g.encodeBool(v == code)
			}
		case IsMissing:
			y[0] = g.encodeBool(v == Missing)
		}
		y = y[g.Outputs():]
	}
}

// ComputeBounds implements [Stage].
func (e *Encode) ComputeBounds(y, x Box) {
	for i := range e.Groups {
		g := &e.Groups[i]
		g.computeBounds(y.Lo, y.Hi, x.Lo[g.Input], x.Hi[g.Input])
		y = Box{y.Lo[g.Outputs():], y.Hi[g.Outputs():]}
	}
}

// computeBounds writes the range of each feature for an input from lo to hi.
func (g *Group) computeBounds(yLo, yHi []int32, lo, hi int32) {
	lower, upper := centerAndClampRange(lo, hi, g.ZeroPoint, g.ClampBits)
	switch g.Kind {
	case Scaled:
		yLo[0], yHi[0] = Shift(lower, g.Shift), Shift(upper, g.Shift)
	case Ramps:
		g.evaluateRamps(yLo, lower)
		g.evaluateRamps(yHi, upper)
	case OneHot:
		for k, code := range g.Codes {
			canMatch := lo <= code && code <= hi || lo == Missing && code == g.ZeroPoint
			yLo[k], yHi[k] = g.encodeBool(canMatch && lo == hi), g.encodeBool(canMatch)
		}
	case IsMissing:
		yLo[0], yHi[0] = g.encodeBool(hi == Missing), g.encodeBool(lo == Missing)
	}
}

func (e *Encode) check(x Box) error {
	for i := range e.Groups {
		if err := e.Groups[i].check(x); err != nil {
			return fmt.Errorf("group %d: %w", i, err)
		}
	}
	return nil
}

func (g *Group) check(x Box) error {
	if g.Kind < Scaled || g.Kind > IsMissing || (g.Kind == Ramps) != (len(g.Ramps) > 0) || (g.Kind == OneHot) != (len(g.Codes) > 0) {
		return fmt.Errorf("kind %d cannot have %d ramps and %d codes", g.Kind, len(g.Ramps), len(g.Codes))
	}
	if err := cmp.Or(checkInput(g.Input, x), checkClamp(g.ZeroPoint, g.ClampBits), checkRange("Shift", g.Shift, -maxShift, maxShift)); err != nil {
		return err
	}
	lower, upper := centerAndClampRange(x.Lo[g.Input], x.Hi[g.Input], g.ZeroPoint, g.ClampBits)
	switch g.Kind {
	case Scaled:
		return cmp.Or(checkOverflow("the output", Shift(int64(lower), g.Shift)), checkOverflow("the output", Shift(int64(upper), g.Shift)))
	case Ramps:
		return g.checkRamps(Shift(int64(lower), g.Shift)-int64(g.Start), Shift(int64(upper), g.Shift)-int64(g.Start))
	}
	for _, code := range g.Codes {
		if code < 0 {
			return fmt.Errorf("category code %d is negative", code)
		}
	}
	return checkRange("One", g.One, 0, 1<<MaxMagnitudeBits)
}

// checkRamps takes the range of u − Start, from which each ramp subtracts its width.
func (g *Group) checkRamps(lower, upper int64) error {
	if err := checkRange("Shift", g.Shift, 0, MaxMagnitudeBits-g.ClampBits); err != nil {
		return err
	}
	for i, r := range g.Ramps {
		width := Shift(int64(r.Height), -r.Shift)
		if err := cmp.Or(checkRange("Shift", r.Shift, -maxShift, maxShift), checkRange("Height", r.Height, 0, 1<<(MaxMagnitudeBits+1)), checkOverflow("the width", width)); err != nil {
			return fmt.Errorf("ramp %d: %w", i, err)
		}
		lower -= width
	}
	return cmp.Or(checkOverflow("the distance to a knot", lower), checkOverflow("the distance to a knot", upper))
}
