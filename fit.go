package mmp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/audit"
	"github.com/mmp/mmp/internal/search"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// FitOptions adjust [Fit]. Fields that are zero are chosen from the data.
type FitOptions struct {
	Task     string // "classify", "regress" or "anomaly"
	Positive string // of two classes, the rarer by default; in anomaly detection, the label of an anomaly

	// FalseAlarmRate is the fraction of normal rows for which an anomaly model may raise an alarm.
	FalseAlarmRate float64

	// UnknownRate, if set, gives a classifier one more class, [UnknownClass], for rows that are unlike
	// its training rows. It is the fraction of ordinary rows that may get that answer.
	UnknownRate float64

	// Columns to leave out, or to keep as the given type regardless of their values.
	Ignore, Categorical, Numeric []string

	// Order has the categories of each ordered column, in ascending order. The network reads such a
	// column as its rank, so Increasing and Decreasing can name it. A training value that is not listed
	// is an error; in prediction it counts as missing.
	Order map[string][]string

	Weight string // a column of sample weights
	Group  string // a column whose equal values stay on one side of every split

	// Split specifies which rows are held out. "random" takes any, Group aside, and
	// "time" the latest. The default, "auto", looks for copies of rows, for
	// entities and for an order in time.
	Split string

	// TimeColumn names a column of dates or numbers to split by. Dates still give
	// their calendar features; numbers are not an input, unless Numeric lists them.
	TimeColumn string

	// DateOrder is the order of day and month in dates such as 05/03/24. If it is empty,
	// each column's own dates must settle it.
	DateOrder data.DateOrder

	// Window, if set, makes each example that many consecutive rows of a recording, and Hop is the
	// distance between their starts: half a window by default. TimeColumn is then the recording's
	// clock. [data.Join] makes one table of several recordings.
	Window, Hop int

	// Clips makes each recording one example; see [data.Signal]. Window may then be left zero.
	Clips bool

	// Layout says what the axes of an array's rows are. With [data.ChannelsFirst] or
	// [data.ChannelsLast], each row is a window of a signal.
	Layout data.ArrayLayout

	// KeepOutliers disables outlier handling: no input is clamped, and no
	// row is left out for an outlier or as a row of totals.
	KeepOutliers bool

	// Valid, if set, has the rows that recipes are evaluated on.
	Valid *data.Table

	// OutOfFold also fills [Model.OutOfFold]. That may take more networks to be trained, after any
	// Time has elapsed. The model is the same with and without it.
	OutOfFold bool

	// From, if set, is a trained or imported model to fine-tune. The result
	// has its layers, with tuned weights that are powers of two unless Linear
	// says otherwise.
	From *Model

	// Note, if set, is called with each warning as soon as it is known: an inference
	// about the table, or an anomaly in it. The model's Training.Warnings has them all.
	Note func(string)

	train.Options

	warmStart *search.WarmStart // set for From
}

// Fit trains a model that predicts the target column of t from the others. Nil options select the
// defaults. Several numeric columns, as in "width,height", give one regression with an output for
// each. The model's Training reports the chosen recipes and an estimate of its error. If ctx ends
// first, Fit returns the best model so far.
//
// With the task "anomaly" it learns what normal rows are like, and target is "" or a column of labels.
func Fit(ctx context.Context, t *data.Table, target string, options *FitOptions) (*Model, error) {
	var o FitOptions
	if options != nil {
		o = *options
	}
	if err := cmp.Or(o.checkSplit(), o.checkDateOrder(), o.checkDetectorOptions(), o.resolveOrder()); err != nil {
		return nil, err
	}
	var warnings []string
	onWarning := o.Note
	o.Note = func(warning string) {
		if slices.Contains(warnings, warning) { // as when each of several targets is audited
			return
		}
		if warnings = append(warnings, warning); onWarning != nil {
			onWarning(warning)
		}
	}

	if o.Chip != "" && o.Budget == (chip.Budget{Chip: o.Chip}) && o.MaxBytes == 0 && o.Layers == "" && o.Plan == nil && o.From == nil {
		o.MaxFlash = train.DefaultMaxFlash
		o.warn(fmt.Sprintf("no limit is given, so the model gets at most %d bytes of flash; for another size, set FitOptions.MaxFlash", o.MaxFlash))
	}
	o.inferTaskFromMetric(t, target)
	t, err := o.prepareWindows(o.applyDateOrder(t), target)
	if err != nil {
		return nil, err
	}
	t = o.dropTotalsRow(t)
	if o.Task == anomalyTask {
		m, err := o.fitAnomalyModel(ctx, t, target)
		if err == nil {
			m.Training.Warnings, m.Training.DataChecksum = warnings, m.computeDataChecksum(t)
		}
		return m, err
	}
	newModel := o.newModelFromTable
	if o.From != nil {
		newModel = o.newModelFromPretrained
	}
	m, inferences, err := newModel(t, SplitTargets(t, target))
	if err != nil {
		return nil, err
	}
	o.warn(inferences...)
	set, valid, err := o.prepareSets(m, t)
	if err != nil {
		return nil, err
	}
	searchOptions := search.Options{Options: o.Options, WarmStart: o.warmStart, MeasureCost: m.measureNetwork}
	detector, err := o.fitUnknownClass(ctx, m, set, valid, &searchOptions)
	if err != nil {
		return nil, err
	}
	result, err := search.Run(ctx, set, valid, searchOptions)
	if err != nil {
		return nil, err
	}
	m.Network, m.Training, m.Temperature = result.Network, result.Report, result.Report.Temperature
	m.Training.Weight, m.Training.Plan.Order = o.Weight, m.Schema.ListOrders()
	m.ActivationBits, m.Budget = result.ActivationBits, result.Report.Plan.Budget
	columns := m.Target.Columns()
	for k, offset := range result.Offsets {
		columns[k].Offset = offset
	}
	m.Target.SetColumns(columns...)
	if shifts := m.Training.ScoreShifts; len(shifts) == 1 {
		m.ScoreShift = shifts[0]
	} else {
		m.ClassShifts = shifts
	}
	if e := m.Training.Estimate; e != nil && valid != nil {
		if count := audit.CountSharedRows(set.Rows.(*data.Rows), valid.Rows.(*data.Rows)); count > 0 {
			e.Method += fmt.Sprintf(", of which %d repeat training rows and bias this estimate", count)
		}
	}
	if o.OutOfFold {
		if m.OutOfFold, err = m.predictOutOfFold(ctx, result, cmp.Or(o.Valid, t)); err != nil {
			return nil, err
		}
	}
	m.finishUnknownClass(detector)
	o.warn(m.Training.Warnings...)
	o.warn(m.measureAgreement(set.Rows.(*data.Rows))...)
	m.Training.Warnings, m.Training.DataChecksum = warnings, m.computeDataChecksum(t)
	return m, nil
}

// measureNetwork returns the cost that m would have with network n, at a width and under a budget.
func (m *Model) measureNetwork(n *nn.Network, activationBits int, budget chip.Budget) (cost search.Cost, err error) {
	m = m.WithNetwork(n)
	m.ActivationBits, m.Budget = activationBits, budget
	integer, err := m.Integer()
	if err != nil {
		return cost, err
	}
	if cost.Bytes = integer.Program().Bytes(); budget.Chip == "" {
		return cost, nil
	}
	cost.Chip, err = integer.measureProgram("")
	if _, isOverBudget := errors.AsType[*chip.BudgetError](err); isOverBudget {
		return cost, nil
	}
	return cost, err
}

func (o *FitOptions) warn(warnings ...string) {
	for _, warning := range warnings {
		o.Note(warning)
	}
}

// prepareSets audits t, completes the schema of m by what that finds, and returns
// the rows to train on and any to validate on.
func (o *FitOptions) prepareSets(m *Model, t *data.Table) (set, valid *search.Set, err error) {
	results, err := o.auditTable(m, t)
	if err != nil {
		return nil, nil, err
	}
	if set, err = m.bindSet(t, o.Weight); err != nil {
		return nil, nil, err
	}
	if set.Windows, err = o.locateWindows(t); err != nil {
		return nil, nil, err
	}
	o.warnOfDependentFolds(set, t, m.Target.Classes)
	o.detectOverlaps(set)
	set.IsTimeOptional = o.Split != audit.SplitTime && o.TimeColumn == ""
	for k, result := range results {
		if excludeTargets(set, k, result.Outliers); result.Groups != nil || result.Times != nil {
			set.Groups, set.Times = result.Groups, result.Times
		}
	}
	if o.Valid != nil {
		valid, err = o.prepareValidation(m)
	}
	return set, valid, err
}

// prepareValidation returns the rows of o.Valid, without their outliers.
func (o *FitOptions) prepareValidation(m *Model) (*search.Set, error) {
	t, weight := o.dropTotalsRow(o.Valid), o.Weight
	if _, err := t.Column(weight); err != nil {
		weight = "" // without the column, validation rows count equally
	}
	valid, err := m.bindSet(t, weight)
	if err == nil {
		valid.Windows, err = o.locateWindows(t)
	}
	if err != nil || valid.Classes > 0 || m.Anomaly != nil || o.KeepOutliers || m.Schema.Signal != nil {
		return valid, err
	}
	for k, target := range splitByColumn(&m.Target) {
		table, err := audit.New(t, m.Schema, target)
		if err != nil {
			return nil, err
		}
		result := table.FindOutliers()
		for _, warning := range result.Warnings {
			o.warn("in the validation rows, " + warning)
		}
		excludeTargets(valid, k, result.Outliers)
	}
	return valid, nil
}

// splitByColumn returns a target for each column of target.
func splitByColumn(target *data.Target) (targets []*data.Target) {
	for _, column := range target.Columns() {
		single := new(*target)
		single.SetColumns(column)
		targets = append(targets, single)
	}
	return targets
}

// excludeTargets marks target k of the given rows as missing.
func excludeTargets(set *search.Set, k int, rows []int) {
	for _, row := range rows {
		set.Targets[row*len(set.Names)+k] = math.NaN()
	}
}

// bindSet binds t to the model's schema and target. The weight column is optional.
func (m *Model) bindSet(t *data.Table, weight string) (*search.Set, error) {
	rows, err := m.Schema.Bind(t)
	if err != nil {
		return nil, err
	}
	set := &search.Set{Schema: m.Schema, Rows: rows, Classes: len(m.Target.Classes), Names: m.Target.Names()}
	if set.Targets, err = m.Target.Values(t); err != nil {
		return nil, err
	}
	if weight != "" {
		column, err := t.Column(weight)
		if err != nil {
			return nil, err
		}
		if set.Weights, err = column.Weights(); err != nil {
			return nil, err
		}
	}
	return set, nil
}
