package mmp

import (
	"encoding/json/v2"

	"github.com/mmp/mmp/internal/finitejson"
)

// Each result type is marshaled through a copy of its type without methods,
// so that MarshalJSON does not call itself.
type (
	predictionFields     Prediction
	classificationFields Classification
	regressionFields     Regression
	detectionFields      Detection
)

type predictionJSON struct {
	predictionFields
	Values []float64 `json:"values,omitzero"`
}

// MarshalJSON adds the key "values" for a regression with several outputs.
func (p Prediction) MarshalJSON() ([]byte, error) {
	object := predictionJSON{predictionFields: predictionFields(p)}
	if p.packedValues != "" {
		object.Values = p.Values()
	}
	return finitejson.Marshal(object)
}

// UnmarshalJSON is the inverse of [Prediction.MarshalJSON].
func (p *Prediction) UnmarshalJSON(text []byte) error {
	var object predictionJSON
	if err := json.Unmarshal(text, &object, json.MatchCaseInsensitiveNames(true)); err != nil {
		return err
	}
	if *p = Prediction(object.predictionFields); len(object.Values) > 0 {
		*p = newRegressionPrediction(object.Values)
	}
	return nil
}

// MarshalJSON writes an array with each row's [Prediction].
func (p *Predictions) MarshalJSON() ([]byte, error) {
	rows := make([]Prediction, p.Len())
	for row := range rows {
		rows[row] = p.At(row)
	}
	return finitejson.Marshal(rows)
}

// MarshalJSON writes the metrics of the model's task only, with null for NaN.
func (e Evaluation) MarshalJSON() ([]byte, error) {
	if e.Detection != nil {
		return finitejson.Marshal(struct {
			Rows   int    `json:"rows"`
			Weight string `json:"weight,omitzero"`
			*detectionFields
		}{e.Rows, e.Weight, (*detectionFields)(e.Detection)})
	}
	object := struct {
		Rows         int    `json:"rows"`
		Skipped      int    `json:"skipped"`
		Weight       string `json:"weight,omitzero"`
		HasTotalsRow bool   `json:"has_totals_row,omitzero"`
		*classificationFields
		*regressionFields
	}{Rows: e.Rows, Skipped: e.Skipped, Weight: e.Weight, HasTotalsRow: e.HasTotalsRow}
	if e.Classes != nil {
		object.classificationFields = (*classificationFields)(&e.Classification)
	} else {
		object.regressionFields = e.Regression.selectJSONFields()
	}
	return finitejson.Marshal(object)
}

// MarshalJSON writes null for NaN.
func (c Classification) MarshalJSON() ([]byte, error) {
	return finitejson.Marshal(classificationFields(c))
}

// MarshalJSON writes null for NaN, and "outputs" only if it adds to the totals.
func (r Regression) MarshalJSON() ([]byte, error) { return finitejson.Marshal(r.selectJSONFields()) }

func (r Regression) selectJSONFields() *regressionFields {
	if len(r.Outputs) == 1 && r.Outputs[0].PinballLoss == nil && r.Outputs[0].PoissonDeviance == nil {
		r.Outputs = nil
	}
	return (*regressionFields)(&r)
}

// MarshalJSON writes null for NaN.
func (d Detection) MarshalJSON() ([]byte, error) { return finitejson.Marshal(detectionFields(d)) }

// MarshalJSON writes null for NaN.
func (c ClassMetrics) MarshalJSON() ([]byte, error) {
	type fields ClassMetrics
	return finitejson.Marshal(fields(c))
}

// MarshalJSON writes null for NaN.
func (o OutputMetrics) MarshalJSON() ([]byte, error) {
	type fields OutputMetrics
	return finitejson.Marshal(fields(o))
}

// MarshalJSON writes null for NaN and infinity.
func (c Certificate) MarshalJSON() ([]byte, error) {
	type fields Certificate
	return finitejson.Marshal(fields(c))
}

// MarshalJSON writes null for an infinite bound.
func (i Interval) MarshalJSON() ([]byte, error) {
	type fields Interval
	return finitejson.Marshal(fields(i))
}

// MarshalJSON writes null for NaN.
func (e Explanation) MarshalJSON() ([]byte, error) {
	type fields Explanation
	return finitejson.Marshal(fields(e))
}
