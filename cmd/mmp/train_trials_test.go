package main

import (
	"testing"

	"github.com/mmp/mmp/train"
)

func TestParetoFrontFollowsTheDirectionOfTheMetric(t *testing.T) {
	trials := []train.Trial{
		{Name: "s", Value: new(0.1)},
		{Name: "d", Bytes: 40, Value: new(0.9)},
		{Name: "a", Bytes: 10, Value: new(0.6)},
		{Name: "b", Bytes: 20, Value: new(0.7)},
		{Name: "c", Bytes: 20, Value: new(0.5)},
		{Name: "e", Bytes: 50, Value: new(0.9)},
	}
	for metric, expected := range map[string]string{"auc": "abd", "log_loss": "ac", "mae": "ac"} {
		names := ""
		for _, trial := range listParetoFront(&train.Report{Plan: train.Plan{Metric: metric}, Trials: trials}) {
			names += trial.Name
		}
		if names != expected {
			t.Errorf("by %s the front is %q, expected %q", metric, names, expected)
		}
	}
}
