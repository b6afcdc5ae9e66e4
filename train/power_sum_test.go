package train

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/nn"
)

func TestPowerSumExpandsExactlyIntoPowersOfTwoOfOneSign(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for termCount := 1; termCount <= MaxTerms; termCount++ {
		q, l := PowerSum{Terms: termCount}, nn.Grouped(nn.Linear, 40, 3, 1, nil)
		values, maxMagnitude := make([]float32, len(l.Weights)), 0.0
		for i := range values {
			values[i] = float32(rng.NormFloat64() * math.Exp2(float64(-rng.IntN(8))))
			maxMagnitude = max(maxMagnitude, math.Abs(float64(values[i])))
		}
		q.Quantize(l.Weights, values, 1)
		terms, sums := q.Expand(l)
		if count := nn.Chain(terms, sums).Count().Multiplications; count != 0 {
			t.Errorf("%d terms: %d multiplications", termCount, count)
		}
		for i, w := range l.Weights {
			if limit := math.Ldexp(maxMagnitude, -termCount); math.Abs(float64(w-values[i])) > limit {
				t.Errorf("%d terms: %v became %v, expected an error of at most %v", termCount, values[i], w, limit)
			}
			for k := range termCount {
				if term := terms.Weights[(i/l.Inputs*termCount+k)*l.Inputs+i%l.Inputs]; term*w < 0 {
					t.Errorf("%d terms: the weight %v has the term %v", termCount, w, term)
				}
			}
		}
		for j := range l.Inputs {
			unit := make([]float32, l.Inputs)
			unit[j] = 1
			if actual, expected := sums.Apply(terms.Apply(unit)), l.Apply(unit); !slices.Equal(actual, expected) {
				t.Errorf("%d terms, input %d: %v, expected %v", termCount, j, actual, expected)
			}
		}
	}
}
