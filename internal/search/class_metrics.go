package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp/internal/metrics"
)

// classPredictions are what a classifier answers for a validator's rows.
type classPredictions struct {
	classes          []int
	logProbabilities [][]float64 // by class and row
}

// predictClasses returns the answers of a model with these scores and this calibration.
func (v *validator) predictClasses(scores []float32, c calibration) classPredictions {
	return classPredictions{v.decideClasses(shiftScores(scores, v.dataset.computeDecisionShifts(c))), v.computeLogProbabilities(scores, c)}
}

// decideClasses returns the class with the highest score in each row.
func (v *validator) decideClasses(scores []float32) []int {
	d, n := v.dataset, len(v.rows)
	classes := make([]int, n)
	for r := range classes {
		for k := range d.outputCount {
			if scores[k*n+r] > scores[classes[r]*n+r] {
				classes[r] = k
			}
		}
		if d.Classes == 2 && scores[r] > 0 {
			classes[r] = 1
		}
	}
	return classes
}

// computeLogProbabilities returns the logarithms of the calibrated probabilities, by class and row.
func (v *validator) computeLogProbabilities(scores []float32, c calibration) [][]float64 {
	d, n := v.dataset, len(v.rows)
	scores = shiftScores(scores, c.shifts)
	columns, logits := slices.Collect(slices.Chunk(make([]float64, d.Classes*n), n)), make([]float64, d.Classes)
	for r := range n {
		logits[0] = 0
		for k := range d.outputCount {
			logits[d.Classes-d.outputCount+k] = float64(scores[k*n+r]) / c.temperature
		}
		metrics.ApplyLogSoftmax(logits)
		for class, column := range columns {
			column[r] = logits[class]
		}
	}
	return columns
}

// predictBaselineClasses returns the best answers that ignore the inputs: the frequencies of the
// classes in training, and the majority class. F1 of two classes gets the positive one.
func (v *validator) predictBaselineClasses(metric string) (p classPredictions) {
	d := v.dataset
	totals := d.sumClassWeights(d.rows, d.getSampleWeight)
	class := floats.MaxIdx(totals)
	if metric == metrics.F1 && d.Classes == 2 {
		class = 1
	}
	p.classes = slices.Repeat([]int{class}, len(v.rows))
	const minFrequency = 1e-9 // of a class whose training rows all have no weight
	sum := floats.Sum(totals)
	for _, total := range totals {
		p.logProbabilities = append(p.logProbabilities, slices.Repeat([]float64{math.Log(max(total/sum, minFrequency))}, len(v.rows)))
	}
	return p
}

// listLabels returns the classes of the rows, and their weights without class balancing.
func (v *validator) listLabels() (labels metrics.Labels) {
	for _, row := range v.rows {
		labels.Classes = append(labels.Classes, int32(v.dataset.getClass(row)))
		labels.Weights = append(labels.Weights, float64(v.dataset.getSampleWeight(row)))
	}
	return labels
}

// measureClasses returns a metric of the predictions, and a loss for each row. The mean of those
// is the log loss, or 1 minus any other metric, and to first order it varies as that does.
func (v *validator) measureClasses(metric string, p classPredictions) (value float64, rowLosses []float64) {
	d, labels := v.dataset, v.listLabels()
	gradient := make([]float64, len(v.rows)) // of value, with respect to the rows' weights
	switch metric {
	case metrics.LogLoss:
		var mean metrics.Mean
		for r, class := range labels.Classes {
			mean.Add(-p.logProbabilities[class][r], labels.Weights[r])
		}
		value = mean.Value()
		for r, class := range labels.Classes {
			gradient[r] = (-p.logProbabilities[class][r] - value) / mean.Weight
		}
	case metrics.AUC:
		value = p.rankClasses(labels).Average(metrics.Ranking.ComputeAUC, gradient)
	case metrics.AveragePrecision:
		value = p.rankClasses(labels).Average(metrics.Ranking.ComputeAveragePrecision, gradient)
	default:
		decisions := metrics.NewDecisions(d.Classes)
		for r, class := range labels.Classes {
			decisions.Add(int(class), p.classes[r], labels.Weights[r])
		}
		var derivative metrics.Derivative
		switch metric {
		case metrics.F1:
			value, derivative = decisions.ComputeF1(d.Classes)
		case metrics.BalancedAccuracy:
			value, derivative = decisions.ComputeBalancedAccuracy()
		default:
			value, derivative = decisions.ComputeAccuracy()
		}
		for r, class := range labels.Classes {
			gradient[r] = derivative(int(class), p.classes[r])
		}
	}
	return value, v.convertToRowLosses(metric, value, gradient)
}

// convertToRowLosses overwrites the gradient of a metric's value with the row losses of
// [validator.measureClasses], and returns it.
func (v *validator) convertToRowLosses(metric string, value float64, gradient []float64) []float64 {
	// Means over the rows use the balanced weights, which this undoes.
	d, totalWeight := v.dataset, v.meanWeight*float64(len(v.rows))
	for r, row := range v.rows {
		gradient[r] = toClassLoss(metric, value+gradient[r]*totalWeight*float64(d.getSampleWeight(row))/float64(d.getWeight(row)))
	}
	return gradient
}

// toClassLoss returns the value of a classifier's metric in a form that is lower for a better model.
func toClassLoss(metric string, value float64) float64 {
	if metric == metrics.LogLoss {
		return value
	}
	return 1 - value
}

func (p classPredictions) rankClasses(labels metrics.Labels) metrics.Rankings {
	if logs := p.logProbabilities; len(logs) == 2 {
		return metrics.RankClasses([][]float64{floats.SubTo(make([]float64, len(logs[0])), logs[1], logs[0])}, labels)
	}
	return metrics.RankClasses(p.logProbabilities, labels)
}

// measureSelectionMetric returns the requested metric of a classifier as a loss, and as a loss for
// each row. It returns NaN if the rows lack the classes that the metric needs.
func (v *validator) measureSelectionMetric(scores []float32) (loss float64, rowLosses []float64) {
	d := v.dataset
	var p classPredictions
	switch { // calibration takes time, and does not change the order of a single score
	case d.tunesThreshold():
		p.classes = v.decideClasses(shiftScores(scores, []float64{-v.rankMargins(scores).FindF1Threshold()}))
	case d.isRankingMetric() && d.Classes == 2:
		p.logProbabilities = v.computeLogProbabilities(scores, calibration{temperature: 1})
	default:
		p = v.predictClasses(scores, v.calibrate(scores, true))
	}
	value, rowLosses := v.measureClasses(d.metric, p)
	return toClassLoss(d.metric, value), rowLosses
}
