package tropical_test

import (
	"math"
	"testing"

	"github.com/mmp/mmp/tropical"
)

func TestScalarLaws(t *testing.T) {
	for _, s := range []tropical.Semiring{tropical.Min, tropical.Max} {
		checkScalarLaws[float32](t, s)
		checkScalarLaws[float64](t, s)
	}
}

// checkScalarLaws tries every triple of values. Their sums are exact, so the laws hold with equality.
func checkScalarLaws[T tropical.Float](t *testing.T, s tropical.Semiring) {
	values := []T{T(math.Inf(-1)), -4, -2.5, -1, -0.125, 0, 0.125, 1, 1.5, 4, T(math.Inf(1))}
	n, dual, zero := len(values), s.Dual(), s.Zero[T]()
	precedes := func(a, b T) bool { return s.Add(a, b) == b } // ≤ for Max, ≥ for Min
	for index := range n * n * n {
		a, b, c := values[index%n], values[index/n%n], values[index/n/n]
		const finite = 0.75
		for law, sides := range map[string][2]T{
			"⊕ is associative":        {s.Add(a, s.Add(b, c)), s.Add(s.Add(a, b), c)},
			"⊕ is commutative":        {s.Add(a, b), s.Add(b, a)},
			"⊕ is idempotent":         {s.Add(a, a), a},
			"⊗ is associative":        {s.Mul(a, s.Mul(b, c)), s.Mul(s.Mul(a, b), c)},
			"⊗ is commutative":        {s.Mul(a, b), s.Mul(b, a)},
			"⊗ distributes over ⊕":    {s.Mul(a, s.Add(b, c)), s.Add(s.Mul(a, b), s.Mul(a, c))},
			"⊕ distributes over dual": {s.Add(a, dual.Add(b, c)), dual.Add(s.Add(a, b), s.Add(a, c))},
			"zero is the ⊕ identity":  {s.Add(a, zero), a},
			"−zero absorbs ⊕":         {s.Add(a, -zero), -zero},
			"zero absorbs ⊗":          {s.Mul(a, zero), zero},
			"0 is the ⊗ identity":     {s.Mul(a, 0), a},
			"⊘ inverts a finite ⊗":    {s.Div(s.Mul(a, finite), finite), a},
			"the inverse negates":     {s.Inv(a), -a},
			"De Morgan for ⊕":         {s.Inv(s.Add(a, b)), dual.Add(s.Inv(a), s.Inv(b))},
			"De Morgan for ⊗":         {s.Inv(s.Mul(a, b)), dual.Mul(s.Inv(a), s.Inv(b))},
			"De Morgan for ⊘":         {s.Inv(s.Div(a, b)), dual.Div(s.Inv(a), s.Inv(b))},
			"power 3":                 {s.Pow(a, 3), s.Mul(a, s.Mul(a, a))},
			"power 0":                 {s.Pow(a, 0), 0},
			"power −1":                {s.Pow(a, -1), s.Inv(a)},
			"power of a power":        {s.Pow(s.Pow(a, b), c), s.Pow(a, s.Pow(b, c))},
		} {
			if sides[0] != sides[1] {
				t.Fatalf("%v-plus: %s: %v != %v for a=%v b=%v c=%v", s, law, sides[0], sides[1], a, b, c)
			}
		}
		if precedes(s.Mul(b, c), a) != precedes(c, s.Div(a, b)) {
			t.Fatalf("%v-plus: ⊘ is not the residual of ⊗ for a=%v b=%v c=%v", s, a, b, c)
		}
		nan := T(math.NaN())
		for i, result := range []T{s.Add(a, nan), s.Add(nan, a), s.Mul(a, nan), s.Div(a, nan), s.Div(nan, a), s.Inv(nan), s.Pow(a, nan), s.Pow(nan, a)} {
			if !math.IsNaN(float64(result)) {
				t.Fatalf("%v-plus: operation %d on NaN and %v gave %v, expected NaN", s, i, a, result)
			}
		}
	}
}

func TestOnlyScalarsAcceptNegatedZero(t *testing.T) {
	for _, s := range []tropical.Semiring{tropical.Min, tropical.Max} {
		a, dst := tropical.NewMatrix(1, 1, []float64{-s.Zero[float64]()}), tropical.NewMatrix[float64](1, 1, nil)
		if s.Product(dst, a, a) == nil || s.Sum(dst, a, a) == nil {
			t.Errorf("%v-plus accepts a matrix of %v", s, a.Data)
		}
	}
}

func TestPolynomialsAtInfinity(t *testing.T) {
	infinity := math.Inf(1)
	x := must(tropical.Max.Polynomial([]tropical.Term[float64]{{Exponents: []float64{1}}}))
	if x.Eval(infinity) != infinity || x.Eval(-infinity) != -infinity {
		t.Errorf("x is %v at +∞ and %v at −∞", x.Eval(infinity), x.Eval(-infinity))
	}
	if actual := x.Div(x).Eval(-infinity); !math.IsNaN(actual) {
		t.Errorf("x ⊘ x at −∞ is %v, expected NaN", actual)
	}
}
