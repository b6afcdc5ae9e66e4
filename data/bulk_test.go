package data

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// makeRandomCells returns rows with a column for each way in which cells are stored.
func makeRandomCells(rowCount int) [][]string {
	random, rows := rand.New(rand.NewPCG(1, 2)), make([][]string, rowCount)
	for i := range rows {
		x := random.NormFloat64()
		rows[i] = []string{
			strconv.Itoa(random.IntN(9)),
			strconv.Itoa(random.IntN(600)),
			fmt.Sprintf("%.4f", x),
			fmt.Sprint(float64(float32(x))),
			fmt.Sprint(math.Pow(x, 21)),
			"k" + strconv.Itoa(random.IntN(3000)),
			fmt.Sprintf("same head %d and same tail", random.IntN(10)),
			strings.Repeat("a", random.IntN(20)),
		}
		if random.IntN(20) == 0 {
			rows[i][random.IntN(len(rows[i]))] = "NA"
		}
	}
	return rows
}

func buildTable(rows [][]string, isVerbatim bool) *Table {
	b := NewBuilder(Layout{Columns: len(rows[0]), Verbatim: isVerbatim})
	for i, cells := range rows {
		b.Add(i+1, cells)
	}
	return b.Table()
}

func TestBulkReadsMatchCells(t *testing.T) {
	cells := makeRandomCells(2*pageRows + 300)
	schema, _, err := Infer(buildTable(cells[:500], false), InferOptions{Categorical: []string{"x1", "x5"}})
	if err != nil {
		t.Fatal(err)
	}
	records, width := NewRecordReader(schema), schema.Width()
	for _, isVerbatim := range []bool{false, true} {
		for _, first := range []int{0, 7} {
			table := buildTable(cells, isVerbatim)
			if first > 0 {
				table = table.Slice(first, len(cells))
			}
			rows, err := schema.Bind(table)
			if err != nil {
				t.Fatal(err)
			}
			const skipCount = 3
			rowCount := rows.Len() - skipCount
			encoded, values := slices.Repeat([]float32{9}, rowCount*width), make([]float64, rowCount*len(schema.Fields))
			rows.EncodeRows(encoded, skipCount)
			for field := range schema.Fields {
				rows.ReadField(values[field*rowCount:][:rowCount], field, skipCount)
			}
			raw, expected := make([]float64, len(schema.Fields)), make([]float32, width)
			for row := range rowCount {
				rowCells := cells[first+skipCount+row]
				for field, f := range schema.Fields {
					cell := rowCells[slices.Index(table.Names(), f.Name)]
					if raw[field], _ = DecimalPoint.Parse(cell); f.Kind == Categorical {
						raw[field] = records.codebooks[field].computeRawValue(cell, DecimalPoint, true)
					}
					if actual := values[field*rowCount+row]; !same(actual, raw[field]) {
						t.Fatalf("verbatim=%v: %s is %v for %q, expected %v", isVerbatim, f.Name, actual, cell, raw[field])
					}
				}
				if err := schema.Encode(expected, raw); err != nil || !slices.Equal(encoded[row*width:][:width], expected) {
					t.Fatalf("verbatim=%v: EncodeRows differs from Schema.Encode on %q: %v", isVerbatim, rowCells, err)
				}
			}
		}
	}
}

func TestMergedDriftMatchesOnePass(t *testing.T) {
	table := buildTable(makeRandomCells(600), true)
	schema, _, err := Infer(table.Slice(0, 30), InferOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var expected, merged Drift
	for first := 0; first < table.Rows(); first += 100 {
		rows, err := schema.Bind(table.Slice(first, first+100))
		if err != nil {
			t.Fatal(err)
		}
		var part Drift
		part.Add(rows)
		merged.Merge(&part)
		expected.Add(rows)
	}
	if len(expected.Examples) < 2 || fmt.Sprint(merged) != fmt.Sprint(expected) {
		t.Errorf("merged %v, expected %v", merged, expected)
	}
}

func TestJoinedBlocksKeepTheirCells(t *testing.T) {
	cells := makeRandomCells(90)
	first, second := buildTable(cells[:50], true).Slice(10, 50), buildTable(cells[50:], true).WithMissing("3")
	for _, last := range []*Table{second, buildTable(cells[50:], false).WithMissing("3")} {
		joined, err := Join("both", first, last)
		if err != nil {
			t.Fatal(err)
		}
		for i, column := range joined.Columns() {
			for row := range joined.Rows() {
				expected := cells[10+row][i]
				if expected == "3" && row >= first.Rows() {
					expected = ""
				}
				if actual := column.Text(row); actual != expected {
					t.Fatalf("row %d of column %d is %q, expected %q", row, i, actual, expected)
				}
			}
		}
	}
}

func TestBindReportsTheFirstInvalidField(t *testing.T) {
	values := make([]float64, 3*3*tileRows)
	values[3*10+2], values[3*(tileRows+5)+1], values[3*2*tileRows+1] = math.Inf(1), math.Inf(1), math.Inf(-1)
	schema := &Schema{Fields: []Field{{Name: "x0"}, {Name: "x1"}, {Name: "x2"}}}
	expected := fmt.Sprintf(`row %d: column "x1"`, tileRows+6)
	if _, err := schema.Bind(FromArray(values, 3)); err == nil || !strings.HasPrefix(err.Error(), expected) {
		t.Errorf("got %v, expected an error about %s", err, expected)
	}
}
