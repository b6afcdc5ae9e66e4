package mmp_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

// loanModel scores max(debt/4 − income/8 + [owner is no], −3), and calls a
// score above 0 "bad". Debt ranged over 40 units in training, and income 80.
func loanModel() *mmp.Model {
	return &mmp.Model{
		Schema: &data.Schema{Fields: []data.Field{
			{Name: "debt", Offset: 16, Shift: -2, Typical: 16, Max: 40, Flag: true},
			{Name: "income", Offset: 32, Shift: -3, Typical: 32, Max: 80},
			{Name: "owner", Kind: data.Categorical, Categories: []string{"yes", "no"}},
		}},
		Network: &nn.Network{Operators: []nn.Operator{
			nn.Dense(nn.Linear, 5, 2, []float32{1, 0.5, -1, 0, 1, 0, 0, 0, 0, 0}),
			nn.Dense(nn.MaxPlus, 2, 1, []float32{0, -3}),
		}},
		Target: data.Target{Name: "loan", Classes: []string{"good", "bad"}},
	}
}

func loanTable(debts, incomes []float64) *data.Table {
	return data.NewTable(data.Numbers("debt", debts), data.Numbers("income", incomes),
		data.Strings("owner", slices.Repeat([]string{"yes"}, len(debts))))
}

func ExampleModel_Certify() {
	m, applicants := loanModel(), loanTable([]float64{24, 18}, []float64{32, 32})
	eps := verify.Eps{Amounts: map[string]float64{"debt": 4}}
	certificates, err := m.Certify(applicants, eps)
	if err != nil {
		panic(err)
	}
	radii, err := m.Radii(applicants, eps)
	if err != nil {
		panic(err)
	}
	for row, c := range certificates {
		fmt.Printf("%v %v, for a change in debt of %.1f\n", c.Prediction, c.Certified, 4*radii[row])
	}
	// Output:
	// bad true, for a change in debt of 8.0
	// bad false, for a change in debt of 2.0
}

// bothArithmetics runs a test on a model and on its integer program.
func bothArithmetics(t *testing.T, m *mmp.Model, test func(*testing.T, *mmp.Model)) {
	integer, err := m.Integer()
	if err != nil {
		t.Fatal(err)
	}
	t.Run("float", func(t *testing.T) { test(t, m) })
	t.Run("integer", func(t *testing.T) { test(t, integer) })
}

func TestRadiusIsAShareOfTheRanges(t *testing.T) {
	bothArithmetics(t, loanModel(), func(t *testing.T, m *mmp.Model) {
		// A share s moves the score by 10s for each column that is present.
		table := loanTable([]float64{24, math.NaN(), 16}, []float64{32, 16, 32})
		for _, share := range []float64{0, 0.05, 0.2} {
			certificates, err := m.Certify(table, verify.Eps{Share: share})
			if err != nil {
				t.Fatal(err)
			}
			radii, err := m.Radii(table, verify.Eps{Share: share})
			if err != nil {
				t.Fatal(err)
			}
			for row, expected := range []float64{0.1, 0.25, 0} {
				if radii[row] > expected+1e-6 || radii[row] < expected*0.99 || certificates[row].Certified != (share <= expected) {
					t.Errorf("at %v, row %d has radius %v and %+v; expected radius %v", share, row, radii[row], certificates[row], expected)
				}
			}
		}
	})
}

func TestCertificatesHoldOnRandomModels(t *testing.T) {
	for i, shape := range testmodel.Families {
		shape = shape.WithActivationBits(testmodel.ActivationBits[i%len(testmodel.ActivationBits)])
		s := shape.New(7)
		t.Run(shape.Name, func(t *testing.T) {
			bothArithmetics(t, &mmp.Model{Schema: s.Schema, Network: s.Network, ActivationBits: s.ActivationBits}, func(t *testing.T, m *mmp.Model) {
				checkCertificates(t, m, s.Rows(70))
			})
			if s.Outputs() == 1 {
				return
			}
			regression := &mmp.Model{Schema: s.Schema, Network: s.Network, ActivationBits: s.ActivationBits}
			for output := range s.Outputs() {
				regression.Target.Outputs = append(regression.Target.Outputs, data.TargetColumn{Name: fmt.Sprint("y", output), Offset: 1e6 * float64(output)})
			}
			bothArithmetics(t, regression, func(t *testing.T, m *mmp.Model) { checkCertificates(t, m, s.Rows(10)) })
		})
	}
}

// tableOf returns a table that holds raw rows.
func tableOf(schema *data.Schema, rows [][]float64) *data.Table {
	var columns []*data.Column
	for j, f := range schema.Fields {
		cells := make([]string, len(rows))
		for r, row := range rows {
			switch x := row[j]; {
			case math.IsNaN(x):
			case f.Kind == data.Numeric || x == data.Unknown:
				cells[r] = fmt.Sprint(x)
			default:
				cells[r] = f.Categories[int(x)]
			}
		}
		columns = append(columns, data.Strings(f.Name, cells))
	}
	return data.NewTable(columns...)
}

func checkCertificates(t *testing.T, m *mmp.Model, rows [][]float64) {
	eps, table, r := verify.Eps{Share: 0.01}, tableOf(m.Schema, rows), rand.New(rand.NewPCG(1, 2))
	certificates, err := m.Certify(table, eps)
	if err != nil {
		t.Fatal(err)
	}
	radii := slices.Repeat([]float64{eps.Share}, len(rows))
	if !m.IsRegression() {
		if radii, err = m.Radii(table, eps); err != nil {
			t.Fatal(err)
		}
	}
	if slices.Max(radii) == 0 {
		t.Fatal("nothing was proved")
	}
	for i, c := range certificates {
		if !m.IsRegression() && c.Certified != (radii[i] >= eps.Share) {
			t.Errorf("row %d has radius %v and %+v", i, radii[i], c)
		}
		for range 20 {
			corner := slices.Clone(rows[i])
			for j, f := range m.Schema.Fields {
				if f.Kind == data.Numeric {
					corner[j] += float64(1-2*r.IntN(2)) * radii[i] * (f.Max - f.Min)
				}
			}
			p, err := m.Predict(corner)
			if err != nil {
				t.Fatal(err)
			}
			isEnclosed := p.Class == c.Prediction.Class
			for output, value := range p.Values() {
				isEnclosed = isEnclosed && (!m.IsRegression() || c.Bounds[output].Low <= value && value <= c.Bounds[output].High)
			}
			if !isEnclosed {
				t.Fatalf("row %d has radius %v and %+v, but a corner gives %+v", i, radii[i], c, p)
			}
		}
	}
}

func TestThresholdMovesDecisionsButNotProbabilities(t *testing.T) {
	endsInLinear := loanModel()
	endsInLinear.Network.Operators = append(endsInLinear.Network.Operators, nn.Identity(nn.Linear, 1))
	for _, m := range []*mmp.Model{loanModel(), endsInLinear} {
		m.Temperature = 2
		moved := m
		for _, threshold := range []float64{0.8, 0.3} { // the second replaces the first
			var err error
			if moved, err = moved.WithThreshold(threshold); err != nil {
				t.Fatal(err)
			}
			if got := moved.Threshold(); math.Abs(got-threshold) > 1e-12 {
				t.Errorf("Threshold = %v, expected %v", got, threshold)
			}
			bothArithmetics(t, moved, func(t *testing.T, moved *mmp.Model) {
				for debt := range 40 {
					row, before, after := []float64{float64(debt), 32, 0}, []float64{0}, []float64{0}
					if m.Scores(before, row) != nil || moved.Scores(after, row) != nil {
						t.Fatal("no scores")
					}
					expected, got := m.Probabilities(nil, before)[1], moved.Probabilities(nil, after)[1]
					if class := moved.Decide(after).Class; math.Abs(got-expected) > 0.01 || (class == 1) != (expected > threshold) {
						t.Errorf("at %v, debt %d has class %d and probability %v, which was %v", threshold, debt, class, got, expected)
					}
				}
			})
		}
	}
}

func TestGuaranteesRefuseWhatHasNoMeaning(t *testing.T) {
	regression, imported := loanModel(), loanModel()
	regression.Target.Classes = nil
	imported.Schema.Fields[0].Max, imported.Schema.Fields[1].Max = 0, 0
	imported.Schema.Fields[0].Typical, imported.Schema.Fields[1].Typical = 0, 0
	table := loanTable([]float64{1}, []float64{1})
	certify := func(m *mmp.Model, text string) error {
		var eps verify.Eps
		if err := eps.UnmarshalText([]byte(text)); err != nil {
			return err
		}
		_, err := m.Radii(table, eps)
		return err
	}
	threshold := func(m *mmp.Model, p float64) error {
		_, err := m.WithThreshold(p)
		return err
	}
	for expected, err := range map[string]error{
		`"-1" is not a finite number`:  certify(loanModel(), "-1"),
		`"NaN" is not a finite number`: certify(loanModel(), "debt=NaN"),
		"has no amount":                certify(loanModel(), "debt=1,income"),
		"given twice":                  certify(loanModel(), "debt=1,Debt=2"),
		"is categorical":               certify(loanModel(), "owner=1"),
		`"debts"`:                      certify(loanModel(), "debts=1"),
		"no radius":                    certify(regression, "0.1"),
		"no column ranges":             certify(imported, "0.1"),
		"between 0 and 1":              threshold(loanModel(), 1),
		"two classes":                  threshold(regression, 0.5),
	} {
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v, expected one with %q", err, expected)
		}
	}
	if err := certify(imported, "*=1e308"); err != nil {
		t.Error(err)
	}
}

func TestTrendsAreCombinedOverOutputsAndSamples(t *testing.T) {
	// The fields are the channels a, b, c and d of one sample, and then of another.
	m := &mmp.Model{
		Schema: &data.Schema{Fields: make([]data.Field, 8), Signal: &data.Signal{Channels: []string{"a", "b", "c", "d"}, Length: 2}},
		Network: &nn.Network{Operators: []nn.Operator{nn.Dense(nn.Linear, 8, 2, []float32{
			1, 1, -1, 0, 0, -1, -1, 0,
			1, 0, 1, 0, 1, 0, 0, 0,
		})}},
	}
	if actual, expected := m.CombineTrends(0), []verify.Trend{verify.Increasing, verify.Unknown, verify.Decreasing, verify.Constant}; !slices.Equal(actual, expected) {
		t.Errorf("the trends of output 0 are %v, expected %v", actual, expected)
	}
	if actual, expected := m.CombineTrends(0, 1), []verify.Trend{verify.Increasing, verify.Unknown, verify.Unknown, verify.Constant}; !slices.Equal(actual, expected) {
		t.Errorf("the trends of both outputs are %v, expected %v", actual, expected)
	}
}

func TestConstraintsHaveTheNamesOfTheSchema(t *testing.T) {
	m := loanModel()
	m.Training = &train.Report{Plan: train.Plan{Increasing: []string{"DEBT", "debt"}, Decreasing: []string{"Income"}}}
	if increasing, decreasing := m.ListConstraints(); !slices.Equal(increasing, []string{"debt"}) || !slices.Equal(decreasing, []string{"income"}) {
		t.Errorf("the constraints are %q and %q", increasing, decreasing)
	}
}
