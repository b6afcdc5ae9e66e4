package metrics

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRadixSortMatchesStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	special := []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), 5e-324, -5e-324, 1, -1}
	for rowCount := range 200 {
		scores, expected := make([]float64, rowCount), make([]int32, rowCount)
		for row := range scores {
			x := random.NormFloat64()
			choices := []float64{float64(float32(x)), math.Round(x), x, special[random.IntN(len(special))]}
			scores[row], expected[row] = choices[random.IntN(1+rowCount%len(choices))], int32(row)
		}
		slices.SortStableFunc(expected, func(a, b int32) int { return cmp.Compare(scores[b], scores[a]) })
		if actual := sortByFallingScore(scores); !slices.Equal(actual, expected) {
			t.Fatalf("%v: got %v, expected %v", scores, actual, expected)
		}
	}
}
