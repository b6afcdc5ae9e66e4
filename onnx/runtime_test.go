package onnx

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp"
)

func python(t *testing.T, args ...string) {
	t.Helper()
	name := os.Getenv("MMP_PYTHON")
	if name == "" {
		t.Skip("set MMP_PYTHON to a Python with the packages that docs/onnx.md lists")
	}
	out, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// answers are ONNX Runtime's, with whichever outputs the graph has.
type answers struct {
	Rows, Scores, Probabilities [][]float64
	LogProbabilities            [][]float64 `json:"log_probabilities"`
	Label                       []string
}

func readAnswers(t *testing.T, path string) (a answers) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &a)
	}
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// check compares m with the answers, to 1e-4 of their scale.
func (a answers) check(t *testing.T, m *mmp.Model) {
	t.Helper()
	var scores, probabilities, logs []float64
	var labels []string
	for _, row := range a.Rows {
		s := make([]float64, m.Outputs())
		if err := m.Scores(s, row); err != nil {
			t.Fatal(err)
		}
		p := m.Probabilities(nil, s)
		if a.Probabilities != nil && len(a.Probabilities[0]) == 1 {
			p = p[1:] // a lone Sigmoid gives the positive class
		}
		for _, v := range p {
			logs = append(logs, math.Log(v))
		}
		scores, probabilities, labels = append(scores, s...), append(probabilities, p...), append(labels, m.Decide(s).Label)
	}
	if a.Scores == nil && a.Probabilities == nil && a.LogProbabilities == nil {
		t.Fatal("there is nothing to compare with")
	}
	near(t, "scores", scores, slices.Concat(a.Scores...))
	near(t, "probabilities", probabilities, slices.Concat(a.Probabilities...))
	near(t, "log-probabilities", logs, slices.Concat(a.LogProbabilities...))
	if a.Label != nil && !slices.Equal(labels, a.Label) {
		t.Errorf("labels are %q, expected %q", labels, a.Label)
	}
}

// near fails unless got equals expected to 1e-4 of its scale. An empty expected slice is not checked.
func near(t *testing.T, what string, got, expected []float64) {
	t.Helper()
	if len(expected) == 0 {
		return
	}
	if len(got) != len(expected) {
		t.Fatalf("%d %s, expected %d", len(got), what, len(expected))
	}
	var worst, scale float64
	for i := range expected {
		worst, scale = max(worst, math.Abs(got[i]-expected[i])), max(scale, math.Abs(expected[i]))
	}
	t.Logf("%s differ by %.1e of their scale", what, worst/scale)
	if !(worst <= 1e-4*scale) {
		t.Errorf("%s start %v, expected %v", what, got[:min(8, len(got))], expected[:min(8, len(got))])
	}
}

func TestExporters(t *testing.T) {
	for _, exporter := range []string{"torch", "dynamo", "sklearn", "keras"} {
		t.Run(exporter, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			python(t, "testdata/exporters.py", exporter, dir)
			paths, _ := filepath.Glob(filepath.Join(dir, "*.onnx"))
			if len(paths) == 0 {
				t.Fatal("no networks were written")
			}
			for _, path := range paths {
				t.Run(filepath.Base(path), func(t *testing.T) {
					imported, err := Import(path)
					if err != nil {
						t.Fatal(err)
					}
					readAnswers(t, strings.TrimSuffix(path, "onnx")+"json").check(t, imported.Model)
				})
			}
		})
	}
}
