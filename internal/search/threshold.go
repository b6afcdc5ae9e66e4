package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp/internal/metrics"
)

// rankMargins ranks the rows of two classes by their single score.
func (v *validator) rankMargins(scores []float32) metrics.Ranking {
	margins := make([]float64, len(scores))
	for r, score := range scores {
		margins[r] = float64(score)
	}
	return metrics.NewRanking(margins, v.listLabels(), 1)
}

// tuneThreshold returns the probability of the positive class, under c, above which predicting it
// gives the highest F1. It returns 0 if no row is positive.
func (v *validator) tuneThreshold(scores []float32, c calibration) float64 {
	margin := v.rankMargins(scores).FindF1Threshold()
	if math.IsNaN(margin) {
		return 0
	}
	const maxLogit = 25 // beyond it, a float64 near 1 cannot represent the probability accurately
	logit := min(max((margin+floats.Sum(c.shifts))/c.temperature, -maxLogit), maxLogit)
	return 1 / (1 + math.Exp(-logit))
}

// decideWithoutTuningBias returns the class of each row under a threshold that was tuned without
// that row and those that depend on it. The rows that tune a threshold overestimate its F1.
func (v *validator) decideWithoutTuningBias(scores []float32) []int {
	const partCount = 10
	clusters, _ := v.dataset.clusterRows(v.rows)
	partByCluster, parts := map[int32]int{}, make([][]int, partCount)
	for r, cluster := range clusters {
		if _, ok := partByCluster[cluster]; !ok {
			partByCluster[cluster] = len(partByCluster) % partCount
		}
		parts[partByCluster[cluster]] = append(parts[partByCluster[cluster]], r)
	}
	ranking, allWeights, classes := v.rankMargins(scores), v.listLabels().Weights, make([]int, len(v.rows))
	for _, part := range parts {
		weights := slices.Clone(allWeights)
		for _, r := range part {
			weights[r] = 0
		}
		// If no other row is positive, the threshold is NaN and no score is above it.
		threshold := ranking.WithWeights(weights).FindF1Threshold()
		for _, r := range part {
			if float64(scores[r]) > threshold {
				classes[r] = 1
			}
		}
	}
	return classes
}
