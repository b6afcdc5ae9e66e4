package mcu

import (
	"github.com/mmp/mmp/internal/codegen/machine"
	"github.com/mmp/mmp/internal/ir"
)

// A transfer moves frames from x to y, into or out of the buffer of a step. A nil x is the padding.
// Each iteration of its loop handles chunkLength values.
type transfer func(b *machine.Block, x, y *machine.Array, chunkLength int)

// maxTransferChunk is the most values in one iteration of a transfer.
const maxTransferChunk = 64

// chooseValueType returns a type for the step's frames and their reductions.
func (s stepBuilder) chooseValueType() machine.Type {
	var values extent
	values.include(getExtent(s.Frame))
	values.include(getExtent(s.Domain))
	return values.chooseType()
}

// loadChannel sets value to each item's channel of the frame x.
func (s stepBuilder) loadChannel(b *machine.Block, value *machine.Variable, x *machine.Array, channels []int) {
	if x == nil {
		b.LoadParameter(value, "padding", collect(channels, func(c int) int32 { return s.Padding[c] }))
	} else {
		b.Load(value, b.Locate(x, channels))
	}
}

func (s stepBuilder) buildAppend(b *machine.Block, x, line *machine.Array, chunkLength int) {
	forChunks(b, "channel", s.CountChannels(), chunkLength, line.Element, func(b *machine.Block, value *machine.Variable, channels []int) {
		destination := locateEach(b, line, channels, 0, s.GetExtent())
		b.Line(func() {
			s.loadChannel(b, value, x, channels)
			b.Store(destination, value)
		})
	})
}

func (s stepBuilder) buildRewind(b *machine.Block, _, line *machine.Array, chunkLength int) {
	forChunks(b, "value", s.CountChannels()*s.GetExtent()-1, chunkLength, line.Element, func(b *machine.Block, value *machine.Variable, indexes []int) {
		destination := b.Locate(line, indexes)
		b.Line(func() {
			b.Load(value, destination.Add(s.Slack+1))
			b.Store(destination, value)
		})
	})
}

// combine sets result to its reduction with value.
func combine(b *machine.Block, kind ir.ReductionKind, result, value *machine.Variable) {
	switch kind {
	case ir.Sum:
		b.Add(result, value.Operand())
	case ir.Min:
		b.Clamp(result, machine.Greater, value.Operand())
	case ir.Max:
		b.Clamp(result, machine.Less, value.Operand())
	}
}

func (s stepBuilder) buildStart(b *machine.Block, x, results *machine.Array, chunkLength int) {
	s.buildReductions(b, x, results, chunkLength, true)
}

func (s stepBuilder) buildAccumulate(b *machine.Block, x, results *machine.Array, chunkLength int) {
	s.buildReductions(b, x, results, chunkLength, false)
}

func (s stepBuilder) buildReductions(b *machine.Block, x, results *machine.Array, chunkLength int, isFirst bool) {
	for i, r := range s.Reductions {
		forChunks(b, "channel", s.CountChannels(), chunkLength, s.chooseValueType(), func(b *machine.Block, value *machine.Variable, channels []int) {
			destination := locateEach(b, results, channels, i*s.CountChannels(), 1)
			b.Line(func() {
				s.loadChannel(b, value, x, channels)
				if b.Shift(value, -r.RightShift); !isFirst {
					previous := b.Declare("previous", value.Type)
					b.Load(previous, destination)
					combine(b, r.Kind, value, previous)
				}
				store(b, destination, results, value)
			})
		})
	}
}

// buildGather writes the inputs of the step's stages. It unrolls the taps if there are at most chunkLength.
func (s stepBuilder) buildGather(b *machine.Block, line, y *machine.Array, chunkLength int) {
	forEachTap := func(b *machine.Block, channels []int, firstTap int, body func(b *machine.Block, source machine.Reference, indexes []int)) {
		lists := collect(channels, func(c int) []int { return listIndexes((c + 1) * s.Size)[c*s.Size+firstTap:] })
		forEach(b, "tap", lists, s.Size <= chunkLength, func(b *machine.Block, indexes []int) {
			body(b, b.Locate(line, collect(indexes, func(i int) int { return i/s.Size*s.GetExtent() + i%s.Size*s.Dilation })), indexes)
		})
	}
	channels := listIndexes(s.CountChannels())
	if len(s.Reductions) == 0 {
		forAll(b, "channel", channels, false, func(b *machine.Block, channels []int) {
			forEachTap(b, channels, 0, func(b *machine.Block, source machine.Reference, indexes []int) {
				value := b.Declare("value", y.Element)
				b.Load(value, source)
				b.Store(b.Locate(y, indexes), value)
			})
		})
	}
	for i, r := range s.Reductions {
		forAll(b, "channel", channels, false, func(b *machine.Block, channels []int) {
			result := b.Declare("result", s.chooseValueType())
			b.Load(result, locateEach(b, line, channels, 0, s.GetExtent()))
			b.Shift(result, -r.RightShift)
			forEachTap(b, channels, 1, func(b *machine.Block, source machine.Reference, _ []int) {
				value := b.Declare("value", result.Type)
				b.Load(value, source)
				b.Shift(value, -r.RightShift)
				combine(b, r.Kind, result, value)
			})
			store(b, locateEach(b, y, channels, i*s.CountChannels(), 1), y, result)
		})
	}
}
