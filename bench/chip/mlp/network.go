// Package mlp is the baseline of the chip benchmark: an int8 multilayer perceptron with two hidden
// layers. It has a trainer, a reference evaluator and C kernels for each chip.
package mlp

import "slices"

// A Network has int8 weights and uint8 activations, and rescales by shifts alone.
type Network struct {
	ImageSide int // of a square image whose 2×2 blocks are averaged first, or else 0
	Layers    []Layer
}

// A Layer computes Biases + Weights·x. The next layer's x is that sum >> Shift, clamped to a uint8.
type Layer struct {
	Weights [][]int8 // a row for each output
	Biases  []int32
	Shift   int
}

// CountInputs returns the length of the layer's input.
func (l Layer) CountInputs() int { return len(l.Weights[0]) }

// CountOutputs returns the length of the layer's output.
func (l Layer) CountOutputs() int { return len(l.Weights) }

// CountClasses returns the number of scores.
func (n *Network) CountClasses() int { return n.Layers[len(n.Layers)-1].CountOutputs() }

// Predict returns the scores and the class that every kernel must give for a row.
func (n *Network) Predict(row []int32) (scores []int32, class int) {
	if n.ImageSide > 0 {
		row = poolImage(row, n.ImageSide)
	}
	shift := 0
	for _, layer := range n.Layers {
		scores = slices.Clone(layer.Biases)
		for i, weights := range layer.Weights {
			for j, weight := range weights {
				scores[i] += int32(weight) * min(max(row[j]>>shift, 0), 255)
			}
		}
		row, shift = scores, layer.Shift
	}
	return scores, slices.Index(scores, slices.Max(scores))
}

// MeasureError returns the percentage of examples whose class the network does not predict.
func (n *Network) MeasureError(examples Examples) float64 {
	errorCount := 0
	for i, row := range examples.Rows {
		if _, class := n.Predict(row); class != examples.Classes[i] {
			errorCount++
		}
	}
	return 100 * float64(errorCount) / float64(len(examples.Rows))
}

func poolImage(pixels []int32, side int) (pooled []int32) {
	for top := 0; top+1 < side; top += 2 {
		for i := top * side; i+1 < (top+1)*side; i += 2 {
			pooled = append(pooled, (pixels[i]+pixels[i+1]+pixels[i+side]+pixels[i+side+1])>>2)
		}
	}
	return pooled
}
