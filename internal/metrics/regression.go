package metrics

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"
)

// A Regression is a metric of a regression: the mean of an error for each row or, for RMSE, its root.
type Regression struct {
	Name     string
	Quantile float64 // of the targets, that is the best constant; 0 stands for their mean
}

// The metrics that need no parameter.
var (
	SquaredError  = Regression{Name: RMSE}
	AbsoluteError = Regression{Name: MAE, Quantile: 0.5}
)

// ParseLoss returns the metric that measures a training loss, such as "huber" or "quantile:0.9".
// The empty string stands for "squared".
func ParseLoss(loss string) (_ Regression, isValid bool) {
	switch cmp.Or(loss, "squared") {
	case "squared":
		return SquaredError, true
	case "absolute", "huber":
		return AbsoluteError, true
	case "poisson":
		return Regression{Name: PoissonDeviance}, true
	}
	text, isQuantile := strings.CutPrefix(loss, "quantile:")
	q, err := strconv.ParseFloat(text, 64)
	if !isQuantile || err != nil || !(float32(q) > 0 && float32(q) < 1) {
		return Regression{}, false
	}
	return Regression{PinballLoss, q}, true
}

// ComputeRowError returns one row's term of the mean.
func (m Regression) ComputeRowError(prediction, target float64) float64 {
	residual := target - prediction
	switch m.Name {
	case MAE:
		return math.Abs(residual)
	case PinballLoss:
		return max(m.Quantile*residual, (m.Quantile-1)*residual)
	case PoissonDeviance:
		if target == 0 {
			return 2 * prediction
		}
		return 2 * (target*math.Log(target/prediction) - residual)
	}
	return residual * residual
}

// FromMean returns the metric for a mean of the rows' errors.
func (m Regression) FromMean(mean float64) float64 {
	if m.Name == RMSE {
		return math.Sqrt(mean)
	}
	return mean
}

// FitConstant returns the constant that minimizes the metric of weighted values. It may reorder both.
func (m Regression) FitConstant(values, weights []float64) float64 {
	if m.Quantile == 0 {
		return stat.Mean(values, weights)
	}
	stat.SortWeighted(values, weights)
	// The tolerance keeps rounding from taking a quantile near 1 past the total weight.
	return stat.Quantile(min(m.Quantile, 1-1e-9), stat.Empirical, values, weights)
}
