package interval

import (
	"iter"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// Margins bounds the scores of a last dense linear layer W and its bias, relative to
// the score of each row's class y. It takes the difference of two rows of weights
// first, which is far tighter than bounding the two scores apart:
//
//	score[k] = (W·centre + bias)[k] + |W[k] − W[y]|·radius
type Margins struct {
	layer           *nn.Layer
	pass            *nn.Pass
	classes, latent []float32 // of the last Forward
	rows            []int     // of one class

	split, dx             Bounds    // split holds centres and radii, column by column
	radii, radiusGradient []float32 // row by row

	// For one pair of classes: |W[k] − W[y]|, its derivative, and its gradient.
	distance, sign, distanceGradient []float32
}

// NewMargins returns the margins of a layer and a bias, whose weights it reads at each call.
func NewMargins(layer *nn.Layer, bias []float32) *Margins {
	n := layer.Inputs
	return &Margins{
		layer: layer, pass: nn.NewPass(nn.Chain[nn.Operator](layer, nn.NewBias(bias))),
		distance: make([]float32, n), sign: make([]float32, n), distanceGradient: make([]float32, n),
	}
}

// classPairs yields each class y of the batch with each other class k. It sets rows,
// distance and sign for the pair.
func (m *Margins) classPairs() iter.Seq2[int, int] {
	return func(yield func(y, k int) bool) {
		for y := range m.layer.Outputs {
			m.rows = m.rows[:0]
			for r, class := range m.classes {
				if int(class) == y {
					m.rows = append(m.rows, r)
				}
			}
			for k := range m.layer.Outputs {
				if k == y || len(m.rows) == 0 {
					continue
				}
				m.subtractRows(m.distance, m.layer.Weights, k, y)
				m.subtractRows(m.sign, m.latent, k, y)
				Signs(m.sign, m.distance, m.sign)
				kernel.Mul(m.distance, m.distance, m.sign)
				if !yield(y, k) {
					return
				}
			}
		}
	}
}

func (m *Margins) subtractRows(dst, weights []float32, plus, minus int) {
	copy(dst, m.getRow(weights, plus))
	kernel.Axpy(dst, m.getRow(weights, minus), -1)
}

func (m *Margins) getRow(values []float32, i int) []float32 {
	return values[i*m.layer.Inputs : (i+1)*m.layer.Inputs]
}

// Forward returns the scores, column by column, for inputs within x. latent has the
// weights that the layer's were rounded from; see [Signs].
func (m *Margins) Forward(x Bounds, classes, latent []float32) []float32 {
	m.classes, m.latent, m.rows = classes, latent, slices.Grow(m.rows[:0], len(classes))
	split, n, width := m.split.Resize(len(x.Lo)), len(classes), m.layer.Inputs
	Split(split.Lo, split.Hi, x)
	m.radii = kernel.Resize(m.radii, len(x.Lo))
	nn.FromRows(width, m.radii).CopyFrom(nn.FromColumns(width, split.Hi))
	scores := m.pass.Forward(nn.FromColumns(width, split.Lo)).ColumnMajor()
	for _, k := range m.classPairs() {
		for _, r := range m.rows {
			scores[k*n+r] += kernel.Dot(m.distance, m.getRow(m.radii, r))
		}
	}
	return scores
}

// Backward takes the gradient with respect to the last scores, sets those of the
// weights and the bias, and returns that of x.
func (m *Margins) Backward(dy, weightGradient, biasGradient []float32) Bounds {
	n, width := len(m.classes), m.layer.Inputs
	dx := m.dx.Resize(n * width)
	m.pass.Backward(nn.FromColumns(width, dx.Lo), nn.FromColumns(m.layer.Outputs, dy))
	copy(weightGradient, m.pass.Gradient(0))
	copy(biasGradient, m.pass.Gradient(1))
	m.radiusGradient = kernel.Resize(m.radiusGradient, n*width)
	clear(m.radiusGradient)
	for y, k := range m.classPairs() {
		clear(m.distanceGradient)
		for _, r := range m.rows {
			kernel.Axpy(m.getRow(m.radiusGradient, r), m.distance, dy[k*n+r])
			kernel.Axpy(m.distanceGradient, m.getRow(m.radii, r), dy[k*n+r])
		}
		kernel.Mul(m.distanceGradient, m.distanceGradient, m.sign)
		kernel.Axpy(m.getRow(weightGradient, k), m.distanceGradient, 1)
		kernel.Axpy(m.getRow(weightGradient, y), m.distanceGradient, -1)
	}
	nn.FromColumns(width, dx.Hi).CopyFrom(nn.FromRows(width, m.radiusGradient))
	SplitBack(dx)
	return dx
}
