package machine

import (
	"fmt"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/internal/kernel"
)

// A Target is a processor core.
type Target struct {
	WordBytes        int
	HasMultiplier    bool
	HasSaturation    bool // limits of 0 and of 2^k − 1 are cheaper than others
	HasBarrelShifter bool // an addition can shift its operand at no cost

	// AccumulatorBytes is the size of the registers that straight-line code can fill with sums.
	AccumulatorBytes int

	// LoadCount is how many loads should be consecutive, because they then overlap.
	LoadCount int

	// AssemblyCondition is the preprocessor expression under which the assembly can be used. It
	// is empty for a target that runs the C.
	AssemblyCondition string

	maxImmediateMask   int32
	parameterRegisters []int // of a C function's input and output
	backend
}

// A backend is the part of a target that depends on its instruction set.
type backend interface {
	// listRegisters returns the registers in which v can start, the best first.
	listRegisters(v *Variable) []int

	// translate emits the instructions of op, which is neither a scope nor a comment.
	translate(a *assembler, op *operation)

	// emitPrologue and emitEpilogue emit what surrounds a routine's functions.
	emitPrologue(a *assembler, r *Routine)
	emitEpilogue(a *assembler, r *Routine)

	// emitBranch emits a branch between two functions.
	emitBranch(a *assembler, b branch)

	// adjustCost adds what a function costs beyond its operations.
	adjustCost(cost *chip.Cost, f *Function)
}

// GetTarget returns the target of a valid chip.
func GetTarget(name chip.Name) *Target {
	const isGNU, isArm = "defined(__GNUC__) && ", "__ARM_ARCH >= 6 && !defined(__PIC__)"
	switch name {
	case chip.AVR:
		return &Target{WordBytes: 1, HasMultiplier: true, AccumulatorBytes: 20, LoadCount: 1, maxImmediateMask: 255, backend: avr{},
			AssemblyCondition: isGNU + "defined(__AVR_HAVE_MUL__) && defined(__AVR_HAVE_SPH__)"}
	case chip.CortexM0:
		return &Target{WordBytes: 4, HasMultiplier: true, AccumulatorBytes: 6 * 4, LoadCount: 1, HasSaturation: true, backend: thumb{},
			AssemblyCondition: isGNU + "defined(__thumb__) && " + isArm}
	case chip.CortexM4:
		return &Target{WordBytes: 4, HasMultiplier: true, HasBarrelShifter: true, AccumulatorBytes: 10 * 4, LoadCount: 4, HasSaturation: true, backend: thumb{isThumb2: true},
			AssemblyCondition: isGNU + "defined(__thumb2__) && " + isArm}
	case chip.RV32I:
		return &Target{WordBytes: 4, AccumulatorBytes: 8 * 4, LoadCount: 1, maxImmediateMask: 2047, parameterRegisters: riscvParameters, backend: riscv{}}
	case chip.RV32EC:
		return &Target{WordBytes: 4, AccumulatorBytes: 4 * 4, LoadCount: 1, maxImmediateMask: 2047, parameterRegisters: riscvParameters, backend: riscv{isEmbedded: true}}
	}
	panic("machine: unknown chip " + name)
}

func (f *Function) countLocalBytes(alignment int) (byteCount int) {
	for _, array := range f.Locals {
		byteCount += array.Bytes(alignment)
	}
	return byteCount
}

// MeasureFunction returns what f adds to a routine: its flash and cycles, and the RAM that it uses
// while it runs. It reports false if an operation needs a temporary register and none is free.
func (t *Target) MeasureFunction(f *Function) (chip.Cost, bool) {
	a := t.assemble(f, false)
	cost := chip.Cost{Flash: a.byteCount, RAM: f.countLocalBytes(t.WordBytes), Cycles: a.cycleCount}
	t.adjustCost(&cost, f)
	cost.Flash += f.CountTableBytes(t)
	return cost, !a.isOutOfRegisters
}

// CountTableBytes returns the size of the tables of f, with their padding on t.
func (f *Function) CountTableBytes(t *Target) (byteCount int) {
	for _, table := range f.tables {
		byteCount += kernel.RoundUp(table.countRecords()*table.recordBytes, max(t.WordBytes, 2))
	}
	return byteCount
}

// maxAVRObjectBytes is the size of the largest array that GCC accepts on AVR.
const maxAVRObjectBytes = 1<<15 - 1

// CheckTables returns an error if the target's compiler would reject a table of f.
func (t *Target) CheckTables(f *Function) error {
	for _, table := range f.tables {
		if byteCount := table.countRecords() * table.recordBytes; t.backend == (avr{}) && byteCount > maxAVRObjectBytes {
			return fmt.Errorf("layer %s has a table of %d bytes, above the limit of %d for one array on AVR", f.Name, byteCount, maxAVRObjectBytes)
		}
	}
	return nil
}
