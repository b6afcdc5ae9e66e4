package onnx

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// newEncodingModel returns a model whose scores are the encoding of one field.
func newEncodingModel(f data.Field, markers ...string) *mmp.Model {
	f.Name = "x"
	return &mmp.Model{
		Schema:  &data.Schema{Fields: []data.Field{f}, Missing: markers},
		Network: &nn.Network{Operators: []nn.Operator{nn.Identity(nn.Linear, f.Width())}},
	}
}

func TestExportEncodesColumnsAsPredictDoes(t *testing.T) {
	withOffset := newEncodingModel(data.Field{})
	withOffset.Target.Offset = -3e12
	count := newEncodingModel(data.Field{})
	count.Network.Operators = nn.ReLU(count.Network.Flatten()[0], []float32{1})
	labels := func(markers []string, categories ...string) *mmp.Model {
		m := newEncodingModel(data.Field{Kind: data.Categorical, Categories: categories, Typical: 2}, markers...)
		m.Network.Operators[0] = nn.Dense(nn.Linear, 3, 1, []float32{1, 2, 3})
		return m
	}
	tests := map[string]struct {
		model    *mmp.Model
		numbers  []float64
		texts    []string
		expected []float64
	}{
		"timestamp":   {model: newEncodingModel(data.Field{Offset: 1.6e9, Shift: -4}), numbers: []float64{1.6e9 + 1, 1.6e9 - 40}, expected: []float64{0.0625, -2.5}},
		"huge":        {model: newEncodingModel(data.Field{Offset: 0x1p700, Shift: -699}), numbers: []float64{0, 0x1p701}, expected: []float64{-2, 2}},
		"tiny":        {model: newEncodingModel(data.Field{Shift: 900}), numbers: []float64{0x3p-900, 1}, expected: []float64{3, data.Saturation}},
		"unsaturated": {model: newEncodingModel(data.Field{Unsaturated: true}), numbers: []float64{0x1p100}, expected: []float64{0x1p100}},
		"radius": {
			model:   newEncodingModel(data.Field{Offset: 8, Shift: 1, Typical: 9, Radius: 4}),
			numbers: []float64{-1e9, 6, 13.5}, expected: []float64{-6, -4, 10},
		},
		"markers": {
			model:   newEncodingModel(data.Field{Typical: 7, Flag: true}, "-1,000", "99.9", "n.d."),
			numbers: []float64{-1000, 99.9, 100}, expected: []float64{7, 1, 7, 1, 100, 0},
		},
		"double markers": {
			model:   newEncodingModel(data.Field{Offset: 1.6e9, Typical: 1.6e9 + 3, Radius: 8}, "99.9"),
			numbers: []float64{99.9, float64(float32(99.9)), 99.8}, expected: []float64{3, 3, -5},
		},
		"offset": {model: withOffset, numbers: []float64{0.25}, expected: []float64{-3e12 + 0.25}},
		"count":  {model: count, numbers: []float64{-5, 2}, expected: []float64{0, 3}},
		"text markers": {
			model: labels([]string{"n.d.", "-1"}, "a", "b", ""),
			texts: []string{"n.d.", "-1", "-1.0", "n/a", "<NA>", `\N`, "Null", "N.D."}, expected: []float64{3, 3, 3, 3, 3, 3, 3, 0},
		},
		"spellings": {
			model: labels(nil, "caf\u00e9", "True", "c"),
			texts: []string{"cafe\u0301", "true", "tRUE", "false", "C"}, expected: []float64{1, 2, 2, 0, 0},
		},
		"ordered categories": {
			model: newEncodingModel(data.Field{Kind: data.Categorical, IsOrdered: true, Categories: []string{"b", "7", "a"}, IsInteger: true, Max: 2, Typical: 1, Flag: true}, "n.d."),
			texts: []string{"b", "7.0", "a", "c", "", "NA", "n.d."}, expected: []float64{0, 0, 1, 0, 2, 0, 1, 1, 1, 1, 1, 1, 1, 1},
		},
		"numeric categories": {
			model: labels(nil, "7", "2.50", "010"),
			texts: []string{"7.0", "+7", "007", "2.5", "10", "1e+01", "2", "3"}, expected: []float64{1, 1, 1, 2, 3, 3, 0, 0},
		},
	}
	directory := t.TempDir()
	for name, test := range tests {
		inputs := map[string][]any{}
		for _, x := range test.numbers {
			inputs["numbers"] = append(inputs["numbers"], x)
		}
		for _, text := range test.texts {
			inputs["categories"] = append(inputs["categories"], text)
		}
		writeRuntimeCase(t, filepath.Join(directory, name), test.model, inputs)

		column := data.Numbers("x", test.numbers)
		if test.texts != nil {
			column = data.Strings("x", test.texts)
		}
		predictions, err := test.model.PredictTable(data.NewTable(column))
		if err != nil {
			t.Fatal(err)
		}
		var scores []float64
		for row := range predictions.Len() {
			scores = append(scores, predictions.Scores(row)...)
		}
		if !slices.Equal(scores, test.expected) {
			t.Errorf("%s: PredictTable gives %v, expected %v", name, scores, test.expected)
		}
	}
	python(t, "testdata/run.py", directory)
	for name, test := range tests {
		if scores := slices.Concat(readAnswers(t, filepath.Join(directory, name+".out.json")).Scores...); !slices.Equal(scores, test.expected) {
			t.Errorf("%s: ONNX Runtime gives %v, expected %v", name, scores, test.expected)
		}
	}
}

func TestPaddedTextsKeepTheirCategory(t *testing.T) {
	codes, err := mapSpellings(data.Field{Name: "x", Kind: data.Categorical, Categories: []string{"a", "b", ""}, Typical: 2}, nil)
	if err != nil || codes[" b"] != 1 || codes["b "] != 1 || codes[" ?"] != 2 {
		t.Errorf("codes %v, error %v", codes, err)
	}
}

func TestOnlyUnresolvedColumnsNeedDoubles(t *testing.T) {
	for _, test := range []struct {
		field    data.Field
		expected string
	}{
		{data.Field{}, "float"},
		{data.Field{Offset: 2024, Shift: 1}, "float"},
		{data.Field{Offset: 1.6e9, Shift: -24}, "float"},
		{data.Field{Offset: 3e-30, Shift: 100}, "float"},
		{data.Field{Offset: 1.6e9, Shift: -10}, "double"},
		{data.Field{Offset: 48.85, Shift: 10}, "double"},
		{data.Field{Shift: -120, Max: math.MaxFloat32}, "double"},
		{data.Field{Kind: data.Categorical, Categories: []string{"a"}}, ""},
	} {
		m := newEncodingModel(test.field)
		p, graph := ChoosePrecision(m), exportedGraph(t, m).Graph
		if p.Numbers != test.expected || p.Scores != "float" || (p.Numbers == "double") != slices.Equal(p.DoubleColumns, []string{"x"}) {
			t.Errorf("%+v: got %+v, expected numbers of type %q", test.field, p, test.expected)
		}
		if kind := dataType(graph.Input[0].Type.GetTensorType().ElemType); p.Numbers != "" && kind != elementTypes[p.Numbers] {
			t.Errorf("%+v: the input has type %v", test.field, kind)
		}
	}
}
