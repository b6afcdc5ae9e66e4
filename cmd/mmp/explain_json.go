package main

import "github.com/mmp/mmp/data"

// An explanationJSON keys the contributions and slopes by column name, which an Explanation does not store.
type explanationJSON struct {
	Row int `json:"row"`
	windowLocation
	Column        string               `json:"column,omitzero"`
	Prediction    any                  `json:"prediction"`
	Score         float64              `json:"score"`
	Base          float64              `json:"base"`
	Contributions map[string]float64   `json:"contributions"`
	Slopes        map[string]float64   `json:"slopes,omitzero"`
	Ranges        []rangeContributions `json:"ranges,omitzero"`
	Unit          int                  `json:"unit,omitzero"` // from 1
	Reasons       []reason             `json:"reasons,omitzero"`
	Kept          map[string]string    `json:"kept,omitempty"`
}

func (j *explainJob) printJSON(e rowExplanation) error {
	m := j.model
	line := explanationJSON{
		Row: e.row, windowLocation: e.location, Column: e.column, Prediction: e.Prediction.Label, Score: e.Score, Base: e.Base,
		Contributions: map[string]float64{}, Unit: e.Decider + 1, Kept: map[string]string{},
	}
	if m.IsRegression() {
		line.Prediction = e.Score
	}
	if j.Reasons != nil {
		names, contributions := e.listParts(m)
		line.Reasons = j.listReasons(e, names, contributions)
	}
	for _, column := range e.kept {
		line.Kept[column.Name()] = column.Text(e.index)
	}
	if signal := m.Schema.Signal; signal != nil {
		for c, contribution := range e.window.SumChannels() {
			line.Contributions[signal.Channels[c]] = contribution
		}
		line.Ranges = e.listRanges(signal)
		return printJSON(line)
	}
	line.Slopes = map[string]float64{}
	for i := range m.Schema.Fields {
		f := &m.Schema.Fields[i]
		if line.Contributions[f.Name] = e.Contributions[i]; f.Kind == data.Numeric {
			line.Slopes[f.Name] = e.Slopes[i]
		}
	}
	return printJSON(line)
}
