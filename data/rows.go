package data

import (
	"fmt"
	"iter"
	"math"
	"slices"
)

// Rows is a table seen through a schema. It shares the table's memory, and is safe for concurrent use.
type Rows struct {
	fields  []Field
	sources []*Column // of the table
	columns []*Column // the same, but with the part of a date for each derived field
	views   []view
	times   map[string]*view // of each column of dates, by its name in the schema
	paged   []*paged         // the columns that are stored so
	rows    int
	width   int

	// For an array of bytes whose cells are all coded alike: the array, and each byte's input.
	bytes  []uint8
	ofByte *[256]float32

	windows *windowRows // for a table of windows, in place of columns and views
}

// Bind finds each field's column in t and checks every cell, so that reading rows cannot fail.
// Other columns are ignored. A table without names is matched by position if it has exactly one
// column for each that the schema reads, or the columns of a training table without names, with or without the target.
//
// The schema of a signal takes a table of windows, an array with a window in each row, or a table
// with a column for each field.
func (s *Schema) Bind(t *Table) (*Rows, error) {
	t = t.WithMissing(s.Missing...)
	if s.Signal != nil {
		if windows, err := s.findWindows(t); err != nil {
			return nil, err
		} else if windows != nil {
			return s.bindWindows(windows)
		}
	}
	sources, err := s.find(t)
	if err != nil {
		return nil, err
	}
	r := &Rows{fields: s.Fields, sources: sources, columns: slices.Clone(sources), views: make([]view, len(sources)), rows: t.rows, width: s.Width()}
	if err := r.bindDates(s.newDateReaders()); err != nil {
		return nil, err
	}
	if err := r.bindViews(); err != nil {
		return nil, err
	}
	if t.bytes != nil && slices.Equal(r.columns, t.columns[:t.unnamed]) && s.isUniform() {
		r.bytes, r.ofByte = t.bytes, new([256]float32)
		for b := range r.ofByte {
			r.ofByte[b] = s.Fields[0].scaled(float64(b))
		}
	}
	return r, nil
}

// bindViews sets the view of each field. Its error is about the first field that has an invalid cell.
func (r *Rows) bindViews() (err error) {
	unchecked := make([]*Column, len(r.fields)) // nil for a field whose cells are known to be valid
	for i := 0; i < len(r.fields) && err == nil; i++ {
		f := &r.fields[i]
		c := r.columns[i].convertFor(f.Source)
		if f.Kind == Categorical {
			r.views[i], err = c.codes(f.Categories)
		} else if r.views[i] = c.parsed(); !c.isKnownFinite(&r.views[i]) {
			unchecked[i] = c
		}
		if p, ok := c.cells.(*paged); ok {
			r.paged = append(r.paged, p)
		}
	}
	for first := 0; first < r.rows; first += tileRows {
		for i, c := range unchecked {
			if c == nil {
				continue
			}
			if row := c.findNonNumber(&r.views[i], first, min(first+tileRows, r.rows)); row >= 0 {
				err = c.newNonNumberError(row, r.views[i].at(row), "correct it: the column was numeric in training")
				unchecked = unchecked[:i] // only an earlier field can replace the error
				break
			}
		}
	}
	return err
}

// isUniform reports whether every field is one number, and all are coded alike.
func (s *Schema) isUniform() bool {
	return !slices.ContainsFunc(s.Fields, func(f Field) bool {
		return f.Kind != Numeric || f.Flag || f.Offset != s.Fields[0].Offset || f.Shift != s.Fields[0].Shift ||
			f.Radius != 0 || f.Unsaturated != s.Fields[0].Unsaturated
	})
}

// find returns the column that each field is read or derived from.
func (s *Schema) find(t *Table) ([]*Column, error) {
	// Cells are named by position, so an array of another shape would match, and mean nothing.
	if len(s.Shape) > 0 && t.shape != nil {
		if t.unnamed != len(s.Fields) || len(s.Shape) > 1 && len(t.shape) > 1 && !slices.Equal(squeezeShape(s.Shape), squeezeShape(t.shape)) {
			return nil, t.Errorf("rows have shape %v, but the model was trained on %v", t.shape, s.Shape)
		}
	}
	names, indexes := s.listColumns()
	found, err := s.Unnamed.findColumns(t, names)
	if err != nil {
		return nil, err
	}
	columns := make([]*Column, len(indexes))
	for i, index := range indexes {
		columns[i] = found[index]
	}
	return columns, nil
}

// findColumns returns the columns of t that had the given names in the training table.
func (p Positions) findColumns(t *Table, inputNames []string) ([]*Column, error) {
	if t.unnamed == len(inputNames) {
		return t.columns[:t.unnamed], nil
	}
	names, err := p.nameColumns(t, len(inputNames))
	if err != nil {
		return nil, err
	}
	exact := make(map[string]int, len(names)) // keeps a wide table from costing columns² comparisons
	for i, name := range names {
		if _, twice := exact[name]; twice {
			i = -1
		}
		exact[name] = i
	}
	columns := make([]*Column, len(inputNames))
	taken := make(map[int]string, len(inputNames))
	for i, name := range inputNames {
		index, ok := exact[name]
		if !ok || index < 0 {
			if index, err = match(names, t.columns, name); err != nil {
				return nil, t.Errorf("%w", err)
			}
		}
		if other, ok := taken[index]; ok {
			return nil, t.Errorf("the model needs columns %s and %s, but there is only %s", quote(other), quote(name), quote(names[index]))
		}
		columns[i], taken[index] = t.columns[index], name
	}
	return columns, nil
}

// nameColumns returns the names that the columns of t had in the training table.
func (p Positions) nameColumns(t *Table, inputCount int) ([]string, error) {
	names := t.Names()
	switch {
	case t.unnamed == 0 || t.unnamed == p.Columns:
	case t.unnamed == p.Columns-1 && p.Target >= 0 && p.Target < p.Columns:
		copy(names, slices.Delete(defaultNames(p.Columns), p.Target, p.Target+1))
	default:
		return nil, t.Errorf("%d columns without names, for a model of %d; name them with files.Options.Columns", t.unnamed, inputCount)
	}
	return names, nil
}

// FindPositions returns the Positions of a training table and its target.
func (t *Table) FindPositions(target string) Positions {
	if index, err := match(t.Names(), t.columns, target); err == nil {
		return Positions{t.unnamed, min(index, t.unnamed)}
	}
	return Positions{t.unnamed, t.unnamed}
}

func squeezeShape(shape []int) []int {
	return slices.DeleteFunc(slices.Clone(shape), func(n int) bool { return n == 1 })
}

// Len returns the number of rows.
func (r *Rows) Len() int { return r.rows }

// FieldCount returns the number of raw values in a row.
func (r *Rows) FieldCount() int { return len(r.fields) }

// Column returns the column that a field is bound to, or that of its part of a date.
// In a table of windows, that is the column of the samples of the field's channel.
func (r *Rows) Column(field int) *Column {
	if r.windows != nil {
		return r.windows.columns[field%len(r.windows.columns)]
	}
	return r.columns[field]
}

// Value returns one field's raw value in one row.
func (r *Rows) Value(row, field int) float64 {
	if r.windows != nil {
		return r.windows.getValue(row, field)
	}
	return r.views[field].at(row)
}

// readNumbers yields the values, other than missing ones, of every stride-th field from first up to end.
func (r *Rows) readNumbers(first, end, stride int) iter.Seq[float64] {
	return func(yield func(float64) bool) {
		for row := range r.rows {
			for field := first; field < end; field += stride {
				if x := r.Value(row, field); !math.IsNaN(x) && !yield(x) {
					return
				}
			}
		}
	}
}

// Raw writes a row's raw values to dst. It panics unless dst has one element for each field.
func (r *Rows) Raw(dst []float64, row int) {
	if len(dst) != len(r.fields) {
		panic(fmt.Sprintf("data: len(dst) is %d, expected %d values", len(dst), len(r.fields)))
	}
	if r.windows != nil {
		r.windows.readRaw(dst, row)
		return
	}
	if r.ofByte != nil {
		for i, b := range r.bytes[row*len(dst):][:len(dst)] {
			dst[i] = float64(b)
		}
		return
	}
	for i := range dst {
		dst[i] = r.views[i].at(row)
	}
}

// Encode writes a row's inputs to dst. It panics unless dst has the schema's width.
func (r *Rows) Encode(dst []float32, row int) {
	if len(dst) != r.width {
		panic(fmt.Sprintf("data: len(dst) is %d, expected %d inputs", len(dst), r.width))
	}
	if r.windows != nil {
		r.windows.encode(dst, row)
		return
	}
	if r.ofByte != nil {
		encodeBytes(dst, r.bytes[row*len(dst):][:len(dst)], r.ofByte)
		return
	}
	fetch(r.paged, row)
	for i := range r.fields {
		dst = r.fields[i].encode(dst, r.views[i].at(row))
	}
}

// encodeBytes writes the input for each byte of src to dst. Unrolling halves its time.
func encodeBytes(dst []float32, src []uint8, ofByte *[256]float32) {
	i := 0
	for ; i+8 <= len(src); i += 8 {
		d, s := (*[8]float32)(dst[i:i+8]), (*[8]uint8)(src[i:i+8])
		d[0], d[1], d[2], d[3] = ofByte[s[0]], ofByte[s[1]], ofByte[s[2]], ofByte[s[3]]
		d[4], d[5], d[6], d[7] = ofByte[s[4]], ofByte[s[5]], ofByte[s[6]], ofByte[s[7]]
	}
	for ; i < len(src); i++ {
		dst[i] = ofByte[src[i]]
	}
}

// ReadField writes one field's raw values in the rows from first on to dst. It is several times
// faster than [Rows.Value] or [Rows.Raw], except on a table of windows.
func (r *Rows) ReadField(dst []float64, field, first int) {
	if r.windows == nil {
		r.views[field].read(dst, first)
		return
	}
	for i := range dst {
		dst[i] = r.windows.getValue(first+i, field)
	}
}

// EncodeRows is [Rows.Encode] for consecutive rows from first on, and is several times faster.
// It panics unless the length of dst is a multiple of the schema's width.
func (r *Rows) EncodeRows(dst []float32, first int) {
	if len(dst)%r.width != 0 {
		panic(fmt.Sprintf("data: len(dst) is %d, which is not a multiple of the width, %d", len(dst), r.width))
	}
	if r.windows != nil || r.ofByte != nil {
		for row := range len(dst) / r.width {
			r.Encode(dst[row*r.width:][:r.width], first+row)
		}
		return
	}
	buffer := tiles.Get().(*tile)
	defer tiles.Put(buffer)
	for inputs := range slices.Chunk(dst, tileRows*r.width) {
		clear(inputs)
		end := first + len(inputs)/r.width
		for i := range r.fields {
			r.fields[i].encodeColumn(inputs, r.width, r.views[i].readTile(buffer, first, end))
			inputs = inputs[r.fields[i].Width():]
		}
		first = end
	}
}

// ErrorAt wraps err in the location of a row: its file and line, or its number.
func (r *Rows) ErrorAt(row int, err error) error {
	c := r.Column(0)
	if r.windows != nil {
		row = r.windows.spans[row].first
	}
	return fmt.Errorf("%s%w", c.origin.formatLocation(c.first+row), err)
}
