package ir

import (
	"fmt"

	"github.com/mmp/mmp/internal/kernel"
)

const (
	// vectorLength is the multiple to which a row's length is rounded, so that its loop has no tail.
	// The extra elements have arbitrary values, on which no output depends.
	vectorLength = 8

	// cacheLineLength is the multiple to which allocations are rounded, so that loads are aligned.
	cacheLineLength = 16

	// maxChunkRows is the number of rows that a layer reads at a time. With BlockLength elements of
	// each, they fill three quarters of an L1 cache of 32 KB.
	maxChunkRows = 96
)

// A span is the indexes from start up to end.
type span struct{ start, end int }

// A planner builds a [schedule].
type planner struct {
	isBox      bool
	operations []operation
	tableSize  int
	live       span // the part of the table that may still be read

	// The current values are the outputs of the stages so far. Position t of value j is at starts[j] + t.
	starts []int
	length int // the number of positions

	// features, if it is not nil, replaces starts: the current values are not stored yet.
	features []feature
}

func (b *planner) finish() *schedule {
	b.storeFeatures()
	return &schedule{operations: b.operations, outputs: b.starts, tableSize: b.tableSize, isBox: b.isBox}
}

// getRowLength returns the number of elements that an operation computes in each row.
func (b *planner) getRowLength() int {
	if b.length == 1 {
		return 1
	}
	return kernel.RoundUp(b.length, vectorLength)
}

// An allocation is a list of rows, and the part of the table that contains them.
type allocation struct {
	starts []int
	span
}

// allocateRows returns count rows that overlap no live one.
func (b *planner) allocateRows(count, length int) allocation {
	const cacheSetPeriod = 256 // rows that are a multiple of it apart compete for a few cache sets
	if length%cacheSetPeriod == 0 {
		length += cacheLineLength
	}
	size := kernel.RoundUp(count*length, cacheLineLength)
	start := b.live.start - size
	if start < 0 {
		start = b.live.end
	}
	b.live = span{min(b.live.start, start), max(b.live.end, start+size)}
	b.tableSize = max(b.tableSize, b.live.end+vectorLength)
	return allocation{listMultiples(start, count, length), span{start, start + size}}
}

// listMultiples returns first + i·step for each i below count.
func listMultiples(first, count, step int) []int {
	multiples := make([]int, count)
	for i := range multiples {
		multiples[i] = first + i*step
	}
	return multiples
}

// setValues makes rows the current values, and frees all other rows.
func (b *planner) setValues(rows allocation) {
	b.starts, b.live, b.features = rows.starts, rows.span, nil
}

// appendOperation appends an operation that calls compute for each table. To compute one bound
// of a box, table has the same bound of the inputs, and opposite has the other.
func (b *planner) appendOperation(compute func(table, opposite []int32)) {
	isBox := b.isBox
	b.operations = append(b.operations, func(tables *tablePair) {
		if compute(tables[0], tables[1]); isBox {
			compute(tables[1], tables[0])
		}
	})
}

// appendRows appends an operation that calls compute for each of count new values.
func (b *planner) appendRows(count int, compute func(i int, row, table []int32)) {
	length := b.getRowLength()
	rows := b.allocateRows(count, length)
	b.appendOperation(func(table, _ []int32) {
		for i, start := range rows.starts {
			compute(i, table[start:][:length], table)
		}
	})
	b.setValues(rows)
}

func (b *planner) appendClamps(list *kernel.ClampList) {
	length := b.getRowLength()
	b.appendOperation(func(table, _ []int32) { list.Run(table, length) })
}

func (b *planner) appendReductions(list *kernel.ReductionList) {
	length := b.getRowLength()
	b.appendOperation(func(table, opposite []int32) { list.Run(table, opposite, length) })
}

// appendStages appends the operations of stages whose inputs are always in x, and returns the range of their outputs.
func (b *planner) appendStages(stages []Stage, x Box) Box {
	for len(stages) > 0 {
		stageCount := 1
		switch stage := stages[0].(type) {
		case *Encode:
			b.appendEncode(stage, x)
		case *Pool:
			b.appendPool(stage, x)
		case *Logarithm:
			b.appendLogarithm(stage)
		case *Reduce:
			b.appendReduce(stage)
		case *Linear:
			next := newIdentity(stage.Outputs())
			if len(stages) > 1 && isFusable(stages[1], stage.Outputs()) {
				next, stageCount = stages[1].(*Reduce), 2
			}
			b.appendLinear(stage, next, x)
		default:
			panic(fmt.Sprintf("ir: the planner has no case for a stage of type %T", stage))
		}
		x, stages = PropagateBounds(x, stages[:stageCount]...), stages[stageCount:]
	}
	return x
}

func (b *planner) appendLogarithm(stage *Logarithm) {
	b.storeFeatures()
	inputs, length := b.starts, b.length
	copyCount := stage.Outputs() - len(inputs)
	b.appendRows(stage.Outputs(), func(i int, row, table []int32) {
		if j := i - copyCount; j >= 0 {
			stage.evaluate(row[:length], table[inputs[j]:], j)
		} else {
			kernel.ShiftRight(row, table[inputs[i]:], stage.CopyShift)
		}
	})
}
