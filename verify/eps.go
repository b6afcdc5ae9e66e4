package verify

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mmp/mmp/data"
)

// An Eps says how far each numeric column may be perturbed, in either direction.
// Categories and missing values are not perturbed. The columns of a signal are its
// channels, and each sample is perturbed independently.
type Eps struct {
	// Share is a fraction of each column's range in training. The cells of an
	// array have a common range.
	Share float64

	// Amounts, unless empty, replaces Share. It gives amounts in the columns'
	// own units, by name. Other columns get the amount of "*", if any.
	Amounts map[string]float64
}

// UnmarshalText reads a fraction, as in "0.05", or amounts, as in "age=1,debt=500".
func (e *Eps) UnmarshalText(text []byte) error {
	*e = Eps{}
	rest := string(text)
	if !strings.Contains(rest, "=") {
		var err error
		e.Share, err = parseAmount(rest)
		return err
	}
	e.Amounts = map[string]float64{}
	// An item ends at the first comma after an equals sign, so a name may contain commas.
	for hasMore := true; hasMore; {
		name, tail, ok := strings.Cut(rest, "=")
		if !ok {
			return fmt.Errorf("%q has no amount; write COLUMN=AMOUNT", rest)
		}
		var number string
		number, rest, hasMore = strings.Cut(tail, ",")
		if last := strings.LastIndexByte(number, '='); last >= 0 {
			name, number = name+"="+number[:last], number[last+1:]
		}
		name = strings.TrimSpace(name)
		if _, isDuplicate := e.Amounts[name]; isDuplicate {
			return fmt.Errorf("column %q is given twice", name)
		}
		var err error
		if e.Amounts[name], err = parseAmount(number); err != nil {
			return err
		}
	}
	return nil
}

func parseAmount(text string) (float64, error) {
	x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !isAmount(x) || strings.ContainsAny(text, "xX_") {
		return 0, fmt.Errorf("%q is not a finite number >= 0; write a fraction of each column's range, as in 0.05, or amounts, as in age=1,debt=500", text)
	}
	return x, nil
}

func isAmount(x float64) bool { return x >= 0 && x <= math.MaxFloat64 }

// MarshalText returns the text that [Eps.UnmarshalText] reads.
func (e Eps) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// String returns the text that [Eps.UnmarshalText] reads.
func (e Eps) String() string {
	if len(e.Amounts) == 0 {
		return fmt.Sprint(e.Share)
	}
	var items []string
	for _, name := range slices.Sorted(maps.Keys(e.Amounts)) {
		items = append(items, fmt.Sprint(name, "=", e.Amounts[name]))
	}
	return strings.Join(items, ",")
}

// IsZero reports whether e is the zero value.
func (e Eps) IsZero() bool { return e.Share == 0 && len(e.Amounts) == 0 }

// Resolve returns a unit for each field of a schema, and a radius in those
// units: field i is perturbed by up to radius·units[i]. For a fraction the units are the
// columns' ranges. For amounts they are the amounts, and the radius is 1.
func (e Eps) Resolve(schema *data.Schema) (units []float64, radius float64, err error) {
	if schema.Signal != nil {
		units, radius, err = e.Resolve(&data.Schema{Fields: schema.Channels()})
		return slices.Repeat(units, schema.Signal.Length), radius, err
	}
	if len(e.Amounts) == 0 {
		if !isAmount(e.Share) {
			return nil, 0, fmt.Errorf("Eps.Share must be finite and >= 0, got %v", e.Share)
		}
		units, err = getColumnRanges(schema)
		return units, e.Share, err
	}

	units = make([]float64, len(schema.Fields))
	for i, f := range schema.Fields {
		if f.Kind == data.Numeric {
			units[i] = e.Amounts["*"]
		}
	}
	isNamed := map[int]bool{}
	for _, name := range slices.Sorted(maps.Keys(e.Amounts)) {
		if !isAmount(e.Amounts[name]) {
			return nil, 0, fmt.Errorf("the amount for %q must be finite and >= 0, got %v", name, e.Amounts[name])
		}
		if name == "*" {
			continue
		}
		i, err := schema.Index(name)
		switch {
		case err != nil:
			return nil, 0, err
		case schema.Fields[i].Kind != data.Numeric:
			return nil, 0, fmt.Errorf("column %q is categorical, so it cannot be perturbed by an amount", name)
		case isNamed[i]:
			return nil, 0, fmt.Errorf("column %q is given twice", schema.Fields[i].Name)
		}
		units[i], isNamed[i] = e.Amounts[name], true
	}
	return units, 1, nil
}

func getColumnRanges(schema *data.Schema) ([]float64, error) {
	ranges, hasNumeric := make([]float64, len(schema.Fields)), false
	for i, f := range schema.Fields {
		if f.Kind == data.Numeric {
			ranges[i], hasNumeric = min(f.Max-f.Min, math.MaxFloat64), true
		}
	}
	switch {
	case !hasNumeric:
		return nil, errors.New("every column is categorical, so none can be perturbed")
	case slices.Max(ranges) == 0:
		return nil, errors.New("the model stores no column ranges, so a fraction of them is undefined; " +
			"give amounts, as in x0=0.1,x1=2, or *=0.1 for every column")
	}
	return ranges, nil
}
