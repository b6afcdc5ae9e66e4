package mmp

import (
	"math"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/internal/kernel"
)

// Integer returns a copy of the model that predicts with its integer program,
// and so gives exactly the results of the exported C and Verilog. Its scores are
// the program's integers. Its predictions, probabilities and evaluations mean
// what those of m do.
//
// The error wraps [fixed.ErrMultiplies] if a linear weight is not a power of two.
func (m *Model) Integer() (*Model, error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	program, err := fixed.LowerWith(m.Network, m.Schema, fixed.Options{ActivationBits: m.ActivationBits, IsRegression: m.IsRegression()})
	if err != nil {
		return nil, err
	}
	integer := m.WithNetwork(m.Network)
	integer.program = program
	return integer, nil
}

// Program returns the program of a model that [Model.Integer] made, and nil for
// any other.
func (m *Model) Program() *fixed.Program { return m.program }

// dequantize returns the score of the float model that corresponds to a score
// of m at the given output.
func (m *Model) dequantize(output int, score float64) float64 {
	if m.program == nil {
		return score
	}
	return math.Ldexp(score, -m.program.Exponents[output]) + m.getOffset(output)
}

// An integerScorer runs the integer program.
type integerScorer struct {
	schema  *data.Schema
	program *fixed.Program
	raw     []float64 // of a row, or of a column
	encoded []float32
	in, out []int32
}

func newIntegerScorer(schema *data.Schema, program *fixed.Program) *integerScorer {
	return &integerScorer{schema: schema, program: program, encoded: make([]float32, schema.Width())}
}

func (s *integerScorer) scoreRow(dst, raw []float64) error {
	// The program takes any input, so Encode rejects the rows that are invalid for floats too.
	if err := s.schema.Encode(s.encoded, raw); err != nil {
		return err
	}
	s.runRow(dst, raw)
	return nil
}

func (s *integerScorer) runRow(dst, raw []float64) {
	s.in, s.out = kernel.Resize(s.in, len(raw)), kernel.Resize(s.out, len(dst))
	s.program.Quantize(s.in, raw)
	s.program.Run(s.out, s.in)
	s.writeScores(dst)
}

func (s *integerScorer) scoreRows(dst []float64, rows *data.Rows, first int) {
	inputs, outputCount := s.program.Inputs, s.program.Outputs()
	rowCount := len(dst) / outputCount
	if s.schema.Signal != nil { // whose program is vectorized within one window
		s.raw = kernel.Resize(s.raw, len(inputs))
		for i := range rowCount {
			rows.Raw(s.raw, first+i)
			s.runRow(dst[i*outputCount:][:outputCount], s.raw)
		}
		return
	}
	s.raw, s.in, s.out = kernel.Resize(s.raw, rowCount), kernel.Resize(s.in, len(inputs)*rowCount), kernel.Resize(s.out, len(dst))
	for field, input := range inputs {
		rows.ReadField(s.raw, field, first)
		input.QuantizeColumn(s.in[field*rowCount:][:rowCount], s.raw)
	}
	ir.Unwrap(s.program).GetPlan().Run(kernel.View(rowCount, outputCount, s.out), kernel.View(len(inputs), rowCount, s.in).T())
	s.writeScores(dst)
}

func (s *integerScorer) writeScores(dst []float64) {
	for i, y := range s.out {
		dst[i] = float64(y)
	}
}
