package pipeline

import (
	"math"

	"github.com/mmp/mmp/internal/ir"
)

// A quantizer says that the next stage reads a value y only as (y − origin) >> shift, clamped from 0
// to a number of width bits.
type quantizer struct {
	origin       int64
	shift, width int
}

// listQuantizers returns the quantizer of each input of the first of stages that has one.
func listQuantizers(stages []ir.Stage) map[int]quantizer {
	if len(stages) == 0 {
		return nil
	}
	encode, ok := stages[0].(*ir.Encode)
	if !ok {
		return nil
	}
	quantizers, isRead := map[int]quantizer{}, map[int]bool{}
	for _, g := range encode.Groups {
		delete(quantizers, g.Input)
		if !isRead[g.Input] && len(g.Ramps) == 1 && g.Shift == 0 && g.Ramps[0].Shift <= 0 {
			quantizers[g.Input] = quantizer{int64(g.ZeroPoint) + int64(g.Start), -g.Ramps[0].Shift, countBits(int64(g.Ramps[0].Height))}
		}
		isRead[g.Input] = true
	}
	return quantizers
}

// buildReduce returns the outputs of a tropical stage. An output that has a quantizer is rounded down
// to that quantizer's step.
func (b *builder) buildReduce(stage *ir.Reduce, x []value, quantizers map[int]quantizer) []value {
	return b.buildOutputs(len(stage.Rows), func(i int) value {
		row := stage.Rows[i]
		var terms []value
		for _, entry := range row.Entries {
			terms = append(terms, b.shiftValue(x[entry.Input], -stage.RightShift).addConstant(int64(entry.Weight)))
		}
		constant := int64(row.Constant)
		if len(terms) == 0 {
			return newConstant(constant)
		}
		if q, ok := quantizers[i]; ok {
			b.quantizeTerms(terms, q)
			constant -= truncateBits(constant-q.origin, q.shift)
		}
		y := reduceTree(terms, func(left, right value) value {
			extremum, _ := b.selectExtremum(stage.IsMin, left, right)
			return extremum
		})
		switch {
		case !row.HasConstant:
			return y
		case stage.IsMin:
			return b.shiftAndClamp(y, 0, min(y.getMinimum(), constant), min(y.getMaximum(), constant))
		default:
			return b.shiftAndClamp(y, 0, max(y.getMinimum(), constant), max(y.getMaximum(), constant))
		}
	})
}

// quantizeTerms rounds each term down to a step of q, which commutes with the minimum and the maximum
// and narrows their comparators. One adder for each term applies its weight, gives all terms the same
// offset, and aligns that offset for the clamp.
func (l *netlist) quantizeTerms(terms []value, q quantizer) {
	base := int64(math.MaxInt64)
	for _, t := range terms {
		base = min(base, t.getMinimum())
	}
	alignedBits := q.shift
	if base < q.origin {
		alignedBits += q.width
	}
	base -= truncateBits(base-q.origin, alignedBits)
	for k, t := range terms {
		steps := l.shiftValue(l.rebaseValue(t, base, isLeftOperand(k, len(terms))).addConstant(-base), -q.shift)
		terms[k] = l.shiftValue(steps, q.shift).addConstant(base)
	}
}
