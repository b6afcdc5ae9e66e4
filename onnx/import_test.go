package onnx

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/compute-onnx/support/protos"
	"google.golang.org/protobuf/proto"

	"github.com/mmp/mmp"
)

// A graphFunc adds nodes after the input x, and returns the name of the output.
type graphFunc func(b *builder, x string) string

// importGraph imports a graph whose input has shape [batchSize, width]. A batchSize of 0 is dynamic.
func importGraph(t *testing.T, opsetVersion, batchSize int64, width int, build graphFunc) (*mmp.Model, error) {
	t.Helper()
	b := &builder{graph: new(protos.GraphProto)}
	b.output("y", build(b, b.input("x", protos.TensorProto_FLOAT, make([]string, width))), protos.TensorProto_FLOAT)
	if batchSize > 0 {
		b.graph.Input[0].Type.GetTensorType().Shape.Dim[0].Value = &protos.TensorShapeProto_Dimension_DimValue{DimValue: batchSize}
	}
	file, err := proto.Marshal(&protos.ModelProto{Graph: b.graph, OpsetImport: []*protos.OperatorSetIdProto{{Version: opsetVersion}}})
	if err != nil {
		t.Fatal(err)
	}
	imported, err := importFrom(file, nil)
	if err != nil {
		return nil, err
	}
	var saved bytes.Buffer
	if _, err := imported.Model.WriteTo(&saved); err != nil {
		t.Fatal(err)
	}
	return mmp.Read(&saved)
}

func computeScores(t *testing.T, m *mmp.Model, row ...float64) []float64 {
	t.Helper()
	scores := make([]float64, m.Outputs())
	if err := m.Scores(scores, row); err != nil {
		t.Fatal(err)
	}
	return scores
}

func TestImportAcceptsAnyFiniteInput(t *testing.T) {
	for _, scale := range []float32{1, 0.75, 1e-20} {
		m, err := importGraph(t, 17, 0, 1, func(b *builder, x string) string {
			x = b.node("Mul", nil, x, b.floats([]float32{scale}))
			return b.node("LeakyRelu", nil, b.node("MatMul", nil, x, b.floats([]float32{1e-6}, 1, 1)))
		})
		if err != nil {
			t.Fatal(err)
		}
		for _, x := range []float64{3e12, 7e25, math.MaxFloat32, -math.MaxFloat32} {
			expected := max(x, 0.01*x) * float64(scale) * 1e-6
			near(t, "scores", computeScores(t, m, x), []float64{expected})
		}
	}
}

func TestImportMultilabelSigmoid(t *testing.T) {
	m, err := importGraph(t, 17, 0, 3, func(b *builder, x string) string { return b.node("Sigmoid", nil, x) })
	if err != nil {
		t.Fatal(err)
	}
	near(t, "probabilities", m.Probabilities(nil, computeScores(t, m, 0, math.Log(3), math.Log(9))), []float64{0.5, 0.75, 0.9})
	if names := m.WithNetwork(m.Network).ProbabilityNames(); !slices.Equal(names, []string{"proba_0", "proba_1", "proba_2"}) {
		t.Errorf("ProbabilityNames() = %q", names)
	}
}

func alongAxis(op string, axis int64) graphFunc {
	return func(b *builder, x string) string { return b.node(op, attributes{intAttribute("axis", axis)}, x) }
}

func reshapeTo(dims ...int) graphFunc {
	return func(b *builder, x string) string { return b.reshape(x, dims...) }
}

func withAxes(op string, axes ...int) graphFunc {
	return func(b *builder, x string) string { return b.node(op, nil, x, b.indices(axes)) }
}

func chainNodes(steps ...graphFunc) graphFunc {
	return func(b *builder, x string) string {
		for _, step := range steps {
			x = step(b, x)
		}
		return x
	}
}

func getDimension(b *builder, x string, axis int) string {
	return b.node("Gather", nil, b.node("Shape", nil, x), b.indices([]int{axis}))
}

func divideByDimension(axis int) graphFunc {
	return func(b *builder, x string) string { return b.node("Div", nil, x, b.toFloat(getDimension(b, x, axis))) }
}

func reshapeToDimensions(first, second int) graphFunc {
	return func(b *builder, x string) string {
		return b.node("Reshape", nil, x, b.concat([]string{getDimension(b, x, first), getDimension(b, x, second)}))
	}
}

func TestImportRejectsOperatorsAcrossRows(t *testing.T) {
	sumColumns := func(b *builder, x string) string { return b.node("MatMul", nil, x, b.floats(make([]float32, 6), 6, 1)) }
	for i, test := range []struct {
		operator     string
		opsetVersion int64
		build        graphFunc
	}{
		{"Softmax", 11, alongAxis("Softmax", 0)},
		{"LogSoftmax", 11, alongAxis("LogSoftmax", -2)},
		{"Softmax", 13, alongAxis("Softmax", 0)},
		{"Softmax", 13, chainNodes(reshapeTo(-1), alongAxis("Softmax", -1))},
		{"Softmax", 11, chainNodes(reshapeTo(1, -1, 6), alongAxis("Softmax", 1))},
		{"Softmax", 13, chainNodes(reshapeTo(-1, 1), alongAxis("Softmax", 0))},
		{"Softmax", 13, chainNodes(withAxes("Squeeze"), alongAxis("Softmax", 0))},
		{"ArgMax", 13, alongAxis("ArgMax", 0)},
		{"ArgMax", 13, chainNodes(reshapeTo(-1), alongAxis("ArgMax", 0))},
		{"Flatten", 13, alongAxis("Flatten", 0)},
		{"Reshape", 13, reshapeTo(1, -1)},
		{"Reshape", 13, reshapeTo(2, -1)},
		{"Reshape", 13, reshapeTo(6, -1)},
		{"Reshape", 13, reshapeToDimensions(1, 0)},
		{"MatMul", 13, chainNodes(reshapeTo(-1), sumColumns)},
		{"Sub", 13, chainNodes(sumColumns, func(b *builder, x string) string { return b.node("Sub", nil, x, b.reshape(x, 1, -1)) })},
		{"Transpose", 13, func(b *builder, x string) string { return b.node("Transpose", nil, x) }},
		{"Concat", 13, func(b *builder, x string) string { return b.concat([]string{x, x}) }},
		{"Gather", 13, withAxes("Gather", 0)},
	} {
		for _, batchSize := range []int64{0, 4} {
			_, err := importGraph(t, test.opsetVersion, batchSize, 6, test.build)
			if err == nil || !strings.Contains(err.Error(), "("+test.operator+" ") {
				t.Errorf("case %d, batch size %d: expected an error that names %s, got %v", i, batchSize, test.operator, err)
			}
		}
	}
	if _, err := importGraph(t, 13, 0, 6, divideByDimension(0)); err == nil || !strings.Contains(err.Error(), "from a Shape") {
		t.Errorf("division by the batch size: got %v", err)
	}
}

func TestImportAcceptsOperatorsWithinRows(t *testing.T) {
	for i, test := range []struct {
		opsetVersion, batchSize int64
		build                   graphFunc
		scale                   float64
	}{
		{11, 1, alongAxis("Softmax", 0), 1},
		{11, 0, chainNodes(reshapeTo(0, 2, 3), alongAxis("Softmax", 1)), 1},
		{13, 0, chainNodes(withAxes("Unsqueeze", 0, 3), alongAxis("Softmax", 2)), 1},
		{13, 0, chainNodes(withAxes("Squeeze", 0), alongAxis("Softmax", 0)), 1},
		{13, 0, chainNodes(reshapeTo(-1), reshapeTo(-1, 6), alongAxis("ArgMax", 1)), 1},
		{13, 0, chainNodes(reshapeTo(1, 6), alongAxis("Softmax", 1)), 1},
		{13, 4, chainNodes(reshapeTo(8, 3), reshapeTo(4, -1), alongAxis("Softmax", 1)), 1},
		{13, 0, reshapeToDimensions(0, 1), 1},
		{13, 4, reshapeToDimensions(0, 1), 1},
		{13, 0, divideByDimension(1), 1. / 6},
		{13, 4, divideByDimension(0), 1. / 4},
	} {
		m, err := importGraph(t, test.opsetVersion, test.batchSize, 6, test.build)
		if err != nil {
			t.Errorf("case %d: %v", i, err)
			continue
		}
		row := []float64{1, 2, 3, 4, 5, 6}
		near(t, "scores", computeScores(t, m, row...), zip(row, repeatValue(6, test.scale), mul))
	}
}
