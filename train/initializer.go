package train

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// An Initializer sets the first weights of a network's parameters.
type Initializer func(n *nn.Network, rng *rand.Rand)

// RandomNormal draws the weights of linear layers with a variance of 1 over their
// fan-in, and those of dense tropical layers, whose outputs would otherwise all be
// equal, with a deviation of 1/2. Other weights stay as they are.
func RandomNormal(n *nn.Network, rng *rand.Rand) {
	for _, l := range n.Parameters() {
		deviation := 0.5
		if l.Kind == nn.Linear {
			deviation = math.Sqrt(float64(l.Outputs) / float64(len(l.Weights)))
		} else if l.Groups != 1 || l.Inputs == 1 {
			continue
		}
		for i := range l.Weights {
			l.Weights[i] = float32(rng.NormFloat64() * deviation)
		}
	}
}

// initializeZeroLayers applies RandomNormal to the layers of zeros, except a single min or max, which is a plain pool.
func initializeZeroLayers(n *nn.Network, rng *rand.Rand) {
	layers := slices.DeleteFunc(n.Parameters(), func(l *nn.Layer) bool { return kernel.MaxAbs(l.Weights) != 0 || l.Kind != nn.Linear && l.Outputs == 1 })
	RandomNormal(nn.Chain(layers...), rng)
}

// Prototypes is the [Hook] that initializes dense tropical layers as the paper's
// approximator of some training rows. In each sequence of tropical layers, a unit
// of the first dense one is centred on one row, its prototype. Later layers join
// units of one class, and the network's last layer raises each to its row's target.
// The network's body must have only layers and biases.
type Prototypes struct{ Data Dataset }

// Attach implements [Hook].
func (h Prototypes) Attach(t *Trainer) error {
	layers, err := t.getBodyLayers("Prototypes")
	if err != nil {
		return err
	}
	if err := validateDataset(h.Data, t); err != nil {
		return err
	}
	classCount := 0
	if isCrossEntropy(t.config.Loss) {
		classCount = max(t.Network.Outputs(), 2)
	} else if e, ok := h.Data.(Examples); ok && e.Targets.Width() != t.Network.Outputs() {
		return errors.New("Prototypes needs CrossEntropy, or a target for each output")
	}
	t.quantize()
	var rows []int32 // the prototype of each of the previous layer's units
	for k, l := range layers {
		switch {
		case l.Kind == nn.Linear:
			rows = nil
		case !IsDenseTropical(l):
			rows = selectFirstInputs(l, rows)
		case rows == nil:
			rows = h.drawRows(t.Rand, l.Outputs, classCount)
			for index, x := range t.collectInputs(h.Data, rows, k) {
				l.Weights[index] = -x
			}
		case k < len(layers)-1:
			rows = joinPrototypes(l, rows, classCount)
		default:
			h.setTargets(l, rows, classCount)
		}
	}
	return nil
}

// drawRows returns count random rows, whose classes alternate.
func (h Prototypes) drawRows(rng *rand.Rand, count, classCount int) []int32 {
	classes := make([][]int32, max(classCount, 1))
	for _, row := range rng.Perm(h.Data.Len()) {
		class := 0
		if classCount > 0 {
			class = int(h.Data.Target(row, 0))
		}
		classes[class] = append(classes[class], int32(row))
	}
	classes = slices.DeleteFunc(classes, func(rows []int32) bool { return rows == nil })
	drawn := make([]int32, count)
	for i := range drawn {
		rows := classes[i%len(classes)]
		drawn[i] = rows[i/len(classes)%len(rows)]
	}
	return drawn
}

// selectFirstInputs gives each output the prototype of its first input.
func selectFirstInputs(l *nn.Layer, rows []int32) (next []int32) {
	for i := 0; rows != nil && i < l.Outputs; i++ {
		for j := range l.StoredEntries(i) {
			next = append(next, rows[j])
			break
		}
	}
	return next
}

// joinPrototypes assigns a layer's inputs to its outputs round-robin, penalizes all
// other weights, and returns the outputs' prototypes.
func joinPrototypes(l *nn.Layer, rows []int32, classCount int) []int32 {
	penalty := float32(1)
	if l.Kind == nn.MaxPlus {
		penalty = -1
	}
	groupCount, next := min(l.Inputs, l.Outputs), make([]int32, l.Outputs)
	if 0 < classCount && classCount <= groupCount {
		groupCount -= groupCount % classCount
	}
	for i := range next {
		next[i] = rows[i%groupCount]
		for j, index := range l.StoredEntries(i) {
			// A tenth of the random weight stays, to separate the outputs of one group.
			if l.Weights[index] *= 0.1; j%groupCount != i%groupCount {
				l.Weights[index] += penalty
			}
		}
	}
	return next
}

// setTargets sets a last layer's weight from each unit to the target of that unit's
// prototype: its value, or 1 for its class and 0 for the others.
func (h Prototypes) setTargets(l *nn.Layer, rows []int32, classCount int) {
	for i := range l.Outputs {
		for j, index := range l.StoredEntries(i) {
			var w float32
			switch row := int(rows[j]); {
			case classCount == 0 && !math.IsNaN(float64(h.Data.Target(row, i))):
				w = h.Data.Target(row, i)
			case classCount > 0 && l.Outputs == 1:
				w = 2*h.Data.Target(row, 0) - 1
			case classCount > 0 && int(h.Data.Target(row, 0)) == i:
				w = 1
			}
			l.Weights[index] = w
		}
	}
}
