package fixed

// This file has the passes that prepare and analyze the network. They emit no stages.

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mmp/mmp/nn"
)

// A network with at least largeWeightCount linear weights keeps largeNetworkExtraBits more bits of
// its knots and tropical weights, which are then a small fraction of its size.
const (
	largeWeightCount      = 1 << 15
	largeNetworkExtraBits = 4
)

func (l *lowering) validate() error {
	if !slices.Contains([]int{8, 16, 32}, l.activationBits) {
		return fmt.Errorf("Options.ActivationBits must be 0, 8, 16 or 32, got %d", l.activationBits)
	}
	if err := errors.Join(l.network.Validate(), l.schema.Validate()); err != nil {
		return err
	}
	if l.network.Inputs() != l.schema.Width() {
		return fmt.Errorf("the network takes %d inputs, but the schema gives %d", l.network.Inputs(), l.schema.Width())
	}
	return nil
}

func (l *lowering) expandEnsembles() error {
	if l.expanded = l.network.Expand(); l.network.Encoder == len(l.network.Operators) {
		l.expanded.Encoder = len(l.expanded.Operators)
	}
	return nil
}

func (l *lowering) flattenOperators() error {
	l.isCalibrated = true
	for i, operator := range l.expanded.Operators {
		first, layers := len(l.nodes), operator.Flatten()
		isRescaled := i >= len(l.expanded.Operators)-l.rescaledCount
		for _, layer := range layers {
			l.nodes = append(l.nodes, node{Layer: layer, maxMagnitude: float64(layer.MaxMagnitude), isRescaled: isRescaled})
		}
		l.nodes[first].operator, l.nodes[first].nodeCount = operator, len(layers)
		l.isCalibrated = l.isCalibrated && nn.GetCalibration(operator).MaxMagnitude > 0
		if l.isSignal() {
			annotateSignalNodes(l.nodes[first:])
			if i < l.expanded.Encoder {
				l.encoderEnd = len(l.nodes)
			}
		}
	}
	return nil
}

// annotateSignalNodes completes the nodes of one operator of a signal.
func annotateSignalNodes(nodes []node) {
	switch op := nodes[0].operator.(type) {
	case *logarithm:
		nodes[0].isCompressing = true
	case *nn.Segments:
		nodes[0].isCompressing = !slices.ContainsFunc(op.Outputs, func(s nn.Segment) bool { return s.Scale < 0 || !isBounded(s) })
		if !needsEncodeStage(op.Outputs) {
			nodes[1].maxMagnitude = nodes[2].maxMagnitude // of a rectifier, whose last layer changes nothing
		}
	}
}

// checkWeights rejects a network that multiplies, and sets extraBits from its size.
func (l *lowering) checkWeights() error {
	weightCount := 0
	for _, n := range l.nodes {
		count, invalid := countLinearWeights(n.Layer)
		if weightCount += count; invalid != 0 {
			return cmp.Or(l.checkKernels(), ErrMultiplies)
		}
	}
	l.setExtraBits(weightCount)
	return nil
}

// checkKernels is checkWeights that flattens no window. Its error names the layer and the weight.
func (l *lowering) checkKernels() error {
	weightCount := 0
	for i, operator := range l.network.Operators {
		for _, layer := range listKernels(operator) {
			count, invalid := countLinearWeights(layer)
			if weightCount += count; invalid != 0 {
				return fmt.Errorf("layer %d has the weight %v: %w", i, invalid, ErrMultiplies)
			}
		}
	}
	l.setExtraBits(weightCount)
	return nil
}

func (l *lowering) setExtraBits(weightCount int) {
	if weightCount >= largeWeightCount {
		l.extraBits = largeNetworkExtraBits
	}
}

// listKernels returns layers that have every factor by which the operators multiply. A weight that
// all positions share occurs once.
func listKernels(operators ...nn.Operator) (layers []*nn.Layer) {
	appendFactor := func(factor float32) { layers = append(layers, nn.Dense(nn.Linear, 1, 1, []float32{factor})) }
	for _, operator := range operators {
		switch op := operator.(type) {
		case *nn.Pad, *nn.Logarithm:
		case *nn.Convolution:
			layers = append(layers, op.Kernel)
		case *nn.Pointwise:
			layers = append(layers, listKernels(op.Operator)...)
		case *nn.Pool:
			appendFactor(op.Scale)
		case *nn.GlobalPool:
			appendFactor(op.Scale)
		case *nn.Ensemble:
			for _, member := range op.Members {
				layers = append(layers, listKernels(member.Operators...)...)
			}
			appendFactor(op.GetMemberWeight())
		default:
			layers = append(layers, op.Flatten()...)
		}
	}
	return layers
}

// countLinearWeights returns the number of nonzero weights of a linear layer, or else the first
// weight that is not a power of two.
func countLinearWeights(layer *nn.Layer) (count int, invalid float32) {
	if layer.Kind != nn.Linear {
		return 0, 0
	}
	for _, w := range layer.Weights {
		// A zero mantissa is a fast test for 0 or a power of two. Only subnormals need the slow one.
		bits := math.Float32bits(w)
		if bits<<9 != 0 {
			if _, ok := nn.Log2(w); !ok {
				return 0, w
			}
		}
		count += int(min(bits<<1, 1))
	}
	return count, 0
}

// computeLiveness finds the units and inputs on which some output depends.
func (l *lowering) computeLiveness() error {
	live := slices.Repeat([]bool{true}, l.expanded.Outputs())
	for i := range slices.Backward(l.nodes) {
		n := &l.nodes[i]
		n.liveOutputs, live = live, make([]bool, n.Inputs)
		liveCount := 0
		for output, isLive := range n.liveOutputs {
			if !isLive || liveCount == n.Inputs {
				continue
			}
			for input := range n.Entries(output) {
				if !live[input] {
					live[input], liveCount = true, liveCount+1
				}
			}
		}
	}
	l.liveInputs = live
	return nil
}

// estimateMagnitudes fills in the magnitudes that calibration did not set. It evaluates the network
// on rows that combine the center and the limits of each column's range.
func (l *lowering) estimateMagnitudes() error {
	const rowCount = 16
	if l.isCalibrated {
		return nil
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range rowCount {
		x := make([]float32, 0, l.schema.Width())
		for _, f := range l.schema.Fields {
			indicatorCount := f.Width()
			if !f.IsOneHot() {
				x = append(x, float32(getEncodedCenter(f)+computeSpan(f)*float64(random.IntN(3)-1)))
				indicatorCount--
			}
			for range indicatorCount {
				x = append(x, float32(random.IntN(2)))
			}
		}
		for i := range l.nodes {
			n := &l.nodes[i]
			x = n.Apply(x)
			for _, v := range x {
				if magnitude := math.Abs(float64(v)); n.MaxMagnitude == 0 && magnitude > n.maxMagnitude {
					n.maxMagnitude = magnitude
				}
			}
		}
	}
	return nil
}
