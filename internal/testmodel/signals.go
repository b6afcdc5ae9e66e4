package testmodel

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// SignalFamilies lists the families whose rows are windows of a signal. The first four have the
// structure of the networks that the default recipes train.
var SignalFamilies = []Family{
	{"separable", func(m *Model) { m.setSignal(50, 3, 20); m.addSeparableNetwork(4) }},
	{"filter bank", func(m *Model) {
		m.setSignal(200, 1, 200)
		m.addFilterBank(3)
		m.addConvolution(nn.Linear, 6, 1, nn.Axis{Size: 3})
		m.addReLU()
		m.addPooledHead(3)
	}},
	{"counts", func(m *Model) { m.setSignal(40, 2, 50); m.addThresholdCounts(3, 1) }},
	{"signal ensemble", func(m *Model) {
		m.setSignal(36, 2, 3)
		separable := func(m *Model) { m.addSeparableNetwork(3) }
		m.ensemble(separable, separable, func(m *Model) { m.addThresholdCounts(1, 3) }, func(m *Model) { m.addThresholdCounts(4, 3) }, func(m *Model) {
			m.addKernel(nn.Grouped(nn.Linear, 4, 2, 2, []float32{-1, 1, -1, 1}), nn.Axis{Size: 2})
			m.addConvolution(nn.Linear, 6, 1, nn.Axis{Size: 1})
			m.addThresholdCounts(2, 3)
		})
		m.Operators[0].(*nn.Ensemble).IsSum = true
	}},
	{"morphological", func(m *Model) {
		m.setSignal(30+m.random.IntN(9), 2, 10)
		m.add(&nn.Pad{Input: m.getShape(), Before: 2, After: 1, IsZero: true})
		m.addConvolution(nn.MinPlus, 4, 2, nn.Axis{Size: 3, Dilation: 2})
		m.addConvolution(nn.MaxPlus, 3, 1, nn.Axis{Size: 2, Stride: 3})
		m.add(&nn.Pool{Kind: nn.MinPlus, Input: m.getShape(), Window: nn.Window{X: nn.Axis{Size: 3, Stride: 2}}})
		m.add(&nn.GlobalPool{Input: m.getShape(), Kinds: []nn.Kind{nn.MinPlus, nn.Linear, nn.MaxPlus}, Scale: 0.25})
		m.blocks(7, 5)
		m.head(2, 1)
	}},
	{"unpooled", func(m *Model) {
		m.setSignal(12, 2, 12)
		m.addConvolution(nn.Linear, 3, 1, nn.Axis{Size: 4, Stride: 2})
		m.addReLU()
		m.head(3, 1)
	}},
	{"flat window", func(m *Model) { m.setSignal(6, 2, 1); m.segments(3); m.blocks(7, 5); m.head(3, 1) }},
}

// NewLargeSignal returns an ensemble of 16 members, as large as a default model: about 10 million
// operations on a window of 3 channels. Flattening it takes gigabytes.
func NewLargeSignal(seed uint64) *Model {
	return Family{"large signal", func(m *Model) {
		m.setSignal(256, 3, 128)
		builders := slices.Repeat([]func(*Model){func(m *Model) { m.filterCount = 32; m.addSeparableNetwork(5) }}, 4)
		for dilation := range 12 {
			builders = append(builders, func(m *Model) { m.filterCount = 96; m.addThresholdCounts(1+dilation, 5) })
		}
		m.ensemble(builders...)
	}}.newCalibrated(seed, 2)
}

// setSignal gives the model the schema of a window. Channel 0 has integer counts.
func (m *Model) setSignal(length, channels, hop int) {
	signal, fields := &data.Signal{Length: length, Hop: hop}, make([]data.Field, channels)
	for c := range fields {
		shift := -9 + 7*c
		center, span := math.Ldexp(float64(m.random.IntN(5)), -shift), math.Ldexp(2, -shift)
		fields[c] = data.Field{Shift: shift, Offset: center, Typical: center, Min: center - span, Max: center + span, IsInteger: c == 0}
		signal.Channels = append(signal.Channels, fmt.Sprint("channel", c))
	}
	m.Schema.Signal, m.Schema.Fields, m.inputShape = signal, slices.Repeat(fields, length), nn.Signal(length, channels)
	for j := range m.Schema.Fields {
		m.Schema.Fields[j].Name = fmt.Sprintf("%s[%d]", signal.Channels[j%channels], j/channels)
	}
}

// getShape returns the shape of the outputs so far.
func (m *Model) getShape() nn.Shape {
	if len(m.Operators) == 0 {
		return m.inputShape
	}
	return m.Operators[len(m.Operators)-1].OutputShape()
}

func (m *Model) addPointwise(op nn.Operator) { m.add(&nn.Pointwise{Input: m.getShape(), Operator: op}) }

func (m *Model) addKernel(kernel *nn.Layer, axis nn.Axis) {
	m.add(&nn.Convolution{Input: m.getShape(), Window: nn.Window{X: axis}, Kernel: kernel})
}

func (m *Model) addConvolution(kind nn.Kind, outputs, groups int, axis nn.Axis) {
	m.addKernel(m.drawLayer(kind, m.getShape().Channels*axis.Size, outputs, groups), axis)
}

func (m *Model) addReLU() {
	channels := m.getShape().Channels
	m.addPointwise(nn.NewBias(m.normal(channels, 0.3)))
	m.addPointwise(nn.Clamp(channels, 0, nn.MinPlus.Zero()))
}

// addScaling scales and clamps each channel, and ends the encoder.
func (m *Model) addScaling() {
	segments := nn.Clamp(m.getShape().Channels, -16, 16)
	for c := range segments.Outputs {
		segments.Outputs[c].Scale = float32(math.Ldexp(1, -m.random.IntN(3)))
	}
	m.addPointwise(segments)
	m.Encoder = len(m.Operators)
}

// addDifferences appends the signal's values and, after them, its first differences.
func (m *Model) addDifferences() {
	channels := m.getShape().Channels
	rows := make([][]nn.Entry, 2*channels)
	for c := range channels {
		rows[c], rows[channels+c] = []nn.Entry{{Input: 2*c + 1, Weight: 1}}, []nn.Entry{{Input: 2 * c, Weight: -1}, {Input: 2*c + 1, Weight: 1}}
	}
	m.addKernel(nn.Sparse(nn.Linear, 2*channels, rows), nn.Axis{Size: 2})
}

func (m *Model) addLogarithm(keepsInputs bool) {
	exponents := make([]int, m.getShape().Channels)
	for c := range exponents {
		exponents[c] = m.random.IntN(8)
	}
	m.addPointwise(&nn.Logarithm{Exponents: exponents, Octaves: 12, KeepsInputs: keepsInputs})
}

func (m *Model) addMaxPool() {
	m.add(&nn.Pool{Kind: nn.MaxPlus, Input: m.getShape(), Window: nn.Tile(1, 2)})
}

func (m *Model) addPooledHead(outputs int) {
	m.add(&nn.GlobalPool{Input: m.getShape(), Kinds: []nn.Kind{nn.MaxPlus, nn.Linear}, Scale: 0.125})
	m.head(outputs, 1)
}

// addSeparableNetwork appends differences, logarithms, a convolution and two depthwise-separable blocks.
func (m *Model) addSeparableNetwork(outputs int) {
	width := cmp.Or(m.filterCount, 6)
	m.addDifferences()
	m.addLogarithm(true)
	m.addScaling()
	m.add(&nn.Pad{Input: m.getShape(), Before: 2, After: 2})
	m.addConvolution(nn.Linear, width, 1, nn.Axis{Size: 5, Stride: 1 + m.random.IntN(2)})
	for range 2 {
		m.addMaxPool()
		m.addReLU()
		m.add(&nn.Pad{Input: m.getShape(), Before: 3, After: 3, IsZero: true})
		m.addConvolution(nn.Linear, width, width, nn.Axis{Size: 7})
		m.addConvolution(nn.Linear, width, 1, nn.Axis{Size: 1})
	}
	m.addReLU()
	m.addPooledHead(outputs)
}

// addFilterBank appends the logarithm of the summed absolute response of each filter.
func (m *Model) addFilterBank(filterCount int) {
	m.addConvolution(nn.Linear, filterCount, 1, nn.Axis{Size: 16, Stride: 4})
	signs := make([]nn.Segment, 2*filterCount)
	for i := range signs {
		signs[i] = nn.Unclamped(i/2, float32(1-2*(i%2)))
	}
	m.addPointwise(nn.NewSegments(filterCount, signs))
	m.addKernel(nn.Grouped(nn.MaxPlus, 2*filterCount, filterCount, filterCount, nil), nn.Axis{})
	m.add(&nn.Pool{Input: m.getShape(), Window: nn.Tile(1, 4), Scale: 0.25})
	m.add(&nn.Pool{Input: m.getShape(), Window: nn.Window{X: nn.Axis{Size: 2}}, Scale: 0.5})
	m.addLogarithm(false)
	m.addScaling()
}

// addThresholdCounts appends dilated filters, the soft count of their responses above two thresholds each, and a head.
func (m *Model) addThresholdCounts(dilation, outputs int) {
	filterCount := cmp.Or(m.filterCount, 6)
	m.add(&nn.Pad{Input: m.getShape(), Before: 4 * dilation, After: 4 * dilation})
	m.addConvolution(nn.Linear, filterCount, m.getShape().Channels, nn.Axis{Size: 9, Dilation: dilation})
	ramps := make([]nn.Segment, 2*filterCount)
	for i, shift := range m.normal(len(ramps), 2) {
		ramps[i] = nn.Segment{Input: i / 2, Scale: float32(math.Ldexp(4, m.random.IntN(3))), Shift: shift, Hi: 1}
	}
	m.addPointwise(nn.NewSegments(filterCount, ramps))
	m.add(&nn.GlobalPool{Input: m.getShape(), Kinds: []nn.Kind{nn.Linear}, Scale: 1.0 / 32})
	m.Encoder = len(m.Operators)
	m.head(outputs, 1)
}
