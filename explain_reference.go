package mmp

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp/data"
)

// A referenceRow is the start of the line along which an explanation integrates.
type referenceRow struct {
	values []float64 // raw, or meanOfCategories
	inputs []float32
	scores []float64
}

// meanOfCategories is the reference value that is encoded as the weighted mean of the encodings of all
// categories. Any one category would have no contribution, and so could never be a reason.
var meanOfCategories = math.Inf(1)

// listDefaultReference returns the default reference value of each field.
func listDefaultReference(schema *data.Schema) []float64 {
	values := make([]float64, len(schema.Fields))
	for i := range values {
		switch f := &schema.Fields[i]; {
		case f.Kind == data.Categorical:
			values[i] = meanOfCategories
		case isIndicator(f) && isTable(schema):
			values[i] = f.Min + listWeights(f, 2)[1]
		default:
			values[i] = f.Typical
		}
	}
	return values
}

// listWeights returns the weight of each of a field's count categories in the default reference: its
// training frequency, so that a value that nearly every row has contributes little. A field without
// frequencies, as in a file of format 1, has equal weights. They add up to 1.
func listWeights(f *data.Field, count int) []float64 {
	weights := slices.Repeat([]float64{1}, count)
	copy(weights, f.Frequencies)
	floats.Scale(1/floats.Sum(weights), weights)
	return weights
}

// isIndicator reports whether a numeric field stands for two categories, as 0 and 1 do. Files of
// format 1 do not record IsInteger, so the range 0 to 1 with its median at one end counts too.
func isIndicator(f *data.Field) bool {
	return f.Max-f.Min == 1 && (f.IsInteger || f.Min == 0 && (f.Typical == 0 || f.Typical == 1))
}

func isTable(schema *data.Schema) bool { return schema.Signal == nil && len(schema.Shape) == 0 }

// ReferenceValue returns the raw value with which a field is compared. It reports false if that is a
// mean: over the field's categories, or over reference rows that differ in it.
func (e *Explainer) ReferenceValue(field int) (value float64, ok bool) {
	value = e.references[0].values[field]
	isDifferent := func(r referenceRow) bool {
		return r.values[field] != value && !(math.IsNaN(r.values[field]) && math.IsNaN(value))
	}
	return value, value != meanOfCategories && !slices.ContainsFunc(e.references, isDifferent)
}

func (e *Explainer) loadReferences() error {
	rows, err := e.readReferenceValues()
	if err != nil {
		return err
	}
	for i, values := range rows {
		reference, err := e.newReferenceRow(values)
		if err != nil {
			return fmt.Errorf("reference row %d: %w", i+1, err)
		}
		e.references = append(e.references, reference)
	}
	return nil
}

// readReferenceValues returns the rows of options.Reference, completed with the defaults.
func (e *Explainer) readReferenceValues() ([][]float64, error) {
	t, defaults := e.options.Reference, listDefaultReference(e.model.Schema)
	if t == nil {
		return [][]float64{defaults}, nil
	}
	schema, fields, err := e.selectReferenceFields(t)
	if err != nil {
		return nil, err
	}
	bound, err := schema.Bind(t)
	if err != nil {
		return nil, err
	}
	if bound.Len() == 0 {
		return nil, t.Errorf("ExplainOptions.Reference must have at least 1 row, got 0")
	}
	var drift data.Drift
	drift.Add(bound)
	for _, example := range drift.Examples {
		e.reportWarning("in the reference: " + example.Message)
	}
	rows, raw := make([][]float64, bound.Len()), make([]float64, len(fields))
	for row := range rows {
		bound.Raw(raw, row)
		rows[row] = slices.Clone(defaults)
		for i, field := range fields {
			rows[row][field] = raw[i]
		}
	}
	return rows, nil
}

// selectReferenceFields returns the schema of the fields that t has columns for, and their indexes.
func (e *Explainer) selectReferenceFields(t *data.Table) (*data.Schema, []int, error) {
	all := *e.model.Schema
	all.Fields = slices.Clone(all.Fields)
	for i := range all.Fields { // a part of a date can have its own column, such as sold.weekday
		if f := &all.Fields[i]; !f.Date.IsZero() {
			if _, err := t.Column(f.Name); err == nil {
				f.Date = data.DateFeature{}
			}
		}
	}
	_, bindErr := all.Bind(t)
	isPartial := isTable(&all) && errors.Is(bindErr, data.ErrNoColumn)
	selected, unusedColumns := all, t.Columns()
	selected.Fields = nil
	var indexes []int
	for i, f := range all.Fields {
		if isPartial {
			column, err := t.Column(f.ColumnName())
			if errors.Is(err, data.ErrNoColumn) {
				continue
			}
			unusedColumns = slices.DeleteFunc(unusedColumns, func(c *data.Column) bool { return c == column })
		}
		selected.Fields, indexes = append(selected.Fields, f), append(indexes, i)
	}
	if indexes == nil {
		return nil, nil, fmt.Errorf("ExplainOptions.Reference has none of the model's columns: %w", bindErr)
	}
	if isPartial && len(unusedColumns) > 0 { // one may be a misspelling of a column that is absent
		e.reportWarning(t.Errorf("the model has no column %q; the columns that the reference lacks have their defaults", unusedColumns[0].Name()).Error())
	}
	return &selected, indexes, nil
}

func (e *Explainer) reportWarning(warning string) {
	if e.options.OnWarning != nil {
		e.options.OnWarning(warning)
	}
}

// newReferenceRow encodes and scores reference values.
func (e *Explainer) newReferenceRow(values []float64) (referenceRow, error) {
	m := e.model
	r := referenceRow{values, make([]float32, m.Network.Inputs()), make([]float64, m.Outputs())}
	remaining := r.inputs
	for i := range values {
		width := m.Schema.Fields[i].Width()
		if err := encodeReferenceValue(remaining[:width], m.Schema.Fields[i], values[i]); err != nil {
			return r, err
		}
		remaining = remaining[width:]
	}
	return r, e.scoreInputs(r.scores, r.inputs)
}

// encodeReferenceValue writes the inputs of one field to dst.
func encodeReferenceValue(dst []float32, f data.Field, value float64) error {
	schema := data.Schema{Fields: []data.Field{f}}
	if value != meanOfCategories {
		return schema.Encode(dst, []float64{value})
	}
	sums := make([]float64, len(dst))
	for code, weight := range listWeights(&f, len(f.Categories)) {
		if err := schema.Encode(dst, []float64{float64(code)}); err != nil {
			return err
		}
		for j, x := range dst {
			sums[j] += weight * float64(x)
		}
	}
	for j, sum := range sums {
		dst[j] = float32(sum)
	}
	return nil
}

// scoreInputs is [Model.Scores] for an encoded row.
func (e *Explainer) scoreInputs(dst []float64, inputs []float32) error {
	workers := &e.model.compiled.workers
	w := workers.Get().(*worker)
	defer workers.Put(w)
	scorer := w.scorer.(*floatScorer)
	scorer.x = append(scorer.x[:0], inputs...)
	if scorer.run(dst); findOverflow(dst) >= 0 {
		return errOverflow
	}
	return nil
}

// ListAdverseMedians returns the influential numeric fields that are rarely reasons under the default
// reference: their median is an end of their range, and is about their most adverse value. It is empty
// if there is an ExplainOptions.Reference, or if the choice of the explained score depends on the row.
func (e *Explainer) ListAdverseMedians(adverse Direction) (fields []int) {
	const negligibleFraction = 0.1
	m := e.model
	output, isNegated, isFixed := e.findFixedOutput()
	sign := float64(adverse)
	if isNegated {
		sign = -sign
	}
	if e.options.Reference != nil || !isTable(m.Schema) || !isFixed || e.isExplainedByNormalRow(output) {
		return nil
	}
	rises, falls := e.sweepNumericFields(output, sign)
	largestEffect := max(slices.Max(rises), slices.Max(falls))
	for i, value := range e.references[0].values {
		f := &m.Schema.Fields[i]
		if (value == f.Min || value == f.Max) && falls[i] > negligibleFraction*largestEffect && rises[i] < negligibleFraction*falls[i] {
			fields = append(fields, i)
		}
	}
	return fields
}

// sweepNumericFields returns how far sign·score rises and falls from the first reference row, as each
// numeric field alone moves over its training range.
func (e *Explainer) sweepNumericFields(output int, sign float64) (rises, falls []float64) {
	const stepCount = 16
	fields, reference := e.model.Schema.Fields, e.references[0]
	rises, falls = make([]float64, len(fields)), make([]float64, len(fields))
	scores, end := make([]float64, len(reference.scores)), 0
	for i, f := range fields {
		if end += f.Width(); f.Kind != data.Numeric {
			continue
		}
		inputs := slices.Clone(reference.inputs)
		for step := range stepCount + 1 {
			fraction := float64(step) / stepCount
			if encodeReferenceValue(inputs[end-f.Width():end], f, f.Min*(1-fraction)+f.Max*fraction) == nil && e.scoreInputs(scores, inputs) == nil {
				change := sign * (scores[output] - reference.scores[output])
				rises[i], falls[i] = max(rises[i], change), max(falls[i], -change)
			}
		}
	}
	return rises, falls
}
