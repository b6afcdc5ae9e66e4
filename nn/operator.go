package nn

import "fmt"

// An Operator is one step of a [Network].
//
// Flatten defines it. Code that has no special case for an operator's type uses
// those layers, so a new type is evaluated, differentiated, certified, lowered,
// exported and saved without further work.
type Operator interface {
	// Flatten returns layers of the three kinds that compute the operator. They
	// may share memory with it. An operator that embeds a [Calibration] copies it to the last.
	Flatten() []*Layer

	InputShape() Shape
	OutputShape() Shape

	// Apply returns the outputs for one row. It panics on a row of another width.
	Apply(x []float32) []float32

	// Validate reports the first invalid field. The other methods need a valid operator.
	Validate() error

	// Clone returns a copy that shares no memory with the operator.
	Clone() Operator

	// String describes the operator, without its shapes or weights.
	String() string
}

// A Shape is the layout of one row's values: the value at (y, x, channel) has the
// index (y·Width + x)·Channels + channel. A signal has a Height of 1, and a vector
// also has a Width of 1.
type Shape struct {
	Height   int `json:"height"`
	Width    int `json:"width"`
	Channels int `json:"channels"`
}

// Vector returns the shape of size values that have no spatial order.
func Vector(size int) Shape { return Shape{1, 1, size} }

// Signal returns the shape of length samples that have a value for each channel.
func Signal(length, channels int) Shape { return Shape{1, length, channels} }

// Size returns the number of values.
func (s Shape) Size() int { return s.Height * s.Width * s.Channels }

// Index returns the index of a value in a row.
func (s Shape) Index(y, x, channel int) int { return (y*s.Width+x)*s.Channels + channel }

// String returns the dimensions, without leading ones of 1, as in "28×28×1" or "64".
func (s Shape) String() string {
	switch {
	case s.Height != 1:
		return fmt.Sprintf("%d×%d×%d", s.Height, s.Width, s.Channels)
	case s.Width != 1:
		return fmt.Sprintf("%d×%d", s.Width, s.Channels)
	}
	return fmt.Sprint(s.Channels)
}

// isCompatible reports whether values of shape s can be read as shape t. A vector
// can be read as any shape of its size, and the reverse.
func (s Shape) isCompatible(t Shape) bool {
	return s == t || s == Vector(t.Size()) || t == Vector(s.Size())
}

func (s Shape) validate() error {
	if min(s.Height, s.Width, s.Channels) < 1 || float64(s.Height)*float64(s.Width)*float64(s.Channels) > MaxWidth {
		return fmt.Errorf("a shape must have 1 to %d values, got %v", MaxWidth, s)
	}
	return nil
}

// Calibration is what [Network.Calibrate] measured for an operator.
type Calibration struct {
	// MaxMagnitude is the largest absolute output, or 0 if that is unknown. It
	// guides the choice of fixed-point scales.
	MaxMagnitude float32
}

// GetCalibration returns c. It gives access to the field through an [Operator].
func (c *Calibration) GetCalibration() *Calibration { return c }

// GetCalibration returns the calibration of op, or an unknown one if op embeds none.
func GetCalibration(op Operator) *Calibration {
	if c, ok := op.(interface{ GetCalibration() *Calibration }); ok {
		return c.GetCalibration()
	}
	return &Calibration{}
}

func checkWidth(x []float32, op Operator) {
	if len(x) != op.InputShape().Size() {
		panic(fmt.Sprintf("nn: a row of %d values for %v, which takes %v", len(x), op, op.InputShape()))
	}
}
