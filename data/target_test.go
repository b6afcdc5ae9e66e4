package data

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestSetColumnsRoundTrips(t *testing.T) {
	columns := []TargetColumn{{Name: "a", Source: SourceDuration, Offset: 1e9}, {Name: "b"}}
	var target Target
	if target.Names() != nil || len(target.Columns()) != 1 {
		t.Errorf("an unnamed target has names %q and columns %v", target.Names(), target.Columns())
	}
	for _, count := range []int{1, 2, 1} {
		target.SetColumns(columns[:count]...)
		if err := target.Validate(); err != nil || !slices.Equal(target.Columns(), columns[:count]) {
			t.Errorf("%d columns: got %v, error %v", count, target.Columns(), err)
		}
	}
	if expected := (Target{Name: "a", Source: SourceDuration, Offset: 1e9}); !reflect.DeepEqual(target, expected) {
		t.Errorf("got %+v, expected %+v", target, expected)
	}
}

func TestValidateRejectsInconsistentOutputs(t *testing.T) {
	a, b := TargetColumn{Name: "a"}, TargetColumn{Name: "b"}
	for expected, target := range map[string]Target{
		"at least 2":     {Outputs: []TargetColumn{a}},
		"excludes":       {Outputs: []TargetColumn{a, b}, Classes: []string{"x", "y"}},
		"needs a Name":   {Outputs: []TargetColumn{a, {}}},
		"occurs twice":   {Outputs: []TargetColumn{a, a}},
		"must be finite": {Outputs: []TargetColumn{a, {Name: "b", Offset: math.NaN()}}},
	} {
		if err := target.Validate(); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v, expected %q", err, expected)
		}
	}
}

func TestValuesOfSeveralColumnsAreRowMajor(t *testing.T) {
	target := Target{Outputs: []TargetColumn{{Name: "b", Offset: 100}, {Name: "a"}}, Missing: []string{"-9"}}
	table := NewTable(text("a", "1 2 -9"), text("b", "4 5 6"))
	values, err := target.Values(table)
	if err != nil || !slices.Equal(values[:5], []float64{4, 1, 5, 2, 6}) || !math.IsNaN(values[5]) {
		t.Errorf("got values %v, error %v", values, err)
	}
	if warnings, _ := target.Notes(table); len(warnings) != 1 || !strings.Contains(warnings[0], `1 of 3 rows have no "a"`) {
		t.Errorf("got warnings %q", warnings)
	}
}
