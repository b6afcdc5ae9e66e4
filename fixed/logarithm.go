package fixed

import (
	"math"
	"math/bits"
	"slices"

	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/nn"
)

const (
	// The copies of a logarithm's inputs share its exponent if that leaves it minFractionBits, and
	// costs them at most maxCopyShift bits.
	minFractionBits = 12
	maxCopyShift    = 8

	// An offset of a logarithm's input is rounded as in a layer whose magnitude is this many units.
	offsetMagnitude = 4
)

// lowerLogarithm lowers the next node, which computes function.
func (l *lowering) lowerLogarithm(function *nn.Logarithm) {
	if !l.isZeroWithin(func(int) interval { return interval{} }) {
		l.addDeferredOffsets(math.Ldexp(offsetMagnitude, -slices.Max(function.Exponents)))
	}
	arguments, unitBits := l.scaleArguments(function)
	stage := &ir.Logarithm{UnitBits: unitBits, Octaves: function.Octaves, FractionBits: targetBits - bits.Len(uint(function.Octaves)), KeepsInputs: function.KeepsInputs}
	if function.KeepsInputs && l.exponent >= minFractionBits && l.exponent <= stage.FractionBits+maxCopyShift {
		stage.FractionBits = min(stage.FractionBits, l.exponent)
		stage.CopyShift = l.exponent - stage.FractionBits
	}

	var values []value
	for j := 0; function.KeepsInputs && j < len(l.values); j++ {
		values = append(values, value{index: l.values[j].index, gain: l.exponent - stage.CopyShift - stage.FractionBits})
	}
	for _, index := range arguments {
		if index != constantIndex {
			index += stage.Outputs() - len(unitBits)
		}
		values = append(values, value{index: index})
	}
	for i, isLive := range l.nodes[l.next].liveOutputs {
		if !isLive || values[i].isConstant() {
			values[i] = value{index: constantIndex}
		}
	}
	l.appendStage(stage, stage.FractionBits)
	l.advance(1, values)
	l.removeGains()
}

// scaleArguments returns the index of the argument of each logarithm, and the UnitBits of each index.
// If the unit of an input is not an integer that the stage accepts, it first appends a stage that
// shifts the input. A left shift saturates only where the logarithm does.
func (l *lowering) scaleArguments(function *nn.Logarithm) (arguments, unitBits []int) {
	limitUnit := func(exponent int) int { return min(max(l.exponent-exponent, 0), ir.MaxMagnitudeBits) }
	groups, isShifted := make([]ir.Group, len(l.bounds.Lo)), false
	for i := range groups {
		groups[i] = ir.Group{Input: i, ClampBits: ir.MaxMagnitudeBits}
	}
	unitBits = slices.Repeat([]int{limitUnit(function.Exponents[0])}, len(groups))
	for j, exponent := range function.Exponents {
		index, unit := l.values[j].index, limitUnit(exponent)
		if shift := min(max(unit+exponent-l.exponent, -31), function.Octaves); index != constantIndex && shift != 0 {
			if isShifted = true; function.KeepsInputs {
				index, groups, unitBits = len(groups), append(groups, groups[index]), append(unitBits, unit)
			}
			if groups[index].Shift = shift; shift > 0 {
				groups[index].ClampBits = function.Octaves - shift
			}
		}
		if arguments = append(arguments, index); index != constantIndex {
			unitBits[index] = unit
		}
	}
	if isShifted {
		l.appendStage(&ir.Encode{Groups: groups}, l.exponent)
	}
	return arguments, unitBits
}
