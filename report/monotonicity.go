package report

import (
	"slices"

	"github.com/mmp/mmp/verify"
)

// maxListedFeatureCount limits the names in a group whose features have no proved direction.
const maxListedFeatureCount = 60

// monotonicity has what the weights prove about one score.
type monotonicity struct {
	Increasing, Decreasing, Unproved, Unordered, Unused featureGroup

	trends []verify.Trend // by field, or by channel for a signal
}

// A featureGroup lists the features, or the channels of a signal, that share a result.
type featureGroup struct {
	Title    string
	Count    int
	Features []constrainedFeature // the first of them
}

type constrainedFeature struct {
	Name          string
	IsConstrained bool // by the options of training
}

// OmittedCount returns the number of features that are not listed.
func (g featureGroup) OmittedCount() int { return g.Count - len(g.Features) }

// ListGroups returns the groups that are not empty.
func (m *monotonicity) ListGroups() []featureGroup {
	return slices.DeleteFunc([]featureGroup{m.Increasing, m.Decreasing, m.Unproved, m.Unordered, m.Unused}, func(g featureGroup) bool { return g.Count == 0 })
}

// CountProved returns the number of features that have a proved direction.
func (m *monotonicity) CountProved() int { return m.Increasing.Count + m.Decreasing.Count }

// CountOrdered returns the number of features that have an order and are used.
func (m *monotonicity) CountOrdered() int { return m.CountProved() + m.Unproved.Count }

// addMonotonicity adds nothing to a classifier with several scores: the direction of one score
// does not imply that of a probability.
func (p *page) addMonotonicity() {
	if !p.Model.IsRegression() && p.Model.Outputs() > 1 {
		return
	}
	for _, output := range p.Outputs {
		output.Monotonicity = p.proveMonotonicity(output.index)
	}
}

func (p *page) proveMonotonicity(output int) *monotonicity {
	m := &monotonicity{
		Increasing: featureGroup{Title: "↗ Proved non-decreasing"}, Decreasing: featureGroup{Title: "↘ Proved non-increasing"},
		Unproved: featureGroup{Title: "Not proved monotone"}, Unordered: featureGroup{Title: "Categorical, with no order"},
		Unused: featureGroup{Title: "Proved to have no effect"}, trends: p.Model.CombineTrends(output),
	}
	fields := p.Model.Schema.Fields
	increasing, decreasing := p.Model.ListConstraints()
	if p.Model.Schema.Signal != nil {
		fields = p.Model.Schema.Channels()
	}
	for i, f := range fields {
		trend := m.trends[i]
		group := [...]*featureGroup{verify.Constant: &m.Unused, verify.Increasing: &m.Increasing, verify.Decreasing: &m.Decreasing, verify.Unknown: &m.Unproved}[trend]
		if trend == verify.Unknown && f.IsOneHot() {
			group = &m.Unordered
		}
		isConstrained := slices.Contains(increasing, f.Name) || slices.Contains(decreasing, f.Name)
		if group.Count++; group.Count <= maxListedFeatureCount || isConstrained || group == &m.Increasing || group == &m.Decreasing {
			group.Features = append(group.Features, constrainedFeature{f.Name, isConstrained})
		}
	}
	return m
}

// describeField returns a field's proved direction, or "" if it has none. m may be nil.
func (m *monotonicity) describeField(field int) string {
	switch {
	case m == nil:
	case m.trends[field] == verify.Increasing:
		return m.Increasing.Title
	case m.trends[field] == verify.Decreasing:
		return m.Decreasing.Title
	}
	return ""
}
