package fixed

import (
	"cmp"
	"math"
	"slices"

	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/nn"
)

// lowerLinear lowers the next node, which is linear.
func (l *lowering) lowerLinear() {
	n := l.nodes[l.next]
	values := newZeroValues(n.Outputs)
	terms := make([]ir.Term, 0, len(n.Weights))
	var rows [][]ir.Term
	var units []int // the layer's output for each of rows
	for i, isLive := range n.liveOutputs {
		if !isLive {
			continue
		}
		start, offset, isSorted := len(terms), 0.0, true
		for j, w := range n.Entries(i) {
			in := l.values[j]
			offset += float64(w) * in.offset
			if !in.isConstant() {
				isSorted = isSorted && (len(terms) == start || int(terms[len(terms)-1].Input) < in.index)
				terms = append(terms, ir.Term{Input: int32(in.index), Shift: log2(w) - int16(in.gain), IsNegative: w < 0})
			}
		}
		values[i].offset = offset
		if row := terms[start:]; len(row) > 0 {
			if !isSorted {
				slices.SortFunc(row, func(a, b ir.Term) int { return cmp.Compare(a.Input, b.Input) })
			}
			values[i].index = int(row[0].Input)
			rows, units = append(rows, row), append(units, i)
		}
	}

	// A layer that only permutes its inputs and scales them all alike needs no stage.
	differsFromFirst := func(t ir.Term) bool { return t.IsNegative || t.Shift != terms[0].Shift }
	if len(terms) == len(rows) && !slices.ContainsFunc(terms, differsFromFirst) && l.hasDistinctIndexes(values) && !l.isRawSum {
		if len(terms) > 0 {
			l.exponent -= int(terms[0].Shift)
		}
		l.advance(1, values)
		return
	}

	if l.isNarrow() && !l.isQuantized {
		l.requantize()
		l.lowerLinear()
		return
	}

	exponent := l.exponent + l.scaleTerms(rows)
	largestOffset := 0.0
	precedesLinear := !l.isSignal() && l.next+1 < len(l.nodes) && l.nodes[l.next+1].Kind == nn.Linear
	for index, i := range units {
		values[i].index = index
		if precedesLinear {
			values[i].offset += math.Ldexp(computeRoundingBias(rows[index]), -exponent)
		}
		largestOffset = max(largestOffset, math.Abs(values[i].offset))
	}
	stage := ir.NewLinear(len(l.bounds.Lo), rows, 0)
	if limit := math.Ldexp(l.chooseSaturationLimit()+largestOffset, exponent); limit < math.Ldexp(1, l.getTargetBits()-1) {
		stage.Limit = int32(limit) + 1
	}
	l.appendStage(stage, exponent)
	l.advance(1, values)
}

// computeRoundingBias returns the mean amount by which a row's sum is too low, because right shifts
// round down. It is tiny, but a whitening layer after it can amplify it greatly. A signal has
// no such correction, which would make the response to silence nonzero.
func computeRoundingBias(row []ir.Term) (bias float64) {
	for _, t := range row {
		if loss := (1 - exp2(min(t.Shift, 0))) / 2; t.IsNegative {
			bias -= loss
		} else {
			bias += loss
		}
	}
	return bias
}

// log2 is a fast [nn.Log2] for a weight that is known to be a power of two.
func log2(w float32) int16 { return int16(math.Float64bits(float64(w))>>52&0x7ff) - 1023 }

// exp2 is a fast math.Ldexp(1, n), for n from −1022 to 1023.
func exp2(n int16) float64 { return math.Float64frombits(uint64(1023+n) << 52) }

// scaleTerms multiplies all terms by the largest power of two that keeps every partial sum within
// the target magnitude, and returns its log2. A narrow program needs no more than makes every term exact.
// It removes the terms that are then too small to matter.
func (l *lowering) scaleTerms(rows [][]ir.Term) (gain int) {
	lowestShift, maxShift, largestSum := int16(math.MaxInt16), int16(math.MinInt16), 0.0
	for _, row := range rows {
		sum := 0.0
		for _, t := range row {
			lowestShift, maxShift = min(lowestShift, t.Shift), max(maxShift, t.Shift)
			sum += l.getMagnitude(int(t.Input)) * exp2(t.Shift)
		}
		largestSum = max(largestSum, sum)
	}
	// A generator may shift any input by maxShift; see ir.Linear.
	largestInput := max(float64(l.getLargestMagnitude()), 1)
	gain = chooseExponent(max(largestSum, largestInput*exp2(maxShift)), l.getTargetBits())
	if l.isNarrow() {
		gain = min(gain, -int(lowestShift))
	} else if l.isInEncoder() && slices.ContainsFunc(rows, func(row []ir.Term) bool { return l.canOverflow(row, gain) }) {
		gain--
	}
	minShift := max(int(maxShift)+gain, 0) - ir.MaxShiftRange
	for i, row := range rows {
		rows[i] = row[:0]
		for _, t := range row {
			if t.Shift += int16(gain); int(t.Shift) >= minShift {
				rows[i] = append(rows[i], t)
			}
		}
	}
	return gain
}

// canOverflow reports whether a row times 2^gain passes the limit of a sum once its terms are rounded.
func (l *lowering) canOverflow(row []ir.Term, gain int) bool {
	sum := 0.0
	for _, t := range row {
		sum += math.Ceil(l.getMagnitude(int(t.Input)) * exp2(t.Shift+int16(gain)))
	}
	return sum > 1<<ir.MaxMagnitudeBits
}

// chooseSaturationLimit returns the magnitude at which the next node's outputs may saturate. The
// only purpose of saturation is to leave more bits of precision to a later linear layer.
func (l *lowering) chooseSaturationLimit() float64 {
	switch n := l.nodes[l.next]; {
	case l.isNarrow() || !l.hasLinearNodeFrom(l.next+1) || n.maxMagnitude == 0 || n.isRescaled:
		return math.Inf(1)
	case l.isInEncoder() && l.isKernelWindow(l.next+1): // the outputs are a signal, like the samples
		return sampleHeadroom * n.maxMagnitude
	case l.isCalibrated:
		return headroom * n.maxMagnitude
	default:
		return headroom * headroom * n.maxMagnitude
	}
}
