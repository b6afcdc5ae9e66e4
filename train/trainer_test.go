package train_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newExamples returns rows of four normal inputs, whose target is computed from the first two.
func newExamples(rows int, computeTarget func(a, b float32) float32) train.Examples {
	e := train.Examples{Inputs: drawBatch(rows, 4, rand.New(rand.NewPCG(3, 4)).NormFloat64), Targets: nn.NewBatch(rows, 1)}
	for r := range rows {
		e.Targets.Set(r, 0, computeTarget(e.Inputs.At(r, 0), e.Inputs.At(r, 1)))
	}
	return e
}

func newTypeI(outputs int) *nn.Network {
	return must(nn.New(nn.Dense(nn.Linear, 4, 12, nil), nn.Grouped(nn.MaxPlus, 12, 6, 6, nil), nn.Dense(nn.Linear, 6, outputs, nil), nn.NewBias(make([]float32, outputs))))
}

func newTypeII(outputs int) *nn.Network {
	return nn.Chain(nn.Dense(nn.Linear, 4, 8, nil), nn.Dense(nn.MinPlus, 8, 8, nil), nn.Dense(nn.MaxPlus, 8, outputs, nil))
}

func widenToBoxes(e train.Examples, width float32) train.Examples {
	upper := slices.Clone(e.Inputs.ColumnMajor())
	for i := range upper {
		upper[i] += width
	}
	e.Upper = nn.FromColumns(e.Inputs.Width(), upper)
	return e
}

// noUpdate is the optimizer that leaves every tensor as it is.
type noUpdate struct{}

func (noUpdate) Update(*train.Tensor, []float32, train.UpdateOptions) {}

func TestObjectiveGradientsMatchFiniteDifferences(t *testing.T) {
	const rows = 2 * train.ShardRows
	number := newExamples(rows, func(a, b float32) float32 { return a * b / 4 })
	twoClasses := newExamples(rows, func(a, _ float32) float32 { return float32(min(max(int(a+1), 0), 1)) })
	threeClasses := newExamples(rows, func(a, _ float32) float32 { return float32(min(max(int(a+1.5), 0), 2)) })
	for name, c := range map[string]struct {
		network *nn.Network
		config  train.Config
		batch   train.Examples
	}{
		"points":             {newTypeI(1), train.Config{}, number},
		"robust regression":  {newTypeI(1), train.Config{Loss: train.HuberLoss(1)}, widenToBoxes(number, 0.2)},
		"robust two classes": {newTypeI(1), train.Config{Loss: train.CrossEntropy{}}, widenToBoxes(twoClasses, 0.2)},
		"robust margins":     {newTypeI(3), train.Config{Loss: train.CrossEntropy{}}, widenToBoxes(threeClasses, 0.2)},
		"robust, annealed and scaled": {
			newTypeII(3), train.Config{Loss: train.CrossEntropy{}, LogitScale: 2, Hooks: []train.Hook{train.Annealing{}}}, widenToBoxes(threeClasses, 0.2),
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.config.Optimizer = noUpdate{}
			trainer := must(train.NewTrainer(c.network, c.config))
			evaluate := func() float32 { return must(trainer.Step(c.batch, 0.1)) }
			for _, p := range trainer.Parameters {
				evaluate()
				assertGradient(t, p.Values, slices.Clone(p.Gradient), func() float32 {
					copy(p.Layer.Weights, p.Values)
					return evaluate()
				})
				copy(p.Layer.Weights, p.Values)
			}
		})
	}
}

func TestWorstScoresAreNoBetterThanThoseOfCorners(t *testing.T) {
	boxes := widenToBoxes(newExamples(200, func(a, _ float32) float32 { return a }), 0.3)
	trainer := must(train.NewTrainer(newTypeI(1), train.Config{}))
	worst := must(trainer.PredictWorst(boxes))
	for _, corner := range []nn.Batch{boxes.Inputs, boxes.Upper} {
		for r, score := range trainer.Predict(corner).ColumnMajor() {
			if target := boxes.Target(r, 0); math.Abs(float64(score-target)) > math.Abs(float64(worst.At(r, 0)-target)) {
				t.Fatalf("row %d: score %v at a corner is worse than the worst score %v", r, score, worst.At(r, 0))
			}
		}
	}
}

func TestHooksCombineAndRestoreExactly(t *testing.T) {
	data := newExamples(300, func(a, b float32) float32 { return a - max(b, 0) })
	groups, trends := []int{0, 1, 2, 3}, []verify.Trend{verify.Increasing, verify.Decreasing, verify.Constant, verify.Constant}
	newTrainer := func(threads int) *train.Trainer {
		return must(train.NewTrainer(newTypeII(1), train.Config{
			Quantizer: train.PowerOfTwo{}, Seed: 7, Threads: threads,
			Hooks: []train.Hook{
				train.InputGains{Groups: groups}, train.Prototypes{Data: data}, train.Annealing{}, train.Normalization{Data: data, Interval: 50},
				train.PruneUnselected{MinRows: 300}, train.PruneInputs{Groups: groups, Count: 2}, train.Monotone{Trends: trends},
			},
		}))
	}
	const stepCount, batchSize = 600, 32
	whole, first, second := newTrainer(1), newTrainer(2), newTrainer(1)
	if loss := must(whole.Run(t.Context(), data, stepCount, batchSize)); loss > 0.05 {
		t.Errorf("final loss %v, expected at most 0.05", loss)
	}
	expected := []verify.Trend{verify.Increasing, verify.Decreasing, verify.Constant, verify.Constant}
	if actual, counts := verify.Trends(whole.Network, 0), whole.Network.Count(); !slices.Equal(actual, expected) || counts.Multiplications > 0 || counts.Weights > 16+64 {
		t.Errorf("trends %v and counts %+v, expected %v, no multiplications and pruned weights", actual, counts, expected)
	}
	assertResumesTo(t, whole, first, second, data, 250, batchSize)
}

// assertResumesTo trains first for pauseStep steps and second from its state, and expects the network of whole.
func assertResumesTo(t *testing.T, whole, first, second *train.Trainer, data train.Examples, pauseStep, batchSize int) {
	t.Helper()
	var batch train.Examples
	for first.Steps < pauseStep {
		data.Load(&batch, first.SampleRows(data.Len(), batchSize))
		must(first.Step(batch, (float64(first.Steps)+0.5)/float64(whole.Steps)))
	}
	if err := second.Restore(first.State()); err != nil {
		t.Fatal(err)
	}
	if must(second.Run(t.Context(), data, whole.Steps, batchSize)); !reflect.DeepEqual(second.Network, whole.Network) {
		t.Errorf("a trainer restored at step %d ends at another network", pauseStep)
	}
}

func TestTrainerFitsEveryOperatorWithEveryOptimizer(t *testing.T) {
	data := newExamples(200, func(a, b float32) float32 { return max(a, b) })
	for name, config := range map[string]train.Config{"AdamW": {}, "SGD": {Optimizer: train.SGD{Momentum: 0.9}, Schedule: train.ConstantRate}} {
		convolution := &nn.Convolution{Input: nn.Shape{Height: 1, Width: 4, Channels: 1}, Window: nn.Window{X: nn.Axis{Size: 2}}, Kernel: nn.Dense(nn.Linear, 2, 4, nil)}
		member := must(nn.New(convolution, nn.Grouped(nn.MaxPlus, 12, 6, 6, nil), nn.Dense(nn.Linear, 6, 1, nil)))
		net := must(nn.New(nn.Clamp(4, -5, 5), &nn.Ensemble{Members: []*nn.Network{member, newTypeI(1)}}))
		if loss := must(must(train.NewTrainer(net, config)).Run(t.Context(), data, 600, 50)); loss > 0.01 {
			t.Errorf("%s: final loss %v, expected at most 0.01", name, loss)
		}
	}
}

func TestLayoutOfExamplesDoesNotMatter(t *testing.T) {
	byColumn := newExamples(50, func(a, b float32) float32 { return a * b })
	byRow := byColumn
	byRow.Inputs = nn.FromRows(4, byColumn.Inputs.RowMajor())
	networks := [2]*nn.Network{newTypeI(1), newTypeI(1)}
	for i, batch := range []train.Examples{byColumn, byRow} {
		must(must(train.NewTrainer(networks[i], train.Config{})).Step(batch, 0.5))
	}
	if !reflect.DeepEqual(networks[0], networks[1]) {
		t.Error("the two layouts give different weights")
	}
}

func TestInvalidBatchesAreRejected(t *testing.T) {
	valid := newExamples(8, func(float32, float32) float32 { return 1 })
	for expected, change := range map[string]func(*train.Examples){
		"Inputs has no rows":   func(e *train.Examples) { *e = train.Examples{} },
		"Inputs has 8 columns": func(e *train.Examples) { e.Inputs = nn.NewBatch(4, 8) },
		"Targets is 8×3":       func(e *train.Examples) { e.Targets = nn.NewBatch(8, 3) },
		"Weights has 1":        func(e *train.Examples) { e.Weights = []float32{1} },
		"Upper is 7×4":         func(e *train.Examples) { e.Upper = nn.NewBatch(7, 4) },
		"below 3, got 3":       func(e *train.Examples) { e.Targets = drawBatch(8, 1, func() float64 { return 3 }) },
		"below 3, got NaN":     func(e *train.Examples) { e.Targets = drawBatch(8, 1, math.NaN) },
	} {
		batch := valid
		change(&batch)
		if _, err := must(train.NewTrainer(newTypeI(3), train.Config{Loss: train.CrossEntropy{}})).Step(batch, 0); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error %v, expected %q", err, expected)
		}
	}
	if _, err := must(train.NewTrainer(newTypeI(1), train.Config{LearningRate: 1e30})).Run(t.Context(), valid, 50, 8); !errors.Is(err, train.ErrDiverged) {
		t.Errorf("error %v, expected ErrDiverged", err)
	}
}

func TestZeroLayersAreInitializedBesideOthers(t *testing.T) {
	net := newTypeI(1)
	net.Parameters()[3].Weights[0] = 0.5
	data := newExamples(100, func(a, b float32) float32 { return max(a, b) })
	trainer := must(train.NewTrainer(net, train.Config{}))
	if bias := net.Parameters()[3].Weights[0]; bias != 0.5 {
		t.Errorf("the bias is %v, expected 0.5", bias)
	}
	if loss := must(trainer.Run(t.Context(), data, 300, 50)); loss > 0.02 {
		t.Errorf("final loss %v, expected at most 0.02", loss)
	}
	if _, err := trainer.Run(t.Context(), data, 300, 50); err == nil {
		t.Error("no error for a run with no steps left")
	}
}

func TestConfigIsValidated(t *testing.T) {
	type embedding struct{ train.CrossEntropy }
	data := newExamples(20, func(float32, float32) float32 { return 1 })
	for _, loss := range []train.Loss{&train.CrossEntropy{}, embedding{}} {
		trainer := must(train.NewTrainer(newTypeII(2), train.Config{Loss: loss, Hooks: []train.Hook{train.Prototypes{Data: data}}}))
		must(trainer.Step(widenToBoxes(data, 0.1), 0.5))
	}
	for expected, config := range map[string]train.Config{
		"ClassWeights needs 2": {Loss: train.CrossEntropy{ClassWeights: []float32{1}}},
		"Levels must be":       {Quantizer: train.PowerOfTwo{Levels: -1}},
		"LearningRate":         {LearningRate: -1},
		"Upper is below":       {Hooks: []train.Hook{train.Normalization{Data: widenToBoxes(data, -1)}}},
	} {
		if _, err := train.NewTrainer(newTypeII(1), config); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error %v, expected %q", err, expected)
		}
	}
}
