package search

import (
	"math"
	"math/rand/v2"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/forest"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// A distilledModel is a [tableModel] that learns what a forest predicts for synthetic rows. Where near
// neighbours share a label, that generalizes better than learning from the training rows themselves.
type distilledModel struct {
	*tableModel
	synthetic *loader
	outputs   []float32 // of the forest, row by row: the target, or the probability of each class

	// Of the last batch.
	indexes []int32
	targets []float32
}

const (
	syntheticRowCount = 8192
	maxDistilledWidth = 256 // of an encoded row
)

// canDistill reports whether the means in a forest's leaves minimize the loss, and it is quick to fit.
// Rows must have equal weights, since even one of little weight gets a leaf of its own.
func (d *dataset) canDistill() bool {
	return (d.Classes > 0 || d.isSquaredRegression()) && d.radii == nil && d.weights == nil && len(d.Schema.Shape) == 0 &&
		d.width <= maxDistilledWidth && len(d.rows)*(d.width+d.outputCount) <= maxCachedCells
}

func newDistilledModel(m *tableModel, rng *rand.Rand) *distilledModel {
	d, outputCount := m.dataset, max(m.dataset.Classes, 1)
	rows := forest.Data{RowCount: len(m.rows), Inputs: make([]float32, len(m.rows)*d.width), Targets: make([]float32, len(m.rows)*outputCount)}
	for r, row := range m.rows {
		d.encoded.Encode(rows.Inputs[r*d.width:][:d.width], int(row))
		if d.Classes > 0 {
			rows.Targets[r*outputCount+d.getClass(row)] = 1
		} else {
			rows.Targets[r] = d.targets[0][row]
		}
	}
	settings := forest.Settings{TreeCount: m.recipe.Trees, CandidateCount: int(math.Ceil(math.Sqrt(float64(d.width)))), MinSplitRows: 3}
	if d.Classes == 0 {
		settings.CandidateCount = min((d.width+1)/2, 16)
	}
	values := d.synthesizeRows(rows.Inputs, rng)
	synthetic := newLoader(d, m.loader.encoder, nil, 1)
	synthetic.source = &rowCache{values, d.width}
	return &distilledModel{tableModel: m, synthetic: synthetic, outputs: forest.Fit(rows, settings, rng).Predict(values)}
}

// synthesizeRows returns syntheticRowCount encoded rows near the given ones. In each, some numbers
// move toward those of another row, and some other fields are replaced by that row's.
func (d *dataset) synthesizeRows(rows []float32, rng *rand.Rand) []float32 {
	const maxChangedFraction = 0.5 // of the fields
	values, rowCount := make([]float32, syntheticRowCount*d.width), len(rows)/d.width
	for i := range syntheticRowCount {
		row, otherRow := values[i*d.width:][:d.width], rows[rng.IntN(rowCount)*d.width:]
		copy(row, rows[i*rowCount/syntheticRowCount*d.width:])
		fraction := maxChangedFraction * rng.Float32()
		for k := range d.Schema.Fields {
			f := &d.Schema.Fields[k]
			width := f.Width()
			if sample := rng.Float32(); sample < fraction && f.Kind == data.Numeric && width == 1 {
				row[0] += float32((otherRow[0] - row[0]) * min(1.5*sample/fraction, 1))
			} else if sample < fraction/2 {
				copy(row[:width], otherRow)
			}
			row, otherRow = row[width:], otherRow[width:]
		}
	}
	return values
}

// loadBatch returns as many random synthetic rows as it is given training rows.
func (m *distilledModel) loadBatch(rows []int32, _ float64) train.Examples {
	m.indexes, m.targets = kernel.Resize(m.indexes, len(rows)), kernel.Resize(m.targets, len(rows))
	for r := range rows {
		index := m.Rand.IntN(syntheticRowCount)
		m.indexes[r], m.targets[r] = int32(index), m.drawTarget(index)
	}
	batch := m.synthetic.loadFeatures(m.indexes, augmentation{noise: m.recipe.Noise, rng: m.Rand})
	batch.Targets = nn.FromColumns(1, m.targets)
	return batch
}

// drawTarget returns the forest's value for a synthetic row, or a class drawn with its probability.
func (m *distilledModel) drawTarget(index int) float32 {
	classCount := m.dataset.Classes
	if classCount == 0 {
		return m.outputs[index]
	}
	class, sample := 0, m.Rand.Float32()
	for probabilities := m.outputs[index*classCount:]; class < classCount-1 && sample >= probabilities[class]; class++ {
		sample -= probabilities[class]
	}
	return float32(class)
}

// estimateDistillationFloats returns an upper bound on the floats that a forest and its rows take.
func (d *dataset) estimateDistillationFloats(treeCount int) int64 {
	const nodeFloats, growthFactor = 3, 3 // append keeps the old array while it fills a larger one
	rowCount, outputCount := int64(len(d.rows)), int64(max(d.Classes, 1))
	return (rowCount+syntheticRowCount)*(int64(d.width)+outputCount+2) + growthFactor*int64(treeCount)*rowCount*(2*nodeFloats+outputCount)
}
