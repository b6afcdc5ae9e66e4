package data

import (
	"fmt"
	"iter"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
)

// computeFrequencies divides counts by their sum. Four significant digits keep a model file small.
func computeFrequencies(counts []float64) []float64 {
	frequencies, total := make([]float64, len(counts)), floats.Sum(counts)
	for i, count := range counts {
		frequencies[i], _ = strconv.ParseFloat(strconv.FormatFloat(count/total, 'g', 4, 64), 64)
	}
	return frequencies
}

// fitFrequencies sets Frequencies to those of the integers from Min to Max among numbers.
func (f *Field) fitFrequencies(numbers iter.Seq[float64]) {
	counts := make([]float64, int(f.Max-f.Min)+1)
	for x := range numbers {
		if f.Min <= x && x <= f.Max {
			counts[int(x-f.Min)]++
		}
	}
	f.Frequencies = computeFrequencies(counts)
}

// fitIndicatorFrequencies sets Frequencies if the field is numeric with two consecutive integers.
func (f *Field) fitIndicatorFrequencies(numbers iter.Seq[float64]) {
	if f.IsInteger && f.Max-f.Min == 1 {
		f.fitFrequencies(numbers)
	}
}

func (f *Field) validateFrequencies() error {
	expectedCount := len(f.Categories)
	if f.Kind == Numeric {
		expectedCount = 2
	}
	switch {
	case len(f.Frequencies) == 0:
		return nil
	case len(f.Frequencies) != expectedCount:
		return fmt.Errorf("frequencies must have %d values, got %d", expectedCount, len(f.Frequencies))
	case !(slices.Min(f.Frequencies) >= 0 && slices.Max(f.Frequencies) > 0 && slices.Max(f.Frequencies) <= 1):
		return fmt.Errorf("frequencies must be from 0 to 1 and not all 0, got %v to %v", slices.Min(f.Frequencies), slices.Max(f.Frequencies))
	}
	return nil
}
