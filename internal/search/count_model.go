package search

import (
	"math/rand/v2"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/internal/preprocess"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// A countModel trains a linear layer on threshold counts, which it computes once for each row.
type countModel struct {
	*recipeTrainer
	branches         [][]nn.Operator
	firstCounts      []int               // the index of the first count of each branch
	newRows          []int32             // of the current computeCounts
	width            int                 // the number of counts
	counts           map[int32][]float32 // by row, minus means
	means            []float32
	inputs           []float32
	targets, weights []float32
}

// limitCountedRows returns how many rows a [countModel] trains on at most, which limits its time and memory.
func (d *dataset) limitCountedRows() int {
	const maxRowCount, maxPositionCount = 8192, 3 << 19
	return min(len(d.rows), maxRowCount, maxPositionCount/preprocess.CountThresholdPositions(d.Schema.Signal.Length))
}

// attachCountModel is [attachConvolutionModel] for a recipe with Signal.Filters.
func attachCountModel(t *recipeTrainer, config *train.Config) (*nn.Network, error) {
	d, rng := t.dataset, rand.New(rand.NewPCG(config.Seed, filterStream))
	t.rows = sampleRows(t.rows, min(d.limitCountedRows(), t.recipe.Steps*t.recipe.Batch))
	m := &countModel{recipeTrainer: t, counts: map[int32][]float32{}}
	m.branches = preprocess.FitThresholdCounts(d.getSignalShape(), d.sampleWindows(t.rows), t.recipe.Signal.Filters, rng)
	for _, branch := range m.branches {
		m.firstCounts = append(m.firstCounts, m.width)
		m.width += nn.Chain(branch...).Outputs()
	}
	m.means = make([]float32, m.width)
	m.computeCounts(t.rows, config.Threads)
	for _, row := range t.rows {
		kernel.Axpy(m.means, m.counts[row], 1/float32(len(t.rows)))
	}
	for _, counts := range m.counts {
		kernel.Axpy(counts, m.means, -1)
	}
	t.model, config.LearningRate = m, config.LearningRate/float32(m.width)
	config.WeightDecay *= float32(m.width) // the decay of a step is its product with the learning rate
	config.Initializer = func(body *nn.Network, _ *rand.Rand) { d.initializeHead(body, 0, t.rows) }
	return nn.Chain[nn.Operator](nn.Dense(nn.Linear, m.width, d.outputCount, nil), nn.NewBias(make([]float32, d.outputCount))), nil
}

// computeCounts adds the rows that m.counts lacks.
func (m *countModel) computeCounts(rows []int32, threads int) {
	m.newRows = m.newRows[:0]
	for _, row := range rows {
		if m.counts[row] == nil {
			m.counts[row], m.newRows = make([]float32, m.width), append(m.newRows, row)
		}
	}
	if len(m.newRows) > 0 {
		kernel.Parallel(threads, len(m.branches), m)
	}
}

// Do computes the counts of one branch for m.newRows.
func (m *countModel) Do(branch int) {
	const batchSize = 32
	var loader windowLoader
	pass, first := newFrozenPass(m.branches[branch]), m.firstCounts[branch]
	for chunk := range slices.Chunk(m.newRows, batchSize) {
		y := pass.Forward(loader.load(m.dataset, chunk, train.Signal{}, nil))
		for r, row := range chunk {
			counts := m.counts[row][first:]
			for k := range y.Width() {
				counts[k] = y.At(r, k) - m.means[first+k]
			}
		}
	}
}

func (m *countModel) loadBatch(rows []int32, _ float64) (batch train.Examples) {
	batch.Inputs = m.loadInputs(rows)
	batch.Targets, batch.Weights = m.dataset.gatherTargets(&m.targets, &m.weights, rows)
	return batch
}

func (m *countModel) loadInputs(rows []int32) nn.Batch {
	m.computeCounts(rows, m.Pass.Threads)
	m.inputs = m.inputs[:0]
	for _, row := range rows {
		m.inputs = append(m.inputs, m.counts[row]...)
	}
	return nn.FromRows(m.width, m.inputs)
}

// copyNetwork returns the sum of the branches, each with its columns of the linear layer.
func (m *countModel) copyNetwork() *nn.Network {
	head, sum := m.Parameters[0].Layer, &nn.Ensemble{IsSum: true}
	for i, branch := range m.branches {
		width := nn.Chain(branch...).Outputs()
		columns := nn.Dense(nn.Linear, width, head.Outputs, nil)
		for k := range head.Outputs {
			copy(columns.Weights[k*width:][:width], head.Weights[k*head.Inputs+m.firstCounts[i]:])
		}
		sum.Members = append(sum.Members, &nn.Network{Operators: append(slices.Clone(branch), columns), Encoder: len(branch)})
	}
	net, offsets := nn.Chain(sum).Clone(), make([]float32, m.width)
	kernel.Axpy(offsets, m.means, -1)
	net.ShiftOutputs(m.Network.Apply(offsets))
	net.ScaleOutputs(m.getOutputScale())
	return net
}
