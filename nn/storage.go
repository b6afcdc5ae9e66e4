package nn

import "slices"

// Sparse storage is cheaper if at most one weight in sparseRatio is not [Kind.Zero].
const sparseRatio = 3

// Compact returns the layer in the most efficient storage for its entries. A
// tropical layer whose weights are mostly [Kind.Zero] becomes sparse, and a sparse
// layer whose entries fill equal blocks becomes grouped or dense. The
// result may be l itself.
//
// A linear layer keeps its stored zeros, since a block with a few zeros in it
// runs faster than a list without them.
func (l *Layer) Compact() *Layer {
	l = l.regroup()
	if l.Kind != Linear && (l.IsSparse() || l.Count().Weights*sparseRatio <= len(l.Weights)) {
		return l.ToSparse().regroup()
	}
	return l
}

// Specialize returns the [Bias] that l equals if it is stored as a max-plus diagonal,
// and otherwise l.
func (l *Layer) Specialize() Operator {
	if l.Kind == MaxPlus && l.Groups == l.Inputs && l.Groups == l.Outputs {
		return &Bias{l.Weights, l.Calibration}
	}
	return l
}

// regroup returns l without its index, if the entries that it stores are
// just those of a grouped layer.
func (l *Layer) regroup() *Layer {
	if !l.IsSparse() || l.Start[1] == 0 {
		return l
	}
	width := int(l.Start[1])
	groups := l.Inputs / width
	if l.Inputs%width != 0 || l.Outputs%groups != 0 || len(l.Weights) != width*l.Outputs {
		return l
	}
	blocks := Grouped(l.Kind, l.Inputs, l.Outputs, groups, l.Weights)
	blocks.MaxMagnitude = l.MaxMagnitude
	for i := range l.Outputs {
		for j, index := range blocks.StoredEntries(i) {
			if int(l.Index[index]) != j || int(l.Start[i]) != i*width {
				return l
			}
		}
	}
	return blocks
}

// extract returns a sparse copy of l whose output i is its outputs[i], and whose input j
// is its inputs[j]. Entries on any other input are dropped.
func (l *Layer) extract(outputs, inputs []int) *Layer {
	newIndexes := slices.Repeat([]int{-1}, l.Inputs)
	for j, input := range inputs {
		newIndexes[input] = j
	}
	result := newSparse(l.Kind, len(inputs), len(outputs), len(l.Weights))
	result.Calibration = l.Calibration
	var row []Entry
	for _, i := range outputs {
		row = row[:0]
		for j, index := range l.StoredEntries(i) {
			if newIndexes[j] >= 0 {
				row = append(row, Entry{newIndexes[j], l.Weights[index]})
			}
		}
		result.appendRow(row)
	}
	return result
}

// dropUnused removes the units that no output depends on. The operators before
// index first do not change.
func (n *Network) dropUnused(first int) {
	outputs := makeSequence(n.Outputs())
	for k := len(n.Operators) - 1; k >= first; k-- {
		// Only a Layer and Segments can lose inputs or outputs.
		keepsInputs := k == first || !isType[*Layer](n.Operators[k-1]) && !isType[*Segments](n.Operators[k-1])
		inputs := makeSequence(n.Operators[k].InputShape().Size())
		isRead := make([]bool, len(inputs))
		isUnused := func(j int) bool { return !keepsInputs && !isRead[j] }
		switch op := n.Operators[k].(type) {
		case *Layer:
			for _, i := range outputs {
				for j := range op.Entries(i) {
					isRead[j] = true
				}
			}
			// A layer of zeros reads nothing, but must have an input.
			isRead[0] = isRead[0] || !slices.Contains(isRead, true)
			if inputs = slices.DeleteFunc(inputs, isUnused); len(inputs) < op.Inputs || len(outputs) < op.Outputs {
				n.Operators[k] = op.extract(outputs, inputs).Compact()
			}
		case *Segments:
			var kept []Segment
			for _, i := range outputs {
				kept, isRead[op.Outputs[i].Input] = append(kept, op.Outputs[i]), true
			}
			inputs = slices.DeleteFunc(inputs, isUnused)
			for i := range kept {
				kept[i].Input, _ = slices.BinarySearch(inputs, kept[i].Input)
			}
			n.Operators[k] = &Segments{len(inputs), kept, op.Calibration}
		}
		outputs = inputs
	}
}

// times is the product of two weights: a·b in a linear layer, else a + b.
func (k Kind) times(a, b float32) float32 {
	if k == Linear {
		return a * b
	}
	return a + b
}

// appendTimes appends the entries of row to entries, each times w.
func (k Kind) appendTimes(entries, row []Entry, w float32) []Entry {
	for _, entry := range row {
		entries = append(entries, Entry{entry.Input, k.times(entry.Weight, w)})
	}
	return entries
}

// combineEntries sorts entries, in place, and adds, in the semiring, those on one input.
func (k Kind) combineEntries(entries []Entry) []Entry {
	slices.SortStableFunc(entries, compareInputs)
	joined := entries[:0]
	for _, entry := range entries {
		switch last := len(joined) - 1; {
		case last < 0 || joined[last].Input != entry.Input:
			joined = append(joined, entry)
		case k == Linear:
			joined[last].Weight += entry.Weight
		case k.IsBetter(entry.Weight, joined[last].Weight):
			joined[last] = entry
		}
	}
	return joined
}
