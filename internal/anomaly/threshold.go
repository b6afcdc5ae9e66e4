package anomaly

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/train"
)

// A heldOutScore is the score of a row by a detector that was not trained on it. The rows of one
// group may depend on each other, and are all in one part.
type heldOutScore struct {
	score       float32
	part, group int32
}

// listScores returns the scores in ascending order.
func listScores(rows []heldOutScore) []float32 {
	scores := make([]float32, len(rows))
	for i, row := range rows {
		scores[i] = row.score
	}
	slices.Sort(scores)
	return scores
}

// countAllowedAlarms returns how many of rowCount scores may exceed the threshold, or −1 if they are too
// few. A new row is equally likely to have each of rowCount + 1 ranks among them, so with k scores
// above the threshold it raises an alarm with a probability of at most (k + 1)/(rowCount + 1).
func countAllowedAlarms(rowCount int, rate float64) int {
	return int(rate*float64(rowCount+1)+1e-9) - 1
}

// chooseThreshold returns a threshold that a new score exceeds with a probability of at most rate, or
// else one above all scores. It is up to maxGap above a score, so that rounding cannot turn the
// rows that tie with that score into alarms. It sorts scores.
func chooseThreshold(scores []float32, rate float64, maxGap float32) float32 {
	slices.Sort(scores)
	index := len(scores) - 1 - max(countAllowedAlarms(len(scores), rate), 0)
	gap := maxGap
	for _, score := range scores[index:] {
		// Scores this close differ only by rounding.
		if distance := score - scores[index]; distance > maxGap/256 {
			gap = min(gap, distance/2)
			break
		}
	}
	return scores[index] + gap
}

// estimateRate returns the rate of false alarms in each part under the threshold that the other parts
// give. The rows that set a threshold would meet it by construction.
func estimateRate(rows []heldOutScore, rate float64, maxGap float32) *train.Estimate {
	type counts struct{ rows, alarms float64 }
	var groups []counts
	groupIndexes, thresholds, alarmCount := map[int32]int{}, map[int32]float32{}, 0.0
	for _, row := range rows {
		if _, ok := thresholds[row.part]; !ok {
			others := slices.DeleteFunc(slices.Clone(rows), func(other heldOutScore) bool { return other.part == row.part })
			if len(others) == 0 {
				others = rows
			}
			thresholds[row.part] = chooseThreshold(listScores(others), rate, maxGap)
		}
		if _, ok := groupIndexes[row.group]; !ok {
			groupIndexes[row.group], groups = len(groups), append(groups, counts{})
		}
		group := &groups[groupIndexes[row.group]]
		if group.rows++; row.score > thresholds[row.part] {
			group.alarms, alarmCount = group.alarms+1, alarmCount+1
		}
	}
	rowCount := float64(len(rows))
	observed, variance := alarmCount/rowCount, 0.0
	for _, group := range groups {
		variance += math.Pow(group.alarms-observed*group.rows, 2)
	}
	// With no alarm at all, the rate is still uncertain by about one.
	standardError := math.Sqrt(max(variance, alarmCount*(1-observed), 1)) / rowCount
	return &train.Estimate{Metric: "false_alarm_rate", Error: observed, Value: observed, StandardError: standardError, Rows: len(rows)}
}

// listRateWarnings says if the detector cannot be expected to meet its rate.
func listRateWarnings(report *train.Detector) []string {
	switch e, rate := report.Estimate, report.TargetRate; {
	case report.HasTooFewRows:
		return []string{fmt.Sprintf("%d held-out rows are too few for a rate of %.3g%%, which needs %.0f; the threshold is above them all, but the rate is uncertain and can exceed %.2g%%",
			e.Rows, 100*rate, math.Ceil(1/rate-1-1e-9), 100/float64(e.Rows+1))}
	case e.Value > 2*rate && e.Value*float64(e.Rows) >= 5:
		return []string{fmt.Sprintf("%.3g%% of held-out rows raise an alarm under the threshold that the others give, not %.3g%%, since their groups or periods differ; train on more of those",
			100*e.Value, 100*rate)}
	}
	return nil
}
