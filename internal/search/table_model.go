package search

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/mmp/mmp/internal/monotone"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// A tableModel is the [model] of a table or an image. Its body reads centred features.
type tableModel struct {
	*recipeTrainer
	loader *loader
}

// attachTableModel builds the body that t trains, and completes config for it.
func attachTableModel(t *recipeTrainer, config *train.Config) (*nn.Network, error) {
	d, r := t.dataset, t.recipe
	e := d.getEncoder(r, t.rows)
	body, err := d.buildBody(r, e)
	if err != nil {
		return nil, err
	}
	m := &tableModel{t, newLoader(d, e, t.rows, config.Threads)}
	if t.model = m; r.Trees > 0 {
		t.model = newDistilledModel(m, rand.New(rand.NewPCG(config.Seed, forestStream)))
	}
	config.Initializer = func(_ *nn.Network, rng *rand.Rand) { d.initializeWeights(body, r, e, t.rows, rng) }
	config.Hooks = d.listHooks(r, body, newLoader(d, e, t.rows, config.Threads))
	if d.isImage() {
		config.Hooks = append(config.Hooks, sparseInputDetector{m})
	}
	return body, nil
}

// A sparseInputDetector is the [train.Hook] that lets the first layer skip the background of
// images, if an augmented batch has enough of it.
type sparseInputDetector struct{ model *tableModel }

func (h sparseInputDetector) Attach(t *train.Trainer) error {
	m := h.model
	a := augmentation{noise: m.recipe.Noise, distortion: m.recipe.Distort, rng: rand.New(rand.NewPCG(0, 0))}
	t.Pass.DetectSparseInputs(m.loader.loadFeatures(sampleRows(m.rows, min(m.recipe.Batch, defaultBatch)), a).Inputs)
	return nil
}

// listHooks returns the hooks that r and the guarantees ask for.
func (d *dataset) listHooks(r *train.Recipe, body *nn.Network, data *loader) (hooks []train.Hook) {
	add := func(isNeeded bool, hook train.Hook) {
		if isNeeded {
			hooks = append(hooks, hook)
		}
	}
	e, isNew, trends := data.encoder, r.From == "", d.trends
	if trends != nil {
		trends = monotone.Propagate(trends, e.Operators()...)
	}
	add(r.Connectivity > 0, train.Sparsity{FanIns: d.computeFanIns(r), IsUniform: r.IsUniform})
	add(!isNew, train.FineTuning{Data: data, Trends: trends})
	add(isNew && r.Gain > 0 && startsWithDenseLayer(body), train.InputGains{Groups: e.ListColumns(), Multiplier: r.Gain})
	add(r.Damping > 0, train.Damping{Strength: r.Damping})
	add(r.Lasso > 0, train.Lasso{First: r.Lasso, Others: r.Lasso / 3})
	add(r.Tropical.Samples, train.Prototypes{Data: data})
	add(r.Tropical.Soften > 0, train.Annealing{Temperature: r.Tropical.Soften})
	add(r.Tropical.Normalize > 0, train.Normalization{Data: data, Interval: r.Tropical.Normalize})
	add(r.Tropical.Prune && d.radii == nil, train.PruneUnselected{MinRows: min(data.Len(), 4096)})
	add(0 < r.Columns && r.Columns < e.Columns && body.Encoder == 0 && body.Parameters()[0].Kind == nn.Linear, train.PruneInputs{Groups: e.ListColumns(), Count: r.Columns})
	add(isNew && trends != nil, train.Monotone{Trends: trends})
	return hooks
}

func (m *tableModel) loadBatch(rows []int32, progress float64) train.Examples {
	// Boxes grow from points over the start of the schedule: a network that starts
	// at full size learns to ignore its inputs.
	const growthFraction = 0.3
	r := m.recipe
	return m.load(rows, augmentation{
		noise: r.Noise, distortion: r.Distort, rng: m.Rand,
		isRobust: m.loader.radii != nil, radiusFactor: cmp.Or(r.Caution, 1) * float32(min(progress/growthFraction, 1)),
	})
}

func (m *tableModel) loadInputs(rows []int32) nn.Batch {
	return m.load(rows, augmentation{}).Inputs
}

// load runs the loader on the threads that the trainer has now.
func (m *tableModel) load(rows []int32, a augmentation) train.Examples {
	m.loader.threads = m.Pass.Threads
	return m.loader.load(rows, a)
}

func (m *tableModel) copyNetwork() *nn.Network {
	e, layers := m.loader.encoder, m.Network.Clone().Flatten()
	shiftInputs(layers, e, -1)
	if m.recipe.Terms > 0 {
		terms, sums := train.PowerSum{Terms: m.recipe.Terms}.Expand(layers[0])
		layers = slices.Replace(layers, 0, 1, terms, sums)
	}
	net := &nn.Network{Operators: e.Operators()}
	net.Encoder = len(net.Operators)
	for _, l := range layers {
		if train.IsDenseTropical(l) {
			l = l.Compact()
		}
		net.Operators = append(net.Operators, l.Specialize())
	}
	return net
}

// computeWorstScores is [recipeTrainer.computeScores] for the worst case within the dataset's radii.
func (t *recipeTrainer) computeWorstScores(rows []int32) (scores []float32, err error) {
	scores = collectColumns(rows, t.recipe.Batch, func(rows []int32) nn.Batch {
		worstScores, batchErr := t.PredictWorst(t.model.(*tableModel).load(rows, augmentation{isRobust: true, radiusFactor: 1}))
		err = cmp.Or(err, batchErr)
		return worstScores
	})
	return scores, err
}
