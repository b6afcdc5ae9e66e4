package search

import (
	"math/rand/v2"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/internal/preprocess"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// A signalEncoder is the frozen head of a convolutional network. The trainers of every fold share it.
type signalEncoder struct {
	operators []nn.Operator
	output    nn.Shape
}

func (d *dataset) isSignal() bool { return d.Schema.Signal != nil }

func (d *dataset) getSignalShape() nn.Shape {
	return nn.Signal(d.Schema.Signal.Length, len(d.Schema.Signal.Channels))
}

// getSignalEncoder returns the encoder that derives the given channels, fitting it at the first call.
func (d *dataset) getSignalEncoder(inputs train.SignalInputs) *signalEncoder {
	return loadOrCompute(&d.encoders, inputs, func() *signalEncoder {
		b := &preprocess.SignalBuilder{Shape: d.getSignalShape(), Windows: d.sampleWindows(d.rows)}
		switch inputs {
		case train.Differences:
			b.AddDifferences()
		case train.Logarithms:
			b.AddDifferences()
			b.AddLogarithms(true)
		case train.FilterBank:
			b.AddFilterBank()
		}
		b.AddScaling(inputs == train.FilterBank)
		return &signalEncoder{b.Operators, b.Shape}
	})
}

// sampleWindows returns some of the rows, encoded, for fitting fixed operators.
func (d *dataset) sampleWindows(rows []int32) nn.Batch {
	const maxRowCount, minRowCount, maxCellCount = 96, 24, 1 << 17
	return new(windowLoader).load(d, sampleRows(rows, min(maxRowCount, max(maxCellCount/d.width, minRowCount))), train.Signal{}, nil)
}

// A windowLoader turns rows into batches of windows.
type windowLoader struct{ window, gathered []float32 }

// load returns the rows, distorted as settings says. They are valid until the next call.
func (l *windowLoader) load(d *dataset, rows []int32, settings train.Signal, rng *rand.Rand) nn.Batch {
	l.window, l.gathered = kernel.Resize(l.window, d.width), kernel.Resize(l.gathered, d.width*len(rows))
	for i, row := range rows {
		dst := l.gathered[i*d.width:][:d.width]
		if !settings.IsAugmented() {
			d.encoded.Encode(dst, int(row))
			continue
		}
		d.encoded.Encode(l.window, int(row))
		preprocess.DistortSignal(dst, l.window, len(d.Schema.Signal.Channels), settings.Shift, settings.Warp, rng)
	}
	return nn.FromRows(d.width, l.gathered)
}

func newFrozenPass(operators []nn.Operator) *nn.Pass {
	return nn.NewPass(&nn.Network{Operators: operators, Encoder: len(operators)})
}

// A convolutionModel trains a convolutional network on the outputs of a [signalEncoder].
type convolutionModel struct {
	*recipeTrainer
	encoder          *signalEncoder
	encoderPass      *nn.Pass
	loader           windowLoader
	targets, weights []float32
}

// attachConvolutionModel builds the body that t trains, and completes config for it.
func attachConvolutionModel(t *recipeTrainer, config *train.Config) (*nn.Network, error) {
	d, e := t.dataset, t.dataset.getSignalEncoder(t.recipe.Signal.Inputs)
	t.model = &convolutionModel{recipeTrainer: t, encoder: e, encoderPass: newFrozenPass(e.operators)}
	config.Hooks = []train.Hook{train.BatchNormalization{}}
	config.Initializer = func(body *nn.Network, rng *rand.Rand) {
		train.RandomNormal(body, rng)
		d.initializeHead(body, 0.3, t.rows)
	}
	return buildSignalBody(t.recipe.Layers, e.output, d.outputCount)
}

func (m *convolutionModel) loadBatch(rows []int32, _ float64) (batch train.Examples) {
	batch.Inputs = m.encode(m.loader.load(m.dataset, rows, m.recipe.Signal, m.Rand))
	batch.Targets, batch.Weights = m.dataset.gatherTargets(&m.targets, &m.weights, rows)
	return batch
}

func (m *convolutionModel) loadInputs(rows []int32) nn.Batch {
	return m.encode(m.loader.load(m.dataset, rows, train.Signal{}, nil))
}

// encode runs the encoder on the threads that the trainer has now.
func (m *convolutionModel) encode(windows nn.Batch) nn.Batch {
	m.encoderPass.Threads = m.Pass.Threads
	return m.encoderPass.Forward(windows)
}

func (m *convolutionModel) copyNetwork() *nn.Network {
	net := (&nn.Network{Operators: slices.Concat(m.encoder.operators, m.Network.Operators), Encoder: len(m.encoder.operators)}).Clone()
	net.ScaleOutputs(m.getOutputScale())
	return net
}
