package machine

import (
	"math/bits"
	"slices"
	"strconv"
)

// Repeat adds a loop, which has counts[i] >= 1 items for item i of b. If every count is 1, the body
// is only a scope.
func (b *Block) Repeat(itemName string, counts []int, buildBody func(*Block)) {
	inner := &Block{Target: b.Target, function: b.function, parent: b, itemName: itemName, counts: counts}
	for _, count := range counts {
		inner.count += count
	}
	loop := operation{code: opScope}
	if inner.isLoop() {
		loop = operation{code: opLoop, dst: b.Declare(itemName+"_count", ChooseType(0, int64(slices.Max(counts)))), n: inner.count}
	}
	buildBody(inner)
	if b.parent != nil {
		b.innerNames = slices.Compact(slices.Sorted(slices.Values(slices.Concat(b.innerNames, inner.names, inner.innerNames))))
	}
	if inner.record != nil {
		inner.record.table.layOut(b.Target.WordBytes)
	}
	if loop.body = append(inner.operations, inner.epilogue...); inner.isLoop() {
		b.LoadParameter(loop.dst, itemName+"_count", convertToInt32(counts))
	}
	b.append(loop)
}

func (b *Block) isLoop() bool { return b.parent != nil && b.count > b.parent.count }

func (b *Block) getRoot() *Block {
	for b.parent != nil {
		b = b.parent
	}
	return b
}

func convertToInt32(values []int) []int32 {
	converted := make([]int32, len(values))
	for i, v := range values {
		converted[i] = int32(v)
	}
	return converted
}

func isUniform[T comparable](values []T) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return v != values[0] })
}

// GetParameter returns an operand that has each item's value: a constant, or a new variable of type t.
func (b *Block) GetParameter(name string, t Type, values []int32) Operand {
	if isUniform(values) {
		return Constant(values[0])
	}
	v := b.Declare(name, t)
	b.LoadParameter(v, name, values)
	return v.Operand()
}

// minPackingGain is the number of bytes that a packed field must save, to pay for its decoding.
const minPackingGain = 24

// LoadParameter sets dst to each item's value. The table stores the values without their common
// offset and power of two, if that saves enough.
func (b *Block) LoadParameter(dst *Variable, name string, values []int32) {
	if isUniform(values) {
		b.Move(dst, Constant(values[0]))
		return
	}
	lower, upper, differenceBits := slices.Min(values), slices.Max(values), int32(0)
	for _, v := range values {
		differenceBits |= v - lower
	}
	shift := bits.TrailingZeros32(uint32(differenceBits))
	packedType := ChooseStoredType(0, (int64(upper)-int64(lower))>>shift)
	savedBytes := ChooseStoredType(int64(lower), int64(upper)).Bytes - packedType.Bytes
	if savedBytes*len(values) < minPackingGain || int64(upper)-int64(lower) >= 1<<31 {
		b.LoadField(dst, name, values)
		return
	}
	packed := make([]int32, len(values))
	for i, v := range values {
		packed[i] = (v - lower) >> shift
	}
	b.Line(func() {
		b.LoadField(dst, name, packed)
		b.Shift(dst, shift)
		b.Add(dst, Constant(lower))
	})
}

// LoadField is LoadParameter with the values stored as they are, even if all are equal.
func (b *Block) LoadField(dst *Variable, name string, values []int32) {
	loop := b
	for loop.parent != nil && !loop.isLoop() {
		loop = loop.parent
	}
	if loop.parent == nil {
		b.Move(dst, Constant(values[0]))
		return
	}
	if loop.record == nil {
		loop.declareTable()
	}
	t := loop.record.table
	t.fields = append(t.fields, field{Type: ChooseStoredType(int64(slices.Min(values)), int64(slices.Max(values))), name: name, values: values})
	b.append(operation{code: opLoadField, dst: dst, pointer: loop.record, n: len(t.fields) - 1})
}

func (b *Block) declareTable() {
	root, f := b.getRoot(), b.function
	b.record = root.declareOuter(b, b.itemName)
	b.record.table = &table{name: f.Name + "_table_" + strconv.Itoa(len(f.tables)), recordName: f.Name + "_" + b.record.name}
	f.tables = append(f.tables, b.record.table)
	root.append(operation{code: opAddress, dst: b.record})
	b.advanceAtEnd(b.record, 1)
}

// declareOuter declares a pointer in b for its descendant inner, whose names it must not repeat.
func (b *Block) declareOuter(inner *Block, name string) *Variable {
	v := inner.declare(name, Type{Bytes: 2}, true)
	b.names = append(b.names, v.name)
	return v
}

func (b *Block) advanceAtEnd(pointer *Variable, stride int) {
	b.epilogue = append(b.epilogue, operation{code: opAdvance, dst: pointer, n: stride, count: b.count, continuesLine: len(b.epilogue) > 0})
}

// A pointerSequence is a pointer with the index that it has for each item.
type pointerSequence struct {
	pointer *Variable
	indexes []int
}

// Locate returns a reference to array[indexes[i]] for each item i. Evenly spaced indexes cost an
// increment of a pointer, and any others a field of the table.
func (b *Block) Locate(array *Array, indexes []int) Reference {
	for _, s := range b.pointers {
		distance := indexes[0] - s.indexes[0]
		if s.pointer.array == array && slices.EqualFunc(indexes, s.indexes, func(a, b int) bool { return a-b == distance }) {
			return Reference{s.pointer, distance}
		}
	}
	starts, stride, isEven := b.findStride(indexes)
	var pointer *Variable
	switch {
	case b.parent == nil:
		pointer = b.Declare(array.Name+"_base", Type{Bytes: 2})
		pointer.array, b.pointers = array, append(b.pointers, pointerSequence{pointer, []int{0}})
		b.append(operation{code: opAddress, dst: pointer})
		return Reference{pointer, indexes[0]}
	case isEven && stride == 0:
		return b.parent.Locate(array, starts)
	case isEven && b.parent.count > 1 && isArithmetic(indexes, stride):
		pointer = b.getRoot().declarePointer(b, array, indexes[:1])
		b.advanceAtEnd(pointer, stride)
	case isEven:
		pointer = b.parent.declarePointer(b, array, starts)
		b.advanceAtEnd(pointer, stride)
	default:
		byteOffsets := make([]int32, len(indexes))
		for i, index := range indexes {
			byteOffsets[i] = int32(index * array.Element.Bytes)
		}
		base := b.getRoot().Locate(array, []int{0})
		offset := b.GetParameter(array.Name+"_offset", Type{Bytes: 2}, byteOffsets)
		pointer = b.Declare(array.Name+"_next", Type{Bytes: 2})
		pointer.array = array
		b.append(operation{code: opIndexPointer, dst: pointer, pointer: base.pointer, a: offset})
	}
	b.pointers = append(b.pointers, pointerSequence{pointer, indexes})
	return Reference{pointer, 0}
}

// declarePointer returns a pointer that only inner may change, set to array[indexes[i]] for item i of b.
func (b *Block) declarePointer(inner *Block, array *Array, indexes []int) *Variable {
	op := operation{code: opAddress, n: indexes[0]}
	if !isUniform(indexes) {
		start := b.Locate(array, indexes)
		op = operation{code: opCopyPointer, pointer: start.pointer, n: start.index}
	}
	op.dst = b.declareOuter(inner, array.Name+"_next")
	op.dst.array = array
	b.append(op)
	return op.dst
}

// findStride returns the first index for each item of the parent, and the step from each index to
// the next within those runs, if there is only one.
func (b *Block) findStride(indexes []int) (starts []int, stride int, isEven bool) {
	isEven = true
	isKnown := false
	for _, count := range b.counts {
		if count > 1 && !isKnown {
			stride, isKnown = indexes[1]-indexes[0], true
		}
		starts, isEven = append(starts, indexes[0]), isEven && isArithmetic(indexes[:count], stride)
		indexes = indexes[count:]
	}
	return starts, stride, isEven
}

func isArithmetic(indexes []int, stride int) bool {
	for i, index := range indexes {
		if index != indexes[0]+i*stride {
			return false
		}
	}
	return true
}
