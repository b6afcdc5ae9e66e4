package search

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/internal/metrics"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// A validator evaluates scores on a fixed list of held-out rows. Scores are stored column by
// column, in the dataset's standard units.
type validator struct {
	dataset    *dataset
	rows       []int32
	targets    nn.Batch
	weights    []float32 // of the rows, over their number
	meanWeight float64   // the rows' mean weight

	scaled, gradient []float32
	smoothing        float32
	usesLogLoss      bool
}

func newValidator(d *dataset, rows []int32) *validator {
	v := &validator{dataset: d, rows: rows, scaled: make([]float32, d.outputCount*len(rows)), gradient: make([]float32, d.outputCount*len(rows))}
	v.targets, _ = d.gatherTargets(new([]float32), &v.weights, rows)
	for r, weight := range v.weights {
		v.meanWeight, v.weights[r] = v.meanWeight+float64(weight)/float64(len(rows)), weight/float32(len(rows))
	}
	// Fewer rows of a rare class would only add noise.
	const minRareRowCount = 20
	v.usesLogLoss = d.Classes > 0 && !d.isBalanced && slices.ContainsFunc(d.countClasses(rows), func(count int) bool {
		return count >= minRareRowCount && 2*rarityRatio*d.Classes*count <= len(rows)
	})
	return v
}

// computeLoss returns the log loss at a temperature, or the loss of a regression, and its gradient.
func (v *validator) computeLoss(scores []float32, temperature float64) (float64, []float32) {
	kernel.Affine(v.scaled, scores, float32(1/temperature), 0)
	width := v.dataset.outputCount
	loss := v.dataset.newLoss(v.smoothing).Evaluate(nn.FromColumns(width, v.gradient), nn.FromColumns(width, v.scaled), v.targets, v.weights)
	return float64(loss) / v.meanWeight, v.gradient
}

// fitTemperature returns the divisor of the scores that gives the best
// probabilities. Rows that are all classified right would drive it to 0, so
// the labels are smoothed by one row's worth.
func (v *validator) fitTemperature(scores []float32) float64 {
	if v.dataset.Classes == 0 {
		return 1
	}
	v.smoothing = 1 / float32(len(v.rows))
	defer func() { v.smoothing = 0 }()
	low, high := -10.0, 6.0 // log₂; the loss is convex in 1/T, so bisect its slope
	for range 10 {
		middle := (low + high) / 2
		if _, gradient := v.computeLoss(scores, math.Exp2(middle)); kernel.Dot(gradient, scores) > 0 {
			low = middle
		} else {
			high = middle
		}
	}
	return math.Exp2((low + high) / 2)
}

// negligibleOutputLoss is added to the loss of each of several targets. It also stands for a target
// with no held-out value.
const negligibleOutputLoss = 1e-6

// tieBreakingFactor scales the smooth loss that is added to a classifier's metric. It decides between
// recipes with equal metrics, and keeps the sum positive.
const tieBreakingFactor = 1e-3

// computeSelectionLoss returns the positive loss by which recipes are compared: the metric that was
// requested, or else the smooth loss.
func (v *validator) computeSelectionLoss(scores []float32) float64 {
	smoothLoss := v.computeSmoothLoss(scores)
	if v.dataset.selectsByClassMetric() && smoothLoss <= math.MaxFloat64 {
		if loss, _ := v.measureSelectionMetric(scores); !math.IsNaN(loss) {
			return loss + tieBreakingFactor*smoothLoss
		}
	}
	return smoothLoss
}

// computeSmoothLoss returns the loss or the requested metric of a regression or, at the best
// temperature, the Brier score. The error rate is too coarse, and log loss is dominated
// by a few rows. Log loss is used only if a class is rare, since the Brier score is insensitive to
// it.
//
// Several targets have the geometric mean of their losses. In a sum, the target that is hardest
// to predict would choose the recipe for all.
func (v *validator) computeSmoothLoss(scores []float32) float64 {
	if d := v.dataset; len(d.scales) > 1 {
		logSum := 0.0
		for k := range d.scales {
			logSum += math.Log(v.computeOutputLoss(scores, k) + negligibleOutputLoss)
		}
		return math.Exp(logSum / float64(len(d.scales)))
	}
	if v.dataset.hasOtherMetric() {
		return v.computeOutputLoss(scores, 0)
	}
	if v.usesLogLoss {
		return v.computeMean(v.computeSmoothInfluences(scores))
	}
	loss, gradient := v.computeLoss(scores, v.fitTemperature(scores))
	if v.dataset.Classes == 0 {
		return loss
	}
	sum := 0.0
	for row := range slices.Chunk(gradient, len(v.rows)) {
		for r, g := range row {
			sum += float64(g) * float64(g) / float64(v.weights[r])
		}
	}
	return sum / v.meanWeight
}

// computeOutputLoss returns the mean loss of output k of a regression.
func (v *validator) computeOutputLoss(scores []float32, k int) float64 {
	return v.computeMean(v.computeRowLosses(scores, k, v.dataset.getSelectionFunction()))
}

// computeTrialError returns the error that is reported for a trial: the error rate, at the
// threshold if there is one, or the metric of a regression.
func (v *validator) computeTrialError(scores []float32) float64 {
	d := v.dataset
	if d.Classes == 0 {
		return v.estimateRegression(scores, "").Value
	}
	if d.threshold != 0 || d.tunesThreshold() {
		scores = shiftScores(scores, d.computeDecisionShifts(v.calibrate(scores, true)))
	}
	return v.computeErrorRate(v.decideClasses(scores))
}

// computeTrialValue returns a trial's value of the metric that was requested, or nil if none was.
func (v *validator) computeTrialValue(scores []float32) *float64 {
	if v.dataset.metric == "" {
		return nil
	}
	if e := v.computeEstimate(scores, v.calibrate(scores, true), ""); strings.HasSuffix(e.Metric, v.dataset.metric) {
		return &e.Value
	}
	return nil // these rows lack a class that the metric needs
}

// computeErrorRate returns the fraction of wrong classes, which is balanced if the classes are.
func (v *validator) computeErrorRate(classes []int) float64 {
	accuracy, _ := v.measureClasses(v.dataset.getDefaultClassMetric(), classPredictions{classes: classes})
	return 1 - accuracy
}

func (v *validator) computeRMSE(scores []float32, k int) float64 {
	losses := v.computeRowLosses(scores, k, v.dataset.newErrorFunction(metrics.SquaredError))
	return metrics.SquaredError.FromMean(v.computeMean(losses)) * v.dataset.scales[k].unit
}

// computeRowLosses returns each row's loss for output k of a regression, or NaN if it has no such target.
func (v *validator) computeRowLosses(scores []float32, k int, loss train.LossFunc) []float64 {
	s, lowerBound := v.dataset.scales[k], nn.MaxPlus.Zero()
	if s.isNonNegative {
		lowerBound = float32(-s.centre / s.unit)
	}
	losses := make([]float64, len(v.rows))
	for r := range losses {
		value, _ := loss(max(scores[k*len(losses)+r], lowerBound), v.targets.At(r, k))
		losses[r] = float64(value)
	}
	return losses
}

// computeMean returns the weighted mean of a value for each row, without those that
// are NaN. It is 0 if all are.
func (v *validator) computeMean(values []float64) float64 {
	var sum, totalWeight float64
	for r, row := range v.rows {
		if weight := float64(v.dataset.getWeight(row)); !math.IsNaN(values[r]) {
			sum, totalWeight = sum+weight*values[r], totalWeight+weight
		}
	}
	return sum / cmp.Or(totalWeight, 1)
}
