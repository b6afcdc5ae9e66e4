package verify_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/verify"
)

// sampleOutputs calls visit with the outputs of a Predictor and of Apply at up to 32 vertices
// of b, at random points, and along gradient searches for the extrema of up to four outputs.
func sampleOutputs(r *rand.Rand, net *nn.Network, b box, visit func(x, y []float32)) {
	expanded, predictor, explainer := net, nn.NewPredictor(net), verify.NewExplainer(net)
	if !net.IsConvolutional() {
		expanded = net.Expand()
	}
	x, y := make([]float32, len(b.lo)), make([]float32, net.Outputs())
	evaluateAt := func(getInput func(j int) float32) {
		for j := range x {
			x[j] = min(max(getInput(j), b.lo[j]), b.hi[j])
		}
		predictor.Predict(nn.FromRows(len(y), y), nn.FromRows(len(x), x))
		visit(x, y)
		visit(x, expanded.Apply(x))
	}
	drawInterior := func(j int) float32 { return b.lo[j] + r.Float32()*(b.hi[j]-b.lo[j]) }
	for vertex := range 1 << min(len(x), 5) {
		evaluateAt(func(j int) float32 {
			if j < 5 && vertex>>j&1 == 0 || j >= 5 && r.IntN(2) == 0 {
				return b.lo[j]
			}
			return b.hi[j]
		})
	}
	for range 20 {
		evaluateAt(drawInterior)
	}
	for search := range 2 * min(net.Outputs(), 4) {
		evaluateAt(drawInterior)
		for step := 0.5; step > 0.01; step *= 0.6 {
			slopes := explainer.ComputeSlopes(x, search/2)
			evaluateAt(func(j int) float32 {
				return x[j] + float32(math.Copysign(step, slopes[j])*float64(1-search%2*2))*(b.hi[j]-b.lo[j])
			})
		}
	}
}

func TestBoundsContainEveryOutput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, r := drawAnyModel(t)
		net := m.Network
		prover := verify.NewProver(net)
		for range 5 {
			b := drawBox(m, r)
			lower, upper := prover.ComputeBounds(b.lo, b.hi)
			sampleOutputs(r, net, b, func(x, y []float32) {
				for i, y := range y {
					if !(lower[i] <= y && y <= upper[i]) {
						t.Fatalf("in %v, output %d at %v is %v, outside [%v, %v]", b, i, x, y, lower[i], upper[i])
					}
				}
			})
		}
	})
}

// getClass returns the class of outputs y, or −1 for a tie.
func getClass(y []float32) int {
	if len(y) == 1 {
		y = []float32{0, y[0]}
	}
	class := slices.Index(y, slices.Max(y))
	if slices.Contains(y[class+1:], y[class]) {
		return -1
	}
	return class
}

func TestNothingWithinTheRadiusChangesTheClass(t *testing.T) {
	certifiedCount := 0
	rapid.Check(t, func(t *rapid.T) {
		m, r := drawAnyModel(t)
		net := m.Network
		prover := verify.NewProver(net)
		for range 3 {
			x := m.DrawInputs()
			class := getClass(net.Expand().Apply(x))
			radius := verify.SearchRadii(1, 0.1, func(_ []int, radii []float64) []bool {
				b := newBox(x, float32(radii[0]))
				return prover.VerifyClasses(b.lo, b.hi, []int{max(class, 0)})
			})[0]
			if radius == 0 {
				continue
			}
			certifiedCount++
			sampleOutputs(r, net, newBox(x, float32(radius)), func(point, y []float32) {
				if got := getClass(y); got != class || class < 0 {
					t.Fatalf("class %d is proved within %v of %v, but %v has class %d", class, radius, x, point, got)
				}
			})
		}
	})
	if certifiedCount == 0 {
		t.Error("nothing was proved")
	}
}

func TestBoundsAreWithinTheLipschitzBound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, _ := drawAnyModel(t)
		net := m.Network
		const radius = 0.25
		x := m.DrawInputs()
		b := newBox(x, radius)
		lower, upper := verify.NewProver(net).ComputeBounds(b.lo, b.hi)
		for i, k := range verify.ComputeLipschitzConstants(net) {
			y := net.Apply(x)[i]
			if limit := float32(k*radius*1.001+1e-3) + 1e-4*max(y, -y); y-lower[i] > limit || upper[i]-y > limit {
				t.Fatalf("[%v, %v] extends more than %v·%v from %v", lower[i], upper[i], k, radius, y)
			}
		}
	})
}

func TestBoundsAreTight(t *testing.T) {
	segments := nn.NewSegments(1, []nn.Segment{{Scale: 1, Hi: 1}, {Scale: 1, Shift: -1, Hi: 1}, {Scale: 1, Shift: -2, Hi: 1}})
	alternatingSum := nn.Dense(nn.Linear, 3, 1, []float32{1, -1, 1})
	for _, c := range []struct {
		name         string
		operators    []nn.Operator
		box          box
		lower, upper float64
	}{
		{
			"segments that rise, fall and rise",
			[]nn.Operator{segments, alternatingSum},
			box{[]float32{0.5}, []float32{2.5}}, 0, 1,
		},
		{
			"segments after a scale and a bias",
			[]nn.Operator{nn.Dense(nn.Linear, 1, 1, []float32{-3}), nn.NewBias([]float32{2.5}), segments, alternatingSum},
			box{[]float32{0}, []float32{2. / 3}}, 0, 1,
		},
		{
			"segments of an input beside a sum",
			[]nn.Operator{
				nn.Dense(nn.Linear, 2, 2, []float32{1, 0, 1, 1}),
				nn.NewSegments(2, append(segments.Outputs[:3:3], nn.Unclamped(1, 1))),
				nn.Dense(nn.Linear, 4, 1, []float32{1, -1, 1, 1}),
			},
			box{[]float32{0.5, 0}, []float32{2.5, 0}}, 1, 3,
		},
		{
			"segments of a sum",
			[]nn.Operator{nn.Dense(nn.Linear, 2, 1, []float32{1, 1}), segments, alternatingSum},
			box{[]float32{0.25, 0.25}, []float32{1.25, 1.25}}, 0, 1,
		},
		{
			"segments of a sum that add up to it",
			[]nn.Operator{
				nn.Dense(nn.Linear, 2, 1, []float32{1, 1}),
				nn.NewSegments(1, append(segments.Outputs[:3:3], nn.Unclamped(0, 1))),
				nn.Dense(nn.Linear, 4, 1, []float32{1, 1, 1, -1}),
			},
			box{[]float32{0.25, 0.25}, []float32{1.25, 1.25}}, 0, 0,
		},
		{
			"a narrow segment of a wide input",
			[]nn.Operator{nn.Identity(nn.Linear, 1), segments, alternatingSum},
			box{[]float32{-1e20}, []float32{1e20}}, 0, 1,
		},
		{
			"a last clamp",
			[]nn.Operator{segments, alternatingSum, nn.Clamp(1, -0.5, 0.25)},
			box{[]float32{0.5}, []float32{2.5}}, 0, 0.25,
		},
		{
			"paths that cancel",
			[]nn.Operator{
				nn.Dense(nn.Linear, 2, 2, []float32{1, 1, 1, -1}),
				nn.NewBias([]float32{3, 0}),
				nn.Dense(nn.Linear, 2, 1, []float32{1, -1}),
			},
			box{[]float32{-5, 0}, []float32{5, 1}}, 3, 5,
		},
		{"a max whose selection changes", newMaxOfTwo().Operators, box{[]float32{0, 0}, []float32{2, 1}}, 1, 4},
	} {
		lower, upper := verify.NewProver(&nn.Network{Operators: c.operators}).ComputeBounds(c.box.lo, c.box.hi)
		if math.Abs(float64(lower[0])-c.lower) > 1e-4 || math.Abs(float64(upper[0])-c.upper) > 1e-4 {
			t.Errorf("%s: [%v, %v], expected [%v, %v]", c.name, lower[0], upper[0], c.lower, c.upper)
		}
	}
}

// With many varying inputs there are no affine forms, so this needs the
// difference of the last layer's rows.
func TestCommonTermsOfTwoOutputsCancel(t *testing.T) {
	const inputs = 1000
	weights := slices.Repeat([]float32{1}, 2*inputs)
	weights[0] = 2
	net := &nn.Network{Operators: []nn.Operator{nn.Dense(nn.Linear, inputs, 2, weights), nn.NewBias([]float32{1, 0})}}
	near, far := newBox(make([]float32, inputs), 0.8), newBox(make([]float32, inputs), 1)
	got := verify.NewProver(net).VerifyClasses(append(near.lo, far.lo...), append(near.hi, far.hi...), []int{0, 0})
	if !slices.Equal(got, []bool{true, false}) {
		t.Errorf("VerifyClasses at 0.8 and 1 = %v, expected true and false", got)
	}
}

func TestRoundingCanChangeTheClass(t *testing.T) {
	// The exact output is 2⁻²⁵, but float32 rounds the first sum to 1.
	net := &nn.Network{Operators: []nn.Operator{nn.Dense(nn.Linear, 2, 1, []float32{1, 1}), nn.NewBias([]float32{-1})}}
	x := []float32{1, 0x1p-25}
	if y := net.Apply(x)[0]; y != 0 {
		t.Fatalf("the output is %v", y)
	}
	if verify.NewProver(net).VerifyClasses(x, x, []int{1})[0] {
		t.Error("an output of 0 is proved to be above 0")
	}
}

func TestOverflowProvesNothing(t *testing.T) {
	net := &nn.Network{Operators: []nn.Operator{
		nn.Dense(nn.Linear, 2, 2, []float32{0x1p100, -0x1p100, 0, 0}),
		nn.Dense(nn.MaxPlus, 2, 1, []float32{0, 1}),
	}}
	x := []float32{0x1p40, 0x1p40, 0, 0} // a row that overflows, then one that does not
	prover := verify.NewProver(net)
	if lower, upper := prover.ComputeBounds(x, x); !math.IsInf(float64(lower[0]), -1) || !math.IsInf(float64(upper[0]), 1) {
		t.Errorf("ComputeBounds = [%v, %v], expected [-Inf, +Inf]", lower[0], upper[0])
	}
	if got := prover.VerifyClasses(x, x, []int{1, 1}); !slices.Equal(got, []bool{false, true}) {
		t.Errorf("VerifyClasses = %v, expected false and true", got)
	}
}

func TestBoundsDoNotDependOnTheBatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, r := drawAnyModel(t)
		net := m.Network
		var all box
		var expected []float32
		prover := verify.NewProver(net)
		for range 70 {
			b := drawBox(m, r)
			lower, _ := prover.ComputeBounds(b.lo, b.hi)
			all, expected = box{append(all.lo, b.lo...), append(all.hi, b.hi...)}, append(expected, lower...)
		}
		if got, _ := prover.ComputeBounds(all.lo, all.hi); !slices.Equal(got, expected) {
			t.Fatalf("bounds in a batch are %v, expected %v", got, expected)
		}
	})
}

func TestSearchRadii(t *testing.T) {
	limits := []float64{-1, 1e-5, 0.1, 0.37, 5000, math.Inf(1)}
	got := verify.SearchRadii(len(limits), 0.1, func(rows []int, radii []float64) (isCertified []bool) {
		for i, row := range rows {
			isCertified = append(isCertified, radii[i] <= limits[row])
		}
		return isCertified
	})
	for row, expected := range []float64{0, 1e-5, 0.1, 0.37, 5000, 0.1 * (1 << 20)} {
		if got[row] > expected || got[row] < expected/1.002 || expected == 0.1 && got[row] != expected {
			t.Errorf("a limit of %v gives %v, expected %v", limits[row], got[row], expected)
		}
	}
}
