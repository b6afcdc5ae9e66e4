package c

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/codegen"
)

// DescribeConversion returns the line of a column's comment that names the function to call, if any.
func (g *generator) DescribeConversion(column *codegen.Column) string {
	switch {
	case column.IsCategorical || !column.Used:
		return ""
	case column.Offset != 0 && codegen.IsInt64(column.Offset):
		return fmt.Sprintf("Use %[1]s_encode_int64 or %[1]s_encode_float: a bare subtraction or shift can overflow.", g.Name)
	case column.Offset != 0:
		return fmt.Sprintf("Use %s_encode_float.", g.Name)
	case !column.IsUnscaled():
		return fmt.Sprintf("Use %[1]s_encode_number or %[1]s_encode_float: a bare shift can overflow.", g.Name)
	case len(g.Schema.Missing) > 0:
		return fmt.Sprintf("If it can be a marker, use %[1]s_encode_number or %[1]s_encode_float.", g.Name)
	}
	return ""
}

// An encoderData is the data of encode.h.tmpl. Its conditions are C expressions of column and value.
type encoderData struct {
	HasOneShift bool

	// These have the columns with an offset, and those of them whose offset is an int64_t.
	Offsets, IntegerOffsets []*codegen.Column

	// These are empty if no value of that type is a marker.
	FloatMarkerCondition, IntegerMarkerCondition string

	// NeedsBinary64 is set if a marker or an offset is outside the range of AVR's 32-bit double.
	NeedsBinary64 bool
}

// DescribeEncoders requires a numeric column.
func (g *generator) DescribeEncoders() (d encoderData) {
	prefix, inputs := strings.ToUpper(g.Name), g.ListInputs()
	d.HasOneShift = !slices.ContainsFunc(inputs, func(in fixed.Input) bool { return in.Exponent != inputs[0].Exponent })

	var isNumeric, floatMarkers, integerMarkers []string
	for _, column := range g.ListColumns() {
		if column.IsCategorical {
			isNumeric = append(isNumeric, fmt.Sprintf("column != %s_%s", prefix, column.IndexName))
		} else if column.Offset != 0 {
			d.Offsets, d.NeedsBinary64 = append(d.Offsets, column), d.NeedsBinary64 || exceedsBinary32(column.Offset)
			if codegen.IsInt64(column.Offset) {
				d.IntegerOffsets = append(d.IntegerOffsets, column)
			}
		}
	}
	if g.Markers() != nil {
		floatMarkers = append(floatMarkers, prefix+"_IS_MISSING_MARKER(value)")
	}
	for _, x := range g.Schema.ParseMarkers() {
		switch {
		case math.IsInf(x, 1):
			floatMarkers = append(floatMarkers, "value > DBL_MAX")
		case math.IsInf(x, -1):
			floatMarkers = append(floatMarkers, "value < -DBL_MAX")
		case codegen.IsInt64(x):
			integerMarkers = append(integerMarkers, "value == "+codegen.FormatLiteral(x))
		case exceedsBinary32(x):
			d.NeedsBinary64 = true
		}
	}
	d.FloatMarkerCondition, d.IntegerMarkerCondition = formatCondition(isNumeric, floatMarkers), formatCondition(isNumeric, integerMarkers)
	return d
}

// formatCondition returns a condition that needs all of requirements and one of alternatives.
func formatCondition(requirements, alternatives []string) string {
	disjunction := strings.Join(alternatives, " || ")
	if requirements == nil || alternatives == nil {
		return disjunction
	}
	return strings.Join(requirements, " &&\n        ") + " && (" + disjunction + ")"
}

func exceedsBinary32(x float64) bool {
	return math.Abs(x) > math.MaxFloat32 || math.Abs(x) < math.SmallestNonzeroFloat32
}
