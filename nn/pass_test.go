package nn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/nn"
)

func drawNormal(rng *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(rng.NormFloat64())
	}
	return values
}

// drawLayers returns a layer of 24 inputs for each rule of a Pass.
func drawLayers(rng *rand.Rand, kind nn.Kind) map[string]*nn.Layer {
	rows := make([][]nn.Entry, 7)
	for i := range rows {
		for _, j := range rng.Perm(24)[:1+rng.IntN(5)] {
			rows[i] = append(rows[i], nn.Entry{Input: j, Weight: float32(rng.NormFloat64())})
		}
	}
	var blocks [][]nn.Entry
	for i := range 18 { // three blocks, whose inputs overlap
		blocks = append(blocks, nil)
		for j, w := range drawNormal(rng, 12) {
			blocks[i] = append(blocks[i], nn.Entry{Input: i/6*5 + j, Weight: w})
		}
	}
	return map[string]*nn.Layer{
		"overlapping": nn.Sparse(kind, 24, blocks),
		"dense":       nn.Dense(kind, 24, 5, drawNormal(rng, 24*5)),
		"blocks":      nn.Grouped(kind, 24, 12, 2, drawNormal(rng, 12*12)),
		"pairs":       nn.Grouped(kind, 24, 12, 12, drawNormal(rng, 24)),
		"triples":     nn.Grouped(kind, 24, 8, 8, drawNormal(rng, 24)),
		"diagonal":    nn.Grouped(kind, 24, 24, 24, drawNormal(rng, 24)),
		"sparse":      nn.Sparse(kind, 24, rows),
	}
}

// computeExactOutput is output i of a layer for row r of a batch, in float64.
func computeExactOutput(l *nn.Layer, w, x []float64, rows, i, r int, temperature float64) float64 {
	var terms []float64
	sum, sign := 0.0, map[nn.Kind]float64{nn.MinPlus: -1, nn.MaxPlus: 1}[l.Kind]
	for j, index := range l.StoredEntries(i) {
		sum += w[index] * x[j*rows+r]
		terms = append(terms, sign*(w[index]+x[j*rows+r]))
	}
	if l.Kind == nn.Linear {
		return sum
	}
	if temperature == 0 {
		return sign * slices.Max(terms)
	}
	sum = 0
	for _, term := range terms {
		sum += math.Exp(term / temperature)
	}
	return sign * temperature * math.Log(sum)
}

func widen(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, v := range values {
		wide[i] = float64(v)
	}
	return wide
}

func checkGradients(t *testing.T, rng *rand.Rand, l *nn.Layer, temperature float32) {
	const rows, h = 19, 1e-7
	x, dy := drawNormal(rng, l.Inputs*rows), drawNormal(rng, l.Outputs*rows)
	p := nn.NewPass(nn.Chain(l))
	p.Temperature = temperature
	dx := drawNormal(rng, len(x))
	var y []float32
	for range 2 { // the second round must not see the state of the first
		y = p.Forward(nn.FromColumns(l.Inputs, x)).ColumnMajor()
		p.Backward(nn.FromColumns(l.Inputs, dx), nn.FromColumns(l.Outputs, dy))
	}

	w64, x64 := widen(l.Weights), widen(x)
	output := func(index int) float64 {
		return computeExactOutput(l, w64, x64, rows, index/rows, index%rows, float64(temperature))
	}
	for index, got := range y {
		if expected := output(index); !(math.Abs(float64(got)-expected) <= 1e-4) {
			t.Fatalf("output %d is %v, expected %v", index, got, expected)
		}
	}
	loss := func() (sum float64) {
		for index, d := range dy {
			sum += float64(d) * output(index)
		}
		return sum
	}
	compare := func(name string, values []float64, gradient []float32) {
		base := loss()
		for i, v := range values {
			values[i] = v + h
			expected := (loss() - base) / h
			values[i] = v
			if !(math.Abs(float64(gradient[i])-expected) <= 1e-3) {
				t.Fatalf("%s %d: gradient %v, finite difference %v", name, i, gradient[i], expected)
			}
		}
	}
	compare("weight", w64, p.Gradient(0))
	compare("input", x64, dx)
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	for _, kind := range []nn.Kind{nn.Linear, nn.MinPlus, nn.MaxPlus} {
		for name, l := range drawLayers(rand.New(rand.NewPCG(1, uint64(kind))), kind) {
			t.Run(fmt.Sprint(kind, " ", name), func(t *testing.T) {
				checkGradients(t, rand.New(rand.NewPCG(2, 0)), l, 0)
			})
			if name == "dense" && kind != nn.Linear {
				t.Run(fmt.Sprint(kind, " log-sum-exp"), func(t *testing.T) {
					checkGradients(t, rand.New(rand.NewPCG(3, 0)), l, 0.5)
				})
			}
		}
	}
}
