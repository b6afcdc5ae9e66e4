package tropical

import (
	"fmt"
	"math"

	"github.com/mmp/mmp/internal/kernel"
)

// Float is the constraint on the element types that all operations support. The
// products also take integers.
type Float interface{ float32 | float64 }

// A Semiring selects min or max as the sum. In both, the
// product is the ordinary sum and the one is 0.
//
// The scalar operations are defined on the extended reals, so both infinities
// are operands: min(a, −∞) = −∞ and −(+∞) = −∞. The semiring's zero absorbs
// every product, so (+∞) + (−∞) is +∞ for [Min] and −∞ for [Max]. A result is
// NaN only if an operand is.
//
// In a matrix, a hull or a polynomial's coefficients, NaN and the infinity that
// is not the semiring's zero are errors.
type Semiring uint8

// The two semirings.
const (
	Min Semiring = iota // min-plus, whose zero is +∞
	Max                 // max-plus, whose zero is −∞
)

// String returns "min" or "max".
func (s Semiring) String() string { return [...]string{Min: "min", Max: "max"}[s] }

// Dual returns the other semiring, to which negation maps s.
func (s Semiring) Dual() Semiring { return Min + Max - s }

// Zero returns the identity of the sum, which absorbs every product.
func (s Semiring) Zero[T Float]() T {
	if s == Min {
		return T(math.Inf(1))
	}
	return T(math.Inf(-1))
}

// Add returns a ⊕ b: the lesser of the two for [Min], the greater for [Max].
func (s Semiring) Add[T Float](a, b T) T {
	if s == Min {
		return min(a, b)
	}
	return max(a, b)
}

// Mul returns a ⊗ b, which is a + b. For opposite infinities it is the
// semiring's zero.
func (s Semiring) Mul[T Float](a, b T) T {
	if a == -b && !isFinite(a) {
		return s.Zero[T]()
	}
	return a + b
}

// Div returns a ⊘ b, which is a − b. It is the residual of [Semiring.Mul]: the
// greatest x with b ⊗ x ≤ a for [Max], and the least x with b ⊗ x ≥ a for [Min].
// So an infinity divided by itself is the negated zero, +∞ for [Max], whereas
// its product with its inverse is the zero.
func (s Semiring) Div[T Float](a, b T) T { return s.Dual().Mul(a, -b) }

// Inv returns the inverse of a, which is −a. It exchanges the two infinities.
func (s Semiring) Inv[T Float](a T) T { return s.Div(0, a) }

// Pow returns a to the real power n, which is n·a, with 0·∞ = 0: an infinity to
// the power 0 is the one, and so is the one to an infinite power.
func (s Semiring) Pow[T Float](a, n T) T {
	if a == 0 && !math.IsNaN(float64(n)) || n == 0 && !math.IsNaN(float64(a)) {
		return 0
	}
	return n * a
}

func (s Semiring) getKernelOp() kernel.Op { return [...]kernel.Op{Min: kernel.Min, Max: kernel.Max}[s] }

// contains reports whether a is finite or the semiring's zero.
func (s Semiring) contains[T Float](a T) bool { return isFinite(a) || a == s.Zero[T]() }

// isBetter reports whether a alone decides a ⊕ b.
func (s Semiring) isBetter[T Float](a, b T) bool { return s == Min && a < b || s == Max && a > b }

// checkElements reports the first entry of m that is not in the semiring.
func (s Semiring) checkElements[T Float](name string, m *Matrix[T]) error {
	if index := kernel.FindInvalidEntry(s.getKernelOp(), m.Data, 0); index >= 0 {
		return fmt.Errorf("tropical: %s[%d][%d] is %v, which is not in the %v-plus semiring", name, index/m.Cols, index%m.Cols, m.Data[index], s)
	}
	return nil
}

func isFinite[T Float](a T) bool { return a-a == 0 }
