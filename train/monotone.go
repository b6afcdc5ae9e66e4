package train

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/internal/monotone"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/verify"
)

// Monotone is the [Hook] that keeps every output monotone in some inputs, everywhere.
//
// It gives each unit a trend: as the constrained inputs move the way that must raise
// the outputs, the unit rises, falls or stays constant. Each linear weight may then
// have one sign, both or neither, and is projected there after every step.
//
// Rising max units alone could only be convex. A falling one, which is read through a
// negative weight, is a min unit: −max(−a, −b) = min(a, b). The constant units give
// the other inputs a network without constraints. The body must have only layers and biases.
type Monotone struct {
	// Trends has Increasing or Decreasing for each constrained input of the network,
	// and Constant for each free one.
	Trends []verify.Trend
}

// ErrNotMonotone reports layers whose weights cannot be constrained as [Monotone] asks.
var ErrNotMonotone = errors.New("these layers cannot be kept monotone; start them with a linear layer, and do not whiten")

// Attach implements [Hook].
func (h Monotone) Attach(t *Trainer) error {
	layers, trends, err := t.propagateToBody("Monotone", h.Trends)
	if err != nil {
		return err
	}
	if slices.Contains(trends, verify.Unknown) {
		return ErrNotMonotone
	}
	for k, p := range t.Parameters {
		end := k + 1 // of the tropical layers that follow
		for end < len(layers) && layers[end].Kind != nn.Linear {
			end++
		}
		if p.Layer.Kind == nn.Linear && !p.Frozen {
			outputs := chooseTrends(layers[k:end], trends, end == len(layers))
			constrainSigns(t, p, trends, outputs)
			trends = outputs
			continue
		}
		if p.Layer.Kind != nn.Linear && !removeDecreasingEntries(p.Layer, trends, end == len(layers)) {
			return ErrNotMonotone
		}
		trends = monotone.Propagate(trends, p.Layer)
	}
	return nil
}

// propagateToBody returns the layers of the body, and the trends of their inputs given those of the network's.
func (t *Trainer) propagateToBody(feature string, trends []verify.Trend) ([]*nn.Layer, []verify.Trend, error) {
	if len(trends) != t.Network.Inputs() {
		return nil, nil, fmt.Errorf("%s.Trends has %d values, but the network has %d inputs", feature, len(trends), t.Network.Inputs())
	}
	layers, err := t.getBodyLayers(feature)
	return layers, monotone.Propagate(trends, t.Network.Operators[:t.Network.Encoder]...), err
}

// chooseTrends returns a trend for each output of the linear layers[0]. Outputs that
// meet in one of the tropical layers after it get the same one.
func chooseTrends(layers []*nn.Layer, inputs []verify.Trend, isLast bool) []verify.Trend {
	choices := []verify.Trend{verify.Increasing, verify.Decreasing, verify.Constant}
	if isLast {
		choices = choices[:1]
	}
	trends := make([]verify.Trend, layers[0].Outputs)
	for i, component := range findComponents(layers) {
		var constrained, free bool
		for j := range layers[0].StoredEntries(i) {
			constrained, free = constrained || inputs[j] != verify.Constant, free || inputs[j] == verify.Constant
		}
		switch {
		case constrained && free:
			trends[i] = choices[component%len(choices)]
		case constrained:
			trends[i] = choices[component%min(len(choices), 2)]
		}
	}
	return trends
}

// findComponents numbers the outputs of the first layer by the output of the last one
// that they reach through the others. If any reaches two, all get the number 0.
func findComponents(layers []*nn.Layer) []int {
	components := make([]int, layers[len(layers)-1].Outputs)
	for i := range components {
		components[i] = i
	}
	for _, l := range slices.Backward(layers[1:]) {
		inputs, isSeen := make([]int, l.Inputs), make([]bool, l.Inputs)
		for i := range l.Outputs {
			for j := range l.Entries(i) {
				if isSeen[j] && inputs[j] != components[i] {
					return make([]int, layers[0].Outputs)
				}
				inputs[j], isSeen[j] = components[i], true
			}
		}
		components = inputs
	}
	return components
}

// A box bounds the latent values of a parameter. It stores half of each bound,
// because kernel.FoldEach adds two vectors.
type box struct{ halfLower, halfUpper []float32 }

// newSignBox returns the bounds, each 0 or ±limit, within which l's weights lead from
// the trends of its inputs to those of its outputs.
func newSignBox(l *nn.Layer, inputs, outputs []verify.Trend, limit float32) box {
	b := box{make([]float32, len(l.Weights)), make([]float32, len(l.Weights))}
	for i, output := range outputs {
		for j, index := range l.StoredEntries(i) {
			if inputs[j].Within(output) {
				b.halfUpper[index] = limit / 2
			}
			if inputs[j].Times(-1).Within(output) {
				b.halfLower[index] = -limit / 2
			}
		}
	}
	return b
}

func (b box) project(values []float32) {
	kernel.FoldEach(kernel.Max, values, b.halfLower, b.halfLower)
	kernel.FoldEach(kernel.Min, values, b.halfUpper, b.halfUpper)
}

// constrainSigns gives p's weights their signs, now and after every step.
func constrainSigns(t *Trainer, p *Parameter, inputs, outputs []verify.Trend) {
	b := newSignBox(p.Layer, inputs, outputs, nn.MinPlus.Zero())
	for i := range outputs {
		for j, index := range p.Layer.StoredEntries(i) {
			// Weights of one sign add up instead of cancelling, so they start at half their size.
			if w, lower, upper := p.Values[index], b.halfLower[index], b.halfUpper[index]; inputs[j] != verify.Constant {
				p.Values[index] = 0.5 * (min(max(w, lower), upper) + min(max(-w, lower), upper))
			}
		}
	}
	t.On(AfterUpdate, func() {
		b.project(p.Values)
		if g, ok := p.Quantizer.(*gainQuantizer); ok {
			kernel.Ramp(g.gains.Values, g.gains.Values, 1, 0, 0, nn.MinPlus.Zero())
		}
	})
}

// removeDecreasingEntries removes the entries of a tropical layer whose inputs can
// decrease: from each row that would else have no trend, and from every row if all
// must increase. That is needed where no trained weight comes first, as after [x, −x].
// It reports whether every row has an entry left.
func removeDecreasingEntries(l *nn.Layer, inputs []verify.Trend, mustIncrease bool) bool {
	for i, trend := range monotone.Propagate(inputs, l) {
		if trend != verify.Unknown && !mustIncrease {
			continue
		}
		hasEntry := false
		for j, index := range l.StoredEntries(i) {
			if inputs[j].Within(verify.Increasing) {
				hasEntry = hasEntry || l.Weights[index] != l.Kind.Zero()
			} else {
				l.Weights[index] = l.Kind.Zero()
			}
		}
		if !hasEntry {
			return false
		}
	}
	return true
}
