package testmodel

import (
	"slices"

	"github.com/mmp/mmp/nn"
)

// Distance is a user-defined operator: output i is |x[i] − Centers[i]|. It implements
// only [nn.Operator], and is a value that cannot be compared or used as a map key.
type Distance struct{ Centers []float32 }

// Flatten implements [nn.Operator].
func (d Distance) Flatten() []*nn.Layer {
	rows := make([][]nn.Entry, len(d.Centers))
	for i, center := range d.Centers {
		rows[i] = []nn.Entry{{Input: i, Weight: -center}, {Input: len(rows) + i, Weight: center}}
	}
	return []*nn.Layer{nn.Signs(len(rows), 1), nn.Sparse(nn.MaxPlus, 2*len(rows), rows)}
}

// InputShape implements [nn.Operator].
func (d Distance) InputShape() nn.Shape { return nn.Vector(len(d.Centers)) }

// OutputShape implements [nn.Operator].
func (d Distance) OutputShape() nn.Shape { return d.InputShape() }

// Apply implements [nn.Operator].
func (d Distance) Apply(x []float32) []float32 {
	y := make([]float32, len(x))
	for i, center := range d.Centers {
		y[i] = max(x[i]-center, center-x[i])
	}
	return y
}

// Validate implements [nn.Operator].
func (Distance) Validate() error { return nil }

// Clone implements [nn.Operator].
func (d Distance) Clone() nn.Operator { return Distance{slices.Clone(d.Centers)} }

func (Distance) String() string { return "distance" }

// Custom has a [Distance] in the encoder, in the body and in an ensemble's members.
// It is not among Families, since a model file stores only its layers.
var Custom = Family{"custom", func(m *Model) {
	addDistance := func(m *Model) { m.add(Distance{m.normal(m.width(), 1)}) }
	m.image(2)
	addDistance(m)
	m.Encoder = 1
	m.linear(5, 3)
	addDistance(m)
	shared := Distance{m.normal(5, 1)}
	build := func(m *Model) { m.add(shared); m.Encoder = 1; m.linear(3, 3); addDistance(m); m.head(1, 1) }
	m.ensemble(build, build)
}}

// EncodedRows returns the network's inputs for count rows of [Model.Rows].
func (m *Model) EncodedRows(count int) (rows [][]float32) {
	for _, row := range m.Rows(count) {
		rows = append(rows, m.Code(row))
	}
	return rows
}
