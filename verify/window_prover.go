package verify

import (
	"math"
	"slices"
	"sync"

	"github.com/mmp/mmp/internal/interval"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// A windowProver is the [Prover] of a convolutional network. Intervals bound the operators as far as
// the last convolutional one, and a flatProver the rest.
type windowProver struct {
	inputs, outputs int
	windows         *interval.WindowPass
	rest            *flatProver
	batchSize       int // the number of boxes in a pass of windows

	// getFlattened returns a prover whose affine forms cover the whole network, or nil if that is too large.
	getFlattened func() *flatProver
}

// maxFlattenedEntries keeps the affine forms of one box to some tens of milliseconds.
const maxFlattenedEntries = 1 << 18

// A batch shares the fixed cost of each channel. maxBatchUnits limits its memory, at about 20 bytes a unit.
const (
	maxWindowBatchSize = 16
	maxBatchUnits      = 1 << 22
)

func newWindowProver(net *nn.Network) *windowProver {
	windows, rest := interval.SplitWindows(net)
	batchSize := min(max(maxBatchUnits/net.CountUnits(), 1), maxWindowBatchSize)
	return &windowProver{net.Inputs(), net.Outputs(), windows, newFlatProver(rest), batchSize, sync.OnceValue(func() *flatProver {
		if !net.FlattensWithin(maxFlattenedEntries) {
			return nil
		}
		return newFlatProver(exposeRounding(net))
	})}
}

// exposeRounding returns an equal network whose layers round at least as much as a Predictor of net,
// which does not flatten it.
func exposeRounding(net *nn.Network) *nn.Network {
	result := &nn.Network{}
	for i, op := range net.Operators {
		if i == net.Encoder {
			result.Encoder = len(result.Operators)
		}
		result.Operators = append(result.Operators, op)
		if interval.IsLogarithm(op) {
			result.Operators = append(result.Operators, newUnitRounding(op.OutputShape().Size())...)
		} else if op, ok := op.(*nn.Ensemble); ok {
			// A last identity keeps each member's own last layer and bias out of the mean.
			e := &nn.Ensemble{IsSum: op.IsSum}
			for _, member := range op.Members {
				member = exposeRounding(member)
				member.Operators = append(member.Operators, nn.Identity(nn.Linear, member.Outputs()))
				e.Members = append(e.Members, member)
			}
			result.Operators[len(result.Operators)-1] = e
		}
	}
	return result
}

// newUnitRounding returns operators for x + 1 − 1, whose rounding bound exceeds [interval.LogarithmError].
func newUnitRounding(width int) []nn.Operator {
	ones := nn.IdentitySegments(width)
	ones.Outputs = append(ones.Outputs, nn.Segment{Scale: 1, Lo: 1, Hi: 1}, nn.Segment{Scale: 1, Lo: 1, Hi: 1})
	rows := make([][]nn.Entry, width)
	for i := range rows {
		rows[i] = []nn.Entry{{Input: i, Weight: 1}, {Input: width, Weight: 1}, {Input: width + 1, Weight: -1}}
	}
	return []nn.Operator{ones, nn.Sparse(nn.Linear, width+2, rows)}
}

func (p *windowProver) computeBounds(lo, hi []float32) (lower, upper []float32) {
	p.forEachBox(lo, hi, func(box, x interval.Bounds, ok bool) {
		boxLower, boxUpper := slices.Repeat([]float32{float32(math.Inf(-1))}, p.outputs), slices.Repeat([]float32{float32(math.Inf(1))}, p.outputs)
		if ok {
			boxLower, boxUpper = p.rest.computeBounds(x.Lo, x.Hi)
		}
		if p.hasForms(box) {
			flatLower, flatUpper := p.getFlattened().computeBounds(box.Lo, box.Hi)
			for i := range p.outputs {
				boxLower[i], boxUpper[i] = max(boxLower[i], flatLower[i]), min(boxUpper[i], flatUpper[i])
			}
		}
		lower, upper = append(lower, boxLower...), append(upper, boxUpper...)
	})
	return lower, upper
}

func (p *windowProver) verifyClasses(lo, hi []float32, classes []int) []bool {
	isCertified := make([]bool, 0, len(classes))
	p.forEachBox(lo, hi, func(box, x interval.Bounds, ok bool) {
		class := classes[len(isCertified):][:1]
		isCertified = append(isCertified, ok && p.rest.verifyClasses(x.Lo, x.Hi, class)[0] ||
			p.hasForms(box) && p.getFlattened().verifyClasses(box.Lo, box.Hi, class)[0])
	})
	return isCertified
}

// forEachBox calls visit, in order, with each box and its bounds x on the inputs of p.rest. ok is
// false if a value could overflow.
func (p *windowProver) forEachBox(lo, hi []float32, visit func(box, x interval.Bounds, ok bool)) {
	for first := 0; first < len(lo); first += p.batchSize * p.inputs {
		end := min(first+p.batchSize*p.inputs, len(lo))
		boxes := listBounds(lo[first:end], hi[first:end], p.inputs)
		x, ok := p.windows.Forward(interval.Bounds{Lo: transpose(lo[first:end], len(boxes)), Hi: transpose(hi[first:end], len(boxes))}, len(boxes))
		results := listBounds(transpose(x.Lo, p.rest.inputs), transpose(x.Hi, p.rest.inputs), p.rest.inputs)
		for i, box := range boxes {
			if ok || len(boxes) == 1 {
				visit(box, results[i], ok)
			} else { // the overflow may be another box's
				p.forEachBox(box.Lo, box.Hi, visit)
			}
		}
	}
}

// transpose returns the transpose of a row-major matrix of rowCount rows.
func transpose(x []float32, rowCount int) []float32 {
	y := make([]float32, len(x))
	kernel.Transpose(kernel.View(len(x)/rowCount, rowCount, y), kernel.View(rowCount, len(x)/rowCount, x))
	return y
}

func (p *windowProver) hasForms(box interval.Bounds) bool {
	return isWithinInputLimit(box.Lo, box.Hi) && p.getFlattened() != nil
}

func listBounds(lo, hi []float32, inputs int) (boxes []interval.Bounds) {
	for first := 0; first < len(lo); first += inputs {
		boxes = append(boxes, interval.Bounds{Lo: lo[first:][:inputs], Hi: hi[first:][:inputs]})
	}
	return boxes
}
