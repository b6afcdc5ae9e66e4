package kernel

import (
	"fmt"
	"testing"
)

func random[T Elem](rows, cols int) Mat[T] {
	r, m := newRand(), View(rows, cols, make([]T, rows*cols))
	for i := range m.Data {
		m.Data[i] = T(1000 * r.NormFloat64())
	}
	return m
}

// measure reports the rate of run, which computes that many terms.
func measure(b *testing.B, name string, terms int, run func()) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			run()
		}
		b.ReportMetric(float64(terms)*float64(b.N)/float64(b.Elapsed()), "Gterms/s")
	})
}

// BenchmarkLayer times the ordinary products of a linear layer, in training and
// in prediction. The program in bench times the tropical ones.
func BenchmarkLayer(b *testing.B) {
	const batch = 128
	measure(b, "peakLoop", RunPeakLoop[float32](Sum, 1<<20), func() { RunPeakLoop[float32](Sum, 1<<20) })
	for _, size := range [][2]int{{64, 26}, {64, 128}, {256, 256}, {1568, 512}} {
		in, out := size[0], size[1]
		w, x, y := random[float32](out, in), random[float32](in, batch), random[float32](out, batch)
		dw, dx, dy := random[float32](out, in), random[float32](in, batch), random[float32](out, batch)
		packed, name := Pack(Sum, w.T()), fmt.Sprintf("%dto%d/", in, out)
		measure(b, name+"forward", in*out*batch, func() { Product(Sum, y, w, x, 1) })
		measure(b, name+"dX", in*out*batch, func() { Product(Sum, dx, w.T(), dy, 1) })
		measure(b, name+"dW", in*out*batch, func() { Product(Sum, dw, dy, x.T(), 1) })
		for _, rows := range []int{1, batch} {
			measure(b, fmt.Sprint(name, "predict", rows), in*out*rows, func() {
				ProductPacked(Sum, View(rows, out, y.Data), View(rows, in, x.Data), packed, 1)
			})
		}
	}
}
