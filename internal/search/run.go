package search

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// A Result is what [Run] found.
type Result struct {
	Network *nn.Network
	Report  *train.Report

	// Offsets are added to a regression's outputs to give its targets.
	Offsets []float64

	ActivationBits int // of the integer program; 0 is 32

	cost   Cost
	usage  float64
	search *search
}

// Run trains a network that maps the set's encoded rows to its scores. If valid is
// not nil, its rows are the held-out ones.
//
// If ctx ends first, Run returns the best network so far, with
// [train.Report.Interrupted] set, or an error if it has none yet.
func Run(ctx context.Context, set, valid *Set, options Options) (*Result, error) {
	start := time.Now()
	o, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	d, err := newDataset(set, valid, &o)
	if err != nil {
		return nil, err
	}
	if o.Balance {
		if set.Classes == 0 {
			return nil, train.OptionErrorf("a regression has no classes to balance; unset FitOptions.Balance")
		}
		d.balanceClasses()
	}
	if err := d.setConstraints(&o.Guarantees); err != nil {
		return nil, err
	}
	if err := d.checkHeldOutClasses(o.Seed); err != nil {
		return nil, err
	}
	if err := d.setPretrained(o.WarmStart); err != nil {
		return nil, err
	}
	checkpoint, err := openCheckpoint(d, &o)
	if err != nil {
		return nil, err
	}
	budget := o.Budget
	if o.Budget, err = budget.ReserveArrays(d.Schema.CountCallInputs(), d.outputCount); err != nil {
		return nil, err
	}
	newSearch := func() *search {
		return &search{
			ctx: ctx, dataset: d, options: &o, startTime: start, checkpoint: checkpoint,
			predictedUsages: map[string]float64{}, baseRecipes: map[train.Recipe]train.Recipe{}, successors: map[train.Recipe]series{},
			report: train.Report{
				Plan: train.Plan{Seed: o.Seed, Balance: o.Balance, Loss: o.Loss, Metric: o.Metric, Guarantees: o.Guarantees, Budget: budget},
				Rows: len(d.rows), Temperature: 1, NonNegative: d.hasNonNegativeOutput(),
			},
		}
	}
	s := newSearch()
	result, err := s.findResult()
	if errors.Is(err, errOverBudget) || err == nil && result.usage > 1 && s.canResize() && !s.report.Interrupted {
		result, err = findMinimalResult(&o, newSearch)
	}
	if err != nil {
		return nil, err
	}
	switch {
	case result.usage > 1 && result.Report.Interrupted:
		return nil, context.Cause(ctx)
	case result.usage > 1:
		return nil, o.newBudgetError(result.cost)
	}
	return result, nil
}

// findMinimalResult trains the smallest network. It returns it at the widest activations that fit,
// or else at those that come closest.
func findMinimalResult(o *Options, newSearch func() *search) (closest *Result, err error) {
	for _, bits := range o.listActivationBits() {
		s := newSearch()
		s.isMinimal, s.minimalBits = true, bits
		result, err := s.findResult()
		if err != nil || result.usage <= 1 {
			return result, err
		}
		if closest == nil || result.usage < closest.usage {
			closest = result
		}
	}
	return closest, nil
}

// findResult runs the search, and assembles its network. That may exceed the budget.
func (s *search) findResult() (*Result, error) {
	d := s.dataset
	members, err := s.searchAndTrain()
	if err != nil {
		return nil, err
	}
	if s.report.Interrupted {
		s.checkpoint.write()
	}
	if len(members) == 0 && s.report.Interrupted {
		return nil, context.Cause(s.ctx)
	} else if len(members) == 0 {
		return nil, train.ErrDiverged
	}

	s.reportPretrained()
	net := d.assembleNetwork(members, s.decisionShifts, calibrationRows)
	if err := errors.Join(net.Validate(), d.checkTrends(net)); err != nil {
		return nil, err
	}
	result := &Result{Network: net, Report: &s.report, ActivationBits: s.report.Plan.Recipes[0].ActivationBits, search: s}
	result.cost = s.options.measureCost(net, result.ActivationBits)
	result.usage = s.options.computeUsage(result.cost)
	for _, scale := range d.scales {
		result.Offsets = append(result.Offsets, scale.offset)
	}
	return result, nil
}

// calibrationRows is the maximum number of rows on which a network's activations are calibrated.
const calibrationRows = 2048

// assembleNetwork returns the mean of the members as one calibrated network, with scores in the
// target's units. If shifts is not nil, it is added to the scores.
func (d *dataset) assembleNetwork(members []*nn.Network, shifts []float64, rows int) *nn.Network {
	net := averageNetworks(members).Clone()
	d.finishOutputs(net, shifts)
	count := net.Count()
	rowCost := count.Weights
	if d.isSignal() {
		rowCost = count.SumOperations()
	}
	sample := sampleRows(d.rows, min(max(1<<24/max(rowCost, 1), 128), rows))
	net.Calibrate(d.encodeRows(slices.Concat(sample, d.getExtremeRows())))
	return net
}

// finishOutputs makes the scores of net those of the model: with any shifts added, and in the target's units.
func (d *dataset) finishOutputs(net *nn.Network, shifts []float64) {
	if d.Classes == 0 {
		d.appendOutputStage(net, shifts)
	} else if shifts != nil {
		biases := make([]float32, len(shifts))
		for k, shift := range shifts {
			biases[k] = float32(shift)
		}
		net.ShiftOutputs(biases)
	}
}

// findExtremeRows returns the rows with the largest inputs. A sample would miss
// them, and the integer program would then saturate on its own training rows.
func (d *dataset) findExtremeRows() []int32 {
	const count, maxCells = 8, 1 << 25
	rows, magnitudes := make([]int32, 0, count), make([]float32, 0, count)
	encoded := make([]float32, d.width)
	for _, row := range sampleRows(d.rows, max(maxCells/d.width, count)) {
		d.encoded.Encode(encoded, int(row))
		if magnitude := kernel.MaxAbs(encoded); len(rows) < count {
			rows, magnitudes = append(rows, row), append(magnitudes, magnitude)
		} else if smallest := slices.Index(magnitudes, slices.Min(magnitudes)); magnitude > magnitudes[smallest] {
			rows[smallest], magnitudes[smallest] = row, magnitude
		}
	}
	return rows
}

// encodeRows yields the given rows, each in a new slice.
func (d *dataset) encodeRows(rows []int32) iter.Seq[[]float32] {
	return func(yield func([]float32) bool) {
		encoded := make([]float32, d.width)
		for _, row := range rows {
			if d.encoded.Encode(encoded, int(row)); !yield(slices.Clone(encoded)) {
				return
			}
		}
	}
}
