package verify

import (
	"fmt"
	"iter"

	"github.com/mmp/mmp/internal/interval"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// A margin is output plus minus output minus. Either may be noOutput, which has the value 0.
type margin struct{ plus, minus int }

const noOutput = -1

// terms yields the index and the sign of each output in m.
func (m margin) terms(yield func(output int, sign float64) bool) {
	if (m.plus == noOutput || yield(m.plus, 1)) && m.minus != noOutput {
		yield(m.minus, -1)
	}
}

// listMargins yields the margins that are all positive where class is predicted.
func listMargins(class, outputs int) iter.Seq[margin] {
	if classCount := max(outputs, 2); class < 0 || class >= classCount {
		panic(fmt.Sprintf("verify: class must be from 0 to %d, got %d", classCount-1, class))
	}
	return func(yield func(margin) bool) {
		if outputs == 1 {
			yield([]margin{{noOutput, 0}, {0, noOutput}}[class])
			return
		}
		for k := range outputs {
			if k != class && !yield(margin{class, k}) {
				return
			}
		}
	}
}

// A lastLayer bounds margins by [interval.Margins] of the linear layer that ends a
// network, with any bias after it.
type lastLayer struct {
	index     int       // among the primitives
	layer     *nn.Layer // stored dense
	margins   *interval.Margins
	errorPass *nn.Pass // from the magnitudes of the inputs to the rounding error of each output

	// For the current batch, column by column.
	classes, magnitudes, scores, errors []float32
}

// newLastLayer returns nil unless net ends in a linear layer with several outputs.
func newLastLayer(net *nn.Network, primitiveCount int) *lastLayer {
	operators, biases := net.Operators, make([]float32, net.Outputs())
	if bias, ok := operators[len(operators)-1].(*nn.Bias); ok && len(operators) > 1 {
		operators, biases, primitiveCount = operators[:len(operators)-1], bias.Values, primitiveCount-1
	}
	l, ok := operators[len(operators)-1].(*nn.Layer)
	if !ok || l.Kind != nn.Linear || l.Outputs == 1 || l.Inputs > nn.MaxWeights/l.Outputs {
		return nil
	}
	// The network rounds one sum over |centre| + radius, and Margins one over each term.
	// It sums the difference of two rows, and may treat an entry below 2⁻¹⁰⁰ as 0.
	gamma := interval.Gamma(min(2*interval.FanIn(l), l.Inputs))
	scaleToErrors := func(values []float32, underflow float32) (errors []float32) {
		for _, v := range values {
			errors = append(errors, float32(2*gamma/(1-gamma))*abs(v)+underflow)
		}
		return errors
	}
	l = l.ToDense()
	errors := nn.Chain[nn.Operator](nn.Dense(nn.Linear, l.Inputs, l.Outputs, scaleToErrors(l.Weights, 0x1p-100)), nn.NewBias(scaleToErrors(biases, interval.Tiny)))
	return &lastLayer{index: primitiveCount - 1, layer: l, margins: interval.NewMargins(l, biases), errorPass: nn.NewPass(errors)}
}

// forward computes the scores of a batch with the given classes, from the last Forward of pass.
func (l *lastLayer) forward(pass *interval.Pass, classes []int) {
	l.classes = l.classes[:0]
	for _, class := range classes {
		l.classes = append(l.classes, float32(class))
	}
	x := pass.Inputs(l.index)
	l.scores, l.magnitudes = l.margins.Forward(x, l.classes, l.layer.Weights), kernel.Resize(l.magnitudes, len(x.Lo))
	kernel.Affine(l.magnitudes, x.Lo, -1, 0)
	kernel.Fold(kernel.Max, l.magnitudes, x.Hi, 0)
	l.errors = l.errorPass.Forward(nn.FromColumns(l.layer.Inputs, l.magnitudes)).ColumnMajor()
}

// boundMargin returns a lower bound on m in a row of the batch whose class is m.plus.
func (l *lastLayer) boundMargin(row int, m margin) float64 {
	plus, minus := m.plus*len(l.classes)+row, m.minus*len(l.classes)+row
	return float64(l.scores[plus]) - float64(l.errors[plus]) - float64(l.scores[minus]) - float64(l.errors[minus])
}
