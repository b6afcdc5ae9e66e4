package kernel

import "fmt"

// This file has the routines of package explain.

// BlendFloat64 sets y to wa·a + wb·b.
func BlendFloat64(y, a, b []float64, wa, wb float64) { blendFloat64(y, a, b, wa, wb) }

// DotFloat64 is [Dot] in float64.
func DotFloat64(a, b []float64) float64 { return dotFloat64(a, b) }

// AddRowsFloat64 is [Combine] in float64, except that it adds to y.
func AddRowsFloat64(y, table []float64, starts []int32, d []float64) {
	addRowsFloat64(y, table, starts, d)
}

// AddOuterFloat64 adds factors[i]·x to the values at y[i·yRow], for each i.
func AddOuterFloat64(y []float64, yRow int, factors, x []float64) {
	if len(factors) == 0 {
		return
	} else if yRow < len(x) || (len(factors)-1)*yRow+len(x) > len(y) {
		panic(fmt.Sprintf("kernel: %d values do not hold %d rows of length %d and stride %d", len(y), len(factors), len(x), yRow))
	}
	addOuterFloat64(y, x, factors, yRow)
}

// MarkLength is the number of values in one word of [MarkPositive].
const MarkLength = markWordBits

// MarkPositive sets the bit of marks for each value of x that is above 0, and clears the others.
// The length of x must be at least MarkLength times that of marks, which must not be empty.
func MarkPositive(marks []uint64, x []float64) {
	_ = x[len(marks)*MarkLength-1]
	getKernelSet[float64](Max).markBetter(&marks[0], &x[0], len(marks), 0)
}

// PairMaskLength is the number of pairs in one mask of [SelectPairs].
const PairMaskLength = 8

// SelectPairs adds weights to each row of x, and sets that row of y to op of the two halves of the sum.
// A half is a positive multiple of PairMaskLength long. The masks have one bit for each value of y, which
// is set if the second half is strictly better there.
func SelectPairs(op Op, y []float64, masks []int32, x, weights []float64) {
	pairCount := len(weights) / 2
	if len(weights)%(2*PairMaskLength) != 0 || len(y)%pairCount != 0 || len(x) != 2*len(y) || len(y) != PairMaskLength*len(masks) {
		panic(fmt.Sprintf("kernel: %d values and %d weights do not give %d results and %d masks", len(x), len(weights), len(y), len(masks)))
	}
	if len(y) > 0 {
		selectPairs(op, y, masks, x, weights, len(y)/pairCount, pairCount)
	}
}

func blendFloat64Go(y, a, b []float64, wa, wb float64) {
	for i := range y {
		y[i] = wa*a[i] + wb*b[i]
	}
}

func dotFloat64Go(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

func addRowsFloat64Go(y, table []float64, starts []int32, d []float64) {
	for i, start := range starts {
		blendFloat64Go(y, y, table[start:], 1, d[i])
	}
}

func addOuterFloat64Go(y, x, factors []float64, yRow int) {
	for i, factor := range factors {
		row := y[i*yRow:][:len(x)]
		blendFloat64Go(row, row, x, 1, factor)
	}
}

func selectPairsGo(op Op, y []float64, masks []int32, x, weights []float64, rows, pairCount int) {
	clear(masks)
	for row := range rows {
		x := x[2*row*pairCount:]
		for j := range pairCount {
			i, second := row*pairCount+j, x[pairCount+j]+weights[pairCount+j]
			if y[i] = x[j] + weights[j]; isBetter(op, second, y[i]) {
				y[i] = second
				masks[i/PairMaskLength] |= 1 << (i % PairMaskLength)
			}
		}
	}
}
