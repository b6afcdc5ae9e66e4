package anomaly

import (
	"math"
	"slices"

	"github.com/mmp/mmp/data"
)

// ExposeNewValues returns a copy of a table's schema that lets a network see what the usual one
// hides: a missing value in a column that had none, and a small change in a constant number.
// The schema of an array or of a signal is returned as it is.
func ExposeNewValues(schema *data.Schema) *data.Schema {
	// A constant has changed if it differs by this fraction of itself, or of 1 if it is 0, or else by a quarter.
	const toleranceBits, minShift, maxShift = 16, 2, 1000
	if schema.Shape != nil || schema.Signal != nil {
		return schema
	}
	exposed := *schema
	exposed.Fields = slices.Clone(schema.Fields)
	for i := range exposed.Fields {
		switch f := &exposed.Fields[i]; {
		case !f.IsOneHot():
			if f.Flag = true; f.Min == f.Max && f.Radius == 0 {
				_, exponent := math.Frexp(f.Typical)
				f.Shift, f.IsInteger = min(max(toleranceBits-exponent, minShift), maxShift), false
				if math.Abs(f.Typical) > 1<<toleranceBits {
					f.IntegerOffset = math.Trunc(f.Typical)
				}
			}
		case !slices.Contains(f.Categories, "") && len(f.Categories) < data.MaxCategories:
			f.Typical = float64(len(f.Categories))
			f.Categories = append(slices.Clip(f.Categories), "")
			if len(f.Frequencies) > 0 {
				f.Frequencies = append(slices.Clip(f.Frequencies), 0)
			}
		}
	}
	return &exposed
}
