package nn_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp/nn"
)

// drawExactLayer returns a layer of eighths in any storage, some of them the kind's Zero.
func drawExactLayer(r *rand.Rand, kind nn.Kind, inputs, outputs int) *nn.Layer {
	groups := 1
	if inputs%outputs == 0 && r.IntN(2) == 0 {
		groups = outputs
	}
	l := nn.Grouped(kind, inputs, outputs, groups, drawEighths(r, inputs/groups*outputs))
	zeroFraction := r.Float64()
	for i := range outputs {
		start, end := l.Span(i)
		kept := start + r.IntN(end-start)
		for index := start; index < end; index++ {
			if kind == nn.Linear {
				l.Weights[index] = []float32{-2, -1, 1, 1, 0.5, 2}[r.IntN(6)]
			}
			if index != kept && r.Float64() < zeroFraction {
				l.Weights[index] = kind.Zero()
			}
		}
	}
	if r.IntN(3) == 0 {
		return l.ToSparse()
	}
	return l
}

// drawExactNetwork returns a network of 3 inputs with the given kinds of layer,
// half the time after an encoder.
func drawExactNetwork(t *testing.T, r *rand.Rand, kinds []nn.Kind) *nn.Network {
	var layers []nn.Operator
	width := 3
	if r.IntN(2) == 0 {
		layers = append(layers, nn.NewSegments(3, []nn.Segment{
			{Input: 0, Scale: 1, Shift: 2, Hi: 2}, {Input: 0, Scale: 0.5, Hi: 1},
			{Input: 1, Scale: 1, Lo: -1, Hi: 1}, nn.Unclamped(2, 0.25),
		}))
		width = 4
	}
	encoder := len(layers)
	for _, kind := range kinds {
		layers = append(layers, drawExactLayer(r, kind, width, 1+r.IntN(4)))
		width = layers[len(layers)-1].OutputShape().Size()
	}
	net := mustNew(t, layers...)
	net.Encoder = encoder
	return net
}

func drawExactTypeII(t *testing.T, r *rand.Rand) *nn.Network {
	kinds := []nn.Kind{nn.Linear}
	for range r.IntN(6) {
		kinds = append(kinds, nn.MinPlus+nn.Kind(r.IntN(2)))
	}
	return drawExactNetwork(t, r, kinds)
}

// drawExactRows returns rows of 3 values, near the origin and far from it.
func drawExactRows(r *rand.Rand, n int) [][]float32 {
	rows := make([][]float32, n)
	for i := range rows {
		rows[i] = drawEighths(r, 3)
		rows[i][r.IntN(3)] *= []float32{1, 1, 32}[r.IntN(3)]
	}
	return rows
}

func assertSameOutputs(t *testing.T, got, expected *nn.Network, rows [][]float32) {
	t.Helper()
	if err := got.Validate(); err != nil {
		t.Fatal(err)
	}
	for _, x := range rows {
		if a, b := got.Apply(x), expected.Apply(x); !slices.Equal(a, b) {
			t.Errorf("at %v the outputs are %v, expected %v", x, a, b)
			return
		}
	}
}

// assertCalibrated checks that no layer exceeds its MaxMagnitude on the rows.
func assertCalibrated(t *testing.T, net *nn.Network, rows [][]float32) {
	t.Helper()
	measured := net.Clone()
	measured.Calibrate(slices.Values(rows))
	for k, l := range net.Flatten() {
		if l.MaxMagnitude < measured.Flatten()[k].MaxMagnitude && l.MaxMagnitude != 0 {
			t.Errorf("layer %d has MaxMagnitude %v but reaches %v", k, l.MaxMagnitude, measured.Flatten()[k].MaxMagnitude)
		}
	}
}

func assertLMM(t *testing.T, net *nn.Network) {
	t.Helper()
	if body := net.Parameters(); len(body) != 3 || body[0].Kind != nn.Linear || body[1].Kind != nn.MinPlus || body[2].Kind != nn.MaxPlus {
		t.Errorf("a body of %d layers that is no LMM", len(body))
	}
}

func TestCollapse(t *testing.T) {
	forEachSeed(t, 500, func(r *rand.Rand) {
		net, rows := drawExactTypeII(t, r), drawExactRows(r, 40)
		net.Calibrate(slices.Values(rows))
		lmm, err := net.Collapse(4096)
		if err != nil {
			t.Fatal(err)
		}
		assertLMM(t, lmm)
		assertSameOutputs(t, lmm, net, rows)
		assertCalibrated(t, lmm, rows)
	})
}

func TestCollapseOn(t *testing.T) {
	forEachSeed(t, 200, func(r *rand.Rand) {
		net, rows := drawExactTypeII(t, r), drawExactRows(r, 10)
		lmm, err := net.CollapseOn(slices.Values(slices.Concat(rows, rows)))
		if err != nil {
			t.Fatal(err)
		}
		assertLMM(t, lmm)
		assertSameOutputs(t, lmm, net, rows)
		if units := lmm.Parameters()[1].Outputs; units > len(rows) {
			t.Errorf("%d min units for %d distinct rows", units, len(rows))
		}
		for _, x := range drawExactRows(r, 20) {
			for o, y := range lmm.Apply(x) {
				if expected := net.Apply(x)[o]; y > expected {
					t.Errorf("at %v output %d is %v, above the network's %v", x, o, y, expected)
				}
			}
		}
	})
}

// newMinOfMaxes is the min of n maxes of two, whose LMM needs 2ⁿ min units.
func newMinOfMaxes(t *testing.T, n int) *nn.Network {
	return mustNew(t, nn.Identity(nn.Linear, 2*n), nn.Grouped(nn.MaxPlus, 2*n, n, n, nil), nn.Dense(nn.MinPlus, n, 1, nil))
}

func TestCollapseLimit(t *testing.T) {
	if lmm, err := newMinOfMaxes(t, 6).Collapse(64); err != nil || lmm.Flatten()[1].Outputs != 64 {
		t.Errorf("a collapse to just the limit failed: %v", err)
	}
	for _, n := range []int{6, 200} {
		if _, err := newMinOfMaxes(t, n).Collapse(63); !errors.Is(err, nn.ErrTooWide) || !strings.Contains(err.Error(), "layer 2") {
			t.Errorf("2^%d units within 63: %v", n, err)
		}
	}
	wide := mustNew(t, nn.Dense(nn.Linear, 1, 1<<16, nil))
	if _, err := wide.CollapseOn(slices.Values(slices.Repeat([][]float32{{0}}, 5000))); !errors.Is(err, nn.ErrTooWide) {
		t.Errorf("more weights than a layer can have: %v", err)
	}
}

func TestCollapseRejectsOtherForms(t *testing.T) {
	net := mustNew(t, nn.Identity(nn.Linear, 2), nn.Dense(nn.MaxPlus, 2, 2, nil), nn.Identity(nn.Linear, 2))
	if _, err := net.Collapse(100); err == nil || !strings.Contains(err.Error(), "layer 2 (linear") {
		t.Errorf("got %v, expected an error about layer 2", err)
	}
}

func TestApproximator(t *testing.T) {
	forEachSeed(t, 20, func(r *rand.Rand) {
		// g has the slope |a| + |b| in the ∞-norm, and the grid leaves δ = step/2.
		a, b, step := 3*r.Float64(), 3*r.Float64(), float32(1)/float32(2+r.IntN(8))
		g := func(x []float32) float32 { return float32(math.Sin(a*float64(x[0]) - b*float64(x[1]))) }
		k := float32(a + b)
		var samples [][]float32
		var values []float32
		for u := float32(0); u < 1+step/2; u += step {
			for v := float32(0); v < 1+step/2; v += step {
				samples, values = append(samples, []float32{u, v}), append(values, g([]float32{u, v}))
			}
		}
		net, err := nn.Approximator(samples, values, k)
		if err != nil {
			t.Fatal(err)
		}
		assertLMM(t, net)
		if steepest := nn.SteepestSlope(samples, values); steepest > k || steepest < k/4 {
			t.Errorf("the steepest slope is %v where k is %v", steepest, k)
		}
		within := func(x []float32, bound float32) {
			if got := net.Apply(x)[0]; math.Abs(float64(got-g(x))) > float64(bound)+1e-5 {
				t.Errorf("at %v: got %v, expected %v ± %v", x, got, g(x), bound)
			}
		}
		for _, s := range samples {
			within(s, 0)
			within([]float32{r.Float32(), r.Float32()}, nn.ApproximatorBound(k, step/2))
		}
	})
}

func TestApproximatorRejectsBadData(t *testing.T) {
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	for _, c := range [][3]float32{{0, 0, 0}, {0, 0, -1}, {0, 0, nan}, {inf, 0, 1}, {nan, 0, 1}, {0, -inf, 1}} {
		if _, err := nn.Approximator([][]float32{{1}, {c[0]}}, []float32{1, c[1]}, c[2]); err == nil {
			t.Errorf("accepted the sample %v, the value %v and the slope %v", c[0], c[1], c[2])
		}
	}
}
