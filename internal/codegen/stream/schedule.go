// Package stream schedules an [ir.Stream] so that C computes each frame as soon as its inputs have
// arrived. It lays out what a window keeps between samples, and generates the functions that drive
// windows: NAME_reset, NAME_push and NAME_predict. Packages c and mcu generate the two that those call:
//
//	static void feed_sample(NAME_window *window, const int32_t sample[]);
//	static void compute_outputs(NAME_window *window, int32_t out[]);
//
// The first passes a sample down every branch. The second runs the stages of each branch's last
// step, and then the rest of the program. If the schedule [Schedule.IsSequential], both handle only
// the branch whose index is window->position, and the rest of the program follows the last branch.
package stream

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/codegen/machine"
	"github.com/mmp/mmp/internal/ir"
)

// A Schedule is the steps of a signal's program, with their state.
type Schedule struct {
	Length, Channels, Hop int
	Branches              [][]*Step

	Features ir.Box     // the outputs of all branches
	Head     []ir.Stage // the stages that follow them

	// UsesRing says that NAME_state is a ring of the last Length samples, from which NAME_push computes
	// a whole window at once. Otherwise it is a NAME_window for each open window.
	UsesRing bool

	Counters, Position *Member
	FeatureMember      *Member   // nil unless the features must outlast a call of compute_outputs
	members            []*Member // of NAME_window, in order
}

// A Member is an array in NAME_window.
type Member struct {
	Name    string
	Element machine.Type
	Length  int
	Offset  int // in bytes
}

// NewSchedule returns the schedule of a program that has passed [ir.Check], with the form of state that
// needs less RAM. It returns nil if signal is nil.
func NewSchedule(program *ir.Program, signal *data.Signal) *Schedule {
	if signal == nil {
		return nil
	}
	stage := program.Stages[0].(*ir.Stream)
	s := &Schedule{
		Length: stage.Length, Channels: stage.Channels, Hop: signal.Hop,
		Features: ir.PropagateBounds(program.Domain(), stage), Head: program.Stages[1:],
	}
	sample, stepCount := (&ir.Program{Inputs: s.Channels}).Domain(), 0
	for _, branch := range stage.Branches {
		steps := listSteps(branch, sample, s.Length)
		for _, step := range steps {
			step.Number, stepCount = stepCount, stepCount+1
		}
		s.Branches = append(s.Branches, steps)
	}
	if ringBytes := s.layOut(true); s.layOut(false) > ringBytes {
		s.layOut(true)
	}
	return s
}

// IsSequential reports whether several branches read the ring one after another, and so share their buffers.
func (s *Schedule) IsSequential() bool { return s.UsesRing && len(s.Branches) > 1 }

// CountPasses returns the number of times that feed_sample gets each sample of a window.
func (s *Schedule) CountPasses() int {
	if s.UsesRing {
		return len(s.Branches)
	}
	return 1
}

// layOut sets the members of NAME_window for one form of the state, and returns the RAM that it needs.
func (s *Schedule) layOut(usesRing bool) int {
	s.UsesRing, s.Counters, s.Position, s.FeatureMember = usesRing, &Member{Name: "counters"}, &Member{Name: "position", Length: 1}, nil
	if s.members = []*Member{s.Counters, s.Position}; s.IsSequential() && len(s.Head) > 0 {
		s.FeatureMember = &Member{Name: "features", Element: machine.Int32, Length: len(s.Features.Lo)}
		s.members = append(s.members, s.FeatureMember)
	}
	usedLengths, maxCount := map[*Member]int{}, max(s.Length*s.Channels+s.Length+s.Hop, len(s.Branches))
	for _, steps := range s.Branches {
		if usesRing {
			clear(usedLengths)
		}
		for _, step := range steps {
			if step.Buffering != Unbuffered {
				s.allocateState(step, usedLengths)
				maxCount = max(maxCount, step.CountPaddedFrames(), step.Stride, step.Member.Element.Bytes*step.CountColumns())
			}
		}
	}
	s.Counters.Element = machine.ChooseStoredType(-1<<15, int64(maxCount))
	s.Position.Element = s.Counters.Element

	// In this order, no compiler pads between the members.
	slices.SortStableFunc(s.members, func(a, b *Member) int { return cmp.Compare(b.Element.Bytes, a.Element.Bytes) })
	for i, previous := range s.members[:len(s.members)-1] {
		s.members[i+1].Offset = previous.getEnd()
	}
	return s.CountRAMBytes()
}

// allocateState gives a step its counters, and its buffer in the member that has the buffer's type.
func (s *Schedule) allocateState(step *Step, usedLengths map[*Member]int) {
	allocate := func(m *Member, length int) (index int) {
		index, usedLengths[m] = usedLengths[m], usedLengths[m]+length
		m.Length = max(m.Length, index+length)
		return index
	}
	element, length := step.describeBuffer()
	name := "buffers_" + strings.TrimSuffix(element.String(), "_t")
	index := slices.IndexFunc(s.members, func(m *Member) bool { return m.Name == name })
	if index < 0 {
		index, s.members = len(s.members), append(s.members, &Member{Name: name, Element: element})
	}
	step.Member, step.BufferLength = s.members[index], length
	step.FirstCounter, step.BufferIndex = allocate(s.Counters, counterCount), allocate(step.Member, length)
}

func (m *Member) getEnd() int { return m.Offset + m.Length*m.Element.Bytes }

// ListMembers returns the members of NAME_window, in order.
func (s *Schedule) ListMembers() []*Member { return s.members }

// alignment is the largest alignment of an integer in the state, on any core.
const alignment = 4

// CountWindowBytes returns an upper bound on the size of NAME_window.
func (s *Schedule) CountWindowBytes() int {
	return (s.members[len(s.members)-1].getEnd() + alignment - 1) / alignment * alignment
}

// CountOpenWindows returns the largest number of windows that contain one sample.
func (s *Schedule) CountOpenWindows() int { return (s.Length + s.Hop - 1) / s.Hop }

// GetRestartPosition returns the position of a NAME_window that has just ended: minus the number of
// samples until it starts again.
func (s *Schedule) GetRestartPosition() int { return s.Length - s.CountOpenWindows()*s.Hop }

// CountStateBytes returns an upper bound on the size of NAME_state.
func (s *Schedule) CountStateBytes() int {
	if s.UsesRing {
		return 4*s.Length*s.Channels + 2*s.Counters.Element.Bytes
	}
	return s.CountOpenWindows() * s.CountWindowBytes()
}

// CountRAMBytes returns the size of NAME_state, and of any NAME_window on the stack of NAME_push.
func (s *Schedule) CountRAMBytes() int {
	if s.UsesRing {
		return s.CountStateBytes() + s.CountWindowBytes()
	}
	return s.CountStateBytes()
}
