package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

const testRowCount = 6

func drawInteger(r *rand.Rand) int32 { return int32(r.Uint32()) >> (r.IntN(2) * r.IntN(32)) }

// assertRowsMatchReference runs lists on tables of testRowCount adjacent rows of n elements.
func assertRowsMatchReference(t *testing.T, drawList func(r *rand.Rand, n int) (run func(table, minus []int32))) {
	onEachPath(t, func(t *testing.T) {
		r := newRand()
		for n := 1; n < 300; n += 1 + n/40 {
			table, isIntact := guarded(r, testRowCount*n, func() int32 { return drawInteger(r) })
			minus, _ := guarded(r, testRowCount*n, func() int32 { return drawInteger(r) })
			run, expected := drawList(r, n), slices.Clone(table)
			onReference(func() { run(expected, minus) })
			if run(table, minus); !slices.Equal(table, expected) || !isIntact() {
				t.Fatalf("rows of %d: got %v, expected %v", n, table, expected)
			}
		}
	})
}

func TestClampListMatchesItsReference(t *testing.T) {
	assertRowsMatchReference(t, func(r *rand.Rand, n int) func(table, minus []int32) {
		list := new(ClampList)
		for range 4 {
			terms := make([]ClampTerm, r.IntN(5))
			for i := range terms {
				a, b := drawInteger(r), drawInteger(r)
				terms[i] = ClampTerm{r.IntN(testRowCount) * n, min(a, b), max(a, b), drawInteger(r), r.Int32N(2) * r.Int32N(32), drawInteger(r)}
			}
			list.Append(r.IntN(testRowCount)*n, drawInteger(r), drawInteger(r), terms)
		}
		return func(table, _ []int32) { list.Run(table, n) }
	})
}

func drawTermWeight(r *rand.Rand, kind TermKind) (weight int32) {
	switch kind {
	case ShiftTerms:
		return r.Int32N(32)
	case QuadTerms:
		for range 4 {
			weight = weight<<8 | (r.Int32N(2*MaxQuadWeight+1)-MaxQuadWeight)&0xff
		}
		return weight
	}
	return drawInteger(r)
}

func TestReductionListMatchesItsReference(t *testing.T) {
	for kind := range MaxTerms + 1 {
		assertRowsMatchReference(t, func(r *rand.Rand, n int) func(table, minus []int32) {
			list := NewReductionList(kind)
			for range 4 {
				terms := make([]Term, r.IntN(5))
				for i := range terms {
					terms[i] = Term{r.IntN(testRowCount) * n, drawTermWeight(r, kind), r.IntN(2) == 0}
				}
				a, b := drawInteger(r), drawInteger(r)
				list.Append(Reduction{
					Output: r.IntN(testRowCount) * n, Terms: terms, Offsets: [2]int16{int16(a), int16(b)}, Scale: int16(r.Uint32()),
					Resumes: r.IntN(2) == 0, Partial: r.IntN(testRowCount) * n, Initial: drawInteger(r),
					IsClamped: r.IntN(2) == 0, Lo: min(a, b), Hi: max(a, b), KeepsMaximum: r.IntN(2) == 0,
				})
			}
			return func(table, minus []int32) { list.Run(table, minus, n) }
		})
	}
}

func TestListsPanicOnARowOutsideTheTable(t *testing.T) {
	table, longTable := make([]int32, 40), make([]int32, 100)
	reduce := func(r Reduction, table, minus []int32) {
		list := NewReductionList(ShiftTerms)
		list.Append(r)
		list.Run(table, minus, 32)
	}
	clamp := func(output int, term ClampTerm) {
		list := new(ClampList)
		list.Append(output, 0, 0, []ClampTerm{term})
		list.Run(table, 32)
	}
	for name, call := range map[string]func(start int){
		"Output":        func(start int) { reduce(Reduction{Output: start}, table, longTable) },
		"Partial":       func(start int) { reduce(Reduction{Resumes: true, Partial: start}, table, longTable) },
		"negative term": func(start int) { reduce(Reduction{Terms: []Term{{Row: start, IsNegative: true}}}, longTable, table) },
		"clamp output":  func(start int) { clamp(start, ClampTerm{}) },
		"clamp term":    func(start int) { clamp(0, ClampTerm{Row: start}) },
	} {
		for _, start := range []int{-1, 8, 9} {
			if actual, expected := panics(func() { call(start) }), start != 8; actual != expected {
				t.Errorf("%s at %d: panics is %v, expected %v", name, start, actual, expected)
			}
		}
	}
}
