package train

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// BatchNormalization is the [Hook] that normalizes the input of each pointwise bias during training,
// and leaves no multiplication in the network.
//
// For the first 70% of the schedule each channel is standardized. Meanwhile a factor on its row of
// the preceding linear convolution, applied before rounding, drives its deviation to 1. After that
// only the mean is subtracted, as it is throughout if some bias has no such convolution.
//
// Between steps, the biases include a running average of the means.
// The convolutions are frozen for the last 2%, since one change of a rounded weight can move a mean.
type BatchNormalization struct{}

const (
	standardizedFraction = 0.7
	unfrozenFraction     = 0.98
	deviationExponent    = -0.05 // each step multiplies a row's factor by this power of its deviation
	meanMomentum         = 0.05
)

// Attach implements [Hook].
func (BatchNormalization) Attach(t *Trainer) error {
	var kernelParameter *Parameter // of the latest linear convolution, if the operators since then keep its channels apart
	index, canStandardize := 0, true
	for i, op := range t.Network.Body() {
		parameterCount := len(nn.Chain(op).Parameters())
		switch op := op.(type) {
		case *nn.Ensemble:
			return fmt.Errorf("BatchNormalization needs a network without an ensemble, but layer %d is one", t.Network.Encoder+i)
		case *nn.Pool:
		case *nn.Convolution:
			if p := t.Parameters[index]; op.Kernel.Kind == nn.Linear {
				t.On(BeforeForward, func() { p.Frozen = p.Frozen || t.Progress >= unfrozenFraction })
				kernelParameter = p
			} else if op.Kernel.Groups != op.Input.Channels || op.Kernel.Outputs != op.Input.Channels {
				kernelParameter = nil
			}
		case *nn.Pointwise:
			if parameterCount > 0 {
				normalizeBias(t, index, kernelParameter)
				canStandardize = canStandardize && kernelParameter != nil
			}
			kernelParameter = nil
		default:
			kernelParameter = nil
		}
		index += parameterCount
	}
	t.On(BeforeForward, func() {
		if t.Pass.Normalization = nn.SubtractMean; canStandardize && t.Progress < standardizedFraction {
			t.Pass.Normalization = nn.Standardize
		}
	})
	t.On(AfterUpdate, func() { t.Pass.Normalization = nn.NoNormalization })
	return nil
}

// normalizeBias tracks the statistics of the bias that is parameter index. kernelParameter may be nil.
func normalizeBias(t *Trainer, index int, kernelParameter *Parameter) {
	bias := t.Parameters[index]
	means := t.AddTensor(make([]float32, len(bias.Values)))
	frozenSteps := t.AddTensor([]float32{0})
	factors := t.AddTensor(slices.Repeat([]float32{1}, len(bias.Values)))
	bias.Values, bias.Quantizer = slices.Clone(bias.Values), meanSubtractor{means}
	if kernelParameter != nil {
		kernelParameter.Quantizer = rowScaler{kernelParameter.Layer, factors, kernelParameter.Quantizer}
	}
	t.On(BeforeForward, func() { copy(bias.Layer.Weights, bias.Values) })
	t.On(AfterBackward, func() {
		batchMeans, deviations := t.Pass.Statistics(index)
		momentum := max(meanMomentum, 1/float32(t.Steps+1))
		if t.Progress >= unfrozenFraction {
			frozenSteps.Values[0]++
			momentum = 1 / frozenSteps.Values[0]
		}
		for c, mean := range batchMeans {
			if means.Values[c] += momentum * (mean - means.Values[c]); t.Pass.Normalization == nn.Standardize {
				const maxFactor = 16 // a constant channel must not take the range of the layer's weights
				factors.Values[c] = min(factors.Values[c]*float32(math.Pow(float64(deviations[c]), deviationExponent)), maxFactor)
			}
		}
	})
}

// A meanSubtractor is the [Quantizer] that folds running means into a bias.
type meanSubtractor struct{ means *Tensor }

func (q meanSubtractor) Quantize(weights, values []float32, _ int) {
	copy(weights, values)
	kernel.Axpy(weights, q.means.Values, -1)
}

// A rowScaler is the [Quantizer] that multiplies each row of a layer by a factor, before next rounds it.
type rowScaler struct {
	layer   *nn.Layer
	factors *Tensor
	next    Quantizer // may be nil
}

func (q rowScaler) Quantize(weights, values []float32, threads int) {
	for i, factor := range q.factors.Values {
		start, end := q.layer.Span(i)
		kernel.Affine(weights[start:end], values[start:end], factor, 0)
	}
	if q.next != nil {
		q.next.Quantize(weights, weights, threads)
	}
}
