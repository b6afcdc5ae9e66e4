package anomaly

import (
	"cmp"
	"math"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// ComputeScore returns the anomaly score that the outputs of a detector stand for, or of a classifier
// with an unknown class. It is above 0 for an alarm, and higher for a stranger row.
func ComputeScore[T float32 | float64](outputs []T) float64 {
	last := len(outputs) - 1
	if last == 0 {
		return float64(outputs[0])
	}
	return float64(outputs[last]) - float64(slices.Max(outputs[:last]))
}

// An Explainer attributes an anomaly score to the changes that make a row normal. It is safe for concurrent use.
type Explainer struct {
	schema    *data.Schema // of a table's columns, or of a signal's features
	predictor *nn.Predictor
	outputs   int

	signal    *data.Schema // nil for a table
	extractor *nn.Predictor
}

// NewExplainer returns the explainer of a network from [Detector.Network] or [Detector.AddUnknownClass].
// It returns nil for the network of a signal that is neither.
func NewExplainer(schema *data.Schema, network *nn.Network) *Explainer {
	if schema.Signal == nil {
		return &Explainer{schema: schema, predictor: nn.NewPredictor(network), outputs: network.Outputs()}
	}
	operators := network.Operators
	if sum, ok := operators[0].(*nn.Ensemble); ok { // the classifier's members do not change the score
		operators = slices.Concat(sum.Members[len(sum.Members)-1].Operators, operators[1:])
	}
	if len(operators) <= extractorLength {
		return nil
	}
	ramps, ok := operators[extractorLength].(*nn.Segments)
	if !ok || ramps.Inputs%(2*len(schema.Signal.Channels)) != 0 {
		return nil
	}
	// A feature's ramp is 0 at its median, and has a slope of about 1 for each deviation. A constant has only guards.
	const deviationCount = 4
	features := &data.Schema{Fields: make([]data.Field, ramps.Inputs)}
	for _, s := range ramps.Outputs {
		if f, zero := &features.Fields[s.Input], float64(-s.Shift/s.Scale); f.Min == f.Max {
			if f.Typical, f.Min, f.Max = zero, zero, zero; s.Lo < 0 && s.Hi > 0 {
				f.Min, f.Max = zero-deviationCount/float64(s.Scale), zero+deviationCount/float64(s.Scale)
			}
		}
	}
	return &Explainer{
		schema: features, predictor: nn.NewPredictor(nn.Chain(operators[extractorLength:]...)), outputs: network.Outputs(),
		signal: schema, extractor: nn.NewPredictor(nn.Chain(operators[:extractorLength]...)),
	}
}

// ExplainChannels returns how much making the features of each channel normal lowers the score of a valid window.
func (e *Explainer) ExplainChannels(window []float64) (reductions []float64) {
	encoded, features := make([]float32, len(window)), make([]float32, len(e.schema.Fields))
	mustEncode(e.signal, encoded, window)
	e.extractor.Predict(nn.FromRows(len(features), features), nn.FromRows(len(encoded), encoded))
	row := make([]float64, len(features))
	for i, x := range features {
		row[i] = float64(x)
	}
	_, byFeature := e.FindNormalRow(row)
	// The maxima come first, channel by channel, and then the means.
	reductions = make([]float64, len(e.signal.Signal.Channels))
	for i, reduction := range byFeature {
		reductions[2*i*len(reductions)/len(row)%len(reductions)] += reduction
	}
	return reductions
}

// FindNormalRow changes one field of a valid raw row at a time to the value that lowers its score most,
// the most effective field first. It returns the resulting row, and how much each field lowered the score.
func (e *Explainer) FindNormalRow(row []float64) (normal, reductions []float64) {
	const sweepCount = 2
	s := &descent{Explainer: e, row: slices.Clone(row), encoded: make([]float32, e.schema.Width())}
	order, input := make([]int, len(row)), 0
	for i := range order {
		order[i], s.firstInputs = i, append(s.firstInputs, input)
		input += e.schema.Fields[i].Width()
	}
	mustEncode(e.schema, s.encoded, s.row)
	reductions, potentials := make([]float64, len(row)), make([]float64, len(row))
	for i := range row {
		_, potentials[i] = s.findBestValue(i)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(potentials[b], potentials[a]) })
	for range sweepCount {
		for _, i := range order {
			var reduction float64
			s.row[i], reduction = s.findBestValue(i)
			reductions[i] += reduction
			mustEncode(e.schema, s.encoded, s.row)
		}
	}
	return s.row, reductions
}

// A descent is the state of [Explainer.FindNormalRow].
type descent struct {
	*Explainer
	firstInputs []int // of each field
	row         []float64
	encoded     []float32
}

func mustEncode(schema *data.Schema, dst []float32, row []float64) {
	if err := schema.Encode(dst, row); err != nil {
		panic(err) // the row was valid, and so is each of listValues
	}
}

// findBestValue returns the value of a field with the lowest score, and the decrease of the score.
func (d *descent) findBestValue(field int) (value, reduction float64) {
	// Smaller decreases are within the rounding of the prototypes.
	const minReduction = 1.0 / 16
	f, current := &d.schema.Fields[field], d.row[field]
	values, single := append([]float64{current}, listValues(f)...), data.Schema{Fields: d.schema.Fields[field:][:1]}
	rows, scores := slices.Repeat(d.encoded, len(values)), make([]float64, len(values))
	for i := range values {
		mustEncode(&single, rows[i*len(d.encoded)+d.firstInputs[field]:][:f.Width()], values[i:i+1])
	}
	outputs := make([]float32, len(values)*d.outputs)
	d.predictor.Predict(nn.FromRows(d.outputs, outputs), nn.FromRows(len(d.encoded), rows))
	for i := range scores {
		scores[i] = ComputeScore(outputs[i*d.outputs:][:d.outputs])
	}
	lowest := slices.Min(scores[1:])
	// The sum of the guards saturates, so a value that may trigger one is replaced even for no gain.
	isNew := math.IsNaN(current) || f.Kind == data.Categorical && current == data.Unknown || f.Kind == data.Numeric && (current < f.Min || current > f.Max)
	if reduction = scores[0] - lowest; reduction < minReduction && !(isNew && reduction >= 0) {
		return current, 0
	}
	return values[1+slices.Index(scores[1:], lowest)], reduction
}

// listValues returns the codes of a category, or values that span the training range of a number.
func listValues(f *data.Field) []float64 {
	const stepCount = 16
	var values []float64
	for code := range f.Categories {
		values = append(values, float64(code))
	}
	if f.Kind == data.Categorical {
		return values
	}
	for i := range stepCount + 1 {
		fraction := float64(i) / stepCount
		if values = append(values, min(max(f.Min*(1-fraction)+f.Max*fraction, f.Min), f.Max)); f.IsInteger {
			values[i] = math.Round(values[i])
		}
	}
	return append(slices.Compact(values), f.Typical)
}
