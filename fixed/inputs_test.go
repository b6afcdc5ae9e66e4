package fixed_test

import (
	"math"
	"slices"
	"testing"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
)

// newCountModel returns a model of one integer column from 0 to maximum, whose network is negated.
func newCountModel(maximum float64, activationBits int, encoder ...nn.Operator) *testmodel.Model {
	field := data.Field{Name: "count", IsInteger: true, Shift: -math.Ilogb(maximum), Typical: math.Floor(maximum / 3), Max: maximum}
	width := 1
	if len(encoder) > 0 {
		width = encoder[0].OutputShape().Size()
	}
	network := nn.Chain(append(encoder, nn.Dense(nn.Linear, width, 1, slices.Repeat([]float32{-1}, width)))...)
	return &testmodel.Model{Network: network, Schema: &data.Schema{Fields: []data.Field{field}}, ActivationBits: activationBits}
}

func TestCountsGoInAsTheyAreAndSaturate(t *testing.T) {
	for _, bits := range testmodel.ActivationBits {
		for _, maximum := range []float64{15, 255, 1023, 1e6, 5e8} {
			m := newCountModel(maximum, bits)
			p := lowerModel(t, m)
			in := p.Inputs[0]
			if in.Exponent != 0 || in.Min > 0 || in.Max < maximum || bits > 8 && maximum <= 1e6 && in.Max < 4*maximum {
				t.Errorf("%d bits, maximum %v: the input is %+v", bits, maximum, in)
			}
			tolerance := math.Ldexp(2, -min(bits, 12)) * max(in.Max/maximum, 2)
			for _, count := range []int32{-math.MaxInt32, -1e6, 0, 7, 15, 512, 1023, 1e6, math.MaxInt32} {
				expected := newFloatPredictor(m)([]float64{min(max(float64(count), in.Min), in.Max)})[0]
				if y := p.Dequantize(0, runProgram(p, []int32{count})[0]); math.Abs(y-expected) > tolerance {
					t.Errorf("%d bits, maximum %v: count %d gives %v, expected %v", bits, maximum, count, y, expected)
				}
			}
		}
	}
}

func TestOtherColumnsKeepAScale(t *testing.T) {
	for _, bits := range testmodel.ActivationBits {
		fractional, large := newCountModel(15, bits), newCountModel(1e12, bits)
		fractional.Schema.Fields[0].IsInteger = false
		if exponent := lowerModel(t, fractional).Inputs[0].Exponent; exponent < 16 {
			t.Errorf("%d bits: a column with fractions has the exponent %d", bits, exponent)
		}
		p := lowerModel(t, large)
		if y, expected := newIntegerPredictor(p)([]float64{1e12})[0], newFloatPredictor(large)([]float64{1e12})[0]; p.Inputs[0].Exponent >= 0 || math.Abs(y-expected) > 0.02 {
			t.Errorf("%d bits: 1e12 gives %v with the exponent %d, expected %v", bits, y, p.Inputs[0].Exponent, expected)
		}
	}
}

func TestKnotsBetweenIntegersAreResolved(t *testing.T) {
	for _, bits := range testmodel.ActivationBits {
		// The knots are at the counts 2.25, 3.75 and 6.5.
		m := newCountModel(15, bits, nn.NewSegments(1, []nn.Segment{{Scale: 8, Shift: -2.25, Hi: 1.5}, {Scale: 4, Shift: -1.875, Hi: 1.375}}))
		p := lowerModel(t, m)
		for count := range 10 {
			row := []float64{float64(count)}
			if y, expected := newIntegerPredictor(p)(row)[0], newFloatPredictor(m)(row)[0]; p.Inputs[0].Exponent != 0 || math.Abs(y-expected) > 0.05 {
				t.Errorf("%d bits: count %d gives %v with the exponent %d, expected %v", bits, count, y, p.Inputs[0].Exponent, expected)
			}
		}
	}
}

func TestConstantsAfterAPoolOfCountsAreResolved(t *testing.T) {
	field := data.Field{IsInteger: true, Max: 1}
	schema := &data.Schema{Fields: []data.Field{field, field}}
	schema.Fields[0].Name = "first"
	pool := &nn.Pool{Input: nn.Shape{Height: 1, Width: 2, Channels: 1}, Window: nn.Tile(1, 2), Scale: 1}
	for name, tail := range map[string][]nn.Operator{
		"bias":     {nn.NewBias([]float32{0.3})},
		"segments": {nn.Clamp(1, 0.3, 1.6)},
		"scale":    {nn.Dense(nn.Linear, 1, 1, []float32{2}), nn.NewBias([]float32{0.3})},
	} {
		for _, bits := range testmodel.ActivationBits {
			m := &testmodel.Model{Network: nn.Chain(append([]nn.Operator{pool}, tail...)...), Schema: schema, ActivationBits: bits}
			p := lowerModel(t, m)
			for _, row := range [][]float64{{0, 0}, {0, 1}, {1, 1}} {
				if y, expected := newIntegerPredictor(p)(row)[0], newFloatPredictor(m)(row)[0]; p.Inputs[0].Exponent != 0 || math.Abs(y-expected) > 0.02 {
					t.Errorf("%s, %d bits: %v gives %v with the exponent %d, expected %v", name, bits, row, y, p.Inputs[0].Exponent, expected)
				}
			}
		}
	}
}

func TestIntegerColumnsCostFewBytes(t *testing.T) {
	for seed := range uint64(10) {
		m := testmodel.GetFamily("counts").New(seed)
		unscaled := lowerModel(t, m).Bytes()
		for j := range m.Schema.Fields {
			m.Schema.Fields[j].IsInteger = false
		}
		if scaled := lowerModel(t, m).Bytes(); unscaled > scaled+8 {
			t.Errorf("seed %d: %d bytes with unscaled integers, and %d with scaled ones", seed, unscaled, scaled)
		}
	}
}

func TestQuantizeRoundsAFractionOfACount(t *testing.T) {
	if in := (fixed.Input{}); in.Quantize(2.4) != 2 || in.Quantize(2.6) != 3 || in.Quantize(-1e10) == fixed.Missing {
		t.Errorf("2.4, 2.6 and -1e10 become %d, %d and %d", in.Quantize(2.4), in.Quantize(2.6), in.Quantize(-1e10))
	}
}
