package report

import (
	"html"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/internal/testtable"
	"github.com/mmp/mmp/train"
)

func listHeadlines(p *page) string {
	var names []string
	for _, h := range p.Summary.Measured {
		names = append(names, h.Metric.Name)
	}
	for _, h := range p.Summary.Estimated {
		names = append(names, "validation "+h.Metric.Name)
	}
	return strings.Join(names, ", ")
}

func TestHeadlineSuitsTheTaskAndTheRows(t *testing.T) {
	training, heldOut := drawLoans(1, 250), drawLoans(2, 60)
	for _, c := range []struct {
		target             string
		options            mmp.FitOptions
		measured, estimate string
	}{
		{"outcome", mmp.FitOptions{Ignore: []string{"loss"}}, "AUC, average precision, recall, precision", "validation AUC, validation average precision"},
		{"outcome", mmp.FitOptions{Ignore: []string{"loss"}, Metric: "f1"}, "F1, AUC, average precision, recall", "validation F1"},
		{"home", mmp.FitOptions{}, "accuracy, macro F1, macro AUC, log loss", "validation accuracy"},
		{"loss", mmp.FitOptions{}, "RMSE, MAE, R²", "validation RMSE"},
		{"loss", mmp.FitOptions{Loss: "quantile:0.9"}, "pinball loss, coverage", "validation pinball loss"},
		{"outcome", mmp.FitOptions{Task: "anomaly", Positive: "bad"}, "false alarm rate, recall, AUC, average precision", "validation false alarm rate"},
	} {
		t.Run(c.measured, func(t *testing.T) {
			m := fitModel(t, training, c.target, c.options)
			p := buildPage(t, m, heldOut, Options{Source: "new.csv"})
			if actual := listHeadlines(p); actual != c.measured {
				t.Errorf("the headline for held-out rows is %q", actual)
			}
			renderPage(t, p, "Measured on 60 rows of new.csv", "±&nbsp;"+p.Training.Estimate.StandardError())
			p = buildPage(t, m, training, Options{})
			if actual := listHeadlines(p); !strings.HasPrefix(actual[strings.Index(actual, "validation"):], c.estimate) {
				t.Errorf("the headline for the training rows is %q", actual)
			}
			renderPage(t, p, "appears to include the training data", "Performance on training data")
		})
	}
}

func TestTrainingRowsAreDetectedAmongOthers(t *testing.T) {
	m := fitModel(t, drawLoans(1, 100), "loss", mmp.FitOptions{})
	// A longer table of the same seed starts with the same rows.
	if !buildPage(t, m, drawLoans(1, 300), Options{}).Summary.IsTrainingData {
		t.Error("the training rows are not detected in a larger table")
	}
	if buildPage(t, m, drawLoans(2, 100), Options{}).Summary.IsTrainingData {
		t.Error("as many other rows are taken for the training rows")
	}
}

func TestPageWithoutTargets(t *testing.T) {
	table := drawLoans(1, 200)
	inputs := data.NewTable(drawLoans(2, 50).Columns()[:3]...)
	p := buildPage(t, fitModel(t, table, "outcome", mmp.FitOptions{Ignore: []string{"loss"}}), inputs, Options{})
	if page := renderPage(t, p, "lacks the target column", "Validation estimate from training", "Certified rows"); strings.Contains(page, "Confusion") {
		t.Error("the page has a confusion matrix")
	}
	p = buildPage(t, fitModel(t, data.NewTable(table.Columns()[:3]...), "", mmp.FitOptions{Task: "anomaly"}), inputs, Options{})
	if renderPage(t, p, "has no labels", "Alarm threshold"); listHeadlines(p) != "alarm rate" {
		t.Errorf("the headline is %q", listHeadlines(p))
	}
}

func TestPageOfAModelWithAnUnknownClass(t *testing.T) {
	m := fitModel(t, drawLoans(1, 150), "outcome", mmp.FitOptions{UnknownRate: 0.1})
	p := buildPage(t, m, drawLoans(2, 60), Options{})
	if renderPage(t, p, "with an unknown class", "Unknown rate", "Operating point"); len(p.Classes.Classes) != 3 {
		t.Errorf("the confusion matrix has %d classes, expected 3", len(p.Classes.Classes))
	}
}

func TestPageOfDegenerateRows(t *testing.T) {
	inputs := data.NewTable(data.Numbers("debt", []float64{1, 1}), data.Numbers("income", []float64{math.NaN(), math.NaN()}), data.Strings("home", []string{"owns", "boat"}))
	classifier := newLinearModel(data.Target{Name: "y", Classes: []string{"a", "b"}}, 1, -1, 0, 1, 2)
	for _, labels := range [][]string{{"a", "a"}, {"b", ""}, {"unseen", "unseen"}} {
		renderPage(t, buildPage(t, classifier, inputs.With(data.Strings("y", labels)), Options{}), "Data drift")
	}
	for _, weight := range []float32{0, 1} {
		regression := newLinearModel(data.Target{Name: "y"}, weight, 0, 0, 0, 0)
		renderPage(t, buildPage(t, regression, inputs.With(data.Numbers("y", []float64{1, 1})), Options{}), "no better than the baseline")
	}
}

func TestWarningsAreTranslatedAndStayText(t *testing.T) {
	m := newLinearModel(data.Target{Name: "loss"}, 1, -1, 0, 1, 2)
	m.Training = &train.Report{Rows: 1000, Warnings: []string{"set Field for " + markup}, Interrupted: true, Estimate: &train.Estimate{Error: 0.25, Rows: 10}}
	options := Options{Source: markup, ModelName: markup, TranslateMessage: strings.NewReplacer("set Field", "pass --flag").Replace}
	renderPage(t, buildPage(t, m, drawLoans(1, 20), options), "<li>pass --flag for "+html.EscapeString(markup), "Training was interrupted", "Validation <b>0.25</b>")
}

func TestChipCostIsComparedWithTheBudget(t *testing.T) {
	m := newLinearModel(data.Target{Name: "loss"}, 1, -1, 0, 1, 2)
	m.Budget = chip.Budget{Chip: chip.CortexM0, MaxFlash: 4096}
	cost, err := m.MeasureCost("")
	if err != nil {
		t.Fatal(err)
	}
	p := buildPage(t, m, drawLoans(1, 20), Options{})
	if expected := []resource{{"Flash", "bytes", cost.Flash, 4096}, {"RAM", "bytes", cost.RAM, 0}, {"Cycles", "", cost.Cycles, 0}}; !slices.Equal(p.Cost.Resources, expected) {
		t.Errorf("the resources are %v, expected %v", p.Cost.Resources, expected)
	}
	if rmse := p.Outputs[0].Metrics.Rows[0]; !(math.Abs(rmse.integer-rmse.value) < 0.01) {
		t.Errorf("the integer program has an RMSE of %v, and the float model of %v", rmse.integer, rmse.value)
	}
	if page := renderPage(t, p, "Deployment cost on cortex-m0", "of the budget of 4,096"); strings.Contains(page, "Over budget") {
		t.Error("the page says that the model is over budget")
	}
	renderPage(t, buildPage(t, m, drawLoans(1, 20), Options{Budget: chip.Budget{Chip: chip.AVR, MaxCycles: 5}}), "Over budget: on avr", "of the budget of 32,768")
}

func TestPageOfEachOutput(t *testing.T) {
	const offset = 3e12
	m := newLinearModel(data.Target{Outputs: []data.TargetColumn{{Name: "a"}, {Name: markup, Offset: offset}}}, 1, 0, 0, 0, 0, 0, -2, 0, 0, 0)
	table := data.NewTable(
		data.Numbers("debt", []float64{1, 2, 3}), data.Numbers("income", []float64{1, 2, 3}), data.Strings("home", []string{"owns", "owns", "owns"}),
		data.Numbers("a", []float64{2, 3, 4}), data.Numbers(markup, []float64{offset - 2, math.NaN(), offset - 6}))
	p := buildPage(t, m, table, Options{})
	for output, expected := range []struct {
		rmse float64
		bar  bar
	}{{1, bar{"debt", 2.0 / 3, 100}}, {0, bar{"income", 4.0 / 3, 100}}} {
		o := p.Outputs[output]
		assertClose(t, "RMSE", o.Metrics.Rows[0].value, expected.rmse)
		assertClose(t, "importance", o.Features.Importance[0].Value, expected.bar.Value)
		if name := o.Features.Importance[0].Name; name != expected.bar.Name {
			t.Errorf("the most important feature of output %d is %q", output, name)
		}
	}
	renderPage(t, p, "Metrics: a", "Partial dependence: "+html.EscapeString(markup), "Actual − 2999999999990", "Mean prediction − 2999999999990")
}

func TestPageOfAnImageModel(t *testing.T) {
	g := testtable.NewGenerator(1)
	var pixels []uint8
	var labels []float64
	for row := range 90 {
		labels = append(labels, float64(row%3))
		for i := range 64 {
			pixels = append(pixels, uint8(g.IntN(50)+100*((row+i)%3)))
		}
	}
	table := data.FromArray(pixels, 8, 8).With(data.Numbers("y", labels))
	renderPage(t, buildPage(t, fitModel(t, table, "y", mmp.FitOptions{}), table, Options{}), `class="heat-map"`, "Pixel importance", "Learning curve")
}

func TestPageOfASearchBySize(t *testing.T) {
	table := drawLoans(1, 100)
	renderPage(t, buildPage(t, fitModel(t, table, "loss", mmp.FitOptions{MaxBytes: 200}), table, Options{}), "Search by model size", "Validation RMSE")
}

func TestPageOfEveryStructure(t *testing.T) {
	for name, s := range testtable.ListStructures() {
		t.Run(name, func(t *testing.T) {
			m := fitModel(t, s.Table, "y", mmp.FitOptions{Plan: s.Plan})
			renderPage(t, buildPage(t, m, s.Table.Slice(0, 20), Options{}), "Learning curve")
		})
	}
}

func TestPageOfASignalModel(t *testing.T) {
	for _, family := range testmodel.SignalFamilies {
		t.Run(family.Name, func(t *testing.T) {
			fixture := family.New(1)
			fixture.Schema.Signal.Channels[0] = markup
			m := &mmp.Model{Schema: fixture.Schema, Network: fixture.Network}
			p := buildPage(t, m, data.FromRows(m.Schema.Names(), fixture.Rows(3)), Options{})
			expected := []string{"Channel importance", html.EscapeString(markup), "by position in the window", "sample of every channel", "all 3 windows"}
			if m.Network.IsConvolutional() {
				expected = append(expected, "convolution size=")
			}
			if page := renderPage(t, p, expected...); strings.Contains(page, "channel1[") || len(page) > 60_000 {
				t.Errorf("the page of %d bytes lists single samples", len(page))
			}
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	m, table := newLinearModel(data.Target{Name: "outcome", Classes: []string{"good", "bad"}}, 1, -1, 0, 1, 2), drawLoans(1, 100_000)
	for b.Loop() {
		if err := Write(io.Discard, m, table, "loans"); err != nil {
			b.Fatal(err)
		}
	}
}
