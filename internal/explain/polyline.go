package explain

import (
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// padLength rounds a row's length up to whole vectors, on every code path.
func padLength(length int) int { return kernel.RoundUp(length, kernel.PairMaskLength) }

// A matrix has contiguous rows. The values in their padding have no meaning.
type matrix struct {
	data             []float64
	rowCount, stride int
}

// resetShape gives m a new shape, with stale values.
func (m *matrix) resetShape(rowCount, width int) {
	m.rowCount, m.stride = rowCount, padLength(width)
	m.data = kernel.Resize(m.data, rowCount*m.stride)
}

func (m *matrix) getRow(i int) []float64 { return m.data[i*m.stride : (i+1)*m.stride] }

func (m *matrix) copyFrom(source *matrix) {
	m.resetShape(source.rowCount, source.stride)
	copy(m.data, source.data)
}

// addRows appends rows with stale values, and returns the index of the first.
func (m *matrix) addRows(count int) int {
	m.rowCount += count
	m.data = slices.Grow(m.data, count*m.stride)[:m.rowCount*m.stride]
	return m.rowCount - count
}

// viewColumns returns the first width columns.
func (m *matrix) viewColumns(width int) kernel.Mat[float64] {
	return kernel.Mat[float64]{Data: m.data, Rows: m.rowCount, Cols: width, RowStride: m.stride, ColStride: 1}
}

// A polyline is the values of some units along the line from + t·(to − from), for t from 0 to 1.
type polyline struct {
	values   matrix // with a row for each vertex, in any order
	vertices []vertex
}

// A vertex is a point at which the slopes of a polyline may change.
type vertex struct {
	t   float64
	row int
}

func (p *polyline) setLine(from, to []float32) {
	p.values.resetShape(2, len(from))
	clear(p.values.data)
	for j := range from {
		p.values.data[j], p.values.data[p.values.stride+j] = float64(from[j]), float64(to[j])
	}
	p.vertices = append(p.vertices[:0], vertex{0, 0}, vertex{1, 1})
}

func (p *polyline) copyFrom(source *polyline) {
	p.values.copyFrom(&source.values)
	p.vertices = append(p.vertices[:0], source.vertices...)
}

// findRange returns the minimum and the maximum of the first unit.
func (p *polyline) findRange() (minimum, maximum float64) {
	minimum, maximum = math.Inf(1), math.Inf(-1)
	for _, v := range p.vertices {
		y := p.values.getRow(v.row)[0]
		minimum, maximum = min(minimum, y), max(maximum, y)
	}
	return minimum, maximum
}

// locateTime returns the rows at the ends of the edge that ends at a vertex, and their weights at t.
func (p *polyline) locateTime(end int, t float64) (first, second []float64, firstWeight, secondWeight float64) {
	a, b := p.vertices[max(end-1, 0)], p.vertices[end]
	if first, second = p.values.getRow(a.row), p.values.getRow(b.row); t >= b.t {
		return first, second, 0, 1
	}
	fraction := (t - a.t) / (b.t - a.t)
	return first, second, 1 - fraction, fraction
}

// setZero makes p the constant 0.
func (p *polyline) setZero(width int) {
	p.values.resetShape(1, width)
	clear(p.values.data)
	p.vertices = append(p.vertices[:0], vertex{0, 0}, vertex{1, 0})
}

// addScaled adds weight·q to p. Both have the given width, and the sum has the vertices of both. It overwrites spare.
func (p *polyline) addScaled(q *polyline, weight float64, width int, spare *polyline) {
	spare.values.resetShape(0, width)
	spare.vertices = spare.vertices[:0]
	for i, j := 0, 0; i < len(p.vertices) && j < len(q.vertices); {
		t, row := min(p.vertices[i].t, q.vertices[j].t), spare.values.addRows(1)
		sum := spare.values.getRow(row)
		a, b, wa, wb := p.locateTime(i, t)
		c, d, wc, wd := q.locateTime(j, t)
		for k := range width {
			sum[k] = wa*a[k] + wb*b[k] + weight*(wc*c[k]+wd*d[k])
		}
		spare.vertices = append(spare.vertices, vertex{t, row})
		if p.vertices[i].t == t {
			i++
		}
		if q.vertices[j].t == t {
			j++
		}
	}
	*p, *spare = *spare, *p
}

// edgeGradients is the mean gradient of the output on each edge of a polyline. Consecutive edges often share a row.
type edgeGradients struct {
	values matrix
	rows   []int // by edge
}

func (g *edgeGradients) getEdge(edge int) []float64 { return g.values.getRow(g.rows[edge]) }

// setUnitVector gives each of edgeCount edges the gradient of one of width outputs by the outputs.
func (g *edgeGradients) setUnitVector(width, output, edgeCount int) {
	g.values.resetShape(1, width)
	clear(g.values.data)
	g.values.data[output] = 1
	g.setUniform(g.values.data, edgeCount)
}

// setUniform gives each of edgeCount edges the same gradient.
func (g *edgeGradients) setUniform(gradient []float64, edgeCount int) {
	g.values.resetShape(1, len(gradient))
	copy(g.values.data, gradient)
	g.rows = kernel.Resize(g.rows, edgeCount)
	clear(g.rows)
}

// resampleMeans sets g to the means of source between consecutive vertices, whose times are among those of sourceVertices.
func (g *edgeGradients) resampleMeans(source *edgeGradients, sourceVertices, vertices []vertex) {
	g.values.resetShape(0, source.values.stride)
	g.rows = g.rows[:0]
	copiedRow, last := -1, 0 // the row of source that g's last row equals, and an edge of source
	for edge := range len(vertices) - 1 {
		start, end := vertices[edge].t, vertices[edge+1].t
		for last < len(source.rows)-1 && sourceVertices[last+1].t <= start {
			last++
		}
		first, isUniform := last, true
		for last < len(source.rows)-1 && sourceVertices[last+1].t < end {
			last++
			isUniform = isUniform && source.rows[last] == source.rows[first]
		}
		if !isUniform {
			mean := g.values.getRow(g.values.addRows(1))
			clear(mean)
			for i := first; i <= last; i++ {
				kernel.BlendFloat64(mean, mean, source.getEdge(i), 1, (sourceVertices[i+1].t-sourceVertices[i].t)/(end-start))
			}
			copiedRow = -1
		} else if copiedRow != source.rows[first] {
			copy(g.values.getRow(g.values.addRows(1)), source.getEdge(first))
			copiedRow = source.rows[first]
		}
		g.rows = append(g.rows, g.values.rowCount-1)
	}
}
