package preprocess

import (
	"testing"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// Interpolation is exact on an image that is linear in y and x.
func TestWarpMovesPixels(t *testing.T) {
	const images, stride = 11, 13
	g := nn.Shape{Height: 8, Width: 16, Channels: 2}
	value := func(y, x float32, c, image int) float32 { return 100*y + x + float32(1000*c+2000*image) }
	src := kernel.Mat[float32]{Rows: g.Index(g.Height, 0, 0), Cols: images, RowStride: stride, ColStride: 1}
	src.Data = make([]float32, src.Rows*stride)
	each := func(visit func(index int, y, x float32, c, image int)) {
		for pixel := range src.Rows {
			for image := range images {
				visit(pixel*stride+image, float32(pixel/2/g.Width), float32(pixel/2%g.Width), pixel%2, image)
			}
		}
	}
	each(func(index int, y, x float32, c, image int) { src.Data[index] = value(y, x, c, image) })

	// Down by 1.5 pixels, and left by 0 to 4 from the top row to the bottom one.
	var w Warp
	for i := range w {
		for j := range w[i] {
			w[i][j] = displacement{y: 1.5 / 8, x: -float32(i) / 16}
		}
	}
	dst := make([]float32, len(src.Data))
	w.Apply(g, dst, src)
	each(func(index int, y, x float32, c, image int) {
		if expected := value(min(y+1.5, 7), max(x-4*y/7, 0), c, image); max(dst[index]-expected, expected-dst[index]) > 0.01 {
			t.Fatalf("pixel %v, %v of channel %d and image %d is %v, expected %v", y, x, c, image, dst[index], expected)
		}
	})
}
