// Package ir defines the integer program: what each stage computes, and its interval bounds.
// Package fixed builds programs, and every code generator must reproduce [Program.Run] bit for bit.
// How the constants are stored, and what that costs, is up to each generator.
//
// Values are int32 and every stage is exact. The only rounding is the floor of a right shift, which
// preserves order. Stages do not test for overflow as they run; [Check] proves that there is none.
package ir

import (
	"math"
	"math/bits"
)

// Missing is the input that encodes a missing value.
const Missing = math.MinInt32

// MaxMagnitudeBits is the log2 of the largest magnitude of a clamped input or a sum. The two bits
// above it let a stage subtract one such value from another.
const MaxMagnitudeBits = 29

// A Stage maps one vector of integers to another.
type Stage interface {
	// Outputs returns the length of y.
	Outputs() int

	// Run overwrites y with the outputs for x.
	Run(y, x []int32)

	// ComputeBounds overwrites y with the range of each output for inputs in x.
	ComputeBounds(y, x Box)

	// check returns an error if the stage is malformed, or can overflow for an input in x.
	check(x Box) error
}

// A Box is the set of vectors from Lo to Hi, inclusive.
type Box struct{ Lo, Hi []int32 }

// NewBox returns the box that contains only the zero vector of length n.
func NewBox(n int) Box {
	values := make([]int32, 2*n)
	return Box{values[:n:n], values[n:]}
}

// Magnitude returns the largest absolute value of element i.
func (b Box) Magnitude(i int) int64 { return max(-int64(b.Lo[i]), int64(b.Hi[i])) }

// BitWidth returns the number of bits that element i needs in two's complement.
func (b Box) BitWidth(i int) int { return 1 + bits.Len32(uint32(max(^b.Lo[i], b.Hi[i]))) }

// PropagateBounds returns a box that contains the outputs of the last stage for inputs in x.
func PropagateBounds(x Box, stages ...Stage) Box {
	for _, stage := range stages {
		y := NewBox(stage.Outputs())
		stage.ComputeBounds(y, x)
		x = y
	}
	return x
}

// Shift returns ⌊x·2^n⌋.
func Shift[T int32 | int64](x T, n int) T {
	if n < 0 {
		return x >> -n
	}
	return x << n
}

// CenterAndClamp returns x − zeroPoint, clamped to ±2^clampBits, or 0 if x is [Missing].
func CenterAndClamp(x, zeroPoint int32, clampBits int) int32 {
	if x == Missing {
		return 0
	}
	return int32(min(max(int64(x)-int64(zeroPoint), -1<<clampBits), 1<<clampBits))
}

// centerAndClampRange returns the range of [CenterAndClamp] for x from lo to hi.
func centerAndClampRange(lo, hi, zeroPoint int32, clampBits int) (lower, upper int32) {
	lower, upper = CenterAndClamp(lo, zeroPoint, clampBits), CenterAndClamp(hi, zeroPoint, clampBits)
	if lo == Missing && hi != Missing {
		return min(CenterAndClamp(lo+1, zeroPoint, clampBits), 0), max(upper, 0)
	}
	return lower, upper
}
