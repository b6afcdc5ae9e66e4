package explain

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp/nn"
)

const testInputCount = 4

// drawSegments returns adjacent segments on each input, from −2 to 2. The knots are exact in float32.
func drawSegments(r *rand.Rand) *nn.Segments {
	var segments []nn.Segment
	for input := range testInputCount {
		scale := 2 << r.IntN(3)
		for knot := -2 * scale; knot < 2*scale; knot++ {
			segments = append(segments, nn.Segment{Input: input, Scale: float32(scale), Shift: float32(-knot), Hi: 1})
		}
	}
	return nn.NewSegments(testInputCount, segments)
}

// drawMember returns a network that has a sweep. Some of its segments have no weights, and some pairs only one.
func drawMember(r *rand.Rand, segments *nn.Segments) *nn.Network {
	width := 8 * testInputCount
	embedding := make([][]nn.Entry, width)
	for j := range segments.Outputs {
		if row := r.IntN(width + 4); row < width {
			embedding[row] = append(embedding[row], nn.Entry{Input: j, Weight: float32(r.NormFloat64())})
		}
	}
	net := nn.Chain[nn.Operator](segments, nn.Sparse(nn.Linear, len(segments.Outputs), embedding))
	addLinear := func(outputCount int) {
		weights := make([]float32, width*outputCount)
		for i := range weights {
			weights[i] = float32(r.NormFloat64() / math.Sqrt(float64(width)))
		}
		net.Operators = append(net.Operators, nn.Dense(nn.Linear, width, outputCount, weights))
	}
	for gapCount := 0; gapCount < len(embedding) || r.IntN(2) == 0; gapCount += width {
		rows := make([][]nn.Entry, 2+r.IntN(70))
		addLinear(2 * len(rows))
		for i := range rows {
			for k := range 1 + min(r.IntN(10), 1) {
				rows[i] = append(rows[i], nn.Entry{Input: 2*i + k, Weight: float32(r.NormFloat64())})
			}
		}
		net.Operators, width = append(net.Operators, nn.Sparse([]nn.Kind{nn.MinPlus, nn.MaxPlus}[r.IntN(2)], 2*len(rows), rows)), len(rows)
	}
	addLinear(1)
	return net
}

func TestSweepMatchesChain(t *testing.T) {
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(seed, 1))
		ensemble, segments := new(nn.Ensemble), drawSegments(r)
		for range 2 {
			if ensemble.Members = append(ensemble.Members, drawMember(r, segments)); seed%2 == 0 {
				segments = drawSegments(r)
			}
		}
		net := nn.Chain[nn.Operator](ensemble)
		if seed%3 > 0 {
			net.Operators = append(net.Operators, nn.Clamp(1, -0.5, 0.5))
		}
		withSweeps, withoutSweeps := Compile(net), Compile(net)
		if slices.ContainsFunc(withSweeps.members, func(m member) bool { return m.sweep == nil }) {
			t.Fatalf("seed %d: a member has no sweep", seed)
		}
		withoutSweeps.hasSharedSegments, withoutSweeps.members[0].sweep, withoutSweeps.members[1].sweep = false, nil, nil
		drawRow := func() (row []float32) {
			for range testInputCount { // on a knot, an outlier, or neither
				x := r.NormFloat64()
				row = append(row, float32([]float64{math.Round(x), 1e12 * x, x}[min(r.IntN(16), 2)]))
			}
			return row
		}
		for range 5 {
			from := drawRow()
			for _, to := range [][]float32{drawRow(), drawRow(), from, drawRow()} {
				actual, expected := withSweeps.ComputeContributions(from, to, 0), withoutSweeps.ComputeContributions(from, to, 0)
				if !floats.EqualApprox(actual, expected, 1e-9) {
					t.Fatalf("seed %d, from %v to %v: the contributions are %v, expected %v", seed, from, to, actual, expected)
				}
			}
		}
	}
}
