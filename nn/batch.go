package nn

import (
	"fmt"
	"iter"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// A Batch is a matrix with a row for each example. It records whether its values
// are stored row by row or column by column, and whatever takes a Batch accepts
// both. A [Pass] is fastest on columns, and a [Predictor] on rows.
//
// Copies of a Batch share its values, as those of a slice do.
type Batch struct {
	values      []float32
	rows, width int
	isRowMajor  bool
}

// NewBatch returns a batch of zeros, stored column by column.
func NewBatch(rows, width int) Batch { return FromColumns(width, make([]float32, rows*width)) }

// FromRows wraps values, which contains rows of the given width end to end.
func FromRows(width int, values []float32) Batch {
	b := FromColumns(width, values)
	b.isRowMajor = true
	return b
}

// FromColumns wraps values, which contains width columns end to end.
func FromColumns(width int, values []float32) Batch {
	if width < 1 || len(values)%width != 0 {
		panic(fmt.Sprintf("nn: %d values are not a batch of width %d", len(values), width))
	}
	return Batch{values: values, rows: len(values) / width, width: width}
}

// Rows returns the number of rows.
func (b Batch) Rows() int { return b.rows }

// Width returns the number of values in a row.
func (b Batch) Width() int { return b.width }

// At returns one value.
func (b Batch) At(row, column int) float32 { return b.values[b.index(row, column)] }

// Set changes one value.
func (b Batch) Set(row, column int, value float32) { b.values[b.index(row, column)] = value }

func (b Batch) index(row, column int) int {
	if uint(row) >= uint(b.rows) || uint(column) >= uint(b.width) {
		panic(fmt.Sprintf("nn: index (%d, %d) in a %d×%d batch", row, column, b.rows, b.width))
	}
	if b.isRowMajor {
		return row*b.width + column
	}
	return column*b.rows + row
}

// ColumnMajor returns the columns end to end: the batch's own memory if it is
// stored that way, and otherwise a copy.
func (b Batch) ColumnMajor() []float32 { return b.getValues(false, new([]float32)) }

// RowMajor is [Batch.ColumnMajor] for rows.
func (b Batch) RowMajor() []float32 { return b.getValues(true, new([]float32)) }

// All yields each row of [Batch.RowMajor].
func (b Batch) All() iter.Seq[[]float32] { return slices.Chunk(b.RowMajor(), max(b.width, 1)) }

// CopyFrom sets b to the values of src, which has the same shape and any layout.
func (b Batch) CopyFrom(src Batch) {
	src.checkShape("the source", b.rows, b.width)
	switch {
	case src.hasLayout(b.isRowMajor):
		copy(b.values, src.values)
	case b.isRowMajor:
		kernel.Transpose(kernel.View(b.rows, b.width, b.values), kernel.View(b.width, b.rows, src.values))
	default:
		kernel.Transpose(kernel.View(b.width, b.rows, b.values), kernel.View(b.rows, b.width, src.values))
	}
}

func (b Batch) hasLayout(isRowMajor bool) bool {
	return b.isRowMajor == isRowMajor || min(b.rows, b.width) <= 1
}

// getValues returns the values in the given layout, in *buffer if that takes a copy.
func (b Batch) getValues(isRowMajor bool, buffer *[]float32) []float32 {
	if b.hasLayout(isRowMajor) {
		return b.values
	}
	*buffer = kernel.Resize(*buffer, len(b.values))
	Batch{*buffer, b.rows, b.width, isRowMajor}.CopyFrom(b)
	return *buffer
}

func (b Batch) checkShape(name string, rows, width int) {
	if b.rows != rows || b.width != width {
		panic(fmt.Sprintf("nn: %s is a %d×%d batch, expected %d×%d", name, b.rows, b.width, rows, width))
	}
}
