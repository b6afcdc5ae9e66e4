// Package outlier finds values that a wide gap separates from the rest of a sample.
//
// A gap, unlike a distance in standard deviations, does not flag the tail of a skewed
// distribution, and it is not masked by the outliers themselves.
package outlier

import (
	"math"
	"regexp"
	"slices"
	"strconv"
)

const (
	// minSampleSize is the smallest sample in which a gap is evidence of an outlier.
	minSampleSize = 16
)

// A Tail is the part of a sample beyond a gap, on one side of the inliers.
type Tail struct {
	Values, Inliers                    []float64 // sorted, with repeats
	DistinctCount, DistinctInlierCount int
	GapRatio                           float64 // the gap over the inliers' range, which is above 1
}

// IsHeavy reports whether a Pareto tail, fitted to the extreme inliers by Hill's estimator, would
// leave so wide a gap in more than one of a thousand samples, or of a hundred if the tail is light.
func (t Tail) IsHeavy() bool {
	inliers := slices.Compact(slices.Clone(t.Inliers))
	center, nearest := inliers[(len(inliers)-1)/2], t.Values[0]
	if nearest < center {
		slices.Reverse(inliers)
		nearest = t.Values[len(t.Values)-1]
	}
	// Distances are from the far quartile, so that the ratios of a light tail are near 1.
	origin := inliers[len(inliers)/4]
	getLogDistance := func(y float64) float64 { return math.Log(math.Abs(y - origin)) }
	count := min(max(len(inliers)/8, 1), 30)
	threshold, tailIndex := getLogDistance(inliers[len(inliers)-1-count]), 0.0
	for _, y := range inliers[len(inliers)-count:] {
		tailIndex += (getLogDistance(y) - threshold) / float64(count)
	}
	// Losing the top of a light tail would hardly move the mean, so it takes less evidence.
	odds := 1000.0
	if tailIndex < 0.3 {
		odds = 100
	} else if t.GapRatio < 4 {
		return true
	}
	return float64(t.DistinctCount)*(getLogDistance(nearest)-getLogDistance(inliers[len(inliers)-1])) < math.Log(odds)*tailIndex
}

// CountSentinels returns the number of the tail's values for which [IsConventionalSentinel] is true.
func (t Tail) CountSentinels() (count int) {
	isSentinel := false
	for i, x := range t.Values {
		if i == 0 || x != t.Values[i-1] {
			isSentinel = IsConventionalSentinel(x)
		}
		if isSentinel {
			count++
		}
	}
	return count
}

// FindInlierRange returns the minimum and maximum of the inliers of a sorted, non-empty sample.
// It grows a range from the median distinct value until each end meets either the end of the
// sample, or a wide gap whose tail isOutlying accepts.
func FindInlierRange(sorted []float64, isOutlying func(Tail) bool) (lower, upper float64) {
	if len(sorted) < minSampleSize {
		return sorted[0], sorted[len(sorted)-1]
	}
	var starts []int // index of each distinct value, and then the sample size
	for i, x := range sorted {
		if i == 0 || x != sorted[i-1] {
			starts = append(starts, i)
		}
	}
	count := len(starts)
	starts = append(starts, len(sorted))
	getValue := func(rank int) float64 { return sorted[starts[rank]] }

	first, last := (count-1)/2, (count-1)/2
	// measureGap returns the gap to the distinct values from begin up to end, or +Inf if the
	// range must not grow toward them.
	measureGap := func(begin, end int) float64 {
		if begin == end {
			return math.Inf(1)
		}
		// Halves, because the difference of two finite numbers can overflow.
		gap := max(getValue(first)/2-getValue(end-1)/2, getValue(begin)/2-getValue(last)/2)
		if width := getValue(last)/2 - getValue(first)/2; width > 0 && gap > width &&
			isOutlying(Tail{sorted[starts[begin]:starts[end]], sorted[starts[first]:starts[last+1]], end - begin, last + 1 - first, gap / width}) {
			return math.Inf(1)
		}
		return gap
	}
	for {
		switch below, above := measureGap(0, first), measureGap(last+1, count); {
		case math.IsInf(min(below, above), 1):
			return getValue(first), getValue(last)
		case below <= above:
			first--
		default:
			last++
		}
	}
}

var ninesPattern = regexp.MustCompile(`^-?9{2,}[789]?(\.9+)?$`)

// IsConventionalSentinel reports whether x is a value that programs write in place of a
// measurement: a run of nines, a limit of an integer type, or a number beyond 1e30.
func IsConventionalSentinel(x float64) bool {
	for _, bits := range []int{15, 16, 31, 32, 63, 64} {
		if limit := math.Ldexp(1, bits); math.Abs(x) == limit || math.Abs(x) == limit-1 {
			return true
		}
	}
	return math.Abs(x) >= 1e30 || ninesPattern.MatchString(strconv.FormatFloat(x, 'f', -1, 64))
}
