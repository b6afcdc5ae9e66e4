package onnx

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// Each output is compared without its offset, so that the tolerance is relative to its own scale.
func TestSeveralOutputsMatchRuntime(t *testing.T) {
	for scoreType, offsets := range map[string][]float64{"float": {0, 0, 0}, "double": {0, 1.6e9, -3e8}} {
		network, err := nn.New(nn.Dense(nn.Linear, 2, 3, []float32{1e-3, 2e-3, -1, 4, 1e4, 0}))
		if err != nil {
			t.Fatal(err)
		}
		m := &mmp.Model{Schema: plainSchema(2), Network: network}
		for output, offset := range offsets {
			m.Target.Outputs = append(m.Target.Outputs, data.TargetColumn{Name: awkward[2+output], Offset: offset})
		}
		if got := ChoosePrecision(m).Scores; got != scoreType {
			t.Errorf("offsets %v: scores are %s, expected %s", offsets, got, scoreType)
		}
		directory := t.TempDir()
		rows, inputs := randomRows(rand.New(rand.NewPCG(3, 4)), m.Schema)
		writeRuntimeCase(t, filepath.Join(directory, "model"), m, inputs)
		python(t, "testdata/run.py", directory)
		runtime := readAnswers(t, filepath.Join(directory, "model.out.json"))
		if runtime.Label != nil || runtime.Probabilities != nil || len(slices.Concat(runtime.Scores...)) != 3*len(rows) {
			t.Fatalf("expected only 3 scores for each row, got %+v", runtime)
		}
		for output, offset := range offsets {
			var got, expected []float64
			for i, row := range rows {
				prediction, err := m.Predict(row)
				if err != nil {
					t.Fatal(err)
				}
				got, expected = append(got, runtime.Scores[i][output]-offset), append(expected, prediction.Values()[output]-offset)
			}
			near(t, m.ScoreNames()[output], got, expected)
		}
	}
}
