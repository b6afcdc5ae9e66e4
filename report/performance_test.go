package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/testtable"
)

func findSeries(t *testing.T, c *chart, prefix string) []point {
	t.Helper()
	index := slices.IndexFunc(c.Series, func(s series) bool { return strings.HasPrefix(s.Name, prefix) })
	if index < 0 {
		t.Fatalf("%q has no series %q", c.Title, prefix)
	}
	return c.Series[index].points
}

func computeArea(points []point) (area float64) {
	for i := 1; i < len(points); i++ {
		area += (points[i].x - points[i-1].x) * (points[i].y + points[i-1].y) / 2
	}
	return area
}

// newScoredRows returns rows whose score in newLinearModel(target, 1, 0, 0, 0, 0) is their debt.
func newScoredRows(scores []float64, target *data.Column) *data.Table {
	return data.NewTable(data.Numbers("debt", scores), data.Numbers("income", scores), data.Repeat("home", "owns", len(scores)), target)
}

func assertMetrics(t *testing.T, table *metricTable, expected map[string][2]float64) {
	t.Helper()
	if len(table.Rows) != len(expected) {
		t.Errorf("the table has %d metrics, expected %d", len(table.Rows), len(expected))
	}
	for _, m := range table.Rows {
		assertClose(t, m.Name, m.value, expected[m.Name][0])
		assertClose(t, "the baseline of "+m.Name, m.baseline, expected[m.Name][1])
	}
}

func TestBinaryMetricsAndCurves(t *testing.T) {
	m := newLinearModel(data.Target{Name: "y", Classes: []string{"no", "yes"}}, 1, 0, 0, 0, 0)
	scores, labels := []float64{3, 2, 1, -1, -1, -2, -3, -4}, strings.Fields("yes no yes yes no no no no")
	p := buildPage(t, m, newScoredRows(scores, data.Strings("y", labels)), Options{})
	logLoss := 0.0
	for _, margin := range []float64{3, -2, 1, -1, 1, 2, 3, 4} {
		logLoss += math.Log1p(math.Exp(-margin)) / 8
	}
	const auc, averagePrecision = 12.5 / 15, (1 + 2.0/3 + 3.0/5) / 3
	assertMetrics(t, p.Outputs[0].Metrics, map[string][2]float64{
		"AUC": {auc, 0.5}, "average precision": {averagePrecision, 3.0 / 8}, "recall": {2.0 / 3, 3.0 / 8}, "precision": {2.0 / 3, 3.0 / 8},
		"F1": {2.0 / 3, 6.0 / 11}, "accuracy": {6.0 / 8, 5.0 / 8}, "balanced accuracy": {(2.0/3 + 4.0/5) / 2, 0.5},
		"log loss": {logLoss, -3.0/8*math.Log(3.0/8) - 5.0/8*math.Log(5.0/8)},
	})
	roc, precisionRecall := p.Outputs[0].Charts[0], p.Outputs[0].Charts[1]
	assertClose(t, "the area under the ROC curve", computeArea(findSeries(t, roc, "yes")), auc)
	assertClose(t, "the area under the precision-recall curve", computeArea(findSeries(t, precisionRecall, "yes")), averagePrecision)
	actual := []point{findSeries(t, roc, "Operating point")[0], findSeries(t, precisionRecall, "Operating point")[0], findSeries(t, precisionRecall, "Chance")[0]}
	if expected := []point{{1.0 / 5, 2.0 / 3}, {2.0 / 3, 2.0 / 3}, {0, 3.0 / 8}}; !slices.Equal(actual, expected) {
		t.Errorf("the operating points and the chance level are %v, expected %v", actual, expected)
	}
	if cells := p.Classes.Classes[0].Cells; cells[0].Text != "4" || cells[1].Text != "1" {
		t.Errorf("the first row of the confusion matrix is %v", cells)
	}
}

func TestRegressionBaselines(t *testing.T) {
	m := newLinearModel(data.Target{Name: "y"}, 1, 0, 0, 0, 0)
	p := buildPage(t, m, newScoredRows([]float64{1, 1, 4}, data.Numbers("y", []float64{0, 1, 8})), Options{})
	assertMetrics(t, p.Outputs[0].Metrics, map[string][2]float64{"RMSE": {math.Sqrt(17.0 / 3), math.Sqrt(38.0 / 3)}, "MAE": {5.0 / 3, 8.0 / 3}, "R²": {1 - 17.0/38, 0}})
	if residuals := p.Outputs[0].Charts[1].Series[0].points; !slices.Equal(residuals, []point{{1, -1}, {1, 0}, {4, 4}}) {
		t.Errorf("the residuals are %v", residuals)
	}
}

func TestCalibrationBinsHaveEqualWeights(t *testing.T) {
	var o observations
	for i := range 200 { // skewed, so that bins of equal width would leave most empty
		o.predicted, o.weights = append(o.predicted, math.Pow(float64(199-i)/200, 8)), append(o.weights, 1)
		o.actual = append(o.actual, float64(min(i%4, 1)))
	}
	bins := binByQuantiles(o, computeWilsonInterval)
	if len(bins) != 10 || !slices.IsSortedFunc(bins, func(a, b calibrationBin) int { return int(math.Copysign(1, a.Predicted-b.Predicted)) }) {
		t.Fatalf("the bins are %v", bins)
	}
	for _, bin := range bins {
		assertClose(t, "the number of rows", float64(bin.RowCount), 20)
		assertClose(t, "the observed frequency", bin.Observed, 0.75)
		// These are scipy.stats.binomtest(15, 20).proportion_ci(method="wilson").
		assertClose(t, "the lower bound", bin.Low, 0.5312991)
		assertClose(t, "the upper bound", bin.High, 0.8881383)
	}
	clear(o.predicted[20:])
	if bins := binByQuantiles(o, computeWilsonInterval); len(bins) != 2 || bins[0].RowCount != 180 {
		t.Errorf("with 180 equal predictions the bins are %v", bins)
	}
}

// listNumbers returns the numbers of a page that weights must affect as copies of rows do.
func listNumbers(p *page) map[string]float64 {
	numbers, output := map[string]float64{}, p.Outputs[0]
	for _, m := range output.Metrics.Rows {
		numbers[m.Name], numbers["baseline of "+m.Name] = m.value, m.baseline
	}
	for _, b := range output.Features.Importance {
		numbers["importance of "+b.Name] = b.Value
	}
	charts := slices.Concat(output.Charts, output.Features.Dependence)
	if !p.Model.IsRegression() { // whose certificates are of a sample
		charts = append(charts, p.Certificates.Charts...)
	}
	for _, c := range charts {
		for i, s := range c.Series {
			if strings.Contains(s.Style, "scatter") || strings.Contains(s.Style, "interval") || s.Style == "reference" && p.Model.IsRegression() {
				continue
			}
			for k, point := range s.points {
				numbers[fmt.Sprint(c.Title, " x ", i, k)], numbers[fmt.Sprint(c.Title, " y ", i, k)] = point.x, point.y
			}
		}
	}
	return numbers
}

func TestWeightsActAsCopiesOfRows(t *testing.T) {
	g := testtable.NewGenerator(1)
	var weighted, repeated []testtable.Row
	for i := range 132 { // at least 100 rows have a weight, and the copies are fewer than any sample
		debt, income, weight := math.Round(4*g.NormFloat64())/4, math.Round(4*g.NormFloat64())/4, []int{0, 1, 1, 2, 3, 1}[i%6]
		row := testtable.Row{debt, income, []string{"owns", "rents"}[g.IntN(2)], testtable.FormatLabel(debt+g.NormFloat64() > 1), debt + g.NormFloat64(), weight}
		weighted, repeated = append(weighted, row), append(repeated, slices.Repeat([]testtable.Row{row}, weight)...)
	}
	const header = "debt,income,home,outcome,loss,weight"
	for _, m := range []*mmp.Model{
		newLinearModel(data.Target{Name: "outcome", Classes: []string{testtable.FormatLabel(false), testtable.FormatLabel(true)}}, 1, -0.5, 0, -1, 0.25),
		newLinearModel(data.Target{Name: "loss"}, 1, -0.5, 0, -1, 0.25),
	} {
		p := buildPage(t, m, testtable.Build(header, weighted), Options{Weight: "weight"})
		renderPage(t, p, "weighted by the column “weight”")
		actual, expected := listNumbers(p), listNumbers(buildPage(t, m, testtable.Build(header, repeated), Options{}))
		if len(actual) != len(expected) {
			t.Errorf("%d numbers, expected %d", len(actual), len(expected))
		}
		for name := range expected {
			assertClose(t, name, actual[name], expected[name])
		}
	}
}

func TestFormatsDoNotRoundToAPerfectValue(t *testing.T) {
	actual := []string{formatPercent(1), formatPercent(0.99999), formatPercent(0.00002), formatPercent(0.5), formatScore(0.999996), formatCount(-123456), formatNumber(1234567.8)}
	if expected := []string{"100.00%", "99.999%", "0.002%", "50.00%", "0.999996", "-123,456", "1,234,568"}; !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
