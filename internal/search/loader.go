package search

import (
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/internal/preprocess"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// A loader turns rows of a dataset into batches of centred features. It is the
// [train.Dataset] of the rows in subset.
type loader struct {
	dataset *dataset
	encoder *encoder
	subset  []int32
	source  Rows
	width   int // of a row of source
	front   *nn.Pass
	threads int

	// Of the last batch. All values are stored by column, except gathered.
	rows                      []int32
	threadCount               int
	inputs                    []float32 // the values that the features are made from; see countBlockRows
	augmentation              augmentation
	noiseOffsets              []int // into gaussianTable, for each feature
	gathered, encoded, warped []float32
	features, upper           []float32
	targets, weights          []float32
	warps                     []preprocess.Warp // one for each part, or none
	radii                     []float32         // of inputs, in robust training
}

func newLoader(d *dataset, e *encoder, subset []int32, threads int) *loader {
	l := &loader{dataset: d, encoder: e, subset: subset, source: d.encoded, width: d.width, threads: threads, radii: d.radii}
	front := e.Front
	if e.screened != nil {
		l.source, l.width, front = e.screened, front[0].OutputShape().Size(), front[1:]
	}
	if len(front) > 0 {
		l.front = nn.NewPass(&nn.Network{Operators: front, Encoder: len(front)})
	}
	if l.radii != nil {
		for _, layer := range nn.Chain(e.Front...).Clone().Flatten() {
			for index, w := range layer.Weights {
				layer.Weights[index] = max(w, -w)
			}
			l.radii = layer.Apply(l.radii)
		}
	}
	return l
}

func (l *loader) Len() int { return len(l.subset) }

// Target returns the score that fits a target, which is what initialization needs.
func (l *loader) Target(index, column int) float32 {
	return l.dataset.loss.toScore(l.dataset.targets[column][l.subset[index]])
}

func (l *loader) Load(batch *train.Examples, indexes []int32) {
	*batch = l.load(l.selectRows(indexes), augmentation{})
}

// selectRows returns the rows of subset at the given indexes.
func (l *loader) selectRows(indexes []int32) []int32 {
	l.rows = kernel.Resize(l.rows, len(indexes))
	for i, index := range indexes {
		l.rows[i] = l.subset[index]
	}
	return l.rows
}

// An augmentation changes the rows of a batch. The zero value changes nothing.
type augmentation struct {
	noise, distortion float32
	rng               *rand.Rand

	// With isRobust set, each row becomes a box of radiusFactor times the dataset's radii.
	isRobust     bool
	radiusFactor float32
}

const (
	// partRows is how many rows of a batch are fetched together. They share a
	// warp, which makes each pixel of it a few vector operations.
	partRows = 64

	// Narrower rows take less time to fetch than to hand to another thread.
	minParallelWidth = 256
)

// load returns the batch of the given rows, which is valid until the next call.
func (l *loader) load(rows []int32, a augmentation) train.Examples {
	batch := l.loadFeatures(rows, a)
	batch.Targets, batch.Weights = l.dataset.gatherTargets(&l.targets, &l.weights, rows)
	return batch
}

// loadFeatures is load without targets and weights.
func (l *loader) loadFeatures(rows []int32, a augmentation) train.Examples {
	n, partCount, featureCount := len(rows), (len(rows)+partRows-1)/partRows, len(l.encoder.Features)
	l.rows, l.gathered, l.encoded = append(l.rows[:0], rows...), kernel.Resize(l.gathered, l.width*n), kernel.Resize(l.encoded, l.width*n)
	l.augmentation, l.warps, l.noiseOffsets = a, l.warps[:0], l.noiseOffsets[:0]
	if l.inputs = l.encoded; a.distortion > 0 {
		for range partCount {
			l.warps = append(l.warps, preprocess.NewWarp(a.distortion, a.rng))
		}
		l.warped = kernel.Resize(l.warped, len(l.encoded))
		l.inputs = l.warped
	}
	for i := 0; i < featureCount && a.noise > 0; i++ {
		l.noiseOffsets = append(l.noiseOffsets, a.rng.IntN(maxBatch))
	}
	if l.features = kernel.Resize(l.features, featureCount*n); a.isRobust {
		l.upper = kernel.Resize(l.upper, len(l.features))
	}

	if l.threadCount = 1; l.width >= minParallelWidth {
		l.threadCount = kernel.CountThreads(l.threads)
	}
	kernel.Parallel(l.threadCount, partCount, (*rowFetcher)(l))
	if l.front != nil {
		l.front.Threads = l.threadCount
		l.inputs = l.front.Forward(nn.FromColumns(l.width, l.inputs)).ColumnMajor()
	}
	kernel.Parallel(l.threadCount, l.threadCount, (*featureEvaluator)(l))
	batch := train.Examples{Inputs: nn.FromColumns(max(featureCount, 1), l.features)}
	if a.isRobust {
		batch.Upper = nn.FromColumns(featureCount, l.upper)
	}
	return batch
}

// countBlockRows returns how many rows of the batch form a block of inputs, which is stored by column.
// Where it can, each part has its own, because threads that write to one page slow each other.
func (l *loader) countBlockRows() int {
	if l.front == nil && l.width >= minParallelWidth {
		return partRows
	}
	return len(l.rows)
}

// A rowFetcher is the [kernel.Job] that fetches and warps the rows, a part at a time.
type rowFetcher loader

func (l *rowFetcher) Do(part int) {
	n, first := len(l.rows), part*partRows
	rows := l.rows[first:min(first+partRows, n)]
	gathered := l.gathered[first*l.width:]
	for i, row := range rows {
		l.source.Encode(gathered[i*l.width:(i+1)*l.width], int(row))
	}
	start, stride := first, n
	if (*loader)(l).countBlockRows() < n {
		start, stride = first*l.width, len(rows)
	}
	encoded := kernel.Mat[float32]{Data: l.encoded[start:], Rows: l.width, Cols: len(rows), RowStride: stride, ColStride: 1}
	kernel.Transpose(encoded, kernel.View(len(rows), l.width, gathered))
	if len(l.warps) > 0 {
		shape, _ := preprocess.GetImageShape(l.dataset.Schema)
		l.warps[part].Apply(shape, l.warped[start:], encoded)
	}
}

// A featureEvaluator is the [kernel.Job] that computes the features, a range of them on each thread.
type featureEvaluator loader

func (l *featureEvaluator) Do(part int) {
	a, n, features, gaussians := &l.augmentation, len(l.rows), l.encoder.Features, gaussianTable()
	for first, blockRows := 0, (*loader)(l).countBlockRows(); first < n; first += blockRows {
		inputs, rowCount := l.inputs[first*l.width:], min(blockRows, n-first)
		for i, end := kernel.Partition(len(features), part, l.threadCount); i < end; i++ {
			f := &features[i]
			evaluate := func(dst []float32, offset float32) {
				dst, x := dst[i*n+first:][:rowCount], inputs[f.Input*rowCount:][:rowCount]
				if a.noise > 0 {
					kernel.NoisyRamp(dst, x, gaussians[l.noiseOffsets[i]+first:], f.Scale, f.Shift-f.Mean+offset, f.Lo-f.Mean, f.Hi-f.Mean, a.noise*f.NoiseScale)
				} else {
					kernel.Ramp(dst, x, f.Scale, f.Shift-f.Mean+offset, f.Lo-f.Mean, f.Hi-f.Mean)
				}
			}
			var radius float32
			if a.isRobust {
				radius = max(f.Scale, -f.Scale) * a.radiusFactor * l.radii[f.Input]
				evaluate(l.upper, radius)
			}
			evaluate(l.features, -radius)
		}
	}
}

// collectColumns returns, column by column, what predict gives for the rows, which it gets in batches.
func collectColumns(rows []int32, batchSize int, predict func(rows []int32) nn.Batch) (values []float32) {
	done := 0
	for chunk := range slices.Chunk(rows, batchSize) {
		y := predict(chunk)
		values = kernel.Resize(values, y.Width()*len(rows))
		for k := range y.Width() {
			copy(values[k*len(rows)+done:], y.ColumnMajor()[k*len(chunk):][:len(chunk)])
		}
		done += len(chunk)
	}
	return values
}

// maxBatch is the maximum number of rows in a batch.
const maxBatch = 1 << 14

// Drawing each normal value afresh would cost more than the rest of a step, so
// noise is a random window on one fixed table of them.
var gaussianTable = sync.OnceValue(func() []float32 {
	rng, table := rand.New(rand.NewPCG(0, 1)), make([]float32, 2*maxBatch)
	for i := range table {
		table[i] = float32(rng.NormFloat64())
	}
	return table
})
