package verify

import (
	"github.com/mmp/mmp/internal/interval"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// A relaxer applies [kernel.RelaxPairs] to the units of a tropical layer. A unit that selects the same
// input throughout the box keeps that input's form.
type relaxer struct {
	op        kernel.Op
	roundings []float32 // nil unless the network is a surrogate

	// By output: the layer's weights of the two arguments, and their factors in the last relaxation.
	weightsA, weightsB, factorsA, factorsB []float32

	// sentinelWeight is that of an argument that is never selected, since no value is as large.
	sentinelWeight float32
}

func newTropicalStep(l *nn.Layer, noise []unitNoise) affineStep {
	n := computeStride(l.Outputs)
	r := relaxer{kernel.Max, nil, make([]float32, n), make([]float32, n), make([]float32, n), make([]float32, n), float32(-4 * interval.Huge * getSign(l))}
	if l.Kind == nn.MinPlus {
		r.op = kernel.Min
	}
	if noise != nil {
		r.roundings = listRoundings(noise, l.Outputs)
	}
	if interval.FanIn(l) <= 2 && kernel.MaxAbs(l.Weights) < interval.Huge {
		// Short runs read a cache line of every row for a few units.
		if s := newPairsStep(l, r); len(s.runs) <= 1+l.Outputs/minDiagonalLength {
			return s
		}
	}
	return &selectionStep{relaxer: r, layer: l, first: newLevel(l.Outputs), next: newLevel(l.Outputs)}
}

// A pairRun is consecutive outputs whose first arguments are consecutive, as are their second ones.
type pairRun struct{ output, a, b, length int }

// relax computes a run of out from units of the levels a and b. It may overwrite the next few outputs. out may be a.
func (r *relaxer) relax(f *affineForms, out, a, b *level, run pairRun) {
	i, n := run.output, padLength(run.length)
	first, second := a.getCoefficients(run.a), b.getCoefficients(run.b)
	f.computeRanges(n, b, &first, &second)
	kernel.RelaxPairs(r.op,
		&kernel.Relaxation{
			Bases: out.forms.Data[i:], Errors: out.errors[i:], Magnitudes: out.magnitudes[i:], Noise: out.noise[i:],
			WeightsA: r.factorsA[i:], WeightsB: r.factorsB[i:],
		},
		&kernel.Operands{Bases: a.forms.Data[run.a:], Errors: a.errors[run.a:], Magnitudes: a.magnitudes[run.a:], Weights: r.weightsA[i:]},
		&kernel.Operands{Bases: b.forms.Data[run.b:], Errors: b.errors[run.b:], Magnitudes: b.magnitudes[run.b:], Weights: r.weightsB[i:]},
		f.lower[:n], f.upper)
	kernel.BlendColumns(new(out.getCoefficients(i)), &first, &second, r.factorsA[i:i+n], r.factorsB[i:])
}

// addRoundings adds the noise of a surrogate.
func (r *relaxer) addRoundings(out *level) {
	if n := padLength(out.size); r.roundings != nil {
		kernel.Affine(out.errors[:n], out.errors, 1+4*interval.Roundoff, 0) // for the rounding of these sums
		kernel.Affine(out.noise[:n], out.noise, 1+4*interval.Roundoff, 0)
		for _, bounds := range [...][]float32{out.errors, out.noise, out.magnitudes} {
			kernel.Axpy(bounds[:n], r.roundings, 1)
		}
	}
}

// A pairsStep is the [affineStep] of a tropical layer whose units have one or two entries.
type pairsStep struct {
	relaxer
	runs []pairRun
}

func newPairsStep(l *nn.Layer, r relaxer) *pairsStep {
	s := &pairsStep{relaxer: r}
	for i := range l.Outputs {
		indexes, weights := getRow(l, i)
		a, b := int(indexes[0]), int(indexes[len(indexes)-1])
		if s.weightsA[i], s.weightsB[i] = weights[0], s.sentinelWeight; len(weights) == 2 {
			s.weightsB[i] = weights[1]
		}
		if last := len(s.runs) - 1; last >= 0 && s.runs[last].a+s.runs[last].length == a && s.runs[last].b+s.runs[last].length == b {
			s.runs[last].length++
		} else {
			s.runs = append(s.runs, pairRun{i, a, b, 1})
		}
	}
	return s
}

func (s *pairsStep) forward(f *affineForms, out, in *level) {
	f.allocateForms(out)
	for _, run := range s.runs {
		s.relax(f, out, in, in, run)
	}
	s.addRoundings(out)
}

func (s *pairsStep) backward(f *affineForms, dx, dy *matrix) {
	for _, run := range s.runs {
		addScaledColumns(dx, dy, run.a, run.output, s.factorsA[run.output:][:run.length], f.scratch)
		addScaledColumns(dx, dy, run.b, run.output, s.factorsB[run.output:][:run.length], f.scratch)
	}
}
