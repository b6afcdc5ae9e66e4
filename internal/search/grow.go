package search

import (
	"slices"

	"github.com/mmp/mmp/train"
)

// growRecipes tries the next recipe in the series of the best trials, round after round. It ends a
// series whose gain is within its standard error, and stops after a round with no larger gain, or when
// the compute budget has room only for the final run.
func (s *search) growRecipes() error {
	for round := 1; !s.report.Interrupted; round++ {
		parents, recipes := s.chooseGrowthStep(round)
		firstNew := len(s.trials)
		if err := s.recordNewTrials(recipes, round); err != nil {
			return err
		}
		hasGain := false
		for _, t := range s.trials[firstNew:] {
			if gain, standardError := t.validator.newReference(t.worstScores).measureGain(parents[t.recipe].worstScores); gain > standardError {
				hasGain = true
			} else {
				delete(s.successors, t.recipe)
			}
		}
		if !hasGain {
			break
		}
	}
	return nil
}

// sumStartedCost returns the planned cost of all jobs so far, which does not depend on a checkpoint.
// A job that two rounds share counts once.
func (s *search) sumStartedCost() (cost float64) {
	isCounted := map[string]bool{}
	for _, j := range s.startedJobs {
		if key := j.key(); !isCounted[key] {
			cost, isCounted[key] = cost+s.estimateCost(j), true
		}
	}
	return cost
}

// chooseGrowthStep returns the recipes of the next round, and the trial that each one follows.
func (s *search) chooseGrowthStep(round int) (parents map[train.Recipe]*trial, recipes []train.Recipe) {
	const maxRecipeCount = 2
	maxLossRatio := 1.2 // to the best trial
	if round == 1 {
		maxLossRatio = 2 // the first trials are short, and some series gain far more than others
	}
	parents = map[train.Recipe]*trial{}
	ranked := slices.SortedStableFunc(slices.Values(s.trials), compareSelectionLoss)
	remaining, finalCost := s.computeBudgetFactor()*searchBudget-s.sumStartedCost(), 0.0
	for _, t := range ranked {
		if len(recipes) == maxRecipeCount || t.selectionLoss > maxLossRatio*ranked[0].selectionLoss {
			break
		}
		successors := s.successors[t.recipe]
		if len(successors) == 0 {
			continue
		}
		r, err := s.prepareRecipe(successors[0])
		if err != nil || parents[r] != nil {
			continue
		}
		trialCost := float64(len(s.folds)) * s.estimateCost(s.limitTrialJob(job{recipe: r}))
		newFinalCost := max(finalCost, float64(s.ensembleSize)*s.estimateCost(&job{recipe: r}))
		if trialCost+newFinalCost > remaining || s.computeTrialTime(round) == 1 {
			continue
		}
		remaining, finalCost = remaining-trialCost, newFinalCost
		delete(s.successors, t.recipe)
		s.successors[r], parents[r], recipes = successors[1:], t, append(recipes, r)
	}
	return parents, recipes
}
