package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestIntegerRoutinesMatchTheirReferences(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		r := newRand()
		draw := func() int32 { return int32(r.Uint32()) >> r.IntN(32) }
		for n := 1; n < 300; n += 1 + n/40 {
			x, _ := guarded(r, n+20, draw)
			op, shift, w := Op(n%3), r.IntN(32), draw()
			for name, call := range map[string]func(y []int32){
				"ShiftRight":    func(y []int32) { ShiftRight(y, x, shift) },
				"FoldShifted":   func(y []int32) { FoldShifted(op, y, x, shift, w) },
				"ReduceShifted": func(y []int32) { y[0] = ReduceShifted(op, y, shift) },
			} {
				r = rand.New(rand.NewPCG(uint64(n), 1)) // the same values in any order of the map
				y, isIntact := guarded(r, n, draw)
				expected := slices.Clone(y)
				onReference(func() { call(expected) })
				if call(y); !slices.Equal(y, expected) || !isIntact() {
					t.Fatalf("%s of %d with %v: got %v, expected %v", name, n, op, y, expected)
				}
			}
		}
	})
}

func TestSumShiftColumnsComputesItsDefinition(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		r := newRand()
		for columnCount := range 40 {
			x, _ := guarded(r, 7, func() int32 { return drawInteger(r) })
			columns, leftShift := make([]ShiftColumn, columnCount), r.IntN(4)
			actual, expected := [ShiftColumnLength]int32{1}, [ShiftColumnLength]int32{}
			for i := range columns {
				columns[i].Input = r.Int32N(7)
				for output := range expected {
					if sign, rightShift := r.Int32N(3)-1, r.IntN(32); sign != 0 {
						columns[i].SetTerm(output, rightShift, sign < 0)
						expected[output] += sign * (x[columns[i].Input] << leftShift >> rightShift)
					}
				}
			}
			if SumShiftColumns(&actual, x, columns, leftShift); actual != expected {
				t.Fatalf("%d columns: got %v, expected %v", columnCount, actual, expected)
			}
			for _, input := range []int32{-1, 7} {
				if !panics(func() { SumShiftColumns(&actual, x, append(columns, ShiftColumn{Input: input}), 0) }) {
					t.Fatalf("input %d of 7: expected a panic", input)
				}
			}
		}
	})
}

func TestRoundToIntegersMatchesMathRound(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		r := newRand()
		draw := func() float64 {
			tie := float64(drawInteger(r)>>r.IntN(32)) + 0.5
			values := []float64{tie, math.Nextafter(tie, 0), r.NormFloat64() * 100, math.MaxInt32 - 0.5, math.MaxInt32 + 0.5, 1e300, math.Inf(1), math.NaN(), 0}
			return values[r.IntN(len(values))] * float64(2*r.IntN(2)-1)
		}
		for n := range 200 {
			x, _ := guarded(r, n%50, draw)
			y, isIntact := guarded(r, n%50, r.Int32)
			offset, exponent := float64(n/100*3), n/100*(r.IntN(9)-4)
			RoundToIntegers(y, x, offset, math.Ldexp(1, exponent))
			for i, value := range x {
				expected := int32(math.MinInt32)
				if !math.IsNaN(value) {
					expected = int32(min(max(math.Round(math.Ldexp(value-offset, exponent)), -math.MaxInt32), math.MaxInt32))
				}
				if y[i] != expected || !isIntact() {
					t.Fatalf("(%v − %v)·2^%d: got %d, expected %d", value, offset, exponent, y[i], expected)
				}
			}
		}
	})
}
