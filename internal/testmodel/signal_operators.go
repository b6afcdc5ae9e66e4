package testmodel

import (
	"math"
	"slices"

	"github.com/mmp/mmp/nn"
)

// RandomSignal has any sequence of operators on a signal, in orders that no recipe uses.
var RandomSignal = Family{"random signal", func(m *Model) {
	m.setSignal(1+m.random.IntN(24), 1+m.random.IntN(3), 1+m.random.IntN(4))
	m.addRandomSignalOperators(1 + m.random.IntN(6))
	if m.random.IntN(4) == 0 {
		outputs := 1 + m.random.IntN(3)
		build := func(m *Model) {
			m.addRandomSignalOperators(m.random.IntN(4))
			m.Encoder = m.random.IntN(len(m.Operators) + 1)
			m.head(outputs, 1)
		}
		m.ensemble(slices.Repeat([]func(*Model){build}, 1<<m.random.IntN(3))...)
		m.addRandomSignalOperators(m.random.IntN(3))
	}
	m.Encoder = m.random.IntN(len(m.Operators))
}}

func (m *Model) addRandomSignalOperators(count int) {
	for range count {
		shape, kind := m.getShape(), nn.Kind(m.random.IntN(3))
		axis, scale := m.drawAxis(shape.Width), float32(math.Ldexp(1, 1-m.random.IntN(6)))
		switch m.random.IntN(12) {
		case 0, 1:
			m.add(&nn.Pad{Input: shape, Before: m.random.IntN(3), After: m.random.IntN(3), IsZero: m.random.IntN(3) > 0})
		case 2, 3:
			groups := []int{1, shape.Channels}[m.random.IntN(2)]
			m.addConvolution(nn.Linear, groups*(1+m.random.IntN(2)), groups, axis)
		case 4:
			m.addConvolution(kind, 1+m.random.IntN(3), 1, axis)
		case 5:
			m.add(&nn.Pool{Kind: kind, Input: shape, Window: nn.Window{X: axis}, Scale: kind.One() * scale})
		case 6:
			pool := m.drawGlobalPool(shape)
			pool.Scale *= 4 * scale
			m.add(pool)
		case 7:
			m.addReLU()
		case 8, 9:
			m.addPointwise(m.drawPointwiseOperator(shape.Channels))
		case 10:
			m.addLogarithm(m.random.IntN(2) == 0)
		default:
			m.addRandomOperators(shape, 1, false)
		}
	}
}
