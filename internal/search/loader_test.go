package search

import (
	"math/rand/v2"
	"reflect"
	"runtime"
	"testing"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/train"
)

// newImageDataset returns 200 random images in three classes. A pixel is set with the probability density.
func newImageDataset(t *testing.T, density float64) *dataset {
	const rowCount, side = 200, 18
	rng, pixels, targets := rand.New(rand.NewPCG(1, 2)), make([]uint8, rowCount*side*side), make([]float64, rowCount)
	for i := range pixels {
		if targets[i%rowCount] = float64(rng.IntN(3)); rng.Float64() < density {
			pixels[i] = uint8(rng.IntN(256))
		}
	}
	table := data.FromArray(pixels, side, side)
	schema, _, err := data.Infer(table, data.InferOptions{KeepOutliers: true})
	assertNoError(t, err)
	rows, err := schema.Bind(table)
	assertNoError(t, err)
	d, err := newDataset(&Set{Schema: schema, Rows: rows, Classes: 3, Names: []string{"y"}, Targets: targets}, nil, &Options{})
	assertNoError(t, err)
	return d
}

func TestImagesTrainTheSameOnAnyThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	sparse, dense := newImageDataset(t, 0.02), newImageDataset(t, 1)
	for name, c := range map[string]struct {
		dataset *dataset
		recipe  train.Recipe
	}{
		"sparse": {sparse, train.Recipe{Distort: 0.4}},
		"dense":  {dense, train.Recipe{Noise: 0.1}},
		"pooled": {sparse, train.Recipe{Distort: 0.4, Pool: 2}},
	} {
		r := c.recipe
		r.Segments, r.Layers, r.Linear, r.Batch = 1, formatTypeILayers(64), train.Pow2, 2*partRows+5
		runSteps := func(threadCounts ...int) train.State {
			trainer, err := newRecipeTrainer(c.dataset, &r, c.dataset.rows, 1, threadCounts[0])
			assertNoError(t, err)
			for _, trainer.Pass.Threads = range threadCounts {
				_, err := trainer.step(0.5)
				assertNoError(t, err)
			}
			return trainer.State()
		}
		if !reflect.DeepEqual(runSteps(1, 1, 1), runSteps(2, 3, 1)) {
			t.Errorf("%s: the weights depend on the threads", name)
		}
	}
}

func TestBatchOfImagesHasTheFeaturesOfEachRow(t *testing.T) {
	d := newImageDataset(t, 1)
	l := newLoader(d, d.getSharedEncoder(&train.Recipe{Segments: 2}), d.rows, 2)
	rows := d.rows[:2*partRows+5]
	var expected []float32
	for i := range rows {
		expected = append(expected, l.load(rows[i:i+1], augmentation{}).Inputs.RowMajor()...)
	}
	if !reflect.DeepEqual(l.load(rows, augmentation{}).Inputs.RowMajor(), expected) {
		t.Error("the batch differs from its rows, loaded one at a time")
	}
}
