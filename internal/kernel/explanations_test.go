package kernel

import (
	"slices"
	"testing"
)

func TestExplanationRoutinesMatchTheirReferences(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		r := newRand()
		draw := func() float64 { return float64(r.IntN(9) - 4) } // sums are exact, and ties are frequent
		for n := range 70 {
			a, _ := guarded(r, n, draw)
			b, _ := guarded(r, n, draw)
			y, isIntact := guarded(r, n, draw)
			expected := make([]float64, n)
			blendFloat64Go(expected, a, b, 0.5, -3)
			if BlendFloat64(y, a, b, 0.5, -3); !slices.Equal(y, expected) || !isIntact() {
				t.Fatalf("BlendFloat64 of %d values = %v, expected %v", n, y, expected)
			}
			if got, expected := DotFloat64(a, b), dotFloat64Go(a, b); got != expected {
				t.Fatalf("DotFloat64 of %d values = %v, expected %v", n, got, expected)
			}

			const rowCount = 3
			table, isTableIntact := guarded(r, rowCount*(n+2)-2, draw)
			factors, _ := guarded(r, rowCount, draw)
			starts := []int32{int32(len(table) - n), 0, 1}[:n%4]
			addRowsFloat64Go(expected, table, starts, factors)
			if AddRowsFloat64(y, table, starts, factors); !slices.Equal(y, expected) || !isIntact() {
				t.Fatalf("AddRowsFloat64 of %d values = %v, expected %v", n, y, expected)
			}
			expected = slices.Clone(table)
			addOuterFloat64Go(expected, a, factors, n+2)
			if AddOuterFloat64(table, n+2, factors, a); !slices.Equal(table, expected) || !isTableIntact() {
				t.Fatalf("AddOuterFloat64 of %d values = %v, expected %v", n, table, expected)
			}
			marks := make([]uint64, 1+n%3)
			marked, _ := guarded(r, len(marks)*MarkLength, draw)
			MarkPositive(marks, marked)
			for i, x := range marked {
				if isMarked := marks[i/MarkLength]>>(i%MarkLength)&1 == 1; isMarked != (x > 0) {
					t.Fatalf("MarkPositive gives %v for %v at the index %d", isMarked, x, i)
				}
			}

			op, rows, pairCount := []Op{Min, Max}[n%2], n%5, PairMaskLength*(1+n%3)
			x, _ := guarded(r, 2*rows*pairCount, draw)
			weights, _ := guarded(r, 2*pairCount, draw)
			y, isIntact = guarded(r, rows*pairCount, draw)
			masks, areMasksIntact := guarded(r, len(y)/PairMaskLength, r.Int32)
			expected, expectedMasks := slices.Clone(y), slices.Clone(masks)
			selectPairsGo(op, expected, expectedMasks, x, weights, rows, pairCount)
			if SelectPairs(op, y, masks, x, weights); !slices.Equal(y, expected) || !slices.Equal(masks, expectedMasks) || !isIntact() || !areMasksIntact() {
				t.Fatalf("SelectPairs of %d×%d = %v, %v; expected %v, %v", rows, pairCount, y, masks, expected, expectedMasks)
			}
		}
	})
}
