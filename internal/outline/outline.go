// Package outline lists the operators of a network for a reader.
package outline

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/mmp/mmp/nn"
)

// A Row describes an operator, or a whole member of an ensemble.
type Row struct {
	Path            string // as in [nn.Network.All]
	Description     string
	Inputs, Outputs nn.Shape
	nn.Counts
}

// ListRows returns a row for each operator of n. A convolutional member of an ensemble takes
// only one row if an earlier member has operators of the same types.
func ListRows(n *nn.Network) []Row { return appendRows(nil, "", n) }

func appendRows(rows []Row, prefix string, n *nn.Network) []Row {
	for i, op := range n.Operators {
		path := fmt.Sprint(prefix, i)
		rows = append(rows, newRow(path, op.String(), nn.Chain(op)))
		e, _ := op.(*nn.Ensemble)
		for k := 0; e != nil && k < len(e.Members); k++ {
			member := e.Members[k]
			first := slices.IndexFunc(e.Members, func(other *nn.Network) bool {
				return slices.EqualFunc(member.Operators, other.Operators, hasSameType)
			})
			if memberPath := fmt.Sprint(path, ".", k); first < k && member.IsConvolutional() {
				rows = append(rows, newRow(memberPath, fmt.Sprintf("member with the structure of %s.%d", path, first), member))
			} else {
				rows = appendRows(rows, memberPath+".", member)
			}
		}
	}
	return rows
}

func newRow(path, description string, n *nn.Network) Row {
	return Row{path, description, n.Operators[0].InputShape(), n.Operators[len(n.Operators)-1].OutputShape(), n.Count()}
}

func hasSameType(a, b nn.Operator) bool { return reflect.TypeOf(a) == reflect.TypeOf(b) }
