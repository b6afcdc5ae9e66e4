package metrics

import (
	"iter"
	"math"

	"gonum.org/v1/gonum/floats"
)

// Labels has the actual class of each row.
type Labels struct {
	Classes []int32
	Weights []float64 // nil if all are 1
}

// A Ranking orders rows by a score that is higher for one class, the positive one.
type Ranking struct {
	labels Labels
	class  int32
	scores []float64
	order  []int32 // by falling score

	positiveWeight, negativeWeight float64
}

// Rankings has a ranking for each class against all others, or only for the second of two.
type Rankings []Ranking

// RankClasses ranks the rows by each class's scores. A single list of scores is that of class 1.
// The result shares the memory of the arguments.
func RankClasses(scoresByClass [][]float64, labels Labels) (rankings Rankings) {
	for class, scores := range scoresByClass {
		if len(scoresByClass) == 1 {
			class = 1
		}
		rankings = append(rankings, NewRanking(scores, labels, class))
	}
	return rankings
}

// NewRanking ranks the rows by their scores for class. It shares the memory of its arguments.
func NewRanking(scores []float64, labels Labels, class int) Ranking {
	r := Ranking{labels: labels, class: int32(class), scores: scores, order: sortByFallingScore(scores)}
	return r.WithWeights(labels.Weights)
}

// WithWeights returns the same ranking of rows that have other weights.
func (r Ranking) WithWeights(weights []float64) Ranking {
	r.labels.Weights = weights
	r.positiveWeight, r.negativeWeight = r.sumWeights(r.order)
	return r
}

func (r Ranking) sumWeights(rows []int32) (positive, negative float64) {
	for _, row := range rows {
		weight := 1.0
		if r.labels.Weights != nil {
			weight = r.labels.Weights[row]
		}
		if r.labels.Classes[row] == r.class {
			positive += weight
		} else {
			negative += weight
		}
	}
	return positive, negative
}

// A tie is the rows that have one score.
type tie struct {
	rows               []int32
	score              float64
	positive, negative float64 // their weights

	// The weights of the rows with at least that score.
	truePositive, falsePositive float64
}

// listTies yields the ties that have any weight, by falling score.
func (r Ranking) listTies() iter.Seq[tie] {
	return func(yield func(tie) bool) {
		var t tie
		for begin, end := 0, 0; begin < len(r.order); begin = end {
			t.score = r.scores[r.order[begin]]
			for end++; end < len(r.order) && r.scores[r.order[end]] == t.score; {
				end++
			}
			t.rows = r.order[begin:end]
			t.positive, t.negative = r.sumWeights(t.rows)
			t.truePositive, t.falsePositive = t.truePositive+t.positive, t.falsePositive+t.negative
			if t.positive+t.negative > 0 && !yield(t) {
				return
			}
		}
	}
}

// addDerivatives adds one of two derivatives to the gradient of each row of t, by the row's class.
func (r Ranking) addDerivatives(gradient []float64, t tie, ofPositive, ofNegative float64) {
	for _, row := range t.rows {
		if r.labels.Classes[row] == r.class {
			gradient[row] += ofPositive
		} else {
			gradient[row] += ofNegative
		}
	}
}

// ComputeAUC returns the probability that a positive row outscores a negative one, with a tie
// counting half. If gradient is not nil, the derivative for each row's weight is added to it.
func (r Ranking) ComputeAUC(gradient []float64) float64 {
	if r.positiveWeight == 0 || r.negativeWeight == 0 {
		return math.NaN()
	}
	getNegativesBelow := func(t tie) float64 { return 1 - (t.falsePositive-t.negative/2)/r.negativeWeight }
	var mean Mean
	for t := range r.listTies() {
		mean.Add(getNegativesBelow(t), t.positive)
	}
	auc := mean.Value()
	if gradient != nil {
		for t := range r.listTies() {
			positivesAbove := (t.truePositive - t.positive/2) / r.positiveWeight
			r.addDerivatives(gradient, t, (getNegativesBelow(t)-auc)/r.positiveWeight, (positivesAbove-auc)/r.negativeWeight)
		}
	}
	return auc
}

// ComputeAveragePrecision returns the mean, over the positive rows, of the precision among the rows
// with at least their score. The gradient is as in [Ranking.ComputeAUC].
func (r Ranking) ComputeAveragePrecision(gradient []float64) float64 {
	if r.positiveWeight == 0 {
		return math.NaN()
	}
	getPrecision := func(t tie) float64 { return t.truePositive / (t.truePositive + t.falsePositive) }
	// A row changes the precision of its own tie and of every later one. These are the sums of
	// those changes, for a positive and for a negative row.
	var gain, loss float64
	addChanges := func(t tie, sign float64) {
		factor := sign * t.positive / (t.truePositive + t.falsePositive)
		gain, loss = gain+factor*(1-getPrecision(t)), loss+factor*getPrecision(t)
	}
	var mean Mean
	for t := range r.listTies() {
		mean.Add(getPrecision(t), t.positive)
		addChanges(t, 1)
	}
	if gradient != nil {
		for t := range r.listTies() {
			r.addDerivatives(gradient, t, (getPrecision(t)-mean.Value()+gain)/r.positiveWeight, -loss/r.positiveWeight)
			addChanges(t, -1)
		}
	}
	return mean.Value()
}

// FindF1Threshold returns the score above which predicting the positive class gives the highest F1.
// It lies midway between two scores, or 1 below the lowest. It is NaN if no row is positive.
func (r Ranking) FindF1Threshold() float64 {
	maxF1, lowestIncluded, threshold := 0.0, math.NaN(), math.NaN()
	for t := range r.listTies() {
		if f1 := computeF1(t.truePositive, r.positiveWeight, t.truePositive+t.falsePositive); f1 > maxF1 {
			maxF1, lowestIncluded, threshold = f1, t.score, t.score-1
		} else if !math.IsNaN(lowestIncluded) {
			lowestIncluded, threshold = math.NaN(), (lowestIncluded+t.score)/2
		}
	}
	return threshold
}

// Average returns the mean of a metric over the rankings for which it is defined. If gradient is
// not nil, it must be zero, and receives the derivative for each row's weight.
func (rankings Rankings) Average(computeMetric func(Ranking, []float64) float64, gradient []float64) float64 {
	var mean Mean
	for _, r := range rankings {
		value := computeMetric(r, gradient)
		mean.Add(value, indicate(!math.IsNaN(value)))
	}
	floats.Scale(1/mean.Weight, gradient)
	return mean.Value()
}
