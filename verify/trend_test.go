package verify_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/mmp/mmp/internal/monotone"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/verify"
)

func TestTrends(t *testing.T) {
	// −max(−a + c, b − c), which ignores d.
	net := &nn.Network{Operators: []nn.Operator{
		nn.Dense(nn.Linear, 4, 2, []float32{-1, 0, 1, 0, 0, 1, -1, 0}),
		nn.Dense(nn.MaxPlus, 2, 1, []float32{-3, 2}),
		nn.Dense(nn.Linear, 1, 1, []float32{-1}),
	}}
	expected := []verify.Trend{verify.Increasing, verify.Decreasing, verify.Unknown, verify.Constant}
	if got := verify.Trends(net, 0); !slices.Equal(got, expected) {
		t.Errorf("Trends = %v, expected %v", got, expected)
	}
}

func TestSweepsFollowTrends(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		positive := rapid.Bool().Draw(t, "positive")
		m, r := drawModel(t, testmodel.Small)
		net := flattenNetwork(m.Clone())
		for _, l := range net.Flatten() {
			for i := 0; positive && l.Kind == nn.Linear && i < len(l.Weights); i++ {
				l.Weights[i] = max(l.Weights[i], -l.Weights[i])
			}
		}
		output := r.IntN(net.Outputs())
		for j, trend := range verify.Trends(net, output) {
			if positive && !trend.Within(verify.Increasing) {
				t.Fatalf("input %d is %v though no weight is negative", j, trend)
			}
			forward := make([]verify.Trend, net.Inputs())
			forward[j] = verify.Increasing
			if forward = monotone.Propagate(forward, net.Operators...); forward[output] != trend {
				t.Fatalf("input %d: Propagate gives %v and Trends %v", j, forward[output], trend)
			}

			x := m.DrawInputs()
			sweep := make([]float32, 60)
			for k := range sweep {
				sweep[k] = float32(math.Sinh(4 * r.NormFloat64()))
			}
			slices.Sort(sweep)
			var last float32
			for k, v := range sweep {
				x[j] = v
				y := net.Apply(x)[output]
				if k > 0 && !verify.Increasing.Times(y-last).Within(trend) {
					t.Fatalf("input %d is %v, but the output goes from %v to %v", j, trend, last, y)
				}
				last = y
			}
		}
	})
}
