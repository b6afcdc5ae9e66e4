package mcu

import (
	"fmt"
	"slices"

	"github.com/mmp/mmp/internal/codegen/machine"
	"github.com/mmp/mmp/internal/ir"
)

// A layer is the consecutive stages that one function computes: a pool, an encoding, a logarithm, or
// a tropical layer together with the linear layer before it and the requantization after it. In the
// program of a signal, it can also be a function that maintains the window of a step.
type layer struct {
	name, summary string
	routine       *routine
	count         int // of its executions for one prediction

	input, output *buffer
	x, y          *machine.Array // the same, once the routine is laid out
	inputs        ir.Box
	localOffset   int // of its own arrays in the stack frame

	pool      *ir.Pool
	encode    *ir.Encode
	logarithm *ir.Logarithm
	linear    *ir.Linear
	reduction

	group    Layer // under which a transfer or a control is listed
	transfer transfer
	control  func(b counterBlock)

	missing machine.Operand // ir.Missing, in the function that is being built
}

// takeStages makes l compute the first stages, and returns their number. ranges has the inputs of each.
func (l *layer) takeStages(stages []ir.Stage, ranges []ir.Box) (count int) {
	switch stage := stages[0].(type) {
	case *ir.Pool:
		l.name, l.summary, l.pool = "pool", fmt.Sprintf("Sum pooling, %d -> %d", l.input.Length, stage.Outputs()), stage
		return 1
	case *ir.Encode:
		l.name, l.summary, l.encode = "encode", fmt.Sprintf("Features, %d -> %d", l.input.Length, stage.Outputs()), stage
		return 1
	case *ir.Logarithm:
		l.name, l.summary, l.logarithm = "logarithm", fmt.Sprintf("Logarithms, %d -> %d", l.input.Length, stage.Outputs()), stage
		return 1
	case *ir.Linear:
		l.name, l.summary, l.linear = "linear", fmt.Sprintf("A linear layer, %d -> %d, with %d nonzero weights", stage.Inputs, stage.Outputs(), stage.CountTerms()), stage
		unsaturated := *stage
		unsaturated.Limit = 0
		l.limit, l.sources, count = stage.Limit, ir.PropagateBounds(l.inputs, &unsaturated), 1
	default:
		l.sources = l.inputs
	}

	reduce, isReduce := getStage[*ir.Reduce](stages, count)
	if !isReduce || l.linear != nil && !readsEachInputOnce(reduce, l.linear.Outputs()) {
		l.setRows(newIdentity(l.linear.Outputs()))
		return count
	}
	l.setRows(reduce)
	kind := map[bool]string{false: "max", true: "min"}[reduce.IsMin]
	if count++; l.linear == nil {
		l.name, l.summary = kind+"_plus", fmt.Sprintf("A %s-plus layer, %d -> %d", kind, l.input.Length, reduce.Outputs())
	} else if reduce.Outputs() < l.linear.Outputs() {
		l.summary += fmt.Sprintf("; then %s-plus, %d -> %d", kind, l.linear.Outputs(), reduce.Outputs())
	}
	if encode, ok := getStage[*ir.Encode](stages, count); ok && l.fuseRequantization(encode, ranges[count]) {
		count++
	}
	return count
}

func getStage[T ir.Stage](stages []ir.Stage, index int) (stage T, ok bool) {
	if index < len(stages) {
		stage, ok = stages[index].(T)
	}
	return stage, ok
}

func newIdentity(width int) *ir.Reduce {
	identity := &ir.Reduce{}
	for i := range int32(width) {
		identity.Rows = append(identity.Rows, ir.Row{Entries: []ir.Entry{{Input: i}}})
	}
	return identity
}

// maxFusedEntries is the most sums of a linear layer that one output reduces in registers.
const maxFusedEntries = 4

// readsEachInputOnce reports whether the rows are short and share no input.
func readsEachInputOnce(reduce *ir.Reduce, inputCount int) bool {
	isRead := make([]bool, inputCount)
	for _, row := range reduce.Rows {
		for _, entry := range row.Entries {
			if isRead[entry.Input] || len(row.Entries) > maxFusedEntries {
				return false
			}
			isRead[entry.Input] = true
		}
	}
	return true
}

// getExtent returns the smallest and the largest value in a box, or 0 if that is smaller or larger.
func getExtent(box ir.Box) (lower, upper int64) {
	return int64(slices.Min(append([]int32{0}, box.Lo...))), int64(slices.Max(append([]int32{0}, box.Hi...)))
}
