package machine

// The I/O addresses of the stack pointer and the status register.
const avrSPL, avrSPH, avrSREG = 0x3d, 0x3e, 0x3f

const (
	avrArgumentBytes   = 4  // the routine's arguments are saved below its arrays
	avrMaxDisplacement = 63 // of ldd and std
	avrReturnBytes     = 2
)

var avrPointerX = &Variable{Bytes: 2, register: avrX}

func (e avrEmitter) translateMemoryOperation(op *operation) {
	switch op.code {
	case opLoad, opLoadIndexed:
		offset, t := op.getByteOffset()
		t.Bytes = min(t.Bytes, op.dst.Bytes)
		e.emitAccess(op, offset, t.Bytes, func(i int, suffix, address string) {
			e.emit(2, 2, "ld%s r%d, %s", suffix, op.dst.register+i, address)
		})
		e.emitExtension(op.dst, t)
	case opStore:
		offset, t := op.getByteOffset()
		e.emitAccess(op, offset, t.Bytes, func(i int, suffix, address string) {
			e.emit(2, 2, "st%s %s, r%d", suffix, address, e.getByte(op.a, i))
		})
	case opLoadField:
		e.emitFlashLoad(op)
	case opAddress:
		e.emitAddress(op)
	case opCopyPointer, opIndexPointer:
		if e.emitMove(op.dst, op.pointer.Operand()); op.code == opIndexPointer {
			e.emitChain("add", "adc", op.dst, op.a, 0)
		}
		e.displacements[op.dst] = e.displacements[op.pointer] - op.n*op.dst.getStride()
	case opAdvance:
		e.displacements[op.dst] -= op.n * op.dst.getStride()
	}
}

func (e avrEmitter) movePointer(v *Variable, byteCount int) {
	switch {
	case byteCount == 0:
	case v.register < 24 || max(byteCount, -byteCount) > avrMaxDisplacement:
		e.emitAddConstant(v, int32(byteCount))
	case byteCount > 0:
		e.emit(2, 2, "adiw r%d, %d", v.register, byteCount)
	default:
		e.emit(2, 2, "sbiw r%d, %d", v.register, -byteCount)
	}
}

// emitAccess calls emitByte with the address of each byte of a value in RAM, and the suffix that
// this addressing mode adds to the mnemonic.
func (e avrEmitter) emitAccess(op *operation, offset, byteCount int, emitByte func(i int, suffix, address string)) {
	pointer := op.pointer
	offset -= e.displacements[pointer]
	if op.code == opLoadIndexed && op.a.variable.isPageOffset && op.n == 0 && -offset>>8 == 0 { // the pointer's register is within the page
		if e.pagePointer != pointer {
			e.emitBinary("mov", avrX+1, pointer.register+1)
		}
		// No increment carries: the last byte is read without one.
		for i := range byteCount {
			emitByte(i, "", "X+"[:min(byteCount-i, 2)])
		}
		e.pagePointer = pointer
		return
	}
	if e.pagePointer = nil; op.a.variable != nil && op.a.variable.isPageOffset {
		e.isOutOfRegisters = true
	}
	if pointer.register >= avrY && op.code != opLoadIndexed {
		if offset < 0 || offset+byteCount-1 > avrMaxDisplacement {
			e.movePointer(pointer, offset)
			e.displacements[pointer], offset = e.displacements[pointer]+offset, 0
		}
		for i := range byteCount {
			emitByte(i, "d", e.format("%c+%d", "YZ"[(pointer.register-avrY)/2], offset+i))
		}
		return
	}
	if e.emitMove(avrPointerX, pointer.Operand()); op.code == opLoadIndexed {
		e.emitChain("add", "adc", avrPointerX, op.a, 0)
	}
	e.movePointer(avrPointerX, offset)
	for i := range byteCount {
		emitByte(i, "", "X+")
	}
	if op.code != opLoadIndexed { // the next element is the likeliest to follow
		e.emitMove(pointer, avrPointerX.Operand())
		e.displacements[pointer] += offset + byteCount
	}
}

// emitFlashLoad reads through Z, which it borrows if it holds another pointer.
func (e avrEmitter) emitFlashLoad(op *operation) {
	pointer := op.pointer
	offset, t := op.getByteOffset()
	t.Bytes = min(t.Bytes, op.dst.Bytes)
	isBorrowed := pointer.register != avrZ && op.live>>avrZ&1 != 0
	if isBorrowed {
		e.pagePointer, e.isOutOfRegisters = nil, e.isOutOfRegisters || op.dst.isPageOffset
		e.emitCopy(avrX, avrZ, 2)
	}
	e.emitCopy(avrZ, pointer.register, 2)
	e.movePointer(&Variable{Type: pointer.Type, register: avrZ}, offset-e.displacements[pointer])
	for i := range t.Bytes {
		e.emit(2, 3, "lpm r%d, Z+", op.dst.register+i)
	}
	e.displacements[pointer] = offset + t.Bytes
	if e.emitCopy(pointer.register, avrZ, 2); isBorrowed {
		e.emitCopy(avrZ, avrX, 2)
	}
	e.emitExtension(op.dst, t)
}

// emitStackAddress sets a register pair to the address that is offset bytes above the top of the stack.
func (e avrEmitter) emitStackAddress(v *Variable, offset int) {
	e.emit(2, 1, "in r%d, %#x", v.register, avrSPL)
	e.emit(2, 1, "in r%d, %#x", v.register+1, avrSPH)
	e.movePointer(v, offset+1) // SP points below the top
}

func (e avrEmitter) emitAddress(op *operation) {
	dst, array := op.dst, op.dst.array
	e.displacements[dst] = 0
	switch {
	case array == nil:
		r := dst.register
		if r < avrFirstHigh {
			r = avrX
		}
		e.emit(2, 1, "ldi r%d, lo8(%%%d)", r, e.getTableOperand(dst.table))
		e.emit(2, 1, "ldi r%d, hi8(%%%d)", r+1, e.getTableOperand(dst.table))
		e.emitCopy(dst.register, r, 2)
	case array.Argument > 0:
		e.emitStackAddress(avrPointerX, 2*(array.Argument-1))
		e.emit(2, 2, "ld r%d, X+", dst.register)
		e.emit(2, 2, "ld r%d, X", dst.register+1)
		if array.Cursor != nil {
			e.emitCopy(avrX, dst.register, 2)
			e.movePointer(avrPointerX, array.Cursor.Offset)
			for i, mnemonic := range []string{"add", "adc"} {
				e.emit(2, 2, "ld r0, X+")
				e.emitBinary(mnemonic, dst.register+i, 0)
			}
		}
		e.movePointer(dst, array.Offset+op.n*array.Element.Bytes)
	case array.IsPageAligned:
		e.emitStackAddress(dst, avrArgumentBytes+array.Offset+PageBytes-1)
		e.emitBinary("mov", dst.register, avrZero)
		e.movePointer(dst, op.n*array.Element.Bytes)
	default:
		e.emitStackAddress(dst, avrArgumentBytes+array.Offset+op.n*array.Element.Bytes)
	}
}

// emitStackAdjustment disables interrupts while SP is half written. They resume one instruction
// after the status register is restored.
func (e avrEmitter) emitStackAdjustment(byteCount int) {
	if byteCount <= avrArgumentBytes && byteCount >= 0 {
		for range byteCount {
			e.emit(2, 2, "pop r0")
		}
		return
	}
	e.emitStackAddress(avrPointerX, byteCount-1)
	e.emit(2, 1, "in r0, %#x", avrSREG)
	e.emit(2, 1, "cli")
	e.emit(2, 1, "out %#x, r%d", avrSPH, avrX+1)
	e.emit(2, 1, "out %#x, r0", avrSREG)
	e.emit(2, 1, "out %#x, r%d", avrSPL, avrX)
}

// listSavedRegisters returns those of r2 to r17 and Y that a routine changes.
func (avr) listSavedRegisters(r *Routine) (saved []int) {
	const calleeSaved = 1<<18 - 1<<2 | 3<<avrY
	for register := range 32 {
		if r.getRegisters()&calleeSaved>>register&1 != 0 {
			saved = append(saved, register)
		}
	}
	return saved
}

func (b avr) emitPrologue(a *assembler, r *Routine) {
	e := avrEmitter{a}
	pushAll := func(registers ...int) {
		for _, register := range registers {
			e.emit(2, 2, "push r%d", register)
		}
		e.stackBytes += len(registers)
		e.startLine()
	}
	pushAll(b.listSavedRegisters(r)...)
	e.emitStackAdjustment(-r.getFrameBytes(1))
	e.startLine()
	pushAll([]int{23, 22, 25, 24}[avrArgumentBytes-2*r.ArgumentCount:]...)
	e.stackBytes += avrReturnBytes
	e.byteCount += 4 // for the unreachable code that follows the routine at -O0
}

func (b avr) emitEpilogue(a *assembler, r *Routine) {
	e, saved := avrEmitter{a}, b.listSavedRegisters(r)
	e.emitStackAdjustment(2*r.ArgumentCount + r.getFrameBytes(1))
	e.startLine()
	for i := range saved {
		e.emit(2, 2, "pop r%d", saved[len(saved)-1-i])
	}
	e.emit(2, 4, "ret")
}
