package preprocess

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// The threshold counts follow MiniRocket (Dempster, Schmidt and Webb, 2021).
const (
	filterTapCount = 9

	// ThresholdCount is the number of counts for each filter.
	ThresholdCount = 4

	maxBranchCount       = 16
	minBranchFilterCount = 8
	maxCountedPositions  = 1500

	// levelFilterFraction of the filters have more positive taps, and so respond to the signal's level too.
	levelFilterFraction = 0.2
)

// FitThresholdCounts returns the branches of a fixed feature extractor with filterCount random
// filters. Each branch has one dilation, reads the signal or its difference, and gives the fraction
// of positions at which each filter's response exceeds each of its thresholds.
func FitThresholdCounts(shape nn.Shape, windows nn.Batch, filterCount int, rng *rand.Rand) (branches [][]nn.Operator) {
	branchCount := min(max(filterCount/minBranchFilterCount, 1), maxBranchCount)
	maxDilation := max(float64(shape.Width-2)/(filterTapCount-1), 1)
	for i := range branchCount {
		b := &SignalBuilder{Shape: shape, Windows: windows}
		if channels := shape.Channels; i%2 == 1 && shape.Width > 1 {
			b.AddConvolution(nn.Grouped(nn.Linear, 2*channels, channels, channels, slices.Repeat([]float32{-1, 1}, channels)), nn.Axis{Size: 2})
		}
		// Noise dominates the difference at a large dilation, so its dilations are smaller.
		fraction := float64(i/2) / float64(max((branchCount-1)/2, 1)) * (1 - 0.3*float64(i%2))
		b.addRandomFilters((filterCount+i)/branchCount, int(math.Pow(maxDilation, fraction)), rng)
		b.addThresholds(rng)
		b.AddGlobalPool(nn.Linear)
		branches = append(branches, b.Operators)
	}
	return branches
}

// CountThresholdPositions returns about how many positions of a signal each filter is applied to.
func CountThresholdPositions(length int) int { return length / chooseFilterStride(length) }

// chooseFilterStride returns 1 unless the signal is very long, since a stride aliases a periodic response.
// It is odd, so that it visits every phase of a period that is a power of two.
func chooseFilterStride(length int) int { return (length-1)/maxCountedPositions | 1 }

// addRandomFilters appends filters with three taps of 2 and six of −1. Each reads a signed sum of 1 to 9 channels.
func (b *SignalBuilder) addRandomFilters(count, dilation int, rng *rand.Rand) {
	if channels := b.Shape.Channels; channels > 1 {
		sums := nn.Dense(nn.Linear, channels, count, nil)
		for row := range slices.Chunk(sums.Weights, channels) {
			termCount := int(math.Pow(float64(min(channels, filterTapCount)+1), rng.Float64()))
			for _, c := range rng.Perm(channels)[:termCount] {
				row[c] = float32(1 - 2*rng.IntN(2))
			}
		}
		b.AddConvolution(sums, nn.Axis{})
	}
	filters := nn.Grouped(nn.Linear, b.Shape.Channels*filterTapCount, count, b.Shape.Channels, nil)
	for row := range slices.Chunk(filters.Weights, filterTapCount) {
		positiveCount := filterTapCount / 3
		if rng.Float64() < levelFilterFraction {
			positiveCount += 1 + rng.IntN(6)
		}
		for rank, tap := range rng.Perm(filterTapCount) {
			if row[tap] = -1; rank < positiveCount {
				row[tap] = 2
			}
		}
	}
	axis := nn.Axis{Size: filterTapCount, Stride: chooseFilterStride(b.Shape.Width), Dilation: dilation}
	b.AddPadding(axis, false)
	b.AddConvolution(filters, axis)
}

// addThresholds appends ramps from 0 to 1. Each is at a quantile of one window's response, and has a
// slope for that window's amplitude, so quiet and loud windows both get thresholds.
func (b *SignalBuilder) addThresholds(rng *rand.Rand) {
	const maxRangeBits = 20 // from the narrowest ramp to the largest response
	var ramps []nn.Segment
	for c := range b.Shape.Channels {
		windows, magnitude := b.collectChannel(c), minDeviation
		for _, window := range windows {
			magnitude = max(magnitude, floats.Norm(window, math.Inf(1)))
		}
		for k := range ThresholdCount {
			response := slices.Sorted(slices.Values(windows[rng.IntN(len(windows))]))
			threshold := response[int((float64(k)+rng.Float64())/ThresholdCount*float64(len(response)))]
			width := cmp.Or(stat.PopStdDev(response, nil)/4, magnitude/64)
			if (c+k)%2 == 0 { // steep ramps resolve small variations beside large peaks, and the others ignore noise
				for i, value := range response {
					response[i] = math.Abs(value - threshold)
				}
				width = min(width, computePositiveQuantile(response, 0.05))
			}
			scale := kernel.NearestPow2(1 / max(width, math.Ldexp(magnitude, -maxRangeBits)))
			// The ramp starts above the threshold, so a constant part of the signal is not on it.
			ramps = append(ramps, nn.Segment{Input: c, Scale: float32(scale), Shift: -float32(math.Floor(threshold*scale) + 1), Hi: 1})
		}
	}
	b.AddPointwise(nn.NewSegments(b.Shape.Channels, ramps))
}
