package onnx

import (
	"math/rand/v2"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// ClassShifts apply to the probabilities, before the temperature, and not to the scores or the label.
func TestClassShiftsMatchRuntime(t *testing.T) {
	models := map[string]*mmp.Model{}
	for name, shifts := range map[string][]float64{"two_classes": {0, -3}, "three_classes": {4, 0, -2.5}} {
		random := rand.New(rand.NewPCG(1, 2))
		models[name] = &mmp.Model{
			Schema:      plainSchema(4),
			Network:     &nn.Network{Operators: []nn.Operator{randomGrouped(random, nn.Linear, 4, len(shifts), 1)}},
			Target:      data.Target{Name: "y", Classes: []string{"a", "b", "c"}[:len(shifts)]},
			Temperature: 2.5, ClassShifts: shifts,
		}
	}
	assertRuntimeMatches(t, models)
}
