package ir

import (
	"math"
	"reflect"
	"slices"
	"sync"
)

// A Program is a sequence of stages, each of which reads the outputs of the previous one.
type Program struct {
	Inputs int
	Stages []Stage

	buffers sync.Pool // of *[2][]int32, which the stages of Run write alternately

	planOnce sync.Once // the stages must not change after the first call of GetPlan
	plan     *Plan
}

// Outputs returns the number of outputs of the last stage.
func (p *Program) Outputs() int { return p.Stages[len(p.Stages)-1].Outputs() }

// Run overwrites out with the outputs for in. It is safe for concurrent use.
func (p *Program) Run(out, in []int32) {
	buffers, ok := p.buffers.Get().(*[2][]int32)
	if !ok {
		buffers = new([2][]int32)
	}
	defer p.buffers.Put(buffers)
	last := len(p.Stages) - 1
	for i, stage := range p.Stages[:last] {
		width := stage.Outputs()
		if len(buffers[i%2]) < width {
			buffers[i%2] = make([]int32, width)
		}
		y := buffers[i%2][:width]
		stage.Run(y, in)
		in = y
	}
	p.Stages[last].Run(out, in)
}

// GetPlan returns the vectorized form of the program, for batches of rows.
func (p *Program) GetPlan() *Plan {
	p.planOnce.Do(func() { p.plan = NewPlan(p.Domain(), p.Stages...) })
	return p.plan
}

// Domain returns the box of all inputs: any int32 is valid, [Missing] included.
func (p *Program) Domain() Box { return newDomain(p.Inputs) }

func newDomain(inputs int) Box {
	return Box{slices.Repeat([]int32{Missing}, inputs), slices.Repeat([]int32{math.MaxInt32}, inputs)}
}

// Equal reports whether p and other have the same stages and constants.
func (p *Program) Equal(other *Program) bool {
	return p.Inputs == other.Inputs && slices.EqualFunc(p.Stages, other.Stages, func(a, b Stage) bool {
		return reflect.DeepEqual(omitPlan(a), omitPlan(b))
	})
}

// omitPlan returns a stage without what running it has cached.
func omitPlan(stage Stage) Stage {
	if s, ok := stage.(*Stream); ok {
		return &Stream{Length: s.Length, Channels: s.Channels, Branches: s.Branches}
	}
	return stage
}

// ComputeRanges returns the range of each stage's outputs over the whole [Program.Domain].
// [Box.BitWidth] then gives the width of every value in the program.
func (p *Program) ComputeRanges() []Box {
	ranges, x := make([]Box, len(p.Stages)), p.Domain()
	for i, stage := range p.Stages {
		x = PropagateBounds(x, stage)
		ranges[i] = x
	}
	return ranges
}

// A Handle lets a public type carry a Program without exposing it. The type embeds the Handle under
// an unexported alias, which adds no exported field or method, and this module calls [Unwrap].
type Handle struct{ program *Program }

// NewHandle returns a handle to program.
func NewHandle(program *Program) Handle { return Handle{program} }

func (h Handle) getProgram() *Program { return h.program }

// Unwrap returns the program of a value that embeds a [Handle].
func Unwrap(owner interface{ getProgram() *Program }) *Program { return owner.getProgram() }
