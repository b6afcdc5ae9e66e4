package data

import (
	"cmp"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mmp/mmp/internal/outlier"
)

// medianSample is the most numbers that are sorted to find a median.
const medianSample = 1 << 16

// ResolutionBits is log₂ of the number of steps from a column's median to its farthest value that
// an int32 input can resolve. Training makes no segment narrower than one step.
const ResolutionBits = 27

// maxUnscaledMedian is the largest magnitude of a median that the integer program can subtract.
const maxUnscaledMedian = 1 << 30

// fitNumericField returns the encoding of finite numbers, which brings their standard deviation to
// between 2^-½ and 2^½. Offset is near the median, not the mean, so that a heavy tail does not cost
// the other numbers their precision. If clamp is set, outliers do not affect the scale, and Radius
// limits them.
func fitNumericField(numbers iter.Seq[float64], clamp bool) Field {
	sample, isInteger := sampleSorted(numbers)
	if len(sample) == 0 {
		return Field{IsInteger: isInteger}
	}
	f := Field{Min: sample[0], Max: sample[len(sample)-1], Typical: getMedian(sample), IsInteger: isInteger}
	if f.Min == f.Max {
		f.Offset = f.Typical
		f.fitIntegerOffset()
		return f
	}
	if clamp {
		f.fitRadius(sample)
	}

	// Sums in units of the largest magnitude neither overflow nor vanish.
	exponent := max(-maxShift, min(maxShift, math.Ilogb(max(-f.Min, f.Max))))
	unit := math.Ldexp(1, -exponent)
	var count, sum, squares float64
	for x := range numbers {
		if f.Min <= x && x <= f.Max {
			d := x*unit - f.Typical*unit
			count, sum, squares = count+1, sum+d, squares+float64(d*d)
		}
	}
	mean := sum / count
	deviation := math.Sqrt(squares/count - float64(mean*mean))
	f.Shift = max(-maxShift, min(maxShift, -exponent-math.Ilogb(deviation*math.Sqrt2)))
	f.Offset = f.coarse(f.Typical, 2, math.Trunc)
	f.fitIntegerOffset()
	return f
}

// sampleSorted returns up to medianSample of the numbers, among them the minimum and the maximum.
// isInteger reports whether all of the numbers are integers.
func sampleSorted(numbers iter.Seq[float64]) (sample []float64, isInteger bool) {
	minimum, maximum := math.Inf(1), math.Inf(-1)
	isInteger = true
	random, count := rand.New(rand.NewPCG(1, 1)), 0
	for x := range numbers {
		minimum, maximum, isInteger = min(minimum, x), max(maximum, x), isInteger && x == math.Trunc(x)
		if count++; count <= medianSample {
			sample = append(sample, x)
		} else if i := random.IntN(count); i < medianSample {
			sample[i] = x
		}
	}
	if slices.Sort(sample); count > 0 {
		sample[0], sample[len(sample)-1] = minimum, maximum
	}
	return sample, isInteger
}

func getMedian(sorted []float64) float64 { return sorted[(len(sorted)-1)/2] }

// fitRadius narrows Min and Max to the inliers of a sorted sample, and sets Radius if that leaves
// any value out, or if the inliers need all the bits of an integer input.
func (f *Field) fitRadius(sample []float64) {
	lower, upper := outlier.FindInlierRange(sample, func(t outlier.Tail) bool { return shouldClamp(t, len(sample)) })
	begin, _ := slices.BinarySearch(sample, lower)
	end, _ := slices.BinarySearch(sample, math.Nextafter(upper, math.Inf(1)))
	inliers := sample[begin:end]
	median := getMedian(inliers)

	full := computeRadius(max(upper-median, median-lower))
	if math.IsInf(full, 0) {
		return
	}
	radius, isWide := chooseResolvableRadius(inliers, full)
	if !isWide && radius == full && len(inliers) == len(sample) {
		return
	}
	f.Typical, f.Radius = median, radius
	f.Min, f.Max = f.Clamp(lower), f.Clamp(upper)
	for i := 1; i < len(sample) && len(f.Sentinels) < maxSentinels; i++ {
		if x := sample[i]; (x < lower || x > upper) && x == sample[i-1] && !slices.Contains(f.Sentinels, x) {
			f.Sentinels = append(f.Sentinels, x)
		}
	}
}

const maxSentinels = 10

// shouldClamp reports whether a tail of a sample consists of outliers or sentinels. Clamping merges
// the tail and the gap before it into one value. Any other frequent value, such as an idle machine's 0,
// is therefore clamped only if it would cost the inliers most of their resolution.
func shouldClamp(t outlier.Tail, sampleSize int) bool {
	const maxIsolatedCount = 5
	if t.GapRatio < 4 && (t.GapRatio < 2 || t.DistinctInlierCount < 30 || t.IsHeavy()) {
		return false
	}
	maxRareCount := sampleSize/50 + 1
	if t.DistinctCount > min(maxIsolatedCount, max(t.DistinctInlierCount/5, 1)) {
		return len(t.Values) <= maxRareCount && 2*t.DistinctCount <= t.DistinctInlierCount
	}
	return len(t.Values)-t.CountSentinels() <= max(maxRareCount, maxIsolatedCount) || t.GapRatio > chooseMaxGapRatio(t)
}

// chooseMaxGapRatio returns the GapRatio above which a tail of a few frequent values is clamped.
// Several values that are nearer to 0 than the inliers are likely to be idle states, and not sentinel
// codes. They stay distinct until a float32 cannot resolve the inliers beside them.
func chooseMaxGapRatio(t outlier.Tail) float64 {
	if t.DistinctCount > 1 && math.Abs(getMedian(t.Values)) < math.Abs(getMedian(t.Inliers)) {
		return 1 << 24
	}
	return 1 << 12
}

// chooseResolvableRadius returns radius, or a smaller power of two if the values span more orders
// of magnitude than ResolutionBits. The result keeps the most quantiles distinguishable.
// isWide reports whether most quantiles are so close that no bits can be spared for extrapolation.
func chooseResolvableRadius(sorted []float64, radius float64) (_ float64, isWide bool) {
	const quantileCount = 256
	quantiles := make([]float64, min(quantileCount, len(sorted)))
	for i := range quantiles {
		quantiles[i] = sorted[i*(len(sorted)-1)/(len(quantiles)-1)] - getMedian(sorted)
	}
	quantiles = slices.Compact(quantiles)
	countLevels := func(radius float64) (count int) {
		previous := math.NaN()
		for _, x := range quantiles {
			if level := math.Round(min(max(x/radius, -1), 1) * (1 << ResolutionBits)); level != previous {
				count, previous = count+1, level
			}
		}
		return count
	}
	best, bestCount := radius, countLevels(radius)
	for i := 1; i <= 64 && bestCount < len(quantiles); i++ {
		// The tolerance keeps chance near-ties from narrowing the range.
		if count := countLevels(math.Ldexp(radius, -i)); count > bestCount+2 {
			best, bestCount = math.Ldexp(radius, -i), count
		}
	}
	closeCount := 0
	for i := 1; i < len(quantiles); i++ {
		if (quantiles[i]-quantiles[i-1])*(1<<16) < radius {
			closeCount++
		}
	}
	return best, 3*closeCount > len(quantiles)
}

// fitIntegerOffset sets IntegerOffset, to a round integer, if an int32 that holds the whole value would have fewer than
// 14 bits left for its variation. A column of integers needs no fraction bits, and so no offset if it fits.
func (f *Field) fitIntegerOffset() {
	if f.IsInteger && math.Abs(f.Typical) <= maxUnscaledMedian {
		return
	}
	if width := cmp.Or(f.Max-f.Min, 1); math.Abs(f.Typical) > width*(1<<16) {
		step := math.Pow10(max(int(math.Ceil(math.Log10(width)))+1, 0))
		f.IntegerOffset = math.Trunc(f.Typical) - math.Mod(math.Trunc(f.Typical), step)
	}
}

// Extend returns a copy of the schema whose numeric ranges also cover the given rows, without their
// outliers if clamp is set. Every number in its old range is encoded as before. A column keeps IsInteger
// only if the rows have integers too. A [DateOrder] that the rows declare replaces the schema's.
func (s *Schema) Extend(rows *Rows, clamp bool) *Schema {
	if s.Signal != nil {
		return s.extendSignal(rows, clamp)
	}
	extended := *s
	extended.Fields = slices.Clone(s.Fields)
	for i, c := range rows.sources {
		if date := &extended.Fields[i].Date; !date.IsZero() && c.declared.DateOrder != "" {
			format, _ := c.detectDateFormat()
			date.DateFormat = cmp.Or(format, date.DateFormat)
		}
	}
	// The cells of an array share one range.
	for first, count := 0, max(product(s.Shape), 1); first < len(s.Fields); first += count {
		if s.Fields[first].Kind != Numeric || rows.ofByte != nil && s.Fields[first].Max-s.Fields[first].Min == math.MaxUint8 {
			continue
		}
		fitted := fitNumericField(rows.readNumbers(first, first+count, 1), clamp && rows.ofByte == nil)
		for field := first; field < first+count; field++ {
			if extended.Fields[field].extend(fitted); clamp {
				extended.Fields[field].clampLaterDates()
			}
		}
	}
	return &extended
}

// extend makes f cover the values that another field was fitted to.
func (f *Field) extend(fitted Field) {
	if f.extendRange(&fitted); f.IsInteger && !fitted.IsInteger {
		f.IsInteger = false
		f.fitIntegerOffset()
	}
}

func (f *Field) extendRange(other *Field) {
	// A column that holds nothing but a known sentinel, or nothing at all, has no range to add.
	if other.Min == other.Max && (other.Min == 0 || slices.Contains(f.Sentinels, other.Min)) {
		return
	}
	f.Min, f.Max = min(f.Min, other.Min), max(f.Max, other.Max)
	f.Sentinels = slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.Sentinels, other.Sentinels))))
	if distance := max(f.Max-f.Typical, f.Typical-f.Min); max(f.Radius, other.Radius) > 0 && distance > f.Radius {
		f.Radius = computeRadius(distance)
	}
}

// computeRadius returns a power of two beyond distance, by a margin that keeps a clamped sentinel
// apart from the nearest inlier.
func computeRadius(distance float64) float64 { return math.Ldexp(2, math.Ilogb(1.5*distance)) }

// coarse rounds x to a multiple of 2^-bits coded units, which a fixed-point input holds exactly.
func (f *Field) coarse(x float64, bits int, round func(float64) float64) float64 {
	return math.Ldexp(round(math.Ldexp(x, f.Shift+bits)), -f.Shift-bits) + 0 // −0 becomes 0
}
