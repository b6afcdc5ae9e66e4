package report

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp/data"
)

// includesTrainingRows reports whether the table is that of training, or appears to contain its rows.
func (p *page) includesTrainingRows() bool {
	m := p.Model
	return m.Training != nil && p.RowCount >= m.Training.Rows && (m.IsTrainingTable(p.table) || p.hasTrainingExtremes())
}

// hasTrainingExtremes reports whether the table has every feature's minimum and maximum in training,
// and other rows would be unlikely to. Bounded and discrete features are no evidence.
func (p *page) hasTrainingExtremes() bool {
	const minUniqueExtremeCount, maxChance = 3, 1e-4
	schema := p.Model.Schema
	fields, overlap := schema.Fields, 1
	if signal := schema.Signal; signal != nil {
		fields, overlap = schema.Channels(), (signal.Length+signal.Hop-1)/signal.Hop
	}
	uniqueExtremeCount, chance := 0, 1.0
	hasEvidence := func() bool { return uniqueExtremeCount >= minUniqueExtremeCount && chance <= maxChance }
	values := make([]float64, p.RowCount*(len(schema.Fields)/len(fields)))
	for i, f := range fields {
		// The range of a clamped field need not end at a value that occurred.
		if f.Kind != data.Numeric || f.Min == f.Max || f.Radius > 0 {
			continue
		}
		for field := i; field < len(schema.Fields); field += len(fields) { // every sample of a channel
			p.rows.ReadField(values[field/len(fields)*p.RowCount:][:p.RowCount], field, 0)
		}
		for _, extreme := range []float64{f.Min, f.Max} {
			count := floats.Count(func(x float64) bool { return x == extreme }, values)
			if count == 0 {
				return false
			} else if count <= overlap && !hasEvidence() {
				uniqueExtremeCount++
				chance *= estimateChanceOfValue(extreme, values)
			}
		}
	}
	return hasEvidence()
}

// estimateChanceOfValue returns roughly the probability that a sample like values contains x by
// chance: their resolution, over the distance from x to the nearest other one. It sorts values.
func estimateChanceOfValue(x float64, values []float64) float64 {
	slices.Sort(values)
	resolution, distance := math.MaxFloat64, math.MaxFloat64
	for i := 1; i < len(values); i++ {
		if gap := values[i] - values[i-1]; gap > 0 {
			if resolution = min(resolution, gap); values[i] == x || values[i-1] == x {
				distance = min(distance, gap)
			}
		}
	}
	return resolution / distance
}
