package fixed

import (
	"math"
	"slices"

	"github.com/mmp/mmp/nn"
)

// noOwner is the owner of a value on which no output depends.
const noOwner = -1

// equalizeOutputScales multiplies each output of a regression by a power of two, so that all have
// about the same magnitude. It scales the rows of the last linear layer, or the last segments of
// several scales, and the constants after that.
func (l *lowering) equalizeOutputScales() error {
	// An offset counts for this fraction of a weight, since it needs no bits for a sum's worst case.
	const offsetImportance = 1.0 / 256

	l.outputShifts = make([]int, l.expanded.Outputs())
	if !l.isRegression || len(l.outputShifts) == 1 {
		return nil
	}
	owners := findHeadOwners(l.expanded)
	operators := slices.Clone(l.expanded.Operators)
	constants, sizes := make([][]*float32, len(l.outputShifts)), make([]float64, len(l.outputShifts))
	head, importance := operators[len(operators)-len(owners):], 1.0
	for i := range head {
		head[i] = head[i].Clone()
		for unit, owner := range owners[i] {
			if segments, ok := head[i].(*nn.Segments); ok && i == 0 && owner != noOwner {
				s := &segments.Outputs[unit]
				constants[owner], sizes[owner] = append(constants[owner], &s.Scale, &s.Shift, &s.Lo, &s.Hi), max(sizes[owner], math.Abs(float64(s.Scale)))
				continue
			}
			for _, constant := range listConstants(head[i], unit) {
				if magnitude := math.Abs(float64(*constant)); owner != noOwner && !math.IsInf(magnitude, 0) {
					constants[owner], sizes[owner] = append(constants[owner], constant), max(sizes[owner], importance*magnitude)
				}
			}
		}
		importance = offsetImportance
	}
	for k, size := range sizes {
		if size > 0 {
			l.outputShifts[k] = math.Ilogb(slices.Max(sizes)) - math.Ilogb(size)
		}
		for _, constant := range constants[k] {
			*constant = float32(math.Ldexp(float64(*constant), l.outputShifts[k]))
		}
	}
	l.expanded, l.rescaledCount = &nn.Network{Operators: operators, Encoder: l.expanded.Encoder}, len(head)
	return nil
}

func hasSeveralScales(s *nn.Segments) bool {
	return slices.ContainsFunc(s.Outputs, func(other nn.Segment) bool { return other.Scale != s.Outputs[0].Scale })
}

// findHeadOwners returns, for the last operator that scales and each one after it, the output of the
// network that depends on each unit. It returns nil if the outputs cannot be scaled separately, as
// when two of them read one unit.
func findHeadOwners(network *nn.Network) (owners [][]int) {
	current := make([]int, network.Outputs())
	for k := range current {
		current[k] = k
	}
	for _, operator := range slices.Backward(network.Operators) {
		owners = slices.Insert(owners, 0, current)
		inputOwners, isShared := slices.Repeat([]int{noOwner}, operator.InputShape().Size()), false
		addDependency := func(unit, input int) {
			if owner := current[unit]; owner != noOwner {
				isShared = isShared || inputOwners[input] != noOwner && inputOwners[input] != owner
				inputOwners[input] = owner
			}
		}
		switch operator := operator.(type) {
		case *nn.Bias:
			inputOwners = current
		case *nn.Segments:
			if hasSeveralScales(operator) {
				return owners
			}
			for unit, segment := range operator.Outputs {
				addDependency(unit, segment.Input)
			}
		case *nn.Layer:
			if operator.Kind == nn.Linear {
				return owners
			}
			for unit := range operator.Outputs {
				for input := range operator.Entries(unit) {
					addDependency(unit, input)
				}
			}
		default:
			return nil
		}
		if current = inputOwners; isShared {
			return nil
		}
	}
	return nil
}

// listConstants returns the constants that are proportional to the scale of one unit of a head operator.
func listConstants(operator nn.Operator, unit int) (constants []*float32) {
	switch operator := operator.(type) {
	case *nn.Bias:
		return []*float32{&operator.Values[unit]}
	case *nn.Segments:
		segment := &operator.Outputs[unit]
		return []*float32{&segment.Shift, &segment.Lo, &segment.Hi}
	case *nn.Layer:
		for _, index := range operator.StoredEntries(unit) {
			constants = append(constants, &operator.Weights[index])
		}
	}
	return constants
}

// addOutputOffsets adds the offsets that are still deferred, and puts the outputs in order.
func (l *lowering) addOutputOffsets() error {
	isComplete := len(l.values) == len(l.bounds.Lo)
	rows := make([][]value, len(l.values))
	for i, v := range l.values {
		rows[i], isComplete = []value{v}, isComplete && v == value{index: i}
	}
	if !isComplete {
		// These few weights get 2 more bits, because their error goes directly into the outputs.
		l.appendReduce(false, rows, l.nodes[len(l.nodes)-1], l.extraBits+2)
	}
	return nil
}
