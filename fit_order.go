package mmp

import (
	"maps"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/train"
)

// resolveOrder validates o.Order, and adds the orders of o.Plan for other columns. A starting
// model has its own orders, which o.Order may only repeat.
func (o *FitOptions) resolveOrder() error {
	if o.Plan != nil && o.Plan.Order != nil && o.From == nil {
		merged := maps.Clone(o.Plan.Order)
		maps.Copy(merged, o.Order)
		o.Order = merged
	}
	for _, name := range slices.Sorted(maps.Keys(o.Order)) {
		if err := data.CheckOrder(o.Order[name]); err != nil {
			return train.OptionErrorf("FitOptions.Order: column %q: %w", name, err)
		}
		if o.From == nil || o.From.Schema == nil {
			continue
		}
		schema := o.From.Schema
		if index, err := schema.Index(name); err != nil || !schema.Fields[index].IsOrdered || !slices.Equal(schema.Fields[index].Categories, o.Order[name]) {
			return train.OptionErrorf("the starting model does not have that order for column %q, and its encoding cannot change; unset FitOptions.Order", name)
		}
	}
	return nil
}
