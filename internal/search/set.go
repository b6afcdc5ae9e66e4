package search

import (
	"math"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/holdout"
)

// A Set is a table bound to its schema, with the values to predict.
type Set struct {
	Schema  *data.Schema
	Rows    RawRows
	Classes int       // 0 for a regression
	Names   []string  // of the target columns: one, or several in a regression
	Targets []float64 // row by row; a row with only NaN, or with a negative class, is skipped
	Weights []float32 // optional: how much each row counts
	Groups  []int32   // optional: the rows of a group stay on one side of every split
	Times   []float64 // optional: rows are then validated on later ones

	// Windows is set if the rows are windows that were cut from recordings. It then decides the split.
	Windows *holdout.Windows

	// IsTimeOptional allows a split that ignores Times, if they are too few to split by.
	IsTimeOptional bool
}

// listUsableRows returns the rows that have a target and a weight, numbered from first.
func (s *Set) listUsableRows(first int) []int32 {
	n := s.Rows.Len()
	rows := make([]int32, 0, n)
	isPresent := func(y float64) bool { return !math.IsNaN(y) && (s.Classes == 0 || y >= 0) }
	for row := range n {
		if slices.ContainsFunc(s.Targets[row*len(s.Names):][:len(s.Names)], isPresent) && (s.Weights == nil || s.Weights[row] > 0) {
			rows = append(rows, int32(first+row))
		}
	}
	return rows
}

// concat returns a set with the rows of s and then those of next.
func (s *Set) concat(next *Set) *Set {
	both := *s
	both.Rows, both.Targets = joinedRows{s.Rows, next.Rows}, slices.Concat(s.Targets, next.Targets)
	if both.Windows = nil; next.Windows != nil {
		both.Windows = next.Windows.Offset(s.Rows.Len())
	}
	if s.Weights != nil {
		more := next.Weights
		if more == nil {
			more = slices.Repeat([]float32{1}, next.Rows.Len())
		}
		both.Weights = slices.Concat(s.Weights, more)
	}
	return &both
}
