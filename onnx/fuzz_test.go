package onnx

import (
	"io"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gomlx/compute-onnx/support/protos"
	"google.golang.org/protobuf/proto"
)

// seedNetworks are small networks on rows of two numbers, which use most operators between them.
var seedNetworks = []func(b *builder, x string) string{
	func(b *builder, x string) string {
		x = b.node("Gemm", attributes{intAttribute("transB", 1)}, x, b.floats([]float32{1, 2, 3, -4}, 2, 2), b.floats([]float32{1, 0}, 2))
		pair := b.floats([]float32{0.5, 2}, 2)
		x = b.node("BatchNormalization", nil, b.node("Relu", nil, x), pair, pair, pair, pair)
		return b.node("ArgMax", attributes{intAttribute("axis", 1)}, b.node("Softmax", nil, b.node("PRelu", nil, x, pair)))
	},
	func(b *builder, x string) string {
		w := b.node("Transpose", nil, b.node("Sqrt", nil, b.floats([]float32{4, 9}, 1, 2)))
		x = b.node("Clip", nil, b.node("LeakyRelu", nil, x), b.floats([]float32{-1}), b.floats([]float32{6}))
		x = b.node("Div", nil, b.node("MatMul", nil, b.node("Neg", nil, x), w), b.floats([]float32{3}))
		return b.node("Sigmoid", nil, b.node("Dropout", nil, x))
	},
	func(b *builder, x string) string {
		zero, one := b.indices([]int{0}), b.indices([]int{1})
		rows := b.node("Gather", nil, b.node("Slice", nil, b.node("Shape", nil, x), zero, one), zero)
		x = b.node("Reshape", nil, x, b.node("Concat", attributes{intAttribute("axis", 0)}, rows, b.indices([]int{-1})))
		x = b.node("Squeeze", nil, b.node("Unsqueeze", nil, b.toFloat(x), one), one)
		return b.node("Add", nil, b.node("Flatten", nil, x), b.floats([]float32{1, 2}, 2))
	},
}

// FuzzImport demands an error of one line, or a model that predicts and can be saved.
func FuzzImport(f *testing.F) {
	for _, network := range seedNetworks {
		b := &builder{graph: new(protos.GraphProto)}
		b.output("y", network(b, b.input("x", protos.TensorProto_FLOAT, []string{"a", "b"})), protos.TensorProto_FLOAT)
		file, err := proto.Marshal(&protos.ModelProto{Graph: b.graph, OpsetImport: []*protos.OperatorSetIdProto{{Version: 17}}})
		if err == nil {
			_, err = importFrom(file, nil)
		}
		if err != nil {
			f.Fatal(err)
		}
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		imported, err := importFrom(file, fstest.MapFS{})
		if err != nil {
			if strings.Contains(err.Error(), "\n") {
				t.Errorf("an error of several lines: %q", err)
			}
			return
		}
		m := imported.Model
		if _, err := m.Predict(make([]float64, len(m.Schema.Fields))); err != nil && !strings.Contains(err.Error(), "overflows") {
			t.Error(err)
		}
		if _, err := m.WriteTo(io.Discard); err != nil {
			t.Error(err)
		}
	})
}
