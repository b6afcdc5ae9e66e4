package pipeline

import "slices"

// An override is a constant that replaces a value if a condition holds.
type override struct {
	condition condition
	result    int64
}

// applyOverrides returns the result of the first override whose condition holds. If none does, it
// returns v, which must then be from lower to upper.
func (l *netlist) applyOverrides(role string, v value, lower, upper int64, overrides []override) value {
	var active []override
	for _, o := range overrides {
		if !o.condition.isConstant() {
			active = append(active, o)
		} else if o.condition.offset == 1 {
			v, lower, upper = newConstant(o.result), o.result, o.result
			break
		}
	}
	if len(active) == 0 {
		return v
	}
	for _, o := range active {
		lower, upper = min(lower, o.result), max(upper, o.result)
	}
	if lower == upper {
		return newConstant(lower)
	}
	shift := v.countZeroBits(lower)
	for _, o := range active {
		shift = min(shift, countTrailingZeros(o.result-lower))
	}
	n := node{width: countBits((upper - lower) >> shift), delay: selectDelay}
	for _, o := range active {
		n.format += "%s ? " + formatConstant((o.result-lower)>>shift, n.width) + " : "
		n.operands = append(n.operands, o.condition.getOperand())
	}
	n.format, n.operands = n.format+"%s", append(n.operands, l.extractBits(v, lower, shift, n.width))
	return newValue(l.addNode(role, n), 0, (upper-lower)>>shift, shift, lower)
}

// clampValue returns v clamped from lower to upper, unless one of the overrides applies.
func (l *netlist) clampValue(v value, lower, upper int64, overrides []override) value {
	// A limit and its successor are equivalent thresholds. The even one reads fewer bits.
	chooseThreshold := func(limit int64) int64 { return limit + (limit-v.offset)&1 }
	overrides = slices.Clip(overrides)
	if v.getMinimum() < lower {
		overrides = append(overrides, override{l.compareAtLeast(v, chooseThreshold(lower), true), lower})
	}
	if v.getMaximum() > upper {
		overrides = append(overrides, override{l.compareAtLeast(v, chooseThreshold(upper), false), upper})
	}
	clampLimit := func(x int64) int64 { return min(max(x, lower), upper) }
	return l.applyOverrides("clamped", v, clampLimit(v.getMinimum()), clampLimit(v.getMaximum()), overrides)
}

// shiftAndClamp returns ⌊v·2^count⌋ clamped from lower to upper, unless one of the overrides applies.
// One constant adder serves the rounding, the comparison with lower, and the result, which is then a
// field of its sum.
func (l *netlist) shiftAndClamp(v value, count int, lower, upper int64, overrides ...override) value {
	v = l.shiftValue(v, max(count, 0))
	rightShift := max(-count, 0)
	if v.getMinimum()>>rightShift < lower {
		origin := lower << rightShift
		v = l.alignOffset(v.addConstant(-origin), rightShift+countBits(upper-lower)).addConstant(origin)
	}
	return l.clampValue(l.shiftValue(v, -rightShift), lower, upper, overrides)
}

// selectExtremum returns the minimum or the maximum of left and right, and the condition left < right.
func (l *netlist) selectExtremum(isMin bool, left, right value) (value, condition) {
	isLess := l.compareLess(left, right)
	if isLess.isConstant() {
		if isMin == (isLess.offset == 1) {
			return left, isLess
		}
		return right, isLess
	}
	pair := l.alignPair(left, right)
	role, format, operands := "max", "%s ? %s : ~%s", []operand{pair.right, pair.invertedLeft}
	lower, upper := max(left.getMinimum(), right.getMinimum()), max(left.getMaximum(), right.getMaximum())
	if isMin {
		role, format, operands = "min", "%s ? ~%s : %s", []operand{pair.invertedLeft, pair.right}
		lower, upper = min(left.getMinimum(), right.getMinimum()), min(left.getMaximum(), right.getMaximum())
	}
	lower, upper = (lower-pair.base)>>pair.shift, (upper-pair.base)>>pair.shift
	width := max(countBits(upper), 1)
	operands = []operand{isLess.getOperand(), operands[0].setWidth(width), operands[1].setWidth(width)}
	extremum := l.addNode(role, node{width: width, format: format, operands: operands, delay: selectDelay})
	return newValue(extremum, lower, upper, pair.shift, pair.base), isLess
}

// reduceTree combines items, which are not empty, in a balanced tree that keeps their order.
func reduceTree[T any](items []T, combine func(left, right T) T) T {
	for len(items) > 1 {
		var next []T
		for pair := range slices.Chunk(items, 2) {
			if next = append(next, pair[0]); len(pair) == 2 {
				next[len(next)-1] = combine(pair[0], pair[1])
			}
		}
		items = next
	}
	return items[0]
}

// isLeftOperand reports whether reduceTree passes the item at index as a left operand.
func isLeftOperand(index, itemCount int) bool { return index%2 == 0 && index+1 < itemCount }
