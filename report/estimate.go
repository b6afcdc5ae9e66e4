package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/mmp/mmp/internal/metrics"
	"github.com/mmp/mmp/train"
)

// An estimate is a metric that training measured on held-out rows.
type estimate struct {
	*metric
	standardError float64 // NaN if unknown
	Detail        string
}

// StandardError returns the formatted standard error, or "" if it is unknown.
func (e *estimate) StandardError() string {
	switch {
	case math.IsNaN(e.standardError):
		return ""
	case e.isLoss:
		return formatDigits(e.standardError, 2)
	}
	return e.format(e.standardError)
}

// newEstimate converts the main metric of a record of training.
func (p *page) newEstimate(record *train.Estimate) *estimate {
	if record.Metric == "" { // a file of format 1 has only the error
		e := &estimate{metric: p.newMetric(metrics.RMSE), standardError: math.NaN()}
		if e.value = record.Error; !p.Model.IsRegression() {
			e.metric = p.newMetric(metrics.Accuracy)
			e.value = 1 - record.Error
		}
		return e
	}
	e := &estimate{metric: p.newMetric(record.Metric), standardError: record.StandardError}
	e.value, e.baseline = record.Value, record.Baseline
	if detector := p.Model.Training.Detector; record.Metric == falseAlarmKey && detector != nil {
		e.baseline = detector.TargetRate
	} else {
		e.Detail = "always predicting " + record.DescribeBaseline(p.Model.CountKnownClasses())
	}
	return e
}

// listEstimates returns the held-out metrics of one output, starting with the one that suits its task best.
func (p *page) listEstimates(output int) []*estimate {
	m := p.Model
	if m.Training == nil || m.Training.Estimate == nil {
		return nil
	}
	record := m.Training.Estimate
	if output < len(record.Outputs) {
		record = record.Outputs[output]
	}
	if record == nil || record.Rows == 0 {
		return nil
	}
	main := []*estimate{p.newEstimate(record)}
	rare := slices.DeleteFunc(p.listRareClassEstimates(record), func(e *estimate) bool { return e.key == main[0].key })
	if m.CountKnownClasses() == 2 && p.getTrainedMetric() == "" {
		return append(rare, main...)
	}
	return append(main, rare...)
}

// listRareClassEstimates returns the metrics of the rare class of record, if it has one.
func (p *page) listRareClassEstimates(record *train.Estimate) (estimates []*estimate) {
	m, rare := p.Model, record.RareClass
	if rare == nil || rare.Class < 0 || rare.Class >= len(m.Target.Classes) {
		return nil
	}
	// A standard error of 0 was not recorded.
	add := func(key string, value, standardError float64) *estimate {
		e := &estimate{metric: p.newMetric(key), standardError: cmp.Or(standardError, math.NaN())}
		// A metricTable has these metrics of the positive class, or their means. Two classes have one AUC.
		if e.value = value; m.CountKnownClasses() > 2 || rare.Class != 1 && key != metrics.AUC {
			e.key, e.Name = "", strings.TrimPrefix(e.Name, "macro ")+" of “"+formatText(m.Target.Classes[rare.Class])+"”"
		}
		estimates = append(estimates, e)
		return e
	}
	if rare.Rows >= train.MinAUCRows {
		add(metrics.AUC, rare.AUC, rare.AUCStandardError).baseline = 0.5
	}
	if rare.AveragePrecision > 0 {
		if e := add(metrics.AveragePrecision, rare.AveragePrecision, rare.AveragePrecisionStandardError); m.Training.Weight == "" {
			e.baseline = float64(rare.Rows) / float64(record.Rows)
		}
	}
	if !m.Training.IsThresholdChanged {
		add(recallKey, rare.Recall, 0).Detail = formatCount(rare.Found) + " of " + p.FormatRowCount(rare.Rows)
	}
	return estimates
}
