package files

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"

	"github.com/mmp/mmp/data"
)

// readParquet reads a Parquet file. Each value becomes the text that a CSV file would hold, and
// each column keeps its declared type.
func (fr *fileReader) readParquet(s *source) (err error) {
	defer fr.recoverPanic("Parquet", &err)
	// The index is at the end, so anything but a plain file has to be held whole.
	var content io.ReaderAt = s.file
	size := s.size
	if size < 0 || s.gzipped {
		all, err := io.ReadAll(s)
		if err != nil {
			return err
		}
		content, size = bytes.NewReader(all), int64(len(all))
	}
	file, err := parquet.OpenFile(content, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), makeCodecOption())
	if err != nil {
		return fmt.Errorf("the Parquet file is corrupt: %w", err)
	}
	layout, leaves, err := fr.describeParquetColumns(file)
	if err != nil {
		return fmt.Errorf("the Parquet file is corrupt: %w", err)
	}
	names := layout.Names
	if len(names) == 0 || len(names) > data.MaxColumns {
		return fmt.Errorf("%d scalar columns; a table has 1 to %d", len(names), data.MaxColumns)
	}
	rows, count := fr.collect(layout), 0
	for _, group := range file.RowGroups() {
		if count, err = readRowGroup(rows, group, leaves, count); err != nil {
			return rows.finish(err)
		}
	}
	if int64(count) != file.NumRows() {
		return rows.finish(fmt.Errorf("the Parquet file is corrupt: it has %d of its %d rows", count, file.NumRows()))
	}
	return rows.finish(nil)
}

// emptyInputCodec decodes no bytes to no bytes. A version 2 data page whose values are all null
// may have no value bytes, which is not a valid stream for codecs such as Snappy.
type emptyInputCodec struct{ compress.Codec }

func (c emptyInputCodec) Decode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return c.Codec.Decode(dst, src)
}

// makeCodecOption returns the option that wraps every codec in an emptyInputCodec.
func makeCodecOption() parquet.FileOption {
	var codecs []compress.Codec
	for code := format.Snappy; code <= format.Lz4Raw; code++ {
		codecs = append(codecs, emptyInputCodec{parquet.LookupCompressionCodec(code)})
	}
	return parquet.FileCompressionCodecs(codecs...)
}

// A leaf is a column of a Parquet file that the table has.
type leaf struct {
	index  int // in the file
	format valueFormatter
}

var parquetTicksPerSecond = map[string]int64{"MILLIS": 1e3, "MICROS": 1e6, "NANOS": 1e9}

// describeParquetColumns returns the layout of the table, and a leaf for each of its columns.
func (fr *fileReader) describeParquetColumns(file *parquet.File) (layout data.Layout, leaves []leaf, err error) {
	isIndex, err := readPandasIndex(file)
	if err != nil {
		return layout, nil, err
	}
	arrowTypes, err := readArrowTypes(file)
	if err != nil {
		return layout, nil, err
	}
	schema := file.Schema()
	for _, path := range schema.Columns() {
		column, _ := schema.Lookup(path...)
		name, valueType := strings.Join(path, "."), column.Node.Type()
		location, err := loadZone(arrowTypes[column.ColumnIndex].zone)
		if err != nil {
			fr.warnf("column %q is dropped: %v", name, err)
			continue
		}
		formatter := chooseFormatter(valueType, location)
		if column.MaxRepetitionLevel > 0 || formatter == nil {
			fr.warnf("column %q is dropped: it contains lists, or a type that cannot be read", name)
			continue
		}
		declared := data.ColumnType{IsIndex: isIndex[path[0]], TicksPerSecond: arrowTypes[column.ColumnIndex].ticksPerSecond}
		switch logical := getLogicalType(valueType).(type) {
		case *format.TimeType:
			declared.TicksPerSecond = parquetTicksPerSecond[logical.Unit.String()]
		case *format.DecimalType: // a number, even in a byte array
		default:
			declared.IsString = valueType.Kind() == parquet.ByteArray
		}
		if declared.TicksPerSecond != 0 {
			formatter = makeSecondsFormatter(declared.TicksPerSecond)
		}
		leaves = append(leaves, leaf{column.ColumnIndex, formatter})
		layout.Names, layout.Types = append(layout.Names, strings.TrimSpace(name)), append(layout.Types, declared)
		layout.Columns++
	}
	return layout, leaves, nil
}
