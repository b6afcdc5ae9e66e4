package main

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/tropical"
)

type floatMatrix = tropical.Matrix[float32]

// entryKinds make square operands of a min-plus product, from those that suit pruning to those that defeat it.
var entryKinds = []struct {
	name      string
	newMatrix func(side int) *floatMatrix
}{
	{"normal", func(side int) *floatMatrix { return matrix(side, side, normal[float32]) }},
	{"uniform", func(side int) *floatMatrix { return matrix(side, side, rand.Float32) }},
	{"integers below 100", func(side int) *floatMatrix {
		return matrix(side, side, func() float32 { return float32(rand.IntN(100)) })
	}},
	{"shortest paths", func(side int) *floatMatrix {
		distances, err := tropical.Min.Star(newRandomGraph[float32](side))
		must(err)
		return distances
	}},
	{"plane distances", func(side int) *floatMatrix {
		points := newPoints(side)
		return newDistances[float32](points, points, 1)
	}},
}

// pruning times min-plus products of each kind of entries, and Kleene stars. The time of numba's loops does not depend on the entries.
func pruning(s *trial) {
	for _, side := range []int{400, 1000, 4096} {
		if side == 4096 {
			s.roundCount = 2 // from here on, a baseline takes seconds
		}
		for _, kind := range entryKinds {
			name, z := fmt.Sprintf("%s, %d³", kind.name, side), shape{side, side, side}
			if !s.isSelected(name) {
				continue
			}
			a, c := kind.newMatrix(side), tropical.NewMatrix[float32](side, side, nil)
			baselines := []baseline{newGoBaseline("dense kernel", func() { kernel.ProductDense(kernel.Min, getView(c), getView(a), getView(a), 0) })}
			if side < 4096 || kind.name == "uniform" {
				baselines = append(baselines, s.newPythonBaseline("numba", "numba_product", side, side, side))
			}
			s.compare(name, z.terms(), func() { must(tropical.MinPlus(c, a, a)) }, baselines...)
		}
	}
	for _, nodeCount := range []int{100, 2000} {
		compareStar[float32](s, nodeCount)
		compareStar[float64](s, nodeCount)
	}
}

func compareStar[T tropical.Float](s *trial, nodeCount int) {
	for _, kind := range []string{"random", "plane"} {
		graph := newRandomGraph[T](nodeCount)
		if kind == "plane" {
			graph = newPlaneGraph[T](nodeCount)
		}
		s.compare(fmt.Sprintf("Star, %T, %s graph of %d", T(0), kind, nodeCount), 0, func() {
			_, err := tropical.Min.Star(graph)
			must(err)
		}, s.newPythonBaseline("SciPy's Floyd-Warshall", "scipy_paths", kind, nodeCount, meanDegree, "FW"),
			s.newPythonBaseline("SciPy's Dijkstra", "scipy_paths", kind, nodeCount, meanDegree, "D"))
	}
}

const meanDegree = 20

// newRandomGraph returns a directed graph with independent edges of uniform weights.
func newRandomGraph[T tropical.Float](nodeCount int) *tropical.Matrix[T] {
	return matrix(nodeCount, nodeCount, func() T {
		if rand.IntN(nodeCount) < meanDegree {
			return T(rand.Float64())
		}
		return tropical.Min.Zero[T]()
	})
}

// newPlaneGraph returns a graph that joins nearby points of the unit square by their distances.
func newPlaneGraph[T tropical.Float](nodeCount int) *tropical.Matrix[T] {
	points := newPoints(nodeCount)
	graph, radius := newDistances[T](points, points, 1), T(math.Sqrt(meanDegree/(math.Pi*float64(nodeCount))))
	for i, distance := range graph.Data {
		if distance > radius {
			graph.Data[i] = tropical.Min.Zero[T]()
		}
	}
	return graph
}

func newPoints(count int) []complex128 {
	points := make([]complex128, count)
	for i := range points {
		points[i] = complex(rand.Float64(), rand.Float64())
	}
	return points
}

func newDistances[T tropical.Number](from, to []complex128, scale float64) *tropical.Matrix[T] {
	distances := tropical.NewMatrix[T](len(from), len(to), nil)
	for i, p := range from {
		for j, q := range to {
			distances.Set(i, j, T(scale*cmplx.Abs(p-q)))
		}
	}
	return distances
}
