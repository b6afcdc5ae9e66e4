package data

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"
)

// Limits on what a table and a schema may hold.
const (
	MaxColumns    = 1 << 18 // of a table, and cells in one row of an array
	MaxDistinct   = 1 << 20 // different texts kept for one column
	MaxCategories = 256     // of a column that get an input each; rarer ones are Unknown
	MaxClasses    = 1000
)

// A Table is a list of columns of one length. It does not change, so it is safe for concurrent use.
type Table struct {
	columns []*Column
	rows    int
	origin  *origin
	unnamed int      // leading columns that have no names but x0, x1, …
	shape   []int    // of the unnamed columns, if they are the cells of an array
	bytes   []uint8  // that array, if it is of bytes
	missing []string // markers, as given to WithMissing
	array   *array   // set by FromArray
	windows *windows // set if the rows are windows of a signal
	starts  []int    // the first row of each table that was joined
	format  SampleFormat
}

// NewTable returns a table of the columns, which it does not copy. It panics if their lengths differ.
func NewTable(columns ...*Column) *Table { return new(Table).With(columns...) }

// FromRows returns a table that wraps rows of numbers, with NaN for a missing one. Nil names
// stand for x0, x1, …. It panics unless every row has one number for each name.
func FromRows(names []string, rows [][]float64) *Table {
	t := &Table{rows: len(rows)}
	if names == nil && len(rows) > 0 {
		t.unnamed = len(rows[0])
		names = defaultNames(t.unnamed)
	}
	for i, row := range rows {
		if len(row) != len(names) {
			panic(fmt.Sprintf("data: row %d has %d numbers for %d columns", i, len(row), len(names)))
		}
	}
	for i, name := range names {
		t.columns = append(t.columns, &Column{name: name, rows: len(rows), cells: &sliced{rows, i}})
	}
	return t
}

// FromArray returns a table that wraps a row-major array whose rows have the given shape. Its
// columns are x0, x1, …. They are the cells of one signal, such as an image, and so share one
// scale, if a row has several dimensions or is of bytes; a plain matrix is an ordinary table.
// FromArray panics unless the cells make whole rows.
func FromArray[T Number](cells []T, shape ...int) *Table {
	width := product(shape)
	if width == 0 || len(cells)%width != 0 {
		panic(fmt.Sprintf("data: %d cells do not make rows of shape %v", len(cells), shape))
	}
	t := &Table{rows: len(cells) / width, unnamed: width, array: &array{typedCells[T](cells), slices.Clone(shape)}}
	if bytes, ok := any(cells).([]uint8); ok || len(shape) > 1 {
		t.shape, t.bytes = slices.Clone(shape), bytes
	}
	hasLongIntegers := findLongIntegerColumns(cells, width)
	for i, name := range defaultNames(width) {
		cells := &strided[T]{cells[min(i, len(cells)):], width}
		t.columns = append(t.columns, &Column{name: name, rows: t.rows, cells: cells})
		if hasLongIntegers[i] {
			preserveLongIntegers(t.columns[i], cells, MaxDistinct/width)
		}
	}
	return t
}

// product returns the number of cells in a shape, or 0 if there are none or more than MaxColumns.
func product(shape []int) int {
	cells := 1
	for _, n := range shape {
		if n <= 0 || n > MaxColumns/cells {
			return 0
		}
		cells *= n
	}
	return cells
}

func defaultNames(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = "x" + strconv.Itoa(i)
	}
	return names
}

// With returns a table with more columns, such as an array's labels, after those of t. It panics
// if the lengths differ.
func (t *Table) With(columns ...*Column) *Table {
	wider := *t
	wider.columns = slices.Clone(t.columns)
	for _, c := range columns {
		wider.columns = append(wider.columns, c.maskMarkers(t.missing))
		if t.windows == nil {
			wider.rows = wider.columns[0].rows
		}
		if c.rows != wider.rows {
			panic(fmt.Sprintf("data: column %q has %d rows, not %d", c.name, c.rows, wider.rows))
		}
	}
	return &wider
}

// From returns a table whose errors name source, and count its rows from firstRow.
func (t *Table) From(source string, firstRow int) *Table {
	named := *t
	named.origin = &origin{source: source, marks: []mark{{0, firstRow}}}
	named.columns = make([]*Column, len(t.columns))
	for i, c := range t.columns {
		named.columns[i] = c.Renamed(c.name)
		named.columns[i].origin, named.columns[i].first = named.origin, 0
	}
	return &named
}

// Slice returns a table of the rows from first up to end. It panics if they are out of range.
func (t *Table) Slice(first, end int) *Table {
	part := *t
	part.rows, part.columns = end-first, make([]*Column, len(t.columns))
	for i, c := range t.columns {
		part.columns[i] = c.Slice(first, end)
	}
	if t.bytes != nil {
		part.bytes = t.bytes[first*t.unnamed : end*t.unnamed]
	}
	if t.array != nil {
		part.array = &array{t.array.cells.slice(first*t.unnamed, end*t.unnamed), t.array.shape}
	}
	if t.windows != nil {
		part.windows = new(*t.windows)
		if part.windows.spans = t.windows.spans[first:end]; t.windows.positions != nil {
			part.windows.positions = t.windows.positions[first:end]
		}
	}
	part.starts = nil
	for _, start := range t.starts {
		part.starts = append(part.starts, start-first)
	}
	return &part
}

// Rows returns the number of rows.
func (t *Table) Rows() int { return t.rows }

// Columns returns the columns in order.
func (t *Table) Columns() []*Column { return slices.Clone(t.columns) }

// Names returns the names of the columns in order.
func (t *Table) Names() []string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	return names
}

// Shape returns the shape of one row of an array, such as [28 28], or nil for an ordinary table.
func (t *Table) Shape() []int { return slices.Clone(t.shape) }

// Column returns the column that name matches. The error names the nearest one.
func (t *Table) Column(name string) (*Column, error) {
	i, err := match(t.Names(), t.columns, name)
	if err != nil {
		return nil, t.Errorf("%w", err)
	}
	return t.columns[i], nil
}

// Errorf returns an error that starts with the name of the table's file, if it has one.
func (t *Table) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s%w", t.origin.formatLocation(-1), fmt.Errorf(format, args...))
}

// ErrNoColumn is wrapped by the error for a name that matches no column.
var ErrNoColumn = errors.New("no column")

// match returns the index of the one name that is equal to query or, if none is, equal but for case.
// Failing that, it tries the aliases of columns, which is nil or has a column for each name.
func match(names []string, columns []*Column, query string) (int, error) {
	composed := norm.NFC.String(query)
	isAlias := func(alias string) bool {
		return strings.EqualFold(strings.ReplaceAll(alias, "_", ""), strings.ReplaceAll(composed, "_", ""))
	}
	for _, isMatch := range []func(int) bool{
		func(i int) bool { return names[i] == query },
		func(i int) bool { return strings.EqualFold(norm.NFC.String(names[i]), composed) },
		func(i int) bool { return columns != nil && slices.ContainsFunc(columns[i].aliases, isAlias) },
	} {
		first := -1
		for i := range names {
			if !isMatch(i) {
				continue
			}
			if first >= 0 {
				return 0, fmt.Errorf("%s matches both column %d, %s, and column %d, %s; rename one",
					quote(query), first+1, quote(names[first]), i+1, quote(names[i]))
			}
			first = i
		}
		if first >= 0 {
			return first, nil
		}
	}
	if len(names) == 0 {
		return 0, fmt.Errorf("%w %s", ErrNoColumn, quote(query))
	}
	advice := ""
	if slices.ContainsFunc(names, isAmount) {
		advice = "; set files.Options.NoHeader if the first row has values, not names"
	}
	return 0, fmt.Errorf("%w %s; the nearest is %s%s", ErrNoColumn, quote(query), quote(findNearestName(names, query)), advice)
}

func findNearestName(names []string, query string) string {
	// quote bounds the lengths, and so the cost of a comparison.
	query = strings.ToLower(quote(query))
	distance := func(name string) int { return levenshtein.ComputeDistance(strings.ToLower(quote(name)), query) }
	return slices.MinFunc(names, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
}
