package nn

import (
	"iter"
	"slices"
)

// Simplify returns a network that gives the same outputs for every input, up
// to rounding, with no more weights or multiplications. It drops tropical
// weights that are provably never selected and units that nothing reads, and merges
// adjacent layers where that adds neither.
//
// The encoder only loses the outputs that nothing reads. The encoders of an ensemble's
// members do not change, since equal ones are computed once. An output that the
// weights' signs proved monotone in an input stays so.
func (n *Network) Simplify() *Network { return n.simplify(0) }

// simplify is Simplify that does not change the operators before index first.
func (n *Network) simplify(first int) *Network {
	s := n.Clone()
	for k := first; k < len(s.Operators); k++ {
		switch op := s.Operators[k].(type) {
		case *Bias: // as a layer, it can lose outputs and be merged
			s.Operators[k] = op.layer()
		case *Ensemble:
			simplified := &Ensemble{nil, op.IsSum, op.Calibration, op.InputMagnitude}
			for _, member := range op.Members {
				simplified.Members = append(simplified.Members, member.simplify(member.Encoder))
			}
			// Members of different depths need identity entries, which can exceed the saving.
			if isNoCostlier(Chain(simplified), Chain(op)) {
				s.Operators[k] = simplified
			}
		}
	}
	for previousSize := -1; previousSize != s.computeSize(); {
		previousSize = s.computeSize()
		s.dropDominated()
		s.dropUnused(first)
		s.mergeLayers()
	}
	for k := first; k < len(s.Operators); k++ {
		if l, ok := s.Operators[k].(*Layer); ok && k >= s.Encoder {
			s.Operators[k] = l.Compact().Specialize()
		} else if ok && isType[*Bias](n.Operators[k]) {
			s.Operators[k] = l.Specialize()
		}
	}
	return s
}

// SimplifyOn is [Network.Simplify] after dropping every tropical weight that
// is selected on none of the rows. The outputs on those rows stay; elsewhere they may
// change. With no rows, it is Simplify.
func (n *Network) SimplifyOn(rows iter.Seq[[]float32]) *Network {
	s := n.Clone()
	parameters := s.Parameters()
	for k, counts := range s.CountSelections(rows) {
		if len(counts) == 0 || slices.Max(counts) == 0 {
			continue
		}
		for index, count := range counts {
			if count == 0 {
				parameters[k].Weights[index] = parameters[k].Kind.Zero()
			}
		}
	}
	return s.Simplify()
}

// computeSize returns a number that decreases with every change that Simplify makes.
func (n *Network) computeSize() (size int) {
	for _, l := range n.Flatten() {
		size += l.Count().Weights + l.Outputs
	}
	return size
}

// mergeLayers merges adjacent layers of the body wherever that costs nothing.
func (n *Network) mergeLayers() {
	for k := n.Encoder; k < len(n.Operators); k++ {
		var layers []*Layer
		for i := k; i < min(k+3, len(n.Operators)) && isType[*Layer](n.Operators[i]); i++ {
			layers = append(layers, n.Operators[i].(*Layer))
		}
		for _, merge := range []func([]*Layer) (int, []*Layer){mergePair, mergeAcrossBias} {
			if count, merged := merge(layers); count > 0 {
				n.Operators = slices.Replace(n.Operators, k, k+count, Chain(merged...).Operators...)
				k--
				break
			}
		}
	}
}

// mergePair returns how many of the leading layers to replace, 0 or 2, and
// their product.
func mergePair(layers []*Layer) (int, []*Layer) {
	if len(layers) < 2 {
		return 0, nil
	}
	first, second := layers[0], layers[1]
	// A tropical layer with one entry in each row belongs to both semirings.
	kind := first.Kind
	switch {
	case first.Kind == second.Kind:
	case first.Kind == Linear || second.Kind == Linear:
		return 0, nil
	case first.isAdditionOnly():
		kind = second.Kind
	case !second.isAdditionOnly():
		return 0, nil
	}
	if merged := composeLayers(kind, first, second); merged != nil {
		return 2, []*Layer{merged}
	}
	return 0, nil
}

// mergeAcrossBias rewrites L₂(L₁x + b) as L₂L₁x + L₂b, where the middle layer
// may also reorder or repeat its inputs. It returns 0 or 3, like mergePair.
func mergeAcrossBias(layers []*Layer) (int, []*Layer) {
	if len(layers) < 3 || layers[0].Kind != Linear || !layers[1].isAdditionOnly() || layers[2].Kind != Linear {
		return 0, nil
	}
	rows := layers[0].Rows()
	gathered, bias := make([][]Entry, layers[1].Outputs), make([]float32, layers[1].Outputs)
	for i := range gathered {
		for j, w := range layers[1].Entries(i) {
			gathered[i], bias[i] = rows[j], w
		}
	}
	merged := composeLayers(Linear, Sparse(Linear, layers[0].Inputs, gathered), layers[2])
	if merged == nil {
		return 0, nil
	}
	shift := NewBias(layers[2].Apply(bias)).layer()
	if shift.MaxMagnitude = merged.MaxMagnitude; merged.MaxMagnitude > 0 {
		merged.MaxMagnitude += max(slices.Max(shift.Weights), -slices.Min(shift.Weights))
	}
	if !isNoCostlier(Chain(merged, shift), Chain(layers...)) {
		return 0, nil
	}
	return 3, []*Layer{merged, shift}
}

// isAdditionOnly reports whether l is tropical and each output reads one input.
func (l *Layer) isAdditionOnly() bool {
	return l.Kind != Linear && l.Count().Weights == l.Outputs
}

// composeLayers returns the layer of the given kind that applies first and then
// second, or nil if it would cost more than the two.
func composeLayers(kind Kind, first, second *Layer) *Layer {
	inner, rows := first.Rows(), make([][]Entry, second.Outputs)
	budget := first.Count().Weights + second.Count().Weights
	for i := range rows {
		var row []Entry
		for j, w := range second.Entries(i) {
			row = kind.appendTimes(row, inner[j], w)
		}
		rows[i] = slices.Clone(kind.combineEntries(row))
		if budget -= len(rows[i]); budget < 0 {
			return nil
		}
	}
	merged := Sparse(kind, first.Inputs, rows)
	merged.MaxMagnitude = second.MaxMagnitude
	if len(merged.Weights)*sparseRatio > merged.Inputs*merged.Outputs && kind == Linear {
		merged = merged.ToDense()
	}
	if !isNoCostlier(Chain(merged), Chain(first, second)) {
		return nil
	}
	return merged.Compact()
}

// isNoCostlier reports whether after is valid, and has no more weights and no more
// multiplications than before.
func isNoCostlier(after, before *Network) bool {
	a, b := after.Count(), before.Count()
	return after.Validate() == nil && a.Weights <= b.Weights && a.Multiplications <= b.Multiplications
}
