package nn

import (
	"math"
	"slices"
	"sync"

	"github.com/mmp/mmp/internal/kernel"
)

// A chain is segments that saturate in order; see [kernel.Chain].
type chain struct {
	segments []Segment
	add      func() *kernel.Chain // adds the chain's search to the plan, on the first call only
}

// findChain returns the longest chain that values starts with, which has no add if it has one segment.
// All layers and members that read equal segments share it.
func (c *planCompiler) findChain(values []Segment) chain {
	var knots []float32
	for k := range min(len(values), kernel.MaxChainLength) - 1 {
		knot, ok := findKnot(&values[k], &values[k+1])
		if !ok {
			break
		}
		knots = append(knots, knot)
	}
	segments := values[:len(knots)+1]
	if len(knots) == 0 {
		return chain{segments: segments}
	}
	for _, known := range c.chains[values[0]] {
		if slices.Equal(known.segments, segments) {
			return known
		}
	}
	found := chain{segments, sync.OnceValue(func() *kernel.Chain { return c.plan.AddChain(toRamps(segments), knots) })}
	c.chains[values[0]] = append(c.chains[values[0]], found)
	return found
}

// findKnot returns the greatest input that leaves s below its Hi, and
// reports whether next is exactly 0 up to there.
func findKnot(s, next *Segment) (knot float32, ok bool) {
	const largest = float32(math.MaxFloat32)
	if s.Input != next.Input || s.Scale <= 0 || next.Scale <= 0 || next.Lo != 0 || next.Hi <= 0 ||
		s.Hi > largest || s.Evaluate(-largest) >= s.Hi || s.Evaluate(largest) < s.Hi {
		return 0, false
	}
	// Bisect over the floats in order: a float's rank is its magnitude's bits,
	// with its sign.
	fromRank := func(rank int64) float32 {
		return float32(math.Copysign(float64(math.Float32frombits(uint32(max(rank, -rank)))), float64(rank)))
	}
	above := int64(math.Float32bits(largest))
	below := -above
	for above-below > 1 {
		if middle := (below + above) / 2; s.Evaluate(fromRank(middle)) >= s.Hi {
			above = middle
		} else {
			below = middle
		}
	}
	return fromRank(below), next.Evaluate(fromRank(below)) == 0
}
