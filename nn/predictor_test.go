package nn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/nn"
)

// A generator draws networks at the boundaries of the predictor's routines, which
// testmodel's families do not reach. With isExact set, all numbers are small multiples
// of a power of two, so sums in any order give the same bits.
type generator struct {
	*rand.Rand
	isExact bool
}

func newGenerator(seed int, isExact bool) generator {
	return generator{rand.New(rand.NewPCG(uint64(seed), 0)), isExact}
}

func (g generator) drawNumbers(n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		if values[i] = float32(g.NormFloat64()); g.isExact {
			values[i] = float32(g.IntN(3) - 1)
		}
	}
	return values
}

func (g generator) drawLayer(kind nn.Kind, inputs, outputs, groups int) *nn.Layer {
	return nn.Grouped(kind, inputs, outputs, groups, g.drawNumbers(inputs/groups*outputs))
}

// drawChain returns a chain of k segments, in half of the cases without outer bounds.
func (g generator) drawChain(input, k int) []nn.Segment {
	segments, knot := make([]nn.Segment, k), float32(-2)
	for i := range segments {
		next, scale := knot+4/float32(k), float32(int(1)<<g.IntN(2))
		if g.isExact {
			next = knot + 0.5
		}
		segments[i] = nn.Segment{Input: input, Scale: scale, Shift: -knot * scale, Hi: next*scale - knot*scale}
		knot = next
	}
	if g.IntN(2) == 0 {
		segments[0].Lo, segments[k-1].Hi = nn.MaxPlus.Zero(), nn.MinPlus.Zero()
	}
	return segments
}

// drawEncoder returns chains of segments, some of them broken.
func (g generator) drawEncoder(inputs int) []nn.Operator {
	var segments []nn.Segment
	for input := range inputs {
		segments = append(segments, g.drawChain(input, 1+g.IntN(8))...)
		switch f := &segments[g.IntN(len(segments))]; g.IntN(12) {
		case 0:
			f.Hi += 0.5
		case 1:
			f.Shift--
		case 2:
			f.Scale = -f.Scale
		case 3:
			f.Lo = float32(g.IntN(5) - 2)
		case 4:
			*f = nn.Unclamped(input, 1)
		}
	}
	return []nn.Operator{nn.NewSegments(inputs, segments)}
}

func (g generator) drawOperators(inputs int) []nn.Operator {
	kind, outputs := nn.Kind(g.IntN(3)), 1+g.IntN(40)
	switch size := 1 + g.IntN(4); g.IntN(8) {
	case 0:
		return g.drawEncoder(inputs)
	case 1:
		return []nn.Operator{g.drawLayer(nn.Linear, inputs, outputs*size, 1), g.drawLayer(kind, outputs*size, outputs, outputs)}
	case 2:
		return []nn.Operator{g.drawLayer(kind, inputs, inputs*size, inputs)}
	case 3:
		return []nn.Operator{nn.Identity(kind, inputs)}
	case 4:
		return nn.ReLU(g.drawLayer(nn.Linear, inputs, outputs, 1), g.drawNumbers(outputs))
	case 5:
		rows := g.drawLayer(kind, inputs, outputs, 1).Rows()
		for i, row := range rows {
			g.Shuffle(len(row), func(a, b int) { row[a], row[b] = row[b], row[a] })
			rows[i] = row[:min(len(row), 1+g.IntN(size*size))]
		}
		return []nn.Operator{nn.Sparse(kind, inputs, rows)}
	case 6:
		return g.drawEmbedding(inputs, 1+g.IntN(20), 1+g.IntN(9))
	}
	return []nn.Operator{g.drawLayer(kind, inputs, outputs, 1)}
}

// A memberShape is the size of one member of an ensemble.
type memberShape struct{ segmentCount, width, blockCount int }

// drawMember returns a network like those that training makes for tables.
func (g generator) drawMember(inputs, outputs int, shape memberShape) *nn.Network {
	var segments []nn.Segment
	for input := range inputs {
		segments = append(segments, g.drawChain(input, shape.segmentCount)...)
	}
	n := &nn.Network{Operators: []nn.Operator{nn.NewSegments(inputs, segments)}, Encoder: 1}
	for range shape.blockCount {
		n.Operators = append(n.Operators, g.drawLayer(nn.Linear, n.Outputs(), 2*shape.width, 1), g.drawLayer(nn.MaxPlus, 2*shape.width, shape.width, shape.width))
	}
	n.Operators = append(n.Operators, g.drawLayer(nn.Linear, n.Outputs(), outputs, 1), nn.NewBias(g.drawNumbers(outputs)))
	return n
}

// drawEmbedding returns segments and a sparse layer that sums those of each input into width values. An
// input has a chain and an unclamped segment, or else, as a category's has, only the latter and one value.
func (g generator) drawEmbedding(inputs, segmentCount, width int) []nn.Operator {
	var segments []nn.Segment
	var rows [][]nn.Entry
	for input := range inputs {
		first, rowCount := len(segments), 1
		if input%3 < 2 {
			segments, rowCount = append(segments, g.drawChain(input, segmentCount)...), width
		}
		segments = append(segments, nn.Unclamped(input, float32(1+g.IntN(3))))
		for range rowCount {
			var row []nn.Entry
			for k, w := range g.drawNumbers(len(segments) - first) {
				row = append(row, nn.Entry{Input: first + k, Weight: w})
			}
			rows = append(rows, row)
		}
	}
	return []nn.Operator{nn.NewSegments(inputs, segments), nn.Sparse(nn.Linear, len(segments), rows)}
}

func (g generator) drawEnsemble(inputs, outputs int, shapes ...memberShape) *nn.Network {
	ensemble := &nn.Ensemble{}
	for _, shape := range shapes {
		ensemble.Members = append(ensemble.Members, g.drawMember(inputs, outputs, shape))
	}
	return nn.Chain(ensemble)
}

func (g generator) drawNetwork() *nn.Network {
	inputs := 1 + g.IntN(12)
	if g.IntN(3) == 0 {
		shapes := make([]memberShape, 1<<g.IntN(3))
		for i := range shapes {
			shapes[i] = memberShape{1 + g.IntN(6), 1 + g.IntN(40), 1 + g.IntN(2)}
		}
		return g.drawEnsemble(inputs, 1+g.IntN(6), shapes...)
	}
	n := &nn.Network{Operators: g.drawOperators(inputs)}
	for range g.IntN(4) {
		n.Operators = append(n.Operators, g.drawOperators(n.Outputs())...)
	}
	return n
}

// makeNaNs returns outputs that a predictor must overwrite.
func makeNaNs(n int) []float32 { return slices.Repeat([]float32{float32(math.NaN())}, n) }

func TestPredictorEqualsTheDefinition(t *testing.T) {
	for seed := range 600 {
		g := newGenerator(seed, true)
		n := g.drawNetwork()
		if err := n.Validate(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		const rows = 5
		x, y := make([]float32, rows*n.Inputs()), makeNaNs(rows*n.Outputs())
		for i := range x {
			x[i] = float32(g.IntN(25)-12) / 4
		}
		predictRows(nn.NewPredictor(n), n, y, x)
		for r := range rows {
			if got, expected := y[r*n.Outputs():][:n.Outputs()], n.Apply(x[r*n.Inputs():][:n.Inputs()]); !slices.Equal(got, expected) {
				t.Fatalf("seed %d, row %d: got %v, expected %v", seed, r, got, expected)
			}
		}
	}
}

func TestPredictorRowsDoNotDependOnTheBatch(t *testing.T) {
	for seed := range 60 {
		g := newGenerator(seed, false)
		n := g.drawNetwork()
		if seed == 0 {
			n = g.drawMember(700, 10, memberShape{1, 70, 2}) // long enough for a product to split its sums
		}
		p := nn.NewPredictor(n)
		rows := 2 + g.IntN(2*p.CountFrameRows())
		x, all := g.drawNumbers(rows*n.Inputs()), makeNaNs(rows*n.Outputs())
		for range len(x) / 2 {
			x[g.IntN(len(x))] = 0
		}
		predictRows(p, n, all, x)
		for r := range rows {
			one := makeNaNs(n.Outputs())
			predictRows(p, n, one, x[r*n.Inputs():][:n.Inputs()])
			if batch := all[r*len(one):][:len(one)]; !slices.Equal(one, batch) {
				t.Fatalf("seed %d, row %d of %d: %v alone, %v in the batch", seed, r, rows, one, batch)
			}
		}
	}
}

// The risk is at the knots, where a stored sum replaces a computed one.
func TestPredictorStaysMonotoneAcrossKnots(t *testing.T) {
	for seed := range 40 {
		g := newGenerator(seed, false)
		n := g.drawMember(3, 5, memberShape{7, 20, 2})
		if seed%2 == 1 {
			n = nn.Chain(g.drawEmbedding(3, 7, 2)...)
		}
		for _, l := range n.Parameters() {
			for i, w := range l.Weights {
				l.Weights[i] = max(w, -w)
			}
		}
		segments := n.Operators[0].(*nn.Segments).Outputs
		p, x := nn.NewPredictor(n), g.drawNumbers(3)
		before, after := slices.Repeat([]float32{nn.MaxPlus.Zero()}, 5), makeNaNs(5)
		for _, f := range segments {
			if f.Input != 1 || f.IsUnclamped() {
				continue
			}
			x[1] = -f.Shift / f.Scale
			for range 8 {
				x[1] = math.Nextafter32(x[1], -9)
			}
			for range 16 {
				x[1] = math.Nextafter32(x[1], 9)
				predictRows(p, n, after, x)
				for i := range after {
					if !(after[i] >= before[i]) {
						t.Fatalf("seed %d: output %d falls from %v to %v at %v", seed, i, before[i], after[i], x[1])
					}
				}
				copy(before, after)
			}
		}
	}
}

func TestPredictorFindsTheFastPaths(t *testing.T) {
	g := newGenerator(1, false)
	relu := nn.ReLU(g.drawLayer(nn.Linear, 30, 64, 1), g.drawNumbers(64))
	for _, c := range []struct {
		network  *nn.Network
		expected string
	}{
		{g.drawMember(16, 26, memberShape{15, 64, 2}), "search table dense dense dense ramp"},
		{nn.Chain(g.drawEmbedding(2, 96, 3)...), "search ramp curve ramp"},
		{g.drawEnsemble(16, 1, memberShape{15, 64, 2}, memberShape{1, 32, 1}), "search table dense dense ramp dense dot ramp"},
		{&nn.Network{Operators: []nn.Operator{g.drawLayer(nn.Linear, 50, 128, 1), g.drawLayer(nn.MinPlus, 128, 64, 64), g.drawLayer(nn.MaxPlus, 64, 32, 32)}}, "dense ramp diagonal ramp"},
		{&nn.Network{Operators: []nn.Operator{nn.Signs(20, 1), g.drawLayer(nn.MinPlus, 40, 50, 1), g.drawLayer(nn.MaxPlus, 50, 10, 1)}}, "ramp tropical tropical ramp"},
		{&nn.Network{Operators: []nn.Operator{relu[0].(*nn.Layer).ToSparse(), relu[1]}}, "dense ramp"},
		{nn.Chain(relu...), "dense ramp"},
	} {
		if got := nn.NewPredictor(c.network).DescribeSteps(); got != c.expected {
			t.Errorf("compiled to %q, expected %q", got, c.expected)
		}
	}
}

func TestPredictorSharesTheEncodersOfMembers(t *testing.T) {
	g := newGenerator(1, false)
	for expected, first := range map[string]nn.Operator{
		"search table dense table dense dot ramp": nn.NewSegments(1, g.drawChain(0, 8)),
		"dense dense dense dot ramp":              g.drawLayer(nn.Linear, 8, 8, 1),
	} {
		ensemble := &nn.Ensemble{}
		for range 2 {
			ensemble.Members = append(ensemble.Members, &nn.Network{Encoder: 1, Operators: []nn.Operator{
				first.Clone(), g.drawLayer(nn.Linear, 8, 32, 1), g.drawLayer(nn.MaxPlus, 32, 16, 16), g.drawLayer(nn.Linear, 16, 1, 1),
			}})
		}
		if got := nn.NewPredictor(nn.Chain(ensemble)).DescribeSteps(); got != expected {
			t.Errorf("compiled to %q, expected %q", got, expected)
		}
	}
}

// A scale moves into the next layer's weights, unless they would then overflow or underflow.
func TestPredictorKeepsExtremeScales(t *testing.T) {
	for _, scale := range []float32{0x1p100, 0x1p-100} {
		segments := nn.NewSegments(2, []nn.Segment{nn.Unclamped(0, scale), nn.Unclamped(1, scale)})
		for _, l := range []*nn.Layer{nn.Dense(nn.Linear, 2, 1, []float32{scale, scale}), nn.Grouped(nn.Linear, 2, 2, 2, []float32{scale, scale})} {
			n, x := nn.Chain[nn.Operator](segments, l), []float32{1 / scale, 2 / scale}
			got := makeNaNs(n.Outputs())
			if predictRows(nn.NewPredictor(n), n, got, x); !slices.Equal(got, n.Apply(x)) {
				t.Errorf("scale %v, %v: got %v, expected %v", scale, l, got, n.Apply(x))
			}
		}
	}
}

func TestPredictorKeepsNothingOfTheNetwork(t *testing.T) {
	for seed := range 40 {
		g := newGenerator(seed, true)
		n := g.drawNetwork()
		p, x, got := nn.NewPredictor(n), g.drawNumbers(n.Inputs()), makeNaNs(n.Outputs())
		expected := n.Apply(x)
		for _, l := range n.Flatten() {
			clear(l.Weights)
			clear(l.Index)
			clear(l.Start)
		}
		if predictRows(p, n, got, x); !slices.Equal(got, expected) {
			t.Fatalf("seed %d: got %v, expected %v", seed, got, expected)
		}
	}
}

type benchmarkCase struct {
	name    string
	network *nn.Network
}

func listBenchmarkCases() []benchmarkCase {
	g := newGenerator(1, false)
	segmented, unsegmented := memberShape{15, 64, 3}, memberShape{1, 64, 2}
	prune := func(l *nn.Layer, keptPercent int) *nn.Layer {
		for index := range l.Weights {
			if index%l.Inputs != index/l.Inputs%l.Inputs && g.IntN(100) >= keptPercent {
				l.Weights[index] = l.Kind.Zero()
			}
		}
		return l.Compact()
	}
	pooled := g.drawMember(196, 10, memberShape{1, 64, 2})
	pooled.Operators = slices.Insert(pooled.Operators, 0, nn.Operator(&nn.Pool{Input: nn.Shape{Height: 28, Width: 28, Channels: 1}, Window: nn.Tile(2, 2), Scale: 0.25}))
	relu := func(inputs, outputs int) []nn.Operator {
		return nn.ReLU(g.drawLayer(nn.Linear, inputs, outputs, 1), g.drawNumbers(outputs))
	}
	return []benchmarkCase{
		{"segments", g.drawMember(16, 26, segmented)},
		{"ensemble", g.drawEnsemble(16, 26, segmented, segmented, unsegmented, unsegmented)},
		{"regression", g.drawMember(8, 1, memberShape{48, 64, 3})},
		{"embedding", nn.Chain(slices.Concat(g.drawEmbedding(12, 96, 3), g.drawMember(28, 1, unsegmented).Operators[1:])...)},
		{"image", g.drawMember(784, 10, memberShape{1, 128, 2})},
		{"pooled", pooled},
		{"pruned", nn.Chain(nn.Signs(64, 1), prune(g.drawLayer(nn.MinPlus, 128, 400, 1), 15), prune(g.drawLayer(nn.MaxPlus, 400, 10, 1), 3))},
		{"relu", nn.Chain(slices.Concat(relu(64, 128), relu(128, 64), []nn.Operator{g.drawLayer(nn.Linear, 64, 10, 1)})...)},
	}
}

func BenchmarkPredictor(b *testing.B) {
	for _, c := range listBenchmarkCases() {
		p, inputs, outputs := nn.NewPredictor(c.network), c.network.Inputs(), c.network.Outputs()
		const rowCount = 960
		x, y := drawNormal(rand.New(rand.NewPCG(1, 1)), rowCount*inputs), make([]float32, rowCount*outputs)
		for _, rows := range []int{1, rowCount} {
			b.Run(fmt.Sprintf("%s/rows=%d", c.name, rows), func(b *testing.B) {
				for r := 0; b.Loop(); r = (r + rows) % rowCount {
					p.Predict(nn.FromRows(outputs, y[:rows*outputs]), nn.FromRows(inputs, x[r*inputs:][:rows*inputs]))
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
			})
		}
	}
}

func predictRows(p *nn.Predictor, n *nn.Network, y, x []float32) {
	p.Predict(nn.FromRows(n.Outputs(), y), nn.FromRows(n.Inputs(), x))
}
