package search

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// newRegressionSet returns rows of two normal inputs, whose target is computed from their encoded values.
func newRegressionSet(t *testing.T, rowCount int, computeTarget func(row []float64) float64) *Set {
	set := newRandomSet(t, rowCount, 2, 0, getFirstValue)
	set.Classes = 0
	encoded := make([]float32, set.Schema.Width())
	for row := range set.Targets {
		set.Rows.Encode(encoded, row)
		set.Targets[row] = computeTarget([]float64{float64(encoded[0]), float64(encoded[1])})
	}
	return set
}

// newRegressionSearch returns a search on 100 rows whose target is their first input.
func newRegressionSearch(t *testing.T, o *Options) *search {
	o.Threads = 1
	return newTestSearch(t, newRegressionSet(t, 100, getFirstValue), o)
}

// newBiasedTrials returns, for each bias, a trial whose scores are the targets plus that
// bias. Its recipe has hidden units, and its Name is the bias.
func newBiasedTrials(s *search, biases ...float32) (trials []*trial) {
	v := newValidator(s.dataset, s.dataset.rows)
	for _, bias := range biases {
		scores := shiftScores(v.targets.ColumnMajor(), []float64{float64(bias)})
		trials = append(trials, &trial{
			recipe: train.Recipe{Name: fmt.Sprint(bias), Segments: 1, Layers: formatTypeILayers(4)}, validator: v,
			scores: scores, worstScores: scores, selectionLoss: v.computeSelectionLoss(scores),
		})
	}
	return trials
}

func formatNames(trials []*trial) string {
	var names []string
	for _, t := range trials {
		names = append(names, t.recipe.Name)
	}
	return fmt.Sprint(names)
}

func newSmallRecipe(rate float32) train.Recipe {
	return train.Recipe{Segments: 1, Layers: formatTypeILayers(4), Linear: train.Pow2, Steps: 100, Batch: 32, Rate: rate}
}

func TestExtendEnsembleIsGreedyWithReplacement(t *testing.T) {
	s := newRegressionSearch(t, &Options{})
	// The sum of the biases goes 1, 2, −1.2, −0.2. Repeats are adjacent in the result.
	for size, expected := range map[int]string{1: "[1]", 2: "[1 1]", 4: "[1 1 1 -3.2]"} {
		if actual := formatNames(s.extendEnsemble(nil, newBiasedTrials(s, 3, -3.2, 1, 9), size, 0)); actual != expected {
			t.Errorf("size %d: %s, expected %s", size, actual, expected)
		}
	}
}

func TestSuccessiveHalvingKeepsTheBetterHalfAndTheEnsemble(t *testing.T) {
	s := newRegressionSearch(t, &Options{})
	for size, expected := range map[int]string{1: "[1 1.1 1.2]", 2: "[1 1.1 1.2 -1.4]"} {
		s.ensembleSize = size
		var names []string
		for _, r := range s.selectSurvivors(newBiasedTrials(s, 1.3, -1.4, 1.2, 5, 1, 1.1)) {
			names = append(names, r.Name)
		}
		if actual := fmt.Sprint(names); actual != expected {
			t.Errorf("ensemble size %d: %s, expected %s", size, actual, expected)
		}
	}
}

func TestSuccessiveHalvingKeepsALinearRecipe(t *testing.T) {
	s := newRegressionSearch(t, &Options{})
	s.ensembleSize = 1
	trials := newBiasedTrials(s, 1, 2, 3, 4)
	trials[3].recipe.Layers = "linear"
	if survivors := s.selectSurvivors(trials); len(survivors) != 3 || survivors[2] != trials[3].recipe {
		t.Errorf("survivors %v, expected the best two and the linear one", survivors)
	}
}

func TestSuccessiveHalvingRunsOnlySurvivorsOnEveryFold(t *testing.T) {
	s := newTestSearch(t, newRandomSet(t, 1500, 2, 0, getFirstValue), &Options{Threads: 1})
	s.ensembleSize = 1
	assertNoError(t, s.runSuccessiveHalving([]train.Recipe{newSmallRecipe(1e-9), newSmallRecipe(0.03), newSmallRecipe(2e-9), newSmallRecipe(0.02)}))
	if len(s.trials) != 2 {
		t.Fatalf("%d trials, expected 2", len(s.trials))
	}
	for _, survivor := range s.trials {
		if survivor.recipe.Rate < 0.01 || len(survivor.jobs) != len(s.folds) {
			t.Errorf("rate %v ran on %d folds", survivor.recipe.Rate, len(survivor.jobs))
		}
	}
}

func TestFinalRunFallsBackToItsTrialIfItIsWorse(t *testing.T) {
	for finalRate, expectsFallback := range map[float32]bool{0.03: false, 1e-9: true} {
		s := newRegressionSearch(t, &Options{})
		s.ensembleSize = 1
		assertNoError(t, s.recordTrials([]train.Recipe{newSmallRecipe(0.03)}, 0))
		s.trials[0].recipe.Rate, s.trials[0].recipe.Steps = finalRate, 400
		members, err := s.trainFinalEnsemble(s.trials)
		assertNoError(t, err)
		if isFallback := members[0] == s.trials[0].jobs[0].Network; isFallback != expectsFallback || (len(s.report.Warnings) > 0) != expectsFallback {
			t.Errorf("final rate %v: fallback %v, warnings %q", finalRate, isFallback, s.report.Warnings)
		}
		if e := s.report.Estimate; e.Value > e.Baseline/4 || s.report.Plan.Recipes[0].Rate != 0.03 {
			t.Errorf("final rate %v: estimate %+v of the plan %+v", finalRate, e, s.report.Plan)
		}
	}
}

func TestScaleWidthsKeepsMultiplesOfTheGroups(t *testing.T) {
	for _, c := range []struct {
		layers   string
		factor   float64
		expected string
	}{
		{"linear:32,max/2,linear", 1, "linear:32,max/2,linear"},
		{"linear:32,min/2,max/3,linear", 0.5, "linear:12,min/2,max/3,linear"},
		{"linear:32,min/2,max/3,linear", 0.001, "linear:6,min/2,max/3,linear"},
		{"linear:8,max/2,linear:8,max/2,linear", 1.2, "linear:8,max/2,linear:10,max/2,linear"}, // later layers round up first
		{"linear,min:10,max", 2, "linear,min:20,max"},
	} {
		if actual := scaleWidths(train.Recipe{Layers: c.layers}, c.factor).Layers; actual != c.expected {
			t.Errorf("%s × %v: %s, expected %s", c.layers, c.factor, actual, c.expected)
		}
	}
}

func TestRunMeetsTheBudgetOfItsCostFunction(t *testing.T) {
	set := newRandomSet(t, 60, 2, 0, getFirstValue)
	const unitCost, budget = 1000, 60_000
	measureCost := func(net *nn.Network, _ int, _ chip.Budget) (Cost, error) {
		return Cost{Bytes: unitCost * net.Count().Weights}, nil
	}
	result, err := Run(t.Context(), set, nil, Options{MaxBytes: budget, Epochs: 2, MeasureCost: measureCost})
	assertNoError(t, err)
	if cost := unitCost * result.Network.Count().Weights; cost > budget || cost < budget/2 {
		t.Errorf("cost %d, expected from %d to %d", cost, budget/2, budget)
	}
	if _, err := Run(t.Context(), set, nil, Options{MaxBytes: unitCost, Epochs: 2, MeasureCost: measureCost}); err == nil || !strings.Contains(err.Error(), "must be at least") {
		t.Errorf("error %v for a budget of one weight", err)
	}
}
