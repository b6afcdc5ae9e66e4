package search

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/mmp/mmp/internal/preprocess"
	"github.com/mmp/mmp/train"
)

// formatTypeILayers returns the Recipe.Layers of a Type I network whose hidden blocks have the
// given numbers of outputs.
func formatTypeILayers(widths ...int) string {
	var spec strings.Builder
	for _, w := range widths {
		fmt.Fprintf(&spec, "linear:%d,max/2,", 2*w)
	}
	return spec.String() + "linear"
}

const (
	defaultBatch  = 128
	tableDamping  = 3
	tableClip     = 0.7
	largeRowCount = 3000 // from which a table supports deeper networks and finer segments
)

// newStepCounter returns the function that gives the steps in a number of epochs, but at least minStepCount.
func (d *dataset) newStepCounter(batchSize int) func(epochs, minStepCount int) int {
	return func(epochs, minStepCount int) int { return max(epochs*len(d.rows)/batchSize, minStepCount) }
}

// countSteps is that function for defaultBatch.
func (d *dataset) countSteps(epochs, minStepCount int) int {
	return d.newStepCounter(defaultBatch)(epochs, minStepCount)
}

// countNumericFields counts the fields that can be split into segments.
func (d *dataset) countNumericFields() (n int) {
	for _, f := range d.Schema.Fields {
		if !f.IsOneHot() {
			n++
		}
	}
	return n
}

// limitSegmentCount returns k, or less if the row count is too small for so many features.
func (d *dataset) limitSegmentCount(k int) int {
	features := min(max(2*len(d.rows), 500), 1500)
	return min(k, max(features/max(d.countNumericFields(), 1), 1))
}

// setTableDefaults fills in the settings that all recipes for tables have in common.
func (d *dataset) setTableDefaults(recipes []train.Recipe) []train.Recipe {
	for i := range recipes {
		r := &recipes[i]
		r.Segments, r.Batch, r.Smoothing = d.limitSegmentCount(r.Segments), defaultBatch, max(r.Smoothing, 0.02)
		if numeric := d.countNumericFields(); numeric < 3 || numeric > preprocess.MaxWhitenedColumns {
			r.Whiten = 0
		}
	}
	return recipes
}

// buildImageRecipes returns recipes for arrays of images. They differ only in pooling and
// distortion, which help on some datasets and hurt on others.
func (s *search) buildImageRecipes() (recipes []train.Recipe) {
	d, o := s.dataset, s.options
	image, _ := preprocess.GetImageShape(d.Schema)
	width := 128
	if o.Time > 3*time.Minute && !o.hasBudget() {
		width = 256
	}
	r := train.Recipe{Segments: 1, Layers: formatTypeILayers(width, 128), Steps: d.countSteps(120, 1000), Batch: defaultBatch, Rate: 0.003, Decay: 0.1, Smoothing: 0.1}
	if d.radii != nil { // a pixel that is nearly black or white then has no uncertainty
		r.Clamp, r.Caution = float32(min(3.3*o.Robust.Share, 0.4)), 1.1
	}
	if o.hasBudget() {
		r.Columns, r.Levels = int(1.25*math.Sqrt(float64(o.estimateByteBudget()))), 3
		r.Rate, r.Decay, r.Smoothing = 0.005, 0.03, 0.05
	}
	if 0 < o.Epochs && o.Epochs < 10 { // too few for distortion to help
		return []train.Recipe{r}
	}
	for r.Pool = 1; r.Pool <= 2; r.Pool++ {
		if r.Pool > 1 && (min(image.Height, image.Width) < 16 || o.Layers != "" || d.radii != nil) {
			break
		}
		for _, r.Distort = range []float32{0, 0.4, 1} {
			recipes = append(recipes, r)
		}
	}
	return recipes
}
