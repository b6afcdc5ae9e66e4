package files

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/mmp/mmp/data"
)

// A split is a sample as one separator cuts it.
type split struct {
	separator rune
	records   []record
	width     int     // the most frequent number of cells
	fit       float64 // the fraction of rows with that many
	// unclosedCount counts the lines with an unclosed quote, and firstUnclosed is the first one.
	unclosedCount, firstUnclosed int
}

func splitSample(sample []byte, separator rune) split {
	s := split{separator: separator}
	for records := newRecordReader(bytes.NewReader(sample), separator); ; {
		cells, line, err := records.readRecord()
		if err == io.EOF {
			break
		}
		if err == errUnclosedQuote {
			s.unclosedCount, s.firstUnclosed = s.unclosedCount+1, cmp.Or(s.firstUnclosed, line)
		}
		if cells != nil {
			s.records = append(s.records, record{line, slices.Clone(cells), records.startsWithQuote})
		}
	}
	if separator == ' ' {
		s.records = removeLeadingComments(s.records)
	}
	widths := map[int]int{}
	for _, r := range s.records {
		// The later of two equal counts wins, as titles come first.
		if widths[len(r.cells)]++; widths[len(r.cells)] >= widths[s.width] {
			s.width = len(r.cells)
		}
	}
	// Titles say nothing against a separator, but a syntax error does.
	first := slices.IndexFunc(s.records, func(r record) bool { return len(r.cells) == s.width })
	rows := float64(len(s.records) + s.unclosedCount)
	if first > 0 && first <= maxTitleCount {
		rows -= 0.9 * float64(first)
	}
	s.fit = float64(widths[s.width]) / max(rows, 1)
	return s
}

// removeLeadingComments removes the first records that start with #, whose words would count as
// cells. If numbers follow the last one, it is the header that numpy.savetxt writes, and only its
// # is removed.
func removeLeadingComments(records []record) []record {
	count := slices.IndexFunc(records, func(r record) bool { return r.cells[0] != "#" })
	if count <= 0 {
		return records
	}
	if last := &records[count-1]; records[count].numbers() > 0 && len(last.cells) == len(records[count].cells)+1 {
		last.cells = last.cells[1:]
		count--
	}
	return records[count:]
}

// chooseSplit cuts the sample with the separator that gives the most even rows of several cells.
func (fr *fileReader) chooseSplit(sample []byte, separator rune) split {
	if separator != 0 {
		return splitSample(sample, separator)
	}
	best := splitSample(sample, ',')
	for _, separator := range "|;\t" {
		if !bytes.ContainsRune(sample, separator) {
			continue
		}
		// In "1,5;2", with no header to tell, the comma is a decimal mark; so a comma loses a tie.
		s := splitSample(sample, separator)
		if s.width > 1 && (best.width <= 1 || s.fit > best.fit || s.fit == best.fit && (s.width >= best.width || s.numbers() > best.numbers())) {
			best = s
		}
	}
	// Cells often contain spaces, so a space is the separator only where the others do not fit.
	if (best.width <= 1 || best.fit < 1) && !fr.expectsOneColumn && len(fr.Columns) != 1 && bytes.ContainsRune(sample, ' ') {
		s := splitSample(sample, ' ')
		if s.isSpaceSeparatedTable(!fr.NoHeader && fr.Columns == nil) && (best.width <= 1 || s.fit > best.fit && s.numbers() > best.numbers()) {
			return s
		}
	}
	return best
}

// numbers returns the fraction of cells that are numbers.
func (s *split) numbers() float64 {
	numbers, all := 0, 0
	for _, r := range s.records {
		numbers, all = numbers+r.numbers(), all+len(r.cells)
	}
	return float64(numbers) / float64(all)
}

// isSpaceSeparatedTable reports whether a split at spaces is a table, and not one column of cells
// such as New York, 36 months or 1 234.
func (s *split) isSpaceSeparatedTable(hasHeader bool) bool {
	if s.width < 2 || s.fit <= 0.5 {
		return false
	}
	rows := s.records
	if hasHeader {
		headerIndex := findHeader(rows, s.width)
		if header := rows[headerIndex]; header.numbers() > 0 && (headerIndex > 0 || len(header.cells) != s.width) {
			return false
		}
		rows = rows[headerIndex+1:]
	}
	evidenceCount := 0
	for _, r := range rows {
		if _, isOneNumber := data.DecimalUnknown.Parse(strings.Join(r.cells, " ")); !isOneNumber && r.numbers() > 0 {
			evidenceCount++
		}
	}
	return evidenceCount*4 > len(rows)
}
