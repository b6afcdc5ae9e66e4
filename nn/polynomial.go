package nn

import "github.com/mmp/mmp/tropical"

// FromPolynomial returns the network that computes a tropical polynomial or
// posynomial, rounded to float32: a linear layer with the exponents, and
// one min-plus or max-plus unit with the coefficients.
func FromPolynomial[T tropical.Float](p *tropical.Polynomial[T]) (*Network, error) {
	linear, coefficients := splitTerms(p)
	return New(linear, Dense(toKind(p.Semiring()), linear.Outputs, 1, coefficients))
}

// FromRational returns the Type III network that computes a tropical rational
// function: the networks of its two polynomials side by side, and a linear
// layer that subtracts.
func FromRational[T tropical.Float](r tropical.Rational[T]) (*Network, error) {
	r = r.Numerator.Div(r.Denominator) // which panics unless the two match
	plus, plusCoefficients := splitTerms(r.Numerator)
	minus, minusCoefficients := splitTerms(r.Denominator)
	return New(subtractPolynomials(toKind(r.Numerator.Semiring()), plus, plusCoefficients, minus, minusCoefficients)...)
}

// splitTerms returns the exponents of p as a linear layer, and its coefficients.
func splitTerms[T tropical.Float](p *tropical.Polynomial[T]) (*Layer, []float32) {
	var exponents, coefficients []float32
	for _, term := range p.Terms() {
		coefficients = append(coefficients, float32(term.Coefficient))
		for _, e := range term.Exponents {
			exponents = append(exponents, float32(e))
		}
	}
	return Dense(Linear, p.Variables(), len(coefficients), exponents), coefficients
}

func toKind(s tropical.Semiring) Kind {
	return [...]Kind{tropical.Min: MinPlus, tropical.Max: MaxPlus}[s]
}
