package data

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mmp/mmp/internal/timestamp"
)

// A Layout describes rows of text for a [Builder].
type Layout struct {
	Source   string       // the file's name, for errors
	Lines    bool         // rows are located by line, not by their count
	Names    []string     // nil for x0, x1, …
	Types    []ColumnType // nil, or one for each column
	Columns  int
	Rows     int // how many to expect, if known
	Decimal  Decimal
	Verbatim bool // keep every cell's text as it is, at the cost of its memory
}

// A Builder collects rows of text in about 4 bytes a cell. A column is a dictionary of its texts,
// which keeps the spelling of labels, until it has shown too many different numbers for that.
// From then on it stores numbers by value, and only other texts in the dictionary.
//
// Every number is kept exactly, with one exception. After the first four million cells, fractions
// of more than nine digits are rounded to float32 where that is small beside their spread.
type Builder struct {
	table              Table
	columns            []columnBuilder
	verbatim           bool
	maxVerbatimNumbers int // different numbers in a column whose spelling is kept
	nextLine           int

	// The text of the pending rows. They are converted together, a column on each core.
	block            strings.Builder
	pendingCount     int
	expectedRowCount int // in a block
}

const exactCells = 1 << 22

// The sizes at which pending rows are converted.
const (
	minPendingRows  = 128
	minPendingCells = 1 << 17
	maxPendingCells = 1 << 20
	maxPendingBytes = 4 << 20
	// maxVerbatimBytes keeps the offsets of a Span from overflowing.
	maxVerbatimBytes = 1 << 30
)

type columnBuilder struct {
	*Column
	spans   []Span // of the pending rows
	pages   *paged
	index   map[string]int32
	numeric int               // texts that are numbers
	times   *timestamp.Parser // set if the dictionary filled up with times
}

// NewBuilder returns a builder with no rows. It panics if there are names, but not one a column.
func NewBuilder(layout Layout) *Builder {
	b := &Builder{
		table:              Table{origin: &origin{source: layout.Source, lines: layout.Lines}},
		columns:            make([]columnBuilder, 0, layout.Columns),
		verbatim:           layout.Verbatim,
		maxVerbatimNumbers: min(max(1<<19/max(layout.Columns, 1), 32), MaxClasses+1),
	}
	names := layout.Names
	if names == nil {
		names, b.table.unnamed = defaultNames(layout.Columns), layout.Columns
	}
	if len(names) != layout.Columns {
		panic(fmt.Sprintf("data: %d names for %d columns", len(names), layout.Columns))
	}
	for i, name := range names {
		c := columnBuilder{Column: &Column{name: name, cells: verbatim{}, decimal: layout.Decimal, origin: b.table.origin}}
		if layout.Types != nil {
			c.declared = layout.Types[i]
		}
		if b.verbatim {
			c.spans, b.expectedRowCount = make([]Span, 0, layout.Rows), layout.Rows
		} else {
			c.pages, c.index = new(paged), map[string]int32{}
			c.cells = c.pages
		}
		b.columns = append(b.columns, c)
		b.table.columns = append(b.table.columns, c.Column)
	}
	return b
}

// Add appends a row that was found at a line, or row number. It panics unless there is one cell
// for each column.
func (b *Builder) Add(line int, cells []string) {
	if len(cells) != len(b.columns) {
		panic(fmt.Sprintf("data: %d cells for %d columns", len(cells), len(b.columns)))
	}
	for i, cell := range cells {
		start := b.block.Len()
		b.block.WriteString(cell)
		b.columns[i].spans = append(b.columns[i].spans, Span{uint32(start), uint32(b.block.Len())})
	}
	b.countRows(line, 1)
}

// AddRows appends rows that were found on consecutive lines from firstLine on. Their cells are the
// spans of text, in row-major order; both are copied. It panics unless the spans make whole rows.
func (b *Builder) AddRows(firstLine int, text []byte, spans []Span) {
	width := len(b.columns)
	if width == 0 || len(spans)%width != 0 {
		panic(fmt.Sprintf("data: %d spans for %d columns", len(spans), width))
	}
	rowCount, offset := len(spans)/width, uint32(b.block.Len())
	if rowCount == 0 {
		return
	}
	if b.block.Cap()-b.block.Len() < len(text) {
		// Extrapolating to the whole block saves copying it as it grows.
		remainingCount := max(b.expectedRowCount-b.pendingCount-rowCount, 0)
		b.block.Grow(len(text) + min(len(text)/rowCount*9/8+1, maxPendingBytes/(remainingCount+1))*remainingCount + len(blockPadding))
	}
	b.block.Write(text)
	for i := range b.columns {
		c := &b.columns[i]
		c.spans = slices.Grow(c.spans, rowCount)[:b.pendingCount+rowCount]
		added := c.spans[b.pendingCount:]
		for row := range added {
			span := spans[row*width+i]
			added[row] = Span{span.Start + offset, span.End + offset}
		}
	}
	b.countRows(firstLine, rowCount)
}

// countRows completes the addition of rowCount pending rows.
func (b *Builder) countRows(firstLine, rowCount int) {
	t := &b.table
	if t.rows == 0 || firstLine != b.nextLine {
		t.origin.marks = append(t.origin.marks, mark{t.rows, firstLine})
	}
	b.nextLine, t.rows, b.pendingCount = firstLine+rowCount, t.rows+rowCount, b.pendingCount+rowCount
	cellCount := b.pendingCount * len(b.columns)
	isFull := cellCount >= minPendingCells && b.pendingCount >= minPendingRows || cellCount >= maxPendingCells || b.block.Len() >= maxPendingBytes
	if isFull && !b.verbatim || b.block.Len() >= maxVerbatimBytes {
		b.convertPendingRows()
	}
}

func (b *Builder) takeBlock() string {
	b.block.WriteString(blockPadding)
	defer b.block.Reset()
	return b.block.String()
}

func (b *Builder) convertPendingRows() {
	block := b.takeBlock()
	forEachColumn(0, len(b.columns), b.pendingCount, func(i int) { b.convertPendingCells(&b.columns[i], block) })
	b.expectedRowCount, b.pendingCount = b.pendingCount, 0
}

// convertPendingCells moves one column's cells of block to its store.
func (b *Builder) convertPendingCells(c *columnBuilder, block string) {
	spans := c.spans
	if c.spans = spans[:0]; b.verbatim {
		c.texts.strings = (&textList{block: block, spans: spans}).appendTo(c.texts.strings)
		return
	}
	// The rows before this index of spans are never rounded.
	exactCount := exactCells/len(b.columns) - (b.table.rows - len(spans))
	if c.declared.IsString {
		exactCount = len(spans)
	}
	// Until the column stores numbers by value, equal cells have the same text.
	row, cache := 0, acquireTextCache(block)
	defer cache.release()
	for ; row < len(spans) && c.numeric < b.maxVerbatimNumbers; row++ {
		x := math.NaN()
		cached, isCached := cache.find(spans[row])
		text := int32(*cached)
		if !isCached || text == noText {
			x, text = c.convert(block[spans[row].Start:spans[row].End], b.maxVerbatimNumbers)
			*cached = uint64(text)
		}
		c.pages.add(x, text, row < exactCount)
	}
	var numbers [256]float64
	for chunk := range slices.Chunk(spans[row:], len(numbers)) {
		c.decimal.parseSpans(numbers[:], block, chunk)
		for i, span := range chunk {
			x, text, cell := numbers[i], int32(noText), block[span.Start:span.End]
			if x-x != 0 || c.declared.IsString || isLongInteger(cell) {
				x, text = c.convert(cell, b.maxVerbatimNumbers)
			}
			c.pages.add(x, text, row < exactCount)
			row++
		}
	}
}

func (c *columnBuilder) convert(cell string, maxVerbatimNumbers int) (x float64, text int32) {
	if c.numeric >= maxVerbatimNumbers && (!isLongInteger(cell) || c.texts.len() >= MaxDistinct) {
		if x, ok := c.decimal.Parse(cell); ok && !math.IsInf(x, 0) || c.isMissingLabel(cell) {
			// A string is stored by value only if its text can be recovered, or the dictionary is full.
			if !c.declared.IsString || formatNumber(x) == cell {
				return x, noText
			}
			if c.texts.len() >= MaxDistinct {
				c.hasTooManyTexts = true
				return x, noText
			}
		}
	}
	text, ok := c.index[cell]
	if ok {
		return math.NaN(), text
	}
	number, isNumber := c.decimal.Parse(cell)
	if isNumber {
		c.numeric++
	} else if c.texts.len() >= MaxDistinct && !IsMissing(cell) {
		// Such a column is ids or prose. Holding on to all of it could cost more than the rest
		// of the table, so one text stands for the others, and using it as labels is an error.
		if !c.hasTooManyTexts {
			c.hasTooManyTexts, c.times = true, new(timestamp.Parser)
		}
		// A long recording's clock is kept, in seconds.
		if c.times != nil {
			if seconds, ok := c.times.Parse(cell); ok {
				c.hasStoredTimes, c.hasLostWallClock = true, c.hasLostWallClock || !c.times.IsWallClock
				return seconds, noText
			}
		}
		if c.times, cell = nil, lostText; c.index[cell] > 0 {
			return math.NaN(), c.index[cell]
		}
	}
	cell, text = strings.Clone(cell), int32(c.texts.len())
	c.texts.strings, c.texts.numbers, c.index[cell] = append(c.texts.strings, cell), append(c.texts.numbers, number), text
	return math.NaN(), text
}

const lostText = "…"

// Rows returns the number of rows so far.
func (b *Builder) Rows() int { return b.table.rows }

// Table returns the rows as a table. The builder must not be used afterwards.
func (b *Builder) Table() *Table {
	if b.verbatim && b.pendingCount == b.table.rows {
		block := b.takeBlock()
		for _, c := range b.columns {
			c.texts = textList{block: block, spans: c.spans}
		}
	} else {
		b.convertPendingRows()
	}
	t := b.table
	for _, c := range t.columns {
		c.rows = t.rows
	}
	t.origin.columns, t.origin.rowCount = t.columns, t.rows
	b.columns = nil
	return &t
}
