package kernel

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
)

// drawSparse returns a matrix in which about a tenth of the entries are not 0.
func drawSparse(r *rand.Rand, rows, cols int) Mat[float32] {
	m := View(rows, cols, make([]float32, rows*cols))
	for range rows * cols / 10 {
		m.Data[r.IntN(rows*cols)] = float32(r.NormFloat64())
	}
	return m
}

func TestSkippingZerosChangesNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	onEachPath(t, func(t *testing.T) {
		r := newRand()
		for _, s := range [][3]int{{16, 32, 64}, {20, 65, 191}, {17, 40, 300}, {sparseRows + 3, 33, 137}, {16, 300, 130}} {
			m, k, n := s[0], s[1], s[2]
			a, b := drawSparse(r, m, k), operand(r, k, n, entries[float32](r, Sum), Sum)
			if !isSparseFaster(a, n) {
				t.Fatalf("%v takes the dense path", s)
			}
			expected := View(m, n, make([]float32, m*n))
			Product(Sum, expected, a, b, 1)
			for _, threads := range []int{1, 3} {
				got, intact := guarded(r, m*n, func() float32 { return nan })
				if ProductSparse(View(m, n, got), a, b, threads); !slices.Equal(got, expected.Data) || !intact() {
					t.Errorf("%v differs on %d threads", s, threads)
				}
			}
			a.Data[k-1] = nan
			if ProductSparse(expected, a, b, 1); !math.IsNaN(float64(expected.Data[0])) {
				t.Errorf("%v skips a NaN", s)
			}
		}
	})
}

func TestSparseInputMatchesDenseProducts(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	onEachPath(t, func(t *testing.T) {
		r := newRand()
		draw := func() float32 { return float32(r.NormFloat64()) }
		var input SparseInput // reused, so that its buffers have stale values
		for _, s := range [][3]int{{130, sparseRows + 5, 70}, {64, 64, 64}, {1, 1, 1}, {3, 70, 5}, {65, 9, sparseRows + 1}, {4, 5, 0}} {
			outputs, features, rows := s[0], s[1], s[2]
			x := drawSparse(r, features, rows)
			baseline, _ := guarded(r, features, draw)
			for i := range x.Data {
				x.Data[i] += baseline[i/rows]
			}
			check := func(multiply func(dst, src Mat[float32], threads int), b Mat[float32]) {
				values, _ := guarded(r, outputs*b.Rows, draw)
				a, expected := View(outputs, b.Rows, values), make([]float32, outputs*b.Cols)
				Product(Sum, View(outputs, b.Cols, expected), a, b, 1)
				tolerance := float32(1e-4)
				for _, threads := range []int{1, 3} {
					got, intact := guarded(r, len(expected), func() float32 { return nan })
					input.Set(x, baseline, threads)
					multiply(View(outputs, b.Cols, got), a, threads)
					if !slices.EqualFunc(got, expected, func(a, b float32) bool { return abs(a-b) <= tolerance }) || !intact() {
						t.Errorf("%v: the product with a %d×%d matrix differs on %d threads", s, b.Rows, b.Cols, threads)
					}
					expected, tolerance = got, 0
				}
			}
			check(input.Multiply, x)
			check(input.MultiplyTransposed, x.T())
		}
	})
}
