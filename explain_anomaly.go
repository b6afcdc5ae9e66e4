package mmp

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp/internal/anomaly"
)

// isExplainedByNormalRow reports whether a score is explained by the changes that make its row
// normal. The default reference row is unsuitable: between two clusters, it is itself an anomaly.
func (e *Explainer) isExplainedByNormalRow(output int) bool {
	m := e.model
	return e.options.Reference == nil && (m.Anomaly != nil || m.HasUnknownClass && output == m.Outputs()-1) && e.getAnomalyExplainer() != nil
}

// explainAnomalyScore returns the explanation of a row's anomaly score.
func (e *Explainer) explainAnomalyScore(r scoredRow) *Explanation {
	m, last := e.model, len(r.scores)-1
	result := &Explanation{Prediction: m.Decide(r.scores), Output: last, Score: anomaly.ComputeScore(r.scores), IsAnomalyScore: true, Decider: -1}
	var slopes []float64
	if !e.options.SkipSlopes || m.Schema.Signal != nil {
		if slopes = e.computeSlopes(r, last); m.HasUnknownClass {
			floats.Sub(slopes, e.computeSlopes(r, floats.MaxIdx(r.scores[:last])))
		}
	}
	if !e.options.SkipSlopes {
		result.Slopes = slopes
	}
	if explainer := e.getAnomalyExplainer(); m.Schema.Signal == nil {
		result.Reference, result.Contributions = explainer.FindNormalRow(r.raw)
	} else {
		result.Contributions = m.spreadOverSamples(explainer.ExplainChannels(r.raw), r.raw, slopes)
	}
	result.Base = result.Score - floats.Sum(result.Contributions)
	return result
}

// computeSlopes returns Explanation.Slopes for one output.
func (e *Explainer) computeSlopes(r scoredRow, output int) []float64 {
	if e.network != nil {
		return e.convertSlopes(r, e.network.ComputeSlopes(r.inputs, output))
	}
	_, slopes := e.window.Explain(r.inputs, r.inputs, output)
	return e.convertSlopes(r, slopes)
}

// spreadOverSamples divides each channel's contribution among its samples, in proportion to the
// first-order effect of their distances from the median, or evenly if they have none.
func (m *Model) spreadOverSamples(channels, row, slopes []float64) []float64 {
	weights, totals := make([]float64, len(row)), make([]float64, len(channels))
	for i, x := range row {
		if !math.IsNaN(x) {
			weights[i] = min(math.Abs(slopes[i]*(x-m.Schema.Fields[i].Typical)), math.MaxFloat32)
		}
		totals[i%len(channels)] += weights[i]
	}
	for i := range weights {
		if c := i % len(channels); totals[c] > 0 {
			weights[i] *= channels[c] / totals[c]
		} else {
			weights[i] = channels[c] / float64(m.Schema.Signal.Length)
		}
	}
	return weights
}
