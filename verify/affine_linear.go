package verify

import (
	"github.com/mmp/mmp/internal/interval"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// A linearStep is the [affineStep] of a linear layer.
type linearStep struct {
	weights    *blockMatrix
	roundings  []float32 // the noise that does not depend on the box
	tolerances []float32 // the rest, relative to Σ |weight|·magnitude
	errorScale float32   // allows for the rounding of Σ |weight|·error
}

// newLinearStep takes a sparse layer that stores no zeros.
func newLinearStep(l *nn.Layer, noise []unitNoise, tracker *sourceTracker) *linearStep {
	tolerances := make([]float32, padLength(l.Outputs))
	for i := range l.Outputs {
		// Two sums are rounded: the network's, and that of the forms. A weight of 0 rounds nothing.
		start, end := l.Span(i)
		gamma := interval.Gamma(end - start)
		tolerances[i] = float32(2 * gamma / (1 - gamma))
	}
	return &linearStep{newBlockMatrix(l, tracker), listRoundings(noise, l.Outputs), tolerances, 1 + kernel.MaxAbs(tolerances)}
}

func (s *linearStep) forward(f *affineForms, out, in *level) {
	f.allocateForms(out)
	s.weights.multiplyForms(&out.forms, in, f.sourceRows)
	s.weights.multiplyMagnitudes(&out.errorsAndMagnitudes, &in.errorsAndMagnitudes)

	n := padLength(out.size)
	errors, noise, magnitudes := out.errors[:n], out.noise[:n], out.magnitudes[:n]
	kernel.Mul(noise, magnitudes, s.tolerances)
	kernel.Axpy(noise, s.roundings, 1)
	kernel.Affine(errors, errors, s.errorScale, 0)
	kernel.Axpy(errors, noise, 1)

	f.computeLevelRanges(out)
	kernel.Abs(magnitudes, out.forms.Data)
	kernel.Axpy(magnitudes, f.upper, 1)
	kernel.Axpy(magnitudes, f.lower, -1)
	kernel.Axpy(magnitudes, errors, 1)
}

func (s *linearStep) backward(f *affineForms, dx, dy *matrix) {
	s.weights.addTransposedProduct(dx, dy, f.scratch)
}
