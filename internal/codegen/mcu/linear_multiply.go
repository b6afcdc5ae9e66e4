package mcu

import (
	"slices"

	"github.com/mmp/mmp/internal/codegen/machine"
)

// A multiplyingLinear is a dense linear layer of bytes that uses the core's multiplier. Each weight
// plus codeOffset is stored in 4 bits, so every sum starts from −codeOffset times the total of the
// inputs. Rows are computed in pairs: on a 32-bit core, in the two 16-bit lanes of one product.
type multiplyingLinear struct {
	*layer
	weights  [][]int32 // dense, and padded like operands and sums
	operands *machine.Array
}

const (
	codeOffset         = 8
	maxMultiplierShift = 2
	inputsPerWord      = 4 // of a 32-bit core; an 8-bit one has the codes of one input in a byte
)

var (
	uint8Type = machine.Type{Bytes: 1}
	int16Type = machine.Type{Bytes: 2, IsSigned: true}
)

func (l *layer) canMultiply(target *machine.Target) bool {
	lowest, highest := l.getShiftRange()
	lower, upper := getExtent(l.sources)
	return target.HasMultiplier && l.x.Element == uint8Type && lowest >= 0 && highest <= maxMultiplierShift && lower >= -1<<15 && upper < 1<<15
}

// build emits the layer with a loop over chunks of at most chunkLength inputs.
func (l *multiplyingLinear) build(b *machine.Block, chunkLength int) {
	granularity := min(b.Target.WordBytes, inputsPerWord)
	chunkCount := (l.x.Length + chunkLength - 1) / chunkLength
	chunkLength = (l.x.Length + chunkCount*granularity - 1) / (chunkCount * granularity) * granularity

	sums := l.declareSums(b, int16Type)
	l.operands = b.DeclareArray("operands", uint8Type, chunkCount*chunkLength, sums.Offset+sums.Bytes(b.Target.WordBytes))
	for i := range sums.Length {
		l.weights = append(l.weights, make([]int32, l.operands.Length))
		for k := 0; i < len(l.linear.Rows) && k < len(l.linear.Rows[i]); k++ {
			t := l.linear.Rows[i][k]
			l.weights[i][t.Input] = t.Evaluate(1)
		}
	}
	start := l.buildOperands(b)
	forAll(b, "pair", listIndexes(sums.Length/2), false, func(b *machine.Block, pairs []int) {
		first := b.Declare("first", int16Type)
		second := first
		if b.Move(first, start.Operand()); b.Target.WordBytes == 1 {
			second = b.Declare("second", int16Type)
			b.Move(second, start.Operand())
		}
		lists := collect(pairs, func(pair int) []rowChunk {
			return collect(listIndexes(chunkCount), func(chunk int) rowChunk { return rowChunk{2 * pair, chunk * chunkLength} })
		})
		mask := b.GetMask("mask", 0x000f000f>>(16*(1-granularity/inputsPerWord)))
		forEach(b, "chunk", lists, false, func(b *machine.Block, chunks []rowChunk) { l.buildChunk(b, first, second, mask, chunks, chunkLength) })
		if first == second {
			lanes := first
			first = b.Declare("low_lane", int16Type)
			b.Line(func() {
				b.Move(first, lanes.Operand())
				b.Shift(first, 16)
				b.Shift(first, -16)
			})
			b.Line(func() {
				b.Accumulate(lanes, first.Operand(), 0, true)
				b.Shift(lanes, -16)
			})
		}
		destination := b.Locate(sums, collect(pairs, func(pair int) int { return 2 * pair }))
		b.Store(destination, first)
		b.Store(destination.Add(1), second)
	})
	l.buildFromArray(b, l.y, sums, unrollMiddle)
}

// buildOperands copies the inputs and pads them with zeros. It returns the value at which sums start.
func (l *multiplyingLinear) buildOperands(b *machine.Block) *machine.Variable {
	total := b.Declare("total", int16Type)
	b.Move(total, machine.Constant(0))
	forAll(b, "input", listIndexes(l.x.Length), false, func(b *machine.Block, indexes []int) {
		value := b.Declare("value", uint8Type)
		b.Load(value, b.Locate(l.x, indexes))
		b.Store(b.Locate(l.operands, indexes), value)
		b.Add(total, value.Operand())
	})
	buildClear(b, l.operands, l.x.Length, l.operands.Length-l.x.Length)
	start := b.Declare("start", int16Type)
	if b.Move(start, machine.Constant(0)); b.Target.WordBytes == 1 {
		b.Shift(total, 3)
		b.Accumulate(start, total.Operand(), 0, true)
		return start
	}
	offsets := b.Declare("offsets", machine.Int32)
	b.Move(offsets, machine.Constant(-codeOffset*0x10001))
	b.MultiplyAdd(start, total, offsets)
	return start
}

// A rowChunk is the position of some weights of two consecutive rows.
type rowChunk struct{ row, input int }

func (l *multiplyingLinear) buildChunk(b *machine.Block, first, second *machine.Variable, mask machine.Operand, chunks []rowChunk, length int) {
	operands := b.Locate(l.operands, collect(chunks, func(c rowChunk) int { return c.input }))
	codes, factor := b.Declare("codes", uint8Type), b.Declare("factor", uint8Type)
	values := make([]*machine.Variable, min(b.Target.LoadCount, 2))
	for i := range values {
		values[i] = b.Declare("value", uint8Type)
	}
	wordLength := min(b.Target.WordBytes, inputsPerWord)
	for inputs := range slices.Chunk(listIndexes(length), len(values)) {
		b.Line(func() {
			if inputs[0]%wordLength == 0 {
				b.LoadField(codes, "weights", collect(chunks, func(c rowChunk) (word int32) {
					for k := range 2 * wordLength {
						word |= (l.weights[c.row+k/wordLength][c.input+inputs[0]+k%wordLength] + codeOffset) << (4 * k)
					}
					return word
				}))
			}
			for i, input := range inputs {
				b.Load(values[i], operands.Add(input))
			}
			for i, input := range inputs {
				b.Extract(factor, codes, -4*(input%wordLength), mask)
				if b.MultiplyAdd(first, factor, values[i]); first != second {
					b.Extract(factor, codes, -4, mask)
					b.MultiplyAdd(second, factor, values[i])
				}
			}
		})
	}
}
