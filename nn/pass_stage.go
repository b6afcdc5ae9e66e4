package nn

import (
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// A signalStage is a convolution that mixes channels, and the steps after it. The first
// stage of a node has only steps.
type signalStage struct {
	convolution     *convolution
	shape           Shape // of the first step's input
	steps           []step
	frozenStepCount int // of the leading steps, which no parameter of the node precedes

	// calibrations record the input of the step at each index, and the output after the last.
	calibrations map[int]calibrationNode

	x, y, dx, dy tensor // set by the node; dx has no data if it is not needed

	// convolved is the first step's input, unless the convolution is frozen. That one is computed a
	// block of channels at a time, since a filter bank's outputs can be far larger than the cache.
	convolved, convolvedDelta     tensor
	convolvedBuffer, outputBuffer []float32

	workers []channelWorker // of the current call
}

// A step is an operator in which each output channel reads one input channel.
type step struct {
	rule    stepRule
	shape   Shape   // of the output
	readers [][]int // for each input channel, the output channels that read it
}

// A stepRule computes one output channel at a time. Calls for different channels may be concurrent.
type stepRule interface {
	forward(w *channelWorker, channel int, y, x []float32)

	// backward adds to the gradient of the rule's parameter, if it has one, and overwrites dx.
	backward(w *channelWorker, channel int, dx, dy, x []float32)
}

// setBatchSize prepares a rule that depends on the batch size.
func setBatchSize(rule stepRule, batchSize int) {
	if rule, ok := rule.(interface{ setBatchSize(int) }); ok {
		rule.setBatchSize(batchSize)
	}
}

// A channelWorker is the state of one thread. All stages of a pass share it.
type channelWorker struct {
	batchSize     int
	normalization Normalization // of the last Forward
	isBackward    bool

	values, deltas, terms [][]float32 // for the input of each step, and for the last output
	block                 []float32   // for the outputs of a frozen convolution
	scratch               []float32   // for one call of a rule
}

func newSignalStage(c *convolution, shape Shape) *signalStage {
	return &signalStage{convolution: c, shape: shape, calibrations: map[int]calibrationNode{}}
}

func (s *signalStage) getOutputShape() Shape { return s.getInputShape(len(s.steps)) }

func (s *signalStage) getInputShape(stepIndex int) Shape {
	if stepIndex == 0 {
		return s.shape
	}
	return s.steps[stepIndex-1].shape
}

// addStep appends a step whose output channel i reads the input channel sources[i].
func (s *signalStage) addStep(rule stepRule, sources []int, shape Shape) {
	readers := make([][]int, s.getOutputShape().Channels)
	for channel, source := range sources {
		readers[source] = append(readers[source], channel)
	}
	s.steps = append(s.steps, step{rule, shape, readers})
}

// recordOutputs makes Forward raise c to the magnitude of the outputs of the steps so far.
func (s *signalStage) recordOutputs(c *Calibration) {
	s.calibrations[len(s.steps)] = calibrationNode{&c.MaxMagnitude}
}

// getLastRule returns the rule of the last step, or nil if there is none.
func (s *signalStage) getLastRule() stepRule {
	if len(s.steps) == 0 {
		return nil
	}
	return s.steps[len(s.steps)-1].rule
}

// isFrozen reports whether neither s nor an earlier stage has a parameter.
func (s *signalStage) isFrozen() bool {
	return s.frozenStepCount == len(s.steps) && (s.convolution == nil || s.convolution.gradient == nil)
}

func (s *signalStage) convolvesByBlock() bool {
	return s.convolution != nil && s.convolution.gradient == nil
}

func (s *signalStage) forward(p *Pass) {
	batchSize := s.x.batchSize
	for _, step := range s.steps {
		setBatchSize(step.rule, batchSize)
	}
	s.convolved = s.x
	if c := s.convolution; c != nil {
		c.setLayout(batchSize, s.x.channelStride)
		if !s.convolvesByBlock() {
			s.convolved = allocateTensor(&s.convolvedBuffer, s.shape, batchSize)
			for i := range c.blocks {
				c.applyBlock(&c.blocks[i], s.convolved.sliceChannels(c.blocks[i].outputs.Start), s.x.data, p.Threads)
			}
		}
	}
	s.runSteps(p, false)
}

func (s *signalStage) backward(p *Pass) {
	if s.convolution == nil || s.convolution.gradient == nil && s.dx.data == nil {
		s.convolvedDelta = s.dx
		s.runSteps(p, true)
		return
	}
	s.convolvedDelta = allocateTensor(&p.deltaBuffer, s.shape, s.x.batchSize)
	s.runSteps(p, true)
	s.convolution.backwardAll(p, &s.dx, &s.convolvedDelta, &s.x)
}

func (s *signalStage) runSteps(p *Pass, isBackward bool) {
	partCount := p.countParts(s.shape.Size() * s.x.batchSize)
	p.workers = kernel.Resize(p.workers, partCount)
	for i := range p.workers {
		w := &p.workers[i]
		w.batchSize, w.normalization, w.isBackward = s.x.batchSize, p.forwardNormalization, isBackward
		for len(w.values) <= len(s.steps) {
			w.values, w.deltas, w.terms = append(w.values, nil), append(w.deltas, nil), append(w.terms, nil)
		}
	}
	s.workers = p.workers
	kernel.Parallel(partCount, partCount, s)
}

// Do runs the steps on one part of the channels.
func (s *signalStage) Do(part int) {
	w, partCount := &s.workers[part], len(s.workers)
	if !s.convolvesByBlock() {
		for channel := s.shape.Channels * part / partCount; channel < s.shape.Channels*(part+1)/partCount; channel++ {
			s.runChannel(w, channel, s.loadInput(w, channel))
		}
		return
	}
	for i := part; i < len(s.convolution.blocks); i += partCount {
		b := &s.convolution.blocks[i]
		convolved := allocateTensor(&w.block, Shape{s.shape.Height, s.shape.Width, b.outputs.Len()}, w.batchSize)
		s.convolution.applyBlock(b, convolved.sliceChannels(0), s.x.data, 1)
		for row := range b.outputs.Len() {
			s.runChannel(w, b.outputs.Start+row, convolved.getChannel(row))
		}
	}
}

func (s *signalStage) runChannel(w *channelWorker, channel int, x []float32) {
	switch {
	case !w.isBackward:
		s.forwardChannel(w, 0, channel, x)
	case s.convolvedDelta.data == nil:
		s.backwardChannel(w, 0, channel, kernel.GrowAligned(&w.deltas[0], len(x)), x)
	default:
		s.convolvedDelta.store(channel, s.backwardChannel(w, 0, channel, s.convolvedDelta.getDestination(channel, &w.deltas[0]), x))
	}
}

// getInputBuffer returns the memory for an input channel of a step or, after the last step, for an output
// channel. That of a pad is the middle of its output, so that it copies nothing.
func (s *signalStage) getInputBuffer(w *channelWorker, stepIndex, channel int) []float32 {
	length := s.getInputShape(stepIndex).countPositions() * w.batchSize
	if stepIndex < len(s.steps) {
		if pad, ok := s.steps[stepIndex].rule.(padRule); ok {
			return s.getInputBuffer(w, stepIndex+1, channel)[pad.Before*w.batchSize:][:length]
		}
	} else if !w.isBackward {
		return s.y.getDestination(channel, &w.values[stepIndex])
	}
	return kernel.GrowAligned(&w.values[stepIndex], length)
}

// loadInput returns an input channel of the first step.
func (s *signalStage) loadInput(w *channelWorker, channel int) []float32 {
	if s.convolved.hasContiguousChannels() {
		return s.convolved.getChannel(channel)
	}
	return s.convolved.gather(channel, s.getInputBuffer(w, 0, channel))
}

// forwardChannel computes all that depends on x, an input channel of a step.
func (s *signalStage) forwardChannel(w *channelWorker, stepIndex, channel int, x []float32) {
	if c, ok := s.calibrations[stepIndex]; ok {
		c.record(x)
	}
	if stepIndex == len(s.steps) {
		s.y.store(channel, x)
		return
	}
	for _, reader := range s.steps[stepIndex].readers[channel] {
		y := s.getInputBuffer(w, stepIndex+1, reader)
		s.steps[stepIndex].rule.forward(w, reader, y, x)
		s.forwardChannel(w, stepIndex+1, reader, y)
	}
}

// backwardChannel returns the gradient for x, an input channel of a step. That is in dx, unless
// it is a gradient of the stage's output.
func (s *signalStage) backwardChannel(w *channelWorker, stepIndex, channel int, dx, x []float32) []float32 {
	if stepIndex == len(s.steps) {
		return s.dy.load(channel, &w.terms[stepIndex])
	}
	step := &s.steps[stepIndex]
	if len(step.readers[channel]) == 0 {
		clear(dx)
	}
	for i, reader := range step.readers[channel] {
		var y, dy []float32
		if stepIndex < len(s.steps)-1 {
			y = s.getInputBuffer(w, stepIndex+1, reader)
			step.rule.forward(w, reader, y, x)
			dy = kernel.GrowAligned(&w.deltas[stepIndex+1], len(y))
		}
		dy = s.backwardChannel(w, stepIndex+1, reader, dy, y)
		switch {
		case stepIndex < s.frozenStepCount && s.convolvedDelta.data == nil:
		case i == 0:
			step.rule.backward(w, reader, dx, dy, x)
		default:
			term := kernel.GrowAligned(&w.terms[stepIndex], len(x))
			step.rule.backward(w, reader, term, dy, x)
			kernel.Axpy(dx, term, 1)
		}
	}
	return dx
}

// fuseClamp makes the last step apply segments, if it is a bias and they only clamp, as a ReLU does.
func (s *signalStage) fuseClamp(segments *Segments) bool {
	bias, ok := s.getLastRule().(*biasRule)
	if !ok || bias.clamps != nil || len(segments.Outputs) != segments.Inputs {
		return false
	}
	for channel, segment := range segments.Outputs {
		if segment.Input != channel || segment.Scale != 1 || segment.Shift != 0 {
			return false
		}
	}
	bias.clamps = segments.Outputs
	return true
}

// fuseSum makes the last step apply g, if it is segments and g only sums.
func (s *signalStage) fuseSum(g *GlobalPool) bool {
	segments, ok := s.getLastRule().(segmentsRule)
	if ok = ok && slices.Equal(g.Kinds, []Kind{Linear}); ok {
		last := &s.steps[len(s.steps)-1]
		last.rule, last.shape = sumRule{segments, g.Scale}, g.OutputShape()
	}
	return ok
}

// fuseAbsolute makes the last step apply c, if it gives x and −x for each channel and c takes their maximum.
func (s *signalStage) fuseAbsolute(c *Convolution) bool {
	segments, ok := s.getLastRule().(segmentsRule)
	l := c.Kernel
	if !ok || l.Kind != MaxPlus || c.Window.Normalize() != (Window{}).Normalize() || l.Groups != l.Outputs || l.Inputs != 2*l.Outputs || kernel.MaxAbs(l.Weights) != 0 {
		return false
	}
	var sources []int
	for pair := range slices.Chunk(segments, 2) {
		if source := pair[0].Input; pair[0] != Unclamped(source, 1) || pair[1] != Unclamped(source, -1) {
			return false
		}
		sources = append(sources, pair[0].Input)
	}
	s.steps = s.steps[:len(s.steps)-1]
	s.addStep(absoluteRule{}, sources, c.OutputShape())
	return true
}
