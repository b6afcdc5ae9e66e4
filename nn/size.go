package nn

import "fmt"

// maxWindowEntries is the limit on countEntries for a [Convolution] or a [Pool].
const maxWindowEntries = 1 << 26

// rowCost is the memory for building one row of an expanded ensemble, in entries.
const rowCost = 4

// octaveEntries is the number of entries for one octave of one input of a [Logarithm].
const octaveEntries = 12

// IsConvolutional reports whether n, or a member of an ensemble in it, has a [Convolution],
// a [Pointwise], a [Pad] or a [GlobalPool], so that its layers can be far larger than n. A [Pool]
// alone, as before the layers of an image model, has about one entry for each input.
func (n *Network) IsConvolutional() bool {
	for _, op := range n.All() {
		if isSignalOperator(op) && !isType[*Pool](op) {
			return true
		}
	}
	return false
}

// countEntries returns, without allocating, about how many entries op has once it is
// flattened. For an ensemble it leaves out those of the members' operators.
func countEntries(op Operator) int64 {
	inputs, outputs := int64(op.InputShape().Size()), int64(op.OutputShape().Size())
	switch op := op.(type) {
	case *Layer:
		return max(int64(len(op.Weights)), outputs)
	case *Convolution: // a Pass gathers every patch, however sparse the kernel
		return outputs / int64(op.Kernel.Outputs) * max(countEntries(op.Kernel), int64(op.Kernel.Inputs))
	case *Pool:
		return outputs * int64(op.Window.CountTaps())
	case *GlobalPool: // each kind but the last also passes the inputs on
		return int64(2*len(op.Kinds)-1) * inputs
	case *Logarithm:
		return inputs * int64(op.Octaves) * octaveEntries
	case *Pointwise:
		return inputs / int64(op.Input.Channels) * countEntries(op.Operator)
	case *Ensemble:
		return int64(len(op.Members)) * (inputs + outputs)
	}
	return outputs
}

func validateEntryCount(op Operator) error {
	if count := countEntries(op); count > maxWindowEntries {
		return fmt.Errorf("the operator has %d entries over all positions; the limit is %d", count, maxWindowEntries)
	}
	return nil
}

// FlattensWithin reports whether a valid network has at most about limit entries once it
// is flattened, and allocates in proportion to limit at most. Windows and ensembles can
// have far more entries than weights, so check a network from an untrusted source first.
func (n *Network) FlattensWithin(limit int64) bool {
	for _, op := range n.All() {
		limit -= countEntries(op)
	}
	for _, op := range n.Operators {
		if e, ok := op.(*Ensemble); ok && limit >= 0 {
			e.expandWithin(&limit)
		}
	}
	return limit >= 0
}

// RunsWithin is [Network.FlattensWithin] for code that slides each window and runs each member
// in turn. It counts the entries at every position, and each value that an operator outputs
// once for each row that a [Predictor] computes at a time.
func (n *Network) RunsWithin(limit int64) bool {
	for _, op := range n.All() {
		if limit -= signalTileRows * int64(op.OutputShape().Size()); !isType[*Pointwise](op) {
			limit -= countEntries(op)
		}
	}
	return limit >= 0
}

// CountUnits returns the number of values that all operators output for one row, with those of an
// ensemble's members.
func (n *Network) CountUnits() (count int) {
	for _, op := range n.All() {
		count += op.OutputShape().Size()
	}
	return count
}
