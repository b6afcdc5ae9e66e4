package codegen

import (
	"math"
	"slices"

	"github.com/mmp/mmp/data"
)

// Markers lists the numbers that a model treats as missing values. One such as −999 rarely fits in
// int32 after scaling, so generated code recognizes it in the raw value, and then does the scaling.
type Markers struct {
	Literals   []string // of every finite marker, in C
	FixedPoint []FixedPoint
}

// A FixedPoint is the number Value·2^−FractionBits, with the fewest fraction bits that represent it.
type FixedPoint struct {
	Value        int32
	FractionBits int
}

// Markers returns nil if the schema has no finite marker, or no numeric column.
func (m *Module) Markers() *Markers {
	var markers Markers
	for _, x := range m.Schema.ParseMarkers() {
		if math.IsInf(x, 0) {
			continue
		}
		markers.Literals = append(markers.Literals, FormatLiteral(x))
		for bits := 0; math.Abs(x) <= math.MaxInt32; bits, x = bits+1, x*2 {
			if x == math.Trunc(x) {
				markers.FixedPoint = append(markers.FixedPoint, FixedPoint{int32(x), bits})
				break
			}
		}
	}
	if markers.Literals == nil || !m.HasNumericColumn() {
		return nil
	}
	return &markers
}

// HasNumericColumn reports whether any input is a number.
func (m *Module) HasNumericColumn() bool {
	return slices.ContainsFunc(m.Schema.Fields, func(f data.Field) bool { return f.Kind == data.Numeric })
}

// describeMarkers lists the schema's markers, which apply to numbers and categories alike.
func describeMarkers(schema *data.Schema) Section {
	comment := []string{"In any column, these raw values mark a missing value:"}
	for _, text := range schema.Missing {
		comment = append(comment, "    "+quote(text))
	}
	return Section{Comment: append(comment, "The scaling below does not apply to them: their input is the missing value.")}
}
