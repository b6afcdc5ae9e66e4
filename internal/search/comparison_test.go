package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
)

// A simulatedTask describes held-out rows with random targets, and two models that score them with noise.
type simulatedTask struct {
	classCount, targetCount int
	rareFraction            float64 // of the last class; 0 stands for equal classes
	groupSize               int     // rows of a group are copies of one another
	isWeighted              bool
	metric                  string
}

// draw returns a validator of new rows, and the scores of the better and the worse model.
func (task simulatedTask) draw(random *rand.Rand, rowCount int) (v *validator, better, worse []float32) {
	d := &dataset{Set: &Set{Classes: task.classCount}, outputCount: max(task.targetCount, 1), metric: task.metric}
	d.loss, _ = parseLoss("")
	d.getSmoothingRates = func() []float32 { return nil }
	d.targets = make([][]float32, d.outputCount)
	if task.classCount > 2 {
		d.outputCount = task.classCount
	}
	d.scales = slices.Repeat([]outputScale{{unit: 1}}, task.targetCount)
	better, worse = make([]float32, d.outputCount*rowCount), make([]float32, d.outputCount*rowCount)
	groupSize := max(task.groupSize, 1)
	for row := 0; row < rowCount; row += groupSize {
		means, weight := make([]float64, d.outputCount), float32(1)
		if task.isWeighted {
			weight = 0.5 + 3*random.Float32()
		}
		for k := range d.targets {
			target := random.NormFloat64()
			if means[k] = target; task.classCount > 0 {
				class := random.IntN(task.classCount)
				if task.rareFraction > 0 && random.Float64() > task.rareFraction*float64(task.classCount) {
					class = 0
				}
				if target, means[0] = float64(class), 0; task.classCount == 2 {
					means[0] = target - 0.5
				} else {
					means[class] = 1
				}
			} else if k > 0 && random.IntN(3) == 0 {
				target = math.NaN()
			}
			d.targets[k] = append(d.targets[k], slices.Repeat([]float32{float32(target)}, groupSize)...)
		}
		for k, mean := range means {
			score := mean + 0.6*random.NormFloat64()
			otherScore := score + 0.5*random.NormFloat64()
			for i := range groupSize {
				better[k*rowCount+row+i], worse[k*rowCount+row+i] = float32(score), float32(otherScore)
			}
		}
		for i := range groupSize {
			d.rows, d.weights, d.Groups = append(d.rows, int32(row+i)), append(d.weights, weight), append(d.Groups, int32(row))
		}
	}
	return newValidator(d, d.rows), better, worse
}

func TestCompareScoresPredictsTheSpreadOfTheGain(t *testing.T) {
	const sampleCount, rowCount = 100, 300
	for name, task := range map[string]simulatedTask{
		"regression":        {targetCount: 1, isWeighted: true},
		"groups":            {targetCount: 1, groupSize: 5},
		"several targets":   {targetCount: 3, isWeighted: true},
		"two classes":       {classCount: 2, isWeighted: true},
		"a rare class":      {classCount: 2, rareFraction: 0.056},
		"four classes":      {classCount: 4},
		"MAE":               {targetCount: 2, metric: "mae"},
		"AUC of groups":     {classCount: 2, metric: "auc", groupSize: 4, isWeighted: true},
		"average precision": {classCount: 2, metric: "average_precision"},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var gains, standardErrors []float64
		for range sampleCount {
			v, better, worse := task.draw(random, rowCount)
			v.usesLogLoss = task.rareFraction > 0
			gain, standardError := v.newReference(better).compareScores(worse)
			gains, standardErrors = append(gains, gain), append(standardErrors, standardError)
		}
		mean, deviation := stat.MeanStdDev(gains, nil)
		if ratio := stat.Mean(standardErrors, nil) / deviation; !(mean > 0 && ratio > 0.8 && ratio < 1.25) {
			t.Errorf("%s: mean gain %v, and its standard error is %.2f of its standard deviation", name, mean, ratio)
		}
	}
}
