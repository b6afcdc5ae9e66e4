package search

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// finalRunHoldsOut reports whether the final networks are trained on the first fold. That costs
// few rows or none, and the estimate is then measured on the model itself.
func (s *search) finalRunHoldsOut() bool {
	d, f := s.dataset, s.folds[0]
	return d.validationRows != nil || s.ensembleSize == 1 && len(s.folds) == 1 && len(f.train) >= 15*len(f.heldOut) && d.Times == nil
}

// trainFinalEnsemble trains the ensemble's recipes at full length, compares the result with their
// trials, and records it. It returns nil if no usable network results.
func (s *search) trainFinalEnsemble(ensemble []*trial) ([]*nn.Network, error) {
	final := fold{train: s.dataset.rows}
	if s.finalRunHoldsOut() {
		final = s.folds[0]
	}
	var jobs []*job
	for i, t := range ensemble {
		j := &job{recipe: s.getFinalRecipe(t), fold: final, index: i - slices.Index(ensemble, t), recordsCurve: i == 0 && final.heldOut != nil, isEssential: t.jobs == nil}
		if final.heldOut == nil {
			j.probeRows = t.validator.rows
		}
		jobs = append(jobs, j)
	}
	// Assembling, calibrating and saving take about as long as 100 steps.
	timeLimit := s.computeRemainingTime(1)
	if s.options.hasBudget() {
		timeLimit = s.computeRemainingTime(0.95) // a network that comes out too large needs another run
	}
	timeLimit -= min(time.Duration(100*s.dataset.estimateStepCost(&jobs[0].recipe)), timeLimit/3)
	if err := s.runStage("training the model", jobs, timeLimit); err != nil {
		return nil, err
	}
	var err error
	if len(jobs) > 1 {
		err = s.shrinkEnsembleToFit(jobs)
	} else {
		err = s.shrinkToFit(jobs[0])
	}
	if err != nil {
		return nil, err
	}
	if j := jobs[0]; len(jobs) == 1 && final.heldOut == nil && j.isComplete() && !isSameRecipe(j.recipe, ensemble[0].recipe) && s.options.Time == 0 {
		// The model is smaller than any that was tried, so it needs a trial of its own.
		trials, err := s.runTrials([]train.Recipe{j.recipe}, s.folds, 0)
		if err != nil || len(trials) == 0 {
			return nil, err
		}
		ensemble = trials
	}

	// An interruption may have left only some members, and the mean needs a power of two.
	var finals, memberTrials []*trial
	for i, j := range jobs {
		if j.isComplete() {
			finals, memberTrials = append(finals, s.newSingleJobTrial(j)), append(memberTrials, ensemble[i])
		}
	}
	if len(finals) == 0 {
		return s.selectTrialNetworks(ensemble), nil
	}
	count := 1 << (bits.Len(uint(len(finals))) - 1)
	finals, memberTrials = finals[:count], memberTrials[:count]
	isOverBudget := finals[0].jobs[0].usage > 1
	if memberTrials[0].jobs != nil && (isOverBudget || s.isWorseThanTrials(finals, memberTrials)) {
		if nets, err := s.selectFallback(ensemble, finals[0].recipe); nets != nil || err != nil {
			s.report.Warnings = append(s.report.Warnings, "the final run was too short, too large or worse than its trial, so the model is a network that was tested on held-out rows")
			return nets, err
		}
	}
	if final.heldOut != nil {
		memberTrials = finals
	}
	return s.recordResult(finals, memberTrials), nil
}

// isWorseThanTrials reports whether the final networks are worse than the trials whose error would
// be reported for them. Both have scores for the same rows.
func (s *search) isWorseThanTrials(finals, memberTrials []*trial) bool {
	// The loss of a network that was trained on those rows is biased, so its step
	// count must also be comparable to its trial's.
	for i, t := range finals {
		j := t.jobs[0]
		if j.fold.heldOut == nil && j.Steps < j.recipe.Steps && 4*j.Steps < 3*memberTrials[i].jobs[0].Steps {
			return true
		}
	}
	tolerance, negligibleLoss := 1.15, 1e-4
	if s.dataset.isSignal() {
		tolerance, negligibleLoss = 1.5, 0.02 // two runs of a convolutional network differ more
	}
	finalScores, _ := averageScores(finals)
	trialScores, _ := averageScores(memberTrials)
	v := memberTrials[0].validator
	for k := 0; len(s.dataset.scales) > 1 && k < len(s.dataset.scales); k++ {
		// Each target has an estimate of its own. One of several varies more than their mean does.
		if v.computeOutputLoss(finalScores, k) > 1.5*v.computeOutputLoss(trialScores, k)+negligibleLoss {
			return true
		}
	}
	return !(v.computeSmoothLoss(finalScores) <= tolerance*v.computeSmoothLoss(trialScores)+negligibleLoss)
}

// selectFallback returns networks that have a held-out estimate, to replace final ones that failed
// their check. If the ensemble's trials exceed the budget, it first trains recipe on the
// first fold.
func (s *search) selectFallback(ensemble []*trial, recipe train.Recipe) ([]*nn.Network, error) {
	if nets := s.selectTrialNetworks(ensemble); nets != nil {
		return nets, nil
	}
	j := &job{recipe: recipe, fold: s.folds[0], isEssential: true}
	if err := s.runStage("training the model", []*job{j}, s.computeRemainingTime(1.08)); err != nil {
		return nil, err
	}
	if err := s.shrinkToFit(j); err != nil {
		return nil, err
	}
	return s.selectBestJob(), nil
}

// selectTrialNetworks records and returns the networks that the ensemble's trials trained on the
// first fold. It returns nil if one is missing or exceeds the budget.
func (s *search) selectTrialNetworks(ensemble []*trial) []*nn.Network {
	var members []*trial
	var nets []*nn.Network
	for _, t := range ensemble {
		if t.jobs == nil || t.jobs[0].usage > 1 {
			return nil
		}
		members, nets = append(members, s.newSingleJobTrial(t.jobs[0])), append(nets, t.jobs[0].Network)
	}
	if len(nets) > 1 && s.options.hasBudget() && s.measureUsage(nets, ensemble[0].recipe.ActivationBits) > 1 {
		return nil
	}
	return s.recordResult(members, ensemble) // one fold may have too few rows for an estimate
}

// newSingleJobTrial returns the trial that consists of one job.
func (s *search) newSingleJobTrial(j *job) *trial {
	return &trial{recipe: j.recipe, jobs: []*job{j}, validator: newValidator(s.dataset, j.fold.heldOut), scores: j.Scores, worstScores: j.WorstScores}
}

// recordResult reports that the model is the mean of the members' networks, with an estimate from
// the held-out scores of ensemble. It returns those networks.
func (s *search) recordResult(members, ensemble []*trial) (nets []*nn.Network) {
	d, plan := s.dataset, &s.report.Plan
	for i, member := range members {
		j := member.jobs[0]
		if i == 0 || j.index == 0 || !isSameRecipe(j.recipe, members[i-1].jobs[0].recipe) && s.options.hasBudget() {
			r := j.recipe
			if r.Copies = 0; j.IsFinished {
				r.Steps = j.Steps // fewer than planned, if time ran out
			}
			plan.Recipes = append(plan.Recipes, r)
		}
		plan.Recipes[len(plan.Recipes)-1].Copies++
		nets = append(nets, j.Network)
	}
	first := members[0].jobs[0]
	s.report.Epochs = float64(first.Steps*first.recipe.Batch) / float64(len(first.fold.train))

	_, worstScores := averageScores(ensemble)
	scores := concatFoldScores(len(ensemble[0].jobs), d.outputCount, func(i int) []float32 { return s.computeFoldScores(ensemble, i) })
	s.validator, s.estimatedEnsemble = ensemble[0].validator, ensemble
	// Several shifts can cost bytes that the budget was checked without.
	plan.IsUnshifted = d.Classes > 2 && s.options.hasBudget() || s.options.Plan != nil && s.options.Plan.IsUnshifted
	c := s.validator.calibrate(scores, !plan.IsUnshifted)
	if s.decisionShifts = d.computeDecisionShifts(c); s.decisionShifts != nil && d.threshold == 0 && !d.isBalanced && s.options.hasBudget() {
		if shifted := d.assembleNetwork(nets, s.decisionShifts, calibrationRows); s.options.computeUsage(s.options.measureCost(shifted, first.recipe.ActivationBits)) > 1 {
			c, s.decisionShifts, plan.IsUnshifted = calibration{temperature: s.validator.fitTemperature(scores)}, nil, true
		}
	}
	e := s.validator.computeEstimate(s.chooseEstimateScores(ensemble, scores), c, d.describeSplit(s.folds[:len(ensemble[0].jobs)]))
	for k, output := range e.Outputs {
		if output.Rows == 0 {
			s.report.Warnings = append(s.report.Warnings, fmt.Sprintf("no held-out row has a value of the target %q, so its error is not estimated; set FitOptions.Valid with rows that have one", d.Names[k]))
		}
	}
	// Under an asymmetric loss, the score with the highest loss need not have the largest error.
	if d.radii != nil && !d.loss.isAsymmetric() {
		e.Worst = new(s.validator.computeWorstError(worstScores, c))
	}
	s.report.Estimate, s.report.Temperature, s.report.Curve = e, c.temperature, ensemble[0].jobs[0].Curve
	if d.isBalanced || c.threshold != 0 {
		s.report.ScoreShifts = make([]float64, d.outputCount)
		copy(s.report.ScoreShifts, c.shifts)
		for k, shift := range s.decisionShifts {
			s.report.ScoreShifts[k] -= shift
		}
	}
	return nets
}

// selectBestJob returns the network with the lowest loss on its own held-out rows, for a run that
// was interrupted, or whose final network exceeds the budget.
func (s *search) selectBestJob() []*nn.Network {
	var best *job
	minLoss := math.Inf(1)
	for _, j := range s.startedJobs {
		if j.Network == nil || j.fold.heldOut == nil || j.usage > 1 || j.index > 0 && s.options.hasBudget() {
			continue
		}
		if loss := newValidator(s.dataset, j.fold.heldOut).computeSelectionLoss(j.WorstScores); loss < minLoss {
			best, minLoss = j, loss
		}
	}
	if best == nil {
		return nil
	}
	members := []*trial{s.newSingleJobTrial(best)}
	return s.recordResult(members, members)
}
