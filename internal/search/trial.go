package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/train"
)

// A trial is a recipe with one job for each of some folds.
type trial struct {
	recipe        train.Recipe
	jobs          []*job
	validator     *validator // of those folds' concatenated held-out rows
	scores        []float32  // for the validator's rows
	worstScores   []float32  // from the jobs' WorstScores; recipes are selected by these
	selectionLoss float64
}

func compareSelectionLoss(a, b *trial) int { return cmp.Compare(a.selectionLoss, b.selectionLoss) }

// gatherScores concatenates the jobs' scores, and reports whether all of them are usable.
func (t *trial) gatherScores() bool {
	if slices.ContainsFunc(t.jobs, func(j *job) bool { return !j.isComplete() }) {
		return false
	}
	outputCount := t.validator.dataset.outputCount
	t.scores = concatFoldScores(len(t.jobs), outputCount, func(i int) []float32 { return t.jobs[i].Scores })
	t.worstScores = concatFoldScores(len(t.jobs), outputCount, func(i int) []float32 { return t.jobs[i].WorstScores })
	t.selectionLoss = t.validator.computeSelectionLoss(t.worstScores)
	return t.selectionLoss <= math.MaxFloat64
}

// concatFoldScores joins the scores of several folds, which are stored column by column.
func concatFoldScores(foldCount, outputCount int, getScores func(foldIndex int) []float32) []float32 {
	columns := make([][]float32, outputCount)
	for i := range foldCount {
		scores := getScores(i)
		for k, n := 0, len(scores)/outputCount; k < outputCount; k++ {
			columns[k] = append(columns[k], scores[k*n:(k+1)*n]...)
		}
	}
	return slices.Concat(columns...)
}

// maxCrossSelectionRows is the number of held-out rows above which selection among a few recipes
// biases the estimate by much less than its standard error.
const maxCrossSelectionRows = 2000

// scoreWithoutSelectionBias returns held-out scores in which each fold is predicted by the
// ensemble that the other folds select, since the rows that select an ensemble underestimate its
// error. It returns nil if ensemble was not selected among the trials on a few rows.
func (s *search) scoreWithoutSelectionBias(ensemble []*trial) []float32 {
	n := len(ensemble[0].validator.rows)
	if len(s.trials) < 2 || len(s.folds) < 2 || n > maxCrossSelectionRows || !slices.Equal(ensemble, s.selectEnsemble(s.trials)) {
		return nil
	}
	selection := crossSelection{s, make([][]*trial, len(s.folds))}
	kernel.Parallel(s.options.Threads, len(s.folds), selection)
	return concatFoldScores(len(s.folds), s.dataset.outputCount, func(i int) []float32 { return s.computeFoldScores(selection.ensembles[i], i) })
}

// A crossSelection selects an ensemble for each fold, on the other folds.
type crossSelection struct {
	*search
	ensembles [][]*trial
}

// Do sets ensembles[foldIndex].
func (s crossSelection) Do(foldIndex int) {
	others := newValidator(s.dataset, concatHeldOutRows(slices.Delete(slices.Clone(s.folds), foldIndex, foldIndex+1)))
	var partial []*trial
	for _, t := range s.trials {
		reduced := &trial{recipe: t.recipe, jobs: slices.Delete(slices.Clone(t.jobs), foldIndex, foldIndex+1), validator: others}
		reduced.gatherScores()
		partial = append(partial, reduced)
	}
	for _, t := range s.selectEnsemble(partial) {
		s.ensembles[foldIndex] = append(s.ensembles[foldIndex], s.trials[slices.Index(partial, t)])
	}
}
