package anomaly

import (
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// A front maps features to the coordinates of the prototypes. Its outputs are the numbers and flags
// that vary, then the categories that occur, and last the sum of the guards.
type front struct {
	operators []nn.Operator

	bounds           []interval // of each number and flag, for any row
	categoricalCount int        // of the columns that have outputs
	guardOffset      float32    // to add to the last output
}

// fitFront returns the front for rows, in a detector of the given size.
func (f *fitter) fitFront(rows [][]float32, size int) *front {
	result, segments := &front{}, nn.NewSegments(len(rows[0]), nil)
	add := func(s nn.Segment, weight float32) nn.Entry {
		segments.Outputs = append(segments.Outputs, s)
		return nn.Entry{Input: len(segments.Outputs) - 1, Weight: weight}
	}
	var outputs [][]nn.Entry
	var guards []nn.Entry
	numberCount := 0
	for _, s := range f.computeSupports(rows) {
		if s.kind == categoryKind {
			// The guard is 1 minus the indicators of the known categories.
			for _, input := range s.categories {
				indicator := add(nn.Segment{Input: input, Scale: 1, Hi: 1}, 1)
				if outputs = append(outputs, []nn.Entry{indicator}); !s.isLenient {
					guards = append(guards, nn.Entry{Input: indicator.Input, Weight: -1})
				}
			}
			if result.categoricalCount++; !s.isLenient {
				result.guardOffset++
			}
			continue
		}
		// The three ramps adjoin, so they share one descriptor in the integer program.
		below, within, above := s.listRamps(f.penalty)
		if below.Scale > 0 {
			guards = append(guards, add(below, -1))
		}
		if within.Scale > 0 {
			if outputs = append(outputs, []nn.Entry{add(within, 1)}); s.kind == numberKind {
				numberCount++
			}
			result.bounds = append(result.bounds, interval{within.Lo, within.Hi})
		}
		if above.Scale > 0 {
			guards = append(guards, add(above, 1))
		}
	}

	sample := sampleEvenly(rows, maxClusteredRows/2)
	if canProject(size, numberCount) {
		numbers := transformRows([]nn.Operator{segments, nn.Sparse(nn.Linear, len(segments.Outputs), outputs[:numberCount])}, sample)
		if projection := fitProjection(numbers, f.Seed); projection != nil {
			result.project(outputs[:numberCount], projection)
		}
	}
	result.operators = []nn.Operator{segments, nn.Sparse(nn.Linear, len(segments.Outputs), append(outputs, guards))}
	// The integer program saturates at 8 times the calibrated magnitude, and rounds knots in proportion
	// to it. So the best is the least that saturates nothing.
	magnitude := result.guardOffset + 1
	for _, bounds := range result.bounds {
		magnitude = max(magnitude, -bounds.lower/8, bounds.upper/8)
	}
	for _, op := range result.operators {
		nn.GetCalibration(op).MaxMagnitude = magnitude
	}
	return result
}

// project replaces outputs, each of which copies one ramp, by their products with a square matrix.
func (f *front) project(outputs [][]nn.Entry, matrix [][]float32) {
	ramps, bounds := slices.Concat(outputs...), slices.Clone(f.bounds)
	for i, weights := range matrix {
		outputs[i], f.bounds[i] = nil, interval{}
		for j, w := range weights {
			if w != 0 {
				outputs[i] = append(outputs[i], nn.Entry{Input: ramps[j].Input, Weight: w})
				f.bounds[i].lower += min(w*bounds[j].lower, w*bounds[j].upper)
				f.bounds[i].upper += max(w*bounds[j].lower, w*bounds[j].upper)
			}
		}
	}
}

// fitProjection returns a matrix of powers of two that partly whitens the differences between
// nearby points, or nil if they are too few or all zero. A row that breaks a relation between
// columns is then far from every prototype, though each of its values is ordinary.
func fitProjection(points [][]float32, seed uint64) [][]float32 {
	const (
		maxClusterCount, minClusterSize = 64, 8

		// shrinkage toward the identity keeps directions that have only noise from being amplified.
		shrinkage = 0.3

		minWeight = 1.0 / 32
	)
	width := len(points[0])
	if len(points) < 4*minClusterSize {
		return nil
	}
	centers, assignments := cluster(points, min(maxClusterCount, len(points)/minClusterSize), seed)
	residuals := mat.NewDense(len(points), width, nil)
	for i, point := range points {
		for j, x := range point {
			residuals.Set(i, j, float64(x-centers[assignments[i]][j]))
		}
	}
	var covariance, whitening mat.SymDense
	stat.CovarianceMatrix(&covariance, residuals, nil)
	meanVariance := covariance.Trace() / float64(width)
	for j := range width {
		covariance.SetSym(j, j, covariance.At(j, j)+meanVariance*shrinkage/(1-shrinkage))
	}
	if meanVariance < 1e-8 || whitening.PowPSD(&covariance, -0.5) != nil {
		return nil
	}
	matrix, meanDiagonal := make([][]float32, width), whitening.Trace()/float64(width)
	for i := range matrix {
		for j := range width {
			matrix[i] = append(matrix[i], float32(whitening.At(i, j)/meanDiagonal))
		}
		kernel.RoundPow2(matrix[i], matrix[i], 2, minWeight)
	}
	return matrix
}
