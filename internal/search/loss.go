package search

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mmp/mmp/internal/metrics"
	"github.com/mmp/mmp/train"
)

// A regressionLoss is what a regression minimizes, in standard units.
type regressionLoss struct {
	name     string
	function train.LossFunc
	degree   float64 // scaling the targets by c scales the loss by c^degree

	metric metrics.Regression // what the estimate reports by default

	isCalibrated bool // held-out rows set the final bias, so that the metric's quantile holds on them
	hasExp2Link  bool // predictions are train.Exp2 of the scores
}

// huberDelta is about 1.345 times the deviation of the residuals where R² is 0.95.
const huberDelta = 0.3

// lossesByName has the losses without their names and metrics, which parseLoss adds.
var lossesByName = map[string]regressionLoss{
	"squared":  {function: train.SquaredLoss(), degree: 2},
	"absolute": {function: train.AbsoluteLoss(), degree: 1},
	"huber":    {function: train.HuberLoss(huberDelta), degree: 2},
	"poisson":  {function: train.PoissonLoss(), degree: 1, hasExp2Link: true},
}

func parseLoss(name string) (regressionLoss, error) {
	metric, isValid := metrics.ParseLoss(name)
	if !isValid {
		return regressionLoss{}, train.OptionErrorf("FitOptions.Loss must be %s or quantile:Q with Q between 0 and 1, got %q", strings.Join(slices.Sorted(maps.Keys(lossesByName)), ", "), name)
	}
	name = cmp.Or(name, "squared")
	loss := lossesByName[name]
	if loss.name, loss.metric = name, metric; metric.Name == metrics.PinballLoss {
		loss.function, loss.degree, loss.isCalibrated = train.QuantileLoss(float32(metric.Quantile)), 1, true
	}
	return loss, nil
}

// isAsymmetric reports whether the loss depends on the sign of the error.
func (l *regressionLoss) isAsymmetric() bool {
	return l.hasExp2Link || l.metric.Quantile != 0 && l.metric.Quantile != 0.5
}

// toPrediction returns the value in standard units that a score stands for.
func (l *regressionLoss) toPrediction(score float32) float32 {
	if l.hasExp2Link {
		score, _ = train.Exp2(score)
	}
	return score
}

// toScore is the inverse of toPrediction. With a link, a value near 0 counts as 1/64.
func (l *regressionLoss) toScore(value float32) float32 { return l.invertLink(value, 1.0/64) }

// invertLink is toScore with another lower limit on the value.
func (l *regressionLoss) invertLink(value, minValue float32) float32 {
	if !l.hasExp2Link {
		return value
	}
	fraction, exponent := math.Frexp(float64(max(value, minValue)))
	return float32(float64(exponent-2) + 2*fraction)
}

// newLoss returns the loss of the dataset's task.
func (d *dataset) newLoss(smoothing float32) train.Loss {
	if d.Classes == 0 {
		return d.loss.function
	}
	return train.CrossEntropy{Smoothing: smoothing, SmoothingRates: d.getSmoothingRates()}
}

// computeSmoothingRates returns how much of its equal part of the label smoothing
// each class gets. A rare class gets far less, since that part is a lower bound on
// its probability.
func (d *dataset) computeSmoothingRates() []float32 {
	rates := make([]float32, d.Classes)
	for class, total := range d.computeClassTotals(d.rows) {
		relative := min(rarityRatio*float64(d.Classes)*total/float64(len(d.rows)), 1)
		rates[class] = float32(relative * relative)
	}
	return rates
}

// computeClassWeights returns a weight for each of several classes, or nil if none is rare.
// Without it, weight decay flattens the score of a rare class, and the temperature
// that all classes share cannot restore it.
func (d *dataset) computeClassWeights() []float32 {
	if d.Classes <= 2 {
		return nil
	}
	const maxWeight = 16
	weights := make([]float32, d.Classes)
	for class, total := range d.computeClassTotals(d.rows) {
		weights[class] = float32(min(max(float64(len(d.rows))/(rarityRatio*float64(d.Classes)*total), 1), maxWeight))
	}
	if slices.Max(weights) == 1 {
		return nil
	}
	return weights
}

// isSquaredRegression reports whether the dataset has one target, and minimizes its squared error.
func (d *dataset) isSquaredRegression() bool {
	return len(d.scales) == 1 && d.loss.metric.Name == "rmse"
}
