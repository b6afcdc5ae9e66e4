package files

import (
	"bufio"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mmp/mmp/data"
)

// A Writer writes CSV in which text stays text when a spreadsheet opens it.
type Writer struct {
	// Terminal, if set, escapes control characters, for output that a person will see.
	Terminal bool

	buffer *bufio.Writer
}

// NewWriter returns a buffered writer. Call Flush after the last row.
func NewWriter(w io.Writer) *Writer { return &Writer{buffer: bufio.NewWriter(w)} }

// Write writes one row. A cell that a spreadsheet would run as a formula gets an apostrophe before
// it; numbers such as -1 and labels such as <=50K are unchanged.
func (w *Writer) Write(cells ...string) error {
	row := w.buffer.AvailableBuffer()
	for i, cell := range cells {
		if i > 0 {
			row = append(row, ',')
		}
		row = w.AppendCell(row, cell)
	}
	return w.WriteFormatted(EndRow(row, 0))
}

// EndRow terminates the row of CSV that is text[rowStart:].
func EndRow(text []byte, rowStart int) []byte {
	if len(text) == rowStart { // readers skip an empty line, which would shift the later rows
		text = append(text, `""`...)
	}
	return append(text, '\n')
}

// AppendCell appends a cell to dst as Write would write it, with no comma. Several goroutines may
// call it at once, to format rows for WriteFormatted.
func (w *Writer) AppendCell(dst []byte, cell string) []byte {
	if isFormula(cell) {
		cell = "'" + cell
	}
	if w.Terminal {
		cell = data.Printable(cell)
	}
	if !needsQuotes(cell) {
		return append(dst, cell...)
	}
	return append(append(append(dst, '"'), strings.ReplaceAll(cell, `"`, `""`)...), '"')
}

// needsQuotes is the rule of encoding/csv, whose writer cannot append to a slice.
func needsQuotes(cell string) bool {
	for i := range len(cell) {
		if c := cell[i]; c <= ',' && (c == ',' || c == '"' || c == '\n' || c == '\r') {
			return true
		}
	}
	first, _ := utf8.DecodeRuneInString(cell)
	return unicode.IsSpace(first) || cell == `\.`
}

// WriteFormatted writes whole rows that are already CSV, each with its LF.
func (w *Writer) WriteFormatted(rows []byte) error {
	_, err := w.buffer.Write(rows)
	return err
}

// Flush writes any buffered rows, and returns the first error of any write.
func (w *Writer) Flush() error { return w.buffer.Flush() }

// isFormula reports whether a cell starts as a formula does, and is more than a number or a run
// of signs, as in the grades - and ++.
func isFormula(cell string) bool {
	start := cell
	if start != "" && start[0] <= ' ' {
		start = strings.TrimLeft(start, " \t\r\n")
	}
	if start == "" || start[0] != '=' && start[0] != '+' && start[0] != '-' && start[0] != '@' {
		return false
	}
	if _, asPoint := data.DecimalPoint.Parse(start); asPoint {
		return false
	}
	_, asComma := data.DecimalComma.Parse(start)
	return !asComma && strings.Trim(start, "+-") != ""
}
