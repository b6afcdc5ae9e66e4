package testmodel

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// Small has at most five inputs, so that a test can enumerate the vertices of a box.
// In half of its models the weights are multiples of 0.5, which makes
// ties frequent. It is not among Families, since its weights are not powers of two.
var Small = Family{"small", (*Model).buildSmall}

// smallForms lists sequences of linear (L), min-plus (n) and max-plus (x) layers and segments (S).
var smallForms = []string{"Lx", "LxLxL", "LxLxLxLx", "Lnx", "Lxnxn", "LnxL", "LnxLnxLx", "LLn", "nxL", "x", "L", "LSL", "LSLxL", "SL", "LxSLS"}

// drawGridValue returns a multiple of 0.5 from −2 to 2.
func (m *Model) drawGridValue() float32 { return float32(m.random.IntN(9)-4) / 2 }

// DrawInputs returns encoded inputs that are either all normal or all grid values.
func (m *Model) DrawInputs() []float32 { return m.chooseDistribution()(m.Inputs()) }

// A distribution returns count random values.
type distribution func(count int) []float32

func (m *Model) chooseDistribution() distribution {
	isGrid := m.random.IntN(2) == 0
	return func(count int) []float32 {
		x := m.normal(count, 1)
		for i := 0; isGrid && i < count; i++ {
			x[i] = m.drawGridValue()
		}
		return x
	}
}

func (m *Model) buildSmall() {
	for j := range 1 + m.random.IntN(5) {
		m.Schema.Fields = append(m.Schema.Fields, data.Field{Name: fmt.Sprint("x", j), Min: -2, Max: 2})
	}
	draw, form := m.chooseDistribution(), smallForms[m.random.IntN(len(smallForms))]
	if m.random.IntN(2) == 0 {
		m.addSmallSegments(draw)
		m.Encoder = 1
	}
	for k, letter := range form {
		outputs := 2 * (1 + m.random.IntN(4))
		if k == len(form)-1 {
			outputs = 1 + m.random.IntN(4)
		}
		if letter == 'S' {
			m.addSmallSegments(draw)
		} else {
			m.addSmallLayer(map[rune]nn.Kind{'L': nn.Linear, 'n': nn.MinPlus, 'x': nn.MaxPlus}[letter], outputs, draw)
		}
	}
	if m.random.IntN(2) == 0 {
		m.add(nn.NewBias(draw(m.width())))
	}
}

// addSmallSegments appends, for each value, up to five adjacent segments or an unclamped one.
func (m *Model) addSmallSegments(draw distribution) {
	var segments []nn.Segment
	for j := range m.width() {
		knots := slices.Compact(slices.Sorted(slices.Values(draw(m.random.IntN(7)))))
		if len(knots) < 2 {
			segments = append(segments, nn.Unclamped(j, 2))
			continue
		}
		for k, knot := range knots[1:] {
			scale := float32(math.Ldexp(float64(2+m.random.IntN(2)), m.random.IntN(4)-2))
			segments = append(segments, nn.Segment{Input: j, Scale: scale, Shift: -scale * knots[k], Hi: scale * (knot - knots[k])})
		}
	}
	m.add(nn.NewSegments(m.width(), segments))
}

// addSmallLayer appends a sparse, grouped or dense layer.
func (m *Model) addSmallLayer(kind nn.Kind, outputs int, draw distribution) {
	switch inputs, storage := m.width(), m.random.IntN(3); {
	case storage == 0:
		rows := make([][]nn.Entry, outputs)
		for i := range rows {
			for _, j := range m.random.Perm(inputs)[:1+m.random.IntN(min(inputs, 3))] {
				rows[i] = append(rows[i], nn.Entry{Input: j, Weight: draw(1)[0]})
			}
		}
		m.add(nn.Sparse(kind, inputs, rows))
	case storage == 1 && inputs%2 == 0 && outputs%2 == 0:
		m.add(nn.Grouped(kind, inputs, outputs, 2, draw(inputs/2*outputs)))
	default:
		m.add(nn.Dense(kind, inputs, outputs, draw(inputs*outputs)))
	}
}
