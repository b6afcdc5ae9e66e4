package data

import (
	"math"
	"sync"
)

// A bulkStore reads consecutive cells faster than one at a time.
type bulkStore interface {
	// readNumbers is [view.read].
	readNumbers(dst []float64, first int, ofText []float64)
}

// read fills dst with the raw values in the rows from first on.
func (v *view) read(dst []float64, first int) {
	if v.ofValue == nil {
		readNumbers(v.cells, dst, first, v.ofText)
		return
	}
	for i := range dst {
		dst[i] = v.at(first + i)
	}
}

// tileRows is the number of rows that a pass over several columns takes at a time, so that the rows
// of a row-major array stay in the cache from one column to the next.
const tileRows = 256

// A tile is a buffer for one column's values in up to tileRows rows.
type tile [tileRows]float64

var tiles = sync.Pool{New: func() any { return new(tile) }}

// readTile returns the raw values of the rows from first up to end, or of the first tileRows of them.
// They are in buffer or in the view's own memory, and must not be modified.
func (v *view) readTile(buffer *tile, first, end int) []float64 {
	end = min(end, first+tileRows)
	if _, isVerbatim := v.cells.(verbatim); isVerbatim {
		return v.ofText[first:end]
	}
	v.read(buffer[:end-first], first)
	return buffer[:end-first]
}

// hasOnlyTexts reports whether it is known that no cell is stored as a number.
func hasOnlyTexts(cells store) bool {
	switch cells := cells.(type) {
	case verbatim, textIndexes:
		return true
	case *paged:
		return !cells.hasNumbers
	case shifted:
		return hasOnlyTexts(cells.store)
	}
	return false
}

func readNumbers(cells store, dst []float64, first int, ofText []float64) {
	if bulk, ok := cells.(bulkStore); ok {
		bulk.readNumbers(dst, first, ofText)
		return
	}
	v := view{cells: cells, ofText: ofText}
	for i := range dst {
		dst[i] = v.at(first + i)
	}
}

func (s *strided[T]) readNumbers(dst []float64, first int, _ []float64) {
	values, stride := s.values, s.stride
	for i := range dst {
		dst[i] = float64(values[(first+i)*stride])
	}
}

func (b *blocked[T]) readNumbers(dst []float64, first int, _ []float64) {
	for len(dst) > 0 {
		offset := first % b.length
		values := b.values[first/b.length*b.stride+offset:][:min(len(dst), b.length-offset)]
		for i, x := range values {
			dst[i] = float64(x)
		}
		dst, first = dst[len(values):], first+len(values)
	}
}

func (s shifted) readNumbers(dst []float64, first int, ofText []float64) {
	readNumbers(s.store, dst, s.first+first, ofText)
}

func (verbatim) readNumbers(dst []float64, first int, ofText []float64) {
	copy(dst, ofText[first:first+len(dst)])
}

func (s *sliced) readNumbers(dst []float64, first int, _ []float64) {
	for i, row := range s.rows[first:][:len(dst)] {
		dst[i] = row[s.column]
	}
}

func (p *paged) readNumbers(dst []float64, first int, ofText []float64) {
	for len(dst) > 0 {
		count := min(len(dst), pageRows-first%pageRows)
		p.pages[first/pageRows].readNumbers(dst[:count], first%pageRows, ofText)
		dst, first = dst[count:], first+count
	}
}

func (p *page) readNumbers(dst []float64, first int, ofText []float64) {
	// The lists of numbers and of texts each end at their last cell, so either may be short.
	switch {
	case p.codes != nil:
		for i, code := range p.codes[first:][:len(dst)] {
			dst[i] = ofText[code]
		}
	case p.wide != nil:
		copy(dst, clipRange(p.wide, first, len(dst)))
	case p.narrow != nil:
		for i, x := range clipRange(p.narrow, first, len(dst)) {
			dst[i] = float64(x)
		}
	default:
		base, scale := p.base, p.scale
		for i, n := range clipRange(p.fixed, first, len(dst)) {
			if dst[i] = (base + float64(n)) / scale; n == fixedMissing {
				dst[i] = math.NaN()
			}
		}
	}
	for i, text := range clipRange(p.texts, first, len(dst)) {
		if text != noText {
			dst[i] = ofText[text]
		}
	}
}

// clipRange returns those of the count elements from first on that s has.
func clipRange[T any](s []T, first, count int) []T {
	return s[min(first, len(s)):min(first+count, len(s))]
}
