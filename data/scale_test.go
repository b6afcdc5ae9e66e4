package data

import (
	"math"
	"strings"
	"testing"
)

func TestOnlyRareValuesAndSentinelsAreClamped(t *testing.T) {
	for name, c := range map[string]struct {
		center    float64 // of 200 values with a range of 2
		tail      []float64
		tailCount int
		isClamped bool
	}{
		"idle state":                  {100, []float64{0}, 200, false},
		"several idle states":         {1e6, []float64{0, 1, 2, 3}, 200, false},
		"idle in a tenth of rows":     {100, []float64{0}, 20, false},
		"rare zeros":                  {100, []float64{0}, 5, true},
		"frequent sentinel":           {100, []float64{-999}, 200, true},
		"series of sentinels":         {100, []float64{997, 998, 999}, 200, true},
		"two large codes":             {0, []float64{4294967294, 4294967295}, 20, true},
		"two negative codes":          {0, []float64{-88888, -77777}, 20, true},
		"two distant codes":           {50, []float64{1e12, 2e12}, 20, true},
		"states beyond the precision": {1e9, []float64{0, 1}, 20, true},
		"zero beyond the precision":   {1e9, []float64{0}, 200, true},
	} {
		var values []float64
		for i := range 200 {
			values = append(values, c.center+math.Sin(float64(i)))
		}
		for i := range c.tailCount {
			values = append(values, c.tail[i%len(c.tail)])
		}
		f, warning, err := infer(Numbers("x", values), InferOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if isClamped := f.Clamp(c.tail[0]) != c.tail[0]; isClamped != c.isClamped || (warning != "") != c.isClamped {
			t.Errorf("%s: clamped is %v with the warning %q, expected %v", name, isClamped, warning, c.isClamped)
		}
	}
}

func TestOutlierWarningHasTheRangeOfTheUnclampedValues(t *testing.T) {
	// The large values are too many for outliers, and are clamped only to resolve the others.
	var values []float64
	for i := range 1001 {
		values = append(values, float64(i)/1000)
	}
	for i := range 100 {
		values = append(values, 1e12+float64(i)*1e9)
	}
	if _, warning, err := infer(Numbers("x", values), InferOptions{}); err != nil || !strings.Contains(warning, "far outside 0 to 1 in") {
		t.Errorf("got the warning %q and the error %v, expected the range 0 to 1", warning, err)
	}
}

func TestFormatRange(t *testing.T) {
	for expected, bounds := range map[string][2]float64{
		"93.9633 to 106.316":         {93.96328378830161, 106.3155438376126},
		"-1234567 to 7654321":        {-1234567, 7654321},
		"1000000.1235 to 1000000.75": {1000000.123456789, 1000000.75},
		"0.333333 to 0.333333":       {1.0 / 3, 1.0 / 3},
		"-1e+308 to 1e+308":          {-1e308, 1e308},
	} {
		if actual := formatRange(bounds[0], bounds[1]); actual != expected {
			t.Errorf("formatRange(%v) = %q, expected %q", bounds, actual, expected)
		}
	}
}

func TestIntegerColumnsAreRecorded(t *testing.T) {
	for name, c := range map[string]struct {
		values               []float64
		isInteger, hasOffset bool
	}{
		"counts":                {[]float64{0, 512, 1023, 7}, true, false},
		"one fraction":          {[]float64{0, 512, 1023, 7.5}, false, false},
		"far from zero":         {[]float64{1e9, 1e9 + 5, 1e9 + 9, 1e9 + 5}, true, false},
		"beyond int32":          {[]float64{1e12, 1e12 + 5, 1e12 + 9, 1e12 + 5}, true, true},
		"fractions, far from 0": {[]float64{1e9, 1e9 + 5.5, 1e9 + 9, 1e9 + 5}, false, true},
	} {
		f, _, err := infer(Numbers("x", c.values), InferOptions{Numeric: []string{"x"}})
		if err != nil || f.IsInteger != c.isInteger || (f.IntegerOffset != 0) != c.hasOffset {
			t.Errorf("%s: got %+v, %v", name, f, err)
		}
	}
}

func TestExtendKeepsIsIntegerOnlyForIntegers(t *testing.T) {
	field := Field{Name: "x", Offset: 1e9, Typical: 1e9, Min: 1e9, Max: 1e9 + 9}
	for _, wasInteger := range []bool{false, true} {
		for _, value := range []float64{1e9 + 20, 1e9 + 20.5} {
			field.IsInteger = wasInteger
			schema := &Schema{Fields: []Field{field}}
			rows, err := schema.Bind(NewTable(Numbers("x", []float64{1e9, value})))
			if err != nil {
				t.Fatal(err)
			}
			// A column that gets fractions needs the offset that it did without.
			f, isFraction := schema.Extend(rows, false).Fields[0], value != 1e9+20
			if f.IsInteger != (wasInteger && !isFraction) || (f.IntegerOffset != 0) != (wasInteger && isFraction) {
				t.Errorf("IsInteger %v and the value %v give %+v", wasInteger, value, f)
			}
		}
	}
}
