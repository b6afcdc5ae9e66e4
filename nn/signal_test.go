package nn_test

import (
	"math"
	"testing"

	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
)

func TestSignalOperatorsEqualTheirLayers(t *testing.T) {
	for _, family := range testmodel.SignalFamilies {
		t.Run(family.Name, func(t *testing.T) {
			m := family.New(1)
			if err := m.Validate(); err != nil {
				t.Fatal(err)
			}
			flat := nn.Chain(m.Flatten()...)
			if count := flat.Count().Multiplications; count != 0 {
				t.Errorf("%d multiplications, expected 0", count)
			}
			for _, row := range m.Rows(10) {
				expected := flat.Apply(m.Code(row))
				for k, y := range m.Apply(m.Code(row)) {
					if math.Abs(float64(y-expected[k])) > 1e-4*(1+math.Abs(float64(y))) {
						t.Fatalf("output %d is %v, expected %v", k, y, expected[k])
					}
				}
			}
		})
	}
}
