package mmp_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/testmodel"
)

func ExampleModel_Explain() {
	m := loanModel()
	e, err := m.Explain([]float64{24, 40, 1}) // debt, income, and the code of "no"
	if err != nil {
		panic(err)
	}
	fmt.Println(m.Trends())
	fmt.Println(e.Prediction, e.Score-e.Base, e.Contributions, e.Slopes)
	// Output:
	// [increasing decreasing unknown]
	// bad 1.5 [2 -1 0.5] [0.25 -0.125 NaN]
}

func TestExplanationsAddUpOnRandomModels(t *testing.T) {
	for _, shape := range testmodel.Families {
		s := shape.New(3)
		m := &mmp.Model{Schema: s.Schema, Network: s.Network}
		scale := float64(s.Flatten()[len(s.Flatten())-1].MaxMagnitude)
		for _, row := range s.Rows(30) {
			e, err := m.Explain(row)
			if err != nil {
				t.Fatal(err)
			}
			left := e.Score - e.Base
			for _, part := range e.Contributions {
				left -= part
			}
			if !(math.Abs(left) <= 1e-5*scale) {
				t.Errorf("%s: %v is unexplained, of scores up to %v", shape.Name, left, scale)
			}
		}
	}
}

func ExampleFindReasons() {
	m := loanModel()
	explainer, err := m.NewExplainer(&mmp.ExplainOptions{Reference: data.NewTable(data.Numbers("income", []float64{64}))})
	if err != nil {
		panic(err)
	}
	e, err := explainer.Explain([]float64{24, 40, 0})
	if err != nil {
		panic(err)
	}
	for _, field := range mmp.FindReasons(e.Contributions, 3, mmp.HighIsAdverse) {
		fmt.Printf("%s %.1f\n", m.Schema.Fields[field].Name, e.Contributions[field])
	}
	// Output:
	// income 2.7
	// debt 1.8
}

func TestSeveralReferenceRowsGiveTheMeanExplanation(t *testing.T) {
	m, references, row := loanModel(), loanTable([]float64{0, 40, math.NaN()}, []float64{80, 8, 32}), []float64{24, 40, 1}
	explain := func(references *data.Table) []float64 {
		e := must(must(m.NewExplainer(&mmp.ExplainOptions{Reference: references})).Explain(row))
		return append(e.Contributions, e.Base)
	}
	remainders := explain(references)
	for i := range references.Rows() {
		for j, x := range explain(references.Slice(i, i+1)) {
			remainders[j] -= x / float64(references.Rows())
		}
	}
	if slices.Max(remainders) > 1e-12 || slices.Min(remainders) < -1e-12 {
		t.Errorf("the explanation differs from the mean by %v", remainders)
	}
}

func TestMissingValueMarkerIsExplainedAsMissing(t *testing.T) {
	m := loanModel()
	m.Schema.Missing = []string{"-999"}
	if got := must(m.Explain([]float64{-999, 32, 0})).Contributions; !slices.Equal(got, []float64{0.5, 0, -0.5}) {
		t.Errorf("Contributions = %v, expected that of the flag for debt", got)
	}
}

func TestMostFrequentValueCanBeAReason(t *testing.T) {
	// The worst value of each column is its most frequent.
	const rowCount = 500
	r, cells := rand.New(rand.NewPCG(1, 2)), map[string][]string{}
	for range rowCount {
		grade, home, isNew := min(r.IntN(8), 3), min(r.IntN(4), 1), min(r.IntN(4), 1)
		risk := float64(grade) + 2*float64(home) + float64(isNew) + 0.1*r.NormFloat64()
		row := []string{"ABCD"[grade : grade+1], []string{"owns", "rents"}[home], fmt.Sprint(isNew), fmt.Sprint(r.Float64()), fmt.Sprint(risk)}
		for i, name := range []string{"grade", "home", "is_new", "noise", "risk"} {
			cells[name] = append(cells[name], row[i])
		}
	}
	var columns []*data.Column
	for _, name := range []string{"grade", "home", "is_new", "noise", "risk"} {
		columns = append(columns, data.Strings(name, cells[name]))
	}
	m := must(mmp.Fit(t.Context(), data.NewTable(columns...), "risk", &mmp.FitOptions{Epochs: 30}))
	for _, c := range []struct {
		grade, home, isNew string
		expected           []float64
	}{
		{"D", "rents", "1", []float64{0.75, 0.5, 0.25, 0}},
		{"A", "owns", "0", []float64{-2.25, -1.5, -0.75, 0}},
		{"C", "owns", "1", []float64{-0.25, -1.5, 0.25, 0}},
	} {
		e := must(m.Explain(must(m.Row(map[string]string{"grade": c.grade, "home": c.home, "is_new": c.isNew, "noise": "0.3"}))))
		for i, expected := range c.expected {
			if math.Abs(e.Contributions[i]-expected) > 0.2 {
				t.Errorf("%v: %s contributes %v", c, m.Schema.Fields[i].Name, e.Contributions[i])
			}
		}
	}
}

func TestNearlyUniversalValueIsNotTheFirstReason(t *testing.T) {
	// A guarantor has the largest effect, and 97% of the rows have none. The worst grade has 50% or 70%.
	for _, worstGradeFraction := range []float64{0.5, 0.7} {
		r := rand.New(rand.NewPCG(1, 2))
		drawIndicator := func(probability float64) float64 { return math.Floor(r.Float64() + probability) }
		var grades []string
		var bankruptcies, guarantors, risks []float64
		for range 600 {
			grade, bankruptcy, guarantor := max(r.IntN(3), 3*int(drawIndicator(worstGradeFraction))), drawIndicator(0.05), drawIndicator(0.03)
			grades, bankruptcies, guarantors = append(grades, "ABCD"[grade:grade+1]), append(bankruptcies, bankruptcy), append(guarantors, guarantor)
			risks = append(risks, 0.6*float64(grade)+2*bankruptcy-3*guarantor+0.1*r.NormFloat64())
		}
		table := data.NewTable(data.Strings("grade", grades), data.Numbers("bankruptcy", bankruptcies), data.Numbers("guarantor", guarantors), data.Numbers("risk", risks))
		m := must(mmp.Fit(t.Context(), table, "risk", &mmp.FitOptions{Epochs: 30}))
		for bankruptcy, expected := range [][]int{{0, 2}, {1, 0, 2}} {
			e := must(m.Explain([]float64{3, float64(bankruptcy), 0}))
			if got := mmp.FindReasons(e.Contributions, 3, mmp.HighIsAdverse); !slices.Equal(got, expected) {
				t.Errorf("grade D in %v of the rows: the contributions %v give the reasons %v, expected %v", worstGradeFraction, e.Contributions, got, expected)
			}
		}
	}
}

func TestInvalidExplainOptionsAreRejected(t *testing.T) {
	for expected, options := range map[string]mmp.ExplainOptions{
		`one of ["good" "bad"], got "poor"`: {Class: "poor"},
		"none of the model's columns":       {Reference: data.NewTable(data.Numbers("debts", []float64{1}))},
		"at least 1 row":                    {Reference: loanTable(nil, nil)},
		`"much"`:                            {Reference: data.NewTable(data.Strings("debt", []string{"much"}))},
	} {
		if _, err := loanModel().NewExplainer(&options); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v, expected one with %q", err, expected)
		}
	}
}

func TestOrderedCategoryIsComparedWithItsMeanRank(t *testing.T) {
	// The worst grade is the most frequent, and is not the last in alphabetical order.
	order, r := []string{"prime", "standard", "poor"}, rand.New(rand.NewPCG(1, 2))
	var grades []string
	var noises, risks []float64
	for range 600 {
		rank := min(r.IntN(6), 2)
		grades, noises, risks = append(grades, order[rank]), append(noises, r.Float64()), append(risks, float64(rank)+0.1*r.NormFloat64())
	}
	table := data.NewTable(data.Strings("grade", grades), data.Numbers("noise", noises), data.Numbers("risk", risks))
	m := must(mmp.Fit(t.Context(), table, "risk", &mmp.FitOptions{Order: map[string][]string{"grade": order}, Increasing: []string{"grade"}, Epochs: 30}))
	fromPrime := must(m.NewExplainer(&mmp.ExplainOptions{Reference: data.NewTable(data.Strings("grade", order[:1]))}))
	for rank, grade := range order {
		row := must(m.Row(map[string]any{"grade": grade, "noise": 0.3}))
		byDefault, againstPrime := must(m.Explain(row)).Contributions[0], must(fromPrime.Explain(row)).Contributions[0]
		if math.Abs(byDefault-(float64(rank)-1.5)) > 0.2 || math.Abs(againstPrime-float64(rank)) > 0.2 {
			t.Errorf("%s contributes %v, and %v against prime", grade, byDefault, againstPrime)
		}
	}
}

func TestAdverseMediansAreListed(t *testing.T) {
	m := loanModel()
	m.Schema.Fields[1].Typical = 0 // most applicants have no income
	for _, c := range []struct {
		options  mmp.ExplainOptions
		adverse  mmp.Direction
		expected []int
	}{
		{mmp.ExplainOptions{}, mmp.HighIsAdverse, []int{1}},
		{mmp.ExplainOptions{}, mmp.LowIsAdverse, nil},
		{mmp.ExplainOptions{Class: "good"}, mmp.LowIsAdverse, []int{1}},
		{mmp.ExplainOptions{Class: "bad"}, mmp.HighIsAdverse, []int{1}},
		{mmp.ExplainOptions{Reference: loanTable([]float64{0}, []float64{0})}, mmp.HighIsAdverse, nil},
	} {
		if got := must(m.NewExplainer(&c.options)).ListAdverseMedians(c.adverse); !slices.Equal(got, c.expected) {
			t.Errorf("%+v: got fields %v", c, got)
		}
	}
}

func TestExplanationsOfFormat1AddUp(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/version1/*.mmp")) {
		m := must(mmp.Load(path))
		row := make([]float64, len(m.Schema.Fields))
		for i, f := range m.Schema.Fields {
			row[i] = f.Max // of a category, the code 0
		}
		e := must(m.Explain(row))
		if sum := floats.Sum(e.Contributions); !(math.Abs(sum-(e.Score-e.Base)) <= 1e-5*(1+math.Abs(e.Score)+math.Abs(e.Base))) {
			t.Errorf("%s: the contributions add up to %v, expected %v", path, sum, e.Score-e.Base)
		}
	}
}
