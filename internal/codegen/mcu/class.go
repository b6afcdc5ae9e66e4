package mcu

import "github.com/mmp/mmp/internal/codegen/machine"

// newClassFunction returns the function that finds the first highest of outputCount scores, or
// whether a single margin is positive.
func newClassFunction(target *machine.Target, outputCount int, isUnrolled bool) *machine.Function {
	f := &machine.Function{Name: "class", Input: &machine.Array{Name: "out", Element: machine.Int32, Length: outputCount, Argument: 1}}
	target.Build(f, func(b *machine.Block) {
		indexType := machine.ChooseType(0, int64(outputCount))
		best, bestIndex := b.Declare("best", machine.Int32), b.Declare("best_index", indexType)
		b.Load(best, b.Locate(f.Input, []int{0}))
		b.Move(bestIndex, machine.Constant(0))
		if outputCount == 1 {
			b.If(best, machine.Greater, machine.Constant(0), machine.Assignment{Dst: bestIndex, Src: machine.Constant(1)})
			b.Return(bestIndex)
			return
		}
		var counter *machine.Variable
		if !isUnrolled {
			counter = b.Declare("index", indexType)
			b.Move(counter, machine.Constant(0))
		}
		forAll(b, "score", listIndexes(outputCount)[1:], isUnrolled, func(b *machine.Block, indexes []int) {
			score, index := b.Declare("score", machine.Int32), machine.Constant(int32(indexes[0]))
			if b.Load(score, b.Locate(f.Input, indexes)); !isUnrolled {
				index = counter.Operand()
				b.Add(counter, machine.Constant(1))
			}
			b.If(score, machine.Greater, best.Operand(), machine.Assignment{Dst: best, Src: score.Operand()}, machine.Assignment{Dst: bestIndex, Src: index})
		})
		b.Return(bestIndex)
	})
	return f
}
