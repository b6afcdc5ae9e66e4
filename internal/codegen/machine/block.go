package machine

import (
	"slices"
	"strconv"
)

// A Block is a list of operations under construction: the body of a function or of a loop. It runs
// once for each of its items, and an argument of type []int32 or []int has a value for each of them.
// A value that is the same for all items becomes an immediate, and any other is read from a table.
// One piece of code therefore generates both a loop and, given one item at a time, straight-line code.
type Block struct {
	Target   *Target
	function *Function
	parent   *Block
	itemName string
	counts   []int // of its items for each item of the parent
	count    int   // of all items

	operations []operation
	epilogue   []operation // advances the pointers at the end of an iteration
	names      []string
	innerNames []string  // of the blocks within it that have ended
	record     *Variable // points into the table; nil until a value needs one
	pointers   []pointerSequence
	isJoining  bool
}

// Build calls buildBody to add the operations of f, and allocates their registers. It reports
// whether the target has enough.
func (t *Target) Build(f *Function, buildBody func(*Block)) bool {
	b := &Block{Target: t, function: f, counts: []int{1}, count: 1}
	buildBody(b)
	f.body = b.operations
	ok := t.allocateRegisters(f)
	if backend, isRISCV := t.backend.(riscv); isRISCV {
		backend.configure(f)
	}
	return ok
}

func (b *Block) append(op operation) {
	op.count, op.continuesLine = b.count, b.isJoining
	b.operations = append(b.operations, op)
}

// Declare returns a new variable, which the next operation that names it must set.
func (b *Block) Declare(name string, t Type) *Variable { return b.declare(name, t, false) }

// declare avoids the names in scope and, for a variable that is hoisted out of b, those of inner blocks.
func (b *Block) declare(name string, t Type, isHoisted bool) *Variable {
	unique := name
	for suffix := 2; b.isDeclared(unique, isHoisted); suffix++ {
		unique = name + "_" + strconv.Itoa(suffix)
	}
	b.names = append(b.names, unique)
	return &Variable{Type: t, name: unique}
}

func (b *Block) isDeclared(name string, isHoisted bool) bool {
	return b != nil && (slices.Contains(b.names, name) || isHoisted && slices.Contains(b.innerNames, name) || b.parent.isDeclared(name, isHoisted))
}

// DeclareOffset returns a variable for the byte offset of [Block.LoadIndexed] into array, to be set
// right before each use. It is value itself if that can hold the offset at no cost.
func (b *Block) DeclareOffset(array *Array, value *Variable) *Variable {
	t := ChooseType(0, int64(array.Length*array.Element.Bytes-1))
	if b.Target.WordBytes > 1 || value.Type == t && !array.IsPageAligned {
		return value
	}
	offset := b.Declare("offset", t)
	offset.isPageOffset = array.IsPageAligned
	return offset
}

// DeclareArray returns a local array of the function, at the given offset in the stack frame.
func (b *Block) DeclareArray(name string, element Type, length, offset int) *Array {
	array := &Array{Name: name, Element: element, Length: length, Offset: offset}
	b.function.Locals = append(b.function.Locals, array)
	return array
}

// Comment adds a line of documentation.
func (b *Block) Comment(text string) { b.append(operation{code: opComment, comment: text}) }

// Line prints the operations that build adds on one line.
func (b *Block) Line(build func()) {
	start, wasJoining := len(b.operations), b.isJoining
	b.isJoining = true
	build()
	if b.isJoining = wasJoining; start < len(b.operations) {
		b.operations[start].continuesLine = wasJoining
	}
}

// Move sets dst to src, extended or truncated.
func (b *Block) Move(dst *Variable, src Operand) { b.append(operation{code: opMove, dst: dst, a: src}) }

// Add adds src to dst.
func (b *Block) Add(dst *Variable, src Operand) { b.Accumulate(dst, src, 0, false) }

// Accumulate adds src·2^shift to dst, or subtracts it. A shift needs [Target.HasBarrelShifter].
func (b *Block) Accumulate(dst *Variable, src Operand, shift int, isNegative bool) {
	switch {
	case src.isZero():
	case !isNegative:
		b.append(operation{code: opAdd, dst: dst, a: src, n: shift})
	case src.variable == nil:
		b.Add(dst, Constant(-src.constant))
	default:
		b.append(operation{code: opSubtract, dst: dst, a: src, n: shift})
	}
}

// Negate sets dst to −src. They have the same type.
func (b *Block) Negate(dst, src *Variable) {
	b.append(operation{code: opNegate, dst: dst, a: src.Operand()})
}

// Shift sets v to ⌊v·2^shift⌋.
func (b *Block) Shift(v *Variable, shift int) {
	if shift != 0 {
		b.append(operation{code: opShift, dst: v, a: v.Operand(), n: shift})
	}
}

// Invert complements every bit of v, of which only a later store of its type may be read.
func (b *Block) Invert(v *Variable) { b.append(operation{code: opInvert, dst: v, a: v.Operand()}) }

// A VariableShift is a shift in either direction that can differ among items.
type VariableShift [2]operation

// GetShift returns the shift of each item i, which [Block.ApplyShift] will apply counts[i] times, or
// once if counts is nil.
func (b *Block) GetShift(shifts []int32, counts []int) (result VariableShift) {
	for k, name := range []string{"right_shift", "left_shift"} {
		sign, distances, total := int32(2*k-1), make([]int32, len(shifts)), 0
		for i, shift := range shifts {
			if distances[i] = max(sign*shift, 0); counts == nil {
				total += int(distances[i])
			} else {
				total += int(distances[i]) * counts[i]
			}
		}
		if distance := b.GetParameter(name, Type{Bytes: 1}, distances); distance.variable == nil {
			result[k] = operation{code: opShift, n: int(sign * distance.constant)}
		} else {
			result[k] = operation{code: []opcode{opShiftRight, opShiftLeft}[k], a: distance, n: total}
		}
	}
	return result
}

// ApplyShift shifts v.
func (b *Block) ApplyShift(v *Variable, shift VariableShift) {
	for _, op := range shift {
		if op.dst = v; op.code == opShift {
			b.Shift(v, op.n)
		} else {
			b.append(op)
		}
	}
}

// ShiftEach is Shift with a shift for each item.
func (b *Block) ShiftEach(v *Variable, shifts []int32) { b.ApplyShift(v, b.GetShift(shifts, nil)) }

// GetMask returns a constant as the last operand of [Block.Extract].
func (b *Block) GetMask(name string, mask int32) Operand {
	if mask <= b.Target.maxImmediateMask {
		return Constant(mask)
	}
	return b.loadConstant(name, mask)
}

// HoistConstant returns an operand for a power of two that many comparisons use.
func (b *Block) HoistConstant(name string, value int32) Operand {
	if b.Target.WordBytes == 1 || b.Target.HasBarrelShifter { // an immediate costs nothing more
		return Constant(value)
	}
	return b.loadConstant(name, value)
}

func (b *Block) loadConstant(name string, value int32) Operand {
	v := b.Declare(name, Int32)
	b.Move(v, Constant(value))
	return v.Operand()
}

// Extract sets dst to ⌊src·2^shift⌋ & mask. On an 8-bit core all three have one byte.
func (b *Block) Extract(dst, src *Variable, shift int, mask Operand) {
	b.append(operation{code: opExtract, dst: dst, a: src.Operand(), b: mask, n: shift})
}

// ExtractSigned sets dst to the signed field of src that has bitCount bits from firstBit up. It needs
// a 32-bit core with [Target.HasMultiplier].
func (b *Block) ExtractSigned(dst, src *Variable, firstBit, bitCount int) {
	b.append(operation{code: opExtractSigned, dst: dst, a: src.Operand(), b: Constant(int32(bitCount)), n: firstBit})
}

// MultiplyAdd adds factor·other to dst, and destroys factor. It needs [Target.HasMultiplier]. On an
// 8-bit core the factors are unsigned bytes, and dst has two bytes.
func (b *Block) MultiplyAdd(dst, factor, other *Variable) {
	b.append(operation{code: opMultiplyAdd, dst: dst, a: factor.Operand(), b: other.Operand()})
}

// Load sets dst to an element of an array.
func (b *Block) Load(dst *Variable, r Reference) {
	b.append(operation{code: opLoad, dst: dst, pointer: r.pointer, n: r.index})
}

// LoadIndexed sets dst to the element that is byteOffset past r. It destroys byteOffset, which is
// unsigned and may be dst.
func (b *Block) LoadIndexed(dst *Variable, r Reference, byteOffset *Variable) {
	b.append(operation{code: opLoadIndexed, dst: dst, pointer: r.pointer, n: r.index, a: byteOffset.Operand()})
}

// Store sets an element of an array to src, which is at least as wide or else unsigned.
func (b *Block) Store(r Reference, src *Variable) {
	b.append(operation{code: opStore, pointer: r.pointer, n: r.index, a: src.Operand()})
}

// An Assignment is a conditional move.
type Assignment struct {
	Dst *Variable
	Src Operand
}

// If makes the assignments if v compares with other by condition. The type of v must hold other.
func (b *Block) If(v *Variable, condition Condition, other Operand, assignments ...Assignment) {
	op := operation{code: opIf, dst: v, a: other, n: int(condition)}
	for _, assignment := range assignments {
		op.body = append(op.body, operation{code: opMove, dst: assignment.Dst, a: assignment.Src, count: b.count})
	}
	b.append(op)
}

// When is If for a few operations on variables that are already set, which build adds.
func (b *Block) When(v *Variable, condition Condition, other Operand, build func()) {
	start := len(b.operations)
	build()
	body := slices.Clone(b.operations[start:])
	b.operations = b.operations[:start]
	b.append(operation{code: opIf, dst: v, a: other, n: int(condition), body: body})
}

// Clamp sets v to limit if v compares with it by condition.
func (b *Block) Clamp(v *Variable, condition Condition, limit Operand) {
	b.If(v, condition, limit, Assignment{v, limit})
}

// ClampBetween limits v to the range from lower to upper.
func (b *Block) ClampBetween(v *Variable, lower, upper Operand) {
	b.Line(func() {
		b.Clamp(v, Less, lower)
		b.Clamp(v, Greater, upper)
		b.operations[len(b.operations)-1].isExclusive = true
	})
}

// ClampNonnegative limits v, which is at least 0, to upper.
func (b *Block) ClampNonnegative(v *Variable, upper Operand) {
	if b.Target.HasBarrelShifter && isAllOnes(upper) {
		b.Saturate(v, 0, upper)
	} else {
		b.Clamp(v, Greater, upper)
	}
}

func isAllOnes(o Operand) bool { return o.constant > 0 && o.constant&(o.constant+1) == 0 }

// Saturate sets v to min(max(v >> rightShift, 0), upper).
func (b *Block) Saturate(v *Variable, rightShift int, upper Operand) {
	if b.Target.HasSaturation && isAllOnes(upper) {
		b.append(operation{code: opSaturate, dst: v, a: upper, n: rightShift})
		return
	}
	b.Shift(v, -rightShift)
	b.ClampBetween(v, Constant(0), upper)
}

// Return ends a function with a result.
func (b *Block) Return(v *Variable) { b.append(operation{code: opReturn, a: v.Operand()}) }
