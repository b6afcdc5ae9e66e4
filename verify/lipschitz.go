package verify

import (
	"math"
	"slices"

	"github.com/mmp/mmp/nn"
)

// ComputeLipschitzConstants returns for each output a K such that, rounding aside,
// the output changes by at most K·ε when no input changes by more than ε. Only
// linear layers can raise K, so a Type II network has that of its steepest
// linear unit.
//
// K is valid everywhere. Around a given row, the bounds of a [Prover]
// are never wider than K·ε, again rounding aside, and are often far narrower.
func ComputeLipschitzConstants(net *nn.Network) []float64 {
	return propagateConstants(listSteps(net.Operators...), slices.Repeat([]float64{1}, net.Inputs()))
}

// propagateConstants returns the Lipschitz constants of the outputs of steps, from those of their inputs.
func propagateConstants(steps []step, x []float64) []float64 {
	for _, s := range steps {
		y := make([]float64, s.outputs)
		for branch, outputs := range s.listBranches {
			copy(y[outputs.Start:], propagateConstants(branch, x))
		}
		for u := range s.listUnits {
			indexes, weights := getRow(s.layer, u.row)
			for entry, j := range indexes {
				if constant := x[u.origin+int(j)]; s.layer.Kind == nn.Linear {
					y[u.output] += math.Abs(float64(weights[entry])) * constant
				} else {
					y[u.output] = max(y[u.output], constant)
				}
			}
		}
		x = y
	}
	return x
}
