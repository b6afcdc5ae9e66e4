package pipeline

import "slices"

// A condition is a value that is 0 or 1.
type condition = value

func newCondition(f field) condition { return newValue(f, 0, 1, 0, 0) }

func newConstantCondition(isTrue bool) condition {
	if isTrue {
		return newConstant(1)
	}
	return newConstant(0)
}

// compareEqual returns the condition v == x.
func (l *netlist) compareEqual(v value, x int64) condition {
	if v.isConstant() || x < v.getMinimum() || x > v.getMaximum() || v.countZeroBits(x) < v.shift {
		return newConstantCondition(v.isConstant() && v.offset == x)
	}
	format := "%s == " + formatConstant((x-v.offset)>>v.shift, v.width)
	return newCondition(l.addNode("equal", node{width: 1, format: format, operands: []operand{v.getOperand()}, delay: estimateReductionDelay(v.width)}))
}

// compareAtLeast returns the condition v >= x, or its inverse.
func (l *netlist) compareAtLeast(v value, x int64, isInverted bool) condition {
	if x <= v.getMinimum() || x > v.getMaximum() {
		return newConstantCondition(x <= v.getMinimum() != isInverted)
	}
	threshold := -((v.offset - x) >> v.shift) // rounded up
	zeroCount := countTrailingZeros(threshold)
	n := newComparator(v.dropLowBits(zeroCount), threshold>>zeroCount)
	if isInverted {
		n.format = "!(" + n.format + ")"
		return newCondition(l.addNode("below", n))
	}
	return newCondition(l.addNode("above", n))
}

// newComparator returns a node for f >= threshold, which is odd. If the threshold has few runs of
// equal bits, the node is a reduction for each run, which needs fewer cells than a carry chain.
func newComparator(f field, threshold int64) node {
	const maxRunCount = 6

	n := node{width: 1, delay: estimateReductionDelay(f.width)}
	for low := 0; low < f.width; {
		rest, reduction, operator := threshold>>low, "(|%s)", " || "
		if rest&1 == 1 {
			rest, reduction, operator = ^rest, "(&%s)", " && "
		}
		run := field{f.node, f.low + low, min(countTrailingZeros(rest), f.width-low)}
		if run.width == 1 {
			reduction = "%s"
		}
		switch len(n.operands) {
		case 0:
			n.format = reduction
		case 1:
			n.format = reduction + operator + n.format
		case maxRunCount:
			return node{width: 1, format: "%s >= " + formatConstant(threshold, f.width), operands: []operand{f.getOperand()}, delay: estimateCarryDelay(f.width) + gateDelay}
		default:
			n.format = reduction + operator + "(" + n.format + ")"
		}
		n.operands, low = slices.Insert(n.operands, 0, run.getOperand()), low+run.width
	}
	return n
}

// An alignedPair is two values in the same units: each is base + (operand << shift). The left one is
// stored as its complement, which both a comparator and a multiplexer can read with no further logic.
type alignedPair struct {
	invertedLeft, right operand
	base                int64
	shift               int
}

// alignPair returns the operands for left and right, which are not the same constant.
func (l *netlist) alignPair(left, right value) alignedPair {
	base := min(left.offset, right.offset)
	shift := min(left.countZeroBits(base), right.countZeroBits(base))
	width := countBits((max(left.getMaximum(), right.getMaximum()) - base) >> shift)
	return alignedPair{l.extractInvertedBits(left, base, shift, width), l.extractBits(right, base, shift, width), base, shift}
}

// compareLess returns the condition left < right, which is the carry of ~left + right.
func (l *netlist) compareLess(left, right value) condition {
	if isLess := left.getMaximum() < right.getMinimum(); isLess || left.getMinimum() >= right.getMaximum() {
		return newConstantCondition(isLess)
	}
	pair := l.alignPair(left, right)
	width := pair.right.extendedWidth
	return newCondition(l.addAdder("compare", width+1, 0, pair.invertedLeft.setWidth(width+1), pair.right.setWidth(width+1)).dropLowBits(width))
}
