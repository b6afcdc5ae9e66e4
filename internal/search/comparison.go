package search

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A scoreReference is a set of scores that others are compared with.
type scoreReference struct {
	validator  *validator
	loss       float64
	influences []float64
	clusters   []int32
}

func (v *validator) newReference(scores []float32) *scoreReference {
	clusters, _ := v.dataset.clusterRows(v.rows)
	return &scoreReference{v, v.computeSelectionLoss(scores), v.computeSelectionInfluences(scores), clusters}
}

// compareScores returns how much lower the selection loss of r is than that of scores, and
// the paired standard error of that difference, with dependent rows pooled in clusters.
func (r *scoreReference) compareScores(scores []float32) (gain, standardError float64) {
	differences := r.validator.computeSelectionInfluences(scores)
	floats.Sub(differences, r.influences)
	_, standardError, _ = r.validator.computeMeanAndError(differences, r.clusters)
	return r.validator.computeSelectionLoss(scores) - r.loss, standardError
}

// measureGain is compareScores with a standard error of at most a few percent of the loss. Where few rows
// are misclassified, the true one would hide any gain. It is at least a fraction of one such row's
// loss, so that separable classes do not make negligible gains significant.
func (r *scoreReference) measureGain(scores []float32) (gain, standardError float64) {
	const maxRelativeError = 0.035
	gain, standardError = r.compareScores(scores)
	if standardError = min(standardError, maxRelativeError*r.loss); r.validator.dataset.Classes > 0 {
		standardError = max(standardError, 0.25/float64(len(r.validator.rows)))
	}
	return gain, standardError
}

// computeSelectionInfluences returns a value for each row whose weighted mean varies from sample to
// sample as the selection loss does, to first order. For a mean of losses, it is the row's loss.
func (v *validator) computeSelectionInfluences(scores []float32) []float64 {
	influences := v.computeSmoothInfluences(scores)
	if v.dataset.selectsByClassMetric() {
		if loss, rowLosses := v.measureSelectionMetric(scores); !math.IsNaN(loss) {
			return floats.AddScaledTo(influences, rowLosses, tieBreakingFactor, influences)
		}
	}
	return influences
}

// computeSmoothInfluences is computeSelectionInfluences for the smooth loss.
func (v *validator) computeSmoothInfluences(scores []float32) []float64 {
	d, n := v.dataset, len(v.rows)
	influences := make([]float64, n)
	switch {
	case len(d.scales) > 1:
		// The geometric mean G of K losses has ∂G/∂loss = G/(K·loss).
		factor := v.computeSmoothLoss(scores) / float64(len(d.scales))
		for k := range d.scales {
			losses := v.computeRowLosses(scores, k, d.getSelectionFunction())
			_, weights := d.listTargets(k, v.rows)
			mean, presentFraction := v.computeMean(losses), floats.Sum(weights)/(v.meanWeight*float64(n))
			for r, loss := range losses {
				if !math.IsNaN(loss) {
					influences[r] += factor * (loss - mean) / (mean + negligibleOutputLoss) / presentFraction
				}
			}
		}
	case d.hasOtherMetric():
		return v.computeRowLosses(scores, 0, d.getSelectionFunction())
	case d.Classes == 0:
		for r, score := range scores {
			loss, _ := d.loss.function(score, v.targets.At(r, 0))
			influences[r] = float64(loss)
		}
	default:
		logProbabilities := v.computeLogProbabilities(scores, calibration{temperature: v.fitTemperature(scores)})
		for r, row := range v.rows {
			class := d.getClass(row)
			if v.usesLogLoss {
				// n rows cannot measure a probability below 1/n, and one such row would decide alone.
				influences[r] = min(-logProbabilities[class][r], math.Log(float64(n)))
				continue
			}
			for k := d.Classes - d.outputCount; k < d.Classes; k++ {
				residual := math.Exp(logProbabilities[k][r])
				if k == class {
					residual--
				}
				influences[r] += residual * residual
			}
		}
	}
	return influences
}
