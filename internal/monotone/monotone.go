// Package monotone carries trends forward through layers, for the constraints of training.
package monotone

import (
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/verify"
)

// Propagate returns the trends of the last operator's outputs, given those of the first one's inputs.
func Propagate(trends []verify.Trend, operators ...nn.Operator) []verify.Trend {
	for _, l := range nn.Chain(operators...).Flatten() {
		outputs := make([]verify.Trend, l.Outputs)
		for i := range outputs {
			for j, w := range l.Entries(i) {
				if l.Kind != nn.Linear {
					w = 1 // a tropical weight is only added
				}
				outputs[i] |= trends[j].Times(w)
			}
		}
		trends = outputs
	}
	return trends
}
