package ir

// This file plans a Linear stage. Its inputs are split into chunks that fit in the L1 cache. The
// operands of a chunk are computed, and then every sum takes its terms from them.
//
// A left shift is a multiplication by a small integer, so narrow inputs are packed two or four to
// an element, and one instruction computes a term of each. Wide inputs need a shift for every term,
// because each right shift rounds separately.

import (
	"cmp"
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// A packing is a layout of inputs in the elements of an operand.
type packing struct {
	kind       kernel.TermKind
	fieldCount int   // of an element
	zeroPoint  int32 // an input is stored as its distance from its lower bound, minus this
	mask       int32 // the XOR that subtracts zeroPoint from every field
}

var (
	unpacked = packing{kind: kernel.ShiftTerms, fieldCount: 1}
	pairs    = packing{kernel.PairTerms, 2, 1 << 15, -1<<31 | 1<<15}
	quads    = packing{kind: kernel.QuadTerms, fieldCount: 4}
)

func (p packing) getFieldBits() int { return 32 / p.fieldCount }

// maxPackedShift is the log2 of the largest power of two in an int16.
const maxPackedShift = 14

// A field is the position of an input in the operands of its chunk.
type field struct{ operand, index int32 }

// A linearPlanner plans one [Linear] stage.
type linearPlanner struct {
	*planner
	packing
	stage *Linear
	x     Box

	// leftShift is applied to unpacked operands, so that every term is a right shift.
	leftShift int

	chunkIndexes []int // of each input
	chunks       []chunk

	// fields has the field of each input that a packed term shifts right by the outer index.
	// Unpacked operands are at index 0.
	fields [maxShift + 1][]field

	// The parts of the current sum, and their terms.
	parts []sumPart
	terms []kernel.Term
}

type chunk struct {
	operands []int // the start of each one's row
	sums     *kernel.ReductionList
}

// appendLinear appends stage and then next, for which [isFusable] holds.
func (b *planner) appendLinear(stage *Linear, next *Reduce, x Box) {
	l := &linearPlanner{planner: b, stage: stage, x: x}
	l.choosePacking()
	l.appendChunks(l.splitInputs())

	// A sum that spans several chunks has a row of its own until it is finished. The others share one.
	spansChunks := func(terms []Term) bool {
		return len(terms) > 0 && l.chunkIndexes[terms[0].Input] != l.getLastChunk(terms)
	}
	partialCount := 1
	for _, terms := range stage.Rows {
		if spansChunks(terms) {
			partialCount++
		}
	}
	partials := b.allocateRows(partialCount, b.getRowLength()).starts
	sharedPartial, outputs := partials[0], b.allocateRows(len(next.Rows), b.getRowLength())

	for i, row := range next.Rows {
		if len(row.Entries) == 0 {
			l.chunks[0].sums.Append(kernel.Reduction{Output: outputs.starts[i], Initial: row.Constant})
		}
		// The sum that is finished first overwrites the output, and the others keep the maximum.
		entries := slices.SortedFunc(slices.Values(row.Entries), func(a, b Entry) int {
			return cmp.Compare(l.getLastChunk(stage.Rows[a.Input]), l.getLastChunk(stage.Rows[b.Input]))
		})
		for k, entry := range entries {
			terms, partial := stage.Rows[entry.Input], sharedPartial
			if spansChunks(terms) {
				partials = partials[1:]
				partial = partials[0]
			}
			last := kernel.Reduction{Output: outputs.starts[i], Partial: partial, Initial: entry.Weight, Lo: math.MinInt32, Hi: math.MaxInt32, KeepsMaximum: k > 0}
			if stage.Limit > 0 {
				last.IsClamped, last.Lo, last.Hi = true, entry.Weight-stage.Limit, entry.Weight+stage.Limit
			}
			if k == 0 && row.HasConstant {
				last.IsClamped, last.Lo, last.Hi = true, max(last.Lo, row.Constant), max(last.Hi, row.Constant)
			}
			l.appendSum(terms, last)
		}
	}
	b.setValues(outputs)
}

func (l *linearPlanner) getLastChunk(terms []Term) int {
	if len(terms) == 0 {
		return 0
	}
	return l.chunkIndexes[terms[len(terms)-1].Input]
}

// choosePacking chooses the narrowest fields that hold every input, if packing them is faster.
func (l *linearPlanner) choosePacking() {
	const minTermsPerInput = 8 // to pay for a pass over inputs that are already stored
	lowestShift, highestShift, maxRange := 0, 0, int64(0)
	for _, c := range l.stage.columns {
		lowestShift, highestShift = min(lowestShift, int(c.minShift)), max(highestShift, int(c.maxShift))
		maxRange = max(maxRange, int64(l.x.Hi[c.input])-int64(l.x.Lo[c.input]))
	}
	isWorthPacking := l.features != nil || l.stage.CountTerms() >= minTermsPerInput*l.stage.Inputs
	// The two signs of weight read different bounds of a box, so they cannot share an instruction.
	if l.isBox || !isWorthPacking || highestShift > maxPackedShift || maxRange > math.MaxUint16 {
		l.packing, l.leftShift = unpacked, highestShift
		return
	}
	if l.packing = pairs; maxRange <= math.MaxUint8 {
		l.packing = quads
	}
	if lowestShift < 0 {
		l.storeFeatures() // a sum of clamps cannot be shifted right term by term
	}
}

// getInputShift returns the right shift that is applied to the input of t before it is packed.
func (l *linearPlanner) getInputShift(t Term) int {
	if l.packing == unpacked {
		return 0
	}
	return max(-int(t.Shift), 0)
}

// splitInputs returns at least one chunk. Chunks end where the fewest sums continue, as between the members of an ensemble.
func (l *linearPlanner) splitInputs() (chunks []span) {
	const minChunkLength = 16
	inputCount, maxLength := l.stage.Inputs, maxChunkRows*l.fieldCount
	crossings := make([]int, inputCount+1) // of the boundary before each input
	for _, terms := range l.stage.Rows {
		if len(terms) > 0 {
			crossings[terms[0].Input+1]++
			crossings[terms[len(terms)-1].Input+1]--
		}
	}
	for j := range inputCount {
		crossings[j+1] += crossings[j]
	}
	for start := 0; start < inputCount || len(chunks) == 0; {
		end := min(start+minChunkLength, inputCount)
		for j := end + 1; crossings[end] > 0 && j <= min(start+maxLength, inputCount); j++ {
			if crossings[j] <= crossings[end] || end < start+maxLength/2 {
				end = j
			}
		}
		chunks, start = append(chunks, span{start, end}), end
	}
	return chunks
}

// appendChunks appends, for each chunk, the operation that computes its operands and an empty list of sums.
func (l *linearPlanner) appendChunks(spans []span) {
	l.markFields()
	l.chunkIndexes, l.chunks = make([]int, l.stage.Inputs), make([]chunk, len(spans))
	operands, maxOperandCount := make([][]feature, len(spans)), 0
	isInPlace := l.packing == unpacked && l.leftShift == 0 && l.features == nil
	for i, inputs := range spans {
		for j := inputs.start; j < inputs.end; j++ {
			if l.chunkIndexes[j] = i; isInPlace && l.fields[0] != nil {
				l.fields[0][j] = field{operand: int32(j)}
			}
		}
		if !isInPlace {
			operands[i] = l.packOperands(inputs)
			maxOperandCount = max(maxOperandCount, len(operands[i]))
		}
	}
	rows := l.starts
	if !isInPlace {
		rows = l.allocateRows(maxOperandCount, l.getRowLength()).starts
	}
	for i := range spans {
		list := new(kernel.ClampList)
		for k, operand := range operands[i] {
			list.Append(rows[k], operand.constant, l.mask, operand.terms)
		}
		l.chunks[i] = chunk{rows, kernel.NewReductionList(l.kind)}
		l.appendClamps(list)
		l.appendReductions(l.chunks[i].sums)
	}
}

// noField marks an input that no term reads with some shift.
var noField = field{operand: -1}

// markFields sets the fields that some term reads to the zero value, and the others to noField.
func (l *linearPlanner) markFields() {
	for _, terms := range l.stage.Rows {
		for _, t := range terms {
			fields := &l.fields[l.getInputShift(t)]
			if *fields == nil {
				*fields = slices.Repeat([]field{noField}, l.stage.Inputs)
			}
			(*fields)[t.Input] = field{}
		}
	}
}

// packOperands assigns the marked fields of some inputs, and returns the operands that contain them.
func (l *linearPlanner) packOperands(inputs span) (operands []feature) {
	count := 0
	for shift, fields := range l.fields {
		for j := inputs.start; fields != nil && j < inputs.end; j++ {
			if fields[j] == noField {
				continue
			}
			index := count % l.fieldCount
			if count++; index == 0 {
				operands = append(operands, feature{})
			}
			fields[j] = field{int32(len(operands) - 1), int32(index)}
			var input feature
			if l.features != nil {
				input = l.features[j]
			} else {
				input = newRowFeature(l.starts[j], shift)
			}
			if l.packing != unpacked {
				input.constant -= l.x.Lo[j] >> shift
			}
			operands[len(operands)-1].add(input, 1<<(l.leftShift+index*l.getFieldBits()))
		}
	}
	return operands
}
