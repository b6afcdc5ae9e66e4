package fixed_test

import (
	"math"
	"slices"
	"testing"

	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/testmodel"
)

const probabilityOne = 1 << fixed.ProbabilityShift

// forEachSoftmaxRow calls test with random calibrations and outputs.
func forEachSoftmaxRow(test func(c *testmodel.SoftmaxCase, out []int32)) {
	for seed := range uint64(600) {
		c := testmodel.NewSoftmaxCase(seed, 256)
		for _, out := range c.DrawOutputs(30) {
			test(c, out)
		}
	}
}

// computeLogits returns the exact logits of one softmax, relative to the highest score.
func computeLogits(c *testmodel.SoftmaxCase, scores []int32) (logits []float64) {
	highest := slices.Max(scores)
	for k, score := range scores {
		logit := math.Ldexp(float64(score)-float64(highest), -c.Exponent)
		if c.Shifts != nil {
			logit += c.Shifts[k]
		}
		logits = append(logits, logit/c.Temperature)
	}
	return logits
}

func computeExactProbabilities(c *testmodel.SoftmaxCase, out []int32) (probabilities []float64) {
	if c.IsMultilabel {
		for _, score := range out {
			probabilities = append(probabilities, 1/(1+math.Exp(-math.Ldexp(float64(score), -c.Exponent)/c.Temperature)))
		}
		return probabilities
	}
	logits := computeLogits(c, expandMargin(out))
	for _, logit := range logits {
		sum := 0.0
		for _, other := range logits {
			sum += math.Exp(other - logit)
		}
		probabilities = append(probabilities, 1/sum)
	}
	return probabilities
}

func expandMargin(out []int32) []int32 {
	if len(out) == 1 {
		return []int32{0, out[0]}
	}
	return out
}

func findHighest[T int32 | uint16 | float64](values []T) int {
	return slices.Index(values, slices.Max(values))
}

func TestSoftmaxIsAccurate(t *testing.T) {
	maxError := 0.0
	forEachSoftmaxRow(func(c *testmodel.SoftmaxCase, out []int32) {
		got, expected := c.Softmax.AppendProbabilities(nil, out), computeExactProbabilities(c, out)
		if len(got) != len(expected) || len(got) != c.Softmax.CountProbabilities(len(out)) {
			t.Fatalf("%+v: %d probabilities, expected %d", c, len(got), len(expected))
		}
		for k, p := range got {
			if maxError = max(maxError, math.Abs(float64(p)/probabilityOne-expected[k])); !(maxError <= 0x1p-12) {
				t.Fatalf("%+v, outputs %v: probability %d is %d, expected %v", c, out, k, p, expected[k]*probabilityOne)
			}
		}
		if len(got) == 2 && !c.IsMultilabel && int(got[0])+int(got[1]) != probabilityOne {
			t.Fatalf("%+v, outputs %v: probabilities %v do not sum to 1", c, out, got)
		}
	})
	t.Logf("the largest error is %.2g", maxError)
}

func TestMostProbableClassIsThePredictedOne(t *testing.T) {
	forEachSoftmaxRow(func(c *testmodel.SoftmaxCase, out []int32) {
		if c.IsMultilabel {
			return
		}
		scores, got := expandMargin(out), c.Softmax.AppendProbabilities(nil, out)
		if class := findHighest(scores); findHighest(computeLogits(c, scores)) == class && findHighest(got) != class {
			t.Fatalf("%+v, outputs %v: probabilities %v, but the class is %d", c, out, got, class)
		}
	})
}

func TestProbabilityNeverFallsAsItsOutputRises(t *testing.T) {
	forEachSoftmaxRow(func(c *testmodel.SoftmaxCase, out []int32) {
		k := len(out) - 1
		previous := uint16(0)
		for step := range 4 {
			got := c.Softmax.AppendProbabilities(nil, out)
			if got[len(got)-1] < previous {
				t.Fatalf("%+v, outputs %v: the last probability fell from %d to %d", c, out, previous, got[len(got)-1])
			}
			previous, out[k] = got[len(got)-1], int32(min(int64(out[k])+1<<(4*step), math.MaxInt32))
		}
	})

	// Every gap of a margin, at a resolution where each step of the exponential is exercised.
	softmax, previous := fixed.NewSoftmax(1, 16, fixed.Calibration{Temperature: 1.3}), uint16(0)
	probabilities := make([]uint16, 0, 2)
	for margin := int32(-1 << 20); margin < 1<<20; margin++ {
		p := softmax.AppendProbabilities(probabilities, []int32{margin})[1]
		if p < previous {
			t.Fatalf("margin %d: the probability fell from %d to %d", margin, previous, p)
		}
		previous = p
	}
}
