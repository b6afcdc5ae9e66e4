package mmp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/mmp/mmp/data"
)

// An Evaluation compares a model's predictions with the targets. A metric that
// is undefined is NaN: the RMSE of a classifier, the accuracy of a regression,
// or the precision of a class that was never predicted.
type Evaluation struct {
	Rows    int `json:"rows"`    // those with at least one target
	Skipped int `json:"skipped"` // those with none

	// Weight names the column that weights every metric. If it is empty, all rows count equally.
	// Numbers of rows are never weighted.
	Weight string `json:"weight,omitzero"`

	// HasTotalsRow is set if a target in a regression's last row is the sum of
	// its column. That row is then excluded.
	HasTotalsRow bool `json:"has_totals_row,omitzero"`

	Classification
	Regression

	// Detection is set for an anomaly model, whose Rows count with or without a label.
	Detection *Detection `json:"-"`
}

// Evaluate predicts the rows of t and compares them with its target columns. If the model was
// trained with weights and t has their column, it uses them; an [Evaluator] can use others, or none.
func (m *Model) Evaluate(t *data.Table) (*Evaluation, error) {
	e := m.NewEvaluator()
	if err := e.Add(t); err != nil {
		return nil, err
	}
	return e.Result()
}

// An Evaluator is [Model.Evaluate] for data that come in parts, or with other weights. For AUC and
// average precision it stores each row's class, weight and scores; its other memory does not grow
// with the rows. It is not safe for concurrent use.
type Evaluator struct {
	// Weight names a column that says how much each row counts. If it is empty, the weight column of
	// training is used if the rows have it. Set it before the first rows are added.
	Weight string

	// IsUnweighted makes all rows count equally, even if they have the weight column of training.
	IsUnweighted bool

	model                  *Model
	rowCount, skippedCount int
	weightColumn           *string // nil until the first table decides it
	totalWeight            float64 // of the rows in rowCount

	classes    classAccumulator
	detection  detectionAccumulator
	regression regressionAccumulator
}

// NewEvaluator returns an evaluator that has seen no rows.
func (m *Model) NewEvaluator() *Evaluator { return &Evaluator{model: m} }

// Add predicts the rows of t and counts them.
func (e *Evaluator) Add(t *data.Table) error {
	if _, err := e.model.engine(); err != nil {
		return err
	}
	rows, err := e.model.Schema.Bind(t)
	if err != nil {
		return err
	}
	return e.AddRows(t, rows)
}

// AddRows is [Evaluator.Add] for a table already bound to the model's schema.
func (e *Evaluator) AddRows(t *data.Table, rows *data.Rows) error {
	predictions, err := e.model.PredictRows(rows)
	if err != nil {
		return err
	}
	return e.AddPredictions(t, predictions)
}

// AddPredictions is [Evaluator.Add] for a table that the evaluator's model has already predicted.
func (e *Evaluator) AddPredictions(t *data.Table, predictions *Predictions) error {
	m := e.model
	if predictions.model != m || predictions.Len() != t.Rows() {
		return fmt.Errorf("predictions must be those of the evaluator's model for the %d rows of t", t.Rows())
	}
	getWeight, err := e.readWeights(t)
	switch {
	case err != nil:
		return err
	case m.Anomaly != nil:
		return e.addAnomalyRows(t, predictions, getWeight)
	case m.Target.Names() == nil:
		return errors.New("the model does not name a target column to compare with")
	case len(m.Target.Classes) == 0 && !m.IsRegression():
		return fmt.Errorf("the model has %d scores and no classes, so it cannot be compared with one column", m.Outputs())
	}
	targets, err := m.ReadTargets(t)
	if err != nil {
		return err
	}
	columnCount := len(m.Target.Columns())
	for row := range predictions.Len() {
		rowTargets := targets[row*columnCount:][:columnCount]
		switch {
		case !hasTarget(rowTargets):
			e.skippedCount++
			continue
		case m.IsRegression():
			e.regression.add(m, rowTargets, getWeight(row), predictions.Scores(row))
		default:
			e.classes.add(m, int(rowTargets[0]), getWeight(row), predictions.Scores(row))
		}
		e.rowCount, e.totalWeight = e.rowCount+1, e.totalWeight+getWeight(row).value
	}
	return nil
}

// A rowWeight says how much a row counts.
type rowWeight struct {
	value float64
	isSet bool // if not, value is 1 in every row
}

// readWeights returns a function that gives the weight of each row of t.
func (e *Evaluator) readWeights(t *data.Table) (func(row int) rowWeight, error) {
	if e.IsUnweighted && e.Weight != "" {
		return nil, errors.New("set only one of Evaluator.Weight and Evaluator.IsUnweighted")
	}
	name := e.Weight
	if training := e.model.Training; name == "" && !e.IsUnweighted && training != nil && training.Weight != "" {
		if _, err := t.Column(training.Weight); err == nil {
			name = training.Weight
		}
	}
	if e.weightColumn = cmp.Or(e.weightColumn, &name); name != *e.weightColumn {
		return nil, t.Errorf("only some of the rows have the weight column %q; add it to all, or set Evaluator.IsUnweighted", cmp.Or(name, *e.weightColumn))
	} else if name == "" {
		return func(int) rowWeight { return rowWeight{value: 1} }, nil
	}
	weights, err := t.ReadWeights(name)
	return func(row int) rowWeight { return rowWeight{weights[row], true} }, err
}

// Result returns the metrics of the rows so far. It is an error if none of
// them had a target.
func (e *Evaluator) Result() (*Evaluation, error) {
	m, nan := e.model, math.NaN()
	switch {
	case e.rowCount == 0 && m.Anomaly != nil:
		return nil, errors.New("there are no rows")
	case e.rowCount == 0:
		return nil, fmt.Errorf("no row has a value in column %s", quoteAlternatives(m.Target.Names()))
	case e.totalWeight == 0 || !isFinite(e.totalWeight):
		return nil, fmt.Errorf("the weights in column %q sum to %v over the rows to evaluate; the sum must be positive and finite", *e.weightColumn, e.totalWeight)
	}
	result := &Evaluation{
		Rows: e.rowCount, Skipped: e.skippedCount, Weight: *e.weightColumn,
		Classification: newUndefinedClassification(), RMSE: nan, MAE: nan, R2: nan,
	}
	switch {
	case m.Anomaly != nil:
		result.Detection = e.detection.computeMetrics()
		result.AUC, result.AveragePrecision = result.Detection.AUC, result.Detection.AveragePrecision
	case m.IsRegression():
		if result.Regression, result.HasTotalsRow = e.regression.computeMetrics(m.Target.Names()); result.HasTotalsRow {
			result.Rows--
		}
	default:
		result.Classification = e.classes.computeMetrics(m, result.Weight != "")
	}
	return result, nil
}

func quoteAlternatives(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return cmp.Or(strings.Join(quoted, " or "), `""`)
}
