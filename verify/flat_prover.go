package verify

import (
	"math"
	"sync"

	"github.com/mmp/mmp/internal/interval"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// A flatProver is the [Prover] of a network that it expands and flattens.
type flatProver struct {
	inputs, outputs int

	pass           *interval.Pass
	batch, results interval.Bounds // the inputs and the outputs of rowCount boxes
	rowCount       int
	lastLayer      *lastLayer // may be nil
	getForms       func() *affineForms
}

// batchSize is the number of boxes in an interval pass. It fills the vector registers,
// and fits in the cache.
const batchSize = 64

func newFlatProver(net *nn.Network) *flatProver {
	net = net.Expand()
	primitives := net.Primitives().Operators
	return &flatProver{
		inputs: net.Inputs(), outputs: net.Outputs(),
		pass:      interval.NewPass(primitives, 1),
		lastLayer: newLastLayer(net, len(primitives)),
		getForms:  sync.OnceValue(func() *affineForms { return newAffineForms(primitives, nil) }),
	}
}

func (p *flatProver) computeBounds(lo, hi []float32) (lower, upper []float32) {
	p.forEachBox(lo, hi, func(_, row int, lo, hi []float32) {
		var formBounds []valueRange
		if isWithinInputLimit(lo, hi) && p.getForms().propagate(lo, hi) {
			formBounds = p.getForms().boundOutputs()
		}
		for i := range p.outputs {
			minimum, maximum := p.boundByIntervals(row, margin{i, noOutput}), -p.boundByIntervals(row, margin{noOutput, i})
			if formBounds != nil {
				minimum, maximum = max(minimum, formBounds[i].lo), min(maximum, formBounds[i].hi)
			}
			// The outputs are float32s, so they are within the rounded bounds too.
			lower, upper = append(lower, float32(minimum)), append(upper, float32(maximum))
		}
	})
	return lower, upper
}

func (p *flatProver) verifyClasses(lo, hi []float32, classes []int) []bool {
	isCertified := make([]bool, len(classes))
	var unproved []margin
	p.forEachBox(lo, hi, func(box, row int, lo, hi []float32) {
		if row == 0 && p.lastLayer != nil {
			p.lastLayer.forward(p.pass, classes[box:][:p.rowCount])
		}
		unproved = unproved[:0]
		for m := range listMargins(classes[box], p.outputs) {
			bound := p.boundByIntervals(row, m)
			if p.lastLayer != nil && !math.IsInf(bound, -1) {
				bound = max(bound, p.lastLayer.boundMargin(row, m))
			}
			if bound > 0 {
				continue
			}
			if len(unproved) == 0 && !isWithinInputLimit(lo, hi) {
				return
			}
			unproved = append(unproved, m)
		}
		isCertified[box] = len(unproved) == 0 || p.getForms().propagate(lo, hi) && p.getForms().areMarginsAbove(unproved, func(margin) float64 { return 0 })
	})
	return isCertified
}

// forEachBox runs the interval pass on batches of boxes, and calls visit with each
// box's index, its row in the current batch, and its bounds.
func (p *flatProver) forEachBox(lo, hi []float32, visit func(box, row int, lo, hi []float32)) {
	n := p.inputs
	for first := 0; first < len(lo)/n; first += batchSize {
		p.rowCount = min(batchSize, len(lo)/n-first)
		batch := p.batch.Resize(p.rowCount * n)
		kernel.Transpose(kernel.View(n, p.rowCount, batch.Lo), kernel.View(p.rowCount, n, lo[first*n:][:p.rowCount*n]))
		kernel.Transpose(kernel.View(n, p.rowCount, batch.Hi), kernel.View(p.rowCount, n, hi[first*n:][:p.rowCount*n]))
		p.results = p.pass.Forward(batch, p.rowCount)
		for row := range p.rowCount {
			offset := (first + row) * n
			visit(first+row, row, lo[offset:][:n], hi[offset:][:n])
		}
	}
}

// boundByIntervals returns a lower bound on m from the intervals of the outputs.
func (p *flatProver) boundByIntervals(row int, m margin) float64 {
	bound := 0.0
	if m.plus != noOutput {
		bound += float64(p.results.Lo[m.plus*p.rowCount+row])
	}
	if m.minus != noOutput {
		bound -= float64(p.results.Hi[m.minus*p.rowCount+row])
	}
	if p.pass.Overflowed(row) || math.IsNaN(bound) || math.IsInf(bound, 0) {
		return math.Inf(-1)
	}
	return bound
}
