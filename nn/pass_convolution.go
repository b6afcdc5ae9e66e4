package nn

import (
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// A convolution computes a [Convolution] on contiguous channels, with no copy of the patches.
// If each output reads one channel, it is also a [stepRule].
type convolution struct {
	kernel        *Layer
	gradient      []float32 // nil if the kernel is frozen
	window        Window    // normalized
	input, output Shape
	blocks        []convolutionBlock
	blockIndexes  []int // of each output

	// What follows depends on the layout.
	batchSize, channelStride int
	stencil                  kernel.Stencil // of one row of an image, without Offsets
	outputOffsets            []int          // of each channel of a gradient, for the transposed product
	reversedOffsets          []int          // of the taps, last first
}

// A convolutionBlock is consecutive outputs that read the same inputs of the kernel.
type convolutionBlock struct {
	outputs     Range
	inputs      []int
	firstWeight int
	offsets     []int // of each input, from the start of the window
}

func newConvolution(op *Convolution, gradient []float32) *convolution {
	l := op.Kernel
	c := &convolution{kernel: l, gradient: gradient, window: op.Window.Normalize(), input: op.Input, output: op.OutputShape()}
	var inputs []int
	for i := range l.Outputs {
		inputs = inputs[:0]
		for j := range l.StoredEntries(i) {
			inputs = append(inputs, j)
		}
		last := len(c.blocks) - 1
		if last < 0 || !slices.Equal(inputs, c.blocks[last].inputs) || gradient == nil && c.blocks[last].outputs.Len() == kernel.StencilRows {
			start, _ := l.Span(i)
			c.blocks = append(c.blocks, convolutionBlock{Range{i, i}, slices.Clone(inputs), start, make([]int, len(inputs))})
			last++
		}
		c.blocks[last].outputs.End++
		c.blockIndexes = append(c.blockIndexes, last)
	}
	return c
}

// maxStepBlockOutputs is the maximum output count of a block for which one at a time is as fast as all at once.
const maxStepBlockOutputs = 3

// listSources returns the input channel of each output, or nil if c does not suit a step.
func (c *convolution) listSources() (sources []int) {
	taps := c.window.CountTaps()
	for _, b := range c.blocks {
		if len(b.inputs) == 0 || b.inputs[0]/taps != b.inputs[len(b.inputs)-1]/taps || b.outputs.Len() > maxStepBlockOutputs {
			return nil
		}
		sources = append(sources, slices.Repeat([]int{b.inputs[0] / taps}, b.outputs.Len())...)
	}
	return sources
}

// setBatchSize sets the layout for a step, whose x starts at the channel that it reads.
func (c *convolution) setBatchSize(batchSize int) { c.setLayout(batchSize, 0) }

// setLayout prepares c for inputs whose channels are channelStride apart.
func (c *convolution) setLayout(batchSize, channelStride int) {
	if batchSize == c.batchSize && channelStride == c.channelStride {
		return
	}
	c.batchSize, c.channelStride = batchSize, channelStride
	c.stencil = kernel.Stencil{Runs: 1, Length: c.output.Width * batchSize}
	if stride := c.window.X.Stride; stride > 1 {
		c.stencil = kernel.Stencil{Runs: c.output.Width, Length: batchSize, InputStride: stride * batchSize, OutputStride: batchSize}
	}
	for _, b := range c.blocks {
		for k, j := range b.inputs {
			b.offsets[k] = c.getOffset(j)
		}
	}
	c.outputOffsets, c.reversedOffsets = c.outputOffsets[:0], c.reversedOffsets[:0]
	for i := range c.output.Channels {
		c.outputOffsets = append(c.outputOffsets, i*kernel.ComputeStride(c.output.countPositions()*batchSize))
	}
	for tap := range c.window.X.Size {
		c.reversedOffsets = append(c.reversedOffsets, c.getOffset(c.window.X.Size-1-tap))
	}
}

// getOffset returns the offset of an input of the kernel from the start of the window.
func (c *convolution) getOffset(input int) int {
	w := &c.window
	channel, tap := input/w.CountTaps(), input%w.CountTaps()
	return channel*c.channelStride + (tap/w.X.Size*w.Y.Dilation*c.input.Width+tap%w.X.Size*w.X.Dilation)*c.batchSize
}

// getRowStarts returns the indexes, within a channel, of the first input and the first output of a row of an image.
func (c *convolution) getRowStarts(row int) (input, output int) {
	return row * c.window.Y.Stride * c.input.Width * c.batchSize, row * c.output.Width * c.batchSize
}

func (c *convolution) getStencil(b *convolutionBlock) kernel.Stencil {
	s := c.stencil
	s.Offsets = b.offsets
	return s
}

// view returns the matrix of b in values, which are laid out like the kernel's Weights.
func (b *convolutionBlock) view(values []float32) matrix {
	return kernel.View(b.outputs.Len(), len(b.inputs), values[b.firstWeight:][:b.outputs.Len()*len(b.inputs)])
}

// sliceBlock returns the block of one output.
func (c *convolution) sliceBlock(output int) convolutionBlock {
	b := c.blocks[c.blockIndexes[output]]
	b.firstWeight, b.outputs = b.firstWeight+(output-b.outputs.Start)*len(b.inputs), Range{output, output + 1}
	return b
}

func skipColumns(rows kernel.Rows, count int) kernel.Rows {
	return kernel.Rows{Data: rows.Data[count:], Stride: rows.Stride}
}

// applyBlock sets y, which starts at the first output of b.
func (c *convolution) applyBlock(b *convolutionBlock, y kernel.Rows, x []float32, threads int) {
	if len(b.inputs) == 0 {
		clear(y.Data[:(b.outputs.Len()-1)*y.Stride+c.output.countPositions()*c.batchSize])
		return
	}
	stencil := c.getStencil(b)
	for row := range c.output.Height {
		input, output := c.getRowStarts(row)
		stencil.Apply(c.kernel.Kind.op(), skipColumns(y, output), b.view(c.kernel.Weights), x[input:], threads)
	}
}

// correlateBlock adds to the gradient of the weights of b, a linear block.
func (c *convolution) correlateBlock(b *convolutionBlock, dy kernel.Rows, x []float32, threads int) {
	if c.gradient == nil || len(b.inputs) == 0 {
		return
	}
	stencil := c.getStencil(b)
	for row := range c.output.Height {
		input, output := c.getRowStarts(row)
		stencil.Correlate(b.view(c.gradient), skipColumns(dy, output), x[input:], threads)
	}
}

// transposeBlock adds to dx the gradient through b, a linear block, or with overwrites set assigns it.
// It takes a product for each tap if b has all taps of a range of channels, and otherwise one for each input.
func (c *convolution) transposeBlock(b *convolutionBlock, dx, dy []float32, overwrites bool, threads int) {
	productCount, taps, n := len(b.inputs), c.window.CountTaps(), len(b.inputs)
	if n > 0 && n%taps == 0 && b.inputs[0]%taps == 0 && b.inputs[n-1]-b.inputs[0] == n-1 {
		productCount = taps
	}
	stencil := c.stencil
	stencil.Offsets, stencil.InputStride, stencil.OutputStride = c.outputOffsets[:b.outputs.Len()], stencil.OutputStride, stencil.InputStride
	for k, offset := range b.offsets[:productCount] {
		weights := matrix{Data: c.kernel.Weights[b.firstWeight+k:], Rows: n / productCount, Cols: b.outputs.Len(), RowStride: taps, ColStride: n}
		for row := range c.output.Height {
			input, output := c.getRowStarts(row)
			if rows := (kernel.Rows{Data: dx[input+offset:], Stride: c.channelStride}); overwrites {
				stencil.Apply(kernel.Sum, rows, weights, dy[output:], threads)
			} else {
				stencil.Accumulate(rows, weights, dy[output:], threads)
			}
		}
	}
}

// routeOutput adds to dx, and to the gradient of the weights, the gradient of one tropical output.
func (c *convolution) routeOutput(channel int, dx, dy, x []float32) {
	b := c.sliceBlock(channel)
	var dw []float32
	if c.gradient != nil {
		dw = b.view(c.gradient).Data
	}
	stencil := c.getStencil(&b)
	for row := range c.output.Height {
		input, output := c.getRowStarts(row)
		stencil.Route(c.kernel.Kind.op(), dx[input:], dw, dy[output:], b.view(c.kernel.Weights).Data, x[input:])
	}
}

// backwardAll adds to the gradient of the weights and, if dx has data, overwrites it.
func (c *convolution) backwardAll(p *Pass, dx, dy, x *tensor) {
	if c.kernel.Kind != Linear {
		delta := dx.data
		if delta == nil {
			delta = kernel.GrowAligned(&p.workers[0].scratch, len(x.data))
		}
		clear(delta)
		for channel := range c.output.Channels {
			c.routeOutput(channel, delta, dy.getChannel(channel), x.data)
		}
		return
	}
	// In a pointwise convolution, one product gives all of dx.
	overwrites := c.window == Window{}.Normalize() && len(c.blocks) == 1 && len(c.blocks[0].inputs) == c.kernel.Inputs
	if !overwrites {
		clear(dx.data)
	}
	for i := range c.blocks {
		b := &c.blocks[i]
		rows := dy.sliceChannels(b.outputs.Start)
		if c.correlateBlock(b, rows, x.data, p.Threads); dx.data != nil {
			c.transposeBlock(b, dx.data, rows.Data, overwrites, p.Threads)
		}
	}
}

func (c *convolution) forward(_ *channelWorker, channel int, y, x []float32) {
	b := c.sliceBlock(channel)
	c.applyBlock(&b, kernel.Rows{Data: y}, x, 1)
}

func (c *convolution) backward(w *channelWorker, channel int, dx, dy, x []float32) {
	if c.kernel.Kind != Linear {
		clear(dx)
		c.routeOutput(channel, dx, dy, x)
		return
	}
	b := c.sliceBlock(channel)
	c.correlateBlock(&b, kernel.Rows{Data: dy}, x, 1)
	if c.input.Height > 1 || c.window.X.Stride > 1 || len(b.inputs) < c.window.X.Size {
		clear(dx)
		c.transposeBlock(&b, dx, dy, false, 1)
		return
	}
	// Convolving a zero-padded dy with the reversed taps stores each value once, not once for each tap.
	margin := len(dx) - len(dy)
	padded := kernel.GrowAligned(&w.scratch, len(dx)+margin)
	clear(padded[:margin])
	clear(padded[margin+copy(padded[margin:], dy):])
	stencil := kernel.Stencil{Offsets: c.reversedOffsets, Runs: 1, Length: len(dx)}
	stencil.Apply(kernel.Sum, kernel.Rows{Data: dx}, b.view(c.kernel.Weights), padded, 1)
}
