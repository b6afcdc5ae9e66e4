package ir

// This file translates one row of a Linear stage to reductions on the operands of its chunks.

import (
	"math"
	"math/bits"

	"github.com/mmp/mmp/internal/kernel"
)

// A sumPart is the terms of a row that one [kernel.Reduction] adds.
type sumPart struct {
	list    *kernel.ReductionList
	terms   []kernel.Term
	offsets [2]int16
	scale   int16
}

// appendSum appends the reductions of a row's terms. last has the output, the initial value, the
// row for partial sums and the final steps.
func (l *linearPlanner) appendSum(terms []Term, last kernel.Reduction) {
	l.splitSum(terms)
	if l.packing != unpacked { // restore what was subtracted from each input
		for _, t := range terms {
			shift := l.getInputShift(t)
			t.Shift += int16(shift)
			last.Initial += t.Evaluate(l.x.Lo[t.Input]>>shift + l.zeroPoint)
		}
	}
	for _, part := range l.parts {
		last.Initial -= (int32(part.offsets[0]) + int32(part.offsets[1])) * int32(part.scale)
	}
	for i, part := range l.parts {
		r := last
		if i < len(l.parts)-1 {
			r = kernel.Reduction{Output: last.Partial, Partial: last.Partial, Initial: last.Initial}
		}
		r.Terms, r.Offsets, r.Scale, r.Resumes = part.terms, part.offsets, part.scale, i > 0
		part.list.Append(r)
	}
}

// splitSum sets l.parts to at least one part, in the order of their chunks.
func (l *linearPlanner) splitSum(terms []Term) {
	l.parts, l.terms = l.parts[:0], l.terms[:0]
	if len(terms) == 0 {
		l.parts = append(l.parts, sumPart{list: l.chunks[0].sums})
	}
	for len(terms) > 0 {
		chunkIndex, count := l.chunkIndexes[terms[0].Input], 1
		for count < len(terms) && l.chunkIndexes[terms[count].Input] == chunkIndex {
			count++
		}
		switch c := l.chunks[chunkIndex]; l.packing {
		case unpacked:
			l.parts = append(l.parts, sumPart{list: c.sums, terms: l.listShiftTerms(c, terms[:count])})
		case pairs:
			l.parts = append(l.parts, sumPart{list: c.sums, terms: l.packWeights(c, terms[:count], span{0, maxPackedShift + 1})})
		case quads:
			l.splitQuads(c, terms[:count])
		}
		terms = terms[count:]
	}
}

func (l *linearPlanner) listShiftTerms(c chunk, terms []Term) []kernel.Term {
	first := len(l.terms)
	for _, t := range terms {
		row := c.operands[l.fields[0][t.Input].operand]
		l.terms = append(l.terms, kernel.Term{Row: row, Weight: int32(l.leftShift - int(t.Shift)), IsNegative: t.IsNegative})
	}
	return l.terms[first:]
}

// packWeights returns a term for each operand that is read by terms with a left shift in shifts.
// Its weights are divided by 2^shifts.start.
func (l *linearPlanner) packWeights(c chunk, terms []Term, shifts span) []kernel.Term {
	first, fieldBits := len(l.terms), l.getFieldBits()
	var latest [maxShift + 1]int // for each input shift, 1 + the index of its latest term
	for _, t := range terms {
		leftShift, inputShift := max(int(t.Shift), 0), l.getInputShift(t)
		if leftShift < shifts.start || leftShift >= shifts.end {
			continue
		}
		f, weight := l.fields[inputShift][t.Input], int32(1)<<(leftShift-shifts.start)
		if t.IsNegative {
			weight = -weight
		}
		if row := c.operands[f.operand]; latest[inputShift] == 0 || l.terms[latest[inputShift]-1].Row != row {
			l.terms = append(l.terms, kernel.Term{Row: row})
			latest[inputShift] = len(l.terms)
		}
		l.terms[latest[inputShift]-1].Weight |= weight & (1<<fieldBits - 1) << (int(f.index) * fieldBits)
	}
	return l.terms[first:]
}

// splitQuads appends parts in which each weight fits in a byte, and no 16-bit sum can overflow.
func (l *linearPlanner) splitQuads(c chunk, terms []Term) {
	var shifts uint // a bit for each left shift that remains
	for _, t := range terms {
		shifts |= 1 << max(t.Shift, 0)
	}
	for shifts != 0 {
		start := bits.TrailingZeros(shifts)
		end := start + bits.Len(kernel.MaxQuadWeight)
		for packed := l.packWeights(c, terms, span{start, end}); len(packed) > 0; {
			// Parts of equal length make the ends of the kernel's loops predictable.
			partCount := 1 + (len(packed)-1)/countSafeQuads(packed)
			count := 1 + (len(packed)-1)/partCount
			l.parts = append(l.parts, sumPart{c.sums, packed[:count], computeQuadOffsets(packed[:count]), 1 << start})
			packed = packed[count:]
		}
		shifts = shifts >> end << end
	}
}

func getQuadWeight(t kernel.Term, index int) int { return int(int8(t.Weight >> (8 * index))) }

// countSafeQuads returns the length of the longest prefix of terms whose two sums each have a range of 16 bits.
func countSafeQuads(terms []kernel.Term) int {
	var ranges [2]int
	for count, t := range terms {
		for index := range quads.fieldCount {
			weight := getQuadWeight(t, index)
			if ranges[index/2] += max(weight, -weight) * math.MaxUint8; ranges[index/2] > math.MaxUint16 {
				return count
			}
		}
	}
	return len(terms)
}

// computeQuadOffsets returns the offsets that move the lower bound of each sum to that of an int16.
func computeQuadOffsets(terms []kernel.Term) [2]int16 {
	var lower [2]int
	for _, t := range terms {
		for index := range quads.fieldCount {
			lower[index/2] += min(getQuadWeight(t, index), 0) * math.MaxUint8
		}
	}
	return [2]int16{int16(math.MinInt16 - lower[0]), int16(math.MinInt16 - lower[1])}
}
