package verify_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/verify"
)

func drawNormal(r *rand.Rand, count int, scale float64) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(scale * r.NormFloat64())
	}
	return values
}

// drawWideMember returns a network whose layers span several vectors, and end anywhere within one.
func drawWideMember(r *rand.Rand, inputs, outputs int) *nn.Network {
	net, width := &nn.Network{}, inputs
	add := func(op nn.Operator) { net.Operators, width = append(net.Operators, op), op.OutputShape().Size() }
	addLinear := func(outputs int) {
		weights, density := drawNormal(r, width*outputs, 1/math.Sqrt(float64(width))), []float64{1, 0.8, 0.1}[r.IntN(3)]
		for i := range weights {
			if r.Float64() > density {
				weights[i] = 0
			}
		}
		add(nn.Dense(nn.Linear, width, outputs, weights).Compact())
	}
	addSegments := func() {
		var segments []nn.Segment
		for j := range width {
			for k := range 2 + r.IntN(5) {
				segments = append(segments, nn.Segment{Input: j, Scale: 2, Shift: float32(2 - k), Hi: 1})
			}
		}
		add(nn.NewSegments(width, segments))
	}
	if r.IntN(2) == 0 {
		addSegments()
	}
	for range 1 + r.IntN(3) {
		groups, groupSize := 1+r.IntN(30), []int{2, 2, 2, 3}[r.IntN(4)]
		switch addLinear(groups * groupSize); r.IntN(6) {
		case 0:
			addSegments()
			continue
		case 1:
			add(nn.Clamp(width, -float32(1+r.IntN(9)), float32(1+r.IntN(9))))
		case 2:
			add(nn.Grouped(nn.Linear, width, width, width, drawNormal(r, width, 1)))
		}
		add(nn.Grouped([]nn.Kind{nn.MinPlus, nn.MaxPlus}[r.IntN(2)], width, groups, groups, drawNormal(r, width, 0.3)))
	}
	addLinear(outputs)
	add(nn.NewBias(drawNormal(r, outputs, 0.3)))
	return net
}

// forEachWideNetwork calls test with seeded ensembles, each with a row of inputs.
func forEachWideNetwork(t *testing.T, count uint64, test func(r *rand.Rand, net *nn.Network, x []float32)) {
	for seed := range count {
		r := rand.New(rand.NewPCG(seed, 7))
		inputs, outputs, ensemble := 1+r.IntN(9), []int{1, 1, 3, 40}[seed%4], &nn.Ensemble{}
		for range 1 + r.IntN(3) {
			ensemble.Members = append(ensemble.Members, drawWideMember(r, inputs, outputs))
		}
		if test(r, nn.Chain(ensemble), drawNormal(r, inputs, 1)); t.Failed() {
			t.Fatalf("the seed is %d", seed)
		}
	}
}

func TestBoundsOfWideNetworksContainEveryOutput(t *testing.T) {
	forEachWideNetwork(t, 32, func(r *rand.Rand, net *nn.Network, x []float32) {
		prover := verify.NewProver(net)
		for _, radius := range []float32{1e29, 0.7, 0.04, 0.001} { // no state may carry over from a larger box
			b := newBox(x, radius)
			lower, upper := prover.ComputeBounds(b.lo, b.hi)
			if radius > 1 {
				continue
			}
			if freshLower, freshUpper := verify.NewProver(net).ComputeBounds(b.lo, b.hi); !slices.Equal(lower, freshLower) || !slices.Equal(upper, freshUpper) {
				t.Errorf("the bounds are [%v, %v], but those of a new Prover are [%v, %v]", lower, upper, freshLower, freshUpper)
			}
			minimum, maximum := upper[0], lower[0]
			sampleOutputs(r, net, b, func(x, y []float32) {
				minimum, maximum = min(minimum, y[0]), max(maximum, y[0])
				for i, y := range y {
					if !(lower[i] <= y && y <= upper[i]) && !t.Failed() {
						t.Errorf("in %v, output %d at %v is %v, outside [%v, %v]", b, i, x, y, lower[i], upper[i])
					}
				}
			})
			if radius < 0.01 && upper[0]-lower[0] > 1.5*(maximum-minimum)+1e-3 {
				t.Errorf("in %v, the bounds are [%v, %v], expected about [%v, %v]", b, lower[0], upper[0], minimum, maximum)
			}
		}
	})
}

// VerifyClasses stops its backward pass as soon as it can, and ComputeBounds never does.
func TestClassesAreProvedWhereBoundsProveThem(t *testing.T) {
	forEachWideNetwork(t, 32, func(_ *rand.Rand, net *nn.Network, x []float32) {
		b, outputs := newBox(x, 0.1), net.Outputs()
		class := max(getClass(net.Apply(x)), 0)
		if outputs == 1 {
			class = 0
		}
		// These outputs are the margins of the class over each other output, or over 0.
		var rows [][]nn.Entry
		for k := range outputs {
			if k != class {
				rows = append(rows, []nn.Entry{{Input: class, Weight: 1}, {Input: k, Weight: -1}})
			} else if outputs == 1 {
				rows = append(rows, []nn.Entry{{Weight: 1}})
			}
		}
		lower, _ := verify.NewProver(nn.Chain(net.Operators[0], nn.Operator(nn.Sparse(nn.Linear, outputs, rows)))).ComputeBounds(b.lo, b.hi)
		for _, excess := range []float32{-2e-3, 2e-3} {
			bias := make([]float32, outputs)
			bias[class] = excess - slices.Min(lower)
			prover := verify.NewProver(nn.Chain(net.Operators[0], nn.Operator(nn.NewBias(bias))))
			if got := prover.VerifyClasses(b.lo, b.hi, []int{max(class, 2-outputs)})[0]; got != (excess > 0) {
				t.Errorf("VerifyClasses = %v where the least margin is at least %v", got, excess)
			}
		}
	})
}

func TestContributionsOfWideNetworksAddUp(t *testing.T) {
	forEachWideNetwork(t, 32, func(r *rand.Rand, net *nn.Network, from []float32) {
		to, sum := drawNormal(r, len(from), 1), 0.0
		for _, contribution := range verify.NewExplainer(net).ComputeContributions(from, to, 0) {
			sum += contribution
		}
		if expected := evaluateFloat64(net, toFloat64(to))[0] - evaluateFloat64(net, toFloat64(from))[0]; !(math.Abs(sum-expected) <= 1e-10) {
			t.Errorf("the contributions add up to %v, expected %v", sum, expected)
		}
	})
}

// A single box is interpreted, and a block of them is vectorized.
func TestIntegerCertificatesDoNotDependOnTheBatch(t *testing.T) {
	for _, variant := range slices.Concat(listVariants("ensemble"), listVariants("pooled"), []testmodel.Family{testmodel.GetFamily("deep")}) {
		m := variant.New(2)
		program := lowerModel(t, m)
		prover := verify.NewIntegerProver(program)
		var allLo, allHi, expectedUpper []int32
		var classes []int
		var expected []bool
		for i, row := range m.Rows(70) {
			lo, hi := quantizeBox(program, m.Schema, row, math.Ldexp(1, -3-i%12))
			_, upper := prover.ComputeBounds(lo, hi)
			classes = append(classes, slices.Index(upper, slices.Max(upper)))
			allLo, allHi, expectedUpper = append(allLo, lo...), append(allHi, hi...), append(expectedUpper, upper...)
			expected = append(expected, prover.VerifyClasses(lo, hi, classes[i:])...)
		}
		if _, upper := prover.ComputeBounds(allLo, allHi); !slices.Equal(upper, expectedUpper) {
			t.Errorf("%s: upper bounds in a batch are %v, expected %v", variant.Name, upper, expectedUpper)
		}
		if got := prover.VerifyClasses(allLo, allHi, classes); !slices.Equal(got, expected) {
			t.Errorf("%s: certificates in a batch are %v, expected %v", variant.Name, got, expected)
		}
	}
}
