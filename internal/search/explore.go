package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/mmp/mmp/train"
)

// shouldExplore reports whether remaining time is spent on random perturbations of the best
// recipes. With images and signals it is spent on a longer run instead.
func (s *search) shouldExplore() bool {
	return s.options.Time > 0 && s.options.Plan == nil && !s.isMinimal && !s.dataset.isImage() && !s.dataset.isSignal()
}

// exploreRecipes runs trials of perturbed recipes until only the time for the final run remains.
func (s *search) exploreRecipes() error {
	rng := rand.New(rand.NewPCG(s.options.Seed, exploreStream))
	for s.shouldExplore() && len(s.trials) > 0 && !s.report.Interrupted {
		ensemble, final := s.selectEnsemble(s.trials), 0.0
		for _, t := range ensemble {
			final += s.estimateCost(&job{recipe: t.recipe})
		}
		perCost := float64(time.Since(s.startTime)) / max(s.spentCost, 1)
		// Trials cost more for each step than the model will, and its runs can be shortened.
		remaining := s.computeRemainingTime(1) - time.Duration(0.75*final*perCost*float64(max(s.options.Threads/len(ensemble), 1)))
		if remaining < s.options.Time/50 {
			break
		}
		var recipes []train.Recipe
		for range s.options.Threads {
			if r, err := s.prepareRecipe(s.perturbRecipe(ensemble[rng.IntN(len(ensemble))].recipe, rng)); err == nil {
				recipes = append(recipes, r)
			}
		}
		if len(recipes) > 0 && s.reserveMemory(recipes) != nil {
			break // the trials so far fit, and so does their model
		}
		if err := s.recordTrials(recipes, remaining); err != nil {
			return err
		}
		s.evictWorstTrials()
		if s.ctx.Err() != nil {
			s.report.Interrupted = true
		}
	}
	return nil
}

// perturbRecipe returns r with some settings scaled by random factors.
func (s *search) perturbRecipe(r train.Recipe, rng *rand.Rand) train.Recipe {
	factor := func() float64 { return math.Exp2(float64(rng.IntN(3)-1) * rng.Float64() * 1.5) }
	r.Rate, r.Decay = r.Rate*float32(math.Sqrt(factor())), r.Decay*float32(factor())
	r.Noise = max((r.Noise+0.03)*float32(factor())-0.03, 0)
	r.Steps = max(int(float64(r.Steps)*factor()), minStepCount)
	if r.From == "" {
		r.Segments = s.dataset.limitSegmentCount(int(math.Round(max(float64(r.Segments)*factor(), 1))))
		r.Columns, r.Whiten = int(math.Ceil(float64(r.Columns)*factor())), int(math.Ceil(float64(r.Whiten)*factor()))
		r = scaleWidths(r, factor())
	}
	return r
}

// evictWorstTrials bounds the memory of a long search.
func (s *search) evictWorstTrials() {
	const keptCount = 32
	if len(s.trials) <= 2*keptCount {
		return
	}
	ensemble := s.selectEnsemble(s.trials)
	slices.SortStableFunc(s.trials, compareSelectionLoss)
	evicted := slices.DeleteFunc(slices.Clone(s.trials[keptCount:]), func(t *trial) bool { return slices.Contains(ensemble, t) })
	s.trials = slices.DeleteFunc(s.trials, func(t *trial) bool { return slices.Contains(evicted, t) })
	for _, t := range evicted {
		for _, j := range t.jobs {
			s.checkpoint.deleteState(j.key())
			j.outcome, j.floatScores = outcome{}, nil
		}
	}
}
