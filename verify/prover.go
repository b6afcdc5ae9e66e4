package verify

import (
	"fmt"

	"github.com/mmp/mmp/nn"
)

// A Prover bounds the outputs of one network over boxes of inputs. The bounds are valid
// for an [nn.Predictor] on any CPU, rounding included. They are also valid for Apply: of a
// convolutional network itself, and of [nn.Network.Expand] of any other.
// The network must not change while the Prover is in use, and a Prover is
// not safe for concurrent use.
//
// Its methods take any number of boxes: lo and hi hold a row of lower and a row of
// upper bounds on the inputs for each.
type Prover struct {
	inputs int
	method interface {
		computeBounds(lo, hi []float32) (lower, upper []float32)
		verifyClasses(lo, hi []float32, classes []int) []bool
	}
}

// NewProver returns a Prover for net.
func NewProver(net *nn.Network) *Prover {
	if net.IsConvolutional() {
		return &Prover{net.Inputs(), newWindowProver(net)}
	}
	return &Prover{net.Inputs(), newFlatProver(net)}
}

// ComputeBounds returns, for each box, a row of lower and a row of upper bounds on the
// outputs. Where a sum could overflow they are −∞ and +∞.
func (p *Prover) ComputeBounds(lo, hi []float32) (lower, upper []float32) {
	checkBoxes(lo, hi, p.inputs)
	return p.method.computeBounds(lo, hi)
}

// VerifyClasses reports, for each box, whether the output of its class is proved to be
// greater than all others throughout it. A network with a single output has two
// classes: 1 where the output is positive, and 0 where it is negative.
func (p *Prover) VerifyClasses(lo, hi []float32, classes []int) []bool {
	checkBoxes(lo, hi, p.inputs)
	checkClassCount(classes, len(lo)/p.inputs)
	return p.method.verifyClasses(lo, hi, classes)
}

func checkClassCount(classes []int, boxCount int) {
	if len(classes) != boxCount {
		panic(fmt.Sprintf("verify: %d classes for %d boxes", len(classes), boxCount))
	}
}

func checkBoxes[T float32 | int32](lo, hi []T, inputs int) {
	if len(lo) != len(hi) || len(lo)%inputs != 0 {
		panic(fmt.Sprintf("verify: lo and hi must have the same length, a multiple of %d inputs, got %d and %d", inputs, len(lo), len(hi)))
	}
	for i := range lo {
		if !(lo[i] <= hi[i]) {
			panic(fmt.Sprintf("verify: input %d of box %d must have lo <= hi, got %v and %v", i%inputs, i/inputs, lo[i], hi[i]))
		}
	}
}
