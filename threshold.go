package mmp

import (
	"errors"
	"fmt"
	"math"

	"github.com/mmp/mmp/internal/metrics"
	"github.com/mmp/mmp/train"
)

// Threshold returns the probability of the positive class above which a model
// of two classes predicts it.
func (m *Model) Threshold() float64 { return 1 / (1 + math.Exp(-m.ScoreShift/m.getTemperature())) }

// WithThreshold returns a copy of a model of two classes that predicts the
// positive one where its probability is above p. The threshold is folded into
// the network's last weights, so the score still decides at 0, in exports and
// certificates too. Probabilities do not change. Training still describes the
// original; [Model.GetValidReport] has what holds for the copy.
func (m *Model) WithThreshold(p float64) (*Model, error) {
	switch {
	case !(p > 0 && p < 1):
		return nil, fmt.Errorf("the threshold must be a probability between 0 and 1, got %v", p)
	case m.Anomaly != nil:
		return nil, errors.New("an anomaly model has no probabilities; for another threshold, train again and set FitOptions.FalseAlarmRate")
	case !m.isMargin():
		return nil, errors.New("a threshold needs a model with one score for two classes")
	}
	shifted := m.WithNetwork(m.Network.Clone())
	shifted.ScoreShift = m.computeScoreShift(p)
	shifted.Network.ShiftOutputs([]float32{float32(m.ScoreShift - shifted.ScoreShift)})
	return shifted, nil
}

// computeScoreShift returns the ScoreShift of a decision threshold.
func (m *Model) computeScoreShift(threshold float64) float64 {
	return m.getTemperature() * math.Log(threshold/(1-threshold))
}

// hasTrainedThreshold reports whether the model has the decision threshold that training gave it.
func (m *Model) hasTrainedThreshold() bool {
	const tolerance = 1e-9
	shift := 0.0
	if record := m.Training; len(record.ScoreShifts) == 1 {
		shift = record.ScoreShifts[0]
	} else if record.Plan.Threshold != 0 { // as in some files of format 1
		shift = m.computeScoreShift(record.Plan.Threshold)
	}
	return math.Abs(m.ScoreShift-shift) <= tolerance*m.getTemperature()
}

// GetValidReport returns m.Training or, if the decision threshold has changed since training, a copy
// without the metrics that were measured at the old one; see [train.Report.IsThresholdChanged].
func (m *Model) GetValidReport() *train.Report {
	if m.Training == nil || !m.isMargin() || m.hasTrainedThreshold() {
		return m.Training
	}
	report := *m.Training
	if report.IsThresholdChanged, report.Integer = true, nil; report.Estimate != nil {
		report.Estimate = keepThresholdIndependentMetrics(*report.Estimate)
	}
	return &report
}

// keepThresholdIndependentMetrics returns the part of e that holds at every decision threshold, or nil if none does.
func keepThresholdIndependentMetrics(e train.Estimate) *train.Estimate {
	rare := e.RareClass
	switch {
	case e.Metric == metrics.AUC, e.Metric == metrics.AveragePrecision, e.Metric == metrics.LogLoss:
	case rare != nil && rare.AUC > 0:
		e.Metric, e.Value, e.StandardError, e.Baseline = metrics.AUC, rare.AUC, rare.AUCStandardError, 0.5
		e.BeatsBaseline = e.Value-e.Baseline > 2*e.StandardError
	default:
		return nil
	}
	if e.Error, e.Worst = math.NaN(), nil; rare != nil {
		e.RareClass = new(*rare)
		e.RareClass.Found, e.RareClass.Recall = -1, math.NaN()
	}
	return &e
}
