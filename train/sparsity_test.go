package train_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

func newTwoBlockNetwork() *nn.Network {
	return must(nn.New(
		nn.Dense(nn.Linear, 4, 32, nil), nn.Grouped(nn.MaxPlus, 32, 16, 16, nil),
		nn.Dense(nn.Linear, 16, 16, nil), nn.Grouped(nn.MaxPlus, 16, 8, 8, nil),
		nn.Dense(nn.Linear, 8, 1, nil), nn.NewBias(make([]float32, 1)),
	))
}

func computeRidge(a, b float32) float32 { return a - max(b, 0) }

// countMagnitudes returns how many weights of each magnitude a row has.
func countMagnitudes(l *nn.Layer, row int) map[float32]int {
	counts := map[float32]int{}
	for _, w := range l.Entries(row) {
		counts[max(w, -w)]++
	}
	return counts
}

func TestSparsityReachesItsFanIns(t *testing.T) {
	fanIns := []int{2, 5, 6}
	for name, c := range map[string]struct {
		quantizer train.Quantizer
		isUniform bool
	}{
		"float": {}, "7 levels": {quantizer: train.PowerOfTwo{}}, "3 levels": {quantizer: train.PowerOfTwo{Levels: 3}},
		"uniform": {train.PowerOfTwo{Levels: train.UniformLevels}, true},
	} {
		trainer := must(train.NewTrainer(newTwoBlockNetwork(), train.Config{
			Quantizer: c.quantizer, Seed: 1, Hooks: []train.Hook{train.Sparsity{FanIns: fanIns, IsUniform: c.isUniform}, train.Damping{Strength: 2}},
		}))
		if loss := must(trainer.Run(t.Context(), newExamples(300, computeRidge), 1500, 32)); loss > 0.03 {
			t.Errorf("%s: final loss %v, expected at most 0.03", name, loss)
		}
		for k, l := range slices.DeleteFunc(trainer.Network.Parameters(), func(l *nn.Layer) bool { return !train.IsDenseLinear(l) }) {
			if actual := train.MeasureFanIn(l); actual > fanIns[k] || actual < fanIns[k] && k < 2 {
				t.Errorf("%s: layer %d has a fan-in of %d, expected %d", name, k, actual, fanIns[k])
			}
			for row := 1; c.isUniform && row < l.Outputs; row++ {
				if actual, expected := countMagnitudes(l, row), countMagnitudes(l, 0); !maps.Equal(actual, expected) || len(actual) > train.UniformLevels {
					t.Errorf("layer %d, row %d has the magnitudes %v, expected %v", k, row, actual, expected)
				}
			}
		}
		if count := trainer.Network.Count().Multiplications; c.quantizer != nil && count > 0 {
			t.Errorf("%s: %d multiplications", name, count)
		}
	}
}

func TestSparsityKeepsTheLargestLatentValues(t *testing.T) {
	layer := nn.Dense(nn.Linear, 4, 2, []float32{1, 0, 2, 0, 0, 3, 0, 4})
	trainer := must(train.NewTrainer(nn.Chain(layer), train.Config{Hooks: []train.Hook{train.Sparsity{FanIns: []int{2}}}}))
	state := trainer.State()
	state.Tensors[0].Values = []float32{1, -5, 2, 3, 2, 2, -2, 0} // pruned weights return, and the lowest index wins a tie
	if err := trainer.Restore(state); err != nil {
		t.Fatal(err)
	}
	if expected := []float32{0, -5, 0, 3, 2, 2, 0, 0}; !slices.Equal(layer.Weights, expected) {
		t.Errorf("weights %v, expected %v", layer.Weights, expected)
	}
}

func TestSparsityCombinesWithConstraintsAndRestoresExactly(t *testing.T) {
	const stepCount, batchSize = 800, 32
	data, groups := newExamples(300, computeRidge), []int{0, 1, 2, 3}
	trends := []verify.Trend{verify.Increasing, verify.Decreasing, verify.Constant, verify.Constant}
	newTrainer := func(threads int) *train.Trainer {
		return must(train.NewTrainer(newTwoBlockNetwork(), train.Config{
			Quantizer: train.PowerOfTwo{Levels: train.UniformLevels}, Seed: 7, Threads: threads,
			Hooks: []train.Hook{
				train.InputGains{Groups: groups}, train.Sparsity{FanIns: []int{3, 4, 6}, IsUniform: true}, train.Damping{Strength: 2},
				train.PruneInputs{Groups: groups, Count: 2}, train.Monotone{Trends: trends},
			},
		}))
	}
	whole := newTrainer(1)
	if loss := must(whole.Run(t.Context(), data, stepCount, batchSize)); loss > 0.05 {
		t.Errorf("final loss %v, expected at most 0.05", loss)
	}
	if actual := verify.Trends(whole.Network, 0); !slices.Equal(actual, trends) {
		t.Errorf("trends %v, expected %v", actual, trends)
	}
	for _, pauseStep := range []int{200, 600} { // while the fan-ins fall, and once the scales are constant
		assertResumesTo(t, whole, newTrainer(2), newTrainer(1), data, pauseStep, batchSize)
	}
}

func TestDampingMovesLatentValuesToTheirLevels(t *testing.T) {
	measureResidual := func(strength float32) (sum float32) {
		trainer := must(train.NewTrainer(newTwoBlockNetwork(), train.Config{Quantizer: train.PowerOfTwo{Levels: 3}, Seed: 1, Hooks: []train.Hook{train.Damping{Strength: strength}}}))
		must(trainer.Run(t.Context(), newExamples(300, computeRidge), 3000, 32))
		for _, p := range trainer.Parameters {
			for index, value := range p.Values {
				sum += (value - p.Layer.Weights[index]) * (value - p.Layer.Weights[index])
			}
		}
		return sum
	}
	if damped, undamped := measureResidual(2), measureResidual(0); !(damped < undamped/2) {
		t.Errorf("squared distance %v from the levels with damping, and %v without", damped, undamped)
	}
}

func TestLassoZeroesOnlyIrrelevantInputs(t *testing.T) {
	data := newExamples(2000, func(a, b float32) float32 { return 2*a - b })
	for row, noise := range drawBatch(2000, 1, rand.New(rand.NewPCG(5, 6)).NormFloat64).ColumnMajor() {
		data.Targets.Set(row, 0, data.Targets.At(row, 0)+noise/4)
	}
	for hook, expectsZeros := range map[train.Lasso]bool{{First: 0.7}: true, {Others: 0.7}: false} {
		layer := nn.Dense(nn.Linear, 4, 1, []float32{0.5, 0.5, 0.5, -0.5})
		trainer := must(train.NewTrainer(nn.Chain(layer), train.Config{Seed: 1, Hooks: []train.Hook{hook}}))
		must(trainer.Run(t.Context(), data, 2000, 32))
		if w := layer.Weights; math.Abs(float64(w[0]-2)) > 0.2 || math.Abs(float64(w[1]+1)) > 0.2 || (w[2] == 0) != expectsZeros || (w[3] == 0) != expectsZeros {
			t.Errorf("%+v: weights %v, expected about [2 -1 0 0], with exact zeros: %v", hook, w, expectsZeros)
		}
	}
}

func TestSparsitySettingsAreValidated(t *testing.T) {
	for _, c := range []struct {
		hook     train.Hook
		expected string
	}{
		{train.Sparsity{FanIns: []int{2, 2}}, "each of the 3 dense linear layers"},
		{train.Sparsity{FanIns: []int{2, 0, 2}}, "must have a value >= 1"},
		{train.Sparsity{FanIns: []int{2, 2, 2}, IsUniform: true}, "PowerOfTwo{Levels: 3}"},
		{train.Damping{Strength: -1}, "Damping.Strength must be >= 0"},
		{train.Lasso{First: -1}, "must be >= 0, got -1 and 0"},
		{train.Lasso{Others: -1}, "must be >= 0, got 0 and -1"},
	} {
		if _, err := train.NewTrainer(newTwoBlockNetwork(), train.Config{Hooks: []train.Hook{c.hook}}); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%+v: error %v, expected %q", c.hook, err, c.expected)
		}
	}
}
