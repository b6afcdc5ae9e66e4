package mmp

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/anomaly"
	"github.com/mmp/mmp/internal/search"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// fitUnknownClass returns the detector for o.UnknownRate, or nil if that is 0. It makes the cost
// in options that of a classifier together with the detector, so the search leaves room for it.
func (o *FitOptions) fitUnknownClass(ctx context.Context, m *Model, set, valid *search.Set, options *search.Options) (detector *anomaly.Detector, err error) {
	switch classes := m.Target.Classes; {
	case o.UnknownRate == 0:
		return nil, nil
	case classes == nil:
		return nil, train.OptionErrorf("a regression has no classes to add one to; unset FitOptions.UnknownRate")
	case len(classes) == data.MaxClasses:
		return nil, fmt.Errorf("the target has %d classes, which leaves no room for %q; unset FitOptions.UnknownRate", len(classes), UnknownClass)
	}
	limits := train.Options{MaxBytes: o.MaxBytes, Budget: o.Budget, ActivationBits: o.ActivationBits}
	if o.Plan != nil {
		limits.Budget = o.Plan.Budget.Override(o.Budget, "")
		if len(o.Plan.Recipes) > 0 && o.Plan.Recipes[0].ActivationBits == 8 {
			limits.ActivationBits = cmp.Or(o.ActivationBits, 16)
		}
	}
	if limits.MaxBytes > 0 || limits.Chip != "" {
		limits.ActivationBits = cmp.Or(limits.ActivationBits, 16) // the search could choose 8
	}
	// The detector gets a quarter of the budget, or more if it needs that.
	for quarters := 1; detector == nil && quarters <= 3; quarters++ {
		detector, err = o.fitDetector(ctx, m, set, valid, o.UnknownRate, scaleLimits(limits, quarters))
	}
	if err != nil {
		return nil, fmt.Errorf("with FitOptions.UnknownRate, in three quarters of the budget: %w", err)
	}
	options.ActivationBits = limits.ActivationBits
	options.MeasureCost = func(n *nn.Network, activationBits int, budget chip.Budget) (search.Cost, error) {
		joined := m.WithNetwork(n)
		joined.addUnknownClass(detector)
		return joined.measureNetwork(joined.Network, activationBits, budget)
	}
	return detector, nil
}

// scaleLimits returns limits with that many quarters of each. The layers reuse their RAM, so it gets twice as many.
func scaleLimits(limits train.Options, quarters int) train.Options {
	scale := func(limit, quarters int) int { return (limit*min(quarters, 4) + 3) / 4 }
	limits.MaxBytes, limits.MaxFlash = scale(limits.MaxBytes, quarters), scale(limits.GetLimits().Flash, quarters)
	limits.MaxCycles, limits.MaxRAM = scale(limits.MaxCycles, quarters), scale(limits.MaxRAM, 2*quarters)
	return limits
}

// addUnknownClass appends the class that wins where the detector raises an alarm.
func (m *Model) addUnknownClass(detector *anomaly.Detector) {
	if m.isMargin() && m.ScoreShift != 0 {
		m.ClassShifts, m.ScoreShift = []float64{0, m.ScoreShift}, 0
	}
	if len(m.ClassShifts) > 0 {
		m.ClassShifts = append(slices.Clip(m.ClassShifts), 0)
	}
	name := UnknownClass
	for slices.Contains(m.Target.Classes, name) {
		name = "(" + name + ")"
	}
	m.Network, m.Target.Classes, m.HasUnknownClass = detector.AddUnknownClass(m.Network), append(slices.Clip(m.Target.Classes), name), true
}

// finishUnknownClass adds the class of a detector, if there is one, to a trained classifier and its report.
func (m *Model) finishUnknownClass(detector *anomaly.Detector) {
	if detector == nil {
		return
	}
	m.addUnknownClass(detector)
	report := m.Training
	report.Detector, report.Plan.UnknownRate = detector.Report, detector.Report.TargetRate
	if report.Warnings = append(report.Warnings, detector.Warnings...); report.Estimate != nil {
		report.Estimate.Method += ", before any row is answered as unknown"
	}
}
