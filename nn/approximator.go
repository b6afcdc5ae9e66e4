package nn

import (
	"errors"
	"fmt"
	"math"

	"github.com/mmp/mmp/internal/kernel"
)

// Signs returns the linear layer [k·x, −k·x]. It only copies and negates if k
// is 1, and shifts if k is another power of two.
func Signs(inputs int, k float32) *Layer {
	rows := make([][]Entry, 2*inputs)
	for j := range inputs {
		rows[j], rows[inputs+j] = []Entry{{j, k}}, []Entry{{j, -k}}
	}
	return Sparse(Linear, inputs, rows)
}

// Approximator returns the LMM of the paper's universal approximation theorem
// for a function g, given its values at some samples:
//
//	ĝ(x) = max over samples s of g(s) − k·‖x − s‖∞
//
// If g has the Lipschitz constant k in the norm ‖·‖∞, then ĝ equals g at the
// samples and is within [ApproximatorBound] of it elsewhere. A k below
// [SteepestSlope] is invalid, and ĝ then lies above g at some samples.
func Approximator(samples [][]float32, values []float32, k float32) (*Network, error) {
	checkSamples(samples, values)
	if len(samples) == 0 {
		return nil, errors.New("an approximator needs at least one sample")
	}
	if !(k > 0 && k <= math.MaxFloat32) {
		return nil, fmt.Errorf("the Lipschitz constant k must be finite and > 0, got %v", k)
	}
	signs := Signs(len(samples[0]), k)
	var activations []float32
	for s, sample := range samples {
		f := signs.Apply(sample)
		if !(max(kernel.MaxAbs(f), kernel.MaxAbs(values[s:s+1])) <= math.MaxFloat32) {
			return nil, fmt.Errorf("sample %d is not finite: %v has the value %v", s, sample, values[s])
		}
		activations = append(activations, f...)
	}
	mins, maxes := newPrototypeLayers(len(samples), activations, values)
	return New(signs, mins, maxes)
}

// ApproximatorBound returns 2·k·delta, the maximum error of an [Approximator] of
// slope k at a point within delta of a sample.
func ApproximatorBound(k, delta float32) float32 { return 2 * k * delta }

// SteepestSlope returns the largest |g(s) − g(t)| / ‖s − t‖∞ between samples.
// It is only a lower bound on the Lipschitz constant of g, which may be steeper
// between them. It is +∞ if equal samples have different values.
func SteepestSlope(samples [][]float32, values []float32) float32 {
	checkSamples(samples, values)
	var steepest float32
	for s, a := range samples {
		for t, b := range samples[:s] {
			var distance float32
			for j := range a {
				distance = max(distance, a[j]-b[j], b[j]-a[j])
			}
			if difference := values[s] - values[t]; difference != 0 {
				steepest = max(steepest, max(difference, -difference)/distance)
			}
		}
	}
	return steepest
}

func checkSamples(samples [][]float32, values []float32) {
	if len(samples) != len(values) {
		panic(fmt.Sprintf("nn: %d samples and %d values", len(samples), len(values)))
	}
	for s, sample := range samples {
		if len(sample) != len(samples[0]) {
			panic(fmt.Sprintf("nn: sample %d has %d values, and the first has %d", s, len(sample), len(samples[0])))
		}
	}
}

// newPrototypeLayers returns a min-plus layer whose unit s is 0 at the activations of sample s,
// and a max-plus layer that raises each unit to its sample's values. Both
// arguments have a row for each sample; it reuses the memory of activations.
func newPrototypeLayers(samples int, activations, values []float32) (mins, maxes *Layer) {
	for index, f := range activations {
		activations[index] = -f
	}
	outputs := len(values) / samples
	maxes = Dense(MaxPlus, samples, outputs, nil)
	kernel.Transpose(kernel.View(outputs, samples, maxes.Weights), kernel.View(samples, outputs, values))
	return Dense(MinPlus, len(activations)/samples, samples, activations), maxes
}
