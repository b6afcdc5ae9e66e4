package files

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"time"
	_ "time/tzdata" // Windows and small containers have no zone database

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/parquet-go/parquet-go"
)

// readPandasIndex returns the set of columns that store the index of a pandas DataFrame.
func readPandasIndex(file *parquet.File) (map[string]bool, error) {
	text, ok := file.Lookup("pandas")
	if !ok {
		return nil, nil
	}
	var metadata struct {
		IndexColumns []any `json:"index_columns"`
	}
	// Python writes NaN and Infinity, which are not JSON, for such values in DataFrame.attrs.
	text = regexp.MustCompile(`([:,\[] ?)(NaN|-?Infinity)\b`).ReplaceAllString(text, "${1}null")
	if err := json.Unmarshal([]byte(text), &metadata); err != nil {
		return nil, fmt.Errorf("pandas metadata: %w", err)
	}
	names := map[string]bool{}
	for _, column := range metadata.IndexColumns {
		if name, ok := column.(string); ok { // a RangeIndex is an object, and has no column
			names[name] = true
		}
	}
	return names, nil
}

// Constants of Apache Arrow's Message.fbs and Schema.fbs. Field i of a table has vtable offset 4+2i.
const (
	arrowMessageHeader = 8
	arrowSchemaFields  = 6
	arrowFieldTypeTag  = 8
	arrowFieldType     = 10
	arrowFieldChildren = 14
	arrowDurationUnit  = 4
	arrowTimestampZone = 6

	arrowTimestampTag = 10
	arrowDurationTag  = 18
	arrowMillisecond  = 1 // the default TimeUnit
)

// arrowTicksPerSecond is indexed by Arrow's TimeUnit.
var arrowTicksPerSecond = []int64{1, 1e3, 1e6, 1e9}

// An arrowType is what Parquet cannot say about an INT64 column: the unit of a duration, or the
// zone of a timestamp.
type arrowType struct {
	ticksPerSecond int64
	zone           string
}

// readArrowTypes returns the types that writers store in a serialized Arrow schema, by column index.
// It panics if that schema has an offset out of range.
func readArrowTypes(file *parquet.File) (map[int]arrowType, error) {
	text, ok := file.Lookup("ARROW:schema")
	if !ok {
		return nil, nil
	}
	encoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, fmt.Errorf("ARROW:schema metadata: %w", err)
	}
	// A continuation marker, which Arrow before 0.15 omits, and a length precede the message.
	encoded = bytes.TrimPrefix(encoded, []byte("\xff\xff\xff\xff"))[flatbuffers.SizeUint32:]
	message := flatbuffers.Table{Bytes: encoded, Pos: flatbuffers.GetUOffsetT(encoded)}
	types := map[int]arrowType{}
	collectArrowTypes(types, file.Root(), readUnion(message, arrowMessageHeader), arrowSchemaFields)
	return types, nil
}

// collectArrowTypes pairs the children of group with the Arrow fields at fieldsOffset in parent.
func collectArrowTypes(types map[int]arrowType, group *parquet.Column, parent flatbuffers.Table, fieldsOffset flatbuffers.VOffsetT) {
	offset := flatbuffers.UOffsetT(parent.Offset(fieldsOffset))
	if offset == 0 || parent.VectorLen(offset) != len(group.Columns()) {
		return
	}
	for i, column := range group.Columns() {
		element := parent.Vector(offset) + flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT)
		field := flatbuffers.Table{Bytes: parent.Bytes, Pos: parent.Indirect(element)}
		if !column.Leaf() {
			collectArrowTypes(types, column, field, arrowFieldChildren)
			continue
		}
		switch tag := field.GetUint8Slot(arrowFieldTypeTag, 0); {
		case tag == arrowDurationTag && column.Type().Kind() == parquet.Int64:
			duration := readUnion(field, arrowFieldType)
			types[column.Index()] = arrowType{ticksPerSecond: arrowTicksPerSecond[duration.GetInt16Slot(arrowDurationUnit, arrowMillisecond)]}
		case tag == arrowTimestampTag:
			timestamp := readUnion(field, arrowFieldType)
			if offset := flatbuffers.UOffsetT(timestamp.Offset(arrowTimestampZone)); offset != 0 {
				types[column.Index()] = arrowType{zone: string(timestamp.ByteVector(timestamp.Pos + offset))}
			}
		}
	}
}

// loadZone returns the location for an Arrow zone: an offset such as +07:30, a name such as
// Europe/Berlin, or "" for none.
func loadZone(zone string) (*time.Location, error) {
	if t, err := time.Parse("-07:00", zone); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(zone, offset), nil
	}
	return time.LoadLocation(zone)
}

func readUnion(parent flatbuffers.Table, offset flatbuffers.VOffsetT) (value flatbuffers.Table) {
	parent.Union(&value, flatbuffers.UOffsetT(parent.Offset(offset)))
	return value
}
