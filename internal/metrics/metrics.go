// Package metrics has the formulas by which training and evaluation measure a model.
//
// A metric that is undefined on its rows is NaN. Metrics that are not means over rows also give
// their derivative with respect to each row's weight, from which standard errors follow.
package metrics

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// The names of the metrics, as in options and reports.
const (
	Accuracy         = "accuracy"
	BalancedAccuracy = "balanced_accuracy"
	AUC              = "auc"
	AveragePrecision = "average_precision"
	LogLoss          = "log_loss"
	F1               = "f1"

	RMSE            = "rmse"
	MAE             = "mae"
	PinballLoss     = "pinball_loss"
	PoissonDeviance = "poisson_deviance"
)

// The metrics that can be requested for each task.
var (
	ClassMetrics      = []string{Accuracy, BalancedAccuracy, AUC, AveragePrecision, LogLoss, F1}
	RegressionMetrics = []string{RMSE, MAE}
)

// A Mean accumulates a weighted mean.
type Mean struct{ Sum, Weight float64 }

// Add includes a value. With a weight of 0 it has no effect, even if it is infinite.
func (m *Mean) Add(value, weight float64) {
	if weight > 0 {
		m.Sum, m.Weight = m.Sum+weight*value, m.Weight+weight
	}
}

// AddCondition includes 1 if condition is true, and otherwise 0.
func (m *Mean) AddCondition(condition bool, weight float64) { m.Add(indicate(condition), weight) }

// Value returns the mean so far.
func (m Mean) Value() float64 { return m.Sum / m.Weight }

// ApplyLogSoftmax replaces logits by the logarithms of their probabilities. The log loss of a row
// is minus that of its class. Probabilities that would round to 1 remain distinct.
func ApplyLogSoftmax(logits []float64) {
	maxIndex, otherSum := floats.MaxIdx(logits), 0.0
	floats.AddConst(-logits[maxIndex], logits)
	for i, logit := range logits {
		if i != maxIndex {
			otherSum += math.Exp(logit)
		}
	}
	floats.AddConst(-math.Log1p(otherSum), logits)
}
