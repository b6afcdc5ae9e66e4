package mmp_test

import (
	"bytes"
	"math"
	"reflect"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/train"
)

func TestValidReportOmitsEstimatesOfAnotherThreshold(t *testing.T) {
	rare := &train.RareClass{Class: 1, Rows: 20, Found: 7, Recall: 0.35, AUC: 0.8, AUCStandardError: 0.01}
	for _, c := range []struct {
		estimate train.Estimate
		metric   string // "" if no estimate remains
		value    float64
	}{
		{train.Estimate{}, "", 0},
		{train.Estimate{Metric: "f1", Value: 0.7}, "", 0},
		{train.Estimate{Metric: "log_loss", Value: 0.7, Worst: new(0.5)}, "log_loss", 0.7},
		{train.Estimate{Metric: "accuracy", Value: 0.7, RareClass: rare}, "auc", 0.8},
	} {
		m := loanModel()
		m.Training = &train.Report{Estimate: &c.estimate, Integer: &train.Agreement{}}
		if must(m.WithThreshold(0.5)).GetValidReport() != m.Training {
			t.Error("the same threshold changes the report")
		}
		changed := must(m.WithThreshold(0.2))
		if must(changed.WithThreshold(0.5)).GetValidReport() != m.Training {
			t.Error("restoring the threshold does not restore the report")
		}
		for _, m := range []*mmp.Model{changed, must(mmp.Read(bytes.NewReader(fileOf(changed))))} {
			if !reflect.DeepEqual(m.Training.Estimate, &c.estimate) {
				t.Errorf("the stored estimate is %+v, expected %+v", m.Training.Estimate, c.estimate)
			}
			report := m.GetValidReport()
			e := report.Estimate
			if !report.IsThresholdChanged || report.Integer != nil || (e == nil) != (c.metric == "") {
				t.Fatalf("for the metric %q the report is %+v", c.estimate.Metric, report)
			}
			if e == nil {
				continue
			}
			hasRecall := e.RareClass != nil && (!math.IsNaN(e.RareClass.Recall) || e.RareClass.Found != -1)
			if e.Metric != c.metric || e.Value != c.value || e.Worst != nil || hasRecall || !math.IsNaN(e.Error) {
				t.Errorf("for the metric %q the estimate is %+v", c.estimate.Metric, e)
			}
		}
		if m.Training.IsThresholdChanged || c.estimate.Error != 0 || rare.Found != 7 {
			t.Error("the original model has changed")
		}
	}
}

func TestTrainedThresholdKeepsItsEstimate(t *testing.T) {
	table := newNoisyTable(1, 200, computeRareClass)
	for _, options := range []train.Options{{Threshold: 0.2}, {Balance: true}, {Metric: "f1"}} {
		options.Plan = newTinyPlan(20)
		m := must(mmp.Fit(t.Context(), table, "y", &mmp.FitOptions{Options: options}))
		if m = must(mmp.Read(bytes.NewReader(fileOf(m)))); m.GetValidReport().IsThresholdChanged || !m.IsTrainingTable(table) {
			t.Errorf("with %+v the report is %+v", options, m.Training)
		}
	}
}
