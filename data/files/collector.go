package files

import (
	"github.com/mmp/mmp/data"
)

// The size of a streamed table: enough to spread the cost of matching its columns, and small
// enough to stay in the processor's cache.
const (
	batchCells = 1 << 16
	batchBytes = 4 << 20
)

// An EmptyError reports that a file has no rows.
type EmptyError struct{ message string }

func (e *EmptyError) Error() string { return e.message }

var errNoRows error = &EmptyError{"the table has no rows"}

// A collector makes tables of rows of text: one in all, or one after another for a stream.
type collector struct {
	reader  *fileReader
	layout  data.Layout
	builder *data.Builder
	bytes   int
	any     bool
}

func (fr *fileReader) collect(layout data.Layout) *collector {
	layout.Source, layout.Verbatim = fr.name, fr.streams
	return &collector{reader: fr, layout: layout}
}

// add appends a row.
func (c *collector) add(line int, cells []string) error {
	for i, cell := range cells {
		if len(cell) > MaxCellBytes {
			return c.describeLongCell(line, i, len(cell))
		}
		c.bytes += len(cell)
	}
	c.getBuilder().Add(line, cells)
	return c.flushIfFull()
}

func (c *collector) describeLongCell(line, index, length int) error {
	return c.reader.errorAt(line, "cell %d has %d bytes, and the limit is %d", index+1, length, MaxCellBytes)
}

// addRows appends at most countFreeRows rows; see [data.Builder.AddRows].
func (c *collector) addRows(firstLine int, text []byte, spans []data.Span) error {
	c.bytes += len(text)
	c.getBuilder().AddRows(firstLine, text, spans)
	return c.flushIfFull()
}

// countBatchRows returns the number of rows in a full batch. A wide table gets more cells, since
// each column of a batch has a fixed cost.
func (c *collector) countBatchRows() int {
	const minRowCount, maxCellCount = 64, 16 * batchCells
	width := c.layout.Columns
	return max((batchCells+width-1)/width, min(minRowCount, maxCellCount/width))
}

// countFreeRows returns maxRowCount, or fewer if that completes a streamed batch.
func (c *collector) countFreeRows(maxRowCount int) int {
	rowCount := c.countBatchRows()
	if c.reader.streams && c.builder != nil {
		rowCount -= c.builder.Rows()
	}
	return min(rowCount, maxRowCount)
}

func (c *collector) getBuilder() *data.Builder {
	if c.builder == nil {
		c.builder, c.any = data.NewBuilder(c.layout), true
	}
	return c.builder
}

func (c *collector) flushIfFull() error {
	if c.reader.streams && (c.builder.Rows() >= c.countBatchRows() || c.bytes >= batchBytes) {
		return c.flush()
	}
	return nil
}

func (c *collector) flush() error {
	if c.builder == nil {
		return nil
	}
	t := c.builder.Table()
	c.builder, c.bytes, c.layout.Rows = nil, 0, t.Rows() // the next is likely to be as long
	return c.reader.emit(t)
}

// finish yields the last rows, which a stream gets even if err ended the file.
func (c *collector) finish(err error) error {
	if !c.any && err == nil {
		return errNoRows
	}
	if flushErr := c.flush(); flushErr != nil {
		return flushErr
	}
	return err
}
