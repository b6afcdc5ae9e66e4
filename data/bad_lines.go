package data

import (
	"iter"
	"math"

	"github.com/mmp/mmp/internal/linelist"
)

// IsMostlyNumeric reports whether the column contains numbers, and so few other texts that those
// are probably corrupt numbers: at most two, or one for every 20 numbers.
func (c *Column) IsMostlyNumeric() bool {
	p := newProfile(c, rowsWhere(c.rows, nil))
	return p.numbers > p.words && p.words <= max(2, p.numbers/20)
}

// IsCorruptNumber reports whether a cell is neither missing nor a finite number. A cell that only
// the choice of a decimal mark makes ambiguous is not corrupt.
func (d Decimal) IsCorruptNumber(text string) bool {
	x, ok := d.Parse(text)
	if !ok && d == DecimalUnknown {
		x, ok = DecimalPoint.Parse(text)
	}
	return !ok && !IsMissing(text) || math.IsInf(x, 0)
}

// FindCorruptLines yields the line of each row that has a corrupt number in a mostly numeric column.
// It yields nothing for a table that was not read from text.
func (t *Table) FindCorruptLines() iter.Seq[int] {
	return t.origin.findCorruptLines(t.columns)
}

func (o *origin) findCorruptLines(columns []*Column) iter.Seq[int] {
	return func(yield func(int) bool) {
		if o == nil || !o.lines {
			return
		}
		isCorrupt := make([]bool, o.rowCount)
		for _, c := range columns {
			if c.origin != o || !c.IsMostlyNumeric() {
				continue
			}
			for row := range c.rows {
				if _, text := c.cells.cell(row); text != noText && c.decimal.IsCorruptNumber(c.texts.at(text)) {
					isCorrupt[c.first+row] = true
				}
			}
		}
		for row, corrupt := range isCorrupt {
			if corrupt && !yield(o.findLine(row)) {
				return
			}
		}
	}
}

// adviseOnBadLines returns the end of an error about a cell that is not a number. It lists every
// line of the file with a corrupt number, if the cell's line is one of them.
func (c *Column) adviseOnBadLines(row int) string {
	if c.origin == nil || !c.IsMostlyNumeric() || !c.decimal.IsCorruptNumber(c.Text(row)) {
		return ""
	}
	var lines linelist.List
	for line := range c.origin.findCorruptLines(NewTable(c.origin.columns...).WithMissing(c.markers...).columns) {
		lines.Add(line)
	}
	if lines.Len() == 0 {
		return ""
	}
	return lines.Advise()
}
