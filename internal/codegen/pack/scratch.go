package pack

import (
	"github.com/mmp/mmp/internal/codegen/stream"
	"github.com/mmp/mmp/internal/ir"
)

// A ScheduledStep is a [stream.Step] with the layout of its constants and its values.
type ScheduledStep struct {
	*stream.Step
	Padding *Stage // nil if the step has none
	Stages  []*Stage

	// These are offsets in the scratch array: of the inputs of Stages, unless the step is unbuffered,
	// and of its output frame. That of a last step is the frame's offset among the features.
	InputOffset, OutputOffset int
}

// A scratchAllocator gives each array of a chain an offset from base on, apart from the previous one.
type scratchAllocator struct {
	base, start, end int // start and end are those of the previous array
	size             *int
}

func (a *scratchAllocator) allocate(length int) int {
	if a.base+length <= a.start {
		a.start = a.base
	} else {
		a.start = max(a.end, a.base)
	}
	a.end = a.start + length
	*a.size = max(*a.size, a.end)
	return a.start
}

// allocateStep places the values of a step. Its output frame is at outputOffset, unless that is negative.
func (a *scratchAllocator) allocateStep(s *ScheduledStep, outputOffset int) {
	allocate := func(length int, isOutput bool) int {
		if s.OutputOffset = outputOffset; !isOutput || outputOffset < 0 {
			s.OutputOffset = a.allocate(length)
		}
		return s.OutputOffset
	}
	if s.Buffering != stream.Unbuffered {
		a.start, a.end = 0, 0 // the input frame is in the buffer
		s.InputOffset = allocate(len(s.Domain.Lo), len(s.Stages) == 0)
	}
	for i, stage := range s.Stages {
		stage.ScratchOffset = allocate(stage.Outputs(), i == len(s.Stages)-1)
	}
}

// ScheduleStream lays out the scratch array for the program of a signal. It does nothing if schedule is nil.
//
// While a sample passes down a branch, the array starts with the frames that steps read again.
// At the end of a window, it starts with the features, unless the window has them.
func (p *Program) ScheduleStream(schedule *stream.Schedule) {
	if schedule == nil {
		return
	}
	if p.Schedule, p.ScratchSize = schedule, 0; !schedule.IsSequential() {
		p.ScratchSize = len(schedule.Features.Lo)
	}
	p.listScheduledSteps()
	finish, featureOffset := scratchAllocator{base: p.ScratchSize, size: &p.ScratchSize}, 0
	for _, steps := range schedule.Branches {
		feed := scratchAllocator{size: &p.ScratchSize}
		for _, step := range steps {
			if step.RereadsFrame() {
				feed.base += step.CountChannels()
			}
		}
		p.ScratchSize = max(p.ScratchSize, feed.base)
		nextOffset := 0
		for i, step := range steps {
			s := &p.Steps[step.Number]
			if s.Padding != nil {
				s.Padding.ScratchOffset = feed.allocate(step.CountChannels())
			}
			switch {
			case step.IsLast:
				finish.allocateStep(s, featureOffset)
				featureOffset += step.CountOutputs(step.CountChannels())
			case steps[i+1].RereadsFrame():
				feed.allocateStep(s, nextOffset)
				nextOffset += steps[i+1].CountChannels()
			default:
				feed.allocateStep(s, -1)
			}
		}
	}
	head := scratchAllocator{end: finish.base, size: &p.ScratchSize}
	for i := 1; i < len(p.Stages)-1; i++ {
		p.Stages[i].ScratchOffset = head.allocate(p.Stages[i].Outputs())
	}
}

// listScheduledSteps sets p.Steps. A step of the schedule has the stages of one or more of the program's.
func (p *Program) listScheduledSteps() {
	sources := map[*ir.Step]*stream.Step{}
	for _, steps := range p.Schedule.Branches {
		for _, step := range steps {
			sources[step.Source] = step
		}
	}
	for _, branch := range p.Stages[0].Branches {
		for _, packed := range branch {
			if step := sources[packed.Step]; step != nil {
				p.Steps = append(p.Steps, ScheduledStep{Step: step, Padding: packed.Padding})
			}
			last := &p.Steps[len(p.Steps)-1]
			last.Stages = append(last.Stages, packed.Stages...)
		}
	}
}
