package mmp_test

import (
	"database/sql"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
)

func TestFitFromStructs(t *testing.T) {
	type pump struct {
		MeasuredAt time.Time
		OilHeat    sql.NullFloat64
		Age        string `db:"age_group"`
		IsFailing  bool
	}
	random, pumps := rand.New(rand.NewPCG(1, 1)), make([]pump, 300)
	for i := range pumps {
		heat, age := 100*random.Float64(), random.IntN(2)
		pumps[i] = pump{time.Unix(int64(i)*3600, 0), sql.NullFloat64{Float64: heat, Valid: i%20 > 0}, []string{"new", "old"}[age], heat+20*float64(age) > 70}
	}
	table := must(data.FromStructs(pumps))
	m := must(mmp.Fit(t.Context(), table, "is_failing", &mmp.FitOptions{TimeColumn: "measured_at", Layers: "linear:8,max/2,linear", Epochs: 100}))
	if names := m.Schema.Names(); !slices.Equal(names, []string{"MeasuredAt.hour", "MeasuredAt.weekday", "OilHeat", "age_group"}) {
		t.Fatalf("the inputs are %v; warnings: %s", names, strings.Join(m.Training.Warnings, "; "))
	}
	errorCount := 0
	for i, expected := range must(m.PredictTable(table)).All() {
		if actual := must(m.PredictRecord(pumps[i])); actual != expected {
			t.Fatalf("row %d: got %#v from the struct and %#v from the table", i, actual, expected)
		}
		if (expected.Label == "true") != pumps[i].IsFailing {
			errorCount++
		}
	}
	if errorCount > 30 {
		t.Errorf("%d of %d rows are misclassified, expected at most 30", errorCount, len(pumps))
	}
}

func BenchmarkPredictRecord(b *testing.B) {
	m := loans()
	for name, record := range map[string]any{
		"map": map[string]any{"debt": 12.5, "home": "rent"},
		"struct": &struct {
			Debt float64
			Home string
		}{12.5, "rent"},
		"sql": &struct {
			Debt sql.NullFloat64
			Home sql.NullString
		}{sql.NullFloat64{Float64: 12.5, Valid: true}, sql.NullString{String: "rent", Valid: true}},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(m.PredictRecord(record))
			}
		})
	}
}
