package mmp_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/nn"
)

// loans returns a model whose margin for "bad" is
//
//	max(2·clamp(debt − 10, 0, 4) + [debt is missing], 4·[home is rent]) − 3
func loans() *mmp.Model {
	schema := &data.Schema{Fields: []data.Field{
		{Name: "debt", Offset: 10, Typical: 11, Flag: true, Min: 0, Max: 20},
		{Name: "home", Kind: data.Categorical, Categories: []string{"own", "rent"}},
	}}
	encoder := nn.NewSegments(4, []nn.Segment{{Input: 0, Scale: 1, Hi: 4}, nn.Unclamped(1, 1), nn.Unclamped(3, 1)})
	network := &nn.Network{Encoder: 1, Operators: []nn.Operator{encoder,
		nn.Dense(nn.Linear, 3, 2, []float32{2, 1, 0, 0, 0, 4}),
		nn.Dense(nn.MaxPlus, 2, 1, []float32{-3, -3}),
	}}
	network.Flatten()[3].MaxMagnitude = 9
	return &mmp.Model{Schema: schema, Network: network, Target: data.Target{Name: "risk", Classes: []string{"good", "bad"}}, Temperature: 2}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// passThrough returns a model whose scores are its inputs x0, x1, ….
func passThrough(width int, target data.Target) *mmp.Model {
	schema := &data.Schema{}
	for _, name := range data.FromRows(nil, [][]float64{make([]float64, width)}).Names() {
		schema.Fields = append(schema.Fields, data.Field{Name: name, Min: -10, Max: 10})
	}
	return &mmp.Model{Schema: schema, Network: must(nn.New(nn.Identity(nn.Linear, width))), Target: target}
}

func randomLoans(rows int) *data.Table {
	r := rand.New(rand.NewPCG(1, 2))
	debt, home := make([]float64, rows), make([]string, rows)
	for i := range rows {
		debt[i], home[i] = 20*r.Float64(), []string{"own", "rent", "boat", ""}[r.IntN(4)]
		if r.IntN(10) == 0 {
			debt[i] = math.NaN()
		}
	}
	return data.NewTable(data.Strings("HOME", home), data.Numbers("debt", debt))
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-12 || math.IsNaN(a) && math.IsNaN(b) }

func assertError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, expected one with %q", err, text)
	}
}

func TestPredictRecord(t *testing.T) {
	type tenure string
	m := loans()
	for _, c := range []struct {
		record   map[string]any
		expected mmp.Prediction
	}{
		{map[string]any{"debt": 13, "home": "own"}, mmp.Prediction{Class: 1, Label: "bad", Value: 3}},
		{map[string]any{"debt": uint8(99), "home": "own"}, mmp.Prediction{Class: 1, Label: "bad", Value: 5}},
		{map[string]any{"Debt": "10.5", "home": "boat", "other": []int{1}}, mmp.Prediction{Label: "good", Value: -2}},
		{map[string]any{"debt": new(float32(0)), "home": tenure("rent")}, mmp.Prediction{Class: 1, Label: "bad", Value: 1}},
		// A missing debt counts as 11, which makes a tie, and the first class wins it.
		{map[string]any{"debt": nil, "home": nil}, mmp.Prediction{Label: "good"}},
		{map[string]any{"debt": math.NaN(), "home": (*string)(nil)}, mmp.Prediction{Label: "good"}},
	} {
		if got, err := m.PredictRecord(c.record); err != nil || got != c.expected {
			t.Errorf("%v: got %#v, %v; expected %#v", c.record, got, err, c.expected)
		}
	}
	for text, record := range map[string]map[string]any{
		`"debt"`:  {"dept": 1, "home": "own"},
		"column":  nil,
		`"lots"`:  {"debt": "lots", "home": "own"},
		"[]int":   {"debt": []int{1}, "home": "own"},
		"infinit": {"debt": math.Inf(1), "home": "own"},
	} {
		_, err := m.PredictRecord(record)
		assertError(t, err, text)
	}
}

func TestMeaningOfScores(t *testing.T) {
	e := math.E
	for _, c := range []struct {
		target   data.Target
		scores   []float64
		names    string
		expected mmp.Prediction
		odds     []float64
	}{
		{data.Target{Name: "y"}, []float64{2.5}, "score", mmp.Prediction{Class: -1, Value: 2.5}, nil},
		{data.Target{}, []float64{2.5}, "score_0", mmp.Prediction{Class: -1, Value: 2.5}, nil},
		{data.Target{}, []float64{1, 3, 3}, "score_0 score_1 score_2", mmp.Prediction{Class: 1, Label: "1", Value: 3}, nil},
		{data.Target{Name: "y", Classes: []string{"a", "b"}}, []float64{2}, "score", mmp.Prediction{Class: 1, Label: "b", Value: 2}, []float64{1, e}},
		{data.Target{Name: "y", Classes: []string{"a", "b"}}, []float64{4, 2}, "score_a score_b", mmp.Prediction{Label: "a", Value: 4}, []float64{e, 1}},
		{data.Target{Name: "y", Classes: []string{"a", "b", "c"}}, []float64{-1e9, 1e6, 1e6 + 2}, "score_a score_b score_c", mmp.Prediction{Class: 2, Label: "c", Value: 1e6 + 2}, []float64{0, 1, e}},
	} {
		m := passThrough(len(c.scores), c.target)
		m.Temperature = 2
		if got := must(m.Predict(c.scores)); got != c.expected {
			t.Errorf("%v: got %#v, expected %#v", c.scores, got, c.expected)
		}
		if got := strings.Join(m.ScoreNames(), " "); got != c.names {
			t.Errorf("%v: scores are named %q, expected %q", c.scores, got, c.names)
		}
		if got := m.Probabilities(nil, c.scores); !slices.EqualFunc(got, c.odds, func(p, odds float64) bool { return near(p, odds/(1+e)) }) {
			t.Errorf("%v: probabilities %v, expected odds %v", c.scores, got, c.odds)
		}
	}
}

func TestPredictProba(t *testing.T) {
	type loan struct {
		Debt float64
		Home string
	}
	m, record := loans(), map[string]any{"debt": 13, "home": "own"}
	expected := m.Probabilities(nil, []float64{3})
	for _, row := range []any{record, must(m.Row(record)), loan{13, "own"}} {
		if got := must(m.PredictProba(row)); !slices.Equal(got, expected) {
			t.Errorf("%v: got %v, expected %v", row, got, expected)
		}
	}
	table := data.NewTable(data.Numbers("debt", []float64{0, 13}), data.Strings("home", []string{"own", "own"}))
	if got := must(m.PredictTable(table)).Probabilities(1); !slices.Equal(got, expected) {
		t.Errorf("in a table: got %v, expected %v", got, expected)
	}
	_, err := m.PredictProba(7)
	assertError(t, err, "int")
	_, err = newTwoOutputModel().PredictProba([]float64{1, 2})
	assertError(t, err, "no probabilities")
}

func TestPredictionString(t *testing.T) {
	for value, expected := range map[float64]string{
		0: "0", float64(float32(0.1)): "0.1", 25e6: "25000000", float64(float32(-1e-30)): "-1e-30", 1<<24 + 1: "16777217",
	} {
		if got := (mmp.Prediction{Class: -1, Value: value}).String(); got != expected {
			t.Errorf("got %s, expected %s", got, expected)
		}
	}
}

// Run under the race detector, this also covers the first call, which compiles.
func TestOneModelInManyGoroutines(t *testing.T) {
	table := randomLoans(500)
	for _, m := range []*mmp.Model{loans(), must(loans().Integer())} {
		rows := must(m.Schema.Bind(table))
		var group sync.WaitGroup
		for range 64 {
			group.Go(func() {
				all, raw, scores := must(m.PredictTable(table)), make([]float64, 2), make([]float64, 1)
				if all.Len() != table.Rows() {
					t.Errorf("%d predictions for %d rows", all.Len(), table.Rows())
				}
				for row, p := range all.All() {
					rows.Raw(raw, row)
					if err := m.Scores(scores, raw); err != nil || p != must(m.Predict(raw)) || !slices.Equal(scores, all.Scores(row)) {
						t.Errorf("row %d: %v, %v alone, but %v in the table", row, scores, err, all.Scores(row))
						return
					}
				}
			})
		}
		group.Wait()
	}
}

func TestPredictAllocatesNothing(t *testing.T) {
	row, scores, probabilities := []float64{12, 1}, make([]float64, 1), make([]float64, 2)
	for _, m := range []*mmp.Model{loans(), must(loans().Integer())} {
		if n := testing.AllocsPerRun(100, func() {
			m.Predict(row)
			m.Scores(scores, row)
			m.Probabilities(probabilities, scores)
		}); n != 0 {
			t.Errorf("%v allocations", n)
		}
	}
	regression, twoOutputs := passThrough(1, data.Target{Name: "y", Offset: 1}), newTwoOutputModel()
	if n := testing.AllocsPerRun(100, func() {
		regression.Predict(row[:1])
		twoOutputs.Scores(probabilities, row)
	}); n != 0 {
		t.Errorf("%v allocations in regressions", n)
	}
}

func TestIntegerModel(t *testing.T) {
	m, table := loans(), randomLoans(200)
	integer := must(m.Integer())
	floats, integers := must(m.PredictTable(table)), must(integer.PredictTable(table))
	for row, p := range integers.All() {
		score := integers.Scores(row)[0]
		if p.Value != integer.Program().Dequantize(0, int32(score)) || score != math.Round(score) || math.Abs(p.Value-floats.At(row).Value) > 0.05 {
			t.Fatalf("row %d: integer score %v stands for %v, but floats give %v", row, score, p.Value, floats.At(row).Value)
		}
		if got, expected := integer.Probabilities(nil, integers.Scores(row)), m.Probabilities(nil, []float64{p.Value}); !slices.EqualFunc(got, expected, func(p, q float64) bool { return math.Abs(p-q) < 1e-3 }) {
			t.Fatalf("row %d: probabilities %v, expected %v", row, got, expected)
		}
	}
	_, err := integer.Predict([]float64{1, 7})
	assertError(t, err, "not the code")

	m.Network.Flatten()[3].Weights[0] = 3
	if _, err := m.Integer(); !errors.Is(err, fixed.ErrMultiplies) {
		t.Errorf("a weight of 3 gave %v", err)
	}
}

func TestOverflowIsAnError(t *testing.T) {
	m := passThrough(1, data.Target{Name: "y"})
	m.Network.Flatten()[0].Weights[0] = 1e38
	_, err := m.Predict([]float64{100})
	assertError(t, err, "overflows")
	_, err = m.PredictTable(data.FromRows(nil, [][]float64{{1}, {100}}))
	assertError(t, err, "2: a score overflows")
}

func TestInvalidModelsAreRefused(t *testing.T) {
	for text, spoil := range map[string]func(m *mmp.Model){
		"needs both":              func(m *mmp.Model) { m.Schema = nil },
		"takes 4 inputs":          func(m *mmp.Model) { m.Schema.Fields[0].Flag = false },
		"1 outputs for 3 classes": func(m *mmp.Model) { m.Target.Classes = []string{"a", "b", "c"} },
		"Temperature":             func(m *mmp.Model) { m.Temperature = math.NaN() },
		"is NaN":                  func(m *mmp.Model) { m.Network.Flatten()[3].Weights[0] = float32(math.NaN()) },
	} {
		m := loans()
		spoil(m)
		_, err := m.PredictRecord(map[string]any{"debt": 1, "home": "own"})
		assertError(t, err, text)
		assertError(t, m.Save(filepath.Join(t.TempDir(), "m.mmp")), text)
	}
}

func TestPredictingLinksLittle(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, heavy := range []string{"mmp/data/files", "encoding/csv", "parquet", "flatbuffers", "gonum.org/v1/plot", "kong", "progressbar", "protobuf"} {
		if strings.Contains(string(out), heavy) {
			t.Errorf("the package depends on %s", heavy)
		}
	}
}
