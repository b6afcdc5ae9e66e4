package fixed

// This file requantizes the hidden values of a narrow program, before each linear stage.

import (
	"math"
	"slices"

	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/nn"
)

// getHeadroom returns the minimum ratio of a narrow value's saturation limit to its largest
// magnitude in training. Rounding the step up to a power of two adds a factor of up to 2.
func getHeadroom(activationBits int) float64 {
	if activationBits == 8 {
		return 1
	}
	return headroom
}

func getMaxActivation(activationBits int) int32 { return 1<<activationBits - 1 }

// chooseNarrowExponent returns the largest exponent that scales width to at most 2^activationBits − 1.
func chooseNarrowExponent(width float64, activationBits int) int {
	return chooseExponent(width/float64(getMaxActivation(activationBits)), 0)
}

// An interval is a closed range of floats.
type interval struct{ lower, upper float64 }

var unbounded = interval{math.Inf(-1), math.Inf(1)}

func (r interval) getWidth() float64 { return r.upper - r.lower }

func (r interval) getCenter() float64 { return r.lower/2 + r.upper/2 }

// clampTo returns r with both ends clamped to limits.
func (r interval) clampTo(limits interval) interval {
	return interval{min(max(r.lower, limits.lower), limits.upper), min(max(r.upper, limits.lower), limits.upper)}
}

// getRequiredRange returns the values of a node's outputs that a narrow program must not saturate.
func (l *lowering) getRequiredRange(n *node) interval {
	if n.maxMagnitude == 0 || n.isRescaled {
		return unbounded
	}
	limit := getHeadroom(l.activationBits) * n.maxMagnitude
	if n.MaxMagnitude == 0 {
		limit *= 2 // the magnitude is an estimate
	}
	return interval{-limit, limit}
}

// requantize appends a stage that computes clamp(x >> shift, 0, 2^activationBits − 1) of every
// value. Each value's start, and the half step that rounds to nearest, are added by the tropical
// stage before it, so that the new stage stores no constants.
func (l *lowering) requantize() {
	required, ranges, maxWidth := l.getRequiredRange(l.getPreviousNode()), make([]interval, len(l.bounds.Lo)), 1.0
	for _, v := range l.values {
		if !v.isConstant() {
			r := interval{math.Ldexp(required.lower-v.offset, l.exponent), math.Ldexp(required.upper-v.offset, l.exponent)}
			ranges[v.index] = r.clampTo(l.getBounds(v.index))
			maxWidth = max(maxWidth, ranges[v.index].getWidth())
		}
	}
	shift := max(-chooseNarrowExponent(maxWidth, l.activationBits), 0)
	if shift+l.activationBits > ir.MaxMagnitudeBits { // the stage would clamp its input before the ramp ends
		l.lowerIdentitySegments()
		return
	}
	ramps := []ir.Ramp{{Shift: -shift, Height: getMaxActivation(l.activationBits)}}
	starts := l.chooseStarts(ranges, float64(ramps[0].Width()))
	l.subtractStarts(starts, 1<<shift>>1)
	for i, v := range l.values {
		if !v.isConstant() {
			l.values[i].offset += math.Ldexp(float64(starts[v.index]), -l.exponent)
		}
	}
	groups := make([]ir.Group, len(starts))
	for i := range groups {
		groups[i] = ir.Group{Kind: ir.Ramps, Input: i, ClampBits: ir.MaxMagnitudeBits, Ramps: ramps}
	}
	l.appendStage(&ir.Encode{Groups: groups}, l.exponent-shift)
	l.isQuantized = true
}

// chooseStarts returns the start of a window of the given width around each range. The starts are
// multiples of the largest step that keeps the ranges covered, so that they need few bits.
func (l *lowering) chooseStarts(ranges []interval, width float64) []int32 {
	// A window may miss this fraction of its width at an end of a range that is only calibrated.
	const tolerance = 1.0 / 32

	starts := make([]int32, len(ranges))
	for stepBits, isCovered := math.Ilogb(width), false; stepBits >= 0 && !isCovered; stepBits-- {
		isCovered = true
		for i, r := range ranges {
			bounds := l.getBounds(i)
			if r.lower == 0 && bounds.lower == 0 {
				continue // a ReLU's zeros stay zeros
			}
			start := roundToStep(r.getCenter()-width/2, stepBits)
			starts[i] = int32(start)
			isCovered = isCovered &&
				(start <= r.lower || r.lower > bounds.lower && start <= r.lower+tolerance*width) &&
				(start+width >= r.upper || r.upper < bounds.upper && start+width >= r.upper-tolerance*width)
		}
	}
	return starts
}

// subtractStarts adds halfStep − starts[i] to output i of the last stage. It appends a tropical
// stage for that, unless the last stage is one.
func (l *lowering) subtractStarts(starts []int32, halfStep int32) {
	var stage *ir.Reduce
	if count := len(l.program.Stages); count > 0 {
		stage, _ = l.program.Stages[count-1].(*ir.Reduce)
	}
	if stage == nil {
		stage = &ir.Reduce{Rows: make([]ir.Row, len(starts))}
		for i := range stage.Rows {
			stage.Rows[i].Entries = []ir.Entry{{Input: int32(i)}}
		}
		l.appendStage(stage, l.exponent)
	}
	for i, start := range starts {
		row := &stage.Rows[i]
		for k := range row.Entries {
			row.Entries[k].Weight += halfStep - start
		}
		// A constant at the start becomes 0 with or without the half step.
		if row.HasConstant {
			if row.Constant -= start; row.Constant != 0 {
				row.Constant += halfStep
			}
		}
	}
	l.bounds = ir.PropagateBounds(l.previousBounds, stage)
}

// hasLinearNodeFrom reports whether a node from the given index on is linear, and precedes every
// compressing node.
func (l *lowering) hasLinearNodeFrom(index int) bool {
	distance := slices.IndexFunc(l.nodes[index:], func(n node) bool { return n.Kind == nn.Linear || n.isCompressing })
	return distance >= 0 && !l.nodes[index+distance].isCompressing
}
