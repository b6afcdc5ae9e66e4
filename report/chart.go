package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A chart plots series of points against two axes. Its SVG is stretched over the plot area and its
// text is HTML, so the text has one size at any width.
type chart struct {
	Title, Badge, Note string
	X, Y               axis
	Series             []series

	Rug              []float64 // the x coordinates of marks on the x axis
	HasSlantedLabels bool      // on the x axis
	Key              []string  // the categories, if the x axis has only their numbers

	categories []string // by x, or nil if x is a number
}

// A series is one path of a chart. It is in the legend if it has a name.
type series struct {
	Name   string
	Style  string // classes of style.css
	Shape  shape
	points []point
}

type point struct{ x, y float64 }

// A shape says how a series joins its points. It is also a class of style.css.
type shape string

const (
	lineShape     shape = "line"
	areaShape     shape = "area"     // a filled line
	dotShape      shape = "dots"     // no line
	segmentsShape shape = "segments" // a line between each two points
)

// maxStyleCount is the number of series that style.css distinguishes by both color and dashes.
const maxStyleCount = 4

func getSeriesStyle(index int) string { return fmt.Sprint("series", index) }

func (c *chart) addSeries(name, style string, shape shape, points ...point) {
	c.Series = append(c.Series, series{name, style, shape, points})
}

// addReference adds a straight dashed line.
func (c *chart) addReference(name string, from, to point) {
	c.addSeries(name, "reference", segmentsShape, from, to)
}

// addHorizontalReference adds a dashed line across a chart whose axes are fitted.
func (c *chart) addHorizontalReference(name string, y float64) {
	c.addReference(name, point{math.Inf(-1), y}, point{math.Inf(1), y})
}

// listCoordinates returns the x and the y of every point.
func (c *chart) listCoordinates() (xs, ys []float64) {
	for _, s := range c.Series {
		for _, p := range s.points {
			xs, ys = append(xs, p.x), append(ys, p.y)
		}
	}
	return xs, ys
}

// fitAxes fits both axes to the series, and the y axis also to includedYs. It returns c.
func (c *chart) fitAxes(includedYs ...float64) *chart {
	xs, ys := c.listCoordinates()
	c.X.fitRange(xs...)
	c.X.thinLabels()
	c.Y.fitRange(append(ys, includedYs...)...)
	return c
}

// fitDiagonal is fitAxes with one range for both axes, and adds the line y = x.
func (c *chart) fitDiagonal(name string, included ...float64) *chart {
	xs, ys := c.listCoordinates()
	values := slices.Concat(xs, ys, included)
	c.X.fitRange(values...)
	c.X.thinLabels()
	c.Y.fitRange(values...)
	low, high := c.X.low+c.X.origin, c.X.high+c.X.origin
	c.addReference(name, point{low, low}, point{high, high})
	return c
}

// FormatPath returns the SVG path of s in a view box of 1000 by 1000. A dot is a stroke of no length.
func (c *chart) FormatPath(s series) string {
	var path strings.Builder
	for i, p := range s.points {
		if math.IsNaN(p.x) || math.IsNaN(p.y) {
			continue
		}
		command := 'L'
		if path.Len() == 0 || s.Shape == dotShape || s.Shape == segmentsShape && i%2 == 0 {
			command = 'M'
		}
		fmt.Fprintf(&path, "%c%.0f %.0f", command, 1000*c.X.computePosition(p.x), 1000*(1-c.Y.computePosition(p.y)))
		if s.Shape == dotShape {
			path.WriteString("h.01")
		}
	}
	return path.String()
}

// DescribeSeries returns the text alternative of the chart.
func (c *chart) DescribeSeries() string {
	sentences := []string{fmt.Sprintf("%s: %s against %s", c.Title, c.Y.Title, cmp.Or(c.X.Title, "category"))}
	describe := func(p point) string {
		if c.categories != nil {
			return c.Y.formatValue(p.y) + " for " + c.categories[int(p.x)]
		}
		return c.Y.formatValue(p.y) + " at " + c.X.formatValue(p.x)
	}
	for _, s := range c.Series {
		if c.categories != nil && len(c.Series) == 1 {
			for _, p := range s.points {
				sentences = append(sentences, describe(p))
			}
		}
		if len(s.points) < 2 || s.Shape != lineShape || s.Style == "faint" {
			continue
		}
		sentences = append(sentences, fmt.Sprintf("%s runs from %s to %s, with a maximum of %s", cmp.Or(s.Name, "The curve"),
			describe(s.points[0]), describe(s.points[len(s.points)-1]), describe(slices.MaxFunc(s.points, compareY))))
	}
	return strings.Join(sentences, ". ") + "."
}

func compareY(a, b point) int { return cmp.Compare(a.y, b.y) }
