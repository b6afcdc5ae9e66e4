package nn_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// At any temperature T, log-sum-exp stays within T·log n of the exact layer, and
// the gradients of an output's inputs add up to its own.
func TestLogSumExpAtEveryTemperature(t *testing.T) {
	const inputs, outputs, rows = 9, 5, 7
	forEachSeed(t, 300, func(r *rand.Rand) {
		l := nn.Dense(nn.MinPlus+nn.Kind(r.IntN(2)), inputs, outputs, drawEighths(r, inputs*outputs))
		x, dy, dx := drawEighths(r, inputs*rows), drawEighths(r, outputs*rows), make([]float32, inputs*rows)
		hard, soft := nn.NewPass(nn.Chain(l)), nn.NewPass(nn.Chain(l))
		soft.Temperature = float32(math.Pow(10, -3*r.Float64()))
		expected, bound := hard.Forward(nn.FromColumns(inputs, x)).ColumnMajor(), nn.DequantizationGap(float64(soft.Temperature), inputs)
		for index, y := range soft.Forward(nn.FromColumns(inputs, x)).ColumnMajor() {
			gap := float64(y - expected[index])
			if l.Kind == nn.MinPlus {
				gap = -gap
			}
			if !(gap > -1e-4 && gap < bound+1e-4) {
				t.Errorf("at T = %v the soft %v is %v, and the hard one %v", soft.Temperature, l.Kind, y, expected[index])
			}
		}
		soft.Backward(nn.FromColumns(inputs, dx), nn.FromColumns(outputs, dy))
		for _, gradient := range [][]float32{dx, soft.Gradient(0)} {
			if got, expected := kernel.Total(gradient), kernel.Total(dy); !(math.Abs(float64(got-expected)) < 1e-3) {
				t.Errorf("at T = %v the gradients add up to %v, expected %v", soft.Temperature, got, expected)
			}
		}
	})
}
