package data

import (
	"iter"
	"maps"
	"slices"
	"strings"
)

// InferOptions adjusts [Infer]. Every name must match a column, or a part of a column of dates, as
// in "sold.hour". Errors and warnings refer to the fields of the same names in mmp.FitOptions,
// through which most callers set them.
type InferOptions struct {
	// Target is the column to predict. It is left out, and so are the rows in which it is missing.
	Target string
	// Ignore lists columns to leave out.
	Ignore []string
	// Categorical lists columns to keep as categories, even if they look like numbers, dates or ids.
	Categorical []string
	// Numeric lists columns to keep as numbers, even if they look like row numbers or ids.
	Numeric []string
	// Order has the categories of each ordered column, in ascending order; see [CheckOrder]. A
	// value that is not among them is an error.
	Order map[string][]string
	// TimeColumn is left out, unless it has dates or Numeric lists it.
	TimeColumn string
	// KeepOutliers turns off the clamping of outliers; see [Field.Radius].
	KeepOutliers bool
	// KeepConstants keeps the columns that have one value, for anomaly detection.
	KeepConstants bool
	// Threads limits the cores in use; 0 stands for all. The result does not depend on it.
	Threads int
}

type role int

const (
	inferred role = iota
	asCategories
	asNumbers
	ignored
)

// columnRoles has the role of each column, and of each part of a date, that the options name.
type columnRoles struct {
	columns    map[*Column]role
	dateParts  map[*Column]map[DatePart]role
	orders     map[*Column][]string
	timeColumn *Column
}

// setOrders records the categories of each ordered column, and makes it categorical unless it is ignored.
func (roles columnRoles) setOrders(t *Table, orders map[string][]string) error {
	for _, name := range slices.Sorted(maps.Keys(orders)) {
		c, err := t.Column(name)
		switch {
		case err != nil && findDateColumn(t, name) != nil:
			return t.Errorf("FitOptions.Order: %s is derived from a column of dates, and cannot be ordered; remove it, or add the values to the table as a column with another name", quote(name))
		case err != nil:
			return err
		case roles.orders[c] != nil:
			return c.errorf(-1, "it is in FitOptions.Order twice")
		case roles.columns[c] == asNumbers:
			return c.errorf(-1, "it cannot be in both FitOptions.Order and FitOptions.Numeric")
		case roles.columns[c] == inferred:
			roles.columns[c] = asCategories
		}
		if err := CheckOrder(orders[name]); err != nil {
			return c.errorf(-1, "FitOptions.Order: %v", err)
		}
		roles.orders[c] = orders[name]
	}
	return nil
}

// findDateColumn returns the column of dates of which name is a part, such as "sold.hour", or nil.
func findDateColumn(t *Table, name string) *Column {
	source, part, _ := strings.CutLast(name, ".")
	c, err := t.Column(source)
	if err != nil || DatePart(part).findDefinition() == nil || !newProfile(c, rowsWhere(c.rows, nil)).hasDates() {
		return nil
	}
	return c
}

// setDatePartRole reports whether name is that of a part of a column of dates.
func (roles columnRoles) setDatePartRole(t *Table, name string, r role) bool {
	c := findDateColumn(t, name)
	if c == nil {
		return false
	}
	_, part, _ := strings.CutLast(name, ".")
	if roles.dateParts[c] == nil {
		roles.dateParts[c] = map[DatePart]role{}
	}
	roles.dateParts[c][DatePart(part)] = r
	return true
}

// resolve returns the role of each column that the options name, and the rows to learn from.
func (o *InferOptions) resolve(t *Table) (roles columnRoles, used iter.Seq[int], err error) {
	if t.rows == 0 {
		return roles, nil, t.Errorf("the table has no rows")
	}
	roles = columnRoles{columns: map[*Column]role{}, dateParts: map[*Column]map[DatePart]role{}, orders: map[*Column][]string{}}
	for r, names := range [][]string{asCategories: o.Categorical, asNumbers: o.Numeric, ignored: o.Ignore} {
		for _, name := range names {
			c, err := t.Column(name)
			if err != nil && roles.setDatePartRole(t, name, role(r)) {
				continue
			} else if err != nil {
				return roles, nil, err
			}
			if roles.columns[c] == asCategories && role(r) == asNumbers {
				return roles, nil, c.errorf(-1, "it cannot be in both FitOptions.Categorical and FitOptions.Numeric")
			}
			roles.columns[c] = role(r)
		}
	}
	if err := roles.setOrders(t, o.Order); err != nil {
		return roles, nil, err
	}
	if o.TimeColumn != "" {
		if roles.timeColumn, err = t.Column(o.TimeColumn); err != nil {
			return roles, nil, err
		}
	}
	if o.Target == "" {
		return roles, rowsWhere(t.rows, nil), nil
	}
	target, err := t.Column(o.Target)
	if err != nil {
		return roles, nil, err
	}
	if roles.orders[target] != nil {
		return roles, nil, target.errorf(-1, "it is the target, and only an input can be ordered; remove it from FitOptions.Order")
	}
	roles.columns[target] = ignored
	skip := make([]bool, t.rows)
	for row := range skip {
		skip[row] = target.isMissing(row)
	}
	return roles, rowsWhere(t.rows, skip), nil
}
