package metrics

// Decisions accumulates the weights of rows by their actual and their predicted class.
type Decisions struct {
	Correct, Actual, Predicted []float64 // by class
	totalWeight                float64
}

// A Derivative returns the derivative of a metric with respect to the weight of one row.
type Derivative func(actual, predicted int) float64

// NewDecisions returns an accumulator with no rows.
func NewDecisions(classCount int) *Decisions {
	return &Decisions{Correct: make([]float64, classCount), Actual: make([]float64, classCount), Predicted: make([]float64, classCount)}
}

// Add includes a row. A negative actual class is one that the model cannot predict.
func (d *Decisions) Add(actual, predicted int, weight float64) {
	d.totalWeight += weight
	d.Predicted[predicted] += weight
	if actual >= 0 {
		d.Actual[actual] += weight
		d.Correct[actual] += weight * indicate(actual == predicted)
	}
}

func indicate(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// ComputePrecision returns the fraction of the predictions of a class that are correct.
func (d *Decisions) ComputePrecision(class int) float64 { return d.Correct[class] / d.Predicted[class] }

// ComputeRecall returns the fraction of the rows of a class that are predicted correctly.
func (d *Decisions) ComputeRecall(class int) float64 { return d.Correct[class] / d.Actual[class] }

// ComputeAccuracy returns the fraction of rows that are predicted correctly.
func (d *Decisions) ComputeAccuracy() (float64, Derivative) {
	correctWeight := 0.0
	for _, weight := range d.Correct {
		correctWeight += weight
	}
	accuracy := correctWeight / d.totalWeight
	return accuracy, func(actual, predicted int) float64 { return (indicate(actual == predicted) - accuracy) / d.totalWeight }
}

// ComputeBalancedAccuracy returns the mean recall of the classes that have rows.
func (d *Decisions) ComputeBalancedAccuracy() (float64, Derivative) {
	var recall Mean
	for class, weight := range d.Actual {
		recall.Add(d.ComputeRecall(class), indicate(weight > 0))
	}
	return recall.Value(), func(actual, predicted int) float64 {
		return (indicate(actual == predicted) - d.ComputeRecall(actual)) / d.Actual[actual] / recall.Weight
	}
}

// computeF1 returns the harmonic mean of the precision and the recall of a class.
func computeF1(correct, actual, predicted float64) float64 { return 2 * correct / (actual + predicted) }

// ComputeF1 returns the F1 score among the first classCount classes: that of the second of two, or
// else the mean over those that occur or are predicted.
func (d *Decisions) ComputeF1(classCount int) (float64, Derivative) {
	var mean Mean
	scores, slopes := make([]float64, len(d.Actual)), make([]float64, len(d.Actual))
	for class := range classCount {
		if total := d.Actual[class] + d.Predicted[class]; total > 0 && (classCount > 2 || class == 1) {
			scores[class], slopes[class] = computeF1(d.Correct[class], d.Actual[class], d.Predicted[class]), 1/total
			mean.Add(scores[class], 1)
		}
	}
	return mean.Value(), func(actual, predicted int) float64 {
		isCorrect := indicate(actual == predicted)
		return ((isCorrect-scores[actual])*slopes[actual] + (isCorrect-scores[predicted])*slopes[predicted]) / mean.Weight
	}
}
