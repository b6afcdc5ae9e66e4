// Package pack computes the memory layout of the table-driven C: the bit stream that stores a
// program's constants, and the scratch array between its stages. It is that generator's cost model,
// and is a package of its own so that package fixed can report sizes without generating code.
package pack

import (
	"slices"

	"github.com/mmp/mmp/internal/codegen/stream"
	"github.com/mmp/mmp/internal/ir"
)

// A Program is an [ir.Program] with its memory layout.
type Program struct {
	Stages []*Stage

	// ScratchSize is the number of values that are live at once between stages, excluding the
	// program's inputs and outputs.
	ScratchSize int

	// These are set by [Program.ScheduleStream].
	Schedule *stream.Schedule
	Steps    []ScheduledStep // by their Number

	bitCount int
}

// A Stage is an [ir.Stage] with its memory layout.
type Stage struct {
	ir.Stage
	Matrix        *Matrix  // of a linear stage; nil for any other
	Branches      [][]Step // of a stream
	Layout        *Layout
	BitOffset     int // of its constants in the bit stream
	ScratchOffset int // of its outputs, unless it is the last stage

	// IsAligned says that the stored zero points and clamp bits of an Encode stage include
	// [FieldInputShift], which then applies to Scaled groups too.
	IsAligned bool

	groups   []storedGroup // of an Encode stage
	usesRuns bool          // consecutive groups or blocks that are alike share one descriptor
}

// New returns the layout of a program that has passed [ir.Check].
func New(program *ir.Program) *Program {
	p := &Program{}
	for _, stage := range program.Stages {
		p.Stages = append(p.Stages, newStage(stage))
	}
	p.shareLinearLayout()
	p.allocateScratch()
	counter := bitWriter{isDryRun: true}
	for s := range p.All() {
		s.BitOffset = counter.bitCount
		counter.writeStage(s)
	}
	p.bitCount = counter.bitCount
	return p
}

func newStage(stage ir.Stage) *Stage {
	switch stage := stage.(type) {
	case *ir.Linear:
		return chooseMatrix(stage)
	case *ir.Encode:
		return chooseAlignment(stage)
	case *ir.Stream:
		return newStreamStage(stage)
	}
	return chooseLayout(Stage{Stage: stage})
}

// chooseAlignment returns the smaller of the plain and the aligned form of a stage.
func chooseAlignment(stage *ir.Encode) *Stage {
	plain := chooseLayout(Stage{Stage: stage, groups: listPlainGroups(stage)})
	if groups := listAlignedGroups(stage); groups != nil {
		if aligned := chooseLayout(Stage{Stage: stage, groups: groups, IsAligned: true}); aligned.Layout.Bits < plain.Layout.Bits {
			return aligned
		}
	}
	return plain
}

// chooseLayout chooses the smaller of two layouts. Runs save descriptors, but add a count to each.
func chooseLayout(s Stage) *Stage {
	s.Layout = computeLayout(&s)
	if _, isEncode := s.Stage.(*ir.Encode); isEncode || s.Matrix != nil {
		withRuns := s
		withRuns.usesRuns = true
		if withRuns.Layout = computeLayout(&withRuns); withRuns.Layout.Bits <= s.Layout.Bits {
			return &withRuns
		}
	}
	return &s
}

// shareLinearLayout gives all linear stages outside a stream one layout if at least three have
// several blocks. One C function can then read them all, which saves more than the wider fields cost.
func (p *Program) shareLinearLayout() {
	linear := slices.DeleteFunc(slices.Clone(p.Stages), func(s *Stage) bool { return s.Matrix == nil })
	multiBlockCount := 0
	for _, s := range linear {
		multiBlockCount += min(len(s.Matrix.Blocks)-1, 1)
	}
	if multiBlockCount >= 3 {
		shared := computeLayout(linear...)
		for _, s := range linear {
			s.Layout = shared
		}
	}
}

// allocateScratch alternates between the two ends of the array, so no stage overwrites its inputs.
func (p *Program) allocateScratch() {
	hidden, previousWidth := p.Stages[:len(p.Stages)-1], 0
	for _, s := range hidden {
		p.ScratchSize, previousWidth = max(p.ScratchSize, previousWidth+s.Outputs()), s.Outputs()
	}
	for i := 1; i < len(hidden); i += 2 {
		hidden[i].ScratchOffset = p.ScratchSize - hidden[i].Outputs()
	}
}

// EncodeConstants returns the bit stream, low bits first.
func (p *Program) EncodeConstants() []uint32 {
	var w bitWriter
	for s := range p.All() {
		if s.Matrix != nil {
			s.Matrix.EncodeWeights()
		}
		w.writeStage(s)
	}
	return w.words
}

// Bytes returns the size of the result of [Program.EncodeConstants].
func (p *Program) Bytes() int { return 4 * ((p.bitCount + 31) / 32) }

// RAM returns the bytes of the arrays that the C allocates on the stack, and of the state of a signal.
func (p *Program) RAM() int {
	wordCount := p.ScratchSize
	if rows := p.TableRows(); rows > 0 {
		wordCount += TableColumns * (rows + 1) // each column also has a bit offset
	}
	if p.Schedule != nil {
		return 4*wordCount + p.Schedule.CountRAMBytes()
	}
	return 4 * wordCount
}

// TableRows returns the largest [Matrix.TableRows] of any stage.
func (p *Program) TableRows() (rows int) {
	for s := range p.All() {
		if s.Matrix != nil {
			rows = max(rows, s.Matrix.TableRows())
		}
	}
	return rows
}
