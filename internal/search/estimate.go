package search

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/internal/metrics"
	"github.com/mmp/mmp/train"
)

// computeEstimate measures the model that has these scores and this calibration.
func (v *validator) computeEstimate(scores []float32, c calibration, method string) *train.Estimate {
	d := v.dataset
	if d.Classes == 0 {
		return v.estimateRegression(shiftScores(scores, d.computeDecisionShifts(c)), method)
	}
	p := v.predictClasses(scores, c)
	if d.tunesThreshold() && c.threshold != 0 {
		p.classes = v.decideWithoutTuningBias(scores)
	}
	metric := cmp.Or(d.metric, d.getDefaultClassMetric())
	value, losses := v.measureClasses(metric, p)
	if math.IsNaN(value) { // an interrupted run may be left with rows of one class
		metric = d.getDefaultClassMetric()
		value, losses = v.measureClasses(metric, p)
	}
	baseline, baselineLosses := v.measureClasses(metric, v.predictBaselineClasses(metric))
	e := v.compareLosses(losses, baselineLosses, v.computeMinStandardError(metric), method)
	e.Metric, e.Value, e.Baseline, e.Error, e.RareClass = metric, value, baseline, v.computeErrorRate(p.classes), v.measureRareClass(p)
	return e
}

// computeWorstError returns [train.Estimate.Worst], for the worst scores of a model with calibration c.
func (v *validator) computeWorstError(worstScores []float32, c calibration) float64 {
	if v.dataset.Classes == 0 {
		return v.computeEstimate(worstScores, c, "").Error
	}
	return v.computeErrorRate(v.predictClasses(worstScores, c).classes)
}

// computeMinStandardError returns about what one more misclassified row would change a metric by.
// No error among n rows does not show an error rate of 0.
func (v *validator) computeMinStandardError(metric string) float64 {
	if metric == metrics.Accuracy || metric == metrics.LogLoss {
		return 1 / float64(len(v.rows)+1)
	}
	// The other metrics weight the classes equally, or depend on one of two.
	counts := slices.DeleteFunc(v.dataset.countClasses(v.rows), func(count int) bool { return count == 0 })
	return 1 / float64(len(counts)*(slices.Min(counts)+1))
}

// estimateRegression is computeEstimate for the final scores of a regression.
func (v *validator) estimateRegression(scores []float32, method string) *train.Estimate {
	d, metric := v.dataset, v.dataset.getRegressionMetric()
	baseline, computeError := v.predictBaseline(), d.newErrorFunction(metric)
	combined := &train.Estimate{Rows: len(v.rows), Method: method, Metric: "relative_" + metric.Name, Baseline: 1, BeatsBaseline: true}
	measuredCount := 0.0 // outputs that have a held-out value
	for k, s := range d.scales {
		e := v.compareLosses(v.computeRowLosses(scores, k, computeError), v.computeRowLosses(baseline, k, computeError), 0, method)
		if e.Metric, e.Value, e.Baseline = metric.Name, metric.FromMean(e.Value), metric.FromMean(e.Baseline); e.Metric == metrics.RMSE {
			e.StandardError /= 2 * cmp.Or(e.Value, 1)
		}
		// The outputs' errors may be correlated, so their standard errors add up.
		divisor := cmp.Or(e.Baseline, 1) * float64(d.outputCount)
		combined.Value, combined.StandardError = combined.Value+e.Value/divisor, combined.StandardError+e.StandardError/divisor
		e.Value, e.Baseline, e.StandardError, e.Error = e.Value*s.unit, e.Baseline*s.unit, e.StandardError*s.unit, v.computeRMSE(scores, k)
		if combined.Outputs = append(combined.Outputs, e); e.Rows > 0 {
			measuredCount, combined.Error, combined.BeatsBaseline = measuredCount+1, combined.Error+e.Error/float64(d.outputCount), combined.BeatsBaseline && e.BeatsBaseline
		}
	}
	if d.outputCount == 1 {
		return combined.Outputs[0]
	}
	factor := float64(d.outputCount) / max(measuredCount, 1)
	combined.Value, combined.StandardError, combined.Error = combined.Value*factor, combined.StandardError*factor, combined.Error*factor
	return combined
}

// compareLosses returns an estimate whose Value and Baseline are the means of each row's two losses.
func (v *validator) compareLosses(losses, baselineLosses []float64, minStandardError float64, method string) *train.Estimate {
	e := &train.Estimate{Method: method, Baseline: v.computeMean(baselineLosses), Rows: len(losses) - floats.Count(math.IsNaN, losses)}
	clusters, coarseClusters := v.dataset.clusterRows(v.rows)
	e.Value, e.StandardError, _ = v.computeMeanAndError(losses, clusters)
	if e.StandardError = max(e.StandardError, minStandardError); coarseClusters != nil {
		_, coarseError, _ := v.computeMeanAndError(losses, coarseClusters)
		e.StandardError = max(e.StandardError, coarseError)
	}
	gain, gainError, clusterCount := v.computeMeanAndError(floats.SubTo(baselineLosses, baselineLosses, losses), clusters)
	e.BeatsBaseline = gain > distuv.StudentsT{Sigma: 1, Nu: float64(max(clusterCount-1, 1))}.Quantile(0.975)*max(gainError, minStandardError)
	return e
}

// predictBaseline returns scores that always give the best constants of a regression.
func (v *validator) predictBaseline() []float32 {
	d, n := v.dataset, len(v.rows)
	scores := make([]float32, 0, d.outputCount*n)
	for k := range d.outputCount {
		scores = append(scores, slices.Repeat(d.getBaselineScores()[k:k+1], n)...)
	}
	return scores
}

func (d *dataset) computeBaselineScores() []float32 {
	scores := make([]float32, len(d.scales))
	for k := range scores {
		scores[k] = d.loss.toScore(float32(d.getRegressionMetric().FitConstant(d.listTargets(k, d.rows))))
	}
	return scores
}

// computeMeanAndError returns the weighted mean of a value for each held-out row,
// and its standard error, with dependent rows pooled in clusters.
func (v *validator) computeMeanAndError(values []float64, clusters []int32) (mean, standardError float64, clusterCount int) {
	d, total := v.dataset, 0.0
	mean = v.computeMean(values)
	indexes := map[int32]int{}
	var residuals []float64
	for r, row := range v.rows {
		if math.IsNaN(values[r]) {
			continue
		}
		cluster := clusters[r]
		if _, ok := indexes[cluster]; !ok {
			indexes[cluster], residuals = len(residuals), append(residuals, 0)
		}
		residuals[indexes[cluster]] += float64(d.getWeight(row)) * (values[r] - mean)
		total += float64(d.getWeight(row))
	}
	count := float64(len(residuals))
	return mean, floats.Norm(residuals, 2) / cmp.Or(total, 1) * math.Sqrt(count/max(count-1, 1)), len(residuals)
}

// measureRareClass returns nil unless a class is rare, and the held-out rows have it and another.
func (v *validator) measureRareClass(p classPredictions) *train.RareClass {
	rare, labels := &train.RareClass{Class: v.dataset.findRareClass()}, v.listLabels()
	for r, class := range labels.Classes {
		if int(class) == rare.Class {
			if rare.Rows++; p.classes[r] == rare.Class {
				rare.Found++
			}
		}
	}
	if rare.Rows == 0 || rare.Rows == len(v.rows) {
		return nil
	}
	if rare.Recall = float64(rare.Found) / float64(rare.Rows); rare.Rows >= train.MinAUCRows {
		ranking := metrics.NewRanking(p.logProbabilities[rare.Class], labels, rare.Class)
		measure := func(metric string, compute func(gradient []float64) float64) (value, standardError float64) {
			gradient := make([]float64, len(v.rows))
			value = compute(gradient)
			losses := v.convertToRowLosses(metric, value, gradient)
			return value, v.compareLosses(losses, slices.Clone(losses), v.computeMinStandardError(metric), "").StandardError
		}
		rare.AUC, rare.AUCStandardError = measure(metrics.AUC, ranking.ComputeAUC)
		rare.AveragePrecision, rare.AveragePrecisionStandardError = measure(metrics.AveragePrecision, ranking.ComputeAveragePrecision)
	}
	return rare
}

// chooseEstimateScores returns the held-out scores that the estimate measures: the ensemble's own
// scores or, where they can replace those, ones that its selection does not bias.
func (s *search) chooseEstimateScores(ensemble []*trial, scores []float32) []float32 {
	d := s.dataset
	// Worst-case scores, and shifts of scores that are not aligned, are valid only for the ensemble itself.
	if d.radii != nil || s.decisionShifts != nil && !d.selectsByClassMetric() {
		return scores
	}
	unbiased := s.scoreWithoutSelectionBias(ensemble)
	switch {
	case unbiased == nil:
		return scores
	case d.selectsByClassMetric():
		return d.alignScores(unbiased, scores, s.folds)
	}
	return unbiased
}

// alignScores returns scores that have, in each fold, the means and the spread of reference. Scores
// that different recipes gave to different folds can then be ranked together, under one calibration.
func (d *dataset) alignScores(scores, reference []float32, folds []fold) []float32 {
	aligned, n, begin := slices.Clone(scores), len(scores)/d.outputCount, 0
	for _, f := range folds {
		getColumn := func(scores []float32, k int) []float32 { return scores[k*n+begin:][:len(f.heldOut)] }
		measure := func(scores []float32) (means []float64, squareSum float64) {
			for k := range d.outputCount {
				var mean metrics.Mean
				for _, score := range getColumn(scores, k) {
					mean.Add(float64(score), 1)
				}
				for _, score := range getColumn(scores, k) {
					squareSum += math.Pow(float64(score)-mean.Value(), 2)
				}
				means = append(means, mean.Value())
			}
			return means, squareSum
		}
		means, squareSum := measure(scores)
		referenceMeans, referenceSquareSum := measure(reference)
		factor := math.Sqrt(referenceSquareSum / cmp.Or(squareSum, 1))
		for k, mean := range means {
			kernel.Affine(getColumn(aligned, k), getColumn(scores, k), float32(factor), float32(referenceMeans[k]-factor*mean))
		}
		begin += len(f.heldOut)
	}
	return aligned
}
