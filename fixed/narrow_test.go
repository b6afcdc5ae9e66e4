package fixed_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/verify"
)

func TestLinearStagesOfANarrowProgramAreExactOnUnsignedInputs(t *testing.T) {
	forEachModel(t, 10, func(t *testing.T, m *testmodel.Model, p *fixed.Program) {
		stages, ranges := ir.Unwrap(p).Stages, ir.Unwrap(p).ComputeRanges()
		for i, stage := range stages {
			linear, ok := stage.(*ir.Linear)
			if !ok || m.ActivationBits == 32 {
				continue
			}
			if _, ok := stages[i-1].(*ir.Encode); !ok || slices.Min(ranges[i-1].Lo) < 0 || slices.Max(ranges[i-1].Hi) >= 1<<m.ActivationBits {
				t.Errorf("stage %d reads a %T with the range %v", i, stages[i-1], ranges[i-1])
			}
			var shifts []int16
			for _, term := range slices.Concat(linear.Rows...) {
				shifts = append(shifts, term.Shift)
			}
			// Only a stage whose exact sums could pass 2^28 shifts right.
			lowest, sumBits := slices.Min(shifts), m.ActivationBits+int(slices.Max(shifts)-slices.Min(shifts))+int(math.Ceil(math.Log2(float64(linear.Inputs))))
			if linear.Limit != 0 || lowest > 0 || lowest < 0 && sumBits <= 28 {
				t.Errorf("stage %d has Limit %d and shifts from %d to %d", i, linear.Limit, lowest, slices.Max(shifts))
			}
		}
	})
}

func TestHiddenBlocksOfAn8BitProgramFitInt16(t *testing.T) {
	for seed := range uint64(10) {
		program := ir.Unwrap(lowerModel(t, testmodel.GetFamily("counts").WithActivationBits(8).New(seed)))
		ranges := program.ComputeRanges()
		for _, first := range []int{1, 4} {
			reduce, encode := program.Stages[first+1].(*ir.Reduce), program.Stages[first+2].(*ir.Encode)
			for i, g := range encode.Groups {
				expected := ir.Group{Kind: ir.Ramps, Input: i, ClampBits: ir.MaxMagnitudeBits, Ramps: []ir.Ramp{{Shift: encode.Groups[0].Ramps[0].Shift, Height: 255}}}
				if !reflect.DeepEqual(g, expected) || reduce.RightShift != 0 {
					t.Errorf("seed %d: group %+v follows RightShift %d, expected %+v and 0", seed, g, reduce.RightShift, expected)
				}
			}
			for _, bounds := range ranges[first : first+2] {
				if slices.Min(bounds.Lo) < math.MinInt16 || slices.Max(bounds.Hi) > math.MaxInt16 {
					t.Errorf("seed %d: the block at stage %d has the range %v", seed, first, bounds)
				}
			}
		}
	}
}

// lowerHiddenUnit returns the program of −hidden(−x), for x from −100 to 100, calibrated to maxMagnitude.
func lowerHiddenUnit(t *testing.T, hidden nn.Operator, maxMagnitude float32, activationBits int) *fixed.Program {
	nn.GetCalibration(hidden).MaxMagnitude = maxMagnitude
	// The second input is always 0. It makes the sums finer than the hidden values.
	network := nn.Chain[nn.Operator](nn.Dense(nn.Linear, 2, 1, []float32{-1, 1.0 / 256}), hidden, nn.Dense(nn.Linear, 1, 1, []float32{-1}))
	field := data.Field{Name: "x", Min: -100, Max: 100}
	schema := &data.Schema{Fields: []data.Field{field, field}}
	schema.Fields[1].Name = "zero"
	return lowerModel(t, &testmodel.Model{Network: network, Schema: schema, ActivationBits: activationBits})
}

func TestHiddenValuesCoverTheirCalibratedRange(t *testing.T) {
	for _, bits := range []int{8, 16} {
		for _, isNonnegative := range []bool{false, true} {
			hidden := nn.Clamp(1, nn.MaxPlus.Zero(), nn.MinPlus.Zero())
			if isNonnegative {
				hidden.Outputs[0].Lo = 0
			}
			const maxMagnitude = 5
			// The step is the smallest power of two that covers 5 at 8 bits, or 40 at 16.
			step, lower := map[int]float64{8: 1.0 / 32, 16: 1.0 / 1024}[bits], 0.0
			if !isNonnegative {
				step, lower = 2*step, -step*float64(int(1)<<bits)
			}
			upper := lower + step*float64(int(1)<<bits-1)
			predict := newIntegerPredictor(lowerHiddenUnit(t, hidden, maxMagnitude, bits))
			evaluate := func(x float64) float64 { return -predict([]float64{-x, 0})[0] }
			if width := evaluate(100) - evaluate(-100); math.Abs(width-(upper-lower)) > step/2 {
				t.Errorf("%d bits, isNonnegative %v: the range is %v wide, expected %v", bits, isNonnegative, width, upper-lower)
			}
			for x := -float64(maxMagnitude); x <= maxMagnitude; x++ {
				if y, expected := evaluate(x), max(x, lower); math.Abs(y-expected) > step {
					t.Errorf("%d bits, isNonnegative %v: %v becomes %v, expected %v", bits, isNonnegative, x, y, expected)
				}
			}
		}
	}
}

func TestNarrowProgramsRoundToNearest(t *testing.T) {
	field := data.Field{Name: "x", Min: -1, Max: 1}
	network := nn.Chain(nn.Dense(nn.Linear, 1, 2, []float32{-1, 1.0 / 8}), nn.Dense(nn.Linear, 2, 1, []float32{-1, 1}))
	m := &testmodel.Model{Network: network, Schema: &data.Schema{Fields: []data.Field{field}}, ActivationBits: 8}
	m.Calibrate(slices.Values([][]float32{{-1}, {1}}))
	const step, rowCount = 1.0 / 64, 2001
	predict, meanError := newIntegerPredictor(lowerModel(t, m)), 0.0
	for i := range rowCount {
		x := float64(i-rowCount/2) / (rowCount / 2)
		meanError += (predict([]float64{x})[0] - 1.125*x) / rowCount
	}
	if math.Abs(meanError) > step/8 {
		t.Errorf("the mean error is %v, with a step of %v", meanError, step)
	}
}

func TestMonotoneNetworksHaveMonotonePrograms(t *testing.T) {
	random, checkedCount := rand.New(rand.NewPCG(1, 1)), 0
	for _, variant := range testmodel.ListVariants() {
		m := variant.New(2)
		for _, operator := range m.All() {
			if layer, ok := operator.(*nn.Layer); ok && layer.Kind == nn.Linear {
				for i, w := range layer.Weights {
					layer.Weights[i] = max(w, -w)
				}
			}
		}
		calibrate(m)
		p, trends := lowerModel(t, m), verify.Trends(m.Network, 0)
		for j, f := range m.Schema.Fields {
			trend := trends[0]
			if trends = trends[f.Width():]; trend != verify.Increasing || f.Kind != data.Numeric || j > 8 {
				continue
			}
			checkedCount++
			in, previous := quantizeRow(p, m.Rows(1)[0]), int32(math.MinInt32)
			values := []int32{-math.MaxInt32, math.MaxInt32}
			for range 200 {
				values = append(values, p.Inputs[j].Quantize(f.Typical+(f.Max-f.Min)*math.Ldexp(random.NormFloat64(), random.IntN(8)-3)))
			}
			for _, in[j] = range slices.Sorted(slices.Values(values)) {
				out := runProgram(p, in)[0]
				if out < previous {
					t.Fatalf("%s: the output falls from %d to %d as input %d rises to %d", variant.Name, previous, out, j, in[j])
				}
				previous = out
			}
		}
	}
	if checkedCount < 100 {
		t.Errorf("only %d columns are increasing", checkedCount)
	}
}

func TestANarrowColumnGetsAFinerStepWithinTheWeightCodes(t *testing.T) {
	schema := &data.Schema{Fields: []data.Field{{Name: "wide", Min: -64, Max: 63}, {Name: "narrow", Min: -1, Max: 1}}}
	m := &testmodel.Model{Network: nn.Chain(nn.Dense(nn.Linear, 2, 1, []float32{1.0 / 32, 1})), Schema: schema, ActivationBits: 8}
	p := lowerModel(t, m)
	for x := -1.0; x <= 1; x += 0.01 {
		if y := newIntegerPredictor(p)([]float64{0, x})[0]; math.Abs(y-x) > 1.0/64 {
			t.Fatalf("%v becomes %v", x, y)
		}
	}
	for _, term := range ir.Unwrap(p).Stages[1].(*ir.Linear).Rows[0] {
		if term.Shift > 5 {
			t.Errorf("the shift %d is outside the network's 6 magnitudes", term.Shift)
		}
	}
}

func TestLowerWithRejectsOtherWidths(t *testing.T) {
	m := testmodel.GetFamily("table").New(1)
	if _, err := fixed.LowerWith(m.Network, m.Schema, fixed.Options{ActivationBits: 4}); err == nil || !strings.Contains(err.Error(), "ActivationBits must be 0, 8, 16 or 32, got 4") {
		t.Errorf("got error %v", err)
	}
}
