package verify

import (
	"iter"

	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/internal/kernel"
)

// An integerPass propagates blocks of boxes through a program, and keeps the bounds that enter some of its stages.
type integerPass struct {
	program *ir.Program
	levels  []*integerLevel // levels[i] enters stage i, and the last is the output; nil for one that is not kept
}

// An integerLevel is the bounds of the values between two stages.
type integerLevel struct {
	lo, hi kernel.Mat[int32] // with a row for each box of the block
	box    ir.Box            // a copy of one row

	plan *ir.Plan // from the previous level that is kept
}

func newIntegerPass(program *ir.Program) *integerPass {
	p := &integerPass{program, make([]*integerLevel, len(program.Stages)+1)}
	p.levels[0] = &integerLevel{box: ir.NewBox(program.Inputs)}
	p.keepInputs(len(program.Stages))
	return p
}

// keepInputs must precede the first forward.
func (p *integerPass) keepInputs(stage int) {
	if p.levels[stage] != nil {
		return
	}
	// A plan copies whole columns fastest.
	n := p.program.Stages[stage-1].Outputs()
	newMatrix := func() kernel.Mat[int32] { return kernel.View(n, ir.BlockLength, make([]int32, n*ir.BlockLength)).T() }
	p.levels[stage] = &integerLevel{lo: newMatrix(), hi: newMatrix(), box: ir.NewBox(n)}
}

// computeDomain returns the range of the inputs of a stage, for any inputs of the program.
func (p *integerPass) computeDomain(stage int) ir.Box {
	return ir.PropagateBounds(p.program.Domain(), p.program.Stages[:stage]...)
}

// forward yields the index of each box from lo to hi, and its row in the current block.
func (p *integerPass) forward(lo, hi []int32) iter.Seq2[int, int] {
	return func(yield func(box, row int) bool) {
		n := p.program.Inputs
		for first := 0; first < len(lo)/n; first += ir.BlockLength {
			rowCount := min(ir.BlockLength, len(lo)/n-first)
			p.levels[0].lo, p.levels[0].hi = kernel.View(rowCount, n, lo[first*n:]), kernel.View(rowCount, n, hi[first*n:])
			p.computeLevels()
			for row := range rowCount {
				if !yield(first+row, row) {
					return
				}
			}
		}
	}
}

func (p *integerPass) computeLevels() {
	previous := 0
	for stage, out := range p.levels {
		if stage == 0 || out == nil {
			continue
		}
		if out.plan == nil {
			out.plan = ir.NewPlan(p.computeDomain(previous), p.program.Stages[previous:stage]...)
		}
		in := p.levels[previous]
		out.lo.Rows, out.hi.Rows, previous = in.lo.Rows, in.lo.Rows, stage
		out.plan.ComputeBounds(out.lo, out.hi, in.lo, in.hi)
	}
}

// getInputs returns the bounds that enter a stage in one row of the current block. They are valid until
// the next call for that stage.
func (p *integerPass) getInputs(stage, row int) ir.Box {
	l := p.levels[stage]
	for j := range l.box.Lo {
		index := row*l.lo.RowStride + j*l.lo.ColStride
		l.box.Lo[j], l.box.Hi[j] = l.lo.Data[index], l.hi.Data[index]
	}
	return l.box
}

func (p *integerPass) getOutputs(row int) ir.Box { return p.getInputs(len(p.levels)-1, row) }
