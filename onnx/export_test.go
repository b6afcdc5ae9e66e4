package onnx

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/compute-onnx/support/protos"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

var awkward = []string{"say \"ça\"\n*/", "", "日本", "scores", "true"}

func mixedSchema() *data.Schema {
	return &data.Schema{Fields: []data.Field{
		{Name: awkward[0], Offset: 200.000001, Shift: 3, Typical: 200.5, Flag: true},
		{Name: "numbers", Kind: data.Categorical, Categories: awkward, Typical: 1},
		{Name: "grade", Kind: data.Categorical, IsOrdered: true, Categories: []string{"true", "NA", "2"}, IsInteger: true, Max: 2, Typical: 2, Offset: 1, Shift: -1, Flag: true},
		{Name: "tiny", Offset: 3e-30, Shift: 100, Typical: 1e-30},
		{Name: "huge", Offset: -1e30, Shift: -100, Flag: true},
		{Name: "colour", Kind: data.Categorical, Categories: []string{"red", "NA"}},
	}}
}

func plainSchema(columns int) *data.Schema {
	s := new(data.Schema)
	for i := range columns {
		s.Fields = append(s.Fields, data.Field{Name: fmt.Sprint("x", i)})
	}
	return s
}

// randomLayer returns a layer in one of the ways that layers are stored.
func randomLayer(r *rand.Rand, kind nn.Kind, inputs, outputs int) *nn.Layer {
	var rows [][]nn.Entry
	style := r.IntN(3)
	for len(rows) < outputs {
		first := r.IntN(inputs)
		run := span(first, 1+r.IntN(inputs-first))
		for range min(1+r.IntN(5), outputs-len(rows)) {
			if style == 0 { // scattered links, and not blocks
				run = r.Perm(inputs)[:1+r.IntN(min(3, inputs))]
			}
			var row []nn.Entry
			for _, j := range run {
				row = append(row, nn.Entry{Input: j, Weight: float32(r.NormFloat64())})
			}
			if kind == nn.Linear && r.IntN(8) == 0 {
				row = nil
			}
			rows = append(rows, row)
		}
	}
	if style == 2 {
		return nn.Sparse(kind, inputs, rows).ToDense()
	}
	return nn.Sparse(kind, inputs, rows)
}

func randomGrouped(r *rand.Rand, kind nn.Kind, inputs, outputs, groups int) *nn.Layer {
	l := nn.Grouped(kind, inputs, outputs, groups, nil)
	for i := range l.Weights {
		l.Weights[i] = float32(r.NormFloat64())
	}
	return l
}

func exportModels(r *rand.Rand) map[string]*mmp.Model {
	model := func(s *data.Schema, classes []string, layers ...nn.Operator) *mmp.Model {
		return &mmp.Model{Schema: s, Network: nn.Chain(layers...), Target: data.Target{Name: "y", Classes: classes}}
	}
	width := mixedSchema().Width()
	features := []nn.Segment{{Input: 0, Scale: 2, Shift: 1, Hi: 1}, {Input: 0, Scale: 2, Hi: 3}}
	for i := range width {
		features = append(features, nn.Unclamped(i, 0.5))
	}
	models := map[string]*mmp.Model{
		"encoder": model(mixedSchema(), awkward, append(newEncoder(width, features),
			randomGrouped(r, nn.Linear, len(features), 20, 1), randomGrouped(r, nn.MaxPlus, 20, 10, 10), randomGrouped(r, nn.Linear, 10, 5, 1))...),
		"grouped": model(plainSchema(12), []string{"no", "yes"}, randomGrouped(r, nn.Linear, 12, 24, 3),
			randomGrouped(r, nn.MinPlus, 24, 12, 4), randomGrouped(r, nn.Linear, 12, 6, 6), randomGrouped(r, nn.Linear, 6, 1, 1), nn.NewBias([]float32{1})),
		"wide":       model(plainSchema(100), nil, nn.Signs(100, 1), randomGrouped(r, nn.MinPlus, 200, 150, 1), randomGrouped(r, nn.MaxPlus, 150, 1, 1)),
		"categories": model(&data.Schema{Fields: mixedSchema().Fields[1:2]}, nil, randomGrouped(r, nn.Linear, 5, 1, 1)),
		"identity":   model(mixedSchema(), nil, nn.Identity(nn.Linear, width)),
	}
	models["multilabel"] = model(plainSchema(4), nil, randomGrouped(r, nn.Linear, 4, 3, 1))
	models["multilabel"].Multilabel = true
	models["grouped"].Temperature, models["grouped"].ScoreShift = 2.5, -0.75
	for i := range 30 {
		var layers []*nn.Layer
		for inputs := width; len(layers) < 1+i%5; inputs = layers[len(layers)-1].Outputs {
			layers = append(layers, randomLayer(r, nn.Kind(r.IntN(3)), inputs, 1+r.IntN(20)))
		}
		models[fmt.Sprint("random", i)] = model(mixedSchema(), nil, nn.Chain(layers...).Operators...)
	}
	return models
}

// randomRows returns raw rows, and the same as the graph's inputs, with null for NaN.
func randomRows(r *rand.Rand, s *data.Schema) (rows [][]float64, inputs map[string][]any) {
	inputs = map[string][]any{}
	for range 50 {
		var row []float64
		for _, f := range s.Fields {
			if f.Kind == data.Categorical {
				texts := slices.Concat(f.Categories, missingTexts, []string{"TRUE", "never seen"})
				text := texts[r.IntN(len(texts))]
				row, inputs["categories"] = append(row, float64(f.Code(text))), append(inputs["categories"], text)
				continue
			}
			x := float64(float32(f.Offset + math.Ldexp(r.NormFloat64(), -f.Shift)))
			var cell any = x
			if r.IntN(10) == 0 {
				x, cell = math.NaN(), nil
			}
			row, inputs["numbers"] = append(row, x), append(inputs["numbers"], cell)
		}
		rows = append(rows, row)
	}
	return rows, inputs
}

func exported(t *testing.T, m *mmp.Model) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := Export(&file, m); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func write(t *testing.T, path string, contents []byte) {
	t.Helper()
	if err := os.WriteFile(path, contents, 0o600); err != nil {
		t.Fatal(err)
	}
}

// writeRuntimeCase writes the graph and the inputs that testdata/run.py reads.
func writeRuntimeCase(t *testing.T, stem string, m *mmp.Model, inputs map[string][]any) {
	t.Helper()
	text, err := json.Marshal(inputs)
	if err != nil {
		t.Fatal(err)
	}
	write(t, stem+".in.json", text)
	write(t, stem+".onnx", exported(t, m))
}

func TestExportMatchesRuntime(t *testing.T) {
	assertRuntimeMatches(t, exportModels(rand.New(rand.NewPCG(1, 2))))
}

// assertRuntimeMatches compares each model with ONNX Runtime's outputs for its export, on random rows.
func assertRuntimeMatches(t *testing.T, models map[string]*mmp.Model) {
	dir, rows := t.TempDir(), map[string][][]float64{}
	for name, m := range models {
		var inputs map[string][]any
		rows[name], inputs = randomRows(rand.New(rand.NewPCG(3, 4)), m.Schema)
		writeRuntimeCase(t, filepath.Join(dir, name), m, inputs)
	}
	python(t, "testdata/run.py", dir)
	for name, m := range models {
		t.Run(name, func(t *testing.T) {
			a := readAnswers(t, filepath.Join(dir, name+".out.json"))
			if classifies := m.Target.Classes != nil; classifies != (a.Label != nil) || m.HasProbabilities() != (a.Probabilities != nil) {
				t.Errorf("classes %q, but %d labels and %d probabilities", m.Target.Classes, len(a.Label), len(a.Probabilities))
			}
			a.Rows = rows[name]
			a.check(t, m)
		})
	}
}

func exportedGraph(t *testing.T, m *mmp.Model) *protos.ModelProto {
	t.Helper()
	model, err := parse(exported(t, m))
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestExportKeepsLayersSmall(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for name, l := range map[string]*nn.Layer{
		"grouped linear": randomGrouped(r, nn.Linear, 2000, 2000, 100),
		"sparse blocks":  randomGrouped(r, nn.Linear, 2000, 2000, 100).ToSparse(),
		"grouped max":    randomGrouped(r, nn.MaxPlus, 2000, 1000, 1000),
		"dense min":      randomGrouped(r, nn.MinPlus, 2000, 50, 1),
	} {
		m := &mmp.Model{Schema: plainSchema(2000), Network: &nn.Network{Operators: []nn.Operator{l}}}
		stored := 0
		for _, c := range exportedGraph(t, m).Graph.Initializer {
			if !strings.HasPrefix(c.Name, "layer") {
				continue
			}
			stored += len(c.FloatData) + len(c.Int64Data)
			// Each tropical weight makes a term for each row.
			if l.Kind != nn.Linear && len(c.FloatData) > maxTerms {
				t.Errorf("%s: one node holds %d terms for each row", name, len(c.FloatData))
			}
		}
		if weights := len(l.Weights); stored < weights || stored > weights+weights/100 {
			t.Errorf("%s: %d values for %d weights", name, stored, weights)
		}
	}
}

func TestExportDescribesItself(t *testing.T) {
	model := exportedGraph(t, exportModels(rand.New(rand.NewPCG(1, 2)))["encoder"])
	expected := map[string][]string{"numbers": {awkward[0], "tiny", "huge"}, "categories": {"numbers", "grade", "colour"}, "classes": awkward}
	for _, entry := range model.MetadataProps {
		var names []string
		if err := json.Unmarshal([]byte(entry.Value), &names); err != nil {
			t.Fatal(err)
		}
		if slices.Equal(names, expected[entry.Key]) {
			delete(expected, entry.Key)
		}
	}
	if len(expected) > 0 {
		t.Errorf("the metadata lacks %q", expected)
	}
	if first := model.Graph.Output[0].Name; first != "scores" {
		t.Errorf("the first output is %q", first)
	}
}

func newEncoder(inputs int, segments []nn.Segment) []nn.Operator {
	return []nn.Operator{nn.NewSegments(inputs, segments)}
}
