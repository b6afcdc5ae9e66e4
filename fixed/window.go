package fixed

// This file lowers the window that starts each step of a branch.

import (
	"math"
	"math/bits"
	"slices"

	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/nn"
)

var reductionKinds = map[nn.Kind]ir.ReductionKind{nn.Linear: ir.Sum, nn.MinPlus: ir.Min, nn.MaxPlus: ir.Max}

// lowerWindow lowers the next node, w, by starting a step.
func (l *lowering) lowerWindow(w *window) {
	step := ir.Step{Before: w.pad.Before, After: w.pad.After, Size: w.axis.Size, Stride: w.axis.Stride, Dilation: w.axis.Dilation}
	hasPadding := w.pad.IsZero && step.Before+step.After > 0
	if hasPadding && !l.isZeroWithin(func(int) interval { return interval{-1 << targetBits, 1 << targetBits} }) {
		l.addDeferredOffsets(0)
	}
	if l.isNarrow() && !l.isQuantized && l.isKernelWindow(l.next) && (!hasPadding || l.isZeroWithin(l.getBounds)) {
		l.requantize()
	}
	channels := len(l.bounds.Lo)
	if hasPadding {
		step.Padding = make([]int32, channels)
		for _, v := range l.values {
			if !v.isConstant() {
				step.Padding[v.index] = int32(l.quantizeZero(v))
			}
		}
	}
	gains := l.chooseReductions(&step, w)

	values := newZeroValues(w.Outputs)
	for i, isLive := range l.nodes[l.next].liveOutputs {
		if !isLive {
			continue
		}
		// In a time-major patch part is the tap, and with reductions it is the index of one.
		v, part := l.values[w.Index[i]], i/w.Inputs
		index := v.index*step.Size + i%step.Size
		if w.isTimeMajor {
			index = v.index*step.Size + part
		} else if len(w.kinds) > 0 {
			if index, v.gain = part*channels+v.index, gains[part]; w.kinds[part] == nn.Linear {
				v.offset *= float64(step.Size) * float64(w.scale)
			}
		}
		if !v.isConstant() {
			v.index = index
		}
		values[i] = v
	}

	l.finishStep()
	l.steps, l.bounds = append(l.steps, step), step.ComputeStageDomain(l.bounds)
	l.isQuantized = l.isQuantized && !slices.Contains(w.kinds, nn.Linear) &&
		slices.Min(l.bounds.Lo) >= 0 && slices.Max(l.bounds.Hi) <= getMaxActivation(l.activationBits)
	l.advance(1, values)
	l.removeGains()
}

// finishStep moves the stages that were appended since the last step began into it.
func (l *lowering) finishStep() {
	l.steps[len(l.steps)-1].Stages, l.program.Stages = l.program.Stages, nil
}

// isKernelWindow reports whether the node at index is a window whose patch a linear layer reads.
func (l *lowering) isKernelWindow(index int) bool {
	if w, ok := l.nodes[index].operator.(*window); !ok || len(w.kinds) > 0 || index+1 == len(l.nodes) {
		return false
	}
	kernel, ok := l.nodes[index+1].operator.(*nn.Layer)
	return ok && kernel.Kind == nn.Linear
}

// quantizeZero returns the integer with which v is nearest to 0.
func (l *lowering) quantizeZero(v value) float64 {
	return math.Round(math.Ldexp(-v.offset, l.exponent))
}

// isZeroWithin reports whether every value is 0 for an integer in the range that getRange gives for its index.
func (l *lowering) isZeroWithin(getRange func(index int) interval) bool {
	return !slices.ContainsFunc(l.values, func(v value) bool {
		if v.isConstant() {
			return v.offset != 0
		}
		zero, r := l.quantizeZero(v), getRange(v.index)
		return zero < r.lower || zero > r.upper
	})
}

// chooseReductions sets the reductions of step, and the exponent of their results. It returns the
// gain of each.
func (l *lowering) chooseReductions(step *ir.Step, w *window) (gains []int) {
	const maxShift = 31
	sumShift, sumGain := 0, 0
	if slices.Contains(w.kinds, nn.Linear) {
		largest := max(l.getLargestMagnitude(), 1)
		for _, v := range step.Padding {
			largest = max(largest, int64(v), -int64(v))
		}
		sumShift = max(bits.Len64(uint64(largest-1))+bits.Len(uint(step.Size-1))-targetBits, 0)
		sumGain = -int(log2(w.scale)) - sumShift
	}
	// A sum and an extremum get one exponent if the finer can spare the bits, as wide values can.
	extremumShift := 0
	if len(w.kinds) == 1 {
		l.exponent, sumGain = l.exponent+sumGain, 0
	} else if !l.isNarrow() && max(sumShift+sumGain, -sumGain) <= maxShift {
		extremumShift = max(-sumGain, 0)
		l.exponent, sumShift, sumGain = l.exponent-extremumShift, sumShift+max(sumGain, 0), 0
	}
	for _, kind := range w.kinds {
		shift, gain := extremumShift, 0
		if kind == nn.Linear {
			shift, gain = sumShift, sumGain
		}
		step.Reductions, gains = append(step.Reductions, ir.Reduction{Kind: reductionKinds[kind], RightShift: shift}), append(gains, gain)
	}
	return gains
}

// removeGains gives all values one exponent, unless the next operator is segments that will.
func (l *lowering) removeGains() {
	if segments, ok := l.getRisingSegments(); ok && needsEncodeStage(segments) {
		return
	}
	if slices.ContainsFunc(l.values, func(v value) bool { return v.gain != 0 }) {
		l.lowerIdentitySegments()
	}
}

// addDeferredOffsets appends a stage after which every value has an offset of 0. It rounds the
// offsets as for a layer of the given magnitude, and not at all if that is 0.
func (l *lowering) addDeferredOffsets(maxMagnitude float64) {
	var rows [][]value
	for i, v := range l.values {
		if v != (value{index: constantIndex}) {
			l.values[i], rows = value{index: len(rows)}, append(rows, []value{v})
		}
	}
	l.appendReduce(false, rows, node{maxMagnitude: maxMagnitude}, l.extraBits)
}
