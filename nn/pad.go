package nn

import (
	"cmp"
	"fmt"
)

// A Pad extends a signal at both ends, so that a [Window] can be centred on every position.
type Pad struct {
	Input         Shape // with a Height of 1
	Before, After int   // the numbers of added positions

	// IsZero fills the added positions with 0. Otherwise they repeat the first and the last position.
	IsZero bool

	Calibration
}

// GetSource returns the input position that an output position copies, or −1 if it is 0.
func (p *Pad) GetSource(position int) int {
	source := min(max(position-p.Before, 0), p.Input.Width-1)
	if p.IsZero && source != position-p.Before {
		return -1
	}
	return source
}

// Flatten returns a sparse linear layer that copies values.
func (p *Pad) Flatten() []*Layer {
	output := p.OutputShape()
	l := newSparse(Linear, p.Input.Size(), output.Size(), output.Size())
	for i := range output.Size() {
		if source := p.GetSource(i / output.Channels); source >= 0 {
			l.appendRow([]Entry{{source*output.Channels + i%output.Channels, 1}})
		} else {
			l.appendRow(nil)
		}
	}
	l.Calibration = p.Calibration
	return []*Layer{l}
}

// InputShape implements [Operator].
func (p *Pad) InputShape() Shape { return p.Input }

// OutputShape implements [Operator].
func (p *Pad) OutputShape() Shape { return Signal(p.Before+p.Input.Width+p.After, p.Input.Channels) }

// Apply implements [Operator].
func (p *Pad) Apply(x []float32) []float32 {
	checkWidth(x, p)
	output := p.OutputShape()
	y := make([]float32, output.Size())
	for position := range output.Width {
		if source := p.GetSource(position); source >= 0 {
			copy(y[position*output.Channels:], x[source*output.Channels:][:output.Channels])
		}
	}
	return y
}

// Validate implements [Operator].
func (p *Pad) Validate() error {
	if p.Input.Height != 1 || min(p.Before, p.After) < 0 || max(p.Before, p.After) > MaxWidth {
		return fmt.Errorf("a pad needs a Height of 1, and Before and After from 0 to %d, got %v, %d and %d", MaxWidth, p.Input, p.Before, p.After)
	}
	return cmp.Or(p.Input.validate(), p.OutputShape().validate())
}

// Clone implements [Operator].
func (p *Pad) Clone() Operator { return new(*p) }

func (p *Pad) String() string {
	if p.IsZero {
		return fmt.Sprintf("zero pad %d+%d", p.Before, p.After)
	}
	return fmt.Sprintf("edge pad %d+%d", p.Before, p.After)
}
