package data

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// Kind is the type of an input column.
type Kind uint8

// The kinds of column.
const (
	Numeric Kind = iota
	Categorical
)

var kindNames = []string{"numeric", "categorical"}

// String returns "numeric" or "categorical".
func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return fmt.Sprintf("Kind(%d)", k)
	}
	return kindNames[k]
}

// MarshalText implements [encoding.TextMarshaler].
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *Kind) UnmarshalText(text []byte) error {
	i := slices.Index(kindNames, string(text))
	if i < 0 {
		return fmt.Errorf("%s is not a kind of column", quote(string(text)))
	}
	*k = Kind(i)
	return nil
}

// Unknown is the code of a category or class that was not seen in training.
const Unknown = -1

// Saturation bounds the magnitude of an encoded number, so that no sum in a trained network
// overflows. It does not apply to a [Field] that is Unsaturated.
const Saturation = 1 << 40

const maxShift = 1022 // 2^Shift is a normal float64

// A Field says how one column becomes inputs.
//
// A number x becomes float32((Clamp(x) − Offset)·2^Shift), followed, if Flag is set, by 1 for a missing
// number and 0 for any other. A category becomes one input for each of Categories: 1 at its code
// and 0 elsewhere, so all 0 for Unknown. A missing value of either kind is replaced by Typical.
//
// The code of an ordered category is its rank, and is encoded as a number. Unknown then counts as missing.
type Field struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Source is the type that the training file declared for the column.
	Source SourceType `json:"source,omitzero"`
	// Date is set if the field is derived from a column of dates. Its raw value is then that part.
	Date DateFeature `json:"date,omitzero"`
	// Categories are indexed by code. They include "" if a missing value was seen in training.
	Categories []string `json:"categories,omitempty"`
	// Frequencies has the fraction of the training rows with each of Categories, or with each value of a
	// numeric column of two consecutive integers. It may be nil. Only explanations use it.
	Frequencies []float64 `json:"frequencies,omitempty"`
	// IsOrdered is set if Categories are in ascending order. They then exclude "".
	IsOrdered bool    `json:"ordered,omitzero"`
	Offset    float64 `json:"offset,omitzero"`
	Shift     int     `json:"shift,omitzero"`
	// Typical is the median, or a code: that of "" if there is one, or else of the most frequent category.
	Typical float64 `json:"typical,omitzero"`
	// Commonest is the most frequent category in some files of format 1. It is only saved again.
	Commonest string `json:"commonest,omitzero"`
	// Flag is set for a numeric or ordered column that had missing values in training.
	Flag bool `json:"flag,omitzero"`
	// HasMissingSamples replaces Flag for a channel of a signal, and adds no input.
	HasMissingSamples bool `json:"missing_samples,omitzero"`
	// Min and Max are the range of a numeric column in training, without its outliers.
	Min float64 `json:"min,omitzero"`
	Max float64 `json:"max,omitzero"`
	// Radius is 0, or a power of two: a number is then clamped to Typical ± Radius before it is encoded.
	Radius float64 `json:"radius,omitzero"`
	// Sentinels are the values outside Min and Max that occurred repeatedly in training.
	Sentinels []float64 `json:"sentinels,omitempty"`
	// IsInteger is set for a numeric column whose training values were all integers. The integer
	// program then takes it with no fraction bits.
	IsInteger bool `json:"integer,omitzero"`
	// IntegerOffset is subtracted from a number before it is passed to the integer program. It is 0
	// unless the column is so far from zero that an int32 could not resolve its variation.
	IntegerOffset float64 `json:"integer_offset,omitzero"`
	// Unsaturated lets the encoded number take any finite float32, as an imported network's input can.
	Unsaturated bool `json:"unsaturated,omitzero"`
}

// SaturationLimit returns the maximum magnitude of the field's encoded number.
func (f *Field) SaturationLimit() float64 {
	if f.Unsaturated {
		return math.MaxFloat32
	}
	return Saturation
}

// Clamp returns x limited to Typical ± Radius, or x itself if Radius is 0.
func (f *Field) Clamp(x float64) float64 {
	if f.Radius == 0 {
		return x
	}
	return min(max(x, f.Typical-f.Radius), f.Typical+f.Radius)
}

// IsOneHot reports whether the field has an input for each category. Any other is encoded as a number.
func (f *Field) IsOneHot() bool { return f.Kind == Categorical && !f.IsOrdered }

// Width returns the number of inputs that the field becomes.
func (f *Field) Width() int {
	switch {
	case f.IsOneHot():
		return len(f.Categories)
	case f.Flag:
		return 2
	}
	return 1
}

// Code returns the code of a category, Unknown for one that was not seen in training, and Typical
// for a missing one. In an ordered field, a missing one is Unknown too.
func (f *Field) Code(text string) int {
	if code := slices.Index(f.Categories, text); code >= 0 {
		return code
	}
	if IsMissing(text) && !f.IsOrdered {
		return int(f.Typical)
	}
	return f.newCodebook().code(text, DecimalPoint)
}

func (f *Field) newCodebook() codebook {
	book := newCodebook(f.Categories)
	book.matchesTextOnly = f.Source == SourceString
	return book
}

// getScale returns 2^Shift.
func (f *Field) getScale() float64 { return math.Float64frombits(uint64(1023+f.Shift) << 52) }

// scaled returns the input for a number that is not missing.
func (f *Field) scaled(x float64) float32 {
	y := (f.Clamp(x) - f.Offset) * f.getScale()
	if math.Abs(y) > Saturation {
		y = math.Copysign(min(math.Abs(y), f.SaturationLimit()), y)
	}
	return float32(y)
}

// encode writes the inputs for a valid raw value at the start of dst, and returns the rest of dst.
func (f *Field) encode(dst []float32, x float64) []float32 {
	var missing float32
	if math.IsNaN(x) || f.IsOrdered && x == Unknown {
		x, missing = f.Typical, 1
	}
	if f.IsOneHot() {
		clear(dst[:len(f.Categories)])
		if x != Unknown {
			dst[int(x)] = 1
		}
		return dst[len(f.Categories):]
	}
	dst[0] = f.scaled(x)
	if f.Flag {
		dst[1] = missing
		return dst[2:]
	}
	return dst[1:]
}

// encodeColumn is encode for the rows of dst, which are stride apart and contain zeros.
func (f *Field) encodeColumn(dst []float32, stride int, values []float64) {
	if f.IsOneHot() {
		for row, x := range values {
			if x >= 0 {
				dst[row*stride+int(x)] = 1
			} else {
				f.encode(dst[row*stride:], x)
			}
		}
		return
	}
	// Between lower and upper, a number is neither clamped nor saturated.
	offset, scale := f.Offset, f.getScale()
	radius := min(Saturation/scale, math.MaxFloat64) / 2
	lower, upper := max(f.Clamp(math.Inf(-1)), offset-radius), min(f.Clamp(math.Inf(1)), offset+radius)
	if f.IsOrdered {
		lower = max(lower, Unknown)
	}
	for row, x := range values {
		if lower < x && x < upper {
			dst[row*stride] = float32((x - offset) * scale)
		} else {
			f.encode(dst[row*stride:], x)
		}
	}
}

func (f *Field) isCode(x float64) bool {
	return x >= 0 && x < float64(len(f.Categories)) && x == float64(int(x))
}

func (f *Field) validate() error {
	for _, x := range []float64{f.Offset, f.Typical, f.Min, f.Max, f.Radius, f.IntegerOffset} {
		if x-x != 0 {
			return errors.New("a number is not finite")
		}
	}
	if err := f.Date.validate(); err != nil {
		return err
	}
	if err := f.validateFrequencies(); err != nil {
		return err
	}
	switch {
	case f.Kind > Categorical:
		return fmt.Errorf("%v is not a kind of column", f.Kind)
	case f.Shift < -maxShift || f.Shift > maxShift:
		return fmt.Errorf("a shift of %d is out of range", f.Shift)
	case f.Radius != 0 && f.Radius != math.Ldexp(1, math.Ilogb(f.Radius)):
		return fmt.Errorf("radius must be 0 or a power of two, got %v", f.Radius)
	case f.Min > f.Max:
		return errors.New("its minimum is above its maximum")
	case f.Kind == Numeric && (len(f.Categories) > 0 || f.IsOrdered):
		return errors.New("it is numeric but has categories")
	case f.Kind == Numeric:
		return nil
	case f.IsOrdered:
		return f.validateOrder()
	case len(f.Categories) > MaxCategories:
		return fmt.Errorf("%d categories, and the limit is %d", len(f.Categories), MaxCategories)
	case f.Flag || !f.isCode(f.Typical):
		return errors.New("a missing value has no category")
	}
	return distinct(f.Categories)
}

func distinct(names []string) error {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] {
			return fmt.Errorf("%s occurs twice", quote(name))
		}
		seen[name] = true
	}
	return nil
}

// A Schema lists a model's input columns in order.
type Schema struct {
	Fields []Field `json:"fields"`
	// Shape is that of one row of an array whose cells are the fields, or nil for a table.
	Shape []int `json:"shape,omitempty"`
	// Signal is set if a row is a window of a signal. Shape is then nil.
	Signal *Signal `json:"signal,omitzero"`
	// Unnamed is set if the training table's columns had no names.
	Unnamed Positions `json:"unnamed,omitzero"`
	// Missing lists the training table's own markers for no value; see [Table.WithMissing].
	Missing []string `json:"missing,omitempty"`
}

// Positions describes a table whose columns are x0, x1, …, so that the right ones are found in
// a table that is the same but for the target.
type Positions struct {
	Columns int `json:"columns"`
	Target  int `json:"target"` // its index, or Columns if it was not among them
}

// Width returns the length of an encoded row.
func (s *Schema) Width() int {
	width := 0
	for i := range s.Fields {
		width += s.Fields[i].Width()
	}
	return width
}

// Names returns the names of the fields in order.
func (s *Schema) Names() []string {
	names := make([]string, len(s.Fields))
	for i := range s.Fields {
		names[i] = s.Fields[i].Name
	}
	return names
}

// Index returns the index of the field that name matches. The error names the nearest one.
func (s *Schema) Index(name string) (int, error) {
	index, err := match(s.Names(), nil, name)
	if !errors.Is(err, ErrNoColumn) {
		return index, err
	}
	if parts := s.ListDateFields(name); parts != nil {
		err = fmt.Errorf("%w %s, only the parts of its dates, %q; name one of those", ErrNoColumn, quote(name), parts)
	}
	return 0, err
}

// Validate checks a schema that was loaded or written by hand. The other methods take it as valid.
func (s *Schema) Validate() error {
	if n := len(s.Fields); n == 0 || n > MaxColumns {
		return fmt.Errorf("the schema has %d columns; it needs 1 to %d", n, MaxColumns)
	}
	if len(s.Shape) > 0 && product(s.Shape) != len(s.Fields) {
		return fmt.Errorf("the schema has %d columns for an array of shape %v", len(s.Fields), s.Shape)
	}
	for i := range s.Fields {
		if err := s.Fields[i].validate(); err != nil {
			return fmt.Errorf("column %s: %w", quote(s.Fields[i].Name), err)
		}
		if !s.Fields[i].Date.IsZero() && (s.Signal != nil || len(s.Shape) > 0) {
			return fmt.Errorf("column %s: an array or a signal cannot have a part of a date", quote(s.Fields[i].Name))
		}
	}
	if err := distinct(s.Names()); err != nil {
		return fmt.Errorf("column %w", err)
	}
	if s.Signal != nil {
		return s.validateSignal()
	}
	return nil
}

// Encode writes the inputs for a raw row to dst, without allocating. An infinite number, or a code
// that is neither a category's nor Unknown, is an error. Encode panics unless raw has a value for
// each field and dst has length Width.
func (s *Schema) Encode(dst []float32, raw []float64) error {
	if len(raw) != len(s.Fields) {
		panic(fmt.Sprintf("data: %d values for %d fields", len(raw), len(s.Fields)))
	}
	rest := dst[:len(dst):len(dst)]
	for i, x := range raw {
		f := &s.Fields[i]
		switch {
		case f.Kind == Numeric && !f.Flag && x-x == 0:
			rest[0], rest = f.scaled(x), rest[1:]
		case math.IsInf(x, 0):
			return fmt.Errorf("column %s: the value is infinite; give a finite number, or NaN for a missing one", quote(f.Name))
		case f.Kind == Categorical && !f.isCode(x) && x != Unknown && !math.IsNaN(x):
			return fmt.Errorf("column %s: %v is not the code of one of its %d categories", quote(f.Name), x, len(f.Categories))
		default:
			rest = f.encode(rest, x)
		}
	}
	if len(rest) != 0 {
		panic(fmt.Sprintf("data: room for %d inputs, not %d", len(dst), len(dst)-len(rest)))
	}
	return nil
}
