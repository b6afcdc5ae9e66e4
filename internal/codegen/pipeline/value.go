package pipeline

// A value is an integer of the program: offset + (field << shift), where the field is an unsigned
// number from lower to upper. Adding a constant and shifting left therefore cost no logic, and no
// wire needs a sign bit. A constant has no field.
type value struct {
	field
	lower, upper int64
	shift        int
	offset       int64
}

func newConstant(x int64) value { return value{offset: x} }

// newValue returns the value of f, which is from lower to upper.
func newValue(f field, lower, upper int64, shift int, offset int64) value {
	if lower == upper {
		return newConstant(offset + lower<<shift)
	}
	f.width = min(f.width, countBits(upper))
	return value{f, lower, upper, shift, offset}
}

func (v value) isConstant() bool { return v.node == nil }

func (v value) getMinimum() int64 { return v.offset + v.lower<<v.shift }

func (v value) getMaximum() int64 { return v.offset + v.upper<<v.shift }

// countZeroBits returns the number of low bits of v − base that are always 0.
func (v value) countZeroBits(base int64) int {
	if v.isConstant() {
		return countTrailingZeros(v.offset - base)
	}
	return min(v.shift, countTrailingZeros(v.offset-base))
}

func (v value) addConstant(x int64) value {
	v.offset += x
	return v
}

// shiftValue returns ⌊v·2^count⌋.
func (l *netlist) shiftValue(v value, count int) value {
	if count >= 0 {
		v.shift, v.offset = v.shift+count, v.offset<<count
		return v
	}
	count = -count
	if v.getMinimum()>>count == v.getMaximum()>>count {
		return newConstant(v.getMinimum() >> count)
	}
	v = l.alignOffset(v, count)
	dropped := max(count-v.shift, 0)
	return newValue(v.dropLowBits(dropped), v.lower>>dropped, v.upper>>dropped, v.shift+dropped-count, v.offset>>count)
}

// alignOffset returns v with bits shift to bitCount − 1 of its offset moved into the field. No carry
// then passes from the field's low bits into bit bitCount, so a right shift only drops bits.
func (l *netlist) alignOffset(v value, bitCount int) value {
	return l.rebaseValue(v, v.offset-truncateBits(v.offset, bitCount), false)
}

// rebaseValue returns v with an offset that exceeds base by less than 2^shift. base must be at most
// the minimum of v. If isInverted is set, the adder computes the complement of the new field, for a
// reader that needs only that.
func (l *netlist) rebaseValue(v value, base int64, isInverted bool) value {
	addend := (v.offset - base) >> v.shift
	if v.isConstant() || addend == 0 {
		return v
	}
	width := countBits(v.upper + addend)
	var sum field
	if isInverted {
		// ~(x + addend) = ~x − (2^v.width − 1) − addend − 1
		sum = l.invertField(l.addAdder("biased", width, -1<<v.width-addend, l.invertField(v.field).resize(0, width)))
	} else {
		sum = l.addAdder("biased", width, addend, v.resize(0, width))
	}
	return newValue(sum, v.lower+addend, v.upper+addend, v.shift, v.offset-addend<<v.shift)
}

// extractBits returns ((v − base) >> shift) mod 2^width, where shift is at most v.countZeroBits(base).
func (l *netlist) extractBits(v value, base int64, shift, width int) operand {
	addend, o := truncateBits((v.offset-base)>>shift, width), v.resize(v.shift-shift, width)
	switch {
	case o.node == nil:
		return operand{extendedWidth: width, constant: addend}
	case truncateBits(addend>>o.shift, o.width) == 0:
		o.constant = addend
		return o
	case addend == 1<<(width-1):
		return l.addNode("flipped", node{width: width, format: "%s ^ " + formatConstant(addend, width), operands: []operand{o}}).getOperand()
	}
	return l.addAdder("biased", width, addend, o).getOperand()
}

// extractInvertedBits returns the complement of [netlist.extractBits].
func (l *netlist) extractInvertedBits(v value, base int64, shift, width int) operand {
	return l.extractBits(l.negateValue(v), -base-(1<<width-1)<<shift, shift, width)
}

// invertField returns ~f. Synthesis merges the inverters into the logic that drives f, unless that
// has other readers.
func (l *netlist) invertField(f field) field {
	if n := f.node; n.inverse == nil {
		n.inverse = l.addNode("not", node{width: n.width, format: "~%s", operands: []operand{n.getField().getOperand()}}).node
		n.inverse.inverse = n
	}
	return field{f.node.inverse, f.low, f.width}
}

// negateValue returns −v, using −x = ~x − (2^width − 1).
func (l *netlist) negateValue(v value) value {
	if v.isConstant() {
		return newConstant(-v.offset)
	}
	ones := int64(1)<<v.width - 1
	return newValue(l.invertField(v.field), ones-v.upper, ones-v.lower, v.shift, -v.offset-ones<<v.shift)
}

// addValues returns a + b, neither of which is constant.
func (l *netlist) addValues(a, b value) value {
	if a.shift > b.shift {
		a, b = b, a
	}
	distance := b.shift - a.shift
	lower, upper := a.lower+b.lower<<distance, a.upper+b.upper<<distance
	width := countBits(upper)
	sum := l.addAdder("sum", width, 0, a.resize(0, width), b.resize(distance, width))
	return newValue(sum, lower, upper, a.shift, a.offset+b.offset)
}
