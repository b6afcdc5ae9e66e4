package tropical_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/tropical"
)

// newGraph returns edges of both signs with no cycle that improves a path: each is a cost
// that is not negative, plus the difference of its ends' potentials. Every sum is exact.
func newGraph[T tropical.Float](r *rand.Rand, s tropical.Semiring, nodeCount int, degree float64) *tropical.Matrix[T] {
	graph, potentials := tropical.NewMatrix(nodeCount, nodeCount, slices.Repeat([]T{s.Zero[T]()}, nodeCount*nodeCount)), r.Perm(nodeCount)
	for i := range nodeCount {
		for j := range nodeCount {
			if r.Float64()*float64(nodeCount) < degree {
				graph.Set(i, j, getSign[T](s)*T(r.IntN(1000)+potentials[i]-potentials[j]))
			}
		}
	}
	return graph
}

func getSign[T tropical.Float](s tropical.Semiring) T {
	return [...]T{tropical.Min: 1, tropical.Max: -1}[s]
}

func checkStarEqualsPower[T tropical.Float](t *testing.T, r *rand.Rand, s tropical.Semiring, nodeCount int) {
	graph := newGraph[T](r, s, nodeCount, 1+5*r.Float64())
	withLoops := s.Identity[T](nodeCount)
	must(0, s.Sum(withLoops, withLoops, graph))
	if !slices.Equal(must(s.Star(graph)).Data, must(s.Power(withLoops, nodeCount)).Data) {
		t.Errorf("%v-plus over %T, %d nodes: Star differs from Power", s, T(0), nodeCount)
	}
}

func TestStarEqualsPowerWithLoops(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, nodeCount := range []int{0, 1, 12, 13, 25, 49, 64, 101} {
		for _, s := range []tropical.Semiring{tropical.Min, tropical.Max} {
			checkStarEqualsPower[float32](t, r, s, nodeCount)
			checkStarEqualsPower[float64](t, r, s, nodeCount)
		}
	}
}

func TestStarReportsDivergenceAndOverflow(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for trial := range 40 {
		s, nodeCount := tropical.Semiring(trial%2), 3+r.IntN(60)
		nodes := r.Perm(nodeCount)[:3+r.IntN(nodeCount-2)]
		cycle, chain := newGraph[float32](r, s, nodeCount, 2), newGraph[float32](r, s, nodeCount, 0)
		for i, node := range nodes[1:] {
			cycle.Set(nodes[i], node, 0)
			chain.Set(nodes[i], node, -2e38*getSign[float32](s))
		}
		cycle.Set(nodes[len(nodes)-1], nodes[0], -getSign[float32](s))
		if _, err := s.Star(cycle); !errors.Is(err, tropical.ErrDiverges) {
			t.Errorf("trial %d: a cycle of %d nodes gave %v", trial, len(nodes), err)
		}
		if _, err := s.Power(chain, 2); err == nil {
			t.Errorf("trial %d: Power returned an entry that overflowed", trial)
		}
		if _, err := s.Star(chain); err == nil || err.Error() != "tropical: the weight of a path overflows" {
			t.Errorf("trial %d: a chain of %d nodes gave %v", trial, len(nodes), err)
		}
	}
}
