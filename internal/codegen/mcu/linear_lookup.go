package mcu

import (
	"math/bits"
	"slices"

	"github.com/mmp/mmp/internal/codegen/machine"
	"github.com/mmp/mmp/internal/codegen/pack"
)

// A lookupLinear is a linear layer that stores a code of a few bits for every weight of its dense
// blocks. For a tile of consecutive inputs it fills a table with every signed shift of each, in which
// a code then selects its term. Row 0 of the table is 0, and row 1 + 2k + s has the inputs shifted
// right by k, negated if s is 1.
type lookupLinear struct {
	*layer
	matrix           *pack.Matrix
	levels, codeBits int
	wordType         machine.Type // of the fields that hold codes
	codesPerWord     int
	tileWidth        int
	stride           int // of the table's rows, a power of two
}

// A tile is some consecutive inputs of a block.
type tile struct {
	*pack.Block
	first, count int // within the block
}

// newLookupLinear returns the layer with tiles whose codes take wordCount words of wordBytes for each output.
func newLookupLinear(base *layer, matrix *pack.Matrix, wordBytes, wordCount int) *lookupLinear {
	l := &lookupLinear{layer: base, matrix: matrix, wordType: machine.ChooseStoredType(0, 1<<(8*wordBytes)-1)}
	for _, block := range matrix.Blocks {
		for _, code := range block.Codes {
			if k := int(code &^ matrix.Code.SignBit()); k < matrix.Code.Levels() {
				l.levels = max(l.levels, k+1)
			}
		}
	}
	l.codeBits = bits.Len(uint(2 * l.levels))
	l.codesPerWord = min(8*wordBytes/l.codeBits, 8)
	l.tileWidth = min(l.codesPerWord*wordCount, slices.Max(collect(matrix.Blocks, func(b pack.Block) int { return b.Inputs })))
	l.stride = 1 << bits.Len(uint(l.tileWidth-1))
	return l
}

// getCode returns the row of the table for an input of a tile and an output of its block.
func (l *lookupLinear) getCode(t tile, input, output int) uint32 {
	if input >= t.count {
		return 0
	}
	code, sign := t.Codes[(t.first+input)*t.Outputs+output], l.matrix.Code.SignBit()
	if k := code &^ sign; int(k) < l.matrix.Code.Levels() {
		return uint32(1 + 2*k + code/sign)
	}
	return 0
}

// declareSums returns a local array for the rows of the linear stage, with a length that is a multiple of 2.
func (l *layer) declareSums(b *machine.Block, element machine.Type) *machine.Array {
	return b.DeclareArray("sums", element, (l.linear.Outputs()+1)&^1, l.localOffset)
}

// buildClear sets count elements of an array to 0, from index first on.
func buildClear(b *machine.Block, array *machine.Array, first, count int) {
	forAll(b, "element", listIndexes(first + count)[first:], false, func(b *machine.Block, indexes []int) {
		zero := b.Declare("zero", array.Element)
		b.Move(zero, machine.Constant(0))
		b.Store(b.Locate(array, indexes), zero)
	})
}

// build reports false if an 8-bit core cannot index the table with a byte.
func (l *lookupLinear) build(b *machine.Block) bool {
	var extents extent
	extents.include(getExtent(l.sources))
	extents.include(-1 << 15)
	element := l.chooseSumType(extents)
	if element.Bytes > 2 {
		element = machine.Int32
	}
	if b.Target.WordBytes == 1 && l.stride*element.Bytes<<l.codeBits > 256 {
		return false
	}
	sums := l.declareSums(b, element)
	table := b.DeclareArray("terms", element, l.stride*(2*l.levels+1), sums.Offset+sums.Bytes(b.Target.WordBytes))
	buildClear(b, sums, 0, l.linear.Outputs())
	buildClear(b, table, 0, l.stride)

	var tiles []tile
	for i := range l.matrix.Blocks {
		for block, first := &l.matrix.Blocks[i], 0; first < block.Inputs; first += l.tileWidth {
			tiles = append(tiles, tile{block, first, min(l.tileWidth, block.Inputs-first)})
		}
	}
	forAll(b, "tile", tiles, false, func(b *machine.Block, tiles []tile) {
		l.buildTable(b, table, tiles)
		l.buildAccumulation(b, sums, table, tiles)
	})
	l.buildFromArray(b, l.y, sums, unrollMiddle)
	return true
}

// A cell is an input or an output of a tile.
type cell struct {
	tile
	index int
}

func listCells(t tile, count int) []cell {
	return collect(listIndexes(count), func(index int) cell { return cell{t, index} })
}

func (l *lookupLinear) buildTable(b *machine.Block, table *machine.Array, tiles []tile) {
	// With only left shifts the table is filled upward, so that its values may wrap.
	lowest, _ := l.getShiftRange()
	isUpward := lowest >= 0 && !slices.ContainsFunc(tiles, func(t tile) bool { return t.Shift < l.levels-1 })
	valueType := table.Element
	if !isUpward {
		valueType = machine.Int32
	}
	shifts := collect(tiles, func(t tile) int32 { return int32(t.Shift) })
	for i := 0; isUpward && i < len(shifts); i++ {
		shifts[i] -= int32(l.levels - 1)
	}
	shift := b.GetShift(shifts, collect(tiles, func(t tile) int { return t.count }))
	forEach(b, "input", collect(tiles, func(t tile) []cell { return listCells(t, t.count) }), false, func(b *machine.Block, cells []cell) {
		value, negated := b.Declare("value", valueType), b.Declare("negated", valueType)
		column := b.Locate(table, collect(cells, func(c cell) int { return l.stride + c.index }))
		b.Load(value, b.Locate(l.x, collect(cells, func(c cell) int { return c.FirstInput + c.first + c.index })))
		b.ApplyShift(value, shift)
		for step := range l.levels {
			b.Line(func() {
				k, direction := step, -1
				if isUpward {
					k, direction = l.levels-1-step, 1
				}
				b.Shift(value, direction*min(step, 1))
				b.Negate(negated, value)
				b.Store(column.Add(2*k*l.stride), value)
				b.Store(column.Add((2*k+1)*l.stride), negated)
			})
		}
	})
}

func (l *lookupLinear) buildAccumulation(b *machine.Block, sums, table *machine.Array, tiles []tile) {
	rowShift := bits.Len(uint(l.stride*table.Element.Bytes)) - 1
	mask := b.GetMask("mask", (1<<l.codeBits-1)<<rowShift)
	forEach(b, "row", collect(tiles, func(t tile) []cell { return listCells(t, t.Outputs) }), false, func(b *machine.Block, cells []cell) {
		terms, destination := b.Locate(table, make([]int, len(cells))), b.Locate(sums, collect(cells, func(c cell) int { return c.FirstOutput + c.index }))
		sum, codes, term := b.Declare("sum", sums.Element), b.Declare("codes", l.wordType), b.Declare("term", sums.Element)
		offset := b.DeclareOffset(table, term)
		b.Load(sum, destination)
		for input := range l.tileWidth {
			if input%l.codesPerWord == 0 {
				b.LoadField(codes, "codes", collect(cells, func(c cell) (word int32) {
					for k := range min(l.codesPerWord, l.tileWidth-input) {
						word |= int32(l.getCode(c.tile, input+k, c.index) << (k * l.codeBits))
					}
					return word
				}))
			}
			b.Line(func() {
				b.Extract(offset, codes, rowShift-input%l.codesPerWord*l.codeBits, mask)
				b.LoadIndexed(term, terms.Add(input), offset)
				b.Add(sum, term.Operand())
			})
		}
		b.Store(destination, sum)
	})
}
