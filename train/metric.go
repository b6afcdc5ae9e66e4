package train

import (
	"strings"

	"github.com/mmp/mmp/internal/metrics"
)

var metricFormatter = strings.NewReplacer("_", " ", "rmse", "RMSE", "mae", "MAE", "poisson", "Poisson", "auc", "AUC", "f1", "F1")

// FormatMetric returns Metric as it is written in a sentence, such as "RMSE" or "pinball loss".
func (e *Estimate) FormatMetric() string { return metricFormatter.Replace(e.Metric) }

// IsPercentage reports whether Value is a fraction that is usually written as a percentage.
func (e *Estimate) IsPercentage() bool {
	return e.Metric == metrics.Accuracy || e.Metric == metrics.BalancedAccuracy
}

// DescribeBaseline returns the constant answer that Baseline measures, such as "the majority class".
// classCount is that of the model, and 0 for a regression.
func (e *Estimate) DescribeBaseline(classCount int) string {
	switch metric := strings.TrimPrefix(e.Metric, "relative_"); {
	case metric == metrics.MAE:
		return "the median"
	case metric == metrics.PinballLoss:
		return "the quantile"
	case classCount == 0:
		return "the mean"
	case metric == metrics.AUC, metric == metrics.AveragePrecision, metric == metrics.LogLoss:
		return "the class frequencies"
	case metric == metrics.F1 && classCount == 2:
		return "the positive class"
	}
	return "the majority class"
}
