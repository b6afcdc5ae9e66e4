package ir

// A Head is the end of a program whose every output is an unsaturated row of one [Linear] stage
// plus a bias. It bounds the difference of two outputs by subtracting their rows first, which is
// much tighter than subtracting their bounds. It is not safe for concurrent use.
type Head struct {
	// FirstStage is the index of the Linear stage.
	FirstStage int

	rows   [][]Term
	biases []Entry // the row and the bias of each output

	// Of the last SetClass.
	x          Box
	classTerms [][2]int64 // for each input, its term at its two bounds
	classBound int64
}

// FindHead returns the head of the stages, or nil if they have none.
func FindHead(stages []Stage) *Head {
	last := len(stages) - 1
	biases := make([]Entry, stages[last].Outputs())
	for k := range biases {
		biases[k].Input = int32(k)
	}
	if reduce, ok := stages[last].(*Reduce); ok {
		for k, row := range reduce.Rows {
			if row.HasConstant || len(row.Entries) > 1 || reduce.RightShift > 0 {
				return nil
			}
			biases[k] = row.Entries[0]
		}
		last--
	}
	linear, ok := stages[last].(*Linear)
	if !ok || linear.Limit != 0 {
		return nil
	}
	return &Head{FirstStage: last, rows: linear.Rows, biases: biases, classTerms: make([][2]int64, linear.Inputs)}
}

// SetClass prepares the margins of one output, for inputs of the Linear stage in x. It retains x.
func (h *Head) SetClass(x Box, class int) {
	clear(h.classTerms)
	h.x, h.classBound = x, int64(h.biases[class].Weight)
	for _, t := range h.rows[h.biases[class].Input] {
		first, last := t.evaluateBounds(x)
		h.classTerms[t.Input], h.classBound = [2]int64{first, last}, h.classBound+min(first, last)
	}
}

// BoundMargin returns a lower bound of the class's output minus output k. The difference of two shifts of
// one value is monotone in it, even with rounding, so its minimum is at one of the value's bounds.
func (h *Head) BoundMargin(k int) int64 {
	bound := h.classBound - int64(h.biases[k].Weight)
	for _, t := range h.rows[h.biases[k].Input] {
		first, last := t.evaluateBounds(h.x)
		class := h.classTerms[t.Input]
		bound += min(class[0]-first, class[1]-last) - min(class[0], class[1])
	}
	return bound
}

// evaluateBounds is [Term.Evaluate] at both bounds of the term's input, without branches.
func (t Term) evaluateBounds(x Box) (first, last int64) {
	shift, sign := uint(32-t.Shift)&63, int64(1)
	if t.IsNegative {
		sign = -1
	}
	return int64(x.Lo[t.Input]) << 32 >> shift * sign, int64(x.Hi[t.Input]) << 32 >> shift * sign
}
