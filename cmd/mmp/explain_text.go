package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/argsort"
)

// The maximum number of columns to show for a row, and of characters in a bar.
const maxBarCount, maxBarLength = 20, 14

func (j *explainJob) printBars(e rowExplanation) error {
	m, prediction := j.model, e.Prediction
	if m.IsRegression() {
		prediction = mmp.Prediction{Class: -1, Value: e.Score}
	}
	var p page
	p.linef("%s: %s", e.location.describeRow(e.row), prediction)
	for _, column := range e.kept {
		p.linef("%s: %s", column.Name(), column.Text(e.index))
	}
	reference, heading := "the reference row", "reference"
	switch {
	case e.IsAnomalyScore:
		reference, heading = "a normal row nearby", "normal"
	case j.referenceCount > 1:
		reference = fmt.Sprintf("the %d reference rows on average", j.referenceCount)
	case j.referenceCount == 0 && e.window != nil:
		reference = "a constant window at each channel's median"
	}
	p.linef("%s is %.6g, against %.6g for %s", j.describeScore(e), e.Score, e.Base, reference)
	if e.Decider >= 0 && !e.IsAnomalyScore {
		p.linef("decided by linear unit %d", e.Decider+1)
	}
	if p.row(); e.window != nil {
		e.describeWindow(&p, m.Schema.Signal)
	} else {
		p.row("column", "value", heading, "slope", "contribution")
		addBars(&p, e.Contributions, func(i int) []any {
			f := &m.Schema.Fields[i]
			return []any{f.Name, formatRawValue(f, e.raw[i]), j.formatReferenceValue(e, i), formatMetric("%.4g", e.Slopes[i])}
		})
	}
	p.row()
	return p.print()
}

// addBars adds a line for each of the largest contributions, after the cells that describe it, and
// one for the sum of the others.
func addBars(p *page, contributions []float64, describe func(i int) []any) {
	order := sortByMagnitude(contributions)
	shown := min(len(order), maxBarCount)
	for _, i := range order[:shown] {
		p.row(append(describe(i), formatContribution(contributions[i], contributions[order[0]]))...)
	}
	if rest := 0.0; shown < len(order) {
		for _, i := range order[shown:] {
			rest += contributions[i]
		}
		cells := slices.Repeat([]any{""}, len(describe(0)))
		cells[0] = fmt.Sprintf("%d others", len(order)-shown)
		p.row(append(cells, fmt.Sprintf("%+.4g", rest))...)
	}
}

// sortByMagnitude returns the indexes of values, in descending order of magnitude.
func sortByMagnitude(values []float64) []int {
	return argsort.SortIndexes(values, func(a, b float64) int { return cmp.Compare(math.Abs(b), math.Abs(a)) })
}

// formatContribution returns a number and its bar, which is full at the magnitude of largest.
func formatContribution(contribution, largest float64) string {
	return fmt.Sprintf("%+-11.4g%s", contribution, formatBar(contribution/cmp.Or(math.Abs(largest), 1)))
}

func (j *explainJob) describeScore(e rowExplanation) string {
	switch m := j.model; {
	case e.IsAnomalyScore || m.Anomaly != nil:
		return "the anomaly score"
	case e.column != "":
		return "the prediction of " + e.column
	case m.IsRegression():
		return "the prediction"
	case j.Class != "":
		return "the score for " + j.Class
	case m.IsBinaryClassifier() && e.Prediction.Class < 2:
		return "the score for " + m.Target.Classes[1]
	}
	return "the score for " + e.Prediction.Label
}

func (j *explainJob) formatReferenceValue(e rowExplanation, field int) string {
	value, ok := j.explainer.ReferenceValue(field)
	if e.Reference != nil {
		value, ok = e.Reference[field], true
	}
	if !ok {
		return "(average)"
	}
	return formatRawValue(&j.model.Schema.Fields[field], value)
}

func formatRawValue(f *data.Field, x float64) string {
	switch {
	case math.IsNaN(x):
		return "(missing)"
	case f.Kind == data.Numeric:
		return fmt.Sprintf("%.7g", x)
	case x == data.Unknown:
		return "(unseen)"
	}
	return cmp.Or(f.Categories[int(x)], "(missing)")
}

// formatBar draws a fraction from −1 to 1 to the left or the right of an axis.
func formatBar(fraction float64) string {
	blocks := strings.Repeat("█", int(math.Round(math.Abs(fraction)*maxBarLength)))
	if fraction < 0 {
		return fmt.Sprintf("%*s│", maxBarLength, blocks)
	}
	return fmt.Sprintf("%*s│%s", maxBarLength, "", blocks)
}
