package fixed

import (
	"math"
	"math/bits"
	"slices"
)

// ProbabilityShift is the number of fraction bits of a probability from a [Softmax].
const ProbabilityShift = 15

const (
	// stepFractionBits is the minimum number of fraction bits of a gap, in nats, after GapShift.
	stepFractionBits = 20

	// maxScaleBits limits the output units in one nat to 2^(maxScaleBits+1). At that scale the whole
	// range of int32 already spans less than 2^−18 nats.
	maxScaleBits = 50

	// maxCutoff bounds the gap, in nats, above which a weight is 0.
	maxCutoff = 32
)

// A Calibration describes how a network's scores become probabilities: softmax((scores + Shifts) / Temperature).
type Calibration struct {
	Temperature float64 // finite and > 0

	// Shifts is nil, or has a finite number for each class. A single score s counts as the two scores 0 and s.
	Shifts []float64

	// IsMultilabel gives each score its own sigmoid. Shifts must then be nil.
	IsMultilabel bool
}

// A Softmax maps the outputs of a [Program] to calibrated probabilities in fixed point, with only
// additions, shifts and comparisons. The exported C computes the same integers from its fields,
// which must not be changed.
//
// A probability is within 2^−12 of the exact one for up to 256 classes, and never falls as its own
// output rises. The classes with the highest logit round up and the others round down, so those
// are strictly the most probable.
type Softmax struct {
	// ClassCount is the number of logits in one softmax: 2 for a margin or a multilabel output.
	ClassCount   int
	IsMultilabel bool

	// The logit of class k is (score + 2^31)·2^LogitShift + Biases[k]. If all shifts are equal,
	// Biases is nil and LogitShift is 0, so that a logit has 32 bits.
	LogitShift int
	Biases     []uint64

	// A class's gap is the highest logit minus its own. Above MaxGap its weight is 0.
	MaxGap uint64

	// Subtracting Steps[i] from gap·2^GapShift multiplies the weight by 1 − 2^−(i+1). The steps hold
	// the temperature. They are rounded up, which makes the weight monotone in the gap.
	GapShift int
	Steps    [12]uint32

	// The weight of a gap of 0 is 2^(31−WeightShift), so that the sum of the weights is at most 2^31.
	WeightShift int
}

// NewSoftmax returns the softmax of outputCount outputs that are scores times 2^exponent.
func NewSoftmax(outputCount, exponent int, c Calibration) *Softmax {
	s := &Softmax{ClassCount: max(outputCount, 2), IsMultilabel: c.IsMultilabel}
	if c.IsMultilabel {
		s.ClassCount = 2
	}
	s.WeightShift = bits.Len(uint(s.ClassCount - 1))
	exponent = min(exponent, maxScaleBits-math.Ilogb(c.Temperature))
	s.quantizeShifts(c, exponent)

	unitsPerNat := max(math.Ldexp(c.Temperature, exponent+s.LogitShift), 0.5/maxCutoff)
	cutoff := math.Log(float64(s.ClassCount)) + ProbabilityShift*math.Ln2
	s.MaxGap = uint64(min(cutoff*unitsPerNat, 1<<63))
	s.GapShift = stepFractionBits - math.Ilogb(unitsPerNat)
	for i := range s.Steps {
		s.Steps[i] = uint32(math.Ceil(-math.Log1p(-math.Ldexp(1, -i-1)) * math.Ldexp(unitsPerNat, s.GapShift)))
	}
	return s
}

// quantizeShifts sets Biases and LogitShift, with as many fraction bits as keep a logit below 2^63.
func (s *Softmax) quantizeShifts(c Calibration, exponent int) {
	if c.Shifts == nil || slices.Min(c.Shifts) == slices.Max(c.Shifts) {
		return
	}
	// A class whose shift is this far below the highest has a weight of 0 for any outputs.
	maxDeficit := 1<<32 + maxCutoff*math.Ldexp(c.Temperature, exponent)
	highest := slices.Max(c.Shifts)
	computeDeficit := func(shift float64) float64 { return min(math.Ldexp(highest-shift, exponent), maxDeficit) }
	span := computeDeficit(slices.Min(c.Shifts))
	s.LogitShift = 61 - math.Ilogb(max(span, 1<<31))
	quantize := func(deficit float64) uint64 { return uint64(math.Round(math.Ldexp(deficit, s.LogitShift))) }
	for _, shift := range c.Shifts {
		s.Biases = append(s.Biases, quantize(span)-quantize(computeDeficit(shift)))
	}
}

// CountProbabilities returns the number of probabilities for a row of outputCount outputs.
func (s *Softmax) CountProbabilities(outputCount int) int { return max(outputCount, s.ClassCount) }

// AppendProbabilities appends the probabilities of one row, times 2^[ProbabilityShift], to dst.
// Any int32 is a valid output.
func (s *Softmax) AppendProbabilities(dst []uint16, out []int32) []uint16 {
	switch {
	case s.IsMultilabel:
		var pair [2]uint16
		for _, score := range out {
			dst = append(dst, s.appendSoftmax(pair[:0], []int32{0, score})[1])
		}
		return dst
	case len(out) == 1:
		return s.appendSoftmax(dst, []int32{0, out[0]})
	}
	return s.appendSoftmax(dst, out)
}

func (s *Softmax) appendSoftmax(dst []uint16, scores []int32) []uint16 {
	checkLengths("outputs", s.ClassCount, len(scores))
	var highest, sum uint64
	for k := range scores {
		highest = max(highest, s.computeLogit(scores, k))
	}
	for k := range scores {
		sum += s.computeWeight(highest - s.computeLogit(scores, k))
	}
	for k := range scores {
		gap := highest - s.computeLogit(scores, k)
		numerator := s.computeWeight(gap) << ProbabilityShift
		if gap == 0 {
			numerator += sum - 1
		}
		dst = append(dst, uint16(numerator/sum))
	}
	return dst
}

func (s *Softmax) computeLogit(scores []int32, k int) uint64 {
	logit := uint64(int64(scores[k]) - math.MinInt32)
	if s.Biases == nil {
		return logit
	}
	return logit<<s.LogitShift + s.Biases[k]
}

// computeWeight returns exp(−gap), which is strictly the highest for a gap of 0.
func (s *Softmax) computeWeight(gap uint64) uint64 {
	switch {
	case gap == 0:
		return 1 << (31 - s.WeightShift)
	case gap > s.MaxGap:
		return 0
	}
	weight, remainder := uint64(math.MaxInt32), gap<<max(s.GapShift, 0)>>max(-s.GapShift, 0)
	for i, step := range s.Steps {
		for ; remainder >= uint64(step); remainder -= uint64(step) {
			weight -= weight >> (i + 1)
		}
	}
	return weight >> s.WeightShift
}
