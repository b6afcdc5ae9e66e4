// Package gonum passes matrices between package tropical and gonum's mat.
//
// It is a package of its own so that a program which needs only the tropical
// algebra links none of gonum.
package gonum

import (
	"gonum.org/v1/gonum/mat"

	"github.com/mmp/mmp/tropical"
)

// From returns a copy of any gonum matrix, rounded to T.
func From[T tropical.Float](m mat.Matrix) *tropical.Matrix[T] {
	rows, cols := m.Dims()
	values := make([]T, 0, rows*cols)
	for i := range rows {
		for j := range cols {
			values = append(values, T(m.At(i, j)))
		}
	}
	return tropical.NewMatrix(rows, cols, values)
}

// Dense returns a copy of m as a gonum matrix. Gonum has only one empty
// matrix, so one with no rows or no columns comes back as 0×0.
func Dense[T tropical.Float](m *tropical.Matrix[T]) *mat.Dense {
	if len(m.Data) == 0 {
		return new(mat.Dense)
	}
	values := make([]float64, len(m.Data))
	for at, v := range m.Data {
		values[at] = float64(v)
	}
	return mat.NewDense(m.Rows, m.Cols, values)
}
