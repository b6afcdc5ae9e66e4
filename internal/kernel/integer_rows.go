package kernel

// This file has two kinds of list. Each entry of one writes a row of a table of int32 from other
// rows, and a row is named by the index of its first element. One call runs a whole list, so short
// rows cost no more per element than long ones. All sums wrap.

import (
	"fmt"
	"math"
)

// A rowCode is an encoded list: for each entry, a header and then two groups of terms.
type rowCode struct {
	words    []int32
	maxStart int
}

// The words that begin every header. Rows and groups are measured in bytes.
const (
	outputWord = iota
	firstSizeWord
	secondSizeWord
	initialWord
)

// encodeRow returns the byte offset of the row that begins at index start.
func (c *rowCode) encodeRow(start int) int32 {
	if start < 0 || start > math.MaxInt32/4 {
		panic(fmt.Sprintf("kernel: a row starts at index %d, outside [0, 2^29)", start))
	}
	c.maxStart = max(c.maxStart, start)
	return int32(4 * start)
}

// checkTable panics unless the table contains n elements of every row.
func (c *rowCode) checkTable(table []int32, n int) {
	if n < 0 || n > len(table)-c.maxStart {
		panic(fmt.Sprintf("kernel: a table of %d values has no row of %d from index %d", len(table), n, c.maxStart))
	}
}

// appendGroup calls appendTerms, and records the size of what it appends at the given index.
func (c *rowCode) appendGroup(sizeIndex int, appendTerms func()) {
	before := len(c.words)
	appendTerms()
	c.words[sizeIndex] = int32(4 * (len(c.words) - before))
}

// splitEntry returns the parts of the first entry of code, and the entries after it.
func splitEntry(code []int32, headerLength int) (header, first, second, rest []int32) {
	firstEnd := headerLength + int(code[firstSizeWord]/4)
	end := firstEnd + int(code[secondSizeWord]/4)
	return code[:headerLength], code[headerLength:firstEnd], code[firstEnd:end], code[end:]
}

// A ClampTerm is Weight·((clamp(x, Lo, Hi) − Origin) >> RightShift) for each x of a row.
type ClampTerm struct {
	Row                                int
	Lo, Hi, Origin, RightShift, Weight int32 // Lo <= Hi, and RightShift is from 0 to 31
}

// A ClampList computes piecewise-linear functions of rows. Its zero value is empty.
type ClampList struct{ rowCode }

const (
	maskWord          = initialWord + 1
	clampHeaderLength = maskWord + 1
)

// Append adds an entry that sets the row output to (constant + Σ terms) XOR mask.
func (l *ClampList) Append(output int, constant, mask int32, terms []ClampTerm) {
	header := len(l.words)
	l.words = append(l.words, l.encodeRow(output), 0, 0, constant, mask)
	l.appendGroup(header+firstSizeWord, func() {
		for _, t := range terms {
			if t.RightShift == 0 {
				l.words[header+initialWord] -= t.Origin * t.Weight
				l.words = append(l.words, l.encodeRow(t.Row), t.Lo, t.Hi, t.Weight)
			}
		}
	})
	l.appendGroup(header+secondSizeWord, func() {
		for _, t := range terms {
			if t.RightShift != 0 {
				l.words = append(l.words, l.encodeRow(t.Row), t.Lo, t.Hi, t.Weight, t.Origin, t.RightShift)
			}
		}
	})
}

// Run computes the entries in order, on n elements of each row. A row that it writes must not
// partly overlap another.
func (l *ClampList) Run(table []int32, n int) {
	if len(l.words) > 0 {
		l.checkTable(table, n)
		sumClamps(table, l.words, n)
	}
}

// A TermKind says how a [Reduction] combines its terms, and what each is for an element x of its row.
type TermKind int

// The kinds of term. Below, w is [Term.Weight].
const (
	// ShiftTerms is the sum of ±(x >> w), for w from 0 to 31.
	ShiftTerms TermKind = iota
	// PairTerms is the sum of the dot products of x and w, as two int16 each.
	PairTerms
	// QuadTerms is the sum of the dot products of x as four uint8 and w as four int8 within
	// ±[MaxQuadWeight], times [Reduction.Scale]. The products of the two low bytes are summed in one
	// int16, and those of the two high bytes in another.
	QuadTerms
	// MinTerms is the minimum of x + w.
	MinTerms
	// MaxTerms is the maximum of x + w.
	MaxTerms
)

// MaxQuadWeight is the largest magnitude for which the sum of two products of [QuadTerms] fits in an int16.
const MaxQuadWeight = 64

// A Term is one operand of a [Reduction].
type Term struct {
	Row        int
	Weight     int32
	IsNegative bool // for ShiftTerms only
}

// A Reduction writes the row Output. Its steps are in the order of its fields.
type Reduction struct {
	Output int
	Terms  []Term

	// For QuadTerms only: the values at which the two int16 sums start, and the factor of their total.
	Offsets [2]int16
	Scale   int16

	// The result of the terms is combined with the row Partial if Resumes is set, and otherwise with Initial.
	Resumes bool
	Partial int
	Initial int32

	IsClamped bool
	Lo, Hi    int32 // Lo <= Hi

	KeepsMaximum bool // of the result and the previous contents of Output
}

// A ReductionList computes sparse linear or tropical layers on rows.
type ReductionList struct {
	kind TermKind
	rowCode
}

const (
	partialWord = initialWord + 1 + iota // −1 for none
	offsetsWord
	scaleWord
	loWord
	hiWord
	isClampedWord
	keepsMaximumWord
	reductionHeaderLength
)

// NewReductionList returns an empty list whose terms are all of one kind.
func NewReductionList(kind TermKind) *ReductionList { return &ReductionList{kind: kind} }

// Append adds r to the list, and does not retain r.Terms.
func (l *ReductionList) Append(r Reduction) {
	header := [reductionHeaderLength]int32{
		outputWord: l.encodeRow(r.Output), initialWord: r.Initial, partialWord: -1,
		offsetsWord: packPair(r.Offsets[0], r.Offsets[1]), scaleWord: packPair(r.Scale, r.Scale), loWord: r.Lo, hiWord: r.Hi,
	}
	if r.Resumes {
		header[partialWord] = l.encodeRow(r.Partial)
	}
	if r.IsClamped {
		header[isClampedWord] = 1
	}
	if r.KeepsMaximum {
		header[keepsMaximumWord] = 1
	}
	start := len(l.words)
	l.words = append(l.words, header[:]...)
	for _, sizeWord := range []int{firstSizeWord, secondSizeWord} {
		l.appendGroup(start+sizeWord, func() {
			for _, t := range r.Terms {
				if isSubtracted := l.kind == ShiftTerms && t.IsNegative; isSubtracted == (sizeWord == secondSizeWord) {
					l.words = append(l.words, l.encodeRow(t.Row), t.Weight)
				}
			}
		})
	}
}

func packPair(low, high int16) int32 { return int32(uint16(low)) | int32(high)<<16 }

// Run computes the reductions in order, on n elements of each row. Negative terms read their rows
// from minus, which may be table. A row that it writes must not partly overlap another.
func (l *ReductionList) Run(table, minus []int32, n int) {
	if len(l.words) > 0 {
		l.checkTable(table, n)
		l.checkTable(minus, n)
		reduceRows(l.kind, table, minus, l.words, n)
	}
}

// referenceStripLength is the number of elements of each row that the portable routines take at a time.
const referenceStripLength = 64

func sumClampsGo(table, code []int32, n int) {
	var buffer [referenceStripLength]int32
	for index := 0; index < n; index += len(buffer) {
		sums, table := buffer[:min(len(buffer), n-index)], table[index:]
		for rest := code; len(rest) > 0; {
			var header, unshifted, shifted []int32
			header, unshifted, shifted, rest = splitEntry(rest, clampHeaderLength)
			clear(sums)
			for t := unshifted; len(t) > 0; t = t[4:] {
				addClampTerm(sums, table[t[0]/4:], t[1], t[2], t[3], 0, 0)
			}
			for t := shifted; len(t) > 0; t = t[6:] {
				addClampTerm(sums, table[t[0]/4:], t[1], t[2], t[3], t[4], t[5])
			}
			y := table[header[outputWord]/4:]
			for i, sum := range sums {
				y[i] = (sum + header[initialWord]) ^ header[maskWord]
			}
		}
	}
}

func addClampTerm(sums, row []int32, lo, hi, weight, origin, shift int32) {
	for i, x := range row[:len(sums)] {
		sums[i] += (min(max(x, lo), hi) - origin) >> (shift & 31) * weight
	}
}

func reduceRowsGo(kind TermKind, table, minus, code []int32, n int) {
	op, identity := Sum, int32(0)
	switch kind {
	case MinTerms:
		op, identity = Min, math.MaxInt32
	case MaxTerms:
		op, identity = Max, math.MinInt32
	}
	var buffer [referenceStripLength]int32
	for index := 0; index < n; index += len(buffer) {
		results, table, minus := buffer[:min(len(buffer), n-index)], table[index:], minus[index:]
		for rest := code; len(rest) > 0; {
			var header, positive, negative []int32
			header, positive, negative, rest = splitEntry(rest, reductionHeaderLength)
			if kind == QuadTerms {
				identity = header[offsetsWord]
			}
			for i := range results {
				results[i] = identity
			}
			// The negative terms come first, so that they can be added and then negated.
			for t := negative; len(t) > 0; t = t[2:] {
				addShifted(results, minus[t[0]/4:], t[1])
			}
			for i := 0; len(negative) > 0 && i < len(results); i++ {
				results[i] = -results[i]
			}
			for t := positive; len(t) > 0; t = t[2:] {
				foldTerm(kind, results, table[t[0]/4:], t[1])
			}
			y := table[header[outputWord]/4:]
			for i, result := range results {
				start := header[initialWord]
				if header[partialWord] >= 0 {
					start = table[int(header[partialWord]/4)+i]
				}
				if kind == QuadTerms {
					result = multiplyPairs(result, header[scaleWord])
				}
				if result = joinIntegers(op, result, start); header[isClampedWord] != 0 {
					result = min(max(result, header[loWord]), header[hiWord])
				}
				if header[keepsMaximumWord] != 0 {
					result = max(result, y[i])
				}
				y[i] = result
			}
		}
	}
}

// foldTerm combines each result with the term of the corresponding element of row.
func foldTerm(kind TermKind, results, row []int32, w int32) {
	row = row[:len(results)]
	switch kind {
	case ShiftTerms:
		addShifted(results, row, w)
	case PairTerms:
		for i, x := range row {
			results[i] += multiplyPairs(x, w)
		}
	case QuadTerms:
		w0, w1, w2, w3 := int32(int8(w)), int32(int8(w>>8)), int32(int8(w>>16)), w>>24
		for i, x := range row {
			low, high := results[i]+x&0xff*w0+x>>8&0xff*w1, results[i]>>16+x>>16&0xff*w2+x>>24&0xff*w3
			results[i] = packPair(int16(low), int16(high))
		}
	case MinTerms:
		for i, x := range row {
			results[i] = min(results[i], x+w)
		}
	case MaxTerms:
		for i, x := range row {
			results[i] = max(results[i], x+w)
		}
	}
}

// addShifted is not inlined, so that its loop spills no registers.
//
//go:noinline
func addShifted(sums, row []int32, shift int32) {
	row, count := row[:len(sums)], uint(shift)&31
	i := 0
	for ; i < len(sums)-3; i += 4 {
		sums[i] += row[i] >> count
		sums[i+1] += row[i+1] >> count
		sums[i+2] += row[i+2] >> count
		sums[i+3] += row[i+3] >> count
	}
	for ; i < len(sums); i++ {
		sums[i] += row[i] >> count
	}
}

// multiplyPairs returns the dot product of a and b, as two int16 each.
func multiplyPairs(a, b int32) int32 { return int32(int16(a))*int32(int16(b)) + (a>>16)*(b>>16) }
