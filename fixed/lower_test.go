package fixed_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
)

// A programTest checks the program p of a model m.
type programTest func(t *testing.T, m *testmodel.Model, p *fixed.Program)

// forEachModel calls test with seedCount random models of every family of tables, at every width.
func forEachModel(t *testing.T, seedCount uint64, test programTest) {
	forEachSeed(t, testmodel.ListVariants(), seedCount, test)
}

// forEachModelOrSignal is forEachModel that includes signals.
func forEachModelOrSignal(t *testing.T, seedCount uint64, test programTest) {
	forEachModel(t, seedCount, test)
	forEachSeed(t, listSignalVariants(testmodel.SignalFamilies...), 1, test)
	forEachSeed(t, listSignalVariants(testmodel.RandomSignal), 4*seedCount, test)
}

func forEachSeed(t *testing.T, families []testmodel.Family, seedCount uint64, test programTest) {
	for _, family := range families {
		t.Run(family.Name, func(t *testing.T) {
			for seed := range seedCount {
				m := family.New(seed)
				if test(t, m, lowerModel(t, m)); t.Failed() {
					t.Fatalf("with seed %d", seed)
				}
			}
		})
	}
}

func mustLower(t testing.TB, network *nn.Network, schema *data.Schema, options fixed.Options) *fixed.Program {
	t.Helper()
	p, err := fixed.LowerWith(network, schema, options)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func lowerModel(t testing.TB, m *testmodel.Model) *fixed.Program {
	t.Helper()
	return mustLower(t, m.Network, m.Schema, fixed.Options{ActivationBits: m.ActivationBits})
}

// calibrate calibrates a model whose weights a test has changed.
func calibrate(m *testmodel.Model) {
	var rows [][]float32
	for _, row := range m.Rows(100) {
		rows = append(rows, m.Code(row))
	}
	m.Calibrate(slices.Values(rows))
}

func quantizeRow(p *fixed.Program, row []float64) []int32 {
	in := make([]int32, len(row))
	p.Quantize(in, row)
	return in
}

func runProgram(p *fixed.Program, in []int32) []int32 {
	out := make([]int32, p.Outputs())
	p.Run(out, in)
	return out
}

// A predictor maps a raw row to the outputs of a network.
type predictor func(row []float64) []float64

func newIntegerPredictor(p *fixed.Program) predictor {
	return func(row []float64) (y []float64) {
		for k, out := range runProgram(p, quantizeRow(p, row)) {
			y = append(y, p.Dequantize(k, out))
		}
		return y
	}
}

func newFloatPredictor(m *testmodel.Model) predictor {
	return func(row []float64) (y []float64) {
		for _, out := range m.Apply(m.Code(row)) {
			y = append(y, float64(out))
		}
		return y
	}
}

// computeRelativeError returns the RMS difference between two predictors, over the RMS deviation of
// the expected outputs from their means. A tenth of their RMS is the least deviation.
func computeRelativeError(m *testmodel.Model, actual, expected predictor) float64 {
	const rowCount = 100
	var squaredError, sumOfSquares float64
	sums := make([]float64, m.Outputs())
	for _, row := range m.Rows(rowCount) {
		outputs := actual(row)
		for k, y := range expected(row) {
			squaredError += (outputs[k] - y) * (outputs[k] - y)
			sums[k], sumOfSquares = sums[k]+y, sumOfSquares+y*y
		}
	}
	variation := 1.01 * sumOfSquares
	for _, sum := range sums {
		variation -= sum * sum / rowCount
	}
	return math.Sqrt(squaredError / (variation + math.SmallestNonzeroFloat64))
}

// assertSmallErrors measures 15 models of each family at each width. Random weights are far rougher
// than trained ones, and so more sensitive to a rounded knot.
func assertSmallErrors(t *testing.T, measureError func(m *testmodel.Model) float64) {
	const seedCount = 15
	for _, family := range testmodel.ListVariants() {
		var errs []float64
		medianLimit, maxLimit := 0.015, 0.1
		for seed := range uint64(seedCount) {
			m := family.New(seed)
			if errs = append(errs, measureError(m)); m.ActivationBits == 8 {
				medianLimit, maxLimit = 0.1, 0.3
			}
		}
		if slices.Sort(errs); !(errs[0] >= 0 && errs[seedCount/2] < medianLimit && errs[seedCount-1] < maxLimit) {
			t.Errorf("%s: relative errors from %.4f to %.4f, median %.4f", family.Name, errs[0], errs[seedCount-1], errs[seedCount/2])
		}
	}
}

func TestProgramMatchesTheNetwork(t *testing.T) {
	assertSmallErrors(t, func(m *testmodel.Model) float64 {
		return computeRelativeError(m, newIntegerPredictor(lowerModel(t, m)), newFloatPredictor(m))
	})
}

func TestProgramMatchesAnUncalibratedNetwork(t *testing.T) {
	assertSmallErrors(t, func(m *testmodel.Model) float64 {
		m.Calibrate(slices.Values([][]float32{}))
		return computeRelativeError(m, newIntegerPredictor(lowerModel(t, m)), newFloatPredictor(m))
	})
}

func TestOperatorsMatchTheirFlattenedLayers(t *testing.T) {
	assertSmallErrors(t, func(m *testmodel.Model) float64 {
		flattened := *m
		flattened.Network = nn.Chain(m.Clone().Flatten()...)
		calibrate(&flattened)
		return computeRelativeError(m, newIntegerPredictor(lowerModel(t, m)), newIntegerPredictor(lowerModel(t, &flattened)))
	})
}

func TestValuesHaveAtMost31Bits(t *testing.T) {
	forEachModelOrSignal(t, 10, func(t *testing.T, _ *testmodel.Model, p *fixed.Program) {
		if err := ir.Check(ir.Unwrap(p)); err != nil {
			t.Error(err)
		}
		for stage, bounds := range ir.Unwrap(p).ComputeRanges() {
			for i := range bounds.Lo {
				if width := bounds.BitWidth(i); width > ir.MaxMagnitudeBits+2 {
					t.Errorf("output %d of stage %d has %d bits", i, stage, width)
				}
			}
		}
	})
}

func TestRegressionOutputsKeepTheirOwnPrecision(t *testing.T) {
	scales := []float32{1 << 20, 1, 1.0 / (1 << 20)}
	for name, tail := range map[string][]nn.Operator{
		"bias":      nil,
		"rectified": {nn.Clamp(3, 0, nn.MinPlus.Zero())},
		"tropical":  {nn.Grouped(nn.MaxPlus, 3, 3, 3, slices.Clone(scales))},
	} {
		m := testmodel.GetFamily("table").New(1)
		head, bias := m.Operators[len(m.Operators)-2].(*nn.Layer), m.Operators[len(m.Operators)-1].(*nn.Bias)
		for k, scale := range scales {
			for _, index := range head.StoredEntries(k) {
				head.Weights[index] *= scale
			}
			bias.Values[k] = []float32{100, 0.5, 3}[k] * scale
		}
		m.Operators = append(m.Operators, tail...)
		calibrate(m)
		original := m.Clone()
		for bits, tolerance := range map[int]float64{32: 0.1, 16: 0.1, 8: 0.3} {
			p := mustLower(t, m.Network, m.Schema, fixed.Options{ActivationBits: bits, IsRegression: true})
			for _, row := range m.Rows(50) {
				actual, expected := newIntegerPredictor(p)(row), original.Apply(m.Code(row))
				for k, scale := range scales {
					if math.Abs(actual[k]-float64(expected[k])) > tolerance*float64(scale) || newFloatPredictor(m)(row)[k] != float64(expected[k]) {
						t.Fatalf("%s, %d bits: outputs %v with exponents %v, expected %v", name, bits, actual, p.Exponents, expected)
					}
				}
			}
		}
		if shared := lowerModel(t, m).Exponents; slices.Min(shared) != slices.Max(shared) {
			t.Errorf("%s: Lower chose the exponents %v", name, shared)
		}
	}
}

func TestRegressionsOfEveryFamilyMatchTheNetwork(t *testing.T) {
	assertSmallErrors(t, func(m *testmodel.Model) float64 {
		p := mustLower(t, m.Network, m.Schema, fixed.Options{ActivationBits: m.ActivationBits, IsRegression: true})
		return computeRelativeError(m, newIntegerPredictor(p), newFloatPredictor(m))
	})
}

func TestASmallMemberDoesNotSaturateTheLogarithmsOfAnother(t *testing.T) {
	small := nn.Dense(nn.Linear, 1, 1, []float32{1.0 / 64})
	ensemble := &nn.Ensemble{Members: []*nn.Network{nn.Chain(&nn.Logarithm{Exponents: []int{4}, Octaves: 8}), nn.Chain(small, small, small)}}
	m := &testmodel.Model{Network: nn.Chain(ensemble), Schema: &data.Schema{Fields: []data.Field{{Name: "x", Min: -4, Max: 4}}}}
	m.Calibrate(slices.Values([][]float32{{-4}, {4}}))
	row := []float64{3}
	if actual, expected := newIntegerPredictor(lowerModel(t, m))(row)[0], newFloatPredictor(m)(row)[0]; math.Abs(actual-expected) > 0.05 {
		t.Errorf("output %v, expected %v", actual, expected)
	}
}

func TestErrMultipliesNamesTheLayer(t *testing.T) {
	m := testmodel.GetFamily("table").New(1)
	m.Operators[1].(*nn.Layer).Weights[0] = 0.75
	if _, err := fixed.Lower(m.Network, m.Schema); !errors.Is(err, fixed.ErrMultiplies) || !strings.HasPrefix(err.Error(), "layer 1 has the weight 0.75") {
		t.Errorf("got error %v", err)
	}
}

func BenchmarkLower(b *testing.B) {
	m := testmodel.GetFamily("merged").New(1)
	for b.Loop() {
		lowerModel(b, m).Bytes()
	}
}
