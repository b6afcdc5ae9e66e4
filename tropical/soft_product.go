package tropical

import (
	"fmt"
	"math"
)

// SoftProduct is [Semiring.Product] with the sum replaced by a log-sum-exp at
// a temperature T. For [Max],
//
//	dst[i][j] = T·log Σₖ exp((a[i][k] + b[k][j]) / T)
//
// and for [Min] the same with −T. It differs from the tropical product by at
// most T·log n, where n is the inner size, and equals it if T is 0. Each entry
// is summed relative to its own best term, so none overflows or underflows.
// It allocates float64 copies of a and b.
func (s Semiring) SoftProduct[T Float](dst, a, b *Matrix[T], temperature T) error {
	if temperature < 0 || !isFinite(temperature) {
		return fmt.Errorf("tropical: temperature must be finite and >= 0, got %v", temperature)
	}
	product := NewMatrix[T](dst.Rows, dst.Cols, nil)
	if err := s.Product(product, a, b); err != nil {
		return err
	}
	if temperature != 0 {
		s.softenProduct(product, a, transpose(b), [...]float64{Min: -1, Max: 1}[s]*float64(temperature))
	}
	copy(dst.Data, product.Data)
	return nil
}

const (
	negligibleExponent = -50  // even 2²⁰ terms below e⁻⁵⁰ add less than one rounding
	minFactorExponent  = -350 // the product of two such factors is still a normal float64
)

// softenProduct adds the other terms to each entry of product, the tropical product of the rows
// and the columns. The temperature t is negative for [Min].
func (s Semiring) softenProduct[T Float](product, rows, columns *Matrix[T], t float64) {
	rowFactors, rowBests := s.exponentiateRows(rows, t)
	columnFactors, columnBests := s.exponentiateRows(columns, t)
	for i := range product.Rows {
		for j, best := range product.Row(i) {
			if !isFinite(best) {
				continue
			}
			// sum is relative to the best term. It takes no exponential for each term, unless the factors underflow.
			sum := 0.0
			if exponent := float64(best-(rowBests[i]+columnBests[j])) / t; exponent > minFactorExponent-negligibleExponent {
				sum = sumRelativeProducts(rowFactors.Row(i), columnFactors.Row(j))
			} else {
				column := columns.Row(j)
				for k, x := range rows.Row(i) {
					if exponent := float64(x+column[k]-best) / t; exponent > negligibleExponent {
						sum += math.Exp(exponent)
					}
				}
			}
			product.Set(i, j, best+T(t*math.Log(sum)))
		}
	}
}

// exponentiateRows returns the best entry of each row of m, and exp((x − best) / t) for each entry x.
func (s Semiring) exponentiateRows[T Float](m *Matrix[T], t float64) (factors *Matrix[float64], bests []T) {
	factors, bests = NewMatrix[float64](m.Rows, m.Cols, nil), make([]T, m.Rows)
	for i := range bests {
		bests[i] = s.Zero[T]()
		for _, x := range m.Row(i) {
			bests[i] = s.Add(bests[i], x)
		}
		for k, x := range m.Row(i) {
			if exponent := (float64(x) - float64(bests[i])) / t; exponent > minFactorExponent {
				factors.Set(i, k, math.Exp(exponent))
			}
		}
	}
	return factors, bests
}

// sumRelativeProducts returns Σₖ x[k]·y[k] over its largest term, or 1 if every term is 0.
func sumRelativeProducts(x, y []float64) float64 {
	sum, largest := 0.0, 0.0
	for k, factor := range x {
		term := factor * y[k]
		if sum += term; term > largest {
			largest = term
		}
	}
	if largest == 0 {
		return 1
	}
	return sum / largest
}
