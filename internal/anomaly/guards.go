package anomaly

// This file makes one value decisive if training saw nothing like it. In a sum over many columns,
// it would otherwise be lost among their ordinary differences.

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mmp/mmp/nn"
)

// A support describes the values that a column has in some rows.
type support struct {
	*column
	interval
	median     float32
	categories []int // the inputs of those that occur
}

func (d *dataset) computeSupports(rows [][]float32) []support {
	supports, sample := make([]support, len(d.columns)), sampleEvenly(rows, 1024)
	for i := range supports {
		s := &supports[i]
		s.column, s.interval = &d.columns[i], interval{unbounded.upper, unbounded.lower}
		for input := s.input; input < s.input+s.width; input++ {
			if slices.ContainsFunc(rows, func(row []float32) bool { return row[input] != 0 }) {
				s.categories = append(s.categories, input)
			}
		}
		for _, row := range rows {
			x := s.inliers.clamp(row[s.input])
			s.lower, s.upper = min(s.lower, x), max(s.upper, x)
		}
		s.median = s.clamp(getQuantile(slices.Sorted(slices.Values(extractColumn(sample, s.input))), 0.5))
	}
	return supports
}

// listRamps returns the ramp of a number or a flag over its range, and a guard on either side, which
// reaches −1 or 1 in units of the penalty. A lenient column has no guards, and its ramp covers
// their extent. A ramp that does not exist has a Scale of 0.
func (s *support) listRamps(penalty float32) (below, within, above nn.Segment) {
	// The integer program saturates a number at 8 times its largest distance from the median.
	const maxLengthRatio = 6
	maxLength := min(max(maxLengthRatio*max(s.upper-s.median, s.median-s.lower), 1/s.scale), penalty/s.scale)
	// placeGuard returns the start of the guard in the given direction from end, and its Scale.
	placeGuard := func(end, limit, direction float32) (start, scale float32) {
		room := direction * (limit - end)
		switch {
		case room*s.scale < 1.0/64:
			return end, 0
		case s.kind == flagKind && s.isLenient:
			return limit, 0
		case s.kind == flagKind:
			return end, 1
		}
		// The integer program moves a knot by up to 1/32 of a ramp. Any error in the height of a guard
		// is multiplied by the penalty, so its knots are multiples of a larger step, and clear of the range.
		length := roundDownToPow2(min(room*7/8, maxLength))
		step := direction * length / 16
		if start = step * float32(math.Ceil(float64(end/step)+0.5)); s.isLenient {
			return start + direction*length, 0
		}
		return start, 1 / length
	}
	lower, belowScale := placeGuard(s.lower, s.limits.lower, -1)
	upper, aboveScale := placeGuard(s.upper, s.limits.upper, 1)
	if belowScale > 0 {
		below = nn.Segment{Input: s.input, Scale: belowScale, Shift: -belowScale * lower, Lo: -1}
	}
	if s.lower < s.upper || s.isLenient {
		within = nn.Segment{Input: s.input, Scale: s.scale, Shift: -s.scale * s.median, Lo: s.scale * (lower - s.median), Hi: s.scale * (upper - s.median)}
	}
	if aboveScale > 0 {
		above = nn.Segment{Input: s.input, Scale: aboveScale, Shift: -aboveScale * upper, Hi: 1}
	}
	return below, within, above
}

func roundDownToPow2(x float32) float32 { return float32(math.Ldexp(1, math.Ilogb(float64(x)))) }

// A guardValue is the sum of a column's guards in one row.
type guardValue struct {
	*column
	value float32
}

// listGuardValues returns, for each row, the columns whose guards are not 0.
func listGuardValues(supports []support, rows [][]float32, penalty float32) [][]guardValue {
	values := make([][]guardValue, len(rows))
	for _, s := range supports {
		below, _, above := s.listRamps(penalty)
		for i, row := range rows {
			value := above.Evaluate(row[s.input]) - below.Evaluate(row[s.input])
			if s.kind == categoryKind {
				value = 1
				for _, input := range s.categories {
					value -= row[input]
				}
			}
			if value > 0 {
				values[i] = append(values[i], guardValue{s.column, value})
			}
		}
	}
	return values
}

// findMostAlarmingColumn returns the number of rows in which the strict guards alone may raise an
// alarm, and the column that contributes most to those rows.
func findMostAlarmingColumn(rows [][]guardValue) (alarmCount int, worst *column) {
	const minGuardSum = 1.0 / 8
	totals := map[*column]float32{}
	for _, row := range rows {
		var sum float32
		for _, g := range row {
			if !g.isLenient {
				sum += g.value
			}
		}
		if sum <= minGuardSum {
			continue
		}
		alarmCount++
		for _, g := range row {
			if g.isLenient {
				continue
			}
			if totals[g.column] += g.value; totals[g.column] > totals[worst] {
				worst = g.column
			}
		}
	}
	return alarmCount, worst
}

// choosePenalty returns a power of two that is well above any threshold: nearly every row is closer
// than half of it to the median row, and the nearest prototype is closer still.
func (d *dataset) choosePenalty() float32 {
	const minPenalty = 8
	sample := sampleEvenly(d.rows, maxClusteredRows)
	distances := make([]float32, len(sample))
	for _, s := range d.computeSupports(sample) {
		for i, row := range sample {
			if difference := s.clamp(row[s.input]) - s.median; s.kind != categoryKind {
				distances[i] += s.scale * max(difference, -difference)
			} else if len(s.categories) > 1 {
				distances[i] += mismatchCost
			}
		}
	}
	slices.Sort(distances)
	return roundDownToPow2(max(4*getQuantile(distances, 0.99), minPenalty))
}

// relaxGuards makes the columns lenient in which held-out rows most often have a new value, until
// the others cause at most half of the allowed false alarms. Otherwise the threshold would have to
// exceed the penalty, and nothing else would raise an alarm. It returns a warning that names them.
func (f *fitter) relaxGuards() (warnings []string) {
	var rows [][]guardValue
	for _, fold := range f.folds {
		rows = append(rows, listGuardValues(f.computeSupports(fold.train), fold.heldOut, f.penalty)...)
	}
	maxAlarmCount := max(countAllowedAlarms(len(rows), f.Rate), 0) / 2
	rows = slices.DeleteFunc(rows, func(row []guardValue) bool { return row == nil })
	var names []string
	for count, c := findMostAlarmingColumn(rows); count > maxAlarmCount; count, c = findMostAlarmingColumn(rows) {
		if c.isLenient = true; c.name != "" && !slices.Contains(names, strconv.Quote(c.name)) {
			names = append(names, strconv.Quote(c.name))
		}
	}
	const maxNameCount = 5
	if len(names) > maxNameCount {
		names = append(names[:maxNameCount], fmt.Sprint(len(names)-maxNameCount, " more columns"))
	}
	if names == nil {
		return nil
	}
	return []string{fmt.Sprintf("normal rows have new values in %s too often for a rate of %.3g%%, so one such value counts only as an ordinary difference", strings.Join(names, ", "), 100*f.Rate)}
}
