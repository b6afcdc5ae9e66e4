package mmp_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

// newPlaneTable returns uniform points a, b of a square, a column of noise, and y = target(a, b).
func newPlaneTable(seed uint64, n int, target func(a, b float64) float64) *data.Table {
	r, rows := rand.New(rand.NewPCG(seed, 0)), make([][]float64, n)
	for i := range rows {
		a, b := 4*r.Float64()-2, 4*r.Float64()-2
		rows[i] = []float64{a, b, r.NormFloat64(), target(a, b)}
	}
	return data.FromRows([]string{"a", "b", "noise", "y"}, rows)
}

func computeRingClass(a, b float64) float64  { return min(math.Floor(math.Hypot(a, b)), 2) }
func computeHillHeight(a, b float64) float64 { return 1000 + 100*(math.Sin(2*a)+math.Abs(b)) }

// measureError returns the error rate, or 1 − R².
func measureError(m *mmp.Model, t *data.Table) float64 {
	e := must(m.Evaluate(t))
	if m.IsRegression() {
		return 1 - e.R2
	}
	return 1 - e.Accuracy
}

func TestEveryFormLearnsWithoutMultiplying(t *testing.T) {
	for _, o := range []train.Options{
		{Form: nn.TypeI}, {Form: nn.TypeII}, {Form: nn.TypeIII}, {Form: nn.General},
		{Form: nn.TypeII, Linear: train.Signs}, {Form: nn.TypeII, Normalize: new(true)}, {Form: nn.TypeI, Linear: train.Ternary},
	} {
		for name, target := range map[string]func(a, b float64) float64{"rings": computeRingClass, "hills": computeHillHeight} {
			t.Run(fmt.Sprint(o.Form, o.Linear, o.Normalize != nil, name), func(t *testing.T) {
				t.Parallel()
				m := must(mmp.Fit(t.Context(), newPlaneTable(1, 400, target), "y", &mmp.FitOptions{Options: o, Ignore: []string{"noise"}, Valid: newPlaneTable(3, 200, target)}))
				test := newPlaneTable(2, 1000, target)
				if e, integer := measureError(m, test), measureError(must(m.Integer()), test); e > 0.12 || math.Abs(integer-e) > 0.01 {
					t.Errorf("the error is %.3f, and %.3f in integers", e, integer)
				}
				if form, n := m.Network.Form(), m.Network.Count().Multiplications; form != o.Form || n > 0 {
					t.Errorf("the network is %s, with %d multiplications", form, n)
				}
			})
		}
	}
}

func TestThreadsAndPlansGiveTheSameModel(t *testing.T) {
	for name, o := range map[string]train.Options{"default": {}, "sized": {MaxBytes: 300}, "type2": {Form: nn.TypeII}} {
		t.Run(name, func(t *testing.T) {
			o.Epochs, o.Seed, o.Threads = 10, 7, 1
			fit := func(o train.Options) *mmp.Model {
				return must(mmp.Fit(t.Context(), newPlaneTable(1, 900, computeRingClass), "y", &mmp.FitOptions{Options: o}))
			}
			first := fit(o)
			if o.Threads = 2; !bytes.Equal(fileOf(fit(o)), fileOf(first)) {
				t.Error("two threads gave another file")
			}
			again := fit(train.Options{Plan: &first.Training.Plan})
			if !reflect.DeepEqual(again.Network, first.Network) || again.Temperature != first.Temperature {
				t.Error("the plan gave another model")
			}
			if o.Seed++; reflect.DeepEqual(fit(o).Network, first.Network) {
				t.Error("the seed has no effect")
			}
		})
	}
}

func TestMaxBytes(t *testing.T) {
	fit := func(budget int) (*mmp.Model, error) {
		return mmp.Fit(t.Context(), newPlaneTable(1, 400, computeHillHeight), "y", &mmp.FitOptions{MaxBytes: budget, Epochs: 60})
	}
	_, err := fit(1)
	minBytes, _ := strconv.Atoi(regexp.MustCompile(`\d*$`).FindString(fmt.Sprint(err)))
	if assertError(t, err, "no model fits in 1 bytes"); minBytes < 2 {
		t.Fatalf("%q names no size", err)
	}
	for _, budget := range []int{minBytes, 50, 100, 333, 1000} {
		m := must(must(fit(budget)).Integer())
		size, e := m.Program().Bytes(), measureError(m, newPlaneTable(2, 500, computeHillHeight))
		if size > budget || budget >= 333 && e > 0.05 || m.Training.Trials[0].Bytes == 0 {
			t.Errorf("a budget of %d gave %d bytes and an error of %.3f, after %v", budget, size, e, m.Training.Trials)
		}
	}
}

func TestTimeLimitAddsTrials(t *testing.T) {
	o := &mmp.FitOptions{Epochs: 2}
	baseCount := len(must(mmp.Fit(t.Context(), newPlaneTable(1, 100, computeRingClass), "y", o)).Training.Trials)
	o.Time = 2 * time.Second
	if timedCount := len(must(mmp.Fit(t.Context(), newPlaneTable(1, 100, computeRingClass), "y", o)).Training.Trials); timedCount <= baseCount {
		t.Errorf("%d trials with time to spare, and %d without", timedCount, baseCount)
	}
}

func TestGroupsAreNotSplitAcrossFolds(t *testing.T) {
	// Each group is ten copies of one point, with a random class, which can only be memorized.
	r, rows := rand.New(rand.NewPCG(1, 1)), [][]float64(nil)
	for group := range 60 {
		row := []float64{r.NormFloat64(), r.NormFloat64(), r.NormFloat64(), float64(r.IntN(2)), float64(group)}
		rows = append(rows, slices.Repeat([][]float64{row}, 10)...)
	}
	table := data.FromRows([]string{"a", "b", "c", "y", "g"}, rows)
	leaky := must(mmp.Fit(t.Context(), table, "y", &mmp.FitOptions{Ignore: []string{"g"}, Split: "random"})).Training.Estimate.Error
	grouped := must(mmp.Fit(t.Context(), table, "y", &mmp.FitOptions{Group: "g"})).Training.Estimate.Error
	if leaky > 0.05 || grouped < 0.25 {
		t.Errorf("the estimate is %.2f with groups and %.2f without", grouped, leaky)
	}
}

func TestWeightsMoveTheOddsAndBalanceDoesNot(t *testing.T) {
	// Whatever x is, one row in five is rare, and weighs four times as much.
	var rows [][]float64
	for i := range 500 {
		rare := float64(i % 5 / 4)
		rows = append(rows, []float64{float64(i / 5 % 4), rare, 1 + 3*rare})
	}
	for expected, o := range map[float64]*mmp.FitOptions{0.2: {Ignore: []string{"w"}}, 0.5: {Weight: "w"}, 0.201: {Ignore: []string{"w"}, Balance: true}} {
		m, score := must(mmp.Fit(t.Context(), data.FromRows([]string{"x", "y", "w"}, rows), "y", o)), []float64{0}
		if err := m.Scores(score, []float64{1}); err != nil {
			t.Fatal(err)
		}
		if actual := m.Probabilities(nil, score)[1]; math.Abs(actual-expected) > 0.05 {
			t.Errorf("the rare class has a probability of %.2f, expected %.1f", actual, expected)
		}
	}
}

func TestMonotoneConstraintOverridesTheData(t *testing.T) {
	for name, o := range map[string]train.Options{
		"default": {}, "sized": {MaxBytes: 400}, "general": {Form: nn.General}, "type2": {Form: nn.TypeII}, "signs": {Linear: train.Signs},
	} {
		t.Run(name, func(t *testing.T) {
			o.Increasing, o.Decreasing, o.Epochs = []string{"a"}, []string{"b"}, 30
			m := must(mmp.Fit(t.Context(), newPlaneTable(1, 300, computeHillHeight), "y", &mmp.FitOptions{Options: o}))
			r := rand.New(rand.NewPCG(2, 2))
			for _, m := range []*mmp.Model{m, must(m.Integer()), m.WithNetwork(m.Network.Simplify())} {
				for range 2000 {
					far := math.Pow(10, 5*r.Float64()-1)
					row := []float64{far * r.NormFloat64(), far * r.NormFloat64(), r.NormFloat64()}
					before := must(m.Predict(row)).Value
					row[0], row[1] = row[0]+far*r.Float64(), row[1]-far*r.Float64()
					if after := must(m.Predict(row)).Value; after < before {
						t.Fatalf("%v fell to %v, at %v", before, after, row)
					}
				}
			}
		})
	}
}

func TestMonotoneNeedNotBeConvex(t *testing.T) {
	stairs := func(a, b float64) float64 { return math.Tanh(4*(a+b)) + math.Tanh(4*(a-1)) }
	m := must(mmp.Fit(t.Context(), newPlaneTable(1, 600, stairs), "y", &mmp.FitOptions{Increasing: []string{"a", "b"}}))
	if e := measureError(m, newPlaneTable(2, 500, stairs)); e > 0.01 {
		t.Errorf("%.3f of the variance is left", e)
	}
}

func TestRobustTrainingCertifiesMore(t *testing.T) {
	eps, test := verify.Eps{Share: 0.07}, newPlaneTable(2, 500, computeRingClass)
	certified := func(o *mmp.FitOptions) (n int) {
		m := must(mmp.Fit(t.Context(), newPlaneTable(1, 500, computeRingClass), "y", o))
		truth := must(m.Target.Values(test))
		for row, c := range must(m.Certify(test, eps)) {
			if c.Certified && float64(c.Prediction.Class) == truth[row] {
				n++
			}
		}
		return n
	}
	standard, robust := certified(nil), certified(&mmp.FitOptions{Robust: eps})
	if robust < standard+30 {
		t.Errorf("of 500 rows, %d are certified, and %d without robust training", robust, standard)
	}
}

func TestDivergenceGivesNoModel(t *testing.T) {
	plan := &train.Plan{Recipes: []train.Recipe{{Segments: 1, Layers: "linear:8,max/2,linear", Linear: train.Float, Steps: 50, Batch: 16, Rate: 1e30}}}
	_, err := mmp.Fit(t.Context(), newPlaneTable(1, 100, computeHillHeight), "y", &mmp.FitOptions{Plan: plan})
	assertError(t, err, "diverged")
}

func TestFitRejectsInvalidOptions(t *testing.T) {
	three := &train.Plan{Recipes: []train.Recipe{{Copies: 3, Segments: 1, Layers: "linear:8,max/2,linear", Steps: 1, Batch: 1, Rate: 1}}}
	for expected, o := range map[string]train.Options{
		`layer "max/3"`:          {Layers: "linear:8,max/3,linear"},
		`layer "relu:8"`:         {Layers: "relu:8,linear"},
		"not of the form type2":  {Layers: "linear:8,max/2,linear", Form: nn.TypeII},
		"power of two":           {Plan: three},
		"no integer program":     {MaxBytes: 100, Linear: train.Float},
		"recipe.embed must be 0": {Plan: &train.Plan{Recipes: []train.Recipe{{Segments: 4, Embed: 2, Layers: "linear,min:8,max", Linear: train.Signs, Steps: 1, Batch: 1, Rate: 1}}}},
		"3 classes have no":      {Increasing: []string{"a"}},
	} {
		_, err := mmp.Fit(t.Context(), newPlaneTable(1, 100, computeRingClass), "y", &mmp.FitOptions{Options: o})
		if _, usage := errors.AsType[*train.OptionError](err); !usage || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected an option error with %q", err, expected)
		}
	}
}

func TestExplanationsAddUpThroughSteepSegments(t *testing.T) {
	// A third of the values of a lie within 1e-7 of each other.
	r, rows := rand.New(rand.NewPCG(3, 3)), make([][]float64, 600)
	for i := range rows {
		a, b := r.NormFloat64()*[]float64{1, 1, 1e-7}[i%3], r.NormFloat64()
		rows[i] = []float64{a, b, computeHillHeight(a, b)}
	}
	plan := &train.Plan{Recipes: []train.Recipe{{Copies: 2, Segments: 32, Embed: 2, Layers: "linear:32,max/2,linear:32,max/2,linear", Steps: 200, Batch: 64, Rate: 0.02}}}
	m := must(mmp.Fit(t.Context(), data.FromRows([]string{"a", "b", "y"}, rows), "y", &mmp.FitOptions{Plan: plan}))
	for _, row := range rows[:100] {
		e := must(m.Explain(row[:2]))
		if sum := e.Contributions[0] + e.Contributions[1]; math.Abs(sum-(e.Score-e.Base)) > 1e-5*math.Abs(e.Score) {
			t.Errorf("%v: contributions add up to %v, not %v", row, sum, e.Score-e.Base)
		}
	}
}

func TestIntegerProgramMatchesAWhitenedSpectrum(t *testing.T) {
	// The target is in a wave that is 2,000 times fainter than what all columns share.
	r, rows := rand.New(rand.NewPCG(4, 4)), make([][]float64, 200)
	for i := range rows {
		level, y := r.NormFloat64(), r.NormFloat64()
		rows[i] = []float64{y}
		for j := range 100 {
			rows[i] = append(rows[i], 3+level+y*math.Sin(float64(j)/20)/2000)
		}
	}
	table := data.FromRows(nil, rows)
	plan := &train.Plan{Recipes: []train.Recipe{{Segments: 1, Whiten: 4, Layers: "linear:16,max/2,linear", Steps: 300, Batch: 64, Rate: 0.02}}}
	m := must(mmp.Fit(t.Context(), table, "x0", &mmp.FitOptions{Plan: plan}))
	floats, integers, bias := must(m.PredictTable(table)), must(must(m.Integer()).PredictTable(table)), 0.0
	for row, p := range floats.All() {
		bias += (integers.At(row).Value - p.Value) / float64(len(rows))
	}
	if e := measureError(m, table); e > 0.01 || math.Abs(bias) > 0.004 {
		t.Errorf("%.4f of the variance is left, and integers are off by %.4f on average", e, bias)
	}
}
