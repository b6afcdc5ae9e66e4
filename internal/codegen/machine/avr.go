package machine

import (
	"math/bits"
	"slices"

	"github.com/mmp/mmp/chip"
)

// avr is the backend of the 8-bit AVR. A variable takes consecutive registers, low byte first.
// r1 is 0, r0 and X are temporary, Y is the most used pointer to RAM and Z that to flash.
type avr struct{}

const (
	avrZero          = 1
	avrFirstHigh     = 16 // the first register that takes an immediate operand
	avrX, avrY, avrZ = 26, 28, 30
)

var (
	avrPairs         = []int{24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2}
	avrQuads         = []int{22, 18, 14, 10, 6, 2}
	avrBytes         = []int{25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2}
	avrRAMPointers   = append([]int{avrY, avrZ}, avrPairs...)
	avrFlashPointers = append([]int{avrZ}, avrPairs...)
)

func (avr) listRegisters(v *Variable) []int {
	switch {
	case v.isPageOffset:
		return []int{avrX}
	case v.table != nil:
		return avrFlashPointers
	case v.array != nil:
		return avrRAMPointers
	case v.Bytes == 1:
		return avrBytes
	case v.Bytes == 2:
		return avrPairs
	}
	return avrQuads
}

func (avr) adjustCost(*chip.Cost, *Function) {}

// An avrEmitter emits instructions. All but those that it says take 2 bytes and 1 cycle.
type avrEmitter struct{ *assembler }

func (e avrEmitter) emitUnary(mnemonic string, r int) { e.emit(2, 1, "%s r%d", mnemonic, r) }

func (e avrEmitter) emitBinary(mnemonic string, dst, src int) {
	e.emit(2, 1, "%s r%d, r%d", mnemonic, dst, src)
}

func (e avrEmitter) emitImmediate(mnemonic string, dst int, value uint8) {
	e.emit(2, 1, "%s r%d, %d", mnemonic, dst, value)
}

// getByte returns the register with byte i of an operand. It loads a constant into X, which does not
// change the flags.
func (e avrEmitter) getByte(o Operand, i int) int {
	if v := o.variable; v != nil && i < v.Bytes {
		return v.register + i
	} else if v != nil && v.IsSigned {
		panic("machine: the signed operand " + v.name + " is narrower than its destination")
	}
	if value := uint8(o.constant >> (8 * i)); value != 0 {
		e.emitImmediate("ldi", avrX, value)
		return avrX
	}
	return avrZero
}

// emitChain applies a multi-byte instruction to dst, from byte first on.
func (e avrEmitter) emitChain(mnemonic, withCarry string, dst *Variable, src Operand, first int) {
	immediates := map[string]string{"sub": "subi", "sbc": "sbci", "cp": "cpi"}
	for i := first; i < dst.Bytes; i++ {
		if r := dst.register + i; src.variable == nil && r >= avrFirstHigh && immediates[mnemonic] != "" {
			e.emitImmediate(immediates[mnemonic], r, uint8(src.constant>>(8*i)))
		} else {
			e.emitBinary(mnemonic, r, e.getByte(src, i))
		}
		mnemonic = withCarry
	}
}

func (e avrEmitter) emitAddConstant(dst *Variable, constant int32) {
	if first := bits.TrailingZeros32(uint32(constant)) / 8; dst.register+first >= avrFirstHigh || constant < 0 {
		e.emitChain("sub", "sbc", dst, Constant(-constant), first)
	} else {
		e.emitChain("add", "adc", dst, Constant(constant), first)
	}
}

func (e avrEmitter) emitMove(dst *Variable, src Operand) {
	if src.variable != nil {
		byteCount := min(dst.Bytes, src.variable.Bytes)
		e.emitCopy(dst.register, src.variable.register, byteCount)
		e.emitExtension(dst, Type{byteCount, src.variable.IsSigned})
		return
	}
	for i := range dst.Bytes {
		if r := dst.register + i; r >= avrFirstHigh {
			e.emitImmediate("ldi", r, uint8(src.constant>>(8*i)))
		} else {
			e.emitBinary("mov", r, e.getByte(src, i))
		}
	}
}

func (e avrEmitter) emitCopy(dst, src, byteCount int) {
	for i := 0; i < byteCount && dst != src; i++ {
		if i+1 < byteCount && (dst+i)%2 == 0 && (src+i)%2 == 0 {
			e.emitBinary("movw", dst+i, src+i)
			i++
		} else {
			e.emitBinary("mov", dst+i, src+i)
		}
	}
}

// emitExtension fills the bytes of v above those that hold a value of type t.
func (e avrEmitter) emitExtension(v *Variable, t Type) {
	for i := t.Bytes; i < v.Bytes; i++ {
		switch r := v.register + i; {
		case !t.IsSigned:
			e.emitBinary("mov", r, avrZero)
		case i == t.Bytes:
			e.emitBinary("mov", r, r-1)
			e.emitUnary("lsl", r)
			fallthrough
		default:
			e.emitBinary("sbc", r, r)
		}
	}
}

// emitShift moves whole bytes first, and then shifts only the bytes that still hold the value.
func (e avrEmitter) emitShift(v *Variable, shift int) {
	distance := min(max(shift, -shift), 8*v.Bytes)
	if shift < 0 && v.IsSigned {
		distance = min(distance, 8*v.Bytes-1)
	}
	byteCount, bitCount := distance/8, distance%8
	rest := &Variable{Type: Type{v.Bytes - byteCount, v.IsSigned}, register: v.register}
	if shift < 0 {
		e.emitCopy(v.register, v.register+byteCount, rest.Bytes)
		e.emitExtension(v, rest.Type)
	} else if rest.register += byteCount; byteCount > 0 {
		for r := v.register + v.Bytes - 1; r >= v.register; r-- {
			if r >= rest.register {
				e.emitBinary("mov", r, r-byteCount)
			} else {
				e.emitBinary("mov", r, avrZero)
			}
		}
	}
	for range bitCount {
		e.emitShiftStep(rest, shift > 0)
	}
}

func (e avrEmitter) emitShiftStep(v *Variable, isLeft bool) {
	for i := range v.Bytes {
		switch high := v.register + v.Bytes - 1; {
		case isLeft && i == 0:
			e.emitUnary("lsl", v.register)
		case isLeft:
			e.emitUnary("rol", v.register+i)
		case i > 0:
			e.emitUnary("ror", high-i)
		case v.IsSigned:
			e.emitUnary("asr", high)
		default:
			e.emitUnary("lsr", high)
		}
	}
}

func (e avrEmitter) emitVariableShift(op *operation) {
	e.emitBinary("mov", avrX, op.a.variable.register)
	e.emit(2, 2, "rjmp 1f")
	e.emit(0, 0, "2:")
	e.executionCount = op.n
	e.emitShiftStep(op.dst, op.code == opShiftLeft)
	e.executionCount = op.n + op.count
	e.emit(2, 1, "1: dec r%d", avrX)
	e.emit(2, 1, "brpl 2b")
	e.cycleCount += op.n
}

// emitExtract shifts by 4 with swap, if the extracted bits all lie in the nibble that it moves in that direction.
func (e avrEmitter) emitExtract(op *operation) {
	shift := op.n
	e.emitMove(op.dst, op.a)
	if mask := op.b.constant; shift >= 3 && mask>>shift <= 0x0f || shift <= -3 && mask<<-shift&0x0f == 0 {
		e.emitUnary("swap", op.dst.register)
		shift -= 4 * max(min(shift, 1), -1)
	}
	e.emitShift(op.dst, shift)
	if op.b.variable == nil && op.dst.register >= avrFirstHigh {
		e.emitImmediate("andi", op.dst.register, uint8(op.b.constant))
	} else {
		e.emitBinary("and", op.dst.register, e.getByte(op.b, 0))
	}
}

func (avr) translate(a *assembler, op *operation) {
	// These are the operations of a sum of indexed loads, which leave the high byte of X alone.
	if !slices.Contains([]opcode{opLoadField, opLoadIndexed, opAdd, opSubtract, opShift}, op.code) {
		a.pagePointer = nil
	}
	switch e := (avrEmitter{a}); op.code {
	case opMove:
		e.emitMove(op.dst, op.a)
	case opAdd:
		if op.a.variable == nil {
			e.emitAddConstant(op.dst, op.a.constant)
		} else {
			e.emitChain("add", "adc", op.dst, op.a, 0)
		}
	case opSubtract:
		e.emitChain("sub", "sbc", op.dst, op.a, 0)
	case opNegate:
		e.emitMove(op.dst, Constant(0))
		e.emitChain("sub", "sbc", op.dst, op.a, 0)
	case opInvert:
		for i := range op.dst.Bytes {
			e.emitUnary("com", op.dst.register+i)
		}
	case opShift:
		e.emitShift(op.dst, op.n)
	case opShiftLeft, opShiftRight:
		e.emitVariableShift(op)
	case opExtract:
		e.emitExtract(op)
	case opMultiplyAdd:
		e.emit(2, 2, "mul r%d, r%d", op.a.variable.register, op.b.variable.register)
		e.emitBinary("add", op.dst.register, 0)
		e.emitBinary("adc", op.dst.register+1, 1)
		e.emitUnary("clr", avrZero)
	case opIf:
		e.translateIf(op)
	case opLoop:
		e.translateLoop(op)
	case opReturn:
		e.emitMove(&Variable{Bytes: 2, register: 24}, op.a)
	default:
		e.translateMemoryOperation(op)
	}
}

func (e avrEmitter) translateIf(op *operation) {
	condition := Condition(op.n)
	if condition == Greater { // which has no branch of its own
		for i, mnemonic := range []string{"cp", "cpc", "cpc", "cpc"}[:op.dst.Bytes] {
			e.emitBinary(mnemonic, e.getByte(op.a, i), op.dst.register+i)
		}
	} else {
		e.emitChain("cp", "cpc", op.dst, op.a, 0)
	}
	switch {
	case condition == Equal:
		e.emit(2, 1, "brne 1f")
	case op.dst.IsSigned:
		e.emit(2, 1, "brge 1f")
	default:
		e.emit(2, 1, "brsh 1f")
	}
	e.emitConditional(1, func() {
		for i := range op.body {
			avr{}.translate(e.assembler, &op.body[i])
		}
	})
}

func (e avrEmitter) translateLoop(op *operation) {
	e.emitLoop(op, e.movePointer, func(label string, getDistance func() int) {
		if op.dst.Bytes == 1 {
			e.emitUnary("dec", op.dst.register)
		} else {
			e.emitChain("sub", "sbc", op.dst, Constant(1), 0)
		}
		distance := getDistance() + 2
		if distance <= 128 {
			e.emit(2, 1, "brne %s", label)
			e.cycleCount += op.n - op.count
			return
		}
		e.emit(2, 2, "breq 1f")
		if e.executionCount = op.n - op.count; distance+2 <= 4096 {
			e.emit(2, 1, "rjmp %s", label)
		} else {
			e.emit(4, 2, "jmp %s", label)
		}
		e.emit(0, 0, "1:")
	})
}

// emitBranch counts a jmp, which GCC's %~ makes an rjmp on a part with too little flash to have it.
func (avr) emitBranch(a *assembler, b branch) {
	if b.kind != branchAlways {
		a.emitRepeated(2, b.count, "tst r24")
		a.emitRepeated(2, 2*b.count-b.takenCount, "%s 1f", map[branchKind]string{branchIfFalse: "brne", branchIfTrue: "breq"}[b.kind])
	}
	a.emitRepeated(4, 3*b.takenCount, "%%~jmp %s", b.label)
	a.emit(0, 0, "1:")
}
