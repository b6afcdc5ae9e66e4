package mcu

import (
	"slices"

	"github.com/mmp/mmp/internal/codegen/machine"
	"github.com/mmp/mmp/internal/ir"
)

// A column is a group of an encoding stage, with the index of its first output. A number is clamped
// from lower to upper, and then origin is subtracted. If that and a shift give its only feature, at
// most height, it is linear.
type column struct {
	*ir.Group
	output               int
	lower, upper, origin int32
	shift                int
	height               int32
	isLinear             bool
}

func newColumn(g *ir.Group, output int) column {
	c := column{Group: g, output: output, origin: g.ZeroPoint, shift: g.Shift, isLinear: g.Kind == ir.Scaled}
	c.lower, c.upper = g.ZeroPoint-1<<g.ClampBits, g.ZeroPoint+1<<g.ClampBits
	if len(g.Ramps) != 1 || g.Shift != 0 {
		return c
	}
	ramp, begin := g.Ramps[0], int64(g.ZeroPoint)+int64(g.Start)
	end := begin + int64(ramp.Width())
	if !isExact(ramp) {
		end++
	}
	if begin >= int64(c.lower) && begin <= int64(c.upper) && ir.Shift(end-begin, ramp.Shift) < 1<<31 {
		c.lower, c.upper, c.origin = int32(begin), int32(min(end, int64(c.upper))), int32(begin)
		c.shift, c.height, c.isLinear = ramp.Shift, ramp.Height, true
	}
	return c
}

// isExact reports whether a ramp has reached its height at the end of its width.
func isExact(r ir.Ramp) bool { return ir.Shift(r.Width(), r.Shift) == r.Height }

func (l *layer) buildEncode(b *machine.Block, level unrolling) {
	var columns []column
	output := 0
	for i := range l.encode.Groups {
		g := &l.encode.Groups[i]
		columns, output = append(columns, newColumn(g, output)), output+g.Outputs()
	}
	if l.missing = machine.Constant(ir.Missing); level == unrollAll && len(columns) > 2 && slices.Contains(l.inputs.Lo, ir.Missing) {
		l.missing = b.HoistConstant("missing", ir.Missing)
	}
	type shape struct {
		kind     ir.GroupKind
		isLinear bool
	}
	for _, columns := range partition(columns, func(c column) shape { return shape{c.Kind, c.isLinear} }) {
		forAll(b, "column", columns, level == unrollAll, func(b *machine.Block, columns []column) {
			switch c := columns[0]; {
			case c.Kind == ir.OneHot || c.Kind == ir.IsMissing:
				l.buildIndicators(b, columns, level)
			case c.isLinear:
				l.buildLinearFeature(b, columns)
			default:
				l.buildRamps(b, columns, level)
			}
		})
	}
}

// loadNumber returns each column's input, with the zero point for a missing value, clamped, minus
// the origin. The result has a type that also holds the values in later.
func (l *layer) loadNumber(b *machine.Block, x machine.Reference, columns []column, later extent) *machine.Variable {
	var raw extent
	var canBeMissing, canExceed bool
	for _, c := range columns {
		lower, upper := l.inputs.Lo[c.Input], l.inputs.Hi[c.Input]
		canBeMissing, canExceed = canBeMissing || lower == ir.Missing, canExceed || lower < c.lower || upper > c.upper
		raw.include(int64(lower), int64(upper), int64(c.lower), int64(c.upper))
		later.include(int64(c.lower)-int64(c.origin), int64(c.upper)-int64(c.origin))
	}
	value := b.Declare("value", raw.chooseType())
	lowers, origins := collect(columns, func(c column) int32 { return c.lower }), collect(columns, func(c column) int32 { return c.origin })
	if b.Load(value, x); canBeMissing {
		b.Line(func() {
			zeroPoint := b.GetParameter("zero_point", value.Type, collect(columns, func(c column) int32 { return c.ZeroPoint }))
			b.If(value, machine.Equal, l.missing, machine.Assignment{Dst: value, Src: zeroPoint})
		})
	}
	getUpper := func() machine.Operand {
		return b.GetParameter("upper", value.Type, collect(columns, func(c column) int32 { return c.upper }))
	}
	startsAtOrigin := canExceed && slices.Equal(lowers, origins)
	if startsAtOrigin && b.Target.HasSaturation && slices.Max(origins) <= 0 {
		// Subtracting such an origin cannot underflow, and a limit of 0 is cheaper than any other.
		b.Line(func() { b.Clamp(value, machine.Greater, getUpper()) })
		subtractParameter(b, value, "origin", origins)
		b.Clamp(value, machine.Less, machine.Constant(0))
		return value
	}
	var lower machine.Operand
	if canExceed {
		lower = b.GetParameter("lower", value.Type, lowers)
		b.ClampBetween(value, lower, getUpper())
	}
	result := value
	if t := later.chooseType(); b.Target.WordBytes == 1 && t != value.Type {
		result = b.Declare("feature", t)
		b.Move(result, value.Operand())
	}
	if startsAtOrigin && result.Bytes <= value.Bytes {
		b.Accumulate(result, lower, 0, true)
	} else {
		subtractParameter(b, result, "origin", origins)
	}
	return result
}

func (l *layer) locateInputs(b *machine.Block, columns []column) machine.Reference {
	return b.Locate(l.x, collect(columns, func(c column) int { return c.Input }))
}

func (l *layer) buildLinearFeature(b *machine.Block, columns []column) {
	var shifted extent
	exceedsHeight := false
	for _, c := range columns {
		upper := ir.Shift(int64(c.upper)-int64(c.origin), c.shift)
		shifted.include(ir.Shift(int64(c.lower)-int64(c.origin), c.shift), upper, int64(c.height))
		exceedsHeight = exceedsHeight || c.Kind == ir.Ramps && upper > int64(c.height)
	}
	value := l.loadNumber(b, l.locateInputs(b, columns), columns, shifted)
	b.Line(func() { b.ShiftEach(value, collect(columns, func(c column) int32 { return int32(c.shift) })) })
	if exceedsHeight {
		b.Line(func() {
			b.ClampNonnegative(value, b.GetParameter("height", value.Type, collect(columns, func(c column) int32 { return c.height })))
		})
	}
	store(b, b.Locate(l.y, collect(columns, func(c column) int { return c.output })), l.y, value)
}

// A segment is a ramp with the index of its output.
type segment struct {
	ir.Ramp
	output int
}

func (l *layer) buildRamps(b *machine.Block, columns []column, level unrolling) {
	var distances extent
	lists := collect(columns, func(c column) (segments []segment) {
		lower, upper := -int64(1)<<(c.ClampBits+c.Shift), int64(1)<<(c.ClampBits+c.Shift)
		distances.include(lower, upper, upper-int64(c.Start))
		lower -= int64(c.Start)
		for i, ramp := range c.Ramps {
			segments, lower = append(segments, segment{ramp, c.output + i}), lower-int64(ramp.Width())
			distances.include(lower, int64(ramp.Width()), int64(ramp.Height))
		}
		return segments
	})
	distance := l.loadNumber(b, l.locateInputs(b, columns), columns, distances)
	b.Line(func() { b.ShiftEach(distance, collect(columns, func(c column) int32 { return int32(c.shift) })) })
	subtractParameter(b, distance, "start", collect(columns, func(c column) int32 { return c.Start }))

	forEach(b, "ramp", lists, level == unrollAll, func(b *machine.Block, segments []segment) {
		width := b.GetParameter("width", distance.Type, collect(segments, segment.Width))
		feature := b.Declare("ramp_value", distance.Type)
		b.Move(feature, distance.Operand())
		b.ClampBetween(feature, machine.Constant(0), width)
		b.Line(func() { b.ShiftEach(feature, collect(segments, func(s segment) int32 { return int32(s.Shift) })) })
		b.Accumulate(distance, width, 0, true)
		if slices.ContainsFunc(segments, func(s segment) bool { return !isExact(s.Ramp) }) {
			height := b.GetParameter("height", feature.Type, collect(segments, func(s segment) int32 { return s.Height }))
			b.If(distance, machine.Greater, machine.Constant(0), machine.Assignment{Dst: feature, Src: height})
		}
		store(b, b.Locate(l.y, collect(segments, func(s segment) int { return s.output })), l.y, feature)
	})
}

// An indicator is a feature that is one if its input equals code, and otherwise 0.
type indicator struct {
	code   int32
	output int
}

func (l *layer) buildIndicators(b *machine.Block, columns []column, level unrolling) {
	value := b.Declare("category", machine.Int32)
	b.Load(value, l.locateInputs(b, columns))
	if columns[0].Kind == ir.OneHot {
		b.Line(func() {
			fallback := b.GetParameter("default_code", value.Type, collect(columns, func(c column) int32 { return c.ZeroPoint }))
			b.If(value, machine.Equal, l.missing, machine.Assignment{Dst: value, Src: fallback})
		})
	}
	one := b.GetParameter("one", l.y.Element, collect(columns, func(c column) int32 { return c.One }))
	lists := collect(columns, func(c column) (indicators []indicator) {
		if c.Kind == ir.IsMissing {
			return []indicator{{ir.Missing, c.output}}
		}
		for i, code := range c.Codes {
			indicators = append(indicators, indicator{code, c.output + i})
		}
		return indicators
	})
	forEach(b, "indicator", lists, level == unrollAll, func(b *machine.Block, indicators []indicator) {
		feature := b.Declare("feature", l.y.Element)
		code := b.GetParameter("code", value.Type, collect(indicators, func(i indicator) int32 { return i.code }))
		b.Line(func() {
			b.Move(feature, machine.Constant(0))
			b.If(value, machine.Equal, code, machine.Assignment{Dst: feature, Src: one})
		})
		b.Store(b.Locate(l.y, collect(indicators, func(i indicator) int { return i.output })), feature)
	})
}
