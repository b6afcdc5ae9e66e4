package nn

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// A Segment is a clamped linear function of one input:
//
//	min(max(Scale·x[Input] + Shift, Lo), Hi)
//
// Scale is a power of two where the network must not multiply. Lo may be −∞
// and Hi +∞. The segments of one column increase from 0, each over its own interval
// of the column, so a weighted sum of them is a piecewise-linear function.
type Segment struct {
	Input                int
	Scale, Shift, Lo, Hi float32
}

// Unclamped returns the segment Scale·x[input].
func Unclamped(input int, scale float32) Segment {
	return Segment{Input: input, Scale: scale, Lo: MaxPlus.Zero(), Hi: MinPlus.Zero()}
}

// IsUnclamped reports whether both bounds are infinite.
func (s *Segment) IsUnclamped() bool { return s.Lo == MaxPlus.Zero() && s.Hi == MinPlus.Zero() }

// Evaluate returns the value of s at x. In float32 it rounds as a network does.
func (s *Segment) Evaluate[T float32 | float64](x T) T {
	// Branches are faster than min and max here, since most values are not clamped.
	y := T(T(s.Scale)*x) + T(s.Shift)
	if y < T(s.Lo) {
		y = T(s.Lo)
	}
	if y > T(s.Hi) {
		y = T(s.Hi)
	}
	return y
}

// Segments is the operator whose outputs are segments of its inputs.
type Segments struct {
	Inputs  int
	Outputs []Segment
	Calibration
}

// NewSegments returns the operator that computes outputs, which it wraps.
func NewSegments(inputs int, outputs []Segment) *Segments {
	return &Segments{Inputs: inputs, Outputs: outputs}
}

// Clamp returns the operator that limits each of width inputs to the range from lo to hi.
func Clamp(width int, lo, hi float32) *Segments {
	s := NewSegments(width, make([]Segment, width))
	for j := range s.Outputs {
		s.Outputs[j] = Segment{Input: j, Scale: 1, Lo: lo, Hi: hi}
	}
	return s
}

// IdentitySegments returns the Segments operator that changes nothing.
func IdentitySegments(width int) *Segments { return Clamp(width, MaxPlus.Zero(), MinPlus.Zero()) }

// Flatten returns three sparse layers: a linear one that scales, a max-plus one
// and a min-plus one. The last output of the first two is the constant 0, to which
// the next layer adds Lo or Hi.
func (s *Segments) Flatten() []*Layer {
	var scale, lower, upper [][]Entry
	scaledIndex := map[Entry]int{}
	for _, segment := range s.Outputs {
		entry := Entry{segment.Input, segment.Scale}
		if _, ok := scaledIndex[entry]; !ok {
			scaledIndex[entry], scale = len(scale), append(scale, []Entry{entry})
		}
	}
	zero := len(scale)
	for i, segment := range s.Outputs {
		lower = append(lower, []Entry{{scaledIndex[Entry{segment.Input, segment.Scale}], segment.Shift}, {zero, segment.Lo}})
		upper = append(upper, []Entry{{i, 0}, {len(s.Outputs), segment.Hi}})
	}
	last := Sparse(MinPlus, len(s.Outputs)+1, upper).ToSparse()
	last.Calibration = s.Calibration
	return []*Layer{
		Sparse(Linear, s.Inputs, append(scale, nil)),
		Sparse(MaxPlus, zero+1, append(lower, []Entry{{zero, 0}})).ToSparse(),
		last,
	}
}

// InputShape implements [Operator].
func (s *Segments) InputShape() Shape { return Vector(s.Inputs) }

// OutputShape implements [Operator].
func (s *Segments) OutputShape() Shape { return Vector(len(s.Outputs)) }

// Apply implements [Operator].
func (s *Segments) Apply(x []float32) []float32 {
	checkWidth(x, s)
	y := make([]float32, len(s.Outputs))
	for i := range y {
		y[i] = s.Outputs[i].Evaluate(x[s.Outputs[i].Input])
	}
	return y
}

// Validate implements [Operator].
func (s *Segments) Validate() error {
	for i, segment := range s.Outputs {
		isValid := isFinite(segment.Scale) && segment.Scale != 0 && isFinite(segment.Shift) && segment.Lo < MinPlus.Zero() && segment.Hi > MaxPlus.Zero()
		if !isValid || segment.Input < 0 || segment.Input >= s.Inputs {
			return fmt.Errorf("segment %d needs an Input below %d, a finite nonzero Scale, a finite Shift, Lo < +Inf and Hi > -Inf, got %+v", i, s.Inputs, segment)
		}
	}
	return cmp.Or(s.InputShape().validate(), s.OutputShape().validate())
}

// Clone implements [Operator].
func (s *Segments) Clone() Operator {
	return &Segments{s.Inputs, slices.Clone(s.Outputs), s.Calibration}
}

func (s *Segments) String() string { return "segments" }

func isFinite(x float32) bool { return max(x, -x) <= math.MaxFloat32 }
