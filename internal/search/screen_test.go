package search

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/preprocess"
	"github.com/mmp/mmp/train"
)

// newRandomSet returns two classes that the sign of computeScore decides. The
// first categoricalCount columns have 64 categories each, and the rest are normal.
func newRandomSet(t *testing.T, rowCount, columnCount, categoricalCount int, computeScore func(row []float64) float64) *Set {
	rng, rows, targets := rand.New(rand.NewPCG(3, 4)), make([][]float64, rowCount), make([]float64, rowCount)
	names := make([]string, columnCount)
	for j := range names {
		names[j] = fmt.Sprint("x", j)
	}
	for i := range rows {
		rows[i] = make([]float64, columnCount)
		for j := range rows[i] {
			if rows[i][j] = rng.NormFloat64(); j < categoricalCount {
				rows[i][j] = float64(rng.IntN(64))
			}
		}
		if computeScore(rows[i]) > 0 {
			targets[i] = 1
		}
	}
	table := data.FromRows(names, rows)
	schema, _, err := data.Infer(table, data.InferOptions{Categorical: names[:categoricalCount]})
	assertNoError(t, err)
	bound, err := schema.Bind(table)
	assertNoError(t, err)
	return &Set{Schema: schema, Rows: bound, Classes: 2, Names: []string{"y"}, Targets: targets}
}

func assertNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newTestSearch returns a search that has its folds.
func newTestSearch(t *testing.T, set *Set, o *Options) *search {
	d, err := newDataset(set, nil, o)
	assertNoError(t, err)
	assertNoError(t, d.setConstraints(&o.Guarantees))
	c, err := openCheckpoint(d, o)
	assertNoError(t, err)
	s := &search{ctx: t.Context(), dataset: d, options: o, checkpoint: c, successors: map[train.Recipe]series{}}
	s.folds, err = d.splitRandomly(5, 5, 0)
	assertNoError(t, err)
	return s
}

func getFirstValue(row []float64) float64 { return row[0] }

func TestScreeningRanksNarrowFieldsThenTheInformativeField(t *testing.T) {
	set := newRandomSet(t, 600, 32, 30, func(row []float64) float64 { return math.Mod(row[7], 2) })
	d := newTestSearch(t, set, &Options{}).dataset
	inputs := preprocess.ListInputs(d.Schema)
	for rank, j := range d.rankInputs(d.rows)[:60] {
		if field := inputs[j].Field; rank < 2 && field < 30 || rank >= 2 && field != 7 {
			t.Fatalf("rank %d is an input of field %d", rank, field)
		}
	}
}

func TestScreeningDoesNotBiasTheEstimate(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	set := newRandomSet(t, 100, 2000, 0, func([]float64) float64 { return rng.NormFloat64() })
	recipe := train.Recipe{Screen: 64, Segments: 1, Layers: formatTypeILayers(8), Steps: 100, Batch: 32, Rate: 0.03}
	result, err := Run(t.Context(), set, nil, Options{Plan: &train.Plan{Recipes: []train.Recipe{recipe}}})
	assertNoError(t, err)
	if result.Report.Estimate.Error < 0.33 {
		t.Errorf("estimated error %v on random labels, expected about 0.5", result.Report.Estimate.Error)
	}
}

func TestScreenedNetworkMatchesItsTrainer(t *testing.T) {
	d := newTestSearch(t, newRandomSet(t, 80, 700, 0, func(row []float64) float64 { return row[650] }), &Options{}).dataset
	for _, screen := range []int{4, maxNarrowScreen + 1} { // with and without cached rows
		r := train.Recipe{Screen: screen, Segments: 4, Layers: formatTypeILayers(4), Linear: train.Pow2, Steps: 1, Batch: 16, Rate: 0.03}
		trainer, err := newRecipeTrainer(d, &r, d.rows[:60], 1, 1)
		assertNoError(t, err)
		net, expected := trainer.copyNetwork(), trainer.computeScores(d.rows)
		if first := net.Flatten()[0].Index[0]; first != 650 {
			t.Errorf("screen %d: the first input is %d, expected 650", screen, first)
		}
		for i, row := range slices.Collect(d.encodeRows(d.rows)) {
			if actual := net.Apply(row)[0]; math.Abs(float64(actual-expected[i])) > 1e-4 {
				t.Fatalf("screen %d, row %d: score %v, expected %v", screen, i, actual, expected[i])
			}
		}
	}
}

func TestWideTablesHaveBoundedCost(t *testing.T) {
	for _, c := range []struct {
		rowCount, columnCount, categoricalCount int
		maxCost                                 float64
	}{{6, 30000, 0, 1e9}, {200, 5000, 0, 5e9}, {1000, 400, 400, 5e9}} {
		s := newTestSearch(t, newRandomSet(t, c.rowCount, c.columnCount, c.categoricalCount, getFirstValue), &Options{Threads: 1})
		recipes, err := s.listRecipes()
		assertNoError(t, err)
		cost := 0.0
		for _, r := range recipes {
			cost += float64(len(s.folds)) * s.estimateCost(s.limitTrialJob(job{recipe: r}))
		}
		if cost > c.maxCost {
			t.Errorf("%+v: the trials cost %.3g", c, cost)
		}
	}
}
