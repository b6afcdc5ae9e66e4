package search

import (
	"math"
	"slices"
	"strings"

	"github.com/mmp/mmp/internal/preprocess"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// maxSegments is the maximum number of segments of a column.
const maxSegments = 1024

// maxTrees is the limit on Recipe.Trees.
const maxTrees = 256

// validateRecipe returns an error if r cannot be trained on the dataset, or if form is set and its
// layers are of another.
func (d *dataset) validateRecipe(r *train.Recipe, form nn.Form) error {
	const unlimited = math.MaxFloat64
	type setting struct {
		key                     string
		value, minimum, maximum float64
	}
	t := &r.Tropical
	for _, s := range []setting{
		{"segments", float64(r.Segments), 1, maxSegments}, {"batch", float64(r.Batch), 1, maxBatch}, {"levels", float64(r.Levels), 0, train.MaxLevels},
		{"steps", float64(r.Steps), 1, unlimited}, {"copies", float64(r.Copies), 0, unlimited}, {"screen", float64(r.Screen), 0, unlimited},
		{"whiten", float64(r.Whiten), 0, unlimited}, {"embed", float64(r.Embed), 0, unlimited}, {"pool", float64(r.Pool), 0, unlimited},
		{"columns", float64(r.Columns), 0, unlimited}, {"gain", float64(r.Gain), 0, unlimited}, {"decay", float64(r.Decay), 0, unlimited},
		{"noise", float64(r.Noise), 0, unlimited}, {"distort", float64(r.Distort), 0, unlimited}, {"caution", float64(r.Caution), 0, unlimited},
		{"smoothing", float64(r.Smoothing), 0, 0.9999}, {"clamp", float64(r.Clamp), 0, 0.4999}, {"rate", float64(r.Rate), 1e-30, unlimited},
		{"connectivity", float64(r.Connectivity), 0, unlimited}, {"damping", float64(r.Damping), 0, unlimited}, {"lasso", float64(r.Lasso), 0, unlimited},
		{"clip", float64(r.Clip), 0, unlimited}, {"terms", float64(r.Terms), 0, train.MaxTerms}, {"trees", float64(r.Trees), 0, maxTrees},
		{"tropical.normalize", float64(t.Normalize), 0, unlimited}, {"tropical.soften", float64(t.Soften), 0, unlimited},
		{"tropical.rate", float64(t.Rate), 0, unlimited}, {"tropical.sharpen", float64(t.Sharpen), 0, unlimited},
		{"signal.filters", float64(r.Signal.Filters), 0, maxWidth}, {"signal.weight", float64(r.Signal.Weight), 0, 1 << 10},
		{"signal.shift", float64(r.Signal.Shift), 0, 1}, {"signal.warp", float64(r.Signal.Warp), 0, 10},
	} {
		if s.value >= s.minimum && s.value <= s.maximum {
			continue
		}
		if s.maximum == unlimited {
			return train.OptionErrorf("recipe.%s must be >= %v, got %.7g", s.key, s.minimum, s.value)
		}
		return train.OptionErrorf("recipe.%s must be from %v to %v, got %.7g", s.key, s.minimum, s.maximum, s.value)
	}
	entries := strings.Split(r.Layers, ",")
	windowIndex := slices.IndexFunc(entries, isWindowEntry)
	switch image, isImage := preprocess.GetImageShape(d.Schema); {
	case !slices.Contains([]train.Linear{train.Pow2, train.Ternary, train.Signs, train.Float}, r.Linear):
		return train.OptionErrorf("recipe.linear must be pow2, ternary, signs or float, got %q", r.Linear)
	case (r.Pool > 1 || r.Distort > 0) && (!isImage || r.Pool > min(image.Height, image.Width)):
		return train.OptionErrorf("recipe.pool and recipe.distort need an array of images at least as large as the pool")
	case !slices.Contains(activationWidths, r.ActivationBits):
		return train.OptionErrorf("recipe.activation_bits must be 8, 16 or 32, got %d", r.ActivationBits)
	case d.isSignal():
		return d.validateSignalRecipe(r, form)
	case r.Signal != train.Signal{}:
		return train.OptionErrorf("recipe.signal needs windows of a signal; set FitOptions.Window or FitOptions.Layout")
	case windowIndex >= 0:
		return train.OptionErrorf("layer %q needs windows of a signal; set FitOptions.Window or FitOptions.Layout, or use linear, min or max, as in linear:256 or max/2", entries[windowIndex])
	case r.IsUniform && (r.Connectivity == 0 || r.Linear != train.Pow2 || r.Levels != train.UniformLevels):
		return train.OptionErrorf("recipe.uniform needs recipe.connectivity > 0, recipe.linear pow2 and recipe.levels %d", train.UniformLevels)
	case r.Embed > 0 && r.Linear == train.Signs:
		return train.OptionErrorf("recipe.embed must be 0 if recipe.linear is signs, which allows no other linear layer, got %d", r.Embed)
	case r.Terms > 0 && (r.Layers != "linear" || r.Linear != train.Pow2 || r.Embed+r.Levels > 0 || r.Connectivity > 0):
		return train.OptionErrorf("recipe.terms needs recipe.layers linear, recipe.linear pow2, and no embed, levels or connectivity")
	case r.Trees > 0 && (r.Screen > 0 || r.From != ""):
		return train.OptionErrorf("recipe.trees excludes screen and from")
	case r.Screen > 0 && (r.Pool > 1 || r.Distort > 0):
		return train.OptionErrorf("recipe.screen is %d, but pool and distort need every pixel; set it to 0", r.Screen)
	}
	shapes, err := d.getLayerShapes(r)
	if err != nil {
		return &train.OptionError{Err: err}
	}
	var kinds []nn.Kind
	for _, s := range shapes {
		kinds = append(kinds, s.kind)
	}
	if form != "" && !form.Fits(kinds...) {
		return train.OptionErrorf("the layers %s are not of the form %s", r.Layers, form)
	}
	return nil
}

// getLayerShapes returns the layers of r that follow the encoder and the embedding.
func (d *dataset) getLayerShapes(r *train.Recipe) ([]shape, error) {
	if r.From != "" {
		return d.getPretrainedShapes()
	}
	return d.resolveLayers(r, d.getSharedEncoder(r))
}

// resolveLayers is getLayerShapes for a given encoder.
func (d *dataset) resolveLayers(r *train.Recipe, e *encoder) ([]shape, error) {
	specs, err := parseLayers(r.Layers)
	if err != nil {
		return nil, err
	}
	inputs := len(e.Features)
	if r.Embed > 0 {
		inputs = 0
		for _, count := range e.CountFeatures() {
			inputs += min(r.Embed, count)
		}
	}
	return specs.resolve(inputs, d.outputCount, r.Linear == train.Signs)
}

// validateSignalRecipe is the part of [dataset.validateRecipe] that is particular to a signal.
func (d *dataset) validateSignalRecipe(r *train.Recipe, form nn.Form) error {
	settings, shape := r.Signal, d.getSignalShape()
	minLengths := map[train.SignalInputs]int{train.Samples: 1, train.Differences: 2, train.Logarithms: 2, train.FilterBank: preprocess.MinFilterBankLength}
	switch minLength, isKnown := minLengths[settings.Inputs]; {
	case r.Segments != 1 || r.Linear == train.Signs || form != "" && form != nn.General || r.Tropical.Normalize > 0:
		return train.OptionErrorf("FitOptions.Segments, FitOptions.Form, FitOptions.Normalize and signs in FitOptions.Linear do not apply to a signal; FitOptions.Layers sets its network")
	case r.Screen+r.Whiten+r.Embed+r.Pool+r.Columns+r.Terms+r.Trees > 0 || r.Bypass || r.Clamp+r.Gain+r.Connectivity+r.Damping+r.Lasso+r.Noise+r.Distort > 0 || r.Tropical != train.Tropical{Rate: r.Tropical.Rate, Sharpen: r.Tropical.Sharpen}:
		return train.OptionErrorf("the recipe has settings for a table or an image, but the rows are windows of a signal")
	case settings.Filters > 0 && (settings.Inputs != "" || r.Layers != "" || settings.IsAugmented()):
		return train.OptionErrorf("recipe.signal.filters excludes layers, inputs, shift and warp")
	case settings.Filters > 0:
		return nil
	case !isKnown:
		return train.OptionErrorf("recipe.signal.inputs must be samples, differences, logarithms or filter-bank, got %q", settings.Inputs)
	case shape.Width < minLength:
		return train.OptionErrorf("the inputs %s need a window of at least %d samples, got %d", settings.Inputs, minLength, shape.Width)
	}
	if _, err := d.getSignalBody(r); err != nil {
		return &train.OptionError{Err: err}
	}
	return nil
}
