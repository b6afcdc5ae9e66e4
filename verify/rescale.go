package verify

import (
	"math"
	"slices"

	"github.com/mmp/mmp/nn"
)

// A WindowExplainer is an [Explainer] for networks that are too large to flatten, and whose
// line between two rows has too many breakpoints to visit. It is safe for concurrent use.
//
// It integrates each operator along the straight line between its own two inputs, and joins
// the results by the chain rule. For a function of one input, that is the Rescale rule of DeepLIFT.
// The cost is that of a few evaluations.
type WindowExplainer struct {
	steps []step
}

// NewWindowExplainer returns a WindowExplainer for a copy of net.
func NewWindowExplainer(net *nn.Network) *WindowExplainer {
	return &WindowExplainer{listSteps(net.Operators...)}
}

// Explain splits the change in an output between the rows from and to among the inputs. The
// contributions add up to that change, except for rounding. They equal those of
// [Explainer.ComputeContributions] if no path through the network has two nonlinear operators.
//
// The slopes are the partial derivatives at to. At a breakpoint, each unit has its slope on one side.
func (e *WindowExplainer) Explain(from, to []float32, output int) (contributions, slopes []float64) {
	checkRow(from, e.steps[0].inputs)
	checkRow(to, e.steps[0].inputs)
	x := make([]endpoints, len(from))
	for j := range x {
		x[j] = endpoints{float64(from[j]), float64(to[j])}
	}
	y, backpropagate := traceSteps(e.steps, x)
	dx, dy := make([]gradient, len(x)), make([]gradient, len(y))
	dy[output] = gradient{1, 1}
	backpropagate(dx, dy)
	for j, g := range dx {
		contributions, slopes = append(contributions, g.mean*(x[j].to-x[j].from)+0), append(slopes, g.final+0) // adding 0 turns −0 into 0
	}
	return contributions, slopes
}

// endpoints are the values of one unit for the two rows.
type endpoints struct{ from, to float64 }

// A gradient is the derivative of the output by one unit: its mean between the two rows, and its
// value at the second.
type gradient struct{ mean, final float64 }

// A backwardFunc adds to dx the gradients of the inputs, for the gradients dy of the outputs.
type backwardFunc func(dx, dy []gradient)

// traceSteps returns the outputs of steps for x, and the function that backpropagates through them.
func traceSteps(steps []step, x []endpoints) ([]endpoints, backwardFunc) {
	functions := make([]backwardFunc, len(steps))
	for k := range steps {
		x, functions[k] = steps[k].trace(x)
	}
	return x, func(dx, dy []gradient) {
		for k, backpropagate := range slices.Backward(functions[1:]) {
			delta := make([]gradient, steps[k].outputs)
			backpropagate(delta, dy)
			dy = delta
		}
		functions[0](dx, dy)
	}
}

func (s *step) trace(x []endpoints) ([]endpoints, backwardFunc) {
	if s.layer == nil {
		return s.traceBranches(x)
	}
	y := make([]endpoints, s.outputs)
	for u := range s.listUnits {
		y[u.output] = s.evaluateRow(u.row, x[u.origin:])
	}
	return y, func(dx, dy []gradient) {
		for u := range s.listUnits {
			if g := dy[u.output]; g != (gradient{}) {
				s.backpropagateRow(u.row, dx[u.origin:], x[u.origin:], y[u.output], g)
			}
		}
	}
}

func (s *step) traceBranches(x []endpoints) (y []endpoints, _ backwardFunc) {
	var functions []backwardFunc
	for branch, outputs := range s.listBranches {
		results, backpropagate := traceSteps(branch, x)
		y, functions = append(y, results...), append(functions, func(dx, dy []gradient) { backpropagate(dx, dy[outputs.Start:outputs.End]) })
	}
	return y, func(dx, dy []gradient) {
		for _, backpropagate := range functions {
			backpropagate(dx, dy)
		}
	}
}

func (s *step) evaluateRow(row int, x []endpoints) (y endpoints) {
	indexes, weights := getRow(s.layer, row)
	switch {
	case s.evaluate != nil:
		return endpoints{s.evaluate(row, x[indexes[0]].from), s.evaluate(row, x[indexes[0]].to)}
	case s.layer.Kind == nn.Linear:
		for entry, j := range indexes {
			w := float64(weights[entry])
			y = endpoints{y.from + w*x[j].from, y.to + w*x[j].to}
		}
		return y
	}
	sign, y := getSign(s.layer), endpoints{math.Inf(-1), math.Inf(-1)}
	for entry, j := range indexes {
		line := x[j].addWeight(weights[entry], sign)
		y = endpoints{max(y.from, line.from), max(y.to, line.to)}
	}
	return endpoints{sign * y.from, sign * y.to}
}

// addWeight returns sign·(e + w), which a tropical unit maximizes.
func (e endpoints) addWeight(w float32, sign float64) endpoints {
	return endpoints{sign * (e.from + float64(w)), sign * (e.to + float64(w))}
}

// backpropagateRow adds to dx the gradients that follow from g, that of a row's output y.
func (s *step) backpropagateRow(row int, dx []gradient, x []endpoints, y endpoints, g gradient) {
	indexes, weights := getRow(s.layer, row)
	switch {
	case s.evaluate != nil:
		// A secant over a shorter distance would be rounding error.
		in, out := x[indexes[0]], &dx[indexes[0]]
		distance := 0x1p-28 * max(math.Abs(in.to), 1/math.Abs(float64(weights[0])))
		slope := (s.evaluate(row, in.to+distance) - y.to) / distance
		if out.final += g.final * slope; math.Abs(in.to-in.from) > distance {
			slope = (y.to - y.from) / (in.to - in.from)
		}
		out.mean += g.mean * slope
	case s.layer.Kind == nn.Linear:
		for entry, j := range indexes {
			w := float64(weights[entry])
			dx[j] = gradient{dx[j].mean + w*g.mean, dx[j].final + w*g.final}
		}
	default:
		backpropagateMaximum(dx, x, indexes, weights, getSign(s.layer), g)
	}
}

// backpropagateMaximum gives each entry of a tropical row the fraction of the line on which it is selected.
func backpropagateMaximum(dx []gradient, x []endpoints, indexes []int32, weights []float32, sign float64, g gradient) {
	getLine := func(entry int) endpoints { return x[indexes[entry]].addWeight(weights[entry], sign) }
	selected := 0
	for entry := range indexes {
		if getLine(entry).from > getLine(selected).from {
			selected = entry
		}
	}
	// Each switch is to the line that crosses first, and of those the steepest, so it increases the final value.
	for t := 0.0; ; {
		current, next, end := getLine(selected), selected, 1.0
		for entry := range indexes {
			if line := getLine(entry); line.to > current.to {
				gap := max(current.from-line.from, 0)
				if crossing := gap / (gap + (line.to - current.to)); crossing < end || crossing == end && line.to > getLine(next).to {
					next, end = entry, crossing
				}
			}
		}
		if dx[indexes[selected]].mean += g.mean * (end - t); next == selected {
			dx[indexes[selected]].final += g.final
			return
		}
		t, selected = end, next
	}
}
