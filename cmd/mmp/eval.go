package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
	"github.com/mmp/mmp/train"
)

type evalCmd struct {
	Model string   `arg:"" help:"The model file."`
	Data  []string `arg:"" sep:"none" help:"Rows or recordings that have the target: files, directories, or - for standard input."`
	weightFlags
	jsonFlag
	integerFlag
	anomalyLabelFlags
	inputFlags
}

// weightFlags is embedded in each command that measures a model on weighted rows.
type weightFlags struct {
	Weight     string `xor:"weights" placeholder:"COL" help:"A column of sample weights. Defaults to the weight column of training, if the data have it."`
	Unweighted bool   `xor:"weights" help:"Ignore the weight column of training."`
}

// expectWeights makes input read the column of weights, if there is one, as numbers.
func (f *weightFlags) expectWeights(m *mmp.Model, input *inputFlags) {
	if weight := cmp.Or(f.Weight, cmp.Or(m.Training, &train.Report{}).Weight); weight != "" && !f.Unweighted {
		input.numericColumns = append(input.numericColumns, weight)
	}
}

func (*evalCmd) Help() string {
	return `Shows accuracy, log loss, AUC, average precision, F1, precision, recall and a confusion matrix; or RMSE, MAE and R² for each output. For an anomaly model it shows the alarms and, with labels, AUC, recall and false alarms.

    mmp eval model.mmp test.csv
    mmp eval claims.mmp test.csv --weight exposure
    mmp eval digits.mmp test-images.npy --labels test-labels.npy --json`
}

func (c *evalCmd) Run() error {
	m, err := c.load(c.Model)
	if err != nil {
		return err
	}
	if err := c.setLabels(m, &c.inputFlags, c.Data); err != nil {
		return err
	}
	c.expectInputsAndTarget(m)
	evaluator, drift := m.NewEvaluator(), new(driftReporter)
	evaluator.Weight, evaluator.IsUnweighted = c.Weight, c.Unweighted
	trainingWeight := cmp.Or(m.Training, &train.Report{}).Weight
	c.expectWeights(m, &c.inputFlags)
	missingPhrase := ""
	err = c.processBatches(c.Data, func(t *data.Table, _ string) (commitFunc, error) {
		rows, err := m.Schema.Bind(t)
		if err = cmp.Or(err, c.checkLabels(m, t)); err != nil {
			return nil, err
		}
		predictions, err := m.PredictRows(rows)
		if err != nil {
			return nil, err
		}
		batchDrift := predictions.Drift()
		return func() error {
			if err := evaluator.AddPredictions(t, predictions); err != nil {
				return err
			}
			drift.addDrift(&batchDrift)
			missingPhrase = m.Target.DescribeMissing(t)
			return nil
		}, nil
	})
	if err != nil {
		return err
	}
	drift.printSummary()
	e, err := evaluator.Result()
	if err != nil {
		return fmt.Errorf("%s: %w", files.NamePaths(c.Data), err)
	}
	if len(e.Outputs) > 1 {
		for _, output := range e.Outputs {
			warnMissingTargets(missingPhrase, output.Column, e.Rows+e.Skipped-output.Rows, e.Rows+e.Skipped)
		}
	} else {
		warnMissingTargets(missingPhrase, m.Target.Name, e.Skipped, e.Rows+e.Skipped)
	}
	if e.HasTotalsRow && len(e.Outputs) > 1 {
		logf("the last row contains the totals of the targets, and is dropped")
	} else if e.HasTotalsRow {
		logf("the last row contains the total of %q, and is dropped", m.Target.Name)
	}
	if e.Unseen > 0 {
		logf("%d of %d rows have a class that was not seen in training, and count as errors", e.Unseen, e.Rows)
	}
	if len(e.Classes) > 2 && len(e.Classes)*e.Rows > mmp.MaxRankedScores && math.IsNaN(e.AUC) {
		logf("AUC and average precision are omitted, since rows × classes exceeds %d; evaluate a sample of the rows for them", mmp.MaxRankedScores)
	}
	if c.JSON {
		return printJSON(e)
	}
	var p page
	p.row("rows", e.Rows)
	switch {
	case e.Weight != "" && c.Weight == "":
		p.row("weights", fmt.Sprintf("column %q, as in training; --unweighted counts all rows equally", e.Weight))
	case e.Weight != "":
		p.row("weights", fmt.Sprintf("column %q", e.Weight))
	case trainingWeight != "":
		p.row("weights", fmt.Sprintf("none, although training used column %q", trainingWeight))
	}
	if e.Detection != nil {
		addDetectionMetrics(&p, e.Rows, e.Detection)
	} else if m.IsRegression() {
		addRegressionMetrics(&p, e.Outputs)
	} else {
		addClassMetrics(&p, m, &e.Classification)
	}
	return p.print()
}

func warnMissingTargets(phrase, column string, missingCount, rowCount int) {
	if missingCount > 0 {
		logf("%d of %d %s %q and are dropped", missingCount, rowCount, phrase, column)
	}
}

// formatMetric formats x, or returns a dash if it is NaN.
func formatMetric(format string, x float64) string {
	if math.IsNaN(x) {
		return "-"
	}
	return fmt.Sprintf(format, x)
}

// addRegressionMetrics adds a line for each metric of one output, or for each of several outputs.
func addRegressionMetrics(p *page, outputs []mmp.OutputMetrics) {
	var names []any
	rows := make([][]any, len(outputs))
	for i, o := range outputs {
		names, rows[i] = []any{"RMSE", "MAE", "R²"}, []any{formatMetric("%.6g", o.RMSE), formatMetric("%.6g", o.MAE), formatMetric("%.4f", o.R2)}
		if o.PinballLoss != nil {
			names, rows[i] = append(names, "pinball loss", "coverage"), append(rows[i], formatMetric("%.6g", *o.PinballLoss), formatMetric("%.2f%%", 100**o.Coverage))
		}
		if o.PoissonDeviance != nil {
			names, rows[i] = append(names, "Poisson deviance"), append(rows[i], formatMetric("%.6g", *o.PoissonDeviance))
		}
	}
	if len(outputs) == 1 {
		for k, name := range names {
			p.row(name, rows[0][k])
		}
		return
	}
	p.row()
	p.row(append([]any{"output", "rows"}, names...)...)
	for i, o := range outputs {
		p.row(append([]any{o.Column, o.Rows}, rows[i]...)...)
	}
}

func addClassMetrics(p *page, m *mmp.Model, e *mmp.Classification) {
	const percent = "%.2f%%"
	p.row("accuracy", formatMetric(percent, 100*e.Accuracy))
	p.row("balanced accuracy", formatMetric(percent, 100*e.BalancedAccuracy))
	p.row("log loss", formatMetric("%.4f", e.LogLoss))
	prefix := ""
	if m.CountKnownClasses() > 2 {
		prefix = "macro "
	}
	p.row(prefix+"AUC", formatMetric("%.4f", e.AUC))
	p.row(prefix+"average precision", formatMetric("%.4f", e.AveragePrecision))
	p.row(prefix+"F1", formatMetric("%.4f", e.F1))
	p.row()
	p.row("class", "rows", "precision", "recall")
	var names []any
	for _, c := range e.Classes {
		p.row(c.Class, c.Rows, formatMetric(percent, 100*c.Precision), formatMetric(percent, 100*c.Recall))
		names = append(names, c.Class)
	}
	p.row()
	if e.WeightedConfusion != nil {
		addConfusion(p, e.WeightedConfusion, names, "weight", func(weight float64) string { return fmt.Sprintf("%.7g", weight) })
	} else {
		addConfusion(p, e.Confusion, names, "rows", strconv.Itoa)
	}
}

// addConfusion adds the matrix if it fits a screen, and otherwise its largest errors. unit is
// what its cells sum.
func addConfusion[T int | float64](p *page, confusion [][]T, classes []any, unit string, format func(T) string) {
	const maxClassCount, maxErrorCount = 26, 20
	actualClasses := append(slices.Clip(classes), "(unseen)")
	if len(classes) <= maxClassCount {
		p.row(append([]any{`true \ predicted`}, classes...)...)
		for i, counts := range confusion {
			cells := []any{actualClasses[i]}
			for _, n := range counts {
				cells = append(cells, format(n))
			}
			p.row(cells...)
		}
		return
	}
	type errorCount struct {
		actual, predicted int
		total             T
	}
	var errorCounts []errorCount
	for i, counts := range confusion {
		for j, n := range counts {
			if i != j && n > 0 {
				errorCounts = append(errorCounts, errorCount{i, j, n})
			}
		}
	}
	slices.SortStableFunc(errorCounts, func(a, b errorCount) int { return cmp.Compare(b.total, a.total) })
	p.linef("The most frequent errors; --json has the whole confusion matrix.")
	p.row("true", "predicted", unit)
	for _, m := range errorCounts[:min(len(errorCounts), maxErrorCount)] {
		p.row(actualClasses[m.actual], classes[m.predicted], format(m.total))
	}
}
