package files

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mmp/mmp/data"
)

// compareWithReadRecord checks that reading regular rows in bulk changes no cell, line or error. It
// returns the number of rows that were read in bulk.
func compareWithReadRecord(t *testing.T, text string, separator rune, width int) (regularCount int) {
	reference, records := newRecordReader(strings.NewReader(text), separator), newRecordReader(strings.NewReader(text), separator)
	for {
		expected, expectedLine, expectedErr := reference.readRecord()
		actual, line, err := records.readRecord()
		if err != expectedErr || line != expectedLine || !slices.Equal(actual, expected) {
			t.Fatalf("%q: got %q at line %d, %v; expected %q at line %d, %v", text, actual, line, err, expected, expectedLine, expectedErr)
		}
		if err == io.EOF {
			return regularCount
		}
		block, spans := records.readRegularRows(width, 3, nil)
		for row := range slices.Chunk(spans, width) {
			regularCount++
			previousLine := reference.line
			actual = records.convertToCells(block, 0, row)
			expected, expectedLine, err = reference.readRecord()
			if err != nil || expectedLine != previousLine+1 || !(&dialect{width: width}).matchesWidth(expected) || !slices.Equal(actual, expected[:width]) {
				t.Fatalf("%q: got the regular row %q; expected %q at line %d, %v", text, actual, expected, expectedLine, err)
			}
		}
	}
}

func TestRegularRowsMatchReadRecord(t *testing.T) {
	pieces := []string{"1.5", "a b", "", `"q"`, `"x,y; z"`, "é", " ", strings.Repeat("w", 61), `""`, `"`, "\t", "\u00a0", "\x00", "\xff", "\n", ","}
	random, regularCount := rand.New(rand.NewPCG(1, 2)), 0
	for range 1000 {
		separator, width := []rune(",; \t")[random.IntN(4)], 1+random.IntN(4)
		var text strings.Builder
		for cell := range 20 * width {
			for range 1 + random.IntN(5)/4 {
				text.WriteString(pieces[random.IntN(1+random.IntN(len(pieces)))])
			}
			if (cell+1)%width == 0 {
				text.WriteByte('\n')
			} else {
				text.WriteRune(separator)
			}
		}
		regularCount += compareWithReadRecord(t, text.String(), separator, width)
	}
	if regularCount < 4000 {
		t.Errorf("only %d rows were regular", regularCount)
	}
}

// FuzzRegularRows extends the comparison of FuzzRecordReader with encoding/csv to regular rows.
func FuzzRegularRows(f *testing.F) {
	f.Add("a,b\n1, \"x,y\"\n é ,,\n\"\",\"a\"\"\"\n", byte(','), byte(1))
	f.Add("a b\n  1  \"x y\" \n\t2 3\n", byte(' '), byte(1))
	f.Fuzz(func(t *testing.T, text string, separator, width byte) {
		compareWithReadRecord(t, text, rune(separator), 1+int(width%8))
	})
}

// Each row starts with the number of its line, and the text is several times the size of a buffer.
func TestLinesAreCountedAcrossRegularRows(t *testing.T) {
	var text strings.Builder
	text.WriteString("line,note\r\n")
	random, expectedCount := rand.New(rand.NewPCG(1, 2)), 0
	var expectedSkipped []int
	for line := 2; text.Len() < 3*bufferBytes; line++ {
		switch random.IntN(500) {
		case 0:
			fmt.Fprintf(&text, "%d,\"a\r\n1,b\r\nc\"\r\n", line)
			line, expectedCount = line+2, expectedCount+1
		case 1:
			text.WriteString("12x,corrupt\r\n")
			expectedSkipped = append(expectedSkipped, line)
		case 2:
			text.WriteString("\r\n")
		default:
			fmt.Fprintf(&text, "%d,regular\r\n", line)
			expectedCount++
		}
	}
	path, rowCount := saved(t, text.String()), 0
	var skipped []int
	options := Options{SkipBadLines: true, OnSkippedLine: func(line int) { skipped = append(skipped, line) }}
	checkLines := func(table *data.Table) {
		column := table.Columns()[0]
		for row := range table.Rows() {
			if _, line := table.Locate(row); strconv.Itoa(line) != column.Text(row) {
				t.Fatalf("the row of line %s is located at line %d", column.Text(row), line)
			}
		}
		rowCount += table.Rows()
	}
	checkLines(must(Read(path, options)))
	for table, err := range Stream(path, options) {
		checkLines(must(table, err))
	}
	if rowCount != 2*expectedCount || !slices.Equal(skipped, slices.Repeat(expectedSkipped, 2)) {
		t.Errorf("%d rows in two passes, expected %d; skipped %v, expected %v twice", rowCount, 2*expectedCount, skipped, expectedSkipped)
	}
}
