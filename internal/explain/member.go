package explain

import "github.com/mmp/mmp/internal/kernel"

// A member is one network of an ensemble, or the whole network.
type member struct {
	chain chain
	sweep *sweep // nil if the chain has none
}

// A memberTrace is what a member's backward pass needs of the forward one.
type memberTrace struct {
	output polyline
	stages []stageTrace
	sweep  sweepTrace
	knots  *stageTrace // of the sweep's segments; nil if the chain traced the line
}

// traceSegments returns the breakpoints of the first stage on the line between two rows.
func (m member) traceSegments(t *memberTrace, from, to []float32, w *scratch) *stageTrace {
	t.output.setLine(from, to)
	m.chain[0].tracePolyline(&t.stages[0], &t.output, w, false)
	return &t.stages[0]
}

// traceLine sets t.output to the image of the line between two rows. Without needsOutputs, it may
// leave it undefined. If the member has a sweep, knots is the result of traceSegments.
func (m member) traceLine(t *memberTrace, from, to []float32, knots *stageTrace, w *scratch, needsOutputs bool) {
	if t.knots = nil; m.sweep != nil && m.sweep.traceLine(&t.sweep, &t.output, from, to, knots) {
		t.knots = knots
		return
	}
	t.output.setLine(from, to)
	m.chain.tracePolyline(t.stages, &t.output, w, needsOutputs)
}

// countEdges returns the number of edges of the output.
func (t *memberTrace) countEdges() int {
	if t.knots != nil {
		return len(t.sweep.edges)
	}
	return countEdges(t.stages)
}

// computeMeanGradient returns the mean gradient by the inputs, given g by the outputs. It overwrites g.
func (m member) computeMeanGradient(t *memberTrace, g *edgeGradients, inputCount int, w *scratch) []float64 {
	if t.knots == nil {
		m.chain.backpropagateGradients(t.stages, g, w)
		return g.getEdge(0)
	}
	w.inputGradient = kernel.Resize(w.inputGradient, inputCount)
	m.sweep.integrateGradient(w.inputGradient, &t.sweep, &t.output, g, t.knots, w)
	return w.inputGradient
}
