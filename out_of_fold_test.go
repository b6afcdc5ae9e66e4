package mmp_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
)

// fitOutOfFold returns a model and its out-of-fold rows, and checks that the option leaves its file unchanged.
func fitOutOfFold(t *testing.T, table *data.Table, o mmp.FitOptions) (*mmp.Model, []mmp.OutOfFoldRow) {
	t.Helper()
	var m *mmp.Model
	var files [2]bytes.Buffer
	for i := range files {
		o.OutOfFold = i == 1
		m = must(mmp.Fit(t.Context(), table, "y", &o))
		must(m.WriteTo(&files[i]))
	}
	if !bytes.Equal(files[0].Bytes(), files[1].Bytes()) {
		t.Error("FitOptions.OutOfFold changed the model file")
	}
	return m, slices.Collect(m.OutOfFold.All())
}

func TestOutOfFoldRowsAreNewToTheirNetworks(t *testing.T) {
	// The rows of a group are equal, and their class is random, so it can only be memorized.
	const groupCount, groupSize = 60, 4
	random := rand.New(rand.NewPCG(1, 2))
	var rows [][]float64
	for group := range groupCount {
		row := []float64{float64(group), float64(random.IntN(2)), 1}
		for range 12 {
			row = append(row, random.NormFloat64())
		}
		for range groupSize {
			rows = append(rows, slices.Clone(row))
		}
	}
	rows[5][1], rows[9][2] = math.NaN(), 0
	table := data.FromRows([]string{"group", "y", "w", "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"}, rows)
	m, results := fitOutOfFold(t, table, mmp.FitOptions{Group: "group", Weight: "w", Positive: "1", Balance: true, Metric: "log_loss", Plan: newTinyPlan(400)})

	if len(results) != len(rows)-1 || results[5].Row != 6 {
		t.Fatalf("%d results, expected one for each row but row 5", len(results))
	}
	errorRate, logLoss := 0.0, 0.0
	for _, r := range results {
		if first := results[slices.IndexFunc(results, func(other mmp.OutOfFoldRow) bool { return other.Row/groupSize == r.Row/groupSize })]; r.Fold == 0 || r.Fold != first.Fold {
			t.Fatalf("row %d is in fold %d, and its group in fold %d", r.Row, r.Fold, first.Fold)
		}
		class, weight := int(rows[r.Row][1]), rows[r.Row][2]/float64(len(results)-1)
		if logLoss -= weight * math.Log(r.Probabilities[class]); r.Prediction.Class != class {
			errorRate += weight
		}
	}
	if accuracy := must(m.Evaluate(table)).Accuracy; accuracy < 0.9 || errorRate < 0.3 {
		t.Errorf("the accuracy is %v on the training rows, and %v out of fold", accuracy, 1-errorRate)
	}
	if e := m.Training.Estimate; math.Abs(e.Value-logLoss) > 1e-4 {
		t.Errorf("the log loss is %v out of fold, and %v in the estimate", logLoss, e.Value)
	}
}

func TestOutOfFoldCoversALargeTable(t *testing.T) {
	const rowCount, offset = 20_000, 1e7
	table := newPlaneTable(1, rowCount, func(a, b float64) float64 { return offset + 100*a - 30*b })
	m, results := fitOutOfFold(t, table, mmp.FitOptions{Split: "random", Plan: newTinyPlan(200)})
	if m.Training.Estimate.Rows > rowCount/2 || len(results) != rowCount {
		t.Fatalf("%d rows were held out, and %d have a result", m.Training.Estimate.Rows, len(results))
	}
	targets, squaredErrors := must(m.ReadTargets(table)), map[int]float64{}
	for _, r := range results {
		squaredErrors[r.Fold] += math.Pow(r.Prediction.Value-targets[r.Row], 2) / (rowCount / 5)
	}
	for fold := 1; fold <= 5; fold++ {
		if rmse := math.Sqrt(squaredErrors[fold]); !(rmse > 0 && rmse < 15) {
			t.Errorf("fold %d has an RMSE of %v", fold, rmse)
		}
	}
}

func TestOutOfFoldByTimeOrOnValidationRows(t *testing.T) {
	table := newPlaneTable(1, 300, computeRingClass)
	_, results := fitOutOfFold(t, table, mmp.FitOptions{Split: "time", Plan: newTinyPlan(20)})
	if len(results) != 300 || results[99].Prediction != nil || slices.ContainsFunc(results[100:], func(r mmp.OutOfFoldRow) bool { return r.Prediction == nil }) {
		t.Errorf("%d results, expected 300 with predictions for the last 200", len(results))
	}

	valid := newPlaneTable(2, 50, computeRingClass)
	m, results := fitOutOfFold(t, table, mmp.FitOptions{Valid: valid, Balance: true, Plan: newTinyPlan(50)})
	predictions := must(m.PredictTable(valid))
	for _, r := range results {
		if expected := predictions.Probabilities(r.Row); len(results) != 50 || r.Prediction.Label != predictions.At(r.Row).Label || math.Abs(r.Probabilities[1]-expected[1]) > 1e-4 {
			t.Fatalf("validation row %d of %d has %v, expected %v", r.Row, len(results), r.Probabilities, expected)
		}
	}
}
