package kernel

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
)

// An entryPattern returns entry (i, j) of an operand of a max-plus product, within ±8,000.
type entryPattern func(r *rand.Rand, i, j int) float64

func getPlaneDistance(i, j int) float64 {
	return math.Hypot(float64(i*37%101-j*37%101), float64(i*53%97-j*53%97))
}

var entryPatterns = map[string]entryPattern{
	"uniform":  func(r *rand.Rand, _, _ int) float64 { return 8000 * r.Float64() },
	"normal":   func(r *rand.Rand, _, _ int) float64 { return 1000 * r.NormFloat64() },
	"ties":     func(r *rand.Rand, _, _ int) float64 { return float64(r.IntN(4)) },
	"constant": func(*rand.Rand, int, int) float64 { return 7 },
	"sparse": func(r *rand.Rand, _, _ int) float64 {
		return []float64{math.Inf(-1), float64(r.IntN(50))}[r.IntN(30)/29]
	},
	"ascending":  func(_ *rand.Rand, i, j int) float64 { return float64(i + j) },
	"opposed":    func(_ *rand.Rand, i, j int) float64 { return float64(3 * (j - i)) }, // every term of an output ties
	"distances":  func(_ *rand.Rand, i, j int) float64 { return -10 * getPlaneDistance(i, j) },
	"heavy tail": func(r *rand.Rand, _, _ int) float64 { return min(1/r.Float64(), 8000) },
}

func newPatternSource[T Elem](r *rand.Rand, op Op, pattern entryPattern, cols int) func() T {
	index := -1
	return func() T {
		index++
		x := pattern(r, index/cols, index%cols)
		switch {
		case math.IsInf(x, -1):
			return Zero[T](op)
		case op == Min:
			return T(-x)
		}
		return T(x)
	}
}

// checkPrunedProduct compares a pruned product of any list length with the dense one, and its selections if T can have them.
func checkPrunedProduct[T Elem](t *testing.T, r *rand.Rand, op Op, patternName string) {
	t.Helper()
	m, k, n := 1+r.IntN(75), 1+r.IntN(200), 1+r.IntN(75)
	leftSource, rightSource := entries[T](r, op), entries[T](r, op)
	if pattern, ok := entryPatterns[patternName]; ok {
		leftSource, rightSource = newPatternSource[T](r, op, pattern, k), newPatternSource[T](r, op, pattern, n)
	}
	a, b := operand(r, m, k, leftSource, op), operand(r, k, n, rightSource, op)
	expected, expectedSelections := View(m, n, make([]T, m*n)), make([]int32, m*n)
	ProductArg(op, expected, expectedSelections, a, b, 1) // too small to be pruned

	stride, listLength := n+r.IntN(2), 1+r.IntN(40)
	data, isIntact := guarded(r, m*stride, func() T { return 77 })
	selections, areSelectionsIntact := guarded(r, m*n, func() int32 { return -1 })
	p := &prunedProduct[T]{kernelSet: getKernelSet[T](op), op: op, c: Mat[T]{data, m, n, stride, 1}, a: a, b: b}
	if sizeOf[T]() == 4 && r.IntN(2) == 0 {
		p.selections = selections
	}
	p.multiply(listLength, 1+r.IntN(3))
	description := fmt.Sprintf("%s %v %T %d×%d×%d, list length %d", patternName, op, T(0), m, k, n, listLength)
	for i := range m {
		if !slices.Equal(p.c.row(i), expected.row(i)) || stride > n && data[i*stride+n] != 77 {
			t.Fatalf("%s: row %d is %v, expected %v", description, i, data[i*stride:][:stride], expected.row(i))
		}
	}
	if p.selections != nil && !slices.Equal(selections, expectedSelections) {
		t.Fatalf("%s: selections are %v, expected %v", description, selections, expectedSelections)
	}
	if !isIntact() || !areSelectionsIntact() {
		t.Fatalf("%s: wrote outside its destination", description)
	}
}

func TestPrunedProductEqualsDenseOnAnyThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	names := append(slices.Sorted(maps.Keys(entryPatterns)), slices.Repeat([]string{"extreme entries"}, 6)...)
	onEachPath(t, func(t *testing.T) {
		r := newRand()
		for _, name := range names {
			for _, op := range []Op{Min, Max} {
				checkPrunedProduct[float32](t, r, op, name)
				checkPrunedProduct[float64](t, r, op, name)
				checkPrunedProduct[int32](t, r, op, name)
				checkPrunedProduct[int16](t, r, op, name)
			}
		}
	})
}

// A diverged network has NaNs and both infinities, and its backward pass indexes with the selections.
func TestPrunedSelectionsStayInRangeOnNaN(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		const n, k = 40, 150
		r := newRand()
		for level := range 5 {
			x, _ := guarded(r, n*k, func() float32 {
				return []float32{nan, nan, inf, -inf, r.Float32(), r.Float32(), r.Float32(), r.Float32()}[r.IntN(2+level*3/2)]
			})
			p := &prunedProduct[float32]{kernelSet: getKernelSet[float32](Max), op: Max,
				c: View(n, n, make([]float32, n*n)), a: View(n, k, x), b: View(k, n, x), selections: make([]int32, n*n)}
			if p.multiply(20, 1); slices.Min(p.selections) < 0 || slices.Max(p.selections) >= k {
				t.Errorf("selections of %d terms range from %d to %d", k, slices.Min(p.selections), slices.Max(p.selections))
			}
		}
	})
}

func TestSampleChoosesPruningOnlyWhereItGains(t *testing.T) {
	const n = 640
	for name, expected := range map[string]bool{"normal": true, "ties": true, "sparse": true, "distances": false} {
		r := newRand()
		x, _ := guarded(r, n*n, newPatternSource[float32](r, Max, entryPatterns[name], n))
		p := product[float32]{kernelSet: getKernelSet[float32](Max), op: Max, c: View(n, n, x), a: View(n, n, x), b: View(n, n, x)}
		if _, cost := new(prunedProduct[float32]).chooseListLength(&p, maxSampleLines); requiredGain*cost <= n != expected {
			t.Errorf("%s: the cost of an output is %.0f terms of %d", name, cost, n)
		}
	}
}

// Every list length proves all the outputs here, so the sample shortens the lists as far as it can.
func TestConstantProductIsPruned(t *testing.T) {
	const n = 520
	x := View(n, n, slices.Repeat([]float64{3}, n*n))
	p := product[float64]{kernelSet: getKernelSet[float64](Min), op: Min, c: View(n, n, make([]float64, n*n)), a: x, b: x}
	if !p.tryPruning(0) || slices.Min(p.c.Data) != 6 || slices.Max(p.c.Data) != 6 {
		t.Errorf("the outputs range from %v to %v, expected 6", slices.Min(p.c.Data), slices.Max(p.c.Data))
	}
}

func TestLargePackedProductIsPruned(t *testing.T) {
	const m, k, n = 450, 900, 470
	r := newRand()
	a, b := View(m, k, make([]int32, m*k)), View(k, n, make([]int32, k*n))
	for _, x := range [][]int32{a.Data, b.Data} {
		for i := range x {
			x[i] = int32(1000 * r.NormFloat64())
		}
	}
	c, packed := View(m, n, make([]int32, m*n)), Pack(Min, b)
	clear(packed.data) // the dense product would read this
	ProductPacked(Min, c, a, packed, 0)
	for range 300 {
		i, j := r.IntN(m), r.IntN(n)
		if expected, _, _ := define(Min, &a, &b, i, j); *c.at(i, j) != expected {
			t.Fatalf("c[%d][%d] = %v, expected %v", i, j, *c.at(i, j), expected)
		}
	}
}
