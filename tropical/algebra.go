package tropical

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// Identity returns the n×n matrix with 0 on its diagonal and the semiring's
// zero elsewhere.
func (s Semiring) Identity[T Float](n int) *Matrix[T] {
	m := NewMatrix(n, n, slices.Repeat([]T{s.Zero[T]()}, n*n))
	for i := range n {
		m.Set(i, i, 0)
	}
	return m
}

// Negate returns −a, which is the same matrix in the dual semiring.
func Negate[T Float](a *Matrix[T]) *Matrix[T] {
	m := NewMatrix[T](a.Rows, a.Cols, nil)
	for at, v := range a.Data {
		m.Data[at] = 0 - v // 0 stays +0
	}
	return m
}

// Sum sets dst to a ⊕ b, entry by entry. dst may alias a or b.
func (s Semiring) Sum[T Float](dst, a, b *Matrix[T]) error {
	if a.Rows != b.Rows || a.Cols != b.Cols || dst.Rows != a.Rows || dst.Cols != a.Cols {
		panic(fmt.Sprintf("tropical: shape mismatch in a sum: a is %d×%d, b is %d×%d and dst is %d×%d", a.Rows, a.Cols, b.Rows, b.Cols, dst.Rows, dst.Cols))
	}
	if err := cmp.Or(s.checkElements("a", a), s.checkElements("b", b)); err != nil {
		return err
	}
	for at := range dst.Data {
		dst.Data[at] = s.Add(a.Data[at], b.Data[at])
	}
	return nil
}

// Product sets dst to a ⊗ b. It is [MinPlus] or [MaxPlus].
func (s Semiring) Product[T Float](dst, a, b *Matrix[T]) error {
	return multiply(s.getKernelOp(), dst, nil, a, b)
}

// Power returns a ⊗ a ⊗ … with n factors, or the identity if n is 0. Its entry
// (i, j) is the optimal weight of a path of exactly n edges from i to j. Power
// panics if a is not square or n is negative.
func (s Semiring) Power[T Float](a *Matrix[T], n int) (*Matrix[T], error) {
	if n < 0 {
		panic(fmt.Sprintf("tropical: the exponent n must be >= 0, got %d", n))
	}
	if err := s.checkSquare(a); err != nil {
		return nil, err
	}
	if n == 0 {
		return s.Identity[T](a.Rows), nil
	}
	var power *Matrix[T]
	var err error
	for a = NewMatrix(a.Rows, a.Cols, slices.Clone(a.Data)); n > 0 && err == nil; n /= 2 {
		if n%2 == 1 && power == nil {
			power = a
		} else if n%2 == 1 {
			power, err = s.times(power, a)
		}
		if n > 1 && err == nil {
			a, err = s.times(a, a)
		}
	}
	if err != nil || s.checkElements("a", power) != nil {
		return nil, cmp.Or(kernel.Err(), errPathOverflow) // a is valid, so any invalid operand is an overflow
	}
	return power, nil
}

// times returns a ⊗ b in a new matrix, or nil and an error.
func (s Semiring) times[T Float](a, b *Matrix[T]) (*Matrix[T], error) {
	c := NewMatrix[T](a.Rows, b.Cols, nil)
	if err := s.Product(c, a, b); err != nil {
		return nil, err
	}
	return c, nil
}

// checkSquare panics unless a is square, and then checks its elements.
func (s Semiring) checkSquare[T Float](a *Matrix[T]) error {
	if a.Rows != a.Cols {
		panic(fmt.Sprintf("tropical: expected a square matrix, got %d×%d", a.Rows, a.Cols))
	}
	return s.checkElements("a", a)
}
