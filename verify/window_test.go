package verify_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/verify"
)

func forEachSignalModel(t *testing.T, test func(t *testing.T, m *testmodel.Model, r *rand.Rand)) {
	for _, family := range testmodel.SignalFamilies {
		t.Run(family.Name, func(t *testing.T) { test(t, family.New(1), rand.New(rand.NewPCG(1, 2))) })
	}
}

// findExtremes returns the two vertices of b that the slopes of an output at x point to.
func findExtremes(net *nn.Network, b box, x []float32, output int) [][]float32 {
	_, slopes := verify.NewWindowExplainer(net).Explain(x, x, output)
	first, second := slices.Clone(b.lo), slices.Clone(b.hi)
	for j, slope := range slopes {
		if slope < 0 {
			first[j], second[j] = second[j], first[j]
		}
	}
	return [][]float32{first, second}
}

func predictRow(net *nn.Network, x []float32) []float32 {
	y := make([]float32, net.Outputs())
	nn.NewPredictor(net).Predict(nn.FromRows(len(y), y), nn.FromRows(len(x), x))
	return y
}

func TestSignalBoundsContainEveryOutput(t *testing.T) {
	forEachSignalModel(t, func(t *testing.T, m *testmodel.Model, r *rand.Rand) {
		prover := verify.NewProver(m.Network)
		for _, radius := range []float32{0, 1e-4, 0.3} {
			x := m.DrawInputs()
			b := newBox(x, radius)
			lower, upper := prover.ComputeBounds(b.lo, b.hi)
			for _, point := range findExtremes(m.Network, b, x, r.IntN(m.Outputs())) {
				for i, y := range predictRow(m.Network, point) {
					if !(lower[i] <= y && y <= upper[i]) || radius == 0 && upper[i]-lower[i] > 0.1*(1+max(y, -y)) {
						t.Errorf("at the radius %v, output %d is %v, and its bounds are [%v, %v]", radius, i, y, lower[i], upper[i])
					}
				}
			}
		}
	})
}

func TestSignalBoundsOfABatchEqualThoseOfEachBox(t *testing.T) {
	forEachSignalModel(t, func(t *testing.T, m *testmodel.Model, _ *rand.Rand) {
		prover := verify.NewProver(m.Network)
		var batch, expected box
		for _, radius := range []float32{1e-4, 0.3, 0.01} {
			b := newBox(m.DrawInputs(), radius)
			lower, upper := prover.ComputeBounds(b.lo, b.hi)
			batch.lo, batch.hi = append(batch.lo, b.lo...), append(batch.hi, b.hi...)
			expected.lo, expected.hi = append(expected.lo, lower...), append(expected.hi, upper...)
		}
		lower, upper := prover.ComputeBounds(batch.lo, batch.hi)
		for i := range expected.lo {
			if tolerance := (expected.hi[i] - expected.lo[i]) / 20; math.Abs(float64(lower[i]-expected.lo[i]))+math.Abs(float64(upper[i]-expected.hi[i])) > float64(tolerance) {
				t.Errorf("bound %d is [%v, %v], expected [%v, %v]", i, lower[i], upper[i], expected.lo[i], expected.hi[i])
			}
		}
	})
}

func TestNothingWithinTheRadiusChangesTheClassOfASignal(t *testing.T) {
	forEachSignalModel(t, func(t *testing.T, m *testmodel.Model, _ *rand.Rand) {
		x, prover := m.DrawInputs(), verify.NewProver(m.Network)
		class := getClass(predictRow(m.Network, x))
		radius := verify.SearchRadii(1, 0.001, func(_ []int, radii []float64) []bool {
			b := newBox(x, float32(radii[0]))
			return prover.VerifyClasses(b.lo, b.hi, []int{class})
		})[0]
		if radius == 0 {
			t.Error("nothing was proved")
		}
		for output := range m.Outputs() {
			for _, point := range findExtremes(m.Network, newBox(x, float32(radius)), x, output) {
				if actual := getClass(predictRow(m.Network, point)); actual != class {
					t.Errorf("class %d is proved within %v, but a point has class %d", class, radius, actual)
				}
			}
		}
	})
}

// With more than 256 inputs, only the intervals through the windows apply.
func TestWindowBoundsAreExactForOneConvolution(t *testing.T) {
	convolution := &nn.Convolution{Input: nn.Signal(301, 1), Window: nn.Window{X: nn.Axis{Size: 2}}, Kernel: nn.Dense(nn.Linear, 2, 1, []float32{1, -2})}
	pool := &nn.GlobalPool{Input: convolution.OutputShape(), Kinds: []nn.Kind{nn.MaxPlus}}
	newMember := func(bias float32) *nn.Network {
		return nn.Chain[nn.Operator](convolution, pool, nn.Dense(nn.Linear, 1, 2, []float32{2, 1}), nn.NewBias([]float32{bias, 0}))
	}
	prover := verify.NewProver(nn.Chain(&nn.Ensemble{Members: []*nn.Network{newMember(1), newMember(5)}}))
	near, far, huge := newBox(make([]float32, 301), 0.99), newBox(make([]float32, 301), 1.01), newBox(make([]float32, 301), 3e38)
	if lower, upper := prover.ComputeBounds(near.lo, near.hi); math.Abs(float64(lower[0])+2.94)+math.Abs(float64(upper[0])-8.94) > 1e-3 {
		t.Errorf("output 0 is in [%v, %v], expected [-2.94, 8.94]", lower[0], upper[0])
	}
	actual := prover.VerifyClasses(slices.Concat(near.lo, far.lo, huge.lo), slices.Concat(near.hi, far.hi, huge.hi), []int{0, 0, 0})
	if expected := []bool{true, false, false}; !slices.Equal(actual, expected) {
		t.Errorf("VerifyClasses = %v, expected %v", actual, expected)
	}
}

func TestWindowExplanationsAddUp(t *testing.T) {
	assertExplanation := func(t *testing.T, m *testmodel.Model, r *rand.Rand) {
		from, to, output := m.DrawInputs(), make([]float32, m.Inputs()), r.IntN(m.Outputs())
		for j := range to { // not on the grid, where slopes are one-sided
			to[j] = float32(r.NormFloat64())
		}
		contributions, slopes := verify.NewWindowExplainer(m.Network).Explain(from, to, output)
		end, start := float64(m.Apply(to)[output]), float64(m.Apply(from)[output])
		if sum := floats.Sum(contributions); !(math.Abs(sum-(end-start)) <= 1e-5*(math.Abs(end)+math.Abs(start)+floats.Norm(contributions, 1))) {
			t.Errorf("the contributions add up to %v, expected %v", sum, end-start)
		}
		pass, dx, dy := nn.NewPass(m.Network), nn.NewBatch(1, len(to)), nn.NewBatch(1, m.Outputs())
		dy.Set(0, output, 1)
		pass.Forward(nn.FromRows(len(to), to))
		pass.Backward(dx, dy)
		for j, slope := range slopes {
			if expected := float64(dx.At(0, j)); !(math.Abs(slope-expected) <= 1e-4*floats.Norm(slopes, math.Inf(1))) {
				t.Fatalf("slope %d is %v, expected %v", j, slope, expected)
			}
		}
	}
	forEachSignalModel(t, assertExplanation)
	for seed := range uint64(60) {
		assertExplanation(t, testmodel.GetFamily("operators").New(seed), rand.New(rand.NewPCG(seed, 3)))
	}
}

func TestWindowExplanationsOfOneNonlinearityAreExact(t *testing.T) {
	counts := testmodel.SignalFamilies[slices.IndexFunc(testmodel.SignalFamilies, func(f testmodel.Family) bool { return f.Name == "counts" })].New(1)
	filters := counts.Operators[:2:2]
	for name, net := range map[string]*nn.Network{
		"counts": counts.Network,
		"min":    nn.Chain(append(filters, &nn.GlobalPool{Input: filters[1].OutputShape(), Kinds: []nn.Kind{nn.MinPlus}})...),
	} {
		for range 3 {
			from, to := counts.EncodedRows(1)[0], counts.EncodedRows(1)[0]
			actual, _ := verify.NewWindowExplainer(net).Explain(from, to, 0)
			if expected := verify.NewExplainer(net).ComputeContributions(from, to, 0); !floats.EqualApprox(actual, expected, 1e-6) {
				t.Errorf("%s: the contributions are %v, expected %v", name, actual, expected)
			}
		}
	}
}

func TestTrendsAndConstantsOfSignals(t *testing.T) {
	forEachSignalModel(t, func(t *testing.T, m *testmodel.Model, _ *rand.Rand) {
		flat, x := flattenNetwork(m.Network), m.DrawInputs()
		if actual, expected := verify.Trends(m.Network, 0), verify.Trends(flat, 0); !slices.Equal(actual, expected) {
			t.Errorf("the trends are %v, expected %v", actual, expected)
		}
		_, slopes := verify.NewWindowExplainer(m.Network).Explain(x, x, 0)
		if k, limit := verify.ComputeLipschitzConstants(m.Network)[0], verify.ComputeLipschitzConstants(flat)[0]; k < floats.Norm(slopes, 1)*0.999 || k > limit*1.001 {
			t.Errorf("the Lipschitz constant is %v, expected %v to %v", k, floats.Norm(slopes, 1), limit)
		}
	})
}

func BenchmarkSignalOfDefaultSize(b *testing.B) {
	m := testmodel.NewLargeSignal(1)
	rows := m.EncodedRows(2)
	b.Run("certify", func(b *testing.B) {
		prover, box := verify.NewProver(m.Network), newBox(rows[0], 1e-4)
		for b.Loop() {
			prover.VerifyClasses(box.lo, box.hi, []int{0})
		}
	})
	b.Run("explain", func(b *testing.B) {
		explainer := verify.NewWindowExplainer(m.Network)
		for b.Loop() {
			explainer.Explain(rows[0], rows[1], 0)
		}
	})
}
