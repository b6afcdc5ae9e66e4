package nn

import (
	"cmp"
	"fmt"
	"slices"
)

// A Pointwise applies one operator to the channels of every position: a [Bias], [Segments]
// or a [Logarithm]. For a [Layer], use a [Convolution] with one tap.
type Pointwise struct {
	Input    Shape
	Operator Operator // its own Calibration is unused

	Calibration
}

// Flatten returns the operator's layers, each with a copy for every position.
func (p *Pointwise) Flatten() []*Layer {
	layers := p.Operator.Flatten()
	for i, l := range layers {
		layers[i] = (&Convolution{Input: Shape{p.Input.Height, p.Input.Width, l.Inputs}, Kernel: l}).Flatten()[0]
	}
	layers[len(layers)-1].Calibration = p.Calibration
	return layers
}

// InputShape implements [Operator].
func (p *Pointwise) InputShape() Shape { return p.Input }

// OutputShape implements [Operator].
func (p *Pointwise) OutputShape() Shape {
	return Shape{p.Input.Height, p.Input.Width, p.Operator.OutputShape().Size()}
}

// Apply implements [Operator].
func (p *Pointwise) Apply(x []float32) []float32 {
	checkWidth(x, p)
	y := make([]float32, 0, p.OutputShape().Size())
	for channels := range slices.Chunk(x, p.Input.Channels) {
		y = append(y, p.Operator.Apply(channels)...)
	}
	return y
}

// Validate implements [Operator].
func (p *Pointwise) Validate() error {
	switch p.Operator.(type) {
	case *Bias, *Segments, *Logarithm:
	default:
		return fmt.Errorf("Pointwise.Operator must be a *Bias, *Segments or *Logarithm, got %T", p.Operator)
	}
	if err := cmp.Or(p.Operator.Validate(), p.Input.validate()); err != nil {
		return err
	}
	if inputs := p.Operator.InputShape().Size(); inputs != p.Input.Channels {
		return fmt.Errorf("Pointwise.Operator must have %d inputs, one for each channel, got %d", p.Input.Channels, inputs)
	}
	return p.OutputShape().validate()
}

// Clone implements [Operator].
func (p *Pointwise) Clone() Operator { return &Pointwise{p.Input, p.Operator.Clone(), p.Calibration} }

func (p *Pointwise) String() string {
	if s, ok := p.Operator.(*Segments); ok && slices.Equal(s.Outputs, Clamp(s.Inputs, 0, MinPlus.Zero()).Outputs) {
		return "pointwise relu"
	}
	return fmt.Sprint("pointwise ", p.Operator)
}
