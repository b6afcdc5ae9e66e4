package tropical

import (
	"fmt"
	"math/bits"
	"strings"
	"text/tabwriter"
	"unsafe"

	"github.com/mmp/mmp/internal/kernel"
)

// Number is a type that matrices can hold.
type Number interface {
	float32 | float64 | int32 | int16
}

// A Matrix is a dense matrix, stored row by row.
type Matrix[T Number] struct {
	Rows, Cols int
	Data       []T // entry (i, j) is Data[i*Cols+j]
}

// NewMatrix wraps values as a rows×cols matrix. It neither copies nor validates
// them. If values is nil it allocates them, all 0; otherwise it panics
// unless there are exactly rows·cols.
func NewMatrix[T Number](rows, cols int, values []T) *Matrix[T] {
	if values == nil && rows > 0 && cols > 0 {
		values = make([]T, rows*cols)
	}
	m := &Matrix[T]{rows, cols, values}
	m.mustBeWhole()
	return m
}

// mustBeWhole panics unless the shape and the data agree.
func (m *Matrix[T]) mustBeWhole() {
	over, size := bits.Mul(uint(m.Rows), uint(m.Cols))
	if m.Rows < 0 || m.Cols < 0 || over != 0 || size != uint(len(m.Data)) {
		panic(fmt.Sprintf("tropical: len(Data) is %d, which does not match the shape %d×%d", len(m.Data), m.Rows, m.Cols))
	}
}

// At returns the entry in row i and column j, both counted from 0.
func (m *Matrix[T]) At(i, j int) T { return m.Row(i)[j] }

// Set changes the entry in row i and column j.
func (m *Matrix[T]) Set(i, j int, value T) { m.Row(i)[j] = value }

// Row returns row i, which shares the matrix's data.
func (m *Matrix[T]) Row(i int) []T {
	end := (i + 1) * m.Cols
	return m.Data[:len(m.Data):len(m.Data)][i*m.Cols : end : end]
}

// String returns the matrix as lines of aligned columns.
func (m *Matrix[T]) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 1, ' ', tabwriter.AlignRight)
	for i := range m.Rows {
		if i > 0 {
			fmt.Fprintln(table)
		}
		fmt.Fprint(table, "[")
		for _, value := range m.Row(i) {
			fmt.Fprint(table, "\t", value)
		}
		fmt.Fprint(table, "\t ]")
	}
	table.Flush()
	return strings.ReplaceAll(strings.TrimPrefix(text.String(), " "), "\n ", "\n")
}

func transpose[T Number](m *Matrix[T]) *Matrix[T] {
	transposed := NewMatrix[T](m.Cols, m.Rows, nil)
	kernel.Transpose(transposed.getView(), m.getView())
	return transposed
}

func (m *Matrix[T]) getView() kernel.Mat[T] { return kernel.View(m.Rows, m.Cols, m.Data) }

// overlaps reports whether two matrices share any data.
func (m *Matrix[T]) overlaps(other *Matrix[T]) bool {
	address := func(x []T, i int) uintptr { return uintptr(unsafe.Pointer(&x[i])) }
	x, y := m.Data, other.Data
	return len(x) > 0 && len(y) > 0 && address(x, 0) <= address(y, len(y)-1) && address(y, 0) <= address(x, len(x)-1)
}
