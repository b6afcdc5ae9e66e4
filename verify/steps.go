package verify

import (
	"math"

	"github.com/mmp/mmp/nn"
)

// A step is an operator as one sparse layer that repeats at some positions, so that an analysis
// handles every operator alike and flattens no window.
type step struct {
	inputs, outputs int

	// At position p, row i of layer gives output p·layer.Outputs + i, and its input j stands for
	// the step's input origins[p] + j. The outputs at a negative origin are 0.
	layer   *nn.Layer
	origins []int

	// If evaluate is set, each row is a monotone function of one input, and the weight of its only
	// entry is its steepest slope.
	evaluate func(row int, x float64) float64

	// If layer is nil, the outputs are those of each branch in order.
	branches [][]step
}

// listSteps returns steps that compute the operators and share no memory with them.
func listSteps(operators ...nn.Operator) (steps []step) {
	for _, op := range operators {
		s := step{inputs: op.InputShape().Size(), outputs: op.OutputShape().Size(), origins: []int{0}}
		switch op := op.(type) {
		case *nn.Layer:
			s.layer = op.ToSparse()
		case *nn.Segments:
			s.setSegments(op.Clone().(*nn.Segments).Outputs)
		case *nn.Logarithm:
			s.setLogarithm(op.Clone().(*nn.Logarithm))
		case *nn.Convolution:
			s.setConvolution(op)
		case *nn.Pool:
			s.setConvolution(op.ToConvolution())
		case *nn.Pointwise:
			inner := listSteps(op.Operator)[0]
			s.layer, s.evaluate = inner.layer, inner.evaluate
			s.origins, _ = nn.Window{}.ListIndexes(op.Input)
		case *nn.Pad:
			s.layer, s.origins = nn.Identity(nn.Linear, op.Input.Channels).ToSparse(), nil
			for position := range op.OutputShape().Width {
				s.origins = append(s.origins, op.GetSource(position)*op.Input.Channels)
			}
		case *nn.GlobalPool:
			s.origins = nil
			for _, pool := range op.ListPools() {
				s.branches = append(s.branches, listSteps(pool))
			}
		case *nn.Ensemble:
			members := step{inputs: s.inputs, outputs: len(op.Members) * s.outputs}
			for _, member := range op.Members {
				members.branches = append(members.branches, listSteps(member.Operators...))
			}
			rows := make([][]nn.Entry, s.outputs)
			for j := range members.outputs {
				rows[j%s.outputs] = append(rows[j%s.outputs], nn.Entry{Input: j, Weight: op.GetMemberWeight()})
			}
			steps = append(steps, members)
			s.inputs, s.layer = members.outputs, nn.Sparse(nn.Linear, members.outputs, rows)
		default:
			steps = append(steps, listSteps(nn.Chain(op.Flatten()...).Operators...)...)
			continue
		}
		steps = append(steps, s)
	}
	return steps
}

func (s *step) setSegments(segments []nn.Segment) {
	rows := make([][]nn.Entry, len(segments))
	for i, segment := range segments {
		rows[i] = []nn.Entry{{Input: segment.Input, Weight: segment.Scale}}
	}
	s.layer = nn.Sparse(nn.Linear, s.inputs, rows)
	s.evaluate = func(row int, x float64) float64 { return segments[row].Evaluate(x) }
}

func (s *step) setLogarithm(l *nn.Logarithm) {
	copyCount := s.outputs - s.inputs
	rows := nn.Identity(nn.Linear, s.inputs).Rows()[:copyCount]
	for j, exponent := range l.Exponents {
		rows = append(rows, []nn.Entry{{Input: j, Weight: float32(math.Ldexp(1, exponent))}})
	}
	s.layer = nn.Sparse(nn.Linear, s.inputs, rows)
	s.evaluate = func(row int, x float64) float64 {
		if row < copyCount {
			return x
		}
		return l.Evaluate(row-copyCount, x)
	}
}

func (s *step) setConvolution(c *nn.Convolution) {
	var offsets []int
	s.layer = c.Kernel.ToSparse()
	s.origins, offsets = c.Window.ListIndexes(c.Input)
	for k, j := range s.layer.Index {
		s.layer.Index[k] = int32(offsets[j])
	}
}

// A unit is one output of a step that has a layer.
type unit struct {
	output, row, origin int
}

// listUnits yields the units of s, except those that are the constant 0 of a pad.
func (s *step) listUnits(yield func(unit) bool) {
	for position, origin := range s.origins {
		for row := 0; origin >= 0 && row < s.layer.Outputs; row++ {
			if !yield(unit{position*s.layer.Outputs + row, row, origin}) {
				return
			}
		}
	}
}

// listBranches yields each branch of s with the range of its outputs.
func (s *step) listBranches(yield func([]step, nn.Range) bool) {
	var outputs nn.Range
	for _, branch := range s.branches {
		outputs = nn.Range{Start: outputs.End, End: outputs.End + branch[len(branch)-1].outputs}
		if !yield(branch, outputs) {
			return
		}
	}
}
