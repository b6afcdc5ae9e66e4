package search

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/preprocess"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// A WarmStart is a pretrained network to fine-tune. The result has its layers and its encoder. The
// search does not modify it.
type WarmStart struct {
	Network *nn.Network

	// Plan and Temperature describe how the network was trained, if that is known.
	// Its regularization and its guarantees are inherited.
	Plan        train.Plan
	Temperature float64

	// ActivationBits is the width of its integer program. It is kept unless a budget chooses another.
	ActivationBits int

	// Offsets are added to a regression's outputs to give the set's targets.
	Offsets []float64

	// ImportedSchema is nil if the network reads the set's encoded rows and returns its
	// scores. Otherwise it is the encoding that the network was built for: a number, with
	// no missing flag, for each field. Such a network must begin with a linear layer. The
	// scaling of its inputs and of a regression's outputs is then inferred from the rows.
	ImportedSchema *data.Schema

	// Outputs gives the output of an imported network that scores each class. A
	// single output counts as output 1, beside an output 0 that is always 0. If
	// Outputs is nil, it is inferred from the rows.
	Outputs []int

	// Warn is called with each inference about an imported network.
	Warn func(string)
}

// A pretrainedModel is a WarmStart converted to a dataset's inputs and units.
type pretrainedModel struct {
	*WarmStart
	network *nn.Network // from encoded rows to scores in standard units; it ends in a tropical layer
	encoder *encoder
	digest  string
}

// inheritWarmStart validates o.WarmStart, and fills in the options that its plan determines.
func (o *Options) inheritWarmStart() error {
	switch {
	case o.WarmStart == nil:
		return nil
	case o.Layers != "" || o.Form != "" || o.Segments != 0 || o.Linear == train.Signs:
		return train.OptionErrorf("a starting model keeps its layers and its encoder, so FitOptions.Form, FitOptions.Layers, FitOptions.Segments and signs cannot be given with it")
	}
	o.inheritPlan(&o.WarmStart.Plan)
	if lossesByName[o.Loss].hasExp2Link != lossesByName[o.WarmStart.Plan.Loss].hasExp2Link {
		return train.OptionErrorf("FitOptions.Loss cannot change to or from poisson with a starting model, since that loss has an output stage of its own")
	}
	return o.WarmStart.Network.Validate()
}

// setPretrained makes start, if it is not nil, the initial network of every trainer.
func (d *dataset) setPretrained(start *WarmStart) (err error) {
	if start == nil {
		return nil
	}
	net := start.Network.Clone()
	if start.ImportedSchema == nil {
		if net.Inputs() != d.width || net.Outputs() != d.outputCount {
			return fmt.Errorf("the starting network has %d inputs and %d outputs, where the rows need %d and %d", net.Inputs(), net.Outputs(), d.width, d.outputCount)
		}
		if d.Classes == 0 {
			if err := d.removeOutputStage(net, start); err != nil {
				return err
			}
		}
	}
	// Fine-tuning trains the members of an ensemble jointly, as one list of layers.
	net = net.Expand()
	net.Operators = append(net.Operators[:net.Encoder], nn.Chain(nn.Chain(net.Body()...).Flatten()...).Operators...)
	net.ShiftOutputs(make([]float32, net.Outputs())) // appends a bias after a linear layer
	if start.ImportedSchema != nil {
		if net, err = d.adaptImported(net, start); err != nil {
			return err
		}
	}
	if last, ok := net.Operators[len(net.Operators)-1].(*nn.Layer); ok {
		net.Operators[len(net.Operators)-1] = last.Specialize()
	}
	d.pretrained = &pretrainedModel{WarmStart: start, network: net, encoder: d.newFrozenEncoder(net), digest: computeDigest(start.Network)}
	if d.radii != nil && slices.ContainsFunc(nn.Chain(d.pretrained.encoder.Front...).Flatten(), func(l *nn.Layer) bool { return l.Kind != nn.Linear }) {
		return train.OptionErrorf("the encoder of the starting model has min or max layers, which robust training does not support; unset FitOptions.Robust")
	}
	if d.checkTrends(net) != nil {
		return train.OptionErrorf("the weights of the starting model do not satisfy FitOptions.Increasing and FitOptions.Decreasing, and fine-tuning can only preserve monotonicity; train a new model")
	}
	return nil
}

// computeDigest returns a short hash of a network's weights.
func computeDigest(net *nn.Network) string {
	h := sha256.New()
	for _, l := range net.Flatten() {
		binary.Write(h, binary.LittleEndian, l.Weights)
	}
	return fmt.Sprintf("%.6x", h.Sum(nil))
}

// newFrozenEncoder returns the encoder of net, with the feature statistics that training needs.
func (d *dataset) newFrozenEncoder(net *nn.Network) *encoder {
	front := net.Operators[:net.Encoder]
	e, segments := &preprocess.Encoder{Front: front}, nn.IdentitySegments(net.Body()[0].InputShape().Size())
	if last, ok := net.Operators[max(net.Encoder-1, 0)].(*nn.Segments); ok {
		e.Front, segments = front[:len(front)-1], last
	}
	rows := d.sampleProbeRows()
	values := d.evaluateLayers(front, rows)
	for j, s := range segments.Outputs {
		e.Features = append(e.Features, preprocess.NewFeature(s, j, values[j*len(rows):][:len(rows)]))
	}
	e.Inputs, e.Columns = segments.Inputs, len(e.Features)
	return &encoder{Encoder: e}
}

// sampleProbeRows returns the rows on which a pretrained network is evaluated.
func (d *dataset) sampleProbeRows() []int32 {
	return sampleRows(d.rows, min(max(sampledCells/d.width, 64), 2048))
}

// evaluateLayers returns the outputs of layers for the given rows, column by column.
func (d *dataset) evaluateLayers(layers []nn.Operator, rows []int32) []float32 {
	layers = append([]nn.Operator{nn.Identity(nn.Linear, d.width)}, layers...)
	pass := nn.NewPass(nn.Chain(layers...))
	return collectColumns(rows, 128, func(rows []int32) nn.Batch {
		return pass.Forward(nn.FromRows(d.width, slices.Concat(slices.Collect(d.encodeRows(rows))...)))
	})
}

// listFineTuningRecipes returns the recipes that fine-tune the pretrained network. They differ in
// learning rate, since the best one depends on how well that network fits the rows.
func (s *search) listFineTuningRecipes() (recipes []train.Recipe, err error) {
	d, o := s.dataset, s.options
	if o.Plan != nil {
		recipes = slices.Clone(o.Plan.Recipes)
	} else {
		base := train.Recipe{From: d.pretrained.digest, Segments: 1, Batch: 128, Steps: min(max(30*len(d.rows)/128, 600), 4000)}
		if earlier := d.pretrained.Plan.Recipes; len(earlier) > 0 {
			r := slices.MinFunc(earlier, func(a, b train.Recipe) int { return cmp.Compare(a.Noise, b.Noise) })
			base.Noise, base.Smoothing, base.Distort, base.Caution = r.Noise, r.Smoothing, r.Distort, r.Caution
			if r.Connectivity > 0 { // the cost on its chip depends on the pattern of the weights
				base.Connectivity, base.IsUniform, base.Levels, base.Damping = r.Connectivity, r.IsUniform, r.Levels, r.Damping
			}
		}
		base.ActivationBits = d.pretrained.ActivationBits
		for _, base.Rate = range []float32{0.003, 0.015, 0.06} {
			recipes = append(recipes, base)
		}
	}
	for i, r := range recipes {
		if r.From == "" {
			return nil, train.OptionErrorf("the recipe builds a network of its own, so it cannot fine-tune a starting model; unset FitOptions.Plan or FitOptions.From")
		}
		recipes[i].From, recipes[i].Copies = d.pretrained.digest, 0
		if err := d.applyOptions(&recipes[i], o); err != nil {
			return nil, err
		}
	}
	if o.Plan != nil {
		recipes = recipes[:1]
	}
	return recipes, nil
}

// getPretrainedShapes is [dataset.getLayerShapes] for a fine-tuning recipe.
func (d *dataset) getPretrainedShapes() (shapes []shape, err error) {
	if d.pretrained == nil {
		return nil, errors.New("the recipe tunes a starting model; set FitOptions.From")
	}
	for _, l := range d.pretrained.network.Parameters() {
		shapes = append(shapes, shape{l.Kind, l.Inputs, l.Outputs, max(l.Inputs*l.Outputs/max(len(l.Weights), 1), 1)})
	}
	return shapes, nil
}

// reportPretrained adds the pretrained network's error to the report, and marks an estimate from
// rows that it may have been trained on.
func (s *search) reportPretrained() {
	pretrained, report := s.dataset.pretrained, &s.report
	if pretrained == nil || report.Estimate == nil {
		return
	}
	scores := s.dataset.evaluateLayers(pretrained.network.Operators, s.validator.rows)
	if before := s.validator.computeTrialError(scores); before <= math.MaxFloat64 {
		report.Trials = slices.Insert(report.Trials, 0, train.Trial{Name: train.StartingModelTrial, Error: before, Value: s.validator.computeTrialValue(scores)})
	}
	if s.dataset.validationRows == nil {
		// Rows that it was trained on would also make its probabilities overconfident.
		report.Estimate.Seen = true
		temperature := max(report.Temperature, cmp.Or(pretrained.Temperature, 1))
		floats.Scale(temperature/report.Temperature, report.ScoreShifts)
		report.Temperature = temperature
	}
}
