package onnx

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/compute-onnx/support/protos"
)

type operator func(*call) (value, error)

// operators lists all that can be imported.
var operators = map[string]operator{
	"Gemm":               onRow(gemm),
	"MatMul":             onRow(matMul),
	"BatchNormalization": onRow(batchNormalization),
	"ai.onnx.ml.Scaler":  onRow(scaler),
	"Add":                arithmetic,
	"Sub":                arithmetic,
	"Mul":                arithmetic,
	"Div":                arithmetic,
	"Neg":                negate,

	"Relu":      onRow(func(_ *call, x *row) (value, error) { return rectify(x, scalar(0)) }),
	"LeakyRelu": onRow(func(c *call, x *row) (value, error) { return rectify(x, scalar(c.float("alpha", 0.01))) }),
	"PRelu":     onRow(pRelu),
	"Clip":      onRow(clip),

	"Softmax":                          onRow(softmax),
	"LogSoftmax":                       onRow(softmax),
	"Sigmoid":                          onRow(sigmoid),
	"ArgMax":                           argMax,
	"ai.onnx.ml.ArrayFeatureExtractor": gather,
	"ai.onnx.ml.ZipMap":                zipMap,

	"Identity":  func(c *call) (value, error) { return arg[value](c, 0) },
	"Dropout":   onRow(dropout),
	"Cast":      cast,
	"Flatten":   reshaping(flatten),
	"Reshape":   reshaping(reshape),
	"Squeeze":   reshaping(squeeze),
	"Unsqueeze": reshaping(unsqueeze),

	"Constant":   constant,
	"Shape":      shape,
	"Gather":     gather,
	"Slice":      slice,
	"Concat":     concat,
	"Transpose":  transpose,
	"Sqrt":       onConstant(math.Sqrt),
	"Reciprocal": onConstant(func(x float64) float64 { return 1 / x }),
}

// A call is a node with the values of its inputs. One left out is nil.
type call struct {
	*importer
	*protos.NodeProto
	args []value
}

func (c *call) has(i int) bool { return i < len(c.args) && c.args[i] != nil }

// arg returns input i, which must be a T.
func arg[T value](c *call, i int) (T, error) {
	var zero T
	if !c.has(i) {
		return zero, fmt.Errorf("its input %d is missing", i+1)
	}
	switch v := c.args[i].(type) {
	case T:
		return v, nil
	case *tensor:
		return zero, fmt.Errorf("its input %q is a constant, where the data should be", c.Input[i])
	case *classifierOutput:
		return zero, fmt.Errorf("it follows a %s, which can be imported only at the end of a network", v.op)
	}
	return zero, fmt.Errorf("its input %q depends on the data, and only a constant can be imported there", c.Input[i])
}

// numbers returns input i, a constant of floats.
func (c *call) numbers(i int) (*tensor, error) {
	t, err := arg[*tensor](c, i)
	switch {
	case err != nil:
		return nil, err
	case !isFloat(t.kind):
		return nil, fmt.Errorf("it computes in %v; export the network in float32", t.kind)
	}
	return t, nil
}

func (c *call) attribute(name string) *protos.AttributeProto {
	for _, a := range c.Attribute {
		if a.Name == name {
			return a
		}
	}
	return nil
}

func (c *call) int(name string, otherwise int) int {
	if a := c.attribute(name); a != nil {
		return clampToInt(float64(a.I))
	}
	return otherwise
}

func (c *call) float(name string, otherwise float64) float64 {
	if a := c.attribute(name); a != nil {
		return float64(a.F)
	}
	return otherwise
}

func onRow(f func(*call, *row) (value, error)) operator {
	return func(c *call) (value, error) {
		x, err := arg[*row](c, 0)
		if err != nil {
			return nil, err
		}
		return f(c, x)
	}
}

// with applies f to x and to t, broadcast to x's shape.
func (x *row) with(t *tensor, f func(*units, []float64) *units) (*row, error) {
	values, dims, err := t.broadcast(x.dims)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(values, func(v float64) bool { return v-v != 0 }); i >= 0 {
		return nil, fmt.Errorf("it applies %v to the data; check that training did not diverge", values[i])
	}
	return &row{layout{dims, x.batchAxis}, f(x.units, values)}, nil
}

// scaleShift returns scale·x + shift.
func (x *row) scaleShift(scale, shift *tensor) (*row, error) {
	x, err := x.with(scale, (*units).times)
	if err != nil {
		return nil, err
	}
	return x.with(shift, (*units).plus)
}

// product multiplies the last dimension of x by the matrix that is input 2.
func (c *call) product(x *row, transposed bool) (*row, error) {
	t, err := c.numbers(1)
	if err != nil {
		return nil, err
	}
	dims := t.dims
	if len(dims) == 1 {
		dims = []int{dims[0], 1}
	}
	if len(dims) != 2 || t.size() == 0 || len(x.dims) == 0 {
		return nil, fmt.Errorf("its weights have shape %v; they must be a matrix", t.dims)
	}
	w := &matrix{inputs: dims[0], outputs: dims[1], at: func(i, j int) float64 { return t.values[j*dims[1]+i] }}
	if transposed {
		w = &matrix{inputs: dims[1], outputs: dims[0], at: func(i, j int) float64 { return t.values[i*dims[1]+j] }}
	}
	last := len(x.dims) - 1
	if x.isBatchAxis(last) {
		return nil, errAcrossRows
	}
	if x.dims[last] != w.inputs {
		return nil, fmt.Errorf("weights of shape %v do not fit data of shape %v", t.dims, x.dims)
	}
	w.groups = x.width() / w.inputs
	if err := c.weights.reserve(sizeOf([]int{w.groups, t.size()})); err != nil {
		return nil, err
	}
	if err := c.units.reserve(w.groups * w.outputs); err != nil {
		return nil, err
	}
	out := slices.Clone(x.dims[:last])
	if len(t.dims) == 2 {
		out = append(out, w.outputs)
	}
	return &row{x.withDims(out), x.applyMatrix(w)}, nil
}

func matMul(c *call, x *row) (value, error) { return c.product(x, false) }

func gemm(c *call, x *row) (value, error) {
	if c.int("transA", 0) != 0 {
		return nil, errors.New("it transposes the data; export the network with rows first")
	}
	x, err := c.product(x, c.int("transB", 0) != 0)
	if err != nil {
		return nil, err
	}
	bias, beta := scalar(0), c.float("beta", 1)
	if c.has(2) {
		if bias, err = c.numbers(2); err != nil {
			return nil, err
		}
	}
	return x.scaleShift(scalar(c.float("alpha", 1)), bias.mapped(func(b float64) float64 { return beta * b }))
}

var errTraining = errors.New("it is in training mode; export the network for inference, after model.eval()")

// batchNormalization is (x − mean) / √(variance + ε) · γ + β along dimension 1.
func batchNormalization(c *call, x *row) (value, error) {
	if c.int("training_mode", 0) != 0 || len(c.Output) > 1 {
		return nil, errTraining
	}
	var p [4][]float64
	for i := range p {
		t, err := c.numbers(i + 1)
		if err != nil {
			return nil, err
		}
		if len(x.dims) < 2 || t.size() != x.dims[1] {
			return nil, fmt.Errorf("statistics of shape %v do not fit data of shape %v", t.dims, x.dims)
		}
		p[i] = t.values
	}
	gamma, beta, mean, variance, epsilon := p[0], p[1], p[2], p[3], c.float("epsilon", 1e-5)
	scale := zip(gamma, variance, func(g, v float64) float64 { return g / math.Sqrt(v+epsilon) })
	shift := zip(beta, zip(mean, scale, mul), sub)
	dims := append([]int{len(scale)}, slices.Repeat([]int{1}, len(x.dims)-2)...)
	return x.scaleShift(&tensor{dims: dims, values: scale}, &tensor{dims: dims, values: shift})
}

// scaler is (x − offset)·scale.
func scaler(c *call, x *row) (value, error) {
	floats := func(name string) *tensor {
		return vector(protos.TensorProto_FLOAT, convert[float64](c.attribute(name).GetFloats()))
	}
	x, err := x.with(floats("offset").mapped(minus), (*units).plus)
	if err != nil {
		return nil, err
	}
	return x.with(floats("scale"), (*units).times)
}

func sub(a, b float64) float64 { return a - b }
func minus(x float64) float64  { return -x }

var arithmetics = map[string]func(a, b float64) float64{
	"Add": add, "Sub": sub, "Mul": mul, "Div": func(a, b float64) float64 { return a / b },
}

func arithmetic(c *call) (value, error) {
	if len(c.args) != 2 {
		return nil, errors.New("it needs two inputs")
	}
	if v, ok := matchComplement(c); ok {
		return v, nil
	}
	x, leftVaries := c.args[0].(*row)
	y, rightVaries := c.args[1].(*row)
	switch {
	case leftVaries && rightVaries:
		return branches(c.OpType, x, y)
	case !leftVaries && !rightVaries:
		return constantArithmetic(c)
	}
	other := 1
	if rightVaries {
		x, other = y, 0
	}
	t, err := c.numbers(other)
	switch {
	case err != nil:
		return nil, err
	case c.OpType == "Add":
		return x.with(t, (*units).plus)
	case c.OpType == "Mul":
		return x.with(t, (*units).times)
	case c.OpType == "Sub" && leftVaries:
		return x.with(t.mapped(minus), (*units).plus)
	case c.OpType == "Sub":
		return x.scaleShift(scalar(-1), t)
	case leftVaries:
		return x.with(t.mapped(func(v float64) float64 { return 1 / v }), (*units).times)
	}
	return nil, errors.New("it divides by the data, which is not piecewise linear")
}

// branches joins two values that both depend on the data.
func branches(op string, x, y *row) (value, error) {
	v := y.units
	switch op {
	case "Mul", "Div":
		return nil, errors.New("both its inputs depend on the data, so it is not piecewise linear")
	case "Sub":
		v = v.times(repeatValue(v.width(), -1))
	}
	if x.batchAxis != y.batchAxis {
		return nil, errAcrossRows
	}
	if sum := x.sum(v); sum != nil && x.equal(y.layout) {
		return &row{x.layout, sum}, nil
	}
	return nil, errors.New("it joins two branches, as a skip connection does; only a chain of layers can be imported")
}

func negate(c *call) (value, error) {
	if x, err := arg[*row](c, 0); err == nil {
		return x.with(scalar(-1), (*units).times)
	}
	return onConstant(minus)(c)
}

func rectify(x *row, slopes *tensor) (value, error) { return x.with(slopes, (*units).rectify) }

func pRelu(c *call, x *row) (value, error) {
	slopes, err := c.numbers(1)
	if err != nil {
		return nil, err
	}
	return rectify(x, slopes)
}

// clip takes its bounds from inputs or, before opset 11, from attributes.
func clip(c *call, x *row) (value, error) {
	bounds := []float64{c.float("min", math.Inf(-1)), c.float("max", math.Inf(1))}
	for i := range bounds {
		if c.has(i + 1) {
			t, err := c.numbers(i + 1)
			if err != nil {
				return nil, err
			}
			if t.size() != 1 {
				return nil, fmt.Errorf("a bound has shape %v; it must be one number", t.dims)
			}
			bounds[i] = t.values[0]
		}
		// Exporters write the largest float for no bound.
		if math.Abs(bounds[i]) >= math.MaxFloat32 {
			bounds[i] *= math.Inf(1)
		}
	}
	return &row{x.layout, x.clip(repeatValue(x.width(), bounds[0]), repeatValue(x.width(), bounds[1]))}, nil
}

func dropout(c *call, x *row) (value, error) {
	if c.has(2) {
		if training, err := arg[*tensor](c, 2); err != nil || !all(training.values, 0) {
			return nil, errTraining
		}
	}
	return x, nil
}

func cast(c *call) (value, error) {
	to := dataType(c.int("to", 0))
	v, err := arg[value](c, 0)
	if err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case *tensor:
		return v.cast(to)
	case *classifierOutput:
		if v.kind == classLabel {
			return v.cast(to)
		}
	}
	if to != protos.TensorProto_FLOAT && to != protos.TensorProto_DOUBLE {
		return nil, fmt.Errorf("it rounds the data to %v; export the network in float32", to)
	}
	return v, nil
}
