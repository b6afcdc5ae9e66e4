package mmp_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

// newRegressionTable returns inputs a and b, uniform on [−1, 1], and the named targets that draw gives for them.
func newRegressionTable(seed uint64, rowCount int, names []string, draw func(rng *rand.Rand, a, b float64) []float64) *data.Table {
	rng, rows := rand.New(rand.NewPCG(seed, 9)), make([][]float64, rowCount)
	for i := range rows {
		a, b := 2*rng.Float64()-1, 2*rng.Float64()-1
		rows[i] = append([]float64{a, b}, draw(rng, a, b)...)
	}
	return data.FromRows(append([]string{"a", "b"}, names...), rows)
}

func newQuickPlan(layers string) *train.Plan {
	return &train.Plan{Recipes: []train.Recipe{{Segments: 1, Layers: layers, Steps: 800, Batch: 128, Rate: 0.02, Decay: 0.05}}}
}

const smallLayers = "linear:32,max/2,linear"

func TestEachLossFitsItsOwnStatistic(t *testing.T) {
	// The noise is exponential, so its mean, its median and its quantiles all differ.
	skewed := newRegressionTable(1, 4000, []string{"y"}, func(rng *rand.Rand, a, _ float64) []float64 { return []float64{100*a + 30*rng.ExpFloat64()} })
	contaminated := newRegressionTable(2, 4000, []string{"y"}, func(rng *rand.Rand, a, _ float64) []float64 {
		return []float64{100*a + rng.NormFloat64() + 500*float64(rng.IntN(10)/9)}
	})
	counts := newRegressionTable(3, 4000, []string{"y"}, func(rng *rand.Rand, a, _ float64) []float64 {
		return []float64{distuv.Poisson{Lambda: 5 * math.Exp(3*a), Src: rng}.Rand()}
	})
	for _, c := range []struct {
		loss, metric string
		table        *data.Table
		expected     func(a float64) (value, tolerance float64)
	}{
		{"squared", "rmse", skewed, func(a float64) (float64, float64) { return 100*a + 30, 4 }},
		{"absolute", "mae", skewed, func(a float64) (float64, float64) { return 100*a + 30*math.Ln2, 4 }},
		{"quantile:0.9", "pinball_loss", skewed, func(a float64) (float64, float64) { return 100*a + 30*math.Log(10), 9 }},
		{"huber", "mae", contaminated, func(a float64) (float64, float64) { return 100 * a, 7 }},
		{"poisson", "poisson_deviance", counts, func(a float64) (float64, float64) { return 5 * math.Exp(3*a), 0.06 + 0.5*math.Exp(3*a) }},
	} {
		t.Run(c.loss, func(t *testing.T) {
			m := must(mmp.Fit(t.Context(), c.table, "y", &mmp.FitOptions{Loss: c.loss, Plan: newQuickPlan(smallLayers)}))
			if e := m.Training.Estimate; e.Metric != c.metric || !e.BeatsBaseline || m.Training.Plan.Loss != c.loss || m.Network.Count().Multiplications != 0 {
				t.Errorf("estimate %+v, plan %+v and %+v", e, m.Training.Plan, m.Network.Count())
			}
			tuned := must(mmp.Fit(t.Context(), c.table, "y", &mmp.FitOptions{From: m, Epochs: 5}))
			for _, model := range []*mmp.Model{m, must(m.Integer()), tuned} {
				for _, a := range []float64{-0.7, 0, 0.7} {
					expected, tolerance := c.expected(a)
					if actual := must(model.Predict([]float64{a, 0})).Value; math.Abs(actual-expected) > tolerance {
						t.Errorf("a = %v: prediction %v, expected %v ± %v", a, actual, expected, tolerance)
					}
				}
			}
			if difference := m.Training.Integer.Difference; difference > m.Training.Estimate.Error/100 {
				t.Errorf("the integer program differs by %v, beside an RMSE of %v", difference, m.Training.Estimate.Error)
			}
		})
	}
}

func TestInvalidLossesAndTargetsAreRejected(t *testing.T) {
	table := newRegressionTable(1, 50, []string{"y"}, func(_ *rand.Rand, a, _ float64) []float64 { return []float64{a} })
	for _, loss := range []string{"l2", "quantile", "quantile:1", "quantile:NaN", "0.5"} {
		_, err := mmp.Fit(t.Context(), table, "y", &mmp.FitOptions{Loss: loss})
		if _, ok := errors.AsType[*train.OptionError](err); !ok {
			t.Errorf("%s: error %v, expected an OptionError", loss, err)
		}
	}
	_, err := mmp.Fit(t.Context(), table, "y", &mmp.FitOptions{Loss: "poisson"})
	assertError(t, err, `needs counts or amounts, but the target "y"`)
	_, err = mmp.Fit(t.Context(), table, "y,y", nil)
	assertError(t, err, "target column")
	_, err = mmp.Fit(t.Context(), table, "y,z", nil)
	assertError(t, err, `"z"`)
	_, err = mmp.Fit(t.Context(), table, "y,b", &mmp.FitOptions{Task: "classify"})
	assertError(t, err, "are for a regression")
}

func TestSeveralTargetsKeepTheirOwnScales(t *testing.T) {
	names := []string{"tiny", "huge, really", "count", "clock"}
	draw := func(rng *rand.Rand, a, b float64) []float64 {
		targets := []float64{1e-6 * math.Abs(a-b), 1e9 * (a + b), math.Round(max(40*a, 0)), 1.7e9 + 50*b}
		if rng.IntN(10) == 0 {
			targets[rng.IntN(len(targets))] = math.NaN()
		}
		return targets
	}
	table, test := newRegressionTable(1, 1500, names, draw), newRegressionTable(2, 500, names, draw)
	const targets = "tiny,huge, really,count,clock"
	ensemble, typeII := newQuickPlan(smallLayers), newQuickPlan("linear:32,min:64,max")
	ensemble.Recipes[0].Copies, typeII.Recipes[0].Tropical = 2, train.Tropical{Samples: true, Soften: 0.3}
	first := must(mmp.Fit(t.Context(), table, targets, &mmp.FitOptions{Plan: ensemble}))
	for name, m := range map[string]*mmp.Model{
		"ensemble": first,
		"tuned":    must(mmp.Fit(t.Context(), test, targets, &mmp.FitOptions{From: first, Epochs: 20})),
		"type2":    must(mmp.Fit(t.Context(), table, targets, &mmp.FitOptions{Plan: typeII})),
		"budget":   must(mmp.Fit(t.Context(), table, targets, &mmp.FitOptions{MaxBytes: 400, Layers: smallLayers, Epochs: 60})),
	} {
		t.Run(name, func(t *testing.T) {
			m := must(mmp.Read(bytes.NewReader(fileOf(m))))
			if !slices.Equal(m.Target.Names(), names) || name == "type2" && m.Network.Form() != nn.TypeII || name == "budget" && must(m.Integer()).Program().Bytes() > 400 {
				t.Fatalf("targets %q, form %v", m.Target.Names(), m.Network.Form())
			}
			bothArithmetics(t, m, func(t *testing.T, m *mmp.Model) {
				for k, output := range must(m.Evaluate(test)).Outputs {
					if estimate := m.Training.Estimate.Outputs[k]; output.R2 < 0.93 || output.RMSE > 2*estimate.Error+estimate.Baseline/200 {
						t.Errorf("%s: %+v, with the estimate %+v", names[k], output, estimate)
					}
				}
				for _, c := range must(m.Certify(test.Slice(0, 50), verify.Eps{Share: 0.01})) {
					for k, value := range c.Prediction.Values() {
						if b := c.Bounds[k]; value < b.Low || value > b.High || k == 2 && b.Low < 0 && m.Program() == nil || k == 2 && value < 0 {
							t.Fatalf("%s: prediction %v with bounds %+v", names[k], value, b)
						}
					}
				}
			})
			for k := range names {
				e := must(m.ExplainOutput([]float64{0.5, -0.25}, k))
				if difference := floats.Sum(e.Contributions) - (e.Score - e.Base); math.Abs(difference) > 1e-3*m.Training.Estimate.Outputs[k].Baseline {
					t.Errorf("%s: the contributions miss the score by %v", names[k], difference)
				}
			}
		})
	}
}

// newPartialTable returns rows in the order of column t, with the target y only in the first yCount, and z in all.
func newPartialTable(rowCount, yCount int) *data.Table {
	row := -1
	return newRegressionTable(1, rowCount, []string{"t", "y", "z"}, func(rng *rand.Rand, a, b float64) []float64 {
		targets := []float64{float64(row + 1), a + rng.NormFloat64()/10, b + rng.NormFloat64()/10}
		if row++; row >= yCount {
			targets[1] = math.NaN()
		}
		return targets
	})
}

func TestTimeSplitIncludesRowsWithoutTheFirstTarget(t *testing.T) {
	// The latest two thirds of the rows are held out, and none of them has y.
	m := must(mmp.Fit(t.Context(), newPartialTable(300, 60), "y,z", &mmp.FitOptions{TimeColumn: "t", Plan: newQuickPlan(smallLayers), Epochs: 20}))
	e := m.Training.Estimate
	if y, z := e.Outputs[0], e.Outputs[1]; y.Rows != 0 || z.Rows != 200 {
		t.Fatalf("%d held-out rows for y and %d for z, expected 0 and 200", y.Rows, z.Rows)
	}
	if z := e.Outputs[1]; e.Error != z.Error || !near(e.Value, z.Value/z.Baseline) || !e.BeatsBaseline {
		t.Errorf("estimate %+v, expected that of z alone: %+v", e, z)
	}
	warnings := strings.Join(m.Training.Warnings, "\n")
	if !strings.Contains(warnings, `no held-out row has a value of the target "y"`) || strings.Contains(warnings, "integer program") {
		t.Errorf("warnings:\n%s", warnings)
	}
}

func TestSeveralTargetsReportOnlyTheSplitInUse(t *testing.T) {
	// The audit of y selects the groups. That of z, a random walk, would add a split of its own.
	walk := 0.0
	table := newRegressionTable(1, 300, []string{"g", "x", "y", "z"}, func(rng *rand.Rand, a, _ float64) []float64 {
		walk += rng.NormFloat64()
		return []float64{float64(rng.IntN(30)), walk + rng.NormFloat64()/2, a + rng.NormFloat64(), walk}
	})
	report := must(mmp.Fit(t.Context(), table, "y,z", &mmp.FitOptions{Group: "g", Plan: newQuickPlan(smallLayers), Epochs: 1})).Training
	if strings.Contains(report.Estimate.Method, "later") || strings.Contains(strings.Join(report.Warnings, ""), "validation") {
		t.Errorf("method %q with the warnings %q", report.Estimate.Method, report.Warnings)
	}
}

func TestWorstCaseErrorNeedsASymmetricLoss(t *testing.T) {
	table := newRegressionTable(1, 100, []string{"y"}, func(rng *rand.Rand, a, _ float64) []float64 { return []float64{2 + a + rng.Float64()} })
	for loss, expected := range map[string]bool{"squared": true, "huber": true, "quantile:0.9": false, "poisson": false} {
		options := &mmp.FitOptions{Loss: loss, Robust: verify.Eps{Share: 0.05}, Plan: newQuickPlan(smallLayers), Epochs: 5}
		if e := must(mmp.Fit(t.Context(), table, "y", options)).Training.Estimate; (e.Worst != nil) != expected || expected && *e.Worst < e.Error {
			t.Errorf("%s: estimate %+v, expected a worst case: %v", loss, e, expected)
		}
	}
}

func TestFromImportedWithSeveralOutputs(t *testing.T) {
	from := newTeacher(2)
	table := newRegressionTable(1, 200, []string{"c", "y", "z"}, func(rng *rand.Rand, a, b float64) []float64 {
		c := rng.NormFloat64()
		scores := from.Network.Apply([]float32{float32(a), float32(b), float32(c)})
		return []float64{c, 100 * float64(scores[0]), 50 + float64(scores[1])/10}
	})
	m := must(mmp.Fit(t.Context(), table, "y,z", &mmp.FitOptions{From: from, Linear: train.Float, Epochs: 5}))
	warnings := strings.Join(m.Training.Warnings, "\n")
	for _, output := range must(m.Evaluate(table)).Outputs {
		if output.R2 < 0.99 || !strings.Contains(warnings, fmt.Sprintf("fits %q best as", output.Column)) {
			t.Errorf("%+v, with the warnings:\n%s", output, warnings)
		}
	}

	_, err := mmp.Fit(t.Context(), table, "y", &mmp.FitOptions{From: from, Ignore: []string{"z"}, Loss: "huber"})
	assertError(t, err, "2 outputs for 1 target columns")
	from.Target.Outputs = []data.TargetColumn{{Name: "y"}, {Name: "z"}}
	_, err = mmp.Fit(t.Context(), table, "z,y", &mmp.FitOptions{From: from})
	assertError(t, err, "has its targets in the order")
	_, err = mmp.Fit(t.Context(), table, "y", &mmp.FitOptions{From: from, Ignore: []string{"z"}})
	assertError(t, err, "has 2 targets, got 1")
}

func TestNoisyTargetDoesNotRuinACleanOne(t *testing.T) {
	table := newRegressionTable(4, 600, []string{"clean", "noise"}, func(rng *rand.Rand, a, b float64) []float64 {
		return []float64{math.Exp(2*a) + b + 0.02*rng.NormFloat64(), rng.ExpFloat64()}
	})
	alone := must(mmp.Fit(t.Context(), table, "clean", &mmp.FitOptions{Ignore: []string{"noise"}, Layers: smallLayers})).Training.Estimate
	together := must(mmp.Fit(t.Context(), table, "clean,noise", &mmp.FitOptions{Layers: smallLayers})).Training.Estimate.Outputs[0]
	if together.Error > 1.6*alone.Error {
		t.Errorf("RMSE %v beside a target of noise, and %v alone", together.Error, alone.Error)
	}
}
