package testmodel

import (
	"slices"

	"github.com/mmp/mmp/nn"
)

// ensemble appends an ensemble with a member for each function, which starts from an empty network.
func (m *Model) ensemble(builders ...func(*Model)) {
	ensemble := &nn.Ensemble{}
	for _, build := range builders {
		member := &Model{Network: &nn.Network{}, Schema: m.Schema, random: m.random, inputs: m.width(), inputShape: m.getShape()}
		build(member)
		ensemble.Members = append(ensemble.Members, member.Network)
	}
	m.add(ensemble)
}

// addRandomOperators appends count operators of any type to a network whose outputs have the given shape.
func (m *Model) addRandomOperators(shape nn.Shape, count int, allowsEnsemble bool) {
	for range count {
		kind, window := nn.Kind(m.random.IntN(3)), nn.Window{Y: m.drawAxis(shape.Height), X: m.drawAxis(shape.Width)}
		switch choice := m.random.IntN(11); {
		case choice == 0:
			m.add(nn.NewBias(m.normal(shape.Size(), 1)))
		case choice == 1:
			m.add(m.drawSegments(shape.Size()))
		case choice == 2:
			m.add(&nn.Pool{Kind: kind, Input: shape, Window: window, Scale: kind.One() / 2})
		case choice <= 4:
			groups := []int{1, shape.Channels}[m.random.IntN(2)]
			kernel := m.drawLayer(kind, shape.Channels*window.Y.Size*window.X.Size, groups*(1+m.random.IntN(2)), groups)
			m.add(&nn.Convolution{Input: shape, Window: window, Kernel: kernel})
		case choice == 8 && shape.Height == 1:
			m.add(&nn.Pad{Input: shape, Before: m.random.IntN(3), After: m.random.IntN(3), IsZero: m.random.IntN(2) == 0})
		case choice == 8 || choice == 9:
			m.add(&nn.Pointwise{Input: shape, Operator: m.drawPointwiseOperator(shape.Channels)})
		case choice == 10:
			if m.add(m.drawGlobalPool(shape)); m.random.IntN(2) == 0 {
				m.add(m.drawPointwiseOperator(m.width()))
			}
		case choice <= 6 && allowsEnsemble:
			outputs := 1 + m.random.IntN(3)
			build := func(m *Model) {
				m.addRandomOperators(shape, m.random.IntN(4), false)
				m.Encoder = m.random.IntN(len(m.Operators) + 1)
				if m.random.IntN(2) == 0 {
					m.head(outputs, 1)
				} else {
					m.add(m.drawLayer(nn.Kind(m.random.IntN(3)), m.width(), outputs, 1))
				}
			}
			m.ensemble(slices.Repeat([]func(*Model){build}, 1<<m.random.IntN(3))...)
		default:
			m.add(m.drawLayer(kind, shape.Size(), 1+m.random.IntN(6), 1))
		}
		shape = m.Operators[len(m.Operators)-1].OutputShape()
	}
}

// drawAxis returns an axis of a window that fits in length.
func (m *Model) drawAxis(length int) nn.Axis {
	dilation := 1 + m.random.IntN(2)
	return nn.Axis{Size: 1 + m.random.IntN(min((length-1)/dilation+1, 3)), Stride: 1 + m.random.IntN(2), Dilation: dilation}
}

func (m *Model) drawLayer(kind nn.Kind, inputs, outputs, groups int) *nn.Layer {
	l := nn.Grouped(kind, inputs, outputs, groups, m.normal(inputs/groups*outputs, 0.5))
	for i := 0; kind == nn.Linear && i < len(l.Weights); i++ {
		l.Weights[i] = m.weight(0.5, 7)
	}
	return l
}

func (m *Model) drawPointwiseOperator(channels int) nn.Operator {
	switch m.random.IntN(3) {
	case 0:
		return nn.NewBias(m.normal(channels, 1))
	case 1:
		return m.drawSegments(channels)
	}
	exponents := make([]int, channels)
	for c := range exponents {
		exponents[c] = m.random.IntN(5) - 1
	}
	return &nn.Logarithm{Exponents: exponents, Octaves: 1 + m.random.IntN(5), KeepsInputs: m.random.IntN(2) == 0}
}

func (m *Model) drawGlobalPool(shape nn.Shape) *nn.GlobalPool {
	pool := &nn.GlobalPool{Input: shape}
	for _, kind := range m.random.Perm(3)[:1+m.random.IntN(3)] {
		if pool.Kinds = append(pool.Kinds, nn.Kind(kind)); nn.Kind(kind) == nn.Linear {
			pool.Scale = 0.25
		}
	}
	return pool
}

// drawSegments returns segments that rise or fall, with any of their bounds.
func (m *Model) drawSegments(inputs int) *nn.Segments {
	outputs := make([]nn.Segment, 1+m.random.IntN(8))
	for i := range outputs {
		s := nn.Unclamped(m.random.IntN(inputs), []float32{-1, 0.5, 1, 1, 2, 2}[m.random.IntN(6)])
		if s.Shift = m.normal(1, 1)[0]; m.random.IntN(3) > 0 {
			s.Lo = -m.random.Float32()
		}
		if m.random.IntN(3) > 0 {
			s.Hi = 0.25 + m.random.Float32()
		}
		outputs[i] = s
	}
	return nn.NewSegments(inputs, outputs)
}
