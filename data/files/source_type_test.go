package files

import (
	"slices"
	"testing"

	"github.com/mmp/mmp/data"
)

func TestStringLabelsMatchOnlyTheirText(t *testing.T) {
	schema, warnings, _ := data.Infer(readStringColumn(t, slices.Repeat([]string{"2.1", "2.2"}, 2), Options{}), data.InferOptions{})
	assertPrintsAs(t, "warnings", warnings, `[column "s" is read as categories: it has type string; add its name to FitOptions.Numeric to read it as numbers]`)
	assertPrintsAs(t, "Code(2.10)", schema.Fields[0].Code("2.10"), "-1")
	for expected, table := range map[string]*data.Table{
		"[-1 1 -1]":  readStringColumn(t, []string{"2.10", "2.2", "NA"}, Options{}),
		"[-1 1 NaN]": must(Read(saved(t, "s\n2.10\n2.2\nNA\n"), Options{})),
	} {
		rows := must(schema.Bind(table))
		assertPrintsAs(t, "codes", []float64{rows.Value(0, 0), rows.Value(1, 0), rows.Value(2, 0)}, expected)
	}
}

func TestModelWithoutAUnitReadsTicks(t *testing.T) {
	type row struct {
		Wait int64 `parquet:"wait,time(microsecond)"`
	}
	table := must(Read(saved(t, parquetFile(row{1_100_000}, row{90_000_000})), Options{}))
	schema, _, _ := data.Infer(table, data.InferOptions{})
	target := must(data.InferTarget(table, "wait", "regress", ""))
	assertPrintsAs(t, "seconds", []any{must(schema.Bind(table)).Value(0, 0), must(target.Values(table))}, "[1.1 [1.1 90]]")
	schema.Fields[0].Source, target.Source = "", ""
	assertPrintsAs(t, "ticks", []any{must(schema.Bind(table)).Value(0, 0), must(target.Values(table))}, "[1.1e+06 [1.1e+06 9e+07]]")
}

func TestRowIndexIsNotAnInput(t *testing.T) {
	table := must(Read(saved(t, ",x\n0,1.5\n1,2.5\n0,3.5\n1,4.5\n"), Options{}))
	schema, _, _ := data.Infer(table, data.InferOptions{})
	assertPrintsAs(t, "inputs", schema.Names(), "[x]")
	schema, _, _ = data.Infer(table, data.InferOptions{Numeric: []string{"Unnamed: 0"}})
	assertPrintsAs(t, "inputs with Numeric", schema.Names(), "[Unnamed: 0 x]")
}
