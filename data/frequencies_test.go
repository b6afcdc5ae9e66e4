package data

import (
	"math"
	"slices"
	"testing"
)

func TestFrequenciesAreRecorded(t *testing.T) {
	nan, grades := math.NaN(), Strings("x", []string{"b", "", "b", "a", "b", "b"})
	for name, c := range map[string]struct {
		column   *Column
		order    map[string][]string
		expected []float64
	}{
		"one-hot":        {grades, nil, []float64{0.1667, 0.1667, 0.6667}},
		"ordered":        {grades, map[string][]string{"x": {"c", "b", "a"}}, []float64{0, 0.8, 0.2}},
		"two integers":   {Numbers("x", []float64{1, 1, nan, 2, 1}), nil, []float64{0.75, 0.25}},
		"three integers": {Numbers("x", []float64{0, 1, 2, 1}), nil, nil},
		"fractions":      {Numbers("x", []float64{0, 0.5, 1, 1}), nil, nil},
	} {
		f, _, err := infer(c.column, InferOptions{Order: c.order})
		if err != nil || !slices.Equal(f.Frequencies, c.expected) || f.validate() != nil {
			t.Errorf("%s: got %+v, %v, expected the frequencies %v", name, f, err, c.expected)
		}
	}
}

func TestInvalidFrequenciesAreRejected(t *testing.T) {
	for _, frequencies := range [][]float64{{1}, {0, 0}, {-0.5, 1}, {2, 0}, {math.NaN(), 1}} {
		for _, f := range []Field{{Kind: Categorical, Categories: []string{"a", "b"}}, {Max: 1}} {
			if f.Frequencies = frequencies; f.validate() == nil {
				t.Errorf("%+v is valid, expected an error", f)
			}
		}
	}
}
