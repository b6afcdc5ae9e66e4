package fixed

// This file adapts the features of an Encode stage to a signal. Its channels differ so much in
// scale that the magnitude of their layer says little about any one of them.

import (
	"math"

	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/nn"
)

// adaptToSignal refines the tolerance and the required range of a feature of the nodes before end.
func (l *lowering) adaptToSignal(f *feature, end int, isQuantized bool) {
	f.isLimiter = f.kind == ir.Ramps && f.Lo < 0 && f.Hi > 0
	if f.isLimiter && isBounded(f.Segment) {
		f.tolerance = math.Ldexp((f.end-f.begin)*spanTolerance, -l.extraBits)
	} else if !isBounded(f.Segment) && end < l.encoderEnd {
		f.tolerance = 0
	}
	if f.source = new(*f.source); end > l.next {
		outputs, scale, shift := l.getRequiredRange(&l.nodes[end-1]), float64(f.Scale), float64(f.Shift)
		f.required = f.required.clampTo(interval{(outputs.lower - shift) / scale, (outputs.upper - shift) / scale})
	}
	if !f.isInput {
		bounds := l.getBounds(f.index)
		f.required = f.required.clampTo(interval{f.dequantize(math.Ldexp(bounds.lower, f.inputShift)), f.dequantize(math.Ldexp(bounds.upper, f.inputShift))})
		if f.isLimiter && !isQuantized && f.inputShift == 0 {
			f.convertToScaled(bounds)
		}
	}
}

// convertToScaled makes a limiter a Scaled feature if its width is a power of two. That stores no
// start and no height, and its 0 is usually the float 0. bounds is the range of its source.
func (f *feature) convertToScaled(bounds interval) {
	limits := interval{float64(f.Lo), float64(f.Hi)}
	radius, center := limits.getWidth()/2/float64(f.Scale), (limits.getCenter()-float64(f.Shift))/float64(f.Scale)
	clampBits, isPowerOfTwo := nn.Log2(float32(radius))
	zeroPoint, clampBits := math.Ldexp(center-f.center, f.exponent), clampBits+f.exponent
	if max(bounds.upper-zeroPoint, zeroPoint-bounds.lower) <= 1<<ir.MaxMagnitudeBits {
		clampBits = min(clampBits, ir.MaxMagnitudeBits)
	}
	const minClampBits = 8 // so that an integer zero point is within the tolerance
	if !isBounded(f.Segment) || !isPowerOfTwo || clampBits < minClampBits || clampBits > ir.MaxMagnitudeBits || math.Abs(zeroPoint) > 1<<ir.MaxMagnitudeBits {
		return
	}
	f.zeroPoint, f.center, f.clampBits = zeroPoint, center, clampBits
	f.radius, f.span = math.Ldexp(1, clampBits), math.Ldexp(1, clampBits)
	f.Segment, f.isLimiter = nn.Segment{Input: f.Input, Scale: f.Scale, Shift: f.Shift, Lo: nn.MaxPlus.Zero(), Hi: nn.MinPlus.Zero()}, false
	f.offset = f.computeGeometry(0)
}
