package fixed

import (
	"math"
	"math/bits"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/nn"
)

const (
	// defaultSpan is the span of a column whose schema has no range.
	defaultSpan = 32

	// maxTapCount limits the bits that a pooled input loses to the sum.
	maxTapCount = 1 << 10
)

// getEncodedCenter returns the encoded value of a numeric column's median.
func getEncodedCenter(f data.Field) float64 { return math.Ldexp(f.Typical-f.Offset, f.Shift) }

// computeSpan returns the largest distance of a numeric column from its median in training, in encoded units.
func computeSpan(f data.Field) float64 {
	if f.Min == 0 && f.Max == 0 {
		return defaultSpan
	}
	if f.Radius > 0 {
		return min(math.Ldexp(f.Radius, f.Shift), data.Saturation)
	}
	// Halves, because the difference of two finite numbers can overflow.
	half := max(f.Max/2-f.Typical/2, f.Typical/2-f.Min/2)
	if half == 0 {
		return 1
	}
	return min(math.Ldexp(half, f.Shift+1), data.Saturation)
}

// lowerInputs chooses how each column is passed, and appends the stage that applies the schema. The
// first operator is fused into that stage if it is a linear pool or segments.
func (l *lowering) lowerInputs() error {
	l.program.Inputs, l.inputs = len(l.schema.Fields), make([]Input, len(l.schema.Fields))
	l.bounds = l.program.Domain()
	if pool, ok := l.nodes[0].operator.(*nn.Pool); ok && l.canFusePool(pool) {
		l.lowerInputPool(pool)
	} else {
		segments, nodeCount := l.getInputSegments()
		l.lowerSegments(segments, l.chooseInputScales(segments), nodeCount)
	}
	if stage, ok := l.program.Stages[0].(*ir.Encode); ok && l.isNarrow() {
		l.narrowInputLimits(stage)
	}
	return nil
}

// getInputSegments returns the segments that the first stage computes, and the number of nodes that they replace.
func (l *lowering) getInputSegments() (segments []nn.Segment, nodeCount int) {
	if segments, ok := l.getRisingSegments(); ok {
		return segments, l.nodes[0].nodeCount
	}
	return nn.IdentitySegments(l.nodes[0].Inputs).Outputs, 0
}

// narrowInputLimits sets the Min and Max of each input to the ends of the ramps that read it.
func (l *lowering) narrowInputLimits(stage *ir.Encode) {
	limits := map[int]interval{}
	for _, g := range stage.Groups {
		if g.Kind != ir.Ramps {
			continue
		}
		end := float64(g.Start)
		for _, r := range g.Ramps {
			end += math.Ldexp(float64(r.Height), -r.Shift)
		}
		in := l.inputs[g.Input]
		dequantize := func(u float64) float64 {
			return in.Offset + math.Ldexp(float64(g.ZeroPoint)+math.Ldexp(u, -g.Shift), -in.Exponent)
		}
		r := interval{dequantize(float64(g.Start)), dequantize(end)}
		if other, ok := limits[g.Input]; ok {
			r = interval{min(r.lower, other.lower), max(r.upper, other.upper)}
		}
		limits[g.Input] = r
	}
	for j, r := range limits {
		l.inputs[j].Min, l.inputs[j].Max = r.lower, r.upper
	}
}

// chooseInputScales sets l.inputs, and returns the source of each input of the network.
func (l *lowering) chooseInputScales(segments []nn.Segment) (sources []source) {
	maxSpan, firstInput := 0.0, 0
	for j, f := range l.schema.Fields {
		l.inputs[j].Used = slices.Contains(l.liveInputs[firstInput:][:f.Width()], true)
		if !f.IsOneHot() && l.inputs[j].Used {
			maxSpan = max(maxSpan, computeSpan(f))
		}
		firstInput += f.Width()
	}
	widths := make([][]float64, l.schema.Width())
	for _, s := range segments {
		if width := (float64(s.Hi) - float64(s.Lo)) / float64(s.Scale); width > 0 {
			widths[s.Input] = append(widths[s.Input], width)
		}
	}

	for j, f := range l.schema.Fields {
		if f.IsOneHot() {
			for code := range f.Categories {
				sources = append(sources, source{kind: ir.OneHot, index: j, code: int32(code), zeroPoint: f.Typical})
			}
			continue
		}
		// All columns share one scale in encoded units, so that it need not be stored, except for a
		// column whose segments that scale cannot resolve.
		exponent := refineExponent(chooseExponent(headroom*maxSpan, ir.MaxMagnitudeBits), f, widths[len(sources)])
		number := l.newInputSource(j, f, exponent, ir.MaxMagnitudeBits)
		l.inputs[j] = number.describeInput(f, l.inputs[j].Used)
		sources = append(sources, number)
		if f.Flag {
			sources = append(sources, source{kind: ir.IsMissing, index: j})
		}
	}
	return sources
}

// refineExponent raises exponent until it resolves a field's segments, of the given widths, where an
// unclamped segment's is infinite. Without a Radius, an outlier that would cost most of them their
// resolution saturates instead; with one, newNumberSource keeps the whole radius unclamped.
func refineExponent(exponent int, f data.Field, widths []float64) int {
	const medianWidthBits, minWidthBits = 10, 4
	if slices.Sort(widths); len(widths) == 0 {
		return exponent
	}
	if median := widths[len(widths)/2]; !math.IsInf(median, 0) {
		exponent = max(exponent, chooseExponent(median, medianWidthBits))
	}
	if f.Radius > 0 && !math.IsInf(widths[0], 0) {
		exponent = max(exponent, chooseExponent(widths[0], minWidthBits))
	}
	return exponent
}

// newInputSource is newNumberSource that passes a column of integers unscaled, if they fit.
func (l *lowering) newInputSource(index int, f data.Field, exponent, clampBits int) source {
	s := newNumberSource(index, f, exponent, clampBits)
	if f.IsInteger {
		unscaled := newNumberSource(index, f, min(max(exponent, -f.Shift), clampBits-f.Shift), clampBits)
		if shift := unscaled.exponent + f.Shift; shift >= 0 && shift <= unscaled.clampBits && unscaled.span <= unscaled.radius {
			s, s.inputShift = unscaled, shift
		}
	}
	s.isInput, s.required = true, computeRequiredRange(f, getHeadroom(l.activationBits))
	return s
}

// computeRequiredRange returns the encoded values of a numeric column that a narrow program must
// not saturate: those of training, with their distances from the median multiplied by factor.
func computeRequiredRange(f data.Field, factor float64) interval {
	center, span := getEncodedCenter(f), computeSpan(f)
	distances := interval{-span, span}
	if f.Min < f.Max {
		lower, upper := slices.Min(append([]float64{f.Min}, f.Sentinels...)), slices.Max(append([]float64{f.Max}, f.Sentinels...))
		distances = interval{math.Ldexp(lower-f.Typical, f.Shift), math.Ldexp(upper-f.Typical, f.Shift)}.clampTo(distances)
	}
	return interval{center + factor*distances.lower, center + factor*distances.upper}
}

// newNumberSource describes a numeric column that is passed with the given exponent and clampBits,
// or with less of both if it would not fit in int32.
func newNumberSource(index int, f data.Field, exponent, clampBits int) source {
	if f.Radius > 0 {
		radiusBits := math.Ilogb(f.Radius) + f.Shift
		exponent = min(exponent, clampBits-radiusBits)
		clampBits = max(exponent+radiusBits, 0)
	}
	median := f.Typical - f.IntegerOffset
	if median != 0 {
		excessBits := max(exponent+f.Shift-chooseExponent(math.Abs(median), ir.MaxMagnitudeBits+1), 0)
		exponent, clampBits = exponent-excessBits, max(clampBits-excessBits, 0)
	}
	return source{
		kind:      ir.Scaled,
		index:     index,
		exponent:  exponent,
		zeroPoint: math.Ldexp(median, f.Shift+exponent),
		center:    getEncodedCenter(f),
		clampBits: clampBits,
		radius:    math.Ldexp(1, clampBits),
		span:      math.Ldexp(computeSpan(f), exponent),
	}
}

// describeInput says how to pass the numeric column f, of which s is the source.
func (s *source) describeInput(f data.Field, isUsed bool) Input {
	exponent := s.exponent + f.Shift
	radius := math.Ldexp(s.radius, -exponent)
	return Input{Exponent: exponent - s.inputShift, Offset: f.IntegerOffset, IsRank: f.IsOrdered, Used: isUsed, Min: f.Typical - radius, Max: f.Typical + radius}
}

// canFusePool reports whether pool sums numeric columns that all have the same encoding.
func (l *lowering) canFusePool(pool *nn.Pool) bool {
	first, tapCount := l.schema.Fields[0], pool.Window.CountTaps()
	return pool.Kind == nn.Linear && tapCount >= 2 && tapCount <= maxTapCount && !slices.ContainsFunc(l.schema.Fields, func(f data.Field) bool {
		return f.Kind != data.Numeric || f.Flag || f.Offset != first.Offset || f.Shift != first.Shift ||
			f.Radius != first.Radius || f.IntegerOffset != first.IntegerOffset || f.IsInteger != first.IsInteger ||
			f.Typical != first.Typical || f.Min != first.Min || f.Max != first.Max
	})
}

// lowerInputPool lowers the schema and the first operator to a stage that stores no weights.
func (l *lowering) lowerInputPool(pool *nn.Pool) {
	w, in, out := pool.Window.Normalize(), pool.Input, pool.OutputShape()
	newLoopNest := func(loops ir.LoopNest) ir.LoopNest {
		return slices.DeleteFunc(loops, func(loop ir.Loop) bool { return loop.Count == 1 })
	}
	windows := newLoopNest(ir.LoopNest{
		{Count: in.Channels, Stride: 1},
		{Count: out.Width, Stride: in.Index(0, w.X.Stride, 0)},
		{Count: out.Height, Stride: in.Index(w.Y.Stride, 0, 0)},
	})
	taps := newLoopNest(ir.LoopNest{
		{Count: w.X.Size, Stride: in.Index(0, w.X.Dilation, 0)},
		{Count: w.Y.Size, Stride: in.Index(w.Y.Dilation, 0, 0)},
	})

	field, tapCount := l.schema.Fields[0], pool.Window.CountTaps()
	clampBits := targetBits - bits.Len(uint(tapCount-1))
	s := l.newInputSource(0, field, chooseExponent(headroom*computeSpan(field), clampBits), clampBits)
	for j := range l.inputs {
		l.inputs[j] = s.describeInput(field, l.liveInputs[j])
	}
	zeroPoint, gain := roundToStep(s.zeroPoint, s.inputShift), float64(pool.Scale)*float64(tapCount)
	l.appendStage(ir.NewPool(windows, taps, int32(zeroPoint)>>s.inputShift, s.clampBits-s.inputShift), s.exponent-s.inputShift-int(log2(pool.Scale)))
	l.isRawSum = s.inputShift > 0
	values := make([]value, out.Size())
	for i := range values {
		values[i] = value{index: i, offset: s.dequantize(zeroPoint) * float64(pool.Scale) * float64(tapCount)}
	}
	l.advance(l.nodes[0].nodeCount, values)

	// The sums are encoded here if they must be narrowed, or if constants that are finer than their step follow.
	required := interval{gain * s.required.lower, gain * s.required.upper}
	if segments, ok := l.getRisingSegments(); ok && needsEncodeStage(segments) {
		l.lowerHiddenSegments(segments, l.nodes[l.next].nodeCount, required)
	} else if l.isNarrow() || l.isRawSum && (l.next == len(l.nodes) || l.nodes[l.next].Kind != nn.Linear) {
		l.lowerHiddenSegments(nn.IdentitySegments(len(values)).Outputs, 0, required)
	}
}
