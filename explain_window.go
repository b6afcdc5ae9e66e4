package mmp

import (
	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// A WindowSummary adds up a value of each cell of a window, such as its contribution, by channel
// and by range of time.
type WindowSummary struct {
	Ranges []nn.Range  // of samples, counted from 0. Their lengths differ by at most 1
	Sums   [][]float64 // by channel, and then by range
}

// SummarizeWindow returns the sums of values, which has one for each field of the signal's schema.
// There are rangeCount ranges, but at least one and at most one for each sample.
func SummarizeWindow(signal *data.Signal, values []float64, rangeCount int) *WindowSummary {
	rangeCount = min(max(rangeCount, 1), signal.Length)
	s := &WindowSummary{Sums: make([][]float64, len(signal.Channels))}
	getStart := func(r int) int { return int(int64(r) * int64(signal.Length) / int64(rangeCount)) }
	for r := range rangeCount {
		samples := nn.Range{Start: getStart(r), End: getStart(r + 1)}
		s.Ranges = append(s.Ranges, samples)
		for c := range s.Sums {
			sum := 0.0
			for t := samples.Start; t < samples.End; t++ {
				sum += values[t*len(s.Sums)+c]
			}
			s.Sums[c] = append(s.Sums[c], sum)
		}
	}
	return s
}

// SumChannels returns the total of each channel.
func (s *WindowSummary) SumChannels() (totals []float64) {
	for _, sums := range s.Sums {
		totals = append(totals, floats.Sum(sums))
	}
	return totals
}

// SumRanges returns the total of each range.
func (s *WindowSummary) SumRanges() []float64 {
	totals := make([]float64, len(s.Ranges))
	for _, sums := range s.Sums {
		floats.Add(totals, sums)
	}
	return totals
}
