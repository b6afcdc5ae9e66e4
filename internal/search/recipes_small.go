package search

import "github.com/mmp/mmp/train"

// buildSmallRecipes returns the recipes of a table for a byte budget, or for a chip. The widths are
// only proportions. An encoder and uninformative columns take bytes from the hidden units, so there
// are recipes with and without them.
func (d *dataset) buildSmallRecipes(budget int, isForChip bool) []train.Recipe {
	twoBlocks, threeBlocks := formatTypeILayers(16, 16), formatTypeILayers(16, 16, 16)
	bytesPerColumn := budget / 3 / max(d.countNumericFields(), 1) // of an encoder
	components := min(max(2*bytesPerColumn, 2), 16)
	recipes := []train.Recipe{
		{Segments: 1, Layers: twoBlocks, Gain: 1, Steps: d.countSteps(400, 1500), Rate: 0.012, Decay: 0.04},
		{Segments: 1, Layers: twoBlocks, Gain: 1, Steps: d.countSteps(200, 600), Rate: 0.02, Decay: 0.3, Noise: 0.1},
		{Segments: 4, Layers: twoBlocks, Gain: 2, Steps: d.countSteps(60, 400), Rate: 0.03, Decay: 0.5, Noise: 0.15},
		{Segments: 1, Whiten: components, Layers: twoBlocks, Gain: 1, Steps: d.countSteps(50, 400), Rate: 0.02, Decay: 0.5},
	}
	if len(d.rows) >= largeRowCount {
		recipes = append(recipes, train.Recipe{Segments: 1, Layers: threeBlocks, Levels: 3, Gain: 1, Steps: d.countSteps(400, 1500), Rate: 0.012, Decay: 0.04})
	}
	if isForChip {
		recipes = append(recipes, d.buildChipRecipes()...)
	} else {
		segmentCount := min(max(bytesPerColumn/bytesPerFeature, 3), 64)
		recipes = append(recipes,
			train.Recipe{Segments: min(segmentCount, 16), Bypass: true, Embed: 1, Layers: twoBlocks, Gain: 4, Steps: d.countSteps(45, 400), Rate: 0.017, Decay: 0.3, Lasso: 0.05, Clip: tableClip, Noise: 0.2},
			train.Recipe{Segments: segmentCount, Bypass: true, Embed: 2, Layers: twoBlocks, Gain: 4, Steps: d.countSteps(120, 1400), Rate: 0.012, Decay: 0.1, Lasso: 0.04, Clip: tableClip, Noise: 0.05},
			train.Recipe{Segments: 1, Whiten: min(3*components/2, max(2*bytesPerColumn, 2)), Layers: formatTypeILayers(16), Gain: 1, Steps: d.countSteps(50, 500), Rate: 0.02, Decay: 0.4},
			train.Recipe{Segments: min(segmentCount, 8), Bypass: true, Layers: "linear", Terms: 2, Gain: 2, Steps: d.countSteps(10, 300), Rate: 0.03, Decay: 0.2, Lasso: 0.03, Noise: 0.2},
			train.Recipe{Segments: 1, Layers: "linear", Terms: 4, Gain: 1, Steps: d.countSteps(10, 600), Rate: 0.03, Decay: 0.05, Lasso: 0.03, Noise: 0.1},
			buildLinearRecipe(d.countSteps(10, 600)),
		)
		if columnCount := budget / 32; 0 < columnCount && 4*columnCount <= 3*d.width { // twice as many as below
			recipes = append(recipes, train.Recipe{Segments: 1, Columns: columnCount, Layers: twoBlocks, Gain: 1, Steps: d.countSteps(100, 600), Rate: 0.02, Decay: 0.3, Lasso: 0.05, Noise: 0.2})
		}
		if len(d.rows) < largeRowCount && d.canDistill() {
			r := buildDistilledRecipe(twoBlocks, 800)
			r.Segments = min(segmentCount, 4)
			recipes = append(recipes, r)
		}
		for i := range recipes {
			recipes[i].Damping = tableDamping
		}
	}
	if d.isWide() {
		for i := range recipes {
			recipes[i].Screen = min(max(budget/16, minScreen), maxNarrowScreen)
		}
	}
	for _, r := range recipes {
		if r.Columns = max(budget/64, 2); r.Whiten == 0 && 4*r.Columns <= 3*d.width {
			recipes = append(recipes, r)
		}
	}
	if d.isWide() {
		r := recipes[1]
		r.Screen = minScreen
		recipes = append(recipes, r)
	}
	return d.setTableDefaults(recipes)
}

// buildChipRecipes returns the strongly regularized and the finely segmented recipes for a chip.
// They have no L1 penalty, since its weight formats do their own pruning.
func (d *dataset) buildChipRecipes() []train.Recipe {
	twoBlocks := formatTypeILayers(16, 16)
	recipes := []train.Recipe{
		{Segments: 1, Layers: formatTypeILayers(16), Gain: 1, Steps: d.countSteps(30, 150), Rate: 0.03, Decay: 0.15, Noise: 0.6, Smoothing: 0.1},
		{Segments: 4, Layers: twoBlocks, Gain: 2, Steps: d.countSteps(15, 200), Rate: 0.03, Decay: 1, Noise: 0.3},
		{Segments: 8, Embed: 1, Layers: twoBlocks, Gain: 2, Steps: d.countSteps(40, 300), Rate: 0.02, Decay: 0.5, Noise: 0.3},
	}
	if len(d.rows) >= largeRowCount {
		recipes = append(recipes, train.Recipe{Segments: 32, Embed: 2, Layers: twoBlocks, Gain: 4, Steps: d.countSteps(100, 400), Rate: 0.015, Decay: 0.1, Noise: 0.05})
	}
	return recipes
}
