package search

import (
	"slices"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// A series lists recipes that assume the same of a table, by rising capacity and cost.
// The search starts with the first; see [search.growRecipes].
type series []train.Recipe

// hiddenWidths are the outputs of a hidden block at each step of a series.
var hiddenWidths = []int{16, 24, 48, 72, 96}

// buildTableSeries returns series that differ in what they assume of a table: how smooth its response
// is, how noisy its target, and how correlated its columns. Each is the best on some tables, and
// their errors differ enough for a mean to gain.
func (d *dataset) buildTableSeries() (all []series) {
	const manyClasses = 6
	isLarge, batchSize, resolution, widths := len(d.rows) >= largeRowCount, defaultBatch/2, 2, hiddenWidths
	if isLarge {
		batchSize, resolution = defaultBatch, 3
	}
	if d.outputCount >= manyClasses {
		widths = widths[1:]
	}
	countSteps := d.newStepCounter(batchSize)

	// extendSeries appends wider and longer copies of the last recipe, which has widths[1].
	extendSeries := func(recipes ...train.Recipe) series {
		r := recipes[len(recipes)-1]
		for _, width := range widths[2:] {
			switch {
			case r.Segments > 1 && r.Embed == 0:
				r.Layers = formatSegmentLayers(width)
			case isLarge && r.Noise < 0.1:
				r.Layers = formatTypeILayers(width, width, width)
			default:
				r.Layers = formatTypeILayers(width, width)
			}
			r.Steps, r.Lasso = r.Steps*3/2, r.Lasso/2
			recipes = append(recipes, r)
		}
		return recipes
	}
	narrow, medium := formatTypeILayers(widths[0], widths[0]), formatTypeILayers(widths[1], widths[1])
	all = []series{
		// A sharp response: the penalty keeps the few of many segments at which it changes.
		extendSeries(
			train.Recipe{Segments: 32, Bypass: true, Embed: 2, Layers: narrow, Gain: 4, Steps: countSteps(45, 500), Rate: 0.017, Decay: 0.3, Lasso: 0.05, Clip: tableClip, Noise: 0.2},
			train.Recipe{Segments: 32 * resolution, Bypass: true, Embed: resolution, Layers: medium, Gain: 4, Steps: countSteps(120, 1400), Rate: 0.012, Decay: 0.1, Lasso: 0.05, Clip: tableClip, Noise: 0.05}),
		// A smooth response, with some noise or with none.
		extendSeries(train.Recipe{Segments: 1, Layers: medium, Gain: 1, Steps: countSteps(100, 900), Rate: 0.02, Decay: 0.25, Noise: 0.1}),
		extendSeries(train.Recipe{Segments: 1, Layers: medium, Gain: 1, Steps: countSteps(150, 1400), Rate: 0.015, Decay: 0.05, Lasso: 0.05}),
		// Skewed columns and outliers, which segments at quantiles normalize.
		extendSeries(train.Recipe{Segments: 8, Layers: formatSegmentLayers(widths[1]), Gain: 2, Steps: countSteps(35, 450), Rate: 0.025, Decay: 0.45, Lasso: 0.02, Clip: tableClip, Noise: 0.2}),
		// Nearly collinear columns.
		extendSeries(
			train.Recipe{Segments: 1, Whiten: 24, Layers: formatTypeILayers(widths[2]), Gain: 1, Steps: countSteps(40, 450), Rate: 0.022, Decay: 0.5},
			train.Recipe{Segments: 1, Whiten: 16, Layers: medium, Gain: 1, Steps: countSteps(75, 800), Rate: 0.018, Decay: 0.2}),
		// A sum of functions of one column each, and a linear function.
		{{Segments: 8, Bypass: true, Layers: "linear", Terms: 3, Gain: 2, Steps: countSteps(10, 300), Rate: 0.03, Decay: 0.2, Lasso: 0.03, Noise: 0.2}},
		{buildLinearRecipe(countSteps(10, 600))},
	}
	if !isLarge && d.canDistill() {
		all = append(all, extendSeries(buildDistilledRecipe(formatSegmentLayers(widths[1]), 1000)))
	}
	for _, recipes := range all {
		for i := range d.setTableDefaults(recipes) {
			recipes[i].Batch, recipes[i].Damping = batchSize, tableDamping
		}
	}
	return all
}

// buildLinearRecipe returns the recipe of a linear function with almost no regularization.
func buildLinearRecipe(stepCount int) train.Recipe {
	return train.Recipe{Segments: 1, Layers: "linear", Terms: 6, Gain: 1, Steps: stepCount, Rate: 0.03, Decay: 0.02}
}

// formatSegmentLayers returns two blocks that read every segment. Most weights are in the first, which
// is as accurate at half the width.
func formatSegmentLayers(width int) string { return formatTypeILayers(width/2, width) }

// buildDistilledRecipe returns the recipe that learns from a forest. It needs little regularization,
// since its targets have no noise.
func buildDistilledRecipe(layers string, stepCount int) train.Recipe {
	return train.Recipe{Segments: 6, Trees: 40, Layers: layers, Gain: 2, Steps: stepCount, Rate: 0.022, Decay: 0.05}
}

// hasHiddenUnits reports whether r has a min or max layer. Without one, every seed gives about the same function.
func hasHiddenUnits(r *train.Recipe) bool {
	specs, _ := parseLayers(r.Layers)
	return slices.ContainsFunc(specs, func(s layerSpec) bool { return s.kind != nn.Linear })
}
