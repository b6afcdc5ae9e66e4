package files

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
)

func parquetFile[T any](rows ...T) string {
	var b bytes.Buffer
	if err := parquet.Write(&b, rows, parquet.MaxRowsPerRowGroup(2), parquet.Compression(&parquet.Snappy)); err != nil {
		panic(err)
	}
	return b.String()
}

func cleanParquet() string {
	type row struct {
		Town  string   `parquet:"town,dict"`
		Size  *float32 `parquet:"size"`
		Price int64    `parquet:"price"`
	}
	return parquetFile(row{"Köln", new(float32(1.5)), 1200}, row{"San José", nil, 3400}, row{"Köln", new(float32(2.25)), 560})
}

func TestParquetEqualsCSV(t *testing.T) {
	expected := must(meaning(saved(t, clean), Options{}))
	for _, content := range []string{cleanParquet(), gzipped(cleanParquet())} {
		if got, err := meaning(saved(t, content), Options{}); got != expected {
			t.Errorf("got %s, %v", got, err)
		}
	}
}

func TestParquetTypes(t *testing.T) {
	type point struct{ X float32 }
	type row struct {
		Flag  bool
		List  []int32
		Big   uint64
		Cents int64     `parquet:",decimal(2:18)"`
		Day   int32     `parquet:",date"`
		Time  time.Time `parquet:",timestamp(microsecond)"`
		Point point
	}
	var warnings string
	path := saved(t, parquetFile(row{true, []int32{1, 2}, 1<<64 - 1, -1250, 19724, time.Unix(86400, 5e8), point{39.1}}))
	table := must(Read(path, Options{Note: func(warning string) { warnings += warning }}))
	expected := [][]string{{"true", "18446744073709551615", "-12.50", "2024-01-02", "1970-01-02 00:00:00.5", "39.1"}}
	if got := cells(table); !reflect.DeepEqual(got, expected) || table.Names()[5] != "Point.X" || !strings.Contains(warnings, `"List" is dropped`) {
		t.Errorf("got %q as %q, and warnings %q", got, table.Names(), warnings)
	}
}

func TestCorruptParquet(t *testing.T) {
	good := cleanParquet()
	_, err := Read(saved(t, good[:len(good)-1]), Options{})
	assertError(t, err, "the Parquet file is corrupt")

	// Not every byte is under a checksum, so some of these are read. None may panic.
	path, refused := saved(t, ""), 0
	for i := range len(good) {
		corrupt := []byte(good)
		corrupt[i] ^= 0xff
		if err := os.WriteFile(path, corrupt, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path, Options{}); err != nil {
			assertError(t, err, path)
			refused++
		}
	}
	if refused < len(good)/2 {
		t.Errorf("%d of %d are refused", refused, len(good))
	}
}

func TestFilesFromPython(t *testing.T) {
	python := os.Getenv("MMP_PYTHON")
	if python == "" {
		t.Skip("set MMP_PYTHON to a Python with pandas and pyarrow")
	}
	const script = `
import datetime, decimal, numpy, pandas
t = pandas.DataFrame({
    "town": pandas.Categorical(["Köln", None]), "size": [1.5, None], "ok": [True, False],
    "cost": [decimal.Decimal("-12.50"), None], "day": [datetime.date(2024, 1, 2), None],
    "at": pandas.to_datetime(["2024-01-02 03:04:05", None])})
t["berlin"] = t["at"].dt.tz_localize("Europe/Berlin")
t["fixed"] = t["at"].dt.tz_localize(datetime.timezone(datetime.timedelta(hours=-7.5)))
t["none"] = None
t.to_parquet("t.parquet")
t.to_parquet("spark.parquet", compression="zstd", use_deprecated_int96_timestamps=True)
numpy.save("x.npy", numpy.asfortranarray([[1.5, 2], [3, numpy.nan]]))
numpy.save("y.npy", numpy.array(["Köln", "x"]))
`
	command := exec.Command(python, "-c", script)
	command.Dir = t.TempDir()
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	in := func(name string) string { return filepath.Join(command.Dir, name) }
	expected := [][]string{{"Köln", "1.5", "true", "-12.50", "2024-01-02", "2024-01-02 03:04:05", "2024-01-02 03:04:05+01:00", "2024-01-02 03:04:05-07:30", ""}, {"", "", "false", "", "", "", "", "", ""}}
	for _, name := range []string{"t.parquet", "spark.parquet"} {
		if got := cells(must(Read(in(name), Options{}))); !reflect.DeepEqual(got, expected) {
			t.Errorf("%s: got %q", name, got)
		}
	}
	expected = [][]string{{"1.5", "2", "Köln"}, {"3", "", "x"}}
	if got := cells(must(Read(in("x.npy"), Options{Labels: in("y.npy")}))); !reflect.DeepEqual(got, expected) {
		t.Errorf("got %q", got)
	}
}

// A column of long cells fills its part of a batch before the others have filled theirs.
func TestParquetColumnsStayAligned(t *testing.T) {
	type row struct {
		ID   int64
		Text string `parquet:",dict"`
	}
	rows := make([]row, 12)
	for i := range rows {
		rows[i] = row{int64(i), strings.Repeat("a", MaxCellBytes-10+i)}
	}
	var content bytes.Buffer
	if err := parquet.Write(&content, rows); err != nil {
		t.Fatal(err)
	}
	rowCount := 0
	for table, err := range Stream(saved(t, content.String()), Options{}) {
		if err != nil {
			assertError(t, err, ":12: cell 2 has 1048577 bytes")
			break
		}
		for _, cells := range cells(table) {
			if cells[0] != strconv.Itoa(rowCount) || cells[1] != rows[rowCount].Text {
				t.Fatalf("row %d has the ID %s and %d bytes", rowCount, cells[0], len(cells[1]))
			}
			rowCount++
		}
	}
	if rowCount != 11 {
		t.Errorf("%d rows before the error, expected 11", rowCount)
	}
}
