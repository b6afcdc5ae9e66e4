package mmp_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/verify"
)

const timeOffset = 1.6e9

// newTwoOutputModel predicts size = x0 + x1 and time = timeOffset − 2·x1.
func newTwoOutputModel() *mmp.Model {
	m := passThrough(2, data.Target{Outputs: []data.TargetColumn{{Name: "size"}, {Name: "time", Offset: timeOffset}}})
	return m.WithNetwork(must(nn.New(nn.Dense(nn.Linear, 2, 2, []float32{1, 1, 0, -2}))))
}

func TestPredictSeveralOutputs(t *testing.T) {
	var file bytes.Buffer
	must(newTwoOutputModel().WriteTo(&file))
	bothArithmetics(t, must(mmp.Read(&file)), func(t *testing.T, m *mmp.Model) {
		p := must(m.Predict([]float64{1, 2}))
		if !slices.Equal(p.Values(), []float64{3, timeOffset - 4}) || p.Value != 3 || p.Class != -1 || p.String() != "3, 1599999996" {
			t.Errorf("got %v, as %#v", p, p)
		}
		predictions := must(m.PredictTable(data.FromRows(nil, [][]float64{{2, 1}, {1, 2}})))
		if p != predictions.At(1) || p != must(m.PredictRecord(map[string]any{"x0": 1, "x1": 2})) {
			t.Errorf("a table or a record does not give %v", p)
		}
		if other := predictions.At(0); other == p || other.Value != p.Value {
			t.Errorf("%v and %v must differ in the second output only", other, p)
		}
		if names := m.ScoreNames(); !slices.Equal(names, []string{"score_size", "score_time"}) || !m.IsRegression() {
			t.Errorf("score names %q, IsRegression %v", names, m.IsRegression())
		}
	})
}

func TestOutputsMustMatchTheNetwork(t *testing.T) {
	m := newTwoOutputModel()
	assertError(t, passThrough(3, m.Target).Validate(), "3 outputs for the 2 columns")
	m.Multilabel = true
	assertError(t, m.Validate(), "Multilabel")
}

func newTwoOutputTable(sizes, times []float64) *data.Table {
	return data.FromRows(nil, slices.Repeat([][]float64{{1, 0}}, len(sizes))).With(data.Numbers("time", times)).With(data.Numbers("size", sizes))
}

func TestEvaluateSeveralOutputs(t *testing.T) {
	nan := math.NaN()
	bothArithmetics(t, newTwoOutputModel(), func(t *testing.T, m *mmp.Model) {
		e := must(m.Evaluate(newTwoOutputTable([]float64{0, 2, nan, nan}, []float64{timeOffset + 3, nan, nan, timeOffset - 3})))
		expected := []mmp.OutputMetrics{{Column: "size", Rows: 2, RMSE: 1, MAE: 1}, {Column: "time", Rows: 2, RMSE: 3, MAE: 3}}
		if e.Rows != 3 || e.Skipped != 1 || e.RMSE != 2 || !slices.Equal(e.Outputs, expected) {
			t.Errorf("got %+v, expected outputs %+v", e, expected)
		}

		e = must(m.Evaluate(newTwoOutputTable([]float64{3, 3, 3, 3, 3, 15}, slices.Repeat([]float64{nan}, 6))))
		if !e.HasTotalsRow || e.Rows != 5 || e.RMSE != 2 || e.Outputs[1].Rows != 0 || !math.IsNaN(e.Outputs[1].RMSE) {
			t.Errorf("with a totals row and an empty column: got %+v", e)
		}

		_, err := m.Evaluate(newTwoOutputTable([]float64{nan}, []float64{nan}))
		assertError(t, err, `"size" or "time"`)
	})
}

func TestExplainSeveralOutputs(t *testing.T) {
	m, row := newTwoOutputModel(), []float64{1, 2}
	if e := must(m.Explain(row)); e.Output != 0 || e.Score != 3 || !slices.Equal(e.Contributions, []float64{1, 2}) {
		t.Errorf("first output: got %+v", e)
	}
	e := must(m.ExplainOutput(row, 1))
	if e.Output != 1 || e.Base != timeOffset || e.Score != timeOffset-4 || !slices.Equal(e.Contributions, []float64{0, -4}) || !slices.Equal(e.Slopes, []float64{0, -2}) {
		t.Errorf("second output: got %+v", e)
	}
	_, err := m.ExplainOutput(row, 2)
	assertError(t, err, "from 0 to 1, got 2")
	if trends := m.OutputTrends(1); !slices.Equal(trends, []verify.Trend{verify.Constant, verify.Decreasing}) {
		t.Errorf("got trends %v", trends)
	}
}

func TestCertifySeveralOutputs(t *testing.T) {
	bothArithmetics(t, newTwoOutputModel(), func(t *testing.T, m *mmp.Model) {
		table := data.FromRows(nil, [][]float64{{0, 0}, {1, 2}})
		for _, amount := range []float64{0, 1} {
			c := must(m.Certify(table, verify.Eps{Amounts: map[string]float64{"x1": amount}}))[1]
			for output, exact := range []mmp.Interval{{Low: 3 - amount, High: 3 + amount}, {Low: timeOffset - 4 - 2*amount, High: timeOffset - 4 + 2*amount}} {
				got, tolerance := c.Bounds[output], 1e-3*amount
				if got.Low > exact.Low || got.High < exact.High || got.High-got.Low > exact.High-exact.Low+tolerance {
					t.Errorf("amount %v, output %d: got %v, expected %v", amount, output, got, exact)
				}
			}
			if c.Bounds[0] != (mmp.Interval{Low: c.Low, High: c.High}) {
				t.Errorf("Low and High differ from the first output's: %+v", c)
			}
		}
	})
}
