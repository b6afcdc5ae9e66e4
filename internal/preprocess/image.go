package preprocess

import (
	"math/rand/v2"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// GetImageShape returns the shape of the schema's rows, and reports whether they look like images.
func GetImageShape(schema *data.Schema) (nn.Shape, bool) {
	shape := schema.Shape
	if len(shape) < 2 || len(shape) > 3 || min(shape[0], shape[1]) < 8 {
		return nn.Shape{}, false
	}
	image := nn.Shape{Height: shape[0], Width: shape[1], Channels: 1}
	if len(shape) == 3 {
		image.Channels = shape[2]
	}
	return image, true
}

// A Warp moves each pixel by a smooth field: a small shift, rotation, scaling and
// shear, plus an elastic field drawn on a coarse mesh.
type Warp [meshSide][meshSide]displacement

// A displacement is given in fractions of the image's sides.
type displacement struct{ y, x float32 }

func (m displacement) interpolate(to displacement, fraction float32) displacement {
	return displacement{m.y + fraction*(to.y-m.y), m.x + fraction*(to.x-m.x)}
}

const meshSide = 5

// Deviations at a strength of 1, as fractions of the image's side.
const shiftDeviation, linearDeviation, elasticDeviation = 0.03, 0.07, 0.025

// NewWarp draws a warp whose deviations are proportional to strength.
func NewWarp(strength float32, rng *rand.Rand) (w Warp) {
	normal := func(deviation float32) float32 { return float32(rng.NormFloat64()) * deviation * strength }
	var affine [2][3]float32
	for i := range affine {
		affine[i] = [3]float32{normal(shiftDeviation), normal(linearDeviation), normal(linearDeviation)}
	}
	for i := range w {
		for j := range w[i] {
			y, x := float32(i)/(meshSide-1)-0.5, float32(j)/(meshSide-1)-0.5
			w[i][j].y = affine[0][0] + affine[0][1]*y + affine[0][2]*x + normal(elasticDeviation)
			w[i][j].x = affine[1][0] + affine[1][1]*y + affine[1][2]*x + normal(elasticDeviation)
		}
	}
	return w
}

// locateCell returns the cell of a line of n points in which position lies, and
// how far into it. Positions past either end stop there.
func locateCell(position float32, n int) (cell int, fraction float32) {
	switch {
	case !(position > 0):
		return 0, 0
	case position >= float32(n-1):
		return n - 2, 1
	}
	return int(position), position - float32(int(position))
}

// Apply writes the warped images of src to dst, laid out as they are in src:
// a row for each pixel, and a column for each image.
func (w *Warp) Apply(g nn.Shape, dst []float32, src kernel.Mat[float32]) {
	meshY, meshX := (meshSide-1)/float32(g.Height-1), (meshSide-1)/float32(g.Width-1)
	stride := src.RowStride
	right, below := int32(g.Index(0, 1, 0)*stride), int32(g.Index(1, 0, 0)*stride)
	corners := []int32{0, right, below, below + right}
	for y := range g.Height {
		var line [meshSide]displacement
		i, fraction := locateCell(float32(y)*meshY, meshSide)
		for j := range line {
			line[j] = w[i][j].interpolate(w[i+1][j], fraction)
		}
		for x := range g.Width {
			j, fraction := locateCell(float32(x)*meshX, meshSide)
			m := line[j].interpolate(line[j+1], fraction)
			top, down := locateCell(float32(y)+m.y*float32(g.Height), g.Height)
			left, across := locateCell(float32(x)+m.x*float32(g.Width), g.Width)
			weights := []float32{(1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across}
			for c := range g.Channels {
				kernel.Combine(dst[g.Index(y, x, c)*stride:][:src.Cols], src.Data[g.Index(top, left, c)*stride:], corners, weights)
			}
		}
	}
}
