package report

import "gonum.org/v1/gonum/floats"

const histogramBinCount = 25

// plotHistograms adds to c a weighted histogram of o.predicted for each outcome that occurs, which
// is an index into names. Values outside the range from low to high count in the nearest bin. It returns c.
func (p *page) plotHistograms(c *chart, o observations, low, high float64, names ...string) *chart {
	weights, width := make([][histogramBinCount]float64, len(names)), (high-low)/histogramBinCount
	for i, x := range o.predicted {
		weights[int(o.actual[i])][int(min(max((x-low)/width, 0), histogramBinCount-1))] += o.weights[i]
	}
	for outcome, name := range names {
		total, points := floats.Sum(weights[outcome][:]), []point{{low, 0}}
		for bin, weight := range weights[outcome] {
			points = append(points, point{low + float64(bin)*width, weight / total}, point{low + float64(bin+1)*width, weight / total})
		}
		if total > 0 {
			c.addSeries(name, getSeriesStyle(outcome), areaShape, append(points, point{high, 0})...)
		}
	}
	c.Y = axis{Title: "Fraction of " + p.RowNoun, isPercent: true}
	return c.fitAxes()
}
