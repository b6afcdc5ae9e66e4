package onnx

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/compute-onnx/support/protos"
)

// This file has the operators that change shapes, and those with which
// exporters work out a shape or a weight from constants.

// clampToInt returns x as an int. Exporters write ±2^63 for "to the end".
func clampToInt(x float64) int { return int(max(-math.MaxInt32, min(x, math.MaxInt32))) }

// axis returns the place of a dimension that may be counted from the end.
func axis(a, rank int) (int, error) {
	if a < -rank || a >= rank {
		return 0, fmt.Errorf("index %d is out of range for a length of %d", a, rank)
	}
	return (a + rank) % rank, nil
}

// ints returns a short list from input i or, as older opsets give it, from an attribute.
func (c *call) ints(i int, attribute string) ([]int, error) {
	values := convert[float64](c.attribute(attribute).GetInts())
	if c.has(i) {
		t, err := arg[*tensor](c, i)
		if err != nil {
			return nil, err
		}
		values = t.values
	}
	if len(values) > maxRank {
		return nil, fmt.Errorf("%d dimensions; the limit is %d", len(values), maxRank)
	}
	list := make([]int, len(values))
	for i, v := range values {
		list[i] = clampToInt(v)
	}
	return list, nil
}

func getLayout(v value) layout {
	switch v := v.(type) {
	case *tensor:
		return layout{dims: v.dims}
	case *row:
		return v.layout
	}
	return v.(*classifierOutput).layout
}

// reshaping returns the operator that gives its input the layout that f computes.
func reshaping(f func(c *call, from layout) (layout, error)) operator {
	return func(c *call) (value, error) {
		v, err := arg[value](c, 0)
		if err != nil {
			return nil, err
		}
		from := getLayout(v)
		to, err := f(c, from)
		switch last := len(to.dims) - 1; {
		case err != nil:
			return nil, err
		case len(to.dims) > maxRank || slices.ContainsFunc(to.dims, func(d int) bool { return d < 0 }) || sizeOf(to.dims) != sizeOf(from.dims):
			return nil, fmt.Errorf("shape %v cannot become %v", from.dims, to.dims)
		case last > 0 && to.isBatchAxis(last) && to.dims[last] > 1: // the whole batch becomes one row
			return nil, errAcrossRows
		}
		switch v := v.(type) {
		case *tensor:
			return &tensor{v.kind, to.dims, v.values, v.texts}, nil
		case *row:
			return &row{to, v.units}, nil
		}
		reshaped := *v.(*classifierOutput)
		reshaped.layout = to
		return &reshaped, nil
	}
}

func flatten(c *call, from layout) (layout, error) {
	split, err := c.int("axis", 1), error(nil)
	if split != len(from.dims) {
		split, err = axis(split, len(from.dims))
	}
	to := layout{dims: []int{sizeOf(from.dims[:split]), sizeOf(from.dims[split:])}}
	if from.batchAxis != 0 {
		if to.batchAxis = -1; from.batchIndex() < split {
			to.batchAxis = -2
		}
	}
	return to, err
}

func reshape(c *call, from layout) (layout, error) {
	dims, err := c.ints(1, "")
	if err != nil {
		return layout{}, err
	}
	to := layout{dims: dims}
	if from.batchAxis != 0 {
		if to, err = c.findBatchAxis(from, dims); err != nil {
			return layout{}, err
		}
	}
	for i, d := range to.dims {
		if d == 0 && i < len(from.dims) && c.int("allowzero", 0) == 0 {
			to.dims[i] = from.dims[i]
		}
	}
	if open := slices.Index(to.dims, -1); open >= 0 {
		to.dims[open] = 1
		to.dims[open] = sizeOf(from.dims) / max(1, sizeOf(to.dims))
	}
	return to, nil
}

// maskAxes returns which of rank dimensions are among axes.
func maskAxes(axes []int, rank int) ([]bool, error) {
	marks := make([]bool, rank)
	for _, a := range axes {
		position, err := axis(a, rank)
		if err != nil {
			return nil, err
		}
		marks[position] = true
	}
	return marks, nil
}

func squeeze(c *call, from layout) (layout, error) {
	axes, err := c.ints(1, "axes")
	if err != nil {
		return layout{}, err
	}
	removed, err := maskAxes(axes, len(from.dims))
	if err != nil {
		return layout{}, err
	}
	// A graph that removes the batch axis by its index runs on one row only, so the result has none.
	var to layout
	for i, d := range slices.Backward(from.dims) {
		if !removed[i] && (d != 1 || len(axes) > 0 || from.isBatchAxis(i)) {
			if to.dims = slices.Insert(to.dims, 0, d); from.isBatchAxis(i) {
				to.batchAxis = -len(to.dims)
			}
		}
	}
	return to, nil
}

func unsqueeze(c *call, from layout) (layout, error) {
	axes, err := c.ints(1, "axes")
	if err != nil {
		return layout{}, err
	}
	added, err := maskAxes(axes, len(from.dims)+len(axes))
	to := layout{slices.Clone(from.dims), from.batchAxis}
	for i, isNew := range added {
		if isNew && i <= len(to.dims) {
			if i > to.batchIndex() {
				to.batchAxis--
			}
			to.dims = slices.Insert(to.dims, i, 1)
		}
	}
	return to, err
}

func constant(c *call) (value, error) {
	if len(c.Attribute) != 1 {
		return nil, errors.New("it needs one value")
	}
	switch a := c.Attribute[0]; {
	case a.T != nil:
		return c.load(a.T)
	case a.Name == "value_float":
		return scalar(float64(a.F)), nil
	case a.Name == "value_int":
		return &tensor{kind: protos.TensorProto_INT64, values: []float64{float64(a.I)}}, nil
	case a.Name == "value_floats":
		return vector(protos.TensorProto_FLOAT, convert[float64](a.Floats)), c.values.reserve(len(a.Floats))
	case a.Name == "value_ints":
		return vector(protos.TensorProto_INT64, convert[float64](a.Ints)), c.values.reserve(len(a.Ints))
	default:
		return nil, fmt.Errorf("cannot import a constant given as %q", a.Name)
	}
}

// sliceClamped returns list[start:end], where either may count from the end or lie outside.
func sliceClamped(list []float64, start, end int) []float64 {
	place := func(i int) int {
		if i < 0 {
			i += len(list)
		}
		return max(0, min(i, len(list)))
	}
	return list[place(start):max(place(start), place(end))]
}

func shape(c *call) (value, error) {
	v, err := arg[value](c, 0)
	if err != nil {
		return nil, err
	}
	computeShape := func(batchSize int) *tensor {
		from := getLayout(v)
		dims := convert[float64](from.dims)
		if from.batchAxis != 0 {
			dims[from.batchIndex()] *= float64(batchSize)
		}
		return vector(protos.TensorProto_INT64, sliceClamped(dims, c.int("start", 0), c.int("end", maxRank)))
	}
	if c.batch > 0 {
		return computeShape(c.batch), nil
	}
	single := computeShape(1)
	return single, c.recordProbe(single, computeShape(probeBatchSize))
}

// list returns input i, a constant of one dimension.
func (c *call) list(i int) (*tensor, error) {
	t, err := arg[*tensor](c, i)
	if err == nil && (len(t.dims) != 1 || t.kind == protos.TensorProto_STRING) {
		return nil, fmt.Errorf("its input %q is not a list of numbers", c.Input[i])
	}
	return t, err
}

func gather(c *call) (value, error) {
	if v, err := arg[*classifierOutput](c, 1); err == nil {
		return v.lookUp(c)
	}
	t, err := c.list(0)
	if err != nil {
		return nil, err
	}
	indices, err := arg[*tensor](c, 1)
	if err != nil {
		return nil, err
	}
	picked := &tensor{kind: t.kind, dims: indices.dims, values: make([]float64, indices.size())}
	for i, index := range indices.values {
		position, err := axis(clampToInt(index), t.size())
		if err != nil {
			return nil, err
		}
		picked.values[i] = t.values[position]
	}
	return picked, nil
}

func slice(c *call) (value, error) {
	t, err := c.list(0)
	if err != nil {
		return nil, err
	}
	starts, err1 := c.ints(1, "starts")
	ends, err2 := c.ints(2, "ends")
	steps, err3 := c.ints(4, "")
	if errors.Join(err1, err2, err3) != nil || len(starts) != 1 || len(ends) != 1 || !all(convert[float64](steps), 1) {
		return nil, errors.New("it needs one constant start and end, and a step of 1")
	}
	return vector(t.kind, sliceClamped(t.values, starts[0], ends[0])), nil
}

func concat(c *call) (value, error) {
	if v, ok := matchBinaryProbabilities(c); ok {
		return v, nil
	}
	joined := vector(protos.TensorProto_INT64, nil)
	for i := range c.args {
		t, err := c.list(i)
		if err != nil {
			return nil, err
		}
		joined = vector(t.kind, append(joined.values, t.values...))
	}
	return joined, nil
}

func transpose(c *call) (value, error) {
	t, err := c.numbers(0)
	if err != nil {
		return nil, err
	}
	if perm := c.attribute("perm").GetInts(); len(t.dims) != 2 || perm != nil && !slices.Equal(perm, []int64{1, 0}) {
		return nil, errors.New("it does more than swap the rows and columns of a matrix")
	}
	rows, cols := t.dims[0], t.dims[1]
	swapped := &tensor{kind: t.kind, dims: []int{cols, rows}, values: make([]float64, t.size())}
	for i, v := range t.values {
		swapped.values[i%cols*rows+i/cols] = v
	}
	return swapped, nil
}

func onConstant(f func(float64) float64) operator {
	return func(c *call) (value, error) {
		t, err := arg[*tensor](c, 0)
		if err != nil {
			return nil, err
		}
		return t.mapped(f), nil
	}
}

func constantArithmetic(c *call) (value, error) {
	a, err := arg[*tensor](c, 0)
	if err != nil {
		return nil, err
	}
	b, err := arg[*tensor](c, 1)
	if err != nil {
		return nil, err
	}
	dims := a.dims
	if b.size() > a.size() {
		dims = b.dims
	}
	left, dims, err := a.broadcast(dims)
	if err != nil {
		return nil, err
	}
	right, dims, err := b.broadcast(dims)
	if err != nil {
		return nil, err
	}
	t := &tensor{kind: a.kind, dims: dims, values: zip(left, right, arithmetics[c.OpType])}
	if !isFloat(t.kind) {
		t = t.mapped(math.Trunc)
	}
	return t, nil
}
