package report

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/testtable"
	"github.com/mmp/mmp/nn"
)

// markup is a name that must stay text.
const markup = `</title></svg><script>alert("&amp;")</script><img src=x>`

var forbiddenPattern = regexp.MustCompile(`<script|<img|NaN|Inf\b|ZgotmplZ|https?:|url\(|%!|&lt;nil`)

func buildPage(t *testing.T, m *mmp.Model, table *data.Table, options Options) *page {
	t.Helper()
	p, err := newPage(m, table, options)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// renderPage returns the HTML of p, and checks that it has the expected fragments and no forbidden one.
func renderPage(t *testing.T, p *page, expected ...string) string {
	t.Helper()
	var html strings.Builder
	if err := getPageTemplate().Execute(&html, p); err != nil {
		t.Fatal(err)
	}
	for _, fragment := range expected {
		if !strings.Contains(html.String(), fragment) {
			t.Errorf("the page lacks %q", fragment)
		}
	}
	if index := forbiddenPattern.FindStringIndex(html.String()); index != nil {
		t.Errorf("the page has %q", html.String()[max(index[0]-80, 0):index[1]])
	}
	return html.String()
}

func assertClose(t *testing.T, name string, actual, expected float64) {
	t.Helper()
	if !(math.Abs(actual-expected) <= 1e-6*max(math.Abs(expected), 1e-3)) {
		t.Errorf("%s is %v, expected %v", name, actual, expected)
	}
}

func fitModel(t *testing.T, table *data.Table, target string, options mmp.FitOptions) *mmp.Model {
	t.Helper()
	if options.Task != "anomaly" {
		options.Epochs = 5
	}
	if options.Task != "anomaly" && options.Plan == nil && options.MaxBytes == 0 {
		options.Layers = "linear:8,max/2,linear"
	}
	m, err := mmp.Fit(t.Context(), table, target, &options)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// drawLoans returns rows in which about one in ten has the outcome "bad".
func drawLoans(seed uint64, rowCount int) *data.Table {
	g := testtable.NewGenerator(seed)
	return testtable.Build("debt,income,home,outcome,loss", testtable.GenerateRows(rowCount, func(int) testtable.Row {
		debt, income, home, outcome := g.NormFloat64(), g.NormFloat64(), g.IntN(3), "good"
		risk := debt - income + float64(home) + g.NormFloat64()/2
		if risk > 3.3 {
			outcome = "bad"
		}
		return testtable.Row{debt, income, []string{"owns", "family", "rents"}[home], outcome, risk}
	}))
}

// newLinearModel returns a model whose outputs are weights·(debt, income, home is a, home is b, home is c).
func newLinearModel(target data.Target, weights ...float32) *mmp.Model {
	return &mmp.Model{
		Schema: &data.Schema{Fields: []data.Field{
			{Name: "debt", Min: -4, Max: 4}, {Name: "income", Min: -4, Max: 4},
			{Name: "home", Kind: data.Categorical, Categories: []string{"family", "owns", "rents"}},
		}},
		Network: &nn.Network{Operators: []nn.Operator{nn.Dense(nn.Linear, 5, len(weights)/5, weights)}},
		Target:  target,
	}
}

// drawLongNames returns a linear model of long names, and rows of numbers about as large as scale.
// It is a regression if classCount is 0.
func drawLongNames(classCount int, scale float64) (*mmp.Model, *data.Table) {
	const rowCount, categoryCount = 300, 12
	g := testtable.NewGenerator(1)
	listNames := func(format string, count int) (names []string) {
		for i := range count {
			names = append(names, fmt.Sprintf(format, i))
		}
		return names
	}
	drawLabels := func(name string, labels []string) *data.Column {
		texts := make([]string, rowCount)
		for row := range texts {
			texts[row] = labels[g.IntN(len(labels))]
		}
		return data.Strings(name, texts)
	}
	long := strings.Repeat("long_name_", 8)
	m := &mmp.Model{Target: data.Target{Name: long + markup}, Schema: &data.Schema{Fields: []data.Field{
		{Name: long, Min: -4 * scale, Max: 4 * scale, Shift: -math.Ilogb(scale)},
		{Name: markup, Kind: data.Categorical, Categories: listNames(markup+"%d", categoryCount)},
		{Name: "地域", Kind: data.Categorical, Categories: listNames("MEDIUM NAME %d", categoryCount)},
	}}}
	fields, target := m.Schema.Fields, data.Numbers(m.Target.Name, g.DrawNormals(rowCount, scale))
	if classCount > 0 {
		m.Target.Classes = listNames(long+"%d", classCount)
		target = drawLabels(m.Target.Name, m.Target.Classes)
	}
	outputCount := max(classCount, 1)
	if classCount == 2 {
		outputCount = 1
	}
	var weights []float32
	for _, x := range g.DrawNormals(outputCount*m.Schema.Width(), 1) {
		if classCount == 0 {
			x *= scale
		}
		weights = append(weights, float32(math.Copysign(math.Ldexp(1, math.Ilogb(x)), x)))
	}
	m.Network = &nn.Network{Operators: []nn.Operator{nn.Dense(nn.Linear, m.Schema.Width(), outputCount, weights)}}
	return m, data.NewTable(
		data.Numbers(long, g.DrawNormals(rowCount, scale)), drawLabels(fields[1].Name, fields[1].Categories), drawLabels(fields[2].Name, fields[2].Categories), target)
}
