package verify

import (
	"slices"

	"github.com/mmp/mmp/nn"
)

// A Trend says which ways a value can move as an input rises. It is a set of
// two bits, so the trend of a sum, a min or a max is the union of its terms'.
type Trend uint8

// The four trends. Increasing and Decreasing allow flat stretches.
const (
	Constant   Trend                     = iota // does not depend on the input
	Increasing                                  // never falls
	Decreasing                                  // never rises
	Unknown    = Increasing | Decreasing        // the weights prove neither
)

// String returns the trend's name in lower case.
func (t Trend) String() string {
	return [...]string{"constant", "increasing", "decreasing", "unknown"}[t&Unknown]
}

// MarshalText returns the trend's name.
func (t Trend) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// Times returns the trend of w times a value whose trend is t.
func (t Trend) Times(w float32) Trend {
	switch {
	case w > 0:
		return t
	case w < 0:
		return t&Increasing<<1 | t&Decreasing>>1
	}
	return Constant
}

// Within reports whether a value of trend t keeps the promise of trend u.
func (t Trend) Within(u Trend) bool { return t&^u == 0 }

// Trends returns the trend of one output in each input, the others being held
// at any values. An output is Increasing in an input if the linear weights
// along every path between them have a positive product. Rounding never
// reverses an order, so the answer holds in floats and in integers too.
func Trends(net *nn.Network, output int) []Trend {
	trends := make([]Trend, net.Outputs())
	trends[output] = Increasing
	return propagateTrends(listSteps(net.Operators...), trends)
}

// propagateTrends returns the output's trend in each input of steps, from its trend in each of their outputs.
func propagateTrends(steps []step, trends []Trend) []Trend {
	for _, s := range slices.Backward(steps) {
		below := make([]Trend, s.inputs)
		for branch, outputs := range s.listBranches {
			for j, t := range propagateTrends(branch, trends[outputs.Start:outputs.End]) {
				below[j] |= t
			}
		}
		for u := range s.listUnits {
			indexes, weights := getRow(s.layer, u.row)
			for entry, j := range indexes {
				t := trends[u.output]
				if s.layer.Kind == nn.Linear { // a tropical weight is only added
					t = t.Times(weights[entry])
				}
				below[u.origin+int(j)] |= t
			}
		}
		trends = below
	}
	return trends
}
