package verify

import (
	"slices"
	"sort"

	"github.com/mmp/mmp/nn"
)

// A unitSegment is a segment and the index of the unit that it computes.
type unitSegment struct {
	nn.Segment
	unit int
}

// scale returns the segment's value at x before its clamp.
func (s *unitSegment) scale(x float64) float64 { return float64(float64(s.Scale)*x) + float64(s.Shift) }

func (s *unitSegment) clamp(y float64) float64 {
	if y < float64(s.Lo) {
		y = float64(s.Lo)
	}
	if y > float64(s.Hi) {
		y = float64(s.Hi)
	}
	return y
}

// A polyline is the knots of the segments that read one value, and their vertices in the current box.
type polyline struct {
	knots    []float32 // are rounded to float32, which merges the end of one segment with the start of the next
	vertices []float32 // the value at each vertex that has a variable, ascending
	firstRow int       // of their variables, or 0 if they have none
}

// addKnots must be followed by sortKnots.
func (p *polyline) addKnots(s *nn.Segment) {
	for _, limit := range [2]float32{s.Lo, s.Hi} {
		p.knots = append(p.knots, float32((float64(limit)-float64(s.Shift))/float64(s.Scale)))
	}
}

func (p *polyline) sortKnots() {
	slices.Sort(p.knots)
	p.knots = slices.Compact(p.knots)
}

// findVertices sets p.vertices to the knots strictly between lo and hi.
func (p *polyline) findVertices(lo, hi float64) {
	p.vertices, p.firstRow = p.vertices[:0], 0
	for i := sort.Search(len(p.knots), func(i int) bool { return float64(p.knots[i]) > lo }); i < len(p.knots) && float64(p.knots[i]) < hi; i++ {
		p.vertices = append(p.vertices, p.knots[i])
	}
}
