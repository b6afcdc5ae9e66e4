package search

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

// constraints are [train.Guarantees] in terms of a dataset's encoded inputs.
type constraints struct {
	trends    []verify.Trend // Constant for a free input; nil if all are free
	radii     []float32      // nil unless the training is robust
	threshold float64
}

// setConstraints validates g, and sets the constraints of every trainer.
func (d *dataset) setConstraints(g *train.Guarantees) (err error) {
	switch {
	case g.Threshold != 0 && !(g.Threshold > 0 && g.Threshold < 1):
		return train.OptionErrorf("FitOptions.Threshold must be a probability between 0 and 1, got %v", g.Threshold)
	case g.Threshold != 0 && d.Classes != 2:
		return train.OptionErrorf("FitOptions.Threshold needs a target with two classes, got %d", d.Classes)
	case d.isSignal() && (g.Monotone() || !g.Robust.IsZero()):
		return train.OptionErrorf("FitOptions.Increasing, FitOptions.Decreasing and FitOptions.Robust do not apply to a signal")
	case g.Monotone() && d.Classes > 2:
		return train.OptionErrorf("FitOptions.Increasing and FitOptions.Decreasing need a regression or two classes: %d classes have no order", d.Classes)
	}
	d.threshold = g.Threshold
	if g.Monotone() {
		if d.trends, err = encodeTrends(d.Schema, g); err != nil {
			return &train.OptionError{Err: err}
		}
	}
	if !g.Robust.IsZero() {
		if d.radii, err = encodeRadii(d.Schema, g.Robust); err != nil {
			return train.OptionErrorf("FitOptions.Robust: %w", err)
		}
	}
	return nil
}

func encodeTrends(schema *data.Schema, g *train.Guarantees) ([]verify.Trend, error) {
	trends := make([]verify.Trend, len(schema.Fields))
	for index, name := range slices.Concat(g.Increasing, g.Decreasing) {
		trend := verify.Increasing
		if index >= len(g.Increasing) {
			trend = verify.Decreasing
		}
		i, err := schema.Index(name)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%v: among the inputs there is %w", trend, err)
		case schema.Fields[i].IsOneHot() && !schema.Fields[i].Date.IsZero():
			return nil, fmt.Errorf("%v: column %q is a categorical part of a date, which has no order", trend, name)
		case schema.Fields[i].IsOneHot():
			return nil, fmt.Errorf("%v: column %q is categorical and has no order; list its categories from lowest to highest in FitOptions.Order", trend, name)
		case !trends[i].Within(trend):
			return nil, fmt.Errorf("column %q cannot be both increasing and decreasing; leave it out if it must have no effect", name)
		}
		trends[i] = trend
	}
	return expandToInputs(schema, trends), nil
}

func encodeRadii(schema *data.Schema, eps verify.Eps) ([]float32, error) {
	units, radius, err := eps.Resolve(schema)
	if err != nil {
		return nil, err
	}
	radii := make([]float32, len(units))
	for i, f := range schema.Fields {
		if eps.Share > 1 || radius*units[i] > f.Max-f.Min && f.Max > f.Min {
			return nil, fmt.Errorf("%v is more than the whole range of column %q; a fraction, such as 0.05, is at most 1", eps, f.Name)
		}
		radii[i] = float32(math.Ldexp(radius*units[i], f.Shift))
	}
	return expandToInputs(schema, radii), nil
}

// expandToInputs assigns each field's value to its first encoded input, which in a numeric or
// ordered field is the number.
func expandToInputs[T any](schema *data.Schema, values []T) (inputs []T) {
	for i, f := range schema.Fields {
		inputs = append(append(inputs, values[i]), make([]T, f.Width()-1)...)
	}
	return inputs
}

// checkTrends proves, from the weights alone, that net satisfies the monotonicity constraints.
func (d *dataset) checkTrends(net *nn.Network) error {
	for output := 0; d.trends != nil && output < d.outputCount; output++ {
		for j, trend := range verify.Trends(net, output) {
			if d.trends[j] != verify.Constant && !trend.Within(d.trends[j]) {
				return train.ErrNotMonotone
			}
		}
	}
	return nil
}
