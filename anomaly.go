package mmp

import (
	"errors"
	"fmt"
	"math"

	"github.com/mmp/mmp/data"
)

// The classes of an anomaly model, and the class that FitOptions.UnknownRate adds.
const (
	NormalClass  = "normal"
	AnomalyClass = "anomaly"
	UnknownClass = "unknown"
)

// AnomalyLabels says which rows of a table are known to be anomalies. A row with no value in Column has no label.
//
// With neither Positive nor Normal, the labels must be normal and anomaly, 0 and 1, false and true, or no and yes.
type AnomalyLabels struct {
	Column string `json:"column,omitzero"` // "" if the rows have no labels

	Positive string   `json:"positive,omitzero"` // the label of an anomaly; any other is normal
	Normal   []string `json:"normal,omitzero"`   // without Positive, the normal labels; any other is an anomaly
}

var conventionalLabels = []string{NormalClass, AnomalyClass, "0", "1", "false", "true", "no", "yes"}

// Read returns, for each row of t, 1 for an anomaly, 0 for a normal row, and NaN for one without a
// label. The error wraps [data.ErrNoColumn] if t has no labels.
func (l *AnomalyLabels) Read(t *data.Table) ([]float64, error) {
	if l.Column == "" {
		return nil, fmt.Errorf("the labels: %w", data.ErrNoColumn)
	}
	column, err := t.Column(l.Column)
	if err != nil {
		return nil, err
	}
	known := conventionalLabels
	if l.Positive != "" {
		known = []string{l.Positive}
	} else if l.Normal != nil {
		known = l.Normal
	}
	labels, err := (&data.Target{Name: l.Column, Classes: known}).Values(t)
	for row, code := range labels {
		switch {
		case math.IsNaN(code):
		case l.Positive != "" || l.Normal != nil:
			if labels[row] = 0; (code != data.Unknown) == (l.Positive != "") {
				labels[row] = 1
			}
		case code == data.Unknown:
			return nil, fmt.Errorf("%s: the label %q is neither normal nor anomaly, nor 0 or 1; set AnomalyLabels.Positive, the label of an anomaly", column.FormatRows(row), column.Text(row))
		default:
			labels[row] = math.Mod(code, 2)
		}
	}
	return labels, err
}

// ReadTargets is [data.Target.Values] with the answers that m should give: an anomaly model's
// come from [AnomalyLabels.Read], and a class that was not seen in training is the unknown class,
// if there is one.
func (m *Model) ReadTargets(t *data.Table) ([]float64, error) {
	if m.Anomaly != nil {
		return m.Anomaly.Read(t.WithMissing(m.Schema.Missing...))
	}
	targets, err := m.Target.Values(t)
	for row := 0; m.HasUnknownClass && row < len(targets); row++ {
		if targets[row] == data.Unknown {
			targets[row] = float64(len(m.Target.Classes) - 1)
		}
	}
	return targets, err
}

// validateDetector checks the fields that describe an anomaly model or an unknown class.
func (m *Model) validateDetector() error {
	switch {
	case m.Anomaly != nil && (!m.isMargin() || m.HasUnknownClass):
		return errors.New("a model with Model.Anomaly needs two classes and one output, and no unknown class")
	case m.HasUnknownClass && (len(m.Target.Classes) < 3 || m.Multilabel):
		return errors.New("a model with Model.HasUnknownClass needs at least two other classes, and cannot be Multilabel")
	}
	return nil
}
