package ir

// This file plans Encode and Pool. Every one of their outputs is a sum of clamps of the inputs.

import (
	"math"

	"github.com/mmp/mmp/internal/kernel"
)

// A feature is a value that is computed from rows of the table: a constant plus a sum of terms.
// The arithmetic wraps, which is harmless because the value itself fits in int32.
type feature struct {
	constant int32
	terms    []kernel.ClampTerm
}

// newRowFeature returns the feature x>>rightShift for each x of a row.
func newRowFeature(row, rightShift int) feature {
	return feature{terms: []kernel.ClampTerm{{Row: row, Lo: math.MinInt32, Hi: math.MaxInt32, RightShift: int32(rightShift), Weight: 1}}}
}

// add adds weight·other to f.
func (f *feature) add(other feature, weight int32) {
	f.constant += weight * other.constant
	for _, t := range other.terms {
		t.Weight *= weight
		f.terms = append(f.terms, t)
	}
}

// A source is a row whose elements are clamped to a range.
type source struct {
	row    int
	lo, hi int64
}

// addClamp adds weight·Shift(clamp(x, lo, hi) − origin, shift) to f, where x is an element of s.
func (f *feature) addClamp(s source, lo, hi, origin int64, shift int, weight int32) {
	lo, hi = min(max(s.lo, lo), hi), min(max(s.hi, lo), hi)
	if weight == 0 || lo == hi {
		f.constant += weight * int32(Shift(lo-origin, shift))
		return
	}
	f.terms = append(f.terms, kernel.ClampTerm{
		Row: s.row, Lo: int32(lo), Hi: int32(hi), Origin: int32(origin), RightShift: int32(max(-shift, 0)), Weight: weight << max(shift, 0),
	})
}

// addStep adds weight to f where an element of s is above threshold.
func (f *feature) addStep(s source, threshold int64, weight int32) {
	f.addClamp(s, threshold, threshold+1, threshold, 0, weight)
}

// addIfEqual adds weight to f where an element of s equals value.
func (f *feature) addIfEqual(s source, value, weight int32) {
	f.addStep(s, int64(value)-1, weight)
	f.addStep(s, int64(value), -weight)
}

// storeFeatures computes the current values, unless they are stored already.
func (b *planner) storeFeatures() {
	if b.features != nil {
		b.setValues(b.appendFeatures(b.features))
	}
}

// appendFeatures returns a new row with each feature.
func (b *planner) appendFeatures(features []feature) allocation {
	rows, list := b.allocateRows(len(features), b.getRowLength()), new(kernel.ClampList)
	for i, f := range features {
		list.Append(rows.starts[i], f.constant, 0, f.terms)
	}
	b.appendClamps(list)
	return rows
}

// getSource returns one of the current values, which are stored and are always in x.
func (b *planner) getSource(input int, x Box) source {
	return source{b.starts[input], int64(x.Lo[input]), int64(x.Hi[input])}
}

// appendEncode leaves the features to be computed by the stage that reads them, a few at a time.
func (b *planner) appendEncode(stage *Encode, x Box) {
	b.storeFeatures()
	sources, features := b.appendRampSources(stage, x), make([]feature, 0, stage.Outputs())
	for i := range stage.Groups {
		g := &stage.Groups[i]
		if g.Kind != Ramps {
			features = append(features, b.listFeatures(g, x)...)
			continue
		}
		s := sources[i]
		knot := int64(g.Start) + s.origin
		for _, r := range g.Ramps {
			var f feature
			end := knot + int64(r.Width())
			f.addClamp(s.source, knot, end, knot, r.Shift, 1)
			f.addStep(s.source, end, r.Height-Shift(r.Width(), r.Shift))
			features, knot = append(features, f), end
		}
	}
	b.features = features
}

// A rampSource is u + origin, for the u of a [Ramps] group.
type rampSource struct {
	source
	origin int64
}

// appendRampSources returns the source of each Ramps group, at the group's index. It is the input
// itself where a clamp suffices, and otherwise a new row, which groups with the same u share.
func (b *planner) appendRampSources(stage *Encode, x Box) []rampSource {
	type key struct {
		input, clampBits, shift int
		zeroPoint               int32
	}
	sources, featureIndexes := make([]rampSource, len(stage.Groups)), map[key]int{}
	var features []feature
	var pending []*rampSource // whose row is still an index into features
	for i, g := range stage.Groups {
		if g.Kind != Ramps {
			continue
		}
		lower, upper := centerAndClampRange(x.Lo[g.Input], x.Hi[g.Input], g.ZeroPoint, g.ClampBits)
		if origin := int64(g.ZeroPoint); g.Shift == 0 && x.Lo[g.Input] != Missing {
			sources[i] = rampSource{source{b.starts[g.Input], int64(lower) + origin, int64(upper) + origin}, origin}
			continue
		}
		k := key{g.Input, g.ClampBits, g.Shift, g.ZeroPoint}
		if _, exists := featureIndexes[k]; !exists {
			scaled := &Group{Input: g.Input, ZeroPoint: g.ZeroPoint, ClampBits: g.ClampBits, Shift: g.Shift}
			featureIndexes[k], features = len(features), append(features, b.listFeatures(scaled, x)...)
		}
		sources[i].source = source{featureIndexes[k], int64(lower) << g.Shift, int64(upper) << g.Shift}
		pending = append(pending, &sources[i])
	}
	rows := b.appendFeatures(features)
	for _, s := range pending {
		s.row = rows.starts[s.row]
	}
	return sources
}

// listFeatures returns the features of a group that has no ramps.
func (b *planner) listFeatures(g *Group, x Box) []feature {
	s, features := b.getSource(g.Input, x), make([]feature, g.Outputs())
	if isMonotone := g.Kind == Scaled && s.lo != Missing; b.isBox && !isMonotone {
		for i, row := range b.appendGroupBounds(g) {
			features[i] = newRowFeature(row, 0)
		}
		return features
	}
	switch g.Kind {
	case Scaled:
		zeroPoint, radius := int64(g.ZeroPoint), int64(1)<<g.ClampBits
		features[0].addClamp(s, zeroPoint-radius, zeroPoint+radius, zeroPoint, g.Shift, 1)
		features[0].addIfEqual(s, Missing, -int32(Shift(-radius, g.Shift)))
	case OneHot:
		for k, code := range g.Codes {
			if features[k].addIfEqual(s, code, g.One); code == g.ZeroPoint {
				features[k].addIfEqual(s, Missing, g.One)
			}
		}
	case IsMissing:
		features[0].addIfEqual(s, Missing, g.One)
	}
	return features
}

// appendGroupBounds returns a new row for each feature of g, which the interpreter fills. Each of
// their bounds depends on both bounds of the input.
func (b *planner) appendGroupBounds(g *Group) []int {
	input, length, outputs := b.starts[g.Input], b.length, b.allocateRows(g.Outputs(), b.getRowLength()).starts
	b.operations = append(b.operations, func(tables *tablePair) {
		const maxStackLength = 16 // so that most groups allocate nothing
		lower, upper := kernel.Resize(make([]int32, maxStackLength), len(outputs)), kernel.Resize(make([]int32, maxStackLength), len(outputs))
		for t := range length {
			g.computeBounds(lower, upper, tables[0][input+t], tables[1][input+t])
			for k, start := range outputs {
				tables[0][start+t], tables[1][start+t] = lower[k], upper[k]
			}
		}
	})
	return outputs
}

func (b *planner) appendPool(stage *Pool, x Box) {
	b.storeFeatures()
	features := make([]feature, stage.Outputs())
	for i, window := range stage.windowOffsets {
		for _, tap := range stage.tapOffsets {
			features[i].add(b.listFeatures(&Group{Input: window + tap, ZeroPoint: stage.ZeroPoint, ClampBits: stage.ClampBits}, x)[0], 1)
		}
	}
	b.features = features
}
