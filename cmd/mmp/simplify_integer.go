package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
)

// An integerComparison tells how simplify changed a model's integer program.
// A measurement that does not apply, or that needs DATA and has none, is nil.
type integerComparison struct {
	Exact           bool     `json:"exact"`          // the programs are identical
	ChangedRowCount *int     `json:"changed_rows"`   // rows with another class
	MaxDifference   *float64 `json:"max_difference"` // between a regression's predictions

	// Outputs is nil unless a regression has several outputs. MaxDifference is the largest of theirs.
	Outputs []outputDifference `json:"outputs,omitzero"`
}

type outputDifference struct {
	Column        string  `json:"column"`
	MaxDifference float64 `json:"max_difference"`
}

// compareIntegerPrograms returns nil unless both models have an integer
// program. It compares their predictions too, if table is not nil.
func compareIntegerPrograms(original, simplified *mmp.Model, table *data.Table) (*integerComparison, error) {
	before, beforeErr := original.Integer()
	after, afterErr := simplified.Integer()
	if beforeErr != nil || afterErr != nil {
		return nil, nil
	}
	comparison := &integerComparison{Exact: before.Program().Equal(after.Program())}
	if table == nil {
		return comparison, nil
	}
	expected, err := before.PredictTable(table)
	if err != nil {
		return nil, err
	}
	actual, err := after.PredictTable(table)
	if err != nil {
		return nil, err
	}
	changedRowCount, maxDifferences := 0, make([]float64, len(original.Target.Columns()))
	for row, prediction := range actual.All() {
		if prediction.Class != expected.At(row).Class {
			changedRowCount++
		}
		expectedValues := expected.At(row).Values()
		for output, value := range prediction.Values() {
			maxDifferences[output] = max(maxDifferences[output], math.Abs(value-expectedValues[output]))
		}
	}
	for output, column := range original.Target.Outputs {
		comparison.Outputs = append(comparison.Outputs, outputDifference{column.Name, maxDifferences[output]})
	}
	if original.IsRegression() {
		comparison.MaxDifference = new(slices.Max(maxDifferences))
	} else {
		comparison.ChangedRowCount = &changedRowCount
	}
	return comparison, nil
}

func (c *integerComparison) formatWarning(rowCount int) string {
	const warning = "The integer program has changed, so --integer, C and Verilog can predict differently"
	switch {
	case c.ChangedRowCount != nil:
		return fmt.Sprintf("%s: %d of these %d rows change class.", warning, *c.ChangedRowCount, rowCount)
	case c.Outputs != nil:
		var differences []string
		for _, o := range c.Outputs {
			differences = append(differences, fmt.Sprintf("%.3g in %q", o.MaxDifference, o.Column))
		}
		return fmt.Sprintf("%s: on these %d rows, predictions differ by up to %s.", warning, rowCount, strings.Join(differences, ", "))
	case c.MaxDifference != nil:
		return fmt.Sprintf("%s: on these %d rows, predictions differ by up to %.3g.", warning, rowCount, *c.MaxDifference)
	}
	return warning + ": check them with mmp eval --integer."
}
