package mcu

// This file arranges the layers of a signal's program. Which frames take each branch is known, so
// every layer has an exact count of executions for a window.

import (
	"fmt"
	"slices"

	"github.com/mmp/mmp/internal/codegen/machine"
	"github.com/mmp/mmp/internal/codegen/stream"
	"github.com/mmp/mmp/internal/ir"
)

// newStreamRoutines returns feed_sample and compute_outputs, as package stream defines them.
func newStreamRoutines(s *stream.Schedule, outputCount int) []*routine {
	feed := newRoutine(0, s.Length*s.CountPasses())
	bodies := collect(s.Branches, func(steps []*stream.Step) []machine.Statement {
		return feed.addSteps(s, steps, newArgument("sample", s.Channels, 2))
	})
	feed.body = feed.addDispatch(s, bodies, 0, s.Length)

	finish, out := newRoutine(len(feed.layers), s.CountPasses()), newArgument("out", outputCount, 2)
	features, first := out, 0
	if s.FeatureMember != nil {
		features = getMember(s.FeatureMember)
	} else if len(s.Head) > 0 {
		features = finish.allocate("features", s.Features, nil, true)
	}
	for i, steps := range s.Branches {
		b := stepBuilder{finish, s, steps[len(steps)-1]}
		stages := b.Stages
		if len(stages) == 0 {
			stages = []ir.Stage{newIdentity(len(b.Domain.Lo))}
		}
		width := stages[len(stages)-1].Outputs()
		bodies[i], _ = b.addPosition(stages, useBuffer(features.slice(first, width)))
		first += width
	}
	head, _ := finish.addStages(s.Head, features, s.Features, 1, useBuffer(out))
	bodies[len(bodies)-1] = append(bodies[len(bodies)-1], head...)
	finish.body = finish.addDispatch(s, bodies, 0, 1)
	return []*routine{feed, finish}
}

// addDispatch returns the statements that run the bodies of the branches from first on, count times
// each. If the schedule is sequential, they find the current branch by binary search.
func (r *routine) addDispatch(s *stream.Schedule, bodies [][]machine.Statement, first, count int) []machine.Statement {
	if !s.IsSequential() || len(bodies) == 1 {
		return slices.Concat(bodies...)
	}
	half := len(bodies) / 2
	test := newLimitTest(fmt.Sprint("select_", r.firstLayer+len(r.layers)), fmt.Sprint("Whether the branch is below ", first+half), "branch", 0, first+half)
	position := getMember(s.Position)
	position.expression = "&" + position.expression
	statement := r.addLayer(&layer{
		name: test.name, summary: test.summary, group: Layer{Name: "branches", Form: "binary search"},
		output: position, count: count * len(bodies), control: test.build,
	})
	statement.Count, statement.TrueCount = count*len(bodies), count*half
	statement.Then, statement.Else = r.addDispatch(s, bodies[:half], first, count), r.addDispatch(s, bodies[half:], first+half, count)
	return []machine.Statement{statement}
}

// A stepBuilder adds the layers of one step to a routine.
type stepBuilder struct {
	*routine
	schedule *stream.Schedule
	*stream.Step
}

// addSteps returns the statements that pass a frame to the first step, and its outputs to the others.
func (r *routine) addSteps(s *stream.Schedule, steps []*stream.Step, frame *buffer) []machine.Statement {
	b := stepBuilder{r, s, steps[0]}
	if b.Buffering == stream.Unbuffered {
		statements, y := r.addStages(b.Stages, frame, b.Domain, b.Length, r.useFrame(steps[1].RereadsFrame()))
		return append(statements, r.addSteps(s, steps[1:], y)...)
	}

	frameCount := b.CountPaddedFrames()
	var body []machine.Statement
	if indexes := listIndexes(frameCount); b.IsLast {
		body = b.addBranch(b.newOpenTest(), indexes, func(i int) bool { return i < b.GetExtent() }, func(indexes []int) []machine.Statement {
			return append(b.addBuffering(frame, indexes), b.addControl(b.newAdvance(), len(indexes)))
		}, nil)
	} else {
		body = b.addBuffering(frame, indexes)
		advance := b.addControl(b.newAdvance(), frameCount)
		statements, y := b.addPosition(b.Stages, r.useFrame(steps[1].RereadsFrame()))
		advance.Then, advance.TrueCount = append(statements, r.addSteps(s, steps[1:], y)...), b.CountPositions(b.Length)
		body = append(body, advance)
	}
	if !b.IsPadded() {
		return body
	}
	loop := b.addControl(b.newRepeatTest(), frameCount)
	loop.Loop, loop.TrueCount = body, b.Before+b.After
	return []machine.Statement{loop}
}

// A frameHandler returns the statements for the frames that have the given indexes, padding included.
type frameHandler func(indexes []int) []machine.Statement

// addBranch returns the statements that pass the frames for which test returns 1, as holds predicts, to
// onTrue, and the others to onFalse, which may be nil. It omits a test that has only one result.
func (b stepBuilder) addBranch(test control, indexes []int, holds func(index int) bool, onTrue, onFalse frameHandler) []machine.Statement {
	if onFalse == nil {
		onFalse = func([]int) []machine.Statement { return nil }
	}
	others := slices.DeleteFunc(slices.Clone(indexes), holds)
	switch len(others) {
	case 0:
		return onTrue(indexes)
	case len(indexes):
		return onFalse(indexes)
	}
	branch := b.addControl(test, len(indexes))
	branch.TrueCount = len(indexes) - len(others)
	branch.Then = onTrue(slices.DeleteFunc(slices.Clone(indexes), func(i int) bool { return !holds(i) }))
	branch.Else = onFalse(others)
	return []machine.Statement{branch}
}

// addBuffering returns the statements that add a frame, or the padding, to the step's buffer.
func (b stepBuilder) addBuffering(frame *buffer, indexes []int) []machine.Statement {
	columnCount := b.CountColumns()
	isFull := func(i int) bool { return columnCount > 0 && i >= columnCount && (i-columnCount)%(b.Slack+1) == 0 }
	statements := b.addBranch(b.newFullTest(), indexes, isFull, func(indexes []int) []machine.Statement {
		return b.addTransfer("rewind", "Moves the last frames back to the start", nil, b.getBuffer(), len(indexes), b.buildRewind)
	}, nil)

	// The source is nil for the padding.
	store := func(source *buffer, name string) frameHandler {
		if b.Buffering == stream.DelayLine {
			return func(indexes []int) []machine.Statement {
				return b.addTransfer("append_"+name, "Appends the "+name, source, b.getColumn(0), len(indexes), b.buildAppend)
			}
		}
		return func(indexes []int) []machine.Statement {
			isFirst := func(i int) bool { return i%b.Stride == 0 || i%b.Stride >= b.Size }
			return b.addBranch(b.newFirstTest(name), indexes, isFirst, func(indexes []int) []machine.Statement {
				return b.addTransfer("start_"+name, "Starts the reductions with the "+name, source, b.getBuffer(), len(indexes), b.buildStart)
			}, func(indexes []int) []machine.Statement {
				return b.addTransfer("reduce_"+name, "Adds the "+name+" to the reductions", source, b.getBuffer(), len(indexes), b.buildAccumulate)
			})
		}
	}
	isPadding := func(i int) bool { return b.Padding != nil && (i < b.Before || i >= b.Before+b.Length) }
	return append(statements, b.addBranch(b.newPaddingTest(), indexes, isPadding, store(nil, "padding"), store(frame, "frame"))...)
}

// addPosition returns the statements that run stages on the window that the buffer holds, and their outputs.
func (b stepBuilder) addPosition(stages []ir.Stage, allocateResult allocator) (statements []machine.Statement, y *buffer) {
	x, count := b.getBuffer(), b.CountPositions(b.Length)
	if b.Buffering == stream.DelayLine && !b.IsLast {
		x = b.getColumn(-b.GetExtent())
	}
	if b.Buffering == stream.Accumulators || len(b.Reductions) == 0 && b.Dilation == 1 {
		x = x.slice(0, len(b.Domain.Lo))
	} else {
		allocate := b.useFrame(false)
		if len(stages) == 0 {
			allocate = allocateResult
		}
		taps := allocate(b.formatName("gather"), b.Domain, x)
		statements, x = b.addTransfer("gather", "Collects or reduces the taps", x, taps, count, b.buildGather), taps
	}
	rest, y := b.addStages(stages, x, b.Domain, count, allocateResult)
	return append(statements, rest...), y
}

// formatName returns the name of one of the step's functions.
func (b stepBuilder) formatName(stem string) string { return fmt.Sprint(stem, "_", b.Number) }

// newWindowLayer returns a layer that maintains the step's window.
func (b stepBuilder) newWindowLayer(stem, summary string, x, y *buffer, count int) *layer {
	group := Layer{Name: b.formatName("window"), Form: string(b.Buffering)}
	return &layer{name: b.formatName(stem), summary: summary, group: group, input: x, output: y, count: count}
}

func (b stepBuilder) addTransfer(stem, summary string, x, y *buffer, count int, build transfer) []machine.Statement {
	l := b.newWindowLayer(stem, summary, x, y, count)
	l.transfer = build
	return []machine.Statement{b.addLayer(l)}
}

func (b stepBuilder) addControl(c control, count int) machine.Statement {
	l := b.newWindowLayer(c.name, c.summary, nil, getMember(b.schedule.Counters).slice(b.FirstCounter, stream.Index+1), count)
	l.control = c.build
	statement := b.addLayer(l)
	statement.Count = count
	return statement
}

// getMember returns a member of the window, which is the first argument of both routines.
func getMember(m *stream.Member) *buffer {
	return &buffer{Element: m.Element, Length: m.Length, Offset: m.Offset, Argument: 1, expression: "window->" + m.Name}
}

func (b stepBuilder) getBuffer() *buffer {
	return getMember(b.Member).slice(b.BufferIndex, b.BufferLength)
}

// getColumn returns the delay line from the given distance past its column on.
func (b stepBuilder) getColumn(distance int) *buffer {
	line, counter := getMember(b.Member), b.FirstCounter+stream.Column
	byteOffset := (b.BufferIndex + distance) * line.Element.Bytes
	line.Offset, line.Length = line.Offset+byteOffset, b.BufferLength
	line.Cursor = &getMember(b.schedule.Counters).slice(counter, 1).Array
	line.expression = fmt.Sprintf("OFFSET(%v *, %s, window->counters[%d]%s)", line.Element, line.expression, counter, formatAddend(byteOffset))
	return line
}

// formatAddend returns the operator and the operand that add n.
func formatAddend(n int) string {
	switch {
	case n < 0:
		return fmt.Sprint(" - ", -n)
	case n > 0:
		return fmt.Sprint(" + ", n)
	}
	return ""
}
