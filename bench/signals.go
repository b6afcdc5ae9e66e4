package main

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// These are also in signals.py.
const signalWindows, signalClasses, signalBatchSize, signalBlocks = 1024, 10, 32, 4

// signals times one epoch of a depthwise-separable network with batch normalization, on random
// windows. Ours also rounds the weights at each step. The baselines only take steps, in floats.
func signals(s *trial) {
	for _, n := range []struct{ length, channels, stride, width int }{{64, 3, 1, 16}, {192, 4, 1, 36}, {1500, 8, 4, 64}} {
		work := fmt.Sprintf("an epoch, %d×%d, width %d", n.length, n.channels, n.width)
		if !s.isSelected(work) {
			continue
		}
		network := newSeparableNetwork(nn.Signal(n.length, n.channels), n.stride, n.width)
		trainer, err := train.NewTrainer(network, train.Config{
			Loss: train.CrossEntropy{}, Quantizer: train.PowerOfTwo{}, LearningRate: 0.001, WeightDecay: 0.01, Threads: s.threads,
		})
		must(err)
		trainer.Pass.Normalization = nn.Standardize
		windows := drawWindows(network.Inputs())
		runEpoch := func() {
			_, err := trainer.Run(context.Background(), windows, trainer.Steps+signalWindows/signalBatchSize, signalBatchSize)
			must(err)
		}
		newPythonBaseline := func(name string, isChannelsLast, isCompiled bool) baseline {
			return s.newPythonBaseline(name, "torch_epoch", n.length, n.channels, n.stride, n.width, isChannelsLast, isCompiled)
		}
		s.compare(work, 0, runEpoch, newPythonBaseline("PyTorch", false, false), newPythonBaseline("channels-last", true, false), newPythonBaseline("torch.compile", true, true))
	}
}

// newSeparableNetwork returns a convolution, depthwise-separable blocks and a pooled head, with weights of 0.
func newSeparableNetwork(shape nn.Shape, stride, width int) *nn.Network {
	network := &nn.Network{}
	add := func(op nn.Operator) { network.Operators, shape = append(network.Operators, op), op.OutputShape() }
	addConvolution := func(axis nn.Axis, groups int) {
		add(&nn.Convolution{Input: shape, Window: nn.Window{X: axis}, Kernel: nn.Grouped(nn.Linear, shape.Channels*axis.Size, width, groups, nil)})
	}
	addReLU := func() {
		add(&nn.Pointwise{Input: shape, Operator: nn.NewBias(make([]float32, width))})
		add(&nn.Pointwise{Input: shape, Operator: nn.Clamp(width, 0, nn.MinPlus.Zero())})
	}
	taps := max(9, 4*stride+1)
	add(&nn.Pad{Input: shape, Before: taps / 2, After: taps / 2, IsZero: true})
	addConvolution(nn.Axis{Size: taps, Stride: stride}, 1)
	for range signalBlocks {
		add(&nn.Pool{Kind: nn.MaxPlus, Input: shape, Window: nn.Tile(1, 2)})
		addReLU()
		add(&nn.Pad{Input: shape, Before: 3, After: 3, IsZero: true})
		addConvolution(nn.Axis{Size: 7}, width)
		addConvolution(nn.Axis{Size: 1}, 1)
	}
	addReLU()
	add(&nn.GlobalPool{Input: shape, Kinds: []nn.Kind{nn.MaxPlus, nn.Linear}, Scale: 1 / float32(shape.Width)})
	add(nn.Dense(nn.Linear, 2*width, signalClasses, nil))
	add(nn.NewBias(make([]float32, signalClasses)))
	return network
}

// A windowSet is a [train.Dataset] that copies whole windows into a batch, as the baselines do.
type windowSet struct {
	inputs                    [][]float32
	targets                   []float32
	batchInputs, batchTargets []float32
}

func drawWindows(inputCount int) *windowSet {
	random, w := rand.New(rand.NewPCG(1, 1)), &windowSet{}
	for range signalWindows {
		window := make([]float32, inputCount)
		for i := range window {
			window[i] = float32(random.NormFloat64())
		}
		w.inputs, w.targets = append(w.inputs, window), append(w.targets, float32(random.IntN(signalClasses)))
	}
	return w
}

func (w *windowSet) Len() int                  { return len(w.inputs) }
func (w *windowSet) Target(row, _ int) float32 { return w.targets[row] }

func (w *windowSet) Load(batch *train.Examples, rows []int32) {
	w.batchInputs, w.batchTargets = w.batchInputs[:0], w.batchTargets[:0]
	for _, row := range rows {
		w.batchInputs, w.batchTargets = append(w.batchInputs, w.inputs[row]...), append(w.batchTargets, w.targets[row])
	}
	*batch = train.Examples{Inputs: nn.FromRows(len(w.inputs[0]), w.batchInputs), Targets: nn.FromRows(1, w.batchTargets)}
}
