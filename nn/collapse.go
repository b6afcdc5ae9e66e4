package nn

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
)

// ErrTooWide is wrapped by the error for a collapse that exceeds its limit.
var ErrTooWide = errors.New("the collapsed network is too wide")

// Collapse returns an LMM that equals a Type II network for every input, up to
// rounding: the same encoder and linear layer, one min-plus layer and one
// max-plus layer.
//
// It works through the layers, keeping each unit as a max of min rows. A min
// of such units multiplies out by distributivity,
//
//	min(max(a, b), max(c, d)) = max(min(a, c), min(a, d), min(b, c), min(b, d))
//
// so the width can grow exponentially. Collapse returns [ErrTooWide] before any
// step that would make more than limit min rows, for a unit or for a layer.
// Its time can grow with the square of the limit.
func (n *Network) Collapse(limit int) (*Network, error) {
	head, tropical, tail, err := n.splitTypeII()
	if err != nil {
		return nil, err
	}
	width := head.Outputs()
	c := &collapsed{rows: Identity(MinPlus, width).Rows(), units: Identity(MaxPlus, width).Rows()}
	for k, l := range tropical {
		if c = c.applyLayer(l, limit); c == nil {
			return nil, fmt.Errorf("%w: layer %d (min) needs more than %d min units", ErrTooWide, len(head.Operators)+k, limit)
		}
	}
	mins := Sparse(MinPlus, width, c.rows).Compact()
	lmm, err := head.finishLMM(mins, Sparse(MaxPlus, len(c.rows), c.units).Compact(), tropical, tail)
	if err == nil {
		lmm.dropDominated()
		lmm.dropUnused(0)
	}
	return lmm, err
}

// CollapseOn returns an LMM that equals a Type II network on the given rows,
// and elsewhere does not exceed it. It has one min unit for each distinct row
// s. With f the outputs of the linear layer and h those of the network, it is
//
//	max over s of h(s) + min over j of f[j] − f[j](s)
//
// It reads the rows twice, and returns [ErrTooWide] if they are too many for
// one layer.
func (n *Network) CollapseOn(rows iter.Seq[[]float32]) (*Network, error) {
	head, tropical, tail, err := n.splitTypeII()
	if err != nil {
		return nil, err
	}
	count, maxCount := 0, min(MaxWidth, MaxWeights/max(head.Outputs(), n.Outputs()))
	for range rows {
		if count++; count > maxCount {
			return nil, fmt.Errorf("%w: it has a min unit for each row, and a layer can have at most %d", ErrTooWide, maxCount)
		}
	}
	if count == 0 {
		return nil, errors.New("no rows to collapse on")
	}
	var activations, values []float32
	pass, seen := NewPass(head), map[string]bool{}
	tropicalPass := NewPass(Chain(append([]*Layer{Identity(MaxPlus, head.Outputs())}, tropical...)...))
	for x := range collectBatches(dropDuplicates(rows, seen), n.Operators[0], traceBatchSize) {
		f := pass.Forward(x)
		activations, values = append(activations, f.RowMajor()...), append(values, tropicalPass.Forward(f).RowMajor()...)
	}
	mins, maxes := newPrototypeLayers(len(seen), activations, values)
	return head.finishLMM(mins, maxes, tropical, tail)
}

// splitTypeII returns copies of a Type II network's encoder with its linear layer, of
// its tropical layers, and of the operators from any final Segments on.
func (n *Network) splitTypeII() (head *Network, tropical []*Layer, tail []Operator, err error) {
	n = n.Expand().Clone()
	body, tail := n.splitBody()
	for len(tail) > 0 && isType[*Bias](tail[0]) {
		body, tail = body[:len(body)+1], tail[1:]
	}
	var layers []*Layer
	for k, op := range body {
		for _, l := range op.Flatten() {
			if layers = append(layers, l); (l.Kind == Linear) != (len(layers) == 1) {
				return nil, nil, nil, fmt.Errorf("layer %d (%v): only a Type II network collapses, which has one linear layer and then only min and max layers", n.Encoder+k, op)
			}
		}
	}
	head = &Network{slices.Clip(n.Operators[:n.Encoder+1]), n.Encoder}
	if len(body[0].Flatten()) > 1 {
		head.Operators[n.Encoder] = layers[0]
	}
	return head, layers[1:], tail, nil
}

// finishLMM appends mins and maxes, which replace the tropical layers, and then tail.
func (n *Network) finishLMM(mins, maxes *Layer, tropical []*Layer, tail []Operator) (*Network, error) {
	maxes.Calibration = *GetCalibration(n.Body()[0])
	if magnitude := maxes.MaxMagnitude; magnitude > 0 {
		for i := range mins.Outputs {
			for _, w := range mins.Entries(i) {
				mins.MaxMagnitude = max(mins.MaxMagnitude, magnitude+w, magnitude-w)
			}
		}
	}
	if len(tropical) > 0 {
		maxes.Calibration = tropical[len(tropical)-1].Calibration
	}
	n.Operators = append(append(n.Operators, mins, maxes), tail...)
	if err := n.Validate(); err != nil {
		return nil, fmt.Errorf("collapsing: %w", err)
	}
	return n, nil
}

// collapsed represents a layer's outputs as max-plus rows over min-plus rows over
// the linear layer's outputs.
type collapsed struct{ rows, units [][]Entry }

// applyLayer returns the outputs of l, whose inputs are c, or nil past the limit.
func (c *collapsed) applyLayer(l *Layer, limit int) *collapsed {
	if l.Kind == MaxPlus {
		out := &collapsed{rows: c.rows}
		for i := range l.Outputs {
			var unit []Entry
			for j, w := range l.Entries(i) {
				unit = MaxPlus.appendTimes(unit, c.units[j], w)
			}
			out.units = append(out.units, slices.Clone(MaxPlus.combineEntries(unit)))
		}
		return out
	}
	out := &collapsed{}
	for i := range l.Outputs {
		rows := c.distributeMin(l.Entries(i), limit)
		if rows == nil || len(out.rows)+len(rows) > limit {
			return nil
		}
		out.units = append(out.units, makeEntries(len(out.rows), make([]float32, len(rows))))
		out.rows = append(out.rows, rows...)
	}
	return out
}

// distributeMin returns min rows whose max is the min of the units in entries, or nil past
// the limit.
func (c *collapsed) distributeMin(entries iter.Seq2[int, float32], limit int) [][]Entry {
	// Units that have a single row do not multiply the rows, so they are merged at once.
	var shared []Entry
	for j, w := range entries {
		if unit := c.units[j]; len(unit) == 1 {
			shared = MinPlus.appendTimes(shared, c.rows[unit[0].Input], w+unit[0].Weight)
		}
	}
	rows := [][]Entry{MinPlus.combineEntries(shared)}
	for j, w := range entries {
		unit := c.units[j]
		if len(unit) == 1 {
			continue
		}
		if len(rows) > limit/len(unit) {
			return nil
		}
		var next [][]Entry
		for _, row := range rows {
			for _, choice := range unit {
				joined := MinPlus.appendTimes(slices.Clone(row), c.rows[choice.Input], w+choice.Weight)
				next = addRow(next, MinPlus.combineEntries(joined))
			}
		}
		rows = next
	}
	return rows
}

// addRow adds a min row to those under one max, keeping only the rows that no
// other dominates.
func addRow(rows [][]Entry, row []Entry) [][]Entry {
	if slices.ContainsFunc(rows, func(other []Entry) bool { return dominates(other, row) }) {
		return rows
	}
	return append(slices.DeleteFunc(rows, func(other []Entry) bool { return dominates(row, other) }), row)
}

// dominates reports whether min row a matches or exceeds b in every entry.
func dominates(a, b []Entry) bool {
	if len(a) > len(b) {
		return false
	}
	for _, w := range zipEntries(a, b, MinPlus.Zero()) {
		if w[0] < w[1] {
			return false
		}
	}
	return true
}

// dropDuplicates yields each row once, and records it in seen.
func dropDuplicates(rows iter.Seq[[]float32], seen map[string]bool) iter.Seq[[]float32] {
	return func(yield func([]float32) bool) {
		var key []byte
		for row := range rows {
			key = key[:0]
			for _, v := range row {
				key = binary.LittleEndian.AppendUint32(key, math.Float32bits(v))
			}
			if !seen[string(key)] {
				if seen[string(key)] = true; !yield(row) {
					return
				}
			}
		}
	}
}
