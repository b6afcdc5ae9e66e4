package nn

import (
	"github.com/mmp/mmp/internal/kernel"
)

// A Pass runs batches forward through a network, and their gradients backward.
//
// It reads the network's parameters at each call, allocates nothing after its
// largest batch, and is not safe for concurrent use.
type Pass struct {
	// Temperature T, when positive, replaces max by T·log Σ exp(·/T) in the dense
	// max-plus parameters, and min by −T·log Σ exp(−·/T), so that inputs which are nearly
	// selected get a gradient too. A layer of 2 inputs and 1 output stays exact.
	Temperature float32

	// Normalization applies before each trainable [Pointwise] [Bias].
	Normalization Normalization

	// Threads limits how many threads a product uses. The results do not
	// depend on it.
	Threads int

	root       *sequence
	parameters []*parameter // one for each of Network.Parameters
	inputs     int
	output     Batch

	gathersPatches bool // every parameter has a layerNode
	isForwardOnly  bool // Backward is never called, so the stages share their outputs' memory
	isCalibrating  bool // Forward raises the MaxMagnitude of every operator; Threads must be 1

	forwardNormalization Normalization // of the last Forward

	transposed   [3][]float32 // for x, dy and dx, if they are stored row by row
	scratch      matrix
	stageBuffers [2][]float32 // for even and odd stages: dx or, if isForwardOnly, y
	deltaBuffer  []float32    // for the gradient of a convolution's outputs
	workers      []channelWorker
}

// A parameter is the state of one of [Network.Parameters].
type parameter struct {
	gradient    []float32
	node        *layerNode           // nil within a signalNode
	convolution *softConvolutionNode // set if node is its kernel
	normalizer  *biasRule            // set for a Pointwise Bias
}

// A matrix is a batch with one of its columns in each row, so that every layer,
// however it is stored, works on contiguous vectors.
type matrix = kernel.Mat[float32]

// A node computes an operator. Its results are valid until its next call.
type node interface {
	forward(p *Pass, x matrix) (y matrix)

	// backward follows a forward. It overwrites the gradients of the node's
	// parameters and, unless it is empty, dx.
	backward(p *Pass, dx, dy matrix)
}

// NewPass returns a pass through n, which must be valid.
func NewPass(n *Network) *Pass { return (&Pass{Threads: 1}).compileRoot(n, false) }

// compileRoot makes p a pass through n, and returns it.
func (p *Pass) compileRoot(n *Network, isFrozen bool) *Pass {
	p.inputs, p.root = n.Inputs(), p.compile(n, isFrozen)
	return p
}

// compile returns the nodes of n, and appends its parameters to p's unless isFrozen is set.
func (p *Pass) compile(n *Network, isFrozen bool) *sequence {
	s := &sequence{}
	for i, op := range n.Operators {
		isFrozen := isFrozen || i < n.Encoder
		if p.compileOperator(s, op, isFrozen); isFrozen {
			s.frozenCount = len(s.nodes)
		} else {
			s.frozenCount = min(s.frozenCount, len(s.nodes)-1) // op may have joined a frozen signalNode
		}
	}
	return s
}

func (p *Pass) compileOperator(s *sequence, op Operator, isFrozen bool) {
	calibration := GetCalibration(op)
	if isType[*Segments](op) || isType[*Logarithm](op) {
		op = &Pointwise{Input: op.InputShape(), Operator: op}
	}
	if pointwise, ok := op.(*Pointwise); ok && p.gathersPatches && isType[*Bias](pointwise.Operator) {
		op = &Convolution{Input: pointwise.Input, Kernel: pointwise.Operator.Flatten()[0]}
	}
	convolution, _ := op.(*Convolution)
	ensemble, _ := op.(*Ensemble)
	switch isTrainable := convolution != nil && !isFrozen; {
	case isTrainable && p.gathersPatches:
		s.add(newPatchNode(convolution, p.compileLayer(convolution.Kernel, false)))
	case isTrainable && convolution.Kernel.Kind != Linear && convolution.Kernel.Groups == 1:
		s.add(newSoftConvolutionNode(p, convolution))
	case isSignalOperator(op):
		n := s.getSignalNode(op.InputShape())
		if n.add(p, op, isFrozen); p.isCalibrating {
			n.getLastStage().recordOutputs(calibration)
		}
		return
	case ensemble != nil:
		if p.isCalibrating {
			s.add(calibrationNode{&ensemble.InputMagnitude})
		}
		e := &ensembleNode{weight: ensemble.GetMemberWeight()}
		for _, member := range ensemble.Members {
			e.members = append(e.members, p.compile(member, isFrozen))
		}
		s.add(e)
	default:
		for _, l := range op.Flatten() {
			s.add(p.compileLayer(l, isFrozen || !isType[*Layer](op) && !isType[*Bias](op)))
		}
	}
	if p.isCalibrating {
		s.add(calibrationNode{&calibration.MaxMagnitude})
	}
}

// compileLayer returns the node of l, which it appends to p's parameters unless isFrozen is set.
func (p *Pass) compileLayer(l *Layer, isFrozen bool) *layerNode {
	if isFrozen {
		return newLayerNode(l, nil)
	}
	parameter := p.addParameter(l)
	parameter.node = newLayerNode(l, parameter.gradient)
	return parameter.node
}

func (p *Pass) addParameter(l *Layer) *parameter {
	p.parameters = append(p.parameters, &parameter{gradient: make([]float32, len(l.Weights))})
	return p.parameters[len(p.parameters)-1]
}

// Forward returns the outputs for x, column by column. They are valid until the
// next Forward, and x must not change before the matching Backward.
func (p *Pass) Forward(x Batch) Batch {
	x.checkShape("the input", x.rows, p.inputs)
	p.forwardNormalization = p.Normalization
	p.output = toBatch(p.root.forward(p, kernel.View(x.width, x.rows, x.getValues(false, &p.transposed[0]))))
	return p.output
}

// Backward takes dy, the gradient of a loss with respect to the outputs of the
// last Forward, and computes its gradient with respect to every parameter. Unless
// dx is the zero Batch, it receives the gradient with respect to the inputs.
func (p *Pass) Backward(dx, dy Batch) {
	rows := p.output.rows
	dy.checkShape("the output gradient", rows, p.output.width)
	var result matrix
	if dx.values != nil {
		dx.checkShape("the input gradient", rows, p.inputs)
		result = kernel.View(p.inputs, rows, dx.getValues(false, &p.transposed[2]))
	}
	p.root.backward(p, result, kernel.View(dy.width, rows, dy.getValues(false, &p.transposed[1])))
	if dx.values != nil && !dx.hasLayout(false) {
		dx.CopyFrom(toBatch(result))
	}
}

// Input returns the batch that parameter i read in the last Forward. For a dense tropical kernel of a
// convolution, it has a row for each position of each example. For any other kernel, and for a
// [Pointwise] [Bias], it is the zero Batch.
func (p *Pass) Input(i int) Batch { return toBatch(p.getLayerNode(i).x) }

// getLayerNode returns the node of parameter i with the values of the last Forward, or else an empty one.
func (p *Pass) getLayerNode(i int) *layerNode {
	parameter := p.parameters[i]
	if parameter.convolution != nil {
		parameter.convolution.gatherPatches(p)
	}
	if parameter.node == nil {
		return &layerNode{}
	}
	return parameter.node
}

// Statistics returns, for each channel, the mean and √(variance + 1e-5) of the input of parameter i
// in the last Forward. The parameter must be a [Pointwise] [Bias]; otherwise both are nil. The means
// are valid unless Normalization was NoNormalization, and the deviations if it was Standardize.
func (p *Pass) Statistics(i int) (means, deviations []float32) {
	if b := p.parameters[i].normalizer; b != nil {
		return b.means, b.deviations
	}
	return nil, nil
}

// Gradient returns the gradient for the Weights of parameter i, summed over the
// rows of the last Backward. The slice is the same at every call.
func (p *Pass) Gradient(i int) []float32 { return p.parameters[i].gradient }

// Selections returns the input that each output of parameter i selected in the last
// Forward, column by column. It is nil unless the parameter is a dense tropical
// layer, other than one of 2 inputs and 1 output, and is only valid at a Temperature of 0.
func (p *Pass) Selections(i int) []int32 {
	if dense, ok := p.getLayerNode(i).rule.(*tropicalDense); ok {
		return dense.selections
	}
	return nil
}

// A sequence applies nodes in order.
type sequence struct {
	nodes       []node
	frozenCount int   // of the leading nodes, which have no parameters
	widths      []int // of each node's input
	deltas      [2]matrix
}

func (s *sequence) add(n node) { s.nodes, s.widths = append(s.nodes, n), append(s.widths, 0) }

// getSignalNode returns the last node if it is a signalNode whose outputs have the given shape. Otherwise it appends one.
func (s *sequence) getSignalNode(shape Shape) *signalNode {
	if len(s.nodes) > 0 {
		if last, ok := s.nodes[len(s.nodes)-1].(*signalNode); ok && last.getOutputShape() == shape {
			return last
		}
	}
	n := newSignalNode(shape)
	s.add(n)
	return n
}

func (s *sequence) forward(p *Pass, x matrix) matrix {
	for i, n := range s.nodes {
		s.widths[i], x = x.Rows, n.forward(p, x)
	}
	return x
}

func (s *sequence) backward(p *Pass, dx, dy matrix) {
	first := s.frozenCount
	if dx.Data != nil {
		first = 0
	}
	for i := len(s.nodes) - 1; i >= first; i-- {
		delta := dx
		if i > first {
			resize(&s.deltas[i%2], s.widths[i], dy.Cols)
			delta = s.deltas[i%2]
		}
		s.nodes[i].backward(p, delta, dy)
		dy = delta
	}
}

// An ensembleNode averages the outputs of its members.
type ensembleNode struct {
	members   []*sequence
	weight    float32 // of each member
	y, dx, dy matrix
}

func (e *ensembleNode) forward(p *Pass, x matrix) matrix {
	for i, member := range e.members {
		y := member.forward(p, x)
		if i == 0 {
			resize(&e.y, y.Rows, y.Cols)
			clear(e.y.Data)
		}
		kernel.Axpy(e.y.Data, y.Data, e.weight)
	}
	return e.y
}

func (e *ensembleNode) backward(p *Pass, dx, dy matrix) {
	resize(&e.dy, dy.Rows, dy.Cols)
	kernel.Affine(e.dy.Data, dy.Data, e.weight, 0)
	clear(dx.Data)
	for _, member := range e.members {
		if dx.Data == nil {
			member.backward(p, dx, e.dy)
			continue
		}
		resize(&e.dx, dx.Rows, dx.Cols)
		member.backward(p, e.dx, e.dy)
		kernel.Axpy(dx.Data, e.dx.Data, 1)
	}
}

// With fewer input values than this, elementwise work takes less time than handing it to another thread.
const minParallelValues = 1 << 14

// countParts returns the number of threads for elementwise work on that many input values.
func (p *Pass) countParts(valueCount int) int {
	if valueCount < minParallelValues || p.Threads == 1 {
		return 1
	}
	return kernel.CountThreads(p.Threads)
}

// getGradientBuffer returns dx or, if the caller needs none, a buffer to discard it in.
func (p *Pass) getGradientBuffer(dx, x matrix) matrix {
	if dx.Data != nil {
		return dx
	}
	resize(&p.scratch, x.Rows, x.Cols)
	return p.scratch
}

func toBatch(m matrix) Batch { return Batch{values: m.Data, rows: m.Cols, width: m.Rows} }

func sliceRows(m matrix, rows Range) matrix {
	return kernel.View(rows.Len(), m.Cols, m.Data[rows.Start*m.Cols:rows.End*m.Cols])
}

func getRow(m *matrix, j int) []float32 { return m.Data[j*m.Cols : (j+1)*m.Cols] }

// resize gives m a new shape, in the memory that it has if that is enough.
func resize(m *matrix, rows, cols int) {
	*m = kernel.View(rows, cols, kernel.Resize(m.Data, rows*cols))
}
