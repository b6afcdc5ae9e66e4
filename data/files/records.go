package files

import (
	"bufio"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mmp/mmp/data"
)

// A lineError is an error in one row of text, after which reading can continue.
type lineError string

func (e lineError) Error() string { return string(e) }

const (
	errUnclosedQuote lineError = "a quoted cell is not closed, or has a quote inside that is not doubled"
	errInvalidUTF8   lineError = "this is not UTF-8 text; set files.Options.Encoding to name its code page, such as windows-1252"
)

// A recordReader splits LF-terminated text into rows of cells, as RFC 4180 does, but without the
// spaces around cells. A quote is special only at the start of a cell.
//
// encoding/csv has no such mode. It either rejects the cell 5" pipe or, with LazyQuotes, silently
// merges the rows after an unclosed quote; and it cannot resume at the line after that quote.
type recordReader struct {
	text      *bufio.Reader
	separator string
	line      int      // the last one consumed
	lookahead []string // lines that were read in search of a closing quote, but not consumed
	cells     []string
	spans     []data.Span

	startsWithQuote bool // of the last row
}

func newRecordReader(text io.Reader, separator rune) *recordReader {
	return &recordReader{text: bufio.NewReader(text), separator: string(separator)}
}

// readRecord returns a row and its first line. The cells are valid until the next call, and nil
// for a row of empty cells. With errInvalidUTF8 it also returns the cells.
func (r *recordReader) readRecord() (cells []string, line int, err error) {
	var text string
	for text == "" {
		if text, err = r.peekLine(0); err != nil {
			return nil, r.line, err
		}
		r.consumeLines(1)
	}
	line, r.startsWithQuote = r.line, text[0] == '"'
	if err := r.splitRecord(text); err != nil {
		return nil, line, err
	}
	if text == `""` {
		return r.cells, line, nil // how a table of one column writes a missing value
	}
	isEmpty := true
	for i, cell := range r.cells {
		// Most cells start and end in a visible ASCII character.
		if n := len(cell); n > 0 && (cell[0]-'!' > '~'-'!' || cell[n-1]-'!' > '~'-'!') {
			r.cells[i] = strings.TrimSpace(strings.TrimRight(cell, " \x00"))
		}
		isEmpty = isEmpty && r.cells[i] == ""
	}
	if isEmpty {
		return nil, line, nil
	}
	if r.line > line {
		text = strings.Join(r.cells, " ")
	}
	if !utf8.ValidString(text) {
		return r.cells, line, errInvalidUTF8
	}
	return r.cells, line, nil
}

// peekLine returns the unconsumed line at index, which is at most len(r.lookahead), without its LF.
func (r *recordReader) peekLine(index int) (string, error) {
	if index == len(r.lookahead) {
		text, err := r.text.ReadString('\n')
		if err != nil && (err != io.EOF || text == "") {
			return "", err
		}
		r.lookahead = append(r.lookahead, strings.TrimSuffix(text, "\n"))
	}
	return r.lookahead[index], nil
}

func (r *recordReader) consumeLines(count int) {
	r.line += count
	if count == len(r.lookahead) {
		r.lookahead = r.lookahead[:0] // retains the capacity
	} else {
		r.lookahead = r.lookahead[count:]
	}
}

// splitRecord sets r.cells to the row that starts with text, and consumes any further lines of it.
func (r *recordReader) splitRecord(text string) error {
	r.cells = r.cells[:0]
	isSpaceSeparated, hasQuote := r.separator == " ", strings.Contains(text, `"`)
	for hasMore := true; hasMore; {
		if isSpaceSeparated {
			if text = strings.TrimLeft(text, " \t"); text == "" {
				break
			}
		}
		if hasQuote {
			if body, isQuoted := strings.CutPrefix(r.trimPadding(text), `"`); isQuoted {
				cell, rest, lineCount, err := r.readQuotedCell(body)
				if err != nil {
					return err
				}
				if rest, hasMore = strings.CutPrefix(r.trimPadding(rest), r.separator); hasMore || rest == "" {
					r.consumeLines(lineCount)
					r.cells, text = append(r.cells, cell), rest
					continue
				}
				// Many writers of TSV never quote, so there "Big" pipe is an ordinary cell.
				if r.separator != "\t" || lineCount > 0 {
					return errUnclosedQuote
				}
			}
		}
		var cell string
		cell, text, hasMore = strings.Cut(text, r.separator)
		r.cells = append(r.cells, cell)
	}
	return nil
}

// trimPadding removes leading white space, up to the first separator.
func (r *recordReader) trimPadding(text string) string {
	return strings.TrimLeftFunc(text, func(c rune) bool { return unicode.IsSpace(c) && string(c) != r.separator })
}

// readQuotedCell reads the cell whose opening quote precedes text. It returns the text after the
// closing quote, and the number of further lines that the cell spans, which it does not consume.
func (r *recordReader) readQuotedCell(text string) (cell, rest string, lineCount int, err error) {
	var prefix strings.Builder // of the cell, up to text
	for {
		before, after, hasQuote := strings.Cut(text, `"`)
		switch {
		case strings.HasPrefix(after, `"`):
			prefix.WriteString(text[:len(before)+1])
			text = after[1:]
		case hasQuote:
			return prefix.String() + before, after, lineCount, nil
		case prefix.Len() > MaxCellBytes:
			return "", "", 0, errUnclosedQuote
		default:
			prefix.WriteString(text)
			prefix.WriteByte('\n')
			if text, err = r.peekLine(lineCount); err == io.EOF {
				return "", "", 0, errUnclosedQuote
			} else if err != nil {
				return "", "", 0, err
			}
			lineCount++
		}
	}
}
