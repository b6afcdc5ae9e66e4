package mmp

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/train"
)

func (o *FitOptions) checkDateOrder() error {
	if err := o.DateOrder.Validate(); err != nil {
		return train.OptionErrorf("FitOptions.DateOrder: %w", err)
	}
	return nil
}

// applyDateOrder returns t with o.DateOrder, which it also applies to o.Valid.
func (o *FitOptions) applyDateOrder(t *data.Table) *data.Table {
	if o.Valid != nil {
		o.Valid = o.Valid.WithDateOrder(o.DateOrder)
	}
	return t.WithDateOrder(o.DateOrder)
}

// describeDateInputs returns a sentence for each column of dates that the schema reads.
func describeDateInputs(schema *data.Schema) (sentences []string) {
	isDescribed := map[string]bool{}
	for _, f := range schema.Fields {
		if f.Date.IsZero() || isDescribed[f.Date.Column] {
			continue
		}
		isDescribed[f.Date.Column] = true
		order := ""
		if f.Date.Order != "" {
			order = " in the order " + string(f.Date.Order)
		}
		names := schema.ListDateFields(f.Date.Column)
		for i, name := range names {
			names[i] = strconv.Quote(name)
		}
		sentences = append(sentences, fmt.Sprintf("column %q contains dates%s, and gives the inputs %s; FitOptions.Ignore takes any of these names",
			f.Date.Column, order, strings.Join(names, ", ")))
	}
	return sentences
}
