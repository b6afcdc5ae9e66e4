package fixed

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/nn"
)

// Rounding may move a knot by this fraction of its segment's width or of its column's span,
// whichever is less.
const (
	widthTolerance = 1.0 / 32
	spanTolerance  = 1.0 / 256
)

// A source says how the program represents a float value that segments read.
type source struct {
	kind  ir.GroupKind // Scaled for a number; for any other kind the value is 0 or 1
	index int
	code  int32

	// A number is center + (x[index] − zeroPoint)·2^−exponent. In the units of x it is within span
	// of zeroPoint in training, and always within radius.
	exponent          int
	zeroPoint, center float64
	span, radius      float64
	clampBits         int

	// The stage reads x[index]·2^−inputShift. It is an integer that needs those fraction bits only
	// for the knots that it is compared with.
	inputShift int

	isInput  bool
	required interval // the float values that a narrow program must not saturate
}

// dequantize returns the float value of a number that the program represents as x.
func (s *source) dequantize(x float64) float64 {
	return s.center + math.Ldexp(x-s.zeroPoint, -s.exponent)
}

// quantize is the inverse of dequantize, clamped to the radius and not rounded.
func (s *source) quantize(v float64) float64 {
	return s.zeroPoint + min(max(math.Ldexp(v-s.center, s.exponent), -s.radius), s.radius)
}

// getRisingSegments returns the outputs of the next operator, if they are segments with positive scales.
func (l *lowering) getRisingSegments() ([]nn.Segment, bool) {
	if l.next == len(l.nodes) {
		return nil, false
	}
	segments, ok := l.nodes[l.next].operator.(*nn.Segments)
	if !ok || slices.ContainsFunc(segments.Outputs, func(s nn.Segment) bool { return s.Scale < 0 }) {
		return nil, false
	}
	return segments.Outputs, true
}

// needsEncodeStage is false for segments with one scale and no upper bound, whose layers need at
// most one max-plus stage.
func needsEncodeStage(segments []nn.Segment) bool {
	return slices.ContainsFunc(segments, func(s nn.Segment) bool { return s.Hi != nn.MinPlus.Zero() || s.Scale != segments[0].Scale })
}

func isBounded(s nn.Segment) bool { return !math.IsInf(float64(s.Hi-s.Lo), 0) }

// lowerIdentitySegments appends a stage that only scales the values, and narrows them if a linear layer needs that.
func (l *lowering) lowerIdentitySegments() {
	l.lowerHiddenSegments(nn.IdentitySegments(len(l.values)).Outputs, 0, l.getRequiredRange(l.getPreviousNode()))
}

// lowerHiddenSegments lowers segments of values that an earlier stage computes. A narrow program
// does not saturate those in the required range.
func (l *lowering) lowerHiddenSegments(segments []nn.Segment, nodeCount int, required interval) {
	inputShift := 0
	if l.isNarrow() || l.isRawSum {
		inputShift = max(targetBits-bits.Len64(uint64(l.getLargestMagnitude())), 0)
	}
	sources := make([]source, len(l.values))
	for j, v := range l.values {
		exponent := l.exponent + v.gain + inputShift
		sources[j] = source{index: v.index, exponent: exponent, center: v.offset, clampBits: ir.MaxMagnitudeBits, inputShift: inputShift, required: required}
		if !v.isConstant() {
			sources[j].radius = math.Ldexp(l.getMagnitude(v.index), inputShift)
			sources[j].span = math.Ldexp(l.getPreviousNode().maxMagnitude, exponent) / 2
		}
	}
	l.lowerSegments(segments, sources, nodeCount)
}

// A feature is a live segment that is not constant. A ramp rises by height while its source goes from
// begin to end. The height of a Scaled feature is its largest distance from its value at the zero point.
type feature struct {
	nn.Segment
	*source
	unit               int // index among the operator's outputs
	kind               ir.GroupKind
	begin, end, height float64
	shift              int     // log2 of the slope, from the source's units to the stage's
	tolerance          float64 // of begin and end
	offset             float64 // the value of the segment where the stage's output is 0

	// The segment is a clamp of a signal around 0. Rounding its knots moves only its saturation.
	isLimiter bool

	// These are set only in a narrow stage.
	gain      int // see value
	maxHeight float64
	isWindow  bool    // begin and end are not knots of the segment, but limits of saturation
	slack     float64 // by which rounding may move a window
}

func (f *feature) setShift(exponent int) {
	f.shift = min(max(int(log2(f.Scale))+exponent-f.exponent, -targetBits), targetBits)
}

// lowerSegments lowers the next nodeCount nodes, which compute segments of sources, to one stage.
func (l *lowering) lowerSegments(segments []nn.Segment, sources []source, nodeCount int) {
	live, end := l.liveInputs, l.next+nodeCount
	if end > 0 {
		live = l.nodes[end-1].liveOutputs
	}
	isQuantized := l.isNarrowAt(end) && (l.next == 0 && end < len(l.nodes) && !l.isSignal() || l.hasLinearNodeFrom(end))
	values := newZeroValues(len(segments))
	var features []feature
	for i, segment := range segments {
		if !live[i] {
			continue
		}
		f := feature{Segment: segment, source: &sources[segment.Input], unit: i}
		if f.offset = f.computeGeometry(l.extraBits); l.isSignal() && f.height > 0 {
			l.adaptToSignal(&f, end, isQuantized)
		}
		if values[i].offset = f.offset; f.height > 0 {
			features = append(features, f)
		}
	}
	exponent, minHeight := 0, 2.0
	if isQuantized {
		exponent, minHeight = l.scaleNarrowFeatures(features, &l.nodes[end]), 0.5
	} else {
		exponent = scaleWideFeatures(features, l.getTargetBits())
	}
	// A feature below the stage's resolution is constant.
	features = slices.DeleteFunc(features, func(f feature) bool { return f.height < minHeight })

	chains := splitChains(features)
	groups := buildGroups(chains)
	index := 0
	for i, chain := range chains {
		for _, f := range chain {
			if g := &groups[i]; f.kind == ir.Scaled {
				f.offset = f.Evaluate(f.dequantize(float64(g.ZeroPoint)))
			} else if f.isWindow || f.isLimiter {
				f.offset = float64(f.Scale)*f.dequantize(float64(g.ZeroPoint)+float64(g.Start)+f.getHalfStep()) + float64(f.Shift)
			}
			values[f.unit] = value{index, f.offset, f.gain}
			index++
		}
		applyInputShift(&groups[i], chain[0].inputShift)
	}
	if len(groups) == 0 && l.steps != nil {
		groups, exponent = []ir.Group{{Kind: ir.Scaled}}, targetBits // a frame has at least one channel
	}
	l.appendStage(&ir.Encode{Groups: groups}, exponent)
	l.isQuantized = isQuantized
	l.advance(nodeCount, values)
}

// scaleWideFeatures scales features to at most 2^magnitudeBits, and returns the exponent of the stage.
func scaleWideFeatures(features []feature, magnitudeBits int) (exponent int) {
	maxHeight := 0.0
	for _, f := range features {
		maxHeight = max(maxHeight, f.height)
	}
	exponent = chooseExponent(maxHeight, magnitudeBits)
	for i := range features {
		features[i].height = math.Ldexp(features[i].height, exponent)
		features[i].setShift(exponent)
	}
	return exponent
}

// applyInputShift converts a group that reads x·2^inputShift to one that reads x.
func applyInputShift(g *ir.Group, inputShift int) {
	if inputShift == 0 {
		return
	}
	g.ZeroPoint, g.ClampBits, g.Shift = g.ZeroPoint>>inputShift, g.ClampBits-inputShift, g.Shift+inputShift
	if g.Kind == ir.Scaled {
		return
	}
	// Ramps that all start at integers need no fraction bits.
	knotBits, maxShift := g.Start, 0
	for i, r := range g.Ramps {
		if maxShift = max(maxShift, r.Shift); i < len(g.Ramps)-1 {
			knotBits |= r.Width()
		}
	}
	if bits.TrailingZeros32(uint32(knotBits)) >= inputShift && maxShift+inputShift <= ir.MaxMagnitudeBits {
		g.Start, g.Shift = g.Start>>inputShift, 0
		for i := range g.Ramps {
			g.Ramps[i].Shift += inputShift
		}
	}
}

// computeGeometry sets the kind, knots, height and tolerance. It returns the value of the segment
// where the stage's output is 0.
func (f *feature) computeGeometry(extraBits int) (offset float64) {
	if f.kind = f.source.kind; f.kind != ir.Scaled {
		offset = f.Evaluate(0.0)
		f.height = f.Evaluate(1.0) - offset
		return offset
	}
	scale, shift := float64(f.Scale), float64(f.Shift)
	f.begin, f.end = f.quantize((float64(f.Lo)-shift)/scale), f.quantize((float64(f.Hi)-shift)/scale)
	f.tolerance = math.Ldexp(min((f.end-f.begin)*widthTolerance, f.span*spanTolerance), -extraBits)
	if f.IsUnclamped() {
		f.height = scale * math.Ldexp(f.radius, -f.exponent)
		return f.Evaluate(f.center)
	}
	f.kind = ir.Ramps
	offset = f.Evaluate(f.dequantize(f.begin))
	f.height = f.Evaluate(f.dequantize(f.end)) - offset
	return offset
}

// isResolved reports whether integers can represent a ramp's knots within its tolerance.
func (f *feature) isResolved() bool {
	if f.maxHeight > 0 { // the tolerance allows for the step of the output
		return !f.isWindow && f.tolerance >= 4
	}
	return f.tolerance >= 4*math.Ldexp(1, max(-f.shift, 0))
}

// roundEnd returns the end of a narrow ramp that starts at knot and has a whole height.
func (f *feature) roundEnd(knot float64) float64 {
	return knot + min(max(roundToStep(f.end-knot, -f.shift), 0), math.Ldexp(f.maxHeight, -f.shift))
}

// continuesChain reports whether f can share a group with the previous feature.
func (f *feature) continuesChain(previous *feature) bool {
	if f.kind != previous.kind || f.index != previous.index {
		return false
	}
	if f.kind == ir.OneHot {
		return f.height == previous.height
	}
	return f.kind == ir.Ramps && !f.isLimiter && f.isResolved() && previous.isResolved() &&
		math.Abs(f.begin-previous.end) <= min(f.tolerance, previous.tolerance)/4
}

// splitChains splits features into runs, each of which becomes one group.
func splitChains(features []feature) (chains [][]feature) {
	for len(features) > 0 {
		length := 1
		for knot := features[0].begin; length < len(features) && features[length].continuesChain(&features[length-1]); length++ {
			// The coarse step of a wide ramp can miss the start of a narrow one.
			if f := &features[length]; f.kind == ir.Ramps && f.maxHeight > 0 {
				if knot = features[length-1].roundEnd(knot); math.Abs(knot-f.begin) > f.tolerance {
					break
				}
			}
		}
		chains, features = append(chains, features[:length]), features[length:]
	}
	return chains
}

// A rounder sets some constants of a group to multiples of 2^stepBits, and reports whether their
// errors are within the chain's tolerances.
type rounder func(g *ir.Group, chain []feature, stepBits int) bool

// buildGroups returns a group for each chain. It rounds the zero points, then the starts, then the
// heights, each to the largest step that all chains tolerate.
func buildGroups(chains [][]feature) []ir.Group {
	groups := make([]ir.Group, len(chains))
	var numbers, ramps []int // indexes of chains
	for i, chain := range chains {
		f := &chain[0]
		groups[i] = ir.Group{Kind: f.kind, Input: f.index}
		switch g := &groups[i]; f.kind {
		case ir.Scaled:
			g.ClampBits, g.Shift = f.clampBits, f.shift
			numbers = append(numbers, i)
		case ir.Ramps:
			g.ClampBits, g.Ramps = ir.MaxMagnitudeBits, make([]ir.Ramp, len(chain))
			numbers, ramps = append(numbers, i), append(ramps, i)
		case ir.OneHot:
			g.ZeroPoint = int32(f.zeroPoint)
			for _, f := range chain {
				g.Codes = append(g.Codes, f.code)
			}
			fallthrough
		case ir.IsMissing:
			g.One = int32(math.Round(f.height))
		}
	}
	roundAll := func(indexes []int, round rounder) {
		stepBits := ir.MaxMagnitudeBits - 1
		if areIdentical(indexes, chains) {
			stepBits = 0 // a single value is a literal in the code, so its bits cost nothing
		}
		for stepBits > 0 && slices.ContainsFunc(indexes, func(i int) bool { return !round(&groups[i], chains[i], stepBits) }) {
			stepBits--
		}
		for _, i := range indexes {
			round(&groups[i], chains[i], stepBits)
		}
	}
	roundAll(numbers, roundZeroPoint)
	roundAll(ramps, roundStart)
	roundAll(ramps, roundHeights)
	return groups
}

// areIdentical reports whether the chains at indexes all consist of one feature with the same constants.
func areIdentical(indexes []int, chains [][]feature) bool {
	return !slices.ContainsFunc(indexes, func(i int) bool {
		a, b := &chains[indexes[0]][0], &chains[i][0]
		return len(chains[i]) > 1 || a.zeroPoint != b.zeroPoint || a.begin != b.begin || a.height != b.height || a.inputShift != b.inputShift
	})
}

// roundZeroPoint affects only the result for a missing value, and the limits of a clamp.
func roundZeroPoint(g *ir.Group, chain []feature, stepBits int) bool {
	exact := chain[0].zeroPoint
	rounded := roundToStep(exact, max(stepBits, chain[0].inputShift))
	g.ZeroPoint = int32(rounded)
	distance := math.Abs(rounded - exact)
	return distance <= max(chain[0].span*spanTolerance, 0.5) && !slices.ContainsFunc(chain, func(f feature) bool {
		return distance > max(f.tolerance, 0.5) && f.begin < max(rounded, exact) && min(rounded, exact) < f.end
	})
}

func roundStart(g *ir.Group, chain []feature, stepBits int) bool {
	if chain[0].isWindow {
		return roundWindowStart(g, &chain[0], stepBits)
	}
	exact := chain[0].begin - float64(g.ZeroPoint)
	rounded := roundToStep(exact, stepBits)
	g.Start = int32(rounded)
	return math.Abs(rounded-exact) <= max(chain[0].tolerance, 0.5)
}

func (f *feature) limitHeight(height float64) float64 {
	return min(height, cmp.Or(f.maxHeight, math.Inf(1)))
}

// roundHeights computes each height from the rounded start and the exact end of its ramp, so that
// errors do not accumulate along the chain.
func roundHeights(g *ir.Group, chain []feature, stepBits int) bool {
	ok := true
	knot := float64(g.ZeroPoint) + float64(g.Start)
	for i := range chain {
		f := &chain[i]
		if !f.isResolved() {
			height := f.limitHeight(roundToStep(f.height, stepBits))
			if f.isWindow {
				height = f.maxHeight
			}
			g.Ramps[i] = ir.Ramp{Shift: f.shift, Height: int32(height)}
			return math.Abs(height-f.height) <= max(f.height*widthTolerance, 0.5)
		}
		height := f.limitHeight(roundToStep(math.Ldexp(f.end-knot, f.shift), stepBits))
		g.Ramps[i] = ir.Ramp{Shift: f.shift, Height: int32(max(height, 0))}
		ok = ok && math.Abs(knot-f.begin) <= f.tolerance
		knot += float64(g.Ramps[i].Width())
		ok = ok && math.Abs(knot-f.end) <= f.tolerance
	}
	return ok
}
