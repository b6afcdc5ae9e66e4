package modelfile

import (
	"reflect"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// migrateVersion1 returns the typed operators that the layers of a version 1 file
// stand for. That version stored pooling, segments and biases as plain layers.
//
// It converts exactly those layers that version 1 lowered as pooling or segments,
// so the integer program stays the same. An ensemble stays expanded.
func migrateVersion1(flat *nn.Network, schema *data.Schema) *nn.Network {
	n, layers := &nn.Network{}, flat.Flatten()
	for k := 0; k < len(layers); k++ {
		if k <= flat.Encoder {
			n.Encoder = len(n.Operators)
		}
		op := layers[k].Specialize()
		if pool := recognizePool(layers[k], schema); k == 0 && pool != nil {
			op = pool
		} else if segments := recognizeSegments(layers[k:], k == 0); segments != nil {
			op, k = segments, k+2
		}
		n.Operators = append(n.Operators, op)
	}
	return n
}

// recognizePool returns the pool over square tiles of the schema's image that l equals, or nil.
func recognizePool(l *nn.Layer, schema *data.Schema) *nn.Pool {
	if len(schema.Shape) < 2 || !l.IsSparse() || l.Start[1] < 4 {
		return nil
	}
	side := 2
	for side*side < int(l.Start[1]) {
		side++
	}
	dimensions := append(slices.Clone(schema.Shape), 1)
	pool := &nn.Pool{
		Input:  nn.Shape{Height: dimensions[0], Width: dimensions[1], Channels: dimensions[2]},
		Window: nn.Tile(side, side), Scale: l.Weights[0], Calibration: l.Calibration,
	}
	if pool.Validate() != nil || !reflect.DeepEqual(pool.Flatten()[0], l) {
		return nil
	}
	return pool
}

// recognizeSegments returns the increasing segments that the first three layers compute,
// however they are stored or ordered inside, or nil. Unless they read the network's
// inputs, segments that only apply one scale do not count.
func recognizeSegments(layers []*nn.Layer, readsInputs bool) *nn.Segments {
	if len(layers) < 3 || layers[0].Kind != nn.Linear || layers[1].Kind != nn.MaxPlus || layers[2].Kind != nn.MinPlus {
		return nil
	}
	units := make([]nn.Segment, layers[0].Outputs)
	for i := range units {
		units[i] = nn.Unclamped(constantInput, 0)
		for j, w := range layers[0].Entries(i) {
			if units[i].Input != constantInput {
				return nil
			}
			units[i] = nn.Unclamped(j, w)
		}
	}
	for _, l := range layers[1:3] {
		next := make([]nn.Segment, l.Outputs)
		for i := range next {
			var ok bool
			if next[i], ok = composeRow(l, i, units); !ok {
				return nil
			}
		}
		units = next
	}
	if slices.ContainsFunc(units, func(s nn.Segment) bool { return s.Input == constantInput || s.Scale < 0 }) ||
		!readsInputs && !slices.ContainsFunc(units, func(s nn.Segment) bool { return !s.IsUnclamped() || s.Scale != units[0].Scale }) {
		return nil
	}
	segments := nn.NewSegments(layers[0].Inputs, units)
	if layers[0].MaxMagnitude > 0 && layers[1].MaxMagnitude > 0 {
		segments.Calibration = layers[2].Calibration
	}
	return segments
}

// constantInput is the Input of a unit whose value is its Shift.
const constantInput = -1

// composeRow returns row i of a tropical layer whose inputs are segments or
// constants. It fails if the row is not exactly one of those itself.
func composeRow(l *nn.Layer, i int, inputs []nn.Segment) (nn.Segment, bool) {
	s, bound := nn.Unclamped(constantInput, 0), l.Kind.Zero()
	for j, w := range l.Entries(i) {
		switch in := inputs[j]; {
		case in.Input == constantInput:
			if l.Kind.IsBetter(in.Shift+w, bound) {
				bound = in.Shift + w
			}
		case s.Input != constantInput || l.Kind == nn.MinPlus && w != 0:
			return s, false
		default:
			s = in
			s.Shift += w
		}
	}
	switch {
	case s.Input == constantInput:
		s.Shift = bound
	case l.Kind == nn.MaxPlus:
		s.Lo = bound
	default:
		s.Hi = bound
	}
	return s, true
}
