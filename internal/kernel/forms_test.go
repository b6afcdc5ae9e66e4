package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFormRoutinesMatchTheirReferences(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		r := newRand()
		for n := 1; n < 120; n += 1 + n/20 {
			drawRows := func(rows int, minimum float32) []float32 {
				x, _ := guarded(r, rows*n, func() float32 { return max(float32(r.NormFloat64()), minimum) })
				return x
			}
			a, b, wa, wb := View(6, n, drawRows(6, -9)), View(6, n, drawRows(6, -9)), drawRows(1, -9), drawRows(1, -9)
			lower, upper := drawRows(1, 0), drawRows(1, 0)
			Affine(lower, lower, -1, 0)
			drawOperands := func() *Operands { return &Operands{drawRows(1, -9), drawRows(1, 0), drawRows(1, 0), drawRows(1, -9)} }
			first, second := drawOperands(), drawOperands()
			relax := func(op Op) func(y Mat[float32]) {
				return func(y Mat[float32]) {
					RelaxPairs(op, &Relaxation{y.row(0), y.row(1), y.row(2), y.row(3), y.row(4), y.row(5)}, first, second, lower, upper)
				}
			}
			for name, call := range map[string]func(y Mat[float32]){
				"BlendColumns":    func(y Mat[float32]) { BlendColumns(&y, &a, &b, wa, wb) },
				"SumGroupExtrema": func(y Mat[float32]) { SumGroupExtrema(y.row(0), y.row(5), &a, &b, []int32{1, 4, 6}[:n%4], 1.5) },
				"RelaxPairs Min":  relax(Min),
				"RelaxPairs Max":  relax(Max),
			} {
				r = rand.New(rand.NewPCG(uint64(n), 1)) // the same values in any order of the map
				y, isIntact := guarded(r, 6*n, r.Float32)
				expected := slices.Clone(y)
				onReference(func() { call(View(6, n, expected)) })
				if call(View(6, n, y)); !slices.Equal(y, expected) || !isIntact() {
					t.Fatalf("%s of %d: got %v, expected %v", name, n, y, expected)
				}
			}
		}
	})
}

func TestProductPaddedMatchesProduct(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		r := newRand()
		drawMatrix := func(rows, cols int) Mat[float32] {
			x, _ := guarded(r, rows*cols, func() float32 { return float32(r.IntN(9) - 4) })
			return View(rows, cols, x)
		}
		for cols := 1; cols < 150; cols += 1 + cols/10 {
			rows, depth, firstRow := 1+r.IntN(14), 1+r.IntN(9), r.IntN(4)
			a, b, expected := drawMatrix(rows, depth), drawMatrix(depth+3, cols), drawMatrix(rows, cols)
			Product(Sum, expected, a, b.Part(firstRow, depth, 0, cols), 1)
			data, isIntact := guarded(r, rows*(cols+MaxLanes), r.Float32)
			c := Mat[float32]{data, rows, cols, cols + MaxLanes, 1}
			ProductPadded(&c, &a, Pack(Sum, b), firstRow, false)
			ProductPadded(&c, &a, Pack(Sum, b), firstRow, true)
			Affine(expected.Data, expected.Data, 2, 0)
			for i := range rows {
				if !slices.Equal(c.row(i), expected.row(i)) || !isIntact() {
					t.Fatalf("row %d of %d×%d×%d: got %v, expected %v", i, rows, depth, cols, c.row(i), expected.row(i))
				}
			}
		}
	})
}
