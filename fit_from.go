package mmp

import (
	"fmt"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/search"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// newModelFromPretrained is [FitOptions.newModelFromTable] for fine-tuning o.From. It also sets
// o.warmStart.
func (o *FitOptions) newModelFromPretrained(t *data.Table, names []string) (m *Model, warnings []string, err error) {
	from := o.From
	if err := from.Validate(); err != nil {
		return nil, nil, fmt.Errorf("the starting model: %w", err)
	}
	if from.Schema.Signal != nil {
		return nil, nil, train.OptionErrorf("the starting model is a signal model, which cannot be fine-tuned; unset FitOptions.From, and train on the old and the new recordings together")
	}
	start := &search.WarmStart{Network: from.Network, Temperature: from.Temperature, ActivationBits: from.ActivationBits, Warn: o.Note}
	if from.Training != nil {
		start.Plan = from.Training.Plan
	}
	start.Plan.Budget = from.Budget
	for _, column := range from.Target.Columns() {
		start.Offsets = append(start.Offsets, column.Offset)
	}
	isOnlyBalanced := start.Plan.Threshold == 0 && from.Training != nil && slices.Equal(from.Training.ScoreShifts, []float64{from.ScoreShift})
	if from.ScoreShift != 0 && from.isMargin() && !isOnlyBalanced {
		unshifted, err := from.WithThreshold(0.5)
		if err != nil {
			return nil, nil, err
		}
		start.Network, start.Plan.Threshold = unshifted.Network, from.Threshold()
	}
	o.warmStart = start
	if from.isImported() {
		return o.newModelFromImported(t, names)
	}

	target, err := o.bindPretrainedTarget(t, names, from.Target.Classes)
	if err != nil {
		return nil, nil, err
	}
	if len(o.Categorical)+len(o.Numeric) > 0 {
		return nil, nil, train.OptionErrorf("the starting model fixes which columns are categorical and numeric; unset FitOptions.Categorical and FitOptions.Numeric")
	}
	for _, column := range o.listExcludedColumns(names) {
		if _, err := from.Schema.Index(column); err == nil || column != o.TimeColumn && from.Schema.ListDateFields(column) != nil {
			return nil, nil, train.OptionErrorf("column %q is an input of the starting model, and has to stay one; remove it from FitOptions.Ignore, FitOptions.Weight, FitOptions.Group or FitOptions.TimeColumn", column)
		}
	}
	if warnings, err = target.Notes(t); err != nil {
		return nil, nil, err
	}
	rows, err := from.Schema.Bind(t)
	if err != nil {
		return nil, nil, err
	}
	schema := from.Schema.Extend(rows, !o.KeepOutliers)
	var drift data.Drift
	drift.Add(rows)
	if summary := drift.Summarize(); summary != "" {
		warnings = append(warnings, fmt.Sprintf("for the starting model, %s; the first such column is %q", summary, drift.Examples[0].Column))
	}
	return &Model{Schema: schema, Target: *target}, warnings, nil
}

// isImported reports whether the model has no training report and no column statistics, as after
// an import.
func (m *Model) isImported() bool {
	hasStatistics := func(f data.Field) bool { return f.Kind != data.Numeric || f.Flag || f.Min != f.Max }
	first, isLayer := m.Network.Operators[0].(*nn.Layer)
	return m.Training == nil && m.Network.Encoder == 0 && isLayer && first.Kind == nn.Linear && !slices.ContainsFunc(m.Schema.Fields, hasStatistics)
}

// bindPretrainedTarget returns the named columns as the target of o.From, with the given classes,
// which must include every class in t.
func (o *FitOptions) bindPretrainedTarget(t *data.Table, names, classes []string) (_ *data.Target, err error) {
	columns := slices.Clone(o.From.Target.Columns())
	if len(names) != len(columns) {
		return nil, train.OptionErrorf("the starting model has %d targets, got %d", len(columns), len(names))
	}
	var column *data.Column
	for k, name := range names {
		if column, err = t.Column(name); err != nil {
			return nil, err
		}
		if index := slices.Index(o.From.Target.Names(), column.Name()); index >= 0 && index != k {
			return nil, train.OptionErrorf("the starting model has its targets in the order %q", o.From.Target.Names())
		}
		columns[k] = data.TargetColumn{Name: column.Name(), Source: columns[k].Source}
	}
	target, task := &data.Target{Classes: classes}, "classify"
	target.SetColumns(columns...)
	if classes == nil {
		task = "regress"
	}
	if o.Task != "" && o.Task != task {
		return nil, train.OptionErrorf("the task of the starting model is to %s; unset FitOptions.Task", task)
	}
	if o.Positive != "" && (len(classes) != 2 || (&data.Field{Categories: classes}).Code(o.Positive) != 1) {
		return nil, train.OptionErrorf("%q is not the positive class of the starting model; unset FitOptions.Positive", o.Positive)
	}
	values, err := target.Values(t)
	if err != nil {
		return nil, err
	}
	if row := slices.Index(values, data.Unknown); classes != nil && row >= 0 {
		return nil, fmt.Errorf("row %d: the starting model has no class %q; leave out such rows, or train a new model", row+1, column.Text(row))
	}
	return target, nil
}

// newModelFromImported is newModelFromPretrained for an imported model. It infers a schema from t,
// whose ranges the integer program and certificates need.
func (o *FitOptions) newModelFromImported(t *data.Table, names []string) (*Model, []string, error) {
	from, start := o.From, o.warmStart
	inputs, others, err := o.matchInputs(t, names)
	if err != nil {
		return nil, nil, err
	}
	options := *o
	options.Numeric, options.Ignore = inputs, others
	if len(from.Target.Outputs) > 0 {
		if _, err := o.bindPretrainedTarget(t, names, nil); err != nil { // checks the targets' count and order
			return nil, nil, err
		}
	} else if len(names) == 1 && from.Outputs() > 1 || from.isMargin() {
		if options.Task = "classify"; o.Task == "regress" || o.Loss != "" {
			return nil, nil, train.OptionErrorf("with %d outputs for %d target columns, the task of the starting model is to classify; unset FitOptions.Task and FitOptions.Loss", from.Outputs(), len(names))
		}
	} else if guess, err := data.InferTarget(t, names[0], o.Task, o.Positive); err == nil && o.Task == "" && len(guess.Classes) > 2 {
		options.Task = "regress"
	}
	m, warnings, err := options.newModelFromTable(t, names)
	if err != nil {
		return nil, nil, err
	}

	if len(m.Schema.Fields) < len(inputs) {
		return nil, nil, fmt.Errorf("the starting model needs %d columns of numbers, but only %d have any", len(inputs), len(m.Schema.Fields))
	}
	if start.ImportedSchema = from.Schema; !slices.Equal(m.Schema.Names(), inputs) {
		slices.SortFunc(m.Schema.Fields, func(a, b data.Field) int { return slices.Index(inputs, a.Name) - slices.Index(inputs, b.Name) })
	}
	if last := len(inputs) - 1; !slices.Equal(inputs, from.Schema.Names()) {
		warnings = append(warnings, fmt.Sprintf("the starting model's inputs are taken to be the columns in order, from %q to %q", inputs[0], inputs[last]))
	}

	// If the model names the table's classes, those names determine the order.
	known := data.Field{Categories: from.Target.Classes}
	for _, class := range m.Target.Classes {
		start.Outputs = append(start.Outputs, known.Code(class))
	}
	if len(known.Categories) == 0 || slices.Contains(start.Outputs, data.Unknown) {
		start.Outputs = nil
	}
	return m, warnings, nil
}

// matchInputs partitions the columns of t into those that an imported model reads, in its order,
// and the others. They are matched by name, or else by position.
func (o *FitOptions) matchInputs(t *data.Table, targets []string) (inputs, others []string, err error) {
	if len(o.Categorical) > 0 {
		return nil, nil, train.OptionErrorf("the starting model reads only numbers, so no column can be categorical; unset FitOptions.Categorical")
	}
	for _, name := range o.listExcludedColumns(targets) {
		column, err := t.Column(name)
		if err != nil {
			return nil, nil, err
		}
		others = append(others, column.Name())
	}
	inputs = excludeNames(t.Names(), others)
	names := o.From.Schema.Names()
	if rest := excludeNames(inputs, names); len(inputs)-len(rest) == len(names) {
		return names, append(others, rest...), nil
	}
	if expected := len(names); len(inputs) != expected {
		return nil, nil, fmt.Errorf("the starting model has %d inputs, but the table has %d columns besides the target; "+
			"give it the columns that the network was trained on, in the same order, and list any others in FitOptions.Ignore", expected, len(inputs))
	}
	return inputs, others, nil
}

func excludeNames(names, excluded []string) []string {
	excluded = slices.Sorted(slices.Values(excluded))
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := slices.BinarySearch(excluded, name)
		return found
	})
}
