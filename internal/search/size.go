package search

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// predictUsage estimates the budget usage of r's network from a run of a few steps.
func (s *search) predictUsage(r train.Recipe) float64 {
	key := fmt.Sprint(r.Layers, r.Screen, r.Segments, r.Bypass, r.Terms, r.Whiten, r.Embed, r.Pool, r.Clamp, r.Levels, r.Columns, r.IsUniform, r.ActivationBits, r.Signal.Inputs, r.Signal.Filters)
	if r.Connectivity > 0 {
		key += fmt.Sprint(s.dataset.computeFanIns(&r))
	}
	if usage, ok := s.predictedUsages[key]; ok {
		return usage
	}
	r.Steps, r.Distort, r.Trees, r.Batch = 8, 0, 0, 32
	rowCount := 1024
	if s.dataset.isSignal() {
		r.Batch, rowCount = 8, 32
	}
	t, err := newRecipeTrainer(s.dataset, &r, sampleRows(s.dataset.rows, rowCount), 0, 1)
	for step := 0; err == nil && step < r.Steps; step++ {
		_, err = t.step((float64(step) + 0.5) / float64(r.Steps))
	}
	usage := math.Inf(1)
	if err == nil {
		if r.Connectivity > 0 && r.Levels == 0 && r.Linear == train.Pow2 {
			spreadMagnitudes(t.Network)
		}
		o := s.options.reserveMargin()
		usage = o.computeUsage(o.measureCost(s.dataset.assembleNetwork([]*nn.Network{t.copyNetwork()}, nil, 16), r.ActivationBits))
	}
	s.predictedUsages[key] = usage
	return usage
}

// spreadMagnitudes gives pruned layers as many magnitudes as a long run does. The largest of the
// initial weights have only two or three, which would cost less.
func spreadMagnitudes(body *nn.Network) {
	rng := rand.New(rand.NewPCG(0, 0))
	for _, l := range body.Parameters() {
		for index := 0; train.IsDenseLinear(l) && index < len(l.Weights); index++ {
			l.Weights[index] /= float32(int(1) << rng.IntN(train.MaxLevels-2))
		}
	}
}

// fitToBudget returns r as large as the budget allows, if there is one.
func (s *search) fitToBudget(r train.Recipe) (train.Recipe, error) {
	o := s.options
	if !o.hasBudget() || r.From != "" {
		return r, nil
	}
	if o.Layers != "" { // predictUsage trains them
		if err := s.reserveMemory([]train.Recipe{r}); err != nil {
			return r, err
		}
	}
	// Widths form a geometric series from the minimum to four times the recipe's. Connectivity
	// then takes what the steps between them leave. With fixed layers it is all that can vary.
	scale := func(i int) train.Recipe { return scaleWidths(r, math.Exp2(float64(i-256)/28+2)) }
	stepCount := 256
	if o.Layers != "" {
		scale, stepCount = func(i int) train.Recipe { return scaleConnectivity(r, math.Exp2(float64(i-63)/8+2)) }, 63
	}
	if s.predictUsage(scale(0)) > 1 {
		return r, errOverBudget
	}
	widest := s.findLargestRecipe(stepCount, 1, scale)
	densest := s.findLargestRecipe(15, 1, func(i int) train.Recipe { return scaleConnectivity(widest, math.Exp2(float64(i)/30)) })
	if densest.Connectivity == 0 || o.Layers != "" {
		return densest, nil
	}
	// A fan-in is an integer, so its steps are coarser than those of the widths alone.
	return s.findLargestRecipe(7, 1, func(i int) train.Recipe {
		wider := densest
		wider.Layers = scaleWidths(densest, 1+float64(i)/70).Layers
		return wider
	}), nil
}

// findLargestRecipe returns the last of getRecipe(0) to getRecipe(last) whose predicted usage is
// at most maxUsage. Their sizes must rise, and the first is assumed to fit.
func (s *search) findLargestRecipe(last int, maxUsage float64, getRecipe func(int) train.Recipe) train.Recipe {
	low, high := 0, last
	for probeCount := 0; low < high; probeCount++ {
		index := (low + high + 1) / 2
		if probeCount == 2 && high == last {
			index = last // the budget may be loose, and the largest networks take longest to measure
		}
		if s.predictUsage(getRecipe(index)) <= maxUsage {
			low = index
		} else {
			high = index - 1
		}
	}
	return getRecipe(low)
}

// buildMinimalRecipe returns the fallback for a budget that no default recipe meets: the smallest
// network of the form, on one column. It does not depend on the limits, so a run whose limits are
// its cost finds the same network.
func (s *search) buildMinimalRecipe() (train.Recipe, error) {
	const maxStepCount = 500
	d, o := s.dataset, s.options
	r := d.buildSmallRecipes(1, true)[0]
	if d.isImage() {
		r = s.buildImageRecipes()[0]
	}
	r = d.convertToForm([]train.Recipe{r}, o)[0]
	r.Columns, r.Levels, r.ActivationBits = 1, 1, s.minimalBits
	if err := d.applyOptions(&r, o); err != nil {
		return r, err
	}
	if o.Layers == "" {
		r = scaleWidths(r, 0)
	} else if o.Chip != "" {
		r.Connectivity = minConnectivity
	}
	r.Steps = min(s.limitStepCount(&r, trialBudget), maxStepCount)
	return r, nil
}

// getFinalRecipe returns the recipe of t, or a smaller one if its trial exceeded a chip's budget, as
// the longer run then would too.
func (s *search) getFinalRecipe(t *trial) train.Recipe {
	if (s.options.Chip != "" || s.dataset.isSignal()) && s.canResize() && t.jobs != nil && t.jobs[0].usage > 1 {
		return s.shrinkRecipe(t.recipe, t.jobs[0].cost)
	}
	return t.recipe
}

// shrinkToFit retrains a job with ever smaller recipes until its network meets the budget.
func (s *search) shrinkToFit(j *job) error {
	return s.retrainUntilUnchanged(j, func() train.Recipe {
		if j.usage > 1 {
			return s.shrinkRecipe(j.recipe, j.cost)
		}
		return j.recipe
	})
}

// retrainUntilUnchanged runs j again with the recipe that chooseRecipe returns, until that is the one that j has.
func (s *search) retrainUntilUnchanged(j *job, chooseRecipe func() train.Recipe) (err error) {
	for err == nil && s.canResize() && j.isComplete() {
		smaller := chooseRecipe()
		if isSameRecipe(smaller, j.recipe) {
			break
		}
		*j = job{recipe: smaller, fold: j.fold, recordsCurve: j.recordsCurve, probeRows: j.probeRows, isEssential: true}
		err = s.runStage("training a smaller model", []*job{j}, s.computeRemainingTime(1.08))
	}
	return err
}

// measureUsage returns the budget usage of the mean of the members.
func (s *search) measureUsage(members []*nn.Network, activationBits int) float64 {
	return s.options.computeUsage(s.options.measureCost(s.dataset.assembleNetwork(members, nil, calibrationRows), activationBits))
}

// canResize reports whether the search chooses the size of the network.
func (s *search) canResize() bool {
	o := s.options
	return o.Plan == nil && o.WarmStart == nil && !s.isMinimal && (o.Layers == "" || !s.dataset.isSignal())
}

// shrinkRecipe returns r, whose network has the given cost, at about the size that fits: narrower,
// sparser or, if its encoder dominates the size, with fewer columns.
func (s *search) shrinkRecipe(r train.Recipe, cost Cost) train.Recipe {
	d, fraction := s.dataset, 1/s.options.reserveMargin().computeUsage(cost)
	if d.isSignal() {
		return narrowSignalRecipe(r, math.Sqrt(fraction))
	}
	for factor := math.Sqrt(fraction); factor > 0.7*fraction; factor *= 0.97 {
		smaller := scaleWidths(r, factor)
		if s.options.Layers != "" {
			smaller = scaleConnectivity(r, factor*factor)
		}
		if smaller.Layers != r.Layers || d.countKeptWeights(&smaller) < d.countKeptWeights(&r) {
			return smaller
		}
	}
	columns := d.getSharedEncoder(&r).Columns
	r.Columns = max(int(fraction*float64(min(cmp.Or(r.Columns, columns), columns))), 1)
	return r
}
