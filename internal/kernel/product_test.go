package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
)

// define computes one output from the definition, in float64, and its winner.
// For a Sum it also returns the sum of the terms' sizes.
func define[T Elem](op Op, a, b *Mat[T], i, j int) (c T, winner int32, size float64) {
	zero, sum := Zero[T](op), 0.0
	c = zero
	for k := range a.Cols {
		switch x, y := *a.at(i, k), *b.at(k, j); {
		case op == Sum:
			term := float64(x) * float64(y)
			sum, size = sum+term, size+math.Abs(term)
			c = T(sum)
		case x == zero || y == zero:
		case isBetter(op, T(float64(x)+float64(y)), c):
			c, winner = T(float64(x)+float64(y)), int32(k)
		}
	}
	return c, winner, size
}

// entries returns one of several sources of entries, each hard in its own way.
func entries[T Elem](r *rand.Rand, op Op) func() T {
	if op == Sum {
		return func() T { return T(r.NormFloat64()) }
	}
	zero, limit, huge := Zero[T](op), Limit[T](), 1e30
	if isInt[T]() {
		huge = float64(limit)
	}
	sources := []func() T{
		func() T { return T(1000 * r.NormFloat64()) },
		func() T { return T(r.IntN(3)) },
		func() T { return T(huge * (2*r.Float64() - 1)) },
		func() T { return []T{limit, -limit, -limit, zero, 0}[r.IntN(5)] },
		func() T { return []T{zero, zero, zero, zero, zero, zero, zero, T(r.IntN(9) - 4)}[r.IntN(8)] },
		func() T { return T(1e-40 * r.NormFloat64()) },
	}
	return sources[r.IntN(len(sources))]
}

// operand returns a matrix that is row-major, padded, transposed or strided. Its
// gaps hold values that would win if they were read.
func operand[T Elem](r *rand.Rand, rows, cols int, value func() T, op Op) Mat[T] {
	strides := [][2]int{{cols, 1}, {cols, 1}, {cols + 3, 1}, {1, rows}, {1, rows + 2}, {2*cols + 1, 2}}[r.IntN(6)]
	m := Mat[T]{Rows: rows, Cols: cols, RowStride: strides[0], ColStride: strides[1]}
	if rows > 0 && cols > 0 {
		m.Data, _ = guarded(r, (rows-1)*m.RowStride+(cols-1)*m.ColStride+1, func() T { return Zero[T](Min + Max - max(op, Min)) })
	}
	for i := range rows {
		for j := range cols {
			*m.at(i, j) = value()
		}
	}
	return m
}

// checkProduct compares all three forms of one random product with the definition.
func checkProduct[T Elem](t *testing.T, r *rand.Rand, op Op, m, k, n int) {
	t.Helper()
	value := entries[T](r, op)
	a, b := operand(r, m, k, value, op), operand(r, k, n, value, op)
	if op != Sum && m > 0 {
		for i, l := r.IntN(m), 0; l < k; l++ {
			*a.at(i, l) = Zero[T](op)
		}
	}
	expected, expectedSelections, sizes := make([]T, m*n), make([]int32, m*n), make([]float64, m*n)
	for i := range expected {
		expected[i], expectedSelections[i], sizes[i] = define(op, &a, &b, i/n, i%n)
	}
	for _, form := range []string{"plain", "packed", "selections"} {
		stride, stale := n+r.IntN(2), T(77)
		if !isInt[T]() {
			stale = T(math.NaN())
		}
		data, intact := guarded(r, m*stride, func() T { return stale })
		selections, winnersIntact := guarded(r, m*n, func() int32 { return -1 })
		c, threads := Mat[T]{data, m, n, stride, 1}, 1+r.IntN(4)
		switch {
		case form == "plain":
			Product(op, c, a, b, threads)
		case form == "packed":
			ProductPacked(op, c, a, Pack(op, b), threads)
		case op == Sum:
			continue
		default:
			ProductArg(op, c, selections, a, b, threads)
		}
		where := fmt.Sprintf("%s %v %T %d×%d×%d, strides %d,%d and %d,%d", form, op, stale, m, k, n, a.RowStride, a.ColStride, b.RowStride, b.ColStride)
		for i := range expected {
			got := *c.at(i/n, i%n)
			if got != expected[i] && !(op == Sum && math.Abs(float64(got-expected[i])) <= 1e-6*sizes[i]) {
				t.Fatalf("%s: c[%d][%d] = %v, expected %v", where, i/n, i%n, got, expected[i])
			}
			if form == "selections" && selections[i] != expectedSelections[i] {
				t.Fatalf("%s: winner of c[%d][%d] is %d, expected %d", where, i/n, i%n, selections[i], expectedSelections[i])
			}
			if gap := data[(i/n+1)*stride-1]; stride > n && gap == gap && gap != stale {
				t.Fatalf("%s wrote between rows", where)
			}
		}
		if !intact() || !winnersIntact() {
			t.Fatalf("%s wrote outside its destination", where)
		}
	}
}

// checkShapes runs checkProduct for every element type, with Min and Max in turn.
func checkShapes(t *testing.T, shapes [][3]int) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	onEachPath(t, func(t *testing.T) {
		r := newRand()
		for i, s := range shapes {
			op := Min + Op(i%2)
			for _, op := range []Op{Sum, Min, Max} {
				checkProduct[float32](t, r, op, s[0], s[1], s[2])
			}
			checkProduct[float64](t, r, Sum, s[0], s[1], s[2])
			checkProduct[float64](t, r, op, s[0], s[1], s[2])
			checkProduct[int32](t, r, op, s[0], s[1], s[2])
			checkProduct[int16](t, r, op, s[0], s[1], s[2])
		}
	})
}

func TestEverySizeTo70(t *testing.T) {
	var shapes [][3]int
	for size := range 71 {
		// Each shape comes twice, so that every type meets it under both ops.
		for _, s := range [][3]int{{size, 5, 19}, {7, size, 18}, {9, 3, size}, {1, 9, size}, {2, size, 1}} {
			shapes = append(shapes, s, s)
		}
		shapes = append(shapes, [3]int{size, size, size})
	}
	checkShapes(t, shapes)
}

func TestThinShapes(t *testing.T) {
	checkShapes(t, [][3]int{
		{2, 70001, 2}, {2, 70001, 2}, {70001, 2, 2}, {2, 2, 70001}, {1, 4099, 1}, {300, 2100, 1},
		{1, 1568, 130}, {1, 64, 128}, {1, 3, 300}, {1, 3, 300}, {13, 2060, 17},
	})
}

func TestShapesAcrossBlocks(t *testing.T) {
	checkShapes(t, [][3]int{{55, 520, 70}, {15, 513, 530}, {530, 40, 33}, {17, 130, 256}, {11, 33, 176}, {1100, 9, 64}})
}

func TestSumIsTheSameForEveryCut(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	onEachPath(t, func(t *testing.T) {
		const m, k, n = 53, 600, 141
		r := newRand()
		a, b := operand(r, m, k, entries[float32](r, Sum), Sum), operand(r, k, n, entries[float32](r, Sum), Sum)
		expected, packed := View(m, n, make([]float32, m*n)), Pack(Sum, b)
		Product(Sum, expected, a, b, 1)
		for _, rows := range []int{1, 2, 5, 13, m} {
			for threads := 1; threads <= 4; threads++ {
				got, first := View(rows, n, make([]float32, rows*n)), r.IntN(m-rows+1)
				if threads%2 == 0 {
					Product(Sum, got, a.Part(first, rows, 0, k), b, threads)
				} else {
					ProductPacked(Sum, got, a.Part(first, rows, 0, k), packed, threads)
				}
				if !slices.Equal(got.Data, expected.Data[first*n:][:rows*n]) {
					t.Errorf("%d rows from %d on %d threads differ", rows, first, threads)
				}
			}
		}
	})
}

// A network that diverges must not make the backward pass index out of range.
func TestSelectionsStayInRangeOnNaN(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		for _, k := range []int32{1, 5, 32, 33, 70} {
			x, selections := slices.Repeat([]float32{nan}, 20*int(k)), make([]int32, 400)
			ProductArg(Max, View(20, 20, make([]float32, 400)), selections, View(20, int(k), x), View(int(k), 20, x), 1)
			if slices.Min(selections) < 0 || slices.Max(selections) >= k {
				t.Errorf("selections of %d terms: %v", k, selections)
			}
		}
	})
}

func TestConcurrentProducts(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	var wg sync.WaitGroup
	for g := range 6 {
		wg.Go(func() {
			const n = 90
			a, c := View(n, n, slices.Repeat([]float32{float32(g)}, n*n)), View(n, n, make([]float32, n*n))
			for range 10 {
				if Product(Max, c, a, a.T(), 0); slices.Min(c.Data) != float32(2*g) || slices.Max(c.Data) != float32(2*g) {
					t.Errorf("goroutine %d got another's values", g)
				}
			}
		})
	}
	wg.Wait()
}

func TestWrongShapePanics(t *testing.T) {
	mat := func(rows, cols int) Mat[float32] { return View(rows, cols, make([]float32, rows*cols)) }
	for name, call := range map[string]func(){
		"inner":            func() { Product(Max, mat(2, 4), mat(2, 3), mat(5, 4), 1) },
		"rows":             func() { Product(Max, mat(3, 4), mat(2, 3), mat(3, 4), 1) },
		"short data":       func() { Product(Max, mat(2, 4), mat(2, 3), View(3, 4, make([]float32, 11)), 1) },
		"transposed c":     func() { Product(Max, mat(4, 2).T(), mat(2, 3), mat(3, 4), 1) },
		"short selections": func() { ProductArg(Max, mat(2, 4), make([]int32, 7), mat(2, 3), mat(3, 4), 1) },
		"packed shape":     func() { ProductPacked(Max, mat(1, 4), mat(1, 2), Pack(Max, mat(3, 4)), 1) },
		"packed op":        func() { ProductPacked(Max, mat(1, 4), mat(1, 3), Pack(Min, mat(3, 4)), 1) },
		"transpose":        func() { Transpose(mat(2, 3), mat(2, 3)) },
	} {
		if !panics(call) {
			t.Errorf("%s: no panic", name)
		}
	}
}

func TestTranspose(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		r := newRand()
		for range 300 {
			rows, cols := r.IntN(71), r.IntN(71)+r.IntN(10)/9*blockDepth
			src := operand(r, rows, cols, r.Float32, Sum)
			data, intact := guarded(r, rows*cols, r.Float32)
			Transpose(View(cols, rows, data), src)
			for i, x := range data {
				if x != *src.at(i%rows, i/rows) || !intact() {
					t.Fatalf("%d×%d, strides %d,%d: wrong at %d", rows, cols, src.RowStride, src.ColStride, i)
				}
			}
		}
	})
}

func checkFault[T Elem](t *testing.T, op Op, bad ...T) {
	for _, n := range []int{1, 7, 33, 70, 150, 3*scanPart + 1} {
		x := slices.Repeat([]T{Zero[T](op), Limit[T](), -Limit[T](), 0}, n)[:n]
		if i := FindInvalidEntry(op, x, 2); i != -1 {
			t.Fatalf("%v: %T %v refused", op, x[i], x[i])
		}
		for i := n - 1; i >= 0; i -= 1 + n/200*50 {
			for _, v := range bad {
				v, x[i] = x[i], v
				if got := FindInvalidEntry(op, x, 2); got != i {
					t.Fatalf("%v: %T %v at %d of %d: got %d", op, v, x[i], i, n, got)
				}
				x[i] = v
			}
		}
	}
}

func TestFault(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		for op, other := range map[Op]Op{Min: Max, Max: Min} {
			checkFault(t, op, nan, Zero[float32](other))
			checkFault(t, op, math.NaN(), Zero[float64](other))
			checkFault(t, op, 1<<29, -1<<29, Zero[int32](other))
			checkFault(t, op, 8192, -8192, 32766, -32767, Zero[int16](other))
		}
	})
}

func TestScatter(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	const out, in, batch = 90, 7, 101
	r := newRand()
	dy, _ := guarded(r, out*batch, r.Float32)
	selections, _ := guarded(r, out*batch, func() int32 { return r.Int32N(in) })
	expectedW, expectedX := make([]float32, out*in), make([]float32, in*batch)
	for i, k := range selections {
		expectedW[i/batch*in+int(k)] += dy[i]
		expectedX[int(k)*batch+i%batch] += dy[i]
	}
	for threads := range 5 {
		dw, dx := make([]float32, out*in), make([]float32, in*batch)
		Scatter(View(out, in, dw), Mat[float32]{}, View(out, batch, dy), selections, threads)
		Scatter(Mat[float32]{}, View(in, batch, dx), View(out, batch, dy), selections, threads)
		if !slices.Equal(dw, expectedW) || !slices.Equal(dx, expectedX) {
			t.Errorf("wrong sums on %d threads", threads)
		}
	}
}
