package machine

import (
	"slices"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/internal/kernel"
)

// riscv is the backend of RISC-V, which runs the C. It counts the instructions that GCC generates
// for each statement, at one cycle each.
type riscv struct {
	isEmbedded bool // rv32ec: 16 registers, and compressed instructions
}

var (
	riscvParameters = []int{10, 11}

	// In about GCC's order of allocation. On rv32ec those from riscvFirstSpilled on stand for stack slots.
	rv32ecRegisters = []int{15, 14, 13, 12, 11, 10, 8, 9, 6, 7, 16, 17, 18, 19, 20, 21}
	rv32iRegisters  = []int{15, 14, 13, 12, 11, 10, 16, 17, 6, 7, 5, 28, 29, 30, 31, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27}
)

const riscvFirstSpilled = 16

func (b riscv) listRegisters(*Variable) []int {
	if b.isEmbedded {
		return rv32ecRegisters
	}
	return rv32iRegisters
}

// count adds one instruction.
func (b riscv) count(a *assembler, isCompressible bool) {
	if isCompressible && b.isEmbedded {
		a.emit(2, 1, "")
	} else {
		a.emit(4, 1, "")
	}
}

// maxCommonLiveCount leaves GCC one of the 8 common registers to spare.
const maxCommonLiveCount = 7

func (b riscv) configure(f *Function) {
	f.hasBarriers, f.UsesCommonRegisters = true, b.isEmbedded && f.maxLiveCount <= maxCommonLiveCount
}

// MayMissCompression reports whether the size of f depends on which variables a compiler leaves out
// of the registers that compressed instructions can name.
func (t *Target) MayMissCompression(f *Function) bool {
	return t.backend == riscv{isEmbedded: true} && !f.UsesCommonRegisters
}

// hasCommonOperands reports whether GCC can be expected to keep the variables of op in x8 to x15.
func hasCommonOperands(f *Function, op *operation) bool {
	variables := op.listVariables()
	return f.UsesCommonRegisters || !slices.ContainsFunc(variables[:], func(v *Variable) bool { return v != nil && v.register < 10 })
}

func fitsSigned(value int32, bitCount int) bool { return value<<(32-bitCount)>>(32-bitCount) == value }

// countOperand counts the instructions that put a constant in a register.
func (b riscv) countOperand(a *assembler, o Operand) {
	low := o.constant << 20 >> 20
	if high := (o.constant - low) >> 12; high != 0 {
		b.count(a, fitsSigned(high, 6))
	}
	if low != 0 {
		b.count(a, fitsSigned(low, 6))
	}
}

func (b riscv) countAddConstant(a *assembler, constant int32, isInPlace bool) {
	if !fitsSigned(constant, 12) {
		b.countOperand(a, Constant(constant))
		constant = 0
	}
	b.count(a, constant == 0 || isInPlace && fitsSigned(constant, 6))
}

func (b riscv) countAccess(a *assembler, op *operation) {
	offset, t := op.getByteOffset()
	if !fitsSigned(int32(offset), 12) {
		b.countAddConstant(a, int32(offset+0x800)&^0xfff, false)
	}
	b.count(a, t.Bytes == 4 && offset >= 0 && offset < 128 && hasCommonOperands(a.function, op))
}

// countSpill counts the load of a variable that is on the stack, and its store if op changes it.
func (b riscv) countSpill(a *assembler, op *operation, v *Variable) {
	if op.code == opLoop {
		a.executionCount = op.n
	}
	if b.count(a, false); v == op.dst {
		b.count(a, false)
	}
}

func (b riscv) translate(a *assembler, op *operation) {
	isConstant, isCommon := op.a.variable == nil, hasCommonOperands(a.function, op)
	for _, v := range op.listVariables() {
		if b.isEmbedded && v != nil && v.register >= riscvFirstSpilled {
			b.countSpill(a, op, v)
		}
	}
	switch op.code {
	case opMove, opReturn:
		if b.countOperand(a, op.a); !isConstant || op.a.isZero() {
			b.count(a, true)
		}
	case opAdd:
		if isConstant {
			b.countAddConstant(a, op.a.constant, true)
		} else {
			b.count(a, true)
		}
	case opSubtract:
		b.count(a, isCommon)
	case opShift:
		b.count(a, op.n > 0 || isCommon)
	case opExtract:
		if op.n != 0 {
			b.count(a, false)
		}
		b.count(a, op.n != 0 && isCommon && fitsSigned(op.b.constant, 6))
	case opLoadIndexed:
		b.count(a, op.dst == op.a.variable)
		fallthrough
	case opLoad, opLoadField, opStore:
		b.countAccess(a, op)
	case opAddress, opCopyPointer, opAdvance:
		if op.code == opAddress && op.dst.table != nil {
			b.count(a, false)
			b.count(a, false)
		} else if op.code != opAddress || op.n != 0 || !a.function.IsTrivial || a.function.returnsValue() {
			b.countAddConstant(a, int32(op.n*op.dst.getStride()), op.code == opAdvance)
		}
	case opIf:
		b.countOperand(a, op.a)
		b.count(a, op.a.isZero() && Condition(op.n) == Equal && isCommon)
		before := a.cycleCount
		if low := op.a.constant << 20 >> 20; op.body[0].a == op.a && low != 0 && low != op.a.constant {
			b.count(a, true) // the constant of two instructions is still in a register
		} else {
			a.translateAll(op.body)
		}
		if op.isExclusive {
			a.cycleCount = max(before, a.cycleCount-op.count) // only one of the two moves runs
		}
	case opLoop:
		a.emitLoop(op, nil, func(_ string, getDistance func() int) {
			if b.count(a, true); a.function.UsesCommonRegisters && !a.function.IsTrivial {
				a.emit(0, 2, "") // with so few registers, GCC may move a variable out and back
			}
			if b.count(a, getDistance() < 200 && isCommon); getDistance() > 3500 {
				b.count(a, false)
			}
		})
	default:
		b.count(a, false)
	}
}

func (b riscv) getStackAlignment() int {
	if b.isEmbedded {
		return 4
	}
	return 16
}

// countFrame counts the instructions that create and remove a stack frame, and returns its size.
func (b riscv) countFrame(a *assembler, savedCount, arrayBytes int) int {
	frameBytes := kernel.RoundUp(4*savedCount, b.getStackAlignment()) + kernel.RoundUp(arrayBytes, b.getStackAlignment())
	for range 2 {
		if frameBytes > 0 {
			b.countAddConstant(a, int32(frameBytes), true)
		}
		for range savedCount {
			b.count(a, frameBytes < 256)
		}
	}
	b.count(a, true)
	return frameBytes
}

// countSavedRegisters returns a bound on the registers that GCC saves in f. Its allocator needs up to
// 2 more than there are live variables, and in straight-line code up to half as many again.
func (b riscv) countSavedRegisters(f *Function) int {
	switch {
	case f.UsesCommonRegisters:
		return max(f.maxLiveCount+1-6, 0)
	case b.isEmbedded:
		return max(f.maxLiveCount+2-9, 0)
	case f.tables != nil:
		return max(f.maxLiveCount+2-15, 0)
	}
	return max(3*f.maxLiveCount/2+1-15, 0)
}

// adjustCost adds the frame and the call, and margins for what GCC does differently: it may add a
// move, or choose registers that have no compressed encoding.
func (b riscv) adjustCost(cost *chip.Cost, f *Function) {
	codeMargin, cycleMargin, spillBytes, callBytes := 0.02, 0.015, 0, 8
	switch {
	case f.IsTrivial:
		codeMargin, cycleMargin, callBytes = 0, 0, 4
	case f.UsesCommonRegisters:
		codeMargin, cycleMargin, spillBytes = 0.12, 0.03, 4*min(1+f.maxLiveCount/3, 3)
	case b.isEmbedded:
		codeMargin, cycleMargin, spillBytes = 0.06, 0.06, 4
	}
	a := &assembler{executionCount: 1}
	if cost.RAM = b.countFrame(a, b.countSavedRegisters(f), cost.RAM) + spillBytes; f.Output != nil {
		for _, array := range f.listParameters() {
			b.countArgument(a, array)
		}
		a.emit(callBytes, 1, "") // the linker shortens the call
	}
	cost.Flash += a.byteCount + int(codeMargin*float64(cost.Flash))
	cost.Cycles += a.cycleCount + int(cycleMargin*float64(cost.Cycles))
}

// countArgument counts the instructions with which a routine passes an array to a function.
func (b riscv) countArgument(a *assembler, array *Array) {
	switch {
	case array.Argument == 0:
		b.count(a, true)
	case array.Cursor == nil:
		b.countAddConstant(a, int32(array.Offset), false)
	default:
		if !fitsSigned(int32(array.Cursor.Offset), 12) {
			b.countAddConstant(a, int32(array.Cursor.Offset), false)
		}
		b.count(a, false)
		b.countAddConstant(a, int32(array.Offset), true)
		b.count(a, true)
		b.count(a, true)
	}
}

// emitBranch counts the full size, since the distance is not known.
func (riscv) emitBranch(a *assembler, b branch) { a.emitRepeated(4, b.count, "") }

func (b riscv) emitPrologue(a *assembler, r *Routine) {
	if r.ArgumentCount > 1 {
		// The first argument must be saved too, unless only the first function reads it.
		savedCount := 1
		if slices.ContainsFunc(r.Functions, func(f *Function) bool { return f.Output.Argument == 1 }) ||
			slices.ContainsFunc(r.Functions[1:], func(f *Function) bool { return f.Input != nil && f.Input.Argument == 1 }) {
			savedCount++
		}
		a.stackBytes = b.countFrame(a, 1+savedCount, r.SharedBytes) - r.SharedBytes
		for range savedCount {
			b.count(a, true)
		}
	}
}

func (riscv) emitEpilogue(*assembler, *Routine) {}
