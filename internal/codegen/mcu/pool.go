package mcu

import (
	"github.com/mmp/mmp/internal/codegen/machine"
	"github.com/mmp/mmp/internal/ir"
)

func (l *layer) buildPool(b *machine.Block, level unrolling) {
	l.missing = machine.Constant(ir.Missing)
	tap := []column{newColumn(&ir.Group{ZeroPoint: l.pool.ZeroPoint, ClampBits: l.pool.ClampBits}, 0)}
	buildLoopNest(b, "window", l.pool.Windows, []int{0}, false, func(b *machine.Block, windows []int) {
		sum := b.Declare("sum", machine.Int32)
		b.Move(sum, machine.Constant(0))
		buildLoopNest(b, "tap", l.pool.Taps, windows, level >= unrollInner, func(b *machine.Block, inputs []int) {
			b.Add(sum, l.loadNumber(b, b.Locate(l.x, inputs), tap, extent{-1 << 31, 0}).Operand())
		})
		b.Store(b.Locate(l.y, listIndexes(len(windows))), sum)
	})
}

// buildLoopNest calls body with every offset of the loops from each of starts.
func buildLoopNest(b *machine.Block, itemName string, loops ir.LoopNest, starts []int, isUnrolled bool, body func(b *machine.Block, offsets []int)) {
	if len(loops) == 0 {
		body(b, starts)
		return
	}
	inner, outer := loops[:len(loops)-1], loops[len(loops)-1]
	lists := collect(starts, func(start int) []int {
		return collect(listIndexes(outer.Count), func(i int) int { return start + i*outer.Stride })
	})
	forEach(b, itemName, lists, isUnrolled, func(b *machine.Block, offsets []int) { buildLoopNest(b, itemName, inner, offsets, isUnrolled, body) })
}
