package search

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// An outputScale relates one target of a regression to the networks. In training, a
// target is centre + unit·z for a z in standard units. In the final model it is
// offset plus the network's output. unit is a power of two, so undoing it multiplies nothing.
type outputScale struct {
	centre, unit  float64
	offset        float64
	isNonNegative bool    // predictions are clamped at 0
	maximum       float64 // of the targets
}

// These limits keep the weights that carry a target's scale within the range of float32.
const minDeviation, maxTarget = 1e-32, 1e36

// chooseScale returns the scale of target column k, whose values that are present are given.
func (d *dataset) chooseScale(k int, values []float64) (s outputScale, err error) {
	name, minimum := d.Names[k], slices.Min(values)
	s.maximum = slices.Max(values)
	switch {
	case max(s.maximum, -minimum) > maxTarget:
		return s, fmt.Errorf("the target %q goes beyond ±%g; use a larger unit", name, maxTarget)
	case minimum == s.maximum:
		return s, fmt.Errorf("the target %q is %g in every row, so there is nothing to learn", name, minimum)
	case minimum < 0 && d.loss.hasExp2Link:
		return s, fmt.Errorf("the Poisson loss needs counts or amounts, but the target %q has the value %g", name, minimum)
	}
	mean, deviation := stat.PopMeanStdDev(values, nil)
	if deviation < minDeviation {
		return s, fmt.Errorf("the target %q varies by less than %g; use a smaller unit", name, minDeviation)
	}
	s.centre, s.unit, s.isNonNegative = mean, kernel.NearestPow2(deviation), isCountOrAmount(values)
	switch {
	case d.loss.hasExp2Link:
		s.centre, s.unit, s.isNonNegative = 0, kernel.NearestPow2(mean), false
	case d.loss.metric.Quantile > 0:
		// These losses are for heavy tails, which would inflate the mean and the deviation.
		s.centre = d.loss.metric.FitConstant(values, nil)
		interquartile := stat.Quantile(0.75, stat.Empirical, values, nil) - stat.Quantile(0.25, stat.Empirical, values, nil)
		if interquartile > 0 {
			s.unit = kernel.NearestPow2(min(max(interquartile/1.35, deviation/64), deviation))
		}
	}

	switch {
	case d.outputCount > 1:
		// The biases of several outputs are rounded to one grid, so they must be small.
		s.offset = math.Round(s.centre/s.unit) * s.unit
	case math.Abs(s.centre) > deviation*(1<<13):
		// float32 would keep fewer than 11 bits of the variation.
		step := math.Pow10(max(int(math.Log10(deviation))+1, 0))
		s.offset = math.Round(s.centre/step) * step
	}
	s.isNonNegative = s.isNonNegative && math.Abs(s.centre) <= deviation*(1<<13)
	return s, nil
}

// isCountOrAmount reports whether the targets cannot be negative by their nature:
// none is, and either they are integers or several are exactly 0.
func isCountOrAmount(targets []float64) bool {
	zeroCount, hasFraction := 0, false
	for _, y := range targets {
		switch {
		case y < 0:
			return false
		case y == 0:
			zeroCount++
		case y > math.Trunc(y):
			hasFraction = true
		}
	}
	return !hasFraction || zeroCount >= 3
}

func (d *dataset) hasNonNegativeOutput() bool {
	return slices.ContainsFunc(d.scales, func(s outputScale) bool { return s.isNonNegative })
}

// maxLinkOctaves is the range of a log link that leaves the integer program some bits at its low end.
const maxLinkOctaves = 22

// minLinkExponent is the log2 of the smallest rate of a log link, in standard units.
const minLinkExponent = -12

// appendOutputStage turns the scores of a regression's network, plus shifts, into its
// targets less their offsets.
func (d *dataset) appendOutputStage(net *nn.Network, shifts []float64) {
	if d.loss.hasExp2Link {
		d.appendLink(net)
		return
	}
	// One unit is folded into the weights. Several need final segments, as a clamp does.
	biases, stage, factor := make([]float32, d.outputCount), nn.IdentitySegments(d.outputCount), 1.0
	if d.outputCount == 1 {
		factor = d.scales[0].unit
	}
	for k, s := range d.scales {
		if shifts != nil {
			s.centre += s.unit * shifts[k]
		}
		biases[k], stage.Outputs[k].Scale = float32((s.centre-s.offset)*factor/s.unit), float32(s.unit/factor)
		if s.isNonNegative {
			stage.Outputs[k].Lo = float32(0 - s.offset)
		}
	}
	net.ScaleOutputs(float32(factor))
	if net.ShiftOutputs(biases); d.outputCount > 1 || d.hasNonNegativeOutput() {
		net.Operators = append(net.Operators, stage)
	}
}

// appendLink appends rates, from far below each target's mean to four times its maximum.
func (d *dataset) appendLink(net *nn.Network) {
	var lower, upper []int
	var units []float32
	for k, s := range d.scales {
		upper, units = append(upper, math.Ilogb(s.maximum/s.unit)+3), append(units, float32(s.unit))
		lower = append(lower, max(minLinkExponent, upper[k]-maxLinkOctaves))
	}
	net.Operators = append(net.Operators, train.Exp2Operators(lower, upper, units)...)
}

// removeOutputStage undoes appendOutputStage for the network of a starting model. Its
// outputs then are scores in this dataset's standard units.
func (d *dataset) removeOutputStage(net *nn.Network, start *WarmStart) error {
	first := len(net.Operators) - 1
	if d.loss.hasExp2Link {
		first -= 2
	}
	stage := nn.Chain[nn.Operator](nn.IdentitySegments(d.outputCount))
	segments, _ := net.Operators[max(first, 0)].(*nn.Segments)
	if segments != nil && first > net.Encoder && segments.Inputs == d.outputCount && (d.loss.hasExp2Link || isElementwise(segments)) {
		net.Operators, stage = net.Operators[:first:first], nn.Chain(net.Operators[first:]...)
	} else if d.loss.hasExp2Link {
		return errors.New("the starting model does not end in the link of the Poisson loss")
	}

	biases, scales := make([]float32, d.outputCount), nn.Identity(nn.Linear, d.outputCount)
	if d.loss.hasExp2Link {
		for k, unit := range stage.Apply(biases) { // the rate at a score of 0
			biases[k] = float32(math.Round(math.Log2(float64(unit) / d.scales[k].unit)))
		}
	} else {
		for k, s := range stage.Operators[0].(*nn.Segments).Outputs {
			scale := d.scales[k]
			scales.Weights[k], biases[k] = float32(float64(s.Scale)/scale.unit), float32((start.Offsets[k]+float64(s.Shift)-scale.centre)/scale.unit)
		}
	}
	if factor := scales.Weights[0]; factor > 0 && !slices.ContainsFunc(scales.Weights, func(w float32) bool { return w != factor }) {
		net.ScaleOutputs(factor)
	} else {
		net.Operators = append(net.Operators, scales)
	}
	net.ShiftOutputs(biases)
	return nil
}

// isElementwise reports whether output i of s reads input i, for every input.
func isElementwise(s *nn.Segments) bool {
	for i, segment := range s.Outputs {
		if segment.Input != i {
			return false
		}
	}
	return len(s.Outputs) == s.Inputs
}
