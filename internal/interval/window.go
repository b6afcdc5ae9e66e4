package interval

import (
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// A WindowPass is a [Pass] for operators of any type. It evaluates each
// operator as it is, so it flattens no window. It is not safe for concurrent use.
type WindowPass struct {
	steps         []windowStep
	boxes         []float32
	boxCount      int
	hasOverflowed bool
}

// A windowStep maps bounds to bounds, which are valid until its next call. Each has the lower
// bounds and then the upper bounds, both in column-major order with a row for each box.
type windowStep func(x []float32) []float32

// SplitWindows returns a pass through n as far as its last ensemble, logarithm or convolutional operator,
// and a network for the rest. That includes the linear layers that end the ensemble's members.
func SplitWindows(n *nn.Network) (p *WindowPass, rest *nn.Network) {
	p, rest = &WindowPass{}, &nn.Network{}
	var windows []nn.Operator
	for _, op := range n.Operators {
		e, isEnsemble := op.(*nn.Ensemble)
		rest.Operators = append(rest.Operators, op)
		if isEnsemble {
			p.steps = append(p.steps, p.compile(append(windows, rest.Operators[:len(rest.Operators)-1]...)...)...)
			members, head := p.splitEnsemble(e)
			p.steps, windows, rest.Operators = append(p.steps, members), nil, []nn.Operator{head}
		} else if IsLogarithm(op) || nn.Chain(op).IsConvolutional() {
			windows, rest.Operators = append(windows, rest.Operators...), nil
		}
	}
	p.steps = append(p.steps, p.compile(windows...)...)
	if len(rest.Operators) == 0 {
		rest = nn.Chain(nn.IdentitySegments(n.Outputs()))
	}
	return p, rest
}

// Forward returns bounds on the outputs for boxCount boxes, which are valid until the next call. x and y
// are column-major. It reports false if a value of any box could leave the range of float32.
func (p *WindowPass) Forward(x Bounds, boxCount int) (y Bounds, ok bool) {
	p.boxes, p.boxCount, p.hasOverflowed = append(append(p.boxes[:0], x.Lo...), x.Hi...), boxCount, false
	return toBounds(p.runSteps(p.steps, p.boxes)), !p.hasOverflowed
}

func (p *WindowPass) runSteps(steps []windowStep, x []float32) []float32 {
	for _, step := range steps {
		// The kernels need finite inputs.
		if x = step(x); !(kernel.MaxAbs(x) < Huge) {
			p.hasOverflowed = true
			clear(x)
		}
	}
	return x
}

func toBounds(x []float32) Bounds { return Bounds{x[:len(x)/2], x[len(x)/2:]} }

// compile takes no ensemble.
func (p *WindowPass) compile(operators ...nn.Operator) (steps []windowStep) {
	for len(operators) > 0 {
		count := 0
		for count < len(operators) && isIncreasing(operators[count]) {
			count++
		}
		if count > 0 {
			steps, operators = append(steps, newIncreasingStep(operators[:count])), operators[count:]
			continue
		}
		op := operators[0]
		switch operators = operators[1:]; op := op.(type) {
		case *nn.Layer:
			steps = append(steps, newConvolutionStep(op, op, func(l *nn.Layer) nn.Operator { return l }))
		case *nn.Convolution:
			steps = append(steps, newConvolutionStep(op, op.Kernel, func(l *nn.Layer) nn.Operator {
				return &nn.Convolution{Input: op.Input, Window: op.Window, Kernel: l}
			}))
		case *nn.Pool:
			steps = append(steps, newConvolutionStep(op, op.ToConvolution().Kernel, func(*nn.Layer) nn.Operator { return op }))
		case *nn.GlobalPool:
			var branches [][]windowStep
			for _, pool := range op.ListPools() {
				branches = append(branches, p.compile(pool))
			}
			steps = append(steps, p.newConcatenation(branches))
		case *nn.Bias, *nn.Segments, *nn.Logarithm, *nn.Pointwise:
			if steps = append(steps, newMonotoneStep(op)); IsLogarithm(op) {
				steps = append(steps, newLogarithmWidening())
			}
		default:
			steps = append(steps, p.compile(nn.Chain(op.Flatten()...).Operators...)...)
		}
	}
	return steps
}

// splitEnsemble returns a step that gives the inputs of each member's last linear layer, and a
// layer for the ensemble's outputs. The members' last biases are its weights on inputs that are 1.
func (p *WindowPass) splitEnsemble(e *nn.Ensemble) (members windowStep, head *nn.Layer) {
	var branches [][]windowStep
	rows, width := make([][]nn.Entry, e.OutputShape().Size()), 0
	appendHead := func(branch []windowStep, l *nn.Layer) {
		for i := range rows {
			for j, w := range l.Entries(i) {
				rows[i] = append(rows[i], nn.Entry{Input: width + j, Weight: w * e.GetMemberWeight()})
			}
		}
		branches, width = append(branches, branch), width+l.Inputs
	}
	for _, member := range e.Members {
		operators, last := member.Operators, nn.Identity(nn.Linear, len(rows))
		if bias, ok := operators[len(operators)-1].(*nn.Bias); ok && len(operators) > 1 && isLinear(operators[len(operators)-2]) {
			operators = operators[:len(operators)-1]
			appendHead([]windowStep{func([]float32) []float32 { return slices.Repeat([]float32{1}, 2*p.boxCount) }}, nn.Dense(nn.Linear, 1, len(rows), bias.Values))
		}
		if op := operators[len(operators)-1]; isLinear(op) {
			operators, last = operators[:len(operators)-1], op.(*nn.Layer)
		}
		appendHead(p.compile(operators...), last)
	}
	return p.newConcatenation(branches), nn.Sparse(nn.Linear, width, rows)
}

func isLinear(op nn.Operator) bool {
	l, ok := op.(*nn.Layer)
	return ok && l.Kind == nn.Linear
}

func (p *WindowPass) newConcatenation(branches [][]windowStep) windowStep {
	var lower, upper []float32
	return func(x []float32) []float32 {
		lower, upper = lower[:0], upper[:0]
		for _, branch := range branches {
			y := toBounds(p.runSteps(branch, x))
			lower, upper = append(lower, y.Lo...), append(upper, y.Hi...)
		}
		lower = append(lower, upper...)
		return lower
	}
}

// newBatchFunction returns the function that computes operators for a column-major batch. Its result is valid
// until the next call.
func newBatchFunction(operators ...nn.Operator) func(x []float32) []float32 {
	pass := nn.NewPass(&nn.Network{Operators: operators, Encoder: len(operators)})
	inputs := operators[0].InputShape().Size()
	return func(x []float32) []float32 { return pass.Forward(nn.FromColumns(inputs, x)).ColumnMajor() }
}

// isIncreasing reports whether no output of op, as it is rounded, falls as an input rises, and whether op
// adds less than [Huge] to a magnitude. A sequence of such operators cannot overflow.
func isIncreasing(op nn.Operator) bool {
	switch op := op.(type) {
	case *nn.Pad:
		return true
	case *nn.Pool:
		return op.Kind != nn.Linear
	case *nn.Pointwise:
		return isIncreasing(op.Operator)
	case *nn.Bias:
		return kernel.MaxAbs(op.Values) < Huge
	case *nn.Segments:
		return !slices.ContainsFunc(op.Outputs, func(s nn.Segment) bool {
			return s.Scale < 0 || s.Scale > 1 || max(s.Shift, -s.Shift, s.Lo, -s.Hi) >= Huge
		})
	}
	return false
}

// newIncreasingStep is for operators that satisfy isIncreasing. One pass takes a bound through all of them.
func newIncreasingStep(operators []nn.Operator) windowStep {
	apply, result := newBatchFunction(operators...), []float32(nil)
	return func(x []float32) []float32 {
		result = append(result[:0], apply(toBounds(x).Lo)...)
		result = append(result, apply(toBounds(x).Hi)...)
		return result
	}
}

// newMonotoneStep is for an operator of which each output, as it is rounded, only rises or only
// falls with all its inputs.
func newMonotoneStep(op nn.Operator) windowStep {
	apply, result := newBatchFunction(op), []float32(nil)
	return func(x []float32) []float32 {
		first := apply(toBounds(x).Lo)
		result = kernel.Resize(result, 2*len(first))
		y := toBounds(result)
		copy(y.Hi, first)
		other := apply(toBounds(x).Hi)
		kernel.Pair(kernel.Min, y.Lo, y.Hi, other, 0, 0)
		kernel.Fold(kernel.Max, y.Hi, other, 0)
		return result
	}
}

// IsLogarithm reports whether op is an [nn.Logarithm], pointwise or not.
func IsLogarithm(op nn.Operator) bool {
	if pointwise, ok := op.(*nn.Pointwise); ok {
		op = pointwise.Operator
	}
	_, ok := op.(*nn.Logarithm)
	return ok
}

// LogarithmError bounds the rounding error of an [nn.Logarithm], relative to 1 + |output|.
const LogarithmError = 8 * Roundoff

// newLogarithmWidening returns a step that allows, in place, for the errors of the bounds, of the network, and its own.
func newLogarithmWidening() windowStep {
	var magnitudes []float32
	return func(x []float32) []float32 {
		y := toBounds(x)
		magnitudes = kernel.Resize(magnitudes, len(y.Lo))
		kernel.Affine(magnitudes, y.Lo, -1, 1)
		kernel.Fold(kernel.Max, magnitudes, y.Hi, 1)
		kernel.Axpy(y.Lo, magnitudes, -3*LogarithmError)
		kernel.Axpy(y.Hi, magnitudes, 3*LogarithmError)
		return x
	}
}

// newConvolutionStep is for an operator that applies l at each position. withKernel returns that
// operator with other weights.
func newConvolutionStep(op nn.Operator, l *nn.Layer, withKernel func(*nn.Layer) nn.Operator) windowStep {
	if l.Kind != nn.Linear {
		return newMonotoneStep(op)
	}
	magnitudes := *l
	magnitudes.Weights = slices.Clone(l.Weights)
	kernel.Abs(magnitudes.Weights, l.Weights)
	applyWeights, applyMagnitudes, linear := newBatchFunction(op), newBatchFunction(withKernel(&magnitudes)), newLinearBounds(l)
	var result []float32
	return func(x []float32) []float32 {
		split := linear.splitWithTolerance(toBounds(x))
		y := Bounds{applyWeights(split.Lo), applyMagnitudes(split.Hi)}
		result = kernel.Resize(result, 2*len(y.Lo))
		join(toBounds(result), y)
		return result
	}
}
