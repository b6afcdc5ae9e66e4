package verify_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/verify"
)

func TestIntegerCertificatesAreSound(t *testing.T) {
	families := testmodel.ListVariants()
	for i, family := range append(slices.Clone(testmodel.SignalFamilies), testmodel.RandomSignal) {
		families = append(families, family.WithActivationBits(testmodel.ActivationBits[(i+2)%3]))
	}
	for _, family := range families {
		t.Run(family.Name, func(t *testing.T) {
			certifiedCount := 0
			for seed := range uint64(6) {
				m, r := family.New(seed), rand.New(rand.NewPCG(seed, 1))
				program := lowerModel(t, m)
				prover := verify.NewIntegerProver(program)
				for _, row := range m.Rows(12) {
					lo, hi := quantizeBox(program, m.Schema, row, math.Ldexp(4, -r.IntN(m.ActivationBits*3/4+4)))
					if checkIntegerBox(t, r, program, prover, lo, hi) {
						certifiedCount++
					}
				}
			}
			if certifiedCount == 0 {
				t.Error("nothing was proved")
			}
		})
	}
}

func lowerModel(t *testing.T, m *testmodel.Model) *fixed.Program {
	t.Helper()
	program, err := fixed.LowerWith(m.Network, m.Schema, fixed.Options{ActivationBits: m.ActivationBits})
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// perturbRow returns the box within a fraction of each column's range of row.
func perturbRow(schema *data.Schema, row []float64, fraction float64) (lo, hi []float64) {
	for j, f := range schema.Fields {
		amount := 0.0
		if f.Kind == data.Numeric {
			amount = fraction * (f.Max - f.Min)
		}
		lo, hi = append(lo, row[j]-amount), append(hi, row[j]+amount)
	}
	return lo, hi
}

func quantizeBox(program *fixed.Program, schema *data.Schema, row []float64, fraction float64) (lo, hi []int32) {
	rawLo, rawHi := perturbRow(schema, row, fraction)
	lo, hi = make([]int32, len(row)), make([]int32, len(row))
	program.Quantize(lo, rawLo)
	program.Quantize(hi, rawHi)
	return lo, hi
}

// checkIntegerBox samples vertices and interior points, and reports whether a class was proved.
func checkIntegerBox(t *testing.T, r *rand.Rand, program *fixed.Program, prover *verify.IntegerProver, lo, hi []int32) bool {
	t.Helper()
	x, y := slices.Clone(lo), make([]int32, program.Outputs())
	predictClass := func() int {
		program.Run(y, x)
		scores := y
		if len(y) == 1 {
			scores = []int32{0, y[0]}
		}
		return slices.Index(scores, slices.Max(scores))
	}
	expected := predictClass()
	isCertified := prover.VerifyClasses(lo, hi, []int{expected})[0]
	lower, upper := prover.ComputeBounds(lo, hi)
	for sample := range 40 {
		for j := range x {
			if x[j] = []int32{lo[j], hi[j]}[r.IntN(2)]; sample%4 == 0 {
				x[j] = int32(int64(lo[j]) + r.Int64N(int64(hi[j])-int64(lo[j])+1))
			}
		}
		if got := predictClass(); isCertified && got != expected {
			t.Fatalf("class %d is proved from %v to %v, but %v has class %d", expected, lo, hi, x, got)
		}
		for i := range y {
			if y[i] < lower[i] || y[i] > upper[i] {
				t.Fatalf("output %d at %v is %d, outside [%d, %d]", i, x, y[i], lower[i], upper[i])
			}
		}
	}
	return isCertified
}

func TestIntegerBoundsAreTighterThanIntervals(t *testing.T) {
	m := testmodel.GetFamily("table").New(1)
	program := lowerModel(t, m)
	var width, intervals float64
	for _, row := range m.Rows(20) {
		lo, hi := quantizeBox(program, m.Schema, row, 0.005)
		lower, upper := verify.NewIntegerProver(program).ComputeBounds(lo, hi)
		intervalLower, intervalUpper := program.Bounds(lo, hi)
		width, intervals = width+float64(upper[0]-lower[0]), intervals+float64(intervalUpper[0]-intervalLower[0])
	}
	if width > intervals/2 {
		t.Errorf("the widths add up to %v, and those of intervals alone to %v", width, intervals)
	}
}

func TestIntegerBoundsAreCloseToFloatBounds(t *testing.T) {
	for _, variant := range slices.Concat(listVariants("table"), listVariants("whitened"), listVariants("ensemble")) {
		m := variant.New(1)
		program := lowerModel(t, m)
		var integerWidth, floatWidth float64
		for _, row := range m.Rows(20) {
			lower, upper := verify.NewIntegerProver(program).ComputeBounds(quantizeBox(program, m.Schema, row, 0.05))
			lo, hi := perturbRow(m.Schema, row, 0.05)
			floatLower, floatUpper := verify.NewProver(m.Network).ComputeBounds(m.Code(lo), m.Code(hi))
			integerWidth += math.Ldexp(float64(upper[0])-float64(lower[0]), -program.Exponents[0])
			floatWidth += float64(floatUpper[0] - floatLower[0])
		}
		if math.Abs(integerWidth/floatWidth-1) > map[int]float64{32: 0.05, 16: 0.1, 8: 2}[m.ActivationBits] {
			t.Errorf("%s: the widths add up to %v, expected those in floats, %v", variant.Name, integerWidth, floatWidth)
		}
	}
}

func listVariants(name string) (variants []testmodel.Family) {
	for _, bits := range testmodel.ActivationBits {
		variants = append(variants, testmodel.GetFamily(name).WithActivationBits(bits))
	}
	return variants
}
