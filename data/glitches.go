package data

import (
	"iter"
	"math"

	"github.com/mmp/mmp/internal/outlier"
)

// A glitch is a sample that is over 2^glitchGapBits times as far from the median as any ordinary one.
// A loud part of a signal has no such gap below it, since it passes through the smaller magnitudes.
const glitchGapBits = 5

// The maximum fractions of a channel that are glitches, if there is more than one.
const (
	maxGlitchFraction   = 0.002
	maxSentinelFraction = 0.05 // for values such as -999 and 65535
)

// fitChannel returns the encoding of a channel's samples. If clamp is set, glitches do not affect it,
// and Radius limits them. Peaks are part of a signal, so Radius is 0 if there is no glitch.
func fitChannel(samples iter.Seq[float64], clamp bool) Field {
	f := fitNumericField(samples, false)
	median, threshold := f.Typical, math.Inf(1)
	if clamp {
		threshold = findGlitchThreshold(samples, median)
	}
	hasGlitches := !math.IsInf(threshold, 1)
	if hasGlitches {
		f = fitNumericField(func(yield func(float64) bool) {
			for x := range samples {
				if math.Abs(x-median) < threshold && !yield(x) {
					return
				}
			}
		}, false)
	}
	// The quietest windows may be far below the deviation, so the offset is close to the median.
	if centre := f.coarse(f.Typical, 12, math.Round); !f.IsInteger && f.Min <= centre && centre <= f.Max {
		f.Typical = centre
	}
	if f.Offset = f.Typical; hasGlitches {
		f.Radius = computeRadius(max(f.Max-f.Typical, f.Typical-f.Min))
	}
	return f
}

// findGlitchThreshold returns the distance from the median at which glitches start, or +Inf if there are none.
func findGlitchThreshold(samples iter.Seq[float64], median float64) float64 {
	// A histogram of the distances, by the exponent field of a float64.
	var bins [1 << 11]struct {
		count            int
		minimum, maximum float64
	}
	sampleCount := 0
	for x := range samples {
		bin := &bins[math.Float64bits(math.Abs(x-median))>>52]
		if bin.count++; bin.count == 1 {
			bin.minimum, bin.maximum = x, x
		}
		bin.minimum, bin.maximum, sampleCount = min(bin.minimum, x), max(bin.maximum, x), sampleCount+1
	}
	threshold, tailCount, sentinelCount, previousExponent := math.Inf(1), 0, 0, 0
	// Bin 0 is the median itself, so the rare pulses of an otherwise constant channel are not glitches.
	for exponent := len(bins) - 1; exponent > 0; exponent-- {
		bin := &bins[exponent]
		if bin.count == 0 {
			continue
		}
		if float64(tailCount-sentinelCount) > max(maxGlitchFraction*float64(sampleCount), 1) || float64(tailCount) > maxSentinelFraction*float64(sampleCount) {
			break
		}
		if previousExponent-exponent > glitchGapBits {
			threshold = math.Float64frombits(uint64(exponent+1) << 52)
		}
		if outlier.IsConventionalSentinel(bin.minimum) && outlier.IsConventionalSentinel(bin.maximum) {
			sentinelCount += bin.count
		}
		tailCount, previousExponent = tailCount+bin.count, exponent
	}
	return threshold
}

// describeGlitches returns a warning on the samples of the given windows that the channel f clamps.
func (w *windows) describeGlitches(f *Field, column *Column, samples *view, rows iter.Seq[int]) string {
	var glitches occurrences
	end := 0
	for row := range rows {
		span := w.spans[row]
		for sample := max(span.first, end); sample < span.first+span.count; sample++ {
			if f.isOutlier(samples.at(sample)) {
				glitches.add(func() string {
					return column.errorf(sample, "%s is far outside the other samples, %s, and is clamped to the range %s",
						quote(column.Text(sample)), formatRange(f.Min, f.Max), formatRange(f.Typical-f.Radius, f.Typical+f.Radius)).Error()
				})
			}
		}
		end = span.first + span.count
	}
	return glitches.summarize() + "; if it marks a missing value, pass it to Table.WithMissing, or set FitOptions.KeepOutliers if it is real"
}
