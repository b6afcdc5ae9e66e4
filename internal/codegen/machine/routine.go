package machine

import "github.com/mmp/mmp/chip"

// A Routine is a function of the C that runs some functions.
type Routine struct {
	Functions []*Function
	Body      []Statement

	// SharedBytes is the size of the arrays between the functions, at the start of the stack frame.
	SharedBytes int

	ArgumentCount int
}

// A Statement runs one of a routine's functions. If that returns a condition, it is either
//
//	if (function) { Then } else { Else }
//	do { Loop } while (function)
type Statement struct {
	Function         int // the index in Routine.Functions
	Then, Else, Loop []Statement

	Count, TrueCount int // how often the condition is tested, and holds
}

// getRegisters returns the registers that the functions change.
func (r *Routine) getRegisters() (registers uint32) {
	for _, f := range r.Functions {
		registers |= f.registers
	}
	return registers
}

// getFrameBytes returns the size of the shared arrays and of the largest function's own.
func (r *Routine) getFrameBytes(alignment int) int {
	localBytes := 0
	for _, f := range r.Functions {
		localBytes = max(localBytes, f.countLocalBytes(alignment))
	}
	return r.SharedBytes + localBytes
}

// MeasureOverhead returns what one call of a routine costs beyond its functions, which must have
// been measured, and its branches.
func (t *Target) MeasureOverhead(r *Routine) chip.Cost {
	a := t.newAssembler(false)
	t.emitPrologue(a, r)
	t.emitEpilogue(a, r)
	return chip.Cost{Flash: a.byteCount, RAM: r.SharedBytes + a.stackBytes, Cycles: a.cycleCount}
}

// MeasureBranches returns the flash and the cycles of the branches between a routine's functions.
func (t *Target) MeasureBranches(body []Statement) chip.Cost {
	a := t.newAssembler(false)
	a.emitStatements(body, func(int) {})
	return chip.Cost{Flash: a.byteCount, Cycles: a.cycleCount}
}

// A branch jumps to a numbered label, which may be any distance away.
type branch struct {
	kind              branchKind
	label             string // with its direction
	count, takenCount int
}

// A branchKind says for which result of the preceding function a branch is taken.
type branchKind int

const (
	branchAlways branchKind = iota
	branchIfFalse
	branchIfTrue
)

// firstStatementLabel is above the labels within any function.
const firstStatementLabel = 200

// emitStatements emits the branches and the labels of body, and calls emitFunction between them.
func (a *assembler) emitStatements(body []Statement, emitFunction func(index int)) {
	emitBranch := func(kind branchKind, label string, count, takenCount int) {
		a.target.emitBranch(a, branch{kind, label, count, takenCount})
	}
	for _, s := range body {
		a.labelCount += 2
		label, endLabel := a.format("%d", firstStatementLabel+a.labelCount), a.format("%d", firstStatementLabel+a.labelCount+1)
		if s.Loop != nil {
			a.emit(0, 0, "%s:", label)
			a.emitStatements(s.Loop, emitFunction)
		}
		switch emitFunction(s.Function); {
		case s.Loop != nil:
			emitBranch(branchIfTrue, label+"b", s.Count, s.TrueCount)
		case s.Then != nil:
			emitBranch(branchIfFalse, label+"f", s.Count, s.Count-s.TrueCount)
			if a.emitStatements(s.Then, emitFunction); s.Else != nil {
				emitBranch(branchAlways, endLabel+"f", s.TrueCount, s.TrueCount)
				a.emit(0, 0, "%s:", label)
				a.emitStatements(s.Else, emitFunction)
				label = endLabel
			}
			a.emit(0, 0, "%s:", label)
		}
	}
}
