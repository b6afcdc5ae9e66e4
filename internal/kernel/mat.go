package kernel

import (
	"fmt"
	"math"
	"slices"
	"unsafe"
)

// Elem is a type that matrices can hold.
type Elem interface {
	float32 | float64 | int32 | int16
}

// Op says how a product combines its terms.
type Op uint8

const (
	Sum Op = iota // Σₖ aᵢₖ·bₖⱼ, for floats only
	Min           // minₖ aᵢₖ+bₖⱼ
	Max           // maxₖ aᵢₖ+bₖⱼ
)

func (op Op) String() string { return [...]string{"Sum", "Min", "Max"}[op] }

// Zero returns the result of op over no terms: 0, an infinity, or an integer
// type's extreme value.
func Zero[T Elem](op Op) T {
	switch {
	case op == Sum:
		return 0
	case isInt[T]() && op == Min:
		return T(int64(1)<<(8*sizeOf[T]()-1) - 1)
	case isInt[T]():
		return T(int64(-1) << (8*sizeOf[T]() - 1))
	case op == Min:
		return T(math.Inf(1))
	}
	return T(math.Inf(-1))
}

func isInt[T Elem]() bool { return T(1)/2 == 0 }

func isFloat32[T Elem]() bool { return !isInt[T]() && sizeOf[T]() == 4 }

func sizeOf[T Elem]() int { return int(unsafe.Sizeof(T(0))) }

// isBetter reports whether x is strictly better than y under Min or Max.
func isBetter[T Elem](op Op, x, y T) bool {
	if op == Min {
		return x < y
	}
	return x > y
}

// A Mat is a view of a matrix: entry (i, j) is Data[i*RowStride+j*ColStride].
type Mat[T Elem] struct {
	Data                             []T
	Rows, Cols, RowStride, ColStride int
}

// View returns data as a row-major matrix.
func View[T Elem](rows, cols int, data []T) Mat[T] {
	return Mat[T]{data, rows, cols, cols, 1}
}

// Resize returns a slice of length n, in the memory of s if that is enough. Its values are stale.
func Resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// T returns the transpose of m, which shares its data.
func (m Mat[T]) T() Mat[T] {
	return Mat[T]{m.Data, m.Cols, m.Rows, m.ColStride, m.RowStride}
}

func (m *Mat[T]) at(i, j int) *T { return &m.Data[i*m.RowStride+j*m.ColStride] }

// Part returns rows×cols of m from (i, j) on, which shares its data.
func (m Mat[T]) Part(i, rows, j, cols int) Mat[T] {
	return Mat[T]{m.Data[i*m.RowStride+j*m.ColStride:], rows, cols, m.RowStride, m.ColStride}
}

// row returns row i of a matrix with unit column stride.
func (m *Mat[T]) row(i int) []T { return m.Data[i*m.RowStride:][:m.Cols] }

// check panics unless m is rows×cols and lies within its data. The assembly
// relies on it.
func (m *Mat[T]) check(rows, cols int) {
	if m.Rows != rows || m.Cols != cols || rows|cols|m.RowStride|m.ColStride < 0 ||
		rows > 0 && cols > 0 && (rows-1)*m.RowStride+(cols-1)*m.ColStride >= len(m.Data) {
		panic(fmt.Sprintf("kernel: need a %d×%d matrix, have %d×%d with strides %d, %d over %d values",
			rows, cols, m.Rows, m.Cols, m.RowStride, m.ColStride, len(m.Data)))
	}
}

// checkDst is check for a destination, whose rows must be contiguous.
func (m *Mat[T]) checkDst(rows, cols int) {
	m.check(rows, cols)
	if m.ColStride != 1 && cols > 1 {
		panic("kernel: a destination must have unit column stride")
	}
}
