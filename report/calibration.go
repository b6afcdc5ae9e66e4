package report

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mmp/mmp/internal/metrics"
)

// A calibrationBin summarizes the rows whose predictions lie between two quantiles.
type calibrationBin struct {
	Number, RowCount    int
	Predicted, Observed float64 // weighted means
	Low, High           float64 // a 95% confidence interval of Observed, for independent rows
}

// normalQuantile is the 97.5th percentile of the standard normal distribution.
const normalQuantile = 1.959963984540054

// An intervalFunc returns the confidence interval of a mean, given the variance and the effective number of the values.
type intervalFunc func(mean, variance, count float64) (low, high float64)

func computeNormalInterval(mean, variance, count float64) (low, high float64) {
	radius := normalQuantile * math.Sqrt(variance/max(count-1, 1))
	return mean - radius, mean + radius
}

// computeWilsonInterval suits a proportion, even one of 0 or 1.
func computeWilsonInterval(mean, variance, count float64) (low, high float64) {
	k := normalQuantile * normalQuantile / count
	radius := math.Sqrt(k*variance + k*k/4)
	return max((mean+k/2-radius)/(1+k), 0), min((mean+k/2+radius)/(1+k), 1)
}

// binByQuantiles divides the rows by their predictions into up to ten bins of equal weight.
// Equal predictions share a bin.
func binByQuantiles(o observations, computeInterval intervalFunc) (bins []calibrationBin) {
	const maxBinCount, minRowsPerBin = 10, 10
	binCount := min(max(len(o.predicted)/minRowsPerBin, 1), maxBinCount)
	edges := computeQuantiles(o.predicted, o.weights, binCount)
	sums := make([]struct {
		rowCount                        int
		predicted, observed, deviations metrics.Mean
		squaredWeight                   float64
	}, binCount)
	indexes := make([]uint8, len(o.predicted))
	for i, predicted := range o.predicted {
		index, _ := slices.BinarySearch(edges, predicted)
		s, weight := &sums[index], o.weights[i]
		s.predicted.Add(predicted, weight)
		s.observed.Add(o.actual[i], weight)
		indexes[i], s.rowCount, s.squaredWeight = uint8(index), s.rowCount+1, s.squaredWeight+weight*weight
	}
	for i, index := range indexes {
		deviation := o.actual[i] - sums[index].observed.Value()
		sums[index].deviations.Add(deviation*deviation, o.weights[i])
	}
	for _, s := range sums {
		if s.rowCount > 0 {
			low, high := computeInterval(s.observed.Value(), s.deviations.Value(), s.observed.Weight*s.observed.Weight/s.squaredWeight)
			bins = append(bins, calibrationBin{len(bins) + 1, s.rowCount, s.predicted.Value(), s.observed.Value(), low, high})
		}
	}
	return bins
}

// computeQuantiles returns the partCount − 1 values that divide some values into parts of equal weight.
func computeQuantiles(values, weights []float64, partCount int) (quantiles []float64) {
	if values = slices.Clone(values); slices.Min(weights) == slices.Max(weights) {
		weights = nil
	}
	weights = slices.Clone(weights)
	stat.SortWeighted(values, weights)
	for i := 1; i < partCount; i++ {
		// The tolerance keeps rounding from moving an exact quantile to the next value.
		quantiles = append(quantiles, stat.Quantile(float64(i)/float64(partCount)-1e-12, stat.Empirical, values, weights))
	}
	return quantiles
}

// newCalibrationChart returns a chart of bins whose axes are not fitted yet.
func (p *page) newCalibrationChart(bins []calibrationBin, x, y axis) *chart {
	c := &chart{Title: "Calibration", X: x, Y: y}
	c.Note = fmt.Sprintf("The %s are binned by quantiles of the prediction. Bars are 95%% confidence intervals, assuming independent %[1]s.", p.RowNoun)
	var means, intervals []point
	for _, bin := range bins {
		means, intervals = append(means, point{bin.Predicted, bin.Observed}), append(intervals, point{bin.Predicted, bin.Low}, point{bin.Predicted, bin.High})
	}
	c.addSeries("", "series0 interval", segmentsShape, intervals...)
	c.addSeries("", "series0", lineShape, means...)
	c.addSeries("", "series0", dotShape, means...)
	return c
}

func (p *page) plotClassCalibration(bins []calibrationBin) *chart {
	x, y := axis{Title: "Mean predicted probability", isPercent: true}, axis{Title: "Observed frequency", isPercent: true}
	if len(p.Model.Target.Classes) > 2 {
		x.Title = "Mean top-class probability"
	}
	return p.newCalibrationChart(bins, x, y).fitDiagonal("Perfect calibration", 0)
}
