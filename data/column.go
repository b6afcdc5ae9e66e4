package data

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
)

// A Column is a named list of cells. It does not change, so it is safe for concurrent use.
type Column struct {
	name             string
	aliases          []string // of a struct field: names that also match, ignoring case and underscores
	rows             int
	cells            store
	texts            textList // what cells refer to by index
	decimal          Decimal
	declared         ColumnType
	hasTooManyTexts  bool     // had more than MaxDistinct texts, and lost the later ones
	hasStoredTimes   bool     // a crowded column stored its later texts as Unix times
	hasLostWallClock bool     // one of those may differ from the time as written
	markers          []string // that were replaced by missing values
	matchesTextOnly  bool     // a number matches no label of another spelling
	origin           *origin
	first            int // the row of origin that is row 0 here
}

// A store holds a column's cells. A cell is the index of a text or, if that is noText, a number,
// with NaN for a missing one.
type store interface {
	cell(row int) (x float64, text int)
}

const noText = -1

// Number is a type that the cells of an array can have.
type Number interface {
	~uint8 | ~int8 | ~uint16 | ~int16 | ~uint32 | ~int32 | ~uint64 | ~int64 | ~int | ~float32 | ~float64
}

// strided is one column of a row-major array.
type strided[T Number] struct {
	values []T
	stride int
}

func (s *strided[T]) cell(row int) (float64, int) { return float64(s.values[row*s.stride]), noText }

// sliced is one column of a slice of rows.
type sliced struct {
	rows   [][]float64
	column int
}

func (s *sliced) cell(row int) (float64, int) { return s.rows[row][s.column], noText }

// verbatim is the store of a column with a text for each row.
type verbatim struct{}

func (verbatim) cell(row int) (float64, int) { return 0, row }

// shifted is a store without its first rows.
type shifted struct {
	store
	first int
}

func (s shifted) cell(row int) (float64, int) { return s.store.cell(s.first + row) }

// Numbers returns a column that wraps values, with NaN for a missing one.
func Numbers(name string, values []float64) *Column {
	return &Column{name: name, rows: len(values), cells: &strided[float64]{values, 1}}
}

// Strings returns a column that wraps values. They are read as the cells of a file are: "12.5"
// can be a number, and "" or "NA" is missing.
func Strings(name string, values []string) *Column {
	return &Column{name: name, rows: len(values), cells: verbatim{}, texts: textList{strings: values}}
}

// Name returns the column's name.
func (c *Column) Name() string { return c.name }

// Len returns the number of cells.
func (c *Column) Len() int { return c.rows }

// Renamed returns a column with the same cells under another name.
func (c *Column) Renamed(name string) *Column {
	renamed := *c
	if name != c.name {
		renamed.name, renamed.aliases = name, nil
	}
	return &renamed
}

// Slice returns a column of the rows from first up to end. It panics if they are out of range.
func (c *Column) Slice(first, end int) *Column {
	if first < 0 || first > end || end > c.rows {
		panic(fmt.Sprintf("data: rows %d to %d of %d", first, end, c.rows))
	}
	part := *c
	part.rows, part.cells, part.first = end-first, shifted{c.cells, first}, c.first+first
	if _, isVerbatim := c.cells.(verbatim); isVerbatim {
		part.cells, part.texts = c.cells, c.texts.slice(first, end) // so that only these texts are parsed
	}
	return &part
}

// Text returns a cell as text. A cell that is stored as a number comes back in its shortest form.
func (c *Column) Text(row int) string {
	x, text := c.cells.cell(row)
	if text != noText {
		return c.texts.at(text)
	}
	if c.hasStoredTimes && !math.IsNaN(x) {
		return time.UnixMicro(int64(math.Round(x * 1e6))).UTC().Format("2006-01-02 15:04:05.999999")
	}
	return formatNumber(x)
}

func (c *Column) isMissing(row int) bool {
	x, text := c.cells.cell(row)
	if text != noText {
		return c.isMissingLabel(c.texts.at(text))
	}
	return math.IsNaN(x)
}

// errorf returns an error that names the file, the column and, unless row is negative, the line.
func (c *Column) errorf(row int, format string, args ...any) error {
	if row >= 0 {
		row += c.first
	}
	return errors.New(c.origin.formatLocation(row) + "column " + quote(c.name) + ": " + fmt.Sprintf(format, args...))
}

// A view reads a column's cells as raw values: as numbers, or as codes.
type view struct {
	cells   store
	ofText  []float64
	ofValue map[float64]int // codes of numbers; nil where numbers stand for themselves
}

func (v *view) at(row int) float64 {
	x, text := v.cells.cell(row)
	switch {
	case text != noText:
		return v.ofText[text]
	case v.ofValue == nil || math.IsNaN(x):
		return x
	}
	if code, ok := v.ofValue[x]; ok {
		return float64(code)
	}
	return Unknown
}

// parsed reads the column as numbers, with NaN for any text that is not one.
func (c *Column) parsed() view {
	return view{cells: c.cells, ofText: c.texts.parseNumbers(c.decimal)}
}

// NewNumberReader returns a function that gives a cell as a number, or NaN if it is not one.
func (c *Column) NewNumberReader() func(row int) float64 {
	v := c.parsed()
	return v.at
}

// numbers reads the column as finite or missing numbers. The advice ends the error for a word.
func (c *Column) numbers(advice string) (view, error) {
	v := c.parsed()
	if !c.isKnownFinite(&v) {
		if row := c.findNonNumber(&v, 0, c.rows); row >= 0 {
			return v, c.newNonNumberError(row, v.at(row), advice)
		}
	}
	return v, nil
}

// isKnownFinite reports whether it is certain, without reading the cells, that each is a finite
// number or missing. v is the result of c.parsed.
func (c *Column) isKnownFinite(v *view) bool {
	switch c.cells.(type) {
	case *strided[uint8]:
		return true
	case *paged, verbatim: // only a text can be infinite
		for i, x := range v.ofText {
			// x-x is 0 for every finite x.
			if x-x != 0 && !IsMissing(c.texts.at(i)) {
				return false
			}
		}
		return true
	}
	return false
}

// findNonNumber returns the first row from first up to end that is neither a finite number nor missing, or -1.
func (c *Column) findNonNumber(v *view, first, end int) int {
	buffer := tiles.Get().(*tile)
	defer tiles.Put(buffer)
	for ; first < end; first += tileRows {
		for i, x := range v.readTile(buffer, first, end) {
			if x-x != 0 && !IsMissing(c.Text(first+i)) {
				return first + i
			}
		}
	}
	return -1
}

func (c *Column) newNonNumberError(row int, x float64, advice string) error {
	text := c.Text(row)
	_, asPoint := DecimalPoint.Parse(text)
	_, asComma := DecimalComma.Parse(text)
	switch {
	case math.IsInf(x, 0):
		return c.errorf(row, "%s is infinite; give a finite number, or pass %[1]s to Table.WithMissing", quote(text))
	case asPoint && asComma:
		return c.errorf(row, "%s may have a decimal mark or a thousands separator; set files.Options.Decimal to '.' or ','", quote(text))
	case asPoint:
		advice = "other cells have decimal commas; correct it, or set files.Options.Decimal to '.'"
	case asComma && c.origin == nil:
		advice = "if that is a decimal comma, write a point; otherwise " + advice
	case asComma:
		advice = "if that is a decimal comma, set files.Options.Decimal to ','; otherwise " + advice
	case isAmount(text):
		advice = "remove the unit, or " + advice
	default:
		advice = "pass it to Table.WithMissing if it marks a missing value, or " + advice
	}
	return c.errorf(row, "%s is not a number; %s%s", quote(text), advice, c.adviseOnBadLines(row))
}

// isAmount reports whether text is a number in some notation, perhaps with a currency sign, a
// percent sign or an accountant's brackets.
func isAmount(text string) bool {
	bare := strings.TrimFunc(text, func(r rune) bool {
		return unicode.Is(unicode.Sc, r) || unicode.IsSpace(r) || strings.ContainsRune("%()-", r)
	})
	_, asPoint := DecimalPoint.Parse(bare)
	_, asComma := DecimalComma.Parse(bare)
	return asPoint || asComma
}

// codes reads the column as indexes into labels, with Unknown for any other label. A cell that is
// spelled as a label has that label's code, even if it is a missing marker such as NA.
func (c *Column) codes(labels []string) (view, error) {
	if c.hasTooManyTexts {
		return view{}, c.newTooManyTextsError()
	}
	// The keys are costly, and are needed only for a cell that is not spelled as a label.
	book := newExactCodebook(labels)
	book.matchesTextOnly = c.matchesTextOnly
	hasMarkers := !c.matchesTextOnly || !c.declared.IsString
	v := view{cells: c.cells}
	v.ofText = c.texts.mapTexts(func(text string) float64 {
		if _, isExact := book.exact[text]; !isExact {
			book.addKeys(labels)
		}
		return book.computeRawValue(text, c.decimal, hasMarkers)
	})
	if hasOnlyTexts(c.cells) {
		return v, nil
	}
	book.addKeys(labels)
	v.ofValue = map[float64]int{}
	// Outside a string column, a cell that is stored as a number has lost its spelling.
	book.matchesTextOnly = c.matchesTextOnly && c.declared.IsString
	for key := range book.keyed {
		if x, ok := DecimalPoint.Parse(key); ok && formatNumber(x) == key {
			v.ofValue[x] = book.code(key, DecimalPoint)
		}
	}
	return v, nil
}

func (c *Column) newTooManyTextsError() error {
	return c.errorf(-1, "more than %d different values, which is the limit for labels", MaxDistinct)
}

// ReadWeights reads a column as the weights of rows: numbers that are not negative. A row whose
// cells are all empty has a weight of 0.
func (t *Table) ReadWeights(name string) ([]float64, error) {
	c, err := t.Column(name)
	if err != nil {
		return nil, err
	}
	columns := t.Columns()
	return c.readWeights(func(row int) bool {
		return !slices.ContainsFunc(columns, func(other *Column) bool { return other.Text(row) != "" })
	})
}

// readWeights returns an error for an invalid weight, unless isEmptyRow reports true for its row.
func (c *Column) readWeights(isEmptyRow func(row int) bool) ([]float64, error) {
	v, err := c.numbers("choose another weight column")
	if err != nil {
		return nil, err
	}
	weights := make([]float64, c.rows)
	for row := range weights {
		if weight := v.at(row); weight >= 0 {
			weights[row] = weight
		} else if !isEmptyRow(row) {
			return nil, c.errorf(row, "%s is not a weight; give every row a number of 0 or more", quote(c.Text(row)))
		}
	}
	return weights, nil
}

// Weights reads the column as the weights of training rows. They must not be negative or all 0, and
// are scaled by a power of two that brings the largest near 1.
func (c *Column) Weights() ([]float32, error) {
	values, err := c.readWeights(func(int) bool { return false })
	if err != nil {
		return nil, err
	}
	maxWeight := 0.0
	for _, x := range values {
		maxWeight = max(maxWeight, x)
	}
	if maxWeight == 0 {
		return nil, c.errorf(-1, "every weight is zero")
	}
	weights, shift := make([]float32, c.rows), -math.Ilogb(maxWeight)
	for row := range weights {
		weights[row] = float32(math.Ldexp(values[row], shift))
	}
	return weights, nil
}

// Groups numbers the column's values from 0 in order of appearance, and returns each row's number
// and how many there are. Rows with a missing value form one group.
func (c *Column) Groups() (groups []int32, count int, err error) {
	if c.hasTooManyTexts {
		return nil, 0, c.newTooManyTextsError()
	}
	groups = make([]int32, c.rows)
	codes := map[string]int32{}
	for row := range groups {
		key := c.computeLabelKey(c.Text(row), true)
		code, ok := codes[key]
		if !ok {
			code = int32(len(codes))
			codes[key] = code
		}
		groups[row] = code
	}
	return groups, len(codes), nil
}
