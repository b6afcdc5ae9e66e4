package verify

import (
	"slices"

	"github.com/mmp/mmp/internal/explain"
	"github.com/mmp/mmp/nn"
)

// An Explainer attributes the outputs of one network to its inputs. It is safe for
// concurrent use.
type Explainer struct {
	network    *explain.Network
	inputCount int
	primitives []nn.Operator // of a Type II network; nil for any other form
}

// NewExplainer returns an Explainer for a copy of net.
func NewExplainer(net *nn.Network) *Explainer {
	e := &Explainer{network: explain.Compile(net), inputCount: net.Inputs()}
	if net.Form() == nn.TypeII {
		e.primitives = net.Expand().Primitives().Clone().Operators
	}
	return e
}

// ComputeContributions splits the change in an output between the rows from and to
// among the inputs. Input j gets the integral of ∂output/∂x[j] along the straight line
// between them, times to[j] − from[j]. The integral is a finite sum over the intervals
// of the line on which the network is linear, so the contributions add up to the
// change, except for rounding.
func (e *Explainer) ComputeContributions(from, to []float32, output int) []float64 {
	checkRow(from, e.inputCount)
	checkRow(to, e.inputCount)
	return e.network.ComputeContributions(from, to, output)
}

// ComputeSlopes returns the partial derivative of an output with respect to each input
// at x. At a breakpoint, it is the right derivative.
func (e *Explainer) ComputeSlopes(x []float32, output int) []float64 {
	checkRow(x, e.inputCount)
	return e.network.ComputeSlopes(x, output)
}

// FindActiveUnit returns the unit of the linear layer of a Type II network that
// an output selects at x: the output is that unit's value plus a constant. It
// reports false for a network of another form.
func (e *Explainer) FindActiveUnit(x []float32, output int) (unit int, ok bool) {
	if e.primitives == nil {
		return 0, false
	}
	var inputs [][]float32
	for _, l := range e.primitives {
		inputs, x = append(inputs, x), l.Apply(x)
	}
	unit = output
	for k, op := range slices.Backward(e.primitives) {
		l, ok := op.(*nn.Layer)
		if !ok {
			unit = op.(*nn.Segments).Outputs[unit].Input
			continue
		}
		if l.Kind == nn.Linear {
			break
		}
		_, unit = l.Select(unit, inputs[k])
	}
	return unit, true
}
