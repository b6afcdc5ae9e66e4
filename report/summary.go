package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mmp/mmp/internal/metrics"
)

// A summary is the top of the page: the headline metrics, and what qualifies them.
type summary struct {
	Task string

	// IsTrainingData is set if the table appears to include the training rows.
	IsTrainingData bool

	// Estimated is the headline if the table has no targets or is training data. Measured then stays
	// nil, unless a metric is worse than its estimate or its baseline.
	Measured  []headline[*metric]
	Estimated []headline[*estimate]

	// IsEstimateInsignificant is set if the main validation metric did not beat its baseline, and no alert says so.
	IsEstimateInsignificant bool

	Alerts    []string // reasons to distrust or reject the model
	DataNotes []string
}

// A headline is a leading metric, with its target column if there are several.
type headline[T any] struct {
	Column string
	Metric T
}

func (p *page) addSummary() {
	s := &p.Summary
	s.Task, s.IsTrainingData = p.describeTask(), p.includesTrainingRows()
	for _, output := range p.ListPlottedOutputs() {
		for _, e := range p.listEstimates(output.index) {
			if s.IsTrainingData || p.Evaluation == nil {
				s.Estimated = append(s.Estimated, headline[*estimate]{output.Column, e})
			}
		}
	}
	p.addMeasuredHeadlines()
	p.addBaselineAlert()
	s.Alerts, s.DataNotes = append(s.Alerts, p.listTrainingAlerts()...), p.listDataNotes()
	if p.Cost.OverBudget != "" {
		s.Alerts = append(s.Alerts, "Over budget: "+p.Cost.OverBudget+".")
	}
}

func (p *page) addMeasuredHeadlines() {
	s, hasPoorResult := &p.Summary, false
	for _, output := range p.ListPlottedOutputs() {
		table := output.Metrics
		if table == nil || table.headlineCount == 0 {
			continue
		}
		for i, m := range table.Rows {
			isHeadline := i == 0 || i < table.headlineCount && len(p.Outputs) <= 2
			isDegraded := p.isSignificantlyDegraded(m)
			if isDegraded {
				s.Alerts = append(s.Alerts, fmt.Sprintf("On this data, the %s%s is %s, significantly worse than the validation estimate of %s.",
					m.Name, formatColumnSuffix(" of ", output.Column), m.Value(), m.Validation.Value()))
			}
			isWorse := isDegraded || s.IsTrainingData && m.computeDegradation() > 0
			if hasPoorResult = hasPoorResult || isWorse; isHeadline || isWorse {
				s.Measured = append(s.Measured, headline[*metric]{output.Column, m})
			}
		}
		if first := table.Rows[0]; !first.isImprovement() {
			hasPoorResult = true
			s.Alerts = append(s.Alerts, fmt.Sprintf("On this data, the %s%s is no better than the baseline.", first.Name, formatColumnSuffix(" of ", output.Column)))
		}
	}
	if s.Estimated != nil && !hasPoorResult { // training rows can only make a result look better
		s.Measured = nil
	}
}

// isSignificantlyDegraded reports whether m is worse than its estimate by three standard errors of
// their difference. That of m is taken to be the estimate's, scaled to the number of rows.
func (p *page) isSignificantlyDegraded(m *metric) bool {
	if m.Validation == nil {
		return false
	}
	rowRatio := float64(p.Model.Training.Estimate.Rows) / float64(p.Evaluation.Rows)
	return m.Validation.standardError > 0 && m.computeDegradation() > 3*m.Validation.standardError*math.Sqrt(1+rowRatio)
}

// addBaselineAlert reports a validation metric that did not beat its baseline. That is an alert only
// if it is the first headline metric, or the one that the options of training chose.
func (p *page) addBaselineAlert() {
	if p.Training == nil || p.Training.Estimate == nil || p.Model.Anomaly != nil {
		return
	}
	s, record := &p.Summary, p.Model.Training.Estimate
	if record.Metric == "" || record.BeatsBaseline {
		return
	}
	key := strings.TrimPrefix(record.Metric, "relative_")
	firstKey := key
	if s.Measured != nil {
		firstKey = s.Measured[0].Metric.key
	} else if s.Estimated != nil {
		firstKey = s.Estimated[0].Metric.key
	}
	if s.IsEstimateInsignificant = key != firstKey && key != p.getTrainedMetric(); s.IsEstimateInsignificant {
		return
	}
	subject := "the " + p.Training.Estimate.Name
	if len(record.Outputs) > 1 {
		subject = "at least one target"
	}
	s.Alerts = append(s.Alerts, fmt.Sprintf("In validation, %s was not significantly better than the baseline of %s.", subject, p.Training.Estimate.Detail))
}

// formatColumnSuffix returns separator and the column, or "" for the empty column of a model with one target.
func formatColumnSuffix(separator, column string) string {
	if column == "" {
		return ""
	}
	return separator + formatText(column)
}

func (p *page) describeTask() string {
	m := p.Model
	task := fmt.Sprintf("Classification, %d classes", m.CountKnownClasses())
	switch loss := p.getLossMetric(); {
	case m.Anomaly != nil:
		task = "Anomaly detection"
	case m.IsRegression() && loss.Name == metrics.PinballLoss:
		task = fmt.Sprintf("Quantile regression, quantile %v", loss.Quantile)
	case m.IsRegression():
		task = "Regression"
	case m.Multilabel:
		task = fmt.Sprintf("Multilabel classification, %d labels", m.Outputs())
	case len(m.Target.Classes) == 0:
		task = fmt.Sprintf("%d scores", m.Outputs())
	case m.CountKnownClasses() == 2:
		task = "Binary classification, positive class “" + formatText(m.Target.Classes[1]) + "”"
	}
	if m.HasUnknownClass {
		task += ", with an unknown class"
	}
	return task
}

func (p *page) listTrainingAlerts() (alerts []string) {
	record := p.Model.Training
	if record == nil {
		return nil
	}
	if e := record.Estimate; e != nil && e.Seen {
		alerts = append(alerts, "The validation estimate is optimistic if the model that was fine-tuned had been trained on the validation rows.")
	}
	if record.Detector != nil && record.Detector.HasTooFewRows {
		alerts = append(alerts, fmt.Sprintf("Training had too few held-out %s to set a threshold for the target rate of %s.", p.RowNoun, formatPercent(record.Detector.TargetRate)))
	}
	if record.Interrupted {
		alerts = append(alerts, "Training was interrupted, so this is the best model that it had found by then.")
	}
	return alerts
}

func (p *page) listDataNotes() (notes []string) {
	if p.Weight != "" {
		notes = append(notes, fmt.Sprintf("Metrics and charts are weighted by the column “%s”. Counts of %s and scatter plots are not.", formatText(p.Weight), p.RowNoun))
	} else if record := p.Model.Training; record != nil && record.Weight != "" {
		notes = append(notes, fmt.Sprintf("All %s count equally, although training weighted them by the column “%s”.", p.RowNoun, formatText(record.Weight)))
	}
	if e := p.Evaluation; e != nil {
		if e.Skipped > 0 {
			notes = append(notes, fmt.Sprintf("The metrics exclude %s with no target, of %s.", p.FormatRowCount(e.Skipped), formatCount(p.RowCount)))
		}
		if e.Unseen > 0 {
			notes = append(notes, fmt.Sprintf("The errors include %s with a class that was not seen in training.", p.FormatRowCount(e.Unseen)))
		}
		if e.HasTotalsRow {
			notes = append(notes, "The last row has the totals of its columns, and is excluded from the metrics.")
		}
	}
	drift := p.predictions.Drift()
	if sentence := drift.Summarize(); sentence != "" {
		notes = append(notes, "Data drift: "+sentence+".")
	}
	return notes
}

// HasStandardErrors reports whether any estimate in the headline has a standard error.
func (s summary) HasStandardErrors() bool {
	return slices.ContainsFunc(s.Estimated, func(h headline[*estimate]) bool { return h.Metric.StandardError() != "" })
}
