package explain

import (
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// A linearMap is a sparse layer and then a dense one, of which either may be absent. That is the form
// of an embedding of segments and the layer that reads it.
type linearMap struct {
	sparse *sparseMatrix
	dense  *denseMatrix
}

type sparseMatrix struct {
	outputCount int
	starts      []int32 // of each input's column in entries
	entries     []entry
}

func newSparseMatrix(l *nn.Layer) *sparseMatrix {
	columns := make([][]entry, l.Inputs)
	for i := range l.Outputs {
		for j, w := range l.Entries(i) {
			columns[j] = append(columns[j], entry{int32(i), float64(w)})
		}
	}
	m := &sparseMatrix{outputCount: l.Outputs, starts: []int32{0}}
	for _, column := range columns {
		m.entries = append(m.entries, column...)
		m.starts = append(m.starts, int32(len(m.entries)))
	}
	return m
}

func (m *sparseMatrix) getColumn(input int32) []entry {
	return m.entries[m.starts[input]:m.starts[input+1]]
}

func (m *sparseMatrix) addColumn(y []float64, input int32, factor float64) {
	for _, e := range m.getColumn(input) {
		y[e.index] += e.weight * factor
	}
}

func (m *sparseMatrix) dotColumn(y []float64, input int32) (sum float64) {
	for _, e := range m.getColumn(input) {
		sum += e.weight * y[e.index]
	}
	return sum
}

func (m *sparseMatrix) multiplyRows(y, x *matrix) {
	y.resetShape(x.rowCount, m.outputCount)
	clear(y.data)
	for row := range x.rowCount {
		y := y.getRow(row)
		for j, value := range x.getRow(row)[:len(m.starts)-1] {
			if value != 0 {
				m.addColumn(y, int32(j), value)
			}
		}
	}
}

func (m *sparseMatrix) multiplyTransposed(x, y *matrix) {
	x.resetShape(y.rowCount, len(m.starts)-1)
	for row := range y.rowCount {
		x, y := x.getRow(row), y.getRow(row)
		for j := range len(m.starts) - 1 {
			x[j] = m.dotColumn(y, int32(j))
		}
	}
}

// A denseMatrix is padded with zeros in both dimensions.
type denseMatrix struct {
	outputCount       int
	columns           matrix // a row for each input
	forward, backward *kernel.Packed[float64]
}

func newDenseMatrix(l *nn.Layer) *denseMatrix {
	m := &denseMatrix{outputCount: l.Outputs}
	m.columns.resetShape(padLength(l.Inputs), l.Outputs)
	for i := range l.Outputs {
		for j, w := range l.Entries(i) {
			m.columns.getRow(j)[i] = float64(w)
		}
	}
	m.forward = kernel.Pack(kernel.Sum, m.columns.viewColumns(m.columns.stride).Part(0, l.Inputs, 0, m.columns.stride))
	m.backward = kernel.Pack(kernel.Sum, m.columns.viewColumns(l.Outputs).T())
	return m
}

func multiplyPacked(y, x *matrix, weights *kernel.Packed[float64]) {
	y.resetShape(x.rowCount, weights.Cols)
	kernel.ProductPacked(kernel.Sum, y.viewColumns(weights.Cols), x.viewColumns(weights.Rows), weights, 1)
}

// multiplyRows sets each row of y to the map of that row of x.
func (l *linearMap) multiplyRows(y, x *matrix, w *scratch) {
	switch {
	case l.dense == nil:
		l.sparse.multiplyRows(y, x)
	case l.sparse == nil:
		multiplyPacked(y, x, l.dense.forward)
	default:
		l.sparse.multiplyRows(&w.intermediate, x)
		multiplyPacked(y, &w.intermediate, l.dense.forward)
	}
}

// multiplyTransposed sets each row of x to the transposed map of that row of y.
func (l *linearMap) multiplyTransposed(x, y *matrix, w *scratch) {
	switch {
	case l.dense == nil:
		l.sparse.multiplyTransposed(x, y)
	case l.sparse == nil:
		multiplyPacked(x, y, l.dense.backward)
	default:
		multiplyPacked(&w.intermediate, y, l.dense.backward)
		l.sparse.multiplyTransposed(x, &w.intermediate)
	}
}

// addColumn adds factor times the map of a unit vector to y.
func (l *linearMap) addColumn(y []float64, input int32, factor float64) {
	switch {
	case l.dense == nil:
		l.sparse.addColumn(y, input, factor)
	case l.sparse == nil:
		kernel.BlendFloat64(y, y, l.dense.columns.getRow(int(input)), 1, factor)
	default:
		for _, e := range l.sparse.getColumn(input) {
			kernel.BlendFloat64(y, y, l.dense.columns.getRow(int(e.index)), 1, e.weight*factor)
		}
	}
}

// dotColumn returns the dot product of y and the map of a unit vector.
func (l *linearMap) dotColumn(y []float64, input int32) (sum float64) {
	switch {
	case l.dense == nil:
		return l.sparse.dotColumn(y, input)
	case l.sparse == nil:
		return kernel.DotFloat64(y[:l.dense.outputCount], l.dense.columns.getRow(int(input)))
	}
	for _, e := range l.sparse.getColumn(input) {
		sum += e.weight * kernel.DotFloat64(y[:l.dense.outputCount], l.dense.columns.getRow(int(e.index)))
	}
	return sum
}
