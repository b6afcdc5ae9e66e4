package verify_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/verify"
)

// evaluateFloat64 evaluates a network in float64. It does not flatten an ensemble, which would round its mean.
func evaluateFloat64(net *nn.Network, x []float64) []float64 {
	for _, op := range net.Operators {
		ensemble, ok := op.(*nn.Ensemble)
		if !ok {
			x = evaluateLayers(op.Flatten(), x)
			continue
		}
		mean := make([]float64, op.OutputShape().Size())
		for _, member := range ensemble.Members {
			floats.AddScaled(mean, float64(ensemble.GetMemberWeight()), evaluateFloat64(member, x))
		}
		x = mean
	}
	return x
}

func evaluateLayers(layers []*nn.Layer, x []float64) []float64 {
	for _, l := range layers {
		y := slices.Repeat([]float64{float64(l.Kind.Zero())}, l.Outputs)
		for i := range y {
			for j, w := range l.Entries(i) {
				switch w := float64(w); l.Kind {
				case nn.Linear:
					y[i] += w * x[j]
				case nn.MinPlus:
					y[i] = min(y[i], w+x[j])
				case nn.MaxPlus:
					y[i] = max(y[i], w+x[j])
				}
			}
		}
		x = y
	}
	return x
}

func toFloat64(x []float32) []float64 {
	y := make([]float64, len(x))
	for i, v := range x {
		y[i] = float64(v)
	}
	return y
}

// newMaxOfTwo returns max(2a, b + 1).
func newMaxOfTwo() *nn.Network {
	return &nn.Network{Operators: []nn.Operator{
		nn.Dense(nn.Linear, 2, 2, []float32{2, 0, 0, 1}),
		nn.Dense(nn.MaxPlus, 2, 1, []float32{0, 1}),
	}}
}

func TestContributionsSplitAtTheBreakpoint(t *testing.T) {
	// From (0, 0) to (4, 4), b is selected until t = 1/4 and a after that.
	got := verify.NewExplainer(newMaxOfTwo()).ComputeContributions([]float32{0, 0}, []float32{4, 4}, 0)
	if expected := []float64{6, 1}; !slices.Equal(got, expected) {
		t.Errorf("ComputeContributions = %v, expected %v", got, expected)
	}
}

func TestContributionsAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, r := drawAnyModel(t)
		net := m.Network
		e, output := verify.NewExplainer(net), r.IntN(net.Outputs())
		segments, _ := net.Operators[0].(*nn.Segments)
		isClamped := net.Encoder == 1 && segments != nil && segments.Outputs[0].Lo == 0
		for range 20 {
			from, to := m.DrawInputs(), m.DrawInputs()
			if isClamped && r.IntN(2) == 0 {
				to[0] *= 1e20 // the whole change is within t < 1e-19
			}
			base, score := evaluateFloat64(net, toFloat64(from))[output], evaluateFloat64(net, toFloat64(to))[output]
			sum, scale := 0.0, 1+math.Abs(base)
			for _, c := range e.ComputeContributions(from, to, output) {
				sum, scale = sum+c, scale+math.Abs(c)
			}
			if !(math.Abs(sum-(score-base)) <= 1e-9*scale) {
				t.Fatalf("from %v to %v: the contributions add up to %v, expected %v", from, to, sum, score-base)
			}
		}
	})
}

func TestContributionsMatchQuadrature(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, r := drawModel(t, testmodel.Small)
		net, from, to := flattenNetwork(m.Network), make([]float32, m.Inputs()), make([]float32, m.Inputs())
		for j := range from {
			from[j], to[j] = float32(r.NormFloat64()), float32(r.NormFloat64())
		}
		const steps, h = 500, 1e-7
		for j, got := range verify.NewExplainer(net).ComputeContributions(from, to, 0) {
			sum, variation, last := 0.0, 0.0, 0.0
			for s := range steps {
				x := toFloat64(from)
				for i := range x {
					x[i] += (float64(s) + 0.5) / steps * (float64(to[i]) - x[i])
				}
				y := evaluateFloat64(net, x)[0]
				x[j] += h
				term := (evaluateFloat64(net, x)[0] - y) / h * float64(to[j]-from[j]) / steps
				sum, variation, last = sum+term, variation+math.Abs(term-last), term
			}
			// The tolerance allows for linear pieces between two samples.
			if math.Abs(got-sum) > variation+0.02*(1+verify.ComputeLipschitzConstants(net)[0]/10) {
				t.Fatalf("input %d contributes %v, but quadrature gives %v", j, got, sum)
			}
		}
	})
}

func TestSlopesAreTakenToTheRight(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, r := drawModel(t, testmodel.Small)
		net := m.Network
		x, output := m.DrawInputs(), r.IntN(net.Outputs())
		const h = 0x1p-26
		for j, got := range verify.NewExplainer(net).ComputeSlopes(x, output) {
			perturbed := toFloat64(x)
			perturbed[j] += h
			expected := (evaluateFloat64(net, perturbed)[output] - evaluateFloat64(net, toFloat64(x))[output]) / h
			if !(math.Abs(got-expected) <= 1e-4*(1+math.Abs(expected))) {
				t.Fatalf("at %v the slope in input %d is %v, expected %v", x, j, got, expected)
			}
		}
	})
}

func TestSlopeOnAKnotIsTheNextSegments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := rapid.Float32Range(-4, 4).Draw(t, "first knot")
		b := a + rapid.Float32Range(0.01, 4).Draw(t, "width")
		net := nn.Chain[nn.Operator](
			nn.NewSegments(1, []nn.Segment{{Scale: 4, Shift: -4 * a, Hi: 4 * (b - a)}, {Scale: 2, Shift: -2 * b, Hi: 9}}),
			nn.Dense(nn.Linear, 2, 1, []float32{1, 8}),
		)
		if got := verify.NewExplainer(net).ComputeSlopes([]float32{b}, 0)[0]; got != 16 {
			t.Fatalf("slope = %v, expected 16", got)
		}
	})
}

func TestFindActiveUnit(t *testing.T) {
	for expected, x := range [][]float32{{3, 0}, {0, 3}} {
		if got, ok := verify.NewExplainer(newMaxOfTwo()).FindActiveUnit(x, 0); got != expected || !ok {
			t.Errorf("FindActiveUnit at %v = %d, %v; expected %d", x, got, ok, expected)
		}
	}
	typeIII := newMaxOfTwo()
	typeIII.Operators = append(typeIII.Operators, nn.Identity(nn.Linear, 1))
	if _, ok := verify.NewExplainer(typeIII).FindActiveUnit([]float32{0, 0}, 0); ok {
		t.Error("a Type III network has an active unit")
	}
}
