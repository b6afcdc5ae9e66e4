package search

import "sync"

// Rows gives random access to encoded rows. *data.Rows implements it.
type Rows interface {
	Len() int
	Encode(dst []float32, row int)
}

// RawRows also gives the values of the schema's fields, which an integer program reads.
type RawRows interface {
	Rows
	Raw(dst []float64, row int)
}

// selectedRows is a view of some inputs of encoded rows.
type selectedRows struct {
	Rows
	indexes []int32
	buffers sync.Pool // of *[]float32, each a complete encoded row
}

func (d *dataset) selectInputs(indexes []int32) *selectedRows {
	return &selectedRows{d.encoded, indexes, sync.Pool{New: func() any { return new(make([]float32, d.width)) }}}
}

func (s *selectedRows) Encode(dst []float32, row int) {
	buffer := s.buffers.Get().(*[]float32)
	defer s.buffers.Put(buffer)
	s.Rows.Encode(*buffer, row)
	for i, j := range s.indexes {
		dst[i] = (*buffer)[j]
	}
}

// joinedRows is the concatenation of two sources.
type joinedRows [2]RawRows

func (j joinedRows) Len() int { return j[0].Len() + j[1].Len() }

func (j joinedRows) locateRow(row int) (source RawRows, index int) {
	if n := j[0].Len(); row >= n {
		return j[1], row - n
	}
	return j[0], row
}

func (j joinedRows) Encode(dst []float32, row int) {
	source, index := j.locateRow(row)
	source.Encode(dst, index)
}

func (j joinedRows) Raw(dst []float64, row int) {
	source, index := j.locateRow(row)
	source.Raw(dst, index)
}

// A rowCache stores encoded rows. Encode writes the first len(dst) inputs of a row, so
// screens of several sizes share one cache.
type rowCache struct {
	values []float32
	width  int
}

const maxCachedCells, maxCachedSamples = 1 << 22, 1 << 23 // of a table, and of the windows of a signal

// cacheRows returns a rowCache of rows, or rows itself if it has more than maxCellCount values.
func cacheRows(rows Rows, width, maxCellCount int) Rows {
	if rows.Len()*width > maxCellCount {
		return rows
	}
	c := &rowCache{make([]float32, rows.Len()*width), width}
	for row := range rows.Len() {
		rows.Encode(c.values[row*width:(row+1)*width], row)
	}
	return c
}

func (c *rowCache) Len() int { return len(c.values) / c.width }

func (c *rowCache) Encode(dst []float32, row int) { copy(dst, c.values[row*c.width:]) }
