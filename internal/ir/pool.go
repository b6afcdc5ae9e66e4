package ir

import (
	"cmp"
	"fmt"
	"slices"
)

// Pool sums inputs in a regular pattern, such as the 2×2 squares of an image. It has an output for
// each offset of Windows:
//
//	Σ_tap CenterAndClamp(x[window + tap], ZeroPoint, ClampBits)
type Pool struct {
	Windows, Taps LoopNest
	ZeroPoint     int32
	ClampBits     int

	windowOffsets, tapOffsets []int
}

// A LoopNest is a list of nested loops, innermost first.
type LoopNest []Loop

// A Loop counts from 0 to Count − 1.
type Loop struct{ Count, Stride int }

// Offsets returns the sum of each loop's counter times its stride, for every iteration in order.
func (nest LoopNest) Offsets() []int {
	offsets := []int{0}
	for _, loop := range nest {
		for i := range len(offsets) * (loop.Count - 1) {
			offsets = append(offsets, offsets[i]+loop.Stride)
		}
	}
	return offsets
}

// NewPool returns a pooling stage.
func NewPool(windows, taps LoopNest, zeroPoint int32, clampBits int) *Pool {
	return &Pool{windows, taps, zeroPoint, clampBits, windows.Offsets(), taps.Offsets()}
}

// Outputs implements [Stage].
func (p *Pool) Outputs() int { return len(p.windowOffsets) }

// Run implements [Stage].
func (p *Pool) Run(y, x []int32) {
	for i, window := range p.windowOffsets {
		y[i] = 0
		for _, tap := range p.tapOffsets {
			y[i] += CenterAndClamp(x[window+tap], p.ZeroPoint, p.ClampBits)
		}
	}
}

// ComputeBounds implements [Stage].
func (p *Pool) ComputeBounds(y, x Box) {
	for i, window := range p.windowOffsets {
		y.Lo[i], y.Hi[i] = 0, 0
		for _, tap := range p.tapOffsets {
			j := window + tap
			lower, upper := centerAndClampRange(x.Lo[j], x.Hi[j], p.ZeroPoint, p.ClampBits)
			y.Lo[i] += lower
			y.Hi[i] += upper
		}
	}
}

func (p *Pool) check(x Box) error {
	for _, loop := range slices.Concat(p.Windows, p.Taps) {
		if loop.Count < 1 {
			return fmt.Errorf("a loop has the Count %d, expected at least 1", loop.Count)
		}
	}
	if err := checkClamp(p.ZeroPoint, p.ClampBits); err != nil {
		return err
	}
	return cmp.Or(
		checkInput(slices.Min(p.windowOffsets)+slices.Min(p.tapOffsets), x),
		checkInput(slices.Max(p.windowOffsets)+slices.Max(p.tapOffsets), x),
		checkOverflow("the sum", int64(len(p.tapOffsets))<<p.ClampBits))
}
