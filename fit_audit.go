package mmp

import (
	"maps"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/audit"
	"github.com/mmp/mmp/train"
)

// checkSplit rejects options that contradict each other about the held-out rows.
func (o *FitOptions) checkSplit() error {
	switch {
	case !slices.Contains([]string{"", audit.SplitAuto, audit.SplitRandom, audit.SplitTime}, o.Split):
		return train.OptionErrorf("FitOptions.Split must be auto, random or time, got %q", o.Split)
	case o.Split == audit.SplitRandom && o.TimeColumn != "" && o.Window == 0 && !o.Clips:
		return train.OptionErrorf("FitOptions.TimeColumn orders the split, so FitOptions.Split cannot be random; add %q to FitOptions.Ignore instead", o.TimeColumn)
	case o.Split == audit.SplitTime && o.Valid != nil:
		return train.OptionErrorf("FitOptions.Valid gives the validation rows, so FitOptions.Split cannot be time")
	}
	return nil
}

// dropTotalsRow returns t without its last row, if that sums the others.
func (o *FitOptions) dropTotalsRow(t *data.Table) *data.Table {
	if o.KeepOutliers || t.Signal() != nil || !audit.HasTotalsRow(t) {
		return t
	}
	last := t.Rows() - 1
	o.warn(t.Columns()[0].FormatRows(last) + " contains the totals of the rows above it, and is dropped; set FitOptions.KeepOutliers to keep it")
	return t.Slice(0, last)
}

// auditTable returns the audit of each target column of m, and removes the inputs that they
// reject from its schema. The first audit that finds groups or times decides the split.
func (o *FitOptions) auditTable(m *Model, t *data.Table) (results []*audit.Result, err error) {
	if t.Windows() != nil {
		return nil, nil // the samples were audited before they were cut
	}
	targets := splitByColumn(&m.Target)
	options := audit.Options{
		Split: o.Split, Group: o.Group, TimeColumn: o.TimeColumn, Weight: o.Weight, SplitsAllRows: len(targets) > 1,
		Pinned: o.listPinnedInputs(), KeepInputs: o.From != nil, KeepOutliers: o.KeepOutliers,
	}
	if m.Anomaly != nil {
		options.IsUnlabeled, options.Label = true, m.Anomaly.Column
	}
	if o.Valid != nil {
		options.Split, options.TimeColumn = audit.SplitRandom, "" // no row of t is held out
	}
	for _, target := range targets {
		table, err := audit.New(t, m.Schema, target)
		if err != nil {
			return nil, err
		}
		result, err := table.Run(options)
		if err != nil {
			return nil, err
		}
		o.warn(result.Warnings...)
		m.Schema.Fields, results = result.Inputs, append(results, result)
		if result.Groups != nil || result.Times != nil {
			options.Split, options.Group, options.TimeColumn = audit.SplitRandom, "", ""
		}
	}
	o.warn(describeDateInputs(m.Schema)...)
	return results, nil
}

// listPinnedInputs returns the columns that the options name as inputs.
func (o *FitOptions) listPinnedInputs() []string {
	names := slices.Concat(o.Categorical, o.Numeric, o.Increasing, o.Decreasing, slices.Collect(maps.Keys(o.Order)))
	names = slices.AppendSeq(names, maps.Keys(o.Robust.Amounts))
	if o.Plan != nil {
		names = slices.AppendSeq(slices.Concat(names, o.Plan.Increasing, o.Plan.Decreasing), maps.Keys(o.Plan.Robust.Amounts))
	}
	return names
}

// newInferOptions returns the options that infer a schema beside target. others are columns that are
// not inputs either.
func (o *FitOptions) newInferOptions(target string, others []string) data.InferOptions {
	return data.InferOptions{
		Target: target, Ignore: excludeNames(slices.Concat(others, []string{o.Weight, o.Group}, o.Ignore), []string{""}),
		Categorical: o.Categorical, Numeric: o.Numeric, Order: o.Order, TimeColumn: o.TimeColumn, KeepOutliers: o.KeepOutliers, Threads: o.Threads, KeepConstants: o.Task == anomalyTask,
	}
}

// listExcludedColumns returns the names of the columns that must not be inputs themselves.
func (o *FitOptions) listExcludedColumns(targets []string) []string {
	names := slices.Concat(targets, []string{o.Weight, o.Group}, o.Ignore)
	if !slices.Contains(o.Numeric, o.TimeColumn) {
		names = append(names, o.TimeColumn)
	}
	return excludeNames(names, []string{""})
}
