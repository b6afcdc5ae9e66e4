package mmp

import (
	"math"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/metrics"
)

// Classification contains the metrics of a classifier. All but LogLoss are from 0 to 1.
type Classification struct {
	Accuracy         float64 `json:"accuracy"`
	BalancedAccuracy float64 `json:"balanced_accuracy"` // the mean recall of the classes that have rows
	LogLoss          float64 `json:"log_loss"`          // the mean of −ln p(true class)

	// These are of the positive one of two classes, the unknown class aside. With more, each is the
	// mean over the classes for which it is defined, each against all others. AUC and
	// AveragePrecision are then NaN if rows × classes exceeds [MaxRankedScores].
	AUC              float64 `json:"auc"`
	AveragePrecision float64 `json:"average_precision"`
	F1               float64 `json:"f1"`

	// Unseen counts the rows whose class is not in Target.Classes. They are errors
	// in Accuracy, in precision and so in F1, and excluded from the other metrics.
	// A model with an unknown class has none: such a row belongs to that class.
	Unseen int `json:"unseen"`

	// Classes is nil for a regression.
	Classes []ClassMetrics `json:"classes"`

	// Confusion[i][j] counts the rows of class i that were predicted as class j.
	// If Unseen is not 0, one more row counts those.
	Confusion [][]int `json:"confusion"`

	// WeightedConfusion has the total weights of the same rows. It is nil without weights.
	WeightedConfusion [][]float64 `json:"weighted_confusion,omitzero"`
}

// ClassMetrics contains the metrics of one class.
type ClassMetrics struct {
	Class     string  `json:"class"`
	Rows      int     `json:"rows"`
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
}

// MaxRankedScores limits the memory that the evaluation of more than two classes takes.
const MaxRankedScores = 1 << 24

// A rankingAccumulator stores the scores and the labels of rows, for the metrics that sort them.
type rankingAccumulator struct {
	scoresByClass [][]float64 // as metrics.RankClasses takes them
	labels        metrics.Labels
	isOverLimit   bool
	rankings      metrics.Rankings // nil until getRankings is called, and after add
}

// add stores a row with one score for two classes, or one for each of more.
func (a *rankingAccumulator) add(class int, weight rowWeight, scores ...float64) {
	if a.isOverLimit || len(scores) > 1 && len(scores)*(len(a.labels.Classes)+1) > MaxRankedScores {
		*a = rankingAccumulator{isOverLimit: true}
		return
	}
	if a.rankings = nil; a.scoresByClass == nil {
		a.scoresByClass = make([][]float64, len(scores))
	}
	for i, score := range scores {
		a.scoresByClass[i] = append(a.scoresByClass[i], score)
	}
	if a.labels.Classes = append(a.labels.Classes, int32(class)); weight.isSet {
		a.labels.Weights = append(a.labels.Weights, weight.value)
	}
}

func (a *rankingAccumulator) getRankings() metrics.Rankings {
	if a.rankings == nil {
		a.rankings = metrics.RankClasses(a.scoresByClass, a.labels)
	}
	return a.rankings
}

func (a *rankingAccumulator) computeMetrics() (auc, averagePrecision float64) {
	rankings := a.getRankings()
	return rankings.Average(metrics.Ranking.ComputeAUC, nil), rankings.Average(metrics.Ranking.ComputeAveragePrecision, nil)
}

type classAccumulator struct {
	confusion         [][]int // with a last row for unseen classes
	weightedConfusion [][]float64
	decisions         *metrics.Decisions
	logLoss           metrics.Mean
	ranking           rankingAccumulator
	logProbabilities  []float64
}

func (a *classAccumulator) add(m *Model, class int, weight rowWeight, scores []float64) {
	classCount, knownCount := len(m.Target.Classes), m.CountKnownClasses()
	if a.decisions == nil {
		a.decisions = metrics.NewDecisions(classCount)
		for range classCount + 1 {
			a.confusion, a.weightedConfusion = append(a.confusion, make([]int, classCount)), append(a.weightedConfusion, make([]float64, classCount))
		}
	}
	predicted, confusionRow := m.Decide(scores).Class, class
	if class == data.Unknown {
		confusionRow = classCount
	}
	a.confusion[confusionRow][predicted]++
	a.weightedConfusion[confusionRow][predicted] += weight.value
	if a.decisions.Add(class, predicted, weight.value); class == data.Unknown {
		return
	}
	a.logProbabilities = m.logProbabilities(a.logProbabilities, scores)
	a.logLoss.Add(-a.logProbabilities[class], weight.value)
	switch known := a.logProbabilities[:knownCount]; {
	case class == knownCount: // the unknown class
	case m.isMargin():
		a.ranking.add(class, weight, scores[0])
	case knownCount == 2:
		a.ranking.add(class, weight, scores[1]-scores[0])
	default:
		if m.HasUnknownClass {
			metrics.ApplyLogSoftmax(known)
		}
		a.ranking.add(class, weight, known...)
	}
}

func (a *classAccumulator) computeMetrics(m *Model, isWeighted bool) Classification {
	c := Classification{LogLoss: a.logLoss.Value()}
	c.Accuracy, _ = a.decisions.ComputeAccuracy()
	c.BalancedAccuracy, _ = a.decisions.ComputeBalancedAccuracy()
	c.F1, _ = a.decisions.ComputeF1(m.CountKnownClasses())
	c.AUC, c.AveragePrecision = a.ranking.computeMetrics()
	for i, counts := range a.confusion {
		rowCount := 0
		for _, count := range counts {
			rowCount += count
		}
		if i < len(m.Target.Classes) {
			c.Classes = append(c.Classes, ClassMetrics{m.Target.Classes[i], rowCount, a.decisions.ComputePrecision(i), a.decisions.ComputeRecall(i)})
		} else if c.Unseen = rowCount; rowCount == 0 {
			break
		}
		if c.Confusion = append(c.Confusion, slices.Clone(counts)); isWeighted {
			c.WeightedConfusion = append(c.WeightedConfusion, slices.Clone(a.weightedConfusion[i]))
		}
	}
	return c
}

// newUndefinedClassification returns the classification metrics of a model that has none.
func newUndefinedClassification() Classification {
	nan := math.NaN()
	return Classification{Accuracy: nan, BalancedAccuracy: nan, LogLoss: nan, AUC: nan, AveragePrecision: nan, F1: nan}
}
