package search

import (
	"math"
	"slices"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// selectSignalEnsemble is [search.selectEnsemble] for a signal. The trial of soleRecipe cannot be a
// member, and replaces the ensemble if it is clearly better.
func (s *search) selectSignalEnsemble(trials []*trial) []*trial {
	const negligibleLoss = 0.01
	index := slices.IndexFunc(trials, func(t *trial) bool { return t.recipe == s.soleRecipe })
	if index < 0 {
		return s.extendEnsemble(s.startSignalEnsemble(trials), trials, s.ensembleSize, 0)
	}
	ensemble, sole := s.selectSignalEnsemble(slices.Delete(slices.Clone(trials), index, index+1)), trials[index]
	if len(ensemble) > 0 {
		if scores, _ := averageScores(ensemble); sole.validator.computeSelectionLoss(scores) <= sole.selectionLoss+negligibleLoss {
			return ensemble
		}
	}
	return []*trial{sole}
}

// chooseSignalEnsembleSize returns how many networks share the budget. Several narrow ones are more
// accurate than one wide one, down to a minimum width.
func (s *search) chooseSignalEnsembleSize() int {
	for _, choice := range []struct{ size, minWidth int }{{4, 24}, {2, 16}} {
		if !s.options.hasBudget() || float64(choice.size)*s.predictUsage(s.dataset.buildSignalRecipe(s.listSignalDesigns(choice.size)[0], choice.minWidth)) <= 1 {
			return choice.size
		}
	}
	return 1
}

// startSignalEnsemble returns the threshold counts as the first member of a classifier's ensemble, unless
// they are far worse than another trial. Their errors differ most from the other members', but a
// few held-out rows cannot show that reliably.
func (s *search) startSignalEnsemble(trials []*trial) []*trial {
	const maxLossRatio, negligibleLoss = 3, 0.01
	index := slices.IndexFunc(trials, func(t *trial) bool { return t.recipe.Signal.Filters > 0 })
	if index < 0 || s.ensembleSize == 1 || s.dataset.Classes == 0 ||
		trials[index].selectionLoss > maxLossRatio*slices.MinFunc(trials, compareSelectionLoss).selectionLoss+negligibleLoss {
		return nil
	}
	return []*trial{trials[index]}
}

// penalizeSignalLoss raises the loss of a convolutional recipe for each augmentation that it lacks.
// Augmentation gains more in the final run, which is longer than a trial.
func penalizeSignalLoss(loss float64, settings train.Signal) float64 {
	const factor, negligibleLoss = 1.04, 0.002
	for _, strength := range []float32{settings.Shift, settings.Warp} {
		if settings.Inputs != "" && strength == 0 {
			loss = factor*loss + negligibleLoss
		}
	}
	return loss
}

// shrinkEnsembleToFit retrains one of the jobs with ever smaller recipes until their mean meets the budget.
func (s *search) shrinkEnsembleToFit(jobs []*job) error {
	if !s.options.hasBudget() || slices.ContainsFunc(jobs, func(j *job) bool { return !j.isComplete() }) {
		return nil
	}
	// Threshold counts train fastest.
	j := jobs[max(slices.IndexFunc(jobs, func(j *job) bool { return j.recipe.Signal.Filters > 0 }), 0)]
	return s.retrainUntilUnchanged(j, func() train.Recipe {
		var members []*nn.Network
		for _, j := range jobs {
			members = append(members, j.Network)
		}
		const margin = 0.02
		if excess := s.measureUsage(members, j.recipe.ActivationBits) - 1; excess > 0 {
			return narrowSignalRecipe(j.recipe, math.Sqrt(max(1-float64(len(jobs))*excess-margin, 0.5)))
		}
		return j.recipe
	})
}

// averageNetworks returns the mean of the members, which it may share memory with. A member may be a sum of networks.
func averageNetworks(members []*nn.Network) *nn.Network {
	if len(members) == 1 {
		return members[0]
	}
	getSum := func(member *nn.Network) *nn.Ensemble { sum, _ := member.Operators[0].(*nn.Ensemble); return sum }
	if !slices.ContainsFunc(members, func(member *nn.Network) bool { return getSum(member) != nil }) {
		return nn.Chain(&nn.Ensemble{Members: members})
	}
	total := &nn.Ensemble{IsSum: true}
	for _, member := range members {
		member = member.Clone()
		if member.ScaleOutputs(1 / float32(len(members))); getSum(member) != nil {
			total.Members = append(total.Members, getSum(member).Members...)
		} else {
			total.Members = append(total.Members, member)
		}
	}
	return nn.Chain(total)
}
