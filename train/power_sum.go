package train

import (
	"fmt"
	"math"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// MaxTerms is the limit on [PowerSum.Terms].
const MaxTerms = 8

// PowerSum is the [Quantizer] for a layer that no other can correct, as in a linear model. It keeps
// the leading set bits of each weight, so that [PowerSum.Expand] can turn the layer into two with no
// multiplication. All terms of a weight have its sign, so those are as monotone as the layer, and
// have the same interval bounds.
type PowerSum struct{ Terms int }

// Quantize implements [Quantizer].
func (q PowerSum) Quantize(weights, values []float32, threads int) {
	minTerm := computeMinTerm(kernel.MaxAbsWeight(values, threads))
	for i, value := range values {
		remainder := value
		for k := range q.Terms {
			remainder -= computeLeadingTerm(remainder, minTerm/float32(int(1)<<k))
		}
		weights[i] = value - remainder
	}
}

// Expand returns two layers whose weights are powers of two, and that together compute the dense
// linear layer l, which q has quantized. The first has an output for each term, and the second adds them.
func (q PowerSum) Expand(l *nn.Layer) (terms, sums *nn.Layer) {
	terms, sums = nn.Grouped(nn.Linear, l.Inputs, l.Outputs*q.Terms, 1, nil), nn.Grouped(nn.Linear, l.Outputs*q.Terms, l.Outputs, l.Outputs, nil)
	minTerm := computeMinTerm(kernel.MaxAbs(l.Weights))
	for index, remainder := range l.Weights {
		for k := range q.Terms {
			// Term k is scaled by 2^k, so that all terms share MaxLevels magnitudes.
			row, scale := index/l.Inputs*q.Terms+k, float32(int(1)<<k)
			term := computeLeadingTerm(remainder, minTerm/scale)
			terms.Weights[row*l.Inputs+index%l.Inputs], sums.Weights[row], remainder = term*scale, 1/scale, remainder-term
		}
	}
	return terms, sums
}

func (q PowerSum) validate(*nn.Network) error {
	if q.Terms < 1 || q.Terms > MaxTerms {
		return fmt.Errorf("PowerSum.Terms must be from 1 to %d, got %d", MaxTerms, q.Terms)
	}
	return nil
}

// computeMinTerm returns the smallest first term in a layer with the given largest magnitude.
func computeMinTerm(maxMagnitude float32) float32 {
	return computeSmallestLevel(computeLeadingTerm(max(maxMagnitude, 1e-6), 0), MaxLevels)
}

// computeLeadingTerm returns the leading bit of x, with its sign, or 0 if that is below minTerm.
func computeLeadingTerm(x, minTerm float32) float32 {
	const signAndExponent = 0xff800000
	if x < minTerm && x > -minTerm {
		return 0
	}
	return math.Float32frombits(math.Float32bits(x) & signAndExponent)
}
