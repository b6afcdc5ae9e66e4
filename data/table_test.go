package data

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// text makes a column of cells that are separated by spaces, with _ for an empty one.
func text(name, cells string) *Column {
	values := strings.Fields(cells)
	for i, v := range values {
		if v == "_" {
			values[i] = ""
		}
	}
	return Strings(name, values)
}

// built makes a column as a file's reader does.
func built(name string, rows int, cell func(row int) string) *Column {
	b := NewBuilder(Layout{Source: "t.csv", Lines: true, Names: []string{name}, Columns: 1})
	for row := range rows {
		b.Add(row+2, []string{cell(row)})
	}
	return b.Table().columns[0]
}

func assertError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, expected one with %q", err, part)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestColumnMatching(t *testing.T) {
	table := FromRows([]string{"Age", "age", "Income", "cafe\u0301", "x", "x"}, nil)
	for name, expected := range map[string]string{"age": "age", "Age": "Age", "INCOME": "Income", "Café": "cafe\u0301"} {
		if got := must(table.Column(name)).Name(); got != expected {
			t.Errorf("%q matches %q, expected %q", name, got, expected)
		}
	}
	_, err := table.Column("AGE")
	assertError(t, err, `both column 1, "Age", and column 2, "age"`)
	_, err = table.Column("x")
	assertError(t, err, "both column 5")
	_, err = table.Column("incme")
	assertError(t, err, `no column "incme"; the nearest is "Income"`)
	if !errors.Is(err, ErrNoColumn) {
		t.Error("the error is not ErrNoColumn")
	}
	_, err = FromRows([]string{"5.1", "setosa"}, nil).Column("species")
	assertError(t, err, "files.Options.NoHeader")
}

func TestPrintable(t *testing.T) {
	got := Printable("é\x1b[31m\u009b\u202e\xff\n👨\u200d💻")
	if expected := `é\x1b[31m\u009b\u202e\xff\n` + "👨\u200d💻"; got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestBuilderKeepsEveryCell(t *testing.T) {
	var random *rand.Rand
	for name, cell := range map[string]func(row int) string{
		"cents":      func(int) string { return formatNumber(float64(random.IntN(1e8)-5e7) / 100) },
		"near 1e9":   func(int) string { return formatNumber(1e9 + random.Float64()) },
		"tiny":       func(int) string { return formatNumber(1e-30 * random.NormFloat64()) },
		"huge":       func(int) string { return formatNumber(1e300 * random.NormFloat64()) },
		"float32":    func(int) string { return formatNumber(float64(random.Float32())) },
		"wide range": func(int) string { return formatNumber(float64(random.Int64N(1 << 32))) },
		"long ids":   func(row int) string { return strconv.Itoa(1<<62 + row) },
		"gaps":       func(row int) string { return []string{"", strconv.Itoa(row)}[row/3000%2] },
		"words":      func(row int) string { return []string{"w", "", strconv.Itoa(row)}[random.IntN(3)] },
		"late words": func(row int) string { return []string{strconv.Itoa(row), "w"}[row/5000] },
	} {
		random = rand.New(rand.NewPCG(1, 2))
		var cells []string
		c := built("c", 4*pageRows+1, func(row int) string {
			cells = append(cells, cell(row))
			return cells[row]
		})
		for row, expected := range cells {
			if got := c.Text(row); got != expected {
				t.Fatalf("%s, row %d: %q, expected %q", name, row, got, expected)
			}
		}
	}
}

func TestRoundingKeepsWhatMatters(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, c := range []struct {
		centre, spread float64
		rounds         bool
	}{{0, 1, true}, {3e-30, 1e-30, true}, {0, 1e30, true}, {1e9, 1, false}, {0, 1e-45, false}, {0, 1e300, false}} {
		var p paged
		values := make([]float64, pageRows+1)
		for i := range values {
			values[i] = c.centre + c.spread*random.NormFloat64()
			p.add(values[i], noText, false)
		}
		if rounds := p.pages[0].narrow != nil; rounds != c.rounds {
			t.Errorf("%+v: rounds is %v", c, rounds)
		}
		for i, expected := range values {
			if got, _ := p.cell(i); !(math.Abs(got-expected) <= 1e-6*c.spread) {
				t.Fatalf("%+v: %v became %v", c, expected, got)
			}
		}
	}
}

func TestFourBytesACell(t *testing.T) {
	heap := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	const rows = 200_000
	before := heap()
	b := NewBuilder(Layout{Columns: 3})
	for row := range rows {
		b.Add(row, []string{strconv.Itoa(1e12 + row), strconv.Itoa(row) + ".25", []string{"red", "green"}[row%2]})
	}
	table := b.Table()
	if each := float64(heap()-before) / (3 * rows); each > 4.5 {
		t.Errorf("%.2f bytes a cell", each)
	}
	runtime.KeepAlive(table)
}

func TestErrorsNameTheLine(t *testing.T) {
	b := NewBuilder(Layout{Source: "sales\x1b.csv", Lines: true, Names: []string{"price"}, Columns: 1})
	for i, line := range []int{2, 3, 7, 8, 9} {
		b.Add(line, []string{[]string{"1", "2", "3", "12,50 €", "5"}[i]})
	}
	c := b.Table().columns[0]
	for _, c := range []*Column{c, c.Slice(2, 5)} {
		_, _, err := Infer(NewTable(c), InferOptions{})
		assertError(t, err, `sales\x1b.csv:8: column "price": "12,50 €" is not a number`, `add "price" to FitOptions.Categorical`)
	}
}

func TestWeights(t *testing.T) {
	if got := must(text("w", "1e300 0 5e299").Weights()); got[1] != 0 || got[0] != 2*got[2] || got[0] < 1 || got[0] > 2 {
		t.Errorf("got %v", got)
	}
	for cells, expected := range map[string]string{"1 -1": `row 2: column "w": "-1"`, "1 NA": "row 2", "0 0": "every weight is zero", "1 x": "not a number"} {
		_, err := text("w", cells).Weights()
		assertError(t, err, expected)
	}
}

func TestGroups(t *testing.T) {
	groups, count, err := text("g", "b 1 b 1.0 NA _ 9007199254740992 9007199254740993").Groups()
	if expected := []int32{0, 1, 0, 1, 2, 2, 3, 4}; err != nil || count != 5 || !slices.Equal(groups, expected) {
		t.Errorf("got %v, %d, %v", groups, count, err)
	}
}

func TestTooManyTexts(t *testing.T) {
	ids := built("id", MaxDistinct+10, func(row int) string { return "u" + strconv.Itoa(row) })
	if ids.texts.len() != MaxDistinct+1 {
		t.Errorf("%d texts are kept", ids.texts.len())
	}
	_, _, err := Infer(NewTable(ids), InferOptions{})
	assertError(t, err, "as ids are")
	_, _, err = ids.Groups()
	assertError(t, err, fmt.Sprint(MaxDistinct))
}
