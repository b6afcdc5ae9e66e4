package machine

import (
	"fmt"
	"math/bits"
)

func getThumbSize(isNarrow bool) int {
	if isNarrow {
		return 2
	}
	return 4
}

// isModifiedImmediate reports whether a Thumb-2 instruction can hold the constant as a shifted byte.
func isModifiedImmediate(constant int32) bool {
	return uint32(constant)>>(bits.TrailingZeros32(uint32(constant))&31) < 256
}

func formatShift(shift int) string {
	if shift < 0 {
		return fmt.Sprint("asr #", -shift)
	}
	return fmt.Sprint("lsl #", shift)
}

func (e *thumbEmitter) emitMove(dst, src armRegister) {
	if dst != src {
		e.emit(2, 1, "mov %v, %v", dst, src)
	}
}

func (e *thumbEmitter) emitOperand(dst armRegister, o Operand) {
	if o.variable == nil {
		e.emitConstant(dst, o.constant)
	} else {
		e.emitMove(dst, armRegister(o.variable.register))
	}
}

func (e *thumbEmitter) emitUnary(mnemonic string, dst, src armRegister) {
	e.emit(getThumbSize(areLow(dst, src)), 1, "%ss %v, %v", mnemonic, dst, src)
}

func (e *thumbEmitter) emitBinary(mnemonic string, dst, src armRegister) {
	e.emit(getThumbSize(areLow(dst, src)), 1, "%ss %v, %[2]v, %v", mnemonic, dst, src)
}

func (e *thumbEmitter) emitShift(dst, src armRegister, shift int) {
	switch size := getThumbSize(areLow(dst, src)); {
	case shift > 0:
		e.emit(size, 1, "lsls %v, %v, #%d", dst, src, shift)
	case shift < 0:
		e.emit(size, 1, "asrs %v, %v, #%d", dst, src, -shift)
	default:
		e.emitMove(dst, src)
	}
}

// emitConstant builds a constant from instructions, so that the code needs no literal pool.
func (e *thumbEmitter) emitConstant(dst armRegister, constant int32) {
	shift := bits.TrailingZeros32(uint32(constant))
	switch {
	case e.isImmediate(constant):
		e.emit(getThumbSize(areLow(dst)), 1, "movs %v, #%d", dst, constant)
	case e.isThumb2 && isModifiedImmediate(constant):
		e.emit(4, 1, "mov.w %v, #%d", dst, constant)
	case e.isThumb2 && isModifiedImmediate(^constant):
		e.emit(4, 1, "mvn %v, #%d", dst, ^constant)
	case e.isThumb2:
		if e.emit(4, 1, "movw %v, #%d", dst, uint16(constant)); constant>>16 != 0 {
			e.emit(4, 1, "movt %v, #%d", dst, uint16(constant>>16))
		}
	case isModifiedImmediate(constant):
		e.emitConstant(dst, int32(uint32(constant)>>shift))
		e.emitShift(dst, dst, shift)
	case constant < 0:
		e.emitConstant(dst, -constant)
		e.emitUnary("neg", dst, dst)
	case shift > 0:
		e.emitConstant(dst, constant>>shift)
		e.emitShift(dst, dst, shift)
	default:
		e.emitConstant(dst, constant&^255)
		e.emit(2, 1, "adds %v, #%d", dst, constant&255)
	}
}

func (e *thumbEmitter) emitAddConstant(dst armRegister, constant int32) {
	mnemonic, magnitude := "add", int64(constant)
	if constant < 0 {
		mnemonic, magnitude = "sub", -magnitude
	}
	switch {
	case constant == 0:
	case magnitude < 256 && areLow(dst):
		e.emit(2, 1, "%ss %v, #%d", mnemonic, dst, magnitude)
	case e.isThumb2 && magnitude < 4096:
		e.emit(4, 1, "%sw %v, %[2]v, #%d", mnemonic, dst, magnitude)
	case e.isThumb2 && isModifiedImmediate(int32(magnitude)):
		e.emit(4, 1, "%s.w %v, %[2]v, #%d", mnemonic, dst, magnitude)
	default:
		e.emit(2, 1, "add %v, %v", dst, e.read(Constant(constant)))
	}
}
