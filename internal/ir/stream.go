package ir

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// A Stream reads a window of Length samples with Channels values each, sample by sample. Each
// branch reduces the window to one frame, and the outputs are those frames, in order.
//
// It is the first stage of the program of a signal, and occurs nowhere else. A generator may
// compute each frame as soon as its inputs have arrived, and so need not store the window.
type Stream struct {
	Length, Channels int
	Branches         []Branch

	plans streamPlans // the fields above must not change after the first Run
}

// A Branch is a sequence of steps, each of which reads the frames of the previous one.
type Branch []Step

// A Step maps a sequence of frames to another. It pads the sequence, slides a window over it for as
// long as the window fits, and runs Stages at each position.
type Step struct {
	// Before and After frames are added at the ends. They equal Padding or, if that is nil, the
	// first and the last frame.
	Before, After int
	Padding       []int32

	// The window has Size taps, Dilation frames apart, and moves by Stride frames. All are >= 1.
	Size, Stride, Dilation int

	// Without Reductions, the stages read a patch: every tap of channel 0, oldest first, then every
	// tap of channel 1, and so on. Otherwise they read the result of each reduction for every channel.
	Reductions []Reduction

	Stages []Stage // may be empty; none is a Stream or a Pool, or an Encode of categories or flags
}

// A Reduction combines tap>>RightShift over the taps of one channel.
type Reduction struct {
	Kind       ReductionKind
	RightShift int
}

// A ReductionKind is the operation of a [Reduction].
type ReductionKind int

// The kinds of reduction.
const (
	Sum ReductionKind = iota
	Min
	Max
)

// GetExtent returns the number of frames from the first tap of the window to its last, inclusive.
func (s *Step) GetExtent() int { return (s.Size-1)*s.Dilation + 1 }

// CountPositions returns the number of output frames for length input frames.
func (s *Step) CountPositions(length int) int {
	return (s.Before+length+s.After-s.GetExtent())/s.Stride + 1
}

// CountStageInputs returns the number of values that Stages read, for input frames of the given width.
func (s *Step) CountStageInputs(channels int) int {
	return channels * cmp.Or(len(s.Reductions), s.Size)
}

// CountOutputs returns the width of an output frame, for input frames of the given width.
func (s *Step) CountOutputs(channels int) int {
	if len(s.Stages) == 0 {
		return s.CountStageInputs(channels)
	}
	return s.Stages[len(s.Stages)-1].Outputs()
}

// ComputeStageDomain returns the range of the inputs of Stages at any position, where frame is the
// range of every input frame.
func (s *Step) ComputeStageDomain(frame Box) Box {
	frame = s.includePadding(frame)
	return Box{s.gatherEqualTaps(frame.Lo), s.gatherEqualTaps(frame.Hi)}
}

// gatherEqualTaps returns the inputs of Stages where every tap is frame. Each is nondecreasing in every tap.
func (s *Step) gatherEqualTaps(frame []int32) []int32 {
	y := make([]int32, 0, s.CountStageInputs(len(frame)))
	for i := 0; len(s.Reductions) == 0 && i < cap(y); i++ {
		y = append(y, frame[i/s.Size])
	}
	for _, r := range s.Reductions {
		for _, v := range frame {
			if v >>= r.RightShift; r.Kind == Sum {
				v *= int32(s.Size)
			}
			y = append(y, v)
		}
	}
	return y
}

// computeFrameRange returns the range of every output frame, where frame is that of every input frame.
func (s *Step) computeFrameRange(frame Box) Box {
	return PropagateBounds(s.ComputeStageDomain(frame), s.Stages...)
}

func (s *Step) includePadding(frame Box) Box {
	frame = Box{slices.Clone(frame.Lo), slices.Clone(frame.Hi)}
	for c, v := range s.Padding {
		frame.Lo[c], frame.Hi[c] = min(frame.Lo[c], v), max(frame.Hi[c], v)
	}
	return frame
}

// check returns an error unless the step is valid for length frames in the range frame.
func (s *Step) check(frame Box, length int) error {
	const maxCount = 1 << 22
	if min(s.Size, s.Stride, s.Dilation) < 1 || min(s.Before, s.After) < 0 || max(s.Size, s.Stride, s.Dilation, s.Before, s.After) > maxCount || s.GetExtent() > s.Before+length+s.After {
		return fmt.Errorf("a window of Size %d, Stride %d and Dilation %d does not fit in %d+%d+%d frames", s.Size, s.Stride, s.Dilation, s.Before, length, s.After)
	}
	if s.Padding != nil && len(s.Padding) != len(frame.Lo) {
		return fmt.Errorf("the Padding has %d values, expected %d", len(s.Padding), len(frame.Lo))
	}
	padded := s.includePadding(frame)
	for _, r := range s.Reductions {
		err := cmp.Or(checkRange("a reduction's Kind", int(r.Kind), int(Sum), int(Max)), checkRange("RightShift", r.RightShift, 0, maxShift))
		for c := 0; err == nil && r.Kind == Sum && c < len(frame.Lo); c++ {
			err = checkRange("the magnitude of a sum", -(-padded.Magnitude(c)>>r.RightShift)*int64(s.Size), 0, 1<<MaxMagnitudeBits)
		}
		if err != nil {
			return err
		}
	}
	x := s.ComputeStageDomain(frame)
	for i, stage := range s.Stages {
		switch stage := stage.(type) {
		case *Stream, *Pool:
			return fmt.Errorf("stage %d: a step cannot contain a %T", i, stage)
		case *Encode:
			if len(stage.Groups) == 0 || slices.ContainsFunc(stage.Groups, func(g Group) bool { return g.Kind != Scaled && g.Kind != Ramps }) {
				return fmt.Errorf("stage %d: an Encode in a step needs at least 1 group, and only Scaled and Ramps groups", i)
			}
		}
		if err := stage.check(x); err != nil {
			return fmt.Errorf("stage %d (%T): %w", i, stage, err)
		}
		x = PropagateBounds(x, stage)
	}
	return nil
}

// countOutputs returns the width of the branch's last frame.
func (b Branch) countOutputs(channels int) int {
	for i := range b {
		channels = b[i].CountOutputs(channels)
	}
	return channels
}

// Outputs implements [Stage].
func (s *Stream) Outputs() (count int) {
	for _, branch := range s.Branches {
		count += branch.countOutputs(s.Channels)
	}
	return count
}

// Run implements [Stage].
func (s *Stream) Run(y, x []int32) { s.runPlans([][]int32{y}, [][]int32{x}) }

// ComputeBounds implements [Stage]. For the domain of a program, it bounds one frame of each step.
func (s *Stream) ComputeBounds(y, x Box) {
	if slices.Max(x.Lo) != Missing || slices.Min(x.Hi) != math.MaxInt32 {
		s.runPlans([][]int32{y.Lo, y.Hi}, [][]int32{x.Lo, x.Hi})
		return
	}
	for _, branch := range s.Branches {
		frame := newDomain(s.Channels)
		for i := range branch {
			frame = branch[i].computeFrameRange(frame)
		}
		y = Box{y.Lo[copy(y.Lo, frame.Lo):], y.Hi[copy(y.Hi, frame.Hi):]}
	}
}

func (s *Stream) check(x Box) error {
	if min(s.Length, s.Channels) < 1 || s.Length*s.Channels != len(x.Lo) {
		return fmt.Errorf("it takes %d samples of %d channels, but is given %d inputs", s.Length, s.Channels, len(x.Lo))
	}
	if len(s.Branches) == 0 {
		return errors.New("it has no branches")
	}
	sample := Box{slices.Clone(x.Lo[:s.Channels]), slices.Clone(x.Hi[:s.Channels])}
	for j := range x.Lo {
		c := j % s.Channels
		sample.Lo[c], sample.Hi[c] = min(sample.Lo[c], x.Lo[j]), max(sample.Hi[c], x.Hi[j])
	}
	for b, branch := range s.Branches {
		frame, length := sample, s.Length
		for i := range branch {
			step := &branch[i]
			if err := step.check(frame, length); err != nil {
				return fmt.Errorf("branch %d, step %d: %w", b, i, err)
			}
			frame, length = step.computeFrameRange(frame), step.CountPositions(length)
		}
		if len(branch) == 0 || length != 1 {
			return fmt.Errorf("branch %d has %d steps and gives %d frames, expected at least 1 step and 1 frame", b, len(branch), length)
		}
	}
	return nil
}
