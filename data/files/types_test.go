package files

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/mmp/mmp/data"
)

// readStringColumn returns a Parquet table whose one column, s, contains values.
func readStringColumn(t *testing.T, values []string, options Options) *data.Table {
	type row struct {
		S string `parquet:"s,optional"`
	}
	rows := make([]row, len(values))
	for i, value := range values {
		rows[i].S = value
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, rows); err != nil {
		t.Fatal(err)
	}
	return must(Read(saved(t, file.String()), options))
}

func assertPrintsAs(t *testing.T, name string, actual any, expected string) {
	t.Helper()
	if text := fmt.Sprint(actual); text != expected {
		t.Errorf("%s: got %s, expected %s", name, text, expected)
	}
}

func TestParquetStringsAreLabels(t *testing.T) {
	values := slices.Repeat([]string{"2.1", "2.10", "007", "7", "NA", "null", ""}, 3)
	table := readStringColumn(t, values, Options{})
	target := must(data.InferTarget(table, "s", "", ""))
	assertPrintsAs(t, "classes", target.Classes, "[007 2.1 2.10 7 NA null]")
	assertPrintsAs(t, "codes", must(target.Values(table))[:7], "[1 2 0 3 4 5 NaN]")
	if _, count, _ := table.Columns()[0].Groups(); count != 7 {
		t.Errorf("%d groups, expected 7", count)
	}

	csv := must(Read(saved(t, "s\n2.1\n2.10\n007\n7\nNA\nnull\nN/A\n"), Options{}))
	assertPrintsAs(t, "codes of the same data as CSV", must(target.Values(csv)), "[1 2 0 3 4 5 NaN]")
	csvTarget := data.Target{Name: "s", Classes: []string{"2.1", "7"}}
	assertPrintsAs(t, "codes for a model trained on CSV", must(csvTarget.Values(table))[:7], "[0 0 1 1 NaN NaN NaN]")

	table = readStringColumn(t, values, Options{Missing: []string{"NA"}})
	assertPrintsAs(t, "classes with a marker", must(data.InferTarget(table, "s", "", "")).Classes, "[007 2.1 2.10 7 null]")
}

func TestParquetStringsOfDigitsAreNumericOnRequest(t *testing.T) {
	table := readStringColumn(t, slices.Repeat([]string{"02134", "60614", "94110", "NA"}, 4), Options{})
	schema, _, _ := data.Infer(table, data.InferOptions{})
	assertPrintsAs(t, "categories", schema.Fields[0].Categories, "[02134 60614 94110 NA]")
	assertPrintsAs(t, "Code(NA)", schema.Fields[0].Code("NA"), "3")

	schema, _, _ = data.Infer(table, data.InferOptions{Numeric: []string{"s"}})
	rows := must(schema.Bind(table))
	if f := schema.Fields[0]; f.Kind != data.Numeric || !f.Flag || rows.Value(0, 0) != 2134 || !math.IsNaN(rows.Value(3, 0)) {
		t.Errorf("field %+v, values %v and %v", f, rows.Value(0, 0), rows.Value(3, 0))
	}
}

func TestParquetStringsKeepTheirTextInALargeColumn(t *testing.T) {
	var values []string
	for i := range 3000 {
		values = append(values, fmt.Sprint(i), fmt.Sprintf("%05d", i), fmt.Sprintf("%d.50", i), "NA")
	}
	column := readStringColumn(t, values, Options{}).Columns()[0]
	for row, expected := range values {
		if actual := column.Text(row); actual != expected {
			t.Fatalf("row %d: got %q, expected %q", row, actual, expected)
		}
	}
}

func TestParquetTimesAreSeconds(t *testing.T) {
	type row struct {
		Millis int32 `parquet:",time(millisecond)"`
		Micros int64 `parquet:",time(microsecond)"`
		Nanos  int64 `parquet:",time(nanosecond)"`
	}
	table := must(Read(saved(t, parquetFile(row{3_600_050, 3_600_050_000, 3_600_050_000_000})), Options{}))
	assertPrintsAs(t, "cells", cells(table), "[[3600.05 3600.05 3600.05]]")
}

func TestEmptyPageValuesAreNotDecompressed(t *testing.T) {
	type row struct {
		Null *float32
		X    int32
	}
	for _, codec := range []emptyOutputCodec{{&parquet.Snappy}, {&parquet.Gzip}, {&parquet.Zstd}, {&parquet.Brotli}, {&parquet.Lz4Raw}} {
		var file bytes.Buffer
		if err := parquet.Write(&file, []row{{nil, 1}, {nil, 2}}, parquet.Compression(codec), parquet.DataPageVersion(2)); err != nil {
			t.Fatal(err)
		}
		assertPrintsAs(t, codec.String(), cells(must(Read(saved(t, file.String()), Options{}))), "[[ 1] [ 2]]")
	}
}

// emptyOutputCodec encodes no bytes as no bytes, as parquet-java does.
type emptyOutputCodec emptyInputCodec

func (c emptyOutputCodec) Encode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return c.Codec.Encode(dst, src)
}

func TestArrowAndPandasMetadata(t *testing.T) {
	python := os.Getenv("MMP_PYTHON")
	if python == "" {
		t.Skip("set MMP_PYTHON to a Python with pandas and pyarrow")
	}
	const script = `
import datetime, pandas, pyarrow, pyarrow.parquet
waits = [datetime.timedelta(seconds=90), datetime.timedelta(days=-400), None]
columns = {"list": [[1], [], [2]]} | {u: pyarrow.array(waits, pyarrow.duration(u)) for u in ["s", "ms", "us", "ns"]}
columns["trip"] = pyarrow.StructArray.from_arrays([pyarrow.array([1, 2, 3]), pyarrow.array([1500, -250, 0], pyarrow.duration("ms"))], ["n", "wait"])
pyarrow.parquet.write_table(pyarrow.table(columns), "durations.parquet")
frame = pandas.DataFrame({"x": [1.5, 2.5], "key": ["a", "b"]}, index=[7, 7]).set_index("key", append=True)
frame.attrs["mean"] = float("nan")
frame.to_parquet("index.parquet")
`
	command := exec.Command(python, "-c", script)
	command.Dir = t.TempDir()
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	assertPrintsAs(t, "durations", cells(must(Read(filepath.Join(command.Dir, "durations.parquet"), Options{}))),
		"[[90 90 90 90 1 1.5] [-34560000 -34560000 -34560000 -34560000 2 -0.25] [    3 0]]")
	assertPrintsAs(t, "index", listIndexColumns(must(Read(filepath.Join(command.Dir, "index.parquet"), Options{}))), "[__index_level_0__ key]")
}

func listIndexColumns(table *data.Table) (names []string) {
	for _, column := range table.Columns() {
		if column.Type().IsIndex {
			names = append(names, column.Name())
		}
	}
	return names
}

func TestNPYLabelsAreExact(t *testing.T) {
	inputs := saved(t, npyFile("<f4", false, "3, 1", []float32{1, 2, 3}))
	for expected, labels := range map[string]string{
		"[-9223372036854775808 9007199254740992 9007199254740993]": npyFile("<i8", false, "3,", []int64{math.MinInt64, 1 << 53, 1<<53 + 1}),
		"[5 18446744073709551614 18446744073709551615]":            npyFile(">u8", false, "3,", []uint64{5, math.MaxUint64 - 1, math.MaxUint64}),
		"[01 1 NA]": npyFile("<U2", false, "3,", []rune("011\x00NA")),
	} {
		table := must(Read(inputs, Options{Labels: saved(t, labels)}))
		target := must(data.InferTarget(table, LabelColumn, "classify", ""))
		assertPrintsAs(t, "classes", target.Classes, expected)
		assertPrintsAs(t, "codes", must(target.Values(table)), "[0 1 2]")
	}
}

func TestNPYHeaderForms(t *testing.T) {
	for header, majorVersion := range map[string]byte{
		"{'descr': '|u1', 'fortran_order': False, 'shape': (2, 1, 2)}\n":      1,
		"{'descr': '|u1', 'fortran_order': False, 'shape': (2L, 1L, 2L), }\n": 2,
		`{"shape":(2,1,2,),"fortran_order":False,"descr":"u1"}`:               3,
	} {
		length := []byte{byte(len(header)), 0, 0, 0}[:min(2*majorVersion, 4)]
		table := must(Read(saved(t, fmt.Sprintf("\x93NUMPY%c\x00%s%s\x01\x02\x03\x04", majorVersion, length, header)), Options{}))
		assertPrintsAs(t, header, []any{table.Shape(), cells(table)}, "[[1 2] [[1 2] [3 4]]]")
	}
	_, err := Read(saved(t, strings.Replace(npyFile("<f4", false, "1,", float32(1)), "'<f4'", "[(a)]", 1)), Options{})
	assertError(t, err, "a structured .npy array")
}

func TestGzipMembersAndPadding(t *testing.T) {
	expected := cells(must(Read(saved(t, clean), Options{})))
	for _, paddingLength := range []int{0, 1, 10240} {
		content := gzipped(clean[:20]) + gzipped("") + gzipped(clean[20:]) + strings.Repeat("\x00", paddingLength)
		if actual := cells(must(Read(saved(t, content), Options{}))); !reflect.DeepEqual(actual, expected) {
			t.Errorf("%d bytes of padding: got %q", paddingLength, actual)
		}
	}
	_, err := Read(saved(t, gzipped(clean)+"\x00\x00 not a gzip member"), Options{})
	assertError(t, err, "the gzip file is corrupt")
}
