package machine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// An assembler collects instructions, and adds up their size and their cycles.
type assembler struct {
	target     *Target
	function   *Function
	isPrinting bool
	lines      []line

	byteCount, cycleCount int
	stackBytes            int // that a prologue uses beside the arrays
	isOutOfRegisters      bool

	executionCount int // of the next instruction, for one row
	loopDepth      int
	labelCount     int // of the statements so far
	followsLoad    bool
	pagePointer    *Variable // whose high byte is known to be in AVR's X

	// A pointer's register is ahead of the pointer by its displacement in bytes. Constant increments
	// only change that, until an offset is out of an instruction's range or a loop ends.
	displacements map[*Variable]int
}

// A line is the statements or instructions of some operations, or a comment.
type line struct {
	depth     int
	parts     []string
	isComment bool
}

func (t *Target) newAssembler(isPrinting bool) *assembler {
	return &assembler{target: t, isPrinting: isPrinting, executionCount: 1, displacements: map[*Variable]int{}}
}

func (t *Target) assemble(f *Function, isPrinting bool) *assembler {
	a := t.newAssembler(isPrinting)
	a.function = f
	a.translateAll(f.body)
	return a
}

func (a *assembler) translateAll(body []operation) {
	for i := range body {
		op := &body[i]
		if !op.continuesLine {
			a.startLine()
		}
		switch a.executionCount = op.count; op.code {
		case opScope:
			a.translateAll(op.body)
		case opComment:
			if a.isPrinting {
				a.lines = append(a.lines, line{a.loopDepth, []string{op.comment}, true}, line{depth: a.loopDepth})
			}
		default:
			a.target.translate(a, op)
		}
	}
}

func (a *assembler) startLine() {
	if a.isPrinting {
		a.lines = append(a.lines, line{depth: a.loopDepth})
	}
}

func (a *assembler) emit(byteCount, cycleCount int, format string, args ...any) {
	a.byteCount, a.cycleCount, a.followsLoad = a.byteCount+byteCount, a.cycleCount+cycleCount*a.executionCount, false
	if !a.isPrinting {
		return
	}
	if len(a.lines) == 0 {
		a.startLine()
	}
	last := &a.lines[len(a.lines)-1]
	last.parts = append(last.parts, fmt.Sprintf(format, args...))
}

// emitRepeated is emit for an instruction that takes totalCycleCount in all of its executions.
func (a *assembler) emitRepeated(byteCount, totalCycleCount int, format string, args ...any) {
	a.emit(byteCount, 0, format, args...)
	a.cycleCount += totalCycleCount
}

// emitConditional calls emitBody after a forward branch to the label 1. The branch is counted as
// not taken, unless its penalty exceeds the cycles of the body.
func (a *assembler) emitConditional(penalty int, emitBody func()) {
	before := a.cycleCount
	emitBody()
	a.cycleCount = max(a.cycleCount, before+penalty*a.executionCount)
	a.emit(0, 0, "1:")
}

// emitLoop emits a loop's body, and calls movePointer to give each pointer the displacement that it
// had at the start. emitBranch gets the label, and a function that returns the distance to it in bytes.
func (a *assembler) emitLoop(op *operation, movePointer func(v *Variable, byteCount int), emitBranch func(label string, getDistance func() int)) {
	label, start, initial := strconv.Itoa(a.loopDepth+3), a.byteCount, maps.Clone(a.displacements)
	a.emit(0, 0, "%s:", label)
	a.loopDepth++
	a.translateAll(op.body)
	a.startLine()
	a.executionCount = op.n
	for _, v := range slices.SortedFunc(maps.Keys(a.displacements), func(a, b *Variable) int { return cmp.Compare(a.first, b.first) }) {
		if expected, isOuter := initial[v]; !isOuter {
			delete(a.displacements, v)
		} else if expected != a.displacements[v] {
			movePointer(v, expected-a.displacements[v])
			a.displacements[v] = expected
		}
	}
	emitBranch(label+"b", func() int { return a.byteCount - start })
	a.loopDepth--
}

// getTableOperand returns the operand of the asm statement that is the address of a table.
func (a *assembler) getTableOperand(t *table) int { return slices.Index(a.function.tables, t) }

// format is fmt.Sprintf, unless the text will not be printed.
func (a *assembler) format(format string, args ...any) string {
	if !a.isPrinting {
		return ""
	}
	return fmt.Sprintf(format, args...)
}
