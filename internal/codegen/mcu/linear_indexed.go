package mcu

import (
	"cmp"
	"slices"

	"github.com/mmp/mmp/internal/codegen/machine"
	"github.com/mmp/mmp/internal/ir"
)

// An indexedLinear is a linear layer that stores the index of an input for each nonzero weight. A row
// lists its inputs by weight, so the position of an index implies the weight.
//
// The indexes refer to a copy of the inputs that starts with a zero, which pads the lists. If complement
// is set, each input x is followed by complement − l. Both signs then share a list, and the bias
// makes up for the constant.
type indexedLinear struct {
	*layer
	complement int32
	weights    []weight // in decreasing order of shift
	usesHorner bool     // the sum is shifted between lists, and not each term
	operands   *machine.Array
}

type weight struct {
	shift      int
	isNegative bool
}

func newIndexedLinear(base *layer, target *machine.Target, usesComplement bool) (*indexedLinear, bool) {
	lowest, highest := base.getShiftRange()
	l := &indexedLinear{layer: base, usesHorner: lowest >= 0 && !target.HasBarrelShifter}
	if usesComplement {
		l.complement = 1<<(8*l.x.Element.Bytes) - 1
		longest := slices.Max(collect(l.linear.Rows, func(row []ir.Term) int { return len(row) }))
		if l.x.Element.IsSigned || lowest < 0 || int64(longest)*int64(l.complement)<<highest > 1<<ir.MaxMagnitudeBits {
			return nil, false
		}
	}
	for _, row := range l.linear.Rows {
		for _, t := range row {
			if w := l.getWeight(t); !slices.Contains(l.weights, w) {
				l.weights = append(l.weights, w)
			}
		}
	}
	slices.SortStableFunc(l.weights, func(a, b weight) int { return cmp.Compare(b.shift, a.shift) })
	return l, true
}

func (l *indexedLinear) getWeight(t ir.Term) weight {
	return weight{int(t.Shift), t.IsNegative && l.complement == 0}
}

// getOperandIndex returns the index of an input among the operands.
func (l *indexedLinear) getOperandIndex(input int) int {
	if l.complement != 0 {
		return 1 + 2*input
	}
	return 1 + input
}

// canAlign reports whether the operands fit in one page of an 8-bit core.
func (l *indexedLinear) canAlign(target *machine.Target) bool {
	return target.WordBytes == 1 && l.getOperandIndex(l.x.Length)*l.x.Element.Bytes <= machine.PageBytes
}

func (l *indexedLinear) build(b *machine.Block, level unrolling, isPageAligned bool) {
	l.operands = b.DeclareArray("operands", l.x.Element, l.getOperandIndex(l.x.Length), l.localOffset)
	l.operands.IsPageAligned = isPageAligned
	buildClear(b, l.operands, 0, 1)
	l.buildCopy(b, level)
	// The reduction's variables also hold the sums.
	r := l.reduction
	if t := l.chooseSumType(r.terms); t != r.terms.chooseType() {
		r.terms.include(-1 << 31)
	}
	r.build(b, l.y, level, func(b *machine.Block, sum *machine.Variable, entries []ir.Entry) { l.buildTerm(b, sum, entries, level) })
}

func (l *indexedLinear) buildCopy(b *machine.Block, level unrolling) {
	chunkLength := 1
	if level == unrollMiddle {
		chunkLength = 4
	}
	forChunks(b, "chunk", l.x.Length, chunkLength, l.x.Element, func(b *machine.Block, value *machine.Variable, inputs []int) {
		source, destination := b.Locate(l.x, inputs), b.Locate(l.operands, collect(inputs, l.getOperandIndex))
		b.Line(func() {
			b.Load(value, source)
			if b.Store(destination, value); l.complement != 0 {
				b.Invert(value)
				b.Store(destination.Add(1), value)
			}
		})
	})
}

// listOffsets returns the byte offsets of the operands that have the weight w in each entry's row. It
// pads each list to at least one operand, or to the length of the longest.
func (l *indexedLinear) listOffsets(entries []ir.Entry, w weight, padsToLongest bool) (lists [][]int32, longest int) {
	elementBytes := l.operands.Element.Bytes
	lists = collect(entries, func(entry ir.Entry) (offsets []int32) {
		for _, t := range l.linear.Rows[entry.Input] {
			if index := l.getOperandIndex(int(t.Input)); l.getWeight(t) == w {
				if t.IsNegative != w.isNegative {
					index++
				}
				offsets = append(offsets, int32(index*elementBytes))
			}
		}
		longest = max(longest, len(offsets))
		return offsets
	})
	for i := range lists {
		for len(lists[i]) == 0 || padsToLongest && len(lists[i]) < longest {
			lists[i] = append(lists[i], 0)
		}
	}
	return lists, longest
}

func (l *indexedLinear) buildTerm(b *machine.Block, sum *machine.Variable, entries []ir.Entry, level unrolling) {
	starts := collect(entries, func(entry ir.Entry) (start int32) {
		for _, t := range l.linear.Rows[entry.Input] {
			if t.IsNegative && l.complement != 0 {
				start -= l.complement << t.Shift
			}
		}
		if l.canStartWithWeight() {
			start += entry.Weight
		}
		return start
	})
	// Horner's rule starts from the first operand, if that is added, and otherwise from 0.
	startsWithOperand := l.usesHorner && level >= unrollInner && l.complement != 0 && slices.ContainsFunc(entries, func(e ir.Entry) bool { return len(l.linear.Rows[e.Input]) > 0 })
	if !l.usesHorner {
		b.LoadParameter(sum, "bias", starts)
	} else if !startsWithOperand {
		b.Move(sum, machine.Constant(0))
	}
	var g *gatherer
	pendingShift, isEmpty := 0, true // the sum is too small by a factor of 2^pendingShift
	for _, w := range l.weights {
		lists, longest := l.listOffsets(entries, w, level >= unrollInner)
		if longest == 0 {
			continue
		}
		if l.usesHorner {
			if !isEmpty {
				b.Shift(sum, pendingShift-w.shift)
			}
			pendingShift, w.shift = w.shift, 0
		}
		if level < unrollInner {
			forEach(b, "operand", lists, false, func(b *machine.Block, offsets []int32) {
				l.newGatherer(b, sum, len(offsets), 1).accumulate(w, [][]int32{offsets})
			})
		} else {
			if g == nil {
				g = l.newGatherer(b, sum, len(entries), b.Target.LoadCount)
			}
			operands := collect(listIndexes(longest), func(k int) []int32 { return collect(lists, func(offsets []int32) int32 { return offsets[k] }) })
			if isEmpty && startsWithOperand {
				b.Line(func() { g.load([]*machine.Variable{sum}, operands[:1]) })
				operands = operands[1:]
			}
			g.accumulate(w, operands)
		}
		isEmpty = false
	}
	if l.usesHorner {
		b.Shift(sum, pendingShift)
		addParameter(b, sum, "bias", starts)
	}
	if !l.canStartWithWeight() {
		l.finishTerm(b, sum, entries)
	}
}

// A gatherer adds operands to a sum. An operand is given by its byte offset for each item of the block.
type gatherer struct {
	*machine.Block
	base            machine.Reference
	sum             *machine.Variable
	values, offsets []*machine.Variable
}

func (l *indexedLinear) newGatherer(b *machine.Block, sum *machine.Variable, itemCount, valueCount int) *gatherer {
	g := &gatherer{Block: b, base: b.Locate(l.operands, make([]int, itemCount)), sum: sum}
	valueType := l.operands.Element
	if valueType.IsSigned || !l.usesHorner {
		valueType = sum.Type
	}
	for i := range valueCount {
		g.values = append(g.values, b.Declare("value", valueType))
		g.offsets = append(g.offsets, b.DeclareOffset(l.operands, g.values[i]))
	}
	return g
}

func (g *gatherer) load(destinations []*machine.Variable, operands [][]int32) {
	for i, operand := range operands {
		g.LoadField(g.offsets[i], "inputs", operand)
	}
	for i := range operands {
		g.LoadIndexed(destinations[i], g.base, g.offsets[i])
	}
}

func (g *gatherer) accumulate(w weight, operands [][]int32) {
	for chunk := range slices.Chunk(operands, len(g.values)) {
		g.Line(func() {
			g.load(g.values, chunk)
			for _, value := range g.values[:len(chunk)] {
				accumulateColumn(g.Block, value, []accumulation{{ir.Term{Shift: int16(w.shift), IsNegative: w.isNegative}, g.sum}})
			}
		})
	}
}
