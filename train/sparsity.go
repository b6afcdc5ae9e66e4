package train

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// Sparsity is the [Hook] that keeps only the largest weights in each row of every dense linear
// layer. All rows of a layer keep the same number, its fan-in, which falls to the final one between
// 5% and 60% of the schedule. A pruned weight keeps its latent value and its gradient, so it can
// return. Use it with [Damping], and before [FineTuning].
type Sparsity struct {
	// FanIns has the final fan-in of each dense linear layer, in order.
	FanIns []int

	// IsUniform gives every row of a layer the same number of weights of each magnitude, by the rank
	// of their latent values, so that an index list needs no padding. Config.Quantizer must then be
	// PowerOfTwo{Levels: UniformLevels}.
	IsUniform bool
}

// UniformLevels is the number of magnitudes in a layer that [Sparsity.IsUniform] constrains.
const UniformLevels = 3

// IsDenseLinear reports whether [Sparsity] prunes l.
func IsDenseLinear(l *nn.Layer) bool { return l.Kind == nn.Linear && l.Groups == 1 }

// MeasureFanIn returns the largest number of nonzero weights in a row of a linear layer.
func MeasureFanIn(l *nn.Layer) (fanIn int) {
	for i := range l.Outputs {
		count := 0
		for range l.Entries(i) {
			count++
		}
		fanIn = max(fanIn, count)
	}
	return fanIn
}

// Attach implements [Hook].
func (h Sparsity) Attach(t *Trainer) error {
	if h.IsUniform && t.config.Quantizer != (PowerOfTwo{Levels: UniformLevels}) {
		return fmt.Errorf("Sparsity.IsUniform needs Config.Quantizer to be PowerOfTwo{Levels: %d}, got %#v", UniformLevels, t.config.Quantizer)
	}
	parameters := slices.DeleteFunc(slices.Clone(t.Parameters), func(p *Parameter) bool { return !IsDenseLinear(p.Layer) })
	if len(h.FanIns) != len(parameters) || slices.ContainsFunc(h.FanIns, func(fanIn int) bool { return fanIn < 1 }) {
		return fmt.Errorf("Sparsity.FanIns must have a value >= 1 for each of the %d dense linear layers, got %v", len(parameters), h.FanIns)
	}
	for k, p := range parameters {
		l, quantizer := p.Layer, &p.Quantizer
		if g, ok := p.Quantizer.(*gainQuantizer); ok {
			quantizer = &g.next // weights are ranked with their gains
		}
		q := &sparseQuantizer{
			trainer: t, layer: l, next: *quantizer, isUniform: h.IsUniform, finalFanIn: min(h.FanIns[k], l.Inputs),
			scale: &t.AddTensor([]float32{0}).Values[0],
			order: make([]int32, len(l.Weights)), keys: make([]uint64, l.Inputs), kept: make([]float32, len(l.Weights)),
		}
		// Ranking more weights than this takes time, and does not lower the error.
		const maxPruningRatio = 4
		q.prunedCount = max(min(MeasureFanIn(l), maxPruningRatio*q.finalFanIn)-q.finalFanIn, 0)
		for index := range q.order {
			q.order[index] = int32(index % l.Inputs)
		}
		*quantizer = q
	}
	return nil
}

// A sparseQuantizer prunes each row to the current fan-in, and then rounds the weights that remain.
type sparseQuantizer struct {
	trainer *Trainer
	layer   *nn.Layer
	next    Quantizer // may be nil

	scale       *float32 // of the power-of-two levels
	isUniform   bool
	finalFanIn  int
	prunedCount int // the first fan-in less the final one

	// order has each row's inputs, the kept ones first and by falling magnitude. It only makes the
	// next ranking faster, so it is not part of the trainer's state.
	order []int32
	keys  []uint64
	kept  []float32 // fan-in values for each row
}

// getFanIn follows the cubic schedule of gradual pruning, which is steepest while many weights are redundant.
func (q *sparseQuantizer) getFanIn() int {
	const begin, end = 0.05, 0.6
	remaining := 1 - min(max((q.trainer.Progress-begin)/(end-begin), 0), 1)
	return q.finalFanIn + int(math.Round(float64(q.prunedCount)*remaining*remaining*remaining))
}

func (q *sparseQuantizer) Quantize(weights, values []float32, threads int) {
	inputs, fanIn := q.layer.Inputs, q.getFanIn()
	kept := q.kept[:fanIn*q.layer.Outputs]
	for i := range q.layer.Outputs {
		row, order := values[i*inputs:][:inputs], q.order[i*inputs:][:inputs]
		rankLargest(order, q.keys, row, fanIn)
		for rank, j := range order[:fanIn] {
			kept[i*fanIn+rank] = row[j]
		}
	}
	q.roundKept(kept, fanIn, threads)
	clear(weights)
	for i := range q.layer.Outputs {
		for rank, j := range q.order[i*inputs:][:fanIn] {
			weights[i*inputs+int(j)] = kept[i*fanIn+rank]
		}
	}
}

// roundKept rounds the weights that remain. They lack the small values that set the scale of a dense layer.
func (q *sparseQuantizer) roundKept(kept []float32, fanIn, threads int) {
	pow2, isPow2 := q.next.(PowerOfTwo)
	switch levels := pow2.getLevels(); {
	case q.isUniform:
		assignMagnitudes(kept, fanIn, q.updateScale(2*computeRMS(kept)))
	case isPow2 && levels < MaxLevels:
		scale := q.updateScale(float64(levels+1) / 2 * computeRMS(kept))
		kernel.RoundWeights(kept, kept, scale, computeSmallestLevel(scale, levels), threads)
	case q.next != nil:
		q.next.Quantize(kept, kept, threads)
	}
}

// updateScale keeps the scale constant in the second half of the schedule. A change doubles or
// halves every weight, and the learning rate is then too low to recover.
func (q *sparseQuantizer) updateScale(target float64) float32 {
	if q.trainer.Progress < 0.5 {
		*q.scale = chooseLayerScale(target)
	}
	return *q.scale
}

// assignMagnitudes gives the largest values of each row the magnitude scale, the smallest scale/4,
// and the others scale/2. Signs stay, and so do the zeros that a constraint has set.
func assignMagnitudes(kept []float32, fanIn int, scale float32) {
	largeCount, smallCount := int(0.22*float64(fanIn)+0.5), (fanIn+2)/4
	for first := 0; first < len(kept); first += fanIn {
		row, magnitude := kept[first:][:fanIn], scale
		for rank, value := range row {
			switch rank {
			case fanIn - smallCount:
				magnitude = scale / 4
			case largeCount:
				magnitude = scale / 2
			}
			if value != 0 {
				row[rank] = math.Float32frombits(math.Float32bits(magnitude) | math.Float32bits(value)&signBit)
			}
		}
	}
}

const signBit = 1 << 31

// rankLargest permutes order, which has every index of row, to begin with those of the count largest
// magnitudes, in falling order. The lowest index wins a tie. It is an insertion sort, and takes
// linear time if the ranks have hardly changed.
func rankLargest(order []int32, keys []uint64, row []float32, count int) {
	for n, j := range order {
		key, position := uint64(math.Float32bits(row[j])&^signBit)<<32|uint64(^uint32(j)), n
		if n >= count {
			if position = count - 1; key < keys[position] {
				continue
			}
			order[n] = int32(^uint32(keys[position]))
		}
		for ; position > 0 && keys[position-1] < key; position-- {
			keys[position] = keys[position-1]
		}
		keys[position] = key
	}
	for rank, key := range keys[:count] {
		order[rank] = int32(^uint32(key))
	}
}
