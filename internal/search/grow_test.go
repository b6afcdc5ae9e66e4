package search

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/mmp/mmp/train"
)

func TestGrowRecipesContinuesOnlyWhileItGains(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for name, c := range map[string]struct {
		computeTarget      func(row []float64) float64
		expectedTrialCount int
	}{
		"clean": {func(row []float64) float64 { return math.Sin(2*row[0]) * row[1] }, 3},
		"noise": {func([]float64) float64 { return random.NormFloat64() }, 2},
	} {
		s := newTestSearch(t, newRegressionSet(t, 1000, c.computeTarget), &Options{Threads: 1})
		s.ensembleSize, s.baseRecipes = 1, map[train.Recipe]train.Recipe{}
		var recipes series
		for index, width := range []int{2, 6, 24} {
			r := newSmallRecipe(0.03)
			r.Layers, r.Steps = formatTypeILayers(width, width), 200<<index
			recipes = append(recipes, r)
		}
		s.successors[recipes[0]] = recipes[1:]
		assertNoError(t, s.recordTrials(recipes[:1], 0))
		assertNoError(t, s.growRecipes())
		if len(s.trials) != c.expectedTrialCount {
			t.Errorf("%s: trials %+v, expected %d", name, s.report.Trials, c.expectedTrialCount)
		}
	}
}
