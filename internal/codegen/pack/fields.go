package pack

import (
	"cmp"
	"iter"
	"slices"

	"github.com/mmp/mmp/internal/ir"
)

// A Field is one kind of constant in a stage. The write functions below define their order.
type Field uint8

// The fields.
const (
	FieldRunLength     Field = iota // groups or blocks that share one descriptor
	FieldInputStep                  // from the previous group's, block's or row's input to this one's
	FieldKind                       // of a group
	FieldZeroPoint                  // of a Scaled or Ramps group
	FieldClampBits                  // of a Scaled group
	FieldShift                      // of a Scaled group or a block
	FieldRampClampBits              // of a Ramps group
	FieldInputShift                 // of a Ramps group, or of a Scaled group in an aligned stage
	FieldStart                      // of a Ramps group
	FieldRampCount                  // of a Ramps group
	FieldRampShift                  // of a ramp
	FieldHeight                     // of a ramp
	FieldDefaultCode                // the zero point of a OneHot group
	FieldCodeCount                  // of a OneHot group
	FieldGap                        // from one category code, or one entry's input, to the next
	FieldOne                        // of a OneHot or IsMissing group
	FieldInputs                     // of a block or a row
	FieldOutputStep                 // from the end of the previous block's outputs to this one's first
	FieldOutputs                    // of a block
	FieldHasConstant                // of a row
	FieldConstant                   // of a row
	FieldFirstWeight                // of a row's first entry
	FieldWeight                     // of any other entry
	FieldWidth                      // outputs of a linear stage
	FieldLimit                      // of a linear stage
	FieldBlockCount                 // of a linear stage
	FieldCodeBits                   // of a linear stage
	FieldLevels                     // of a linear stage's code
	FieldUnitBits                   // of an input of a logarithm
	fieldCount
)

// writeTo writes the stage's constants. Those of a pooling stage and of a window are all literals in the code.
func (s *Stage) writeTo(w writer) {
	switch stage := s.Stage.(type) {
	case *ir.Encode:
		writeGroups(w, s)
	case *ir.Linear:
		writeLinear(w, stage, s.Matrix, s.usesRuns)
	case *ir.Reduce:
		writeReduce(w, stage)
	case *ir.Logarithm:
		for _, unitBits := range stage.UnitBits {
			w.writeField(FieldUnitBits, int32(unitBits))
		}
	}
}

// splitRuns splits items into runs in which each item continues the previous one. Without usesRuns,
// every run has one item.
func splitRuns[T any](items []T, usesRuns bool, continues func(previous, next *T) bool) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for rest := items; len(rest) > 0; {
			length := 1
			for usesRuns && length < len(rest) && continues(&rest[length-1], &rest[length]) {
				length++
			}
			if !yield(rest[:length]) {
				return
			}
			rest = rest[length:]
		}
	}
}

// repeatsGroup reports whether b computes the same features as a, from the next input.
func repeatsGroup(a, b *storedGroup) bool {
	return b.Input == a.Input+1 && a.Kind == b.Kind && a.ZeroPoint == b.ZeroPoint && a.ClampBits == b.ClampBits &&
		a.Shift == b.Shift && a.inputShift == b.inputShift && a.Start == b.Start && a.One == b.One &&
		slices.Equal(a.Ramps, b.Ramps) && slices.Equal(a.Codes, b.Codes)
}

func writeGroups(w writer, s *Stage) {
	nextInput := 0
	for run := range splitRuns(s.groups, s.usesRuns, repeatsGroup) {
		g := &run[0]
		w.writeField(FieldRunLength, int32(len(run)))
		w.writeField(FieldInputStep, int32(g.Input-nextInput))
		nextInput = g.Input + len(run)
		w.writeField(FieldKind, int32(g.Kind))
		switch g.Kind {
		case ir.Scaled:
			w.writeField(FieldZeroPoint, g.ZeroPoint)
			w.writeField(FieldClampBits, int32(g.ClampBits))
			if s.IsAligned {
				w.writeField(FieldInputShift, int32(g.inputShift))
			}
			w.writeField(FieldShift, int32(g.Shift))
		case ir.Ramps:
			w.writeField(FieldZeroPoint, g.ZeroPoint)
			w.writeField(FieldRampClampBits, int32(g.ClampBits))
			w.writeField(FieldInputShift, int32(g.inputShift))
			w.writeField(FieldStart, g.Start)
			w.writeField(FieldRampCount, int32(len(g.Ramps)))
			for _, r := range g.Ramps {
				w.writeField(FieldRampShift, int32(r.Shift))
				w.writeField(FieldHeight, r.Height)
			}
		case ir.OneHot:
			w.writeField(FieldDefaultCode, g.ZeroPoint)
			w.writeField(FieldOne, g.One)
			w.writeField(FieldCodeCount, int32(len(g.Codes)))
			previous := int32(-1)
			for _, code := range g.Codes {
				w.writeField(FieldGap, code-previous)
				previous = code
			}
		case ir.IsMissing:
			w.writeField(FieldOne, g.One)
		}
	}
}

// continuesDiagonal reports whether b has the shape and shift of a, and starts where a ends.
func continuesDiagonal(a, b *Block) bool {
	return b.FirstInput == a.FirstInput+a.Inputs && b.FirstOutput == a.FirstOutput+a.Outputs &&
		b.Inputs == a.Inputs && b.Outputs == a.Outputs && b.Shift == a.Shift
}

func writeLinear(w writer, stage *ir.Linear, matrix *Matrix, usesRuns bool) {
	code := matrix.Code
	w.writeField(FieldWidth, int32(stage.Outputs()))
	w.writeField(FieldLimit, cmp.Or(stage.Limit, 1<<ir.MaxMagnitudeBits))
	w.writeField(FieldCodeBits, int32(code.Bits))
	w.writeField(FieldLevels, int32(code.Levels()))
	w.writeField(FieldBlockCount, int32(len(matrix.Blocks)))
	nextInput, nextOutput := 0, 0
	for run := range splitRuns(matrix.Blocks, usesRuns, continuesDiagonal) {
		b := &run[0]
		w.writeField(FieldRunLength, int32(len(run)))
		w.writeField(FieldInputStep, int32(b.FirstInput-nextInput))
		w.writeField(FieldOutputStep, int32(b.FirstOutput-nextOutput))
		w.writeField(FieldInputs, int32(b.Inputs))
		w.writeField(FieldOutputs, int32(b.Outputs))
		w.writeField(FieldShift, int32(b.Shift))
		if code.SelectMethod(b) == ByNibbles {
			w.alignToByte()
		}
		for i := range run {
			w.writeCodes(&run[i], code.Bits)
		}
		nextInput, nextOutput = b.FirstInput+len(run)*b.Inputs, b.FirstOutput+len(run)*b.Outputs
	}
}

func writeReduce(w writer, stage *ir.Reduce) {
	firstInput := ChooseBaseInput(stage)
	for _, row := range stage.Rows {
		if row.HasConstant {
			w.writeField(FieldHasConstant, 1)
			w.writeField(FieldConstant, row.Constant)
		} else {
			w.writeField(FieldHasConstant, 0)
		}
		w.writeField(FieldInputs, int32(len(row.Entries)))
		if len(row.Entries) == 0 {
			continue
		}
		w.writeField(FieldInputStep, row.Entries[0].Input-firstInput)
		w.writeField(FieldFirstWeight, row.Entries[0].Weight)
		firstInput = row.Entries[0].Input
		for k, entry := range row.Entries[1:] {
			w.writeField(FieldGap, entry.Input-row.Entries[k].Input)
			w.writeField(FieldWeight, entry.Weight)
		}
	}
}

// ChooseBaseInput returns the index from which the first row's input step is counted. It makes that
// step equal to the second row's, so that evenly spaced rows store no steps.
func ChooseBaseInput(stage *ir.Reduce) int32 {
	rows := stage.Rows
	if len(rows) < 2 || len(rows[0].Entries) == 0 || len(rows[1].Entries) == 0 {
		return 0
	}
	return 2*rows[0].Entries[0].Input - rows[1].Entries[0].Input
}
