package mmp_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/train"
)

// newTinyPlan returns a plan of one small network.
func newTinyPlan(stepCount int) *train.Plan {
	return &train.Plan{Recipes: []train.Recipe{{Segments: 1, Layers: "linear:16,max/2,linear", Linear: train.Pow2, Steps: stepCount, Batch: 32, Rate: 0.03}}}
}

// newNoisyTable returns a plane table whose target is computed from a noisy a, with weights in "w".
func newNoisyTable(seed uint64, rowCount int, computeTarget func(a float64) float64) *data.Table {
	random, weights := rand.New(rand.NewPCG(seed, 1)), make([]float64, rowCount)
	for row := range weights {
		weights[row] = float64(1 + random.IntN(4))
	}
	return newPlaneTable(seed, rowCount, func(a, _ float64) float64 { return computeTarget(a + 0.7*random.NormFloat64()) }).With(data.Numbers("w", weights))
}

func computeRareClass(a float64) float64  { return min(max(math.Floor(a-0.7), 0), 1) }
func computeThreeClass(a float64) float64 { return min(max(math.Floor(a+0.5), 0), 2) }

func TestEstimateEqualsTheEvaluationOfTheValidationRows(t *testing.T) {
	for _, c := range []struct {
		computeTarget func(a float64) float64
		options       train.Options
	}{
		{computeRareClass, train.Options{Metric: "auc"}},
		{computeRareClass, train.Options{Metric: "average_precision", Balance: true}},
		{computeRareClass, train.Options{Metric: "log_loss", Balance: true}},
		{computeRareClass, train.Options{Metric: "log_loss", Threshold: 0.1}},
		{computeRareClass, train.Options{Metric: "f1", Threshold: 0.3}},
		{computeRareClass, train.Options{Metric: "accuracy", Balance: true}},
		{computeRareClass, train.Options{Metric: "balanced_accuracy"}},
		{computeThreeClass, train.Options{Metric: "auc"}},
		{computeThreeClass, train.Options{Metric: "average_precision"}},
		{computeThreeClass, train.Options{Metric: "log_loss"}},
		{computeThreeClass, train.Options{Metric: "f1", Balance: true}},
		{computeThreeClass, train.Options{Metric: "rmse"}},
		{math.Exp2, train.Options{Metric: "mae"}},
		{math.Exp2, train.Options{Metric: "mae", Loss: "poisson"}},
		{math.Exp2, train.Options{Metric: "rmse", Loss: "huber"}},
	} {
		valid := newNoisyTable(2, 300, c.computeTarget)
		o := &mmp.FitOptions{Valid: valid, Weight: "w", KeepOutliers: true, Options: c.options}
		o.Plan = newTinyPlan(200)
		m := must(mmp.Fit(t.Context(), newNoisyTable(1, 300, c.computeTarget), "y", o))
		e, estimate := must(m.Evaluate(valid)), m.Training.Estimate
		expected := map[string]float64{
			"accuracy": e.Accuracy, "balanced_accuracy": e.BalancedAccuracy, "auc": e.AUC, "average_precision": e.AveragePrecision,
			"log_loss": e.LogLoss, "f1": e.F1, "rmse": e.RMSE, "mae": e.MAE,
		}[o.Metric]
		if estimate.Metric != o.Metric || m.Training.Plan.Metric != o.Metric || !(math.Abs(estimate.Value-expected) < 1e-4) {
			t.Errorf("%+v: estimate %+v, expected the value %v", c.options, estimate, expected)
		}
		if m.IsRegression() && math.Abs(estimate.Error-e.RMSE) > 1e-4 || !m.IsRegression() && !m.Training.Plan.Balance && math.Abs(1-estimate.Error-e.Accuracy) > 1e-6 {
			t.Errorf("%+v: error %v, for an RMSE of %v and an accuracy of %v", c.options, estimate.Error, e.RMSE, e.Accuracy)
		}
		if estimate.BeatsBaseline == (o.Metric == "accuracy") { // balanced decisions give up accuracy
			t.Errorf("%+v: estimate %+v", c.options, estimate)
		}
	}
}

func TestMetricImpliesLossAndThresholdThatAPlanRepeats(t *testing.T) {
	fit := func(table *data.Table, metric string, plan *train.Plan) *mmp.Model {
		return must(mmp.Fit(t.Context(), table, "y", &mmp.FitOptions{Metric: metric, Plan: plan, Ignore: []string{"w"}}))
	}
	if loss := fit(newNoisyTable(1, 100, math.Exp2), "mae", newTinyPlan(20)).Training.Plan.Loss; loss != "absolute" {
		t.Errorf("mae trains with the loss %q, expected absolute", loss)
	}

	computeClass := func(a float64) float64 { return computeRareClass(a - 0.5) }
	table, test := newNoisyTable(1, 600, computeClass), newNoisyTable(2, 5000, computeClass)
	m := fit(table, "f1", newTinyPlan(200))
	tuned, untuned := must(m.Evaluate(test)), must(must(m.WithThreshold(0.5)).Evaluate(test))
	if m.Threshold() > 0.45 || tuned.F1 < untuned.F1+0.03 || math.Abs(tuned.LogLoss-untuned.LogLoss) > 1e-5 {
		t.Errorf("F1 is %v at the threshold %v, and %v at 0.5", tuned.F1, m.Threshold(), untuned.F1)
	}
	if repeated := fit(table, "", &m.Training.Plan); repeated.Threshold() != m.Threshold() || repeated.Training.Estimate.Metric != "f1" {
		t.Errorf("the plan gives the threshold %v and the metric %s", repeated.Threshold(), repeated.Training.Estimate.Metric)
	}
}

func TestMetricMustSuitTheTask(t *testing.T) {
	classes, numbers := newNoisyTable(1, 60, computeRareClass), newNoisyTable(1, 60, math.Exp2)
	for _, c := range []struct {
		table    *data.Table
		options  mmp.FitOptions
		expected string
	}{
		{classes, mmp.FitOptions{Metric: "gini"}, "must be one of accuracy"},
		{classes, mmp.FitOptions{Metric: "mae"}, "mae is for a regression"},
		{numbers, mmp.FitOptions{Metric: "auc"}, "auc is for classes"},
		{numbers, mmp.FitOptions{Metric: "balanced_accuracy"}, "balanced_accuracy is for classes"},
		{numbers, mmp.FitOptions{Metric: "mae", Loss: "quantile:0.9"}, "misses the quantile"},
		{classes, mmp.FitOptions{Metric: "auc", Task: "anomaly"}, "FitOptions.Metric cannot be combined with anomaly detection"},
		{classes, mmp.FitOptions{OutOfFold: true, Task: "anomaly"}, "FitOptions.OutOfFold cannot be combined with anomaly detection"},
	} {
		_, err := mmp.Fit(t.Context(), c.table, "y", &c.options)
		if _, isOptionError := errors.AsType[*train.OptionError](err); !isOptionError || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("got %v, expected an option error with %q", err, c.expected)
		}
	}
	_, err := mmp.Fit(t.Context(), classes, "y", &mmp.FitOptions{Metric: "auc", Valid: newNoisyTable(2, 20, func(float64) float64 { return 0 })})
	assertError(t, err, "needs held-out rows of two classes")
}
