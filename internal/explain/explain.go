// Package explain computes the exact integrated gradients of a network, and its right derivatives.
//
// Each operator is piecewise linear, so it maps a polyline to a polyline. The forward pass takes the
// line between two rows through one stage at a time, and adds a vertex wherever a unit changes its
// linear piece. The backward pass finds the mean gradient on each edge of the same polylines. The
// values at all vertices form a matrix, so most of the work is a few matrix products, in float64.
// The forward pass is that of Sotoudeh and Thakur, "Computing Linear Restrictions of Neural Networks" (2019).
//
// A deep network on a narrow embedding has many vertices but few switches. A sweep is faster for it.
package explain

import (
	"slices"
	"sync"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// A Network is a compiled copy of an [nn.Network]. It is safe for concurrent use.
type Network struct {
	// The tail reads memberWeight times the sum of the members' outputs. Each member has its own
	// vertices, so its products are not computed at those of the others.
	members      []member
	memberWeight float64
	tail         chain

	memberOutputCount, outputCount int

	hasSharedSegments bool // all members have sweeps, of equal segments

	workspaces sync.Pool
}

// A workspace is the memory of one call.
type workspace struct {
	scratch
	members  []memberTrace
	tail     []stageTrace
	sum      polyline
	tailLine polyline // a copy of sum, which the tail overwrites
	gradient edgeGradients
	seed     edgeGradients
}

// Compile returns the Network of net.
func Compile(net *nn.Network) *Network {
	n := &Network{memberWeight: 1, outputCount: net.Outputs()}
	members, tail := [][]nn.Operator{net.Operators}, []nn.Operator(nil)
	for k, op := range net.Operators {
		if ensemble, ok := op.(*nn.Ensemble); ok {
			members, tail, n.memberWeight = nil, net.Operators[k+1:], float64(ensemble.GetMemberWeight())
			for _, member := range ensemble.Members {
				members = append(members, slices.Concat(net.Operators[:k], member.Operators))
			}
			break
		}
	}
	n.memberOutputCount = nn.Chain(members[0]...).Outputs()
	sumBias := make([]float64, n.memberOutputCount)
	for _, operators := range members {
		stages, bias := newMemberCompiler(net.Inputs()).compileStages(operators)
		n.addMember(sumBias, bias)
		n.members = append(n.members, member{stages, newSweep(stages, n.memberOutputCount)})
	}
	n.hasSharedSegments = !slices.ContainsFunc(n.members, func(m member) bool {
		return m.sweep == nil || !slices.Equal(m.sweep.segments, n.members[0].sweep.segments)
	})
	if len(tail) > 0 {
		n.tail, _ = (&compiler{bias: sumBias, signs: make([]float64, len(sumBias))}).compileStages(tail)
	}
	n.workspaces.New = func() any {
		w := &workspace{tail: make([]stageTrace, len(n.tail))}
		for _, m := range n.members {
			w.members = append(w.members, memberTrace{stages: make([]stageTrace, len(m.chain))})
		}
		return w
	}
	return n
}

// ComputeContributions returns, for each input j, the integral of ∂output/∂x[j] along the line between
// the rows from and to, times to[j] − from[j].
func (n *Network) ComputeContributions(from, to []float32, output int) []float64 {
	w := n.workspaces.Get().(*workspace)
	defer n.workspaces.Put(w)
	hasTail := len(n.tail) > 0
	var knots *stageTrace
	for i, m := range n.members {
		if m.sweep != nil && (i == 0 || !n.hasSharedSegments) {
			knots = m.traceSegments(&w.members[i], from, to, &w.scratch)
		}
		m.traceLine(&w.members[i], from, to, knots, &w.scratch, hasTail)
	}
	isUniform := true // whether w.seed has one gradient by the sum, and not one for each edge of w.sum
	if hasTail {
		isUniform = n.computeTailGradients(w, output)
	} else {
		w.seed.setUnitVector(n.outputCount, output, 1)
	}

	contributions := make([]float64, len(from))
	for i, m := range n.members {
		if t := &w.members[i]; isUniform {
			w.gradient.setUniform(w.seed.getEdge(0), t.countEdges())
		} else {
			w.gradient.resampleMeans(&w.seed, w.sum.vertices, t.output.vertices)
		}
		n.addMember(contributions, m.computeMeanGradient(&w.members[i], &w.gradient, len(from), &w.scratch))
	}
	for j := range contributions {
		contributions[j] = contributions[j]*(float64(to[j])-float64(from[j])) + 0 // adding 0 turns −0 into 0
	}
	return contributions
}

// computeTailGradients sets w.seed to the gradients of an output by the sum of the members. If that
// may depend on the point, it reports false, and w.seed has one for each edge of w.sum.
func (n *Network) computeTailGradients(w *workspace, output int) (isUniform bool) {
	// A tail that limits one output is usually linear on the whole range of the sum.
	if n.memberOutputCount == 1 {
		w.sum.setZero(1)
		w.sum.vertices[1].row = w.sum.values.addRows(1)
		lower, upper := 0.0, 0.0
		for i := range w.members {
			minimum, maximum := w.members[i].output.findRange()
			lower, upper = lower+n.memberWeight*minimum, upper+n.memberWeight*maximum
		}
		w.sum.values.getRow(0)[0], w.sum.values.getRow(1)[0] = lower, upper
		n.backpropagateTail(w, output)
		if !slices.ContainsFunc(w.tail, func(t stageTrace) bool { return len(t.breakpoints) > 0 }) {
			return true
		}
	}
	w.sum.setZero(n.memberOutputCount)
	for i := range w.members {
		w.sum.addScaled(&w.members[i].output, n.memberWeight, n.memberOutputCount, &w.spare)
	}
	n.backpropagateTail(w, output)
	return false
}

// backpropagateTail sets w.seed to the mean gradient of an output on each edge of w.sum.
func (n *Network) backpropagateTail(w *workspace, output int) {
	w.tailLine.copyFrom(&w.sum)
	n.tail.tracePolyline(w.tail, &w.tailLine, &w.scratch, false)
	w.seed.setUnitVector(n.outputCount, output, countEdges(w.tail))
	n.tail.backpropagateGradients(w.tail, &w.seed, &w.scratch)
}

// addMember adds a member's weighted values to sum.
func (n *Network) addMember(sum, values []float64) {
	kernel.BlendFloat64(sum, sum, values, 1, n.memberWeight)
}

// A chain is stages that run one after another.
type chain []stage

// tracePolyline replaces p with its image. Without needsOutputs, it leaves p undefined.
func (c chain) tracePolyline(traces []stageTrace, p *polyline, w *scratch, needsOutputs bool) {
	for k := range c {
		c[k].tracePolyline(&traces[k], p, w, needsOutputs || k < len(c)-1)
	}
}

// backpropagateGradients replaces the gradients of the outputs with those of the inputs.
func (c chain) backpropagateGradients(traces []stageTrace, g *edgeGradients, w *scratch) {
	for k := range slices.Backward(c) {
		c[k].backpropagateGradients(&traces[k], g, w)
	}
}

// countEdges returns the number of edges of a chain's output.
func countEdges(traces []stageTrace) int {
	if len(traces) == 0 {
		return 1
	}
	return traces[len(traces)-1].outputEdgeCount
}
