package nn

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// maxCandidates is the number of a row's best entries that each entry is compared with.
// It keeps the search linear in the size of the layer.
const maxCandidates = 64

// dropDominated sets to [Kind.Zero] every tropical weight of the body that another in
// its row dominates for every input, and every linear weight on a unit that is always 0.
func (n *Network) dropDominated() {
	in := &unitBounds{intervals: slices.Repeat([]interval{{math.Inf(-1), math.Inf(1)}}, n.Inputs())}
	for k, op := range n.Operators {
		if l, ok := op.(*Layer); ok && k >= n.Encoder {
			for i := range l.Outputs {
				in.prune(l, i)
			}
		}
		for _, l := range op.Flatten() {
			in = in.propagate(l)
		}
	}
}

// An interval is the range of values that a unit can take.
type interval struct{ lo, hi float64 }

// times returns the range of w times the unit.
func (s interval) times(w float64) interval {
	switch {
	case w > 0:
		return interval{w * s.lo, w * s.hi}
	case w < 0:
		return interval{w * s.hi, w * s.lo}
	}
	return interval{}
}

// unitBounds bounds a layer's outputs, for any input of the network.
type unitBounds struct {
	intervals []interval

	// The layer that gives them, and the ranges of its own inputs. The network's
	// inputs have none.
	kind           Kind
	rows           [][]Entry
	inputIntervals []interval

	gaps map[[2]int]float64
}

// propagate returns the bounds of the outputs of l, whose inputs are u.
func (u *unitBounds) propagate(l *Layer) *unitBounds {
	out := &unitBounds{kind: l.Kind, rows: l.Rows(), inputIntervals: u.intervals, gaps: map[[2]int]float64{}}
	for _, row := range out.rows {
		s := interval{float64(l.Kind.Zero()), float64(l.Kind.Zero())}
		for _, entry := range row {
			switch in, w := u.intervals[entry.Input], float64(entry.Weight); l.Kind {
			case Linear:
				s = interval{s.lo + in.times(w).lo, s.hi + in.times(w).hi}
			case MinPlus:
				s = interval{min(s.lo, in.lo+w), min(s.hi, in.hi+w)}
			case MaxPlus:
				s = interval{max(s.lo, in.lo+w), max(s.hi, in.hi+w)}
			}
		}
		out.intervals = append(out.intervals, s)
	}
	return out
}

// prune drops the dominated weights of row i of l, whose inputs are u.
func (u *unitBounds) prune(l *Layer, i int) {
	type storedEntry struct{ input, index int }
	var row []storedEntry
	zero := l.Kind.Zero()
	for j, index := range l.StoredEntries(i) {
		if l.Kind == Linear && u.intervals[j] == (interval{}) {
			l.Weights[index] = 0
		} else if l.Kind != Linear && l.Weights[index] != zero {
			row = append(row, storedEntry{j, index})
		}
	}
	sign := 1.0 // turns a min row into a max row
	if l.Kind == MinPlus {
		sign = -1
	}
	weight := func(s storedEntry) float64 { return sign * float64(l.Weights[s.index]) }
	lowerBound := func(s storedEntry) float64 { return weight(s) + u.intervals[s.input].times(sign).lo }
	slices.SortStableFunc(row, func(a, b storedEntry) int {
		return cmp.Or(cmp.Compare(lowerBound(b), lowerBound(a)), cmp.Compare(weight(b), weight(a)))
	})
	// Only an entry that remains can dominate, so one of two equal entries stays.
	for _, s := range slices.Backward(row) {
		for _, candidate := range row[:min(len(row), maxCandidates)] {
			greater, lesser := candidate.input, s.input
			if l.Kind == MinPlus {
				greater, lesser = lesser, greater
			}
			if candidate != s && l.Weights[candidate.index] != zero && u.boundGap(greater, lesser) >= weight(s)-weight(candidate) {
				l.Weights[s.index] = zero
				break
			}
		}
	}
}

// boundGap returns a lower bound of unit a minus unit b.
func (u *unitBounds) boundGap(a, b int) float64 {
	const maxUncachedEntries = 16 // so few are compared faster than they are looked up
	intervalGap := u.intervals[a].lo - u.intervals[b].hi
	if u.rows == nil {
		return intervalGap
	}
	if len(u.rows[a])+len(u.rows[b]) <= maxUncachedEntries {
		return max(intervalGap, u.boundRowGap(a, b))
	}
	gap, isCached := u.gaps[[2]int{a, b}]
	if !isCached {
		gap = max(intervalGap, u.boundRowGap(a, b))
		u.gaps[[2]int{a, b}] = gap
	}
	return gap
}

// boundRowGap bounds unit a minus unit b by comparing their rows. Two linear rows
// differ by a linear row. Two tropical rows differ by no less than their
// weights do at some input: the one that a selects in a min layer, or b in a max layer.
func (u *unitBounds) boundRowGap(a, b int) float64 {
	zero := u.kind.Zero()
	gap := math.Inf(1)
	if u.kind == Linear {
		gap = 0
	}
	for j, w := range zipEntries(u.rows[a], u.rows[b], zero) {
		switch difference := float64(w[0]) - float64(w[1]); u.kind {
		case Linear:
			gap += u.inputIntervals[j].times(difference).lo
		default:
			gap = min(gap, difference)
		}
		if math.IsInf(gap, -1) {
			break
		}
	}
	return gap
}

// zipEntries yields each input of either sorted row with its weight in both.
func zipEntries(a, b []Entry, zero float32) iter.Seq2[int, [2]float32] {
	return func(yield func(int, [2]float32) bool) {
		for len(a)+len(b) > 0 {
			input, w := math.MaxInt, [2]float32{zero, zero}
			if len(a) > 0 {
				input = a[0].Input
			}
			if len(b) > 0 && b[0].Input <= input {
				input, w[1], b = b[0].Input, b[0].Weight, b[1:]
			}
			if len(a) > 0 && a[0].Input == input {
				w[0], a = a[0].Weight, a[1:]
			}
			if !yield(input, w) {
				return
			}
		}
	}
}
