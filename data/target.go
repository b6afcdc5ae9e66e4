package data

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// A Target describes what a model predicts: one column of classes or numbers, or several numeric
// columns. [Target.Columns] lists them in either case.
type Target struct {
	Name string `json:"name"`
	// Source is the type that the training file declared for the column.
	Source SourceType `json:"source,omitzero"`
	// Classes is nil for a regression. Of two classes, the second is the positive one.
	Classes []string `json:"classes,omitempty"`
	// Missing lists the training table's own markers for no value; see [Table.WithMissing].
	Missing []string `json:"missing,omitempty"`
	// Offset is added, in float64, to the output of a regression's network. It is 0 unless the
	// target is so far from zero that float32 and int32 could not resolve its variation.
	Offset float64 `json:"offset,omitzero"`
	// Outputs lists the columns of a regression with two or more outputs, in the order of the
	// network's outputs. Name, Source, Classes and Offset are then zero. See [Target.SetColumns].
	Outputs []TargetColumn `json:"outputs,omitempty"`
}

// A TargetColumn is one column of a [Target], whose fields of the same names it shares.
type TargetColumn struct {
	Name   string     `json:"name"`
	Source SourceType `json:"source,omitzero"`
	Offset float64    `json:"offset,omitzero"`
}

// Columns returns the predicted columns: at least one, and for a regression one per output of the
// network. Use [Target.SetColumns] to change them.
func (g *Target) Columns() []TargetColumn {
	if len(g.Outputs) > 0 {
		return g.Outputs
	}
	return []TargetColumn{{g.Name, g.Source, g.Offset}}
}

// SetColumns replaces the predicted columns, and keeps Classes and Missing.
func (g *Target) SetColumns(columns ...TargetColumn) {
	var single TargetColumn
	if len(columns) == 1 {
		single, columns = columns[0], nil
	}
	g.Name, g.Source, g.Offset, g.Outputs = single.Name, single.Source, single.Offset, slices.Clone(columns)
}

// Names returns the name of each column, or nil if the target is unnamed, as after an import.
func (g *Target) Names() []string {
	var names []string
	for _, column := range g.Columns() {
		if column.Name != "" {
			names = append(names, column.Name)
		}
	}
	return names
}

// maxInferredClasses is the largest number of distinct integers that are inferred to be classes.
const maxInferredClasses = 32

// InferTarget describes the named column of a training table. The task is "classify", "regress"
// or "" to guess: words, two numbers or a few repeated integers are classes. Of two classes,
// positive names the positive one, and "" picks the rarer.
func InferTarget(t *Table, name, task, positive string) (*Target, error) {
	if task != "" && task != "classify" && task != "regress" {
		return nil, fmt.Errorf("the task is %s; it must be classify or regress", quote(task))
	}
	c, err := t.Column(name)
	if err != nil {
		return nil, err
	}
	if t.rows == 0 {
		return nil, t.Errorf("the table has no rows")
	}
	p := newProfile(c, rowsWhere(t.rows, nil))
	if p.missing == t.rows {
		return nil, c.errorf(-1, "the target is missing in every row")
	}
	if task != "classify" && (task == "regress" || p.isNumeric() && (positive == "" || p.words > 0)) {
		if _, err := c.numbers(`set FitOptions.Task to "classify" if it is a class`); err != nil {
			return nil, err
		}
		distinctCount := p.countDistinctNumbers(maxInferredClasses + 1)
		switch {
		case distinctCount == 1:
			return nil, c.errorf(-1, "the target is constant, so there is nothing to learn")
		case task == "regress" && positive != "":
			return nil, c.errorf(-1, "a regression has no positive class")
		case task == "regress", distinctCount > 2 && (!p.isInteger || distinctCount > min(maxInferredClasses, p.numbers/3)):
			return &Target{Name: c.name, Source: c.getSourceType(), Missing: t.missing}, nil
		}
	}
	classes, err := inferClasses(p, positive)
	if err != nil {
		return nil, err
	}
	return &Target{Name: c.name, Source: c.getSourceType(), Classes: classes, Missing: t.missing}, nil
}

func inferClasses(p *profile, positive string) ([]string, error) {
	tooMany := p.errorf(-1, `more than %d classes, which is the limit; set FitOptions.Task to "regress" if it is a quantity`, MaxClasses)
	if p.hasTooManyTexts || p.countDistinctNumbers(MaxClasses+1) > MaxClasses {
		return nil, tooMany
	}
	labels := slices.DeleteFunc(p.labels(), func(l label) bool { return l.key == "" })
	classes := texts(labels)
	switch {
	case len(classes) > MaxClasses:
		return nil, tooMany
	case len(classes) == 1:
		return nil, p.errorf(-1, "the target has one class, %s, so there is nothing to learn", quote(classes[0]))
	case positive == "":
		if len(classes) == 2 && labels[0].cells < labels[1].cells {
			slices.Reverse(classes)
		}
		return classes, nil
	case len(classes) > 2:
		return nil, p.errorf(-1, "a positive class needs two classes, and there are %d", len(classes))
	}
	switch newCodebook(classes).code(positive, DecimalPoint) {
	case Unknown:
		return nil, p.errorf(-1, "no class %s; the classes are %s and %s", quote(positive), quote(classes[0]), quote(classes[1]))
	case 0:
		slices.Reverse(classes)
	}
	return classes, nil
}

// HasIntegerCodes reports whether the target's column in t holds integers that could be either class
// codes or a quantity: few of them, and neither strings nor written with leading zeros.
func (g *Target) HasIntegerCodes(t *Table) bool {
	c, err := t.Column(g.Name)
	if err != nil {
		return false
	}
	p := newProfile(c, rowsWhere(t.rows, nil))
	isFormattedAsCode := func(text string) bool {
		return isLongInteger(text) || len(text) > 1 && text[0] == '0' && allDigits(text)
	}
	return p.isNumeric() && p.words == 0 && p.isInteger && !slices.ContainsFunc(c.texts.appendTo(nil), isFormattedAsCode) &&
		p.countDistinctNumbers(MaxClasses+1) <= min(MaxClasses, p.numbers/3)
}

// Validate checks a target that was loaded or written by hand.
func (g *Target) Validate() error {
	if n := len(g.Classes); g.Classes != nil && (n < 2 || n > MaxClasses) {
		return fmt.Errorf("the target has %d classes; it needs 2 to %d", n, MaxClasses)
	}
	if err := distinct(g.Classes); err != nil {
		return fmt.Errorf("class %w", err)
	}
	for _, column := range g.Columns() {
		if math.IsNaN(column.Offset) || math.IsInf(column.Offset, 0) {
			return fmt.Errorf("the Offset of target %s must be finite, got %v", quote(column.Name), column.Offset)
		}
	}
	switch {
	case len(g.Outputs) == 0:
		return nil
	case len(g.Outputs) == 1:
		return errors.New("Target.Outputs must list at least 2 columns; set Target.Name for one")
	case g.Name != "" || g.Source != "" || g.Classes != nil || g.Offset != 0:
		return errors.New("Target.Outputs excludes Target.Name, Source, Classes and Offset")
	case len(g.Names()) < len(g.Outputs):
		return errors.New("every column of Target.Outputs needs a Name")
	}
	if err := distinct(g.Names()); err != nil {
		return fmt.Errorf("target column %w", err)
	}
	return nil
}

// Values returns the targets in row-major order, one per row for each of [Target.Columns]: a number
// or the index of a class, with Unknown for a class that is not among Classes and NaN for a missing
// target.
func (g *Target) Values(t *Table) ([]float64, error) {
	columns := g.Columns()
	values := make([]float64, t.rows*len(columns))
	for i, column := range columns {
		c, err := t.Column(column.Name)
		if err != nil {
			return nil, err
		}
		var v view
		if c = c.maskMarkers(g.Missing).convertFor(column.Source); g.Classes == nil {
			v, err = c.numbers("correct it: the target is a quantity")
		} else {
			v, err = c.codes(g.Classes)
		}
		if err != nil {
			return nil, err
		}
		for row := range t.rows {
			values[row*len(columns)+i] = v.at(row)
		}
	}
	return values, nil
}

// DescribeMissing returns the words for the rows of t without a target, as in "rows have no".
func (g *Target) DescribeMissing(t *Table) string {
	switch {
	case t.windows == nil || t.windows.positions == nil:
		return "rows have no"
	case g.Classes == nil:
		return "windows end with no"
	}
	return "windows have a mixed or missing"
}

// Notes returns warnings about the target's columns in a training table: rows with no target, a
// class with one row, and classes with similar labels.
func (g *Target) Notes(t *Table) ([]string, error) {
	values, err := g.Values(t)
	if err != nil {
		return nil, err
	}
	columns := g.Columns()
	labels, missingCounts := make([]label, len(g.Classes)), make([]int, len(columns))
	for i, y := range values {
		if math.IsNaN(y) {
			missingCounts[i%len(columns)]++
		} else if g.Classes != nil && y != Unknown {
			labels[int(y)].cells++
		}
	}
	var warnings, singletons []string
	for i, count := range missingCounts {
		if count > 0 {
			warnings = append(warnings, fmt.Sprintf("%d of %d %s %s and are dropped", count, t.rows, g.DescribeMissing(t), quote(columns[i].Name)))
			if len(columns) > 1 {
				warnings[len(warnings)-1] += " for that output"
			}
		}
	}
	for i, class := range g.Classes {
		if labels[i].text = class; labels[i].cells == 1 {
			singletons = append(singletons, class)
		}
	}
	if len(singletons) == 1 {
		warnings = append(warnings, fmt.Sprintf("class %s has only one row", quote(singletons[0])))
	} else if len(singletons) > 1 {
		warnings = append(warnings, fmt.Sprintf("%d classes, such as %s, have only one row each", len(singletons), quote(singletons[0])))
	}
	if a, b, ok := findSimilarLabels(labels); ok {
		warnings = append(warnings, fmt.Sprintf("classes %s and %s are separate classes, although their labels are nearly equal", quote(a), quote(b)))
	}
	return warnings, nil
}
