package mmp_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
	"github.com/mmp/mmp/export"
	"github.com/mmp/mmp/internal/testtable"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

// A releasedModel is a fixture that testdata/README.md describes.
type releasedModel struct {
	*mmp.Model
	pathPrefix string // the model's path without ".mmp"
	inputs     *data.Table
}

func forEachReleasedModel(t *testing.T, test func(*testing.T, releasedModel)) {
	paths := must(filepath.Glob("testdata/version*/*.mmp"))
	if len(paths) == 0 {
		t.Fatal("testdata has no models")
	}
	for _, path := range paths {
		prefix := strings.TrimSuffix(path, ".mmp")
		t.Run(strings.TrimPrefix(filepath.ToSlash(prefix), "testdata/"), func(t *testing.T) {
			m, err := mmp.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			test(t, releasedModel{m, prefix, must(files.Read(prefix+".csv", files.Options{}))})
		})
	}
}

func (r releasedModel) readFile(suffix string) []byte {
	return must(os.ReadFile(r.pathPrefix + suffix))
}

// assertPredictions compares m with the recorded output of mmp predict. Float scores depend on
// the kernel's summation order, so only the scores of an integer program must be identical.
func (r releasedModel) assertPredictions(t *testing.T, m *mmp.Model) {
	t.Helper()
	suffix, scoreTolerance, probabilityTolerance := ".float.csv", 1e-5, 1e-5
	if m.Program() != nil {
		suffix, scoreTolerance, probabilityTolerance = ".integer.csv", 0, 0x1p-12 // the recorded probabilities are not fixed point
	}
	records := must(csv.NewReader(bytes.NewReader(r.readFile(suffix))).ReadAll())
	header, predictions := records[0], must(m.PredictTable(r.inputs))
	if names := slices.Concat([]string{"prediction"}, m.ScoreNames(), m.ProbabilityNames()); !slices.Equal(names, header) || predictions.Len() != len(records)-1 {
		t.Fatalf("%s: %d rows of %q, expected %d of %q", suffix, predictions.Len(), names, len(records)-1, header)
	}
	for row, record := range records[1:] {
		assertValue := func(column int, actual, tolerance float64) {
			if expected := must(strconv.ParseFloat(record[column], 64)); !(math.Abs(actual-expected) <= tolerance) {
				t.Errorf("%s, row %d: %s is %v, expected %v", suffix, row+1, header[column], actual, expected)
			}
		}
		scores := predictions.Scores(row)
		magnitude := max(slices.Max(scores), -slices.Min(scores), 1)
		for i, score := range scores {
			assertValue(1+i, score, scoreTolerance*magnitude)
		}
		for i, probability := range m.Probabilities(nil, scores) {
			assertValue(1+len(scores)+i, probability, probabilityTolerance)
		}
		if prediction := predictions.At(row); m.IsRegression() {
			assertValue(0, prediction.Value, 1e-5*math.Abs(prediction.Value))
		} else if prediction.Label != record[0] {
			t.Errorf("%s, row %d: class %q, expected %q", suffix, row+1, prediction.Label, record[0])
		}
	}
}

func TestReleasedModelsPredictTheSame(t *testing.T) {
	forEachReleasedModel(t, func(t *testing.T, r releasedModel) {
		bothArithmetics(t, r.Model, r.assertPredictions)
	})
}

func parseMetadata(t *testing.T, file []byte) map[string]string {
	var header struct {
		Metadata map[string]string `json:"__metadata__"`
	}
	text, _ := split(file)
	if err := json.Unmarshal([]byte(text), &header); err != nil {
		t.Fatal(err)
	}
	return header.Metadata
}

// assertJSONSubset checks that actual has every value of expected. Its objects may have more keys.
func assertJSONSubset(t *testing.T, path string, actual, expected any) {
	actualObject, _ := actual.(map[string]any)
	actualArray, _ := actual.([]any)
	if object, ok := expected.(map[string]any); ok {
		for key, value := range object {
			assertJSONSubset(t, path+"."+key, actualObject[key], value)
		}
	} else if array, ok := expected.([]any); ok && len(array) == len(actualArray) {
		for i, value := range array {
			assertJSONSubset(t, fmt.Sprintf("%s[%d]", path, i), actualArray[i], value)
		}
	} else if !reflect.DeepEqual(actual, expected) {
		t.Errorf("%s is %v, expected %v", path, actual, expected)
	}
}

// Loading ignores unknown keys, so a renamed key shows only as a value that a save loses.
func TestReleasedModelsRoundTripThroughTheCurrentFormat(t *testing.T) {
	forEachReleasedModel(t, func(t *testing.T, r releasedModel) {
		original, saved := r.readFile(".mmp"), fileOf(r.Model)
		metadata := parseMetadata(t, saved)
		if metadata["version"] != "2" {
			t.Errorf("saved as version %q, expected 2", metadata["version"])
		}
		for key, text := range parseMetadata(t, original) {
			if key == "format" || key == "version" || key == "checksum" || key == "network" {
				continue
			}
			var actual, expected any
			if err := errors.Join(json.Unmarshal([]byte(metadata[key]), &actual), json.Unmarshal([]byte(text), &expected)); err != nil {
				t.Fatalf("%s: %v", key, err)
			}
			assertJSONSubset(t, key, actual, expected)
		}
		reloaded := must(mmp.Read(bytes.NewReader(saved)))
		if !bytes.Equal(fileOf(reloaded), saved) || !reflect.DeepEqual(reloaded.Network, r.Network) {
			t.Error("a second save or its network differs from the first")
		}
		bothArithmetics(t, reloaded, r.assertPredictions)
	})
}

// Firmware scales its inputs by the shifts of the header that it was written for.
func TestReleasedModelsExportTheSameC(t *testing.T) {
	forEachReleasedModel(t, func(t *testing.T, r releasedModel) {
		directory := t.TempDir()
		var shifts strings.Builder
		for _, file := range must(export.C(r.Model, export.Options{Check: r.listRawRows()})) {
			if err := os.WriteFile(filepath.Join(directory, file.Name), file.Text, 0o600); err != nil {
				t.Fatal(err)
			}
			for line := range strings.Lines(string(file.Text)) {
				if file.Name == "model.h" && shiftDefinition.MatchString(line) {
					shifts.WriteString(line)
				}
			}
		}
		if expected := string(r.readFile(".shifts.txt")); shifts.String() != expected {
			t.Errorf("model.h defines\n%sexpected\n%s", &shifts, expected)
		}

		if _, err := exec.LookPath("gcc"); err != nil {
			t.Skip("gcc is not installed")
		}
		var expected strings.Builder
		for _, record := range must(csv.NewReader(bytes.NewReader(r.readFile(".integer.csv"))).ReadAll())[1:] {
			fmt.Fprintln(&expected, strings.Join(record[1:1+r.Outputs()], ","))
		}
		command := exec.CommandContext(t.Context(), "sh", "-c", "gcc -std=c99 check.c model.c && ./a.out")
		command.Dir = directory
		if output, err := command.CombinedOutput(); err != nil || string(output) != expected.String() {
			t.Errorf("error %v, output\n%sexpected\n%s", err, output, &expected)
		}
	})
}

// shiftDefinition matches the macros that scale inputs and outputs. An input offset would change that scaling.
var shiftDefinition = regexp.MustCompile(`^#define MODEL_(SHIFT_|OFFSET_|INPUT_SHIFT|INPUT_OFFSET|OUTPUT_SHIFT)`)

func (r releasedModel) listRawRows() [][]float64 {
	bound := must(r.Schema.Bind(r.inputs))
	rows := make([][]float64, bound.Len())
	for row := range rows {
		rows[row] = make([]float64, len(r.Schema.Fields))
		bound.Raw(rows[row], row)
	}
	return rows
}

func TestReleasedModelsCertify(t *testing.T) {
	forEachReleasedModel(t, func(t *testing.T, r releasedModel) {
		eps := verify.Eps{Amounts: map[string]float64{}}
		for _, field := range r.Schema.Fields {
			if field.Kind == data.Numeric {
				eps.Amounts[field.Name] = min(math.Ldexp(1e-3, -field.Shift), 1e-3)
			}
		}
		bothArithmetics(t, r.Model, func(t *testing.T, m *mmp.Model) {
			// Row 0 is in the training range, and not near a class boundary.
			c := must(m.Certify(r.inputs, eps))[0]
			isTight := c.Low <= c.Prediction.Value && c.Prediction.Value <= c.High && c.High-c.Low < 0.05*c.Prediction.Value
			if m.IsRegression() && !isTight || !m.IsRegression() && !c.Certified {
				t.Errorf("certificate %+v, expected a certified class or bounds within 5%%", c)
			}
		})
	})
}

func TestReleasedRecipeTrains(t *testing.T) {
	var plan train.Plan
	if err := json.Unmarshal(must(os.ReadFile("testdata/version1/ensemble.recipe.json")), &plan, json.RejectUnknownMembers(true)); err != nil {
		t.Fatal(err)
	}
	g := testtable.NewGenerator(1)
	table := testtable.Build("a,b,c,y", testtable.GenerateRows(200, func(int) testtable.Row {
		x := g.DrawNormals(3, 1)
		return testtable.Row{x[0], x[1], x[2], testtable.FormatLabel(x[0]+x[1] > x[2])}
	}))
	record := must(mmp.Fit(t.Context(), table, "y", &mmp.FitOptions{Plan: &plan})).Training
	if !reflect.DeepEqual(record.Plan, plan) || record.Estimate.Error > 0.1 {
		t.Errorf("plan %+v with error %v, expected %+v with at most 0.1", record.Plan, record.Estimate.Error, plan)
	}
}

func TestPythonOpensAModel(t *testing.T) {
	python := os.Getenv("MMP_PYTHON")
	if python == "" {
		t.Skip("set MMP_PYTHON to a Python with safetensors")
	}
	const script = `
import json, safetensors, sys
with safetensors.safe_open(sys.argv[1], "numpy") as f:
    print(json.loads(f.metadata()["target"])["name"], json.loads(f.metadata()["network"])["layers"][-1]["outputs"], f.get_tensor("layers.0.weights").dtype)`
	const releasedPath = "testdata/version1/penguins.mmp"
	m, currentPath := must(mmp.Load(releasedPath)), filepath.Join(t.TempDir(), "model.mmp")
	if err := m.Save(currentPath); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{releasedPath, currentPath} {
		if output, err := exec.Command(python, "-c", script, path).CombinedOutput(); string(output) != "body_mass_g 1 float32\n" {
			t.Errorf("%s: %v: %s", path, err, output)
		}
	}
}

func TestMigrationRestoresTypedOperators(t *testing.T) {
	for name, expected := range map[string]string{
		"ensemble": "linear linear segments |",
		"pooled":   "pool |",
		"monotone": "segments |",
		"imported": "|",
	} {
		n := must(mmp.Load("testdata/version1/" + name + ".mmp")).Network
		actual := ""
		for _, op := range n.Operators[:n.Encoder] {
			actual += regexp.MustCompile(`pool|^segments|linear sparse`).FindString(op.String()) + " "
		}
		actual = strings.ReplaceAll(actual, " sparse", "") + "|"
		if _, endsInBias := n.Operators[len(n.Operators)-1].(*nn.Bias); actual != expected || !endsInBias {
			t.Errorf("%s: expected the encoder %q and a final bias, got\n%v", name, expected, n)
		}
	}
}
