package pipeline

import "slices"

// A body is the declarations and statements of a circuit, as text.
type body struct {
	Cycles []cycleText
	Unused []string // the bits that nothing reads, such as those that a right shift drops
}

// A cycleText is the logic of one cycle, and the registers at its end.
type cycleText struct{ Wires, Registers []declaration }

// A declaration is a signal and the expression that drives it.
type declaration struct {
	Range, Name, Expression string
	Comments                []string
}

// FormatBody gives each node a register for every cycle up to that of its last reader. A register
// has only the range of bits that later cycles read.
func (c *circuit) FormatBody() body {
	readMasks := map[signal]int64{}
	lastCycles := map[*node]int{}
	for _, reader := range append(slices.Clip(c.nodes), c.getPorts()) {
		for f := range reader.listFields {
			readMasks[signal{f.node, reader.cycle}] |= f.getMask()
			lastCycles[f.node] = max(lastCycles[f.node], reader.cycle)
		}
	}
	isMergeable := c.listMergeableAdders()
	text := body{Cycles: make([]cycleText, c.Latency)}
	for _, n := range c.nodes {
		var next field // the range of the register in the next cycle
		for cycle := lastCycles[n]; cycle >= n.cycle; cycle-- {
			s := signal{n, cycle}
			readMask, declared := readMasks[s]|next.getMask(), n.getField()
			if cycle > n.cycle {
				declared = findSpan(n, readMask)
				registers := &text.Cycles[cycle-1].Registers
				*registers = append(*registers, declaration{declared.formatRange(), s.formatName(), declared.formatField(cycle - 1), nil})
			}
			for unused := declared.getMask() &^ readMask; unused != 0; {
				low := countTrailingZeros(unused)
				run := field{n, low, countTrailingZeros(^(unused >> low))}
				text.Unused, unused = append(text.Unused, run.formatField(cycle)), unused&^run.getMask()
			}
			next = declared
		}
		expression := n.formatExpression(n.cycle)
		if isMergeable[n] {
			expression = "~(~(" + expression + "))"
		}
		wires := &text.Cycles[n.cycle].Wires
		*wires = append(*wires, declaration{n.getField().formatRange(), n.name, expression, n.comments})
	}
	return text
}

func (f field) getMask() int64 { return (1<<f.width - 1) << f.low }

// findSpan returns the narrowest field of n that contains the bits of mask.
func findSpan(n *node, mask int64) field {
	low := countTrailingZeros(mask)
	return field{n, low, countBits(mask) - low}
}
