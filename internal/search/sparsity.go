package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// minConnectivity leaves one weight in each row of any layer.
const minConnectivity = 1e-6

// minPruningSteps lets the remaining weights recover from pruning.
const minPruningSteps = 500

// computeFanIns returns the [train.Sparsity] FanIns of r, which is valid, or nil if it is dense. A layer
// keeps r.Connectivity weights for each of its inputs and outputs, so a small one stays denser
// than a large one.
func (d *dataset) computeFanIns(r *train.Recipe) (fanIns []int) {
	if r.Connectivity == 0 {
		return nil
	}
	if r.From != "" {
		for _, l := range d.pretrained.network.Parameters() {
			if train.IsDenseLinear(l) {
				fanIns = append(fanIns, max(train.MeasureFanIn(l), 1))
			}
		}
		return fanIns
	}
	shapes, _ := d.getLayerShapes(r)
	for i, s := range shapes {
		if !s.isDenseLinear() || i == 0 && r.Linear == train.Signs {
			continue
		}
		inputs := s.inputs
		if columns := d.getSharedEncoder(r).Columns; i == 0 && 0 < r.Columns && r.Columns < columns {
			inputs = max(inputs*r.Columns/columns, 1)
		}
		limit := inputs
		if r.IsUniform {
			limit -= inputs / 5 // no weight rounds to 0, so the smallest must be pruned
		}
		fanIn := math.Round(float64(r.Connectivity) * float64(inputs+s.outputs) / float64(s.outputs))
		fanIns = append(fanIns, int(min(max(fanIn, 1), float64(limit))))
	}
	return fanIns
}

func (s shape) isDenseLinear() bool { return s.kind == nn.Linear && s.groups == 1 }

// countKeptWeights returns the most nonzero weights that the layers of r can have.
func (d *dataset) countKeptWeights(r *train.Recipe) (count int) {
	shapes, _ := d.getLayerShapes(r)
	fanIns := d.computeFanIns(r)
	for _, s := range slices.Backward(shapes) {
		if last := len(fanIns) - 1; s.isDenseLinear() && last >= 0 {
			count, fanIns = count+fanIns[last]*s.outputs, fanIns[:last]
		} else {
			count += s.countWeights()
		}
	}
	return count
}

// scaleConnectivity multiplies r.Connectivity by factor, to three significant digits.
func scaleConnectivity(r train.Recipe, factor float64) train.Recipe {
	if r.Connectivity > 0 {
		connectivity := max(float64(r.Connectivity)*factor, minConnectivity)
		unit := math.Pow10(int(math.Floor(math.Log10(connectivity))) - 2)
		r.Connectivity = float32(math.Round(connectivity/unit) * unit)
	}
	return r
}

// A weightFormat constrains the linear weights to suit one form of generated code.
type weightFormat struct {
	levels              int
	isSparse, isUniform bool

	// efficiency is the accuracy that a weight gives, as a number of sparse weights of three
	// magnitudes. It only selects the formats that are tried.
	efficiency float64
}

var weightFormats = []weightFormat{
	{isSparse: true, efficiency: 1.1},                                               // unrolled, where a shift is free
	{levels: 3, isSparse: true, efficiency: 1},                                      // unrolled
	{levels: train.UniformLevels, isSparse: true, isUniform: true, efficiency: 0.9}, // index lists
	{efficiency: 0.55},           // 4-bit codes
	{levels: 3, efficiency: 0.5}, // 4-bit codes, with a multiplier
}

// listWeightFormats returns the formats that o.Linear allows.
func (o *Options) listWeightFormats() []weightFormat {
	switch o.Linear {
	case train.Signs:
		return []weightFormat{{}}
	case train.Ternary:
		return []weightFormat{{isSparse: true, efficiency: 1}, {efficiency: 0.5}}
	}
	return weightFormats
}

// applyTo returns r in the format. The best connectivity grows with the root of the width, as in scaleWidths.
func (f weightFormat) applyTo(r train.Recipe) train.Recipe {
	r.Levels, r.IsUniform, r.Connectivity, r.Damping = f.levels, f.isUniform, 0, 2
	if specs, err := parseLayers(r.Layers); f.isSparse && err == nil {
		r.Connectivity, r.Steps = 0.8, max(r.Steps, minPruningSteps)
		r = scaleConnectivity(r, math.Sqrt(float64(max(specs[0].width, 2))))
	}
	return r
}

// listPromisingFormats returns the formats in which the budget gives r at least 70% of the capacity
// that it gives in the best, which is first.
func (s *search) listPromisingFormats(r train.Recipe) []weightFormat {
	formats, capacities := slices.Clone(s.options.listWeightFormats()), map[weightFormat]float64{}
	for _, format := range formats {
		if prepared, err := s.prepareRecipe(format.applyTo(r)); err == nil {
			capacities[format] = format.efficiency * float64(s.dataset.countKeptWeights(&prepared))
		}
	}
	slices.SortStableFunc(formats, func(a, b weightFormat) int { return cmp.Compare(capacities[b], capacities[a]) })
	minCapacity := 0.7 * capacities[formats[0]]
	return slices.DeleteFunc(formats, func(format weightFormat) bool { return capacities[format] < minCapacity })
}
