package mmp_test

import (
	"bytes"
	"encoding/json/v2"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/train"
)

// A referenceCase has the inputs of testdata/reference_metrics.py.
type referenceCase struct {
	Targets       []float64   `json:"targets"`
	Predictions   []float64   `json:"predictions"`
	Probabilities [][]float64 `json:"probabilities,omitzero"`
	Weights       []float64   `json:"weights,omitzero"`
	Loss          string      `json:"loss"`
}

// evaluateRandomRows evaluates rows whose scores take few values, so that many are tied. A
// classCount of 0 stands for a regression. It returns the metrics by their names in JSON.
func evaluateRandomRows(random *rand.Rand, classCount int, loss string, isWeighted bool) (c referenceCase, metrics map[string]any) {
	target, width := data.Target{Name: "y"}, 1
	for class := range classCount {
		target.Classes = append(target.Classes, strconv.Itoa(class))
	}
	if classCount > 2 {
		width = classCount
	}
	m := passThrough(width, target)
	m.Temperature, m.Training, c.Loss = 2, &train.Report{Plan: train.Plan{Loss: loss}}, loss
	var rows [][]float64
	var weights []float64
	for range 200 {
		scores, y := make([]float64, width), float64(random.IntN(max(classCount, 1)))
		switch {
		case classCount == 0:
			scores[0], y = float64(1+random.IntN(4)), float64(random.IntN(5))
		case classCount == 2:
			scores[0] = float64(random.IntN(5)-2) + y
		default: // one score is above 0, so that tied probabilities are equal to the last bit
			scores[(int(y)+random.IntN(2)*random.IntN(classCount))%classCount] = float64(1 + random.IntN(3))
		}
		rows, c.Targets, weights = append(rows, scores), append(c.Targets, y), append(weights, float64(random.IntN(5))*random.Float64())
		prediction := m.Decide(scores)
		if c.Predictions = append(c.Predictions, prediction.Value); classCount > 0 {
			c.Predictions[len(rows)-1], c.Probabilities = float64(prediction.Class), append(c.Probabilities, m.Probabilities(nil, scores))
		}
	}
	e := m.NewEvaluator()
	if isWeighted {
		e.Weight, c.Weights = "w", weights
	}
	table := data.FromRows(nil, rows).With(data.Numbers("y", c.Targets)).With(data.Numbers("w", weights))
	for first := 0; first < len(rows); first += 50 {
		must(0, e.Add(table.Slice(first, first+50)))
	}
	result := must(e.Result())
	must(0, json.Unmarshal(must(json.Marshal(result)), &metrics))
	if classCount == 0 {
		must(0, json.Unmarshal(must(json.Marshal(result.Outputs[0])), &metrics))
	} else {
		metrics["precision"], metrics["recall"] = result.Classes[1].Precision, result.Classes[1].Recall
	}
	if result.WeightedConfusion != nil {
		metrics["confusion"] = result.WeightedConfusion[1][0]
	} else if classCount > 0 {
		metrics["confusion"] = float64(result.Confusion[1][0])
	}
	return c, metrics
}

func TestEvaluationMatchesScikitLearn(t *testing.T) {
	python := os.Getenv("MMP_PYTHON")
	if python == "" {
		t.Skip("set MMP_PYTHON to a Python with scikit-learn")
	}
	random := rand.New(rand.NewPCG(1, 2))
	var cases []referenceCase
	var actual []map[string]any
	for _, isWeighted := range []bool{false, true} {
		for _, task := range []struct {
			classCount int
			loss       string
		}{{2, ""}, {4, ""}, {0, "poisson"}, {0, "quantile:0.8"}} {
			c, metrics := evaluateRandomRows(random, task.classCount, task.loss, isWeighted)
			cases, actual = append(cases, c), append(actual, metrics)
		}
	}
	command := exec.CommandContext(t.Context(), python, "testdata/reference_metrics.py")
	command.Stdin, command.Stderr = bytes.NewReader(must(json.Marshal(cases))), t.Output()
	var expected []map[string]float64
	if err := json.Unmarshal(must(command.Output()), &expected); err != nil || len(expected) != len(cases) {
		t.Fatalf("%d results for %d cases, error %v", len(expected), len(cases), err)
	}
	for i, metrics := range expected {
		for name, value := range metrics {
			if x, ok := actual[i][name].(float64); !ok || !(math.Abs(x-value) < 1e-9) {
				t.Errorf("case %d: %s is %v, expected %v", i, name, actual[i][name], value)
			}
		}
	}
}
