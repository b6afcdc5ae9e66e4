package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/argsort"
	"github.com/mmp/mmp/internal/metrics"
)

// Limits that keep the partial dependence plots readable, and quick to compute.
const (
	maxDependenceCount    = 12
	maxCategoryCount      = 12 // in one plot
	maxSlantedLabelLength = 16
	gridPointCount        = 32
	gridSampleSize        = 5000
)

// plotDependence returns the partial dependence of an output on each of fields, with one y axis.
func (p *page) plotDependence(output *outputSection, fields, rows []int) ([]*chart, error) {
	charts, gridRows := make([]*chart, len(fields)), p.sampleRows(gridSampleSize)
	err := runParallel(len(fields), func(i int) error {
		grid, deciles := p.selectGrid(fields[i], gridRows)
		curves, err := p.computeDependence(output.index, fields[i], grid, rows)
		if err != nil {
			return err
		}
		if f := &p.Model.Schema.Fields[fields[i]]; f.Kind == data.Categorical {
			charts[i] = plotCategories(f, curves)
		} else {
			charts[i] = plotNumbers(f, curves, deciles)
		}
		charts[i].Badge = output.Monotonicity.describeField(fields[i])
		return nil
	})
	if err != nil {
		return nil, err
	}
	y, values := p.newDependenceAxis(), []float64(nil)
	for _, c := range charts {
		_, ys := c.listCoordinates()
		values = append(values, ys...)
	}
	y.fitRange(values...)
	for _, c := range charts {
		c.Y = y
	}
	return charts, nil
}

func (p *page) newDependenceAxis() axis {
	switch m := p.Model; {
	case m.HasProbabilities():
		return axis{Title: "Mean predicted probability", isPercent: true}
	case m.IsRegression():
		return axis{Title: "Mean prediction"}
	}
	return axis{Title: "Mean score"}
}

// selectGrid returns the values to which a field is set: its most frequent codes, its distinct
// numbers if they are few, or else evenly spaced numbers from its 1st to its 99th percentile in rows.
func (p *page) selectGrid(field int, rows []int) (grid, deciles []float64) {
	f := &p.Model.Schema.Fields[field]
	var values, weights []float64
	weightByValue := map[float64]float64{}
	for _, row := range rows {
		if x := p.rows.Value(row, field); !math.IsNaN(x) {
			values, weights = append(values, x), append(weights, p.getWeight(row))
			weightByValue[x] += p.getWeight(row)
		}
	}
	if f.Kind == data.Categorical {
		for code := range f.Categories {
			grid = append(grid, float64(code))
		}
		slices.SortStableFunc(grid, func(a, b float64) int { return cmp.Compare(weightByValue[b], weightByValue[a]) })
		return slices.Sorted(slices.Values(grid[:min(len(grid), maxCategoryCount)])), nil
	}
	low, high := f.Min, f.Max
	if len(weightByValue) > 1 {
		percentiles := computeQuantiles(values, weights, 100)
		for i := 9; i < len(percentiles); i += 10 {
			deciles = append(deciles, percentiles[i])
		}
		if low, high = percentiles[0], percentiles[len(percentiles)-1]; low == high {
			low, high = slices.Min(values), slices.Max(values)
		}
		grid = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(values))), func(x float64) bool { return x < low || x > high })
		if len(grid) <= gridPointCount {
			return grid, deciles
		}
	}
	grid = make([]float64, gridPointCount)
	for i := range grid {
		fraction := float64(i) / (gridPointCount - 1)
		grid[i] = low*(1-fraction) + high*fraction
	}
	return grid, deciles
}

// computeDependence sets a field to each value of grid in all of rows, and returns the weighted
// mean prediction or probability. Of many classes it returns those whose probabilities vary most.
func (p *page) computeDependence(output, field int, grid []float64, rows []int) ([]series, error) {
	m := p.Model
	names := m.ScoreNames()
	if m.HasProbabilities() {
		if names = m.Target.Classes; names == nil {
			names = m.ProbabilityNames()
		}
	}
	means := make([]metrics.Mean, len(names)*len(grid))
	scores, probabilities := make([]float64, m.Outputs()), []float64(nil)
	for _, row := range rows {
		raw := p.readRawRow(row)
		for i, x := range grid {
			raw[field] = x
			if err := m.Scores(scores, raw); err != nil {
				return nil, p.rows.ErrorAt(row, err)
			}
			values := scores
			if m.HasProbabilities() {
				probabilities = m.Probabilities(probabilities, scores)
				values = probabilities
			}
			for k, value := range values {
				means[k*len(grid)+i].Add(value, p.getWeight(row))
			}
		}
	}
	curves := make([]series, len(names))
	for k, name := range names {
		curves[k].Name = formatText(name)
		for i, x := range grid {
			curves[k].points = append(curves[k].points, point{x, means[k*len(grid)+i].Value()})
		}
	}
	switch {
	case m.IsRegression() || m.Anomaly != nil:
		return []series{{points: curves[output].points}}, nil
	case len(m.Target.Classes) == 2 && !m.Multilabel:
		return []series{{points: curves[1].points}}, nil
	case len(curves) > maxStyleCount:
		slices.SortStableFunc(curves, func(a, b series) int { return cmp.Compare(b.computeRange(), a.computeRange()) })
		curves = curves[:maxStyleCount]
	}
	return curves, nil
}

// computeRange returns the difference between a series' highest and lowest points.
func (s series) computeRange() float64 {
	return slices.MaxFunc(s.points, compareY).y - slices.MinFunc(s.points, compareY).y
}

// plotNumbers returns a chart of curves, with a rug of deciles and no y axis yet.
func plotNumbers(f *data.Field, curves []series, deciles []float64) *chart {
	c := &chart{Title: formatText(f.Name), X: axis{Title: formatText(f.Name), isTight: true}}
	for k, curve := range curves {
		c.addSeries(curve.Name, getSeriesStyle(k), lineShape, curve.points...)
	}
	xs, _ := c.listCoordinates()
	c.X.fitRange(xs...)
	c.X.thinLabels()
	for _, x := range slices.Compact(deciles) {
		c.Rug = append(c.Rug, math.Round(1000*c.X.computePosition(x)))
	}
	return c
}

// plotCategories returns a chart of curves whose x are codes, with no y axis yet. Unordered
// categories are sorted by the curve that varies most.
func plotCategories(f *data.Field, curves []series) *chart {
	c := &chart{Title: formatText(f.Name)}
	widest := slices.MaxFunc(curves, func(a, b series) int { return cmp.Compare(a.computeRange(), b.computeRange()) })
	compare := compareY
	if f.IsOrdered {
		compare = func(a, b point) int { return cmp.Compare(a.x, b.x) }
	}
	order := argsort.SortIndexes(widest.points, compare)
	if len(order) < len(f.Categories) {
		c.Note = fmt.Sprintf("The %d most frequent of %s categories.", len(order), formatCount(len(f.Categories)))
	}
	for k, curve := range curves {
		var points []point
		for rank, i := range order {
			points = append(points, point{float64(rank), curve.points[i].y})
		}
		if len(curves) > 1 || f.IsOrdered { // the dashes of a line identify the class without color
			c.addSeries(curve.Name, getSeriesStyle(k), lineShape, points...)
		}
		c.addSeries("", getSeriesStyle(k)+" large", dotShape, points...)
	}
	var labels []string
	for _, i := range order {
		labels = append(labels, formatText(f.Categories[int(widest.points[i].x)]))
	}
	c.categories = slices.Clone(labels)
	if length := findMaxLength(labels); length > maxSlantedLabelLength {
		c.Key = c.categories
		for rank := range labels {
			labels[rank] = strconv.Itoa(rank + 1)
		}
	} else {
		c.HasSlantedLabels = (length+1)*len(labels) > maxAxisLength
	}
	c.X.low, c.X.high = -0.5, float64(len(labels))-0.5
	for rank, label := range labels {
		c.X.addTick(float64(rank), label)
	}
	return c
}
