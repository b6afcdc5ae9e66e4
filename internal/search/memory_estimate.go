package search

import (
	"math"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// floatBytes is the size of a weight, an activation or an index.
const floatBytes = 4

// A jobMemory is an upper bound on what one job allocates.
type jobMemory struct {
	weightBytes  int64 // weights, gradients, optimizer state and checkpoint copies
	batchBytes   int64 // activations and their gradients
	networkBytes int64 // the network that the finished job retains

	weightCount, unitCount int64 // of that network, with its encoder
	batchSize              int
}

func (m *jobMemory) getTotalBytes() int64 { return m.weightBytes + m.batchBytes }

// estimateJobMemory returns the memory of a job that trains r, which must be valid.
func (d *dataset) estimateJobMemory(r *train.Recipe) jobMemory {
	if d.isSignal() {
		return d.estimateSignalJobMemory(r)
	}
	e := d.getSharedEncoder(r)
	shapes, _ := d.getLayerShapes(r)
	m, features := jobMemory{batchSize: r.Batch}, int64(len(e.Features))

	// The counts are of floats: for the whole job, and for each row of a batch.
	var fixed, perRow, widest int64
	source, front := d.width, e.Front
	if e.screened != nil {
		source, front = r.Screen, front[1:]
	}
	perRow = 2*int64(source) + features + 3*int64(d.outputCount) + 8
	if r.Distort > 0 {
		perRow += int64(source)
	}
	for _, l := range front {
		perRow += 3 * int64(l.OutputShape().Size())
	}
	for _, l := range nn.Chain(e.Front...).Flatten() {
		m.weightCount, m.unitCount = m.weightCount+int64(len(l.Weights)), m.unitCount+int64(l.Outputs)
	}
	m.weightCount, m.unitCount = m.weightCount+5*features, m.unitCount+3*features // of [nn.Segments.Flatten]
	m.networkBytes = floatBytes * (2*m.weightCount + m.unitCount)
	fixed = 2*int64(len(d.rows)) + 128*features // the shuffled rows; gains, and building the encoder's layers
	if d.isImage() {                            // the two copies in a [kernel.SparseInput], padded to its tiles
		perRow, fixed = perRow+2*features+64, fixed+64*features
	}
	if r.Embed > 0 {
		embedding := shape{nn.Linear, len(e.Features), shapes[0].inputs, max(shapes[0].inputs/r.Embed, 1)}
		shapes = append([]shape{embedding}, shapes...)
	}

	for i, s := range shapes {
		inputs, outputs, weights := int64(s.inputs), int64(s.outputs), int64(s.countWeights())
		if i == 0 && r.Linear == train.Signs {
			weights = outputs
		} else if i == 0 && r.Embed > 0 {
			weights = 2 * features * int64(r.Embed) // with their indexes
		}
		if weights *= int64(max(r.Terms, 1)); r.From != "" {
			layer := d.pretrained.network.Parameters()[i]
			weights = int64(len(layer.Weights) + len(layer.Index))
		}
		fixed += weights * d.countCopiesPerWeight(r, s, i)
		m.weightCount, m.unitCount, m.networkBytes = m.weightCount+weights, m.unitCount+outputs, m.networkBytes+floatBytes*weights

		layerPerRow := outputs
		if s.kind != nn.Linear && s.inputs != 2*s.groups {
			layerPerRow += outputs // argmax indexes
		}
		if s.kind != nn.Linear && s.groups == 1 && r.Tropical.Soften > 0 {
			layerPerRow += inputs + 9*outputs // log-sum-exp terms, and the outputs that are left hard
		}
		if perRow += layerPerRow; d.radii != nil {
			perRow += 2*layerPerRow + 7*inputs + 2*outputs // both bounds, in centre and radius form too
		}
		if i > 0 || s.kind != nn.Linear {
			widest = max(widest, inputs)
		}
	}
	perRow += 2 * widest
	if shapes[0].kind != nn.Linear {
		perRow += features
	}

	// These run the layers on a batch of their own.
	if r.Tropical.Samples {
		perRow, fixed = 2*perRow, fixed+6*int64(len(d.rows))
	}
	if r.Tropical.Normalize > 0 {
		fixed += train.NormalizationRows*features + 2*256*m.unitCount
	}
	if r.Trees > 0 {
		perRow, fixed = perRow+2*int64(source)+features, fixed+d.estimateDistillationFloats(r.Trees)
	}
	if r.From != "" {
		fixed += 256 * perRow
	}
	m.weightBytes, m.batchBytes = floatBytes*fixed, floatBytes*perRow*int64(r.Batch)
	return m
}

// countCopiesPerWeight returns how many floats a job allocates for each weight of layer index.
func (d *dataset) countCopiesPerWeight(r *train.Recipe, s shape, index int) int64 {
	// The weight, its gradient, two moments, and two snapshots of three tensors
	// each: a checkpoint's is replaced only once the next one is complete.
	count := int64(4 + 2*3)
	addIf := func(condition bool, floats int64) {
		if condition {
			count += floats
		}
	}
	linear := s.kind == nn.Linear
	addIf(linear, 1) // unrounded
	addIf(linear && d.trends != nil, 2)
	addIf(linear && r.Connectivity > 0, 2)
	addIf(index == 0 && r.Damping > 0, 1)
	addIf(index == 0 && r.Columns > 0, 2)
	addIf(!linear && r.Tropical.Soften > 0, 1)
	addIf(!linear && r.Tropical.Prune, 3)
	addIf(r.Tropical.Samples, 2)
	addIf(r.Tropical.Normalize > 0, 4)
	addIf(r.From != "", 5)
	addIf(d.radii != nil, 5*int64(min(max(r.Batch/train.ShardRows, 1), train.MaxShards)))
	return count
}

// A searchMemory is an upper bound on what a search and its result allocate.
type searchMemory struct {
	largest       jobMemory
	maxJobCount   int   // of one stage
	retainedBytes int64 // by finished jobs
	resultBytes   int64 // to merge, calibrate, save and lower the model
}

// estimateMemory returns the memory of trying recipes on every fold, and then
// training the model from the largest of them.
func (s *search) estimateMemory(recipes []train.Recipe) searchMemory {
	const (
		scoreCopies = 8 // by the job, its trial, the validator and a checkpoint

		// Measured, with a margin. Most of it is the model file, its validation
		// by reading it back, and the integer program.
		resultBytesPerWeight, mergeBytesPerWeight = 44, 32
		resultBytesPerUnit, resultBytesPerInput   = 256, 256
		resultBytesPerField                       = 2048
	)
	d, memberCount := s.dataset, int64(s.ensembleSize)
	trialFolds := s.folds
	if s.skipsTrials(recipes) {
		trialFolds = nil
	}
	m := searchMemory{maxJobCount: max(len(recipes)*len(trialFolds), s.ensembleSize)}
	scoreBytes := int64(scoreCopies * floatBytes * d.outputCount * len(concatHeldOutRows(s.folds)))
	var member jobMemory // the largest network
	screens := false
	for i := range recipes {
		job := d.estimateJobMemory(&recipes[i])
		if job.getTotalBytes() > m.largest.getTotalBytes() {
			m.largest = job
		}
		if job.networkBytes > member.networkBytes {
			member = job
		}
		m.retainedBytes += job.networkBytes*int64(len(trialFolds)) + scoreBytes
		screens = screens || d.isScreened(&recipes[i])
	}
	m.retainedBytes += memberCount * (member.networkBytes + scoreBytes)
	if screens { // a ranking and cached rows for each fold
		m.retainedBytes += int64(len(s.folds)) * floatBytes * int64(d.width+(d.countCachedInputs()+6)*d.encoded.Len())
	}

	m.resultBytes = memberCount*(resultBytesPerWeight*member.weightCount+resultBytesPerUnit*member.unitCount) +
		resultBytesPerInput*int64(d.width) + resultBytesPerField*int64(len(d.Schema.Fields))
	if memberCount > 1 {
		m.resultBytes += memberCount * mergeBytesPerWeight * member.weightCount
	}
	return m
}

// computePeakBytes returns the peak memory with the given number of threads.
func (m *searchMemory) computePeakBytes(threads int) int64 {
	const runtimeBytes, margin = 24 << 20, 1.25 // for garbage and fragmentation
	training := int64(min(threads, m.maxJobCount)) * m.largest.getTotalBytes()
	return runtimeBytes + int64(math.Ceil(margin*float64(m.retainedBytes+max(training, m.resultBytes))))
}
