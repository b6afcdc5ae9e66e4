package pipeline

import (
	"math"
	"slices"

	"github.com/mmp/mmp/internal/ir"
)

// buildEncode returns the outputs of an encode stage, whose inputs are x.
func (b *builder) buildEncode(stage *ir.Encode, x []value) (y []value) {
	for _, g := range stage.Groups {
		b.setPrefix("input", g.Input)
		setFeaturePrefix := func(k int) { b.setPrefix(len(y) + k) }
		switch input := x[g.Input]; g.Kind {
		case ir.Scaled, ir.Ramps:
			y = append(y, b.encodeNumber(g, input, setFeaturePrefix)...)
		case ir.OneHot:
			for _, code := range g.Codes {
				conditions := []condition{b.compareEqual(input, int64(code))}
				if code == g.ZeroPoint {
					conditions = append(conditions, b.compareMissing(input))
				}
				y = append(y, b.buildIndicator(g.One, conditions...))
			}
		case ir.IsMissing:
			y = append(y, b.buildIndicator(g.One, b.compareMissing(input)))
		}
	}
	return y
}

// compareMissing returns the condition that x is missing, which only an input of the program can be.
func (b *builder) compareMissing(x value) condition {
	if !b.isFirstStage {
		return newConstantCondition(false)
	}
	return b.compareEqual(x, ir.Missing)
}

// buildIndicator returns one if any of the conditions holds, and otherwise 0.
func (b *builder) buildIndicator(one int32, conditions ...condition) value {
	var overrides []override
	for _, c := range conditions {
		overrides = append(overrides, override{c, int64(one)})
	}
	return b.applyOverrides("indicator", newConstant(0), 0, 0, overrides)
}

// encodeNumber returns the features of x for a Scaled or a Ramps group. It calls setFeaturePrefix
// before it builds each.
//
// A feature is a nondecreasing function of x, made of shifts, offsets and clamps. All of those clamps
// together equal one at the end, to the feature's values at the two ends of the range of x.
func (b *builder) encodeNumber(g ir.Group, x value, setFeaturePrefix func(k int)) []value {
	lowers, uppers := evaluateGroup(g, int32(max(x.getMinimum(), -math.MaxInt32))), evaluateGroup(g, int32(x.getMaximum()))
	imputed := evaluateGroup(g, ir.Missing)
	isMissing, isBelow, isAbove := b.compareMissing(x), newConstantCondition(false), newConstantCondition(false)
	if b.isFirstStage {
		// The arithmetic reads only the low bits of an input word. The others select a saturated feature.
		width := 1
		for width < wordBits && !(slices.Equal(evaluateGroup(g, -1<<(width-1)), lowers) && slices.Equal(evaluateGroup(g, 1<<(width-1)-1), uppers)) {
			width++
		}
		limit := int64(1) << (width - 1)
		isBelow, isAbove = b.compareAtLeast(x, -limit, true), b.compareAtLeast(x, limit, false)
		x = newValue(b.extractBits(x, -limit, 0, width).field, 0, 2*limit-1, 0, -limit)
	}
	x = x.addConstant(-int64(g.ZeroPoint))
	if canOverflow(g, x) {
		x = b.shiftAndClamp(x, 0, -1<<g.ClampBits, 1<<g.ClampBits)
	}

	features := make([]value, g.Outputs())
	buildFeature := func(k, shift int) {
		setFeaturePrefix(k)
		lower, upper := int64(lowers[k]), int64(uppers[k])
		features[k] = b.shiftAndClamp(x, shift, lower, upper, override{isMissing, int64(imputed[k])}, override{isBelow, lower}, override{isAbove, upper})
	}
	if g.Kind == ir.Scaled {
		buildFeature(0, g.Shift)
		return features
	}
	x = b.shiftValue(x, g.Shift).addConstant(-int64(g.Start))
	for k, ramp := range g.Ramps {
		buildFeature(k, ramp.Shift)
		x = x.addConstant(-int64(ramp.Width()))
	}
	return features
}

// canOverflow reports whether the left shifts of g can take u near the limits of int64, in which
// intervals are computed, unless the group's own clamp comes first.
func canOverflow(g ir.Group, u value) bool {
	const maxBitCount = 60
	rampShift := 0
	for _, ramp := range g.Ramps {
		rampShift = max(rampShift, ramp.Shift)
	}
	return countBits(max(-u.getMinimum(), u.getMaximum()))+max(g.Shift, 0)+rampShift > maxBitCount
}

// evaluateGroup runs the interpreter on one group, with the input x.
func evaluateGroup(g ir.Group, x int32) []int32 {
	g.Input = 0
	y := make([]int32, g.Outputs())
	(&ir.Encode{Groups: []ir.Group{g}}).Run(y, []int32{x})
	return y
}
