package mmp_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/testtable"
	"github.com/mmp/mmp/train"
)

type tableRow = testtable.Row

// fitRows trains on the last column, and returns the model as it is after saving and loading.
func fitRows(t *testing.T, header string, rows []tableRow, options mmp.FitOptions) *mmp.Model {
	t.Helper()
	m, err := mmp.Fit(t.Context(), testtable.Build(header, rows), header[strings.LastIndex(header, ",")+1:], &options)
	if err != nil {
		t.Fatal(err)
	}
	return must(mmp.Read(bytes.NewReader(fileOf(m))))
}

// generateLinear returns rows a, b, y, where y has noise of deviation 0.25 and a and b are about center.
func generateLinear(seed uint64, count int, center float64) []tableRow {
	g := testtable.NewGenerator(seed)
	return testtable.GenerateRows(count, func(int) tableRow {
		x := g.DrawNormals(3, 1)
		return tableRow{center + x[0], center + x[1], center + 2*x[0] - x[1] + 0.25*x[2]}
	})
}

// assertRMSE checks the model, in floats and in integers, on a table with the columns a, b and y.
func assertRMSE(t *testing.T, m *mmp.Model, rows []tableRow, maximum float64) {
	t.Helper()
	table := testtable.Build("a,b,y", rows)
	floats, integers := must(m.Evaluate(table)).RMSE, must(must(m.Integer()).Evaluate(table)).RMSE
	if floats > maximum || math.Abs(integers/floats-1) > 0.03 {
		t.Errorf("RMSE %.4g in floats and %.4g in integers, expected at most %v", floats, integers, maximum)
	}
}

func assertWarning(t *testing.T, m *mmp.Model, text string) {
	t.Helper()
	if !slices.ContainsFunc(m.Training.Warnings, func(warning string) bool { return strings.Contains(warning, text) }) {
		t.Errorf("no warning has %q: %q", text, m.Training.Warnings)
	}
}

func TestLinearResponseGivesASmallLinearModel(t *testing.T) {
	t.Parallel()
	g := testtable.NewGenerator(7)
	rows := testtable.GenerateRows(1500, func(int) tableRow {
		x := g.DrawNormals(3, 1)
		return tableRow{x[0], x[1], 3*x[0] - 2*x[1] + 0.5*x[2]}
	})
	m := fitRows(t, "a,b,y", rows[:500], mmp.FitOptions{})
	assertRMSE(t, m, rows[500:], 0.54)
	if bytes, comparisons := must(m.Integer()).Program().Bytes(), m.Network.Count().Comparisons; bytes >= 200 || comparisons > 0 {
		t.Errorf("%d bytes and %d comparisons from %v, expected under 200 and 0", bytes, comparisons, m.Training.Plan.Recipes)
	}
}

func TestEstimateOfRandomLabelsIsChance(t *testing.T) {
	t.Parallel()
	g := testtable.NewGenerator(1)
	rows := slices.Repeat(testtable.GenerateRows(150, func(int) tableRow {
		return tableRow{g.NormFloat64(), g.NormFloat64(), g.NormFloat64(), g.NormFloat64(), testtable.FormatLabel(g.IntN(2) == 0)}
	}), 4)
	m := fitRows(t, "a,b,c,d,y", rows, mmp.FitOptions{})
	assertWarning(t, m, "duplicate rows (450)")
	// The standard error is that of 150 rows, not of 600.
	if e := m.Training.Estimate; e.Error < 0.38 || e.BeatsBaseline || math.Abs(e.StandardError-0.04) > 0.005 || math.Abs(e.Baseline-0.53) > 0.05 {
		t.Errorf("got %+v", e)
	}
}

func TestEstimateOfUnrelatedSignalsIsChance(t *testing.T) {
	t.Parallel()
	g, state := testtable.NewGenerator(2), make([]float64, 5)
	rows := testtable.GenerateRows(600, func(i int) tableRow {
		for k := range state {
			state[k] = 0.97*state[k] + g.NormFloat64()
		}
		return tableRow{time.Unix(int64(1.7e9)+int64(i)*3600, 0).UTC().Format(time.RFC3339), state[0], state[1], state[2], state[3], state[4]}
	})
	later := fitRows(t, "when,a,b,c,d,y", rows, mmp.FitOptions{Epochs: 100}).Training.Estimate
	random := fitRows(t, "when,a,b,c,d,y", rows, mmp.FitOptions{Epochs: 100, Split: "random"}).Training.Estimate
	if later.BeatsBaseline || later.Error < 0.9*later.Baseline || !random.BeatsBaseline {
		t.Errorf("%+v on later rows, and %+v on random ones", later, random)
	}
}

func TestOneBadCellDoesNoDamage(t *testing.T) {
	for name, c := range map[string]struct {
		corrupt func(rows []tableRow) []tableRow
		warning string
	}{
		"input":  {func(rows []tableRow) []tableRow { rows[10][0] = -2147483648; return rows }, "in line 12,"},
		"target": {func(rows []tableRow) []tableRow { rows[20][2] = 31250.0; return rows }, "in line 22;"},
		"totals": {func(rows []tableRow) []tableRow {
			var b, y float64
			for _, row := range rows {
				b, y = b+row[1].(float64), y+row[2].(float64)
			}
			return append(rows, tableRow{"Total", b, y})
		}, "line 402 contains the totals"},
	} {
		for _, budget := range []int{0, 400} {
			t.Run(fmt.Sprint(name, budget), func(t *testing.T) {
				t.Parallel()
				m := fitRows(t, "a,b,y", c.corrupt(generateLinear(1, 400, 5)), mmp.FitOptions{MaxBytes: budget})
				assertWarning(t, m, c.warning)
				assertRMSE(t, m, generateLinear(2, 1000, 5), 0.3)
			})
		}
	}
}

func TestValidationRowsAreChecked(t *testing.T) {
	rows, valid := generateLinear(1, 300, 0), generateLinear(2, 200, 0)
	valid[3][2], valid[9][2] = -999, -999
	m := fitRows(t, "a,b,y", rows, mmp.FitOptions{Epochs: 100, Valid: testtable.Build("a,b,y", slices.Concat(valid, rows[:100]))})
	assertWarning(t, m, "in the validation rows, the target is far outside")
	if e := m.Training.Estimate; e.Rows != 298 || e.Error > 0.3 || !strings.Contains(e.Method, "100 repeat training rows") {
		t.Errorf("got %+v", e)
	}
}

func TestEvaluateLeavesOutTotals(t *testing.T) {
	rows, total := generateLinear(1, 50, 5), 0.0
	for _, row := range rows {
		total += row[2].(float64)
	}
	m := fitRows(t, "a,b,y", rows, mmp.FitOptions{Epochs: 5})
	expected := must(m.Evaluate(testtable.Build("a,b,y", rows)))
	actual := must(m.Evaluate(testtable.Build("a,b,y", append(rows, tableRow{"", "", total}))))
	if !actual.HasTotalsRow || expected.HasTotalsRow || actual.Rows != 50 || actual.Outputs[0] != expected.Outputs[0] {
		t.Errorf("got %+v, expected %+v", actual.Regression, expected.Regression)
	}
}

func TestIntegersAgreeOnTheTrainingRange(t *testing.T) {
	for name, c := range map[string]struct {
		encode  func(index int, a float64) any
		maximum float64
	}{
		"frequent sentinel": {func(i int, a float64) any { return []float64{a, a, a, a, a, 4294967295}[i%6] }, 0.9},
		"heavy tail":        {func(_ int, a float64) any { return math.Exp(4 * a) }, 0.36},
		"Unix time":         {func(_ int, a float64) any { return 1.7e12 + 40*a }, 0.29},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rows := generateLinear(3, 600, 0)
			for i, row := range rows {
				row[0] = c.encode(i, row[0].(float64))
			}
			m := fitRows(t, "a,b,y", rows, mmp.FitOptions{})
			assertRMSE(t, m, rows, c.maximum)
			if a := m.Training.Integer; a.Rows < 100 || a.Difference == 0 || a.Difference > 0.04 {
				t.Errorf("the agreement is %+v", a)
			}
		})
	}
}

func TestValuesFarFromZero(t *testing.T) {
	t.Parallel()
	m := fitRows(t, "a,b,y", generateLinear(1, 300, 1.7e9), mmp.FitOptions{Epochs: 100})
	assertRMSE(t, m, generateLinear(2, 500, 1.7e9), 0.3)
	tuned := fitRows(t, "a,b,y", generateLinear(3, 300, 1.7e9+1), mmp.FitOptions{From: m})
	assertRMSE(t, tuned, generateLinear(4, 500, 1.7e9+1), 0.3)
}

func TestTuningOnShiftedRows(t *testing.T) {
	t.Parallel()
	start, shifted := fitRows(t, "a,b,y", generateLinear(1, 300, 0), mmp.FitOptions{}), generateLinear(2, 300, -80)
	m := fitRows(t, "a,b,y", shifted, mmp.FitOptions{From: start})
	assertRMSE(t, m, shifted, 0.33)
	assertWarning(t, m, "300 are far outside")
	if !m.Training.Estimate.Seen || start.Schema.Fields[0].Min < -5 {
		t.Errorf("the estimate is %+v, and the starting model's first field %+v", m.Training.Estimate, start.Schema.Fields[0])
	}
}

func TestDriftIsCounted(t *testing.T) {
	rows := testtable.GenerateRows(60, func(i int) tableRow {
		return tableRow{[]int{i % 7, i % 7, i % 7, 9999}[i%4], []string{"red", "blue"}[i%2], float64(i%7) + 0.5}
	})
	m := fitRows(t, "a,color,y", rows, mmp.FitOptions{Epochs: 2})
	table := testtable.Build("a,color", []tableRow{{3, "red"}, {9999, "red"}, {7, "red"}, {50, "red"}, {-50, "green"}, {"", ""}})
	drift := must(m.PredictTable(table)).Drift()
	if drift.Rows != 6 || drift.OutOfRange != 2 || drift.NewlyMissing != 1 || drift.UnknownCategory != 1 {
		t.Errorf("got %+v", drift)
	}
}

func TestRawRowsRecognizeMarkers(t *testing.T) {
	rows := generateLinear(1, 50, 0)
	rows[0][0] = -5
	m := must(mmp.Fit(t.Context(), testtable.Build("a,b,y", rows).WithMissing("-5"), "y", &mmp.FitOptions{Epochs: 5}))
	if actual, expected := must(m.Predict([]float64{-5, 1})), must(m.Predict([]float64{math.NaN(), 1})); actual != expected {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestProbabilitiesOfRareClasses(t *testing.T) {
	for name, c := range map[string]struct {
		classCount int
		balance    bool
	}{"two classes": {2, false}, "two balanced": {2, true}, "three classes": {3, false}, "three balanced": {3, true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := testtable.NewGenerator(5)
			computeTruth := func(a float64) float64 { return 1 / (1 + math.Exp(5-1.2*a)) }
			rows := testtable.GenerateRows(12000, func(int) tableRow {
				a, b, class := g.NormFloat64(), g.NormFloat64(), "common"
				if g.Float64() < computeTruth(a) {
					class = "rare"
				} else if c.classCount == 3 && b+g.NormFloat64() > 0 {
					class = "other"
				}
				return tableRow{a, b, class}
			})
			m := fitRows(t, "a,b,y", rows, mmp.FitOptions{Balance: c.balance, Epochs: 20})
			rare, scores := slices.Index(m.Target.Classes, "rare"), make([]float64, m.Outputs())
			var predicted, expected [3]float64 // summed over the rows with a low, a middle and a high a
			for range 5000 {
				x := g.DrawNormals(2, 1)
				if err := m.Scores(scores, x); err != nil {
					t.Fatal(err)
				}
				band, _ := slices.BinarySearch([]float64{0, 1.5}, x[0])
				predicted[band] += m.Probabilities(nil, scores)[rare]
				expected[band] += computeTruth(x[0])
			}
			for band := range predicted {
				if ratio := predicted[band] / expected[band]; ratio < 0.5 || ratio > 2 {
					t.Errorf("in band %d the probability is %.2f times the true one", band, ratio)
				}
			}
			if r := m.Training.Estimate.RareClass; r.Class != rare || r.AUC < 0.7 || r.Recall > 0.5 != c.balance {
				t.Errorf("got %+v", r)
			}
		})
	}
}

func TestCountsAreNeverNegative(t *testing.T) {
	g := testtable.NewGenerator(6)
	rows := testtable.GenerateRows(800, func(int) tableRow {
		a := g.NormFloat64()
		return tableRow{a, g.NormFloat64(), g.DrawPoisson(max(1+a, 0))}
	})
	for _, o := range []train.Options{{}, {MaxBytes: 200}, {Form: "type2"}, {Form: "type3"}, {Increasing: []string{"a"}}} {
		o.Epochs = 20
		m := fitRows(t, "a,b,y", rows, mmp.FitOptions{Options: o})
		tuned := fitRows(t, "a,b,y", rows, mmp.FitOptions{From: m, Epochs: 5})
		if !m.IsRegression() || o.Form != "" && (m.Network.Form() != o.Form || tuned.Network.Form() != o.Form) {
			t.Fatalf("%+v: the form is %s, and the classes are %q", o, m.Network.Form(), m.Target.Classes)
		}
		for _, m := range []*mmp.Model{m, must(m.Integer()), tuned} {
			for range 500 {
				if y := must(m.Predict(g.DrawNormals(2, 10))).Value; y < 0 {
					t.Fatalf("%+v: a count of %v", o, y)
				}
			}
			if y := must(m.Predict([]float64{1, 0})).Value; math.Abs(y-2) > 0.4 {
				t.Errorf("%+v: got %v, expected 2", o, y)
			}
		}
	}
}

func TestEstimateHoldsWhenTimeIsUp(t *testing.T) {
	test := testtable.Build("a,b,y", generateLinear(2, 2000, 0))
	for _, stage := range []string{"trying recipes", "training the model"} {
		for _, budget := range []int{0, 300} {
			t.Run(fmt.Sprint(stage, budget), func(t *testing.T) {
				t.Parallel()
				// Blocking in a callback stands for a machine that is suspended.
				const limit = 2 * time.Second
				suspend := func(p train.Progress) {
					if p.Stage == stage {
						time.Sleep(limit - p.Elapsed)
					}
				}
				m := fitRows(t, "a,b,y", generateLinear(1, 3000, 0), mmp.FitOptions{Time: limit, Threads: 1, MaxBytes: budget, Progress: suspend})
				if actual, estimate := must(m.Evaluate(test)).RMSE, m.Training.Estimate.Error; actual > 1.2*estimate || actual > 1 {
					t.Errorf("RMSE %.3f, and %.3f estimated", actual, estimate)
				}
			})
		}
	}
}

func TestSplitOptionsAreChecked(t *testing.T) {
	table := testtable.Build("a,b,y", generateLinear(1, 40, 0)).With(data.Strings("day", slices.Repeat([]string{"1/2/2024", "2/1/2024"}, 20)))
	for expected, o := range map[string]mmp.FitOptions{
		"Split must be":      {Split: "latest"},
		"cannot be random":   {Split: "random", TimeColumn: "a"},
		`no column "tme"`:    {TimeColumn: "tme"},
		"unambiguous format": {TimeColumn: "day"},
	} {
		_, err := mmp.Fit(t.Context(), table, "y", &o)
		assertError(t, err, expected)
	}
}
