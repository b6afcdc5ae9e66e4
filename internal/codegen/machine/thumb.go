package machine

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/mmp/mmp/chip"
)

// thumb is the backend of Cortex-M. Without Thumb-2, most instructions reach only r0 to r7, so a
// variable in a high register is copied to a low one for each use.
//
// An instruction takes 1 cycle, a taken branch 2 more, a load 2, and a transfer of n registers 1 + n.
// On the M0 a store takes 2. On the M4 a load that follows a load takes 1.
type thumb struct{ isThumb2 bool }

const (
	thumbIP, thumbSP, thumbLR, thumbPC = 12, 13, 14, 15
	thumbBranchPenalty                 = 2
)

var (
	thumbLowRegisters = []int{0, 1, 2, 3, 4, 5, 6, 7}
	thumb1Registers   = append(slices.Clone(thumbLowRegisters), 8, 9, 10, 11)
	thumb2Registers   = append(slices.Clone(thumbLowRegisters), thumbIP, thumbLR, 8, 9, 10, 11)
)

// An armRegister formats as its name.
type armRegister int

func (r armRegister) String() string {
	if r >= thumbSP {
		return []string{"sp", "lr", "pc"}[r-thumbSP]
	}
	return "r" + strconv.Itoa(int(r))
}

func areLow(registers ...armRegister) bool { return slices.Max(registers) < 8 }

func (t thumb) listRegisters(*Variable) []int {
	if t.isThumb2 {
		return thumb2Registers
	}
	return thumb1Registers
}

func (thumb) adjustCost(*chip.Cost, *Function) {}

// A thumbEmitter emits the instructions of one operation.
type thumbEmitter struct {
	thumb
	*assembler
	op       *operation
	reserved uint32        // the operation's registers, and the temporary ones so far
	borrowed []armRegister // low registers whose values are saved in thumbSpillRegisters
}

var thumbSpillRegisters = []armRegister{thumbIP, thumbLR}

func (t thumb) translate(a *assembler, op *operation) {
	e := &thumbEmitter{thumb: t, assembler: a, op: op}
	for _, inner := range append([]operation{*op}, op.body...) {
		for _, v := range inner.listVariables() {
			if v != nil && (op.code != opLoop || v == op.dst) {
				e.reserved |= 1 << v.register
			}
		}
	}
	e.translateOperation(op)
	e.releaseTemporaries()
}

// acquireTemporary returns a register, low without Thumb-2, that is valid until releaseTemporaries.
func (e *thumbEmitter) acquireTemporary() armRegister {
	candidates := thumbLowRegisters
	if e.isThumb2 {
		candidates = thumb2Registers
	}
	index := slices.IndexFunc(candidates, func(r int) bool { return (e.op.live|e.reserved)>>r&1 == 0 })
	if index < 0 {
		if index = bits.TrailingZeros32(^e.reserved); e.isThumb2 || len(e.borrowed) == len(thumbSpillRegisters) {
			e.isOutOfRegisters = true
			return 0
		}
		e.emitMove(thumbSpillRegisters[len(e.borrowed)], armRegister(index))
		e.borrowed = append(e.borrowed, armRegister(index))
	}
	e.reserved |= 1 << candidates[index]
	if e.function != nil {
		e.function.registers |= 1 << candidates[index]
	}
	return armRegister(candidates[index])
}

// releaseTemporaries restores the borrowed registers. It does not change the flags.
func (e *thumbEmitter) releaseTemporaries() {
	for i, r := range e.borrowed {
		e.emitMove(r, thumbSpillRegisters[i])
	}
	e.borrowed = nil
}

// withTemporaries lets a later part of the operation reuse the temporary registers of emit.
func (e *thumbEmitter) withTemporaries(emit func()) {
	reserved := e.reserved
	emit()
	e.releaseTemporaries()
	e.reserved = reserved
}

// read returns a register with the operand's value that any instruction can name.
func (e *thumbEmitter) read(o Operand) armRegister {
	if v := o.variable; v != nil && (e.isThumb2 || v.register < 8) {
		return armRegister(v.register)
	}
	temporary := e.acquireTemporary()
	e.emitOperand(temporary, o)
	return temporary
}

// write calls emit with a register that any instruction can name, and leaves its result in v.
func (e *thumbEmitter) write(v *Variable, emit func(armRegister)) {
	if e.isThumb2 || v.register < 8 {
		emit(armRegister(v.register))
		return
	}
	temporary := e.acquireTemporary()
	emit(temporary)
	e.emitMove(armRegister(v.register), temporary)
}

// update is write with a register that starts with the value of v.
func (e *thumbEmitter) update(v *Variable, emit func(armRegister)) {
	r := e.read(v.Operand())
	emit(r)
	e.emitMove(armRegister(v.register), r)
}

func (e *thumbEmitter) translateOperation(op *operation) {
	switch op.code {
	case opMove:
		if op.a.variable != nil {
			e.emitOperand(armRegister(op.dst.register), op.a)
		} else {
			e.write(op.dst, func(dst armRegister) { e.emitConstant(dst, op.a.constant) })
		}
	case opAdd, opSubtract:
		e.translateAddition(op)
	case opNegate:
		e.write(op.dst, func(dst armRegister) { e.emitUnary("neg", dst, e.read(op.a)) })
	case opInvert:
		e.update(op.dst, func(dst armRegister) { e.emitUnary("mvn", dst, dst) })
	case opShift:
		e.update(op.dst, func(dst armRegister) { e.emitShift(dst, dst, op.n) })
	case opShiftLeft:
		e.update(op.dst, func(dst armRegister) { e.emitBinary("lsl", dst, e.read(op.a)) })
	case opShiftRight:
		e.update(op.dst, func(dst armRegister) { e.emitBinary("asr", dst, e.read(op.a)) })
	case opExtract:
		e.write(op.dst, func(dst armRegister) { e.emitExtract(dst, op) })
	case opExtractSigned:
		e.write(op.dst, func(dst armRegister) { e.emitSignedField(dst, e.read(op.a), op.n, int(op.b.constant)) })
	case opSaturate:
		e.update(op.dst, func(dst armRegister) { e.emitSaturation(dst, op.n, bits.Len32(uint32(op.a.constant))) })
	case opMultiplyAdd:
		dst, factor, other := armRegister(op.dst.register), e.read(op.a), e.read(op.b)
		if e.isThumb2 {
			e.emit(4, 1, "mla %v, %v, %v, %[1]v", dst, factor, other)
		} else {
			e.emit(2, 1, "muls %v, %v", factor, other)
			e.emit(2, 1, "add %v, %v", dst, factor)
		}
	case opIf:
		e.translateIf(op)
	case opLoop:
		e.translateLoop(op)
	case opReturn:
		e.emitOperand(0, op.a)
	default:
		e.translateMemoryOperation(op)
	}
}

func (e *thumbEmitter) translateAddition(op *operation) {
	dst, mnemonic := armRegister(op.dst.register), "add"
	if op.code == opSubtract {
		mnemonic = "sub"
	}
	switch {
	case op.a.variable == nil:
		e.emitAddConstant(dst, op.a.constant)
	case op.n != 0:
		e.emit(4, 1, "%s %v, %[2]v, %v, %s", mnemonic, dst, e.read(op.a), formatShift(op.n))
	case op.code == opAdd:
		e.emit(2, 1, "add %v, %v", dst, armRegister(op.a.variable.register))
	default:
		e.update(op.dst, func(dst armRegister) { e.emitBinary("sub", dst, e.read(op.a)) })
	}
}

func (e *thumbEmitter) emitExtract(dst armRegister, op *operation) {
	src := e.read(op.a)
	switch {
	case e.isThumb2 && op.n != 0:
		e.emit(4, 1, "and %v, %v, %v, %s", dst, e.read(op.b), src, formatShift(op.n))
	case e.isThumb2:
		e.emit(4, 1, "and %v, %v, %v", dst, e.read(op.b), src)
	default:
		e.emitShift(dst, src, op.n)
		e.emitBinary("and", dst, e.read(op.b))
	}
}

func (e *thumbEmitter) emitSignedField(dst, src armRegister, firstBit, bitCount int) {
	switch leftShift := 32 - firstBit - bitCount; {
	case e.isThumb2:
		e.emit(4, 1, "sbfx %v, %v, #%d, #%d", dst, src, firstBit, bitCount)
	case leftShift == 0:
		e.emitShift(dst, src, bitCount-32)
	default:
		e.emitShift(dst, src, leftShift)
		e.emitShift(dst, dst, bitCount-32)
	}
}

func (e *thumbEmitter) emitSaturation(dst armRegister, rightShift, bitCount int) {
	switch {
	case e.isThumb2 && rightShift > 0:
		e.emit(4, 1, "usat %v, #%d, %[1]v, asr #%[3]d", dst, bitCount, rightShift)
	case e.isThumb2:
		e.emit(4, 1, "usat %v, #%d, %[1]v", dst, bitCount)
	default:
		e.emitShift(dst, dst, -rightShift)
		e.emit(2, 1, "lsrs %v, %v, #%d", e.acquireTemporary(), dst, bitCount)
		e.emit(2, 1, "beq 1f")
		e.emitConditional(thumbBranchPenalty, func() {
			e.emitShift(dst, dst, -31)
			e.emitUnary("mvn", dst, dst)
			e.emit(2, 1, "lsrs %v, %[1]v, #%d", dst, 32-bitCount)
		})
	}
}

// emitRectification computes max(dst, 0), by clearing the bits of its sign's mask.
func (e *thumbEmitter) emitRectification(dst armRegister) {
	if e.isThumb2 {
		e.emit(4, 1, "bic %v, %[1]v, %[1]v, asr #31", dst)
		return
	}
	mask := e.acquireTemporary()
	e.emitShift(mask, dst, -31)
	e.emitBinary("bic", dst, mask)
}

var thumbConditions = map[Condition]struct{ code, inverse string }{Equal: {"eq", "ne"}, Less: {"lt", "ge"}, Greater: {"gt", "le"}}

func (e *thumbEmitter) translateIf(op *operation) {
	condition, move := thumbConditions[Condition(op.n)], &op.body[0]
	isOneMove := len(op.body) == 1 && move.code == opMove
	if isOneMove && Condition(op.n) == Less && op.a.isZero() && move.dst == op.dst && move.a.isZero() {
		e.update(op.dst, e.emitRectification)
		return
	}
	if isOneMove && op.a.variable == nil && move.a == op.a && !e.isImmediate(op.a.constant) {
		// A limit that is both compared and assigned is built once.
		limit := (&Variable{register: int(e.read(op.a))}).Operand()
		shared := *op
		shared.a, shared.body = limit, []operation{{code: opMove, dst: move.dst, a: limit}}
		e.emitCompare(&shared)
		e.emitConditionalMoves(&shared, condition.code, condition.inverse)
		return
	}
	e.withTemporaries(func() { e.emitCompare(op) })
	e.emitConditionalMoves(op, condition.code, condition.inverse)
}

func (e *thumbEmitter) isImmediate(constant int32) bool { return constant >= 0 && constant < 256 }

func (e *thumbEmitter) emitCompare(op *operation) {
	v, constant := armRegister(op.dst.register), op.a.constant
	switch {
	case op.a.variable != nil:
		e.emit(2, 1, "cmp %v, %v", v, armRegister(op.a.variable.register))
	case e.isImmediate(constant) && areLow(v):
		e.emit(2, 1, "cmp %v, #%d", v, constant)
	case e.isThumb2 && isModifiedImmediate(constant):
		e.emit(4, 1, "cmp.w %v, #%d", v, constant)
	default:
		e.emit(2, 1, "cmp %v, %v", v, e.read(op.a))
	}
}

func (e *thumbEmitter) emitConditionalMoves(op *operation, condition, inverse string) {
	isSingleInstruction := func(move operation) bool {
		return move.code == opMove && (move.a.variable != nil || e.isImmediate(move.a.constant))
	}
	if !e.isThumb2 || slices.ContainsFunc(op.body, func(move operation) bool { return !isSingleInstruction(move) }) {
		e.emit(2, 1, "b%s 1f", inverse)
		e.emitConditional(thumbBranchPenalty, func() {
			for i := range op.body {
				if move := &op.body[i]; move.code == opMove && move.a.variable != nil {
					e.translateOperation(move)
				} else {
					e.withTemporaries(func() { e.translateOperation(move) })
				}
			}
		})
		return
	}
	e.emit(2, 1, "i%s %s", strings.Repeat("t", len(op.body)), condition)
	for _, move := range op.body {
		if dst := armRegister(move.dst.register); move.a.variable != nil {
			e.emit(2, 1, "mov%s %v, %v", condition, dst, armRegister(move.a.variable.register))
		} else {
			e.emit(getThumbSize(areLow(dst)), 1, "mov%s %v, #%d", condition, dst, move.a.constant)
		}
	}
}

func (e *thumbEmitter) translateLoop(op *operation) {
	// Between iterations, the registers in use are at most those at the start of the loop.
	movePointer := func(v *Variable, byteCount int) {
		e.withTemporaries(func() {
			e.reserved |= 1 << v.register
			e.emitAddConstant(armRegister(v.register), int32(byteCount))
		})
	}
	e.emitLoop(op, movePointer, func(label string, getDistance func() int) {
		e.withTemporaries(func() {
			e.update(op.dst, func(counter armRegister) { e.emit(getThumbSize(areLow(counter)), 1, "subs %v, #1", counter) })
		})
		e.cycleCount += thumbBranchPenalty * (op.n - op.count)
		switch distance := getDistance() + 4; {
		case distance <= 256:
			e.emit(2, 1, "bne.n %s", label)
		case e.isThumb2:
			e.emit(4, 1, "bne.w %s", label)
		default:
			e.emit(2, 1, "beq 1f")
			if e.cycleCount += op.n + op.count; distance+2 <= 2048 {
				e.emit(2, 0, "b %s", label)
			} else {
				e.emit(4, 0, "bl %s", label)
			}
			e.emit(0, 0, "1:")
		}
	})
}

// emitBranch uses bl without Thumb-2, as the only branch that reaches any distance. The prologue saved lr.
func (t thumb) emitBranch(a *assembler, b branch) {
	condition, inverse := "", ""
	if b.kind != branchAlways {
		if condition, inverse = "eq", "ne"; b.kind == branchIfTrue {
			condition, inverse = inverse, condition
		}
		a.emitRepeated(2, b.count, "cmp r0, #0")
	}
	if t.isThumb2 {
		a.emitRepeated(4, b.count+thumbBranchPenalty*b.takenCount, "b%s.w %s", condition, b.label)
		return
	}
	if b.kind != branchAlways {
		a.emitRepeated(2, b.count+thumbBranchPenalty*(b.count-b.takenCount), "b%s 1f", inverse)
	}
	a.emitRepeated(4, (1+thumbBranchPenalty)*b.takenCount, "bl %s", b.label)
	a.emit(0, 0, "1:")
}
