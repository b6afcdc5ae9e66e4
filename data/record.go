package data

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"sync"
)

// A RecordReader turns maps and structs into the raw rows of one schema, with the results that
// [Schema.Bind] gives for a table of the same cells. It is safe for concurrent use.
type RecordReader struct {
	schema       *Schema
	markerValues []float64
	codebooks    map[int]codebook      // by the index of a categorical field
	dateReaders  map[string]dateReader // by the name of a column
	mappings     sync.Map              // from a struct's reflect.Type to its []structField in schema order
}

// NewRecordReader returns a reader for s, which must not change afterwards.
func NewRecordReader(s *Schema) *RecordReader {
	r := &RecordReader{schema: s, markerValues: s.ParseMarkers(), codebooks: map[int]codebook{}, dateReaders: s.newDateReaders()}
	for i := range s.Fields {
		if f := &s.Fields[i]; f.Kind == Categorical {
			r.codebooks[i] = f.newCodebook()
		}
	}
	return r
}

// Read returns the raw row for a record: a map with string keys, a struct, or a pointer to either.
// [FromStructs] describes how struct fields match columns, and the types that a value may have.
// A column with no key or field is an error; other keys and fields are ignored.
func (r *RecordReader) Read(record any) ([]float64, error) {
	switch record := record.(type) {
	case nil:
		return readMap(r, map[string]any(nil), convertValue)
	case map[string]any:
		return readMap(r, record, convertValue)
	case map[string]float64:
		return readMap(r, record, func(x float64) (goCell, error) { return goCell{number: x}, nil })
	case map[string]string:
		return readMap(r, record, func(text string) (goCell, error) { return newTextCell(text), nil })
	}
	switch v := reflect.Indirect(reflect.ValueOf(record)); {
	case !v.IsValid():
		return nil, fmt.Errorf("the record is a nil %T", record)
	case v.Kind() == reflect.Struct:
		fields, err := r.mapStruct(v.Type())
		if err != nil {
			return nil, err
		}
		return r.readRow(func(i int) (goCell, error) { return fields[i].readCell(v) })
	case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
		values := make(map[string]any, v.Len())
		for key, value := range v.Seq2() {
			values[key.String()] = value.Interface()
		}
		return readMap(r, values, convertValue)
	}
	return nil, fmt.Errorf("a record must be a struct or a map with string keys, got %T", record)
}

// mapStruct returns the struct field for each field of the schema.
func (r *RecordReader) mapStruct(structType reflect.Type) ([]structField, error) {
	if mapping, ok := r.mappings.Load(structType); ok {
		return mapping.([]structField), nil
	}
	fields := listStructFields(structType)
	header := newHeader(fields)
	columns, err := r.schema.find(header)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", structType, err)
	}
	mapping := make([]structField, len(columns))
	for i, c := range columns {
		mapping[i] = fields[slices.Index(header.columns, c)]
	}
	r.mappings.Store(structType, mapping)
	return mapping, nil
}

func readMap[V any](r *RecordReader, record map[string]V, convert func(V) (goCell, error)) ([]float64, error) {
	var columns []*Column // nil if every field's name is a key
	for i := range r.schema.Fields {
		if _, ok := record[r.schema.Fields[i].ColumnName()]; ok {
			continue
		}
		header := new(Table)
		for _, key := range slices.Sorted(maps.Keys(record)) {
			header.columns = append(header.columns, &Column{name: key})
		}
		var err error
		if columns, err = r.schema.find(header); err != nil {
			return nil, err
		}
		break
	}
	return r.readRow(func(i int) (goCell, error) {
		if columns != nil {
			return convert(record[columns[i].name])
		}
		return convert(record[r.schema.Fields[i].ColumnName()])
	})
}

func (r *RecordReader) readRow(readCell func(field int) (goCell, error)) ([]float64, error) {
	row := make([]float64, len(r.schema.Fields))
	for i := range row {
		cell, err := readCell(i)
		if feature := &r.schema.Fields[i].Date; err == nil && !feature.IsZero() {
			cell, err = r.deriveDatePart(feature, cell.formatText())
		}
		if err == nil {
			row[i], err = r.computeRawValue(i, cell)
		}
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", quote(r.schema.Fields[i].ColumnName()), err)
		}
	}
	return row, nil
}

func (r *RecordReader) deriveDatePart(feature *DateFeature, text string) (goCell, error) {
	if isMarker(text, DecimalPoint, r.schema.Missing, r.markerValues) {
		return missingCell, nil
	}
	seconds, err := r.dateReaders[feature.Column].readText(text)
	definition := feature.Part.findDefinition()
	x, label := definition.computeCell(seconds)
	if label != noText {
		return newTextCell(definition.labels[label]), err
	}
	return goCell{number: x}, err
}

func (r *RecordReader) computeRawValue(index int, cell goCell) (float64, error) {
	f := &r.schema.Fields[index]
	if x := cell.number; f.Kind == Numeric && x-x == 0 && !slices.Contains(r.markerValues, x) {
		return x + 0, nil // −0 becomes 0
	}
	text := cell.formatText()
	if isMarker(text, DecimalPoint, r.schema.Missing, r.markerValues) {
		return math.NaN(), nil
	}
	if f.Kind == Categorical {
		book := r.codebooks[index]
		if _, ok := book.exact[cell.text]; ok && cell.text != "" {
			text = cell.text // a category from [Strings] keeps its leading and trailing spaces
		}
		return book.computeRawValue(text, DecimalPoint, true), nil
	}
	x, isNumber := DecimalPoint.Parse(text)
	switch {
	case math.IsInf(x, 0):
		return 0, fmt.Errorf("%s is infinite; give a finite number, or nil for a missing value", quote(text))
	case !isNumber && !IsMissing(text):
		return 0, fmt.Errorf("%s is not a number; give a number, or nil for a missing value", quote(text))
	}
	return x, nil
}
