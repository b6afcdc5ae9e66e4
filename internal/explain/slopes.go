package explain

// ComputeSlopes returns the right derivative of an output by each input at x.
func (n *Network) ComputeSlopes(x []float32, output int) []float64 {
	w := n.workspaces.Get().(*workspace)
	defer n.workspaces.Put(w)
	row, slopes := convertToFloat64(x), make([]float64, len(x))
	var members []point
	sum, hasTie := make([]float64, n.memberOutputCount), false
	for i, member := range n.members {
		p, y := member.chain.evaluateRow(w.members[i].stages, row, &w.scratch)
		members, hasTie = append(members, p), hasTie || p.hasTie
		n.addMember(sum, y)
	}
	tail, _ := n.tail.evaluateRow(w.tail, sum, &w.scratch)

	if !hasTie && !tail.hasTie {
		gradient := make([]float64, n.outputCount)
		gradient[output] = 1
		gradient = tail.backpropagateGradients(gradient, &w.scratch)
		for _, member := range members {
			n.addMember(slopes, member.backpropagateGradients(gradient, &w.scratch))
		}
		return slopes
	}
	// Which of the tied pieces is selected depends on the input that moves, so each needs a forward pass.
	direction := make([]float64, len(x))
	for j := range slopes {
		clear(sum)
		direction[j] = 1
		for _, member := range members {
			n.addMember(sum, member.computeDerivatives(direction, &w.scratch))
		}
		slopes[j], direction[j] = tail.computeDerivatives(sum, &w.scratch)[output], 0
	}
	return slopes
}

func convertToFloat64(x []float32) []float64 {
	converted := make([]float64, len(x))
	for j := range x {
		converted[j] = float64(x[j])
	}
	return converted
}

// A point is the state of a chain at one row.
type point struct {
	chain  chain
	traces []stageTrace
	inputs [][]float64 // of each stage
	hasTie bool        // that resolveTies did not resolve
}

// newRowMatrix returns a matrix whose only row is a copy of x.
func newRowMatrix(x []float64) *matrix {
	m := new(matrix)
	m.resetShape(1, len(x))
	copy(m.data, x)
	return m
}

// evaluateRow returns the state of c at x, and its outputs.
func (c chain) evaluateRow(traces []stageTrace, x []float64, w *scratch) (point, []float64) {
	p, values := point{chain: c, traces: traces}, newRowMatrix(x)
	for k := range c {
		s, next := &c[k], new(matrix)
		s.linear.multiplyRows(next, s.applyActivation(&traces[k], values, w), w)
		p.hasTie = p.hasTie || s.activation != nil && !s.activation.resolveTies(traces[k].selections, values.data)
		p.inputs, values = append(p.inputs, values.data), next
	}
	return p, values.data
}

// backpropagateGradients returns the gradient by the inputs, given that by the outputs.
func (p *point) backpropagateGradients(gradient []float64, w *scratch) []float64 {
	g := edgeGradients{*newRowMatrix(gradient), []int{0}}
	for k := range p.traces { // one edge, of length 0
		p.traces[k].edges = append(p.traces[k].edges[:0], tracedEdge{})
	}
	p.chain.backpropagateGradients(p.traces, &g, w)
	return g.values.data
}

// computeDerivatives returns the one-sided derivative of the outputs in a direction. The next call overwrites it.
func (p *point) computeDerivatives(direction []float64, w *scratch) []float64 {
	values, next := &w.means, &w.spare.values
	values.resetShape(1, len(direction))
	copy(values.data, direction)
	for k, x := range p.inputs {
		s, units := &p.chain[k], values
		if s.activation != nil {
			units = &w.units
			units.resetShape(1, s.unitCount)
			s.activation.computeDerivatives(units.data, values.data, x)
		}
		s.linear.multiplyRows(next, units, w)
		values, next = next, values
	}
	return values.data
}
