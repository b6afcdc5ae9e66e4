package pipeline

import (
	"fmt"
	"strings"

	"github.com/mmp/mmp/internal/ir"
)

// wordBits is the width of the program's inputs and outputs.
const wordBits = 32

// A builder translates the stages of a program to a netlist.
type builder struct {
	*netlist
	stageName    string
	isFirstStage bool
}

// buildProgram returns the outputs of program.
func (b *builder) buildProgram(program *ir.Program) []value {
	x := make([]value, program.Inputs)
	for j := range x {
		b.prefix = fmt.Sprint("in", j)
		format := fmt.Sprintf("extend_input(in_data[%d * INPUT_BITS +: INPUT_BITS])", j)
		n := b.addNode("word", node{width: wordBits, format: format, delay: inputDelay})
		x[j] = newValue(n, 0, 1<<wordBits-1, 0, ir.Missing)
	}
	for index, stage := range program.Stages {
		b.isFirstStage = index == 0
		_, kind, _ := strings.Cut(fmt.Sprintf("%T", stage), ".")
		b.stageName = fmt.Sprint(strings.ToLower(kind), index)
		switch stage := stage.(type) {
		case *ir.Pool:
			x = b.buildPool(stage, x)
		case *ir.Encode:
			x = b.buildEncode(stage, x)
			b.startCycleAfter(x) // features are the narrowest values
		case *ir.Linear:
			x = b.buildLinear(stage, x)
		case *ir.Reduce:
			x = b.buildReduce(stage, x, listQuantizers(program.Stages[index+1:]))
		default:
			panic(fmt.Sprintf("pipeline: unknown stage %T", stage))
		}
		for i, v := range x {
			if !v.isConstant() {
				v.node.comments = append(v.node.comments, fmt.Sprintf("%s[%d] = %s", b.stageName, i, v.formatDefinition()))
			}
		}
	}
	return x
}

// setPrefix makes the names of new nodes start with the name of the stage and then part.
func (b *builder) setPrefix(part ...any) { b.prefix = b.stageName + "_" + fmt.Sprint(part...) }

// buildOutputs returns the result of build for each output of a stage.
func (b *builder) buildOutputs(count int, build func(i int) value) []value {
	y := make([]value, count)
	for i := range y {
		b.setPrefix(i)
		y[i] = build(i)
	}
	return y
}

func (b *builder) buildPool(stage *ir.Pool, x []value) []value {
	group := ir.Group{Kind: ir.Scaled, ZeroPoint: stage.ZeroPoint, ClampBits: stage.ClampBits}
	clamped := make([]value, len(x))
	for j := range x {
		b.setPrefix("input", j)
		clamped[j] = b.encodeNumber(group, x[j], func(int) {})[0]
	}
	windows, taps := stage.Windows.Offsets(), stage.Taps.Offsets()
	return b.buildOutputs(len(windows), func(i int) value {
		var terms []term
		for _, tap := range taps {
			terms = append(terms, term{source: windows[i] + tap})
		}
		return b.sumTerms(terms, clamped)
	})
}
