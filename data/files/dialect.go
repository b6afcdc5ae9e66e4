package files

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mmp/mmp/data"
)

// A dialect is how one file of text is laid out.
type dialect struct {
	skipped     int // lines before the sample
	separator   rune
	header      int // its line, or 0
	titles      int // rows above it that are not empty
	names       []string
	width       int
	decimal     data.Decimal
	types       []data.ColumnType
	rows        []record // of values, in the sample
	hasRowNames bool     // the header omits the first column
	isUncertain bool     // the sample does not fit well
}

// How much text is looked at to find a dialect.
const (
	sampleBytes     = 256 << 10
	sampleReadBytes = 4 << 10
	sampleLines     = 32
	maxTitleCount   = 20
)

// sample reads the first lines, and returns their text, less any skipped lines, and their dialect.
// From a stream's pipe it takes what has arrived, once that includes a row of values.
func (fr *fileReader) sample(text *lineReader, s *source) ([]byte, *dialect, error) {
	var sample []byte
	skipped, separator := 0, fr.Separator
	for {
		sample = slices.Grow(sample, sampleReadBytes)
		n, err := text.Read(sample[len(sample):][:sampleReadBytes])
		if sample = sample[:len(sample)+n]; err != nil && err != io.EOF {
			return nil, nil, err
		}
		if bytes.Count(sample[:min(len(sample), 8)], []byte{0}) > 1 {
			return nil, nil, errors.New(`this is not a table in any known format; if it is UTF-16 text, set files.Options.Encoding to "utf-16le" or "utf-16be"`)
		}
		if err == nil && bytes.IndexByte(sample[len(sample)-n:], '\n') < 0 {
			continue
		}
		for skipped <= fr.Skip {
			line, rest, isComplete := bytes.Cut(sample, []byte("\n"))
			named, isSep := sepLine(string(line))
			if !isComplete || skipped == fr.Skip && !isSep {
				break
			}
			sample, skipped, separator = rest, skipped+1, cmp.Or(separator, named)
			text.inRow = len(sample)
		}
		lines := sample[:bytes.LastIndexByte(sample, '\n')+1]
		if err == io.EOF && skipped >= fr.Skip {
			lines = sample
		}
		last := err == io.EOF || len(lines) >= sampleBytes && text.line > sampleLines || len(lines) >= MaxRowBytes/4
		if last || fr.streams && s.wouldWait() {
			d, err := fr.findDialect(lines, skipped, separator)
			if last || err == nil && len(d.rows) > 0 && !d.isUncertain {
				return sample, d, err
			}
		}
	}
}

// sepLine reads the line with which a file tells Excel its separator.
func sepLine(line string) (separator rune, ok bool) {
	rest, ok := strings.CutPrefix(strings.ToLower(strings.Trim(line, `" `)), "sep=")
	separator, size := utf8.DecodeRuneInString(rest)
	if !ok || size == 0 || strings.Trim(rest[size:], ",;") != "" {
		return 0, false
	}
	return separator, true
}

type record struct {
	line            int
	cells           []string
	startsWithQuote bool
}

// extent returns the number of cells up to the last one that is filled.
func (r record) extent() int {
	n := len(r.cells)
	for n > 1 && r.cells[n-1] == "" {
		n--
	}
	return n
}

func (r record) numbers() int {
	n := 0
	for _, cell := range r.cells {
		if _, ok := data.DecimalUnknown.Parse(cell); ok {
			n++
		}
	}
	return n
}

func (fr *fileReader) findDialect(sample []byte, skipped int, separator rune) (*dialect, error) {
	s := fr.chooseSplit(sample, separator)
	if len(s.records) == 0 {
		if s.unclosedCount == 0 {
			return nil, errNoRows
		}
		return nil, &Error{fr.name, skipped + s.firstUnclosed, errUnclosedQuote}
	}
	d := &dialect{skipped: skipped, separator: s.separator, names: fr.Columns, isUncertain: s.fit <= 0.5}
	rows := s.records
	if fr.NoHeader || fr.Columns != nil {
		// A capture of a serial port may start in the middle of a line.
		reference := rows[0]
		if len(rows) > 2 && !d.isUncertain {
			reference = rows[slices.IndexFunc(rows, func(r record) bool { return len(r.cells) == s.width })]
		}
		d.width = max(usedWidth(rows, len(reference.cells)), 1)
		if fr.Columns != nil && (len(fr.Columns) < d.width || len(fr.Columns) > len(reference.cells)) {
			return nil, fr.errorAt(skipped+reference.line, "%d cells, but files.Options.Columns gives %d names", d.width, len(fr.Columns))
		}
		d.width = max(d.width, len(fr.Columns))
	} else {
		d.titles = findHeader(rows, usedWidth(rows, s.width))
		header := rows[d.titles]
		if d.hasRowNames = s.hasRowNames(header, rows[d.titles+1:]); d.hasRowNames {
			header.cells = slices.Insert(header.cells, 0, "")
		}
		d.header, d.width = skipped+header.line, usedWidth(rows[d.titles:], len(header.cells))
		d.names, rows = header.cells[:d.width], rows[d.titles+1:]
		d.isUncertain = d.isUncertain || len(header.cells) != s.width
		if d.names[0] == "" { // as pandas writes its index, and R its row names
			d.types = make([]data.ColumnType, d.width)
			d.types[0].IsIndex = true
		}
		for i, name := range d.names {
			if name == "" {
				d.names[i] = fmt.Sprintf("Unnamed: %d", i) // as pandas has it
			}
		}
	}
	if d.width > data.MaxColumns {
		return nil, fmt.Errorf("%d columns, and the limit is %d", d.width, data.MaxColumns)
	}
	d.rows = rows
	switch fr.Decimal {
	case 0:
		d.decimal = findDecimal(rows, s.separator)
	case '.':
		d.decimal = data.DecimalPoint
	case ',':
		d.decimal = data.DecimalComma
	default:
		return nil, fmt.Errorf("files.Options.Decimal must be a point or a comma, got %q", fr.Decimal)
	}
	return d, nil
}

// hasRowNames reports whether the rows start with a name that has no cell in header, as R's
// write.table writes them: distinct, not fractions, and quoted unless white space separates cells.
func (s *split) hasRowNames(header record, rows []record) bool {
	if len(header.cells) != s.width-1 || usedWidth(rows, s.width) != s.width {
		return false
	}
	seen := make(map[string]bool, len(rows))
	for _, r := range rows {
		if len(r.cells) != s.width {
			continue
		}
		name := r.cells[0]
		x, isNumber := data.DecimalPoint.Parse(name)
		if seen[name] || !r.startsWithQuote && (!unicode.IsSpace(s.separator) || isNumber && x != math.Trunc(x)) {
			return false
		}
		seen[name] = true
	}
	return true
}

// usedWidth returns width, less any last columns that are empty in every record.
func usedWidth(records []record, width int) int {
	used := 0
	for _, r := range records {
		used = max(used, r.extent())
	}
	return min(used, width)
}

// findHeader returns the index of the first record that names most of the columns, unless it is
// short and is followed by a gap or by a fuller row of names.
func findHeader(records []record, width int) int {
	for i, r := range records[:min(len(records), maxTitleCount+1)] {
		if r.extent() >= width && (countNonEmptyCells(r.cells)*2 > width || width == 2) {
			return i
		}
		if countNonEmptyCells(r.cells)*2 > width && i+1 < len(records) {
			next := records[i+1]
			if next.line == r.line+1 && next.extent() >= width && next.numbers() > 0 {
				return i
			}
		}
	}
	return 0
}

// findDecimal lets each cell that is a number with one mark only vote for it. With no votes, a
// point is assumed where nothing suggests a comma.
func findDecimal(rows []record, separator rune) data.Decimal {
	points, commas, suspect := 0, 0, separator == ';'
	for _, r := range rows {
		for _, cell := range r.cells {
			if !strings.Contains(cell, ".") && !strings.Contains(cell, ",") {
				continue
			}
			x, asPoint := data.DecimalPoint.Parse(cell)
			y, asComma := data.DecimalComma.Parse(cell)
			switch {
			case asPoint && asComma:
				suspect = suspect || x != y && strings.Contains(cell, ",")
			case asPoint:
				points++
			case asComma && (separator != ',' || strings.Contains(cell, ",")): // not 192.168.100.200
				commas++
			}
		}
	}
	switch {
	case commas > points:
		return data.DecimalComma
	case points > 0 || !suspect:
		return data.DecimalPoint
	}
	return data.DecimalUnknown
}

func (fr *fileReader) warnAboutDialect(d *dialect) {
	if d.titles > 0 {
		fr.warnf("the header is on line %d; the lines above it are skipped", d.header)
	}
	if d.hasRowNames {
		fr.warnf("the header has one cell fewer than the rows, so the first column is read as row names")
	}
	if d.decimal == data.DecimalComma && fr.Decimal == 0 {
		fr.warnf("numbers have decimal commas")
	}
}
