package train

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// A Loss compares a batch of a network's outputs with their targets.
type Loss interface {
	// Evaluate returns Σ weights[r]·loss(row r), and sets gradient to its derivative
	// with respect to each score. Both gradient and scores are stored by column.
	// It may be called concurrently.
	Evaluate(gradient, scores, targets nn.Batch, weights []float32) float32
}

// A LossFunc is a [Loss] that is a sum over the outputs. It returns the loss of one
// score and its derivative. It is not called for a NaN target.
type LossFunc func(score, target float32) (loss, derivative float32)

// Evaluate implements [Loss].
func (f LossFunc) Evaluate(gradient, scores, targets nn.Batch, weights []float32) (total float32) {
	dy, y, n := gradient.ColumnMajor(), scores.ColumnMajor(), scores.Rows()
	for k := range scores.Width() {
		for r, weight := range weights {
			var loss, derivative float32
			if target := targets.At(r, k); !math.IsNaN(float64(target)) {
				loss, derivative = f(y[k*n+r], target)
			}
			dy[k*n+r], total = derivative*weight, total+loss*weight
		}
	}
	return total
}

// SquaredLoss returns (score − target)², whose minimizer is the mean.
func SquaredLoss() LossFunc {
	return func(score, target float32) (float32, float32) {
		d := score - target
		return d * d, 2 * d
	}
}

// AbsoluteLoss returns |score − target|, whose minimizer is the median.
func AbsoluteLoss() LossFunc { return newAsymmetricLoss(1, 1) }

// QuantileLoss returns the pinball loss, whose minimizer is the quantile q. It panics
// unless q is between 0 and 1.
func QuantileLoss(q float32) LossFunc {
	if !(q > 0 && q < 1) {
		panic(fmt.Sprintf("train: the quantile q must be between 0 and 1, got %v", q))
	}
	return newAsymmetricLoss(q, 1-q)
}

// newAsymmetricLoss returns the loss with the given slopes for a score that is too low and too high.
func newAsymmetricLoss(below, above float32) LossFunc {
	return func(score, target float32) (float32, float32) {
		d, slope := score-target, above
		if d < 0 {
			slope = -below
		}
		return d * slope, slope
	}
}

// HuberLoss returns the loss that is d²/2 for an error d within ±delta, and linear beyond.
// It panics unless delta is positive.
func HuberLoss(delta float32) LossFunc {
	if !(delta > 0) {
		panic(fmt.Sprintf("train: the Huber loss needs delta > 0, got %v", delta))
	}
	return func(score, target float32) (float32, float32) {
		d := score - target
		slope := min(max(d, -delta), delta)
		return slope * (d - slope/2), slope
	}
}

// PoissonLoss returns the Poisson deviance of a target that is not negative, for the
// rate [Exp2] of the score. Append [Exp2Operators] to the trained network to get rates.
func PoissonLoss() LossFunc {
	return func(score, target float32) (float32, float32) {
		rate, slope := Exp2(score)
		ratio, deviance := float64(target)/float64(rate), float64(rate-target)
		if target > 0 {
			deviance += float64(target) * math.Log(ratio)
		}
		return float32(2 * deviance), float32(2 * (1 - ratio) * float64(slope))
	}
}

// Exp2 returns the linear interpolation of 2^x between integers, and its slope. That
// is a power of two, so the function needs no multiplication. x is first limited to ±100.
func Exp2(x float32) (y, slope float32) {
	x = min(max(x, -100), 100)
	exponent := math.Floor(float64(x))
	slope = float32(math.Exp2(exponent))
	return slope * (1 + x - float32(exponent)), slope
}

// Exp2Operators returns operators that compute scales[i] times [Exp2] of each input i,
// clamped to the range from lower[i] to upper[i].
func Exp2Operators(lower, upper []int, scales []float32) []nn.Operator {
	segments, bias := nn.NewSegments(len(lower), nil), nn.NewBias(make([]float32, len(lower)))
	rows := make([][]nn.Entry, len(lower))
	for i := range rows {
		minimum, _ := Exp2(float32(lower[i]))
		bias.Values[i] = scales[i] * minimum
		for k := lower[i]; k < upper[i]; k++ {
			_, slope := Exp2(float32(k))
			rows[i] = append(rows[i], nn.Entry{Input: len(segments.Outputs), Weight: scales[i] * slope})
			segments.Outputs = append(segments.Outputs, nn.Segment{Input: i, Scale: 1, Shift: float32(-k), Hi: 1})
		}
	}
	return []nn.Operator{segments, nn.Sparse(nn.Linear, len(segments.Outputs), rows), bias}
}

// CrossEntropy is the log loss of the softmax of the scores. A single score is the
// second of two classes', beside a score of 0 for the first.
type CrossEntropy struct {
	// Smoothing is the fraction of each label that is spread evenly over all classes.
	// It changes the gradient, and not the loss that is reported.
	Smoothing float32

	// SmoothingRates, if set, multiplies each class's part of that.
	SmoothingRates []float32

	// ClassWeights, if set, multiplies the loss of each class's rows. Its logarithms are
	// added to the scores, which therefore still fit the true class frequencies.
	ClassWeights []float32
}

// isCrossEntropy also accepts a pointer to a CrossEntropy, and a type that embeds one.
func isCrossEntropy(loss Loss) bool {
	_, ok := loss.(interface{ markCrossEntropy() })
	return ok
}

func (CrossEntropy) markCrossEntropy() {}

func (c CrossEntropy) validate(n *nn.Network) error {
	classCount := max(n.Outputs(), 2)
	switch {
	case !(c.Smoothing >= 0 && c.Smoothing <= 1):
		return fmt.Errorf("CrossEntropy.Smoothing must be from 0 to 1, got %v", c.Smoothing)
	case c.SmoothingRates != nil && len(c.SmoothingRates) != classCount:
		return fmt.Errorf("CrossEntropy.SmoothingRates needs %d values, got %v", classCount, c.SmoothingRates)
	case c.ClassWeights != nil && (len(c.ClassWeights) != classCount || !(slices.Min(c.ClassWeights) > 0)):
		return fmt.Errorf("CrossEntropy.ClassWeights needs %d positive values, got %v", classCount, c.ClassWeights)
	}
	return nil
}

var softmaxBuffers = sync.Pool{New: func() any { return new([]float32) }}

// Evaluate implements [Loss].
func (c CrossEntropy) Evaluate(gradient, scores, targets nn.Batch, rowWeights []float32) (loss float32) {
	n, classCount, labels := scores.Rows(), max(scores.Width(), 2), targets.ColumnMajor()
	buffer := softmaxBuffers.Get().(*[]float32)
	defer softmaxBuffers.Put(buffer)
	*buffer = kernel.Resize(*buffer, (classCount+3)*n)
	maxima, sums, weights, z := (*buffer)[:n], (*buffer)[n:2*n], (*buffer)[2*n:3*n], (*buffer)[3*n:]
	getClass := func(k int) []float32 { return z[k*n : (k+1)*n] }
	outputs := z[(classCount-scores.Width())*n:]
	clear(getClass(0))
	copy(outputs, scores.ColumnMajor())
	copy(weights, rowWeights)
	if c.ClassWeights != nil {
		for r, label := range labels {
			weights[r] *= c.ClassWeights[int(label)]
		}
		for k, weight := range c.ClassWeights {
			kernel.Affine(getClass(k), getClass(k), 1, float32(math.Log(float64(weight))))
		}
	}

	copy(maxima, getClass(0))
	for k := 1; k < classCount; k++ {
		kernel.Fold(kernel.Max, maxima, getClass(k), 0)
	}
	for k := range classCount {
		kernel.Axpy(getClass(k), maxima, -1)
	}
	for r, label := range labels {
		loss -= z[int(label)*n+r] * weights[r]
	}
	kernel.Exp(z, z)
	clear(sums)
	for k := range classCount {
		kernel.Axpy(sums, getClass(k), 1)
	}
	kernel.Log(maxima, sums)
	loss += kernel.Dot(maxima, weights)

	var totalRate float32
	for k := range classCount {
		rate := float32(1)
		if c.SmoothingRates != nil {
			rate = c.SmoothingRates[k]
		}
		kernel.Div(getClass(k), getClass(k), sums)
		kernel.Affine(getClass(k), getClass(k), 1, -c.Smoothing*rate/float32(classCount))
		totalRate += rate
	}
	for r, label := range labels {
		z[int(label)*n+r] -= 1 - c.Smoothing*(totalRate/float32(classCount))
	}
	for k := range classCount {
		kernel.Mul(getClass(k), getClass(k), weights)
	}
	copy(gradient.ColumnMajor(), outputs)
	return loss
}
