package metrics

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomRows has weighted rows whose scores take few values, so that many are tied.
type randomRows struct {
	Labels
	scoresByClass [][]float64
	predicted     []int
}

func drawRows(random *rand.Rand, rowCount, classCount int) (rows randomRows) {
	rows.scoresByClass = make([][]float64, classCount)
	for row := range rowCount {
		class := row % classCount
		rows.Classes, rows.Weights = append(rows.Classes, int32(class)), append(rows.Weights, 0.1+random.Float64())
		rows.predicted = append(rows.predicted, (class+random.IntN(2)*random.IntN(classCount))%classCount)
		for k := range classCount {
			rows.scoresByClass[k] = append(rows.scoresByClass[k], float64(random.IntN(6))+indicate(k == class))
		}
	}
	if classCount == 2 {
		rows.scoresByClass = rows.scoresByClass[1:]
	}
	return rows
}

func (rows randomRows) measure(metric string, classCount int) (value float64, gradient []float64) {
	gradient = make([]float64, len(rows.Classes))
	switch rankings := RankClasses(rows.scoresByClass, rows.Labels); metric {
	case AUC:
		return rankings.Average(Ranking.ComputeAUC, gradient), gradient
	case AveragePrecision:
		return rankings.Average(Ranking.ComputeAveragePrecision, gradient), gradient
	}
	d := NewDecisions(classCount)
	for row, class := range rows.Classes {
		d.Add(int(class), rows.predicted[row], rows.Weights[row])
	}
	value, derivative := map[string]func() (float64, Derivative){
		Accuracy: d.ComputeAccuracy, BalancedAccuracy: d.ComputeBalancedAccuracy, F1: func() (float64, Derivative) { return d.ComputeF1(classCount) },
	}[metric]()
	for row, class := range rows.Classes {
		gradient[row] = derivative(int(class), rows.predicted[row])
	}
	return value, gradient
}

func TestDerivativesMatchFiniteDifferences(t *testing.T) {
	const step = 1e-6
	random := rand.New(rand.NewPCG(1, 2))
	for _, classCount := range []int{2, 3, 5} {
		rows := drawRows(random, 30, classCount)
		for _, metric := range []string{Accuracy, BalancedAccuracy, AUC, AveragePrecision, F1} {
			value, gradient := rows.measure(metric, classCount)
			for row := range rows.Classes {
				changed := rows
				changed.Weights = slices.Clone(rows.Weights)
				changed.Weights[row] += step
				changedValue, _ := changed.measure(metric, classCount)
				if expected := (changedValue - value) / step; !(math.Abs(gradient[row]-expected) < 1e-6) {
					t.Fatalf("%s of %d classes, row %d: derivative %v, expected %v", metric, classCount, row, gradient[row], expected)
				}
			}
		}
	}
}

func TestF1ThresholdIsAsGoodAsAnyOther(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		rows := drawRows(random, 2+random.IntN(20), 2)
		rows.Weights[0] = 0
		computeF1At := func(threshold float64) float64 {
			for row, score := range rows.scoresByClass[0] {
				rows.predicted[row] = int(indicate(score > threshold))
			}
			f1, _ := rows.measure(F1, 2)
			return f1
		}
		threshold := NewRanking(rows.scoresByClass[0], rows.Labels, 1).FindF1Threshold()
		for other := -0.5; other < 7; other++ {
			if actual, alternative := computeF1At(threshold), computeF1At(other); !(actual >= alternative-1e-12) {
				t.Fatalf("F1 is %v at the threshold %v, but %v at %v", actual, threshold, alternative, other)
			}
		}
	}
}

func TestRankingMetricsAreUndefinedWithoutPositiveRows(t *testing.T) {
	r := NewRanking([]float64{1, 2, 3}, Labels{Classes: []int32{0, 1, 0}, Weights: []float64{1, 0, 1}}, 1)
	for _, value := range []float64{r.ComputeAUC(nil), r.ComputeAveragePrecision(nil), r.FindF1Threshold()} {
		if !math.IsNaN(value) {
			t.Errorf("got %v, expected NaN", value)
		}
	}
}

func TestLogSoftmaxKeepsConfidentRowsApart(t *testing.T) {
	confident, moreConfident := []float64{0, 50}, []float64{0, 60}
	ApplyLogSoftmax(confident)
	if ApplyLogSoftmax(moreConfident); !(confident[1] < moreConfident[1] && moreConfident[1] < 0) || confident[0] != -50 {
		t.Errorf("got %v and %v", confident, moreConfident)
	}
}
