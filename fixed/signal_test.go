package fixed_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
)

func listSignalVariants(families ...testmodel.Family) (variants []testmodel.Family) {
	for _, family := range families {
		for _, bits := range testmodel.ActivationBits {
			variants = append(variants, family.WithActivationBits(bits))
		}
	}
	return variants
}

func getStream(p *fixed.Program) *ir.Stream { return ir.Unwrap(p).Stages[0].(*ir.Stream) }

// assertSignalError lowers m at every width, and limits its relative error at 8 bits to 4 times maxError.
func assertSignalError(t *testing.T, m *testmodel.Model, isRegression bool, maxError float64) {
	t.Helper()
	floats := nn.NewPredictor(m.Network)
	predictFloats := func(row []float64) (y []float64) {
		outputs := make([]float32, m.Outputs())
		floats.Predict(nn.FromRows(len(outputs), outputs), nn.FromRows(m.Inputs(), m.Code(row)))
		for _, out := range outputs {
			y = append(y, float64(out))
		}
		return y
	}
	for bits, limit := range map[int]float64{32: maxError, 16: maxError, 8: 4 * maxError} {
		p := mustLower(t, m.Network, m.Schema, fixed.Options{ActivationBits: bits, IsRegression: isRegression})
		if err := computeRelativeError(m, newIntegerPredictor(p), predictFloats); !(err < limit) {
			t.Errorf("%d bits: the relative error is %.4f, expected below %v, for\n%v", bits, err, limit, m.Network)
		}
	}
}

func TestSignalProgramsMatchTheNetwork(t *testing.T) {
	for _, family := range testmodel.SignalFamilies {
		for seed := range uint64(3) {
			assertSignalError(t, family.New(seed), seed == 1, 0.03)
		}
		uncalibrated := family.New(3)
		uncalibrated.Calibrate(slices.Values([][]float32{}))
		assertSignalError(t, uncalibrated, false, 0.06)
	}
}

func TestAnyNetworkOfASignalLowers(t *testing.T) {
	for seed := range uint64(120) {
		assertSignalError(t, testmodel.RandomSignal.New(seed), seed%3 == 0, 0.12)
	}
}

func TestTheSamplesOfAChannelHaveOneInput(t *testing.T) {
	forEachSeed(t, testmodel.SignalFamilies, 1, func(t *testing.T, m *testmodel.Model, p *fixed.Program) {
		channels := len(m.Schema.Signal.Channels)
		if !slices.Equal(p.Inputs[channels:], p.Inputs[:len(p.Inputs)-channels]) || p.Inputs[0].Exponent != 0 {
			t.Errorf("inputs %+v, expected a period of %d and unscaled integers in channel 0", p.Inputs, channels)
		}
		missing, typical := m.Rows(1)[0], make([]float64, len(p.Inputs))
		for j, x := range missing {
			if typical[j] = x; j%3 == 0 || math.IsNaN(x) {
				missing[j], typical[j] = math.NaN(), m.Schema.Fields[j].Typical
			}
		}
		if actual, expected := newIntegerPredictor(p)(missing), newIntegerPredictor(p)(typical); !slices.Equal(actual, expected) {
			t.Errorf("outputs %v with missing samples, expected %v", actual, expected)
		}
	})
}

func TestTheBodyNarrowsFramesBeforeEachKernel(t *testing.T) {
	for _, bits := range []int{8, 16} {
		p := lowerModel(t, testmodel.SignalFamilies[0].WithActivationBits(bits).New(1))
		frame, narrowCount, stageCount := (&ir.Program{Inputs: 3}).Domain(), 0, 0
		for _, step := range getStream(p).Branches[0] {
			frame = step.ComputeStageDomain(frame)
			if len(step.Reductions) == 0 && slices.Min(frame.Lo) >= 0 && slices.Max(frame.Hi) < 1<<bits {
				narrowCount++
			}
			if slices.ContainsFunc(step.Padding, func(v int32) bool { return v != 0 }) {
				t.Errorf("%d bits: the padding after a ReLU is %v, expected zeros", bits, step.Padding)
			}
			frame, stageCount = ir.PropagateBounds(frame, step.Stages...), stageCount+len(step.Stages)
		}
		// The encoder has 4 stages. Each of the body's 5 kernels has a bias, and all but the last are narrowed.
		if narrowCount != 3 || stageCount != 4+5+5+4 {
			t.Errorf("%d bits: %d narrow windows and %d stages, expected 3 and 18", bits, narrowCount, stageCount)
		}
	}
}

// newWideRangeModel returns a model of one channel from −16 to 16, whose operators are all in the encoder.
func newWideRangeModel(t *testing.T, operators ...nn.Operator) *testmodel.Model {
	input := operators[0].InputShape()
	schema, err := data.NewSignalSchema(data.Signal{Channels: []string{"x"}, Length: input.Width, Hop: 1}, []data.Field{{Name: "x", Min: -16, Max: 16}})
	if err != nil {
		t.Fatal(err)
	}
	outputs := operators[len(operators)-1].OutputShape().Size()
	network := &nn.Network{Operators: append(operators, nn.NewBias(make([]float32, outputs))), Encoder: len(operators)}
	network.Calibrate(slices.Values([][]float32{slices.Repeat([]float32{16, -16}, input.Width/2)}))
	return &testmodel.Model{Network: network, Schema: schema}
}

func TestTheEncoderResolvesSixOrdersOfMagnitude(t *testing.T) {
	const length = 32
	differences := &nn.Convolution{Input: nn.Signal(length, 1), Window: nn.Window{X: nn.Axis{Size: 2}}, Kernel: nn.Dense(nn.Linear, 2, 2, []float32{0, 1, -1, 1})}
	var ramps []nn.Segment
	for exponent := -3; exponent <= 17; exponent++ {
		ramps = append(ramps, nn.Segment{Input: 1, Scale: float32(math.Ldexp(1, exponent)), Shift: -0.25, Hi: 1})
	}
	for name, op := range map[string]nn.Operator{
		"logarithms":          &nn.Logarithm{Exponents: []int{18, 18}, Octaves: 26},
		"a unit below a step": &nn.Logarithm{Exponents: []int{26, -9}, Octaves: 28, KeepsInputs: true},
		"thresholds":          nn.NewSegments(2, ramps),
	} {
		pointwise := &nn.Pointwise{Input: differences.OutputShape(), Operator: op}
		m := newWideRangeModel(t, differences, pointwise, &nn.GlobalPool{Input: pointwise.OutputShape(), Kinds: []nn.Kind{nn.MaxPlus}})
		random, row := rand.New(rand.NewPCG(1, 1)), make([]float64, length)
		for _, m.ActivationBits = range testmodel.ActivationBits {
			predict := newIntegerPredictor(lowerModel(t, m))
			for amplitude := 16.0; amplitude > 1e-5; amplitude /= 3 {
				for i := range row {
					row[i] = amplitude * (2*random.Float64() - 1)
				}
				actual, expected := predict(row), newFloatPredictor(m)(row)
				if !slices.EqualFunc(actual, expected, func(a, b float64) bool { return math.Abs(a-b) < 0.04 }) {
					t.Fatalf("%s, %d bits, amplitude %g: outputs %.3f, expected %.3f", name, m.ActivationBits, amplitude, actual, expected)
				}
			}
		}
	}
}

func TestKernelsTakeAlmostAllBytes(t *testing.T) {
	m := testmodel.NewLargeSignal(1)
	m.Network = m.Operators[0].(*nn.Ensemble).Members[0]
	weightCount := 0
	for _, layer := range m.Parameters() {
		if layer.Kind == nn.Linear {
			weightCount += len(layer.Weights)
		}
	}
	for _, m.ActivationBits = range testmodel.ActivationBits {
		if size := lowerModel(t, m).Bytes(); size < weightCount/2 || size > weightCount/2*6/5 {
			t.Errorf("%d bits: %d bytes for %d weights of 4 bits, expected at most 20%% more", m.ActivationBits, size, weightCount)
		}
	}
}

func TestErrMultipliesNamesTheLayerOfASignal(t *testing.T) {
	m := testmodel.SignalFamilies[2].New(1)
	m.Operators[3].(*nn.GlobalPool).Scale = 0.75
	if _, err := fixed.Lower(m.Network, m.Schema); !errors.Is(err, fixed.ErrMultiplies) || !strings.HasPrefix(err.Error(), "layer 3 has the weight 0.75") {
		t.Errorf("got error %v", err)
	}
}

func BenchmarkLowerSignal(b *testing.B) {
	m := testmodel.NewLargeSignal(1)
	for b.Loop() {
		lowerModel(b, m).Bytes()
	}
}

func BenchmarkRunSignal(b *testing.B) {
	m := testmodel.NewLargeSignal(1)
	p := lowerModel(b, m)
	in, out := quantizeRow(p, m.Rows(1)[0]), make([]int32, p.Outputs())
	p.Run(out, in) // builds the plan
	b.ReportAllocs()
	for b.Loop() {
		p.Run(out, in)
	}
}
