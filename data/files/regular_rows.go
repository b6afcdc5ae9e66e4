package files

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/mmp/mmp/data"
)

// A regular row is one line of valid UTF-8 that has a cell for each column, not all of them empty,
// with no escaped quote and no padding but spaces. Nearly all rows are regular. They are split in
// bulk, in the reader's buffer, into the cells that readRecord would return.

// The size of a chunk of rows: its spans stay in the L1 cache, and each column's fill a cache line.
const (
	chunkCells   = 1 << 11
	minChunkRows = 8
)

// windowBytes is the number of bytes that findSeparators examines.
const windowBytes = 64

// readRegularRows consumes up to maxRowCount regular rows of width cells, and returns their text and
// the spans of their cells, which are valid until the next call of any method. It takes only text
// that is buffered, so it never waits. If accept is not nil, it stops before a row that accept rejects.
func (r *recordReader) readRegularRows(width, maxRowCount int, accept func(cells []string) bool) (text []byte, spans []data.Span) {
	if len(r.lookahead) > 0 || len(r.separator) > 1 || r.separator == `"` {
		return nil, nil
	}
	text, _ = r.text.Peek(min(r.text.Buffered(), MaxCellBytes)) // cannot fail
	r.spans = slices.Grow(r.spans[:0], width*maxRowCount)
	start, rowCount := 0, 0
	for ; rowCount < maxRowCount; rowCount++ {
		end := start + bytes.IndexByte(text[start:], '\n')
		row := r.spans[rowCount*width : (rowCount+1)*width]
		if end < start || end+windowBytes > cap(text) || !splitRegularRow(row, text[:cap(text)], start, end, r.separator[0]) {
			break
		}
		if accept != nil && !accept(r.convertToCells(text[start:end], start, row)) {
			break
		}
		start = end + 1
	}
	r.text.Discard(start) // cannot fail
	r.line += rowCount
	return text[:start], r.spans[:rowCount*width]
}

// convertToCells returns the cells of a line that starts at offset.
func (r *recordReader) convertToCells(line []byte, offset int, row []data.Span) []string {
	text := string(line)
	r.cells = r.cells[:0]
	for _, span := range row {
		r.cells = append(r.cells, text[int(span.Start)-offset:int(span.End)-offset])
	}
	return r.cells
}

// splitRegularRow fills row with the cells of the line text[start:end], and reports whether it is
// regular. The text must extend windowBytes beyond end.
func splitRegularRow(row []data.Span, text []byte, start, end int, separator byte) bool {
	cellCount, emptyCount, cellStart, isASCII := 0, 0, start, true
	for offset := start; offset <= end; offset += windowBytes {
		cellEnds, isWindowASCII := findSeparators((*[windowBytes]byte)(text[offset:]), separator)
		if isASCII = isASCII && isWindowASCII; end-offset < windowBytes {
			lineEnd := uint64(1) << (end - offset)
			cellEnds = cellEnds&(lineEnd-1) | lineEnd
		}
		for ; cellEnds != 0; cellEnds &= cellEnds - 1 {
			cellEnd := offset + bits.TrailingZeros64(cellEnds)
			if cellStart < cellEnd && cellCount < len(row) && isBare(text[cellStart]) && isBare(text[cellEnd-1]) {
				row[cellCount] = data.Span{Start: uint32(cellStart), End: uint32(cellEnd)}
				cellCount, cellStart = cellCount+1, cellEnd+1
				continue
			}
			switch {
			case cellEnd < cellStart: // a separator in a quoted cell, or the one after it
			case cellEnd == cellStart && (separator == ' ' || cellCount == len(row)):
				cellStart++
			default:
				span, nextStart, ok := unwrapCell(text[:end], cellStart, cellEnd, separator)
				if !ok || cellCount == len(row) {
					return false
				}
				if row[cellCount] = span; span.Start == span.End {
					emptyCount++
				}
				cellCount, cellStart = cellCount+1, nextStart
			}
		}
	}
	return cellCount == len(row) && emptyCount < cellCount && (isASCII || utf8.Valid(text[start:end]))
}

// isBare reports whether c, as the first or last byte of a cell, is certainly not padding or a quote.
func isBare(c byte) bool { return c-'#' <= '~'-'#' }

// unwrapCell removes the spaces and quotes around the cell from start up to end, which is the next
// separator or the end of line. It also returns the start of the next cell, and whether a regular
// row may have this one.
func unwrapCell(line []byte, start, end int, separator byte) (_ data.Span, nextStart int, ok bool) {
	nextStart = end + 1
	for start < end && line[start] == ' ' {
		start++
	}
	if start < end && line[start] == '"' {
		start++
		end = start + bytes.IndexByte(line[start:], '"')
		if end < start || end+1 < len(line) && line[end+1] != separator {
			return data.Span{}, 0, false
		}
		nextStart = end + 2
		for start < end && line[start] == ' ' {
			start++
		}
	}
	for start < end && line[end-1] == ' ' {
		end--
	}
	cell := line[start:end]
	ok = start == end || cell[len(cell)-1] != 0 && len(bytes.TrimSpace(cell)) == len(cell)
	return data.Span{Start: uint32(start), End: uint32(end)}, nextStart, ok
}

// findSeparators returns a bit for each byte of window, which is set if it is the separator.
func findSeparators(window *[windowBytes]byte, separator byte) (mask uint64, isASCII bool) {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	pattern, union := uint64(separator)*ones, uint64(0)
	// addWord moves the bits of the earlier words down, and sets the high bit of each byte that is not the separator.
	addWord := func(offset int) {
		word := binary.LittleEndian.Uint64(window[offset:]) ^ pattern
		mask, union = mask>>1|(word&^highBits+0x7f*ones|word)&highBits, union|word
	}
	// Unrolled, these take half the instructions of a loop.
	addWord(0)
	addWord(8)
	addWord(16)
	addWord(24)
	addWord(32)
	addWord(40)
	addWord(48)
	addWord(56)
	return ^transposeBits(mask), union&highBits == 0
}

// transposeBits transposes an 8×8 matrix of bits that has a row in each byte.
func transposeBits(matrix uint64) uint64 {
	swap := func(mask uint64, distance int) {
		difference := (matrix ^ matrix>>distance) & mask
		matrix ^= difference ^ difference<<distance
	}
	swap(0x00aa00aa00aa00aa, 7)
	swap(0x0000cccc0000cccc, 14)
	swap(0x00000000f0f0f0f0, 28)
	return matrix
}
