package verify

import (
	"cmp"
	"math"
	"slices"

	"github.com/mmp/mmp/nn"
)

// separatePairs reorders the hidden units of primitives, and their noise. The first arguments of minima or
// maxima of pairs become adjacent, and so do the second ones, also where segments, or linear rows
// with one entry, lead to them. Otherwise it keeps the order, and with it a layer's dense blocks.
func separatePairs(primitives []nn.Operator, noise [][]unitNoise) ([]nn.Operator, [][]unitNoise) {
	primitives, noise = slices.Clone(primitives), slices.Clone(noise)
	keys := make([]uint, primitives[len(primitives)-1].OutputShape().Size())
	outputs := sortUnits(keys)
	for k, op := range slices.Backward(primitives) {
		if keys = computeInputKeys(op, keys); k == 0 {
			clear(keys)
		}
		inputs := sortUnits(keys)
		primitives[k] = permuteOperator(op, outputs, inputs)
		if noise[k] != nil {
			noise[k] = permute(noise[k], outputs)
		}
		outputs = inputs
	}
	return primitives, noise
}

// computeInputKeys returns the keys by which to sort the inputs of op, from those of its outputs.
func computeInputKeys(op nn.Operator, outputKeys []uint) []uint {
	keys := slices.Repeat([]uint{math.MaxUint}, op.InputShape().Size())
	var row []nn.Entry
	for i, key := range outputKeys {
		l, isLayer := op.(*nn.Layer)
		if isLayer {
			row = appendEntries(row[:0], l, i)
		} else {
			row = append(row[:0], nn.Entry{Input: op.(*nn.Segments).Outputs[i].Input})
		}
		for position, entry := range row {
			switch {
			case isLayer && l.Kind != nn.Linear && len(row) <= 2:
				keys[entry.Input] = min(keys[entry.Input], 2*key+uint(position))
			case len(row) == 1:
				keys[entry.Input] = min(keys[entry.Input], key)
			default:
				keys[entry.Input] = 0
			}
		}
	}
	for j := range keys {
		if keys[j] == math.MaxUint { // no output reads it
			keys[j] = 0
		}
	}
	return keys
}

// sortUnits returns the indexes of keys in a stable ascending order.
func sortUnits(keys []uint) []int {
	units := make([]int, len(keys))
	for i := range units {
		units[i] = i
	}
	slices.SortFunc(units, func(a, b int) int { return cmp.Or(cmp.Compare(keys[a], keys[b]), a-b) })
	return units
}

func permute[T any](values []T, order []int) []T {
	result := make([]T, len(order))
	for i, index := range order {
		result[i] = values[index]
	}
	return result
}

// permuteOperator returns op with the given orders of its outputs and of its inputs. A layer is sparse, and stores only its entries.
func permuteOperator(op nn.Operator, outputs, inputs []int) nn.Operator {
	indexes := make([]int, len(inputs))
	for index, j := range inputs {
		indexes[j] = index
	}
	l, ok := op.(*nn.Layer)
	if !ok {
		segments := permute(op.(*nn.Segments).Outputs, outputs)
		for i := range segments {
			segments[i].Input = indexes[segments[i].Input]
		}
		return nn.NewSegments(len(inputs), segments)
	}
	rows := l.Rows()
	for _, row := range rows {
		for k := range row {
			row[k].Input = indexes[row[k].Input]
		}
	}
	return nn.Sparse(l.Kind, l.Inputs, permute(rows, outputs))
}
