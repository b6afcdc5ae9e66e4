package c

import (
	"fmt"
	"strings"
	"text/template"

	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/codegen"
	"github.com/mmp/mmp/internal/codegen/wrap"
)

var templateFunctions = template.FuncMap{
	"upper":      strings.ToUpper,
	"trimSuffix": strings.TrimSuffix,
	"formatMacro": func(x float64) string {
		if x < 0 {
			return "(" + codegen.FormatLiteral(x) + ")"
		}
		return codegen.FormatLiteral(x)
	},
	// formatShift returns the operator and the operand that multiply by 2^n.
	"formatShift": func(n int) string {
		if n < 0 {
			return fmt.Sprint(">> ", -n)
		}
		return fmt.Sprint("<< ", n)
	},
}

// maxFrameBytes bounds the bytes of call frames in portable code, beyond its arrays. The tests of
// package export measure the stack on AVR, Cortex-M0 and rv32i against it.
// Each step in the longest branch of a signal adds maxStepFrameBytes.
const maxFrameBytes, maxStepFrameBytes = 384, 48

// StackBytes returns an upper bound on the stack that one prediction needs, and the state of a signal.
func (g *generator) StackBytes() int {
	if g.Cost != nil {
		return g.Cost.RAM
	}
	stepCount := 0
	if s := g.Packed.Schedule; s != nil {
		for _, steps := range s.Branches {
			stepCount = max(stepCount, len(steps)+1) // feed_sample and NAME_push count as one
		}
	}
	return g.Packed.RAM() + maxFrameBytes + stepCount*maxStepFrameBytes
}

// ArgumentBytes returns the size of in[], or of sample[] for a signal, and out[].
func (g *generator) ArgumentBytes() int { return 4 * (len(g.ListInputs()) + g.Program.Outputs()) }

// RequiredRAM returns the bytes of RAM that a caller needs for one prediction.
func (g *generator) RequiredRAM() int { return g.StackBytes() + g.ArgumentBytes() }

// FormatInputShifts returns the exponent of each input, or of each channel of a signal.
func (g *generator) FormatInputShifts() string {
	var shifts []int
	for _, in := range g.ListInputs() {
		shifts = append(shifts, in.Exponent)
	}
	return wrap.FormatList(macroLineBreak, "%d", shifts)
}

// FormatClassNames returns a string literal for each class.
func (g *generator) FormatClassNames() string {
	var literals []string
	for _, class := range g.Target.Classes {
		literals = append(literals, codegen.FormatString(class))
	}
	return wrap.FormatList(macroLineBreak, "%s", literals)
}

// A softmaxData is the data of probabilities.h.tmpl.
type softmaxData struct {
	*fixed.Softmax
	Count, Shift          int    // of the probabilities
	LogitType             string // an unsigned type
	HasCutoff             bool   // a gap can exceed MaxGap
	StepWords, BiasHalves string // initializers; a bias is its low word and then its high word
}

// DescribeSoftmax requires g.Softmax.
func (g *generator) DescribeSoftmax() softmaxData {
	const lineBreak = "\n        "
	s := g.Softmax
	d := softmaxData{
		Softmax: s, Count: s.CountProbabilities(g.Program.Outputs()), Shift: fixed.ProbabilityShift,
		LogitType: "uint32_t", HasCutoff: s.MaxGap < 1<<32-1, StepWords: wrap.FormatList(lineBreak, "%d", s.Steps[:]),
	}
	if s.Biases != nil {
		var halves []uint32
		for _, bias := range s.Biases {
			halves = append(halves, uint32(bias), uint32(bias>>32))
		}
		d.LogitType, d.HasCutoff, d.BiasHalves = "uint64_t", true, wrap.FormatList(lineBreak, "0x%08x", halves)
	}
	return d
}
