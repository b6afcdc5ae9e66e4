package ir_test

import (
	"math"
	"strings"
	"testing"

	"github.com/mmp/mmp/internal/ir"
)

func TestCheckAcceptsAValidProgram(t *testing.T) {
	if err := ir.Check(newTestProgram().Program); err != nil {
		t.Error(err)
	}
}

func TestCheckRejectsCorruptPrograms(t *testing.T) {
	for _, c := range []struct {
		expected string
		corrupt  func(p testProgram)
	}{
		{"no stages", func(p testProgram) { p.Stages = nil }},

		{"stage 0 (*ir.Pool): input index is 5, outside [0, 4]", func(p testProgram) { p.Inputs = 5 }},
		{"input index is -1", func(p testProgram) {
			p.Stages[0] = ir.NewPool(p.pool.Windows, ir.LoopNest{{Count: 2, Stride: -1}}, 0, 8)
		}},
		{"Count 0", func(p testProgram) { p.pool.Taps[0].Count = 0 }},
		{"ClampBits is 30", func(p testProgram) { p.pool.ClampBits = 30 }},
		{"a clamp limit can be 2147483648", func(p testProgram) { p.pool.ZeroPoint = math.MaxInt32 - 255 }},
		{"a clamp limit can be -2147483648", func(p testProgram) { p.pool.ZeroPoint = math.MinInt32 + 256 }},
		{"the sum can be 2147483648", func(p testProgram) {
			p.Stages[0] = ir.NewPool(p.pool.Windows[:0], ir.LoopNest{{Count: 4, Stride: 1}}, 0, 29)
		}},

		{"stage 1 (*ir.Encode): group 0: input index is 3", func(p testProgram) { p.encode.Groups[0].Input = 3 }},
		{"kind 4", func(p testProgram) { p.encode.Groups[0].Kind = 4 }},
		{"kind 1 cannot have 0 ramps", func(p testProgram) { p.encode.Groups[1].Ramps = nil }},
		{"kind 3 cannot have 0 ramps and 1 codes", func(p testProgram) { p.encode.Groups[3].Codes = []int32{1} }},
		{"Shift is -32", func(p testProgram) { p.encode.Groups[0].Shift = -32 }},
		{"group 0: the output can be -2147483648", func(p testProgram) { p.encode.Groups[0].Shift = 25 }},
		{"Shift is 1, outside [0, 0]", func(p testProgram) { p.encode.Groups[1].Shift = 1 }},
		{"ramp 1: Height is -1", func(p testProgram) { p.encode.Groups[1].Ramps[1].Height = -1 }},
		{"ramp 0: Shift is 32", func(p testProgram) { p.encode.Groups[1].Ramps[0].Shift = 32 }},
		{"ramp 0: the width can be 2147483648", func(p testProgram) { p.encode.Groups[1].Ramps[0].Shift = -27 }},
		{"the distance to a knot can be 2147483648", func(p testProgram) { p.encode.Groups[1].Start = math.MinInt32 + 512 }},
		{"the distance to a knot can be -", func(p testProgram) { p.encode.Groups[1].Start = math.MaxInt32 - 520 }},
		{"code -1 is negative", func(p testProgram) { p.encode.Groups[2].Codes[0] = -1 }},
		{"One is -1", func(p testProgram) { p.encode.Groups[3].One = -1 }},

		{"stage 2 (*ir.Linear): it takes 6 inputs, but is given 5", func(p testProgram) { p.encode.Groups = p.encode.Groups[:3] }},
		{"row 1: input index is 6", func(p testProgram) { p.linear.Rows[1][3].Input = 6 }},
		{"row 0: input index is 0, outside [1, 5]", func(p testProgram) { p.linear.Rows[0][1].Input = 0 }},
		{"row 0: Shift is -32", func(p testProgram) { p.linear.Rows[0][0].Shift = -32 }},
		{"the range of shifts is 31", func(p testProgram) { p.linear.Rows[0][0].Shift = -29 }},
		{"row 0: a partial sum can overflow", func(p testProgram) { p.linear.Rows[0][0].Shift = 21 }},
		// No term overflows, but the C shifts every input of a block by the block's largest shift.
		{"an input shifted by the largest shift can be 2147483648", func(p testProgram) { p.linear.Rows[1][1].Shift = 23 }},
		{"no terms", func(p testProgram) { clear(p.linear.Rows) }},
		{"Limit is -1", func(p testProgram) { p.linear.Limit = -1 }},

		{"stage 3 (*ir.Reduce): RightShift is 32", func(p testProgram) { p.reduce.RightShift = 32 }},
		{"row 0: input index is 3", func(p testProgram) { p.reduce.Rows[0].Entries[1].Input = 3 }},
		{"row 0: input index is -1", func(p testProgram) { p.reduce.Rows[0].Entries[1].Input = -1 }},
		{"row 2: no entries and no constant", func(p testProgram) { p.reduce.Rows[2].HasConstant = false }},
		{"row 1: a term can be 2147483648", func(p testProgram) { p.reduce.Rows[1].Entries[0].Weight = math.MaxInt32 - 99 }},
		{"row 0: a term can be -", func(p testProgram) { p.reduce.Rows[0].Entries[0].Weight = -math.MaxInt32 }},
	} {
		p := newTestProgram()
		c.corrupt(p)
		if err := ir.Check(p.Program); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("got error %v, expected %q", err, c.expected)
		}
	}
}
