package mmp_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

func TestASavedModelTakesRawCounts(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(1, 1)), make([][]float64, 400)
	for i := range rows {
		count := float64(random.IntN(32))
		rows[i] = []float64{count, random.Float64(), min(math.Floor(count/16), 1)}
	}
	options := &mmp.FitOptions{Plan: &train.Plan{Recipes: []train.Recipe{{Segments: 1, Layers: "linear:8,max/2,linear", Steps: 200, Batch: 64, Rate: 0.02}}}}
	var file bytes.Buffer
	must(must(mmp.Fit(t.Context(), data.FromRows([]string{"count", "level", "y"}, rows), "y", options)).WriteTo(&file))
	m := must(mmp.Read(&file))
	for _, bits := range testmodel.ActivationBits {
		m := m.WithNetwork(m.Network)
		m.ActivationBits = bits
		program, out := must(m.Integer()).Program(), make([]int32, 1)
		if program.Inputs[0].Exponent != 0 || program.Inputs[1].Exponent < 16 {
			t.Fatalf("%d bits: the inputs are %+v", bits, program.Inputs)
		}
		for _, count := range []int32{-1e6, 0, 10, 22, 31, 512, 1023, 1e6} {
			program.Run(out, []int32{count, program.Inputs[1].Quantize(0.5)})
			if expected := must(m.Predict([]float64{float64(count), 0.5})).Class; (out[0] > 0) != (expected == 1) {
				t.Errorf("%d bits: count %d has the score %d, expected class %d", bits, count, out[0], expected)
			}
		}
	}
}

func TestAFractionalEpsReachesTheCountsThatItRoundsTo(t *testing.T) {
	// The class changes from a debt of 16 to one of 17.
	m, table := loanModel(), loanTable([]float64{18, 17.4, 16}, []float64{32, 32, 32})
	m.Schema.Fields[0].IsInteger = true
	for _, bits := range testmodel.ActivationBits {
		m.ActivationBits = bits
		for amount, expected := range map[float64][3]bool{0.4: {true, true, true}, 0.8: {true, true, false}, 1.4: {true, false, false}, 1.6: {}} {
			for row, c := range must(must(m.Integer()).Certify(table, verify.Eps{Amounts: map[string]float64{"debt": amount}})) {
				if c.Certified != expected[row] {
					t.Errorf("%d bits, eps %v: row %d has %+v", bits, amount, row, c)
				}
			}
		}
	}
}
