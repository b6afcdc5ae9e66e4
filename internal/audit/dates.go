package audit

import (
	"math"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/timestamp"
)

// parseDates returns a column's cells in the given rows as seconds, indexed by row. A missing cell
// takes the time before it. The result is nil unless one order of day and month fits every cell.
// Where several do, dates with points are day first, and others take the order that leaves the rows sorted.
func parseDates(c *data.Column, rows []int32) []float64 {
	var detector timestamp.OrderDetector
	hasTime := false
	for _, row := range rows {
		if t, ok := timestamp.Parse(c.Text(int(row))); ok {
			detector.Add(t)
			hasTime = true
		} else if !data.IsMissingDate(c.Text(int(row))) {
			return nil
		}
	}
	orders := detector.ListOrders()
	switch declared := c.Type().DateOrder; {
	case !hasTime:
		return nil
	case declared != "":
		orders = []timestamp.Order{timestamp.Order(declared)}
	case detector.Separators == "." && slices.Contains(orders, timestamp.DMY):
		orders = []timestamp.Order{timestamp.DMY}
	}
	var readings [][]float64
	for _, order := range orders {
		if times := parseInOrder(c, rows, order); times != nil {
			readings = append(readings, times)
		}
	}
	if readings = slices.CompactFunc(readings, slices.Equal); len(readings) > 1 {
		readings = slices.DeleteFunc(readings, func(times []float64) bool {
			return !countSteps(rows, func(row int32) float64 { return times[row] }).isMonotone()
		})
	}
	if len(readings) == 0 {
		return nil
	}
	return readings[0]
}

// parseInOrder takes a column whose cells are timestamps or missing.
func parseInOrder(c *data.Column, rows []int32, order timestamp.Order) []float64 {
	times := make([]float64, c.Len())
	for _, row := range rows {
		times[row] = math.NaN()
		if t, ok := timestamp.Parse(c.Text(int(row))); ok {
			if times[row], ok = t.ResolveUnix(order); !ok {
				return nil
			}
		}
	}
	return fillMissing(times, rows)
}

// fillMissing replaces each NaN among the rows by the value before it, or by the first value.
func fillMissing(times []float64, rows []int32) []float64 {
	previous := 0.0
	if first := slices.IndexFunc(rows, func(row int32) bool { return !math.IsNaN(times[row]) }); first >= 0 {
		previous = times[rows[first]]
	}
	for _, row := range rows {
		if math.IsNaN(times[row]) {
			times[row] = previous
		}
		previous = times[row]
	}
	return times
}
