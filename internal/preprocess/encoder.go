// Package preprocess fits the frozen head of a network to a sample of rows: pooling,
// whitening and segments. It also distorts images for augmentation.
package preprocess

import (
	"math"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// An Encoder turns encoded rows into features. It does not depend on the targets.
type Encoder struct {
	Front    []nn.Operator // linear operators that come before the features
	Inputs   int           // the width after Front
	Features []Feature
	Columns  int // the number of different values of Feature.Column
}

// A Feature is an output of an encoder, with what training needs to know.
type Feature struct {
	nn.Segment
	Column     int // the segments of one number share a column
	Mean       float32
	NoiseScale float32

	// IsBypass is set for the whole value of a segmented column. It follows the column's segments.
	IsBypass bool
}

// bypassNoiseScale is small, so that noise penalizes the part of a response that is not linear.
const bypassNoiseScale = 0.1

// NewFeature returns the feature of a segment whose values on a sample of rows are given.
func NewFeature(s nn.Segment, column int, values []float32) Feature {
	f := Feature{Segment: s, Column: column, Mean: kernel.Total(values) / float32(len(values)), NoiseScale: s.Hi - s.Lo}
	if f.NoiseScale > math.MaxFloat32 {
		f.NoiseScale = 1
	}
	return f
}

// Settings are the fields of train.Recipe that describe an encoder.
type Settings struct {
	Segments, Whiten, Pool int
	Clamp                  float32
	Bypass                 bool
	SumsPool               bool // pooling does not divide, so that it needs no shift
}

// An Input is one value that reaches the features, as seen in a sample of rows.
type Input struct {
	Field     int // the index in the schema, or −1 if it combines several fields
	IsNumeric bool
	Values    []float32
}

// ListInputs returns the encoded inputs of a schema, without values.
func ListInputs(schema *data.Schema) []Input {
	inputs := make([]Input, 0, schema.Width())
	for i, f := range schema.Fields {
		for k := range f.Width() {
			inputs = append(inputs, Input{Field: i, IsNumeric: !f.IsOneHot() && k == 0})
		}
	}
	return inputs
}

// Fit returns the encoder of inputs, which come from the schema.
func Fit(schema *data.Schema, inputs []Input, settings Settings) *Encoder {
	e := &Encoder{}
	switch {
	case settings.Whiten > 0:
		e.Front, inputs = whiten(inputs, settings.Whiten)
	case settings.Pool > 1:
		shape, _ := GetImageShape(schema)
		pool := &nn.Pool{Input: shape, Window: nn.Tile(settings.Pool, settings.Pool), Scale: 1}
		if !settings.SumsPool {
			pool.Scale = float32(1 / kernel.NearestPow2(float64(settings.Pool*settings.Pool)))
		}
		e.Front, inputs = []nn.Operator{pool}, applyLayer(pool.Flatten()[0], inputs)
	}
	e.Inputs, e.Columns = len(inputs), len(inputs)
	for j, in := range inputs {
		segments := []nn.Segment{nn.Unclamped(j, 1)}
		if in.IsNumeric && settings.Clamp > 0 && in.Field >= 0 {
			segments = newEqualSegments(j, &schema.Fields[in.Field], settings.Segments, settings.Clamp)
		} else if in.IsNumeric && settings.Segments > 1 {
			sorted := slices.Sorted(slices.Values(in.Values))
			segments = newSegments(j, sorted, chooseKnots(sorted, schema, in.Field, settings.Segments))
		}
		values := make([]float32, len(in.Values))
		for _, s := range segments {
			kernel.Ramp(values, in.Values, s.Scale, s.Shift, s.Lo, s.Hi)
			e.Features = append(e.Features, NewFeature(s, j, values))
		}
		if settings.Bypass && len(segments) > 1 {
			f := NewFeature(nn.Unclamped(j, 1), j, in.Values)
			f.NoiseScale, f.IsBypass = bypassNoiseScale, true
			e.Features = append(e.Features, f)
		}
	}
	return e
}

// Operators returns a copy of the encoder as operators. Features that only pass on
// every input need none.
func (e *Encoder) Operators() []nn.Operator {
	operators := nn.Chain(e.Front...).Clone().Operators
	segments := nn.NewSegments(e.Inputs, make([]nn.Segment, len(e.Features)))
	for i, f := range e.Features {
		segments.Outputs[i] = f.Segment
	}
	if slices.Equal(segments.Outputs, nn.IdentitySegments(e.Inputs).Outputs) {
		return operators
	}
	return append(operators, segments)
}

// ListColumns returns each feature's Column.
func (e *Encoder) ListColumns() []int {
	columns := make([]int, len(e.Features))
	for i, f := range e.Features {
		columns[i] = f.Column
	}
	return columns
}

// CountFeatures returns the number of features of each column.
func (e *Encoder) CountFeatures() []int {
	counts := make([]int, e.Columns)
	for _, f := range e.Features {
		counts[f.Column]++
	}
	return counts
}

// applyLayer passes sampled inputs through a linear layer.
func applyLayer(l *nn.Layer, inputs []Input) []Input {
	outputs := make([]Input, l.Outputs)
	for i := range outputs {
		out := Input{Field: -1, IsNumeric: true, Values: make([]float32, len(inputs[0].Values))}
		entryCount, last := 0, 0
		for j, w := range l.Entries(i) {
			kernel.Axpy(out.Values, inputs[j].Values, w)
			entryCount, last = entryCount+1, j
		}
		if entryCount == 1 {
			out.Field, out.IsNumeric = inputs[last].Field, inputs[last].IsNumeric
		}
		outputs[i] = out
	}
	return outputs
}
