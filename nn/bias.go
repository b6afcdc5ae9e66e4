package nn

import "slices"

// A Bias adds a constant to each input.
type Bias struct {
	Values []float32
	Calibration
}

// NewBias returns the operator that adds values, which it wraps.
func NewBias(values []float32) *Bias { return &Bias{Values: values} }

// Flatten returns a diagonal max-plus layer whose Weights are Values.
func (b *Bias) Flatten() []*Layer { return []*Layer{b.layer()} }

func (b *Bias) layer() *Layer {
	n := len(b.Values)
	return &Layer{Kind: MaxPlus, Inputs: n, Outputs: n, Groups: n, Weights: b.Values, Calibration: b.Calibration}
}

// InputShape implements [Operator].
func (b *Bias) InputShape() Shape { return Vector(len(b.Values)) }

// OutputShape implements [Operator].
func (b *Bias) OutputShape() Shape { return b.InputShape() }

// Apply implements [Operator].
func (b *Bias) Apply(x []float32) []float32 {
	checkWidth(x, b)
	y := slices.Clone(x)
	for i, value := range b.Values {
		y[i] += value
	}
	return y
}

// Validate implements [Operator].
func (b *Bias) Validate() error { return b.layer().Validate() }

// Clone implements [Operator].
func (b *Bias) Clone() Operator { return &Bias{slices.Clone(b.Values), b.Calibration} }

func (b *Bias) String() string { return "bias" }
