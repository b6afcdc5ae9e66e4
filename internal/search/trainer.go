package search

import (
	"cmp"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// A recipeTrainer trains the network of one recipe on some rows. The network of its
// Trainer is only the body, and reads the features that its model computes.
type recipeTrainer struct {
	*train.Trainer
	dataset     *dataset
	recipe      *train.Recipe
	rows        []int32
	model       model
	batchRows   []int32
	memoryBytes int64 // an upper bound on what it allocates
}

// A model connects the body that a [recipeTrainer] trains to the rows of the dataset.
type model interface {
	// loadBatch returns the augmented examples for a step at a point of the schedule.
	loadBatch(rows []int32, progress float64) train.Examples

	// loadInputs returns the body's inputs, without augmentation.
	loadInputs(rows []int32) nn.Batch

	// copyNetwork returns what has been learned so far, from encoded rows to scores in standard units.
	copyNetwork() *nn.Network
}

// Streams of random numbers that the seed of a search or a job gives.
const splitStream, exploreStream, filterStream, forestStream = 1 << 60, 1 << 59, 1 << 58, 1 << 57

func newRecipeTrainer(d *dataset, r *train.Recipe, rows []int32, seed uint64, threads int) (*recipeTrainer, error) {
	estimate := d.estimateJobMemory(r)
	t := &recipeTrainer{dataset: d, recipe: r, rows: rows, memoryBytes: estimate.getTotalBytes()}
	collectGarbageBefore(t.memoryBytes)
	config := train.Config{Loss: d.newLoss(r.Smoothing), LearningRate: r.Rate, WeightDecay: r.Decay, Seed: seed, Threads: threads}
	if loss, ok := config.Loss.(train.CrossEntropy); ok {
		loss.ClassWeights = d.getClassWeights()
		if config.Loss = loss; d.radii == nil {
			config.LogitScale = r.Tropical.Sharpen
		}
	}
	if r.Clip > 0 {
		config.Loss = clippedSquaredLoss{r.Clip}
	}
	switch r.Linear {
	case train.Pow2:
		if config.Quantizer = (train.PowerOfTwo{Levels: r.Levels}); r.Terms > 0 {
			config.Quantizer = train.PowerSum{Terms: r.Terms}
		}
	case train.Ternary:
		config.Quantizer = train.PowerOfTwo{Levels: 1}
	}
	attachModel := attachTableModel
	if r.Signal.Filters > 0 {
		attachModel = attachCountModel
	} else if d.isSignal() {
		attachModel = attachConvolutionModel
	}
	body, err := attachModel(t, &config)
	if err != nil {
		return nil, err
	}
	if len(d.scales) > 1 && d.radii == nil {
		balancer := &outputBalancer{function: d.loss.function}
		config.Loss, config.Hooks = balancer, append(config.Hooks, balancer)
	}
	if t.Trainer, err = train.NewTrainer(body, config); err != nil {
		return nil, &train.OptionError{Err: err}
	}
	if r.Embed > 0 {
		t.Parameters[0].Rate, t.Parameters[0].Decay = cmp.Or(r.Gain, 1), 0
	}
	for _, parameter := range t.Parameters {
		if train.IsDenseTropical(parameter.Layer) {
			parameter.Rate = cmp.Or(r.Tropical.Rate, 1)
		}
	}
	return t, nil
}

// step trains on the next batch, at the given point of the schedule, and returns that batch's loss.
func (t *recipeTrainer) step(progress float64) (float32, error) {
	t.batchRows = t.batchRows[:0]
	for _, index := range t.SampleRows(len(t.rows), t.recipe.Batch) {
		t.batchRows = append(t.batchRows, t.rows[index])
	}
	return t.Step(t.model.loadBatch(t.batchRows, progress), progress)
}

// computeScores returns the outputs of [recipeTrainer.copyNetwork] for the given rows, column by column.
func (t *recipeTrainer) computeScores(rows []int32) []float32 {
	scores := collectColumns(rows, t.recipe.Batch, func(rows []int32) nn.Batch { return t.Predict(t.model.loadInputs(rows)) })
	kernel.Affine(scores, scores, t.getOutputScale(), 0)
	return scores
}

// copyNetwork returns what has been learned so far, from encoded rows to scores in standard units.
func (t *recipeTrainer) copyNetwork() *nn.Network {
	collectGarbageBefore(t.memoryBytes)
	return t.model.copyNetwork()
}

// getOutputScale returns the power of two by which the saved network's scores differ from those of the
// trained one. The members of a signal model are averaged, so their logit scales must be in their weights.
func (t *recipeTrainer) getOutputScale() float32 {
	if !t.dataset.isSignal() || t.dataset.Classes == 0 {
		return 1
	}
	return float32(kernel.NearestPow2(float64(t.LogitScale() * cmp.Or(t.recipe.Signal.Weight, 1))))
}
