package tropical_test

import (
	"math"
	"slices"
	"testing"

	"github.com/mmp/mmp/tropical"
)

func TestProjection(t *testing.T) {
	forAll(t, func(t *testing.T, d drawer[float32]) {
		f, g := d.matrix(1+d.IntN(4), 5), d.matrix(1, 5)
		hullOf := tropical.UpperHull[float32]
		if d.s == tropical.Min {
			hullOf = tropical.LowerHull[float32]
		}
		hull := must(hullOf(f))
		projection := tropical.NewMatrix(1, 5, must(hull.Project(g.Data)))
		assertLaw(t, "the projection stays on its side of g", d.sum(projection, g), g)
		if !must(hull.Contains(projection.Data, 0)) || must(hull.Contains(g.Data, 0)) != slices.Equal(g.Data, projection.Data) {
			t.Errorf("Contains disagrees with the projection %v of %v", projection.Data, g.Data)
		}
		for range 20 {
			member := tropical.NewMatrix(1, 5, must(hull.Combine(d.matrix(1, f.Rows).Data)))
			if !must(hull.Contains(member.Data, 0)) {
				t.Errorf("the combination %v is not in the hull", member.Data)
			}
			if slices.Equal(d.sum(member, g).Data, g.Data) {
				assertLaw(t, "no member on that side is nearer", d.sum(member, projection), projection)
			}
		}
	})
}

func TestUpperOfLowerHull(t *testing.T) {
	forAll(t, func(t *testing.T, d drawer[float64]) {
		mins, maxes := drawer[float64]{d.Rand, tropical.Min, 0}, drawer[float64]{d.Rand, tropical.Max, 0}
		f := mins.matrix(3, 6)
		hull, layer := must(tropical.UpperOfLowerHull(f)), f
		for range 2 {
			layer = maxes.product(maxes.matrix(3, 4), mins.product(mins.matrix(4, 3), layer))
			if !must(hull.Contains(layer.Row(0), 0)) {
				t.Errorf("the Type II output %v is not in the hull", layer.Row(0))
			}
		}
	})
	// Over x and −x, the hull holds just the functions of slope at most 1.
	hull := must(tropical.UpperOfLowerHull(tropical.NewMatrix(2, 4, []float64{0, 1, 2, 3, 0, -1, -2, -3})))
	if got, expected := must(hull.Project([]float64{0, 5, 1, 1.5})), []float64{0, 1, 1, 1.5}; !slices.Equal(got, expected) {
		t.Errorf("got %v, expected %v", got, expected)
	}
}

func (d drawer[T]) posynomial() (*tropical.Polynomial[T], []tropical.Term[T]) {
	terms := make([]tropical.Term[T], 1+d.IntN(4))
	for i := range terms {
		terms[i] = tropical.Term[T]{Coefficient: d.finite(), Exponents: []T{T(d.IntN(3)), T(d.IntN(4)-2) / 2}}
	}
	return must(d.s.Posynomial(terms)), terms
}

func TestPolynomialsPointByPoint(t *testing.T) {
	forAll(t, func(t *testing.T, d drawer[float32]) {
		s, x, y := d.s, d.finite(), d.finite()
		p, terms := d.posynomial()
		q, _ := d.posynomial()
		u, _ := d.posynomial()
		direct := s.Zero[float32]()
		for _, term := range terms {
			direct = s.Add(direct, term.Coefficient+term.Exponents[0]*x+term.Exponents[1]*y)
		}
		a, b, c := p.Eval(x, y), q.Eval(x, y), u.Eval(x, y)
		got := []float32{
			a, p.Add(q).Eval(x, y), p.Mul(q).Eval(x, y), p.Div(q).Eval(x, y),
			p.Div(q).Add(u.Div(p)).Eval(x, y), p.Div(q).Mul(u.Div(p)).Eval(x, y), p.Div(q).Div(u.Div(p)).Eval(x, y),
		}
		if expected := []float32{direct, s.Add(a, b), a + b, a - b, s.Add(a-b, c-a), c - b, 2*a - b - c}; !slices.Equal(got, expected) {
			t.Errorf("for %v, %v and %v at (%v, %v): got %v, expected %v", p, q, u, x, y, got, expected)
		}
	})
}

func TestPolynomialNeedsNaturalExponents(t *testing.T) {
	for _, e := range []float64{-1, 0.5, math.NaN(), math.Inf(1)} {
		if _, err := tropical.Max.Polynomial([]tropical.Term[float64]{{Exponents: []float64{e}}}); err == nil {
			t.Errorf("accepted the exponent %v", e)
		}
	}
	if _, err := tropical.Max.Polynomial([]tropical.Term[float64]{{Coefficient: math.Inf(-1)}}); err == nil {
		t.Error("accepted a polynomial with no finite term")
	}
}

func TestBiconjugateIsConvexEnvelope(t *testing.T) {
	points, slopes := tropical.NewMatrix(5, 1, []float64{-2, -1, 0, 1, 2}), tropical.NewMatrix(3, 1, []float64{-3, 0, 3})
	at := func(p *tropical.Polynomial[float64], xs []float64) (values []float64) {
		for _, x := range xs {
			values = append(values, p.Eval(x))
		}
		return values
	}
	conjugate := must(tropical.LegendreFenchel(points, []float64{3, 0, 1, 0, 3}))
	envelope := must(tropical.LegendreFenchel(slopes, at(conjugate, slopes.Data)))
	if got, expected := at(envelope, points.Data), []float64{3, 0, 0, 0, 3}; !slices.Equal(got, expected) {
		t.Errorf("got %v, expected %v", got, expected)
	}
}
