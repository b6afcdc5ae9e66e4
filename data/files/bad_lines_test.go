package files

import (
	"fmt"
	"strings"
	"testing"
)

// makeSerialLog returns a header and rowCount rows, with the given lines replaced.
func makeSerialLog(rowCount int, replacements map[int]string) string {
	var text strings.Builder
	text.WriteString("volts,amps,state\n")
	for line := 2; line < rowCount+2; line++ {
		row, ok := replacements[line]
		if !ok {
			row = fmt.Sprintf("%d.5,%d,on", line, line%7)
		}
		text.WriteString(row + "\n")
	}
	return text.String()
}

var corruptRows = map[int]string{
	5: "1.51.7,2,on", 9: "1.5,2,on2.5,3,on", 20: `1.5,"2,on`, 21: "1.5,2,o\xffn", 40: "1.5,inf,on", 41: "volts,amps,state", 101: "1.",
}

func TestOneErrorListsAllBadLines(t *testing.T) {
	path := saved(t, makeSerialLog(100, corruptRows))
	_, err := Read(path, Options{})
	assertError(t, err, "t.csv:9: the header on line 1 has 3 cells, but this line has 5")
	assertError(t, err, "files.Options.SkipBadLines skips the 7 bad lines: 5, 9, 20, 21, 40, 41, 101")

	rowCount := 0
	for table, err := range Stream(path, Options{}) {
		if err != nil {
			assertError(t, err, "6 bad lines: 9, 20, 21, 40, 41, 101") // the caller has received line 5
			break
		}
		rowCount += table.Rows()
	}
	assertPrintsAs(t, "rows before line 9", rowCount, "7")

	_, err = meaning(saved(t, makeSerialLog(100, map[int]string{7: "1,2-3,on", 30: "x,1,on", 50: "1,none,on"})), Options{Missing: []string{"none"}})
	assertError(t, err, "2 bad lines: 7, 30")

	_, err = Read(saved(t, "a,b\n"+strings.Repeat("1,2\n3,4\n5\n", 1000)), Options{})
	assertError(t, err, ", 148, 151 and 950 more")
}

func TestSkipBadLines(t *testing.T) {
	path := saved(t, makeSerialLog(100, corruptRows))
	for expected, options := range map[string]Options{
		"[5 9 20 21 40 41 101]": {},
		"[5 9 20 21 41 101]":    {Missing: []string{"inf"}},
		"[9 20 21 40 41 101]":   {NumericColumns: []string{"AMPS"}},
		"[9 20 21 101]":         {TextColumns: []string{"volts", "amps"}},
	} {
		var skipped []int
		var lastWarning string
		options.SkipBadLines = true
		options.OnSkippedLine = func(line int) { skipped = append(skipped, line) }
		options.Note = func(warning string) { lastWarning = warning }
		table := must(Read(path, options))
		assertPrintsAs(t, "skipped lines", skipped, expected)
		if table.Rows() != 100-len(skipped) || !strings.HasSuffix(lastWarning, ", 101") {
			t.Errorf("%s: %d rows, last warning %q", expected, table.Rows(), lastWarning)
		}

		rowCount, skippedCount := 0, 0
		options.OnSkippedLine = func(line int) {
			if skippedCount++; line != 1+rowCount+skippedCount {
				t.Errorf("line %d is reported after %d rows", line, rowCount)
			}
		}
		for table, err := range Stream(path, options) {
			rowCount += must(table, err).Rows()
		}
		assertPrintsAs(t, "streamed rows", rowCount, fmt.Sprint(table.Rows()))
	}
}

func TestSkipBadLinesKeepsValidRows(t *testing.T) {
	for _, c := range []struct {
		name, content string
		options       Options
		rowCount      int
	}{
		{"partial first line", "5,on\n1,2,on\n3,4,on\n5,6,on\n", Options{NoHeader: true}, 3},
		{"labels among numbers", "n,y\n" + strings.Repeat("0,a\n1,b\n3+,c\n", 10), Options{}, 30},
		{"ambiguous decimal mark", "a;b\n1.234;1\n2;2\n3;3\n", Options{}, 3},
		{"unclosed quote in a large file", makeSerialLog(200_000, map[int]string{3: `"1,2,on`}), Options{}, 199_999},
	} {
		c.options.SkipBadLines = true
		assertPrintsAs(t, c.name, must(Read(saved(t, c.content), c.options)).Rows(), fmt.Sprint(c.rowCount))
	}
}

// The pipe stays open, so a stream that read on to list more lines would hang this test.
func TestPipeReportsItsFirstBadLine(t *testing.T) {
	piped(t).WriteString("a,b\n1,2\n3,4\n5\n")
	var lastErr error
	for _, lastErr = range Stream("-", Options{}) {
	}
	assertError(t, lastErr, "standard input:4: ")
}
