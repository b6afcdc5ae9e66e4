package ir_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/internal/testmodel"
)

// newMatrix returns rows as a matrix, in row-major or column-major order.
func newMatrix(rows [][]int32, isColumnMajor bool) kernel.Mat[int32] {
	m := kernel.View(len(rows), len(rows[0]), slices.Concat(rows...))
	if isColumnMajor {
		m.RowStride, m.ColStride = 1, m.Rows
		for i, row := range rows {
			for j, value := range row {
				m.Data[j*m.Rows+i] = value
			}
		}
	}
	return m
}

// assertPlanMatchesInterpreter compares the outputs of each row, and the bounds of the box between it and the next.
func assertPlanMatchesInterpreter(t *testing.T, program *ir.Program, rows [][]int32, isColumnMajor bool) {
	t.Helper()
	var outputs, lo, hi, lower, upper [][]int32
	for i, row := range rows {
		out, box := make([]int32, program.Outputs()), ir.NewBox(len(row))
		program.Run(out, row)
		actual := make([]int32, len(out))
		if program.GetPlan().RunRow(actual, row); !slices.Equal(actual, out) {
			t.Fatalf("row %d alone: got %v, expected %v", i, actual, out)
		}
		for j, other := range rows[(i+i%2)%len(rows)] {
			box.Lo[j], box.Hi[j] = min(row[j], other), max(row[j], other)
		}
		bounds := ir.PropagateBounds(box, program.Stages...)
		outputs, lo, hi = append(outputs, out), append(lo, box.Lo), append(hi, box.Hi)
		lower, upper = append(lower, bounds.Lo), append(upper, bounds.Hi)
	}
	var actual [3]kernel.Mat[int32]
	for i := range actual {
		actual[i] = newMatrix(outputs, isColumnMajor)
		clear(actual[i].Data)
	}
	program.GetPlan().Run(actual[0], newMatrix(rows, isColumnMajor))
	program.GetPlan().ComputeBounds(actual[1], actual[2], newMatrix(lo, isColumnMajor), newMatrix(hi, isColumnMajor))
	for i, expectedRows := range [][][]int32{outputs, lower, upper} {
		for k, expected := range newMatrix(expectedRows, isColumnMajor).Data {
			if actual[i].Data[k] != expected {
				t.Fatalf("%s of %d rows: element %d is %d, expected %d", []string{"outputs", "lower bounds", "upper bounds"}[i], len(rows), k, actual[i].Data[k], expected)
			}
		}
	}
}

func TestPlansOfModelsMatchTheInterpreter(t *testing.T) {
	for i, family := range append(testmodel.ListVariants(), testmodel.SignalFamilies[0]) {
		t.Run(family.Name, func(t *testing.T) {
			m := family.New(uint64(i))
			program, err := fixed.LowerWith(m.Network, m.Schema, fixed.Options{ActivationBits: m.ActivationBits})
			if err != nil {
				t.Fatal(err)
			}
			rows := m.Extremes(20)
			for _, raw := range m.Rows(40 + i%24) { // so the last block is short, or is computed row by row
				in := make([]int32, len(raw))
				program.Quantize(in, raw)
				rows = append(rows, in)
			}
			assertPlanMatchesInterpreter(t, ir.Unwrap(program), rows, i%2 == 0)
		})
	}
}

// A programGenerator draws programs whose layers span several chunks, and whose inputs have the
// widths at which the packing changes. Not all of them pass the checker.
type programGenerator struct{ testmodel.StreamGenerator }

func (g programGenerator) drawWidth() int { return 1 + g.IntN(1<<g.IntN(10)) }

func (g programGenerator) drawEncode(inputCount int) *ir.Encode {
	stage, bits := &ir.Encode{Groups: make([]ir.Group, g.drawWidth())}, []int{8, 16, 20}[g.IntN(3)]
	maxHeight := int32(1)<<bits - 1 + int32(g.IntN(8)/7)
	for i := range stage.Groups {
		group := ir.Group{Kind: ir.GroupKind(g.IntN(4)), Input: g.IntN(inputCount), ZeroPoint: g.DrawValue(4), ClampBits: g.IntN(20), One: maxHeight}
		switch group.Kind {
		case ir.Scaled:
			group.Shift = bits - 2 - group.ClampBits - g.IntN(bits)
		case ir.Ramps:
			group.Shift, group.Start = g.IntN(2)*g.IntN(5), g.DrawValue(12)
			for range 1 + g.IntN(3) {
				group.Ramps = append(group.Ramps, ir.Ramp{Shift: g.IntN(bits+8) - 6, Height: maxHeight >> (g.IntN(2) * g.IntN(bits))})
			}
		case ir.OneHot:
			group.Codes = []int32{g.Int32N(3), 3, math.MaxInt32}[:1+g.IntN(3)]
		}
		stage.Groups[i] = group
	}
	return stage
}

// drawLinear gives each row a range of inputs, as in an ensemble. If all signs are equal, a sum of quads is at its limit.
func (g programGenerator) drawLinear(inputCount int) *ir.Linear {
	rows, density, negativeFraction := make([][]ir.Term, 1+g.IntN(40)), min(2*g.Float64(), 1), float64(g.IntN(3))/2
	minShift, shiftCount := g.IntN(2)*(g.IntN(16)-8), 1+g.IntN(10)
	for i := range rows {
		first, end := g.IntN(2)*g.IntN(inputCount), inputCount-g.IntN(2)*g.IntN(inputCount)
		for j := first; j < end; j++ {
			if g.Float64() < density {
				rows[i] = append(rows[i], ir.Term{Input: int32(j), Shift: int16(minShift + g.IntN(shiftCount)), IsNegative: g.Float64() < negativeFraction})
			}
		}
	}
	return ir.NewLinear(inputCount, rows, g.Int32N(2)<<g.IntN(24))
}

// drawReduce returns a stage that reads each input at most once, or at random.
func (g programGenerator) drawReduce(inputCount int) *ir.Reduce {
	stage := &ir.Reduce{IsMin: g.IntN(4) == 0, RightShift: g.IntN(4) / 3, Rows: make([]ir.Row, 1+g.IntN(inputCount))}
	weightBits := []int{4, 12, 31}[g.IntN(3)]
	for range 1 + g.IntN(2)*g.IntN(4) {
		for _, j := range g.Perm(inputCount)[g.IntN(2):] {
			row := &stage.Rows[g.IntN(len(stage.Rows))]
			row.Entries = append(row.Entries, ir.Entry{Input: int32(j), Weight: g.DrawValue(weightBits)})
		}
	}
	for i := range stage.Rows {
		row := &stage.Rows[i]
		row.Constant, row.HasConstant = g.DrawValue(weightBits), len(row.Entries) == 0 || g.IntN(3) == 0
	}
	return stage
}

func TestPlansOfRandomProgramsMatchTheInterpreter(t *testing.T) {
	g := programGenerator{testmodel.StreamGenerator{Rand: rand.New(rand.NewPCG(3, 3))}}
	linearCount := 0
	for trial := range 400 {
		program := &ir.Program{Inputs: 1 + g.IntN(8)}
		program.Stages = []ir.Stage{g.drawEncode(program.Inputs)}
		if err := ir.Check(program); err != nil {
			t.Fatal(err)
		}
		for range g.IntN(6) {
			var stage ir.Stage
			switch choice := g.IntN(8); {
			case choice < 4:
				stage = g.drawLinear(program.Outputs())
			case choice < 7:
				stage = g.drawReduce(program.Outputs())
			default:
				stage = g.drawEncode(program.Outputs())
			}
			if longer := (&ir.Program{Inputs: program.Inputs, Stages: append(slices.Clip(program.Stages), stage)}); ir.Check(longer) == nil {
				program = longer
				if _, isLinear := stage.(*ir.Linear); isLinear {
					linearCount++
				}
			}
		}
		rows := g.DrawRows(8+g.IntN(12), program.Inputs)
		rows = append(rows, slices.Repeat([]int32{math.MaxInt32}, program.Inputs), slices.Repeat([]int32{ir.Missing}, program.Inputs))
		assertPlanMatchesInterpreter(t, program, rows, trial%2 == 0)
	}
	if linearCount < 250 {
		t.Errorf("only %d linear stages are valid", linearCount)
	}
}

// Every input is 255, so that each 16-bit sum of quads reaches the bound that the plan assumes.
func TestPlansOfSaturatedBytesMatchTheInterpreter(t *testing.T) {
	const inputCount = 1100
	encode := &ir.Encode{Groups: slices.Repeat([]ir.Group{{Kind: ir.IsMissing, One: 255}}, inputCount)}
	var rows [][]ir.Term
	for i := range 30 {
		row := make([]ir.Term, inputCount)
		for j := range row {
			row[j] = ir.Term{Input: int32(j), Shift: int16(min(j, i/2) % 10), IsNegative: i%2 == 0}
		}
		rows = append(rows, row)
	}
	// The first two bytes of each quad have weights that sum to 257, which just fits, and to 258.
	limit := []ir.Term{{Input: 0, Shift: 6}, {Input: 1, Shift: 6}, {Input: 4, Shift: 6}, {Input: 5, Shift: 6}, {Input: 8}, {Input: 9}}
	rows = append(rows, limit[:5], limit)
	program := &ir.Program{Inputs: 1, Stages: []ir.Stage{encode, ir.NewLinear(inputCount, rows, 0)}}
	if err := ir.Check(program); err != nil {
		t.Fatal(err)
	}
	assertPlanMatchesInterpreter(t, program, slices.Repeat([][]int32{{ir.Missing}, {0}}, 16), false)
}
