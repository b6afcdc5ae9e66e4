package mmp

import (
	"slices"

	"github.com/mmp/mmp/verify"
)

// Trends returns, for each of Schema.Fields, the monotonicity of the score in
// that column which the weights prove, for any values of the other columns. An
// ordered column rises along its Categories; any other categorical one is Constant
// or Unknown. The result is nil for a model with several scores; see [Model.OutputTrends].
func (m *Model) Trends() []verify.Trend {
	if m.Outputs() != 1 {
		return nil
	}
	return m.OutputTrends(0)
}

// OutputTrends is [Model.Trends] for the score with the given index, which must
// be less than [Model.Outputs].
func (m *Model) OutputTrends(output int) []verify.Trend {
	inputs, trends := verify.Trends(m.Network, output), make([]verify.Trend, len(m.Schema.Fields))
	for i, f := range m.Schema.Fields {
		for k, t := range inputs[:f.Width()] {
			if !f.IsOneHot() && k == 0 {
				trends[i] = t
			} else if f.IsOneHot() && t != verify.Constant {
				trends[i] = verify.Unknown
			}
		}
		inputs = inputs[f.Width():]
	}
	return trends
}

// CombineTrends returns the monotonicity that is proved for all of the given scores, in each of
// Schema.Fields or, for a signal model, in every sample of each channel.
func (m *Model) CombineTrends(outputs ...int) []verify.Trend {
	trends := make([]verify.Trend, m.Schema.CountCallInputs())
	for _, output := range outputs {
		for field, trend := range m.OutputTrends(output) {
			trends[field%len(trends)] |= trend
		}
	}
	return trends
}

// ListConstraints returns the columns that training constrained to be monotone, with their names
// as in the schema. FitOptions.Increasing and FitOptions.Decreasing may differ from those in case.
func (m *Model) ListConstraints() (increasing, decreasing []string) {
	if m.Training == nil {
		return nil, nil
	}
	resolveNames := func(names []string) (resolved []string) {
		for _, name := range names {
			if i, err := m.Schema.Index(name); err == nil && !slices.Contains(resolved, m.Schema.Fields[i].Name) {
				resolved = append(resolved, m.Schema.Fields[i].Name)
			}
		}
		return resolved
	}
	return resolveNames(m.Training.Plan.Increasing), resolveNames(m.Training.Plan.Decreasing)
}
