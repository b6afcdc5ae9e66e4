package nn

import (
	"sync"

	"github.com/mmp/mmp/internal/kernel"
)

// A Predictor is a network compiled for speed. It is safe for concurrent use.
//
// Tropical layers and segments give exactly what [Network.Apply] does. A linear
// layer sums in float32, in an order that is fixed when it is compiled. So a
// row's outputs do not depend on the rows around it, and wherever the weights
// make an output monotone in an input, it stays so after rounding. All this
// holds while the inputs and the sums are finite.
//
// A network with convolutions or other operators of a signal is not flattened.
// Its [Logarithm] operators agree with Apply to rounding.
type Predictor struct {
	inputs, outputs int
	plan            *kernel.Plan
	outputColumn    int       // the first column of the outputs in a frame
	frameRows       int       // the number of rows that go through the plan together
	frames          sync.Pool // of *kernel.Frame

	signal *signalPredictor // if set, it replaces the plan
}

// NewPredictor compiles n, which must be valid. Later changes to n do not affect
// the predictor.
func NewPredictor(n *Network) *Predictor {
	p := &Predictor{inputs: n.Inputs(), outputs: n.Outputs()}
	if n.IsConvolutional() {
		p.signal = newSignalPredictor(n)
		return p
	}
	p.plan, p.outputColumn = compilePlan(n)
	p.frameRows = p.plan.CountFrameRows()
	p.frames.New = func() any { return p.plan.NewFrame() }
	return p
}

// Predict writes to outputs the results for the rows of inputs, which must be finite.
// The two must not overlap. It runs on the caller's goroutine, and allocates nothing
// if both are stored row by row. It panics unless their shapes match the network.
func (p *Predictor) Predict(outputs, inputs Batch) {
	// The common case reads only fields, since copying the batches is measurable for one row.
	if inputs.isRowMajor && outputs.isRowMajor && inputs.rows == outputs.rows && inputs.width == p.inputs && outputs.width == p.outputs {
		p.predictRows(outputs.values, inputs.values, inputs.rows)
		return
	}
	inputs.checkShape("the input", inputs.rows, p.inputs)
	outputs.checkShape("the output", inputs.rows, p.outputs)
	y := outputs.RowMajor()
	p.predictRows(y, inputs.RowMajor(), inputs.rows)
	outputs.CopyFrom(FromRows(p.outputs, y))
}

func (p *Predictor) predictRows(y, x []float32, rows int) {
	if p.signal != nil {
		p.signal.predictRows(y, x, rows)
		return
	}
	f := p.frames.Get().(*kernel.Frame)
	defer p.frames.Put(f)
	for first := 0; first < rows; first += p.frameRows {
		rowCount := min(p.frameRows, rows-first)
		for r := range rowCount {
			copy(f.Row(r)[kernel.InputColumn:], x[(first+r)*p.inputs:][:p.inputs])
		}
		f.Run(rowCount)
		for r := range rowCount {
			copy(y[(first+r)*p.outputs:][:p.outputs], f.Row(r)[p.outputColumn:])
		}
	}
}
