package search

import (
	"fmt"
	"slices"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// convertToForm converts default recipes, which are of Type I, to the form or the layers that o
// specifies.
func (d *dataset) convertToForm(defaults []train.Recipe, o *Options) (recipes []train.Recipe) {
	for _, r := range defaults {
		if o.Layers != "" || o.Form != "" || o.Linear == train.Signs {
			if !hasHiddenUnits(&r) {
				continue
			}
			r.Embed = 0 // it would be one more linear layer
		}
		specs, _ := parseLayers(r.Layers)
		width := specs[0].width
		switch {
		case o.Layers != "":
			r.Layers = o.Layers
		case o.Linear == train.Signs:
			r.Layers, r.Whiten, r.Columns = fmt.Sprintf("linear,min:%d,max", d.limitPrototypeCount(6*width)), 0, 0
		case o.Form == nn.TypeII:
			r.Layers = fmt.Sprintf("linear:%d,min:%d,max", min(width, 128), d.limitPrototypeCount(2*width))
		case o.Form == nn.TypeIII:
			r.Layers = fmt.Sprintf("linear:%d,min/2,max/2,linear", width*len(specs)/4*4)
		case o.Form == nn.General:
			r.Layers = fmt.Sprintf("linear:%d,min/2,max/2,linear:%[1]d,min/2,max/2,linear", 2*width)
		case o.Form == nn.TypeI && len(specs) <= 3:
			r.Layers = formatTypeILayers(width/2, width/2) // one block is also of Type III
		}
		r.Linear = o.Linear
		recipes = append(recipes, d.setTropicalDefaults(r))
	}
	return recipes
}

// limitPrototypeCount returns the width of a dense min layer whose units are initialized at
// training rows: n, limited by the row count, but at least 8 for each output.
func (d *dataset) limitPrototypeCount(n int) int {
	return max(min(n, len(d.rows)/2, 1600), 8*d.outputCount)
}

// setTropicalDefaults returns r with the settings that dense min and max layers need,
// if it has any.
func (d *dataset) setTropicalDefaults(r train.Recipe) train.Recipe {
	shapes, _ := d.getLayerShapes(&r)
	if !slices.ContainsFunc(shapes, func(s shape) bool { return s.kind != nn.Linear && s.groups == 1 && s.inputs > 2 }) {
		return r
	}
	// These weights are added to the features, so they scale with the features' magnitude.
	size := float32(1)
	if r.Linear == train.Signs {
		size, r.Smoothing = float32(max(r.Pool*r.Pool, 1)), 0
	}
	r.Tropical = train.Tropical{Samples: true, Soften: 0.3 * size, Rate: 0.03 * size / r.Rate, Prune: true}
	if shapes[len(shapes)-1].kind != nn.Linear {
		r.Tropical.Sharpen = 4 / size
	}
	return r
}
