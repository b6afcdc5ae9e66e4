package search

import (
	"math"

	"github.com/mmp/mmp/train"
)

// Compute budgets are in the units of [dataset.estimateStepCost]: about a nanosecond of one
// core with AVX2.
const (
	networkBudget = 3e9   // for one network of a model, on a table of medium size
	trialBudget   = 1.1e9 // for one trial with a single fold

	// For a search among the series of a table.
	searchBudget      = 12.4e9
	finalBudget       = 7.2e9  // for all members of the model
	firstRoundBudget  = 0.28e9 // for a network of the first recipe of a series
	seriesTrialBudget = 1e9    // in place of trialBudget

	imageBudget = 60e9 // for the one network of a model of images

	// chipStepFactor lengthens the final run of a table for a chip, whose networks tend to underfit.
	chipStepFactor = 1.6

	minStepCount = 100 // regardless of their cost

	// unlimitedStepCount is the step count of a job that only its time limit ends.
	unlimitedStepCount = 1 << 30
)

// computeBudgetFactor returns the factor by which the table's size and the options scale those
// budgets.
func (s *search) computeBudgetFactor() float64 {
	n := float64(len(s.dataset.rows))
	factor := max(n/2500, 0.36)
	if s.usesSeries() {
		factor = max(n*n/(1350*1350), 0.16)
	}
	factor = min(factor, 1) * math.Sqrt(max(n/50_000, 1))
	if s.options.hasBudget() {
		factor *= 2
	}
	// A time limit also lengthens each run, but most of it is spent on more trials.
	return max(factor, s.options.Time.Seconds()*1e9*float64(s.options.Threads)/(20*networkBudget))
}

// limitStepCount returns r.Steps, or fewer if they would exceed the compute budget.
func (s *search) limitStepCount(r *train.Recipe, budget float64) int {
	return min(r.Steps, max(int(budget/s.dataset.estimateStepCost(r)), minStepCount))
}

// limitTrialJob returns j with its steps limited to the compute budget of a trial.
func (s *search) limitTrialJob(j job) *job {
	if s.dataset.isSignal() {
		if j.recipe.Signal.Filters == 0 {
			j.recipe.Steps = max(j.recipe.Steps/trialStepDivisor, min(j.recipe.Steps, minStepCount))
		}
		return &j
	}
	if !s.dataset.isImage() {
		// More than a few hundred thousand rows do not rank recipes more reliably.
		budget := s.computeBudgetFactor()
		if s.options.Time == 0 {
			budget = min(budget, 2)
		}
		if s.usesSeries() {
			budget *= seriesTrialBudget / trialBudget
		}
		j.recipe.Steps = s.limitStepCount(&j.recipe, budget*trialBudget/math.Sqrt(float64(len(s.folds))))
		return &j
	}
	// A run that sees each image a few times never overfits, and so would always
	// select no distortion. It therefore gets fewer images too.
	unpooled := j.recipe
	if !s.needsPooling(&unpooled) {
		unpooled.Pool = 0 // cheaper steps must not give it a longer trial
	}
	available := max(imageBudget, s.options.Time.Seconds()*1e9*float64(s.options.Threads))
	full := s.limitStepCount(&unpooled, available)
	j.recipe.Steps = s.limitStepCount(&unpooled, min(s.computeBudgetFactor(), 1)*math.Sqrt(imageBudget*available)/16/float64(len(s.folds)))
	fraction := math.Sqrt(float64(j.recipe.Steps) / float64(full))
	j.fold.train = sampleRows(j.fold.train, max(int(fraction*float64(len(j.fold.train))), 2000))
	return &j
}

// needsPooling reports whether pooling saves a scarce resource: bytes, or the time that dense min
// and max layers take.
func (s *search) needsPooling(r *train.Recipe) bool {
	return s.options.hasBudget() || r.Tropical.Soften > 0
}

// estimateStepCost estimates the nanoseconds that one step takes on one core. It only divides the
// compute budget, so it need not be exact, but it must be the same on every machine.
func (d *dataset) estimateStepCost(r *train.Recipe) float64 {
	if d.isSignal() {
		return d.estimateSignalStepCost(r)
	}
	shapes, _ := d.getLayerShapes(r)
	e := d.getSharedEncoder(r)
	source, sourceWidth := d.encoded, d.width
	if _, isCached := e.screened.(*rowCache); isCached {
		source, sourceWidth = e.screened, r.Screen
	}
	features := float64(len(e.Features))
	perRow, perStep := 10+0.5*float64(sourceWidth)+2*float64(d.outputCount)+features*(0.3+0.4*float64(r.Embed)), 2000.0
	for i, s := range shapes {
		products := 3.0
		if i == 0 && r.Embed == 0 {
			products = 2
		}
		if i == 0 && r.Linear == train.Signs {
			perRow += 0.3 * float64(s.outputs)
			continue
		}
		perRow += products*float64(s.countWeights())/45 + 0.3*float64(s.outputs)
		perStep += 1.2 * float64(s.countWeights())
	}
	if r.Connectivity > 0 {
		perStep *= 3 // ranking the weights
	}
	if len(d.Schema.Shape) == 0 {
		perRow, perStep = perRow+80, perStep+5000 // fetching scattered rows, and calling kernels on short vectors
		if _, isCached := source.(*rowCache); !isCached {
			perRow += 60 * float64(len(d.Schema.Fields)) // a cache miss in each column
		}
	}
	if d.radii != nil {
		perRow, perStep = 2.5*perRow, 2*perStep
	}
	return perStep + perRow*float64(r.Batch)
}
