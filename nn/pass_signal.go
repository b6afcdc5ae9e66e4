package nn

import (
	"github.com/mmp/mmp/internal/kernel"
)

// A signalNode computes consecutive operators that work on positions and channels.
//
// Inside it, each channel is contiguous, position by position, with a value for each row of
// the batch. A window of stride 1 is then a few offsets into one long vector. Only
// a convolution that mixes channels needs all of them in memory. The operators between two such
// convolutions are steps, which take one channel at a time through buffers that stay in cache.
// Backward computes the steps' values again, which costs less than storing them.
type signalNode struct {
	stages     []*signalStage
	input      Shape
	parameters []*parameter
	outputs    []float32
}

// isSignalOperator reports whether a signalNode can compute op.
func isSignalOperator(op Operator) bool {
	switch op.(type) {
	case *Convolution, *Pool, *GlobalPool, *Pad, *Pointwise:
		return true
	}
	return false
}

func newSignalNode(input Shape) *signalNode {
	return &signalNode{input: input, stages: []*signalStage{newSignalStage(nil, input)}}
}

func (n *signalNode) getLastStage() *signalStage { return n.stages[len(n.stages)-1] }

func (n *signalNode) getOutputShape() Shape { return n.getLastStage().getOutputShape() }

// add appends op. If op has weights and is not frozen, it appends them to p's parameters.
func (n *signalNode) add(p *Pass, op Operator, isFrozen bool) {
	stage := n.getLastStage()
	addParameter := func(l *Layer) *parameter {
		if isFrozen {
			return &parameter{}
		}
		n.parameters = append(n.parameters, p.addParameter(l))
		return n.parameters[len(n.parameters)-1]
	}
	addStep := func(rule stepRule, sources []int) { stage.addStep(rule, sources, op.OutputShape()) }
	identity := makeSequence(op.InputShape().Channels)
	switch op := op.(type) {
	case *Convolution:
		if !p.isCalibrating && isFrozen && stage.fuseAbsolute(op) {
			break
		}
		c := newConvolution(op, addParameter(op.Kernel).gradient)
		if sources := c.listSources(); sources != nil {
			addStep(c, sources)
		} else {
			stage = newSignalStage(c, op.OutputShape())
			n.stages = append(n.stages, stage)
		}
	case *Pool:
		addStep(newPoolRule(op), identity)
	case *GlobalPool:
		if p.isCalibrating || !stage.fuseSum(op) {
			addStep(newGlobalPoolRule(op))
		}
	case *Pad:
		addStep(padRule{op}, identity)
	case *Pointwise:
		switch inner := op.Operator.(type) {
		case *Bias:
			bias := addParameter(inner.layer())
			bias.normalizer = newBiasRule(inner, bias.gradient)
			addStep(bias.normalizer, identity)
		case *Segments:
			if p.isCalibrating || !stage.fuseClamp(inner) {
				addStep(newSegmentsRule(inner))
			}
		case *Logarithm:
			addStep(newLogarithmRule(inner))
		}
	}
	if len(n.parameters) == 0 {
		stage.frozenStepCount = len(stage.steps)
	}
}

func (n *signalNode) forward(p *Pass, x matrix) matrix {
	output := n.getOutputShape()
	y := kernel.View(output.Size(), x.Cols, kernel.GrowAligned(&n.outputs, output.Size()*x.Cols))
	if x.Cols == 0 {
		return y
	}
	values := viewAsTensor(x, n.input)
	for i, stage := range n.stages {
		stage.x, stage.y = values, viewAsTensor(y, output)
		if i < len(n.stages)-1 {
			buffer := &stage.outputBuffer
			if p.isForwardOnly {
				buffer = &p.stageBuffers[i%2]
			}
			stage.y = allocateTensor(buffer, stage.getOutputShape(), x.Cols)
		}
		stage.forward(p)
		values = stage.y
	}
	return y
}

func (n *signalNode) backward(p *Pass, dx, dy matrix) {
	for _, parameter := range n.parameters {
		clear(parameter.gradient)
	}
	if dy.Cols == 0 {
		return
	}
	// Without dx, the gradient stops at the first stage that has a parameter.
	first := 0
	for dx.Data == nil && first < len(n.stages) && n.stages[first].isFrozen() {
		first++
	}
	delta := viewAsTensor(dy, n.getOutputShape())
	for i := len(n.stages) - 1; i >= first; i-- {
		stage := n.stages[i]
		switch stage.dy, stage.dx = delta, (tensor{}); {
		case i == 0 && dx.Data != nil:
			stage.dx = viewAsTensor(dx, n.input)
		case i > first:
			stage.dx = allocateTensor(&p.stageBuffers[i%2], n.stages[i-1].getOutputShape(), dy.Cols)
		}
		stage.backward(p)
		delta = stage.dx
	}
}

// A tensor is a batch of signals or images. The values of one channel at one position are contiguous.
type tensor struct {
	data                          []float32
	positions, batchSize          int
	channelStride, positionStride int
}

// viewAsTensor returns the tensor that shares the values of m.
func viewAsTensor(m matrix, shape Shape) tensor {
	return tensor{m.Data, shape.countPositions(), m.Cols, m.Cols, shape.Channels * m.Cols}
}

// allocateTensor returns a tensor of stale values from *buffer, whose channels are contiguous.
func allocateTensor(buffer *[]float32, shape Shape, batchSize int) tensor {
	stride := kernel.ComputeStride(shape.countPositions() * batchSize)
	return tensor{kernel.GrowAligned(buffer, shape.Channels*stride), shape.countPositions(), batchSize, stride, batchSize}
}

func (s Shape) countPositions() int { return s.Height * s.Width }

func (t *tensor) hasContiguousChannels() bool {
	return t.positionStride == t.batchSize || t.positions == 1
}

// getChannel returns a channel, which must be contiguous.
func (t *tensor) getChannel(channel int) []float32 {
	return t.data[channel*t.channelStride:][:t.positions*t.batchSize]
}

// sliceChannels returns the channels from first on, which must be contiguous.
func (t *tensor) sliceChannels(first int) kernel.Rows {
	return kernel.Rows{Data: t.data[first*t.channelStride:], Stride: t.channelStride}
}

func (t *tensor) viewChannel(channel int) matrix {
	return matrix{Data: t.data[channel*t.channelStride:], Rows: t.positions, Cols: t.batchSize, RowStride: t.positionStride, ColStride: 1}
}

// getDestination returns memory in which to compute a channel for [tensor.store]: the channel
// itself if it is contiguous, and otherwise *buffer.
func (t *tensor) getDestination(channel int, buffer *[]float32) []float32 {
	if t.hasContiguousChannels() {
		return t.getChannel(channel)
	}
	return kernel.GrowAligned(buffer, t.positions*t.batchSize)
}

// load returns the values of a channel, in *buffer if that takes a copy.
func (t *tensor) load(channel int, buffer *[]float32) []float32 {
	if t.hasContiguousChannels() {
		return t.getChannel(channel)
	}
	return t.gather(channel, kernel.GrowAligned(buffer, t.positions*t.batchSize))
}

// gather copies a channel to values, and returns them.
func (t *tensor) gather(channel int, values []float32) []float32 {
	kernel.Copy(kernel.View(t.positions, t.batchSize, values), t.viewChannel(channel))
	return values
}

// store sets a channel to values, which may be that channel.
func (t *tensor) store(channel int, values []float32) {
	if t.hasContiguousChannels() {
		copy(t.getChannel(channel), values)
	} else {
		kernel.Copy(t.viewChannel(channel), kernel.View(t.positions, t.batchSize, values))
	}
}
