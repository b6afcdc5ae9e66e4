package pipeline

import (
	"fmt"
	"math/bits"
	"strings"
)

// Delays are estimates in picoseconds for an iCE40 HX, routing included. They decide only where the
// registers go, and never affect a result.
const (
	cycleDelay    = 14500 // the most logic between two registers
	inputDelay    = 4000  // reserved for the logic that drives in_data
	gateDelay     = 1500  // of one lookup table
	selectDelay   = 2500  // of a multiplexer, whose condition has a large fanout
	carryDelay    = 2000  // of entering and leaving a carry chain
	carryBitDelay = 130   // of each bit of the chain
)

// A node is an unsigned wire, and the combinational expression that drives it.
type node struct {
	name     string
	width    int
	format   string // a Verilog expression, with %s for each operand
	operands []operand
	delay    int
	isAdder  bool
	inverse  *node // its bitwise complement, if that exists

	cycle    int      // the number of registers between in_data and the wire
	arrival  int      // the delay from the start of that cycle
	comments []string // the values of the program that the wire holds
}

// A field is width consecutive bits of a node, from bit low.
type field struct {
	node       *node
	low, width int
}

// An operand is (field << shift) | constant, in extendedWidth bits. The constant is 0 in the bits of
// the field. An operand with no node is only its constant.
type operand struct {
	field
	shift, extendedWidth int
	constant             int64
}

// getTime returns the delay from in_data to n, counting whole cycles.
func (l *netlist) getTime(n *node) int {
	return max(n.cycle*cycleDelay+n.arrival, l.minCycle*cycleDelay)
}

func (n *node) getField() field { return field{n, 0, n.width} }

func (f field) getOperand() operand { return f.resize(0, f.width) }

// dropLowBits returns f >> count. Its width is 0 if no bit remains.
func (f field) dropLowBits(count int) field {
	count = min(count, f.width)
	return field{f.node, f.low + count, f.width - count}
}

// resize returns (f << shift) mod 2^width.
func (f field) resize(shift, width int) operand {
	if f.width = min(f.width, width-shift); f.width <= 0 {
		return operand{extendedWidth: width}
	}
	return operand{field: f, shift: shift, extendedWidth: width}
}

// setWidth returns o truncated or zero-extended to width bits.
func (o operand) setWidth(width int) operand {
	resized := o.resize(o.shift, width)
	resized.constant = truncateBits(o.constant, width)
	return resized
}

// A netlist is a directed acyclic graph of nodes, in which no two compute the same expression.
type netlist struct {
	nodes        []*node // in topological order
	byExpression map[string]*node

	minCycle   int    // of new nodes
	prefix     string // of the names of new nodes
	nameCounts map[string]int
}

func newNetlist() *netlist {
	return &netlist{byExpression: map[string]*node{}, nameCounts: map[string]int{}}
}

// addNode names n after the prefix and its role, and schedules it as early as possible. It returns
// an existing node instead if that has the same expression.
func (l *netlist) addNode(role string, n node) field {
	key := n.formatExpression(0)
	if existing, ok := l.byExpression[key]; ok {
		return existing.getField()
	}
	n.name = l.prefix + "_" + role
	if l.nameCounts[n.name]++; l.nameCounts[n.name] > 1 {
		n.name += fmt.Sprint(l.nameCounts[n.name])
	}
	if n.delay > 0 { // an inverter stays with the logic that drives it
		n.cycle = l.minCycle
	}
	n.schedule()
	l.nodes, l.byExpression[key] = append(l.nodes, &n), &n
	return n.getField()
}

// startCycleAfter makes later nodes read values only from registers. A register costs no cell of its
// own if it is the only reader of the logic that drives it.
func (l *netlist) startCycleAfter(values []value) {
	for _, v := range values {
		if !v.isConstant() {
			l.minCycle = max(l.minCycle, v.node.cycle+1)
		}
	}
}

// listFields yields the operands that are not constants.
func (n *node) listFields(yield func(field) bool) {
	for _, o := range n.operands {
		if o.node != nil && !yield(o.field) {
			return
		}
	}
}

// schedule puts n in the cycle of its latest operand if its delay fits there, and otherwise in the next.
func (n *node) schedule() {
	for o := range n.listFields {
		n.cycle = max(n.cycle, o.node.cycle)
	}
	for o := range n.listFields {
		if o.node.cycle == n.cycle {
			n.arrival = max(n.arrival, o.node.arrival)
		}
	}
	if n.arrival += n.delay; n.arrival > cycleDelay {
		n.cycle, n.arrival = n.cycle+1, n.delay
	}
}

// addAdder returns a node for the sum of its operands and of constant, modulo 2^width.
func (l *netlist) addAdder(role string, width int, constant int64, operands ...operand) field {
	format := strings.Repeat(" + %s", len(operands))[3:]
	if truncateBits(constant, width) != 0 {
		format += " + " + formatConstant(constant, width)
	}
	return l.addNode(role, node{width: width, format: format, operands: operands, delay: estimateCarryDelay(width), isAdder: true})
}

func estimateCarryDelay(width int) int { return carryDelay + width*carryBitDelay }

// estimateReductionDelay returns the delay of a tree of lookup tables with four inputs each.
func estimateReductionDelay(width int) int {
	return gateDelay * max((countBits(int64(width-1))+1)/2, 1)
}

// countBits returns the width of the unsigned number x.
func countBits(x int64) int { return bits.Len64(uint64(x)) }

// countTrailingZeros returns 64 for 0.
func countTrailingZeros(x int64) int { return bits.TrailingZeros64(uint64(x)) }

// truncateBits returns x mod 2^width, which is not negative.
func truncateBits(x int64, width int) int64 { return x & (1<<width - 1) }

func formatConstant(x int64, width int) string {
	return fmt.Sprintf("%d'd%d", width, truncateBits(x, width))
}
