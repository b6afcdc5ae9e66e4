package data

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mmp/mmp/internal/timestamp"
)

// A DateOrder is the sequence of day, month and year in dates such as 05/03/24. It has no effect on
// a date that starts with four digits or names its month.
type DateOrder string

// The orders of a date. The zero value leaves the order to be found.
const (
	DayFirst   = DateOrder(timestamp.DMY)
	MonthFirst = DateOrder(timestamp.MDY)
	YearFirst  = DateOrder(timestamp.YMD)
)

// Validate checks that o is empty or one of the orders.
func (o DateOrder) Validate() error {
	if o != "" && !slices.Contains(timestamp.Orders[:], timestamp.Order(o)) {
		return fmt.Errorf("the date order must be dmy, mdy or ymd, got %s", quote(string(o)))
	}
	return nil
}

// A DateFormat records how a training column spelled the dates that need an order. It is zero if
// there were none.
type DateFormat struct {
	Order      DateOrder `json:"order,omitzero"`
	Separators string    `json:"separators,omitzero"` // the characters between their numbers
}

// WithDateOrder returns a table whose dates are in the given order, whatever a schema was trained
// on. An empty order changes nothing.
func (t *Table) WithDateOrder(order DateOrder) *Table {
	if order == "" {
		return t
	}
	ordered := *t
	ordered.columns = make([]*Column, len(t.columns))
	for i, c := range t.columns {
		if ordered.columns[i] = c; c.texts.len() > 0 {
			ordered.columns[i] = new(*c)
			ordered.columns[i].declared.DateOrder = order
		}
	}
	return &ordered
}

// A dateReader turns cells into wall-clock times, in seconds since 1970.
type dateReader struct {
	DateFormat
	needsDay bool // false if only the hour is used, which is the same in every order
}

const dateSeparators = "/.-"

// IsMissingDate is [IsMissing] for a column of dates, in which pandas' NaT is missing too.
func IsMissingDate(text string) bool { return IsMissing(text) || text == "NaT" }

// readText returns NaN for a missing value.
func (r dateReader) readText(text string) (seconds float64, err error) {
	if IsMissingDate(text) {
		return math.NaN(), nil
	}
	t, ok := timestamp.Parse(text)
	if !ok || !t.HasMonth {
		return 0, fmt.Errorf("%s is not a date; write it as 2024-12-31 or 2024-12-31 23:59:59, or pass it to Table.WithMissing if it marks a missing value", quote(text))
	}
	const advice = "write the dates as 2024-12-31, or give their order as files.Options.DateOrder"
	if !r.needsDay {
		for _, order := range timestamp.Orders {
			if seconds, ok = t.Resolve(order); ok {
				return seconds, nil
			}
		}
	}
	if t.Separator != 0 && strings.IndexByte(r.Separators, t.Separator) < 0 {
		return 0, fmt.Errorf("the order of day and month in dates like %s is ambiguous, and the model was not trained on that spelling; %s", quote(text), advice)
	}
	if seconds, ok = t.Resolve(timestamp.Order(r.Order)); !ok {
		return 0, fmt.Errorf("%s is not a date in the column's order of day and month, %s; %s", quote(text), r.Order, advice)
	}
	return seconds, nil
}

// readColumn checks every cell of c. An order that c declares replaces that of r. The caller locates
// the error by badRow, which is negative if the error is about the whole column.
func (r dateReader) readColumn(c *Column) (_ *view, badRow int, err error) {
	if c.declared.DateOrder != "" {
		r.DateFormat = DateFormat{c.declared.DateOrder, dateSeparators}
	}
	if c.hasLostWallClock {
		return nil, -1, fmt.Errorf("over %d different dates must be written as 2024-12-31 23:59:59, with no zone offset", MaxDistinct)
	}
	times, textTimes := make([]float64, c.rows), make([]float64, c.texts.len())
	for row := range times {
		switch x, text := c.cells.cell(row); {
		case text != noText:
			if textTimes[text] == 0 {
				textTimes[text], err = r.readText(c.texts.at(text))
			}
			times[row] = textTimes[text]
		case c.hasStoredTimes:
			times[row] = x
		default:
			times[row], err = r.readText(formatNumber(x))
		}
		if err != nil {
			return nil, row, err
		}
	}
	return &view{cells: &strided[float64]{times, 1}}, 0, nil
}
