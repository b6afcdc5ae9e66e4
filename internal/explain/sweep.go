package explain

import (
	"math"
	"math/bits"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// A sweep is a faster form of a chain with one output: an embedding of segments, and then layers of pairs.
//
// A pair is its first value plus the positive part of a gap, so each gap is linear in the embedding and in
// the positive earlier gaps. A sweep moves along the line, and keeps the Jacobian of all gaps by the
// embedding. A knot of a segment then costs a row of the Jacobian, where a chain needs a product for each layer.
type sweep struct {
	segments  segments
	embedding *sparseMatrix

	// The values are the gaps, and then the output at the index gapCount.
	gapCount  int
	layerEnds []int  // by gap, the index of the first value that it affects
	effects   matrix // on the values: of each gap, of each output of the embedding, and of the constant 1
}

// newSweep returns the sweep of c, or nil if c has another form or is faster without one.
func newSweep(c chain, outputCount int) *sweep {
	if outputCount != 1 || len(c) < 2 || c[0].linear.sparse == nil || c[0].linear.dense == nil {
		return nil
	}
	s := &sweep{embedding: c[0].linear.sparse}
	if s.segments, _ = c[0].activation.(segments); s.segments == nil {
		return nil
	}
	for _, stage := range c[1:] {
		if _, ok := stage.activation.(*pairs); !ok {
			return nil
		}
		s.gapCount += stage.inputCount / 2
		s.layerEnds = append(s.layerEnds, slices.Repeat([]int{s.gapCount}, stage.inputCount/2)...)
	}
	// With a wider embedding, the Jacobian costs more than the chain's products. The effects take quadratic memory.
	const maxGapCount = 1024
	if s.embedding.outputCount > s.gapCount || s.gapCount > maxGapCount {
		return nil
	}
	s.composeEffects(c)
	return s
}

// composeEffects sets s.effects. It takes the coefficients of each source through the first values of the pairs.
func (s *sweep) composeEffects(c chain) {
	sourceCount := s.gapCount + s.embedding.outputCount + 1
	var inputs, units matrix
	s.effects.resetShape(sourceCount, s.gapCount+1)
	inputs.resetShape(sourceCount, c[1].inputCount)
	for j := range s.embedding.outputCount {
		copy(inputs.getRow(s.gapCount+j), c[0].linear.dense.columns.getRow(j))
	}
	firstGap := 0
	for _, stage := range c[1:] {
		a, half := stage.activation.(*pairs), stage.inputCount/2
		constants := inputs.getRow(sourceCount - 1)
		kernel.BlendFloat64(constants, constants, a.weights, 1, 1)
		units.resetShape(sourceCount, half)
		for source := range sourceCount {
			x := inputs.getRow(source)
			kernel.BlendFloat64(s.effects.getRow(source)[firstGap:][:half], x[half:], x, a.sign, -a.sign)
			copy(units.getRow(source), x[:half])
		}
		for unit := range half {
			units.getRow(firstGap + unit)[unit] = a.sign
		}
		stage.linear.multiplyRows(&inputs, &units, new(scratch))
		firstGap += half
	}
	for source := range sourceCount {
		s.effects.getRow(source)[s.gapCount] = inputs.getRow(source)[0]
	}
}

// A sweepState is the linear piece of a sweep at one point.
type sweepState struct {
	values   []float64 // padded to whole words of marks
	marks    []uint64  // a bit for each positive gap
	jacobian matrix    // a row for each output of the embedding, and then the slopes along the line
}

func (s *sweepState) copyFrom(source *sweepState) {
	s.values, s.marks = append(s.values[:0], source.values...), append(s.marks[:0], source.marks...)
	s.jacobian.copyFrom(&source.jacobian)
}

func (s *sweepState) getSlopes() []float64 { return s.jacobian.getRow(s.jacobian.rowCount - 1) }

// A sweepTrace is the memory of a sweep, and what its backward pass needs of the forward one.
type sweepTrace struct {
	from    []float32 // the row that initial is of
	initial sweepState

	sweepState
	time float64

	gradients matrix // of the output by the embedding, at the start and after each switch
	edges     []sweepEdge

	// Scratch memory. starts and factors are the arguments of [kernel.AddRowsFloat64].
	nextValues, effect, factors []float64
	nextMarks                   []uint64
	starts                      []int32
}

// A sweepEdge is an edge of the output.
type sweepEdge struct {
	gradientRow   int
	endBreakpoint int // the number of the segments' breakpoints before the edge
}

// propagateChange adds to a change in the values the effects of the marked gaps, from the layer that starts at firstGap.
func (s *sweep) propagateChange(t *sweepTrace, change []float64, marks []uint64, firstGap int) {
	for firstGap < s.gapCount {
		end, starts, factors := s.layerEnds[firstGap], t.starts[:0], t.factors[:0]
		for word := firstGap / kernel.MarkLength; word*kernel.MarkLength < end; word++ {
			offset := word * kernel.MarkLength
			for mask := marks[word] & (math.MaxUint64 << max(firstGap-offset, 0)) & (1<<(end-offset) - 1); mask != 0; mask &= mask - 1 {
				gap := offset + bits.TrailingZeros64(mask)
				starts, factors = append(starts, int32(gap*s.effects.stride+end)), append(factors, change[gap])
			}
		}
		kernel.AddRowsFloat64(change[end:], s.effects.data, starts, factors)
		firstGap, t.starts, t.factors = end, starts, factors
	}
}

// setInitialState sets t.initial to the state at the row from, with slopes of 0.
func (s *sweep) setInitialState(t *sweepTrace, from []float32) {
	width, state := s.effects.stride, &t.initial
	length := kernel.RoundUp(width, kernel.MarkLength)
	t.from, t.effect, t.nextValues, t.nextMarks = slices.Clone(from), make([]float64, width), make([]float64, length), make([]uint64, length/kernel.MarkLength)
	state.values, state.marks = make([]float64, length), make([]uint64, len(t.nextMarks))

	x, embedded := convertToFloat64(from), make([]float64, s.embedding.outputCount)
	for unit := range s.segments {
		segment := &s.segments[unit]
		s.embedding.addColumn(embedded, int32(unit), min(max(segment.evaluateUnclamped(x), segment.lo), segment.hi))
	}
	values := state.values[:width]
	copy(values, s.effects.getRow(s.effects.rowCount-1))
	for j, x := range embedded {
		kernel.BlendFloat64(values, values, s.effects.getRow(s.gapCount+j), 1, x)
	}
	for gap := range s.gapCount {
		if values[gap] > 0 {
			state.marks[gap/kernel.MarkLength] |= 1 << (gap % kernel.MarkLength)
			kernel.BlendFloat64(values, values, s.effects.getRow(gap), 1, values[gap])
		}
	}
	state.jacobian.resetShape(s.embedding.outputCount+1, width)
	copy(state.jacobian.data, s.effects.data[s.gapCount*width:])
	for j := range s.embedding.outputCount {
		s.propagateChange(t, state.jacobian.getRow(j), state.marks, 0)
	}
	clear(state.getSlopes())
}

// maxSweepSlope limits the slope of a segment along the line. A larger one, as of an outlier, would cancel in the running sums.
const maxSweepSlope = 1 << 16

// traceLine sets output to the image of the line between two rows. knots is the trace of the segments
// on it. It reports false, and leaves output undefined, if a slope exceeds maxSweepSlope.
func (s *sweep) traceLine(t *sweepTrace, output *polyline, from, to []float32, knots *stageTrace) bool {
	if !slices.Equal(t.from, from) {
		s.setInitialState(t, from)
	}
	t.copyFrom(&t.initial)
	t.starts, t.factors = t.starts[:0], t.factors[:0]
	for unit, selection := range knots.getSelections(0) {
		if selection == 0 {
			p := s.segments[unit].piece
			slope := float64(p.scale) * (float64(to[p.input]) - float64(from[p.input]))
			if math.Abs(slope) > maxSweepSlope {
				return false
			}
			s.queueSlopeChange(t, int32(unit), slope)
		}
	}
	t.time, t.edges = 0, t.edges[:0]
	t.gradients.resetShape(0, s.embedding.outputCount)
	s.recordGradient(t)
	output.values.resetShape(0, 1)
	output.vertices = output.vertices[:0]
	s.addVertex(t, output)
	for i := range knots.breakpoints {
		b := &knots.breakpoints[i]
		if math.Abs(b.slopeChange) > maxSweepSlope {
			return false
		} else if b.fraction > t.time && len(s.embedding.getColumn(b.unit)) > 0 {
			s.advanceTime(t, output, b.fraction, i)
		}
		s.queueSlopeChange(t, b.unit, b.slopeChange)
	}
	s.advanceTime(t, output, 1, len(knots.breakpoints))
	return true
}

// queueSlopeChange lists the rows of the Jacobian that a change in a segment's slope adds to the
// slopes. Two segments usually meet at a knot, and then share their rows.
func (s *sweep) queueSlopeChange(t *sweepTrace, unit int32, change float64) {
	const maxSearchLength = 4
	for _, e := range s.embedding.getColumn(unit) {
		start, first := e.index*int32(s.effects.stride), max(len(t.starts)-maxSearchLength, 0)
		if i := slices.Index(t.starts[first:], start); i >= 0 {
			t.factors[first+i] += e.weight * change
		} else {
			t.starts, t.factors = append(t.starts, start), append(t.factors, e.weight*change)
		}
	}
}

func (s *sweep) addVertex(t *sweepTrace, output *polyline) {
	row := output.values.addRows(1)
	output.values.getRow(row)[0], output.vertices = t.values[s.gapCount], append(output.vertices, vertex{t.time, row})
}

func (s *sweep) recordGradient(t *sweepTrace) {
	gradient := t.gradients.getRow(t.gradients.addRows(1))
	for j := range s.embedding.outputCount {
		gradient[j] = t.jacobian.data[j*t.jacobian.stride+s.gapCount]
	}
}

// advanceTime applies the queued changes of slope, and moves t to endTime. It switches each pair whose
// gap changes its sign before that.
func (s *sweep) advanceTime(t *sweepTrace, output *polyline, endTime float64, endBreakpoint int) {
	slopes := t.getSlopes()
	kernel.AddRowsFloat64(slopes, t.jacobian.data, t.starts, t.factors)
	for t.time < endTime {
		gap, time := s.findNextSwitch(t, endTime)
		if time == endTime {
			t.values, t.nextValues = t.nextValues, t.values
		} else {
			kernel.BlendFloat64(t.values[:len(slopes)], t.values, slopes, 1, time-t.time)
		}
		if time > t.time {
			t.time, t.edges = time, append(t.edges, sweepEdge{t.gradients.rowCount - 1, endBreakpoint})
			s.addVertex(t, output)
		}
		if gap >= 0 {
			s.switchPair(t, gap)
		}
	}
	t.starts, t.factors = t.starts[:0], t.factors[:0]
}

// findNextSwitch returns the first gap that changes its sign and the time of that, or else −1 and
// endTime. It sets t.nextValues to the values at endTime without any switch.
func (s *sweep) findNextSwitch(t *sweepTrace, endTime float64) (first int, time float64) {
	step := endTime - t.time
	kernel.BlendFloat64(t.nextValues[:s.effects.stride], t.values, t.getSlopes(), 1, step)
	kernel.MarkPositive(t.nextMarks, t.nextValues)
	first, fraction := -1, math.Inf(1)
	for word, mask := range t.marks {
		for changes := mask ^ t.nextMarks[word]; changes != 0; changes &= changes - 1 {
			if gap := word*kernel.MarkLength + bits.TrailingZeros64(changes); gap < s.gapCount {
				if f := clampFraction(t.values[gap] / (t.values[gap] - t.nextValues[gap])); f < fraction {
					first, fraction = gap, f
				}
			}
		}
	}
	return first, min(t.time+fraction*step, endTime)
}

// switchPair changes the sign of a gap, which adds a matrix of rank 1 to the Jacobian.
func (s *sweep) switchPair(t *sweepTrace, gap int) {
	word, bit, end := gap/kernel.MarkLength, gap%kernel.MarkLength, s.layerEnds[gap]
	t.marks[word] ^= 1 << bit
	t.values[gap] = 0 // so that rounding cannot switch it back and forth
	copy(t.effect[end:], s.effects.getRow(gap)[end:])
	s.propagateChange(t, t.effect, t.marks, end)
	sign, factors := 2*float64(t.marks[word]>>bit&1)-1, kernel.Resize(t.factors, t.jacobian.rowCount)
	for j := range factors {
		factors[j] = sign * t.jacobian.data[j*t.jacobian.stride+gap]
	}
	kernel.AddOuterFloat64(t.jacobian.data[end:], t.jacobian.stride, factors, t.effect[end:])
	t.factors = factors
	s.recordGradient(t)
}

// integrateGradient sets dx to the mean gradient by the inputs, given g, that by the output on each edge.
func (s *sweep) integrateGradient(dx []float64, t *sweepTrace, output *polyline, g *edgeGradients, knots *stageTrace, w *scratch) {
	clear(dx)
	integral := kernel.Resize(w.vector, t.gradients.stride)
	clear(integral)
	// The segments at the end of the line get the whole integral, and each breakpoint moves its prefix back.
	next := 0
	movePrefixes := func(end int) {
		for ; next < end; next++ {
			b := &knots.breakpoints[next]
			dx[b.next.input] += float64(b.previous.scale-b.next.scale) * s.embedding.dotColumn(integral, b.unit)
		}
	}
	for i, edge := range t.edges {
		movePrefixes(edge.endBreakpoint)
		duration := output.vertices[i+1].t - output.vertices[i].t
		kernel.BlendFloat64(integral, integral, t.gradients.getRow(edge.gradientRow), 1, duration*g.getEdge(i)[0])
	}
	movePrefixes(len(knots.breakpoints))
	for unit, selection := range knots.getSelections(1) {
		if p := s.segments[unit].piece; selection == 0 {
			dx[p.input] += float64(p.scale) * s.embedding.dotColumn(integral, int32(unit))
		}
	}
	w.vector = integral
}
