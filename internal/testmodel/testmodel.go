// Package testmodel generates the random networks of all property tests: a family
// for each structure that training produces, and one of arbitrary operators.
package testmodel

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// A Model is a network with power-of-two weights, and its schema.
type Model struct {
	*nn.Network
	Schema *data.Schema

	// ActivationBits is the width at which a test should lower the network; 0 means 32.
	ActivationBits int

	random *rand.Rand
	seed   uint64
	inputs int // of a member of an ensemble

	inputShape  nn.Shape // of a signal
	filterCount int      // of its convolutions; 0 means a few
}

// A Family builds one family of models.
type Family struct {
	Name  string
	build func(m *Model)
}

// New returns a calibrated model of this family.
func (s Family) New(seed uint64) *Model { return s.newCalibrated(seed, 100) }

func (s Family) newCalibrated(seed uint64, rowCount int) *Model {
	m := &Model{Network: &nn.Network{}, Schema: &data.Schema{}, seed: seed, random: rand.New(rand.NewPCG(seed, 5))}
	s.build(m)
	m.Calibrate(slices.Values(m.EncodedRows(rowCount)))
	return m
}

// ActivationBits lists the widths of integer programs.
var ActivationBits = []int{32, 16, 8}

// WithActivationBits returns the family of the same networks, with Model.ActivationBits set.
func (s Family) WithActivationBits(bits int) Family {
	return Family{fmt.Sprint(s.Name, "/", bits), func(m *Model) { s.build(m); m.ActivationBits = bits }}
}

// ListVariants returns every family at every width.
func ListVariants() (variants []Family) {
	for _, family := range Families {
		for _, bits := range ActivationBits {
			variants = append(variants, family.WithActivationBits(bits))
		}
	}
	return variants
}

// GetFamily returns the family with the given name.
func GetFamily(name string) Family {
	families := slices.Concat(Families, SignalFamilies)
	return families[slices.IndexFunc(families, func(s Family) bool { return s.Name == name })]
}

// Families lists every family.
var Families = []Family{
	{"table", func(m *Model) { m.table(); m.segments(5); m.blocks(7, 12, 9); m.head(3, 1) }},
	{"regression", func(m *Model) {
		m.table()
		m.segments(3)
		m.blocks(3, 10)
		m.head(1, math.Ldexp(1, m.random.IntN(60)-30))
	}},
	{"ternary", func(m *Model) { m.table(); m.segments(1); m.blocks(1, 13, 8); m.head(2, 1) }},
	{"columnwise", func(m *Model) { m.table(); m.segments(6); m.columnwise(); m.blocks(7, 8); m.head(1, 1) }},
	{"whitened", func(m *Model) {
		m.table()
		m.linear(m.width(), 7)
		m.linear(m.width(), 7)
		m.segments(3)
		m.blocks(7, 8, 8)
		m.head(1, 1)
	}},
	{"merged", func(m *Model) { m.table(); m.segments(4); m.merged(); m.head(4, 1) }},
	{"deep", func(m *Model) {
		m.table()
		m.segments(3)
		m.columnwise()
		m.merged()
		m.merged()
		m.head(3, 1)
	}},
	{"pooled", func(m *Model) {
		m.image(10)
		for j := range m.Schema.Fields {
			m.Schema.Fields[j].IsInteger = m.seed%2 == 0
		}
		m.add(&nn.Pool{Input: nn.Shape{Height: 10, Width: 10, Channels: 1}, Window: nn.Tile(2, 2), Scale: 0.25})
		m.segments(1)
		m.linear(32, 7)
		m.tropical(nn.MinPlus, 16, 16)
		m.tropical(nn.MaxPlus, 8, 8)
		m.head(10, 1)
	}},
	{"type2", func(m *Model) {
		m.image(4)
		m.add(nn.Signs(m.width(), 1))
		m.tropical(nn.MinPlus, 12, 1)
		m.tropical(nn.MaxPlus, 3, 1)
	}},
	{"type3", func(m *Model) {
		m.table()
		m.linear(10, 3)
		m.tropical(nn.MinPlus, 12, 1)
		m.thin()
		m.tropical(nn.MaxPlus, 5, 1)
		m.linear(2, 7)
	}},
	{"relu", func(m *Model) {
		m.table()
		for range 2 {
			m.linear(9, 7)
			last := m.lastLayer()
			m.Operators = append(m.Operators[:len(m.Operators)-1], nn.ReLU(last, m.normal(9, 1))...)
		}
		m.head(2, 1)
	}},
	{"ensemble", func(m *Model) {
		m.table()
		m.ensemble(
			func(m *Model) { m.segments(4); m.blocks(7, 8, 6); m.head(3, 1) },
			func(m *Model) { m.linear(m.width(), 7); m.segments(3); m.blocks(7, 6); m.head(3, 1) },
			func(m *Model) { m.blocks(7, 4); m.head(3, 1) },
			func(m *Model) { m.head(3, 1) },
		)
	}},
	{"operators", func(m *Model) {
		m.image(6)
		m.addRandomOperators([]nn.Shape{{Height: 6, Width: 3, Channels: 2}, nn.Signal(12, 3)}[m.seed%2], 1+m.random.IntN(3), true)
	}},
	{"general", func(m *Model) {
		m.table()
		for range 1 + m.random.IntN(6) {
			if width := 1 + m.random.IntN(11); m.random.IntN(2) == 0 {
				m.linear(width, 1+m.random.IntN(40))
			} else {
				m.tropical(nn.MinPlus+nn.Kind(m.random.IntN(2)), width, 1)
			}
			if m.random.IntN(2) == 0 {
				m.thin()
			}
		}
	}},
	{"counts", func(m *Model) { m.addCountColumns(); m.segments(3); m.blocks(3, 10, 8); m.head(3, 1) }},
	{"ordered", func(m *Model) { m.addOrderedColumns(); m.table(); m.segments(3); m.blocks(3, 6, 4); m.head(1, 1) }},
}

// Dense has layers as wide as those of a trained model, in which the weights outweigh all overhead.
var Dense = Family{"dense", func(m *Model) { m.addCountColumns(); m.blocks(3+4*int(m.seed%2), 32, 32); m.head(10, 1) }}

// Large takes over 64 KiB. It is not among Families, as it is slow to simulate.
var Large = Family{"large", func(m *Model) { m.table(); m.blocks(7, 250, 270); m.head(3, 1) }}

// Rows returns raw rows like those of training, some with missing values.
func (m *Model) Rows(n int) [][]float64 {
	rows := make([][]float64, n)
	for i := range rows {
		for _, f := range m.Schema.Fields {
			x := f.Min + (f.Max-f.Min)*m.random.Float64()
			switch draw := m.random.IntN(20); {
			case draw == 0:
				x = math.NaN()
			case draw < 4:
				x = f.Typical
			case f.Kind == data.Categorical:
				x = float64(m.random.IntN(len(f.Categories)+1) - 1)
			case f.IsInteger:
				x = math.Round(x)
			}
			rows[i] = append(rows[i], x)
		}
	}
	return rows
}

// Extremes returns rows of integer inputs of every size, ends of int32 included.
func (m *Model) Extremes(n int) [][]int32 {
	rows := make([][]int32, n)
	ends := []int32{math.MinInt32, -math.MaxInt32, math.MaxInt32, 0, -1}
	for i := range rows {
		for range m.Schema.Fields {
			x := int32(m.random.Uint32()) >> m.random.IntN(32)
			if i < len(ends) {
				x = ends[i]
			} else if i%2 == 0 {
				x = ends[m.random.IntN(3)]
			}
			rows[i] = append(rows[i], x)
		}
	}
	return rows
}

// Code returns the network's inputs for a raw row.
func (m *Model) Code(row []float64) []float32 {
	x := make([]float32, m.Schema.Width())
	if err := m.Schema.Encode(x, row); err != nil {
		panic(err)
	}
	return x
}

func (m *Model) table() {
	for j := range 5 {
		shift := m.random.IntN(30) - 15
		typical := m.random.NormFloat64() * 20
		if j == 4 {
			typical = 1e5 // like a timestamp, far larger than its spread
		}
		m.Schema.Fields = append(m.Schema.Fields, data.Field{
			Name: fmt.Sprint("x", j), Shift: shift, Flag: j == 1,
			Offset: math.Ldexp(math.Round(typical), -shift), Typical: math.Ldexp(typical, -shift),
			Min: math.Ldexp(typical-2, -shift), Max: math.Ldexp(typical+2, -shift),
		})
	}
	m.Schema.Fields = slices.Insert(m.Schema.Fields, 2,
		data.Field{Name: "colour", Kind: data.Categorical, Categories: []string{"red", "green", "blue"}, Typical: 1})
}

// addOrderedColumns adds two ordered categorical columns, of which the second has a missing flag.
func (m *Model) addOrderedColumns() {
	for j, categories := range [][]string{{"low", "medium", "high"}, {"1", "2", "4", "8", "16", "32", "64+"}} {
		typical := float64(m.random.IntN(len(categories)))
		m.Schema.Fields = append(m.Schema.Fields, data.Field{
			Name: fmt.Sprint("grade", j), Kind: data.Categorical, IsOrdered: true, Categories: categories, Flag: j == 1,
			IsInteger: true, Shift: -j, Offset: typical, Typical: typical, Max: float64(len(categories) - 1),
		})
	}
}

// addCountColumns adds integer columns of small and large ranges, and one that is not an integer.
func (m *Model) addCountColumns() {
	for j, shift := range []int{-2, -8, -2, -8, -16, 3, -4} {
		span := math.Ldexp(2, -shift)
		typical := span + float64(m.random.IntN(100)*(j%2))
		m.Schema.Fields = append(m.Schema.Fields, data.Field{
			Name: fmt.Sprint("x", j), Shift: shift, Flag: j == 6, IsInteger: shift < 0,
			Offset: typical, Typical: typical, Min: typical - span, Max: typical + span,
		})
	}
}

func (m *Model) image(side int) {
	for j := range side * side {
		m.Schema.Fields = append(m.Schema.Fields, data.Field{Name: fmt.Sprint("x", j), Shift: -7, Max: 255})
	}
}

func (m *Model) width() int {
	if len(m.Operators) == 0 {
		return cmp.Or(m.inputs, m.Schema.Width())
	}
	return m.Outputs()
}

func (m *Model) add(layers ...nn.Operator) { m.Operators = append(m.Operators, layers...) }

func (m *Model) lastLayer() *nn.Layer { return m.Operators[len(m.Operators)-1].(*nn.Layer) }

func (m *Model) normal(n int, deviation float64) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(m.random.NormFloat64() * deviation)
	}
	return x
}

// weight returns 0 or ±top/2^k, for k below levels.
func (m *Model) weight(top float64, levels int) float32 {
	k := m.random.IntN(levels + 1)
	if k == levels {
		return 0
	}
	return float32(math.Ldexp(top, -k) * float64(1-2*m.random.IntN(2)))
}

// segments cuts most inputs into about k pieces, and leaves the others whole.
func (m *Model) segments(k int) {
	var features []nn.Segment
	for j := range m.width() {
		if k == 1 || j%3 == 2 || j == 3 {
			features = append(features, nn.Unclamped(j, 1))
			continue
		}
		knot := float32(-2)
		for range k + j%2 {
			width := (0.2 + m.random.Float32()) * 6 / float32(k)
			scale := float32(math.Exp2(-math.Round(math.Log2(float64(width)))))
			features = append(features, nn.Segment{Input: j, Scale: scale, Shift: -knot * scale, Hi: width * scale})
			knot += width
		}
	}
	m.add(nn.NewSegments(m.width(), features))
	m.Encoder = len(m.Operators)
}

func (m *Model) linear(outputs, levels int) {
	l := nn.Dense(nn.Linear, m.width(), outputs, nil)
	for i := range l.Weights {
		l.Weights[i] = m.weight(0.5, levels)
	}
	m.add(l)
}

func (m *Model) tropical(kind nn.Kind, outputs, groups int) {
	m.add(nn.Grouped(kind, m.width(), outputs, groups, m.normal(m.width()/groups*outputs, 0.5)))
}

func (m *Model) blocks(levels int, widths ...int) {
	for _, width := range widths {
		m.linear(2*width, levels)
		m.tropical(nn.MaxPlus, width, width)
	}
}

func (m *Model) head(outputs int, scale float64) {
	m.linear(outputs, 7)
	weights := m.lastLayer().Weights
	for i := range weights {
		weights[i] *= float32(scale)
	}
	m.add(nn.NewBias(m.normal(outputs, 3*scale)))
}

// thin removes most links of the last layer.
func (m *Model) thin() {
	last := m.lastLayer()
	rows := last.Rows()
	for i, row := range rows {
		m.random.Shuffle(len(row), func(a, b int) { row[a], row[b] = row[b], row[a] })
		rows[i] = row[:min(len(row), 1+m.random.IntN(3))]
	}
	*last = *nn.Sparse(last.Kind, last.Inputs, rows)
}

// block returns rows that are dense over a run of inputs.
func (m *Model) block(first, inputs, outputs int, top float64) [][]nn.Entry {
	rows := make([][]nn.Entry, outputs)
	for i := range rows {
		for j := range inputs {
			rows[i] = append(rows[i], nn.Entry{Input: first + j, Weight: m.weight(top, 7)})
		}
	}
	return rows
}

func (m *Model) columnwise() {
	var rows [][]nn.Entry
	for first := 0; first < m.width(); {
		inputs := min(4+m.random.IntN(4), m.width()-first)
		rows = append(rows, m.block(first, inputs, 2, math.Ldexp(1, m.random.IntN(3)))...)
		first += inputs
	}
	m.add(nn.Sparse(nn.Linear, m.width(), rows))
}

// merged puts a member of two blocks beside a member of one.
func (m *Model) merged() {
	n := m.width()
	m.add(nn.Sparse(nn.Linear, n, slices.Concat(m.block(0, n, 24, 0.25), m.block(0, n, 16, 1))))
	m.tropical(nn.MaxPlus, 20, 20)
	linear, maxima := m.block(0, 12, 20, 0.5), [][]nn.Entry{}
	for i, w := range m.normal(10, 1) {
		maxima = append(maxima, []nn.Entry{{Input: 2 * i, Weight: w}, {Input: 2*i + 1, Weight: 0.1}})
	}
	for i := range 8 {
		linear = append(linear, []nn.Entry{{Input: 12 + i, Weight: 1}})
		maxima = append(maxima, []nn.Entry{{Input: 20 + i}})
	}
	m.add(nn.Sparse(nn.Linear, 20, linear), nn.Sparse(nn.MaxPlus, 28, maxima))
}
