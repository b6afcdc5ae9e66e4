package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/train"
)

// selectEnsemble returns the trials whose mean is the model, with repeats adjacent. A plan fixes them.
func (s *search) selectEnsemble(trials []*trial) (ensemble []*trial) {
	switch {
	case s.options.Plan != nil:
		for _, t := range trials {
			ensemble = append(ensemble, slices.Repeat([]*trial{t}, max(t.recipe.Copies, 1))...)
		}
		return ensemble
	case s.dataset.isSignal():
		return s.selectSignalEnsemble(trials)
	case s.dataset.isImage() || s.options.hasBudget() || s.dataset.pretrained != nil || len(trials) == 0:
		return s.extendEnsemble(nil, trials, s.ensembleSize, 0)
	}
	return s.selectSmallestEnsemble(trials)
}

// extendEnsemble adds trials greedily, with replacement, until it has memberCount: each is the one
// that minimizes the loss of the mean so far, plus ridge times the sum of the squared weights of the trials.
func (s *search) extendEnsemble(ensemble, trials []*trial, memberCount int, ridge float64) []*trial {
	ensemble = slices.Clone(ensemble)
	for len(ensemble) < memberCount && len(trials) > 0 {
		losses := make([]float64, len(trials))
		for i, t := range trials {
			_, worstScores := averageScores(append(ensemble, t))
			copyCount, size := countCopies(ensemble, t), float64(len(ensemble)+1)
			losses[i] = s.penalizeLoss(t.validator.computeSelectionLoss(worstScores), t) + ridge*float64(2*copyCount)/(size*size)
			if t.recipe.Signal.Filters > 0 && copyCount >= maxCountCopies {
				losses[i] = math.Inf(1)
			}
		}
		ensemble = append(ensemble, trials[slices.Index(losses, slices.Min(losses))])
	}
	selectionOrder := slices.Clone(ensemble)
	slices.SortStableFunc(ensemble, func(a, b *trial) int { return slices.Index(selectionOrder, a) - slices.Index(selectionOrder, b) })
	return ensemble
}

func countCopies(ensemble []*trial, t *trial) (count int) {
	for _, member := range ensemble {
		if member == t {
			count++
		}
	}
	return count
}

// selectSmallestEnsemble returns the smallest ensemble that is about as good as the best one.
func (s *search) selectSmallestEnsemble(trials []*trial) []*trial {
	// An ensemble that is larger by maxExtraBytes, or by a factor of 2^maxDoublings, must gain a standard
	// error and minGain of the loss. A smaller difference needs a part of that, since the whole would
	// cost over 1% of accuracy.
	const maxExtraBytes, maxDoublings, minGain = 96 << 10, 8, 0.01
	reference := s.extendEnsemble(nil, trials, s.ensembleSize, 0) // the lowest loss, with no shrinkage
	_, referenceScores := averageScores(reference)
	// If no other trial beats the linear one, most of the gain of an ensemble is selection bias.
	if t := slices.MinFunc(trials, compareSelectionLoss); t.recipe.Segments == 1 && !hasHiddenUnits(&t.recipe) {
		if gain, standardError := t.validator.newReference(referenceScores).compareScores(t.worstScores); gain <= 2*standardError {
			return []*trial{t}
		}
	}
	best, candidates := s.listEnsembles(trials)
	bestBytes := s.estimateEnsembleBytes(best)
	comparison, seedVariance := best[0].validator.newReference(referenceScores), estimateSeedVariance(trials)
	slices.SortStableFunc(candidates, func(a, b []*trial) int { return cmp.Compare(s.estimateEnsembleBytes(a), s.estimateEnsembleBytes(b)) })
	for _, candidate := range candidates {
		bytes := s.estimateEnsembleBytes(candidate)
		if bytes >= bestBytes {
			break
		}
		fraction := min((bestBytes-bytes)/maxExtraBytes+math.Log2(bestBytes/bytes)/maxDoublings, 1)
		_, scores := averageScores(candidate)
		gain, standardError := comparison.measureGain(scores)
		gain += seedVariance * (computeCopyGain(reference) - computeCopyGain(candidate))
		if gain <= fraction*(standardError+minGain*comparison.loss) {
			return candidate
		}
	}
	return best
}

// estimateSeedVariance returns about how much of a network's loss is due to its seed. It takes that for
// half of the variance between the two best trials that have hidden units.
func estimateSeedVariance(trials []*trial) float64 {
	trials = slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return !hasHiddenUnits(&t.recipe) })
	if len(trials) < 2 {
		return 0
	}
	slices.SortStableFunc(trials, compareSelectionLoss)
	_, scores := averageScores(trials[:2])
	return max((trials[0].selectionLoss+trials[1].selectionLoss)/2-trials[0].validator.computeSelectionLoss(scores), 0)
}

// computeCopyGain returns the fraction of the seed variance that the copies in an ensemble remove. Its
// held-out scores do not show that, since copies share a trial.
func computeCopyGain(ensemble []*trial) (fraction float64) {
	for _, t := range ensemble {
		if hasHiddenUnits(&t.recipe) {
			fraction += float64(countCopies(ensemble, t)-1) / float64(len(ensemble)*len(ensemble))
		}
	}
	return fraction
}

// listEnsembles returns the greedy ensemble of all trials, and those of each smaller power of two
// of members and of ever smaller members.
func (s *search) listEnsembles(trials []*trial) (best []*trial, ensembles [][]*trial) {
	const maxLossRatio = 1.5 // beyond it, smaller members are not worth comparing
	getBytes := func(t *trial) float64 { return s.dataset.estimateBytes(&t.recipe) }
	minLoss := slices.MinFunc(trials, compareSelectionLoss).selectionLoss
	// On few rows the best trial owes part of its lead to selection bias, so the weights are shrunk toward equal ones.
	ridge := minLoss * min(60/float64(len(trials[0].validator.rows)), 0.6)
	for len(trials) > 0 && slices.MinFunc(trials, compareSelectionLoss).selectionLoss <= maxLossRatio*minLoss {
		var ensemble []*trial
		for count := 1; count <= s.ensembleSize; count *= 2 {
			ensemble = s.extendEnsemble(ensemble, trials, count, ridge)
			ensembles = append(ensembles, ensemble)
		}
		if best == nil {
			best = ensemble
		}
		largest := slices.MaxFunc(ensemble, func(a, b *trial) int { return cmp.Compare(getBytes(a), getBytes(b)) })
		trials = slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return getBytes(t) > 0.7*getBytes(largest) })
	}
	return best, ensembles
}

func (s *search) estimateEnsembleBytes(ensemble []*trial) (bytes float64) {
	for _, t := range ensemble {
		bytes += s.dataset.estimateBytes(&t.recipe)
	}
	return bytes
}

// bytesPerFeature is about what one segment adds to an integer program.
const bytesPerFeature = 3

// estimateBytes returns about the size of the integer program of a table's recipe, at 4 bits for a
// weight. It only ranks recipes.
func (d *dataset) estimateBytes(r *train.Recipe) float64 {
	e := d.getSharedEncoder(r)
	weightCount := len(e.Features) * r.Embed
	for _, op := range e.Front {
		weightCount += op.InputShape().Size() * op.OutputShape().Size()
	}
	shapes, _ := d.getLayerShapes(r)
	for _, s := range shapes {
		weightCount += s.countWeights() * max(r.Terms, 1)
	}
	return float64(weightCount)/2 + bytesPerFeature*float64(len(e.Features))
}

func averageScores(ensemble []*trial) (scores, worstScores []float32) {
	scores, worstScores = make([]float32, len(ensemble[0].scores)), make([]float32, len(ensemble[0].scores))
	for _, t := range ensemble {
		kernel.Axpy(scores, t.scores, 1/float32(len(ensemble)))
		kernel.Axpy(worstScores, t.worstScores, 1/float32(len(ensemble)))
	}
	return scores, worstScores
}
