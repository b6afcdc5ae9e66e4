package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// A vectorCase calls one routine on five slices of floats and one of selections.
type vectorCase struct {
	name      string
	tolerance float64 // against the reference; 0 for equal values
	slices    int     // how many of x it takes
	call      func(x [5][]float32, selections []int32) (results [2]float32)
}

func vectorCases() []vectorCase {
	type (
		in  = [5][]float32
		out = [2]float32
	)
	cases := []vectorCase{
		{"Axpy", 1e-6, 2, func(x in, _ []int32) (_ out) { Axpy(x[0], x[1], 0.3); return }},
		{"Mul", 0, 3, func(x in, _ []int32) (_ out) { Mul(x[0], x[1], x[2]); return }},
		{"Div", 0, 3, func(x in, _ []int32) (_ out) { Div(x[0], x[1], x[2]); return }},
		{"Dot", 1e-4, 2, func(x in, _ []int32) out { return out{Dot(x[0], x[1])} }},
		{"Total", 1e-4, 1, func(x in, _ []int32) out { return out{Total(x[0])} }},
		{"MaxAbs", 0, 1, func(x in, _ []int32) out { return out{MaxAbs(x[0])} }},
		{"Ramp", 0, 2, func(x in, _ []int32) (_ out) { Ramp(x[0], x[1], 0.7, 0.1, -1, 0.5); return }},
		{"NoisyRamp", 1e-6, 3, func(x in, _ []int32) (_ out) { NoisyRamp(x[0], x[1], x[2], 0.7, 0.1, -1, 0.5, 0.2); return }},
		{"Route", 1e-4, 2, func(x in, w []int32) out { return out{Route(x[0], x[1], w, 0), Route(x[0], x[1], w, 2)} }},
		{"Exp", 3e-7, 2, func(x in, _ []int32) (_ out) { Exp(x[0], x[1]); return }},
		{"Log", 3e-7, 2, func(x in, _ []int32) (_ out) { Log(x[0], x[1]); return }},
		{"RoundPow2", 0, 2, func(x in, _ []int32) (_ out) { RoundPow2(x[0], x[1], 1, 0.25); return }},
		{"Adam", 1e-5, 4, func(x in, _ []int32) (_ out) {
			Mul(x[2], x[2], x[2])
			Adam(x[0], x[1], x[2], x[3], &AdamStep{0.9, 0.99, 0.01, 1e-8, 0.999}, 1)
			return
		}},
		{"Abs", 0, 2, func(x in, _ []int32) (_ out) { Abs(x[0], x[1]); return }},
		{"AddAffine", 1e-6, 2, func(x in, _ []int32) (_ out) { AddAffine(x[0], x[1], 0.7, 0.1); return }},
		{"SumSquares", 1e-4, 1, func(x in, _ []int32) out { return out{SumSquares(x[0], 0.3)} }},
		{"PiecewiseLog", 0, 2, func(x in, _ []int32) (_ out) { PiecewiseLog(x[0], x[1], 32, 6); return }},
		{"RampBack", 1e-4, 3, func(x in, _ []int32) (sums out) {
			sums[0], sums[1] = RampBack(x[0], x[1], x[2], 2, 0.5, -0.5, 1.5)
			return sums
		}},
		{"SumRamps", 0, 1, func(x in, _ []int32) (_ out) {
			if n := len(x[0]); n > 0 {
				SumRamps(x[0], slices.Concat(x[1], x[2], x[3][:n/2]), 0.7, 0.1, -1, 0.5)
			}
			return
		}},
	}
	for _, op := range []Op{Min, Max} {
		cases = append(cases, []vectorCase{
			{"Pick" + op.String(), 0, 2, func(x in, w []int32) (_ out) { Pick(op, x[0], w, x[1], 0.5, 7); return }},
			{"Fold" + op.String(), 0, 2, func(x in, _ []int32) (_ out) { Fold(op, x[0], x[1], 0.5); return }},
			{"FoldEach" + op.String(), 0, 3, func(x in, _ []int32) (_ out) { FoldEach(op, x[0], x[1], x[2]); return }},
			{"Pair" + op.String(), 0, 3, func(x in, _ []int32) (_ out) { Pair(op, x[0], x[1], x[2], 0.5, -1); return }},
			{"PairEach" + op.String(), 0, 5, func(x in, _ []int32) (_ out) {
				for rows := 3; rows > 0; rows-- {
					n := len(x[0]) / rows
					y, a, b := View(rows, n, x[0]), View(rows, n, x[1]), Mat[float32]{x[2], rows, n, 0, 1}
					PairEach(op, &y, &a, &b, slices.Clip(x[3])[:n], x[4])
					Axpy(x[1], x[0], 1) // so that the next round keeps a trace of this one
				}
				return
			}},
			{"PoolPairs" + op.String(), 0, 1, func(x in, _ []int32) (_ out) {
				cols := len(x[0])/5 + 1
				PoolPairs(op, x[0][:len(x[0])/(2*cols)*cols], x[1], cols)
				return
			}},
			{"PoolPairsBack" + op.String(), 0, 1, func(x in, _ []int32) (_ out) {
				cols := len(x[0])/(2+len(x[0])%4) + 1
				PoolPairsBack(op, x[0], x[1][:len(x[0])/(2*cols)*cols], x[2], cols)
				return
			}},
			{"PairBack" + op.String(), 1e-4, 5, func(x in, _ []int32) (g out) {
				g[0], g[1] = PairBack(op, x[0], x[1], x[2], x[3], x[4], 0.5, -1)
				return g
			}},
		}...)
	}
	return cases
}

// near reports whether got equals expected to within tolerance, which is relative for
// sizes above 1.
func near(got, expected float32, tolerance float64) bool {
	return got == expected || got != got && expected != expected ||
		abs(expected) != inf && math.Abs(float64(got-expected)) <= tolerance*max(1, math.Abs(float64(expected)))
}

func allNear(got, expected []float32, tolerance float64) bool {
	return slices.EqualFunc(got, expected, func(g, w float32) bool { return near(g, w, tolerance) })
}

// onReference runs f on the plain Go path.
func onReference(f func()) {
	defer func(chosen codePath) { path = chosen }(path)
	path = pathGo
	f()
}

// oftenTied draws halves as often as other values, so that comparisons tie.
func oftenTied(r *rand.Rand) func() float32 {
	return func() float32 {
		if r.IntN(2) == 0 {
			return float32(r.IntN(7)-3) / 2
		}
		return float32(r.NormFloat64())
	}
}

func TestRoutinesMatchReferences(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		r := newRand()
		for _, c := range vectorCases() {
			for n := range 150 {
				var x, reference [5][]float32
				var intact [6]func() bool
				for i := range x {
					x[i], intact[i] = guarded(r, n, oftenTied(r))
					reference[i] = slices.Clone(x[i])
				}
				selections, ok := guarded(r, n, func() int32 { return r.Int32N(3) })
				intact[5] = ok
				referenceSelections := slices.Clone(selections)

				var expected [2]float32
				onReference(func() { expected = c.call(reference, referenceSelections) })
				got := c.call(x, selections)
				if !allNear(got[:], expected[:], c.tolerance) || !slices.Equal(selections, referenceSelections) {
					t.Fatalf("%s of %d: got %v and selections %v, expected %v and %v", c.name, n, got, selections, expected, referenceSelections)
				}
				for i := range x {
					if !allNear(x[i], reference[i], c.tolerance) {
						t.Fatalf("%s of %d: slice %d is %v, expected %v", c.name, n, i, x[i], reference[i])
					}
				}
				if slices.ContainsFunc(intact[:], func(ok func() bool) bool { return !ok() }) {
					t.Fatalf("%s of %d wrote outside a slice", c.name, n)
				}
			}
		}
	})
}

func TestShortSlicePanics(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		for _, c := range vectorCases() {
			for short := 1; short < c.slices; short++ {
				var x [5][]float32
				for i := range x {
					x[i] = make([]float32, 40)
				}
				x[short] = x[short][:39]
				if !panics(func() { c.call(x, make([]int32, 40)) }) {
					t.Errorf("%s took a short slice %d", c.name, short)
				}
			}
		}
		y, table := make([]float32, 40), make([]float32, 100)
		for _, row := range []int32{-1, 61} {
			if !panics(func() { Combine(y, table, []int32{0, row}, y) }) {
				t.Errorf("Combine took row %d", row)
			}
		}
	})
}

func TestKnownValues(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		check := func(name string, f func(dst, x []float32), x, expected []float32) {
			got := make([]float32, len(x))
			f(got, x)
			if !allNear(got, expected, 0) {
				t.Errorf("%s(%v) = %v, expected %v", name, x, got, expected)
			}
		}
		check("Exp", Exp, []float32{0, -40.01, -inf, 88.8, 1e30, inf, nan}, []float32{1, 0, 0, inf, inf, inf, nan})
		check("Log", Log, []float32{1, 0, 1e-40, -1, -inf, inf, nan}, []float32{0, -inf, -inf, nan, nan, inf, nan})
		check("RoundPow2", func(dst, x []float32) { RoundPow2(dst, x, 4, 0.5) },
			[]float32{0, 0.24, 0.25, -0.74, 0.75, 1.49, -1.5, 5, 100, -inf, nan},
			[]float32{0, 0, 0.5, -0.5, 1, 1, -2, 4, 4, -4, nan})
		check("PiecewiseLog", func(dst, x []float32) { PiecewiseLog(dst, x, 2, 5) }, []float32{0, 0.25, -1.5, 2.5, -100, inf}, []float32{0, 0.5, -2, 2.5, -5, 5})
		check("Ramp", func(dst, x []float32) { Ramp(dst, x, 2, 1, 0, 4) }, []float32{-1, 1, 2, inf, nan}, []float32{0, 3, 4, 4, nan})
		for i := range 70 {
			x := slices.Repeat([]float32{-inf}, 70)
			x[i] = nan
			if got := MaxAbs(x); got == got {
				t.Fatalf("MaxAbs missed a NaN at %d", i)
			}
		}

		w, m, v := []float32{1, 1}, []float32{0, 1e-25}, []float32{0, 1e-30}
		Adam(w, m, v, []float32{-4, 1e-20}, &AdamStep{Beta1: 0.5, Beta2: 0.75, Rate: 0.25, Keep: 0.5}, 1)
		if got, expected := fmt.Sprint(w, m, v), "[0.75 0.5] [-2 0] [4 1e-30]"; got != expected {
			t.Errorf("Adam gave %s, expected %s", got, expected)
		}
	})
}

func TestSweepsAreTheSameOnAnyThreads(t *testing.T) {
	var results [2][3][]float32
	for threads := range results {
		r, x := newRand(), &results[threads]
		for i := range x {
			x[i], _ = guarded(r, 3*minPartWeights+5, r.Float32)
		}
		Adam(x[0], x[1], x[2], slices.Clone(x[0]), &AdamStep{0.9, 0.99, 0.01, 1e-8, 0.999}, threads)
		x[0][len(x[0])-1] = -7
		if top := MaxAbsWeight(x[0], threads); top != 7 {
			t.Errorf("the largest weight is %v on %d threads", top, threads)
		}
		RoundWeights(x[1], x[0], 1, 1.0/64, threads)
	}
	if !reflect.DeepEqual(results[0], results[1]) {
		t.Error("one thread and all threads differ")
	}
}

func TestExpAndLogAreAccurate(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		x := make([]float32, 20000)
		for i := range x {
			x[i] = -40 + 128.7*float32(i)/float32(len(x))
		}
		y, back := make([]float32, len(x)), make([]float32, len(x))
		Exp(y, x)
		Log(back, y)
		for i := range x {
			if expected := math.Exp(float64(x[i])); !(math.Abs(float64(y[i])/expected-1) < 2e-7) {
				t.Fatalf("Exp(%v) = %v, expected %v", x[i], y[i], expected)
			}
			if expected := math.Log(float64(y[i])); !(math.Abs(float64(back[i])-expected) <= 3e-7*math.Abs(expected)) {
				t.Fatalf("Log(%v) = %v, expected %v", y[i], back[i], expected)
			}
		}
	})
}

func TestSumsOfRows(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		r := newRand()
		for n := range 300 {
			y, intact := guarded(r, n, oftenTied(r))
			table, _ := guarded(r, n+50, oftenTied(r))
			rows, _ := guarded(r, n%5, func() int32 { return r.Int32N(51) })
			d, _ := guarded(r, len(rows), oftenTied(r))
			expected := slices.Clone(y)
			combineGo(expected, table, rows, d)
			if Combine(y, table, rows, d); !allNear(y, expected, 1e-5) || !intact() {
				t.Fatalf("Combine of %d values, %d rows: got %v, expected %v", n, len(rows), y, expected)
			}
		}
	})
}

func BenchmarkRoutines(b *testing.B) {
	for _, c := range vectorCases() {
		var x [5][]float32
		for i := range x {
			x[i] = slices.Repeat([]float32{1}, 128)
		}
		selections := make([]int32, 128)
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				c.call(x, selections)
			}
		})
	}
}
