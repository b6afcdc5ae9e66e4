package verify

import (
	"math"
	"slices"

	"github.com/mmp/mmp/internal/interval"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// A segmentsStep is the [affineStep] of segments.
type segmentsStep struct {
	outputs     []nn.Segment
	noise       []unitNoise // nil unless the network is a surrogate
	univariates *univariateForms
	polylines   []hiddenPolyline // of the other outputs
	isVarying   []bool

	// The Jacobian: the slopes of runs of consecutive units with consecutive inputs, and those of the other units.
	runs         []nn.Block
	isInRun      []bool
	slopes, ones []float32
	jacobian     sparseTerms

	// The step is the identity while no input has a magnitude of identityLimit or more, as a saturation is.
	identityLimit float32
	isIdentity    bool
}

// A hiddenPolyline is the segments of a unit that depends on several inputs.
type hiddenPolyline struct {
	polyline
	segments []unitSegment
	input    valueRange // in the current box
}

// isSource reports whether p can have variables. A single segment has no other that could cancel its residual.
func (p *hiddenPolyline) isSource() bool { return len(p.segments) > 1 }

// newSegmentsStep takes the outputs that are univariate: by index, with nil for the others, and as a list.
func newSegmentsStep(op *nn.Segments, noise []unitNoise, outputs []*univariate, univariates *univariateForms, tracker *sourceTracker) *segmentsStep {
	polylines := make([]hiddenPolyline, op.Inputs)
	for i, s := range op.Outputs {
		if p := &polylines[s.Input]; outputs[i] == nil {
			p.segments = append(p.segments, unitSegment{s, i})
			p.addKnots(&s)
		}
	}
	polylines = slices.DeleteFunc(polylines, func(p hiddenPolyline) bool { return len(p.segments) == 0 })
	for j := range polylines {
		polylines[j].sortKnots()
	}
	tracker.applySegments(op, polylines)
	n := len(outputs)
	s := &segmentsStep{
		outputs: op.Outputs, noise: noise, univariates: univariates, polylines: polylines, isVarying: make([]bool, n),
		isInRun: make([]bool, n), slopes: make([]float32, n), ones: slices.Repeat([]float32{1}, n), identityLimit: findIdentityLimit(op, noise),
	}
	for start, end := 0, 1; start < n; start, end = end, end+1 {
		input := op.Outputs[start].Input
		for outputs[start] == nil && end < n && outputs[end] == nil && op.Outputs[end].Input == input+end-start {
			end++
		}
		if end-start >= minDiagonalLength {
			s.runs = append(s.runs, nn.Block{Outputs: nn.Range{Start: start, End: end}, Inputs: nn.Range{Start: input, End: input + end - start}})
			copy(s.isInRun[start:], slices.Repeat([]bool{true}, end-start))
		}
	}
	return s
}

// findIdentityLimit returns a magnitude below which op copies its inputs exactly. It is 0 or less if there is none.
func findIdentityLimit(op *nn.Segments, noise []unitNoise) float32 {
	limit := float32(math.Inf(1))
	for i, s := range op.Outputs {
		if len(op.Outputs) != op.Inputs || s.Input != i || s.Scale != 1 || s.Shift != 0 || noise != nil && !noise[i].isOnlyAtLimits {
			return 0
		}
		limit = min(limit, -s.Lo, s.Hi)
	}
	return 0.99 * limit // allows for the rounding of the limits and of the magnitudes
}

// countFanOut returns the largest number of segments in the Jacobian that read one input.
func (s *segmentsStep) countFanOut() (count int) {
	for _, p := range s.polylines {
		count = max(count, len(p.segments))
	}
	return count
}

func (s *segmentsStep) forward(f *affineForms, out, in *level) {
	if s.isIdentity = s.identityLimit > 0 && kernel.MaxAbs(in.magnitudes[:in.size]) < s.identityLimit; s.isIdentity {
		s.copyLevel(out, in)
		return
	}
	if len(s.polylines) > 0 {
		f.computeLevelRanges(in)
	}
	for j := range s.polylines {
		p := &s.polylines[j]
		p.input.lo, p.input.hi = f.boundValue(in, p.segments[0].Input)
		if !p.isSource() {
			continue
		}
		if p.findVertices(p.input.lo, p.input.hi); f.countRows()+len(p.vertices) <= f.maxRowCount {
			p.firstRow = f.addSource(len(p.vertices))
		} else {
			f.addSource(0)
		}
	}
	f.allocateForms(out)
	clear(out.forms.Data)
	out.isVarying = s.isVarying
	s.univariates.setForms(f, out)
	s.jacobian = s.jacobian[:0]
	for j := range s.polylines {
		p := &s.polylines[j]
		for i := range p.segments {
			s.relaxSegment(out, in, p, &p.segments[i])
		}
	}
	s.jacobian.multiply(&out.forms, &in.forms)
	rows := nn.Range{End: in.forms.Rows}
	for _, run := range s.runs {
		y := sliceMatrix(&out.forms, rows, run.Outputs)
		kernel.BlendColumns(&y, &y, new(sliceMatrix(&in.forms, rows, run.Inputs)), s.ones[:y.Cols], s.slopes[run.Outputs.Start:])
	}
}

// copyLevel makes out equal to in, with which it shares its forms.
func (s *segmentsStep) copyLevel(out, in *level) {
	out.forms, out.groupCount, out.rangeScale, out.isVarying = in.forms, in.groupCount, in.rangeScale, in.isVarying
	copy(out.errorsAndMagnitudes.Data, in.errorsAndMagnitudes.Data)
	clear(out.noise)
}

// relaxSegment sets the form of one of p.segments, except for the term slope·u of
//
//	segment(u) = slope·u + residual(u)
//
// whose slope it adds to the Jacobian. The slope is that of the secant over the range of u, so the residual is the
// same at both bounds, and is constant if the range contains no knot. Otherwise it is a polyline
// in the variables of p, on which the residuals of adjacent segments cancel. If p has no
// variables, it is noise.
func (s *segmentsStep) relaxSegment(out, in *level, p *hiddenPolyline, segment *unitSegment) {
	r, unit := p.input, segment.unit
	a, b := segment.scale(r.lo), segment.scale(r.hi)
	first, last := segment.clamp(a), segment.clamp(b)
	out.isVarying[unit], s.slopes[unit] = first != last, 0

	base, magnitude := first, math.Abs(first)
	var relaxation, inputError, termMagnitude, rangeWidth float64
	if first != last {
		slope, vertices := float64(segment.Scale), []float32(nil)
		if first != a || last != b {
			if !p.isSource() {
				p.findVertices(r.lo, r.hi)
			}
			slope, vertices = float64(float32((last-first)/(r.hi-r.lo))), p.vertices
		}
		if s.slopes[unit] = float32(slope); !s.isInRun[unit] {
			s.jacobian = append(s.jacobian, sparseTerm{int32(unit), int32(segment.Input), float32(slope)})
		}

		// The residual, relative to its value at r.lo. At r.hi only the slope's rounding remains.
		computeResidual := func(u float64) float64 { return segment.clamp(segment.scale(u)) - first - slope*(u-r.lo) }
		var lower, upper float64
		for v, u := range vertices {
			residual := computeResidual(float64(u))
			if lower, upper = min(lower, residual), max(upper, residual); p.firstRow > 0 {
				out.forms.Data[(p.firstRow+v)*out.stride+unit] = float32(residual)
			}
		}
		if p.firstRow > 0 {
			rangeWidth, lower, upper = upper-lower, 0, 0
		}
		base, relaxation = first-slope*r.lo+(lower+upper)/2, (upper-lower)/2+math.Abs(computeResidual(r.hi))
		inputError, termMagnitude = math.Abs(slope)*float64(in.errors[segment.Input]), math.Abs(slope)*float64(in.magnitudes[segment.Input])
		rangeWidth += math.Abs(slope) * (r.hi - r.lo)
		magnitude = max(magnitude, math.Abs(last))
	}

	// The network rounds twice, and the knots and the form up to seven times more.
	rounding := segmentGamma*(termMagnitude+math.Abs(float64(segment.Shift))+magnitude) + interval.Tiny*(1+math.Abs(float64(segment.Scale)))
	noise := getUnitNoise(s.noise, unit)
	rounding += noise.computeBound(segment, a, b, rounding)
	out.forms.Data[unit], out.noise[unit], out.errors[unit] = float32(base), roundUp(relaxation+rounding), roundUp(inputError+relaxation+rounding)
	out.magnitudes[unit] = float32(magnitude+rangeWidth) + 2*out.noise[unit]
}

var segmentGamma = interval.Gamma(2)

func (s *segmentsStep) backward(f *affineForms, dx, dy *matrix) {
	if s.isIdentity {
		copy(dx.Data, dy.Data[:len(dx.Data)])
		return
	}
	s.jacobian.addTransposedProduct(dx, dy)
	for _, run := range s.runs {
		addScaledColumns(dx, dy, run.Inputs.Start, run.Outputs.Start, s.slopes[run.Outputs.Start:run.Outputs.End], f.scratch)
	}
}
