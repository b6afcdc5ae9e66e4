package onnx

import (
	"math"
	"slices"

	"github.com/gomlx/compute-onnx/support/protos"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
)

// Precision gives the element types of the graph that [Export] writes.
type Precision struct {
	// Numbers is the type of the input "numbers": "float" or "double", or "" if the model has no
	// numeric column.
	Numbers string `json:"numbers,omitzero"`

	// DoubleColumns names the columns or channels whose values float32 cannot resolve. Numbers is "double"
	// exactly if there is one.
	DoubleColumns []string `json:"double_columns,omitempty"`

	// Scores is the type of the output "scores": "double" if a target column has an offset, and
	// otherwise "float".
	Scores string `json:"scores"`
}

// ChoosePrecision returns the element types of the graph of m, which must be valid.
func ChoosePrecision(m *mmp.Model) Precision {
	p := Precision{Scores: "float"}
	fields := m.Schema.Fields
	if m.Schema.Signal != nil {
		fields = m.Schema.Channels()
	}
	for _, f := range fields {
		if f.Kind != data.Numeric {
			continue
		}
		if p.Numbers = "float"; needsDouble(f) {
			p.DoubleColumns = append(p.DoubleColumns, f.Name)
		}
	}
	if p.DoubleColumns != nil {
		p.Numbers = "double"
	}
	if slices.ContainsFunc(m.Target.Columns(), func(c data.TargetColumn) bool { return c.Offset != 0 }) {
		p.Scores = "double"
	}
	return p
}

var elementTypes = map[string]dataType{"float": protos.TensorProto_FLOAT, "double": protos.TensorProto_DOUBLE}

// maxRoundingExponent is log2 of the rounding error that a float32 input may have, in encoded
// units, in which a column's standard deviation is about 1.
const maxRoundingExponent = -13

// needsDouble reports whether a numeric field's values or scale overflow float32, or lose more
// than 2^maxRoundingExponent encoded units when rounded to it.
func needsDouble(f data.Field) bool {
	center := max(math.Abs(f.Offset), math.Abs(f.Typical))
	if max(center, -f.Min, f.Max) > math.MaxFloat32/2 || max(f.Shift, -f.Shift) > 126 {
		return true
	}
	// Rounding to 24 bits moves x by at most 2^(Ilogb(x)−24).
	return center != 0 && math.Ilogb(center)-24+f.Shift > maxRoundingExponent
}
