// Package report writes one HTML page about a model and a table: its metrics beside their
// baselines, the effects of its features, what is proved about it, and what it costs on a chip.
//
// The page has inline SVG, no scripts and no external resources. It contains column names,
// categories, feature quantiles and the warnings of training, and for a regression a sample of the targets.
package report

import (
	"cmp"
	"embed"
	"errors"
	"html/template"
	"io"
	"sync"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
)

//go:embed templates
var templateFiles embed.FS

var getPageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"text": formatText, "number": formatNumber, "percent": formatPercent, "score": formatScore, "count": formatCount, "quantity": formatQuantity,
	}).ParseFS(templateFiles, "templates/*"))
})

// Options adjust [WriteWithOptions]. All are optional.
type Options struct {
	// Source names the table, and ModelName and ModelSHA256 identify the model's file.
	Source, ModelName, ModelSHA256 string

	// Weight and IsUnweighted are as in [mmp.Evaluator].
	Weight       string
	IsUnweighted bool

	// Budget and Goal select the C whose cost is shown. They override the model's own budget,
	// as in [chip.Budget.Override].
	Budget chip.Budget
	Goal   chip.Goal

	// TranslateMessage rewrites each library message that the page quotes, such as a warning of training.
	TranslateMessage func(string) string
}

// Write writes the page. Source names the table, for the reader. If the table lacks
// a target column, the page omits the metrics that need the targets.
func Write(w io.Writer, m *mmp.Model, t *data.Table, source string) error {
	return WriteWithOptions(w, m, t, Options{Source: source})
}

// WriteWithOptions is [Write] with more settings.
func WriteWithOptions(w io.Writer, m *mmp.Model, t *data.Table, options Options) error {
	p, err := newPage(m, t, options)
	if err != nil {
		return err
	}
	return getPageTemplate().Execute(w, p)
}

// A page is the data of the templates. A part that does not apply is nil.
type page struct {
	Options
	Model    *mmp.Model
	RowCount int
	RowNoun  string // "rows" or "windows"

	Summary      summary
	Evaluation   *mmp.Evaluation // nil if the table has no targets, except for an anomaly model
	Classes      *classSection
	Outputs      []*outputSection // one for a classifier, and one for each target of a regression
	Certificates *certificateSection
	Cost         costSection
	Training     *trainingSection
	Network      networkSection

	table       *data.Table
	rows        *data.Rows
	predictions *mmp.Predictions
	targets     []float64 // as data.Target.Values returns them; nil without a target column
	weights     []float64 // over weightUnit; nil if all rows count equally
	weightUnit  float64
	curves      []mmp.RankingCurve

	integerModel      *mmp.Model      // nil if the model has no integer program
	integerEvaluation *mmp.Evaluation // nil without a chip
}

// An outputSection has what the page shows for one target column.
type outputSection struct {
	index  int
	Column string // empty unless the model has several target columns

	Metrics     *metricTable
	Charts      []*chart // of the predictions against the targets
	Calibration []calibrationBin

	Monotonicity *monotonicity
	Features     *featureSection
}

// maxPlottedOutputs limits the size of the page and the time that explanations take.
const maxPlottedOutputs = 8

// ListPlottedOutputs returns the outputs that have charts.
func (p *page) ListPlottedOutputs() []*outputSection {
	return p.Outputs[:min(len(p.Outputs), maxPlottedOutputs)]
}

func newPage(m *mmp.Model, t *data.Table, options Options) (p *page, err error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	if record := m.GetValidReport(); record != m.Training {
		m = m.WithNetwork(m.Network)
		m.Training = record
	}
	p = &page{Options: options, Model: m, RowNoun: "rows", table: t, weightUnit: 1}
	p.Source, p.Budget = cmp.Or(p.Source, "the table"), m.Budget.Override(p.Budget, p.Goal)
	if p.TranslateMessage == nil {
		p.TranslateMessage = func(message string) string { return message }
	}
	if m.Schema.Signal != nil {
		p.RowNoun = "windows"
	}
	if p.rows, err = m.Schema.Bind(t); err != nil {
		return nil, err
	}
	if p.RowCount = p.rows.Len(); p.RowCount == 0 {
		return nil, errors.New("the table has no rows")
	}
	if p.predictions, err = m.PredictRows(p.rows); err != nil {
		return nil, err
	}
	columns := m.Target.Columns()
	for index, column := range columns {
		if p.Outputs = append(p.Outputs, &outputSection{index: index}); len(columns) > 1 {
			p.Outputs[index].Column = column.Name
		}
	}
	p.addTraining()
	p.addMonotonicity()
	for _, addSection := range []func() error{p.addCost, p.addPerformance, p.addFeatures, p.addCertificates} {
		if err := addSection(); err != nil {
			return nil, err
		}
	}
	p.addNetwork()
	p.addSummary()
	return p, nil
}
