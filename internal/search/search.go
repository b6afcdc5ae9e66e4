package search

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// A search runs trials of recipes on held-out rows, and then trains the best ensemble of them on
// all rows.
type search struct {
	runner
	report train.Report

	folds        []fold
	validator    *validator // of the rows that the estimate is from
	ensembleSize int        // the most networks that the model averages

	soleRecipe train.Recipe // if set, a candidate that takes the whole budget of the ensemble

	estimatedEnsemble []*trial  // whose held-out scores the estimate is from
	decisionShifts    []float64 // to add to the model's outputs; nil stands for zeros

	trials      []*trial // those that finished on every fold
	startedJobs []*job

	predictedUsages map[string]float64            // by the settings that determine the size
	baseRecipes     map[train.Recipe]train.Recipe // what each recipe was before prepareRecipe

	successors map[train.Recipe]series // the untried rest of the series of each prepared recipe

	sizingTime time.Duration // that listRecipes took

	// If isMinimal is set, the only recipe is the smallest one, at the width minimalBits.
	isMinimal   bool
	minimalBits int
}

// searchAndTrain returns the networks whose mean is the model.
func (s *search) searchAndTrain() (members []*nn.Network, err error) {
	d := s.dataset
	if s.folds, err = d.chooseFolds(s.options.Seed); errors.Is(err, errTooFewTimes) && d.IsTimeOptional {
		d.Times, s.report.Warnings = nil, append(s.report.Warnings, err.Error()+", so the split ignores time")
		s.folds, err = d.chooseFolds(s.options.Seed)
	}
	if err != nil {
		return nil, err
	}
	sizingStart := time.Now()
	recipes, err := s.listRecipes()
	if s.sizingTime = time.Since(sizingStart); err == nil {
		err = s.reserveMemory(recipes)
	}
	if err != nil {
		return nil, err
	}
	if d.isSignal() {
		s.limitSignalFolds(recipes)
	}
	var ensemble []*trial
	if s.skipsTrials(recipes) {
		ensemble = slices.Repeat([]*trial{{recipe: recipes[0]}}, s.ensembleSize)
	} else {
		if err := cmp.Or(s.runSuccessiveHalving(recipes), s.growRecipes(), s.refineRecipe(), s.exploreRecipes()); err != nil {
			return nil, err
		}
		ensemble = s.selectEnsemble(s.trials)
	}
	if len(ensemble) > 0 {
		if members, err = s.trainFinalEnsemble(ensemble); members != nil || err != nil {
			return members, err
		}
	}
	return s.selectBestJob(), nil
}

// skipsTrials reports whether there is no recipe to choose, and the final run gives the estimate.
func (s *search) skipsTrials(recipes []train.Recipe) bool {
	return len(recipes) == 1 && s.finalRunHoldsOut() && !s.shouldRefine() && !s.shouldExplore()
}

// computeRemainingTime returns the time until the given fraction of Options.Time has elapsed, or 0
// if there is no limit.
func (s *search) computeRemainingTime(fraction float64) time.Duration {
	if s.options.Time == 0 {
		return 0
	}
	const reserve = 0.03 // for scoring and merging
	// The fraction is of the time that remains after recipes are sized.
	deadline := float64(s.options.Time)*(fraction-reserve) + float64(s.sizingTime)*max(1-fraction, 0)
	return max(time.Duration(deadline)-time.Since(s.startTime), 1)
}

// runSuccessiveHalving runs all recipes on the first few folds, and the better half on the rest.
func (s *search) runSuccessiveHalving(recipes []train.Recipe) error {
	minFirstRoundRows := int(600 * s.dataset.computeRarityFactor()) // fewer cannot rank recipes reliably
	firstRoundFoldCount := (minFirstRoundRows-1)/len(s.folds[0].heldOut) + 1
	if firstRoundFoldCount < len(s.folds) && len(recipes) > 2 && s.options.Plan == nil && !s.dataset.isSignal() {
		trials, err := s.runTrials(recipes, s.folds[:firstRoundFoldCount], s.computeRemainingTime(0.3))
		if err != nil {
			return err
		}
		recipes = s.selectSurvivors(trials)
	}
	return s.recordTrials(recipes, s.computeTrialTime(0))
}

// computeTrialTime returns the time limit of a round of trials: round 0, or one that refines its best recipe.
func (s *search) computeTrialTime(round int) time.Duration {
	if s.dataset.isImage() {
		return s.computeRemainingTime(0.25 + 0.04*float64(round))
	}
	return s.computeRemainingTime(0.55 + 0.07*float64(round))
}

// selectSurvivors returns the recipes of the better half of the trials, and of any
// other that is in their best ensemble or, being linear, costs almost nothing, by rising loss.
func (s *search) selectSurvivors(trials []*trial) (recipes []train.Recipe) {
	ensemble := s.extendEnsemble(nil, trials, min(s.ensembleSize, 4), 0)
	for rank, t := range slices.SortedStableFunc(slices.Values(trials), compareSelectionLoss) {
		if 2*rank < len(trials) || slices.Contains(ensemble, t) || !hasHiddenUnits(&t.recipe) {
			recipes = append(recipes, t.recipe)
		}
	}
	return recipes
}

// recordTrials runs recipes on every fold, and adds their trials to the search and its report.
func (s *search) recordTrials(recipes []train.Recipe, timeLimit time.Duration) error {
	trials, err := s.runTrials(recipes, s.folds, timeLimit)
	for _, t := range trials {
		s.validator, s.trials = t.validator, append(s.trials, t)
		s.report.Trials = append(s.report.Trials, train.Trial{Name: t.recipe.String(), Error: t.validator.computeTrialError(t.scores), Value: t.validator.computeTrialValue(t.scores), Bytes: t.jobs[0].cost.Bytes, Cost: t.jobs[0].cost.Chip})
	}
	return err
}

// runTrials returns a trial for each recipe that produces a network on every fold.
func (s *search) runTrials(recipes []train.Recipe, folds []fold, timeLimit time.Duration) ([]*trial, error) {
	var trials []*trial
	var jobs []*job
	validator := newValidator(s.dataset, concatHeldOutRows(folds))
	for rank, r := range recipes {
		t := &trial{recipe: r, validator: validator}
		for i, f := range folds {
			t.jobs = append(t.jobs, s.limitTrialJob(job{recipe: r, fold: f, index: i, recordsCurve: i == 0, isEssential: rank == 0 && s.trials == nil}))
		}
		trials, jobs = append(trials, t), append(jobs, t.jobs...)
	}
	err := s.runStage("trying recipes", jobs, timeLimit)
	return slices.DeleteFunc(trials, func(t *trial) bool { return !t.gatherScores() }), err
}

func (s *search) runStage(stage string, jobs []*job, timeLimit time.Duration) error {
	s.startedJobs = append(s.startedJobs, jobs...)
	err := s.runJobs(stage, jobs, timeLimit)
	s.report.Interrupted = s.report.Interrupted || slices.ContainsFunc(jobs, func(j *job) bool { return !j.IsFinished })
	return err
}
