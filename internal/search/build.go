package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// buildBody returns the layers of r that follow the encoder e. [dataset.initializeWeights] sets their weights.
func (d *dataset) buildBody(r *train.Recipe, e *encoder) (*nn.Network, error) {
	if r.From != "" {
		body := nn.Chain(d.pretrained.network.Body()...).Clone()
		shiftInputs(body.Flatten(), e, 1)
		return body, nil
	}
	shapes, err := d.resolveLayers(r, e)
	if err != nil {
		return nil, err
	}
	body := &nn.Network{}
	if r.Embed > 0 {
		body.Operators = append(body.Operators, newEmbedding(e, r.Embed))
	}
	for i, s := range shapes {
		if i > 0 || r.Linear != train.Signs {
			body.Operators = append(body.Operators, nn.Grouped(s.kind, s.inputs, s.outputs, s.groups, nil))
			continue
		}
		slope := float32(1)
		if d.Classes == 0 {
			slope = 4 // no later layer can scale it, and the target's unit is a power of two
		}
		body.Operators = append(body.Operators, nn.Signs(s.inputs, slope))
		body.Encoder = len(body.Operators) // which freezes it
	}
	if shapes[len(shapes)-1].kind == nn.Linear {
		body.Operators = append(body.Operators, nn.NewBias(make([]float32, d.outputCount)))
	}
	return body, nil
}

// newEmbedding returns the layer that sums each column's segments into up to width
// values. The first starts as the column's bypass or else the plain sum, and the others as
// cosines of rising frequency along the column.
func newEmbedding(e *encoder, width int) *nn.Layer {
	var rows [][]nn.Entry
	first := 0
	for _, n := range e.CountFeatures() {
		hasBypass := e.Features[first+n-1].IsBypass
		for frequency := range min(width, n) {
			row := make([]nn.Entry, n)
			for k := range row {
				row[k].Input = first + k
				if e.Features[first+k].IsBypass == (hasBypass && frequency == 0) {
					row[k].Weight = float32(math.Cos(math.Pi * float64(frequency) * (float64(k) + 0.5) / float64(n)))
				}
			}
			rows = append(rows, row)
		}
		first += n
	}
	return nn.Sparse(nn.Linear, first, rows)
}

func startsWithDenseLayer(body *nn.Network) bool {
	first := body.Parameters()[0]
	return body.Encoder == 0 && first.Kind == nn.Linear && first.Groups == 1
}

// initializeWeights sets the first weights of a new body, which is to be trained on rows.
func (d *dataset) initializeWeights(body *nn.Network, r *train.Recipe, e *encoder, rows []int32, rng *rand.Rand) {
	if r.From != "" {
		return
	}
	layers := body.Parameters()
	remaining := layers
	if startsWithDenseLayer(body) {
		// A column starts as if it were not segmented: its bypass gets the weight, or else all of its segments do.
		hasBypass := make([]bool, e.Columns)
		for _, f := range e.Features {
			hasBypass[f.Column] = f.IsBypass
		}
		draws, deviation := make([]float32, e.Columns), 1/math.Sqrt(float64(e.Columns))/float64(cmp.Or(r.Gain, 1))
		for row := range slices.Chunk(layers[0].Weights, len(e.Features)) {
			for i := range draws {
				draws[i] = float32(rng.NormFloat64() * deviation)
			}
			for j, f := range e.Features {
				if f.IsBypass == hasBypass[f.Column] {
					row[j] = draws[f.Column]
				}
			}
		}
		remaining = layers[1:]
	} else if r.Embed > 0 {
		remaining = layers[1:]
	}
	train.RandomNormal(nn.Chain(remaining...), rng)
	d.initializeHead(body, 0.15, rows)
}

// initializeHead scales a last linear layer by factor, since large random weights would persist as
// noise in the scores, and sets its bias to the frequencies of the classes in rows.
func (d *dataset) initializeHead(body *nn.Network, factor float32, rows []int32) {
	layers := body.Parameters()
	bias, ok := body.Operators[len(body.Operators)-1].(*nn.Bias)
	if !ok || len(layers) < 2 {
		return
	}
	last := layers[len(layers)-2].Weights
	kernel.Affine(last, last, factor, 0)
	if d.Classes > 0 {
		totals := d.computeClassTotals(rows)
		for k := range bias.Values {
			bias.Values[k] = float32(math.Log((totals[d.Classes-d.outputCount+k] + 1) / (totals[0] + 1)))
		}
	}
}

// shiftInputs makes layers give for x what they gave for x + sign·(the means of e's
// features). Training centres the features, and the saved network does not.
func shiftInputs(layers []*nn.Layer, e *encoder, sign float32) {
	offsets := make([]float32, len(e.Features))
	for j, f := range e.Features {
		offsets[j] = sign * f.Mean
	}
	offsetInputs(layers, offsets)
}

// offsetInputs changes the first tropical layer, so that the layers give for x what
// they gave for x + offsets.
func offsetInputs(layers []*nn.Layer, offsets []float32) {
	for _, l := range layers {
		if l.Kind == nn.Linear {
			offsets = l.Apply(offsets)
			continue
		}
		for i := range l.Outputs {
			for j, index := range l.StoredEntries(i) {
				l.Weights[index] += offsets[j]
			}
		}
		return
	}
}
