package mcu

import (
	"github.com/mmp/mmp/internal/codegen/machine"
	"github.com/mmp/mmp/internal/codegen/stream"
)

// A control is a function that updates or tests the counters of a step.
type control struct {
	name, summary string
	build         func(b counterBlock)
}

// A counterBlock is the body of a control.
type counterBlock struct {
	*machine.Block
	counters *machine.Array
}

func (b counterBlock) load(name string, index int) *machine.Variable {
	v := b.Declare(name, b.counters.Element)
	b.Load(v, b.Locate(b.counters, []int{index}))
	return v
}

func (b counterBlock) store(index int, v *machine.Variable) {
	b.Store(b.Locate(b.counters, []int{index}), v)
}

// declareResult returns the function's condition, which starts as 0.
func (b counterBlock) declareResult() *machine.Variable {
	result := b.Declare("result", uint8Type)
	b.Move(result, machine.Constant(0))
	return result
}

func getConstant(n int) machine.Operand { return machine.Constant(int32(n)) }

func assign(v *machine.Variable, n int) machine.Assignment {
	return machine.Assignment{Dst: v, Src: getConstant(n)}
}

// newAdvance counts a frame. Unless the step is the last, it returns whether that completes a position.
func (s stepBuilder) newAdvance() control {
	return control{"advance", s.Describe() + ": counts a frame", func(b counterBlock) {
		if s.Buffering == stream.DelayLine {
			column := b.load("column", stream.Column)
			b.Add(column, getConstant(s.Member.Element.Bytes))
			b.store(stream.Column, column)
		}
		phase := b.load("phase", stream.Phase)
		if b.Add(phase, getConstant(1)); s.IsLast {
			b.store(stream.Phase, phase)
			return
		}
		result := b.declareResult()
		b.If(phase, machine.Equal, getConstant(s.GetExtent()), assign(result, 1), assign(phase, s.GetExtent()-s.Stride))
		b.store(stream.Phase, phase)
		b.Return(result)
	}}
}

func (s stepBuilder) newFullTest() control {
	return control{"is_full", "Whether the delay line is full, in which case the column moves back", func(b counterBlock) {
		column, result, elementBytes := b.load("column", stream.Column), b.declareResult(), s.Member.Element.Bytes
		b.If(column, machine.Equal, getConstant(s.CountColumns()*elementBytes), assign(result, 1), assign(column, (s.GetExtent()-1)*elementBytes))
		b.store(stream.Column, column)
		b.Return(result)
	}}
}

// newLimitTest returns whether the counter with the given index is below limit.
func newLimitTest(name, summary, counterName string, index, limit int) control {
	return control{name, summary, func(b counterBlock) {
		counter, result := b.load(counterName, index), b.declareResult()
		b.If(counter, machine.Less, getConstant(limit), assign(result, 1))
		b.Return(result)
	}}
}

func (s stepBuilder) newOpenTest() control {
	return newLimitTest("is_open", "Whether the only position needs more frames", "phase", stream.Phase, s.GetExtent())
}

func (stepBuilder) newFirstTest(sourceName string) control {
	return newLimitTest("is_first_"+sourceName, "Whether the "+sourceName+" starts the reductions", "phase", stream.Phase, 1)
}

func (s stepBuilder) newPaddingTest() control {
	return control{"is_padding", "Whether the next frame is padding", func(b counterBlock) {
		index, result := b.load("index", stream.Index), b.declareResult()
		b.If(index, machine.Less, getConstant(s.Before), assign(result, 1))
		b.If(index, machine.Greater, getConstant(s.Before+s.Length-1), assign(result, 1))
		b.Return(result)
	}}
}

func (s stepBuilder) newRepeatTest() control {
	return control{"has_more", "Whether another frame follows with no new input, at either end of the window", func(b counterBlock) {
		index, result := b.load("index", stream.Index), b.declareResult()
		b.Add(index, getConstant(1))
		b.store(stream.Index, index)
		b.If(index, machine.Less, getConstant(s.Before+1), assign(result, 1))
		b.If(index, machine.Greater, getConstant(s.Before+s.Length-1), assign(result, 1))
		b.If(index, machine.Equal, getConstant(s.CountPaddedFrames()), assign(result, 0))
		b.Return(result)
	}}
}
