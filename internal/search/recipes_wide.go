package search

import "github.com/mmp/mmp/train"

const (
	// maxNarrowWidth is the maximum number of encoded inputs for which a table always gets
	// [dataset.buildTableSeries].
	maxNarrowWidth = 1024

	// The range of Recipe.Screen in recipes that assume a sparse signal.
	minScreen, maxNarrowScreen = 8, 512
)

// isWide reports whether the table has too many inputs, for its rows, for every
// recipe to read them all.
func (d *dataset) isWide() bool { return d.width > max(maxNarrowWidth, 2*len(d.rows)) }

// buildWideRecipes returns the recipes for a wide table. Most assume that few
// inputs matter, and screen them. The last assumes that many matter a little each.
func (d *dataset) buildWideRecipes() []train.Recipe {
	n := len(d.rows)
	batchSize := min(n, 64)
	countSteps := d.newStepCounter(batchSize)
	denseScreen := min(64*n, 1<<15) // bounds the first layer by the rows that support it
	twoBlocks, oneBlock := formatTypeILayers(16, 16), formatTypeILayers(16)
	if n >= largeRowCount {
		twoBlocks = formatTypeILayers(32, 32)
	}
	recipes := []train.Recipe{
		{Screen: minScreen, Segments: 1, Layers: twoBlocks, Gain: 1, Steps: countSteps(100, 400), Rate: 0.02, Decay: 0.3, Noise: 0.1},
		{Screen: 32, Segments: 8, Layers: twoBlocks, Gain: 2, Steps: countSteps(40, 300), Rate: 0.03, Decay: 0.6, Noise: 0.15},
		{Screen: 128, Segments: 1, Layers: oneBlock, Gain: 1, Steps: countSteps(30, 150), Rate: 0.03, Decay: 0.15, Noise: 0.6, Smoothing: 0.1},
		{Screen: maxNarrowScreen, Segments: d.limitSegmentCount(8), Layers: twoBlocks, Gain: 2, Steps: countSteps(20, 200), Rate: 0.03, Decay: 0.6, Noise: 0.15},
	}
	// Pruning finds inputs that matter in combination, which screening cannot.
	pruned := train.Recipe{Screen: denseScreen, Segments: d.limitSegmentCount(2), Columns: max(n/16, 4), Layers: formatTypeILayers(16, 16), Gain: 2, Steps: countSteps(40, 400), Rate: 0.03, Decay: 0.5, Noise: 0.3}
	dense := train.Recipe{Screen: denseScreen, Segments: 1, Layers: formatTypeILayers(16, 16), Gain: 1, Steps: countSteps(40, 150), Rate: 0.015, Decay: 0.2}
	if d.width > 4*len(d.Schema.Fields) {
		// One-hot inputs are mostly 0, so a step costs more than the table's size suggests.
		pruned.Screen, dense.Layers = maxNarrowScreen, formatTypeILayers(8, 8)
	}
	recipes = append(recipes, pruned, dense)
	for i := range recipes {
		r := &recipes[i]
		r.Screen = min(r.Screen, denseScreen, d.width)
		r.Batch, r.Smoothing = batchSize, max(r.Smoothing, 0.02)
	}
	return recipes
}
