package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// newSmallClassifier returns a random network of 8 integer inputs and 4 classes. It has the kinds of
// logic and the word widths of a trained one with 8-bit activations, but only 114 weights.
func newSmallClassifier() *mmp.Model {
	random := rand.New(rand.NewPCG(1, 2))
	drawWeights := func(count int) []float32 {
		weights := make([]float32, count)
		for i := range weights {
			weights[i] = float32(math.Ldexp(float64(1-2*random.IntN(2)), -random.IntN(4)))
		}
		return weights
	}
	schema := &data.Schema{}
	for j := range 8 {
		schema.Fields = append(schema.Fields, data.Field{Name: fmt.Sprint("x", j), IsInteger: true, Max: 100, Typical: 40, Offset: 40, Shift: -5})
	}
	return &mmp.Model{
		Schema: schema, Target: data.Target{Name: "y", Classes: []string{"a", "b", "c", "d"}}, ActivationBits: 8,
		Network: &nn.Network{Operators: []nn.Operator{
			nn.Dense(nn.Linear, 8, 10, drawWeights(80)), nn.Grouped(nn.MaxPlus, 10, 5, 5, drawWeights(10)),
			nn.Dense(nn.Linear, 5, 4, drawWeights(20)), nn.NewBias(drawWeights(4)),
		}},
	}
}

func TestPipelineClosesTiming(t *testing.T) {
	for _, tool := range []string{"yosys", "nextpnr-ice40"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("%s is not installed", tool)
		}
	}
	r, err := measurePipeline(t.Context(), newSmallClassifier(), t.TempDir(), settings{InputBits: 32, MHz: 60, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%+v", r)
	if r.mhz < 60 {
		t.Errorf("the design reaches %.1f MHz, expected at least 60", r.mhz)
	}
	// Far fewer would mean that synthesis removed part of the network.
	if r.lutCount < 800 || r.lutCount > 1800 {
		t.Errorf("the design has %d LUT4, expected 800 to 1800", r.lutCount)
	}
}
