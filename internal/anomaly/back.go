package anomaly

import (
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

const (
	// maxPenaltyCount limits the sum of the guards, so that it leaves the distance enough of 16 bits.
	maxPenaltyCount = 4

	// A sum of the guards up to guardTolerance counts as 0, since the integer program rounds it.
	guardTolerance = 1.0 / 32
)

// fitBack returns the operators from the outputs of front to the distance from the nearest of up to
// size prototypes: ramps, a linear layer with a row for each prototype, and a min-plus layer.
func (f *fitter) fitBack(front *front, rows [][]float32, size int) []nn.Operator {
	points := transformRows(front.operators, rows)
	guardIndex := len(points[0]) - 1
	ramps, levels := nn.NewSegments(guardIndex+1, nil), make([][]float32, len(front.bounds))
	for j, bounds := range front.bounds {
		var knots []float32
		levels[j], knots = fitLevels(extractColumn(points, j), bounds, chooseRampCount(size, len(levels), len(f.rows)))
		for i, knot := range knots[1:] {
			ramps.Outputs = append(ramps.Outputs, nn.Segment{Input: j, Scale: 1, Shift: -knots[i], Hi: knot - knots[i]})
		}
	}
	numberRampCount := len(ramps.Outputs)
	for j := len(levels); j < guardIndex; j++ {
		ramps.Outputs = append(ramps.Outputs, nn.Segment{Input: j, Scale: mismatchCost / 2, Hi: mismatchCost / 2})
	}
	ramps.Outputs = append(ramps.Outputs, nn.Segment{Input: guardIndex, Scale: f.penalty, Shift: f.penalty * (front.guardOffset - guardTolerance), Hi: maxPenaltyCount * f.penalty})

	// A prototype allows each category that this fraction of its rows have.
	const minCategoryFraction = 1.0 / 32
	var weights, offsets []float32
	centers, _ := cluster(points, size, f.Seed)
	for _, center := range removeDuplicates(snapToLevels(centers, levels, minCategoryFraction)) {
		// |x − level| is the sum of the ramps above the level, and of the heights minus the ramps below it.
		// A category adds half of mismatchCost, and as much again or minus that.
		offset := float32(front.categoricalCount) * mismatchCost / 2
		for i, ramp := range ramps.Outputs {
			weight := float32(1)
			if ramp.Input != guardIndex && ramp.Evaluate(center[ramp.Input]) > ramp.Hi/2 {
				if weight = -1; i < numberRampCount {
					offset += ramp.Hi
				}
			}
			weights = append(weights, weight)
		}
		offsets = append(offsets, offset)
	}
	distances := nn.Dense(nn.Linear, len(ramps.Outputs), len(offsets), weights)
	ramps.MaxMagnitude, distances.MaxMagnitude = f.penalty, max(f.penalty, kernel.MaxAbs(offsets))
	const radiusWeight = 0.3
	for k, radius := range computeRadii([]nn.Operator{ramps, distances, nn.NewBias(offsets)}, points, len(offsets)) {
		offsets[k] -= radiusWeight * radius
	}
	nearest := nn.Dense(nn.MinPlus, len(offsets), 1, offsets)
	nearest.MaxMagnitude = f.penalty / 16 // about the threshold, which sets the precision of the offsets
	return []nn.Operator{ramps, distances, nearest}
}

// fitLevels returns up to rampCount + 1 levels that are close to the values, by Lloyd's algorithm.
// The knots are the levels and the bounds. It sorts values.
func fitLevels(values []float32, bounds interval, rampCount int) (levels, knots []float32) {
	const iterationCount, tailFraction, minTailWidth = 8, 0.005, 1.0 / 16
	slices.Sort(values)
	lower, upper := getQuantile(values, tailFraction), getQuantile(values, 1-tailFraction)
	if lower == upper {
		lower, upper = values[0], values[len(values)-1]
	}
	for i := range rampCount + 1 {
		levels = append(levels, lower+(upper-lower)*float32(i)/float32(rampCount))
	}
	for range iterationCount {
		var means []float32
		for i, rest := 0, values; len(rest) > 0; i++ {
			count := len(rest)
			if i+1 < len(levels) {
				count, _ = slices.BinarySearch(rest, levels[i]/2+levels[i+1]/2)
			}
			if count > 0 {
				means = append(means, interval{rest[0], rest[count-1]}.clamp(kernel.Total(rest[:count])/float32(count)))
			}
			rest = rest[count:]
		}
		levels = means
	}
	knots = slices.Clone(levels)
	if levels[0]-bounds.lower > minTailWidth {
		knots = slices.Insert(knots, 0, bounds.lower)
	}
	if bounds.upper-levels[len(levels)-1] > minTailWidth {
		knots = append(knots, bounds.upper)
	}
	return levels, knots
}

// snapToLevels moves each number of each center to its nearest level. It makes the other coordinates
// 1 if they are at least minFraction, and otherwise 0.
func snapToLevels(centers, levels [][]float32, minFraction float32) [][]float32 {
	for _, center := range centers {
		for j, x := range center {
			switch {
			case j < len(levels):
				index, _ := slices.BinarySearch(levels[j], x)
				if index == len(levels[j]) || index > 0 && x-levels[j][index-1] < levels[j][index]-x {
					index--
				}
				center[j] = levels[j][index]
			case x >= minFraction:
				center[j] = 1
			default:
				center[j] = 0
			}
		}
	}
	return centers
}

func removeDuplicates(rows [][]float32) [][]float32 {
	slices.SortFunc(rows, slices.Compare)
	return slices.CompactFunc(rows, slices.Equal)
}

// computeRadii returns the mean distance from each prototype to its nearest points, except the very
// nearest. Subtracting part of it keeps the rows of a sparse region from having all the false alarms.
// The limit keeps a stray training row from making a wide region normal.
func computeRadii(distances []nn.Operator, points [][]float32, prototypeCount int) []float32 {
	const minNeighborCount, maxNeighborCount, maxRatioToMedian, batchSize = 6, 64, 2, 1024
	neighborCount := min(max(len(points)/prototypeCount, minNeighborCount), maxNeighborCount, len(points))
	nearest := make([][]float32, prototypeCount)
	for k := range nearest {
		nearest[k] = slices.Repeat([]float32{unbounded.upper}, neighborCount)
	}
	for batch := range slices.Chunk(points, batchSize) {
		for _, row := range transformRows(distances, batch) {
			for k, distance := range row {
				if list := nearest[k]; distance < list[neighborCount-1] {
					index, _ := slices.BinarySearch(list, distance)
					copy(list[index+1:], list[index:])
					list[index] = distance
				}
			}
		}
	}
	radii := make([]float32, prototypeCount)
	for k, list := range nearest {
		radii[k] = kernel.Total(list[1:]) / float32(max(neighborCount-1, 1))
	}
	limit := maxRatioToMedian * getQuantile(slices.Sorted(slices.Values(radii)), 0.5)
	for k := range radii {
		radii[k] = min(radii[k], limit)
	}
	return radii
}
