package anomaly

// This file describes a window by statistics that do not depend on where in it something happens.

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/internal/search"
	"github.com/mmp/mmp/nn"
)

// A filter has its taps dilation samples apart.
type filter struct {
	taps     []float32
	dilation int
}

// statisticCount is the number of features of each filter: its maximum, its minimum and its mean.
const statisticCount = 3

// listFilters returns the second and the first differences that suit a window's length, from the
// finest scale to the coarsest.
func listFilters(length int) (filters []filter) {
	const maxDilation, minDilationCount = 32, 8
	for dilation := 1; dilation <= min(max(length/minDilationCount, 1), maxDilation); dilation *= 2 {
		for _, taps := range [][]float32{{1, -2, 1}, {-1, 1}} {
			if len(taps) <= length {
				filters = append(filters, filter{taps, dilation})
			}
		}
	}
	return filters
}

// countAffordableFilters returns the number of filters for each channel when there is no budget.
func countAffordableFilters(signal *data.Signal) int {
	const maxFeatureCount = 256
	return min(len(listFilters(signal.Length)), max(maxFeatureCount/statisticCount/len(signal.Channels)-1, 1))
}

// extractorLength is the number of operators that newExtractor returns.
const extractorLength = 6

// newExtractor returns the operators from a window to its features, and the indexes of those that
// are of use. For each channel they are the logarithms of the extremes and the mean of the channel
// itself, and of the positive part of its response to each of filterCount filters.
func newExtractor(schema *data.Schema, filterCount int) (operators []nn.Operator, features []int) {
	const (
		// A logarithm is linear below 2^−exponent deviations of the channel.
		levelExponent, responseExponent = 1, 8
		octaveCount                     = 24

		// The integer program saturates a sample at twice its largest distance from the median, or more.
		headroom = 2
	)
	all, filters, size := listFilters(schema.Signal.Length), []filter{{[]float32{1}, 1}}, 1
	for i := range filterCount {
		f := all[(2*i+1)*len(all)/(2*filterCount)]
		filters, size = append(filters, f), max(size, (len(f.taps)-1)*f.dilation+1)
	}

	channels := schema.Channels()
	clamps, rectifiers := nn.IdentitySegments(len(channels)), nn.IdentitySegments(2*len(channels)*len(filters))
	var rows [][]nn.Entry
	var exponents []int
	for c, channel := range channels {
		center := math.Ldexp(channel.Typical-channel.Offset, channel.Shift)
		span := math.Ldexp(max(channel.Max-channel.Typical, channel.Typical-channel.Min), channel.Shift)
		if span == 0 {
			span = 1
		}
		clamps.Outputs[c].Lo, clamps.Outputs[c].Hi = float32(center-headroom*span), float32(center+headroom*span)
		for i, f := range filters {
			// Each filter is there with both signs, so that a maximum finds its minimum too.
			for _, sign := range []float32{1, -1} {
				var row []nn.Entry
				for tap, weight := range f.taps {
					row = append(row, nn.Entry{Input: c*size + (size-1-(len(f.taps)-1)*f.dilation)/2 + tap*f.dilation, Weight: sign * weight})
				}
				exponent := levelExponent
				if i > 0 {
					rectifiers.Outputs[len(rows)].Lo, exponent = 0, responseExponent
				}
				rows, exponents = append(rows, row), append(exponents, exponent)
			}
		}
	}
	for i := range 2 * len(rows) {
		// The mean of a negated filter repeats that of the filter.
		if i < len(rows) || i%2 == 0 {
			features = append(features, i)
		}
	}

	input := nn.Signal(schema.Signal.Length, len(channels))
	pad := &nn.Pad{Input: input, Before: (size - 1) / 2, After: size / 2} // so that every filter reaches the ends
	convolution := &nn.Convolution{Input: pad.OutputShape(), Window: nn.Window{X: nn.Axis{Size: size}}, Kernel: nn.Sparse(nn.Linear, len(channels)*size, rows)}
	responses := convolution.OutputShape()
	return []nn.Operator{
		&nn.Pointwise{Input: input, Operator: clamps},
		pad,
		convolution,
		&nn.Pointwise{Input: responses, Operator: rectifiers},
		&nn.GlobalPool{Input: responses, Kinds: []nn.Kind{nn.MaxPlus, nn.Linear}, Scale: float32(1 / kernel.NearestPow2(float64(responses.Width)))},
		&nn.Logarithm{Exponents: slices.Repeat(exponents, 2), Octaves: octaveCount},
	}, features
}

// newSignalDataset returns the dataset of a signal's windows, with filterCount filters for each channel.
func newSignalDataset(schema *data.Schema, split *search.Split, filterCount int) *dataset {
	const (
		maxRowCount, calibrationRowCount = 1 << 14, 32

		// minDeviation, in octaves, keeps the rounding errors of a steady feature from being amplified.
		minDeviation = 1.0 / 16
	)
	d := &dataset{}
	var features []int
	d.extractor, features = newExtractor(schema, filterCount)
	d.load(split, schema.Width(), maxRowCount)

	extractor := nn.Chain(d.extractor...)
	extractor.Calibrate(slices.Values(encodeRows(split.Rows, sampleEvenly(split.TrainingRows, calibrationRowCount), schema.Width())))
	// The loudest window is seldom in the sample.
	for _, op := range d.extractor[:len(d.extractor)-1] {
		nn.GetCalibration(op).MaxMagnitude = max(nn.GetCalibration(op).MaxMagnitude, d.inputMagnitude)
	}

	values := make([]float64, len(d.rows))
	for _, input := range features {
		for i, row := range d.rows {
			values[i] = float64(row[input])
		}
		scale := 1 / kernel.NearestPow2(max(stat.PopStdDev(values, nil), minDeviation))
		d.columns = append(d.columns, column{input: input, scale: float32(scale), limits: unbounded, inliers: unbounded})
	}
	d.penalty = d.choosePenalty()
	return d
}
