package kernel

import "math"

// The integer routines wrap on overflow, and their right shifts are arithmetic. Every shift is from 0 to 31.

// ShiftRight sets dst to x>>shift.
func ShiftRight(dst, x []int32, shift int) { shiftRight(dst, x, int32(shift)) }

// FoldShifted sets y to op(y, x>>shift + w), where op may be Sum.
func FoldShifted(op Op, y, x []int32, shift int, w int32) { foldShifted(op, y, x, int32(shift), w) }

// ReduceShifted returns the sum, the minimum or the maximum of x>>shift. x is not empty.
func ReduceShifted(op Op, x []int32, shift int) int32 { return reduceShifted(op, x, int32(shift)) }

// ShiftColumnLength is the number of outputs of [SumShiftColumns].
const ShiftColumnLength = 16

// A ShiftColumn has the terms of one input for consecutive outputs. A new one has none.
type ShiftColumn struct {
	Input int32
	codes [ShiftColumnLength]int8 // 32·sign + rightShift
}

// SetTerm makes the term of an output ±(x >> rightShift).
func (c *ShiftColumn) SetTerm(output, rightShift int, isNegative bool) {
	if c.codes[output] = int8(32 + rightShift); isNegative {
		c.codes[output] -= 64
	}
}

// SumShiftColumns sets each output to the sum of its terms, whose inputs are x<<leftShift.
func SumShiftColumns(y *[ShiftColumnLength]int32, x []int32, columns []ShiftColumn, leftShift int) {
	sumShiftColumns(y[:], x, columns, 1<<leftShift)
}

// RoundToInteger rounds x as [math.Round] does, and saturates at ±[math.MaxInt32]. NaN gives [math.MinInt32].
func RoundToInteger(x float64) int32 {
	const belowHalf = 0.5 - 0x1p-54 // adding 0.5 itself would round this value up to 1
	switch {
	case math.Abs(x) < math.MaxInt32:
		return int32(x + math.Copysign(belowHalf, x))
	case x > 0:
		return math.MaxInt32
	case x < 0:
		return -math.MaxInt32
	}
	return math.MinInt32
}

// RoundToIntegers sets dst to RoundToInteger((x − offset)·scale), where scale is a power of two.
func RoundToIntegers(dst []int32, x []float64, offset, scale float64) {
	roundToIntegers(dst, x, offset, scale)
}

func roundToIntegersGo(dst []int32, x []float64, offset, scale float64) {
	for i := range dst {
		dst[i] = RoundToInteger((x[i] - offset) * scale)
	}
}

func sumShiftColumnsGo(y, x []int32, columns []ShiftColumn, factor int32) {
	var sums [ShiftColumnLength]int32
	for i := range columns {
		if value := x[columns[i].Input] * factor; value != 0 {
			for k, code := range &columns[i].codes {
				sums[k] += value >> (code & 31) * int32(code>>5)
			}
		}
	}
	*(*[ShiftColumnLength]int32)(y) = sums
}

func shiftRightGo(dst, x []int32, shift int32) {
	for i := range dst {
		dst[i] = x[i] >> (shift & 31)
	}
}

func joinIntegers(op Op, a, b int32) int32 {
	switch op {
	case Min:
		return min(a, b)
	case Max:
		return max(a, b)
	}
	return a + b
}

func foldShiftedGo(op Op, y, x []int32, shift, w int32) {
	for i := range y {
		y[i] = joinIntegers(op, y[i], x[i]>>(shift&31)+w)
	}
}

func reduceShiftedGo(op Op, x []int32, shift int32) (result int32) {
	result = x[0] >> shift
	for _, v := range x[1:] {
		result = joinIntegers(op, result, v>>(shift&31))
	}
	return result
}
