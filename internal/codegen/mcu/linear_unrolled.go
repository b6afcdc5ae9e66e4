package mcu

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mmp/mmp/internal/codegen/machine"
	"github.com/mmp/mmp/internal/ir"
)

// getShiftRange returns the smallest and the largest shift of the linear stage.
func (l *layer) getShiftRange() (lowest, highest int) {
	lowest, highest = 31, -31
	for _, row := range l.linear.Rows {
		for _, t := range row {
			lowest, highest = min(lowest, int(t.Shift)), max(highest, int(t.Shift))
		}
	}
	return lowest, highest
}

// chooseSumType returns the type in which a linear layer adds its terms. Sums of left shifts may wrap
// in it, but an input that is shifted right has to fit.
func (l *layer) chooseSumType(sums extent) machine.Type {
	if lowest, highest := l.getShiftRange(); lowest < 0 {
		lower, upper := getExtent(l.inputs)
		sums.include(ir.Shift(lower, max(highest, 0)), ir.Shift(upper, max(highest, 0)))
	}
	return sums.chooseType()
}

// An accumulation is a term with the variable that it is added to.
type accumulation struct {
	ir.Term
	sum *machine.Variable
}

// buildUnrolled emits a linear layer as straight-line code, in which a weight is one addition and a
// zero weight is nothing. It keeps the sums of a block of units in registers, and loads each input
// once for the block.
func (l *layer) buildUnrolled(b *machine.Block, accumulatorBytes int) {
	sumType := l.chooseSumType(l.terms)
	capacity := accumulatorBytes / max(b.Target.WordBytes, (sumType.Bytes+1)&^1)
	for units := l.units; len(units) > 0; {
		count, sumCount := 1, len(units[0].Entries)
		for ; count < len(units) && sumCount+len(units[count].Entries) <= capacity; count++ {
			sumCount += len(units[count].Entries)
		}
		b.Comment(fmt.Sprintf("y[%d] to y[%d]", units[0].output, units[count-1].output))
		b.Repeat("block", []int{1}, func(b *machine.Block) { l.buildBlock(b, units[:count], sumType) })
		units = units[count:]
	}
}

func (l *layer) buildBlock(b *machine.Block, units []unit, sumType machine.Type) {
	var sums []*machine.Variable
	var terms []accumulation
	for _, u := range units {
		for _, entry := range u.Entries {
			sum, start := b.Declare(fmt.Sprint("sum", len(sums)), sumType), entry.Weight
			if !l.canStartWithWeight() {
				start = 0
			}
			b.Move(sum, machine.Constant(start))
			for _, t := range l.linear.Rows[entry.Input] {
				terms = append(terms, accumulation{t, sum})
			}
			sums = append(sums, sum)
		}
	}
	slices.SortStableFunc(terms, func(a, b accumulation) int {
		return cmp.Or(cmp.Compare(a.Input, b.Input), cmp.Compare(a.Shift, b.Shift))
	})
	values := make([]*machine.Variable, min(b.Target.LoadCount, 2))
	for i := range values {
		values[i] = b.Declare("value", sumType)
	}
	for columns := range slices.Chunk(partition(terms, func(t accumulation) int32 { return t.Input }), len(values)) {
		b.Line(func() {
			for i, column := range columns {
				b.Load(values[i], b.Locate(l.x, []int{int(column[0].Input)}))
			}
			for i, column := range columns {
				accumulateColumn(b, values[i], column)
			}
		})
	}

	for _, u := range units {
		if len(u.Entries) == 0 {
			l.finishUnits(b, l.y, b.Declare("constant", sumType), []unit{u})
			continue
		}
		for k := range u.Entries {
			if !l.canStartWithWeight() {
				l.finishTerm(b, sums[k], u.Entries[k:k+1])
			}
			if k > 0 {
				b.Clamp(sums[0], l.improves, sums[k].Operand())
			}
		}
		l.finishUnits(b, l.y, sums[0], []unit{u})
		sums = sums[len(u.Entries):]
	}
}

// accumulateColumn adds the terms of one input, which are in increasing order of shift. Without a
// barrel shifter it shifts value step by step: upward, or downward if that would lose bits.
func accumulateColumn(b *machine.Block, value *machine.Variable, terms []accumulation) {
	if terms[0].Shift < 0 {
		slices.Reverse(terms)
	}
	applied := 0
	for _, t := range terms {
		if !b.Target.HasBarrelShifter {
			b.Shift(value, int(t.Shift)-applied)
			applied = int(t.Shift)
		}
		b.Accumulate(t.sum, value.Operand(), int(t.Shift)-applied, t.IsNegative)
	}
}
