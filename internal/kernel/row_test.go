package kernel

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
)

func checkRowProduct[T float32 | float64](t *testing.T, r *rand.Rand, op Op, k, n int) {
	t.Helper()
	value := func() T { return []T{Zero[T](op), T(r.NormFloat64()), T(r.IntN(3))}[r.IntN(3)] }
	a, b := operand(r, 1, k, value, op), Mat[T]{Rows: k, Cols: n, RowStride: n + r.IntN(2), ColStride: 1}
	b.Data, _ = guarded(r, k*b.RowStride, value)
	row := make([]T, k)
	gather(row, k, a)
	c, isIntact := guarded(r, n, value)
	if !TryRowProduct(op, c, row, b, 1+r.IntN(3)) || !isIntact() {
		t.Fatalf("%v %T 1×%d×%d: refused valid entries, or wrote outside c", op, T(0), k, n)
	}
	for j, output := range c {
		if expected, _, _ := define(op, &a, &b, 0, j); output != expected {
			t.Fatalf("%v %T 1×%d×%d: c[%d] = %v, expected %v", op, T(0), k, n, j, output, expected)
		}
	}
	previous := slices.Clone(c)
	for _, invalid := range []T{T(math.NaN()), -Zero[T](op)} {
		for _, entry := range []*T{b.at(0, 0), b.at(k-1, n-1), b.at(r.IntN(k), r.IntN(n))} {
			*entry, invalid = invalid, *entry
			if TryRowProduct(op, c, row, b, 1+r.IntN(3)) || !slices.Equal(c, previous) {
				t.Fatalf("%v %T 1×%d×%d: accepted %v, or changed c", op, T(0), k, n, *entry)
			}
			*entry, invalid = invalid, *entry
		}
	}
}

func TestRowProductChecksEntriesOnAnyThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	onEachPath(t, func(t *testing.T) {
		if path == pathGo {
			t.Skip("the portable path has no kernel for one row")
		}
		r := newRand()
		for i := range 24 {
			k, n := 1+i, 64+r.IntN(70)
			if i < 2 {
				k, n = 33, 4500
			}
			checkRowProduct[float32](t, r, Min+Op(i%2), k, n)
			checkRowProduct[float64](t, r, Min+Op(i%2), k, n)
		}
	})
}
