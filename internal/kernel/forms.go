package kernel

import "fmt"

// This file has the routines of package verify. A matrix of affine forms has a column for each unit, and
// contiguous rows.

// MaxLanes is the largest number of float32 values in a vector.
const MaxLanes = 16

// ProductPadded sets c to the ordinary product of a and the a.Cols rows of b from firstRow on, or
// adds that product to c. It has little fixed cost, since it writes whole vectors: b is padded with
// columns of zeros, and each row of c must be followed by [MaxLanes] values that it may write.
func ProductPadded(c, a *Mat[float32], b *Packed[float32], firstRow int, accumulates bool) {
	s := &float32s.kernelSets[path][Sum]
	if s != b.kernelSet || c.Cols != b.Cols || c.Rows != a.Rows || min(a.Rows, a.Cols) < 1 || firstRow < 0 || firstRow+a.Cols > b.Rows {
		panic(fmt.Sprintf("kernel: %d×%d by the rows from %d of %d×%d, packed for Sum, does not give %d×%d", a.Rows, a.Cols, firstRow, b.Rows, b.Cols, c.Rows, c.Cols))
	}
	cols := s.padded(b.Cols)
	checkRows(c.Data, c.Rows, cols, c.RowStride)
	checkRows(a.Data, a.Rows, a.Cols, a.RowStride)
	s.cover(&c.Data[0], c.RowStride, strided[float32]{&a.Data[0], a.RowStride, 1}, b.from(firstRow, 0), a.Rows, cols, a.Cols, accumulates)
}

// checkRows panics unless x contains the given number of rows, which is positive.
func checkRows(x []float32, rows, cols, stride int) {
	if stride < 0 || (rows-1)*stride+cols > len(x) {
		panic("kernel: the rows of a matrix exceed its data")
	}
}

// BlendColumns sets y to wa·a + wb·b, with a weight for each column. y may be a or b.
func BlendColumns(y, a, b *Mat[float32], wa, wb []float32) {
	if rows := y.Rows; rows > 0 {
		checkRows(y.Data, rows, len(wa), y.RowStride)
		checkRows(a.Data, rows, len(wa), a.RowStride)
		checkRows(b.Data, rows, len(wa), b.RowStride)
		blendColumns(y.Data, a.Data, b.Data, wa, wb, rows, y.RowStride, a.RowStride, b.RowStride)
	}
}

// SumGroupExtrema divides the rows of b − a into groups, which end before the rows in groupEnds. For
// each column, it sets lower to scale times the sum of each group's minimum with 0, and upper likewise
// for the maxima. groupEnds must be strictly increasing from 1 or more. The values must be finite.
func SumGroupExtrema(lower, upper []float32, a, b *Mat[float32], groupEnds []int32, scale float32) {
	if len(groupEnds) == 0 {
		clear(lower)
		clear(upper[:len(lower)])
		return
	}
	rows := int(groupEnds[len(groupEnds)-1])
	checkRows(a.Data, max(rows, 1), len(lower), a.RowStride)
	checkRows(b.Data, max(rows, 1), len(lower), b.RowStride)
	sumGroupExtrema(lower, upper, a.Data, b.Data, groupEnds, rows, a.RowStride, b.RowStride, scale)
}

// Operands are one argument of each of some minima or maxima: an affine form plus a weight. The form has
// a constant term, a bound on its error, and a bound on the magnitude of any partial sum, error included.
type Operands struct{ Bases, Errors, Magnitudes, Weights []float32 }

// A Relaxation is the linear bounds of some minima or maxima of two arguments a and b. Each result differs
// from WeightsA·a + WeightsB·b plus a constant by at most Noise, float32 rounding included. The
// first three fields are those of its affine form, as in [Operands].
type Relaxation struct{ Bases, Errors, Magnitudes, Noise, WeightsA, WeightsB []float32 }

// Constants of [RelaxPairs]. Each of its results has fewer roundings than they allow.
const (
	relaxationRoundoff  = 10 * 0x1p-24
	selectionRoundoff   = 4 * 0x1p-24 // where one argument is selected throughout
	relaxationUnderflow = 1e-30
)

// RelaxPairs sets y to the relaxation of op(a, b), for as many units as lower has values. lower and upper
// bound the variable terms of b − a. If d = b − a is from −q to p, with p, q ≥ 0, then
//
//	max(a, b) = (1 − λ)·a + λ·b + r,  λ = p/(p + q),  0 ≤ r ≤ λ·q
//
// A minimum is the same with all signs reversed. The fields of y may be those of a.
func RelaxPairs(op Op, y *Relaxation, a, b *Operands, lower, upper []float32) {
	relaxPairs(op, lower, upper, y.Bases, y.Errors, y.Magnitudes, y.Noise, y.WeightsA, y.WeightsB,
		a.Bases, a.Errors, a.Magnitudes, a.Weights, b.Bases, b.Errors, b.Magnitudes, b.Weights)
}

func blendColumnsGo(y, a, b, wa, wb []float32, rows, yRow, aRow, bRow int) {
	for i := range rows {
		y, a, b := y[i*yRow:], a[i*aRow:], b[i*bRow:]
		for j, w := range wa {
			y[j] = float32(w*a[j]) + float32(wb[j]*b[j])
		}
	}
}

func sumGroupExtremaGo(lower, upper, a, b []float32, groupEnds []int32, _, aRow, bRow int, scale float32) {
	for j := range lower {
		var lowerSum, upperSum float32
		row := 0
		for _, end := range groupEnds {
			var minimum, maximum float32
			for ; row < int(end); row++ {
				d := b[row*bRow+j] - a[row*aRow+j]
				minimum, maximum = min(minimum, d), max(maximum, d)
			}
			lowerSum, upperSum = lowerSum+minimum, upperSum+maximum
		}
		lower[j], upper[j] = scale*lowerSum, scale*upperSum
	}
}

func relaxPairsGo(op Op, lower, upper, bases, errors, magnitudes, noise, weightsA, weightsB, aBases, aErrors, aMagnitudes, aWeights, bBases, bErrors, bMagnitudes, bWeights []float32) {
	for j := range lower {
		a, aMagnitude := aBases[j]+aWeights[j], aMagnitudes[j]+max(aWeights[j], -aWeights[j])
		b, bMagnitude := bBases[j]+bWeights[j], bMagnitudes[j]+max(bWeights[j], -bWeights[j])
		radius := aErrors[j] + bErrors[j] + (float32(relaxationRoundoff*(aMagnitude+bMagnitude)) + relaxationUnderflow)
		p, q := max(b-a+upper[j]+radius, 0), max(radius-(b-a+lower[j]), 0)
		if op == Min {
			p, q = q, p
		}
		lambda := p / (p + q)
		blend := func(a, b float32) float32 { return float32((1-lambda)*a) + float32(lambda*b) }
		residual := max(float32(lambda*q), float32((1-lambda)*p))
		halfResidual, magnitude := float32(0.5*residual), blend(aMagnitude, bMagnitude)+residual
		roundoff := float32(selectionRoundoff)
		if residual > 0 {
			roundoff = relaxationRoundoff
		}
		noise[j] = halfResidual + (float32(roundoff*magnitude) + relaxationUnderflow)
		if op == Min {
			halfResidual = -halfResidual
		}
		bases[j], errors[j], magnitudes[j] = blend(a, b)+halfResidual, blend(aErrors[j], bErrors[j])+noise[j], magnitude
		weightsA[j], weightsB[j] = 1-lambda, lambda
	}
}
