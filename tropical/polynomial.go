package tropical

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A Term is a tropical monomial: Coefficient + ⟨Exponents, x⟩.
type Term[T Float] struct {
	Coefficient T
	Exponents   []T // one for each variable
}

// A Polynomial is the min or the max of some terms. The type also holds
// posynomials, whose exponents are any real numbers. It is immutable, so it
// is safe for concurrent use.
type Polynomial[T Float] struct {
	semiring Semiring
	terms    []Term[T] // in ascending order of their exponents, which all differ
}

// Polynomial returns the tropical sum of the terms, whose exponents must be
// nonnegative integers.
func (s Semiring) Polynomial[T Float](terms []Term[T]) (*Polynomial[T], error) {
	for i, term := range terms {
		for _, e := range term.Exponents {
			if e < 0 || float64(e) != math.Floor(float64(e)) {
				return nil, fmt.Errorf("tropical: term %d has the exponent %v, which is not a nonnegative integer; use Posynomial", i, e)
			}
		}
	}
	return s.Posynomial(terms)
}

// Posynomial returns the tropical sum of the terms, with any finite exponents.
// It omits a term whose coefficient is the semiring's zero; at least one
// must remain. It panics unless all terms have equally many exponents.
func (s Semiring) Posynomial[T Float](terms []Term[T]) (*Polynomial[T], error) {
	var kept []Term[T]
	for i, term := range terms {
		switch {
		case len(term.Exponents) != len(terms[0].Exponents):
			panic(fmt.Sprintf("tropical: term %d has %d exponents, and the first has %d", i, len(term.Exponents), len(terms[0].Exponents)))
		case !s.contains(term.Coefficient):
			return nil, fmt.Errorf("tropical: term %d has the coefficient %v, which is not in the %v-plus semiring", i, term.Coefficient, s)
		case !allFinite(term.Exponents):
			return nil, fmt.Errorf("tropical: term %d has the exponents %v; they must be finite", i, term.Exponents)
		case isFinite(term.Coefficient):
			kept = append(kept, term.clone())
		}
	}
	if len(kept) == 0 {
		return nil, errors.New("tropical: a polynomial needs a term with a finite coefficient")
	}
	return s.collect(kept), nil
}

// collect sorts the terms and joins those with equal exponents.
func (s Semiring) collect[T Float](terms []Term[T]) *Polynomial[T] {
	slices.SortFunc(terms, func(a, b Term[T]) int { return slices.Compare(a.Exponents, b.Exponents) })
	joined := terms[:1]
	for _, term := range terms[1:] {
		if last := &joined[len(joined)-1]; slices.Equal(last.Exponents, term.Exponents) {
			last.Coefficient = s.Add(last.Coefficient, term.Coefficient)
		} else {
			joined = append(joined, term)
		}
	}
	return &Polynomial[T]{s, joined}
}

// Semiring reports whether p is a min or a max.
func (p *Polynomial[T]) Semiring() Semiring { return p.semiring }

// Variables returns the number of variables.
func (p *Polynomial[T]) Variables() int { return len(p.terms[0].Exponents) }

// Terms returns a copy of the terms, in ascending order of their exponents.
func (p *Polynomial[T]) Terms() []Term[T] {
	terms := make([]Term[T], len(p.terms))
	for i, term := range p.terms {
		terms[i] = term.clone()
	}
	return terms
}

// Eval returns the value at x. Like the scalar operations, it accepts both
// infinities.
func (p *Polynomial[T]) Eval(x ...T) T {
	if len(x) != p.Variables() {
		panic(fmt.Sprintf("tropical: %d values for a polynomial of %d variables", len(x), p.Variables()))
	}
	s := p.semiring
	sum := s.Zero[T]()
	for _, term := range p.terms {
		product := term.Coefficient
		for j, e := range term.Exponents {
			product = s.Mul(product, s.Pow(x[j], e))
		}
		sum = s.Add(sum, product)
	}
	return sum
}

// Add returns p ⊕ q, their min or max at each point. It panics unless they
// have the same semiring and number of variables.
func (p *Polynomial[T]) Add(q *Polynomial[T]) *Polynomial[T] {
	p.mustMatch(q)
	return p.semiring.collect(slices.Concat(p.terms, q.terms))
}

// Mul returns p ⊗ q, their ordinary sum at each point. It panics as
// [Polynomial.Add] does.
func (p *Polynomial[T]) Mul(q *Polynomial[T]) *Polynomial[T] {
	p.mustMatch(q)
	var terms []Term[T]
	for _, a := range p.terms {
		for _, b := range q.terms {
			product := a.clone()
			product.Coefficient += b.Coefficient
			for j, e := range b.Exponents {
				product.Exponents[j] += e
			}
			terms = append(terms, product)
		}
	}
	return p.semiring.collect(terms)
}

// Div returns the rational function p ⊘ q, their ordinary difference at each
// point. It panics as [Polynomial.Add] does.
func (p *Polynomial[T]) Div(q *Polynomial[T]) Rational[T] {
	p.mustMatch(q)
	return Rational[T]{p, q}
}

func (p *Polynomial[T]) mustMatch(q *Polynomial[T]) {
	if p.semiring != q.semiring || p.Variables() != q.Variables() {
		panic(fmt.Sprintf("tropical: operand mismatch: p is a %v of %d variables, and q is a %v of %d", p.semiring, p.Variables(), q.semiring, q.Variables()))
	}
}

// String writes p in ordinary notation, as in "max(1, 2·x0 - x1 + 3)".
func (p *Polynomial[T]) String() string {
	terms := make([]string, len(p.terms))
	for i, term := range p.terms {
		terms[i] = term.String()
	}
	return fmt.Sprintf("%v(%s)", p.semiring, strings.Join(terms, ", "))
}

// String writes the term in ordinary notation, as in "2·x0 - x1 + 3".
func (t Term[T]) String() string {
	var parts []string
	for j, e := range t.Exponents {
		switch e {
		case 0:
		case 1:
			parts = append(parts, fmt.Sprintf("x%d", j))
		case -1:
			parts = append(parts, fmt.Sprintf("-x%d", j))
		default:
			parts = append(parts, fmt.Sprintf("%v·x%d", e, j))
		}
	}
	if t.Coefficient != 0 || len(parts) == 0 {
		parts = append(parts, fmt.Sprint(t.Coefficient+0))
	}
	return strings.ReplaceAll(strings.Join(parts, " + "), "+ -", "- ")
}

func (t Term[T]) clone() Term[T] { return Term[T]{t.Coefficient, slices.Clone(t.Exponents)} }

// A Rational is a tropical rational function: Numerator − Denominator. Every
// continuous function made of finitely many affine pieces is one.
type Rational[T Float] struct{ Numerator, Denominator *Polynomial[T] }

// Eval returns the value at x, or NaN where the denominator is infinite, as
// the semiring's zero is.
func (r Rational[T]) Eval(x ...T) T {
	denominator := r.Denominator.Eval(x...)
	if !isFinite(denominator) {
		return T(math.NaN())
	}
	return r.Numerator.Eval(x...) - denominator
}

// Add returns r ⊕ q, their min or max at each point.
func (r Rational[T]) Add(q Rational[T]) Rational[T] {
	return r.Numerator.Mul(q.Denominator).Add(q.Numerator.Mul(r.Denominator)).Div(r.Denominator.Mul(q.Denominator))
}

// Mul returns r ⊗ q, their ordinary sum at each point.
func (r Rational[T]) Mul(q Rational[T]) Rational[T] {
	return r.Numerator.Mul(q.Numerator).Div(r.Denominator.Mul(q.Denominator))
}

// Div returns r ⊘ q, their ordinary difference at each point.
func (r Rational[T]) Div(q Rational[T]) Rational[T] {
	return r.Mul(Rational[T]{q.Denominator, q.Numerator})
}

// String writes r in ordinary notation.
func (r Rational[T]) String() string { return fmt.Sprintf("%v - %v", r.Numerator, r.Denominator) }

// LegendreFenchel returns the Legendre-Fenchel transform, or convex conjugate,
// of a function f that has the given values at the rows of points:
//
//	f*(w) = max over points x of ⟨w, x⟩ − f(x)
//
// That is a max-plus posynomial in w, with the points as its exponents. A value
// of +∞ puts its point outside the function's domain.
func LegendreFenchel[T Float](points *Matrix[T], values []T) (*Polynomial[T], error) {
	if len(values) != points.Rows {
		panic(fmt.Sprintf("tropical: %d values for %d points", len(values), points.Rows))
	}
	if err := Min.checkElements("values", NewMatrix(len(values), 1, values)); err != nil {
		return nil, err
	}
	terms := make([]Term[T], len(values))
	for i, v := range values {
		terms[i] = Term[T]{-v, points.Row(i)}
	}
	return Max.Posynomial(terms)
}

func allFinite[T Float](values []T) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return !isFinite(v) })
}
