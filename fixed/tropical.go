package fixed

import (
	"math"
	"slices"

	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/nn"
)

const (
	// Tropical weights are rounded to a step that divides their range into at least
	// 2^(rangeBits−1) parts, and the layer's largest output into 2^(magnitudeBits−1).
	rangeBits     = 8
	magnitudeBits = 9

	// The bias of a final max(y + bias, 0) keeps this many more bits, because its error goes
	// directly into every prediction.
	rectifiedBiasBits = 8

	// The weights of a 16-bit program keep this many more bits. They include the offsets of unsigned
	// values with headroom, so their range is too wide for rangeBits to refine the step.
	headroomExtraBits = 2

	// So do those of a signal's 32-bit program. The error of a bias is the same at every position,
	// so no pool averages it out.
	signalExtraBits = 2

	// maxShortRowLength is the largest mean number of entries in a row for which making each row's
	// first weight 0 saves more bits than it adds to the other weights.
	maxShortRowLength = 8
)

// lowerTropical lowers the next node, which is min-plus or max-plus. A row is a list of values, each
// with its weight added to its offset, of which only the last can be constant.
func (l *lowering) lowerTropical() {
	n := l.nodes[l.next]
	values := newZeroValues(n.Outputs)
	var rows [][]value
	var units []int // the layer's output for each of rows
	termCount := 0
	for i, isLive := range n.liveOutputs {
		if !isLive {
			continue
		}
		row := l.listUndominatedTerms(n.Layer, i)
		if values[i] = row[0]; !row[0].isConstant() {
			rows, units, termCount = append(rows, row), append(units, i), termCount+len(row)
		}
	}
	if termCount == len(rows) && l.hasDistinctIndexes(values) {
		l.advance(1, values)
		return
	}

	// Each row defers a common part of its weights to its output's offset, unless there is no later
	// stage to add it.
	isLast := l.next == len(l.nodes)-1 && len(rows) == len(values)
	for index, row := range rows {
		common := row[0].offset
		switch lastTerm := row[len(row)-1]; {
		case isLast:
			common = 0
		case lastTerm.isConstant():
			common = lastTerm.offset // so that a ReLU's zeros stay zeros
		case termCount > maxShortRowLength*len(rows):
			lower, upper := computeOffsetRange(row)
			common = lower/2 + upper/2
		}
		for k := range row {
			row[k].offset -= common
		}
		values[units[index]] = value{index: index, offset: common}
	}
	extraBits := l.extraBits
	if l.activationBits == 16 {
		extraBits = max(extraBits, headroomExtraBits)
	} else if l.activationBits == 32 && l.isSignal() {
		extraBits = max(extraBits, signalExtraBits)
	}
	if isLast && termCount == 2 && rows[0][len(rows[0])-1] == (value{index: constantIndex}) {
		extraBits += rectifiedBiasBits
	}
	if l.isInEncoder() {
		n.maxMagnitude = 0 // so that the weights are not rounded
	}
	l.appendReduce(n.Kind == nn.MinPlus, rows, n, extraBits)
	l.advance(1, values)
}

// listUndominatedTerms returns the terms of row i that are the extremum for some input. Omitting
// the others keeps the magnitude of every weight close to that of the values.
func (l *lowering) listUndominatedTerms(layer *nn.Layer, i int) []value {
	sign := 1.0 // turns a minimum into a maximum
	if layer.Kind == nn.MinPlus {
		sign = -1
	}
	unit := math.Ldexp(1, -l.exponent)
	computeRange := func(v value) (lower, upper float64) {
		if v.isConstant() {
			return sign * v.offset, sign * v.offset
		}
		a, b := sign*(v.offset+unit*float64(l.bounds.Lo[v.index])), sign*(v.offset+unit*float64(l.bounds.Hi[v.index]))
		return min(a, b), max(a, b)
	}

	start, end := layer.Span(i)
	row := make([]value, 0, end-start+1)
	rowLower, constant := math.Inf(-1), math.Inf(-1)
	for j, w := range layer.Entries(i) {
		v := value{index: l.values[j].index, offset: l.values[j].offset + float64(w)}
		lower, _ := computeRange(v)
		if rowLower = max(rowLower, lower); v.isConstant() {
			constant = max(constant, lower)
		} else {
			row = append(row, v)
		}
	}
	return slices.DeleteFunc(append(row, value{index: constantIndex, offset: sign * constant}), func(v value) bool {
		_, upper := computeRange(v)
		return upper < rowLower
	})
}

func computeOffsetRange(row []value) (lower, upper float64) {
	lower, upper = math.Inf(1), math.Inf(-1)
	for _, v := range row {
		lower, upper = min(lower, v.offset), max(upper, v.offset)
	}
	return lower, upper
}

// appendReduce appends the stage for rows that compute the outputs of n.
func (l *lowering) appendReduce(isMin bool, rows [][]value, n node, extraBits int) {
	minWeight, maxWeight, largestTerm := math.Inf(1), math.Inf(-1), 0.0
	for _, row := range rows {
		for _, v := range row {
			magnitude := math.Abs(v.offset)
			if !v.isConstant() {
				magnitude += math.Ldexp(l.getMagnitude(v.index), -l.exponent)
			}
			minWeight, maxWeight, largestTerm = min(minWeight, v.offset), max(maxWeight, v.offset), max(largestTerm, magnitude)
		}
	}
	// The extra 1/16 allows for the rounding of the weights.
	exponent := min(chooseExponent(largestTerm*(1+1.0/16), ir.MaxMagnitudeBits), l.exponent)
	stepBits := 0
	if maxWeight > minWeight && n.maxMagnitude > 0 && !n.isRescaled {
		precision := max(chooseExponent(maxWeight-minWeight, rangeBits), chooseExponent(n.maxMagnitude, magnitudeBits))
		stepBits = max(exponent-precision-extraBits, 0)
	}

	stage := &ir.Reduce{IsMin: isMin, RightShift: min(l.exponent-exponent, 31), Rows: make([]ir.Row, len(rows))}
	for i, row := range rows {
		out := &stage.Rows[i]
		out.Entries = make([]ir.Entry, 0, len(row))
		for _, v := range row {
			weight := int32(roundToStep(math.Ldexp(v.offset, exponent), stepBits))
			if v.isConstant() {
				out.HasConstant, out.Constant = true, weight
			} else {
				out.Entries = append(out.Entries, ir.Entry{Input: int32(v.index), Weight: weight})
			}
		}
	}
	l.appendStage(stage, exponent)
}
