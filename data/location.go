package data

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An origin tells where rows came from. A nil one stands for a program's own slices.
type origin struct {
	source string
	lines  bool   // marks count the lines of a text file, not rows
	marks  []mark // wherever a row does not directly follow the one before

	// Set by a Builder, so that an error about one cell can list the bad lines of every column.
	columns  []*Column
	rowCount int

	// resolve is set for rows that are derived from those of other tables. It returns where one came from.
	resolve func(row int) (*origin, int)
}

// derive returns an origin with the source of o, whose rows resolve locates.
func (o *origin) derive(resolve func(row int) (*origin, int)) *origin {
	derived := &origin{resolve: resolve}
	if o != nil {
		derived.source = o.source
	}
	return derived
}

// locate returns the origin in which a row was read, and its row there.
func (o *origin) locate(row int) (*origin, int) {
	for o != nil && o.resolve != nil && row >= 0 {
		o, row = o.resolve(row)
	}
	return o, row
}

type mark struct{ row, line int }

// formatLocation returns the start of a message about a row, or about all of them if row is negative.
func (o *origin) formatLocation(row int) string {
	switch o, row = o.locate(row); {
	case row < 0 && (o == nil || o.source == ""):
		return ""
	case o == nil:
		return fmt.Sprintf("row %d: ", row+1)
	case row < 0:
		return Printable(o.source) + ": "
	}
	format := "%s: row %d: "
	if o.lines {
		format = "%s:%d: "
	}
	return fmt.Sprintf(format, Printable(o.source), o.findLine(row))
}

// findLine returns the line, or the row number, at which a row starts.
func (o *origin) findLine(row int) int {
	after, _ := slices.BinarySearchFunc(o.marks, row+1, func(m mark, row int) int { return cmp.Compare(m.row, row) })
	last := o.marks[after-1]
	return last.line + row - last.row
}

// Locate returns the file that a row was read from, and its line there, or its number from 1 if the
// file is not text. The source of a table that was not read from a file is "".
func (t *Table) Locate(row int) (source string, line int) {
	c := t.columns[0]
	o, row := c.origin.locate(c.first + row)
	if o == nil {
		return "", row + 1
	}
	return o.source, o.findLine(row)
}

// maxListedRows is the most rows that a message names.
const maxListedRows = 5

// FormatRows names rows for a message, as in "lines 7, 12 and 3 more": by line in a text file, and
// otherwise by number from 1. It omits the name of a single file, so a model that stores the
// message does not depend on it.
func (c *Column) FormatRows(rows ...int) string {
	noun, numbers := "row", []string(nil)
	for _, row := range rows[:min(len(rows), maxListedRows)] {
		o, row := c.origin.locate(c.first + row)
		number := row + 1
		if o != nil {
			if number = o.findLine(row); o.lines {
				noun = "line"
			}
		}
		if numbers = append(numbers, strconv.Itoa(number)); o != nil && o.source != c.origin.source {
			numbers[len(numbers)-1] += " of " + Printable(o.source)
		}
	}
	if len(rows) > 1 {
		noun += "s"
	}
	text := noun + " " + strings.Join(numbers, ", ")
	if len(rows) > maxListedRows {
		text += fmt.Sprintf(" and %d more", len(rows)-maxListedRows)
	}
	return text
}
