package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/train"
)

type formsCmd struct{ dataDirectory }

// formLayers have about as many weights as each other on a table, before pruning.
var formLayers = []struct {
	table               string
	epochs, weightCount int
	layers              []string
}{
	{"letter", 100, 11000, []string{
		"linear:160,min/2,max/2,linear:148,min/2,max/2,linear", "linear:118,max/2,linear:118,max/2,linear",
		"linear:64,min:110,max", "linear:64,min:72,max:54,linear", "linear:464,min/2,max/2,linear",
	}},
	{"mnist", 9, 110000, []string{
		"linear:132,min/2,max/2,linear:132,min/2,max/2,linear", "linear:128,max/2,linear:128,max/2,linear",
		"linear:112,min:180,max", "linear:112,min:128,max:56,linear", "linear:140,min/2,max/2,linear",
	}},
}

func (c *formsCmd) Run() error {
	printHeader("data", "form", "layers", "training error", "test error", "multiplications", "additions", "shifts", "comparisons")
	for _, f := range formLayers {
		t := c.readDataset(f.table)
		for _, layers := range f.layers {
			m := t.fitModel(mmp.FitOptions{Layers: layers, Segments: 1, Epochs: f.epochs}, 1)
			n := m.Network.Count()
			fmt.Printf("| %s | %s | `%s` | %.2f%% | %.2f%% | %d | %d | %d | %d |\n", t.name, m.Network.Form(), layers,
				computeError(m, t.train), computeError(m, t.test), n.Multiplications, n.Additions, n.Shifts, n.Comparisons)
		}
		for depth := 1; depth <= 2; depth++ {
			r := runBaseline("train_relu", c.Dir, t.name, t.target, f.weightCount, depth, f.epochs)
			fmt.Printf("| %s | ReLU | %d × %.0f hidden units | %.2f%% | %.2f%% | %.0f | %.0[6]f | 0 | %.0f |\n", t.name, depth, r[2], r[0], r[1], r[3], r[2]*float64(depth))
		}
	}
	return nil
}

// sampleWave returns n points of sin(2x) + x/3, from x = −3 to 3.
func sampleWave(n int) *data.Table {
	rows := make([][]float64, n)
	for i := range rows {
		x := 6*(float64(i)+0.5)/float64(n) - 3
		rows[i] = []float64{x, math.Sin(2*x) + x/3}
	}
	return data.FromRows([]string{"x", "y"}, rows)
}

func createWaveDataset() dataset {
	return dataset{"a curve", "y", "regress", sampleWave(256), sampleWave(999)}
}

type normalizationCmd struct{ dataDirectory }

func (c *normalizationCmd) Run() error {
	const seedCount = 5
	printHeader("data", "training", "steps to target loss", "test error", "selected weights")
	for _, s := range []struct {
		dataset
		recipe train.Recipe
	}{
		{createWaveDataset(), train.Recipe{Layers: "linear:8,min:16,max", Steps: 2000, Rate: 0.02}},
		{c.readDataset("concrete"), train.Recipe{Layers: "linear:32,min:64,max", Steps: 2000, Rate: 0.02}},
		{c.readDataset("letter"), train.Recipe{Layers: "linear:64,min:256,max", Steps: 5000, Rate: 0.02}},
		{c.readDataset("mnist"), train.Recipe{Layers: "linear:128,min:128,max", Steps: 2000, Rate: 0.003}},
	} {
		r, targetLoss := s.recipe, 0.0
		r.Segments, r.Batch, r.Linear = 1, 128, train.Float
		soft := train.Tropical{Samples: true, Soften: 0.3, Rate: 0.03 / r.Rate, Sharpen: 4}
		for i, name := range []string{"plain", "plain, normalized", "annealed", "annealed, normalized"} {
			r.Tropical = []train.Tropical{{}, soft}[i/2]
			var models []*mmp.Model
			for seed := range seedCount {
				models = append(models, s.fitModel(mmp.FitOptions{Plan: &train.Plan{Recipes: []train.Recipe{r}}, Valid: s.test, Normalize: new(i%2 == 1)}, seed+1))
			}
			for _, m := range models {
				if curve := m.Training.Curve; i == 0 { // the loss that every plain run reaches
					targetLoss = max(targetLoss, curve[len(curve)-1].HeldOut)
				}
			}
			var steps []float64
			var testError, selectedFraction float64
			for _, m := range models {
				steps = append(steps, countStepsToLoss(targetLoss, m.Training.Curve, r.Steps))
				testError, selectedFraction = testError+computeError(m, s.test)/seedCount, selectedFraction+computeSelectedFraction(m, s.train)/seedCount
			}
			slices.Sort(steps)
			fmt.Printf("| %s | %s | %.0f | %.3g | %.1f%% |\n", s.name, name, steps[seedCount/2], testError, 100*selectedFraction)
		}
	}
	return nil
}

// countStepsToLoss returns the step at which the held-out loss first fell to targetLoss, or +∞.
func countStepsToLoss(targetLoss float64, curve []train.Point, steps int) float64 {
	index := slices.IndexFunc(curve, func(p train.Point) bool { return p.HeldOut <= targetLoss })
	if index < 0 {
		return math.Inf(1)
	}
	return float64(steps * (index + 1) / len(curve))
}

// computeSelectedFraction returns the fraction of min and max weights that are selected on any of the first rows of t.
func computeSelectedFraction(m *mmp.Model, t *data.Table) float64 {
	rows, selectedCount, weightCount := must(m.Schema.Bind(t)), 0, 0
	selectionCounts := m.Network.CountSelections(func(yield func([]float32) bool) {
		encoded := make([]float32, m.Schema.Width())
		for row := range min(rows.Len(), 2000) {
			if rows.Encode(encoded, row); !yield(encoded) {
				return
			}
		}
	})
	for _, layer := range selectionCounts {
		weightCount += len(layer)
		selectedCount += len(slices.DeleteFunc(layer, func(n int) bool { return n == 0 }))
	}
	return float64(selectedCount) / float64(weightCount)
}
