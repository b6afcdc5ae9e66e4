package mcu

import (
	"math/bits"
	"slices"

	"github.com/mmp/mmp/internal/codegen/machine"
)

// buildLogarithm finds each octave by binary search, shifting u left until its top bit is that of
// the largest limit. What is below that bit is then the fraction.
func (l *layer) buildLogarithm(b *machine.Block, level unrolling) {
	stage, channels := l.logarithm, listIndexes(len(l.logarithm.UnitBits))
	topBit := slices.Max(collect(channels, stage.GetLimitBits))
	var inputs, magnitudes extent
	inputs.include(getExtent(l.inputs))
	magnitudes.include(-1, 2<<topBit-1, max(-inputs.lower, inputs.upper)+1<<slices.Max(stage.UnitBits), int64(stage.Octaves+1)<<stage.FractionBits)
	valueType := magnitudes.chooseType()

	forAll(b, "channel", channels, level == unrollAll, func(b *machine.Block, channels []int) {
		getParameter := func(name string, get func(c int) int32) machine.Operand {
			return b.GetParameter(name, valueType, collect(channels, get))
		}
		x, u, result := b.Declare("value", valueType), b.Declare("magnitude", valueType), b.Declare("result", valueType)
		b.Load(x, b.Locate(l.x, channels))
		b.Move(u, x.Operand())
		b.When(x, machine.Less, machine.Constant(0), func() { b.Negate(u, x) })
		b.Line(func() { b.Add(u, getParameter("unit", func(c int) int32 { return 1 << stage.UnitBits[c] })) })
		b.Line(func() {
			b.Clamp(u, machine.Greater, getParameter("limit", func(c int) int32 { return 1 << stage.GetLimitBits(c) }))
		})

		// The result counts octaves from 1 below the unit, since the top bit of u adds one.
		b.LoadParameter(result, "top_octave", collect(channels, func(c int) int32 { return int32(topBit - stage.UnitBits[c] - 1) }))
		for step := 1 << bits.Len(uint(topBit-slices.Min(stage.UnitBits))) >> 1; step > 0; step >>= 1 {
			b.When(u, machine.Less, machine.Constant(2<<(topBit-step)), func() {
				b.Shift(u, step)
				b.Add(result, getConstant(-step))
			})
		}
		b.Line(func() {
			b.Shift(result, stage.FractionBits)
			b.Shift(u, stage.FractionBits-topBit)
			b.Add(u, result.Operand())
		})
		b.Move(result, u.Operand())
		b.When(x, machine.Less, machine.Constant(0), func() { b.Negate(result, u) })
		store(b, locateEach(b, l.y, channels, stage.Outputs()-len(stage.UnitBits), 1), l.y, result)
		if stage.KeepsInputs {
			b.Shift(x, -stage.CopyShift)
			store(b, b.Locate(l.y, channels), l.y, x)
		}
	})
}
