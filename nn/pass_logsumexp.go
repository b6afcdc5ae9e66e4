package nn

import (
	"math"

	"github.com/mmp/mmp/internal/kernel"
)

// logSumExp is a dense tropical layer with max replaced by log-sum-exp. With
// s = 1/T for max and −1/T for min, and a and b the best entries of each row
// of w and each column of x,
//
//	y[i][r] = a[i] + b[r] + log(Σ_j E[i][j]·F[j][r]) / s
//	E = exp(s·(w − a))    F = exp(s·(x − b))
//
// so that the work is an ordinary matrix product. An output whose best term
// is too far from a + b for float32 to represent that sum underflows, and gets
// the exact min or max instead.
type logSumExp struct {
	e, f, sum  matrix
	a, b       []float32
	zeros      []float32
	underflows []underflow
	product    matrix // the exact outputs, if many underflow
	selections []int32
}

type underflow struct{ output, row, selected int }

// kernel.Exp gives 0 below −40. E and F are both multiplied by e^exponentBias, which nearly
// doubles their range and still lets no sum overflow. A lost term is then below
// e^(exponentBias−40), which is negligible beside a sum of e^minLog.
const exponentBias, minLog = 35, 0

func (s *logSumExp) forward(p *Pass, l *Layer, y, x matrix) {
	op, scale := l.Kind.op(), 1/p.Temperature
	if l.Kind == MinPlus {
		scale = -scale
	}
	resize(&s.e, l.Outputs, l.Inputs)
	resize(&s.f, x.Rows, x.Cols)
	resize(&s.sum, y.Rows, y.Cols)
	low, high := MaxPlus.Zero(), MinPlus.Zero()

	if s.a == nil {
		s.a, s.zeros = make([]float32, l.Outputs), make([]float32, l.Inputs)
	}
	w := kernel.View(l.Outputs, l.Inputs, l.Weights)
	kernel.Product(op, kernel.View(l.Outputs, 1, s.a), w, kernel.View(l.Inputs, 1, s.zeros), 1)
	for i, best := range s.a {
		kernel.Ramp(getRow(&s.e, i), getRow(&w, i), scale, exponentBias-scale*best, low, exponentBias)
	}
	kernel.Exp(s.e.Data, s.e.Data)

	s.b = append(s.b[:0], getRow(&x, 0)...)
	for j := range x.Rows {
		kernel.Fold(op, s.b, getRow(&x, j), 0)
	}
	for j := range x.Rows {
		kernel.Ramp(getRow(&s.f, j), getRow(&x, j), scale, exponentBias, low, high)
		kernel.Axpy(getRow(&s.f, j), s.b, -scale)
	}
	kernel.Exp(s.f.Data, s.f.Data)

	kernel.Product(kernel.Sum, s.sum, s.e, s.f, p.Threads)
	kernel.Log(y.Data, s.sum.Data)
	s.underflows = s.underflows[:0]
	for i := range y.Rows {
		out := getRow(&y, i)
		kernel.Ramp(out, out, 1, -2*exponentBias, low, high)
		if kernel.MaxAbs(out) > 2*exponentBias-minLog {
			for r, v := range out {
				if v < minLog-2*exponentBias {
					s.underflows = append(s.underflows, underflow{output: i, row: r})
				}
			}
		}
		kernel.Ramp(out, out, 1/scale, s.a[i], low, high)
		kernel.Axpy(out, s.b, 1)
	}
	s.computeUnderflows(p, l, y, x)
}

// computeUnderflows computes the exact value and the selected input of each output that underflows.
func (s *logSumExp) computeUnderflows(p *Pass, l *Layer, y, x matrix) {
	// The time for one output alone, relative to its time in a matrix product.
	const scalarSlowdown = 32
	w, usesProduct := kernel.View(l.Outputs, l.Inputs, l.Weights), len(s.underflows)*scalarSlowdown > len(y.Data)
	if usesProduct {
		resize(&s.product, y.Rows, y.Cols)
		s.selections = kernel.Resize(s.selections, len(y.Data))
		kernel.ProductArg(l.Kind.op(), s.product, s.selections, w, x, p.Threads)
	}
	for k := range s.underflows {
		u := &s.underflows[k]
		index := u.output*y.Cols + u.row
		y.Data[index], s.sum.Data[index] = l.Kind.Zero(), MinPlus.Zero()
		if usesProduct {
			y.Data[index], u.selected = s.product.Data[index], int(s.selections[index])
			continue
		}
		for j, weight := range getRow(&w, u.output) {
			if v := weight + x.Data[j*x.Cols+u.row]; l.Kind.IsBetter(v, y.Data[index]) {
				y.Data[index], u.selected = v, j
			}
		}
	}
}

// backward uses ∂y[i][r]/∂w[i][j] = ∂y[i][r]/∂x[j][r] = E[i][j]·F[j][r]/sum[i][r].
func (s *logSumExp) backward(p *Pass, dx, dw, dy matrix) {
	// The quotient is multiplied by e^exponentBias too, to keep it clear of denormals.
	low, high, inverseBias := MaxPlus.Zero(), MinPlus.Zero(), float32(math.Exp(-exponentBias))
	quotient := s.sum
	kernel.Ramp(quotient.Data, quotient.Data, inverseBias, 0, low, high)
	kernel.Div(quotient.Data, dy.Data, quotient.Data)
	finish := func(gradient, factor []float32) {
		kernel.Mul(gradient, gradient, factor)
		kernel.Ramp(gradient, gradient, inverseBias, 0, low, high)
	}
	kernel.Product(kernel.Sum, dw, quotient, s.f.T(), p.Threads)
	finish(dw.Data, s.e.Data)
	if dx.Data != nil {
		kernel.Product(kernel.Sum, dx, s.e.T(), quotient, p.Threads)
		finish(dx.Data, s.f.Data)
	}
	for _, u := range s.underflows {
		d := getRow(&dy, u.output)[u.row]
		if getRow(&dw, u.output)[u.selected] += d; dx.Data != nil {
			getRow(&dx, u.selected)[u.row] += d
		}
	}
}
