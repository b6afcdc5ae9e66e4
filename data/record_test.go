package data_test

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
)

// cents is a driver.Valuer with a pointer receiver.
type cents int

var errNegativeCents = errors.New("negative cents")

func (c *cents) Value() (driver.Value, error) {
	if *c < 0 {
		return nil, errNegativeCents
	}
	return float64(*c) / 100, nil
}

// formatFirstRow returns the first raw row of a table, or "error".
func formatFirstRow(s *data.Schema, table *data.Table, err error) string {
	if err != nil {
		return "error"
	}
	rows, err := s.Bind(table)
	if err != nil {
		return "error"
	}
	row := make([]float64, len(s.Fields))
	rows.Raw(row, 0)
	return fmt.Sprint(row)
}

func formatRecord(s *data.Schema, record any) string {
	row, err := data.NewRecordReader(s).Read(record)
	if err != nil {
		return "error"
	}
	return fmt.Sprint(row)
}

// assertReadsAsCell compares value, in each kind of record and in a table of structs, with a CSV cell.
func assertReadsAsCell[T any](t *testing.T, value T, cell string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "row.csv")
	if err := os.WriteFile(path, []byte("id,v\n1,"+cell+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := files.Read(path, files.Options{Decimal: '.'})
	if err != nil {
		t.Fatal(err)
	}
	labels := []string{"", "own", "7", "1.10", "0.1", "true", "1000000", "9007199254740992", "9007199254740993", "2024-02-29T12:00:00Z", "N/A"}
	for _, field := range []data.Field{
		{Name: "v"},
		{Name: "v", Kind: data.Categorical, Categories: labels},
		{Name: "v", Kind: data.Categorical, Categories: labels, Source: data.SourceString},
	} {
		s := &data.Schema{Fields: []data.Field{field}, Missing: []string{"-999", "unknown"}}
		row := struct{ V T }{value}
		table, err := data.FromStructs([]struct{ V T }{row})
		expected := formatFirstRow(s, file, nil)
		for source, actual := range map[string]string{
			"struct": formatRecord(s, row), "pointer": formatRecord(s, &row), "table": formatFirstRow(s, table, err),
			"map of any": formatRecord(s, map[string]any{"v": value}), "typed map": formatRecord(s, map[string]T{"V": value}),
		} {
			if actual != expected {
				t.Errorf("%T %q in a %s, as %v %s: got %s, expected %s", value, cell, source, field.Kind, field.Source, actual, expected)
			}
		}
	}
}

func TestRecordsEqualFiles(t *testing.T) {
	for _, text := range []string{"", "own", " own ", "boat", "7", "7.0", "1.1", "1.10", "TRUE", "NA", "N/A", "unknown", "-999.0", "inf", "1e6", "1 234"} {
		assertReadsAsCell(t, text, text)
		assertReadsAsCell(t, []byte(text), text)
		assertReadsAsCell(t, sql.NullString{String: text, Valid: true}, text)
	}
	for cell, x := range map[string]float64{"": math.NaN(), "-0": math.Copysign(0, -1), "7": 7, "1.1": 1.1, "-999": -999, "1000000": 1e6, "-inf": math.Inf(-1), "0.30000000000000004": 0.30000000000000004} {
		assertReadsAsCell(t, x, cell)
		assertReadsAsCell(t, &x, cell)
		assertReadsAsCell[any](t, x, cell)
		assertReadsAsCell(t, sql.Null[float64]{V: x, Valid: true}, cell)
	}
	moment := time.Date(2024, 2, 29, 12, 0, 0, 0, time.UTC)
	assertReadsAsCell(t, sql.NullTime{Time: moment, Valid: true}, "2024-02-29T12:00:00Z")
	assertReadsAsCell(t, float32(0.1), "0.1")
	assertReadsAsCell(t, float32(math.NaN()), "")
	assertReadsAsCell(t, int16(-999), "-999")
	assertReadsAsCell(t, uint8(7), "7")
	assertReadsAsCell(t, int64(1<<53), "9007199254740992")
	assertReadsAsCell(t, int64(1<<53+1), "9007199254740993")
	assertReadsAsCell(t, uint64(1<<53+1), "9007199254740993")
	assertReadsAsCell(t, true, "true")
	assertReadsAsCell(t, cents(700), "7")
	assertReadsAsCell[driver.Valuer](t, new(cents(10)), "0.1")
	assertReadsAsCell(t, sql.NullBool{Bool: true, Valid: true}, "true")
	assertReadsAsCell(t, sql.NullInt32{Int32: 7, Valid: true}, "7")
	assertReadsAsCell(t, sql.NullFloat64{Float64: 7}, "")
	assertReadsAsCell(t, sql.Null[string]{V: "own"}, "")
	assertReadsAsCell(t, (*sql.NullInt64)(nil), "")
	assertReadsAsCell(t, (*int)(nil), "")
	assertReadsAsCell[any](t, nil, "")
}

func TestStructFieldsMatchColumns(t *testing.T) {
	type inner struct{ Depth, BodyMass int }
	type Optional struct {
		*Optional
		Extra int
	}
	type row struct {
		inner
		*Optional
		BodyMass int
		Renamed  int `mmp:"own" json:"json_name"`
		Tagged   int `json:"tag,omitempty" db:"db_name" csv:"csv name"`
		Private  int `json:"-"`
		Omitted  int `mmp:"-"`
		AB, A_B  int
		List     []int
		hidden   int
	}
	record := row{inner: inner{1, 2}, BodyMass: 3, Renamed: 4, Tagged: 5, Private: 6, AB: 7, A_B: 8, hidden: 9}
	table, err := data.FromStructs([]*row{&record})
	if expected := strings.Fields("Depth Extra BodyMass own tag Private AB A_B"); err != nil || !slices.Equal(table.Names(), expected) {
		t.Fatalf("got %v, %v; expected columns %v", table, err, expected)
	}
	for names, expected := range map[string]string{
		"depth,body_mass,extra": "[1 3 NaN]", "own,tag,private": "[4 5 6]", "db_name": "[5]", "csv name": "[5]", "tagged": "[5]", "a_b,ab": "[8 7]",
		"renamed": "error", "json_name": "error", "omitted": "error", "hidden": "error", "list": "error", "a__b": "error", "tag,db_name": "error",
	} {
		s := new(data.Schema)
		for name := range strings.SplitSeq(names, ",") {
			s.Fields = append(s.Fields, data.Field{Name: name})
		}
		if fromRecord, fromTable := formatRecord(s, record), formatFirstRow(s, table, nil); fromRecord != expected || fromTable != expected {
			t.Errorf("columns %s: got %s from the record and %s from the table, expected %s", names, fromRecord, fromTable, expected)
		}
	}
}

func TestRecordKeepsPaddedCategory(t *testing.T) {
	s := &data.Schema{Fields: []data.Field{{Name: "v", Kind: data.Categorical, Categories: []string{"a", "b "}}}}
	if actual := formatRecord(s, map[string]string{"v": "b "}); actual != "[1]" {
		t.Errorf("got %s, expected [1]", actual)
	}
}

func TestRecordErrors(t *testing.T) {
	type row struct{ Price cents }
	reader := data.NewRecordReader(&data.Schema{Fields: []data.Field{{Name: "price"}}})
	for expected, record := range map[string]any{
		`column "price": negative cents`:            row{-1},
		`column "price": type []int is not`:         struct{ Price []int }{},
		`no column "price"; the nearest is "Prize"`: struct{ Prize int }{},
		"a nil *data_test.row":                      (*row)(nil),
		"string keys, got map[int]int":              map[int]int{},
		"string keys, got []float64":                []float64{1},
	} {
		if _, err := reader.Read(record); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v, expected %q", err, expected)
		}
	}
	getError := func(_ *data.Table, err error) error { return err }
	for expected, err := range map[string]error{
		`row 2: column "Price": negative cents`: getError(data.FromStructs([]row{{1}, {-1}})),
		"row 2 is a nil":                        getError(data.FromStructs([]*row{{}, nil})),
		"got int":                               getError(data.FromStructs([]int{1})),
		"no exported field":                     getError(data.FromStructs([]struct{}{{}})),
		"type []int is not": getError(data.FromStructs(make([]struct {
			List []int `mmp:"list"`
		}, 1))),
	} {
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v, expected %q", err, expected)
		}
	}
}
