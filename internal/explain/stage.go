package explain

import (
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// A stage is an activation and the linear map that reads its units. At a breakpoint only one unit
// changes its slope, so a new vertex costs one column of the map, and not a product.
type stage struct {
	activation            activation // nil for the identity
	inputCount, unitCount int
	linear                linearMap
}

// A breakpoint is a point on an edge of a stage's input at which one unit changes its piece.
type breakpoint struct {
	fraction       float64 // of the edge, before it
	slopeChange    float64 // of the unit, for the whole edge as a step of 1
	previous, next piece
	unit           int32
	isVertex       bool // whether the output has a new vertex here

	// prefix is the integral over the edge, up to here, of the gradient by the unit.
	prefix float64
}

// A stageTrace is what the backward pass needs of the forward one.
type stageTrace struct {
	selections      []int32 // for each row of the input; see activation
	selectionCount  int     // in a row
	edges           []tracedEdge
	breakpoints     []breakpoint
	outputEdgeCount int
}

// A tracedEdge is an edge of a stage's input.
type tracedEdge struct {
	endRow                         int
	firstBreakpoint, endBreakpoint int

	// The backward pass sets these.
	meanRow   int  // of the mean gradient by the stage's outputs
	isUniform bool // that gradient is the same on the whole edge
}

func (t *stageTrace) getSelections(row int) []int32 {
	return t.selections[row*t.selectionCount : (row+1)*t.selectionCount]
}

// scratch is the memory that stages share.
type scratch struct {
	units, intermediate, means matrix
	spare                      polyline
	spareGradients             edgeGradients
	vector, inputGradient      []float64
	sorter                     breakpointSorter
}

// applyActivation returns the units for the inputs x, and records their selections.
func (s *stage) applyActivation(t *stageTrace, x *matrix, w *scratch) *matrix {
	if s.activation == nil {
		return x
	}
	t.selectionCount = s.activation.countSelections()
	t.selections = kernel.Resize(t.selections, x.rowCount*t.selectionCount)
	w.units.resetShape(x.rowCount, s.unitCount)
	s.activation.computeUnits(&w.units, t.selections, x)
	return &w.units
}

// tracePolyline replaces p with its image. Without needsOutputs, it leaves p undefined.
func (s *stage) tracePolyline(t *stageTrace, p *polyline, w *scratch, needsOutputs bool) {
	units, image := s.applyActivation(t, &p.values, w), &w.spare
	if needsOutputs {
		s.linear.multiplyRows(&image.values, units, w)
		image.vertices = append(image.vertices[:0], p.vertices[0])
	}
	t.edges, t.breakpoints, t.outputEdgeCount = t.edges[:0], t.breakpoints[:0], len(p.vertices)-1
	for i, end := range p.vertices[1:] {
		start, first := p.vertices[i], len(t.breakpoints)
		if s.activation != nil && !slices.Equal(t.getSelections(start.row), t.getSelections(end.row)) {
			t.breakpoints = s.activation.appendBreakpoints(t.breakpoints,
				endpoint{p.values.getRow(start.row), t.getSelections(start.row)}, endpoint{p.values.getRow(end.row), t.getSelections(end.row)})
			breakpoints := t.breakpoints[first:]
			w.sorter.sortByFraction(breakpoints)
			if needsOutputs {
				t.outputEdgeCount += markVertices(breakpoints, units.getRow(start.row), units.getRow(end.row))
				s.addVertices(image, start, end, breakpoints, w)
			}
		}
		t.edges = append(t.edges, tracedEdge{endRow: end.row, firstBreakpoint: first, endBreakpoint: len(t.breakpoints)})
		image.vertices = append(image.vertices, end)
	}
	*p, *image = *image, *p
}

// markVertices chooses the breakpoints of an edge that become vertices, and returns their number. One segment
// ends where the next starts, except for their rounding to float32, and those two share a vertex. The
// contributions add up whichever vertices are omitted, since the others lie on the true path.
func markVertices(breakpoints []breakpoint, startUnits, endUnits []float64) (count int) {
	const tolerance = 0x1p-20 // of a unit's change over the edge
	previous := 0.0
	for i := range breakpoints {
		b := &breakpoints[i]
		deviation := (b.fraction - previous) * math.Abs(b.slopeChange)
		if b.fraction < 1 && deviation > tolerance*math.Abs(endUnits[b.unit]-startUnits[b.unit]) {
			b.isVertex, previous = true, b.fraction
			count++
		}
	}
	return count
}

// addVertices appends the new vertices of one edge to image, which has the values at its ends.
//
// Between two breakpoints the output is linear in the fraction f, and so is (1−f)·P + f·Q. A breakpoint
// changes P by −slopeChange·f times its column. Q is accumulated likewise from the end of the edge. Unlike
// a running sum of slopes, this has no cancellation where an outlier is clamped.
func (s *stage) addVertices(image *polyline, start, end vertex, breakpoints []breakpoint, w *scratch) {
	values := &image.values
	w.vector = append(w.vector[:0], values.getRow(start.row)...)
	for i := range breakpoints {
		b := &breakpoints[i]
		if s.linear.addColumn(w.vector, b.unit, -b.slopeChange*b.fraction); b.isVertex {
			row := values.addRows(1)
			copy(values.getRow(row), w.vector)
			image.vertices = append(image.vertices, vertex{min(start.t+b.fraction*(end.t-start.t), end.t), row})
		}
	}
	copy(w.vector, values.getRow(end.row))
	row := values.rowCount
	for i := range slices.Backward(breakpoints) {
		b := &breakpoints[i]
		if b.isVertex {
			row--
			kernel.BlendFloat64(values.getRow(row), values.getRow(row), w.vector, 1-b.fraction, b.fraction)
		}
		s.linear.addColumn(w.vector, b.unit, -b.slopeChange*(1-b.fraction))
	}
}

// backpropagateGradients replaces the gradients by the stage's outputs with those by its inputs.
func (s *stage) backpropagateGradients(t *stageTrace, g *edgeGradients, w *scratch) {
	s.averageGradients(t, g, w)
	result := &w.spareGradients
	defer func() { *g, *result = *result, *g }()
	result.rows = result.rows[:0]
	if s.activation == nil {
		s.linear.multiplyTransposed(&result.values, &w.means, w)
		for _, edge := range t.edges {
			result.rows = append(result.rows, edge.meanRow)
		}
		return
	}
	s.linear.multiplyTransposed(&w.units, &w.means, w)
	result.values.resetShape(0, s.inputCount)
	reusableMeanRow := -1
	for _, edge := range t.edges {
		breakpoints := t.breakpoints[edge.firstBreakpoint:edge.endBreakpoint]
		if len(breakpoints) > 0 || edge.meanRow != reusableMeanRow {
			// The pieces at the end of the edge get the whole gradient, and each breakpoint moves its prefix back.
			dx, dUnits := result.values.getRow(result.values.addRows(1)), w.units.getRow(edge.meanRow)
			clear(dx)
			s.activation.backpropagateGradients(dx, dUnits, t.getSelections(edge.endRow))
			for i := range breakpoints {
				b := &breakpoints[i]
				if edge.isUniform {
					b.prefix = b.fraction * dUnits[b.unit]
				}
				dx[b.previous.input] += float64(b.previous.scale) * b.prefix
				dx[b.next.input] -= float64(b.next.scale) * b.prefix
			}
			if reusableMeanRow = edge.meanRow; len(breakpoints) > 0 {
				reusableMeanRow = -1
			}
		}
		result.rows = append(result.rows, result.values.rowCount-1)
	}
}

// averageGradients sets w.means to the means of g over the edges of the input, without repeating a row. On an
// edge that is not uniform, it also sets the prefix of each breakpoint.
func (s *stage) averageGradients(t *stageTrace, g *edgeGradients, w *scratch) {
	w.means.resetShape(0, g.values.stride)
	outputEdge, copiedRow := 0, -1
	for i := range t.edges {
		edge := &t.edges[i]
		breakpoints, first := t.breakpoints[edge.firstBreakpoint:edge.endBreakpoint], outputEdge
		for k := range breakpoints {
			if breakpoints[k].isVertex {
				outputEdge++
			}
		}
		// The rows of g ascend.
		if edge.isUniform = g.rows[first] == g.rows[outputEdge]; !edge.isUniform {
			s.integrateGradients(w.means.getRow(w.means.addRows(1)), g, first, breakpoints)
			copiedRow = -1
		} else if copiedRow != g.rows[first] {
			copy(w.means.getRow(w.means.addRows(1)), g.getEdge(first))
			copiedRow = g.rows[first]
		}
		edge.meanRow = w.means.rowCount - 1
		outputEdge++
	}
}

// integrateGradients sets sum to the integral of g over an edge of the input, which starts with outputEdge.
func (s *stage) integrateGradients(sum []float64, g *edgeGradients, outputEdge int, breakpoints []breakpoint) {
	clear(sum)
	fraction := 0.0
	for i := range breakpoints {
		b := &breakpoints[i]
		kernel.BlendFloat64(sum, sum, g.getEdge(outputEdge), 1, b.fraction-fraction)
		if fraction, b.prefix = b.fraction, s.linear.dotColumn(sum, b.unit); b.isVertex {
			outputEdge++
		}
	}
	kernel.BlendFloat64(sum, sum, g.getEdge(outputEdge), 1, 1-fraction)
}

// A breakpointSorter sorts breakpoints by fraction, stably.
type breakpointSorter struct {
	keys   []uint64
	copies []breakpoint
}

func (s *breakpointSorter) sortByFraction(breakpoints []breakpoint) {
	// Sorting integers is several times faster. A key is the high bits of a fraction, and then an index.
	const maxInsertionCount, indexMask = 8, 1<<28 - 1
	if len(breakpoints) > maxInsertionCount {
		s.keys, s.copies = s.keys[:0], append(s.copies[:0], breakpoints...)
		for i := range breakpoints {
			s.keys = append(s.keys, math.Float64bits(breakpoints[i].fraction)&^indexMask|uint64(i))
		}
		slices.Sort(s.keys)
		for i, key := range s.keys {
			breakpoints[i] = s.copies[key&indexMask]
		}
	}
	for i := range breakpoints {
		for j := i; j > 0 && breakpoints[j].fraction < breakpoints[j-1].fraction; j-- {
			breakpoints[j], breakpoints[j-1] = breakpoints[j-1], breakpoints[j]
		}
	}
}
