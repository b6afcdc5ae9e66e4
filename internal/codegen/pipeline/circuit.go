package pipeline

import (
	"fmt"
	"slices"

	"github.com/mmp/mmp/internal/ir"
)

// A circuit is the scheduled netlist of a program, and the signals that drive the module's ports.
type circuit struct {
	Latency   int // the number of registers between in_data and the outputs
	ScoreBits int // of the widest output, in two's complement
	ClassBits int // 0 if there is no class output

	nodes  []*node // those on which an output depends, in topological order
	scores []score
	class  operand
}

// A score is an output plus 2^(ScoreBits−1), or the complement of that.
type score struct {
	operand
	isInverted bool
}

// buildCircuit translates program. If classCount is not 0, the circuit also computes the class.
func buildCircuit(program *ir.Program, classCount int) *circuit {
	b := &builder{netlist: newNetlist()}
	outputs := b.buildProgram(program)

	c := &circuit{ScoreBits: 2}
	for _, y := range outputs {
		c.ScoreBits = max(c.ScoreBits, 1+countBits(max(^y.getMinimum(), y.getMaximum())))
	}
	base := int64(-1) << (c.ScoreBits - 1)
	for k, y := range outputs {
		// With one offset for all scores, their comparators need no adders of their own.
		b.prefix = fmt.Sprint("out", k)
		isInverted := classCount > 0 && isLeftOperand(k, len(outputs))
		outputs[k] = b.rebaseValue(y, base, isInverted)
		if isInverted {
			c.scores = append(c.scores, score{b.extractInvertedBits(outputs[k], base, 0, c.ScoreBits), true})
		} else {
			c.scores = append(c.scores, score{b.extractBits(outputs[k], base, 0, c.ScoreBits), false})
		}
	}
	if classCount > 0 {
		// The scores are delayed until the class is known. That takes the fewest cells if their first
		// register shares a cell with their adder, which must then have no other reader.
		b.startCycleAfter(outputs)
		b.prefix, c.ClassBits = "class", max(countBits(int64(classCount-1)), 1)
		c.class = b.extractBits(b.selectClass(outputs), 0, 0, c.ClassBits)
	}

	c.Latency = c.computeLatency()

	isLive := map[*node]bool{}
	for f := range c.getPorts().listFields {
		isLive[f.node] = true
	}
	for _, n := range slices.Backward(b.nodes) {
		for f := range n.listFields {
			isLive[f.node] = isLive[f.node] || isLive[n]
		}
	}
	c.nodes = slices.DeleteFunc(b.nodes, func(n *node) bool { return !isLive[n] })
	return c
}

// getPorts returns a node that reads what the output ports do.
func (c *circuit) getPorts() *node {
	ports := &node{operands: []operand{c.class}, cycle: c.Latency}
	for _, s := range c.scores {
		ports.operands = append(ports.operands, s.operand)
	}
	return ports
}

// computeLatency returns the first cycle in which a register holds each signal of the output ports.
func (c *circuit) computeLatency() int {
	latency := 1
	for f := range c.getPorts().listFields {
		latency = max(latency, f.node.cycle+1)
	}
	return latency
}

// selectClass returns the lowest index of the highest score, or for one margin whether it is above 0.
func (l *netlist) selectClass(scores []value) value {
	if len(scores) == 1 {
		return l.compareAtLeast(scores[0], 1, false)
	}
	type candidate struct{ score, index value }
	var candidates []candidate
	for k, score := range scores {
		candidates = append(candidates, candidate{score, newConstant(int64(k))})
	}
	return reduceTree(candidates, func(left, right candidate) candidate {
		score, isRight := l.selectExtremum(false, left.score, right.score)
		if isRight.isConstant() {
			return []candidate{left, right}[isRight.offset]
		}
		width := countBits(right.index.getMaximum())
		operands := []operand{isRight.getOperand(), l.extractBits(right.index, 0, 0, width), l.extractBits(left.index, 0, 0, width)}
		index := l.addNode("index", node{width: width, format: "%s ? %s : %s", operands: operands, delay: gateDelay})
		return candidate{score, newValue(index, left.index.getMinimum(), right.index.getMaximum(), 0, 0)}
	}).index
}
