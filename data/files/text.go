package files

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mmp/mmp/data"
)

// readText reads delimited text.
func (fr *fileReader) readText(s *source) error {
	decoder := transform.Transformer(transform.Nop)
	if fr.Encoding != "" {
		named, err := htmlindex.Get(fr.Encoding)
		if err != nil {
			return fmt.Errorf("files.Options.Encoding: no encoding %q; use a name such as windows-1252, shift_jis or utf-16le", fr.Encoding)
		}
		if named != unicode.UTF8 {
			decoder = named.NewDecoder()
		}
	}
	// BOMOverride waits for three bytes, and a pipe's first line may be shorter.
	if first, _ := s.Peek(1); first[0] >= 0xef {
		decoder = unicode.BOMOverride(decoder)
	}
	text := &lineReader{reader: fr, text: s, line: 1}
	if decoder != transform.Nop {
		text.text = transform.NewReader(s, decoder)
	}
	sample, d, err := fr.sample(text, s)
	if err != nil {
		return err
	}
	fr.warnAboutDialect(d)
	rows := fr.collect(data.Layout{Lines: true, Names: d.names, Types: d.types, Columns: d.width, Decimal: d.decimal})
	bad := fr.trackBadLines(rows, d)
	d.rows = nil // releases the sample's cells
	followsPipe := fr.streams && s.size < 0
	if followsPipe {
		s.raw.beforeRead = rows.flush
	}
	records := newRecordReader(bufio.NewReaderSize(io.MultiReader(bytes.NewReader(sample), text), bufferBytes), d.separator)
	rowFilter := bad.getRowFilter()
	lastLine, lastStart, blank := 0, "", 0
	var warnOnce sync.Once
	var emptyLines []int // of the rows of empty cells that are kept if another row follows
	for {
		text.inRow = 0
		cells, line, err := records.readRecord()
		line += d.skipped
		if err == nil && cells != nil && line > d.header {
			err = bad.checkCells(cells)
		}
		cause, isBadLine := err.(lineError)
		if cells != nil || isBadLine {
			for _, emptyLine := range emptyLines {
				if err := rows.add(emptyLine, make([]string, d.width)); err != nil {
					return bad.finish(err)
				}
				lastLine, lastStart = emptyLine, ""
			}
			emptyLines = nil
		}
		switch {
		case err == io.EOF && totalPattern.MatchString(lastStart):
			fr.warnf("line %d starts with %q, but is read as a row like any other; remove it if it is a sum", lastLine, lastStart)
			fallthrough
		case err == io.EOF:
			return bad.finish(nil)
		case isBadLine && line <= d.header:
			// A title may be in any encoding, but a line with an unclosed quote may be the true header.
			if line == d.header || cause != errInvalidUTF8 {
				return &Error{fr.name, line, cause}
			}
			continue
		case isBadLine:
			// A pipe may never end, so its first bad line is reported at once.
			if err := bad.add(line, cause); err != nil || followsPipe && !fr.SkipBadLines {
				return bad.finish(err)
			}
			lastLine, lastStart = line, ""
			continue
		case err != nil:
			return bad.finish(err)
		case line <= d.header:
			continue
		case cells == nil && fr.KeepEmptyRows && len(records.cells) >= max(d.width, 2): // one empty cell is a blank line
			emptyLines = append(emptyLines, line)
			continue
		case cells == nil:
			blank = line
			continue
		}
		// An empty row among others may be one whose values are all missing. With one column it is
		// an empty line, which readRecord skips.
		if d.width == 1 && lastLine > 0 && line > lastLine+1+strings.Count(lastStart, "\n") {
			blank = line - 1
		}
		if blank > 0 {
			warnOnce.Do(func() {
				fr.warnf("line %d is empty, and is not counted as a row; write NA in it to make it one", blank)
			})
		}
		lastLine, lastStart = line, cells[0]
		// Regular rows that directly follow an accepted one need none of the checks above.
		for err = rows.add(line, cells[:d.width]); err == nil; {
			block, spans := records.readRegularRows(d.width, rows.countFreeRows(max(chunkCells/d.width, minChunkRows)), rowFilter)
			if len(spans) == 0 {
				break
			}
			firstCell := spans[len(spans)-d.width]
			lastLine, lastStart = d.skipped+records.line, string(block[firstCell.Start:firstCell.End])
			err = rows.addRows(lastLine+1-len(spans)/d.width, block, spans)
		}
		if err != nil {
			return bad.finish(err)
		}
	}
}

var totalPattern = regexp.MustCompile(`^(?i:(grand )?totals?|sum):?$`)

// matchesWidth reports whether a row has a cell for each column, and only empty cells beyond.
func (d *dialect) matchesWidth(cells []string) bool {
	return len(cells) >= d.width && countNonEmptyCells(cells[d.width:]) == 0
}

func (d *dialect) describeWidthMismatch(cellCount int) lineError {
	advice := "quote any cell that contains the separator"
	if cellCount < d.width {
		advice = "complete the line or remove it"
	}
	reference := "a row"
	if d.header > 0 && !d.hasRowNames {
		reference = fmt.Sprintf("the header on line %d", d.header)
	}
	if d.isUncertain {
		advice += ", or set files.Options.Skip or files.Options.Separator if the header is misread"
	}
	return lineError(fmt.Sprintf("%s has %d cells, but this line has %d; %s", reference, d.width, cellCount, advice))
}

func countNonEmptyCells(cells []string) int {
	n := 0
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}

// A lineReader ends every line of decoded text in LF, and limits the length of a row.
type lineReader struct {
	reader *fileReader
	text   io.Reader
	line   int
	inRow  int // bytes read since the caller last reset it

	afterCR bool
	err     error
}

func (r *lineReader) Read(p []byte) (n int, err error) {
	for n == 0 && r.err == nil {
		n, r.err = r.text.Read(p)
		r.inRow += n
		if r.afterCR || bytes.IndexByte(p[:n], '\r') >= 0 {
			n = r.normalizeLineEnds(p[:n])
		}
		r.line += bytes.Count(p[:n], []byte("\n"))
		if r.inRow > MaxRowBytes {
			r.err = r.reader.errorAt(r.line, "a row has more than %d bytes, which is the limit; check for an unclosed quote", MaxRowBytes)
		}
	}
	if n > 0 {
		return n, nil
	}
	return 0, r.err
}

// normalizeLineEnds replaces CRLF and CR by LF in p, and returns its new length.
func (r *lineReader) normalizeLineEnds(p []byte) (n int) {
	for rest := p; len(rest) > 0; {
		if r.afterCR && rest[0] == '\n' {
			rest = rest[1:]
		}
		var line []byte
		line, rest, r.afterCR = bytes.Cut(rest, []byte("\r"))
		if n += copy(p[n:], line); r.afterCR {
			p[n] = '\n'
			n++
		}
	}
	return n
}
