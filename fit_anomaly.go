package mmp

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/anomaly"
	"github.com/mmp/mmp/internal/search"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// anomalyTask is the FitOptions.Task that learns from normal rows alone.
const anomalyTask = "anomaly"

// DefaultFalseAlarmRate applies if FitOptions.FalseAlarmRate is 0.
const DefaultFalseAlarmRate = 0.01

// checkDetectorOptions rejects the options that do not suit anomaly detection or an unknown class.
func (o *FitOptions) checkDetectorOptions() error {
	const minRate, maxRate = 1e-6, 0.5
	if o.Plan != nil {
		o.UnknownRate = cmp.Or(o.UnknownRate, o.Plan.UnknownRate)
	}
	plan := cmp.Or(o.Plan, &train.Plan{})
	type option struct {
		name  string
		value any
	}
	for _, rate := range []option{{"FalseAlarmRate", o.FalseAlarmRate}, {"UnknownRate", o.UnknownRate}} {
		if x := rate.value.(float64); x != 0 && !(minRate <= x && x <= maxRate) {
			return train.OptionErrorf("FitOptions.%s must be a fraction from %v to %v, got %v", rate.name, minRate, maxRate, x)
		}
	}
	subject, excluded := "FitOptions.UnknownRate", []option{
		{"Increasing", o.Increasing}, {"Decreasing", o.Decreasing}, {"Robust", !o.Robust.IsZero()},
		{"Plan", plan.Monotone() || !plan.Robust.IsZero()}, {"Form", o.Form != "" && o.Form != nn.General},
	}
	switch {
	case o.From != nil && (o.From.Anomaly != nil || o.From.HasUnknownClass):
		return train.OptionErrorf("the prototypes of an anomaly model or of an unknown class cannot be fine-tuned; unset FitOptions.From")
	case o.Task == anomalyTask:
		subject, excluded = "anomaly detection", append(excluded, []option{
			{"UnknownRate", o.UnknownRate}, {"Weight", o.Weight}, {"From", o.From}, {"Plan", o.Plan}, {"Form", o.Form},
			{"Linear", o.Linear != "" && o.Linear != train.Pow2}, {"Layers", o.Layers}, {"Segments", o.Segments}, {"Epochs", o.Epochs}, {"Batch", o.Batch},
			{"Normalize", o.Normalize}, {"Loss", o.Loss}, {"Metric", o.Metric}, {"Threshold", o.Threshold}, {"Balance", o.Balance}, {"OutOfFold", o.OutOfFold},
		}...)
	case o.FalseAlarmRate != 0:
		return train.OptionErrorf(`FitOptions.FalseAlarmRate is for anomaly detection; set FitOptions.Task to "anomaly", or for a classifier set FitOptions.UnknownRate`)
	case o.UnknownRate == 0:
		return nil
	}
	for _, option := range excluded {
		if v := reflect.ValueOf(option.value); !v.IsZero() && (v.Kind() != reflect.Slice || v.Len() > 0) {
			return train.OptionErrorf("FitOptions.%s cannot be combined with %s; unset FitOptions.%[1]s", option.name, subject)
		}
	}
	if o.ActivationBits == 8 {
		return train.OptionErrorf("8 bits cannot resolve the distances of %s; set FitOptions.ActivationBits to 16 or 32", subject)
	}
	return nil
}

// fitAnomalyModel returns the anomaly model of the normal rows of t. The label column is optional.
func (o *FitOptions) fitAnomalyModel(ctx context.Context, t *data.Table, label string) (*Model, error) {
	m, set, valid, err := o.prepareNormalRows(t, label)
	if err != nil {
		return nil, err
	}
	if o.Chip == chip.AVR { // wider values cost no cycles on the other cores
		o.ActivationBits = cmp.Or(o.ActivationBits, 16)
	}
	detector, err := o.fitDetector(ctx, m, set, valid, cmp.Or(o.FalseAlarmRate, DefaultFalseAlarmRate), o.Options)
	if err != nil {
		return nil, err
	}
	m.Network, m.ActivationBits, m.Budget = detector.Network(), o.ActivationBits, o.Budget
	m.Training = &train.Report{
		Plan: train.Plan{Seed: o.Seed, Budget: o.Budget}, Rows: detector.RowCount, Temperature: 1,
		Estimate: detector.Report.Estimate, Detector: detector.Report,
	}
	o.warn(detector.Warnings...)
	o.warn(m.measureAgreement(set.Rows.(*data.Rows))...)
	return m, nil
}

// normalColumn is added to a table. It is 0 in the rows to learn from and missing in the others, so
// that it can stand for a target wherever one selects the rows.
const normalColumn = "(normal row)"

// prepareNormalRows returns an anomaly model without a network, its rows and any validation rows.
func (o *FitOptions) prepareNormalRows(t *data.Table, label string) (m *Model, set, valid *search.Set, err error) {
	labels, err := o.inferLabels(t, label)
	if err != nil {
		return nil, nil, nil, err
	}
	if t, err = o.markNormalRows(t, labels, "rows"); err != nil {
		return nil, nil, nil, err
	}
	if o.Valid != nil {
		validLabels := labels
		if _, err := o.Valid.Column(label); err != nil {
			validLabels = &AnomalyLabels{}
		}
		if o.Valid, err = o.markNormalRows(o.Valid, validLabels, "validation rows"); err != nil {
			return nil, nil, nil, err
		}
	}
	schema, warnings, err := data.Infer(t, o.newInferOptions(normalColumn, []string{labels.Column}))
	if err != nil {
		return nil, nil, nil, err
	}
	if index := slices.Index(t.Names(), labels.Column); index >= 0 && index < schema.Unnamed.Columns {
		schema.Unnamed.Target = index
	}
	o.warn(warnings...)
	m = &Model{Schema: schema, Target: data.Target{Name: normalColumn}, Anomaly: labels}
	if set, valid, err = o.prepareSets(m, t); err != nil {
		return nil, nil, nil, err
	}
	m.Schema, m.Target = anomaly.ExposeNewValues(m.Schema), data.Target{Classes: []string{NormalClass, AnomalyClass}}
	rebind := func(s *search.Set, t *data.Table) (err error) {
		s.Schema, s.Classes = m.Schema, 1
		s.Rows, err = m.Schema.Bind(t)
		return err
	}
	if err = rebind(set, t); err == nil && valid != nil {
		err = rebind(valid, o.dropTotalsRow(o.Valid))
	}
	return m, set, valid, err
}

// inferLabels describes the label column of a training table. Without o.Positive, all its labels are normal.
func (o *FitOptions) inferLabels(t *data.Table, label string) (*AnomalyLabels, error) {
	if label == "" {
		if o.Positive != "" {
			return nil, train.OptionErrorf("FitOptions.Positive is the label of an anomaly, so it needs the target argument of mmp.Fit")
		}
		return &AnomalyLabels{}, nil
	}
	column, err := t.Column(label)
	if err != nil {
		return nil, err
	}
	labels := &AnomalyLabels{Column: column.Name(), Positive: o.Positive}
	if o.Positive != "" {
		return labels, nil
	}
	// With no known class, every label that is present reads as data.Unknown.
	codes, err := (&data.Target{Name: label, Classes: []string{}}).Values(t)
	isSeen := map[string]bool{}
	for row, code := range codes {
		if text := column.Text(row); !math.IsNaN(code) && !isSeen[text] {
			isSeen[text], labels.Normal = true, append(labels.Normal, text)
		}
		if len(labels.Normal) > data.MaxClasses {
			return nil, fmt.Errorf("column %q has more than %d labels; if it is not a label, unset the target argument of mmp.Fit", label, data.MaxClasses)
		}
	}
	if slices.Sort(labels.Normal); len(labels.Normal) > 1 {
		o.warn(fmt.Sprintf("all %d labels in %q count as normal; if one marks anomalies, set FitOptions.Positive to it", len(labels.Normal), labels.Column))
	}
	return labels, err
}

// markNormalRows returns t with normalColumn, and warns of the rows that it excludes.
func (o *FitOptions) markNormalRows(t *data.Table, labels *AnomalyLabels, subject string) (*data.Table, error) {
	values := make([]float64, t.Rows())
	if labels.Column != "" {
		var err error
		if values, err = labels.Read(t); err != nil {
			return nil, err
		}
	}
	anomalyCount, unlabeledCount := 0, 0
	for row, value := range values {
		if value == 1 {
			values[row], anomalyCount = math.NaN(), anomalyCount+1
		} else if value != 0 {
			unlabeledCount++
		}
	}
	if anomalyCount > 0 {
		o.warn(fmt.Sprintf("%d of %d %s are labeled as anomalies and are dropped", anomalyCount, len(values), subject))
	} else if labels.Positive != "" {
		o.warn(fmt.Sprintf("none of the %s has the label %q, so all count as normal", subject, labels.Positive))
	}
	if unlabeledCount > 0 {
		o.warn(fmt.Sprintf("%d of %d %s have no %q and are dropped", unlabeledCount, len(values), subject, labels.Column))
	}
	if count := len(values) - anomalyCount - unlabeledCount; count < 2 {
		return nil, fmt.Errorf("anomaly detection needs at least two normal %s, got %d", subject, count)
	}
	return t.With(data.Numbers(normalColumn, values)), nil
}

// fitDetector returns a detector of the rows of set, within the budget of limits.
func (o *FitOptions) fitDetector(ctx context.Context, m *Model, set, valid *search.Set, rate float64, limits train.Options) (*anomaly.Detector, error) {
	// With this many alarms among the held-out rows, the rate is known to about a fifth of itself.
	const minAlarmCount = 25
	alone := &Model{Schema: m.Schema, Target: data.Target{Classes: []string{NormalClass, AnomalyClass}}}
	checkBudget, err := search.NewBudgetCheck(search.Options{Options: limits, MeasureCost: alone.measureNetwork}, m.Schema.CountCallInputs(), 1)
	if err != nil {
		return nil, err
	}
	split, err := search.SplitRows(set, valid, int(minAlarmCount/rate), o.Seed)
	if err != nil {
		return nil, err
	}
	return anomaly.Fit(ctx, m.Schema, split, anomaly.Options{Rate: rate, Seed: o.Seed, CheckBudget: checkBudget})
}
