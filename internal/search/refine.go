package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/mmp/mmp/train"
)

// listActivationBits returns the widths that the search may choose among, the widest first. 0 is 32.
func (o *Options) listActivationBits() []int {
	if o.ActivationBits > 0 {
		return []int{o.ActivationBits}
	}
	return []int{0, 16, 8}
}

// shouldRefine reports whether the best recipe is also tried in other formats, widths or sizes.
func (s *search) shouldRefine() bool {
	o := s.options
	return o.hasBudget() && o.Plan == nil && !s.isMinimal && !s.dataset.isSignal() && (o.ActivationBits == 0 || o.Chip != "" && s.canResize())
}

// refineRecipe varies one setting of the best recipe at a time. Their product would take too many trials.
func (s *search) refineRecipe() error {
	if !s.shouldRefine() || len(s.trials) == 0 {
		return nil
	}
	if s.options.Chip == "" || !s.canResize() {
		return s.tryActivationBits()
	}
	return cmp.Or(s.tryWeightFormats(), s.tryActivationBits(), s.tryNarrowerLayers())
}

func (s *search) selectBestRecipe(trials []*trial) train.Recipe {
	return s.selectEnsemble(trials)[0].recipe
}

func (s *search) tryWeightFormats() error {
	if s.report.Interrupted || s.computeTrialTime(1) == 1 { // sizing the variants takes time too
		return nil
	}
	var variants []train.Recipe
	base := s.baseRecipes[s.selectBestRecipe(s.trials)]
	for _, format := range s.listPromisingFormats(base) {
		if r, err := s.prepareRecipe(format.applyTo(base)); err == nil {
			variants = append(variants, r)
		}
	}
	return s.recordNewTrials(variants, 1)
}

// tryActivationBits tries the best recipe at each width, as large as the budget then allows. A
// recipe that was tried at 8 bits is ranked without rounding, which the other widths hardly have.
func (s *search) tryActivationBits() error {
	if s.options.ActivationBits > 0 {
		return nil
	}
	losses, floatLosses := make([]float64, len(s.trials)), make([]float64, len(s.trials))
	for i, t := range s.trials {
		floatLosses[i] = t.validator.computeSelectionLoss(concatFoldScores(len(t.jobs), s.dataset.outputCount, func(i int) []float32 { return t.jobs[i].floatScores }))
		losses[i] = s.penalizeLoss(floatLosses[i], t)
	}
	index := slices.Index(losses, slices.Min(losses))
	best, base := s.trials[index].recipe, s.baseRecipes[s.trials[index].recipe]
	// If rounding costs nothing, wider activations can only help by allowing more weights.
	isExactEnough := isNarrow(best.ActivationBits) && s.dataset.radii == nil && s.trials[index].selectionLoss <= 1.02*floatLosses[index]
	var variants []train.Recipe
	for _, bits := range s.options.listActivationBits() {
		best.ActivationBits, base.ActivationBits = bits, bits
		if !s.canResize() {
			variants = append(variants, best)
		} else if r, err := s.prepareRecipe(base); err == nil && !(isExactEnough && s.dataset.countKeptWeights(&r) <= s.dataset.countKeptWeights(&best)) {
			variants = append(variants, r)
		}
	}
	return s.recordNewTrials(variants, 2)
}

// tryNarrowerLayers halves the best recipe's widths for as long as the result is selected.
func (s *search) tryNarrowerLayers() error {
	for s.options.Layers == "" {
		best := s.selectBestRecipe(s.trials)
		narrower := scaleWidths(best, 0.5)
		if narrower.Layers == best.Layers {
			break
		}
		if err := s.recordNewTrials([]train.Recipe{narrower}, 3); err != nil || s.selectBestRecipe(s.trials) == best {
			return err
		}
	}
	return nil
}

// recordNewTrials is recordTrials for those recipes that have no trial yet.
func (s *search) recordNewTrials(recipes []train.Recipe, round int) error {
	recipes = slices.DeleteFunc(recipes, func(r train.Recipe) bool {
		return slices.ContainsFunc(s.trials, func(t *trial) bool { return isSameRecipe(t.recipe, r) })
	})
	if len(recipes) == 0 || s.report.Interrupted || s.reserveMemory(recipes) != nil {
		return nil
	}
	return s.recordTrials(recipes, s.computeTrialTime(round))
}

// penalizeLoss returns the selection loss of t, raised so that the cheaper of two models that are
// about as good is preferred.
func (s *search) penalizeLoss(loss float64, t *trial) float64 {
	o := s.options
	if t.recipe.Pool > 1 && !s.needsPooling(&t.recipe) {
		loss *= 1.05 // the few images of a trial bias it towards pooling
	}
	if s.dataset.Classes > 0 {
		loss = penalizeSignalLoss(loss, t.recipe.Signal)
	}
	if !o.hasBudget() {
		return loss
	}
	if s.dataset.radii != nil {
		loss += t.validator.computeSelectionLoss(t.scores) // only these scores show the integer program's rounding
	}
	j := t.jobs[0]
	if j.usage > 1 && !s.canResize() {
		return 1e40 * j.usage // only a network that fits, or else comes closest, can be the model
	}
	if o.Chip != "" {
		loss *= math.Sqrt(max(j.usage, 1)) // it would have to shrink
	}
	// Twice the bits or twice the cycles must lower the loss by 1% and, with classes, by a
	// fraction of what one misclassified row adds. That term matters where few rows are misclassified.
	doublings := math.Log2(float64(cmp.Or(t.recipe.ActivationBits, 32)) * float64(max(j.cost.Chip.Cycles, 1)))
	if loss *= math.Pow(1.01, doublings); s.dataset.Classes > 0 {
		loss += doublings * 0.5 / float64(len(t.validator.rows))
	}
	return loss
}
