package fixed

// This file scales the features of an Encode stage to the unsigned range of a narrow program.

import (
	"math"
	"math/bits"
	"slices"

	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/nn"
)

// scaleNarrowFeatures scales features to at most 2^activationBits − 1, makes each number a ramp,
// and returns the exponent of the stage. consumer is the node that reads the features.
func (l *lowering) scaleNarrowFeatures(features []feature, consumer *node) (exponent int) {
	exponents := make([]int, len(features))
	for i := range features {
		f := &features[i]
		height := f.height
		if f.source.kind == ir.Scaled {
			height = float64(f.Scale) * math.Ldexp(f.getRequiredRange().getWidth(), -f.exponent)
		}
		exponents[i] = chooseNarrowExponent(height, l.activationBits)
		if height == 0 { // the feature was constant in training
			exponents[i] = chooseNarrowExponent(f.height, l.activationBits)
		}
	}
	exponent = l.limitExponents(exponents, features, consumer)
	for i := range features {
		f := &features[i]
		f.gain, f.maxHeight = exponents[i]-exponent, float64(getMaxActivation(l.activationBits))
		if f.source.kind == ir.Scaled {
			f.setNarrowRamp(exponents[i])
		} else {
			f.height = min(math.Ldexp(f.height, exponents[i]), f.maxHeight)
		}
	}
	return exponent
}

// limitExponents takes the exponent with which each feature would fill its range, lowers it as far
// as the consumer needs, and returns the exponent of the stage. Only numbers that a linear layer
// reads can differ from that, and only within the range of shifts that the layer's codes already have.
func (l *lowering) limitExponents(exponents []int, features []feature, consumer *node) (common int) {
	if len(exponents) == 0 {
		return 0
	}
	coarserBits, finerBits := computeSpareLevels(consumer)
	common = math.MaxInt
	for i, f := range features {
		if f.source.kind != ir.Scaled {
			coarserBits[f.unit], finerBits[f.unit] = 0, 0
		}
		common = min(common, exponents[i]+coarserBits[f.unit])
	}
	for i, f := range features {
		// A step that is finer than the source's, or than 8 bits need, would only cost constants.
		finest := min(common+finerBits[f.unit], f.exponent-f.inputShift-int(log2(f.Scale)), exponents[i]-(l.activationBits-8))
		exponents[i] = min(exponents[i], max(common, finest))
	}
	return common
}

// computeSpareLevels returns, for each input of a linear node, how many times its weights can
// be doubled, and halved, within the magnitudes of the node's weights. All are 0 for a tropical
// node, and for one whose rows have different scales, since its blocks can have shorter codes.
func computeSpareLevels(n *node) (above, below []int) {
	above, below = make([]int, n.Inputs), make([]int, n.Inputs)
	if n.Kind != nn.Linear {
		return above, below
	}
	const maxLog2 = 1 << 10 // of no float32
	highest, lowest := slices.Repeat([]int{-maxLog2}, n.Inputs), slices.Repeat([]int{maxLog2}, n.Inputs)
	rowLevels := 0
	for i, isLive := range n.liveOutputs {
		if !isLive {
			continue
		}
		rowTop, rowBottom := -maxLog2, maxLog2
		for j, w := range n.Entries(i) {
			shift := int(log2(w))
			highest[j], lowest[j] = max(highest[j], shift), min(lowest[j], shift)
			rowTop, rowBottom = max(rowTop, shift), min(rowBottom, shift)
		}
		rowLevels = max(rowLevels, rowTop-rowBottom+1)
	}
	top, bottom := slices.Max(highest), slices.Min(lowest)
	if bits.Len(uint(top-bottom+1)) > bits.Len(uint(rowLevels)) {
		return above, below
	}
	for j := range above {
		above[j], below[j] = top-highest[j], lowest[j]-bottom
	}
	return above, below
}

// getRequiredRange returns the part of a number's ramp that must not saturate, in the source's units.
func (f *feature) getRequiredRange() interval {
	ramp := interval{f.begin, f.end}
	if f.isLimiter && isBounded(f.Segment) {
		// A width of 2^k needs 2^bits steps, one more than there are, so its ends may saturate.
		margin := ramp.getWidth() * spanTolerance
		ramp = interval{f.begin + margin, f.end - margin}
	}
	if isBounded(f.Segment) && f.isInput {
		return ramp
	}
	return interval{f.quantize(f.required.lower), f.quantize(f.required.upper)}.clampTo(ramp)
}

// setNarrowRamp makes f a ramp with the given exponent. If its segment is higher than maxHeight, the
// ramp is a window of the segment around the required range.
func (f *feature) setNarrowRamp(exponent int) {
	f.kind = ir.Ramps
	f.setShift(exponent)
	required, step := f.getRequiredRange(), math.Ldexp(1, -f.shift)
	if width := f.maxHeight * step; f.end-f.begin > width {
		begin, slack := required.getCenter()-width/2, (width-required.getWidth())/4
		if required.lower == f.zeroPoint {
			begin, slack = f.zeroPoint, 0 // so that a sparse column's zeros stay zeros
		}
		// A ramp that reaches an end of a clamped segment keeps that knot, so it is not a window.
		f.slack = max(min(slack, begin-f.begin, f.end-width-begin), 0)
		f.isWindow = f.IsUnclamped() || f.begin < begin && begin < f.end-width
		f.begin = min(max(begin, f.begin), f.end-width)
		f.end, f.tolerance = f.begin+width, min(f.tolerance, width*widthTolerance)
	}
	if f.offset = f.Evaluate(f.dequantize(f.begin)); f.IsUnclamped() {
		f.offset = f.Evaluate(f.dequantize(f.begin + f.getHalfStep())) // the mean error of the floor
	}
	f.height, f.tolerance = (f.end-f.begin)/step, max(f.tolerance, step/2)
}

// getHalfStep returns the amount that makes a ramp round to nearest. It is 0 if the ramp
// resolves every value of its source.
func (f *feature) getHalfStep() float64 {
	if -f.shift <= f.inputShift {
		return 0
	}
	return math.Ldexp(0.5, -f.shift)
}

// roundWindowStart is the [rounder] of a window's start. The zero point, which is the most frequent
// value of a sparse column, is a whole number of steps from it and so has no rounding error.
func roundWindowStart(g *ir.Group, f *feature, stepBits int) bool {
	minStepBits := max(-f.shift, f.inputShift)
	exact := f.begin - float64(g.ZeroPoint)
	rounded := roundToStep(exact, max(stepBits, minStepBits))
	g.Start = int32(rounded - f.getHalfStep())
	return math.Abs(rounded-exact) <= max(f.slack, math.Ldexp(0.5, minStepBits))
}
