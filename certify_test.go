package mmp_test

import (
	"math"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/verify"
)

// newRectifierModel predicts offset + max(2x − 2, 0), with x clamped to 2 ± radius.
func newRectifierModel(offset, radius float64) *mmp.Model {
	return &mmp.Model{
		Schema:  &data.Schema{Fields: []data.Field{{Name: "x", Typical: 2, Min: -2, Max: 6, Radius: radius}}},
		Network: &nn.Network{Operators: nn.ReLU(nn.Dense(nn.Linear, 1, 1, []float32{2}), []float32{-2})},
		Target:  data.Target{Name: "y", Offset: offset},
	}
}

// assertBounds certifies each x to within 1, and compares the bounds with the predictions at
// x ± 1. Those of the float model, minus the offset, must be the expected ones.
func assertBounds(t *testing.T, m *mmp.Model, expected map[float64][2]float64) {
	bothArithmetics(t, m, func(t *testing.T, m *mmp.Model) {
		for x := range expected {
			predictions, err := m.PredictTable(data.NewTable(data.Numbers("x", []float64{x - 1, x + 1})))
			if err != nil {
				t.Fatal(err)
			}
			bounds := [2]float64{predictions.At(0).Value - m.Target.Offset, predictions.At(1).Value - m.Target.Offset}
			if bounds != expected[x] {
				t.Errorf("x = %v: predictions %v, expected %v", x, bounds, expected[x])
			}
			certificates, err := m.Certify(data.NewTable(data.Numbers("x", []float64{x})), verify.Eps{Amounts: map[string]float64{"x": 1}})
			if err != nil {
				t.Fatal(err)
			}
			low, high := certificates[0].Low-m.Target.Offset, certificates[0].High-m.Target.Offset
			if low < 0 || low > bounds[0] || high < bounds[1] || high-low > bounds[1]-bounds[0]+1e-3 {
				t.Errorf("x = %v: bounds [%v, %v], expected %v", x, low, high, bounds)
			}
		}
	})
}

func TestCertificatesIncludeTheTargetOffset(t *testing.T) {
	for _, offset := range []float64{0, 1.6e9} {
		assertBounds(t, newRectifierModel(offset, 0), map[float64][2]float64{-1: {0, 0}, 1: {0, 2}, 4: {4, 8}})
	}
}

func TestCertificatesOfAClampedInput(t *testing.T) {
	assertBounds(t, newRectifierModel(1.6e9, 4), map[float64][2]float64{5.5: {7, 10}, 20: {10, 10}, 1e30: {10, 10}})

	// The margin 2x − 2 stays positive down to x = 1, however far above the clamp the row is.
	classifier := newRectifierModel(0, 4)
	classifier.Target.Classes = []string{"no", "yes"}
	bothArithmetics(t, classifier, func(t *testing.T, m *mmp.Model) {
		radii, err := m.Radii(data.NewTable(data.Numbers("x", []float64{1001})), verify.Eps{Amounts: map[string]float64{"x": 1}})
		if err != nil || radii[0] > 1000 || math.Abs(radii[0]-1000) > 3 {
			t.Errorf("radii %v, error %v, expected 1000", radii, err)
		}
	})
}
