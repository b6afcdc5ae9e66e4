package onnx

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/gomlx/compute-onnx/support/protos"
	"google.golang.org/protobuf/proto"

	"github.com/mmp/mmp"
)

// The versions of ONNX 1.13; nothing newer is needed.
const (
	irVersion = 8
	opset     = 18
	mlOpset   = 3
	mlDomain  = "ai.onnx.ml"
)

// Export writes m as an ONNX graph from raw columns to scores.
//
// The input "numbers" holds the numeric columns as [rows, columns], with NaN or
// one of the schema's markers for a missing value. If the model has categorical
// columns, the input "categories" holds those as strings. Both follow the
// schema's order. For a signal model, "numbers" holds the raw samples of each window as
// [rows, time, channels].
//
// The first output is "scores", as [rows, outputs]: for a regression, the
// prediction of each target column. A model with classes also gives
// "probabilities" and "label", a multilabel model "probabilities", and an anomaly model "label".
//
// Numbers and scores are floats, unless [ChoosePrecision] says that they are doubles.
func Export(w io.Writer, m *mmp.Model) error {
	if err := m.Validate(); err != nil {
		return err
	}
	b := &builder{graph: &protos.GraphProto{Name: "mmp"}}
	precision := ChoosePrecision(m)
	x, err := b.encodeColumns(m.Schema, elementTypes[precision.Numbers])
	if err != nil {
		return err
	}
	scores := b.node("Transpose", nil, b.inOrder(b.addNetwork("layer", m.Network, x)))
	shifted, scoreType := scores, elementTypes[precision.Scores]
	var offsets []float64
	for _, column := range m.Target.Columns() {
		offsets = append(offsets, column.Offset)
	}
	if !all(offsets, 0) {
		shifted = b.node("Add", nil, b.cast(scores, scoreType), b.addNumbers(scoreType, offsets, len(offsets)))
	}
	b.output("scores", shifted, scoreType, m.Outputs())
	b.describe("scores", m.ScoreNames())
	if len(m.Target.Classes) > 0 || m.Multilabel {
		b.classes(m, scores)
	}

	model := &protos.ModelProto{
		IrVersion:     irVersion,
		OpsetImport:   []*protos.OperatorSetIdProto{{Version: opset}},
		ProducerName:  "mmp",
		Graph:         b.graph,
		MetadataProps: b.metadata,
	}
	if slices.ContainsFunc(b.graph.Node, func(n *protos.NodeProto) bool { return n.Domain == mlDomain }) {
		model.OpsetImport = append(model.OpsetImport, &protos.OperatorSetIdProto{Domain: mlDomain, Version: mlOpset})
	}
	if size := proto.Size(model); size > math.MaxInt32 {
		return fmt.Errorf("the graph takes %d bytes, above the 2 GiB limit of an ONNX file; simplify the model first", size)
	}
	file, err := proto.Marshal(model)
	if err != nil {
		return err
	}
	_, err = w.Write(file)
	return err
}

// describe records names in the model's metadata, as a JSON list. Users' text
// goes only there and into string constants, never into the graph's own names.
func (b *builder) describe(key string, names []string) {
	list, _ := json.Marshal(names) // strings always encode
	b.metadata = append(b.metadata, &protos.StringStringEntryProto{Key: key, Value: string(list)})
}

// classes adds the outputs of a classifier.
func (b *builder) classes(m *mmp.Model, scores string) {
	b.scope = "classes"
	if m.Outputs() == 1 {
		// A margin s counts as the two scores 0 and s.
		scores = b.node("Mul", nil, scores, b.floats([]float32{0, 1}, 2))
	}
	if m.HasProbabilities() {
		b.addProbabilities(m, scores)
	}
	if len(m.Target.Classes) > 0 {
		b.addLabel(m.Target.Classes, scores)
	}
}

// addProbabilities adds the output that [mmp.Model.Probabilities] gives, from a score for each class.
func (b *builder) addProbabilities(m *mmp.Model, scores string) {
	shifted := scores
	if m.Outputs() == 1 {
		shifted = b.node("Add", nil, scores, b.floats([]float32{0, float32(m.ScoreShift)}, 2))
	}
	if len(m.ClassShifts) > 0 {
		var shifts []float32
		for _, shift := range m.ClassShifts {
			shifts = append(shifts, float32(shift))
		}
		shifted = b.node("Add", nil, scores, b.floats(shifts, len(shifts)))
	}
	logits := b.node("Div", nil, shifted, b.floats([]float32{float32(cmp.Or(m.Temperature, 1))}))
	activation := "Softmax"
	if m.Multilabel {
		activation = "Sigmoid"
	}
	b.output("probabilities", b.node(activation, nil, logits), protos.TensorProto_FLOAT, len(m.ProbabilityNames()))
}

// addLabel adds the output that [mmp.Model.Decide] gives, from a score for each class.
func (b *builder) addLabel(classes []string, scores string) {
	best := b.reshape(b.node("ArgMax", attributes{intAttribute("axis", 1)}, scores), -1)
	names := b.constant(&protos.TensorProto{StringData: toBytes(classes)}, protos.TensorProto_STRING, len(classes))
	b.output("label", b.node("Gather", nil, names, best), protos.TensorProto_STRING)
	b.describe("classes", classes)
}
