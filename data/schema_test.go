package data

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func sampleSchema() *Schema {
	return &Schema{Fields: []Field{
		{Name: "age", Offset: 40, Shift: -3, Typical: 44, Flag: true, Min: 18, Max: 90},
		{Name: "zip", Kind: Categorical, Categories: []string{"02134", "true", "x"}, Typical: 2},
		{Name: "dose", Shift: 100, Typical: 0x1p-100},
	}}
}

func TestEncode(t *testing.T) {
	s, nan := sampleSchema(), math.NaN()
	for _, c := range []struct {
		cells    string
		raw      []float64
		expected []float32
	}{
		{"48 2134.0 0", []float64{48, 0, 0}, []float32{1, 0, 1, 0, 0, 0}},
		{"NA ? null", []float64{nan, nan, nan}, []float32{.5, 1, 0, 0, 1, 1}},
		{"1e300 new -1e300", []float64{1e300, Unknown, -1e300}, []float32{Saturation, 0, 0, 0, 0, -Saturation}},
		{"40 TRUE 0", []float64{40, 1, 0}, []float32{0, 0, 0, 1, 0, 0}},
	} {
		got := slices.Repeat([]float32{7}, s.Width())
		if err := s.Encode(got, c.raw); err != nil || !slices.Equal(got, c.expected) {
			t.Errorf("Encode(%v) = %v, %v; expected %v", c.raw, got, err, c.expected)
		}

		// Another order, another case, and a column to spare.
		cell := func(i int, name string) *Column { return text(name, strings.Fields(c.cells)[i]) }
		rows := must(s.Bind(NewTable(cell(2, "dose"), cell(0, "extra"), cell(1, "ZIP"), cell(0, "Age"))))
		raw, got := make([]float64, 3), slices.Repeat([]float32{7}, s.Width())
		rows.Raw(raw, 0)
		rows.Encode(got, 0)
		if !slices.EqualFunc(raw, c.raw, same) || !slices.Equal(got, c.expected) {
			t.Errorf("%s: raw %v, encoded %v", c.cells, raw, got)
		}
	}
	dst := make([]float32, s.Width())
	assertError(t, s.Encode(dst, []float64{1, 0, math.Inf(-1)}), `column "dose"`, "infinite")
	assertError(t, s.Encode(dst, []float64{1, 3, 0}), `column "zip"`, "not the code")
	assertError(t, s.Encode(dst, []float64{1, 0.5, 0}), `column "zip"`)
	if n := testing.AllocsPerRun(10, func() { s.Encode(dst, []float64{1, 2, 3}) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestBind(t *testing.T) {
	s := sampleSchema()
	_, err := s.Bind(NewTable(text("age", "1"), text("zap", "1"), text("dose", "1")))
	assertError(t, err, `no column "zip"; the nearest is "zap"`)
	_, err = s.Bind(NewTable(text("age", "1 old"), text("zip", "1 1"), text("dose", "1 1")))
	assertError(t, err, `row 2: column "age": "old" is not a number`)
	_, err = s.Bind(FromRows(s.Names(), [][]float64{{1, 1, math.Inf(1)}}))
	assertError(t, err, `row 1: column "dose"`, "infinite")
	_, err = s.Bind(FromRows(nil, [][]float64{{1, 2}}))
	assertError(t, err, "2 columns without names, for a model of 3")
	_, err = (&Schema{Fields: []Field{{Name: "a"}, {Name: "A"}}}).Bind(NewTable(text("a", "1")))
	assertError(t, err, `needs columns "a" and "A"`)

	rows := must(s.Bind(FromRows(nil, [][]float64{{1, 2134, 3}, {1, 5, 3}})))
	if got := rows.Value(0, 1); got != 0 {
		t.Errorf("a number has code %v", got)
	}
	var drift Drift
	drift.Add(rows)
	expected := DriftExample{"zip", UnknownCategory, `row 2: column "x1": "5" was not seen in training, and is encoded as all zeros`}
	if !slices.Contains(drift.Examples, expected) || drift.UnknownCategory != 1 {
		t.Errorf("got %+v", drift)
	}
}

func TestBindByPosition(t *testing.T) {
	// The target comes first, and the last column is left out for being constant.
	s, _, err := Infer(FromRows(nil, [][]float64{{0, 10, 20, 9}, {1, 11, 21, 9}}), InferOptions{Target: "x0"})
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range [][]float64{{1, 12, 22, 9}, {12, 22, 9}, {12, 22}} {
		got := make([]float64, 2)
		if must(s.Bind(FromRows(nil, [][]float64{row}))).Raw(got, 0); !slices.Equal(got, []float64{12, 22}) {
			t.Errorf("%v is read as %v", row, got)
		}
	}
	_, err = s.Bind(FromRows(nil, [][]float64{{7, 1, 12, 22, 9}}))
	assertError(t, err, "5 columns without names")
}

func TestSchemaSurvivesJSON(t *testing.T) {
	var got Schema
	if err := json.Unmarshal(must(json.Marshal(sampleSchema())), &got); err != nil || !reflect.DeepEqual(&got, sampleSchema()) {
		t.Errorf("got %+v, %v", got, err)
	}
	assertError(t, json.Unmarshal([]byte(`{"kind":"date"}`), new(Field)), "not a kind")
}

func TestValidate(t *testing.T) {
	if err := sampleSchema().Validate(); err != nil {
		t.Fatal(err)
	}
	for expected, spoil := range map[string]func(*Schema){
		"0 columns":        func(s *Schema) { s.Fields = nil },
		"shape":            func(s *Schema) { s.Shape = []int{-1, -3} },
		`"age" occurs`:     func(s *Schema) { s.Fields[2].Name = "age" },
		"not finite":       func(s *Schema) { s.Fields[0].Offset = math.NaN() },
		"out of range":     func(s *Schema) { s.Fields[0].Shift = 1024 },
		"above its max":    func(s *Schema) { s.Fields[0].Min = 100 },
		"has categories":   func(s *Schema) { s.Fields[1].Kind = Numeric },
		"not a kind":       func(s *Schema) { s.Fields[1].Kind = 2 },
		"has no category":  func(s *Schema) { s.Fields[1].Typical = 3 },
		`"x" occurs twice`: func(s *Schema) { s.Fields[1].Categories[0] = "x" },
	} {
		s := sampleSchema()
		spoil(s)
		assertError(t, s.Validate(), expected)
	}
}

func BenchmarkEncode(b *testing.B) {
	s := new(Schema)
	for i := range 16 {
		s.Fields = append(s.Fields, Field{Name: strconv.Itoa(i), Offset: 7, Shift: -2})
	}
	dst, raw := make([]float32, 16), make([]float64, 16)
	for b.Loop() {
		s.Encode(dst, raw)
	}
}
