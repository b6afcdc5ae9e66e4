package tropical

import (
	"fmt"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// The maximum magnitudes of the integer entries of a product, other than the
// semiring's zero.
const (
	MaxInt32Entry = 1<<29 - 1
	MaxInt16Entry = 1<<13 - 1
)

// MaxPlus overwrites dst with the max-plus product of a and b:
//
//	dst[i][j] = maxₖ a[i][k] + b[k][j]
//
// If dst shares data with a or b, that operand is copied first.
func MaxPlus[T Number](dst, a, b *Matrix[T]) error { return multiply(kernel.Max, dst, nil, a, b) }

// MinPlus is [MaxPlus] with min in place of max.
func MinPlus[T Number](dst, a, b *Matrix[T]) error { return multiply(kernel.Min, dst, nil, a, b) }

// MaxPlusArg is [MaxPlus] that also sets selections[i][j] to the lowest k that gives
// dst[i][j]. Where that is the semiring's zero, every k ties and the selection is 0.
// selections has the shape of dst, and must not alias another argument.
func MaxPlusArg[T Number](dst *Matrix[T], selections *Matrix[int32], a, b *Matrix[T]) error {
	selections.mustBeWhole()
	return multiply(kernel.Max, dst, selections, a, b)
}

// MinPlusArg is [MaxPlusArg] with min in place of max.
func MinPlusArg[T Number](dst *Matrix[T], selections *Matrix[int32], a, b *Matrix[T]) error {
	selections.mustBeWhole()
	return multiply(kernel.Min, dst, selections, a, b)
}

func multiply[T Number](op kernel.Op, dst *Matrix[T], selections *Matrix[int32], a, b *Matrix[T]) error {
	mustConform(dst, a, b.Rows, b.Cols)
	if selections != nil && (selections.Rows != dst.Rows || selections.Cols != dst.Cols) {
		panic(fmt.Sprintf("tropical: %d×%d selections for a %d×%d product", selections.Rows, selections.Cols, dst.Rows, dst.Cols))
	}
	left, err := operand(op, "a", a, dst)
	if err != nil {
		return err
	}
	if b.mustBeWhole(); a.Rows == 1 && selections == nil && kernel.TryRowProduct(op, dst.Data, left.Data, b.getView(), 0) {
		return nil
	}
	right, err := operand(op, "b", b, dst)
	if err != nil {
		return err
	}
	if c := dst.getView(); selections == nil {
		kernel.Product(op, c, left, right, 0)
	} else {
		kernel.ProductArg(op, c, selections.Data, left, right, 0)
	}
	return nil
}

// Packed is a right-hand matrix that has been checked and laid out once for many
// products, such as a layer's weights. That matters most when the left-hand
// matrices have few rows. It is a copy, or two if a product with it
// may be pruned, and is safe for concurrent use.
type Packed[T Number] struct {
	op kernel.Op
	b  *kernel.Packed[T]
}

// PackMaxPlus prepares b for max-plus products.
func PackMaxPlus[T Number](b *Matrix[T]) (*Packed[T], error) { return pack(kernel.Max, b) }

// PackMinPlus prepares b for min-plus products.
func PackMinPlus[T Number](b *Matrix[T]) (*Packed[T], error) { return pack(kernel.Min, b) }

func pack[T Number](op kernel.Op, b *Matrix[T]) (*Packed[T], error) {
	right, err := operand(op, "b", b, new(Matrix[T]))
	if err != nil {
		return nil, err
	}
	return &Packed[T]{op, kernel.Pack(op, right)}, nil
}

// Product overwrites dst with the product of a and the packed matrix, in the
// semiring that it was packed for.
func (p *Packed[T]) Product(dst, a *Matrix[T]) error {
	mustConform(dst, a, p.b.Rows, p.b.Cols)
	left, err := operand(p.op, "a", a, dst)
	if err != nil {
		return err
	}
	kernel.ProductPacked(p.op, dst.getView(), left, p.b, 0)
	return nil
}

// mustConform panics unless dst has the shape of a times a rows×cols matrix.
func mustConform[T Number](dst, a *Matrix[T], rows, cols int) {
	dst.mustBeWhole()
	if a.Cols != rows || dst.Rows != a.Rows || dst.Cols != cols {
		panic(fmt.Sprintf("tropical: shape mismatch in a product: a is %d×%d, b is %d×%d and dst is %d×%d", a.Rows, a.Cols, rows, cols, dst.Rows, dst.Cols))
	}
}

// operand checks m, and returns it in a form that writing to dst will not change.
func operand[T Number](op kernel.Op, name string, m, dst *Matrix[T]) (kernel.Mat[T], error) {
	m.mustBeWhole()
	if err := kernel.Err(); err != nil {
		return kernel.Mat[T]{}, fmt.Errorf("tropical: %w", err)
	}
	if at := kernel.FindInvalidEntry(op, m.Data, 0); at >= 0 {
		semiring := "max-plus"
		if op == kernel.Min {
			semiring = "min-plus"
		}
		allowed := fmt.Sprintf("%s takes finite values and %v", semiring, kernel.Zero[T](op))
		if limit := kernel.Limit[T](); float64(limit) <= MaxInt32Entry {
			allowed = fmt.Sprintf("%s takes %T values within ±%[2]v, and %v as its zero; rescale, or use a wider type", semiring, limit, kernel.Zero[T](op))
		}
		return kernel.Mat[T]{}, &EntryError{name, at / m.Cols, at % m.Cols, float64(m.Data[at]), allowed}
	}
	if m.overlaps(dst) {
		return kernel.View(m.Rows, m.Cols, slices.Clone(m.Data)), nil
	}
	return m.getView(), nil
}

// An EntryError identifies the first invalid entry of a product's operands.
type EntryError struct {
	Operand  string // "a" or "b"
	Row, Col int
	Value    float64
	allowed  string
}

func (e *EntryError) Error() string {
	return fmt.Sprintf("tropical: %s[%d][%d] is %.10g, but %s", e.Operand, e.Row, e.Col, e.Value, e.allowed)
}
