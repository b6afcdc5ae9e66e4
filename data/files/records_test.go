package files

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestSeparatorsAndQuotes(t *testing.T) {
	for _, c := range []struct {
		content  string
		options  Options
		expected string // the names, then the rows
	}{
		{"w\tn\n3\" nail\t1\n4\" nail\t2\n\"Big\" nail\t3\n\"a\tb\"\t4\n", Options{}, `["w" "n"] [["3\" nail" "1"] ["4\" nail" "2"] ["\"Big\" nail" "3"] ["a\tb" "4"]]`},
		{"h,n\n5'9\",1\n", Options{}, `["h" "n"] [["5'9\"" "1"]]`},
		{"x y\n  1.5   2 \n-3 4\n", Options{}, `["x" "y"] [["1.5" "2"] ["-3" "4"]]`},
		{"1.5 2 a\n3 4 b\n", Options{NoHeader: true}, `["x0" "x1" "x2"] [["1.5" "2" "a"] ["3" "4" "b"]]`},
		{"# log\nx y\n1 a\n2 b\n", Options{}, `["x" "y"] [["1" "a"] ["2" "b"]]`},
		{"# run 7\n# x y\n1 2\n", Options{}, `["x" "y"] [["1" "2"]]`},
		{"x y z\n1,5 2,5 a\n3,5 4,5 b\n", Options{}, `["x" "y" "z"] [["1,5" "2,5" "a"] ["3,5" "4,5" "b"]]`},
		{"\"x\" \"y\"\n\"r 1\" 2 \"a, b\"\n\"r 2\" 3 \"\"\n", Options{}, `["Unnamed: 0" "x" "y"] [["r 1" "2" "a, b"] ["r 2" "3" ""]]`},
		{"x\ty\ngene1\t2\t3\ngene2\t4\t5\n", Options{}, `["Unnamed: 0" "x" "y"] [["gene1" "2" "3"] ["gene2" "4" "5"]]`},
		{"\"x\",\"y\"\n\"7\",2,3\n\"3\",4,5\n", Options{}, `["Unnamed: 0" "x" "y"] [["7" "2" "3"] ["3" "4" "5"]]`},

		// One column, whose cells contain spaces.
		{"home town\nNew York\nSan Jose\n", Options{}, `["home town"] [["New York"] ["San Jose"]]`},
		{"term\n36 months\n60 months\n", Options{}, `["term"] [["36 months"] ["60 months"]]`},
		{"net price\n1 234\n12 345\n", Options{}, `["net price"] [["1 234"] ["12 345"]]`},
		{"36 months\n", Options{Columns: []string{"term"}}, `["term"] [["36 months"]]`},
	} {
		table, err := Read(saved(t, c.content), c.options)
		if err != nil {
			t.Errorf("%q: %v", c.content, err)
			continue
		}
		assertPrintsAs(t, c.content, fmt.Sprintf("%q %q", table.Names(), cells(table)), c.expected)
		if hasIndex := listIndexColumns(table) != nil; hasIndex != strings.Contains(c.expected, "Unnamed") {
			t.Errorf("%q: index columns %q", c.content, listIndexColumns(table))
		}
	}

	_, err := Read(saved(t, "x y\n1.5 2 3\n2.5 4 5\n"), Options{})
	assertError(t, err, "the header on line 1 has 2 cells, but this line has 3")
	labels := Options{Labels: saved(t, "class 1\nclass 2\n")}
	assertPrintsAs(t, "labels", cells(must(Read(saved(t, idx(0x08, []int{2}, []uint8{5, 6})), labels))), "[[5 class 1] [6 class 2]]")
}

// FuzzRecordReader checks that any text that encoding/csv accepts gives the same cells and lines.
func FuzzRecordReader(f *testing.F) {
	f.Add("a,\"b\"\"\n\nc\",\n\n, \"\"\n\"\"\n x ,\"y,\"")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") {
			t.Skip()
		}
		reference, records := csv.NewReader(strings.NewReader(text)), newRecordReader(strings.NewReader(text), ',')
		reference.FieldsPerRecord, reference.TrimLeadingSpace = -1, true
		for {
			expected, referenceErr := reference.Read()
			actual, line, err := records.readRecord()
			if referenceErr != nil {
				if referenceErr == io.EOF && err != io.EOF {
					t.Fatalf("got %q, %v after the last row", actual, err)
				}
				return
			}
			for i, cell := range expected {
				expected[i] = strings.TrimSpace(cell)
			}
			expectedLine, _ := reference.FieldPos(0)
			if err != nil || line != expectedLine || countNonEmptyCells(actual)+countNonEmptyCells(expected) > 0 && !slices.Equal(actual, expected) {
				t.Fatalf("got %q at line %d, %v; expected %q at line %d", actual, line, err, expected, expectedLine)
			}
		}
	})
}
