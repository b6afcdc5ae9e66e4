package mmp_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

// grades is in neither alphabetical nor numeric order.
var grades = []string{"top", "10", "2", "mid", "absent", "low", "worst"}

// newGradeTable returns rows whose y rises along grades but for a dip at "mid". No row has
// "absent" or "worst", and some have no grade.
func newGradeTable(seed uint64) *data.Table {
	const rowCount = 150
	random := rand.New(rand.NewPCG(seed, 1))
	texts, effects := []string{"top", "10", "2", "mid", "low", ""}, []float64{0, 1, 3, -2, 5, 9}
	grade, x, y := make([]string, rowCount), make([]float64, rowCount), make([]float64, rowCount)
	for row := range rowCount {
		k := random.IntN(len(texts))
		grade[row], x[row] = texts[k], random.NormFloat64()
		y[row] = effects[k]*(1+0.3*x[row]) + math.Abs(x[row])
	}
	return data.NewTable(data.Strings("grade", grade), data.Numbers("x", x), data.Numbers("y", y))
}

func newGradeOptions(options train.Options) *mmp.FitOptions {
	if options.Plan == nil {
		options.Plan = &train.Plan{Recipes: []train.Recipe{{Segments: 8, Layers: "linear:12,max/2,linear", Steps: 150, Batch: 32, Rate: 0.03}}}
	}
	return &mmp.FitOptions{Order: map[string][]string{"grade": grades}, Options: options}
}

func fitGrades(t *testing.T, seed uint64, options *mmp.FitOptions) *mmp.Model {
	t.Helper()
	m, err := mmp.Fit(t.Context(), newGradeTable(seed), "y", options)
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	if _, err := m.WriteTo(&file); err != nil {
		t.Fatal(err)
	}
	if m, err = mmp.Read(&file); err != nil {
		t.Fatal(err)
	}
	return m
}

// predictGrades returns the prediction for each of texts at one value of x.
func predictGrades(t *testing.T, m *mmp.Model, x float64, texts ...string) (values []float64) {
	t.Helper()
	predictions, err := m.PredictTable(data.NewTable(data.Strings("grade", texts), data.Numbers("x", slices.Repeat([]float64{x}, len(texts)))))
	if err != nil {
		t.Fatal(err)
	}
	for row := range texts {
		values = append(values, predictions.At(row).Value)
	}
	return values
}

func TestOrderedColumnIsMonotoneDespiteADip(t *testing.T) {
	free := fitGrades(t, 1, newGradeOptions(train.Options{}))
	if values := predictGrades(t, free, 0, grades...); values[3] > values[2]-2 || free.Trends()[0] != verify.Unknown {
		t.Fatalf("without a constraint the predictions are %v and the trend is %v, expected a dip", values, free.Trends()[0])
	}

	increasing := train.Guarantees{Increasing: []string{"grade"}}
	base := fitGrades(t, 2, newGradeOptions(train.Options{Guarantees: increasing}))
	simplified, _, err := base.Simplify(mmp.SimplifyOptions{On: newGradeTable(2)})
	if err != nil {
		t.Fatal(err)
	}
	for name, m := range map[string]*mmp.Model{
		"base":       base,
		"simplified": simplified,
		"recipe":     fitGrades(t, 3, &mmp.FitOptions{Plan: &base.Training.Plan}),
		"from":       fitGrades(t, 4, &mmp.FitOptions{From: base, Epochs: 10, Order: map[string][]string{"grade": grades}}),
		"max bytes":  fitGrades(t, 6, &mmp.FitOptions{Order: map[string][]string{"grade": grades}, Guarantees: increasing, Epochs: 10, MaxBytes: 100}),
		"chip":       fitGrades(t, 7, newGradeOptions(train.Options{Guarantees: increasing, Chip: "avr", ActivationBits: 8})),
	} {
		t.Run(name, func(t *testing.T) {
			if trend := m.Trends()[0]; trend != verify.Increasing {
				t.Errorf("the trend is %v, expected increasing", trend)
			}
			if in := must(m.Integer()).Program().Inputs[0]; in.Exponent != 0 || in.Offset != 0 {
				t.Errorf("the program's input is %+v, expected the unscaled rank", in)
			}
			bothArithmetics(t, m, func(t *testing.T, m *mmp.Model) {
				random := rand.New(rand.NewPCG(1, 1))
				for i := range 100 {
					x := math.Ldexp(random.NormFloat64(), i%10)
					if values := predictGrades(t, m, x, grades...); !slices.IsSorted(values) {
						t.Fatalf("at x = %v the predictions are %v", x, values)
					}
				}
				if values := predictGrades(t, m, 0, "top", "low"); values[1] < values[0]+1 {
					t.Errorf("the predictions for top and low are %v, expected a rise", values)
				}
			})
		})
	}
}

func TestUnknownOrderedCategoryCountsAsMissing(t *testing.T) {
	bothArithmetics(t, fitGrades(t, 1, newGradeOptions(train.Options{})), func(t *testing.T, m *mmp.Model) {
		values := predictGrades(t, m, 0, "", "new", "NA", "10", "10.0")
		if values[0] < 7 || values[1] != values[0] || values[2] != values[0] || values[4] != values[3] {
			t.Errorf("the predictions are %v, expected 3 equal ones near 9, and 2 more equal ones", values)
		}
		for i, grade := range []any{nil, "new", "NA", "10", 10} {
			prediction, err := m.PredictRecord(map[string]any{"grade": grade, "x": 0})
			if err != nil || prediction.Value != values[i] {
				t.Errorf("the record with grade %v gives %v, %v; expected %v", grade, prediction.Value, err, values[i])
			}
		}
		if _, err := m.Certify(newGradeTable(1), verify.Eps{Amounts: map[string]float64{"grade": 1}}); err == nil {
			t.Error("an ordered column was perturbed")
		}
	})
}

func TestInvalidOrdersAreRejected(t *testing.T) {
	type orders = map[string][]string
	ordered := fitGrades(t, 1, newGradeOptions(train.Options{Epochs: 1}))
	for expected, options := range map[string]*mmp.FitOptions{
		`"top" is not among its ordered categories`: {Order: orders{"grade": grades[1:]}},
		"2 to 256 categories, got 1":                {Order: orders{"grade": {"top"}}},
		`"top" occurs twice`:                        {Order: orders{"grade": {"top", "top"}}},
		"a category is empty":                       {Order: orders{"grade": {"top", ""}}},
		`no column "rank"`:                          {Order: orders{"rank": grades}},
		"it is the target":                          {Order: orders{"y": grades}},
		"FitOptions.Order and FitOptions.Numeric":   {Order: orders{"x": grades}, Numeric: []string{"x"}},
		"lowest to highest in FitOptions.Order":     {Increasing: []string{"grade"}},
		"does not have that order":                  {Order: orders{"grade": grades[:6]}, From: ordered},
		"unset FitOptions.Order":                    {Order: orders{"grade": grades}, Window: 4},
	} {
		if _, err := mmp.Fit(t.Context(), newGradeTable(1), "y", options); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}
