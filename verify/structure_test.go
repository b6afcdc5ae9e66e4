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

// computeTolerances estimates the rounding in the bounds of each output, from the width
// of those of the flattened network at a vertex of b, its Lipschitz constant and its value.
func computeTolerances(net *nn.Network, b box) []float32 {
	rounded := net // a Predictor rounds a convolutional network in more places than its layers
	if !net.IsConvolutional() {
		rounded = flattenNetwork(net)
	}
	lower, upper := verify.NewProver(rounded).ComputeBounds(b.hi, b.hi)
	for i, k := range verify.ComputeLipschitzConstants(net) {
		upper[i] = 2*(upper[i]-lower[i]) + float32(2e-5*k) + 1e-6*max(upper[i], -lower[i]) + 1e-20
	}
	return upper
}

func TestAnIdentityLayerDoesNotChangeTheBounds(t *testing.T) {
	forEachFamily(t, func(t *testing.T, models []*testmodel.Model, r *rand.Rand) {
		for seed, m := range models {
			n, b := m.Inputs(), drawBox(m, r)
			expectedLower, expectedUpper := verify.NewProver(m.Network).ComputeBounds(b.lo, b.hi)
			tolerances := computeTolerances(m.Network, b)
			for _, identity := range []nn.Operator{
				nn.Identity(nn.Linear, n), nn.Identity(nn.Linear, n).ToDense(), nn.Identity(nn.MinPlus, n), nn.Identity(nn.MaxPlus, n),
				nn.NewBias(make([]float32, n)), nn.IdentitySegments(n),
			} {
				lower, upper := verify.NewProver(nn.Chain(append([]nn.Operator{identity}, m.Operators...)...)).ComputeBounds(b.lo, b.hi)
				for i, tolerance := range tolerances {
					tolerance += 1e-4 * (expectedUpper[i] - expectedLower[i])
					if !(math.Abs(float64(lower[i]-expectedLower[i]))+math.Abs(float64(upper[i]-expectedUpper[i])) <= float64(tolerance)) {
						t.Errorf("seed %d, after %v: output %d is in [%v, %v], expected [%v, %v]", seed, identity, i, lower[i], upper[i], expectedLower[i], expectedUpper[i])
					}
				}
			}
		}
	})
}

// A linear relaxation over a narrower range is not tighter at every point of it, so a
// few bounds, under one in 10,000, are slightly wider.
func TestBoundsAreNoLooserThanThoseOfTheFlattenedNetwork(t *testing.T) {
	forEachFamily(t, func(t *testing.T, models []*testmodel.Model, r *rand.Rand) {
		widerCount := 0
		for seed, m := range models {
			typed, flat := verify.NewProver(m.Network), verify.NewProver(flattenNetwork(m.Network))
			for range 10 {
				b := drawBox(m, r)
				lower, upper := typed.ComputeBounds(b.lo, b.hi)
				flatLower, flatUpper := flat.ComputeBounds(b.lo, b.hi)
				for i, tolerance := range computeTolerances(m.Network, b) {
					ratio := (upper[i] - lower[i]) / (flatUpper[i] - flatLower[i] + tolerance)
					if ratio > 1 {
						widerCount++
					}
					if !(ratio <= 1 || ratio <= 1.05 && widerCount <= 2) {
						t.Errorf("seed %d: output %d is in [%v, %v], wider than [%v, %v]", seed, i, lower[i], upper[i], flatLower[i], flatUpper[i])
					}
				}
			}
		}
	})
}

func TestExplanationsEqualThoseOfTheFlattenedNetwork(t *testing.T) {
	forEachFamily(t, func(t *testing.T, models []*testmodel.Model, r *rand.Rand) {
		for seed, m := range models {
			flat, from, to, output := flattenNetwork(m.Network), m.DrawInputs(), m.DrawInputs(), r.IntN(m.Outputs())
			typedExplainer, flatExplainer := verify.NewExplainer(m.Network), verify.NewExplainer(flat)
			constants := verify.ComputeLipschitzConstants(flat)
			for name, pair := range map[string][2][]float64{
				"slopes":        {typedExplainer.ComputeSlopes(to, output), flatExplainer.ComputeSlopes(to, output)},
				"contributions": {typedExplainer.ComputeContributions(from, to, output), flatExplainer.ComputeContributions(from, to, output)},
			} {
				if !(floats.Distance(pair[0], pair[1], math.Inf(1)) <= 1e-7*constants[output]) { // knots within a float32 rounding share a vertex
					t.Errorf("seed %d: %s are %v, expected %v", seed, name, pair[0], pair[1])
				}
			}
			// The layers of a logarithm add up the slopes of all its octaves.
			if k := verify.ComputeLipschitzConstants(m.Network)[output]; k > constants[output]*(1+1e-12) || k < constants[output]*(1-1e-12) && !m.IsConvolutional() {
				t.Errorf("seed %d: the Lipschitz constant is %v, expected %v", seed, k, constants[output])
			}
			if trends, expected := verify.Trends(m.Network, output), verify.Trends(flat, output); !slices.Equal(trends, expected) {
				t.Errorf("seed %d: trends are %v, expected %v", seed, trends, expected)
			}
		}
	})
}
