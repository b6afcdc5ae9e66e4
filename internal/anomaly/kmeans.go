package anomaly

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// cluster returns up to count k-means centers of points, and the index of each point's center. Every
// center is the mean of its points, and has at least one.
func cluster(points [][]float32, count int, seed uint64) (centers [][]float32, assignments []int) {
	const iterationCount = 6
	c := newClustering(points)
	// The k-means++ rule draws each center in proportion to its squared distance from the others.
	random := rand.New(rand.NewPCG(seed, 0))
	for next := random.IntN(len(points)); next >= 0 && len(centers) < count; next = c.drawPoint(random) {
		c.offerCenter(len(centers), points[next])
		centers = append(centers, points[next])
	}
	for iteration := 1; ; iteration++ {
		if centers = c.computeMeans(len(centers)); iteration == iterationCount {
			return centers, c.assignments
		}
		c.resetDistances()
		for k, center := range centers {
			c.offerCenter(k, center)
		}
	}
}

// A clustering tracks the nearest center of each point.
type clustering struct {
	points      [][]float32
	columns     [][]float32 // the transpose, for vector routines
	norms       []float32   // squared
	distances   []float32   // squared, to the nearest center
	assignments []int
	buffer      []float32
}

func newClustering(points [][]float32) *clustering {
	count := len(points)
	c := &clustering{points: points, distances: make([]float32, count), assignments: make([]int, count), buffer: make([]float32, count)}
	for j := range points[0] {
		c.columns = append(c.columns, extractColumn(points, j))
	}
	for _, point := range points {
		c.norms = append(c.norms, kernel.Dot(point, point))
	}
	c.resetDistances()
	return c
}

func (c *clustering) resetDistances() {
	for i := range c.distances {
		c.distances[i] = math.MaxFloat32
	}
}

// offerCenter assigns to center k the points that are closer to it than to their own.
func (c *clustering) offerCenter(k int, center []float32) {
	kernel.Affine(c.buffer, c.norms, 1, kernel.Dot(center, center))
	for j, x := range center {
		if x != 0 {
			kernel.Axpy(c.buffer, c.columns[j], -2*x)
		}
	}
	for i, distance := range c.buffer {
		if distance < c.distances[i] {
			c.distances[i], c.assignments[i] = distance, k
		}
	}
}

// drawPoint returns a random point, or −1 if each coincides with a center, to rounding.
func (c *clustering) drawPoint(random *rand.Rand) int {
	const relativeError = 1e-5
	var total float32
	for i, distance := range c.distances {
		if distance > relativeError*c.norms[i] {
			total += distance
		}
		c.buffer[i] = total
	}
	if total == 0 {
		return -1
	}
	index, _ := slices.BinarySearch(c.buffer, total*(1-random.Float32()))
	return index
}

// computeMeans returns the means of the clusters that are not empty, and renumbers the assignments to match.
func (c *clustering) computeMeans(count int) (means [][]float32) {
	indexes, sizes := slices.Repeat([]int{-1}, count), make([]int, count)
	for i, k := range c.assignments {
		if indexes[k] < 0 {
			indexes[k], means = len(means), append(means, make([]float32, len(c.columns)))
		}
		c.assignments[i] = indexes[k]
		sizes[indexes[k]]++
		kernel.Axpy(means[indexes[k]], c.points[i], 1)
	}
	for k, mean := range means {
		kernel.Affine(mean, mean, 1/float32(sizes[k]), 0)
	}
	return means
}
