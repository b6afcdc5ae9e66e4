package report

import (
	"math"
	"slices"

	"github.com/mmp/mmp/internal/outline"
	"github.com/mmp/mmp/nn"
)

// A networkSection lists the operators of a convolutional network, or else draws the layers after
// the encoder from left to right.
type networkSection struct {
	Operators []outline.Row
	Layers    []layerView
}

// A layerView gathers a layer's units into a few bands. A line's shade is the number of active
// entries between two bands.
type layerView struct {
	Number          int // from 1
	Kind            string
	Inputs, Outputs int
	Stored, Active  int

	Lines []line
	Units []float64 // the height of each band of outputs
}

type line struct{ From, To, Shade float64 }

const maxBands, diagramHeight = 16, 1000

// addNetwork counts and draws the active entries: linear weights that are not
// 0, and tropical ones that are selected on some sampled row. Of a convolutional
// network it lists the operators instead.
func (p *page) addNetwork() {
	m := p.Model
	if m.Network.IsConvolutional() {
		p.Network.Operators = outline.ListRows(m.Network)
		return
	}
	expanded := m.Network.Expand()
	primitives := expanded.Primitives()
	selectionCounts := primitives.CountSelections(func(yield func([]float32) bool) {
		encoded := make([]float32, m.Schema.Width())
		for _, row := range p.sampleRows(min(max(1<<27/max(p.Cost.Counts.Weights, 1), 100), 2000)) {
			if p.rows.Encode(encoded, row); !yield(encoded) {
				return
			}
		}
	})
	for _, op := range expanded.Body() {
		for _, l := range nn.Chain(op).Primitives().Parameters() {
			k := len(p.Network.Layers)
			v := newLayerView(l, selectionCounts[k])
			if _, ok := op.(*nn.Bias); ok {
				v.Kind = op.String()
			}
			v.Number = k + 1
			p.Network.Layers = append(p.Network.Layers, v)
		}
	}
}

func newLayerView(l *nn.Layer, selectionCounts []int) layerView {
	v := layerView{Kind: l.Kind.String(), Inputs: l.Inputs, Outputs: l.Outputs, Stored: l.Count().Weights}
	inputBands, outputBands := min(l.Inputs, maxBands), min(l.Outputs, maxBands)
	counts := make([]int, inputBands*outputBands)
	for i := range l.Outputs {
		for j, index := range l.StoredEntries(i) {
			if l.Weights[index] != l.Kind.Zero() && (selectionCounts == nil || selectionCounts[index] > 0) {
				v.Active++
				counts[i*outputBands/l.Outputs*inputBands+j*inputBands/l.Inputs]++
			}
		}
	}
	height := func(band, bandCount int) float64 {
		return math.Round(diagramHeight * (float64(band) + 0.5) / float64(bandCount))
	}
	// The more lines, the fainter, so that a dense layer does not become opaque.
	maxShade := min(6/math.Sqrt(float64(len(slices.DeleteFunc(slices.Clone(counts), func(n int) bool { return n == 0 })))), 1)
	maxCount := float64(slices.Max(counts))
	for index, n := range counts {
		if n > 0 {
			v.Lines = append(v.Lines, line{height(index%inputBands, inputBands), height(index/inputBands, outputBands), math.Ceil(100*maxShade*float64(n)/maxCount) / 100})
		}
	}
	for band := range outputBands {
		v.Units = append(v.Units, height(band, outputBands))
	}
	return v
}
