package files

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/kernel"
)

// readRowGroup adds a row group to rows, which has rowCount rows so far, and returns their new count.
func readRowGroup(rows *collector, group parquet.RowGroup, leaves []leaf, rowCount int) (int, error) {
	width, chunks := len(leaves), group.ColumnChunks()
	task := &decodingTask{columns: make([]columnDecoder, width)}
	for i, leaf := range leaves {
		reader := parquet.NewColumnChunkValueReader(chunks[leaf.index])
		defer reader.Close()
		task.columns[i] = columnDecoder{reader: reader, format: leaf.format}
	}
	var text []byte
	var spans []data.Span
	for {
		task.rowCount = rows.countFreeRows(math.MaxInt)
		kernel.Parallel(0, width, task)
		count := task.rowCount
		for i := range task.columns {
			count = min(count, len(task.columns[i].ends))
		}
		if count == 0 {
			return rowCount, task.findError(rows, rowCount+1)
		}
		text, spans = text[:0], slices.Grow(spans[:0], count*width)[:count*width]
		for i := range task.columns {
			text = task.columns[i].moveCells(text, spans[i:], width, count)
		}
		if len(text) >= math.MaxInt32 { // only one cell of each column can exceed its part of batchBytes
			return rowCount, rows.reader.errorAt(rowCount+count, "the row has more than %d bytes, which is the limit", math.MaxInt32)
		}
		if err := rows.addRows(rowCount+1, text, spans); err != nil {
			return rowCount, err
		}
		rowCount += count
	}
}

// A decodingTask turns the next values of a row group into text, one column in each part.
type decodingTask struct {
	columns  []columnDecoder
	rowCount int // to have ready in each column
}

func (fr *decodingTask) Do(part int) {
	fr.columns[part].decode(fr.rowCount, batchBytes/len(fr.columns))
}

// findError returns the reason why some column has no cell for a row, or nil at the end of the row group.
func (fr *decodingTask) findError(rows *collector, row int) error {
	for i, c := range fr.columns {
		switch {
		case len(c.ends) > 0 || errors.Is(c.err, io.EOF):
		case c.err == errLongCell:
			return rows.describeLongCell(row, i, c.longCellLength)
		default:
			return fmt.Errorf("the Parquet file is corrupt: column %q: %w", rows.layout.Names[i], c.err)
		}
	}
	return nil
}

// A columnDecoder is a queue of the cells of one column chunk.
type columnDecoder struct {
	reader parquet.ValueReader
	format valueFormatter
	values []parquet.Value // that were read but not formatted; they are valid until the next read
	buffer []parquet.Value

	text []byte
	ends []uint32 // of each cell in text

	err            error // that follows the cells
	longCellLength int   // for errLongCell
}

var errLongCell = errors.New("a cell exceeds MaxCellBytes")

// decode extends the queue until it has cellCount cells or byteCount bytes, or sets c.err.
func (c *columnDecoder) decode(cellCount, byteCount int) {
	defer func() { // as fileReader.recoverPanic does, which cannot on this goroutine
		if cause := recover(); cause != nil {
			c.err = fmt.Errorf("%v", cause)
		}
	}()
	if c.buffer == nil {
		c.buffer = make([]parquet.Value, 256)
	}
	// Neighboring decoders share cache lines, so the loop writes only local variables.
	values, text, ends, err := c.values, c.text, c.ends, c.err
	for err == nil && len(ends) < cellCount && len(text) < byteCount {
		if len(values) == 0 {
			var count int
			count, err = c.reader.ReadValues(c.buffer) // returns values or an error, never both
			values = c.buffer[:count]
			continue
		}
		start := len(text)
		if !values[0].IsNull() {
			text = c.format(text, values[0])
		}
		if len(text)-start > MaxCellBytes {
			text, err, c.longCellLength = text[:start], errLongCell, len(text)-start
			break
		}
		values, ends = values[1:], append(ends, uint32(len(text)))
	}
	c.values, c.text, c.ends, c.err = values, text, ends, err
}

// moveCells removes count cells from the queue, appends their text to dst, and writes their spans stride apart.
func (c *columnDecoder) moveCells(dst []byte, spans []data.Span, stride, count int) []byte {
	offset, length := uint32(len(dst)), uint32(0)
	for i, end := range c.ends[:count] {
		spans[i*stride], length = data.Span{Start: offset + length, End: offset + end}, end
	}
	dst = append(dst, c.text[:length]...)
	c.text, c.ends = slices.Delete(c.text, 0, int(length)), slices.Delete(c.ends, 0, count)
	for i := range c.ends {
		c.ends[i] -= length
	}
	return dst
}
