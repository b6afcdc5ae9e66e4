package kernel

import (
	"math"
	"slices"
	"sync/atomic"
)

// Limit returns the largest size of a finite entry in a tropical product. For an
// integer type that is L = 2ⁿ⁻³ − 1, so entries span a quarter of its range.
//
// The limit lets the kernels use ordinary wrapping additions. Under Max they take
// each x as x + L, in [0, 2L], and the semiring's zero as −2L − 1. A sum of two
// then fits the type, and is negative just when one of them was the zero. Min is
// the mirror image.
func Limit[T Elem]() T {
	if isInt[T]() {
		return T(int64(1)<<(8*sizeOf[T]()-3) - 1)
	}
	limit := math.MaxFloat64
	if isFloat32[T]() {
		limit = math.MaxFloat32
	}
	return T(limit)
}

// FindInvalidEntry returns the index of the first entry that a Min or Max product cannot
// take, or −1. Such an entry is neither the semiring's Zero nor within ±Limit: a
// NaN, an infinity of the wrong sign, or too large an integer.
func FindInvalidEntry[T Elem](op Op, x []T, threads int) int {
	detectInvalid := getKernelSet[T](op).detectInvalid
	if len(x) <= 2*scanPart {
		if detectInvalid(x) == 0 {
			return -1
		}
	} else if runParallel(&getDispatchTable[T]().scans, threads, parts(len(x), scanPart), scan[T]{detectInvalid: detectInvalid, x: x}).found == 0 {
		return -1
	}
	return findFirstInvalid(op, x)
}

func findFirstInvalid[T Elem](op Op, x []T) int {
	zero, limit := Zero[T](op), Limit[T]()
	return slices.IndexFunc(x, func(v T) bool { return !(v == zero || -limit <= v && v <= limit) })
}

const scanPart = 1 << 15

type scan[T Elem] struct {
	detectInvalid func([]T) T
	x             []T
	found         int32
}

func (s *scan[T]) Do(i int) {
	if s.detectInvalid(s.x[i*scanPart:min((i+1)*scanPart, len(s.x))]) != 0 {
		atomic.StoreInt32(&s.found, 1)
	}
}
