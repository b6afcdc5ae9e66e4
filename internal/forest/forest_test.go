package forest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// newStepData returns rows of three inputs, whose target is 1 where the second input is positive.
func newStepData(rowCount int, rng *rand.Rand) (data Data) {
	for range rowCount {
		row, target := []float32{rng.Float32(), float32(rng.NormFloat64()), 7}, float32(0)
		if row[1] > 0 {
			target = 1
		}
		data.Inputs, data.Targets, data.RowCount = append(data.Inputs, row...), append(data.Targets, target), rowCount
	}
	return data
}

func TestForestFitsItsRowsAndGeneralizes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	training, test := newStepData(300, rng), newStepData(300, rng)
	f := Fit(training, Settings{TreeCount: 16, CandidateCount: 2, MinSplitRows: 2}, rng)
	if actual := f.Predict(training.Inputs); !slices.Equal(actual, training.Targets) {
		t.Errorf("predictions %v for the training rows, expected their targets", actual)
	}
	squareSum := 0.0
	for i, y := range f.Predict(test.Inputs) {
		squareSum += math.Pow(float64(y-test.Targets[i]), 2)
	}
	if squareSum > 0.02*300 {
		t.Errorf("mean squared error %v on new rows, expected at most 0.02", squareSum/300)
	}
}

func TestLeafOfEqualInputsHasTheMeanOfEachOutput(t *testing.T) {
	data := Data{Inputs: []float32{5, 5}, Targets: []float32{1, 0, 0.5, 0.5}, RowCount: 2}
	f := Fit(data, Settings{TreeCount: 2, CandidateCount: 1, MinSplitRows: 2}, rand.New(rand.NewPCG(1, 2)))
	if actual, expected := f.Predict([]float32{-1}), []float32{0.75, 0.25}; !slices.Equal(actual, expected) {
		t.Errorf("%v, expected %v", actual, expected)
	}
}
