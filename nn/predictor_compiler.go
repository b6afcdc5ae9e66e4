package nn

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// A planCompiler adds the steps of a network to a [kernel.Plan].
//
// It represents each value of the network by a [Segment] whose Input is a column of the plan. So copies,
// scales, biases and clamps add no step until a reader needs them in a column of their own, and a linear layer
// never does if it can fold them into its weights or read them as a chain.
type planCompiler struct {
	plan    *kernel.Plan
	columns map[Segment]int     // of the values that have been materialized
	chains  map[Segment][]chain // by their first segment
}

// getColumnValue returns the value that equals a column.
func getColumnValue(column int) Segment { return Unclamped(column, 1) }

// listColumnValues returns the values that equal count columns from first on.
func listColumnValues(first, count int) []Segment {
	values := make([]Segment, count)
	for i := range values {
		values[i] = getColumnValue(first + i)
	}
	return values
}

var zeroValue = getColumnValue(kernel.ZeroColumn)

// compilePlan returns the plan of n, and the first of the columns that contain its outputs.
func compilePlan(n *Network) (plan *kernel.Plan, outputColumn int) {
	c := &planCompiler{kernel.NewPlan(n.Inputs()), map[Segment]int{}, map[Segment][]chain{}}
	outputs := c.addOperators(n.Operators, listColumnValues(kernel.InputColumn, n.Inputs()))
	return c.plan, c.plan.AddRamps(toRamps(outputs))
}

func toRamps(values []Segment) []kernel.ColumnRamp {
	ramps := make([]kernel.ColumnRamp, len(values))
	for i, v := range values {
		ramps[i] = kernel.ColumnRamp(v)
	}
	return ramps
}

// addOperators compiles operators that read values, and returns their outputs.
func (c *planCompiler) addOperators(operators []Operator, values []Segment) []Segment {
	var layers []*Layer
	for _, op := range operators {
		switch op := op.(type) {
		case *Ensemble:
			values, layers = c.addEnsemble(op, c.addLayers(layers, values)), nil
		case *Segments:
			values, layers = c.addSegments(op, c.addLayers(layers, values)), nil
		default:
			layers = append(layers, op.Flatten()...)
		}
	}
	return c.addLayers(layers, values)
}

// addEnsemble compiles one member after another, and then the mean that [Network.Expand] has.
// Equal encoders are computed once.
func (c *planCompiler) addEnsemble(e *Ensemble, inputs []Segment) []Segment {
	bodies, heads, bias := e.splitHeads()
	encoded, offsets := make([][]Segment, len(bodies)), make([]int, len(bodies))
	var hidden []Segment
	for i, m := range e.Members {
		encoder := m.Operators[:m.Encoder]
		if k := slices.IndexFunc(e.Members[:i], func(other *Network) bool { return reflect.DeepEqual(other.Operators[:other.Encoder], encoder) }); k >= 0 {
			encoded[i] = encoded[k]
		} else {
			encoded[i] = c.addOperators(encoder, inputs)
		}
		offsets[i], hidden = len(hidden), append(hidden, c.addOperators(bodies[i], encoded[i])...)
	}
	return c.addLayers([]*Layer{e.joinHeads(heads, offsets, len(hidden)), bias.layer()}, hidden)
}

func (c *planCompiler) addSegments(s *Segments, inputs []Segment) []Segment {
	columns, outputs := c.materialize(inputs), slices.Clone(s.Outputs)
	for i := range outputs {
		outputs[i].Input = columns[outputs[i].Input]
	}
	return outputs
}

func (c *planCompiler) addLayers(layers []*Layer, values []Segment) []Segment {
	for layers = alignPairs(layers); len(layers) > 0; layers = layers[1:] {
		switch l := layers[0]; {
		case l.Kind != Linear:
			values = c.addTropical(l, c.materializeInputs(l, values))
		case len(layers) > 1 && canFusePairs(l, layers[1]):
			values, layers = c.addLinearPairs(l, layers[1], values), layers[1:]
		default:
			values = c.addLinear(l, values)
		}
	}
	return values
}

// materialize returns a column that equals each value, and adds those that do not exist.
func (c *planCompiler) materialize(values []Segment) (columns []int) {
	// Ramps of consecutive columns share a vector, so the first value of every column goes first, then the second.
	type rankedValue struct {
		Segment
		rank int
	}
	var missing []rankedValue
	counts := map[int]int{}
	for _, v := range values {
		if _, exists := c.columns[v]; !exists && v != getColumnValue(v.Input) {
			missing, c.columns[v] = append(missing, rankedValue{v, counts[v.Input]}), 0
			counts[v.Input]++
		}
	}
	slices.SortFunc(missing, func(a, b rankedValue) int { return cmp.Or(a.rank-b.rank, a.Input-b.Input) })
	ramps := make([]kernel.ColumnRamp, len(missing))
	for i, v := range missing {
		ramps[i], c.columns[v.Segment] = kernel.ColumnRamp(v.Segment), c.plan.CountColumns()+i
	}
	c.plan.AddRamps(ramps)
	columns = make([]int, len(values))
	for i, v := range values {
		columns[i] = cmp.Or(c.columns[v], v.Input)
	}
	return columns
}
