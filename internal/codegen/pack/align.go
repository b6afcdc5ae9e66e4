package pack

import (
	"math"
	"math/bits"
	"slices"

	"github.com/mmp/mmp/internal/ir"
)

// A storedGroup is a group of an Encode stage as the bit stream has it.
type storedGroup struct {
	ir.Group

	// inputShift is the left shift of a number after it is clamped. It replaces the Shift of a Ramps
	// group. In an aligned stage, ZeroPoint and ClampBits include it too.
	inputShift int
}

// listPlainGroups returns the groups of a stage with their own constants.
func listPlainGroups(stage *ir.Encode) []storedGroup {
	groups := make([]storedGroup, len(stage.Groups))
	for i, g := range stage.Groups {
		if groups[i].Group = g; g.Kind == ir.Ramps {
			groups[i].inputShift, groups[i].Shift = g.Shift, 0
		}
	}
	return groups
}

// listAlignedGroups returns equivalent groups that first shift each number left as far as its clamp
// and its zero point allow. The constants of columns with different units then have a common step,
// and need few bits. It returns nil if that changes nothing, or is not exact.
func listAlignedGroups(stage *ir.Encode) []storedGroup {
	isShifted := func(g ir.Group) bool { return g.Kind <= ir.Ramps && g.ClampBits < ir.MaxMagnitudeBits }
	if !slices.ContainsFunc(stage.Groups, isShifted) {
		return nil
	}
	groups, shifted := listPlainGroups(stage), &ir.Encode{}
	for i := range groups {
		if g := &groups[i]; isShifted(g.Group) {
			if !g.align() {
				return nil
			}
			shifted.Groups = append(shifted.Groups, ir.Group{Kind: g.Kind, ClampBits: g.ClampBits, Shift: g.Shift, Start: g.Start, Ramps: g.Ramps})
		}
	}
	// The C computes with the shifted constants, so they must not overflow either.
	if ir.Check(&ir.Program{Inputs: 1, Stages: []ir.Stage{shifted}}) != nil {
		return nil
	}
	return groups
}

// align raises g.inputShift, and reports whether the result is equivalent.
func (g *storedGroup) align() bool {
	shift := min(ir.MaxMagnitudeBits-g.ClampBits, 31-bits.Len32(uint32(max(g.ZeroPoint, -g.ZeroPoint))))
	added := shift - g.inputShift
	if added < 0 {
		return false
	}
	g.inputShift, g.ZeroPoint, g.ClampBits = shift, g.ZeroPoint<<shift, g.ClampBits+shift
	if g.Kind == ir.Scaled {
		g.Shift -= added
		return true
	}
	start := int64(g.Start) << added
	isExact := max(start, -start) <= math.MaxInt32
	g.Start, g.Ramps = int32(start), slices.Clone(g.Ramps)
	for i := range g.Ramps {
		r, width := &g.Ramps[i], int64(g.Ramps[i].Width())
		r.Shift -= added
		// The width of the last ramp is the start of no other.
		isExact = isExact && (i == len(g.Ramps)-1 || int64(r.Width()) == width<<added)
	}
	return isExact
}
