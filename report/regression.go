package report

import (
	"cmp"
	"slices"

	"github.com/mmp/mmp/internal/metrics"
	"github.com/mmp/mmp/train"
)

const maxScatterPointCount = 1500

// getLossMetric returns the metric that measures the training loss of a regression.
func (p *page) getLossMetric() metrics.Regression {
	lossMetric, _ := metrics.ParseLoss(cmp.Or(p.Model.Training, &train.Report{}).Plan.Loss)
	return cmp.Or(lossMetric, metrics.SquaredError)
}

// addRegressionOutput adds the metrics and the charts of one target column.
func (p *page) addRegressionOutput(output *outputSection) {
	o := p.collectObservations(func(row int) (float64, float64) {
		return p.predictions.Scores(row)[output.index], p.getTarget(row, output.index)
	})
	if len(o.actual) == 0 {
		return
	}
	lossMetric := p.getLossMetric()
	baselines := map[string]float64{r2Key: 0, coverageKey: lossMetric.Quantile}
	for _, m := range []metrics.Regression{lossMetric, metrics.SquaredError, metrics.AbsoluteError} {
		if _, ok := baselines[m.Name]; !ok {
			baselines[m.Name] = computeRegressionBaseline(m, o)
		}
	}
	headlineKeys := []string{lossMetric.Name, metrics.RMSE, metrics.MAE, r2Key}
	if lossMetric.Name == metrics.PinballLoss { // the others measure a prediction of the center
		headlineKeys = []string{metrics.PinballLoss, coverageKey}
	}
	if output.Metrics = p.newMetricTable(output.index, baselines, headlineKeys...); output.index < maxPlottedOutputs {
		output.Charts = append(p.plotScatters(o), p.plotResidualHistogram(o), p.plotRegressionCalibration(o, lossMetric))
	}
}

// computeRegressionBaseline returns the metric of the constant that minimizes it on o.
func computeRegressionBaseline(m metrics.Regression, o observations) float64 {
	var weights []float64
	if slices.Min(o.weights) < slices.Max(o.weights) { // without weights the sort is faster
		weights = slices.Clone(o.weights)
	}
	constant := m.FitConstant(slices.Clone(o.actual), weights)
	var mean metrics.Mean
	for i, actual := range o.actual {
		mean.Add(m.ComputeRowError(constant, actual), o.weights[i])
	}
	return m.FromMean(mean.Value())
}

// plotScatters plots the actual values and the residuals of a sample against the predictions.
func (p *page) plotScatters(o observations) []*chart {
	var actuals, residuals []point
	for _, i := range sampleIndexes(maxScatterPointCount, len(o.actual)) {
		actuals, residuals = append(actuals, point{o.predicted[i], o.actual[i]}), append(residuals, point{o.predicted[i], o.actual[i] - o.predicted[i]})
	}
	note := "All " + formatCount(len(actuals)) + " " + p.RowNoun + "."
	if len(actuals) < len(o.actual) {
		note = "A sample of " + formatCount(len(actuals)) + " " + p.RowNoun + "."
	}
	style := "series0 scatter"
	if len(actuals) > maxScatterPointCount/5 {
		style += " cloud"
	}
	actual := &chart{Title: "Actual vs. predicted", Note: note, X: axis{Title: "Predicted"}, Y: axis{Title: "Actual"}}
	actual.addSeries("", style, dotShape, actuals...)
	residual := &chart{Title: "Residuals vs. predicted", Note: note, X: axis{Title: "Predicted"}, Y: axis{Title: "Residual (actual − predicted)"}}
	residual.addSeries("", style, dotShape, residuals...)
	residual.fitAxes(0).addHorizontalReference("No error", 0)
	return []*chart{actual.fitDiagonal("Perfect prediction"), residual}
}

func (p *page) plotResidualHistogram(o observations) *chart {
	const tailFraction = 0.005
	residuals := observations{make([]float64, len(o.actual)), make([]float64, len(o.actual)), o.weights}
	for i, actual := range o.actual {
		residuals.predicted[i] = actual - o.predicted[i]
	}
	var sample []float64
	for _, i := range sampleIndexes(20_000, len(o.actual)) {
		sample = append(sample, residuals.predicted[i])
	}
	slices.Sort(sample)
	tailCount := int(tailFraction * float64(len(sample)))
	low, high := min(sample[tailCount], 0), max(sample[len(sample)-1-tailCount], 0)
	c := &chart{Title: "Residual distribution", Note: "The outer bins include the tails.", X: axis{Title: "Residual (actual − predicted)", isTight: true}}
	p.plotHistograms(c, residuals, low, low+cmp.Or(high-low, 1), "")
	c.addReference("No error", point{0, 0}, point{0, 1})
	return c
}

// plotRegressionCalibration plots the mean target in each bin or, for a quantile, the coverage.
func (p *page) plotRegressionCalibration(o observations, lossMetric metrics.Regression) *chart {
	x := axis{Title: "Mean predicted"}
	if lossMetric.Name != metrics.PinballLoss {
		return p.newCalibrationChart(binByQuantiles(o, computeNormalInterval), x, axis{Title: "Mean actual"}).fitDiagonal("Perfect calibration")
	}
	isCovered := observations{o.predicted, make([]float64, len(o.actual)), o.weights}
	for i, actual := range o.actual {
		if actual <= o.predicted[i] {
			isCovered.actual[i] = 1
		}
	}
	c := p.newCalibrationChart(binByQuantiles(isCovered, computeWilsonInterval), x, axis{Title: "Coverage (actual ≤ predicted)", isPercent: true})
	c.fitAxes(lossMetric.Quantile).addHorizontalReference("Target, "+formatPercent(lossMetric.Quantile), lossMetric.Quantile)
	return c
}
