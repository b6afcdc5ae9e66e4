package nn

import "github.com/mmp/mmp/internal/kernel"

// A patchNode computes a convolution by gathering the patches of all positions into one batch
// for its kernel. It is slower than a [signalNode], but has all that a [layerNode] has:
// log-sum-exp, selections, and the kernel's inputs and outputs.
type patchNode struct {
	kernel                *layerNode
	origins, offsets      []int
	patches, y, dy, delta matrix
}

// newPatchPass returns a pass through n in which every parameter has a layerNode.
func newPatchPass(n *Network) *Pass {
	return (&Pass{Threads: 1, gathersPatches: true}).compileRoot(n, false)
}

func newPatchNode(c *Convolution, kernel *layerNode) *patchNode {
	n := &patchNode{kernel: kernel}
	n.origins, n.offsets = c.Window.ListIndexes(c.Input)
	return n
}

// slicePosition returns the range of a row of m, a batch of patches, that belongs to one position.
func (c *patchNode) slicePosition(m *matrix, row, position int) []float32 {
	n := m.Cols / len(c.origins)
	return getRow(m, row)[position*n:][:n]
}

func (c *patchNode) forward(p *Pass, x matrix) matrix {
	resize(&c.patches, len(c.offsets), len(c.origins)*x.Cols)
	for k, offset := range c.offsets {
		for position, origin := range c.origins {
			copy(c.slicePosition(&c.patches, k, position), getRow(&x, origin+offset))
		}
	}
	y := c.kernel.forward(p, c.patches)
	resize(&c.y, len(c.origins)*y.Rows, x.Cols)
	for i := range c.y.Rows {
		copy(getRow(&c.y, i), c.slicePosition(&y, i%y.Rows, i/y.Rows))
	}
	return c.y
}

func (c *patchNode) backward(p *Pass, dx, dy matrix) {
	channels := c.kernel.y.Rows
	resize(&c.dy, channels, c.patches.Cols)
	for i := range dy.Rows {
		copy(c.slicePosition(&c.dy, i%channels, i/channels), getRow(&dy, i))
	}
	if dx.Data == nil {
		c.kernel.backward(p, dx, c.dy)
		return
	}
	resize(&c.delta, c.patches.Rows, c.patches.Cols)
	c.kernel.backward(p, c.delta, c.dy)
	clear(dx.Data)
	for k, offset := range c.offsets {
		for position, origin := range c.origins {
			kernel.Axpy(getRow(&dx, origin+offset), c.slicePosition(&c.delta, k, position), 1)
		}
	}
}

// A softConvolutionNode computes a trainable convolution with a dense tropical kernel. It
// gathers patches only at a positive temperature, or when the caller asks for what needs them.
type softConvolutionNode struct {
	exact      *signalNode
	patches    *patchNode
	x          matrix
	isSoft     bool // whether the last forward used patches
	isGathered bool // whether patches has the values of the last forward
}

func newSoftConvolutionNode(p *Pass, c *Convolution) *softConvolutionNode {
	n := &softConvolutionNode{exact: newSignalNode(c.Input)}
	n.exact.add(p, c, false)
	parameter := n.exact.parameters[0]
	parameter.node, parameter.convolution = newLayerNode(c.Kernel, parameter.gradient), n
	n.patches = newPatchNode(c, parameter.node)
	return n
}

func (n *softConvolutionNode) forward(p *Pass, x matrix) matrix {
	n.x, n.isSoft = x, p.Temperature > 0
	if n.isGathered = n.isSoft; n.isSoft {
		return n.patches.forward(p, x)
	}
	return n.exact.forward(p, x)
}

func (n *softConvolutionNode) backward(p *Pass, dx, dy matrix) {
	if n.isSoft {
		n.patches.backward(p, dx, dy)
	} else {
		n.exact.backward(p, dx, dy)
	}
}

// gatherPatches gives the kernel's node the values of the last forward.
func (n *softConvolutionNode) gatherPatches(p *Pass) {
	if !n.isGathered {
		n.patches.forward(p, n.x)
		n.isGathered = true
	}
}
