package fixed

// This file rewrites a network of a signal as a network of one frame, which has the channels of one
// position. Each kernel then occurs once, and is lowered like any other layer.

import (
	"github.com/mmp/mmp/nn"
)

// A window is the operator that starts a step. Its outputs are the patch or the reductions of the
// frames that it covers. Its layer only records the input channel on which each output depends.
type window struct {
	*nn.Layer
	axis nn.Axis
	pad  nn.Pad

	kinds []nn.Kind // of the reductions; empty for a patch
	scale float32   // of a sum

	isTimeMajor bool // the patch has the order of a signal's row, not that of a kernel's inputs
}

// A logarithm is the operator that becomes a stage of its own. Its layer only records dependencies.
type logarithm struct {
	*nn.Layer
	function *nn.Logarithm
}

// newDependencyLayer returns a layer whose output i reads only input i/repeatCount mod inputs.
func newDependencyLayer(inputs, outputs, repeatCount int) *nn.Layer {
	entries, rows := make([]nn.Entry, outputs), make([][]nn.Entry, outputs)
	for i := range rows {
		entries[i].Input, rows[i] = i/repeatCount%inputs, entries[i:i+1]
	}
	return nn.Sparse(nn.MaxPlus, inputs, rows)
}

// A frameBuilder appends the operators of a frame network.
type frameBuilder struct {
	nn.Network
	shape     nn.Shape // of the outputs so far, with the pad
	pad       nn.Pad   // that the next window applies
	magnitude float32  // of the outputs so far
}

// convertToFrames returns the frame network of a network whose input has the given shape and
// magnitude. Its outputs are those of the network, as one frame.
func convertToFrames(network *nn.Network, input nn.Shape, magnitude float32) *nn.Network {
	b := &frameBuilder{shape: input, magnitude: magnitude}
	for i, op := range network.Operators {
		if b.convertOperator(op); i < network.Encoder {
			b.Encoder = len(b.Operators)
		}
	}
	b.gatherPositions()
	return &b.Network
}

func (b *frameBuilder) convertOperator(op nn.Operator) {
	magnitude := nn.GetCalibration(op).MaxMagnitude
	if op.InputShape() == b.shape && b.convertSlidingOperator(op, magnitude) {
		b.shape = op.OutputShape()
		return
	}
	b.gatherPositions()
	b.appendOperator(op, magnitude)
	b.shape = nn.Vector(op.OutputShape().Size())
}

// convertSlidingOperator reports whether op treats all positions alike, and if so appends its frame operators.
func (b *frameBuilder) convertSlidingOperator(op nn.Operator, magnitude float32) bool {
	switch op := op.(type) {
	case *nn.Pad:
		b.appendWindow(&window{}, b.magnitude)
		b.pad = *op
	case *nn.Convolution:
		b.appendWindow(&window{axis: op.Window.X}, b.magnitude)
		b.appendOperator(new(*op.Kernel), magnitude)
	case *nn.Pool:
		b.appendWindow(&window{axis: op.Window.X, kinds: []nn.Kind{op.Kind}, scale: op.Scale}, magnitude)
	case *nn.GlobalPool:
		b.appendWindow(&window{axis: nn.Axis{Size: b.shape.Width}, kinds: op.Kinds, scale: op.Scale}, magnitude)
	case *nn.Pointwise:
		b.appendWindow(&window{}, b.magnitude)
		b.appendOperator(op.Operator.Clone(), magnitude)
	default:
		return false
	}
	return true
}

// gatherPositions joins all frames into one.
func (b *frameBuilder) gatherPositions() {
	b.appendWindow(&window{axis: nn.Axis{Size: b.shape.Width}, isTimeMajor: true}, b.magnitude)
}

// appendWindow appends w with the pending pad, unless the two change nothing.
func (b *frameBuilder) appendWindow(w *window, magnitude float32) {
	w.axis, w.pad, b.pad = nn.Window{X: w.axis}.Normalize().X, b.pad, nn.Pad{}
	channels := b.shape.Channels
	switch {
	case len(w.kinds) > 0:
		w.Layer = newDependencyLayer(channels, channels*len(w.kinds), 1)
	case w.axis.Size == 1 && w.axis.Stride == 1 && w.pad.Before+w.pad.After == 0:
		return
	case w.isTimeMajor:
		w.Layer = newDependencyLayer(channels, channels*w.axis.Size, 1)
	default:
		w.Layer = newDependencyLayer(channels, channels*w.axis.Size, w.axis.Size)
	}
	b.appendOperator(w, magnitude)
}

// appendOperator sets the calibration of op, which is either a copy or has that calibration already.
func (b *frameBuilder) appendOperator(op nn.Operator, magnitude float32) {
	if function, ok := op.(*nn.Logarithm); ok {
		op = &logarithm{newDependencyLayer(len(function.Exponents), function.OutputShape().Size(), 1), function}
	}
	if calibration := nn.GetCalibration(op); calibration.MaxMagnitude != magnitude {
		calibration.MaxMagnitude = magnitude
	}
	b.Operators, b.magnitude = append(b.Operators, op), magnitude
}
