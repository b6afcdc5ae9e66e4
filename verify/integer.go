package verify

import (
	"math"
	"slices"
	"sync"

	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/internal/kernel"
)

// An IntegerProver is a [Prover] for an integer program, and so for the C and
// the Verilog that are exported from it. Its boxes hold the program's inputs. It is not
// safe for concurrent use.
//
// It takes the tighter of two bounds. One is interval arithmetic on the program's own
// integers. The other is from affine forms of a float network that computes what the
// program would if its shifts lost no bits. The lost bits are noise in those forms.
// The stream of a signal model has only intervals.
type IntegerProver struct {
	inputs, outputs int
	intervals       *integerPass
	head            *ir.Head // may be nil
	splits          []split  // in the order of the stages

	unproved []margin
	lo, hi   []float32 // the inputs of the forms
}

// A split divides a program into the stages before firstStage, which intervals bound, and the rest,
// which has affine forms.
type split struct {
	firstStage int
	centering  *ir.Encode // if not nil, the part of that stage that intervals bound too
	centered   ir.Box

	// getForms returns the forms, and their output for the integer 1.
	getForms func() (*affineForms, float64)
}

// NewIntegerProver returns an IntegerProver for a program.
func NewIntegerProver(program *fixed.Program) *IntegerProver {
	stages := ir.Unwrap(program).Stages
	p := &IntegerProver{inputs: len(program.Inputs), outputs: program.Outputs(), intervals: newIntegerPass(ir.Unwrap(program))}
	if slices.ContainsFunc(stages, func(s ir.Stage) bool { return s.Outputs() == 0 }) {
		return p // the outputs are constant
	}
	if p.outputs > 1 {
		if p.head = ir.FindHead(stages); p.head != nil {
			p.intervals.keepInputs(p.head.FirstStage)
		}
	}
	for i, stage := range stages {
		switch stage := stage.(type) {
		case *ir.Pool:
			p.addSplit(split{firstStage: i + 1}, stages[i+1:])
		case *ir.Encode:
			centering, features := splitEncode(stage)
			p.addSplit(split{firstStage: i, centering: centering, centered: ir.NewBox(centering.Outputs())}, append([]ir.Stage{features}, stages[i+1:]...))
		}
	}
	return p
}

func (p *IntegerProver) addSplit(s split, suffix []ir.Stage) {
	s.getForms = sync.OnceValues(func() (*affineForms, float64) {
		ranges := p.intervals.computeDomain(s.firstStage)
		if s.centering != nil {
			ranges = ir.PropagateBounds(ranges, s.centering)
		}
		return newSurrogate(suffix, ranges)
	})
	p.splits = append(p.splits, s)
	p.intervals.keepInputs(s.firstStage)
}

// ComputeBounds returns, for each box, a row of lower and a row of upper bounds on the outputs.
func (p *IntegerProver) ComputeBounds(lo, hi []int32) (lower, upper []int32) {
	checkBoxes(lo, hi, p.inputs)
	for _, row := range p.intervals.forward(lo, hi) {
		y := p.intervals.getOutputs(row)
		if !slices.Equal(y.Lo, y.Hi) {
			p.tightenBounds(y, row)
		}
		lower, upper = append(lower, y.Lo...), append(upper, y.Hi...)
	}
	return lower, upper
}

// tightenBounds intersects y with the bounds from the affine forms of a box of the current block.
func (p *IntegerProver) tightenBounds(y ir.Box, row int) {
	if forms, scale := p.propagateForms(row); forms != nil {
		for i, r := range forms.boundOutputs() {
			y.Lo[i], y.Hi[i] = int32(max(float64(y.Lo[i]), math.Ceil(r.lo/scale))), int32(min(float64(y.Hi[i]), math.Floor(r.hi/scale)))
		}
	}
}

// VerifyClasses is [Prover.VerifyClasses] for the program, except that the lower class wins a tie,
// as it does in a prediction.
func (p *IntegerProver) VerifyClasses(lo, hi []int32, classes []int) []bool {
	checkBoxes(lo, hi, p.inputs)
	checkClassCount(classes, len(lo)/p.inputs)
	isCertified := make([]bool, len(classes))
	for box, row := range p.intervals.forward(lo, hi) {
		isCertified[box] = p.verifyClass(row, classes[box])
	}
	return isCertified
}

// verifyClass tries each bound, the cheapest first, on the margins that remain.
func (p *IntegerProver) verifyClass(row, class int) bool {
	y := p.intervals.getOutputs(row)
	p.unproved = p.unproved[:0]
	for m := range listMargins(class, p.outputs) {
		var bound int64
		if m.plus != noOutput {
			bound += int64(y.Lo[m.plus])
		}
		if m.minus != noOutput {
			bound -= int64(y.Hi[m.minus])
		}
		if bound <= getMarginThreshold(m) {
			p.unproved = append(p.unproved, m)
		}
	}
	if len(p.unproved) > 0 && p.head != nil {
		p.head.SetClass(p.intervals.getInputs(p.head.FirstStage, row), class)
		p.unproved = slices.DeleteFunc(p.unproved, func(m margin) bool { return p.head.BoundMargin(m.minus) > getMarginThreshold(m) })
	}
	if len(p.unproved) == 0 {
		return true
	}
	forms, scale := p.propagateForms(row)
	return forms != nil && forms.areMarginsAbove(p.unproved, func(m margin) float64 { return scale * float64(getMarginThreshold(m)) })
}

// getMarginThreshold returns the largest integer value of m at which m.minus is predicted over m.plus.
func getMarginThreshold(m margin) int64 {
	if m.plus < m.minus {
		return -1
	}
	return 0
}

// propagateForms returns the forms over a box of the current block, from the first split at which few enough
// values vary, and their output for the integer 1. The forms are nil if there is no such split.
func (p *IntegerProver) propagateForms(row int) (*affineForms, float64) {
	for _, s := range p.splits {
		x := p.intervals.getInputs(s.firstStage, row)
		if s.centering != nil {
			s.centering.ComputeBounds(s.centered, x)
			x = s.centered
		}
		p.lo, p.hi = kernel.Resize(p.lo, len(x.Lo)), kernel.Resize(p.hi, len(x.Lo))
		for j := range p.lo {
			p.lo[j], p.hi[j] = float32(x.Lo[j]), float32(x.Hi[j])
		}
		if !isWithinInputLimit(p.lo, p.hi) {
			continue
		}
		if forms, scale := s.getForms(); forms.propagate(p.lo, p.hi) {
			return forms, scale
		}
	}
	return nil, 0
}
