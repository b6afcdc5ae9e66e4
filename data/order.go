package data

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"
)

// CheckOrder returns an error unless categories can be those of an ordered [Field].
func CheckOrder(categories []string) error {
	switch {
	case len(categories) < 2 || len(categories) > MaxCategories:
		return fmt.Errorf("an order needs 2 to %d categories, got %d", MaxCategories, len(categories))
	case slices.Contains(categories, ""):
		return errors.New("a category is empty, and a missing value has no rank")
	case slices.ContainsFunc(categories, func(category string) bool { return !utf8.ValidString(category) }):
		return errors.New("a category is not valid UTF-8")
	}
	return distinct(categories)
}

// validateOrder checks an ordered field, whose rank the integer program takes as it is.
func (f *Field) validateOrder() error {
	if !f.IsInteger || f.Radius != 0 || f.IntegerOffset != 0 || f.Min != 0 || f.Max != float64(len(f.Categories)-1) || !f.isCode(f.Typical) {
		return errors.New("it is ordered, but its encoding is not that of its ranks")
	}
	return CheckOrder(f.Categories)
}

// ListOrders returns the categories of each ordered field by its name, or nil if there is none.
func (s *Schema) ListOrders() (orders map[string][]string) {
	for i := range s.Fields {
		if f := &s.Fields[i]; f.IsOrdered {
			if orders == nil {
				orders = map[string][]string{}
			}
			orders[f.Name] = slices.Clone(f.Categories)
		}
	}
	return orders
}

// inferOrderedField returns the field of a column whose categories are listed in ascending order,
// or nil if the column is empty, and the rest of a warning.
func inferOrderedField(p *profile, categories []string) (*Field, string, error) {
	codes, err := p.convertFor(p.getSourceType()).codes(categories)
	if err != nil {
		return nil, "", err
	}
	var ranks []float64
	hasMissing := false
	for row := range p.used {
		switch rank := codes.at(row); {
		case rank == Unknown:
			return nil, "", p.errorf(row, "%s is not among its ordered categories; list it in FitOptions.Order, or pass it to Table.WithMissing if it stands for no value", quote(p.Text(row)))
		case math.IsNaN(rank):
			hasMissing = true
		default:
			ranks = append(ranks, rank)
		}
	}
	if ranks == nil {
		return nil, emptyNote, nil
	}
	f := fitNumericField(slices.Values(ranks), false)
	f.Name, f.Kind, f.IsOrdered, f.Flag = p.name, Categorical, true, hasMissing
	f.Categories, f.Min, f.Max = slices.Clone(categories), 0, float64(len(categories)-1)
	f.fitFrequencies(slices.Values(ranks))
	return &f, "", nil
}
