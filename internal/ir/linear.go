package ir

import (
	"cmp"
	"errors"
	"fmt"
	"math"
)

// Linear is a linear layer whose weights are signed powers of two. Each output is the sum of the
// terms of its row, saturated at ±Limit.
//
// A generator may add a row's terms in any order, and may saturate the sum at ±2^[MaxMagnitudeBits]
// if there is no Limit. It may compute a term by shifting its input by any larger shift of the
// stage, and then right by the difference, which is at most [MaxShiftRange].
type Linear struct {
	Inputs int
	Rows   [][]Term // each in increasing order of Input
	Limit  int32    // 0 for no saturation

	columns []*column // Rows transposed, for the interpreter
}

// MaxShiftRange is the largest difference between two shifts of a [Linear] stage.
const MaxShiftRange = 30

// A Term is ±Shift(x[Input], Shift).
type Term struct {
	Input      int32
	Shift      int16
	IsNegative bool
}

// Evaluate returns the value of the term when its input is x.
func (t Term) Evaluate(x int32) int32 {
	if t.IsNegative {
		return -Shift(x, int(t.Shift))
	}
	return Shift(x, int(t.Shift))
}

// A column is the terms of one input for consecutive outputs. The interpreter skips it if the input
// is 0, and otherwise computes each shift of the input once, in a table that the terms index.
type column struct {
	input, firstOutput int
	minShift, maxShift int16
	tableIndexes       []uint8
}

const (
	zeroTableIndex = 128 // of no legal shift
	maxColumnGap   = 8   // outputs with no term, beyond which a new column is faster
)

// getTableIndex returns the index of a positive term. That of a negative one is 1 greater.
func getTableIndex(shift int16) uint8 { return uint8(shift) << 1 }

// NewLinear returns a stage that reads the given number of inputs.
func NewLinear(inputs int, rows [][]Term, limit int32) *Linear {
	l := &Linear{Inputs: inputs, Rows: rows, Limit: limit}
	lastColumns := make([]*column, inputs)
	for output, row := range rows {
		for _, t := range row {
			c := lastColumns[t.Input]
			if c == nil || output > c.firstOutput+len(c.tableIndexes)+maxColumnGap {
				c = &column{int(t.Input), output, t.Shift, t.Shift, make([]uint8, 0, min(len(rows)-output, 128))}
				l.columns, lastColumns[t.Input] = append(l.columns, c), c
			}
			for c.firstOutput+len(c.tableIndexes) < output {
				c.tableIndexes = append(c.tableIndexes, zeroTableIndex)
			}
			index := getTableIndex(t.Shift)
			if t.IsNegative {
				index++
			}
			c.minShift, c.maxShift = min(c.minShift, t.Shift), max(c.maxShift, t.Shift)
			c.tableIndexes = append(c.tableIndexes, index)
		}
	}
	return l
}

// Outputs implements [Stage].
func (l *Linear) Outputs() int { return len(l.Rows) }

// CountTerms returns the number of nonzero weights.
func (l *Linear) CountTerms() (count int) {
	for _, row := range l.Rows {
		count += len(row)
	}
	return count
}

// Run implements [Stage].
func (l *Linear) Run(y, x []int32) { l.computeSums(y, x, x) }

// ComputeBounds implements [Stage].
func (l *Linear) ComputeBounds(y, x Box) {
	l.computeSums(y.Lo, x.Lo, x.Hi)
	l.computeSums(y.Hi, x.Hi, x.Lo)
}

// computeSums takes the inputs of positive terms from plus, and those of negative terms from minus.
func (l *Linear) computeSums(y, plus, minus []int32) {
	clear(y)
	var table [256]int32
	for _, c := range l.columns {
		p, m := Shift(plus[c.input], int(c.maxShift)), Shift(minus[c.input], int(c.maxShift))
		if p|m == 0 {
			continue
		}
		for shift := c.maxShift; shift >= c.minShift; shift-- {
			index := getTableIndex(shift)
			table[index], table[index+1] = p, -m
			p, m = p>>1, m>>1
		}
		addTerms(y[c.firstOutput:], c.tableIndexes, &table)
	}
	l.saturate(y)
}

func (l *Linear) saturate(y []int32) {
	if l.Limit > 0 {
		for i, v := range y {
			y[i] = min(max(v, -l.Limit), l.Limit)
		}
	}
}

// addTerms is not inlined, so that its loop spills no registers.
//
//go:noinline
func addTerms(y []int32, indexes []uint8, table *[256]int32) {
	for len(indexes) >= 4 && len(y) >= 4 {
		y[0] += table[indexes[0]]
		y[1] += table[indexes[1]]
		y[2] += table[indexes[2]]
		y[3] += table[indexes[3]]
		y, indexes = y[4:], indexes[4:]
	}
	for i, index := range indexes {
		y[i] += table[index]
	}
}

func (l *Linear) check(x Box) error {
	if l.Inputs != len(x.Lo) {
		return fmt.Errorf("it takes %d inputs, but is given %d", l.Inputs, len(x.Lo))
	}
	lowest, highest := math.MaxInt, math.MinInt
	for i, row := range l.Rows {
		previous, magnitude := int32(-1), int64(0)
		for _, t := range row {
			shift := int(t.Shift)
			if t.Input <= previous || int(t.Input) >= len(x.Lo) || shift < -maxShift || shift > maxShift {
				return fmt.Errorf("row %d: %w", i, cmp.Or(checkRange("input index", t.Input, previous+1, int32(len(x.Lo)-1)), checkRange("Shift", shift, -maxShift, maxShift)))
			}
			previous, lowest, highest = t.Input, min(lowest, shift), max(highest, shift)
			// The magnitude is negated so that it rounds up, and capped so that the sum fits in int64.
			magnitude += min(-Shift(-x.Magnitude(int(t.Input)), shift), 1<<32)
		}
		if magnitude > 1<<MaxMagnitudeBits {
			return fmt.Errorf("row %d: a partial sum can overflow 2^%d", i, MaxMagnitudeBits)
		}
	}
	if lowest > highest {
		return errors.New("it has no terms")
	}
	largestInput := int64(0)
	for j := range x.Lo {
		largestInput = max(largestInput, x.Magnitude(j))
	}
	return cmp.Or(
		checkRange("the range of shifts", highest-lowest, 0, MaxShiftRange),
		checkOverflow("an input shifted by the largest shift", Shift(largestInput, highest)),
		checkRange("Limit", l.Limit, 0, 1<<MaxMagnitudeBits))
}
