package search

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mmp/mmp/internal/metrics"
	"github.com/mmp/mmp/train"
)

// applyMetric validates o.Metric, and sets the options that it implies.
func (o *Options) applyMetric() error {
	names := slices.Concat(metrics.ClassMetrics, metrics.RegressionMetrics)
	switch {
	case o.Metric == metrics.BalancedAccuracy:
		o.Balance = true
	case o.Metric == metrics.MAE:
		o.Loss = cmp.Or(o.Loss, "absolute")
	case o.Metric != "" && !slices.Contains(names, o.Metric):
		return train.OptionErrorf("FitOptions.Metric must be one of %s; got %q", strings.Join(names, ", "), o.Metric)
	}
	return nil
}

// setMetric makes name the metric of the dataset, if it suits the task. "" is the default one.
func (d *dataset) setMetric(name string) error {
	switch isForClasses := slices.Contains(metrics.ClassMetrics, name); {
	case name == "":
	case isForClasses && d.Classes == 0:
		return train.OptionErrorf(`the metric %s is for classes, but the task is a regression; set FitOptions.Metric to "rmse" or "mae", or set FitOptions.Task to "classify" if the target is a class`, name)
	case !isForClasses && d.Classes > 0:
		return train.OptionErrorf(`the metric %s is for a regression, but the target %q has classes; choose among %s, or set FitOptions.Task to "regress" if it is a number`,
			name, d.Names[0], strings.Join(metrics.ClassMetrics, ", "))
	case d.loss.metric.Name == metrics.PinballLoss && d.loss.metric.Quantile != 0.5:
		return train.OptionErrorf("the metric %s would choose the recipe that misses the quantile of FitOptions.Loss most; unset FitOptions.Metric", name)
	}
	d.metric = name
	return nil
}

// checkHeldOutClasses returns an error if the metric needs rows of two classes, and the folds hold out only one.
func (d *dataset) checkHeldOutClasses(seed uint64) error {
	if !d.isRankingMetric() && d.metric != metrics.F1 {
		return nil
	}
	folds, err := d.chooseFolds(seed)
	if err != nil {
		return nil // the search reports it, or splits in another way
	}
	if rows := concatHeldOutRows(folds); slices.Max(d.countClasses(rows)) == len(rows) {
		return fmt.Errorf("the metric %s needs held-out rows of two classes, but all %d (%s) have the same; set FitOptions.Valid with rows of each class, or unset FitOptions.Metric",
			d.metric, len(rows), d.describeSplit(folds))
	}
	return nil
}

// getDefaultClassMetric returns the metric that a classifier's decisions are trained for.
func (d *dataset) getDefaultClassMetric() string {
	if d.isBalanced {
		return metrics.BalancedAccuracy
	}
	return metrics.Accuracy
}

// selectsByClassMetric reports whether a classifier's recipes are compared by the metric itself.
// For the default one they are compared by a smooth loss, which has less noise.
func (d *dataset) selectsByClassMetric() bool {
	return d.Classes > 0 && d.metric != "" && d.metric != d.getDefaultClassMetric()
}

func (d *dataset) isRankingMetric() bool {
	return d.metric == metrics.AUC || d.metric == metrics.AveragePrecision
}

// tunesThreshold reports whether the held-out rows choose the decision threshold.
func (d *dataset) tunesThreshold() bool {
	return d.metric == metrics.F1 && d.Classes == 2 && d.threshold == 0
}

// getRegressionMetric returns the metric that was requested, or else that of the loss.
func (d *dataset) getRegressionMetric() metrics.Regression {
	switch d.metric {
	case metrics.RMSE:
		return metrics.SquaredError
	case metrics.MAE:
		return metrics.AbsoluteError
	}
	return d.loss.metric
}

// newErrorFunction returns a metric's error of one row as a function of the score, with no derivative.
func (d *dataset) newErrorFunction(metric metrics.Regression) train.LossFunc {
	return func(score, target float32) (float32, float32) {
		return float32(metric.ComputeRowError(float64(d.loss.toPrediction(score)), float64(target))), 0
	}
}

// hasOtherMetric reports whether a regression's requested metric is not what it is trained to minimize.
func (d *dataset) hasOtherMetric() bool {
	isLoss := d.metric == metrics.RMSE && d.loss.name == "squared" || d.metric == metrics.MAE && d.loss.name == "absolute"
	return d.Classes == 0 && d.metric != "" && !isLoss
}

// getSelectionFunction returns the loss of one row by which a regression's recipes are compared.
func (d *dataset) getSelectionFunction() train.LossFunc {
	if d.hasOtherMetric() {
		return d.newErrorFunction(d.getRegressionMetric())
	}
	return d.loss.function
}
