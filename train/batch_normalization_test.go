package train_test

import (
	"math"
	"slices"
	"testing"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

func TestBatchNormalizationFoldsIntoTheNetwork(t *testing.T) {
	const channels, stepCount, batchSize = 8, 600, 32
	data := newExamples(320, func(a, b float32) float32 { return max(a, b) })
	inputs := data.Inputs.ColumnMajor()
	for i := range inputs {
		inputs[i] = 50*inputs[i] + 200
	}
	newTrainer := func() *train.Trainer {
		shape := nn.Signal(3, channels)
		return must(train.NewTrainer(must(nn.New(
			&nn.Convolution{Input: nn.Signal(4, 1), Window: nn.Window{X: nn.Axis{Size: 2}}, Kernel: nn.Dense(nn.Linear, 2, channels, nil)},
			&nn.Pointwise{Input: shape, Operator: nn.NewBias(make([]float32, channels))},
			&nn.Pointwise{Input: shape, Operator: nn.Clamp(channels, 0, nn.MinPlus.Zero())},
			nn.Dense(nn.Linear, shape.Size(), 1, nil), nn.NewBias(make([]float32, 1)),
		)), train.Config{Quantizer: train.PowerOfTwo{}, Hooks: []train.Hook{train.BatchNormalization{}}, Seed: 1}))
	}
	whole := newTrainer()
	must(whole.Run(t.Context(), data, stepCount, batchSize))

	var squaredError, squaredActivation float64
	for row := range data.Len() {
		x := []float32{data.Inputs.At(row, 0), data.Inputs.At(row, 1), data.Inputs.At(row, 2), data.Inputs.At(row, 3)}
		squaredError += math.Pow(float64(whole.Network.Apply(x)[0]-data.Target(row, 0)), 2) / float64(data.Len())
		squaredActivation += math.Pow(float64(slices.Max(nn.Chain(whole.Network.Operators[:2]...).Apply(x))), 2) / float64(data.Len())
	}
	if squaredError > 0.05 || squaredActivation > 25 || whole.Network.Count().Multiplications > 0 {
		t.Errorf("mean squared error %v, mean squared activation %v and counts %+v", squaredError, squaredActivation, whole.Network.Count())
	}
	assertResumesTo(t, whole, newTrainer(), newTrainer(), data, 250, batchSize)
}
