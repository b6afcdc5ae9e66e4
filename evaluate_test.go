package mmp_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

func newScoreTable(scores []float64, targets ...string) *data.Table {
	return data.NewTable(data.Numbers("x0", scores), data.Strings("y", targets))
}

func TestEvaluateTwoClasses(t *testing.T) {
	m := passThrough(1, data.Target{Name: "y", Classes: []string{"no", "yes"}})
	scores, targets := []float64{-2, 1, 1, 3, -1, 5, 4}, []string{"no", "no", "yes", "yes", "yes", "", "maybe"}
	got := must(m.Evaluate(newScoreTable(scores, targets...)))

	loss := 0.0
	for _, against := range []float64{-2, 1, -1, -3, 1} {
		loss += math.Log(1+math.Exp(against)) / 5
	}
	if actual, expected := []float64{got.LogLoss, got.BalancedAccuracy, got.AveragePrecision}, []float64{loss, 7.0 / 12, 29.0 / 36}; !slices.EqualFunc(actual, expected, near) {
		t.Errorf("log loss, balanced accuracy and average precision %v, expected %v", actual, expected)
	}
	expected := mmp.Classification{
		Accuracy: 0.5, BalancedAccuracy: got.BalancedAccuracy, LogLoss: got.LogLoss, AUC: 4.5 / 6, AveragePrecision: got.AveragePrecision, F1: 4.0 / 7, Unseen: 1,
		Classes:   []mmp.ClassMetrics{{Class: "no", Rows: 2, Precision: 0.5, Recall: 0.5}, {Class: "yes", Rows: 3, Precision: 0.5, Recall: 2.0 / 3}},
		Confusion: [][]int{{1, 1}, {1, 2}, {0, 1}},
	}
	if got.Rows != 6 || got.Skipped != 1 || !reflect.DeepEqual(got.Classification, expected) {
		t.Errorf("got %+v, expected %+v", got, expected)
	}
	if !math.IsNaN(got.RMSE) || !math.IsNaN(got.MAE) || !math.IsNaN(got.R2) {
		t.Errorf("a classifier has regression metrics %+v", got.Regression)
	}

	// The same rows in parts, with a result taken in between.
	e := m.NewEvaluator()
	for _, part := range [][2]int{{0, 3}, {3, 3}, {3, 7}} {
		if err := e.Add(newScoreTable(scores[part[0]:part[1]], targets[part[0]:part[1]]...)); err != nil {
			t.Fatal(err)
		}
		got = must(e.Result())
	}
	if got.Rows != 6 || got.Skipped != 1 || !reflect.DeepEqual(got.Classification, expected) {
		t.Errorf("in parts: got %+v, expected %+v", got.Classification, expected)
	}
}

func TestEvaluatorRejectsOtherPredictions(t *testing.T) {
	target := data.Target{Name: "y", Classes: []string{"a", "b"}}
	m, otherModel := passThrough(2, target), passThrough(2, target)
	table := data.FromRows(nil, [][]float64{{1, 0}, {0, 1}}).With(data.Strings("y", []string{"a", "b"}))
	for name, predictions := range map[string]*mmp.Predictions{
		"rows": must(m.PredictTable(table.Slice(0, 1))), "model": must(otherModel.PredictTable(table)),
	} {
		if m.NewEvaluator().AddPredictions(table, predictions) == nil {
			t.Errorf("accepted the predictions of other %s", name)
		}
	}
}

func TestEvaluateManyClasses(t *testing.T) {
	m := passThrough(3, data.Target{Name: "y", Classes: []string{"a", "b", "c"}})
	table := data.FromRows(nil, [][]float64{{9000, 0, 0}, {0, 9000, 0}, {9000, 0, 0}}).With(data.Strings("y", []string{"a", "b", "b"}))
	got := must(m.Evaluate(table))
	if got.Accuracy != 2.0/3 || got.LogLoss != 3000 || got.AUC != 0.75 || got.F1 != 2.0/3 || len(got.Confusion) != 3 {
		t.Errorf("got %+v", got.Classification)
	}
	if c := got.Classes[2]; c.Rows != 0 || !math.IsNaN(c.Precision) || !math.IsNaN(c.Recall) {
		t.Errorf("a class with no rows has metrics %+v", c)
	}
}

func TestEvaluateRegression(t *testing.T) {
	m := passThrough(1, data.Target{Name: "y"})
	got := must(m.Evaluate(newScoreTable([]float64{1, 2, 9, 0}, "2", "4", "6", "NA")))
	if expected := []float64{math.Sqrt(14.0 / 3), 2, 1 - 14.0/8}; got.Rows != 3 || !slices.EqualFunc([]float64{got.RMSE, got.MAE, got.R2}, expected, near) {
		t.Errorf("got %+v, expected %v", got.Regression, expected)
	}
	if !math.IsNaN(got.Accuracy) || !math.IsNaN(got.LogLoss) || !math.IsNaN(got.AUC) {
		t.Errorf("a regression has classification metrics %+v", got.Classification)
	}
	if got := must(m.Evaluate(newScoreTable([]float64{1, 2}, "5", "5"))); !math.IsNaN(got.R2) {
		t.Errorf("R² is %v for a constant target", got.R2)
	}
}

func TestEvaluateChoosesWeights(t *testing.T) {
	m := passThrough(1, data.Target{Name: "y"})
	m.Training = &train.Report{Weight: "w"}
	plain := newScoreTable([]float64{0, 0}, "1", "5")
	weighted := plain.With(data.Numbers("w", []float64{3, 1})).With(data.Numbers("v", []float64{0, 2}))
	evaluate := func(weight string, isUnweighted bool, parts ...*data.Table) (*mmp.Evaluation, error) {
		e := m.NewEvaluator()
		e.Weight, e.IsUnweighted = weight, isUnweighted
		for _, part := range parts {
			if err := e.Add(part); err != nil {
				return nil, err
			}
		}
		return e.Result()
	}
	for _, c := range []struct {
		result *mmp.Evaluation
		weight string
		mae    float64
	}{
		{must(m.Evaluate(weighted)), "w", 2},
		{must(m.Evaluate(plain)), "", 3},
		{must(evaluate("", true, weighted)), "", 3},
		{must(evaluate("v", false, weighted.Slice(0, 1), weighted.Slice(1, 2))), "v", 5},
	} {
		if c.result.Weight != c.weight || c.result.MAE != c.mae || c.result.Rows != 2 {
			t.Errorf("got %+v, expected the weights %q and an MAE of %v", c.result, c.weight, c.mae)
		}
	}
	_, err := evaluate("", false, weighted, plain)
	assertError(t, err, `only some of the rows have the weight column "w"`)
	_, err = evaluate("v", false, weighted.Slice(0, 1))
	assertError(t, err, `the weights in column "v" sum to 0`)
	_, err = evaluate("v", false, plain)
	assertError(t, err, `no column "v"`)
}

func TestEvaluateWeightsAlarms(t *testing.T) {
	m := passThrough(1, data.Target{Classes: []string{mmp.NormalClass, mmp.AnomalyClass}})
	m.Anomaly, m.Training = &mmp.AnomalyLabels{Column: "y", Positive: "bad"}, &train.Report{Weight: "w"}
	table := newScoreTable([]float64{-1, 2, 1, -2}, "ok", "ok", "bad", "bad").With(data.Numbers("w", []float64{3, 1, 4, 2}))
	d := must(m.Evaluate(table)).Detection
	if actual, expected := []float64{d.AlarmRate, d.FalseAlarmRate, d.Recall, d.Precision, d.AUC}, []float64{0.5, 0.25, 4.0 / 6, 0.8, 0.5}; !slices.EqualFunc(actual, expected, near) || d.Found != 1 {
		t.Errorf("got %+v, expected the rates %v", d, expected)
	}
}

func TestEvaluateNeedsATarget(t *testing.T) {
	for text, target := range map[string]string{"no row has a value": "y", `"z"`: "z", "does not name a target": ""} {
		_, err := passThrough(1, data.Target{Name: target}).Evaluate(newScoreTable([]float64{1}, ""))
		assertError(t, err, text)
	}
}

func TestEvaluationMeasuresTheTrainingLoss(t *testing.T) {
	table := data.FromRows([]string{"x0", "y"}, [][]float64{{1, 0}, {2, 2}, {1, 3}, {4, 2}})
	m := must(mmp.FromNetwork(nn.Chain(nn.Identity(nn.Linear, 1)), nn.NewBatch(1, 1)))
	m.Target.Name, m.Training = "y", &train.Report{Plan: train.Plan{Loss: "quantile:0.75"}}
	if o := must(m.Evaluate(table)).Outputs[0]; *o.PinballLoss != (0.75*2+0.25*3)/4 || *o.Coverage != 0.75 || o.PoissonDeviance != nil {
		t.Errorf("quantile: %+v", o)
	}
	m.Training.Plan.Loss = "poisson"
	expected := 2 * (1 + 3*math.Log(3) + 2*math.Log(0.5)) / 4
	if o := must(m.Evaluate(table)).Outputs[0]; math.Abs(*o.PoissonDeviance-expected) > 1e-12 || o.Coverage != nil {
		t.Errorf("poisson: %+v, expected a deviance of %v", o, expected)
	}
}
