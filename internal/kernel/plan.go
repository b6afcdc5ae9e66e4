package kernel

import (
	"fmt"
	"math"
)

// A Plan is a list of steps that compute a float32 network for a few rows at a time.
//
// All values of a row are columns of one [Frame]. Each Add method appends a step that reads
// existing columns, and returns the first of the consecutive new columns that it writes. It panics
// on any other column, so the assembly needs no bounds checks. A step stores whole vectors, and the
// next one overwrites the excess. A row's results do not depend on the other rows.
type Plan struct {
	steps                   []Step
	columnCount, chainCount int
	maxTermCount            int     // of a dense step that lists its nonzero terms
	productBounds           []int32 // the first column and the end of each dense step, in turn
}

// A Step computes its columns for each row of a frame.
type Step interface{ Run(f *Frame) }

const (
	// ZeroColumn is 0 in every row.
	ZeroColumn = 0
	// InputColumn is the first column that the caller writes. A vector that ends at any
	// column from here on starts within the row.
	InputColumn = 16
	// framePadding is the maximum number of values that a step accesses after the last column.
	framePadding = wordColumns
)

// NewPlan returns a plan without steps, for rows of inputCount values.
func NewPlan(inputCount int) *Plan { return &Plan{columnCount: InputColumn + inputCount} }

// getGroupSize returns the number of floats that the steps process as a unit: one vector, or two on NEON.
func getGroupSize() int {
	if path >= pathAVX512 {
		return 16
	}
	return minGroupSize
}

// minGroupSize is the size of a group on every path but AVX-512, and so in the portable references.
const minGroupSize = 8

// CountColumns returns the number of columns so far, which is the index of the next one.
func (p *Plan) CountColumns() int { return p.columnCount }

// Steps returns the steps in order.
func (p *Plan) Steps() []Step { return p.steps }

// AddStep appends a step that writes the next count columns.
func (p *Plan) AddStep(s Step, count int) (first int) {
	p.steps = append(p.steps, s)
	return p.allocate(count)
}

func (p *Plan) allocate(count int) (first int) {
	first, p.columnCount = p.columnCount, p.columnCount+count
	return first
}

func (p *Plan) checkColumn(column int) int32 {
	if column < 0 || column >= min(p.columnCount, math.MaxInt32) {
		panic(fmt.Sprintf("kernel: column %d in a plan with %d columns", column, p.columnCount))
	}
	return int32(column)
}

// getOpenStep returns the last step if it is a *T, and otherwise appends an empty one.
func getOpenStep[T any, P interface {
	*T
	Step
}](p *Plan) P {
	if len(p.steps) > 0 {
		if last, ok := p.steps[len(p.steps)-1].(P); ok {
			return last
		}
	}
	s := P(new(T))
	p.steps = append(p.steps, s)
	return s
}

// A Frame is the memory in which one goroutine runs a plan.
type Frame struct {
	steps                      []Step
	values                     []float32
	rowCount, capacity, stride int

	locations  []location // for each row, one for each chain
	chainCount int
	terms      []denseTerm
}

func (p *Plan) getStride() int { return ComputeStride(p.columnCount + framePadding) }

// CountFrameRows returns the number of rows in a frame: as many as keep the columns
// between a step and its readers in the second-level cache.
func (p *Plan) CountFrameRows() int {
	const maxRows, maxValues = 8 * denseTileRows, 1 << 17
	return min(RoundUp(max(maxValues/p.getStride(), 1), denseTileRows), maxRows)
}

// NewFrame returns a frame for the steps that have been added.
func (p *Plan) NewFrame() *Frame {
	f := &Frame{steps: p.steps, capacity: p.CountFrameRows(), stride: p.getStride(), chainCount: p.chainCount}
	f.values = GrowAligned(new([]float32), f.capacity*f.stride)
	f.locations, f.terms = make([]location, f.capacity*p.chainCount), make([]denseTerm, p.maxTermCount)
	return f
}

// Run runs the steps on the first rowCount rows, whose inputs the caller has written.
func (f *Frame) Run(rowCount int) {
	if rowCount < 1 || rowCount > f.capacity {
		panic(fmt.Sprintf("kernel: %d rows in a frame of %d", rowCount, f.capacity))
	}
	f.rowCount = rowCount
	for _, s := range f.steps {
		s.Run(f)
	}
}

// Rows returns the number of rows that are being run.
func (f *Frame) Rows() int { return f.rowCount }

// Row returns all columns of a row.
func (f *Frame) Row(row int) []float32 { return f.values[row*f.stride:][:f.stride] }

// ViewColumns returns count columns from first on, of the rows that are being run.
func (f *Frame) ViewColumns(first, count int) Mat[float32] {
	return Mat[float32]{f.values[first:], f.rowCount, count, f.stride, 1}
}

// A ColumnRamp is the function min(max(Scale·x + Shift, Lo), Hi) of the column Input. It rounds as [Ramp] does.
type ColumnRamp struct {
	Input                int
	Scale, Shift, Lo, Hi float32
}

func evaluateRamp(x, scale, shift, lo, hi float32) float32 {
	return min(max(float32(x*scale)+shift, lo), hi)
}

// A rampStep computes runs of ramps whose inputs are consecutive.
type rampStep struct {
	runs       []rampRun
	parameters []float32 // for each run, a group each of scales, shifts, lower and upper bounds
}

type rampRun struct{ input, output int32 }

// AddRamps adds a column for each ramp. Ramps with consecutive inputs share a vector.
func (p *Plan) AddRamps(ramps []ColumnRamp) (first int) {
	size, lane := getGroupSize(), 0
	for i, r := range ramps {
		s, input := getOpenStep[rampStep](p), p.checkColumn(r.Input)
		if lane++; i == 0 || lane == size || r.Input != ramps[i-1].Input+1 {
			s.runs, lane = append(s.runs, rampRun{input, int32(p.columnCount + i)}), 0
			s.parameters = append(s.parameters, make([]float32, 4*size)...)
		}
		parameters := s.parameters[len(s.parameters)-4*size+lane:]
		parameters[0], parameters[size], parameters[2*size], parameters[3*size] = r.Scale, r.Shift, r.Lo, r.Hi
	}
	return p.allocate(len(ramps))
}

func (s *rampStep) Run(f *Frame) { applyRampRuns(f.values, s.runs, s.parameters, f.rowCount, f.stride) }

func applyRampRunsGo(x []float32, runs []rampRun, parameters []float32, rows, stride int) {
	size := getGroupSize()
	for i, run := range runs {
		count, p := size, parameters[4*size*i:]
		if i+1 < len(runs) {
			count = int(runs[i+1].output - run.output)
		}
		for row := range rows {
			out := x[row*stride+int(run.output):]
			for j, input := range x[row*stride+int(run.input):][:count] {
				out[j] = evaluateRamp(input, p[j], p[size+j], p[2*size+j], p[3*size+j])
			}
		}
	}
}
