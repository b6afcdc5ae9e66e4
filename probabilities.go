package mmp

import (
	"cmp"
	"math"
	"slices"

	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/metrics"
)

// Probabilities returns the probability of each class, given one row's scores.
// It reuses the memory of dst, which may be nil. A multilabel model gives the
// sigmoid of each score, so its probabilities need not sum to 1. Without
// [Model.HasProbabilities] the result is empty.
//
// A model from [Model.Integer] gives exactly the probabilities of the exported C,
// which are multiples of 2^−[fixed.ProbabilityShift] and can be 0.
func (m *Model) Probabilities(dst, scores []float64) []float64 {
	m.checkScores(scores)
	if softmax := m.Softmax(); softmax != nil {
		return appendFixedProbabilities(dst[:0], softmax, scores)
	}
	if m.Multilabel {
		dst = dst[:0]
		for output, score := range scores {
			dst = append(dst, 1/(1+math.Exp(-m.dequantize(output, score)/m.getTemperature())))
		}
		return dst
	}
	dst = m.logProbabilities(dst, scores)
	for i, p := range dst {
		dst[i] = math.Exp(p)
	}
	return dst
}

// logProbabilities is the logarithm of softmax(scores / temperature), in which
// a margin s counts as the two scores 0 and s. It uses floating point for
// an integer model too, so that the log loss is finite where fixed point gives 0.
func (m *Model) logProbabilities(dst, scores []float64) []float64 {
	switch {
	case len(m.Target.Classes) == 0 || m.Anomaly != nil:
		return dst[:0]
	case m.isMargin():
		dst = append(dst[:0], 0, m.dequantize(0, scores[0])+m.ScoreShift)
	default:
		dst = dst[:0]
		for output, s := range scores {
			dst = append(dst, m.dequantize(output, s))
		}
		for class, shift := range m.ClassShifts {
			dst[class] += shift
		}
	}
	maxLogit := slices.Max(dst)
	for i, s := range dst {
		dst[i] = (s - maxLogit) / m.getTemperature()
	}
	metrics.ApplyLogSoftmax(dst)
	return dst
}

func (m *Model) getTemperature() float64 { return cmp.Or(m.Temperature, 1) }

// Softmax returns the function from the outputs of [Model.Program] to probabilities in fixed point.
// It is nil if the model has no program or no probabilities.
func (m *Model) Softmax() *fixed.Softmax {
	if m.program == nil || !m.HasProbabilities() {
		return nil
	}
	m.softmax.Do(func() {
		calibration := fixed.Calibration{Temperature: m.getTemperature(), IsMultilabel: m.Multilabel}
		if m.isMargin() {
			calibration.Shifts = []float64{0, m.ScoreShift}
		} else if !m.Multilabel && len(m.ClassShifts) > 0 {
			calibration.Shifts = m.ClassShifts
		}
		m.softmax.Softmax = fixed.NewSoftmax(m.Outputs(), m.program.Exponents[0], calibration)
	})
	return m.softmax.Softmax
}

// appendFixedProbabilities appends the probabilities that the exported C gives for the integer scores of one row.
func appendFixedProbabilities(dst []float64, softmax *fixed.Softmax, scores []float64) []float64 {
	const stackCapacity = 64 // so that the usual model allocates nothing
	out := make([]int32, 0, stackCapacity)
	for _, score := range scores {
		out = append(out, int32(min(max(math.Round(score), math.MinInt32), math.MaxInt32)))
	}
	for _, p := range softmax.AppendProbabilities(make([]uint16, 0, stackCapacity), out) {
		dst = append(dst, math.Ldexp(float64(p), -fixed.ProbabilityShift))
	}
	return dst
}
