package tropical_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/tropical"
)

// A drawer makes elements of one semiring. They are multiples of 1/8, whose
// sums are exact, so the laws hold with equality.
type drawer[T tropical.Float] struct {
	*rand.Rand
	s     tropical.Semiring
	zeros float64 // the fraction of elements that are the semiring's zero
}

func (d drawer[T]) finite() T { return T(d.IntN(65)-32) / 8 }

func (d drawer[T]) element() T {
	if d.Float64() < d.zeros {
		return d.s.Zero[T]()
	}
	return d.finite()
}

func (d drawer[T]) matrix(rows, cols int) *tropical.Matrix[T] {
	values := make([]T, rows*cols)
	for at := range values {
		values[at] = d.element()
	}
	return tropical.NewMatrix(rows, cols, values)
}

func (d drawer[T]) sum(a, b *tropical.Matrix[T]) *tropical.Matrix[T] {
	c := d.matrix(a.Rows, a.Cols)
	return must(c, d.s.Sum(c, a, b))
}

func (d drawer[T]) product(a, b *tropical.Matrix[T]) *tropical.Matrix[T] {
	c := d.matrix(a.Rows, b.Cols)
	return must(c, d.s.Product(c, a, b))
}

// forAll runs a property on seeded drawers of both semirings.
func forAll[T tropical.Float](t *testing.T, property func(*testing.T, drawer[T])) {
	t.Helper()
	for seed := range uint64(600) {
		r := rand.New(rand.NewPCG(seed, 0))
		d := drawer[T]{r, tropical.Semiring(seed % 2), r.Float64() * 0.8}
		if property(t, d); t.Failed() {
			t.Fatalf("in %v-plus over %T, with seed %d", d.s, T(0), seed)
		}
	}
}

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func assertLaw[T tropical.Float](t *testing.T, law string, left, right *tropical.Matrix[T]) {
	t.Helper()
	if !slices.Equal(left.Data, right.Data) {
		t.Errorf("%s: %v and %v differ", law, left.Data, right.Data)
	}
}

func TestMatrixLaws(t *testing.T) {
	forAll(t, matrixLaws[float32])
	forAll(t, matrixLaws[float64])
}

func matrixLaws[T tropical.Float](t *testing.T, d drawer[T]) {
	n, m := 1+d.IntN(5), 1+d.IntN(5)
	square, a, b, c := d.matrix(n, n), d.matrix(n, m), d.matrix(n, m), d.matrix(m, 2)
	identity := d.s.Identity[T](n)
	assertLaw(t, "⊗ associates", d.product(square, d.product(a, c)), d.product(d.product(square, a), c))
	assertLaw(t, "⊗ distributes", d.product(d.sum(a, b), c), d.sum(d.product(a, c), d.product(b, c)))
	assertLaw(t, "the identity", d.product(identity, a), a)
	dual := drawer[T]{d.Rand, d.s.Dual(), 0}
	assertLaw(t, "negation is a dual", tropical.Negate(d.product(a, c)), dual.product(tropical.Negate(a), tropical.Negate(c)))
	for k, power := 0, identity; k < 8; k, power = k+1, d.product(power, square) {
		assertLaw(t, "powers", must(d.s.Power(square, k)), power)
	}
}

func TestSoftProduct(t *testing.T) {
	forAll(t, func(t *testing.T, d drawer[float64]) {
		inner, temperature := 1+d.IntN(6), 0.05+d.Float64()
		a, b, soft := d.matrix(3, inner), d.matrix(inner, 2), d.matrix(3, 2)
		hard := d.product(a, b)
		assertLaw(t, "at 0", must(soft, d.s.SoftProduct(soft, a, b, 0)), hard)
		must(soft, d.s.SoftProduct(soft, a, b, temperature))
		if d.s == tropical.Min {
			temperature = -temperature
		}
		for at, got := range soft.Data {
			sum := 0.0
			for k := range inner {
				sum += math.Exp((a.At(at/2, k) + b.At(k, at%2)) / temperature)
			}
			expected, gap := temperature*math.Log(sum), (got-hard.Data[at])/temperature
			if got != expected && !(math.Abs(got-expected) < 1e-12) || gap < 0 || gap > math.Log(float64(inner))+1e-12 {
				t.Errorf("got %v, expected %v, within T·log n of %v", got, expected, hard.Data[at])
			}
		}
	})
	// Subtracting each row's and column's maximum would lose both terms here.
	c := tropical.NewMatrix(1, 1, []float32{0})
	must(c, tropical.Max.SoftProduct(c, tropical.NewMatrix(1, 2, []float32{900, 0}), tropical.NewMatrix(2, 1, []float32{0, 900}), 1))
	if expected := float32(900 + math.Ln2); c.Data[0] != expected {
		t.Errorf("got %v, expected %v", c.Data[0], expected)
	}
}

func TestStarAndEigen(t *testing.T) {
	forAll(t, func(t *testing.T, d drawer[float64]) {
		n := 1 + d.IntN(7)
		a := d.matrix(n, n)
		mean, paths := d.s.Zero[float64](), d.s.Identity[float64](n)
		for k := 1; k <= n; k++ {
			power := must(d.s.Power(a, k))
			paths = d.sum(paths, power)
			for i := range n {
				mean = d.s.Add(mean, power.At(i, i)/float64(k))
			}
		}

		near := func(a, b float64) bool { return a == b || math.Abs(a-b) < 1e-9 }
		value, vector, err := d.s.Eigen(a)
		if err != nil || !near(value, mean) || slices.Min(vector) == math.Inf(1) || slices.Max(vector) == math.Inf(-1) {
			t.Fatalf("Eigen(%v) = %v, %v, %v; expected the value %v", a.Data, value, vector, err, mean)
		}
		for i, got := range d.product(a, tropical.NewMatrix(n, 1, vector)).Data {
			if !near(got, value+vector[i]) {
				t.Errorf("%v is no eigenvector of %v", vector, a.Data)
			}
		}

		star, err := d.s.Star(a)
		if diverges := d.s.Add(mean, 0) != 0; diverges != errors.Is(err, tropical.ErrDiverges) {
			t.Errorf("the best cycle has the mean %v, and Star returned %v", mean, err)
		} else if !diverges {
			assertLaw(t, "the star", star, paths)
		}
	})
}

func TestAlgebraRefusesNonElements(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Inf(1)} {
		s, good, a := tropical.Max, tropical.NewMatrix(1, 1, []float64{0}), tropical.NewMatrix(1, 1, []float64{bad})
		dst, hull := s.Identity[float64](1), must(tropical.UpperHull(good))
		failure := func(_ any, err error) error { return err }
		_, _, eigen := s.Eigen(a)
		for i, err := range []error{
			s.Sum(dst, good, a), s.SoftProduct(dst, a, good, 1), s.SoftProduct(dst, good, good, bad), eigen,
			failure(s.Power(a, 0)), failure(s.Star(a)),
			failure(tropical.UpperHull(a)), failure(tropical.UpperOfLowerHull(a)),
			failure(hull.Combine(a.Data)), failure(hull.Contains(a.Data, 0)),
			failure(s.Posynomial([]tropical.Term[float64]{{Coefficient: bad}})),
			failure(s.Posynomial([]tropical.Term[float64]{{Exponents: a.Data}})),
			failure(tropical.LegendreFenchel(good, []float64{-bad})),
		} {
			if err == nil {
				t.Errorf("call %d accepted %v", i, bad)
			}
		}
	}
}
