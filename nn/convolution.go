package nn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// A Convolution applies one layer at every position of a window. With a min-plus
// kernel it is a morphological erosion, and with a max-plus kernel a dilation.
type Convolution struct {
	Input  Shape
	Window Window

	// Kernel maps a patch to the output channels. A patch has every tap of channel 0,
	// row by row, then every tap of channel 1, and so on. A [Grouped] kernel
	// therefore makes a grouped convolution.
	Kernel *Layer

	Calibration
}

// Flatten returns a sparse layer that has a copy of the kernel for each position.
func (c *Convolution) Flatten() []*Layer {
	origins, offsets := c.Window.ListIndexes(c.Input)
	l := newSparse(c.Kernel.Kind, c.Input.Size(), len(origins)*c.Kernel.Outputs, len(origins)*len(c.Kernel.Weights))
	var row []Entry
	for _, origin := range origins {
		for i := range c.Kernel.Outputs {
			row = row[:0]
			for j, index := range c.Kernel.StoredEntries(i) {
				row = append(row, Entry{origin + offsets[j], c.Kernel.Weights[index]})
			}
			l.appendRow(row)
		}
	}
	l.Calibration = c.Calibration
	return []*Layer{l}
}

// InputShape implements [Operator].
func (c *Convolution) InputShape() Shape { return c.Input }

// OutputShape implements [Operator].
func (c *Convolution) OutputShape() Shape {
	return c.Window.computeOutputShape(c.Input, c.Kernel.Outputs)
}

// Apply implements [Operator].
func (c *Convolution) Apply(x []float32) (y []float32) {
	checkWidth(x, c)
	origins, offsets := c.Window.ListIndexes(c.Input)
	patch := make([]float32, len(offsets))
	for _, origin := range origins {
		for k, offset := range offsets {
			patch[k] = x[origin+offset]
		}
		y = append(y, c.Kernel.Apply(patch)...)
	}
	return y
}

// Validate implements [Operator].
func (c *Convolution) Validate() error {
	if c.Kernel == nil {
		return errors.New("the convolution has no Kernel")
	}
	if err := cmp.Or(c.Kernel.Validate(), c.Window.validate(c.Input)); err != nil {
		return err
	}
	if expected := c.Input.Channels * c.Window.CountTaps(); c.Kernel.Inputs != expected {
		return fmt.Errorf("Kernel.Inputs must be %d, the channels times the taps, got %d", expected, c.Kernel.Inputs)
	}
	return cmp.Or(c.OutputShape().validate(), validateEntryCount(c))
}

// Clone implements [Operator].
func (c *Convolution) Clone() Operator {
	return &Convolution{c.Input, c.Window, c.Kernel.clone(), c.Calibration}
}

func (c *Convolution) String() string {
	return fmt.Sprint(c.Kernel.Kind, " convolution ", c.Window, formatUnlessOne("groups", max(c.Kernel.Groups, 1)))
}

// A Pool reduces each channel over a window: to its minimum, to its maximum or,
// if Kind is Linear, to its sum times Scale.
type Pool struct {
	Kind   Kind
	Input  Shape
	Window Window

	// Scale is positive in a linear pool, and a power of two where the network
	// must not multiply. It is 0 in the other kinds.
	Scale float32

	Calibration
}

// ToConvolution returns the depthwise convolution whose weights all equal Scale.
func (p *Pool) ToConvolution() *Convolution {
	channels := p.Input.Channels
	weights := slices.Repeat([]float32{p.Scale}, channels*p.Window.CountTaps())
	return &Convolution{p.Input, p.Window, Grouped(p.Kind, len(weights), channels, channels, weights), p.Calibration}
}

// Flatten returns one sparse layer.
func (p *Pool) Flatten() []*Layer { return p.ToConvolution().Flatten() }

// InputShape implements [Operator].
func (p *Pool) InputShape() Shape { return p.Input }

// OutputShape implements [Operator].
func (p *Pool) OutputShape() Shape { return p.Window.computeOutputShape(p.Input, p.Input.Channels) }

// Apply implements [Operator].
func (p *Pool) Apply(x []float32) []float32 { return p.ToConvolution().Apply(x) }

// Validate implements [Operator].
func (p *Pool) Validate() error {
	if isLinear := p.Kind == Linear; isLinear && !(p.Scale > 0 && isFinite(p.Scale)) || !isLinear && p.Scale != 0 {
		return fmt.Errorf("Pool.Scale must be finite and > 0 in a linear pool, and 0 in any other, got %v", p.Scale)
	}
	if err := cmp.Or(p.Kind.validate(), p.Window.validate(p.Input)); err != nil {
		return err
	}
	return validateEntryCount(p)
}

// Clone implements [Operator].
func (p *Pool) Clone() Operator { return new(*p) }

func (p *Pool) String() string { return fmt.Sprint(p.Kind, " pool ", p.Window) }
