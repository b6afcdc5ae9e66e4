package onnx

import (
	"fmt"
	"slices"

	"github.com/gomlx/compute-onnx/support/protos"
)

// A builder adds nodes and constants to a graph. Its methods take and return
// the names of tensors.
type builder struct {
	graph    *protos.GraphProto
	metadata []*protos.StringStringEntryProto
	scope    string // starts each new name, so that a viewer shows what a node is for
}

type attributes = []*protos.AttributeProto

// intAttribute must not be given 0. The messages are proto3, which leaves a
// zero out of the file, and some readers then use the attribute's default.
func intAttribute(name string, value int64) *protos.AttributeProto {
	return &protos.AttributeProto{Name: name, Type: protos.AttributeProto_INT, I: value}
}

func intsAttribute(name string, values ...int) *protos.AttributeProto {
	return &protos.AttributeProto{Name: name, Type: protos.AttributeProto_INTS, Ints: convert[int64](values)}
}

func (b *builder) node(op string, attrs attributes, inputs ...string) string {
	name := fmt.Sprintf("%s/%s_%d", b.scope, op, len(b.graph.Node))
	b.graph.Node = append(b.graph.Node, &protos.NodeProto{Name: name, OpType: op, Attribute: attrs, Input: inputs, Output: []string{name}})
	return name
}

// input declares a tensor [rows, dims..., columns].
func (b *builder) input(name string, kind protos.TensorProto_DataType, columns []string, dims ...int) string {
	b.graph.Input = append(b.graph.Input, batchOf(name, kind, append(dims, len(columns))...))
	b.describe(name, columns)
	return name
}

// output declares x as a result of shape [rows, dims...].
func (b *builder) output(name, x string, kind protos.TensorProto_DataType, dims ...int) {
	b.graph.Node = append(b.graph.Node, &protos.NodeProto{Name: name, OpType: "Identity", Input: []string{x}, Output: []string{name}})
	b.graph.Output = append(b.graph.Output, batchOf(name, kind, dims...))
}

func batchOf(name string, kind protos.TensorProto_DataType, dims ...int) *protos.ValueInfoProto {
	shape := []*protos.TensorShapeProto_Dimension{{Value: &protos.TensorShapeProto_Dimension_DimParam{DimParam: "rows"}}}
	for _, d := range dims {
		shape = append(shape, &protos.TensorShapeProto_Dimension{Value: &protos.TensorShapeProto_Dimension_DimValue{DimValue: int64(d)}})
	}
	tensor := &protos.TypeProto_Tensor{ElemType: int32(kind), Shape: &protos.TensorShapeProto{Dim: shape}}
	return &protos.ValueInfoProto{Name: name, Type: &protos.TypeProto{Value: &protos.TypeProto_TensorType{TensorType: tensor}}}
}

func (b *builder) constant(t *protos.TensorProto, kind protos.TensorProto_DataType, dims ...int) string {
	t.Name = fmt.Sprintf("%s/constant_%d", b.scope, len(b.graph.Initializer))
	t.DataType, t.Dims = int32(kind), convert[int64](dims)
	b.graph.Initializer = append(b.graph.Initializer, t)
	return t.Name
}

func (b *builder) floats(values []float32, dims ...int) string {
	return b.constant(&protos.TensorProto{FloatData: values}, protos.TensorProto_FLOAT, dims...)
}

// addNumbers adds a constant whose kind is FLOAT or DOUBLE.
func (b *builder) addNumbers(kind dataType, values []float64, dims ...int) string {
	if kind == protos.TensorProto_FLOAT {
		return b.floats(convert[float32](values), dims...)
	}
	return b.constant(&protos.TensorProto{DoubleData: values}, kind, dims...)
}

func (b *builder) ints(values []int, dims ...int) string {
	return b.constant(&protos.TensorProto{Int64Data: convert[int64](values)}, protos.TensorProto_INT64, dims...)
}

func (b *builder) indices(values []int) string { return b.ints(values, len(values)) }

func (b *builder) reshape(x string, dims ...int) string {
	return b.node("Reshape", nil, x, b.indices(dims))
}

func (b *builder) transpose(x string, permutation ...int) string {
	return b.node("Transpose", attributes{intsAttribute("perm", permutation...)}, x)
}

func (b *builder) cast(x string, to dataType) string {
	return b.node("Cast", attributes{intAttribute("to", int64(to))}, x)
}

func (b *builder) toFloat(x string) string { return b.cast(x, protos.TensorProto_FLOAT) }

// each applies op between every unit or channel of x and its operand, unless all
// the operands are neutral.
func (b *builder) each(op, x string, operands []float32, neutral float32) string {
	if !slices.ContainsFunc(operands, func(v float32) bool { return v != neutral }) {
		return x
	}
	return b.node(op, nil, x, b.floats(operands, len(operands), 1))
}

// concat stacks the units of tensors [units, rows], or the channels of [rows, channels, time].
func (b *builder) concat(parts []string) string {
	if len(parts) == 1 {
		return parts[0]
	}
	return b.node("Concat", attributes{intAttribute("axis", -2)}, parts...)
}

// vectors is a tensor [units, rows] that stores unit i at indexes[i]. With the
// rows last, picking a unit copies one run of memory. Units are left in the
// order in which they were computed, since the next layer picks them anyway.
type vectors struct {
	name    string
	indexes []int
}

// join stacks parts, which between them hold the given units in that order.
func (b *builder) join(parts []string, units []int) vectors {
	x := vectors{b.concat(parts), make([]int, len(units))}
	for index, unit := range units {
		x.indexes[unit] = index
	}
	return x
}

// gatherUnits returns the given units of x, as [len(units), rows].
func (b *builder) gatherUnits(x vectors, units []int) string {
	indexes := make([]int, len(units))
	for i, unit := range units {
		indexes[i] = x.indexes[unit]
	}
	switch first, n := indexes[0], len(indexes); {
	case !slices.Equal(indexes, span(first, n)):
		return b.node("Gather", nil, x.name, b.indices(indexes))
	case n < len(x.indexes):
		return b.node("Slice", nil, x.name, b.indices([]int{first}), b.indices([]int{first + n}))
	}
	return x.name
}

func (b *builder) inOrder(x vectors) string { return b.gatherUnits(x, span(0, len(x.indexes))) }

// span returns n integers that count up from first.
func span(first, n int) []int {
	s := make([]int, n)
	for i := range s {
		s[i] = first + i
	}
	return s
}

type number interface {
	int | int32 | int64 | uint64 | float32 | float64
}

func convert[To, From number](values []From) []To {
	converted := make([]To, len(values))
	for i, v := range values {
		converted[i] = To(v)
	}
	return converted
}

func toBytes(texts []string) [][]byte {
	list := make([][]byte, len(texts))
	for i, text := range texts {
		list[i] = []byte(text)
	}
	return list
}
