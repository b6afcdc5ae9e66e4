package ir

// This file plans a single example. It has one position, so its vectors are of outputs instead.

import (
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// newRowProgram returns a program with the outputs of p, and a faster form of each [Linear] stage.
func newRowProgram(p *Program) *Program {
	stages := slices.Clone(p.Stages)
	for i, stage := range stages {
		if linear, ok := stage.(*Linear); ok {
			stages[i] = newBlockedLinear(linear)
		}
	}
	return &Program{Inputs: p.Inputs, Stages: stages}
}

// A blockedLinear computes the outputs of a [Linear] stage in blocks.
type blockedLinear struct {
	*Linear
	leftShift int                    // of every input, so that every term is a right shift
	blocks    [][]kernel.ShiftColumn // each has a column for every input that one of its outputs reads
}

func newBlockedLinear(stage *Linear) *blockedLinear {
	l := &blockedLinear{Linear: stage}
	for _, c := range stage.columns {
		l.leftShift = max(l.leftShift, int(c.maxShift))
	}
	columnIndexes := make([]int, stage.Inputs) // valid only if that column of the block has the input
	for rows := range slices.Chunk(stage.Rows, kernel.ShiftColumnLength) {
		var columns []kernel.ShiftColumn
		for output, terms := range rows {
			for _, t := range terms {
				index := &columnIndexes[t.Input]
				if *index >= len(columns) || columns[*index].Input != t.Input {
					*index, columns = len(columns), append(columns, kernel.ShiftColumn{Input: t.Input})
				}
				columns[*index].SetTerm(output, l.leftShift-int(t.Shift), t.IsNegative)
			}
		}
		l.blocks = append(l.blocks, columns)
	}
	return l
}

// Run implements [Stage].
func (l *blockedLinear) Run(y, x []int32) {
	var sums [kernel.ShiftColumnLength]int32
	for i, columns := range l.blocks {
		kernel.SumShiftColumns(&sums, x, columns, l.leftShift)
		copy(y[i*len(sums):len(l.Rows)], sums[:])
	}
	l.saturate(y)
}
