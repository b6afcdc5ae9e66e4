package fixed_test

import (
	"math"
	"slices"
	"testing"

	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/testmodel"
)

func TestRunRowsMatchesRun(t *testing.T) {
	forEachModelOrSignal(t, 1, func(t *testing.T, m *testmodel.Model, p *fixed.Program) {
		for _, rowCount := range []int{0, 67} {
			var in, expected []int32
			for _, row := range m.Extremes(rowCount) {
				in, expected = append(in, row...), append(expected, runProgram(p, row)...)
			}
			actual := make([]int32, len(expected))
			if p.RunRows(actual, in); !slices.Equal(actual, expected) {
				t.Errorf("%d rows: got %v, expected %v", rowCount, actual, expected)
			}
		}
	})
}

func TestQuantizeColumnTakesAnyExponent(t *testing.T) {
	expected := []int32{0, 3, -3, 2, fixed.Missing, math.MaxInt32, -math.MaxInt32, 1, 0}
	for _, exponent := range []int{-1020, -7, 0, 1023, 1024, 1060} {
		input, actual := fixed.Input{Exponent: exponent}, make([]int32, len(expected))
		var raw []float64
		for _, x := range []float64{0, 2.5, -2.5, 2.25, math.NaN(), 1 << 40, -1 << 40, 0.5, 0.25} {
			raw = append(raw, math.Ldexp(x, -exponent))
		}
		if input.QuantizeColumn(actual, raw); !slices.Equal(actual, expected) {
			t.Errorf("exponent %d: got %v, expected %v", exponent, actual, expected)
		}
	}
}
