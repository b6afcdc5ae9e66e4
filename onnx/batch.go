package onnx

import (
	"errors"
	"fmt"
	"slices"
)

// The importer evaluates a graph on one row. This file tracks the batch axis and
// the batch size, to reject a graph whose outputs for a row depend on the other rows.

var errAcrossRows = errors.New("it works across the rows of a batch, and a model predicts each row independently; keep the rows on the first axis and operate along another")

// A layout is the shape of a tensor for a batch of one row.
type layout struct {
	dims []int
	// batchAxis is the dimension that is proportional to the batch size, as a negative index,
	// which broadcasting preserves. Every dimension before it is 1, so each row is contiguous.
	// It is 0 in a constant, and where the graph accepts only one row.
	batchAxis int
}

// batchIndex returns the index of the batch axis, or len(l.dims) if there is none.
func (l layout) batchIndex() int { return len(l.dims) + l.batchAxis }

func (l layout) isBatchAxis(index int) bool { return index == l.batchIndex() }

func (l layout) equal(other layout) bool {
	return l.batchAxis == other.batchAxis && slices.Equal(l.dims, other.dims)
}

// withDims returns l with new dims, which differ from its own only after the batch axis.
func (l layout) withDims(dims []int) layout {
	if l.batchAxis == 0 {
		return layout{dims: dims}
	}
	return layout{dims, l.batchIndex() - len(dims)}
}

// probeBatchSize is the second batch size for which the constants that derive from a Shape are
// evaluated. An element that differs between the two depends on the batch size.
const probeBatchSize = 1009

// recordProbe stores probed, the node's output for probeBatchSize rows, if it differs from
// single, the output for one row.
func (c *call) recordProbe(single, probed *tensor) error {
	if !slices.Equal(single.dims, probed.dims) || !slices.Equal(single.texts, probed.texts) {
		return errAcrossRows
	}
	if !slices.Equal(single.values, probed.values) {
		c.probed[c.Output[0]] = probed
	}
	return nil
}

// propagateBatchSize evaluates the node again if an input depends on the batch size. Only the
// target shape of a Reshape may combine such an input with the data.
func (c *call) propagateBatchSize(output value) error {
	index := slices.IndexFunc(c.Input, func(name string) bool { return c.probed[name] != nil })
	single, isConstant := output.(*tensor)
	switch {
	case index < 0, !isConstant && c.OpType == "Reshape":
		return nil
	case !isConstant:
		return fmt.Errorf("its input %q is the batch size from a Shape, so %w", c.Input[index], errAcrossRows)
	}
	probe := &call{c.importer, c.NodeProto, slices.Clone(c.args)}
	for i, name := range c.Input {
		if t := c.probed[name]; t != nil {
			probe.args[i] = t
		}
	}
	result, err := operators[operatorName(c.NodeProto)](probe)
	probed, isConstant := result.(*tensor)
	if err != nil || !isConstant {
		return errAcrossRows
	}
	return c.recordProbe(single, probed)
}

// findBatchAxis returns the layout that a Reshape to dims gives one row of a batch. The entries
// 0 and −1 are left unresolved.
func (c *call) findBatchAxis(from layout, dims []int) (layout, error) {
	batchSize, batched := c.batch, slices.Clone(dims)
	if batchSize == 0 {
		batchSize = probeBatchSize
		if c.has(1) && c.probed[c.Input[1]] != nil {
			for i, d := range c.probed[c.Input[1]].values {
				batched[i] = clampToInt(d)
			}
		}
	}
	var proportional []int // the indices of the dimensions that scale with the batch size
	for i, d := range dims {
		if batched[i] != d && batched[i] != d*batchSize {
			return layout{}, errAcrossRows
		}
		if batched[i] != d || d == 0 && from.isBatchAxis(i) {
			proportional = append(proportional, i)
		}
	}
	first := slices.IndexFunc(batched, func(d int) bool { return d != 1 })
	switch {
	case len(proportional) == 0 && c.batch == 0 && !slices.Contains(dims, -1):
		return layout{dims: dims}, nil // a shape of constants accepts only one row
	case first < 0:
	case slices.Equal(proportional, []int{first}), len(proportional) == 0 && dims[first] == -1:
		return layout{dims, first - len(dims)}, nil
	case len(proportional) == 0 && c.batch > 0 && dims[first] > 0 && dims[first]%batchSize == 0:
		dims[first] /= batchSize // a fixed batch size is written into the shape
		return layout{dims, first - len(dims)}, nil
	}
	return layout{}, errAcrossRows
}
