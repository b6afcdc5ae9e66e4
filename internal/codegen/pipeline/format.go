package pipeline

import (
	"fmt"
	"slices"
	"strings"
)

// A signal is a node in some cycle: its wire in the node's own cycle, and a register in each later one.
type signal struct {
	node  *node
	cycle int
}

func (s signal) formatName() string {
	if s.cycle <= s.node.cycle {
		return s.node.name
	}
	return fmt.Sprintf("%s_r%d", s.node.name, s.cycle)
}

// formatField returns the expression for f in the given cycle.
func (f field) formatField(cycle int) string {
	switch name := (signal{f.node, cycle}).formatName(); f.width {
	case f.node.width:
		return name
	case 1:
		return fmt.Sprintf("%s[%d]", name, f.low)
	default:
		return name + f.formatRange()
	}
}

func (f field) formatRange() string { return fmt.Sprintf("[%d:%d]", f.low+f.width-1, f.low) }

// formatOperand returns an expression of exactly o.extendedWidth bits.
func (o operand) formatOperand(cycle int) string {
	if o.node == nil {
		return formatConstant(o.constant, o.extendedWidth)
	}
	parts := []string{o.formatField(cycle)}
	if padding := o.extendedWidth - o.width - o.shift; padding > 0 {
		parts = slices.Insert(parts, 0, formatConstant(o.constant>>(o.shift+o.width), padding))
	}
	if o.shift > 0 {
		parts = append(parts, formatConstant(o.constant, o.shift))
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// formatExpression returns the expression of n, over the signals of the given cycle.
func (n *node) formatExpression(cycle int) string {
	var operands []any
	for _, o := range n.operands {
		operands = append(operands, o.formatOperand(cycle))
	}
	return fmt.Sprintf(n.format, operands...)
}

// listMergeableAdders returns the adders that Yosys would merge with their reader into a carry-save
// tree, which takes half as many cells again on an FPGA. It does so if that reader is the only one, is
// an adder in the same cycle, and takes the whole sum unshifted.
func (c *circuit) listMergeableAdders() map[*node]bool {
	isMergeable, readerCounts := map[*node]bool{}, map[*node]int{}
	for _, reader := range c.nodes {
		for _, o := range reader.operands {
			if o.node != nil && o.node.isAdder {
				readerCounts[o.node]++
				isMergeable[o.node] = readerCounts[o.node] == 1 && reader.isAdder && reader.cycle == o.node.cycle && o.shift == 0 && o.low == 0
			}
		}
	}
	return isMergeable
}

// formatDefinition returns v as arithmetic on its wire, for a comment.
func (v value) formatDefinition() string {
	text := v.formatField(0)
	if v.shift > 0 {
		text = fmt.Sprintf("(%s << %d)", text, v.shift)
	}
	if v.offset != 0 {
		text += strings.Replace(fmt.Sprintf(" + %d", v.offset), "+ -", "- ", 1)
	}
	return text
}

// FormatScores returns the expression for each output plus 2^(ScoreBits−1).
func (c *circuit) FormatScores() (expressions []string) {
	for _, s := range c.scores {
		expression := s.formatOperand(c.Latency)
		if s.isInverted {
			expression = "~" + expression
		}
		expressions = append(expressions, expression)
	}
	return expressions
}

// FormatClass returns the expression for out_class.
func (c *circuit) FormatClass() string { return c.class.formatOperand(c.Latency) }
