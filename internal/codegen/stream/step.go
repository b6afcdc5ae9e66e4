package stream

import (
	"fmt"
	"slices"

	"github.com/mmp/mmp/internal/codegen/machine"
	"github.com/mmp/mmp/internal/ir"
)

// A Buffering is how a step keeps its input frames until its window is complete.
type Buffering string

// The kinds of buffering.
const (
	// Unbuffered runs the stages on each sample.
	Unbuffered Buffering = ""

	// A DelayLine stores channel c of a frame at line[column + c·extent], and then increments the
	// column. Each value so replaces the oldest of the next channel, and the last extent frames are
	// always at line[column − extent], in the order of a patch, without being moved. Only when the
	// column reaches the end of the line's Slack are the values moved back to its start.
	DelayLine Buffering = "delay line"

	// Accumulators hold the reductions of the frames so far, for windows that do not overlap.
	Accumulators Buffering = "accumulators"
)

// The counters of a step, which are 0 at the start of a window.
const (
	Phase  = iota // the frames since the first tap of the next position; negative before that tap
	Column        // of a delay line; code for a chip counts it in bytes
	Index         // of the frame, with the padding
	counterCount
)

// A Step is an [ir.Step], with the stages of the pointwise steps after it appended to its own.
type Step struct {
	ir.Step
	Source *ir.Step

	Frame  ir.Box // the range of an input frame, padding included
	Length int    // input frames, without the padding
	Domain ir.Box // the range of the inputs of Stages

	// IsLast marks the last step of a branch. It keeps its one position until the window ends.
	IsLast bool

	Buffering Buffering
	Slack     int // the columns of a delay line beyond the window's extent

	Number int // among the steps of all branches

	// The location of its state, unless it is Unbuffered.
	FirstCounter              int     // in Schedule.Counters
	Member                    *Member // that contains the buffer
	BufferIndex, BufferLength int
}

func isPointwise(s *ir.Step) bool {
	return s.Size == 1 && s.Stride == 1 && s.Before+s.After == 0 && len(s.Reductions) == 0
}

// listSteps returns the steps of a branch, whose input is length frames in the range frame.
func listSteps(branch ir.Branch, frame ir.Box, length int) (steps []*Step) {
	for i := range branch {
		source := &branch[i]
		domain := source.ComputeStageDomain(frame)
		if i > 0 && isPointwise(source) {
			previous := steps[len(steps)-1]
			previous.Stages = slices.Concat(previous.Stages, source.Stages)
		} else {
			padded := (&ir.Step{Size: 1, Padding: source.Padding}).ComputeStageDomain(frame)
			steps = append(steps, &Step{Step: *source, Source: source, Frame: padded, Length: length, Domain: domain})
		}
		frame, length = ir.PropagateBounds(domain, source.Stages...), source.CountPositions(length)
	}
	steps[len(steps)-1].IsLast = true
	for _, step := range steps {
		step.chooseBuffering()
	}
	return steps
}

// A delay line has a column of slack for every slackDivisor values, and at least minSlack. Moving
// its values back then takes at most slackDivisor copies for each frame.
const slackDivisor, minSlack = 16, 15

func (s *Step) chooseBuffering() {
	if s.Size == 1 {
		s.Dilation = 1
	}
	if s.CountPositions(s.Length) == 1 && !isPointwise(&s.Step) {
		s.Stride = max(s.Stride, s.GetExtent())
	}
	switch {
	case isPointwise(&s.Step) && !s.IsLast:
		s.Buffering = Unbuffered
	case len(s.Reductions) > 0 && s.Dilation == 1 && s.Stride >= s.Size:
		s.Buffering = Accumulators
	case s.IsLast:
		s.Buffering = DelayLine
	default:
		s.Buffering = DelayLine
		s.Slack = min(s.CountPaddedFrames()-s.GetExtent(), max(minSlack, s.CountChannels()*s.GetExtent()/slackDivisor))
	}
}

func (s *Step) describeBuffer() (element machine.Type, length int) {
	if s.Buffering == Accumulators {
		return ChooseElement(s.Domain), len(s.Domain.Lo)
	}
	return ChooseElement(s.Frame), s.CountChannels()*s.GetExtent() + s.Slack
}

// ChooseElement returns the narrowest type that stores 0 and every value in box.
func ChooseElement(box ir.Box) machine.Type {
	return machine.ChooseStoredType(int64(slices.Min(append([]int32{0}, box.Lo...))), int64(slices.Max(append([]int32{0}, box.Hi...))))
}

// CountChannels returns the width of an input frame.
func (s *Step) CountChannels() int { return len(s.Frame.Lo) }

// CountPaddedFrames returns the number of input frames in a window, with the padding.
func (s *Step) CountPaddedFrames() int { return s.Before + s.Length + s.After }

// CountColumns returns the column at which a delay line is full, or 0 for any other buffering.
func (s *Step) CountColumns() int {
	if s.Buffering != DelayLine {
		return 0
	}
	return s.GetExtent() + s.Slack
}

// IsPadded reports whether the step repeats for frames of padding.
func (s *Step) IsPadded() bool { return s.Before+s.After > 0 }

// RereadsFrame reports whether the step reads an input frame after later steps have run, so that
// the frame cannot share memory with their values.
func (s *Step) RereadsFrame() bool {
	return s.Before >= s.GetExtent() || s.After > 0 && s.Padding == nil
}

// Describe returns a sentence about the step's window, with no final period.
func (s *Step) Describe() string {
	if s.Buffering == Unbuffered {
		return "Each sample"
	}
	text := fmt.Sprintf("A window of %d frames of %d channels", s.Size, s.CountChannels())
	if s.Dilation > 1 {
		text += fmt.Sprintf(", %d apart", s.Dilation)
	}
	if s.Stride > 1 && !s.IsLast {
		text += fmt.Sprintf(", with a stride of %d", s.Stride)
	}
	if s.IsPadded() {
		text += fmt.Sprintf(", padded by %d and %d", s.Before, s.After)
	}
	return text
}
