package search

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/internal/preprocess"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// A signalDesign has the choices from which the recipe of a convolutional network follows.
type signalDesign struct {
	train.Signal
	maxPositions int // after the first convolution
	maxFanIn     int // of the first convolution, unless its stride needs more
}

const (
	defaultSignalWidth = 40
	maxSignalWidth     = 64
	defaultFilterCount = 512

	signalStepCount, signalBatch = 3000, 32
)

// buildSignalRecipe returns a strided convolution, depthwise-separable blocks that each halve the
// number of positions, and a linear layer on the maximum and the sum over time.
func (d *dataset) buildSignalRecipe(design signalDesign, width int) train.Recipe {
	const finalPositions, minBlockCount, depthwiseSize = 12, 3, 7
	input := d.getSignalEncoder(design.Inputs).output
	stride := 1 << bits.Len(uint((input.Width-1)/design.maxPositions))
	size := max(min(max(9, 4*stride+1), design.maxFanIn/input.Channels, input.Width), stride)
	positions := (input.Width + stride - 1) / stride
	blockCount := max(bits.Len(uint((positions-1)/finalPositions)), minBlockCount)

	layers := []string{fmt.Sprintf("conv:%d:size=%d", width, size)}
	if stride > 1 {
		layers[0] += fmt.Sprint(":stride=", stride)
	}
	for range blockCount {
		if positions > finalPositions {
			layers, positions = append(layers, "max-pool:2"), positions/2
		}
		layers = append(layers, "relu", fmt.Sprintf("conv:size=%d:groups=all", min(depthwiseSize, 2*positions-1)), fmt.Sprint("conv:", width))
	}
	return train.Recipe{
		Segments: 1, Linear: train.Pow2, Layers: strings.Join(append(layers, "relu", "max+sum-pool", "linear"), ","), Signal: design.Signal,
		Steps: signalStepCount, Batch: signalBatch, Rate: 0.025, Decay: 0.2, Smoothing: 0.1, Tropical: train.Tropical{Sharpen: 1},
	}
}

// maxCountCopies is the most networks of threshold counts in one ensemble.
const maxCountCopies = 2

// limitFilterCount returns defaultFilterCount, or fewer for a window so large that maxCountCopies
// networks would pass the model file's limit on the entries over all positions.
func (d *dataset) limitFilterCount() int {
	const maxEntryCount, entriesPerPosition, entriesPerValue = 100e6, 94, 17
	shape := d.getSignalShape()
	// A branch of 8 filters pads and differences the window, and a filter of several channels has a padded sum of its own.
	filterCost := entriesPerPosition*preprocess.CountThresholdPositions(shape.Width) + 3*entriesPerValue*shape.Size()/8
	if shape.Channels > 1 {
		filterCost += shape.Width * (shape.Channels + 3*entriesPerValue)
	}
	return min(max(maxEntryCount/filterCost, 2), defaultFilterCount)
}

func buildCountRecipe(filterCount int) train.Recipe {
	return train.Recipe{Segments: 1, Signal: train.Signal{Filters: filterCount}, Steps: 1000, Batch: 64, Rate: 10, Smoothing: 0.1, Tropical: train.Tropical{Sharpen: 1}}
}

// listSignalDesigns returns the convolutional networks to try, the most useful first.
func (s *search) listSignalDesigns(ensembleSize int) (designs []signalDesign) {
	const maxFilterBankChannels = 8
	shape, o := s.dataset.getSignalShape(), s.options
	base := signalDesign{maxPositions: 192, maxFanIn: 96}
	if o.hasBudget() {
		// The first layer gets about a fifth of the weights.
		base.maxFanIn = min(int(0.75*math.Sqrt(float64(o.estimateByteBudget()/ensembleSize))), base.maxFanIn)
	}
	add := func(inputs train.SignalInputs, shift, warp float32) {
		design := base
		design.Signal = train.Signal{Inputs: inputs, Shift: shift, Warp: warp}
		designs = append(designs, design)
	}
	if shape.Width < 2 {
		add(train.Samples, 0, 0)
		return designs
	}
	add(train.Logarithms, 0.1, 1)
	add(train.Differences, 0.1, 1)
	if o.MaxCycles > 0 && o.Layers == "" {
		// Fewer positions leave cycles for more channels.
		base.maxPositions = min(base.maxPositions, shape.Width) / 2
		add(train.Logarithms, 0.1, 1)
		add(train.Differences, 0.1, 1)
	}
	add(train.Logarithms, 0.1, 0)
	add(train.Logarithms, 0, 0)
	if shape.Width >= 2*preprocess.MinFilterBankLength && shape.Channels <= maxFilterBankChannels {
		add(train.FilterBank, 0.1, 0)
	}
	return designs
}

// listSignalRecipes returns the candidates for a signal, and sets ensembleSize.
func (s *search) listSignalRecipes() (recipes []train.Recipe, err error) {
	d, o := s.dataset, s.options
	if o.Layers == "" && o.Chip == "" {
		s.ensembleSize = s.chooseSignalEnsembleSize()
	}
	var firstErr error
	add := func(maxSize, memberCount int, build func(size int) train.Recipe) (isNew bool) {
		r, err := s.fitSignalRecipe(maxSize, memberCount, build)
		if firstErr, isNew = cmp.Or(firstErr, err), err == nil && !slices.Contains(recipes, r); isNew {
			recipes = append(recipes, r)
		}
		return isNew
	}
	maxWidth := defaultSignalWidth
	if s.ensembleSize == 1 {
		maxWidth = maxSignalWidth
	}
	for _, design := range s.listSignalDesigns(s.ensembleSize) {
		add(maxWidth, s.ensembleSize, func(width int) train.Recipe { return d.buildSignalRecipe(design, width) })
	}
	addCounts := func(memberCount int) bool {
		const filterMultiple = 2
		return add(d.limitFilterCount()/filterMultiple, memberCount, func(size int) train.Recipe {
			r := buildCountRecipe(size * filterMultiple)
			r.Signal.Weight = map[int]float32{2: 0.5, 4: 2}[memberCount] // about half of the other members' total
			if o.hasBudget() && memberCount > 1 {
				r.Levels = 1 // in a small part of a budget, more filters gain more than finer weights
			}
			return r
		})
	}
	if o.Layers == "" && o.Chip == "" {
		if addCounts(s.ensembleSize); o.hasBudget() && s.ensembleSize > 1 && addCounts(1) {
			s.soleRecipe = recipes[len(recipes)-1]
		}
	}
	if recipes == nil {
		return nil, firstErr
	}
	return recipes, nil
}

// fitSignalRecipe returns the largest of build(1) to build(maxSize) that fits in an equal part
// of the budget, adapted to the options and the compute budget.
func (s *search) fitSignalRecipe(maxSize, memberCount int, build func(size int) train.Recipe) (train.Recipe, error) {
	d, o := s.dataset, s.options
	getRecipe := func(index int) (train.Recipe, error) {
		r := build(index + 1)
		if o.Chip != "" {
			// Fewer magnitudes make smaller and faster code.
			if r.Levels, r.ActivationBits = 3, 16; o.Chip == chip.AVR {
				r.ActivationBits = 8
			}
		}
		err := d.applyOptions(&r, o)
		return r, err
	}
	r, err := getRecipe(maxSize - 1)
	if err != nil {
		return r, err
	}
	if err := s.reserveMemory([]train.Recipe{r}); err != nil {
		return r, err
	}
	if o.hasBudget() {
		fraction := 1 / float64(memberCount)
		r = s.findLargestRecipe(maxSize-1, fraction, func(index int) train.Recipe { r, _ := getRecipe(index); return r })
		if s.predictUsage(r) > fraction {
			return r, errOverBudget
		}
	}
	if o.Epochs == 0 && r.Signal.Filters == 0 {
		r.Steps = s.limitStepCount(&r, s.computeSignalBudget())
	}
	return r, nil
}

// buildMinimalSignalRecipe is [search.buildMinimalRecipe] for a signal.
func (s *search) buildMinimalSignalRecipe() (train.Recipe, error) {
	r := s.dataset.buildSignalRecipe(signalDesign{train.Signal{Inputs: train.Samples}, 192, 1}, 1)
	r.Steps, r.Levels, r.ActivationBits = 500, 1, s.minimalBits
	err := s.dataset.applyOptions(&r, s.options)
	return r, err
}

// narrowSignalRecipe returns r with factor times its channels, or factor² times its filters: at least one
// fewer, unless it has only one.
func narrowSignalRecipe(r train.Recipe, factor float64) train.Recipe {
	if r.Signal.Filters > 1 {
		r.Signal.Filters = max(min(int(factor*factor*float64(r.Signal.Filters)), r.Signal.Filters-1), 1)
	}
	entries := strings.Split(r.Layers, ",")
	for i, entry := range entries {
		if spec, err := parseWindowSpec(entry); err == nil && spec.name == "conv" && spec.number > 1 && spec.groups == 1 {
			entries[i] = strings.Replace(entry, fmt.Sprint(":", spec.number), fmt.Sprint(":", max(min(int(factor*float64(spec.number)), spec.number-1), 1)), 1)
		}
	}
	r.Layers = strings.Join(entries, ",")
	return r
}

// getSignalBody returns the untrained layers of a convolutional recipe, which must not be changed.
func (d *dataset) getSignalBody(r *train.Recipe) (*nn.Network, error) {
	type key struct {
		inputs train.SignalInputs
		layers string
	}
	return loadOrCompute(&d.encoders, key{r.Signal.Inputs, r.Layers}, func() func() (*nn.Network, error) {
		body, err := buildSignalBody(r.Layers, d.getSignalEncoder(r.Signal.Inputs).output, d.outputCount)
		return func() (*nn.Network, error) { return body, err }
	})()
}
