package mmp

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/train"
)

// measureAgreement records the difference between the integer program and the network on the
// training rows, and returns a warning if it is significant beside the estimated error.
func (m *Model) measureAgreement(rows *data.Rows) (warnings []string) {
	integer, err := m.Integer()
	if err != nil {
		return nil // float weights have no integer program
	}
	sample := selectAgreementRows(rows, m.countAgreementRows())
	// The copy leaves m uncompiled, so that the caller may still change its fields.
	floats, raw, sums := m.WithNetwork(m.Network), make([]float64, len(m.Schema.Fields)), make([]float64, len(m.Target.Columns()))
	for _, row := range sample {
		rows.Raw(raw, row)
		expected, floatErr := floats.Predict(raw)
		actual, integerErr := integer.Predict(raw)
		if floatErr != nil || integerErr != nil {
			return nil
		}
		if actual.Class != expected.Class {
			sums[0]++
		}
		for k := 0; m.IsRegression() && k < len(sums); k++ {
			sums[k] += math.Pow(actual.Values()[k]-expected.Values()[k], 2)
		}
	}
	const advice = "; measure it with Model.Evaluate after Model.Integer"
	m.Training.Integer = &train.Agreement{Rows: len(sample)}
	for k, sum := range sums {
		difference, estimate := sum/float64(len(sample)), m.Training.Estimate
		if m.IsRegression() {
			difference = min(math.Sqrt(difference), math.MaxFloat64)
		}
		if m.Training.Integer.Difference += difference / float64(len(sums)); len(sums) > 1 {
			if m.Training.Integer.Outputs = append(m.Training.Integer.Outputs, difference); estimate != nil {
				estimate = estimate.Outputs[k]
			}
		}
		switch {
		case estimate == nil || estimate.Rows == 0:
		case m.IsRegression() && difference > max(estimate.Error/4, estimate.Baseline/200):
			warnings = append(warnings, fmt.Sprintf("the integer program differs from the model by %.3g RMS in %q on training rows%s", difference, m.Target.Names()[k], advice))
		case !m.IsRegression() && sum > 2 && difference > max(estimate.Error/10, 0.01):
			warnings = append(warnings, fmt.Sprintf("the integer program changes the class of %.1f%% of training rows%s", 100*difference, advice))
		}
	}
	return warnings
}

// countAgreementRows returns the number of rows that both forms of the model predict in a fraction of a second.
func (m *Model) countAgreementRows() int {
	const maxWeightVisits, maxSignalOperations, operationsPerSample = 1 << 24, 1 << 29, 100
	counts := m.Network.Count()
	rowCount := maxWeightVisits / max(counts.Weights, 1)
	if m.Schema.Signal != nil { // its operations run on vectors of positions
		rowCount = maxSignalOperations / (counts.SumOperations() + operationsPerSample*len(m.Schema.Fields))
	}
	return min(max(rowCount, 16), 2000)
}

// selectAgreementRows returns about count evenly spaced rows, and those at both ends
// of the first few columns, where saturation would show.
func selectAgreementRows(rows *data.Rows, count int) (sample []int) {
	const maxFieldCount, maxScannedRows = 16, 1 << 18
	count = min(count, rows.Len())
	for i := range count {
		sample = append(sample, i*rows.Len()/count)
	}
	for field := range min(rows.FieldCount(), maxFieldCount, count/4) {
		lowest, highest := 0, 0
		minimum, maximum := math.Inf(1), math.Inf(-1)
		for row := range min(rows.Len(), maxScannedRows) {
			x := rows.Value(row, field)
			if x < minimum {
				lowest, minimum = row, x
			}
			if x > maximum {
				highest, maximum = row, x
			}
		}
		sample = append(sample, lowest, highest)
	}
	slices.Sort(sample)
	return slices.Compact(sample)
}
