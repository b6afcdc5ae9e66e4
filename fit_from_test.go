package mmp_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

// newTeacher returns a float ReLU network of three inputs, as an import gives it.
func newTeacher(outputs int) *mmp.Model {
	rng := rand.New(rand.NewPCG(3, uint64(outputs)))
	draw := func(n int) []float32 {
		w := make([]float32, n)
		for i := range w {
			w[i] = float32(rng.NormFloat64())
		}
		return w
	}
	layers := append(nn.ReLU(nn.Dense(nn.Linear, 3, 24, draw(72)), draw(24)), nn.Dense(nn.Linear, 24, outputs, draw(24*outputs)))
	net := must(nn.New(layers...))
	// Centre the scores, so that every class occurs.
	bias := make([]float32, outputs)
	for range 100 {
		for k, y := range net.Apply(draw(3)) {
			bias[k] -= y / 100
		}
	}
	net.Operators = append(net.Operators, nn.NewBias(bias))
	return &mmp.Model{Network: net, Schema: &data.Schema{Fields: []data.Field{{Name: "x0"}, {Name: "x1"}, {Name: "x2"}}}}
}

// newTeacherTable returns a table whose columns are the teacher's inputs times unit, plus
// zero. Its target y is the teacher's class under the given labels, or else its
// score in other units.
func newTeacherTable(m *mmp.Model, seed uint64, zero, unit float64, labels ...string) *data.Table {
	const rows = 600
	rng := rand.New(rand.NewPCG(seed, 0))
	var columns [3][]float64
	var values []float64
	var classes []string
	for range rows {
		x := make([]float32, 3)
		for j := range x {
			x[j] = float32(rng.NormFloat64())
			columns[j] = append(columns[j], zero+unit*float64(x[j]))
		}
		y := m.Network.Apply(x)
		values = append(values, 5000+300*float64(y[0]))
		if len(y) == 1 {
			y = []float32{0, y[0]}
		}
		if labels != nil {
			classes = append(classes, labels[slices.Index(y, slices.Max(y))])
		}
	}
	target := data.Numbers("y", values)
	if labels != nil {
		target = data.Strings("y", classes)
	}
	return data.NewTable(data.Numbers("a", columns[0]), target, data.Numbers("b", columns[1]), data.Numbers("c", columns[2]))
}

func TestFromImported(t *testing.T) {
	for name, c := range map[string]struct {
		outputs            int
		zero, unit         float64
		labels             []string
		named              bool
		positive, warnings string
	}{
		"classes out of order":  {outputs: 4, unit: 1, labels: []string{"c", "a", "d", "b"}, warnings: "outputs [1 3 0 2]"},
		"named classes":         {outputs: 3, unit: 1, labels: []string{"c", "a", "b"}, named: true},
		"two outputs":           {outputs: 2, unit: 1, labels: []string{"no", "yes"}, positive: "yes"},
		"two outputs, reversed": {outputs: 2, unit: 1, labels: []string{"no", "yes"}, positive: "no", named: true},
		"one output":            {outputs: 1, unit: 1, labels: []string{"yes", "no"}, positive: "yes"},
		"standardised inputs":   {outputs: 3, zero: 1e6, unit: 40, labels: []string{"a", "b", "c"}, warnings: "standardised"},
		"regression":            {outputs: 1, unit: 1, warnings: "300 × its output +5000"},
	} {
		t.Run(name, func(t *testing.T) {
			from, warnings := newTeacher(c.outputs), ""
			if c.named {
				from.Target.Classes = c.labels
			}
			before := from.Network.Clone()
			m, err := mmp.Fit(t.Context(), newTeacherTable(from, 1, c.zero, c.unit, c.labels...), "y",
				&mmp.FitOptions{From: from, Positive: c.positive, Note: func(s string) { warnings += s + "\n" }})
			if err != nil {
				t.Fatal(err)
			}
			if !reflect.DeepEqual(before, from.Network) {
				t.Error("the starting model was changed")
			}
			if !strings.Contains(warnings, c.warnings) || c.zero == 0 && strings.Contains(warnings, "with its inputs") {
				t.Errorf("the warnings are:\n%s", warnings)
			}
			// The teacher makes no errors, so any here come from converting it.
			if start := m.Training.Trials[0]; start.Error > 0.06 {
				t.Errorf("%s has an error of %v", start.Name, start.Error)
			}
			if !m.Training.Estimate.Seen {
				t.Error("the estimate does not warn that its rows may have been seen")
			}
			e := must(must(m.Integer()).Evaluate(newTeacherTable(from, 2, c.zero, c.unit, c.labels...)))
			if c.labels != nil && e.Accuracy < 0.9 || c.labels == nil && e.R2 < 0.985 {
				t.Errorf("on new rows: %+v %+v", e.Classification, e.Regression)
			}
		})
	}
}

func TestFromTrained(t *testing.T) {
	table := newTeacherTable(newTeacher(1), 1, 0, 1)
	for name, options := range map[string]train.Options{
		"default": {Epochs: 10},
		"ternary": {Epochs: 10, Linear: train.Ternary},
		"signs":   {Epochs: 10, Linear: train.Signs, Layers: "linear,min:32,max"},
	} {
		t.Run(name, func(t *testing.T) {
			from := must(mmp.Fit(t.Context(), table, "y", &mmp.FitOptions{Options: options}))
			valid := newTeacherTable(newTeacher(1), 2, 0, 1)
			m := must(mmp.Fit(t.Context(), table, "y", &mmp.FitOptions{From: from, Valid: valid, Epochs: 20}))
			before, after := must(from.Evaluate(valid)).RMSE, must(m.Evaluate(valid)).RMSE
			if start := m.Training.Trials[0].Error; math.Abs(start/before-1) > 1e-3 || after >= before || m.Training.Estimate.Seen {
				t.Errorf("RMSE %v, reported as %v, became %v; %+v", before, start, after, m.Training.Estimate)
			}
			if a, b := must(from.Integer()).Program().Bytes(), must(m.Integer()).Program().Bytes(); b > a+a/8 {
				t.Errorf("%d bytes became %d", a, b)
			}

			// With no learning, every weight is rounded back to what it was.
			frozenPlan := m.Training.Plan
			frozenPlan.Recipes[0].Rate = 1e-12
			same := must(mmp.Fit(t.Context(), table, "y", &mmp.FitOptions{From: from, Plan: &frozenPlan, Epochs: 1}))
			if actual := must(same.Evaluate(valid)).RMSE; math.Abs(actual/before-1) > 1e-4 {
				t.Errorf("without learning, RMSE %v became %v", before, actual)
			}
		})
	}
}

func TestFromKeepsGuarantees(t *testing.T) {
	labels := []string{"no", "yes"}
	table := newTeacherTable(newTeacher(1), 1, 0, 1, labels...)
	from := must(mmp.Fit(t.Context(), table, "y", &mmp.FitOptions{Positive: "yes",
		Epochs: 10, Increasing: []string{"a"}, Decreasing: []string{"c"}, Threshold: 0.3}))
	// These rows pull every column the other way.
	m := must(mmp.Fit(t.Context(), newTeacherTable(newTeacher(1), 2, 0, -1, labels...), "y", &mmp.FitOptions{From: from, Epochs: 20}))
	if trends := m.Trends(); !trends[0].Within(verify.Increasing) || !trends[2].Within(verify.Decreasing) {
		t.Errorf("the trends are %v", trends)
	}
	if !near(m.Threshold(), 0.3) {
		t.Errorf("the threshold is %v", m.Threshold())
	}
}

func TestFromRejectsIncompatibleOptions(t *testing.T) {
	three := newTeacherTable(newTeacher(3), 1, 0, 1, "a", "b", "c")
	trained := must(mmp.Fit(t.Context(), three, "y", &mmp.FitOptions{Epochs: 1}))
	tuning := must(mmp.Fit(t.Context(), three, "y", &mmp.FitOptions{From: trained, Epochs: 1})).Training.Plan
	for _, c := range []struct {
		expected string
		usage    bool
		table    *data.Table
		options  mmp.FitOptions
	}{
		{"has 4 classes, but the target has 3", false, three, mmp.FitOptions{From: newTeacher(4)}},
		{"has 3 inputs, but the table has 2", false, three, mmp.FitOptions{From: newTeacher(3), Ignore: []string{"b"}}},
		{`has no class "z"`, false, newTeacherTable(newTeacher(3), 1, 0, 1, "a", "b", "z"), mmp.FitOptions{From: trained}},
		{"has to stay one", true, three, mmp.FitOptions{From: trained, Ignore: []string{"b"}}},
		{"is to classify", true, three, mmp.FitOptions{From: trained, Task: "regress"}},
		{"keeps its layers", true, three, mmp.FitOptions{From: trained, Layers: "linear"}},
		{"a network of its own", true, three, mmp.FitOptions{From: trained, Plan: &trained.Training.Plan}},
		{"tunes a starting model", true, three, mmp.FitOptions{Plan: &tuning}},
		{"train a new model", true, newTeacherTable(newTeacher(1), 1, 0, 1), mmp.FitOptions{From: newTeacher(1), Increasing: []string{"a"}}},
	} {
		_, err := mmp.Fit(t.Context(), c.table, "y", &c.options)
		if _, usage := errors.AsType[*train.OptionError](err); err == nil || !strings.Contains(err.Error(), c.expected) || usage != c.usage {
			t.Errorf("got %v, expected %q", err, c.expected)
		}
	}
}
