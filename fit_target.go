package mmp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/audit"
	"github.com/mmp/mmp/internal/metrics"
	"github.com/mmp/mmp/train"
)

// SplitTargets returns the columns of t that a list such as "width,height" names. A
// comma that is part of a column's name does not separate.
func SplitTargets(t *data.Table, list string) (names []string) {
	for parts := strings.Split(list, ","); len(parts) > 0; {
		count := len(parts) // the longest prefix that is a column
		for ; count > 1; count-- {
			if _, err := t.Column(strings.Join(parts[:count], ",")); err == nil {
				break
			}
		}
		names, parts = append(names, strings.Join(parts[:count], ",")), parts[count:]
	}
	return names
}

// inferTargets is [data.InferTarget] for one or more columns.
func inferTargets(t *data.Table, names []string, task, positive string) (target *data.Target, err error) {
	var columns []data.TargetColumn
	for _, name := range names {
		if target, err = data.InferTarget(t, name, task, positive); err != nil {
			return nil, err
		}
		columns = append(columns, target.Columns()...)
	}
	target.SetColumns(columns...)
	return target, target.Validate()
}

// resolveTask returns the task that the options give or imply for the named targets, or "".
func (o *FitOptions) resolveTask(names []string) (string, error) {
	switch {
	case len(names) == 1 && o.Loss == "" && (o.Plan == nil || o.Plan.Loss == ""):
		return o.Task, nil
	case o.Task == "classify":
		return "", train.OptionErrorf("several targets and FitOptions.Loss are for a regression; unset FitOptions.Task")
	}
	return cmp.Or(o.Task, "regress"), nil
}

// inferTaskFromMetric sets o.Task if the target holds integers that could be class codes or a
// quantity, and the metric suits only one of the two. Otherwise the values decide the task.
func (o *FitOptions) inferTaskFromMetric(t *data.Table, name string) {
	plan := cmp.Or(o.Plan, &train.Plan{})
	metric, target := cmp.Or(o.Metric, plan.Metric), &data.Target{Name: name}
	if metric == "" || cmp.Or(o.Task, o.Loss, plan.Loss, o.Positive) != "" || o.From != nil || !target.HasIntegerCodes(t) {
		return
	}
	// Two values are always taken as classes, so that a wrong metric for them is an error.
	if inferred, err := data.InferTarget(t, name, "", ""); err != nil || len(inferred.Classes) == 2 {
		return
	} else if slices.Contains(metrics.RegressionMetrics, metric) {
		o.Task = "regress"
	} else if inferred.Classes != nil {
		o.Task = "classify"
	}
}

// newModelFromTable returns a model with the target and the schema inferred from t, and no network
// yet.
func (o *FitOptions) newModelFromTable(t *data.Table, names []string) (*Model, []string, error) {
	task, err := o.resolveTask(names)
	if err != nil {
		return nil, nil, err
	}
	target, err := inferTargets(t, names, task, o.Positive)
	if err != nil {
		return nil, nil, err
	}
	if monotone := o.Monotone() || o.Plan != nil && o.Plan.Monotone(); monotone && len(target.Classes) == 2 && o.Positive == "" {
		return nil, nil, train.OptionErrorf("FitOptions.Increasing and FitOptions.Decreasing constrain the probability of one class; "+
			"set FitOptions.Positive to %q or %q", target.Classes[0], target.Classes[1])
	}
	schema, columnWarnings, err := data.Infer(t, o.newInferOptions(names[0], names))
	if err != nil {
		return nil, nil, err
	}
	var warnings []string
	if task == "" {
		if target, warnings, err = chooseTask(t, schema, target); err != nil {
			return nil, nil, err
		}
	}
	if len(target.Classes) == 2 && o.Positive == "" {
		warnings = append(warnings, fmt.Sprintf("the positive class is %q", target.Classes[1]))
	}
	targetWarnings, err := target.Notes(t)
	return &Model{Schema: schema, Target: *target}, slices.Concat(warnings, targetWarnings, columnWarnings), err
}

// chooseTask decides whether a target of integers is a quantity or class codes, from its
// association with the inputs.
func chooseTask(t *data.Table, schema *data.Schema, target *data.Target) (_ *data.Target, warnings []string, err error) {
	quantity := &data.Target{Name: target.Name, Source: target.Source, Missing: target.Missing}
	advice := ""
	if len(target.Classes) != 2 && target.HasIntegerCodes(t) {
		table, err := audit.New(t, schema, quantity)
		if err != nil {
			return nil, nil, err
		}
		if table.IsQuantity() {
			if target.Classes != nil {
				advice = `; set FitOptions.Task to "classify" if its integers are class codes`
			}
			target = quantity
		} else {
			advice = regressAdvice
			if target, err = data.InferTarget(t, target.Name, "classify", ""); err != nil {
				return nil, nil, err
			}
		}
	}
	return target, []string{describeTask(target, advice)}, nil
}

const regressAdvice = `; set FitOptions.Task to "regress" if its integers are a count or a rating`

func describeTask(target *data.Target, advice string) string {
	if target.Classes == nil {
		return fmt.Sprintf("the task is regression: %q is numeric%s", target.Name, advice)
	}
	return fmt.Sprintf("the task is classification: %q has %d classes%s", target.Name, len(target.Classes), advice)
}
