package verify

import (
	"time"

	"github.com/mmp/mmp/internal/interval"
	"github.com/mmp/mmp/nn"
)

// EstimateCost returns the approximate time that a [Prover] takes on a box in which every input
// varies: for its intervals, and for the affine forms that it tries if those prove too little.
// The estimate depends only on net, and is fitted to one core of an AMD EPYC with AVX2.
func EstimateCost(net *nn.Network) (intervals, forms time.Duration) {
	isConvolutional := net.IsConvolutional()
	if !isConvolutional || net.FlattensWithin(maxFlattenedEntries) {
		forms = estimateFormsCost(net)
	}
	if isConvolutional {
		_, rest := interval.SplitWindows(net)
		forms += estimateFormsCost(rest)
	}
	return time.Duration(6*net.CountUnits() + net.Count().SumOperations()/16), forms
}

func estimateFormsCost(net *nn.Network) time.Duration {
	if net.Inputs() > maxVaryingInputs {
		return 0
	}
	return 5 * time.Duration(net.CountUnits()) * time.Duration(net.Inputs())
}
