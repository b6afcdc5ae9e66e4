package nn_test

import (
	"slices"
	"testing"

	"github.com/mmp/mmp/internal/interval"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
)

func TestCountAndFormEqualThoseOfTheLayers(t *testing.T) {
	for _, family := range slices.Concat(testmodel.Families, testmodel.SignalFamilies) {
		for seed := range max(map[string]uint64{"operators": 60}[family.Name], 1) {
			for path, op := range family.New(seed).All() {
				net := nn.Chain(op)
				if _, ok := op.(*nn.Ensemble); ok {
					continue
				}
				flat := nn.Chain(op.Flatten()...)
				actual, expected := net.Count(), flat.Count()
				if actual.Weights <= expected.Weights {
					expected.Weights = actual.Weights
				}
				if actual != expected && !interval.IsLogarithm(op) || net.Form() != flat.Form() {
					t.Errorf("%s, seed %d, operator %s: %+v and %v, expected %+v and %v", family.Name, seed, path, actual, net.Form(), expected, flat.Form())
				}
			}
		}
	}
}

func TestSharedWeightsCountOnce(t *testing.T) {
	pad := &nn.Pad{Input: nn.Signal(10, 1), Before: 2}
	convolution := &nn.Convolution{Input: pad.OutputShape(), Window: nn.Window{X: nn.Axis{Size: 3}}, Kernel: nn.Dense(nn.Linear, 3, 1, []float32{1, 2, 3})}
	logarithm := &nn.Pointwise{Input: nn.Signal(10, 1), Operator: &nn.Logarithm{Exponents: []int{0}, Octaves: 7}}
	relu := &nn.Pointwise{Input: nn.Signal(10, 1), Operator: nn.Clamp(1, 0, nn.MinPlus.Zero())}
	member := mustNew(t, pad, convolution, logarithm, relu, &nn.GlobalPool{Input: nn.Signal(10, 1), Kinds: []nn.Kind{nn.MaxPlus}})
	expected := nn.Counts{Weights: 2 * (3 + 1), Multiplications: 2 * 10, Additions: 2*(20+60) + 1, Shifts: 2*(10+30) + 2, Comparisons: 2 * (50 + 10 + 9)}
	if actual := nn.Chain(&nn.Ensemble{Members: []*nn.Network{member, member}}).Count(); actual != expected {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}
}
