package nn

import (
	"fmt"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// ShiftOutputs changes n in place so that output i is larger by shifts[i]. The
// shifts are folded into its last tropical weights, or else appended as a [Bias].
func (n *Network) ShiftOutputs(shifts []float32) {
	if len(shifts) != n.Outputs() {
		panic(fmt.Sprintf("nn: %d shifts for %d outputs", len(shifts), n.Outputs()))
	}
	last := n.Operators[len(n.Operators)-1]
	if e, ok := last.(*Ensemble); ok {
		for _, member := range e.Members {
			if member.ShiftOutputs(shifts); e.IsSum {
				break
			}
		}
	} else if l := viewAsLayer(last); l != nil && l.Kind != Linear {
		for i, shift := range shifts {
			start, end := l.Span(i)
			kernel.Affine(l.Weights[start:end], l.Weights[start:end], 1, shift)
		}
	} else {
		last = &Bias{slices.Clone(shifts), *GetCalibration(last)}
		n.Operators = append(n.Operators, last)
	}
	if c := GetCalibration(last); c.MaxMagnitude > 0 {
		c.MaxMagnitude += kernel.MaxAbs(shifts)
	}
}

// ScaleOutputs changes n in place so that its outputs are multiplied by scale, which
// must be positive. That scales its last linear layer and the weights after it. If
// there is no such layer, one is inserted.
func (n *Network) ScaleOutputs(scale float32) {
	if !(scale > 0 && isFinite(scale)) {
		panic(fmt.Sprintf("nn: scale must be finite and > 0, got %v", scale))
	}
	k := len(n.Operators)
	for ; k > n.Encoder; k-- {
		op := n.Operators[k-1]
		e, _ := op.(*Ensemble)
		l := viewAsLayer(op)
		if e == nil && l == nil {
			break
		}
		if GetCalibration(op).MaxMagnitude *= scale; e != nil {
			for _, member := range e.Members {
				member.ScaleOutputs(scale)
			}
			return
		}
		if kernel.Affine(l.Weights, l.Weights, scale, 0); l.Kind == Linear {
			return
		}
	}
	if scale == 1 {
		return
	}
	width, magnitude := n.Inputs(), float32(0)
	if k > 0 {
		width, magnitude = n.Operators[k-1].OutputShape().Size(), GetCalibration(n.Operators[k-1]).MaxMagnitude
	}
	diagonal := Grouped(Linear, width, width, width, slices.Repeat([]float32{scale}, width))
	diagonal.MaxMagnitude = magnitude * scale
	n.Operators = slices.Insert(n.Operators, k, Operator(diagonal))
	if k == n.Encoder && k < len(n.Operators)-1 {
		n.Encoder++ // so that the form stays
	}
}

// viewAsLayer returns a layer that shares the weights of a Layer or a Bias, and nil for any other operator.
func viewAsLayer(op Operator) *Layer {
	if isType[*Layer](op) || isType[*Bias](op) {
		return op.Flatten()[0]
	}
	return nil
}
