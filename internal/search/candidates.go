package search

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// listRecipes returns the candidate recipes, and sets ensembleSize.
func (s *search) listRecipes() (recipes []train.Recipe, err error) {
	d, o := s.dataset, s.options
	s.ensembleSize = 1
	switch {
	case d.pretrained != nil:
		return s.listFineTuningRecipes()
	case o.Plan != nil:
		return s.listPlannedRecipes()
	case d.isSignal() && s.isMinimal:
		r, err := s.buildMinimalSignalRecipe()
		return []train.Recipe{r}, err
	case d.isSignal():
		return s.listSignalRecipes()
	case s.isMinimal:
		r, err := s.buildMinimalRecipe()
		return []train.Recipe{r}, err
	}
	s.ensembleSize = s.chooseEnsembleSize()
	var firstErr error
	for _, all := range s.listDefaultSeries() {
		// Options.Layers may be valid for only some encoders, and the budget may
		// be too small for some recipes. One valid recipe is enough.
		r, err := s.prepareRecipe(all[0])
		firstErr = cmp.Or(firstErr, err)
		if err == nil && !slices.ContainsFunc(recipes, func(other train.Recipe) bool { return isSameRecipe(r, other) }) {
			recipes, s.successors[r] = append(recipes, r), all[1:]
		}
	}
	switch {
	case recipes == nil && o.hasBudget():
		return nil, errOverBudget
	case recipes == nil:
		return nil, firstErr
	}
	return recipes, nil
}

// chooseEnsembleSize returns the most networks that the model of a table or of images may average.
func (s *search) chooseEnsembleSize() int {
	switch d, o := s.dataset, s.options; {
	case d.isImage() || o.hasBudget() || o.Layers != "" || o.Linear == train.Ternary || o.requiresTypeII():
		return 1
	case len(d.rows) < largeRowCount && !d.isWide():
		return 8 // variance dominates their error, and they train quickly
	}
	return 4
}

func (o *Options) requiresTypeII() bool { return o.Form == nn.TypeII || o.Linear == train.Signs }

// usesSeries reports whether the recipes are those of [dataset.buildTableSeries], or a plan that
// repeats them.
func (s *search) usesSeries() bool {
	d := s.dataset
	return !d.isImage() && !d.isSignal() && !d.isWide() && d.pretrained == nil && !s.options.hasBudget()
}

// listDefaultSeries returns the default recipes for the dataset and the options, the most useful
// first. Only those of an ordinary table with no budget have successors.
func (s *search) listDefaultSeries() (all []series) {
	if !s.usesSeries() {
		for _, r := range s.listDefaultRecipes() {
			all = append(all, series{r})
		}
		return all
	}
	for _, recipes := range s.dataset.buildTableSeries() {
		if recipes = s.dataset.convertToForm(recipes, s.options); recipes != nil {
			recipes[0].Steps = s.limitStepCount(&recipes[0], s.computeBudgetFactor()*firstRoundBudget)
			all = append(all, recipes)
		}
	}
	return all
}

// listDefaultRecipes returns the default recipes for images, a budget or a wide table.
func (s *search) listDefaultRecipes() (recipes []train.Recipe) {
	d, o := s.dataset, s.options
	switch {
	case d.isImage():
		recipes = s.buildImageRecipes()
	case o.hasBudget():
		recipes = d.buildSmallRecipes(o.estimateByteBudget(), o.Chip != "")
	default:
		recipes = d.buildWideRecipes()
	}
	recipes = d.convertToForm(recipes, o)
	if o.Chip == "" {
		return recipes
	}
	recipes[0].ActivationBits = 8
	format := s.listPromisingFormats(recipes[0])[0]
	for i, r := range recipes {
		if r.ActivationBits = 8; !d.isImage() {
			r.Rate = max(r.Rate, 0.018) // damping removes the noise that a high rate leaves in rounded weights
			if r.Decay < 0.05 && len(d.rows) >= largeRowCount {
				r.Steps = int(chipStepFactor * float64(r.Steps))
			}
		}
		recipes[i] = format.applyTo(r)
	}
	return recipes
}

// prepareRecipe adapts a default recipe to the options, the budget and the compute budget.
func (s *search) prepareRecipe(r train.Recipe) (_ train.Recipe, err error) {
	d, o, base := s.dataset, s.options, r
	if err := d.applyOptions(&r, o); err != nil {
		return r, err
	}
	if r, err = s.fitToBudget(r); err != nil {
		return r, err
	}
	switch {
	case o.Epochs > 0:
	case !d.isImage() && o.Chip != "":
		r.Steps = s.limitStepCount(&r, s.computeBudgetFactor()*networkBudget*chipStepFactor)
	case s.usesSeries():
		r.Steps = s.limitStepCount(&r, s.computeBudgetFactor()*finalBudget/float64(max(s.ensembleSize, 4)))
	case !d.isImage():
		r.Steps = s.limitStepCount(&r, s.computeBudgetFactor()*networkBudget)
	case o.Time > 0:
		r.Steps = unlimitedStepCount
	default:
		r.Steps = s.limitStepCount(&r, imageBudget)
	}
	if o.hasBudget() {
		s.baseRecipes[r] = base
	}
	return r, nil
}

func isSameRecipe(r, other train.Recipe) bool {
	other.Name, other.Copies = r.Name, r.Copies
	return r == other
}

// listPlannedRecipes returns the recipes of the plan.
func (s *search) listPlannedRecipes() (recipes []train.Recipe, err error) {
	d := s.dataset
	s.ensembleSize = 0
	for _, r := range s.options.Plan.Recipes {
		if err := d.applyOptions(&r, s.options); err != nil {
			return nil, err
		}
		if len(recipes) > 0 && cmp.Or(r.ActivationBits, 32) != cmp.Or(recipes[0].ActivationBits, 32) {
			return nil, train.OptionErrorf("the recipes in FitOptions.Plan must have one activation_bits, got %d and %d", recipes[0].ActivationBits, r.ActivationBits)
		}
		s.ensembleSize += min(max(r.Copies, 1), nn.MaxMembers+1)
		recipes = append(recipes, r)
	}
	if s.ensembleSize > nn.MaxMembers || bits.OnesCount(uint(s.ensembleSize)) > 1 {
		return nil, train.OptionErrorf("the copies in FitOptions.Plan must add up to a power of two, at most %d, so that their mean needs no multiplication, got %d", nn.MaxMembers, s.ensembleSize)
	}
	return recipes, nil
}
