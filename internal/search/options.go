package search

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// Options adjust [Run].
type Options struct {
	train.Options

	// WarmStart, if set, is a network to tune instead of building one.
	WarmStart *WarmStart `json:"-"`

	// MeasureCost returns the cost of a finished network at a width of activations. On a chip it is
	// that of the implementation that fits the budget, or else of the closest one.
	MeasureCost func(net *nn.Network, activationBits int, budget chip.Budget) (Cost, error) `json:"-"`
}

// activationWidths lists the valid values of Options.ActivationBits and Recipe.ActivationBits.
var activationWidths = []int{0, 8, 16, 32}

// withDefaults checks the options, and fills in those that need no data.
func (o Options) withDefaults() (Options, error) {
	forms := []nn.Form{"", nn.General, nn.TypeI, nn.TypeII, nn.TypeIII}
	switch {
	case !slices.Contains(forms, o.Form):
		return o, train.OptionErrorf("FitOptions.Form must be general, type1, type2 or type3, got %q", o.Form)
	case min(o.Segments, o.Epochs, o.Batch, o.Threads, o.MaxBytes) < 0 || o.Time < 0:
		return o, train.OptionErrorf("FitOptions.Segments, FitOptions.Epochs, FitOptions.Batch, FitOptions.Threads, FitOptions.MaxBytes and FitOptions.Time must be >= 0")
	case o.MaxBytes > 0 && o.Linear == train.Float:
		return o, train.OptionErrorf("float weights have no integer program, so they have no size in bytes; unset FitOptions.MaxBytes or FitOptions.Linear")
	case !slices.Contains(activationWidths, o.ActivationBits):
		return o, train.OptionErrorf("FitOptions.ActivationBits must be 8, 16 or 32, got %d", o.ActivationBits)
	case o.Linear == train.Signs && o.Form != "" && o.Form != nn.TypeII && o.Form != nn.General:
		return o, train.OptionErrorf(`signs leaves no other linear layer, so the form cannot be %s; set FitOptions.Form to "type2"`, o.Form)
	case o.Plan != nil && len(o.Plan.Recipes) == 0:
		return o, train.OptionErrorf("FitOptions.Plan has no recipes")
	}
	if o.Plan != nil {
		o.Seed = cmp.Or(o.Seed, o.Plan.Seed)
		o.inheritPlan(o.Plan)
	}
	if err := o.inheritWarmStart(); err != nil {
		return o, err
	}
	if err := o.applyMetric(); err != nil {
		return o, err
	}
	if err := o.Budget.Validate(); err != nil {
		return o, &train.OptionError{Err: err}
	}
	o.Threads = min(cmp.Or(o.Threads, runtime.GOMAXPROCS(0)), runtime.GOMAXPROCS(0))
	return o, nil
}

// inheritPlan fills in the guarantees, the class balancing, the loss, the metric and the chip's budget that o leaves unset.
func (o *Options) inheritPlan(plan *train.Plan) {
	if !o.Monotone() {
		o.Increasing, o.Decreasing = plan.Increasing, plan.Decreasing
	}
	if o.Robust.IsZero() {
		o.Robust = plan.Robust
	}
	if o.Linear != train.Float && cmp.Or(o.Chip, plan.Budget.Chip) == plan.Budget.Chip {
		inherited := plan.Budget
		o.Budget = chip.Budget{
			Chip: inherited.Chip, MaxFlash: cmp.Or(o.MaxFlash, inherited.MaxFlash),
			MaxRAM: cmp.Or(o.MaxRAM, inherited.MaxRAM), MaxCycles: cmp.Or(o.MaxCycles, inherited.MaxCycles),
		}
	}
	o.Threshold, o.Balance, o.Loss = cmp.Or(o.Threshold, plan.Threshold), o.Balance || plan.Balance, cmp.Or(o.Loss, plan.Loss)
	o.Metric = cmp.Or(o.Metric, plan.Metric)
}

// applyOptions overrides the settings of r that o and the constraints fix, and validates the result.
func (d *dataset) applyOptions(r *train.Recipe, o *Options) error {
	r.Layers, r.Linear = cmp.Or(o.Layers, r.Layers), cmp.Or(o.Linear, r.Linear, train.Pow2)
	r.Segments, r.ActivationBits = cmp.Or(o.Segments, r.Segments), cmp.Or(o.ActivationBits, r.ActivationBits)
	if o.Linear != "" && o.Linear != train.Pow2 {
		r.IsUniform, r.Terms = false, 0
	}
	if o.Layers != "" {
		r.Terms = 0
	}
	if !d.canDistill() {
		r.Trees = 0
	}
	if !d.isSquaredRegression() || d.radii != nil {
		r.Clip = 0
	}
	if o.Linear == train.Float {
		r.ActivationBits = o.ActivationBits
	}
	if r.Linear == train.Float && (o.Chip != "" || isNarrow(r.ActivationBits)) {
		return train.OptionErrorf("float weights have no integer program, so they cannot be trained with FitOptions.Chip or FitOptions.ActivationBits; unset FitOptions.Linear")
	}
	if o.Batch > 0 {
		r.Steps, r.Batch = max(r.Steps*r.Batch/o.Batch, 1), o.Batch
	}
	if o.Epochs > 0 && r.Batch > 0 {
		r.Steps = (min(o.Epochs, 1<<30)*len(d.rows) + r.Batch - 1) / r.Batch
	}
	if o.Normalize != nil {
		if r.Tropical.Normalize = 0; *o.Normalize {
			r.Tropical.Normalize = max(r.Steps/10, 1)
		}
	}
	if d.trends != nil || d.radii != nil {
		r.Whiten = 0 // it combines columns, which loses their signs and widens intervals
	}
	if d.radii != nil {
		r.Smoothing = 0 // it would reward loose bounds
	}
	return d.validateRecipe(r, o.Form)
}
