package fixed

import (
	"fmt"

	"github.com/mmp/mmp/internal/ir"
)

// Bounds returns a lower and an upper bound of each output for all inputs from lo to hi, inclusive.
// They come from interval arithmetic on the program's own integers, so they account for rounding and
// saturation, and equal the outputs if lo equals hi. A range that starts at [Missing] includes it.
func (p *Program) Bounds(lo, hi []int32) (lower, upper []int32) {
	y := ir.PropagateBounds(p.newBox(lo, hi), ir.Unwrap(p).Stages...)
	return y.Lo, y.Hi
}

// Margins returns, for each output k, a lower bound of out[class] − out[k] for inputs from lo to hi.
// If the program ends in a linear stage and a bias, the two rows are subtracted before they are
// bounded, which is much tighter than subtracting [Program.Bounds].
func (p *Program) Margins(lo, hi []int32, class int) []int64 {
	margins, stages := make([]int64, p.Outputs()), ir.Unwrap(p).Stages
	if head := ir.FindHead(stages); head != nil {
		head.SetClass(ir.PropagateBounds(p.newBox(lo, hi), stages[:head.FirstStage]...), class)
		for k := range margins {
			margins[k] = head.BoundMargin(k)
		}
		return margins
	}
	lower, upper := p.Bounds(lo, hi)
	for k := range margins {
		if k != class {
			margins[k] = int64(lower[class]) - int64(upper[k])
		}
	}
	return margins
}

func (p *Program) newBox(lo, hi []int32) ir.Box {
	checkLengths("inputs", len(p.Inputs), len(lo), len(hi))
	for j := range lo {
		if lo[j] > hi[j] {
			panic(fmt.Sprintf("fixed: input %d has lo = %d above hi = %d", j, lo[j], hi[j]))
		}
	}
	return ir.Box{Lo: lo, Hi: hi}
}
