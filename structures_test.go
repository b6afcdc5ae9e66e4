package mmp_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/internal/testtable"
)

func TestEveryStructureSupportsEveryOperation(t *testing.T) {
	rows := [][]float64{{-1, 1, 0}, {-0.5, 1, 0}, {0.5, -1, 1}, {2, -1, 2}}
	for name, s := range testtable.ListStructures() {
		t.Run(name, func(t *testing.T) {
			fit := func(options mmp.FitOptions) *mmp.Model {
				t.Helper()
				trained, err := mmp.Fit(t.Context(), s.Table, "y", &options)
				if err != nil {
					t.Fatal(err)
				}
				m := must(mmp.Read(bytes.NewReader(fileOf(trained))))
				if m.Training.Estimate.BeatsBaseline == s.IsConstant {
					t.Errorf("the estimate is %+v", m.Training.Estimate)
				}
				for _, row := range rows {
					expected, e := must(trained.Predict(row)), must(m.Explain(row))
					if actual := must(m.Predict(row)); actual != expected {
						t.Errorf("%v: %v after loading, expected %v", row, actual, expected)
					}
					if actual := must(must(m.Integer()).Predict(row)); actual.Class != expected.Class || m.IsRegression() && !(math.Abs(actual.Value-expected.Value) < 0.01) {
						t.Errorf("%v: %v in integers, expected %v", row, actual, expected)
					}
					if !(math.Abs(e.Base+floats.Sum(e.Contributions)-e.Score) < 1e-4) {
						t.Errorf("%v: the explanation %+v does not add up", row, e)
					}
				}
				bothArithmetics(t, m, func(t *testing.T, m *mmp.Model) { checkCertificates(t, m, rows) })
				return m
			}
			m := fit(mmp.FitOptions{Plan: s.Plan})
			if isConstant := must(m.Predict(rows[0])) == must(m.Predict(rows[3])); isConstant != s.IsConstant {
				t.Errorf("constant predictions: %v, expected %v", isConstant, s.IsConstant)
			}
			fit(mmp.FitOptions{From: m, Epochs: 3})

			options := mmp.FitOptions{Plan: s.Plan, Increasing: []string{"a"}}
			if !m.IsRegression() {
				options.Positive = "yes"
			}
			monotone := fit(options)
			var values []float64
			for a := -6.0; a < 6; a += 0.05 {
				values = append(values, must(monotone.Explain([]float64{a, 0, 0})).Score)
			}
			if !slices.IsSorted(values) {
				t.Errorf("the scores do not increase with a: %v", values)
			}
		})
	}
}
