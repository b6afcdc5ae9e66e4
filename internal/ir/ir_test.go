package ir_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/internal/ir"
)

// A testProgram has one stage of each type, with each kind of group, term and row.
type testProgram struct {
	*ir.Program
	pool   *ir.Pool
	encode *ir.Encode
	linear *ir.Linear
	reduce *ir.Reduce
}

func newTestProgram() testProgram {
	p := testProgram{
		pool: ir.NewPool(ir.LoopNest{{Count: 3, Stride: 2}}, ir.LoopNest{{Count: 2, Stride: 1}}, 10, 8),
		encode: &ir.Encode{Groups: []ir.Group{
			{Kind: ir.Scaled, Input: 0, ZeroPoint: 4, ClampBits: 6, Shift: 2},
			{Kind: ir.Ramps, Input: 1, ClampBits: ir.MaxMagnitudeBits, Start: -8, Ramps: []ir.Ramp{{Shift: 1, Height: 16}, {Shift: -1, Height: 10}}},
			{Kind: ir.OneHot, Input: 2, ZeroPoint: 3, Codes: []int32{0, 3}, One: 64},
			{Kind: ir.IsMissing, Input: 2, One: 32},
		}},
		linear: ir.NewLinear(6, [][]ir.Term{
			{{Input: 0, Shift: -3}, {Input: 2, Shift: 1, IsNegative: true}},
			{{Input: 0, Shift: -3, IsNegative: true}, {Input: 1}, {Input: 4, Shift: 2}, {Input: 5}},
			{},
		}, 200),
		reduce: &ir.Reduce{RightShift: 1, Rows: []ir.Row{
			{Entries: []ir.Entry{{Input: 0, Weight: 5}, {Input: 1, Weight: -5}}},
			{Entries: []ir.Entry{{Input: 1}}, HasConstant: true, Constant: 9},
			{HasConstant: true, Constant: -7},
		}},
	}
	p.Program = &ir.Program{Inputs: 6, Stages: []ir.Stage{p.pool, p.encode, p.linear, p.reduce}}
	return p
}

func runStage(stage ir.Stage, x []int32) []int32 {
	y := slices.Repeat([]int32{-1}, stage.Outputs())
	stage.Run(y, x)
	return y
}

func TestStagesComputeTheirDefinitions(t *testing.T) {
	p := newTestProgram()
	minimum := *p.reduce
	minimum.IsMin = true
	fractionalKnots := &ir.Encode{} // at 1.25, 2.75 and 6.5, with x clamped to 5
	for input := range 4 {
		fractionalKnots.Groups = append(fractionalKnots.Groups,
			ir.Group{Kind: ir.Ramps, Input: input, ZeroPoint: 1, ClampBits: 2, Shift: 2, Start: 1, Ramps: []ir.Ramp{{Height: 6}, {Shift: 1, Height: 30}}})
	}
	for _, c := range []struct {
		stage       ir.Stage
		x, expected []int32
	}{
		{p.pool, []int32{11, 13, ir.Missing, 5, math.MaxInt32, -math.MaxInt32}, []int32{4, -5, 0}},
		{p.encode, []int32{1, -5, 0}, []int32{-12, 6, 0, 64, 0, 0}},
		{p.encode, []int32{1000, 5, 1}, []int32{256, 16, 2, 0, 0, 0}},
		{p.encode, []int32{ir.Missing, 1000, ir.Missing}, []int32{0, 16, 10, 0, 64, 32}},
		{fractionalKnots, []int32{1, 2, 3, 100}, []int32{0, 0, 3, 0, 6, 2, 6, 18}},
		// A right shift rounds down before the sign is applied.
		{p.linear, []int32{-9, 6, 2, 0, 0, 0}, []int32{-6, 8, 0}},
		{p.linear, []int32{0, 0, 150, 0, 64, 0}, []int32{-200, 200, 0}},
		{p.reduce, []int32{-3, 21, 0}, []int32{5, 10, -7}},
		{&minimum, []int32{-3, 21, 0}, []int32{3, 9, -7}},
	} {
		if y := runStage(c.stage, c.x); !slices.Equal(y, c.expected) {
			t.Errorf("%T of %v = %v, expected %v", c.stage, c.x, y, c.expected)
		}
	}
}

func TestLinearEqualsTheSumOfItsTerms(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, density := range []float64{0.02, 0.2, 0.9, 1} {
		x, rows, expected := make([]int32, 9), make([][]ir.Term, 300), make([]int32, 300)
		for j := range x {
			x[j] = (random.Int32N(1<<20) - 1<<19) >> (3 * j)
			for i := range rows {
				if term := (ir.Term{Input: int32(j), Shift: int16(5 - random.IntN(31)), IsNegative: random.IntN(2) == 0}); random.Float64() < density {
					rows[i], expected[i] = append(rows[i], term), expected[i]+term.Evaluate(x[j])
				}
			}
		}
		if y := runStage(ir.NewLinear(len(x), rows, 0), x); !slices.Equal(y, expected) {
			t.Errorf("density %v: got %v, expected %v", density, y, expected)
		}
	}
}

func TestBoundsContainEveryOutput(t *testing.T) {
	p, random := newTestProgram(), rand.New(rand.NewPCG(2, 2))
	candidates := []int32{ir.Missing, -math.MaxInt32, -300, -9, -1, 0, 3, 10, 17, 300, math.MaxInt32}
	inputCount := p.Inputs
	for _, stage := range p.Stages {
		for range 500 {
			box, x := ir.NewBox(inputCount), make([]int32, inputCount)
			for j := range x {
				values := make([]int32, 3)
				for k := range values {
					if values[k] = candidates[random.IntN(len(candidates))]; stage == p.linear || stage == p.reduce {
						values[k] %= 1000
					}
				}
				slices.Sort(values)
				box.Lo[j], x[j], box.Hi[j] = values[0], values[1], values[2]
			}
			y, bounds, point := runStage(stage, x), ir.PropagateBounds(box, stage), ir.PropagateBounds(ir.Box{Lo: x, Hi: x}, stage)
			for i := range y {
				if y[i] < bounds.Lo[i] || y[i] > bounds.Hi[i] || y[i] != point.Lo[i] || y[i] != point.Hi[i] {
					t.Fatalf("%T of %v = %v; the bounds of that point are %v, and of %v are %v", stage, x, y, point, box, bounds)
				}
			}
		}
		inputCount = stage.Outputs()
	}
}

func TestProgramRunsItsStagesInOrder(t *testing.T) {
	p := newTestProgram()
	in, out := []int32{11, 13, 10, 5, 12, 11}, make([]int32, p.Outputs())
	expected := in
	for _, stage := range p.Stages {
		expected = runStage(stage, expected)
	}
	if p.Run(out, in); !slices.Equal(out, expected) {
		t.Errorf("got %v, expected %v", out, expected)
	}
}

func TestBitWidths(t *testing.T) {
	box := ir.Box{Lo: []int32{0, -1, -128, -129, 0, 5, ir.Missing}, Hi: []int32{0, 0, 127, -129, 128, 7, 0}}
	for i, expected := range []int{1, 1, 8, 9, 9, 4, 32} {
		if width := box.BitWidth(i); width != expected {
			t.Errorf("[%d, %d] has %d bits, expected %d", box.Lo[i], box.Hi[i], width, expected)
		}
	}
	// Output 0 of each stage lies in ±512, ±256, [−52, 32] and [−21, 95].
	ranges := newTestProgram().ComputeRanges()
	for i, expected := range []int{11, 10, 7, 8} {
		if width := ranges[i].BitWidth(0); width != expected {
			t.Errorf("stage %d: %v has %d bits, expected %d", i, ranges[i], width, expected)
		}
	}
}
