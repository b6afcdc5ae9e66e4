package onnx

import (
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/compute-onnx/support/protos"

	"github.com/mmp/mmp/nn"
)

// An activation is the output of an operator, in one of two layouts.
type activation struct {
	frames string   // a tensor [rows, channels, time], as Conv takes it, or ""
	shape  nn.Shape // of frames

	vectors vectors // if frames is ""
}

// The axes of frames.
const channelAxis, timeAxis = 1, 2

func (b *builder) toVectors(x activation) vectors {
	if x.frames == "" {
		return x.vectors
	}
	return vectors{b.reshape(b.transpose(x.frames, 2, 1, 0), x.shape.Size(), -1), span(0, x.shape.Size())}
}

func (b *builder) toFrames(x activation, shape nn.Shape) string {
	if x.frames != "" && x.shape == shape {
		return x.frames
	}
	return b.transpose(b.reshape(b.inOrder(b.toVectors(x)), shape.Width, shape.Channels, -1), 2, 1, 0)
}

// addNetwork computes n, with native operators for its windows over time. The names of its
// nodes start with prefix.
func (b *builder) addNetwork(prefix string, n *nn.Network, x activation) vectors {
	if !n.IsConvolutional() {
		return b.addPrimitives(prefix, n, b.toVectors(x))
	}
	for i, op := range n.Operators {
		b.scope = fmt.Sprint(prefix, i)
		x = b.addOperator(op, x)
	}
	return b.toVectors(x)
}

func (b *builder) addOperator(op nn.Operator, x activation) activation {
	if e, ok := op.(*nn.Ensemble); ok && nn.Chain(e).IsConvolutional() {
		return activation{vectors: b.addEnsemble(e, x)}
	}
	if shape := op.InputShape(); shape.Height == 1 {
		wrapFrames := func(name string) activation { return activation{frames: name, shape: op.OutputShape()} }
		switch op := op.(type) {
		case *nn.Convolution:
			return wrapFrames(b.addConvolution(op, b.toFrames(x, shape)))
		case *nn.Pool:
			return wrapFrames(b.addPool(op, b.toFrames(x, shape)))
		case *nn.GlobalPool:
			return wrapFrames(b.addGlobalPool(op, b.toFrames(x, shape)))
		case *nn.Pad:
			return wrapFrames(b.addPad(op, b.toFrames(x, shape)))
		case *nn.Logarithm:
			return wrapFrames(b.addLogarithm(op, b.toFrames(x, shape)))
		case *nn.Pointwise:
			return wrapFrames(b.addPointwise(op.Operator, b.toFrames(x, shape)))
		}
	}
	return activation{vectors: b.addPrimitives(b.scope+".", nn.Chain(op), b.toVectors(x))}
}

func (b *builder) addEnsemble(e *nn.Ensemble, x activation) vectors {
	scope, outputs := b.scope, make([]string, len(e.Members))
	for k, member := range e.Members {
		outputs[k] = b.inOrder(b.addNetwork(fmt.Sprintf("%s.%d.", scope, k), member, x))
	}
	b.scope = scope
	return vectors{b.each("Mul", b.node("Sum", nil, outputs...), []float32{e.GetMemberWeight()}, 1), span(0, e.OutputShape().Size())}
}

func getWindowAttributes(w nn.Window) attributes {
	axis := w.Normalize().X
	return attributes{intsAttribute("kernel_shape", axis.Size), intsAttribute("strides", axis.Stride), intsAttribute("dilations", axis.Dilation)}
}

// maxDenseKernelSize limits the zeros that a sparse kernel gains as the weights of a Conv.
const maxDenseKernelSize = 1 << 22

func (b *builder) addConvolution(c *nn.Convolution, x string) string {
	kernel := c.Kernel.Compact()
	hasChannelGroups := !kernel.IsSparse() && c.Input.Channels%kernel.Groups == 0
	if kernel.Kind != nn.Linear || !hasChannelGroups && kernel.Inputs > maxDenseKernelSize/kernel.Outputs {
		return b.addGatheredConvolution(c, x)
	}
	if !hasChannelGroups {
		kernel = kernel.ToDense()
	}
	weights := b.floats(kernel.Weights, kernel.Outputs, c.Input.Channels/kernel.Groups, c.Window.CountTaps())
	return b.node("Conv", append(getWindowAttributes(c.Window), intAttribute("group", int64(kernel.Groups))), x, weights)
}

// maxGatheredEntries is the number of entries of each output that exist in memory at once.
const maxGatheredEntries = 16

// addGatheredConvolution computes a convolution of any kind from the entries of its kernel.
func (b *builder) addGatheredConvolution(c *nn.Convolution, x string) (y string) {
	axis, kind, rows := c.Window.Normalize().X, c.Kernel.Kind, c.Kernel.Rows()
	taps, timeAxes, strides := make([]string, axis.Size), b.indices([]int{timeAxis}), b.indices([]int{axis.Stride})
	for tap := range taps {
		first := tap * axis.Dilation
		end := first + (c.OutputShape().Width-1)*axis.Stride + 1
		taps[tap] = b.node("Slice", nil, x, b.indices([]int{first}), b.indices([]int{end}), timeAxes, strides)
	}
	patches := b.concat(taps)

	entryCount := max(len(slices.MaxFunc(rows, func(a, b []nn.Entry) int { return len(a) - len(b) })), 1)
	for chunk := range slices.Chunk(span(0, entryCount), maxGatheredEntries) {
		var inputs []int
		var weights []float32
		for _, row := range rows {
			for _, k := range chunk {
				entry := nn.Entry{Weight: kind.Zero()}
				if k < len(row) {
					entry = row[k]
				}
				inputs = append(inputs, entry.Input%axis.Size*c.Input.Channels+entry.Input/axis.Size)
				weights = append(weights, entry.Weight)
			}
		}
		terms := b.node("Gather", attributes{intAttribute("axis", channelAxis)}, patches, b.ints(inputs, len(rows), len(chunk)))
		part := b.reduceAxis(kind, b.node(productOp[kind], nil, terms, b.floats(weights, len(rows), len(chunk), 1)), 2)
		if y != "" {
			part = b.node(elementwiseSumOp[kind], nil, y, part)
		}
		y = part
	}
	return y
}

// reduceAxis reduces x along an axis, and removes that axis. See intAttribute for why it sets no keepdims.
func (b *builder) reduceAxis(kind nn.Kind, x string, axis int) string {
	axes := b.indices([]int{axis})
	return b.node("Squeeze", nil, b.node(sumOp[kind], nil, x, axes), axes)
}

func (b *builder) addPool(p *nn.Pool, x string) string {
	// ONNX Runtime 1.26 fuses a Pad of zeros into a MaxPool, which then ignores those zeros.
	isPadded := slices.ContainsFunc(b.graph.Node, func(n *protos.NodeProto) bool { return n.Name == x && n.OpType == "Pad" })
	switch {
	case p.Kind == nn.MaxPlus && !isPadded:
		return b.node("MaxPool", getWindowAttributes(p.Window), x)
	case p.Kind == nn.MinPlus:
		return b.node("Neg", nil, b.node("MaxPool", getWindowAttributes(p.Window), b.node("Neg", nil, x)))
	}
	return b.addConvolution(p.ToConvolution(), x) // AveragePool has no dilation before opset 19
}

func (b *builder) addGlobalPool(g *nn.GlobalPool, x string) string {
	parts := make([]string, len(g.Kinds))
	for i, kind := range g.Kinds {
		if parts[i] = b.node(sumOp[kind], nil, x, b.indices([]int{timeAxis})); kind == nn.Linear {
			parts[i] = b.each("Mul", parts[i], []float32{g.Scale}, 1)
		}
	}
	return b.concat(parts)
}

func (b *builder) addPad(p *nn.Pad, x string) string {
	mode := "edge"
	if p.IsZero {
		mode = "constant"
	}
	attribute := &protos.AttributeProto{Name: "mode", Type: protos.AttributeProto_STRING, S: []byte(mode)}
	return b.node("Pad", attributes{attribute}, x, b.indices([]int{0, 0, p.Before, 0, 0, p.After}))
}

func (b *builder) addPointwise(op nn.Operator, x string) string {
	switch op := op.(type) {
	case *nn.Bias:
		return b.each("Add", x, op.Values, 0)
	case *nn.Segments:
		return b.addSegments(op.Outputs, func(inputs []int) string {
			if slices.Equal(inputs, span(0, op.Inputs)) {
				return x
			}
			return b.node("Gather", attributes{intAttribute("axis", channelAxis)}, x, b.indices(inputs))
		})
	}
	return b.addLogarithm(op.(*nn.Logarithm), x)
}

// addLogarithm computes plog(1 + v) = min_k (v·2^−k + 2^−k + k − 1), with the octaves k on a last axis.
func (b *builder) addLogarithm(l *nn.Logarithm, x string) string {
	var scales, slopes, intercepts []float32
	for _, exponent := range l.Exponents {
		scales = append(scales, float32(math.Ldexp(1, exponent)))
	}
	for k := range l.Octaves {
		slope := math.Ldexp(1, -k)
		slopes, intercepts = append(slopes, float32(slope)), append(intercepts, float32(slope+float64(k-1)))
	}
	const octaveAxis = 3
	y := b.node("Unsqueeze", nil, b.each("Mul", b.node("Abs", nil, x), scales, 1), b.indices([]int{octaveAxis}))
	y = b.node("Add", nil, b.node("Mul", nil, y, b.floats(slopes, l.Octaves)), b.floats(intercepts, l.Octaves))
	y = b.node("Min", nil, b.reduceAxis(nn.MinPlus, y, octaveAxis), b.floats([]float32{float32(l.Octaves)}))
	if y = b.node("Mul", nil, y, b.node("Sign", nil, x)); l.KeepsInputs {
		return b.concat([]string{x, y})
	}
	return y
}
