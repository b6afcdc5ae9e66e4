package nn

import (
	"cmp"
	"fmt"
)

// A Window is the set of positions that one output of a [Convolution] or a [Pool]
// reads. It slides along each axis for as long as it fits, with no padding.
type Window struct {
	Y Axis `json:"y"` // along Shape.Height
	X Axis `json:"x"` // along Shape.Width
}

// An Axis is one dimension of a [Window]. In each field, 0 means 1.
type Axis struct {
	Size     int `json:"size"`     // the number of taps
	Stride   int `json:"stride"`   // the distance between two windows
	Dilation int `json:"dilation"` // the distance between two taps
}

// Tile returns the window whose positions cover an input without overlap.
func Tile(height, width int) Window {
	return Window{Axis{Size: height, Stride: height}, Axis{Size: width, Stride: width}}
}

// Normalize returns w with 1 in place of each 0.
func (w Window) Normalize() Window {
	normalize := func(a Axis) Axis { return Axis{cmp.Or(a.Size, 1), cmp.Or(a.Stride, 1), cmp.Or(a.Dilation, 1)} }
	return Window{normalize(w.Y), normalize(w.X)}
}

func (a Axis) extent() int { return (a.Size-1)*a.Dilation + 1 }

// String returns the size, the stride and the dilation. For a window over time, it omits the other
// axis, and a stride or a dilation of 1.
func (w Window) String() string {
	if w = w.Normalize(); w.Y == (Axis{1, 1, 1}) {
		return fmt.Sprint("size=", w.X.Size, formatUnlessOne("stride", w.X.Stride), formatUnlessOne("dilation", w.X.Dilation))
	}
	return fmt.Sprintf("%d×%d stride=%d×%d dilation=%d×%d", w.Y.Size, w.X.Size, w.Y.Stride, w.X.Stride, w.Y.Dilation, w.X.Dilation)
}

func formatUnlessOne(name string, value int) string {
	if value == 1 {
		return ""
	}
	return fmt.Sprintf(" %s=%d", name, value)
}

// CountTaps returns the number of positions that the window reads in one channel.
func (w Window) CountTaps() int { return cmp.Or(w.Y.Size, 1) * cmp.Or(w.X.Size, 1) }

func (w Window) computeOutputShape(input Shape, channels int) Shape {
	w = w.Normalize()
	return Shape{(input.Height-w.Y.extent())/w.Y.Stride + 1, (input.Width-w.X.extent())/w.X.Stride + 1, channels}
}

// validate checks that input is valid and that w fits in it.
func (w Window) validate(input Shape) error {
	if err := input.validate(); err != nil {
		return err
	}
	w = w.Normalize()
	fits := func(a Axis, length int) bool {
		return min(a.Size, a.Stride, a.Dilation) > 0 && max(a.Stride, a.Dilation) <= MaxWidth && a.Size-1 <= (length-1)/a.Dilation
	}
	if !fits(w.Y, input.Height) || !fits(w.X, input.Width) {
		return fmt.Errorf("the window %v does not fit in an input of shape %v", w, input)
	}
	return nil
}

// ListIndexes returns the input index of each position's first value, and the offset
// from there of each value of a patch: channel by channel, and within that tap by tap.
// The window must fit in input.
func (w Window) ListIndexes(input Shape) (origins, offsets []int) {
	w = w.Normalize()
	output := w.computeOutputShape(input, 1)
	for i := range output.Size() {
		origins = append(origins, input.Index(i/output.Width*w.Y.Stride, i%output.Width*w.X.Stride, 0))
	}
	for channel := range input.Channels {
		for tap := range w.CountTaps() {
			offsets = append(offsets, input.Index(tap/w.X.Size*w.Y.Dilation, tap%w.X.Size*w.X.Dilation, channel))
		}
	}
	return origins, offsets
}
