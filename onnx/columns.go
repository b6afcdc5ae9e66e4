package onnx

import (
	"maps"
	"math"
	"slices"

	"github.com/gomlx/compute-onnx/support/protos"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// encodeColumns adds the graph's inputs, and encodes them as [data.Rows.Encode] does.
func (b *builder) encodeColumns(s *data.Schema, numberType dataType) (activation, error) {
	if s.Signal != nil {
		return b.encodeSamples(s, numberType)
	}
	// Each part lists the network inputs that its units correspond to.
	var numeric, categorical data.Schema
	var numberIndices, flagIndices, oneHotIndices, rankIndices, flagged []int
	input := 0
	for _, f := range s.Fields {
		if f.Kind == data.Categorical {
			categorical.Fields = append(categorical.Fields, f)
			if f.IsOrdered {
				rankIndices = append(rankIndices, span(input, f.Width())...)
			} else {
				oneHotIndices = append(oneHotIndices, span(input, f.Width())...)
			}
		} else {
			if f.Flag {
				flagged, flagIndices = append(flagged, len(numberIndices)), append(flagIndices, input+1)
			}
			numeric.Fields, numberIndices = append(numeric.Fields, f), append(numberIndices, input)
		}
		input += f.Width()
	}

	var parts []string
	if len(numberIndices) > 0 {
		b.scope = "numbers"
		raw := b.node("Transpose", nil, b.input("numbers", numberType, numeric.Names()))
		missing := b.findMissing(s, numberType, raw)
		scaled, err := b.encodeNumbers(numeric.Fields, numberType, raw, missing)
		if err != nil {
			return activation{}, err
		}
		parts = append(parts, scaled)
		if len(flagged) > 0 {
			parts = append(parts, b.toFloat(b.node("Gather", nil, missing, b.indices(flagged))))
		}
	}
	if len(categorical.Fields) > 0 {
		b.scope = "categories"
		raw := b.input("categories", protos.TensorProto_STRING, categorical.Names())
		units, err := b.encodeCategories(categorical.Fields, s.Missing, raw)
		if err != nil {
			return activation{}, err
		}
		parts = append(parts, units...)
	}
	return activation{vectors: b.join(parts, slices.Concat(numberIndices, flagIndices, oneHotIndices, rankIndices))}, nil
}

// encodeSamples is encodeColumns for the schema of a signal.
func (b *builder) encodeSamples(s *data.Schema, numberType dataType) (activation, error) {
	b.scope = "numbers"
	raw := b.transpose(b.input("numbers", numberType, s.Signal.Channels, s.Signal.Length), 0, 2, 1)
	frames, err := b.encodeNumbers(s.Channels(), numberType, raw, b.findMissing(s, numberType, raw))
	return activation{frames: frames, shape: nn.Signal(s.Signal.Length, len(s.Signal.Channels))}, err
}

func (b *builder) findMissing(s *data.Schema, numberType dataType, raw string) string {
	missing := b.node("IsNaN", nil, raw)
	for _, value := range s.ParseMarkers() {
		missing = b.node("Or", nil, missing, b.node("Equal", nil, raw, b.addNumbers(numberType, []float64{value})))
	}
	return missing
}

// encodeNumbers returns (x − Offset)·2^Shift for each column as a float, clamped, and with the
// typical value in place of a missing one.
func (b *builder) encodeNumbers(fields []data.Field, numberType dataType, x, missing string) (string, error) {
	var offset, scale []float64
	var remainder, typical, lower, upper []float32
	for _, f := range fields {
		// Float32 holds only the leading digits of a large offset. The remainder is
		// subtracted once the difference is small.
		leading := f.Offset
		if numberType == protos.TensorProto_FLOAT {
			leading = float64(float32(leading))
		}
		offset, scale = append(offset, leading), append(scale, math.Ldexp(1, f.Shift))
		remainder = append(remainder, float32(math.Ldexp(f.Offset-leading, f.Shift)))

		// Encoding is monotone, so the extreme values give the limits of both Radius and saturation.
		f.Flag = false
		var encoded [3]float32
		schema := data.Schema{Fields: []data.Field{f, f, f}}
		if err := schema.Encode(encoded[:], []float64{math.NaN(), -math.MaxFloat64, math.MaxFloat64}); err != nil {
			return "", err
		}
		typical, lower, upper = append(typical, encoded[0]), append(lower, encoded[1]), append(upper, encoded[2])
	}
	if !all(offset, 0) {
		x = b.node("Sub", nil, x, b.addNumbers(numberType, offset, len(fields), 1))
	}
	if !all(scale, 1) {
		x = b.node("Mul", nil, x, b.addNumbers(numberType, scale, len(fields), 1))
	}
	if numberType != protos.TensorProto_FLOAT {
		x = b.toFloat(x)
	}
	x = b.each("Sub", x, remainder, 0)
	x = b.node("Max", nil, x, b.floats(lower, len(fields), 1))
	x = b.node("Min", nil, x, b.floats(upper, len(fields), 1))
	return b.node("Where", nil, missing, b.floats(typical, len(fields), 1), x), nil
}

// encodeCategories returns the units of categorical fields: first those of the one-hot fields, which
// are 1 where the text names their category, and then those of the ordered ones.
func (b *builder) encodeCategories(fields []data.Field, markers []string, text string) (parts []string, err error) {
	var codes []string
	var column, code []int
	for i, f := range fields {
		coded, err := b.lookUpCodes(f, markers, text, i)
		if err != nil {
			return nil, err
		}
		if f.IsOrdered {
			units, err := b.encodeRanks(f, coded)
			if err != nil {
				return nil, err
			}
			parts = append(parts, units...)
			continue
		}
		column, code = append(column, slices.Repeat([]int{len(codes)}, f.Width())...), append(code, span(0, f.Width())...)
		codes = append(codes, coded)
	}
	if codes == nil {
		return parts, nil
	}
	repeated := b.node("Gather", nil, b.concat(codes), b.indices(column))
	return slices.Insert(parts, 0, b.toFloat(b.node("Equal", nil, repeated, b.ints(code, len(code), 1)))), nil
}

// lookUpCodes returns the codes, as [1, rows], of the field that is the given column of text.
func (b *builder) lookUpCodes(f data.Field, markers []string, text string, column int) (string, error) {
	spellings, err := mapSpellings(f, markers)
	if err != nil {
		return "", err
	}
	keys := slices.Sorted(maps.Keys(spellings))
	values := make([]int64, len(keys))
	for k, key := range keys {
		values[k] = int64(spellings[key])
	}
	// The text is not transposed first, because ONNX Runtime 1.26 gives wrong
	// strings for a Gather of whole rows.
	cells := b.node("Gather", attributes{intAttribute("axis", 1)}, text, b.indices([]int{column}))
	coded := b.node("LabelEncoder", attributes{
		{Name: "keys_strings", Type: protos.AttributeProto_STRINGS, Strings: toBytes(keys)},
		{Name: "values_int64s", Type: protos.AttributeProto_INTS, Ints: values},
		intAttribute("default_int64", data.Unknown),
	}, cells)
	b.graph.Node[len(b.graph.Node)-1].Domain = mlDomain
	return b.node("Transpose", nil, coded), nil
}

// encodeRanks returns each unit of an ordered field, from a table that its codes index. The last
// entry is that of data.Unknown, because Gather counts a negative index from the end.
func (b *builder) encodeRanks(f data.Field, codes string) (units []string, err error) {
	schema := data.Schema{Fields: []data.Field{f}}
	tables, encoded := make([][]float32, f.Width()), make([]float32, f.Width())
	for _, code := range append(span(0, len(f.Categories)), data.Unknown) {
		if err := schema.Encode(encoded, []float64{float64(code)}); err != nil {
			return nil, err
		}
		for k, value := range encoded {
			tables[k] = append(tables[k], value)
		}
	}
	for _, table := range tables {
		units = append(units, b.node("Gather", nil, b.floats(table, len(table)), codes))
	}
	return units, nil
}
