package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/mmp/mmp/internal/kernel"
)

// A calibration turns scores into probabilities: softmax((score + shift)/temperature).
type calibration struct {
	temperature float64
	shifts      []float64 // one for each output; nil stands for zeros
	threshold   float64   // the probability above which the second of two classes is predicted; 0 if there is none
}

// calibrate fits the probabilities to the held-out rows, and chooses the decision threshold.
func (v *validator) calibrate(scores []float32, allowShifts bool) calibration {
	c := v.fitProbabilities(scores, allowShifts)
	if c.threshold = v.dataset.threshold; v.dataset.tunesThreshold() {
		c.threshold = v.tuneThreshold(scores, c)
	}
	return c
}

// fitProbabilities fits the probabilities to the held-out rows, as they are weighted
// without class balancing. A temperature alone scales every score about 0, so it
// cannot correct the prior of a rare class. Shifts are added where classes are
// balanced or rare, or where they clearly fit better.
func (v *validator) fitProbabilities(scores []float32, allowShifts bool) calibration {
	d := v.dataset
	unshifted := calibration{temperature: v.fitTemperature(scores)}
	if d.loss.isCalibrated {
		unshifted.shifts = v.fitResiduals(scores)
	}
	if d.Classes == 0 || !allowShifts && !d.isBalanced {
		return unshifted
	}

	// The parameters are the logarithm of 1/temperature, and a logit for each class.
	initial := make([]float64, 1+d.Classes)
	initial[0] = -math.Log(unshifted.temperature)
	if d.isBalanced {
		for class, total := range d.sumClassWeights(d.rows, d.getSampleWeight) {
			initial[1+class] = math.Log(max(total, 1e-9))
		}
	}
	gradient := make([]float64, len(initial))
	evaluate := func(parameters []float64) float64 {
		return v.computeCalibrationLoss(gradient, parameters, initial, scores)
	}
	var evaluated []float64
	problem := optimize.Problem{
		Func: func(parameters []float64) float64 {
			evaluated = append(evaluated[:0], parameters...)
			return evaluate(parameters)
		},
		Grad: func(dst, parameters []float64) {
			if !slices.Equal(evaluated, parameters) {
				evaluate(parameters)
			}
			copy(dst, gradient)
		},
	}
	// A line search that stalls is an error, but its last point is still the best.
	best, gain := initial, 0.0
	if result, _ := optimize.Minimize(problem, initial, &optimize.Settings{FuncEvaluations: 40, GradientThreshold: 1e-2}, nil); result != nil && result.F < math.Inf(1) {
		best, gain = result.X, evaluate(initial)-result.F
	}
	freedom := float64(d.Classes - 1)
	if isSignificant := 2*gain > freedom+4*math.Sqrt(2*freedom); !isSignificant && !d.isBalanced && d.findRareClass() < 0 {
		return unshifted
	}
	c := calibration{temperature: math.Exp(-best[0])}
	for _, logit := range best[len(best)-d.outputCount:] {
		c.shifts = append(c.shifts, (logit-best[1])*c.temperature)
	}
	return c
}

// fitResiduals returns, for each output of a regression, the constant that best corrects its scores.
func (v *validator) fitResiduals(scores []float32) []float64 {
	shifts := make([]float64, v.dataset.outputCount)
	for k := range shifts {
		var residuals, weights []float64
		for r, weight := range v.weights {
			if residual := float64(v.targets.At(r, k) - scores[k*len(v.rows)+r]); !math.IsNaN(residual) {
				residuals, weights = append(residuals, residual), append(weights, float64(weight))
			}
		}
		if residuals != nil {
			shifts[k] = v.dataset.loss.metric.FitConstant(residuals, weights)
		}
	}
	return shifts
}

// computeCalibrationLoss returns the total log loss of the held-out rows, plus a
// weak penalty on the distance from the initial parameters, and sets the gradient.
func (v *validator) computeCalibrationLoss(gradient, parameters, initial []float64, scores []float32) (loss float64) {
	const precision = 0.25 // of the prior
	floats.SubTo(gradient, parameters, initial)
	loss = precision * floats.Dot(gradient, gradient) / 2
	floats.Scale(precision, gradient)

	d, n, scale := v.dataset, len(v.rows), math.Exp(parameters[0])
	scaled, exps := make([]float64, d.Classes), make([]float64, d.Classes)
	for r, row := range v.rows {
		for k := range d.outputCount {
			scaled[d.Classes-d.outputCount+k] = scale * float64(scores[k*n+r])
		}
		floats.AddTo(exps, scaled, parameters[1:])
		class, weight, maximum := d.getClass(row), float64(d.getSampleWeight(row)), floats.Max(exps)
		loss += weight * (maximum - exps[class])
		for k, logit := range exps {
			exps[k] = math.Exp(logit - maximum)
		}
		sum := floats.Sum(exps)
		loss += weight * math.Log(sum)
		exps[class] -= sum
		floats.AddScaled(gradient[1:], weight/sum, exps)
		gradient[0] += weight / sum * floats.Dot(exps, scaled)
	}
	return loss
}

// computeDecisionShifts returns what to add to each output of the network, so that
// the highest score decides; nil stands for zeros. Balanced classes keep the
// decisions that they were trained for.
func (d *dataset) computeDecisionShifts(c calibration) []float64 {
	switch {
	case c.threshold != 0:
		shift := -c.temperature * math.Log(c.threshold/(1-c.threshold))
		return []float64{shift + floats.Sum(c.shifts)}
	case d.isBalanced:
		return nil
	}
	return c.shifts
}

// shiftScores returns scores, output by output, with a shift added to each output.
func shiftScores(scores []float32, shifts []float64) []float32 {
	shifted := slices.Clone(scores)
	for k, shift := range shifts {
		n := len(scores) / len(shifts)
		kernel.Affine(shifted[k*n:][:n], scores[k*n:][:n], 1, float32(shift))
	}
	return shifted
}

// A class is rare if it has rarityRatio times fewer rows than the average class.
const rarityRatio = 4

// findRareClass returns the rarest class if it is rare by rarityRatio, and otherwise −1.
func (d *dataset) findRareClass() int {
	if d.Classes == 0 {
		return -1
	}
	counts := d.countClasses(d.rows)
	rarest := slices.Index(counts, slices.Min(counts))
	if rarityRatio*d.Classes*counts[rarest] > len(d.rows) {
		return -1
	}
	return rarest
}
