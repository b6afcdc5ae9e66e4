package machine

import (
	"math/bits"
	"strings"
)

// thumbArgumentBytes is the size of the routine's arguments, which are saved below its arrays.
const thumbArgumentBytes = 8

func (e *thumbEmitter) translateMemoryOperation(op *operation) {
	switch op.code {
	case opLoad, opLoadField:
		offset, t := op.getByteOffset()
		offset = e.reachOffset(op.pointer, offset, t)
		e.write(op.dst, func(dst armRegister) { e.emitLoad(dst, e.read(op.pointer.Operand()), offset, t) })
	case opStore:
		offset, t := op.getByteOffset()
		t.IsSigned = false
		offset = e.reachOffset(op.pointer, offset, t)
		src, base, cycles := e.read(op.a), e.read(op.pointer.Operand()), 2
		if e.isThumb2 {
			cycles = 1
		}
		e.emit(getThumbSize(areLow(src, base) && offset < 32*t.Bytes), cycles, "str%s %v, [%v, #%d]", formatSuffix(t), src, base, offset)
	case opLoadIndexed:
		e.translateIndexedLoad(op)
	case opAddress:
		e.write(op.dst, func(dst armRegister) { e.emitAddress(dst, op) })
	case opCopyPointer, opIndexPointer:
		dst := armRegister(op.dst.register)
		if e.emitMove(dst, armRegister(op.pointer.register)); op.code == opIndexPointer {
			e.emit(2, 1, "add %v, %v", dst, armRegister(op.a.variable.register))
		}
		e.displacements[op.dst] = e.displacements[op.pointer] - op.n*op.dst.getStride()
	case opAdvance:
		e.displacements[op.dst] -= op.n * op.dst.getStride()
	}
}

// formatSuffix returns the ending of the mnemonic that loads or stores a type.
func formatSuffix(t Type) string {
	suffix := [...]string{1: "b", 2: "h", 4: ""}[t.Bytes]
	if t.IsSigned && t.Bytes < 4 {
		return "s" + suffix
	}
	return suffix
}

func (e *thumbEmitter) isInRange(offset int, t Type) bool {
	return offset >= 0 && (offset < 32*t.Bytes || e.isThumb2 && offset < 4096)
}

// reachOffset returns the offset from a pointer's register to the given offset from the pointer. If
// that is out of an instruction's range, it moves the register there first.
func (e *thumbEmitter) reachOffset(pointer *Variable, offset int, t Type) int {
	if offset -= e.displacements[pointer]; e.isInRange(offset, t) {
		return offset
	}
	distance := offset &^ 3 // keeps the pointer's alignment
	e.withTemporaries(func() { e.emitAddConstant(armRegister(pointer.register), int32(distance)) })
	e.displacements[pointer] += distance
	return offset - distance
}

func (e *thumbEmitter) emitLoadInstruction(byteCount int, format string, args ...any) {
	cycles := 2
	if e.isThumb2 && e.followsLoad {
		cycles = 1
	}
	e.emit(byteCount, cycles, format, args...)
	e.followsLoad = true
}

func (e *thumbEmitter) emitLoad(dst, base armRegister, offset int, t Type) {
	isExtended := t.IsSigned && t.Bytes < 4 // which has no narrow encoding with an immediate offset
	if isExtended && !e.isThumb2 {
		t.IsSigned = false
		e.emitLoad(dst, base, offset, t)
		e.emit(2, 1, "sxt%s %v, %[2]v", formatSuffix(t), dst)
		return
	}
	e.emitLoadInstruction(getThumbSize(areLow(dst, base) && offset < 32*t.Bytes && !isExtended), "ldr%s %v, [%v, #%d]", formatSuffix(t), dst, base, offset)
}

func (e *thumbEmitter) translateIndexedLoad(op *operation) {
	offset, t := op.getByteOffset()
	offset = e.reachOffset(op.pointer, offset, t)
	index, base := e.read(op.a), armRegister(op.pointer.register)
	e.write(op.dst, func(dst armRegister) {
		if offset == 0 && (e.isThumb2 || areLow(base)) {
			e.emitLoadInstruction(getThumbSize(areLow(dst, base, index)), "ldr%s %v, [%v, %v]", formatSuffix(t), dst, base, index)
			return
		}
		e.emit(2, 1, "add %v, %v", index, base)
		e.emitLoad(dst, index, offset, t)
	})
}

func (e *thumbEmitter) emitAddress(dst armRegister, op *operation) {
	array := op.dst.array
	e.displacements[op.dst] = 0
	switch {
	case array == nil && e.isThumb2:
		e.emit(4, 1, "movw %v, #:lower16:%%c%d", dst, e.getTableOperand(op.dst.table))
		e.emit(4, 1, "movt %v, #:upper16:%%c%d", dst, e.getTableOperand(op.dst.table))
	case array == nil:
		e.emit(2, 2, "ldr %v, 2f", dst)
		e.emit(2, 1+thumbBranchPenalty, "b 1f")
		e.emit(2, 0, ".balign 4") // at most
		e.emit(4, 0, "2: .word %%c%d", e.getTableOperand(op.dst.table))
		e.emit(0, 0, "1:")
	case array.Argument > 0:
		e.emitLoadInstruction(getThumbSize(areLow(dst)), "ldr %v, [sp, #%d]", dst, 4*(array.Argument-1))
		if array.Cursor != nil {
			e.emitAddCursor(dst, array.Cursor)
		}
		e.emitAddConstant(dst, int32(array.Offset+op.n*array.Element.Bytes))
	default:
		offset := thumbArgumentBytes + array.Offset + op.n*array.Element.Bytes
		if offset%4 == 0 && offset < 1024 && areLow(dst) {
			e.emit(2, 1, "add %v, sp, #%d", dst, offset)
		} else {
			e.emitConstant(dst, int32(offset))
			e.emit(2, 1, "add %v, sp", dst)
		}
	}
}

// emitAddCursor adds a cursor to dst, which has the address of the argument that contains it.
func (e *thumbEmitter) emitAddCursor(dst armRegister, cursor *Array) {
	value, t := e.acquireTemporary(), Type{Bytes: cursor.Element.Bytes}
	if e.isInRange(cursor.Offset, t) {
		e.emitLoad(value, dst, cursor.Offset, t)
	} else {
		e.emitConstant(value, int32(cursor.Offset))
		e.emitLoadInstruction(getThumbSize(areLow(value, dst)), "ldr%s %v, [%v, %[2]v]", formatSuffix(t), value, dst)
	}
	e.emit(2, 1, "add %v, %v", dst, value)
}

// emitTransfer pushes or pops a set of registers.
func (e *thumbEmitter) emitTransfer(mnemonic string, registers uint32) {
	var names []string
	for r := range armRegister(16) {
		if registers>>r&1 != 0 {
			names = append(names, r.String())
		}
	}
	if mnemonic == "push" {
		e.stackBytes += 4 * len(names)
	}
	e.emit(getThumbSize(registers&0x1f00 == 0), 1+len(names), "%s {%s}", mnemonic, strings.Join(names, ", "))
}

// splitSavedRegisters returns the registers that a routine must preserve: those that it pushes, and
// the number of high ones that it has to copy to r4 and up first.
func (t thumb) splitSavedRegisters(r *Routine) (pushed uint32, copiedCount int) {
	saved := r.getRegisters() & 0xff0
	if t.isThumb2 {
		return saved, 0
	}
	copiedCount = bits.Len32(saved >> 8)
	return saved&0xf0 | (1<<copiedCount-1)<<4, copiedCount
}

func (e *thumbEmitter) emitStackAdjustment(byteCount int) {
	switch {
	case byteCount == 0:
	case max(byteCount, -byteCount) > 508:
		e.emitConstant(3, int32(byteCount))
		e.emit(2, 1, "add sp, r3")
	case byteCount < 0:
		e.emit(2, 1, "sub sp, #%d", -byteCount)
	default:
		e.emit(2, 1, "add sp, #%d", byteCount)
	}
}

func (t thumb) emitPrologue(a *assembler, r *Routine) {
	e := &thumbEmitter{thumb: t, assembler: a}
	pushed, copiedCount := t.splitSavedRegisters(r)
	e.emitTransfer("push", pushed|1<<thumbLR)
	for i := range armRegister(copiedCount) {
		e.emitMove(4+i, 8+i)
	}
	if copiedCount > 0 {
		e.emitTransfer("push", (1<<copiedCount-1)<<4)
	}
	e.emitStackAdjustment(-r.getFrameBytes(4))
	e.emitTransfer("push", 0b11)
	e.byteCount += 6 // for alignment, and for the unreachable code that follows the routine at -O0
}

func (t thumb) emitEpilogue(a *assembler, r *Routine) {
	e := &thumbEmitter{thumb: t, assembler: a}
	pushed, copiedCount := t.splitSavedRegisters(r)
	e.emitStackAdjustment(thumbArgumentBytes + r.getFrameBytes(4))
	if copiedCount > 0 {
		e.emitTransfer("pop", (1<<copiedCount-1)<<4)
	}
	for i := range armRegister(copiedCount) {
		e.emitMove(8+i, 4+i)
	}
	e.emitTransfer("pop", pushed|1<<thumbPC)
	e.cycleCount += thumbBranchPenalty
}
