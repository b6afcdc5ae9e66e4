package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

// newTestDataset returns 300 rows of four related numbers, in three classes.
func newTestDataset(t *testing.T) *dataset {
	r, rows, targets := rand.New(rand.NewPCG(1, 2)), make([][]float64, 300), make([]float64, 300)
	for i := range rows {
		x := r.NormFloat64()
		rows[i], targets[i] = []float64{x, x + r.Float64(), r.NormFloat64(), r.ExpFloat64()}, float64(int(2*math.Abs(x))%3)
	}
	table := data.FromRows(nil, rows)
	schema, _, err := data.Infer(table, data.InferOptions{})
	if err != nil {
		t.Fatal(err)
	}
	bound, err := schema.Bind(table)
	if err != nil {
		t.Fatal(err)
	}
	d, err := newDataset(&Set{Schema: schema, Rows: bound, Classes: 3, Names: []string{"y"}, Targets: targets}, nil, &Options{})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// trainDefaultRecipes returns a trainer for each default recipe, after 10 steps.
func trainDefaultRecipes(t *testing.T, d *dataset, o *Options) (trainers []*recipeTrainer) {
	for _, r := range d.convertToForm(slices.Concat(d.buildTableSeries()...), o) {
		assertNoError(t, d.applyOptions(&r, o))
		trainer, err := newRecipeTrainer(d, &r, d.rows, 1, 1)
		for err == nil && trainer.Steps < 10 {
			_, err = trainer.step(0.5)
		}
		if err != nil {
			t.Fatal(err)
		}
		trainers = append(trainers, trainer)
	}
	return trainers
}

func TestAStepAllocatesNothing(t *testing.T) {
	for _, o := range []*Options{{}, {Form: nn.TypeII}, {Robust: verify.Eps{Share: 0.01}}, {Form: nn.TypeII, Robust: verify.Eps{Share: 0.01}}} {
		d := newTestDataset(t)
		if err := d.setConstraints(&o.Guarantees); err != nil {
			t.Fatal(err)
		}
		for _, trainer := range trainDefaultRecipes(t, d, o) {
			if n := testing.AllocsPerRun(10, func() { trainer.step(0.5) }); n > 0 {
				t.Errorf("%s, %s: %v allocations", trainer.recipe, trainer.recipe.Layers, n)
			}
		}
	}
}

func TestEnsembleIsTheMeanOfItsTrainers(t *testing.T) {
	d := newTestDataset(t)
	trainers, rows := trainDefaultRecipes(t, d, &Options{}), d.rows[:20]
	expected := make([]float32, d.outputCount*len(rows))
	var members []*nn.Network
	for _, trainer := range trainers {
		members = append(members, trainer.copyNetwork())
		for i, score := range trainer.computeScores(rows) {
			expected[i] += score / float32(len(trainers))
		}
	}
	merged, r := nn.Chain(&nn.Ensemble{Members: members}).Expand(), 0
	for row := range d.encodeRows(rows) {
		for k, actual := range merged.Apply(row) {
			if expected := expected[k*len(rows)+r]; math.Abs(float64(actual-expected)) > 1e-4 {
				t.Errorf("row %d, score %d: %v, expected %v", r, k, actual, expected)
			}
		}
		r++
	}
}

func TestAModelOverItsBudgetShrinksUntilItFits(t *testing.T) {
	d := newTestDataset(t)
	for _, layers := range []string{formatTypeILayers(16, 16), formatTypeILayers(1)} { // the second can only lose columns
		j := &job{recipe: train.Recipe{Segments: 32, Layers: layers, Linear: train.Pow2, Steps: 30, Batch: 32, Rate: 0.02}, fold: fold{train: d.rows}}
		o := &Options{Threads: 1, MaxBytes: 1, MeasureCost: countWeights}
		c, _ := openCheckpoint(d, o)
		s := &search{ctx: t.Context(), dataset: d, options: o, checkpoint: c}
		if err := s.runStage("", []*job{j}, 0); err != nil {
			t.Fatal(err)
		}
		o.MaxBytes = j.cost.Bytes * 2 / 3
		j.usage = o.computeUsage(j.cost)
		if err := s.shrinkToFit(j); err != nil || j.cost.Bytes > o.MaxBytes {
			t.Errorf("%s: %d bytes for a budget of %d; %v", layers, j.cost.Bytes, o.MaxBytes, err)
		}
	}
}

// countWeights is a cost function that, like a program's size, leaves out what no output reads.
func countWeights(n *nn.Network, _ int, _ chip.Budget) (Cost, error) {
	return Cost{Bytes: n.Simplify().Count().Weights}, nil
}
