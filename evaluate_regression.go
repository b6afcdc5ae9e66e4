package mmp

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp/internal/audit"
	"github.com/mmp/mmp/internal/metrics"
	"github.com/mmp/mmp/train"
)

// Regression contains the metrics of a regression. Each is the unweighted mean
// over the outputs for which it is defined, so outputs in different units are
// better judged by Outputs.
type Regression struct {
	RMSE float64 `json:"rmse"`
	MAE  float64 `json:"mae"`
	R2   float64 `json:"r2"`

	// Outputs has an element for each of [data.Target.Columns]. It is nil for a classifier.
	Outputs []OutputMetrics `json:"outputs,omitzero"`
}

// OutputMetrics contains the metrics of one output of a regression.
type OutputMetrics struct {
	Column string  `json:"column"`
	Rows   int     `json:"rows"` // those with a value in Column
	RMSE   float64 `json:"rmse"`
	MAE    float64 `json:"mae"`
	R2     float64 `json:"r2"` // NaN if the target is constant

	// These are nil unless the model was trained with the loss that they measure.
	PinballLoss     *float64 `json:"pinball_loss,omitzero"`
	Coverage        *float64 `json:"coverage,omitzero"` // of a quantile: the fraction of targets at or below the prediction
	PoissonDeviance *float64 `json:"poisson_deviance,omitzero"`
}

type regressionAccumulator struct {
	outputs, outputsBeforeLastRow []outputAccumulator
	lastTargets                   []float64
}

func (a *regressionAccumulator) add(m *Model, targets []float64, weight rowWeight, scores []float64) {
	if a.outputs == nil {
		// A loss that is not valid has no metric of its own.
		lossMetric, _ := metrics.ParseLoss(cmp.Or(m.Training, &train.Report{}).Plan.Loss)
		a.outputs = slices.Repeat([]outputAccumulator{{lossMetric: lossMetric}}, len(targets))
	}
	a.outputsBeforeLastRow = append(a.outputsBeforeLastRow[:0], a.outputs...)
	a.lastTargets = append(a.lastTargets[:0], targets...)
	for output, target := range targets {
		if !math.IsNaN(target) {
			a.outputs[output].add(target, m.dequantize(output, scores[output]), weight.value)
		}
	}
}

// computeMetrics leaves out the last row if it has totals, and reports that.
func (a *regressionAccumulator) computeMetrics(columns []string) (r Regression, hasTotalsRow bool) {
	outputs := a.outputs
	for output, lastTarget := range a.lastTargets {
		if a.outputsBeforeLastRow[output].isTotal(lastTarget) {
			hasTotalsRow, outputs = true, a.outputsBeforeLastRow
		}
	}
	var rmse, mae, r2 []float64
	for output, column := range columns {
		o := outputs[output].computeMetrics(column)
		r.Outputs = append(r.Outputs, o)
		rmse, mae, r2 = append(rmse, o.RMSE), append(mae, o.MAE), append(r2, o.R2)
	}
	r.RMSE, r.MAE, r.R2 = averageDefined(rmse), averageDefined(mae), averageDefined(r2)
	return r, hasTotalsRow
}

// averageDefined returns the mean of the values other than NaN, and overwrites values.
func averageDefined(values []float64) float64 {
	values = slices.DeleteFunc(values, math.IsNaN)
	return floats.Sum(values) / float64(len(values))
}

// moments has the weighted mean of some values and Σ weight·(value − mean)², by Welford's algorithm.
type moments struct{ weight, mean, squaredDeviationSum float64 }

func (m *moments) add(value, weight float64) {
	if weight > 0 {
		delta := value - m.mean
		m.weight += weight
		m.mean += delta * (weight / m.weight)
		m.squaredDeviationSum += weight * delta * (value - m.mean)
	}
}

type outputAccumulator struct {
	lossMetric                                  metrics.Regression // that of the training loss
	squaredError, absoluteError, loss, coverage metrics.Mean
	targets, unweightedTargets                  moments
}

func (a *outputAccumulator) add(target, prediction, weight float64) {
	a.squaredError.Add(metrics.SquaredError.ComputeRowError(prediction, target), weight)
	a.absoluteError.Add(metrics.AbsoluteError.ComputeRowError(prediction, target), weight)
	a.loss.Add(a.lossMetric.ComputeRowError(prediction, target), weight)
	a.coverage.AddCondition(target <= prediction, weight)
	a.targets.add(target, weight)
	a.unweightedTargets.add(target, 1)
}

// isTotal reports whether x is the sum of the targets, and too large to be another target.
func (a *outputAccumulator) isTotal(x float64) bool {
	count, mean := a.unweightedTargets.weight, a.unweightedTargets.mean
	norm := math.Sqrt(a.unweightedTargets.squaredDeviationSum + count*mean*mean)
	return count >= 4 && audit.MatchesSum(x, count*mean, norm) && math.Abs(x) > 1.5*norm
}

func (a *outputAccumulator) computeMetrics(column string) OutputMetrics {
	o := OutputMetrics{
		Column: column, Rows: int(a.unweightedTargets.weight),
		RMSE: metrics.SquaredError.FromMean(a.squaredError.Value()), MAE: a.absoluteError.Value(), R2: math.NaN(),
	}
	switch a.lossMetric.Name {
	case metrics.PinballLoss:
		o.PinballLoss, o.Coverage = new(a.loss.Value()), new(a.coverage.Value())
	case metrics.PoissonDeviance:
		o.PoissonDeviance = new(a.loss.Value())
	}
	if a.targets.squaredDeviationSum > 0 {
		o.R2 = 1 - a.squaredError.Sum/a.targets.squaredDeviationSum
	}
	return o
}
