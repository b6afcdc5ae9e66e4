package nn_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/tropical"
)

// drawEighths returns multiples of 1/8 from −4 to 4. Their sums and products are
// exact in float32, so tests can ask for equality, and ties are common.
func drawEighths(r *rand.Rand, n int) []float32 {
	v := make([]float32, n)
	for i := range v {
		v[i] = float32(r.IntN(65)-32) / 8
	}
	return v
}

// forEachSeed runs a property on n seeded generators.
func forEachSeed(t *testing.T, n int, property func(r *rand.Rand)) {
	t.Helper()
	for seed := range n {
		if property(rand.New(rand.NewPCG(uint64(seed), 1))); t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}

func mustNew(t *testing.T, layers ...nn.Operator) *nn.Network {
	t.Helper()
	n, err := nn.New(layers...)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func drawAffine(r *rand.Rand, inputs, outputs int) (*nn.Layer, []float32) {
	return nn.Dense(nn.Linear, inputs, outputs, drawEighths(r, inputs*outputs)), drawEighths(r, outputs)
}

func applyAffine(linear *nn.Layer, bias, x []float32) []float32 {
	return nn.NewBias(bias).Apply(linear.Apply(x))
}

func TestParametricReLU(t *testing.T) {
	forEachSeed(t, 200, func(r *rand.Rand) {
		linear, bias := drawAffine(r, 3, 1+r.IntN(5))
		slopes := make([]float32, linear.Outputs)
		for i := range slopes {
			slopes[i] = []float32{-1.5, 0, 0, 0.25, 1, 3}[r.IntN(6)]
		}
		net := mustNew(t, nn.ParametricReLU(linear, bias, slopes)...)
		if steep := slices.Max(slopes) > 1; steep != (len(net.Flatten()) == 3) {
			t.Errorf("%d layers for slopes %v", len(net.Flatten()), slopes)
		}
		x := drawEighths(r, 3)
		expected := applyAffine(linear, bias, x)
		for i, z := range expected {
			if z < 0 {
				expected[i] *= slopes[i]
			}
		}
		if got := net.Apply(x); !slices.Equal(got, expected) {
			t.Errorf("slopes %v: got %v, expected %v", slopes, got, expected)
		}
	})
}

func TestStackedReLUIsTypeI(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	first, _ := drawAffine(r, 3, 4)
	second, bias := drawAffine(r, 4, 2)
	net := mustNew(t, slices.Concat(nn.ReLU(first, nil), nn.LeakyReLU(second, bias, 0.5))...)
	if net.Form() != nn.TypeI || net.Flatten()[0].Outputs != 5 || net.Flatten()[2].Outputs != 4 {
		t.Errorf("form %v with linear widths %d and %d, expected type1 with 5 and 4", net.Form(), net.Flatten()[0].Outputs, net.Flatten()[2].Outputs)
	}
}

func TestMaxout(t *testing.T) {
	forEachSeed(t, 100, func(r *rand.Rand) {
		pieces, x := 1+r.IntN(4), drawEighths(r, 3)
		linear, bias := drawAffine(r, 3, pieces*(1+r.IntN(3)))
		var expected []float32
		for unit := range slices.Chunk(applyAffine(linear, bias, x), pieces) {
			expected = append(expected, slices.Max(unit))
		}
		if got := mustNew(t, nn.Maxout(linear, bias, pieces)...).Apply(x); !slices.Equal(got, expected) {
			t.Errorf("got %v, expected %v", got, expected)
		}
	})
}

func TestDequantization(t *testing.T) {
	const tolerance = 1e-9
	forEachSeed(t, 200, func(r *rand.Rand) {
		x, temperature := drawEighths(r, 2), 0.1+4*r.Float64()
		soft := func(linear *nn.Layer, bias []float32) float64 {
			sum := 0.0
			for _, z := range applyAffine(linear, bias, x) {
				sum += math.Exp(float64(z) / temperature)
			}
			return temperature * math.Log(sum)
		}
		plus, plusBias := drawAffine(r, 2, 1+r.IntN(6))
		minus, minusBias := drawAffine(r, 2, 1+r.IntN(6))
		above, below := nn.DequantizationGap(temperature, plus.Outputs), nn.DequantizationGap(temperature, minus.Outputs)

		gap := soft(plus, plusBias) - float64(mustNew(t, nn.LogSumExp(plus, plusBias)...).Apply(x)[0])
		if gap < -tolerance || gap > above+tolerance {
			t.Errorf("log-sum-exp is %g above its limit, expected 0 to %g", gap, above)
		}
		limit := mustNew(t, nn.LogSumExpDifference(plus, plusBias, minus, minusBias)...)
		gap = soft(plus, plusBias) - soft(minus, minusBias) - float64(limit.Apply(x)[0])
		if gap < -below-tolerance || gap > above+tolerance {
			t.Errorf("the difference is %g above its limit, expected %g to %g", gap, -below, above)
		}
	})
}

func TestFromPolynomialsAndRationals(t *testing.T) {
	forEachSeed(t, 200, func(r *rand.Rand) {
		s, x := tropical.Semiring(r.IntN(2)), drawEighths(r, 2)
		posynomial := func() *tropical.Polynomial[float32] {
			var terms []tropical.Term[float32]
			for _, c := range drawEighths(r, 1+r.IntN(4)) {
				terms = append(terms, tropical.Term[float32]{Coefficient: c, Exponents: drawEighths(r, 2)})
			}
			p, err := s.Posynomial(terms)
			if err != nil {
				t.Fatal(err)
			}
			return p
		}
		p := posynomial()
		if net, err := nn.FromPolynomial(p); err != nil || net.Apply(x)[0] != p.Eval(x...) {
			t.Errorf("the network differs from %v at %v (error %v)", p, x, err)
		}
		rational := p.Div(posynomial())
		if net, err := nn.FromRational(rational); err != nil || net.Apply(x)[0] != rational.Eval(x...) {
			t.Errorf("the network differs from %v at %v (error %v)", rational, x, err)
		}
	})
}
