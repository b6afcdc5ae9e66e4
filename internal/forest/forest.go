// Package forest fits extremely randomized trees (Geurts, Ernst and Wehenkel, 2006). They are never
// part of a model: a network learns from their predictions.
package forest

import (
	"math"
	"math/rand/v2"

	"github.com/mmp/mmp/internal/kernel"
)

// Data has the rows that a forest is fitted to. Inputs and Targets are stored row by row.
type Data struct {
	Inputs, Targets []float32
	RowCount        int
}

// Settings describe a forest.
type Settings struct {
	TreeCount      int
	CandidateCount int // inputs that are compared at each split
	MinSplitRows   int // a node with fewer rows is a leaf
}

// A Forest predicts the mean of its trees.
type Forest struct {
	nodes              []node
	roots              []int32
	leafValues         []float32
	width, outputCount int
}

// A node sends a row to nodes[next] or, if its input exceeds the threshold, to nodes[next+1]. A leaf
// has the input −1, and its outputs start at leafValues[next].
type node struct {
	input, next int32
	threshold   float32
}

type builder struct {
	*Forest
	Data
	Settings
	rng            *rand.Rand
	order          []int32   // of the inputs; a split shuffles a prefix of it
	totals, lowSum []float32 // the sums of the targets of a node, and of the rows below a threshold
}

// Fit returns a forest that minimizes the squared error.
func Fit(data Data, settings Settings, rng *rand.Rand) *Forest {
	rowCount := data.RowCount
	f := &Forest{width: len(data.Inputs) / rowCount, outputCount: len(data.Targets) / rowCount}
	b := &builder{Forest: f, Data: data, Settings: settings, rng: rng}
	b.order, b.totals, b.lowSum = listIndexes(b.width), make([]float32, f.outputCount), make([]float32, f.outputCount)
	rows := listIndexes(rowCount)
	for range settings.TreeCount {
		f.roots, f.nodes = append(f.roots, int32(len(f.nodes))), append(f.nodes, node{})
		b.buildNode(len(f.nodes)-1, rows)
	}
	return f
}

func listIndexes(count int) []int32 {
	indexes := make([]int32, count)
	for i := range indexes {
		indexes[i] = int32(i)
	}
	return indexes
}

// buildNode sets nodes[index] to the tree of the rows, which it reorders.
func (b *builder) buildNode(index int, rows []int32) {
	rowCount := b.sumTargets(b.totals, rows, 0, math.MaxFloat32)
	split := b.chooseSplit(rows, rowCount)
	if split.input < 0 {
		b.nodes[index] = node{input: -1, next: int32(len(b.leafValues))}
		for _, total := range b.totals {
			b.leafValues = append(b.leafValues, total/rowCount)
		}
		return
	}
	lowCount := 0
	for i, row := range rows {
		if b.getInput(row, split.input) <= split.threshold {
			rows[lowCount], rows[i], lowCount = row, rows[lowCount], lowCount+1
		}
	}
	split.next = int32(len(b.nodes))
	b.nodes = append(b.nodes, node{}, node{})
	b.nodes[index] = split
	b.buildNode(int(split.next), rows[:lowCount])
	b.buildNode(int(split.next)+1, rows[lowCount:])
}

func (b *builder) getInput(row, input int32) float32 { return b.Inputs[int(row)*b.width+int(input)] }

// chooseSplit returns the best of some random splits of the rows, whose targets add up to b.totals.
// Its input is −1 if none lowers the error.
func (b *builder) chooseSplit(rows []int32, rowCount float32) node {
	best, maxGain := node{input: -1}, 1e-6*rowCount
	for i, count := 0, 0; len(rows) >= b.MinSplitRows && i < b.width && count < b.CandidateCount; i++ {
		j := i + b.rng.IntN(b.width-i)
		b.order[i], b.order[j] = b.order[j], b.order[i]
		input := b.order[i]
		lower, upper := float32(math.MaxFloat32), float32(-math.MaxFloat32)
		for _, row := range rows {
			// The built-in min and max are slower, since they order NaN and −0.
			x := b.getInput(row, input)
			if x < lower {
				lower = x
			}
			if x > upper {
				upper = x
			}
		}
		threshold := lower + float32(b.rng.Float32()*(upper-lower))
		if !(threshold < upper) {
			continue
		}
		count++
		lowCount, gain := b.sumTargets(b.lowSum, rows, input, threshold), float32(0)
		for k, sum := range b.lowSum {
			excess := sum - b.totals[k]*lowCount/rowCount
			gain += float32(excess * excess)
		}
		if gain *= rowCount / (lowCount * (rowCount - lowCount)); gain > maxGain {
			best, maxGain = node{input: input, threshold: threshold}, gain
		}
	}
	return best
}

// sumTargets sets sums to the sums of the targets of the rows whose input is at most threshold, and
// returns their number.
func (b *builder) sumTargets(sums []float32, rows []int32, input int32, threshold float32) (rowCount float32) {
	clear(sums)
	for _, row := range rows {
		if b.getInput(row, input) <= threshold {
			for k, y := range b.Targets[int(row)*len(sums):][:len(sums)] {
				sums[k] += y
			}
			rowCount++
		}
	}
	return rowCount
}

// Predict returns the outputs for inputs. Both are stored row by row.
func (f *Forest) Predict(inputs []float32) []float32 {
	width := f.width
	outputs := make([]float32, len(inputs)/width*f.outputCount)
	for _, root := range f.roots { // one tree at a time stays in the cache
		for row := range len(inputs) / width {
			x, n := inputs[row*width:][:width], f.nodes[root]
			for n.input >= 0 {
				var isHigh int32
				if x[n.input] > n.threshold {
					isHigh = 1
				}
				n = f.nodes[n.next+isHigh]
			}
			for k, y := range f.leafValues[n.next:][:f.outputCount] {
				outputs[row*f.outputCount+k] += y
			}
		}
	}
	kernel.Affine(outputs, outputs, 1/float32(len(f.roots)), 0)
	return outputs
}
