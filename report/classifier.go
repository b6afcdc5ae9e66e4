package report

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mmp/mmp/internal/metrics"
)

// addClassifierOutput adds the metrics and the charts of a classifier or an anomaly model.
func (p *page) addClassifierOutput(output *outputSection) {
	m, decisions := p.Model, p.countDecisions()
	if p.targets != nil {
		p.Classes = p.newClassSection(decisions)
	}
	output.Metrics = p.newMetricTable(0, p.computeClassBaselines(decisions), p.selectClassMetrics(decisions)...)
	if p.curves != nil {
		output.Charts = p.plotCurves(decisions)
	}
	if m.Anomaly != nil {
		output.Charts = append(output.Charts, p.plotAnomalyScores())
		return
	}
	o := p.observeProbabilities()
	if len(o.predicted) == 0 {
		return
	}
	output.Calibration = binByQuantiles(o, computeWilsonInterval)
	output.Charts = append(output.Charts, p.plotClassCalibration(output.Calibration), p.plotProbabilities(o))
}

// countDecisions returns the weights of the rows that have a known class.
func (p *page) countDecisions() *metrics.Decisions {
	decisions := metrics.NewDecisions(len(p.Model.Target.Classes))
	for row := range p.RowCount {
		if target := p.getTarget(row, 0); target >= 0 {
			decisions.Add(int(target), p.predictions.At(row).Class, p.getWeight(row))
		}
	}
	return decisions
}

// selectClassMetrics returns the keys of the metrics that suit the task and the class frequencies.
func (p *page) selectClassMetrics(decisions *metrics.Decisions) []string {
	m := p.Model
	weights := slices.DeleteFunc(slices.Clone(decisions.Actual[:m.CountKnownClasses()]), func(weight float64) bool { return weight == 0 })
	// A class is rare below half of an equal fraction: 25% of the rows, for two classes.
	hasRareClass := len(weights) > 1 && 2*float64(len(weights))*slices.Min(weights) < floats.Sum(weights)
	if m.Training != nil && m.Training.Estimate != nil && m.Training.Estimate.RareClass != nil {
		hasRareClass = true
	}
	switch isBinary := m.CountKnownClasses() == 2; {
	case m.Anomaly != nil && len(weights) == 0:
		return []string{alarmRateKey}
	case m.Anomaly != nil:
		return []string{falseAlarmKey, recallKey, metrics.AUC, metrics.AveragePrecision}
	case isBinary && hasRareClass:
		return []string{metrics.AUC, metrics.AveragePrecision, recallKey, precisionKey, metrics.LogLoss}
	case isBinary:
		return []string{metrics.AUC, metrics.Accuracy, metrics.AveragePrecision, metrics.LogLoss}
	case hasRareClass:
		return []string{metrics.BalancedAccuracy, metrics.AveragePrecision, metrics.F1, metrics.Accuracy}
	}
	return []string{metrics.Accuracy, metrics.F1, metrics.AUC, metrics.LogLoss}
}

// computeClassBaselines returns the metrics of the best constant prediction for the rows of decisions.
// Recall and precision are those of predicting the positive class at random, as often as the model does.
func (p *page) computeClassBaselines(decisions *metrics.Decisions) map[string]float64 {
	m, totalWeight := p.Model, floats.Sum(decisions.Actual)
	baselines := map[string]float64{metrics.AUC: 0.5}
	if m.Training != nil && m.Training.Detector != nil && totalWeight > 0 {
		baselines[falseAlarmKey] = m.Training.Detector.TargetRate
	} else if m.Training != nil && m.Training.Detector != nil {
		baselines[alarmRateKey] = m.Training.Detector.TargetRate
	}
	if totalWeight == 0 {
		return baselines
	}
	frequencies := floats.ScaleTo(make([]float64, len(decisions.Actual)), 1/totalWeight, decisions.Actual)
	baselines[metrics.LogLoss], baselines[precisionKey], baselines[recallKey] = stat.Entropy(frequencies), frequencies[1], decisions.Predicted[1]/totalWeight

	var prevalence metrics.Mean
	for _, curve := range p.curves {
		prevalence.Add(curve.Prevalence, 1)
	}
	baselines[metrics.AveragePrecision] = prevalence.Value()

	predictConstant := func(predicted int) *metrics.Decisions {
		constant := metrics.NewDecisions(len(frequencies))
		for row := range p.RowCount { // a class that is not in the model counts too
			if target := p.getTarget(row, 0); !math.IsNaN(target) {
				constant.Add(int(target), predicted, p.getWeight(row))
			}
		}
		return constant
	}
	constant := predictConstant(floats.MaxIdx(frequencies))
	baselines[metrics.Accuracy], _ = constant.ComputeAccuracy()
	if baselines[metrics.BalancedAccuracy], _ = constant.ComputeBalancedAccuracy(); m.CountKnownClasses() == 2 {
		constant = predictConstant(1)
	}
	baselines[metrics.F1], _ = constant.ComputeF1(m.CountKnownClasses())
	return baselines
}

// observeProbabilities returns the probability of the positive one of two classes, or else of the
// predicted class, and whether the row has that class.
func (p *page) observeProbabilities() observations {
	var probabilities []float64
	return p.collectObservations(func(row int) (float64, float64) {
		target, class := p.getTarget(row, 0), 1
		if math.IsNaN(target) {
			return 0, target
		}
		if probabilities = p.Model.Probabilities(probabilities, p.predictions.Scores(row)); len(probabilities) > 2 {
			class = p.predictions.At(row).Class
		}
		if target == float64(class) {
			return probabilities[class], 1
		}
		return probabilities[class], 0
	})
}

// plotProbabilities plots the distribution of the probabilities in o for each outcome.
func (p *page) plotProbabilities(o observations) *chart {
	classes := p.Model.Target.Classes
	c := &chart{Title: "Confidence distribution", X: axis{Title: "Top-class probability", isPercent: true}, Note: "Each histogram sums to 100%."}
	if len(classes) > 2 {
		isIncorrect := observations{o.predicted, make([]float64, len(o.actual)), o.weights}
		for i, isCorrect := range o.actual {
			isIncorrect.actual[i] = 1 - isCorrect
		}
		return p.plotHistograms(c, isIncorrect, 0, 1, "Correct", "Incorrect")
	}
	c.Title, c.X.Title = "Score distribution", "Predicted probability"
	threshold := p.Model.Threshold()
	p.plotHistograms(c, o, 0, min(math.Ceil(20*max(slices.Max(o.predicted), threshold))/20, 1), formatText(classes[0]), formatText(classes[1]))
	c.addReference("Decision threshold, "+formatPercent(threshold), point{threshold, 0}, point{threshold, 1})
	return c
}

// plotAnomalyScores plots the distribution of the scores for each label.
func (p *page) plotAnomalyScores() *chart {
	const noLabel = 2
	o := p.collectObservations(func(row int) (float64, float64) {
		if label := p.getTarget(row, 0); !math.IsNaN(label) {
			return p.predictions.Scores(row)[0], label
		}
		return p.predictions.Scores(row)[0], noLabel
	})
	c := &chart{Title: "Score distribution", X: axis{Title: "Anomaly score", isTight: true}, Note: "Each histogram sums to 100%. A score above 0 is an alarm."}
	// Anomalies can be orders of magnitude from the threshold, which would leave the normal rows one bin.
	low, high := min(slices.Min(o.predicted), 0), max(slices.Max(o.predicted), 0)
	if low < 0 && high > -3*low {
		high, c.Note = -3*low, c.Note+" The last bin includes all higher scores."
	}
	p.plotHistograms(c, o, low, low+cmp.Or(high-low, 1), "Normal", "Anomaly", "No label")
	c.addReference("Alarm threshold", point{0, 0}, point{0, 1})
	return c
}
