package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/tropical"
)

// A shape is m×k×n: an m×k matrix times a k×n one.
type shape struct{ m, k, n int }

func (z shape) String() string { return fmt.Sprintf("%d×%d×%d", z.m, z.k, z.n) }
func (z shape) terms() int     { return z.m * z.k * z.n }

var (
	large = shape{1024, 1024, 1024}
	layer = shape{128, 1568, 512}

	mainShapes = []shape{large, {200, 200, 200}, {257, 511, 333}, {256, 64, 64}}

	// otherShapes keep the block sizes from suiting only the shapes above.
	otherShapes = []shape{
		{201, 203, 209}, {777, 215, 1301}, {2048, 300, 225}, {211, 4097, 263}, {33, 33, 33},
		{5000, 16, 40}, {7, 900, 3000}, {1, 1568, 512}, {3000, 1000, 1}, {1500, 700, 9},
		{900, 3, 900}, {2, 70001, 2},
	}
)

// products times the dense max-plus product through the public API, checks included.
func products(s *trial) {
	for i, z := range append(mainShapes, otherShapes...) {
		kind, baselines := "other", []baseline{s.newPythonBaseline("numba", "numba_product", z.m, z.k, z.n), newPeakBaseline[float32](s, z)}
		if i < len(mainShapes) {
			kind = "float32"
		}
		if z == large {
			baselines = append(baselines, s.newPythonBaseline("torch.compile", "torch_product", z.m, z.k, z.n, false))
		}
		run := newUnprunableProduct[float32](z)
		if s.threads > 1 {
			baselines = append(baselines, newSingleThreaded(run))
		}
		s.compare(fmt.Sprint(kind, " ", z), z.terms(), run, baselines...)
	}

	z := shape{1, layer.k, layer.n}
	s.compare(fmt.Sprint("packed ", z), z.terms(), packed(z), s.newPythonBaseline("numba", "numba_product", z.m, z.k, z.n))

	z = layer
	s.compare(fmt.Sprint("with gradients ", z), z.terms(), withGradients(z),
		s.newPythonBaseline("numba", "numba_gradients", z.m, z.k, z.n), s.newPythonBaseline("torch.compile", "torch_product", z.m, z.k, z.n, true))

	z = large
	float := newGoBaseline("float32", newUnprunableProduct[float32](z))
	s.compare(fmt.Sprint("float64 ", z), z.terms(), newUnprunableProduct[float64](z), float, newPeakBaseline[float64](s, z))
	s.compare(fmt.Sprint("int32 ", z), z.terms(), newUnprunableProduct[int32](z), float, newPeakBaseline[int32](s, z))
	s.compare(fmt.Sprint("int16 ", z), z.terms(), newUnprunableProduct[int16](z), float, newPeakBaseline[int16](s, z))

	z = shape{384, 384, 384}
	normalEntries := newGoBaseline("normal entries", newDenseProduct(z, normal[float32]))
	for _, hard := range []struct {
		name  string
		value func() float32
	}{
		{"infinities", func() float32 { return []float32{float32(math.Inf(-1)), 1}[rand.IntN(2)] }},
		{"denormals", func() float32 { return 1e-42 * normal[float32]() }},
		{"denormal sums", func() float32 { return 0x1p-126 * (1 + rand.Float32()) * float32(1-2*rand.IntN(2)) }},
		{"ties", func() float32 { return 1 }},
	} {
		s.compare(fmt.Sprint(hard.name, " ", z), z.terms(), newDenseProduct(z, hard.value), normalEntries)
	}
}

func normal[T tropical.Number]() T { return T(1000 * rand.NormFloat64()) }

func matrix[T tropical.Number](rows, cols int, value func() T) *tropical.Matrix[T] {
	m := tropical.NewMatrix[T](rows, cols, nil)
	for i := range m.Data {
		m.Data[i] = value()
	}
	return m
}

func getView[T tropical.Number](m *tropical.Matrix[T]) kernel.Mat[T] {
	return kernel.View(m.Rows, m.Cols, m.Data)
}

// newUnprunableProduct returns a product of negated distances in a plane, which defeat pruning.
func newUnprunableProduct[T tropical.Number](z shape) func() {
	rows, terms, cols := newPoints(z.m), newPoints(z.k), newPoints(z.n)
	c, a, b := tropical.NewMatrix[T](z.m, z.n, nil), newDistances[T](rows, terms, -1000), newDistances[T](terms, cols, -1000)
	return func() { must(tropical.MaxPlus(c, a, b)) }
}

func newDenseProduct(z shape, value func() float32) func() {
	c, a, b := matrix(z.m, z.n, value), matrix(z.m, z.k, value), matrix(z.k, z.n, value)
	return func() { kernel.ProductDense(kernel.Max, getView(c), getView(a), getView(b), 0) }
}

func packed(z shape) func() {
	c, a := matrix(z.m, z.n, normal[float32]), matrix(z.m, z.k, normal[float32])
	b, err := tropical.PackMaxPlus(matrix(z.k, z.n, normal[float32]))
	must(err)
	return func() { must(b.Product(c, a)) }
}

// withGradients is a dense layer's forward and backward pass, as training runs
// them: the product with selections, then both gradients from zero.
func withGradients(z shape) func() {
	view := func(rows, cols int) kernel.Mat[float32] {
		return getView(matrix(rows, cols, normal[float32]))
	}
	y, w, x := view(z.n, z.m), view(z.n, z.k), view(z.k, z.m)
	dy, dw, dx := view(z.n, z.m), view(z.n, z.k), view(z.k, z.m)
	selections := make([]int32, z.n*z.m)
	return func() {
		kernel.ProductArg(kernel.Max, y, selections, w, x, 0)
		clear(dw.Data)
		clear(dx.Data)
		kernel.Scatter(dw, dx, dy, selections, 0)
	}
}

// newPeakBaseline does as many additions and comparisons as the product, on as many
// threads, with no loads or stores. Its ratio is our fraction of what the CPU can do.
func newPeakBaseline[T tropical.Number](s *trial, z shape) baseline {
	each := max(z.terms()/s.threads, 1<<22)
	if each = kernel.RunPeakLoop[T](kernel.Max, each); each == 0 {
		return baseline{}
	}
	return baseline{"peak", func(budget time.Duration) float64 {
		rates := make([]float64, s.threads)
		var wg sync.WaitGroup
		for i := range rates {
			wg.Go(func() {
				rates[i] = float64(each) / newGoBaseline("", func() { kernel.RunPeakLoop[T](kernel.Max, each) }).best(budget)
			})
		}
		wg.Wait()
		total := 0.0
		for _, rate := range rates {
			total += rate
		}
		return float64(z.terms()) / total
	}}
}

// newSingleThreaded runs on one thread.
func newSingleThreaded(run func()) baseline {
	return baseline{"one thread", func(budget time.Duration) float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		return newGoBaseline("", run).best(budget)
	}}
}
