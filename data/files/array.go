package files

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/mmp/mmp/data"
)

// An array is what the header of an IDX or .npy file claims.
type array struct {
	shape   []int // rows first
	kind    string
	order   binary.ByteOrder
	fortran bool // the first index varies fastest
}

// A cellReader reads some rows of an array.
type cellReader struct {
	size int
	read func(s *source, a *array, rows, width int) (*data.Table, error)
}

// cellReaders is indexed by NumPy's name for a type.
var cellReaders = map[string]cellReader{
	"b1": {1, readCells[int8]}, "u1": {1, readCells[uint8]}, "i1": {1, readCells[int8]},
	"u2": {2, readCells[uint16]}, "i2": {2, readCells[int16]},
	"u4": {4, readCells[uint32]}, "i4": {4, readCells[int32]}, "f4": {4, readCells[float32]},
	"u8": {8, readCells[uint64]}, "i8": {8, readCells[int64]}, "f8": {8, readCells[float64]},
}

var idxKinds = map[byte]string{0x08: "u1", 0x09: "i1", 0x0b: "i2", 0x0c: "i4", 0x0d: "f4", 0x0e: "f8"}

func isIDX(head []byte) bool {
	return len(head) >= 4 && head[0] == 0 && head[1] == 0 && idxKinds[head[2]] != ""
}

// idxHeader reads two zeros, the type, the number of dimensions, and each as 32 big-endian bits.
func idxHeader(s *source) (*array, error) {
	var magic [4]byte
	if _, err := io.ReadFull(s, magic[:]); err != nil {
		return nil, describeTruncation(err)
	}
	sizes := make([]int32, magic[3])
	if err := binary.Read(s, binary.BigEndian, sizes); err != nil {
		return nil, describeTruncation(err)
	}
	a := &array{kind: idxKinds[magic[2]], order: binary.BigEndian}
	for _, size := range sizes {
		a.shape = append(a.shape, int(size))
	}
	return a, nil
}

func describeTruncation(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the array is truncated")
	}
	return err
}

// check returns the array's cell reader and cells in a row, if its claims are within the limits.
func (a *array) check(s *source) (cells cellReader, width int, err error) {
	if len(a.shape) == 0 || a.shape[0] == 0 {
		return cells, 0, errNoRows
	}
	width = 1
	for _, n := range a.shape[1:] {
		if n <= 0 || n > data.MaxColumns/width {
			return cells, 0, fmt.Errorf("the header claims shape %v; a row may have 1 to %d cells", a.shape, data.MaxColumns)
		}
		width *= n
	}
	cells, ok := cellReaders[a.kind]
	if digits, isText := strings.CutPrefix(a.kind, "U"); isText && width == 1 {
		length, _ := strconv.Atoi(digits)
		cells, ok = textReader(length), length > 0 && length <= MaxCellBytes/4
	}
	if !ok {
		return cells, 0, fmt.Errorf("cells of type %q cannot be read; convert them with astype(\"float32\"), or labels with astype(str)", a.kind)
	}
	rows, rowBytes := int64(a.shape[0]), int64(width*cells.size)
	if rows < 0 || rows > MaxArrayBytes/rowBytes {
		return cells, 0, fmt.Errorf("the header claims shape %v, and the limit is %d GiB", a.shape, MaxArrayBytes>>30)
	}
	if !s.canContain(rows * rowBytes) {
		return cells, 0, fmt.Errorf("the array is truncated: the header claims shape %v, which is more than the file contains", a.shape)
	}
	return cells, width, nil
}

func (fr *fileReader) readArray(s *source, header func(*source) (*array, error)) error {
	a, err := header(s)
	if err != nil {
		return err
	}
	cells, width, err := a.check(s)
	if err != nil {
		return err
	}
	if fr.Columns != nil && len(fr.Columns) != width {
		return fmt.Errorf("%d cells in a row, but files.Options.Columns gives %d names", width, len(fr.Columns))
	}
	rows := a.shape[0]
	labels, err := fr.readLabels(rows)
	if err != nil {
		return err
	}
	step := rows
	if fr.streams && !a.fortran {
		step = max(1, min(batchCells, batchBytes/(width*cells.size)))
	}
	for first := 0; first < rows; first += step {
		t, err := cells.read(s, a, min(step, rows-first), width)
		if err != nil {
			return describeTruncation(err)
		}
		if fr.Columns != nil {
			columns := t.Columns()
			for i, name := range fr.Columns {
				columns[i] = columns[i].Renamed(name)
			}
			t = data.NewTable(columns...)
		}
		if t = t.From(fr.name, first+1); labels != nil {
			t = t.With(labels.Slice(first, first+t.Rows()).Columns()...)
		}
		if err := fr.emit(t); err != nil {
			return err
		}
	}
	// Reading to the end also checks a gzip file's checksum.
	if _, err := s.ReadByte(); err == nil {
		return fmt.Errorf("the file contains more than the array of shape %v that its header claims", a.shape)
	} else if err != io.EOF {
		return err
	}
	return nil
}

// readLabels returns the columns of Options.Labels for an array of rowCount rows, or nil if it is
// not set. A single column of text may have a header or not; several columns need names.
func (fr *fileReader) readLabels(rowCount int) (*data.Table, error) {
	if fr.Labels == "" {
		return nil, nil
	}
	t, err := readTable(fr.Labels, &fileReader{NoHeader: true, Skip: fr.Skip, Encoding: fr.Encoding, Separator: fr.Separator, Decimal: fr.Decimal, expectsOneColumn: true})
	if err != nil {
		return nil, err
	}
	columns, hasNames := t.Columns(), t.FindPositions("").Columns == 0
	if !hasNames && t.Rows() == rowCount+1 && !slices.ContainsFunc(columns, lacksHeader) {
		for i, c := range columns {
			columns[i] = c.Slice(1, rowCount+1).Renamed(c.Text(0))
		}
		hasNames = true
	}
	if len(columns) == 1 {
		columns[0] = columns[0].Renamed(cmp.Or(fr.LabelName, LabelColumn))
	} else if !hasNames {
		return nil, &Error{File: fr.Labels, Err: fmt.Errorf("%d rows of %d values, counting any header; labels need one column, or one header above %d rows", t.Rows(), len(columns), rowCount)}
	}
	if t = data.NewTable(columns...); t.Rows() != rowCount {
		return nil, fmt.Errorf("%d rows, but %s has %d labels", rowCount, fr.Labels, t.Rows())
	}
	return t, nil
}

// lacksHeader reports whether the first cell is a number or occurs again, unlike a header.
func lacksHeader(c *data.Column) bool {
	_, isValue := data.DecimalPoint.Parse(c.Text(0))
	for row := 1; row < c.Len() && !isValue; row++ {
		isValue = c.Text(row) == c.Text(0)
	}
	return isValue
}

// readValues reads count values. What a pipe's header claims is allocated only as it arrives.
func readValues[T data.Number](s *source, order binary.ByteOrder, count int) ([]T, error) {
	var values []T
	if s.size >= 0 {
		values = make([]T, 0, count)
	}
	size := binary.Size(T(0))
	for len(values) < count {
		n := min(count-len(values), bufferBytes/size)
		raw, err := s.Peek(n * size)
		if err != nil {
			return nil, err
		}
		values = slices.Grow(values, n)[:len(values)+n]
		if _, err := binary.Decode(raw, order, values[len(values)-n:]); err != nil {
			return nil, err
		}
		s.Discard(n * size) // cannot fail after Peek
	}
	return values, nil
}

func readCells[T data.Number](s *source, a *array, rows, width int) (*data.Table, error) {
	cells, err := readValues[T](s, a.order, rows*width)
	if err != nil {
		return nil, err
	}
	if a.fortran {
		cells = rowMajor(cells, a.shape)
	}
	return data.FromArray(cells, a.shape[1:]...), nil
}

// rowMajor reorders cells in which the first index varies fastest.
func rowMajor[T any](cells []T, shape []int) []T {
	const tileRows = 64 // so that the destination stays in the cache from one column to the next
	rowCount, ordered := shape[0], make([]T, len(cells))
	width := len(cells) / rowCount
	columnIndexes := make([]int, width) // in a row of the result, for each column of cells
	for column := range columnIndexes {
		rest := column
		for _, n := range shape[1:] {
			columnIndexes[column], rest = columnIndexes[column]*n+rest%n, rest/n
		}
	}
	for first := 0; first < rowCount; first += tileRows {
		for column, index := range columnIndexes {
			for i, cell := range cells[column*rowCount:][first:min(first+tileRows, rowCount)] {
				ordered[(first+i)*width+index] = cell
			}
		}
	}
	return ordered
}

// textReader reads NumPy's strings: so many code points of 32 bits, padded with zeros.
func textReader(length int) cellReader {
	return cellReader{4 * length, func(s *source, a *array, rows, _ int) (*data.Table, error) {
		runes, err := readValues[rune](s, a.order, rows*length)
		if err != nil {
			return nil, err
		}
		builder := data.NewBuilder(data.Layout{Names: []string{"x0"}, Types: []data.ColumnType{{IsString: true}}, Columns: 1, Rows: rows, Verbatim: true})
		for text := range slices.Chunk(runes, length) {
			builder.Add(builder.Rows()+1, []string{strings.TrimRight(string(text), "\x00")})
		}
		return builder.Table(), nil
	}}
}
