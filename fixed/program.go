package fixed

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/codegen/pack"
	"github.com/mmp/mmp/internal/codegen/stream"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/internal/kernel"
)

// Missing is the input that encodes a missing value.
const Missing = math.MinInt32

// A Program maps one integer for each column to one integer for each output of a network. It is safe
// for concurrent use.
type Program struct {
	// Inputs has an entry for each of the schema's fields.
	Inputs []Input

	// Exponents has the scale of each output: output k is the network's times 2^Exponents[k]. They
	// are all equal unless [Options.IsRegression] was set.
	Exponents []int

	handle
	signal *data.Signal // of the schema
}

// handle gives this module's generators and provers access to the stages, through ir.Unwrap.
type handle = ir.Handle

// An Input describes how the value of one column becomes an integer.
type Input struct {
	// A number x is passed as (x − Offset)·2^Exponent, rounded. Exponent is 0 for a column that
	// has IsInteger set in the schema, unless its values are too large for that. A category is
	// passed as its code, and has an Exponent and an Offset of 0.
	Exponent int
	Offset   float64

	// IsRank is set for an ordered column. A category that it does not list is passed as [Missing].
	IsRank bool

	// Used is false if no output depends on the column.
	Used bool

	// A number saturates at about Min and Max, in the column's units.
	Min, Max float64
}

// Quantize returns the integer for a raw value: a number, a category's code, or NaN for a missing
// value. It preserves order, and saturates at ±[math.MaxInt32].
func (in Input) Quantize(x float64) int32 {
	if in.IsRank && x == data.Unknown {
		return Missing
	}
	if in.hasNormalScale() {
		return kernel.RoundToInteger((x - in.Offset) * exp2(int16(in.Exponent)))
	}
	return kernel.RoundToInteger(math.Ldexp(x-in.Offset, in.Exponent))
}

// QuantizeColumn sets each element of dst to the result of [Input.Quantize] for that of raw.
func (in Input) QuantizeColumn(dst []int32, raw []float64) {
	if in.hasNormalScale() && !in.IsRank {
		kernel.RoundToIntegers(dst, raw, in.Offset, exp2(int16(in.Exponent)))
		return
	}
	for i := range dst {
		dst[i] = in.Quantize(raw[i])
	}
}

// hasNormalScale reports whether 2^Exponent is a normal float64.
func (in Input) hasNormalScale() bool { return -1022 <= in.Exponent && in.Exponent <= 1023 }

// Outputs returns the number of outputs.
func (p *Program) Outputs() int { return len(p.Exponents) }

// Equal reports whether p and other have the same scales, stages and constants.
func (p *Program) Equal(other *Program) bool {
	return slices.Equal(p.Exponents, other.Exponents) && slices.Equal(p.Inputs, other.Inputs) && ir.Unwrap(p).Equal(ir.Unwrap(other))
}

// Bytes returns the size of the constant data in the exported C.
func (p *Program) Bytes() int { return pack.New(ir.Unwrap(p)).Bytes() }

// RAM returns the bytes of the arrays that the exported C allocates on the stack during a
// prediction, and for a signal the state of a stream. It excludes call frames, and the caller's in and out.
func (p *Program) RAM() int {
	packed := pack.New(ir.Unwrap(p))
	packed.ScheduleStream(stream.NewSchedule(ir.Unwrap(p), p.signal))
	return packed.RAM()
}

// Quantize writes the program's inputs for a raw row, which has a value for each of the schema's fields.
func (p *Program) Quantize(in []int32, raw []float64) {
	checkLengths("inputs", len(p.Inputs), len(in), len(raw))
	for j, x := range raw {
		in[j] = p.Inputs[j].Quantize(x)
	}
}

// Dequantize returns the value of the network's output k that out represents.
func (p *Program) Dequantize(k int, out int32) float64 {
	return math.Ldexp(float64(out), -p.Exponents[k])
}

// Run writes the outputs for one row. Any int32 is a valid input.
func (p *Program) Run(out, in []int32) {
	checkLengths("inputs", len(p.Inputs), len(in))
	checkLengths("outputs", p.Outputs(), len(out))
	ir.Unwrap(p).GetPlan().RunRow(out, in)
}

// RunRows is [Program.Run] for consecutive rows of out and in. It is vectorized over the rows, and
// runs on the calling goroutine.
func (p *Program) RunRows(out, in []int32) {
	rowCount := len(out) / p.Outputs()
	if len(out) != rowCount*p.Outputs() || len(in) != rowCount*len(p.Inputs) {
		panic(fmt.Sprintf("fixed: len(in) is %d and len(out) is %d, expected the same multiple of %d inputs and %d outputs", len(in), len(out), len(p.Inputs), p.Outputs()))
	}
	ir.Unwrap(p).GetPlan().Run(kernel.View(rowCount, p.Outputs(), out), kernel.View(rowCount, len(p.Inputs), in))
}

func checkLengths(name string, expected int, lengths ...int) {
	for _, length := range lengths {
		if length != expected {
			panic(fmt.Sprintf("fixed: %d values for a program of %d %s", length, expected, name))
		}
	}
}
