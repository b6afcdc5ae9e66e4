package preprocess

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// chooseKnots returns the knots of about k segments for the sorted values of a field, or of a
// combination of fields if field is negative.
func chooseKnots(sorted []float32, schema *data.Schema, field, k int) []float32 {
	if field < 0 {
		return findQuantileKnots(sorted, k)
	}
	f := &schema.Fields[field]
	encode := func(x float64) float32 { return float32(math.Ldexp(x-f.Offset, f.Shift)) }

	// Clamped outliers get a segment of their own, so that they distort no other.
	begin, _ := slices.BinarySearch(sorted, encode(f.Min))
	end, _ := slices.BinarySearch(sorted, math.Nextafter32(encode(f.Max), math.MaxFloat32))
	if f.Radius == 0 || begin == end {
		begin, end = 0, len(sorted)
	}
	all := slices.Concat(sorted[:1], findQuantileKnots(sorted[begin:end], k), sorted[len(sorted)-1:])

	// The integer program could not resolve a narrower segment.
	span := max(f.Radius, f.Max-f.Typical, f.Typical-f.Min)
	minWidth, kept := float32(math.Ldexp(span, f.Shift-data.ResolutionBits)), all[:1]
	for _, knot := range all[1:] {
		if knot-kept[len(kept)-1] > minWidth {
			kept = append(kept, knot)
		}
	}
	kept[len(kept)-1] = sorted[len(sorted)-1]
	return kept
}

// newSegments splits an input, whose sampled values are given in order, into segments that
// saturate one after another as it rises past the knots.
func newSegments(input int, sorted, knots []float32) []nn.Segment {
	if len(knots) < 2 {
		return []nn.Segment{nn.Unclamped(input, 1)}
	}

	// All segments get about the same height, chosen so that their sum has a
	// deviation of about 1. The lower bound keeps rare values from getting huge.
	height, n := 1.0, len(knots)-1
	if n > 1 {
		positions, index := make([]float64, len(sorted)), 0
		for i, v := range sorted {
			for v > knots[index+1] {
				index++
			}
			positions[i] = float64(index) + float64(v-knots[index])/float64(knots[index+1]-knots[index])
		}
		height = 1 / max(stat.StdDev(positions, nil), 0.2*float64(n))
	}
	segments := make([]nn.Segment, n) // no Shift is −0, which a checkpoint would store as 0
	for i := range segments {
		scale := float32(min(kernel.NearestPow2(height/float64(knots[i+1]-knots[i])), maxSlope))
		segments[i] = nn.Segment{Input: input, Scale: scale, Shift: 0 - knots[i]*scale, Hi: float32(knots[i+1]*scale) - float32(knots[i]*scale)}
	}
	return segments
}

// maxSlope bounds a segment's slope, so that no encoded value overflows it.
const maxSlope = 1 << 40

// findQuantileKnots returns up to k+1 of the sorted values, from the minimum to the
// maximum. They are quantiles with each distinct value weighted by the fourth
// root of its count: a common value gets a knot, but cannot take them all.
func findQuantileKnots(sorted []float32, k int) []float32 {
	var distinct []float32
	var ranks []float64 // the weight below each distinct value's middle
	total := 0.0
	for i := 0; i < len(sorted); {
		j := i + 1
		for j < len(sorted) && sorted[j] == sorted[i] {
			j++
		}
		weight := math.Sqrt(math.Sqrt(float64(j - i)))
		distinct, ranks = append(distinct, sorted[i]), append(ranks, total+weight/2)
		total, i = total+weight, j
	}
	if len(distinct) <= k+1 {
		return distinct
	}
	knots := []float32{distinct[0]}
	for i := 1; i < k; i++ {
		index, _ := slices.BinarySearch(ranks, total*float64(i)/float64(k))
		knots = append(knots, distinct[min(index, len(distinct)-1)])
	}
	return slices.Compact(append(knots, distinct[len(distinct)-1]))
}

// newEqualSegments returns k equal segments that cover a numeric input's training range,
// but for a fraction at each end. A pixel that is nearly black or nearly white
// then has no uncertainty at all.
func newEqualSegments(input int, f *data.Field, k int, fraction float32) []nn.Segment {
	encode := func(x float64) float64 { return math.Ldexp(x-f.Offset, f.Shift) }
	margin := float64(fraction) * (encode(f.Max) - encode(f.Min))
	from, width := encode(f.Min)+margin, (encode(f.Max)-encode(f.Min)-2*margin)/float64(k)
	if !(width > 0) {
		return []nn.Segment{nn.Unclamped(input, 1)}
	}
	scale, segments := float32(kernel.NearestPow2(2/(width*float64(k)))), make([]nn.Segment, k)
	for i := range segments {
		lo, hi := float32(from+float64(i)*width), float32(from+float64(i+1)*width)
		segments[i] = nn.Segment{Input: input, Scale: scale, Shift: 0 - lo*scale, Hi: (hi - lo) * scale}
	}
	return segments
}
