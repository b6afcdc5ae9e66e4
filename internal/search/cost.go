package search

import (
	"errors"
	"fmt"
	"math"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/nn"
)

// A Cost is what a network needs of each budget.
type Cost struct {
	Bytes int       // of the integer program's constants
	Chip  chip.Cost // zero without Options.Chip
}

// unboundedCost is the cost of a network that has no integer program.
var unboundedCost = Cost{math.MaxInt32, chip.Cost{Flash: math.MaxInt32, RAM: math.MaxInt32, Cycles: math.MaxInt32}}

// errOverBudget reports that no size of a recipe is predicted to fit.
var errOverBudget = errors.New("no recipe fits the budget")

// hasBudget reports whether the search is for one network of limited cost.
func (o *Options) hasBudget() bool { return o.MaxBytes > 0 || o.Chip != "" }

// measureCost returns the cost of an assembled network, or zero if there is no budget.
func (o *Options) measureCost(net *nn.Network, activationBits int) Cost {
	if !o.hasBudget() {
		return Cost{}
	}
	cost, err := o.MeasureCost(net, activationBits, o.Budget)
	if err != nil {
		return unboundedCost
	}
	return cost
}

// computeUsage returns the largest ratio of a part of cost to its limit. It is at most 1 if cost fits.
func (o *Options) computeUsage(cost Cost) float64 {
	usage := o.Budget.ComputeUsage(cost.Chip)
	if o.MaxBytes > 0 {
		usage = max(usage, float64(cost.Bytes)/float64(o.MaxBytes))
	}
	return usage
}

// reserveMargin returns o with the limits that recipes are sized for. The cost on a chip depends on
// the trained constants, and a final network that exceeds the budget costs another run.
func (o Options) reserveMargin() *Options {
	const divisor = 50
	limits := o.GetLimits()
	o.MaxFlash, o.MaxRAM, o.MaxCycles = limits.Flash-limits.Flash/divisor, limits.RAM, limits.Cycles-limits.Cycles/divisor
	return &o
}

// newBudgetError returns the error for the cost of the smallest network, which exceeds the budget.
func (o *Options) newBudgetError(cost Cost) error {
	var errs []error
	if 0 < o.MaxBytes && o.MaxBytes < cost.Bytes {
		errs = append(errs, fmt.Errorf("no model fits in %d bytes; with these settings FitOptions.MaxBytes must be at least %d", o.MaxBytes, cost.Bytes))
	}
	if o.Budget.ComputeUsage(cost.Chip) > 1 {
		errs = append(errs, fmt.Errorf("no model fits with these settings; at its smallest, %w", &chip.BudgetError{Budget: o.Budget, Cost: cost.Chip}))
	}
	return errors.Join(errs...)
}

// estimateByteBudget returns MaxBytes, or the bytes of 4-bit weights that are about as many as the
// chip's limits allow. It only guides the size of encoders.
func (o *Options) estimateByteBudget() int {
	if o.Chip == "" {
		return o.MaxBytes
	}
	bytes, limits := 1<<16, o.GetLimits()
	for _, limit := range []int{2 * o.MaxBytes, limits.Flash, limits.Cycles / 3, 32 * limits.RAM} {
		if limit > 0 {
			bytes = min(bytes, max(limit/2, 1))
		}
	}
	return bytes
}
