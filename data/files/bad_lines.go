package files

import (
	"fmt"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/linelist"
)

// badLines applies Options.SkipBadLines to the rows of one text file.
type badLines struct {
	reader  *fileReader
	rows    *collector
	dialect *dialect
	lines   linelist.List

	// Set if lines are skipped.
	numericColumns []int
	names          []string

	// Set after the first bad line otherwise. The rest of the file is then read only to complete the list.
	firstError *Error
}

func (fr *fileReader) trackBadLines(rows *collector, d *dialect) *badLines {
	b := &badLines{reader: fr, rows: rows, dialect: d}
	if fr.SkipBadLines {
		b.selectNumericColumns()
	}
	return b
}

// selectNumericColumns chooses the columns in which a cell that is not a number makes a bad line.
func (b *badLines) selectNumericColumns() {
	layout := b.rows.layout
	layout.Verbatim = true
	builder := data.NewBuilder(layout)
	for _, r := range b.dialect.rows {
		if b.dialect.matchesWidth(r.cells) {
			builder.Add(r.line, r.cells[:layout.Columns])
		}
	}
	sample := builder.Table().WithMissing(b.reader.Missing...)
	b.names = sample.Names()
	numeric, excluded := findColumns(sample, b.reader.NumericColumns), findColumns(sample, b.reader.TextColumns)
	isInferred := b.reader.NumericColumns == nil || layout.Names == nil
	for i, column := range sample.Columns() {
		if !excluded[column] && (isInferred && column.IsMostlyNumeric() || !isInferred && numeric[column]) {
			b.numericColumns = append(b.numericColumns, i)
		}
	}
}

// findColumns returns the set of t's columns that names match. Other names are ignored.
func findColumns(t *data.Table, names []string) map[*data.Column]bool {
	byName := map[string]*data.Column{} // avoids a linear search for each name in a wide table
	for _, column := range t.Columns() {
		byName[column.Name()] = column
	}
	columns := map[*data.Column]bool{}
	for _, name := range names {
		if byName[name] == nil {
			byName[name], _ = t.Column(name)
		}
		columns[byName[name]] = true
	}
	return columns
}

// checkCells returns a lineError if a row has the wrong number of cells or, if lines are skipped,
// a corrupt number.
func (b *badLines) checkCells(cells []string) error {
	d := b.dialect
	if !d.matchesWidth(cells) {
		return d.describeWidthMismatch(len(cells))
	}
	for _, i := range b.numericColumns {
		if d.decimal.IsCorruptNumber(cells[i]) && !slices.Contains(b.reader.Missing, cells[i]) {
			return lineError(fmt.Sprintf("column %.60q: %.60q is not a finite number", b.names[i], cells[i]))
		}
	}
	return nil
}

// getRowFilter returns the part of checkCells that applies to rows of the right width, or nil if none does.
func (b *badLines) getRowFilter() func(cells []string) bool {
	if b.numericColumns == nil {
		return nil
	}
	return func(cells []string) bool { return b.checkCells(cells) == nil }
}

// add records a bad line. It returns an error if reading must stop.
func (b *badLines) add(line int, cause lineError) error {
	fr := b.reader
	b.lines.Add(line)
	if fr.streams && b.firstError == nil {
		// The caller receives the earlier rows first, so that its output stays aligned.
		if err := b.rows.flush(); err != nil {
			return err
		}
	}
	switch {
	case fr.SkipBadLines:
		if b.lines.Len() <= linelist.MaxListed {
			fr.warnf("line %d is skipped: %v", line, cause)
		}
		if fr.OnSkippedLine != nil {
			fr.OnSkippedLine(line)
		}
	case b.firstError == nil:
		b.firstError = &Error{fr.name, line, cause}
		fr.yield = func(t *data.Table) bool {
			for line := range t.FindCorruptLines() {
				b.lines.Add(line)
			}
			return true
		}
	}
	return nil
}

// finish yields the last rows, and returns the error that ends the file: the one that lists the
// bad lines, or else readErr, which is nil at the end of the text.
func (b *badLines) finish(readErr error) error {
	err := b.rows.finish(readErr)
	if b.firstError != nil {
		b.firstError.Err = fmt.Errorf("%w%s", b.firstError.Err, b.lines.Advise())
		return b.firstError
	}
	if b.lines.Len() > 0 && !b.reader.stopped {
		b.reader.warnf("skipped %s", &b.lines)
	}
	return err
}
