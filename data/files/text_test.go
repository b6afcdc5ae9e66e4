package files

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/mmp/mmp/data"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func saved(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "t.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func gzipped(content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	w.Write([]byte(content))
	w.Close()
	return b.String()
}

func assertError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v, expected one line with %q", err, part)
	}
}

// cells returns a table's rows as text.
func cells(t *data.Table) (rows [][]string) {
	columns := t.Columns()
	for row := range t.Rows() {
		rows = append(rows, nil)
		for _, c := range columns {
			rows[row] = append(rows[row], c.Text(row))
		}
	}
	return rows
}

// meaning returns what training sees of a file: its schema, and the raw rows as a stream gives them.
func meaning(path string, options Options) (string, error) {
	t, err := Read(path, options)
	if err != nil {
		return "", err
	}
	schema, _, err := data.Infer(t, data.InferOptions{})
	if err != nil {
		return "", err
	}
	fields := slices.Clone(schema.Fields)
	for i := range fields {
		fields[i].Source = "" // differs between formats
	}
	text := fmt.Sprintf("%+v", fields)
	for t, err := range Stream(path, options) {
		if err != nil {
			return "", err
		}
		rows, err := schema.Bind(t)
		if err != nil {
			return "", err
		}
		raw := make([]float64, len(schema.Fields))
		for row := range rows.Len() {
			rows.Raw(raw, row)
			text += fmt.Sprintln(raw)
		}
	}
	return text, nil
}

const clean = "town,size,price\nKöln,1.5,1200\nSan José,,3400\nKöln,2.25,560\n"

func TestFilesAsPeopleSaveThem(t *testing.T) {
	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	body := strings.TrimPrefix(clean, "town,size,price\n")
	german := replaced(",", ";", ".", ",", "1200", "1.200", "3400", "3.400")
	type file struct {
		content string
		options Options
	}
	variants := map[string]file{
		"no header":  {body, Options{Columns: []string{"town", "size", "price"}}},
		"code page":  {must(charmap.Windows1252.NewEncoder().String(clean)), Options{Encoding: "windows-1252"}},
		"bare UTF16": {must(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(clean)), Options{Encoding: "utf-16be"}},
		"skip":       {"a,b,c\n\n" + clean, Options{Skip: 2}},
		"sentinel":   {replaced(",,", ",-999.0,"), Options{Missing: []string{"-999"}}},
		"spaces":     {replaced(",,", " NA ", ",", "  ", "San José", `"San José"`), Options{Separator: ' '}},
	}
	for name, content := range map[string]string{
		"gzip":            gzipped(clean),
		"semicolons":      replaced(",", ";"),
		"tabs":            replaced(",", "\t"),
		"bars":            replaced(",", "|"),
		"sep line":        "sep=~\r\n" + replaced(",", "~"),
		"BOM":             "\ufeff" + clean,
		"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replaced(",", "\t"))),
		"CRLF":            replaced("\n", "\r\n"),
		"CR":              replaced("\n", "\r"),
		"no last newline": strings.TrimSpace(clean),
		"padding":         replaced(",", " , ", "\n", "\u00a0\n"),
		"padded quotes":   replaced("Köln,", ` "Köln" , `),
		"title":           "Sales\n\n" + clean,
		"padded title":    "Sales,,\n,,\n" + clean,
		"export details":  "Exported,today\nBy,me\n\n" + clean,
		"comment":         "# prices; sizes\n" + clean,
		"empty rows":      replaced("00\n", "00\n\n,,\n  \n"),
		"empty columns":   replaced("\n", ",,,,\n"),
		"rows end in one": "town,size,price\n" + strings.ReplaceAll(body, "\n", ",\n"),
		"index":           "," + replaced("\nKöln,1", "\n0,Köln,1", "\nSan", "\n1,San", "\nKöln,2", "\n2,Köln,2"),
		"R row names":     replaced("\nKöln,1", "\n\"1\",Köln,1", "\nSan", "\n\"2\",San", "\nKöln,2", "\n\"3\",Köln,2", "town", `"",town`),
		"German":          german,
		"German tabs":     strings.ReplaceAll(german, ";", "\t"),
		"quoted commas":   replaced("1.5", `"1,5"`, "2.25", `"2,25"`),
		"thousands":       replaced("1200", `"1,200"`, "3400", `"3,400.00"`),
		"NA":              replaced(",,", ",NA,"),
		"NaN":             replaced(",,", ",NaN,"),
		"null":            replaced(",,", ",null,"),
		"question mark":   replaced(",,", ", ?,"),
		"Excel's N/A":     replaced(",,", ",#N/A,"),
	} {
		variants[name] = file{content: content}
	}
	expected := must(meaning(saved(t, clean), Options{}))
	if !strings.HasSuffix(expected, "[0 1.5 1200]\n[1 NaN 3400]\n[0 2.25 560]\n") {
		t.Fatalf("the clean file gives %s", expected)
	}
	for name, f := range variants {
		if got, err := meaning(saved(t, f.content), f.options); got != expected {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestCells(t *testing.T) {
	for _, c := range []struct {
		content  string
		options  Options
		expected [][]string // names first
	}{
		{"a,b\n\"x,\r\ny\",\"5\"\" disk\"\n", Options{}, [][]string{{"a", "b"}, {"x,\ny", `5" disk`}}},
		{"a\n1\n\"\"\n\n \n2\n", Options{}, [][]string{{"a"}, {"1"}, {""}, {"2"}}},
		{"a\tb\tc\n\t\t1\n", Options{}, [][]string{{"a", "b", "c"}, {"", "", "1"}}},
		{"a,b\nx;y;z,1\nx;y;z,2\n", Options{}, [][]string{{"a", "b"}, {"x;y;z", "1"}, {"x;y;z", "2"}}},
		{"size, m;n\n1,5;2\n", Options{}, [][]string{{"size, m", "n"}, {"1,5", "2"}}},
		{"1,5;2,5\n3,5;4,5\n", Options{NoHeader: true}, [][]string{{"x0", "x1"}, {"1,5", "2,5"}, {"3,5", "4,5"}}},
		{"1,,\n2,3,4\n", Options{NoHeader: true}, [][]string{{"x0", "x1", "x2"}, {"1", "", ""}, {"2", "3", "4"}}},
		{"1,2,\n", Options{Columns: []string{"a", "b", "c"}}, [][]string{{"a", "b", "c"}, {"1", "2", ""}}},
		{",y\n0,a\n", Options{}, [][]string{{"Unnamed: 0", "y"}, {"0", "a"}}},
		{"a,b,\n1,2,3\n", Options{}, [][]string{{"a", "b", "Unnamed: 2"}, {"1", "2", "3"}}},
		{"PAR1,PAR2\n1,2\n", Options{}, [][]string{{"PAR1", "PAR2"}, {"1", "2"}}},
	} {
		table, err := Read(saved(t, c.content), c.options)
		if err != nil {
			t.Errorf("%q: %v", c.content, err)
		} else if got := append([][]string{table.Names()}, cells(table)...); !reflect.DeepEqual(got, c.expected) {
			t.Errorf("%q: got %q", c.content, got)
		}
	}
}

func TestTextErrors(t *testing.T) {
	long := "a,b\n" + strings.Repeat("1,2\n3,4\n", sampleBytes/4)
	end := fmt.Sprintf("t.csv:%d: ", strings.Count(long, "\n")+1)
	packed := gzipped(clean)
	for _, c := range [][2]string{
		{"", "t.csv: the file is empty"},
		{"a,b\n", "t.csv: the table has no rows"},
		{"\n \n", "no rows"},
		{"a,b\n1,2\n3\n4,5\n", "t.csv:3: the header on line 1 has 2 cells, but this line has 1"},
		{"sep=,\na,b\n\"x\ny\",2\n3,4,5\n6,7\n", "t.csv:5: the header on line 2 has 2 cells, but this line has 3"},
		{"a,b\n1,2,3\n4,5,6\n", "t.csv:2: the header on line 1 has 2 cells, but this line has 3"},
		{"a,b\n1,\"x\n2,y\n", "t.csv:2: a quoted cell is not closed"},
		{"a,b\n1,\"5\" disk\"\n", "t.csv:2: a quoted cell is not closed"},
		{"a,b\n1,2\nK\xf6ln,3\n", "t.csv:3: this is not UTF-8 text; set files.Options.Encoding"},
		{"\ufeffa,b\n1,2\nK\xf6ln,3\n", "t.csv:3: this is not UTF-8 text"},
		{"a\x00,\x00b\x00\n\x00", `files.Options.Encoding to "utf-16le"`},
		{"a;b\n1.234;1\n2.345;2\n", `t.csv:2: column "a": "1.234" may have a decimal mark or a thousands separator; set files.Options.Decimal`},
		{"a,b\n\"1,234\",1\n\"2,345\",2\n", "set files.Options.Decimal"},
		{long + "\"1,5\",2\n", end + `column "a": "1,5" is not a number; if that is a decimal comma`},
		{long + "1\n", end + "the header on line 1 has 2 cells"},
		{long + "\xff,1\n", end + "this is not UTF-8"},
		{"PK\x03\x04rest", "save the sheet as CSV"},
		{"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "save the sheet as CSV"},
		{packed[:len(packed)-3], "the gzip file is truncated"},
		{packed[:len(packed)-6] + "xxxxxx", "the gzip file is corrupt"},
		{gzipped("a\n" + strings.Repeat("\n", 16<<20)), "expands more than 500 times"},
		{"a,b\n1," + strings.Repeat("x", MaxCellBytes+1), "t.csv:2: cell 2 has 1048577 bytes"},
		{"a,b\n1,\"" + strings.Repeat("x", MaxRowBytes), "a row has more than"},
		{strings.Repeat("a,", data.MaxColumns) + "a\n", "262145 columns"},
	} {
		_, err := meaning(saved(t, c[0]), Options{})
		assertError(t, err, c[1])
	}
	_, err := Read(filepath.Join(t.TempDir(), "absent.csv"), Options{})
	if assertError(t, err, "absent.csv: "); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v is not ErrNotExist", err)
	}
	for expected, options := range map[string]Options{
		"no encoding":                 {Encoding: "klingon"},
		"files.Options.Labels is for": {Labels: "y"},
		"gives 1 names":               {Columns: []string{"a"}},
		"no rows":                     {Skip: 9},
	} {
		_, err := Read(saved(t, clean), options)
		assertError(t, err, expected)
	}
}

func TestAnEmptyRowAmongOthersGivesAWarning(t *testing.T) {
	for content, expected := range map[string]string{
		"a,b\n1,2\n,\n3,4\n,\n5,6\n": "line 3 is empty",
		"a\n1\n\n2\n":                "line 3 is empty",
		"a,b\n1,2\n\n3,4\n,\n":       "",
		"a\n\"x\ny\"\n2\n\n":         "",
	} {
		var warnings []string
		must(Read(saved(t, content), Options{Note: func(warning string) { warnings = append(warnings, warning) }}))
		if len(warnings) != min(len(expected), 1) || !strings.Contains(strings.Join(warnings, ""), expected) {
			t.Errorf("%q: warnings %q", content, warnings)
		}
	}
}

func TestKeepEmptyRowsKeepsThoseBeforeAnotherRow(t *testing.T) {
	for content, expected := range map[string]string{
		"a,b\n1,2\n,\n3,4\n":                 `[["1" "2"] ["" ""] ["3" "4"]]`,
		"Title,\n,\na,b\n,\n\"\", ,\n1,2\n":  `[["" ""] ["" ""] ["1" "2"]]`,
		"a,b\n1,2\n,\n,\n":                   `[["1" "2"]]`,
		"a,b,c\n1,2,3\n\n  \n,\n4,5,6\n":     `[["1" "2" "3"] ["4" "5" "6"]]`,
		"a\n1\n \n\"\"\n2\n":                 `[["1"] [""] ["2"]]`,
		"a,b\n1,2\n,\nbad\n,\n3,4\n5,6\n,\n": `[["1" "2"] ["" ""] ["skipped"] ["" ""] ["3" "4"] ["5" "6"]]`,
	} {
		var actual [][]string
		options := Options{KeepEmptyRows: true, SkipBadLines: true, OnSkippedLine: func(int) { actual = append(actual, []string{"skipped"}) }}
		for table, err := range Stream(saved(t, content), options) {
			actual = append(actual, cells(must(table, err))...)
		}
		assertPrintsAs(t, content, fmt.Sprintf("%q", actual), expected)
	}
}

func TestDecimalOptionSettlesAmbiguity(t *testing.T) {
	path := saved(t, "a;b\n1.234;1\n2.345;2\n")
	for mark, expected := range map[rune]string{'.': "[1.234 1]", ',': "[1234 1]"} {
		if got, err := meaning(path, Options{Decimal: mark}); !strings.Contains(got, expected) {
			t.Errorf("%c: got %s, %v", mark, got, err)
		}
	}
}

func TestWriter(t *testing.T) {
	var b strings.Builder
	w := NewWriter(&b)
	w.Write("-1", "<=50K", "+1.5e3", "-", "++", "a,b", "\x1b[0m")
	w.Write("=1+1", "@SUM(A1)", "-2+3", "+cmd|x", "\t=1")
	w.Write("")
	w.Terminal = true
	w.Write("\x1b[0m")
	expected := "-1,<=50K,+1.5e3,-,++,\"a,b\",\x1b[0m\n'=1+1,'@SUM(A1),'-2+3,'+cmd|x,'\t=1\n\"\"\n\\x1b[0m\n"
	if err := w.Flush(); err != nil || b.String() != expected {
		t.Errorf("got %q, %v", b.String(), err)
	}
}

// FuzzWriter compares the quoting of cells with that of encoding/csv.
func FuzzWriter(f *testing.F) {
	for _, seed := range []string{"a", "", " a", "\u00a0a", "a,b", `5" pipe`, "a\r\nb", "a\r", `\.`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		if isFormula(cell) {
			t.Skip()
		}
		var actual, expected strings.Builder
		w := NewWriter(&actual)
		w.Write(cell, cell)
		w.Flush()
		csv.NewWriter(&expected).WriteAll([][]string{{cell, cell}})
		if actual.String() != expected.String() {
			t.Errorf("got %q, expected %q", actual.String(), expected.String())
		}
	})
}
