package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/metrics"
	"github.com/mmp/mmp/internal/testtable"
	"github.com/mmp/mmp/train"
)

func assertOmits(t *testing.T, html string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if strings.Contains(html, fragment) {
			t.Errorf("the page has %q", fragment)
		}
	}
}

func TestBoundedFeaturesAreNoEvidenceOfTrainingRows(t *testing.T) {
	drawRatings := func(seed uint64, levelCount int) *data.Table {
		g := testtable.NewGenerator(seed)
		return testtable.Build("a,b,y", testtable.GenerateRows(100, func(row int) testtable.Row {
			a, b := g.IntN(levelCount), g.IntN(levelCount)
			if row < 2 {
				a, b = row*(levelCount+1)-1, row*(levelCount+1)-1 // unique extremes, in every table
			}
			return testtable.Row{a, b, testtable.FormatLabel(a+g.IntN(levelCount) > b+levelCount/2)}
		}))
	}
	for _, levelCount := range []int{5, 40} {
		m := fitModel(t, drawRatings(1, levelCount), "y", mmp.FitOptions{})
		if !buildPage(t, m, drawRatings(1, levelCount), Options{}).Summary.IsTrainingData {
			t.Errorf("with %d levels, the training table is not detected", levelCount)
		}
		p := buildPage(t, m, drawRatings(2, levelCount), Options{})
		assertOmits(t, renderPage(t, p), "include the training data", "the task is", "the positive class is")
	}
}

func TestResultWorseThanTheEstimateIsShownForTrainingRows(t *testing.T) {
	table := drawLoans(1, 100)
	m := fitModel(t, table, "loss", mmp.FitOptions{})
	for estimate, expected := range map[float64]string{100: "validation RMSE", 0.001: "RMSE, MAE, R², validation RMSE"} {
		m.Training.Estimate.Value = estimate
		if p := buildPage(t, m, table, Options{}); !p.Summary.IsTrainingData || listHeadlines(p) != expected {
			t.Errorf("with an estimate of %v the headline is %q, expected %q", estimate, listHeadlines(p), expected)
		}
	}
}

func newLoanClassifier(estimate train.Estimate) *mmp.Model {
	m := newLinearModel(data.Target{Name: "outcome", Classes: []string{"good", "bad"}}, 1, -1, 0, -1, 1)
	m.Training = &train.Report{Rows: 1000, Estimate: &estimate}
	return m
}

func TestEstimatesOfAnotherThresholdAreNotShown(t *testing.T) {
	rare := &train.RareClass{Class: 1, Rows: 20, Found: 7, Recall: 0.4321, AUC: 0.8765, AUCStandardError: 0.01}
	for _, c := range []struct {
		rare     *train.RareClass
		expected string
	}{{nil, "no validation estimate for its decision threshold"}, {rare, "0.8765"}} {
		m, err := newLoanClassifier(train.Estimate{Metric: metrics.Accuracy, Value: 0.7481, Rows: 200, RareClass: c.rare}).WithThreshold(0.05)
		if err != nil {
			t.Fatal(err)
		}
		for _, table := range []*data.Table{drawLoans(1, 50), data.NewTable(drawLoans(1, 50).Columns()[:3]...)} {
			assertOmits(t, renderPage(t, buildPage(t, m, table, Options{}), "changed after training", c.expected), "74.81%", "43.21%", "-1 of")
		}
	}
}

func TestBaselineAlertIsAboutTheHeadlineOrTheTrainedMetric(t *testing.T) {
	m := newLoanClassifier(train.Estimate{Metric: metrics.Accuracy, Value: 0.9, Baseline: 0.9, Rows: 200})
	p := buildPage(t, m, drawLoans(1, 100), Options{})
	if renderPage(t, p, "It is not significantly better than that baseline"); p.Summary.Alerts != nil {
		t.Errorf("the alerts are %q", p.Summary.Alerts)
	}
	m.Training.Plan.Metric = metrics.Accuracy
	expected := "In validation, the accuracy was not significantly better than the baseline of always predicting the majority class."
	if actual := buildPage(t, m, drawLoans(1, 100), Options{}).Summary.Alerts; !slices.Contains(actual, expected) {
		t.Errorf("the alerts are %q, expected %q", actual, expected)
	}
}

func TestPageClaimsOnlyWhatTheModelHas(t *testing.T) {
	m := newLinearModel(data.Target{Name: "y"}, 0.3, -1, 0, 1, 2) // 0.3 is not a power of two
	m.Training = &train.Report{Rows: 1000, Estimate: &train.Estimate{Error: 0.25, Rows: 1}}
	html := renderPage(t, buildPage(t, m, newScoredRows([]float64{1000}, data.Numbers("other", []float64{0})), Options{}), "the table, 1 row<", "1 is far outside")
	assertOmits(t, html, "standard error", "in integers", "1 rows")
}

func TestSignificantDegradationIsAnAlert(t *testing.T) {
	scores, labels := slices.Repeat([]float64{1, 1, 1, -1}, 25), slices.Repeat([]string{"bad", "bad", "good", "good"}, 25)
	table := data.NewTable(data.Numbers("debt", scores), data.Numbers("income", make([]float64, 100)), data.Repeat("home", "family", 100), data.Strings("outcome", labels))
	// The accuracy is 75%, and three standard errors of the difference are 6%.
	for estimate, expected := range map[float64][]string{0.80: nil, 0.82: {"On this data, the accuracy is 75.00%, significantly worse than the validation estimate of 82.00%."}} {
		m := newLoanClassifier(train.Estimate{Metric: metrics.Accuracy, Value: estimate, StandardError: 0.01, Rows: 300, BeatsBaseline: true})
		if actual := buildPage(t, m, table, Options{}).Summary.Alerts; !slices.Equal(actual, expected) {
			t.Errorf("the alerts are %q, expected %q", actual, expected)
		}
	}
}
