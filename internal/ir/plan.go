package ir

// A plan runs each stage on many positions at once: the rows of a batch, or the frames of a signal.
// All values are in one table. It has a row for each value of a stage, with an element for each
// position, so every loop is over contiguous elements. The plan_*.go files translate the stages.

import (
	"fmt"
	"sync"

	"github.com/mmp/mmp/internal/kernel"
)

// BlockLength is the number of examples that a [Plan] computes at once.
const BlockLength = 64

// minBlockLength is the number of examples below which computing them one at a time is faster than a whole block.
const minBlockLength = 12

// A Plan is a sequence of stages in vectorized form. Its results equal theirs bit for bit. Its
// methods take matrices with a row for each example, and any strides. It is safe for concurrent use.
type Plan struct {
	program       Program
	getRowProgram func() *Program
	schedules     [2]func() *schedule // for points and for boxes; nil if the first stage is a Stream
}

// NewPlan returns the plan of at least one stage that [Check] has verified for inputs in domain.
func NewPlan(domain Box, stages ...Stage) *Plan {
	p := &Plan{program: Program{Inputs: len(domain.Lo), Stages: stages}}
	p.getRowProgram = sync.OnceValue(func() *Program { return newRowProgram(&p.program) })
	if _, isStream := stages[0].(*Stream); isStream {
		return p // which is vectorized over the frames of one example
	}
	for i := range p.schedules {
		p.schedules[i] = sync.OnceValue(func() *schedule {
			b := &planner{isBox: i == 1, length: BlockLength}
			b.setValues(b.allocateRows(len(domain.Lo), BlockLength))
			b.appendStages(stages, domain)
			return b.finish()
		})
	}
	return p
}

// RunRow overwrites out with the outputs for the one example in.
func (p *Plan) RunRow(out, in []int32) { p.getRowProgram().Run(out, in) }

// Run overwrites each row of out with the outputs for that row of in.
func (p *Plan) Run(out, in kernel.Mat[int32]) {
	p.run([]kernel.Mat[int32]{out}, []kernel.Mat[int32]{in})
}

// ComputeBounds overwrites each row of lower and upper with the result of [PropagateBounds] for
// the box in that row of lo and hi.
func (p *Plan) ComputeBounds(lower, upper, lo, hi kernel.Mat[int32]) {
	p.run([]kernel.Mat[int32]{lower, upper}, []kernel.Mat[int32]{lo, hi})
}

// run takes one matrix of each for points, and two for boxes.
func (p *Plan) run(ys, xs []kernel.Mat[int32]) {
	rowCount := xs[0].Rows
	for side, x := range xs {
		if y := ys[side]; x.Rows != rowCount || y.Rows != rowCount || x.Cols != p.program.Inputs || y.Cols != p.program.Outputs() {
			panic(fmt.Sprintf("ir: %d×%d inputs and %d×%d outputs, expected %d×%d and %[5]d×%[7]d", x.Rows, x.Cols, y.Rows, y.Cols, rowCount, p.program.Inputs, p.program.Outputs()))
		}
	}
	first := 0
	for getSchedule := p.schedules[len(xs)-1]; getSchedule != nil && rowCount-first >= minBlockLength; first += BlockLength {
		s, length := getSchedule(), min(BlockLength, rowCount-first)
		tables := s.getTables()
		for side, x := range xs {
			for j := range x.Cols {
				copyStrided(tables[side][j*BlockLength:], 1, x.Data[first*x.RowStride+j*x.ColStride:], x.RowStride, length)
			}
		}
		s.run(tables)
		for side, y := range ys {
			for k, start := range s.outputs {
				copyStrided(y.Data[first*y.RowStride+k*y.ColStride:], y.RowStride, tables[side][start:], 1, length)
			}
		}
		s.tables.Put(tables)
	}
	if first < rowCount {
		p.runEachRow(ys, xs, first)
	}
}

// runEachRow computes the rows from first on, one at a time.
func (p *Plan) runEachRow(ys, xs []kernel.Mat[int32], first int) {
	in, out := NewBox(xs[0].Cols), NewBox(ys[0].Cols)
	for row := first; row < xs[0].Rows; row++ {
		for side, x := range xs {
			copyStrided([...][]int32{in.Lo, in.Hi}[side], 1, x.Data[min(row*x.RowStride, len(x.Data)):], x.ColStride, x.Cols)
		}
		if len(xs) == 1 {
			p.RunRow(out.Lo, in.Lo)
		} else {
			out = PropagateBounds(in, p.program.Stages...)
		}
		for side, y := range ys {
			copyStrided(y.Data[min(row*y.RowStride, len(y.Data)):], y.ColStride, [...][]int32{out.Lo, out.Hi}[side], 1, y.Cols)
		}
	}
}

func copyStrided(y []int32, yStride int, x []int32, xStride, count int) {
	if yStride == 1 && xStride == 1 {
		copy(y[:count], x[:count])
		return
	}
	for i := range count {
		y[i*yStride] = x[i*xStride]
	}
}

// A tablePair has the tables of the lower and the upper bounds of boxes. For points the two are the same.
type tablePair [2][]int32

// An operation computes some rows of the tables from others.
type operation func(tables *tablePair)

// A schedule is a list of operations on a table whose first elements are the inputs.
type schedule struct {
	operations []operation
	outputs    []int // the start of each one's row
	tableSize  int
	isBox      bool
	tables     sync.Pool // of *tablePair
}

// getTables returns tables with stale values, which the caller puts back in s.tables.
func (s *schedule) getTables() *tablePair {
	if tables, ok := s.tables.Get().(*tablePair); ok {
		return tables
	}
	table := make([]int32, s.tableSize)
	if s.isBox {
		return &tablePair{table, make([]int32, s.tableSize)}
	}
	return &tablePair{table, table}
}

func (s *schedule) run(tables *tablePair) {
	for _, operation := range s.operations {
		operation(tables)
	}
}
