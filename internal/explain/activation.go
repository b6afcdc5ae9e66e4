package explain

import (
	"math"
	"math/bits"

	"github.com/mmp/mmp/internal/kernel"
)

// An activation is a layer of units, each of which selects one of its linear pieces. For each row it
// stores those selections as integers, in a form of its own.
type activation interface {
	countSelections() int

	// computeUnits sets the units and the selections of each row of x.
	computeUnits(units *matrix, selections []int32, x *matrix)

	// appendBreakpoints appends those of the edge between two rows, in order for each unit.
	appendBreakpoints(breakpoints []breakpoint, start, end endpoint) []breakpoint

	// backpropagateGradients adds to dx the gradient that follows from dUnits under one row's selections.
	backpropagateGradients(dx, dUnits []float64, selections []int32)

	// resolveTies changes the selections of x to those that hold after any one input of the network
	// increases. It reports false if they may depend on which input that is.
	resolveTies(selections []int32, x []float64) bool

	// computeDerivatives sets dUnits to the one-sided derivative at x in the direction dx.
	computeDerivatives(dUnits, dx, x []float64)
}

// A piece is scale·x[input] plus a constant.
type piece struct {
	input int32
	scale float32
}

// An endpoint is the inputs and the selections at one end of an edge.
type endpoint struct {
	x          []float64
	selections []int32
}

// isTie reports whether a difference is within one float32 rounding of a magnitude. Otherwise a row on the
// knot between two segments could get the slope of both, or of neither.
func isTie(difference, magnitude float64) bool { return math.Abs(difference) <= 0x1p-23*magnitude }

// clampFraction limits a fraction to the range from 0 to 1. NaN, after an overflow, becomes 0.
func clampFraction(fraction float64) float64 {
	if !(fraction > 0) {
		return 0
	} else if fraction > 1 {
		return 1
	}
	return fraction
}

// segments is the activation of an nn.Segments. A selection is −1 below lo, 1 above hi, and otherwise 0.
type segments []segment

type segment struct {
	piece
	shift, lo, hi float64

	// inputSign is 1 or −1 if the input is linear in the network's inputs with weights of that sign, and otherwise 0.
	inputSign float64
}

func (s *segment) evaluateUnclamped(x []float64) float64 {
	return float64(s.scale)*x[s.input] + s.shift
}

func (a segments) countSelections() int { return len(a) }

func (a segments) computeUnits(units *matrix, selections []int32, x *matrix) {
	for row := range x.rowCount {
		x, units, selections := x.getRow(row), units.getRow(row)[:len(a)], selections[row*len(a):][:len(a)]
		for i := range a {
			switch y := a[i].evaluateUnclamped(x); {
			case y < a[i].lo:
				units[i], selections[i] = a[i].lo, -1
			case y > a[i].hi:
				units[i], selections[i] = a[i].hi, 1
			default:
				units[i], selections[i] = y, 0
			}
		}
	}
}

func (a segments) appendBreakpoints(breakpoints []breakpoint, start, end endpoint) []breakpoint {
	for i, first := range start.selections {
		last := end.selections[i]
		if first == last {
			continue
		}
		s := &a[i]
		y := s.evaluateUnclamped(start.x)
		slope, limits, constant := s.evaluateUnclamped(end.x)-y, [3]float64{s.lo, 0, s.hi}, piece{input: s.input}
		if first != 0 {
			breakpoints = append(breakpoints, breakpoint{fraction: clampFraction((limits[first+1] - y) / slope), slopeChange: slope, previous: constant, next: s.piece, unit: int32(i)})
		}
		if last != 0 {
			breakpoints = append(breakpoints, breakpoint{fraction: clampFraction((limits[last+1] - y) / slope), slopeChange: -slope, previous: s.piece, next: constant, unit: int32(i)})
		}
	}
	return breakpoints
}

func (a segments) backpropagateGradients(dx, dUnits []float64, selections []int32) {
	for i, selection := range selections {
		if selection == 0 {
			dx[a[i].input] += float64(a[i].scale) * dUnits[i]
		}
	}
}

func (a segments) computeDerivatives(dUnits, dx, x []float64) {
	for i := range a {
		dUnits[i], _ = a[i].computeDerivative(dx[a[i].input], x)
	}
}

// computeDerivative returns the one-sided derivative at x for a change dx of the input, and whether x is on a knot.
func (s *segment) computeDerivative(dx float64, x []float64) (derivative float64, isOnKnot bool) {
	y, derivative := s.evaluateUnclamped(x), float64(s.scale)*dx
	magnitude := math.Abs(y-s.shift) + math.Abs(s.shift)
	isAtLo, isAtHi := isTie(y-s.lo, magnitude), isTie(y-s.hi, magnitude)
	if isAtLo && derivative < 0 || !isAtLo && y < s.lo || isAtHi && derivative > 0 || !isAtHi && y > s.hi {
		derivative = 0
	}
	return derivative, isAtLo || isAtHi
}

// resolveTies resolves those of the segments that have an inputSign, such as the ones of each category.
func (a segments) resolveTies(selections []int32, x []float64) bool {
	for i := range a {
		switch derivative, isOnKnot := a[i].computeDerivative(a[i].inputSign, x); {
		case !isOnKnot:
		case a[i].inputSign == 0:
			return false
		case derivative == 0:
			selections[i] = 1
		default:
			selections[i] = 0
		}
	}
	return true
}

// tropical is the activation of a min-plus or max-plus layer. A selection is an index into a unit's entries.
type tropical struct {
	sign float64 // 1 for max and −1 for min: a unit selects its first entry with the greatest sign·value
	rows [][]entry
}

// An entry is a weight on the value at an index.
type entry struct {
	index  int32
	weight float64
}

// evaluateEntry returns sign·value.
func (a *tropical) evaluateEntry(e entry, x []float64) float64 {
	return a.sign * (x[e.index] + e.weight)
}

func (a *tropical) selectEntry(row []entry, x []float64) (selected int32, maximum float64) {
	maximum = math.Inf(-1)
	for k, e := range row {
		if y := a.evaluateEntry(e, x); y > maximum {
			selected, maximum = int32(k), y
		}
	}
	return selected, maximum
}

func (a *tropical) countSelections() int { return len(a.rows) }

func (a *tropical) computeUnits(units *matrix, selections []int32, x *matrix) {
	for row := range x.rowCount {
		x, units, selections := x.getRow(row), units.getRow(row), selections[row*len(a.rows):]
		for i, entries := range a.rows {
			selected, maximum := a.selectEntry(entries, x)
			units[i], selections[i] = a.sign*maximum, selected
		}
	}
}

// findCrossing returns the breakpoint at which a unit switches between two of its entries.
func (a *tropical) findCrossing(unit int, previous, next entry, start, end endpoint) breakpoint {
	startGap, endGap := a.evaluateEntry(previous, start.x)-a.evaluateEntry(next, start.x), a.evaluateEntry(previous, end.x)-a.evaluateEntry(next, end.x)
	return breakpoint{
		fraction: clampFraction(startGap / (startGap - endGap)), slopeChange: a.sign * (startGap - endGap),
		previous: piece{previous.index, 1}, next: piece{next.index, 1}, unit: int32(unit),
	}
}

func (a *tropical) appendBreakpoints(breakpoints []breakpoint, start, end endpoint) []breakpoint {
	for i, row := range a.rows {
		// Each switch is to the entry that crosses first. It raises the value at the end, or is the last.
		last, fraction := end.selections[i], 0.0
		for current := start.selections[i]; current != last; {
			next, first := last, a.findCrossing(i, row[current], row[last], start, end)
			finalValue := a.evaluateEntry(row[current], end.x)
			for k, e := range row {
				if a.evaluateEntry(e, end.x) > finalValue {
					if b := a.findCrossing(i, row[current], e, start, end); b.fraction < first.fraction {
						next, first = int32(k), b
					}
				}
			}
			fraction = max(fraction, first.fraction)
			first.fraction, current = fraction, next
			breakpoints = append(breakpoints, first)
		}
	}
	return breakpoints
}

func (a *tropical) backpropagateGradients(dx, dUnits []float64, selections []int32) {
	for i, selected := range selections {
		dx[a.rows[i][selected].index] += dUnits[i]
	}
}

// isTied reports whether an entry equals the maximum of its unit.
func (a *tropical) isTied(e entry, x []float64, maximum float64) bool {
	return isTie(a.evaluateEntry(e, x)-maximum, math.Abs(x[e.index])+math.Abs(e.weight))
}

func (a *tropical) resolveTies(_ []int32, x []float64) bool {
	for _, row := range a.rows {
		selected, maximum := a.selectEntry(row, x)
		for k, e := range row {
			if k != int(selected) && a.isTied(e, x, maximum) {
				return false
			}
		}
	}
	return true
}

func (a *tropical) computeDerivatives(dUnits, dx, x []float64) {
	for i, row := range a.rows {
		selected, maximum := a.selectEntry(row, x)
		derivative := a.sign * dx[row[selected].index]
		for _, e := range row {
			if a.isTied(e, x, maximum) {
				derivative = max(derivative, a.sign*dx[e.index])
			}
		}
		dUnits[i] = a.sign * derivative
	}
}

// pairs is a vectorized tropical activation, whose unit i reads input i of each half of a row. Its
// selections are the masks of [kernel.SelectPairs].
type pairs struct {
	tropical
	op      kernel.Op
	weights []float64 // by input
}

func (a *pairs) countSelections() int { return len(a.weights) / 2 / kernel.PairMaskLength }

func (a *pairs) computeUnits(units *matrix, selections []int32, x *matrix) {
	kernel.SelectPairs(a.op, units.data, selections, x.data, a.weights)
}

func (a *pairs) appendBreakpoints(breakpoints []breakpoint, start, end endpoint) []breakpoint {
	for word, mask := range start.selections {
		for changes := uint32(mask ^ end.selections[word]); changes != 0; changes &= changes - 1 {
			bit := bits.TrailingZeros32(changes)
			unit, previous := word*kernel.PairMaskLength+bit, mask>>bit&1
			breakpoints = append(breakpoints, a.findCrossing(unit, a.rows[unit][previous], a.rows[unit][1-previous], start, end))
		}
	}
	return breakpoints
}

func (a *pairs) backpropagateGradients(dx, dUnits []float64, selections []int32) {
	half := len(a.weights) / 2
	for i, derivative := range dUnits[:len(a.rows)] {
		bit := selections[uint(i)/kernel.PairMaskLength] >> (uint(i) % kernel.PairMaskLength) & 1
		dx[i+half*int(bit)] = derivative
	}
}
