package onnx

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gomlx/compute-onnx/support/protos"

	"github.com/mmp/mmp/data"
)

// A classifierOutput is a value that a classifier derives from its scores. A
// model computes these itself, so they add no layers.
type classifierOutput struct {
	kind outputKind
	op   string // the operator that consumed the scores
	layout
	scores *units
	labels *tensor // the classes, once the graph has named them
}

type outputKind int

const (
	rawScores     outputKind = iota
	probabilities            // one for each class
	positive                 // sigmoid(scores)
	negative                 // 1 − sigmoid(scores)
	classLabel               // the label of the best class
)

// newClassIndexes returns the classes 0, 1, … of some scores. A margin has two.
func newClassIndexes(scores *units) *tensor {
	return vector(protos.TensorProto_INT64, convert[float64](span(0, max(2, scores.width()))))
}

// checkClassAxis fails unless the given axis holds all of one row's values, and no other row's.
func (l layout) checkClassAxis(index int) error {
	index, err := axis(index, len(l.dims))
	switch size := sizeOf(l.dims); {
	case err != nil:
		return err
	case l.isBatchAxis(index):
		return errAcrossRows
	case size < 2 || l.dims[index] != size:
		return fmt.Errorf("it works along dimension %d of shape %v, and not across two or more classes", index, l.dims)
	case size > data.MaxClasses:
		return fmt.Errorf("%d classes; the limit is %d", size, data.MaxClasses)
	}
	return nil
}

func softmax(c *call, x *row) (value, error) {
	v := &classifierOutput{kind: probabilities, op: c.OpType, layout: x.layout, scores: x.units}
	if c.opset >= 13 {
		return v, x.checkClassAxis(c.int("axis", -1))
	}
	// Older opsets flatten the input to a matrix first.
	flattened, err := flatten(c, x.layout)
	if err != nil {
		return nil, err
	}
	return v, flattened.checkClassAxis(1)
}

func sigmoid(c *call, x *row) (value, error) {
	return &classifierOutput{kind: positive, op: c.OpType, layout: x.layout, scores: x.units}, nil
}

// matchComplement recognises 1 − sigmoid(margin).
func matchComplement(c *call) (*classifierOutput, bool) {
	one, isConstant := c.args[0].(*tensor)
	v, isOutput := c.args[1].(*classifierOutput)
	if c.OpType != "Sub" || !isConstant || !isOutput || v.kind != positive || !slices.Equal(one.values, []float64{1}) {
		return nil, false
	}
	return &classifierOutput{kind: negative, op: v.op, layout: v.layout, scores: v.scores}, true
}

// matchBinaryProbabilities recognises [1 − sigmoid(margin), sigmoid(margin)].
func matchBinaryProbabilities(c *call) (*classifierOutput, bool) {
	negativeOutput, err1 := arg[*classifierOutput](c, 0)
	positiveOutput, err2 := arg[*classifierOutput](c, 1)
	if err1 != nil || err2 != nil || len(c.args) != 2 || negativeOutput.kind != negative || positiveOutput.kind != positive || negativeOutput.scores != positiveOutput.scores {
		return nil, false
	}
	if index := c.int("axis", 0); index != 1 && index != -1 || !slices.Equal(positiveOutput.dims, []int{1, 1}) || positiveOutput.isBatchAxis(1) || !positiveOutput.equal(negativeOutput.layout) {
		return nil, false
	}
	return &classifierOutput{kind: probabilities, op: positiveOutput.op, layout: layout{[]int{1, 2}, positiveOutput.batchAxis}, scores: positiveOutput.scores}, true
}

// classScores returns input 1, which must rank the classes as their scores do.
func (c *call) classScores() (classifierOutput, error) {
	if x, err := arg[*row](c, 0); err == nil {
		return classifierOutput{op: c.OpType, layout: x.layout, scores: x.units}, nil
	}
	v, err := arg[*classifierOutput](c, 0)
	switch {
	case err != nil:
		return classifierOutput{}, err
	case v.kind != probabilities:
		return classifierOutput{}, errors.New("its input is not a probability for each class; end the network at its scores")
	}
	return *v, nil
}

func argMax(c *call) (value, error) {
	v, err := c.classScores()
	if err != nil {
		return nil, err
	}
	if c.int("select_last_index", 0) != 0 {
		return nil, errors.New("select_last_index must be 0, because a model resolves a tie to the first class")
	}
	if err := v.checkClassAxis(c.int("axis", 0)); err != nil {
		return nil, err
	}
	v.kind, v.labels = classLabel, newClassIndexes(v.scores)
	v.layout = v.withDims(slices.Repeat([]int{1}, len(v.dims)-1+min(1, max(0, c.int("keepdims", 1)))))
	return &v, nil
}

func zipMap(c *call) (value, error) {
	v, err := c.classScores()
	if err != nil {
		return nil, err
	}
	v.labels = vector(protos.TensorProto_INT64, convert[float64](c.attribute("classlabels_int64s").GetInts()))
	if texts := c.attribute("classlabels_strings").GetStrings(); len(texts) > 0 {
		v.labels = &tensor{kind: protos.TensorProto_STRING, texts: toStrings(texts)}
	}
	return &v, v.checkLabels()
}

// lookUp names the chosen class from the list that is the node's first input.
func (v classifierOutput) lookUp(c *call) (value, error) {
	labels, err := arg[*tensor](c, 0)
	switch {
	case err != nil:
		return nil, err
	case v.kind != classLabel || !slices.Equal(v.labels.values, newClassIndexes(v.scores).values):
		return nil, errors.New("its index is not the result of an ArgMax")
	}
	v.labels = labels
	return &v, v.checkLabels()
}

func (v *classifierOutput) checkLabels() error {
	if n := max(2, v.scores.width()); v.labels.size() != n {
		return fmt.Errorf("it has %d labels for %d classes", v.labels.size(), n)
	}
	// Integers pass through float64, which would rename such a class.
	if slices.ContainsFunc(v.labels.values, func(x float64) bool { return !(max(x, -x) < 1<<53) }) {
		return errors.New("a numeric label must have a magnitude below 2^53; use string labels")
	}
	return nil
}

func (v classifierOutput) cast(to dataType) (value, error) {
	var err error
	v.labels, err = v.labels.cast(to)
	return &v, err
}
