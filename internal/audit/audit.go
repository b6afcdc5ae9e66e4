// Package audit examines a training table for what would make an error estimate too good, or a
// model useless on new rows: columns that identify rows or restate the target, rows that depend on
// each other, and rows that are not observations.
//
// Evidence from the values comes first. A column's name decides only where the values allow two
// readings. Every decision is reported in a warning that names the field of FitOptions that overrules it.
package audit

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mmp/mmp/data"
)

// The ways to split rows for validation.
const (
	SplitAuto   = "auto"
	SplitRandom = "random"
	SplitTime   = "time"
)

// Options holds what the user has decided.
type Options struct {
	Split                     string // SplitAuto or "", SplitRandom or SplitTime
	Group, TimeColumn, Weight string // optional column names

	Pinned       []string // inputs that must stay
	KeepInputs   bool     // all must
	KeepOutliers bool

	// IsUnlabeled says that the target only selects the rows, by being present. Label may then name a
	// column that is neither an input nor an entity.
	IsUnlabeled bool
	Label       string

	// SplitsAllRows extends a regression's split to the rows without a target, which other outputs train on.
	SplitsAllRows bool
}

// A Result says how to train on a table.
type Result struct {
	Inputs   []data.Field // those of the schema that remain
	Outliers []int        // rows to leave out, because of a gross outlier

	// Groups and Times are nil, or have an entry for each row of the table. A group stays on one
	// side of every split, and rows with times are validated on later ones.
	Groups []int32
	Times  []float64

	Warnings []string
}

// A Table is a training table, with the schema and the target inferred from it.
type Table struct {
	table      *data.Table
	bound      *data.Rows
	target     *data.Column
	targets    []float64 // by row: a class index or a number
	classCount int       // 0 for a regression

	inputs     []*input // those not dropped
	dateInputs []*input // the parts of dates, while Run keeps them out of inputs
	rows       []int32  // those with a target, in file order
	sample     []int32  // a random subset of rows, in file order
	random     *rand.Rand

	keptSequences []*input // that dropSequences was unsure about

	options Options
	result  Result
}

// An input is a field of the schema, with its column.
type input struct {
	*data.Field
	column *data.Column
	index  int // among the schema's fields
}

// maxSampleCells bounds the cost of the statistics that are computed for every column.
const maxSampleCells = 1 << 20

// New binds t to its schema and target.
func New(t *data.Table, schema *data.Schema, target *data.Target) (*Table, error) {
	a := &Table{table: t, classCount: len(target.Classes), random: rand.New(rand.NewPCG(1, 1))}
	var err error
	if a.bound, err = schema.Bind(t); err != nil {
		return nil, err
	}
	if a.target, err = t.Column(target.Name); err != nil {
		return nil, err
	}
	if a.targets, err = target.Values(t); err != nil {
		return nil, err
	}
	for i := range schema.Fields {
		a.inputs = append(a.inputs, &input{&schema.Fields[i], a.bound.Column(i), i})
	}
	a.selectRows()
	return a, nil
}

func (a *Table) selectRows() {
	a.rows = make([]int32, 0, len(a.targets))
	for row, y := range a.targets {
		if !math.IsNaN(y) {
			a.rows = append(a.rows, int32(row))
		}
	}
	a.sample = a.sampleRows(min(max(maxSampleCells/a.countInputs(), 256), 8192))
}

// sampleRows returns all rows, or one from each of count equal ranges of them.
func (a *Table) sampleRows(count int) []int32 {
	if len(a.rows) <= count {
		return a.rows
	}
	sample := make([]int32, count)
	for i := range sample {
		begin, end := i*len(a.rows)/count, (i+1)*len(a.rows)/count
		sample[i] = a.rows[begin+a.random.IntN(end-begin)]
	}
	return sample
}

// minRowCount is the fewest rows in which a pattern is taken as evidence.
const minRowCount = 10

// Run audits the table. It can be called once.
func (a *Table) Run(options Options) (*Result, error) {
	a.options = options
	if a.classCount == 0 && !options.KeepOutliers && !options.IsUnlabeled && a.table.Signal() == nil {
		a.FindOutliers()
	}
	a.separateDateInputs()
	var clocks []clock
	var entities []entity
	hasEvidence := len(a.rows) >= minRowCount && a.table.Shape() == nil && a.table.Signal() == nil
	if hasEvidence && len(a.inputs) > 0 && a.looksLikeRecording() {
		a.warnf("the table looks like a recording, with a sample in each row, but each row is taken as an example; " +
			"to learn from windows of consecutive samples, give their length as FitOptions.Window")
	}
	if hasEvidence && options.IsUnlabeled {
		a.setUnrelatedTargets()
		clocks = a.dropSequences()
		a.setSummaryTargets()
	} else if hasEvidence {
		clocks = a.dropSequences()
		a.dropLeaks()
	}
	if options.SplitsAllRows {
		a.imputeTargets()
	}
	if hasEvidence {
		entities = a.dropEntities()
		a.warnOfKeptSequences()
	}
	if err := a.chooseSplit(clocks, entities); err != nil {
		return nil, err
	}
	a.restoreDateInputs()
	for _, in := range a.inputs {
		a.result.Inputs = append(a.result.Inputs, *in.Field)
	}
	return &a.result, nil
}

// imputeTargets selects every row. Those that were not selected get the median target.
func (a *Table) imputeTargets() {
	if len(a.rows) == 0 || len(a.rows) == len(a.targets) {
		return
	}
	sorted := sortRows(a.rows, func(row int32) float64 { return a.targets[row] })
	targets := slices.Repeat([]float64{a.targets[sorted[len(sorted)/2]]}, len(a.targets))
	for _, row := range a.rows {
		targets[row] = a.targets[row]
	}
	a.targets = targets
	a.selectRows()
}

func (a *Table) warnf(format string, args ...any) {
	a.result.Warnings = append(a.result.Warnings, fmt.Sprintf(format, args...))
}

func (a *Table) countInputs() int { return len(a.inputs) + len(a.dateInputs) }

func (a *Table) canDrop(in *input) bool {
	return a.countInputs() > 1 && !a.options.KeepInputs && !isNamed(in.column, a.options.Pinned...)
}

// isNamed reports whether any of the names matches the column.
func isNamed(c *data.Column, names ...string) bool {
	alone := data.NewTable(c)
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := alone.Column(name)
		return err == nil && name != ""
	})
}

// drop removes an input, if it may be removed, and reports the reason.
func (a *Table) drop(in *input, reason string) (dropped bool) {
	if !a.canDrop(in) {
		return false
	}
	a.inputs = slices.DeleteFunc(slices.Clone(a.inputs), func(other *input) bool { return other == in })
	option := "FitOptions.Numeric"
	if in.Kind == data.Categorical {
		option = "FitOptions.Categorical"
	}
	a.warnf("column %q is dropped: %s; add its name to %s to keep it", in.Name, reason, option)
	return true
}

// listUnusedColumns returns the columns that are not the target, the weights or in the schema.
func (a *Table) listUnusedColumns() []*data.Column {
	used := map[string]bool{}
	for i := range a.bound.FieldCount() {
		used[a.bound.Column(i).Name()] = true
	}
	return slices.DeleteFunc(a.table.Columns(), func(c *data.Column) bool {
		return used[c.Name()] || isNamed(c, a.target.Name(), a.options.Weight, a.options.Label)
	})
}
