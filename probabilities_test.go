package mmp_test

import (
	"math"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/fixed"
)

func TestIntegerProbabilitiesFollowTheCalibration(t *testing.T) {
	margin := passThrough(1, data.Target{Name: "y", Classes: []string{"a", "b"}})
	shifted, multilabel := passThrough(3, data.Target{Name: "y", Classes: []string{"a", "b", "c"}}), passThrough(3, data.Target{})
	margin.Temperature, margin.ScoreShift = 0.7, -1.25
	shifted.Temperature, shifted.ClassShifts = 2.5, []float64{1, -2, 0.3}
	multilabel.Temperature, multilabel.Multilabel = 1.5, true
	for name, m := range map[string]*mmp.Model{"margin": margin, "shifted": shifted, "multilabel": multilabel} {
		integer, row := must(m.Integer()), []float64{1.5, -0.25, 2}[:m.Outputs()]
		got, expected := must(integer.PredictProba(row)), must(m.PredictProba(row))
		if len(got) != len(expected) {
			t.Fatalf("%s: probabilities %v, expected %v", name, got, expected)
		}
		for k, p := range got {
			if scaled := math.Ldexp(p, fixed.ProbabilityShift); scaled != math.Round(scaled) || math.Abs(p-expected[k]) > 0x1p-12 {
				t.Errorf("%s: probability %d is %v, expected %v in fixed point", name, k, p, expected[k])
			}
		}
		scores := make([]float64, m.Outputs())
		if count := testing.AllocsPerRun(10, func() { integer.Probabilities(got, scores) }); count != 0 {
			t.Errorf("%s: %v allocations", name, count)
		}
	}
}

func TestIntegerMetricsDoNotUseRoundedProbabilities(t *testing.T) {
	m := passThrough(1, data.Target{Name: "y", Classes: []string{"no", "yes"}})
	m.Temperature = 0.25
	integer, table := must(m.Integer()), newScoreTable([]float64{-9, -8, -7, -6}, "no", "yes", "no", "yes")
	for row, predictions := 0, must(integer.PredictTable(table)); row < predictions.Len(); row++ {
		if p := predictions.Probabilities(row)[1]; p != 0 {
			t.Fatalf("row %d: probability %v, expected 0", row, p)
		}
	}
	if got := must(integer.Evaluate(table)); !(math.Abs(got.LogLoss-(32+24)/4) < 1e-6) || got.AUC != 0.75 {
		t.Errorf("log loss %v and AUC %v, expected 14 and 0.75", got.LogLoss, got.AUC)
	}
}
