package data

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// infer returns the field, if any, and the warnings for a column beside an ordinary one.
func infer(c *Column, options InferOptions) (*Field, string, error) {
	other := make([]float64, c.Len())
	other[0] = 0.5
	s, warnings, err := Infer(NewTable(Numbers("other", other), c), options)
	if err == nil {
		err = s.Validate()
	}
	if err != nil || len(s.Fields) == 1 {
		return nil, strings.Join(warnings, "\n"), err
	}
	return &s.Fields[1], strings.Join(warnings, "\n"), nil
}

func formatted(name, format string, rows int, value func(row int) int) *Column {
	return built(name, rows, func(row int) string { return fmt.Sprintf(format, value(row)) })
}

func TestDroppedColumns(t *testing.T) {
	count := func(row int) int { return row + 1 }
	scattered := func(row int) int { return row * 7919 % 10007 }
	for _, c := range []struct {
		column  *Column
		warning string // "" if it is kept
	}{
		{text("c", "NA _ ?"), "empty"},
		{text("c", "3 3.0 3"), "is constant"},
		{text("c", "TRUE true"), "is constant"},
		{text("c", "3 NA 3"), ""},
		{formatted("index", "%d", 5000, count), "is a row number"},
		{formatted("Unnamed: 0", "%d", 5, scattered), "is a row number"},
		{formatted("customerID", "%d", 5000, scattered), "is a row number"},
		{formatted("paid", "%d", 5000, scattered), ""},
		{formatted("year", "%d", 30, func(row int) int { return 1990 + row }), ""},
		{formatted("store_id", "%d", 30, func(row int) int { return row % 4 }), ""},
		{formatted("name", "user%d", 50, count), "ids"},
		{text("day", "1/2/2024 01.02.2024 2-Jan-24 2024/01/02 2-Mär-24 NA"), "is not a date"},
	} {
		f, warning, err := infer(c.column, InferOptions{})
		if err != nil || (f == nil) != (c.warning != "") || !strings.Contains(warning, c.warning) {
			t.Errorf("%s, from %q: field %v, warning %q, error %v", c.column.name, c.column.Text(0), f, warning, err)
		}
	}
	rowNumbers := formatted("row", "%d", 20, count)
	if f, _, _ := infer(rowNumbers, InferOptions{Numeric: []string{"ROW"}}); f == nil {
		t.Error("a column that was asked for is dropped")
	}
	if _, _, err := Infer(NewTable(rowNumbers), InferOptions{}); err != nil {
		t.Errorf("the only column is dropped: %v", err)
	}
}

func TestStrayWords(t *testing.T) {
	for _, c := range []struct {
		rows, every    int
		word, expected string
	}{
		{5000, 4000, "oops", `t.csv:4001: column "c": "oops" is not a number`},
		{5, 4, "oops", `t.csv:5:`},
		{100, 4, "unknown", "Table.WithMissing"},
		{100, 50, "-inf", "is infinite"},
		{100, 50, "1,5", "files.Options.Decimal to ','"},
		{100, 1, "$5", "remove the unit"},
	} {
		_, _, err := infer(built("c", c.rows, func(row int) string {
			if row%c.every == c.every-1 {
				return c.word
			}
			return strconv.Itoa(3 * row)
		}), InferOptions{})
		assertError(t, err, c.expected)
	}
}

func TestCategories(t *testing.T) {
	for _, c := range []struct {
		cells    string
		forced   bool
		expected []string
		typical  float64
		warning  string
	}{
		{"b a b None", false, []string{"None", "a", "b"}, 2, ""},
		{"b NA a b ?", false, []string{"", "a", "b"}, 0, ""},
		{"TRUE true TRUE False", false, []string{"False", "TRUE"}, 1, ""},
		{"é e\u0301 é x", false, []string{"x", "é"}, 1, ""},
		{"Rome rome Rome", false, []string{"Rome", "rome"}, 0, "separate categories"},
		{"10 9 1.0 1 1 02134", true, []string{"1", "9", "10", "02134"}, 0, ""},
		{"V1 V1 E2 250.1 250.10", false, []string{"250.1", "250.10", "E2", "V1"}, 3, ""},
		{"0 1 2 3+ 0 1 3+ 0 3+", false, []string{"0", "1", "2", "3+"}, 0, `values such as "3+"`},
	} {
		var options InferOptions
		if c.forced {
			options.Categorical = []string{"c"}
		}
		f, warning, err := infer(text("c", c.cells), options)
		if err != nil || !slices.Equal(f.Categories, c.expected) || f.Typical != c.typical || !strings.Contains(warning, c.warning) {
			t.Fatalf("%s: field %+v, warning %q, error %v", c.cells, f, warning, err)
		}
		for code, category := range c.expected {
			if got := f.Code(category); got != code {
				t.Errorf("%s: %q has code %d", c.cells, category, got)
			}
		}
	}
}

func TestManyCategories(t *testing.T) {
	for _, format := range []string{"c%d", "%d"} {
		c := formatted("c", format, 201_000, func(row int) int { return min(row/2, 99_999) })
		f, warning, err := infer(c, InferOptions{Categorical: []string{"c"}})
		if err != nil || f.Width() != MaxCategories || !strings.Contains(warning, "100000 categories") {
			t.Fatalf("warning %q, error %v", warning, err)
		}
		rows := must((&Schema{Fields: []Field{*f}}).Bind(NewTable(c)))
		if common, rare := rows.Value(200_999, 0), rows.Value(100_000, 0); common != f.Typical || rare != Unknown {
			t.Errorf("%s: codes %v and %v", format, common, rare)
		}
	}
}

func TestNumbersAreStandardised(t *testing.T) {
	for _, c := range [][2]float64{{0, 1}, {1e9, 0.01}, {-5, 3}, {0, 1e-30}, {2e30, 1e30}, {0, 1e300}, {0, 1e-300}, {1.7e18, 1e6}} {
		values := make([]float64, 2*medianSample)
		for i := range values {
			values[i] = c[0] + c[1]*math.Sin(float64(i))
		}
		table := NewTable(Numbers("x", values))
		s, _, err := Infer(table, InferOptions{})
		if err != nil {
			t.Fatal(err)
		}
		rows, x, squares := must(s.Bind(table)), []float32{0}, 0.0
		for row := range rows.Len() {
			rows.Encode(x, row)
			squares += float64(x[0] * x[0])
		}
		f := s.Fields[0]
		if size := math.Sqrt(squares / float64(len(values))); !(size > 0.7 && size < 1.45) {
			t.Errorf("%v: inputs of size %v", c, size)
		}
		if quarters := math.Ldexp(f.Offset, f.Shift+2); quarters != math.Trunc(quarters) {
			t.Errorf("%v: the offset is %v quarters", c, quarters)
		}
		if f.Min != slices.Min(values) || f.Max != slices.Max(values) || math.Abs(f.Typical-c[0]) > 0.02*c[1] {
			t.Errorf("%v: %+v", c, f)
		}
	}
}

func TestRowsWithoutTargetAreIgnored(t *testing.T) {
	s, _, err := Infer(NewTable(text("x", "1 2 900 NA 3"), text("y", "a b _ NA a")), InferOptions{Target: "y"})
	if err != nil || len(s.Fields) != 1 || s.Fields[0].Max != 3 || s.Fields[0].Flag {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestArrayCellsShareOneCoding(t *testing.T) {
	pixels := []uint8{3, 3, 200, 50, 3, 90, 255, 7}
	floats := make([]float32, len(pixels))
	for i, p := range pixels {
		floats[i] = float32(p)
	}
	for _, table := range []*Table{FromArray(pixels, 2, 2), FromArray(floats, 2, 2)} {
		s, _, err := Infer(table.With(text("label", "a b")), InferOptions{Target: "label"})
		if err != nil || !slices.Equal(s.Shape, []int{2, 2}) || s.Validate() != nil {
			t.Fatalf("got %+v, %v", s, err)
		}
		got := make([]float32, 4)
		must(s.Bind(table)).Encode(got, 1)
		if expected := []float32{0, 87. / 128, 252. / 128, 4. / 128}; !slices.Equal(got, expected) {
			t.Errorf("got %v, expected %v", got, expected)
		}
		_, err = s.Bind(FromArray(pixels, 2, 4))
		assertError(t, err, "shape [2 4]", "[2 2]")
	}
	if shape := FromArray(floats, 4).Shape(); shape != nil {
		t.Errorf("a matrix has shape %v", shape)
	}
}

func TestInferErrors(t *testing.T) {
	_, _, err := Infer(NewTable(text("x", "")), InferOptions{})
	assertError(t, err, "no rows")
	_, _, err = Infer(NewTable(text("x", "1 1")), InferOptions{})
	assertError(t, err, "no column to learn from", "is constant")
	_, _, err = Infer(NewTable(text("x", "1 2"), text("x", "3 4")), InferOptions{})
	assertError(t, err, `"x" occurs twice`)
	_, _, err = Infer(NewTable(text("size", "1 2")), InferOptions{Ignore: []string{"sise"}})
	assertError(t, err, `the nearest is "size"`)
}

func TestInferTarget(t *testing.T) {
	for _, c := range []struct{ cells, task, positive, expected string }{
		{"no no yes", "", "", "no yes"},
		{"yes yes no NA", "", "", "yes no"},
		{"no no yes", "", "no", "yes no"},
		{"0 1.0 1.0 1 0 0 0", "", "", "0 1.0"},
		{"TRUE TRUE true false", "", "true", "false TRUE"},
		{"-1 1 -1 1", "", "1.0", "-1 1"},
		{"10 9 2 10 9 2 10 9 2", "", "", "2 9 10"},
		{"10 9 2 7", "", "", ""},
		{"0.5 1.5 2.5", "", "", ""},
		{"0.5 1.5 2.5", "classify", "", "0.5 1.5 2.5"},
		{"0 1 0 1", "regress", "", ""},
	} {
		g, err := InferTarget(NewTable(text("y", c.cells)), "Y", c.task, c.positive)
		if err != nil || strings.Join(g.Classes, " ") != c.expected || g.Name != "y" || g.Validate() != nil {
			t.Errorf("%+v: got %+v, %v", c, g, err)
		}
	}
	for _, c := range []struct{ cells, task, positive, expected string }{
		{"a a NA", "", "", `one class, "a"`},
		{"2 2.0", "", "", "is constant"},
		{"NA _", "", "", "missing in every row"},
		{"1.5 2.5 x 4.5", "", "", `row 3: column "y": "x" is not a number`},
		{"1.5 inf 3", "", "", "infinite"},
		{"a b", "regress", "", `FitOptions.Task to "classify"`},
		{"a b", "", "c", `no class "c"`},
		{"a b c", "", "c", "there are 3"},
		{"1 2", "regress", "1", "no positive class"},
		{"1 2", "guess", "", "classify or regress"},
	} {
		_, err := InferTarget(NewTable(text("y", c.cells)), "y", c.task, c.positive)
		assertError(t, err, c.expected)
	}
	_, err := InferTarget(NewTable(formatted("y", "%d", 2000, func(row int) int { return row })), "y", "classify", "")
	assertError(t, err, "more than 1000 classes")
}

func TestTargetValues(t *testing.T) {
	g := Target{Name: "y", Classes: []string{"0", "1.0"}}
	for _, c := range []*Column{text("y", "1 0.0 2 NA"), Numbers("y", []float64{1, 0, 2, math.NaN()})} {
		if got := must(g.Values(NewTable(c))); !slices.EqualFunc(got, []float64{1, 0, Unknown, math.NaN()}, same) {
			t.Errorf("got %v", got)
		}
	}
	warnings := must(g.Notes(NewTable(text("y", "0 0 1 _"))))
	if expected := []string{`1 of 4 rows have no "y" and are dropped`, `class "1.0" has only one row`}; !slices.Equal(warnings, expected) {
		t.Errorf("got %q", warnings)
	}
}

func TestNumbersWithAUnitAreNotCategories(t *testing.T) {
	for distinct, refused := range map[int]bool{3: false, 20: true, 60: true} {
		cells := make([]string, 60)
		for i := range cells {
			cells[i] = fmt.Sprintf("%d.5 mm", i%distinct)
		}
		table := NewTable(Strings("length", cells))
		if _, _, err := Infer(table, InferOptions{}); strings.Contains(fmt.Sprint(err), "remove the unit") != refused {
			t.Errorf("%d different values: %v", distinct, err)
		}
		if _, _, err := Infer(table, InferOptions{Categorical: []string{"length"}}); err != nil {
			t.Error(err)
		}
	}
}
