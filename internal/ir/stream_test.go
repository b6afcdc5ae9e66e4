package ir_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/internal/testmodel"
)

// gatherTaps is the definition of the inputs of a step's stages at one position.
func gatherTaps(step ir.Step, frames [][]int32, position int) (inputs []int32) {
	taps := make([][]int32, len(frames[0])) // of each channel
	for tap := range step.Size {
		index := position*step.Stride + tap*step.Dilation - step.Before
		frame := frames[min(max(index, 0), len(frames)-1)]
		if step.Padding != nil && (index < 0 || index >= len(frames)) {
			frame = step.Padding
		}
		for c, v := range frame {
			taps[c] = append(taps[c], v)
		}
	}
	if len(step.Reductions) == 0 {
		return slices.Concat(taps...)
	}
	for _, r := range step.Reductions {
		for _, values := range taps {
			sum := int32(0)
			for _, v := range values {
				sum += v >> r.RightShift
			}
			inputs = append(inputs, [...]int32{ir.Sum: sum, ir.Min: slices.Min(values) >> r.RightShift, ir.Max: slices.Max(values) >> r.RightShift}[r.Kind])
		}
	}
	return inputs
}

// boundByFrames is the definition of a stream's bounds, and for a point of its outputs.
func boundByFrames(s *ir.Stream, x ir.Box) (y ir.Box) {
	for _, branch := range s.Branches {
		lower, upper := slices.Collect(slices.Chunk(x.Lo, s.Channels)), slices.Collect(slices.Chunk(x.Hi, s.Channels))
		for _, step := range branch {
			var nextLower, nextUpper [][]int32
			for position := range step.CountPositions(len(lower)) {
				frame := ir.PropagateBounds(ir.Box{Lo: gatherTaps(step, lower, position), Hi: gatherTaps(step, upper, position)}, step.Stages...)
				nextLower, nextUpper = append(nextLower, frame.Lo), append(nextUpper, frame.Hi)
			}
			lower, upper = nextLower, nextUpper
		}
		y.Lo, y.Hi = append(y.Lo, lower[0]...), append(y.Hi, upper[0]...)
	}
	return y
}

func TestStreamsMatchTheirDefinition(t *testing.T) {
	g, validCount := testmodel.StreamGenerator{Rand: rand.New(rand.NewPCG(1, 1))}, 0
	for trial := range 400 {
		s := &ir.Stream{Length: 1 + g.IntN(1<<g.IntN(8)), Channels: 1 + g.IntN(3)}
		for range 1 + g.IntN(2) {
			s.Branches = append(s.Branches, g.DrawBranch(s.Length, s.Channels))
		}
		program := &ir.Program{Inputs: s.Length * s.Channels, Stages: []ir.Stage{s}}
		if ir.Check(program) != nil {
			continue
		}
		validCount++
		x := ir.NewBox(program.Inputs)
		for j := range x.Lo {
			a, b := g.DrawValue(12), []int32{g.DrawValue(12), g.DrawValue(12), g.DrawValue(31), ir.Missing}[g.IntN(4)]
			x.Lo[j], x.Hi[j] = min(a, b), max(a, b)
		}
		actual, expected := ir.PropagateBounds(x, s), boundByFrames(s, x)
		if !slices.Equal(actual.Lo, expected.Lo) || !slices.Equal(actual.Hi, expected.Hi) {
			t.Fatalf("trial %d: bounds %v, expected %v", trial, actual, expected)
		}
		y, ranges := runStage(s, x.Lo), program.ComputeRanges()[0]
		if expected := boundByFrames(s, ir.Box{Lo: x.Lo, Hi: x.Lo}).Lo; !slices.Equal(y, expected) {
			t.Fatalf("trial %d: outputs %v, expected %v", trial, y, expected)
		}
		for k := range y {
			if actual.Lo[k] < ranges.Lo[k] || actual.Hi[k] > ranges.Hi[k] {
				t.Fatalf("trial %d: the bounds %v are outside the range %v", trial, actual, ranges)
			}
		}
	}
	if validCount < 300 {
		t.Errorf("only %d streams are valid", validCount)
	}
}

func TestLogarithmComputesItsDefinition(t *testing.T) {
	stage := &ir.Logarithm{UnitBits: []int{2, 2, 2, 2, 0, 29}, Octaves: 5, FractionBits: 4, KeepsInputs: true, CopyShift: 1}
	// 1 + |x|/unit is 1, 2.5, 7, beyond 2^5, 3 and 2.
	x, expected := []int32{0, 6, -24, 1 << 30, -2, 1 << 29}, []int32{0, 3, -12, 1 << 29, -1, 1 << 28, 0, 20, -44, 80, -24, 16}
	if y := runStage(stage, x); !slices.Equal(y, expected) {
		t.Errorf("outputs %v, expected %v", y, expected)
	}
}

func newTestStream() *ir.Stream {
	return &ir.Stream{Length: 4, Channels: 1, Branches: []ir.Branch{{
		{Size: 1, Stride: 1, Dilation: 1, Stages: []ir.Stage{
			&ir.Encode{Groups: []ir.Group{{ClampBits: 27}}},
			&ir.Logarithm{UnitBits: []int{3}, Octaves: 8, FractionBits: 8, KeepsInputs: true},
		}},
		{Size: 4, Stride: 1, Dilation: 1, Reductions: []ir.Reduction{{Kind: ir.Sum}}},
	}}}
}

func TestCheckRejectsCorruptStreams(t *testing.T) {
	for expected, corrupt := range map[string]func(s *ir.Stream, first, last *ir.Step){
		"takes 5 samples of 1 channels":     func(s *ir.Stream, _, _ *ir.Step) { s.Length = 5 },
		"no branches":                       func(s *ir.Stream, _, _ *ir.Step) { s.Branches = nil },
		"gives 2 frames":                    func(_ *ir.Stream, _, last *ir.Step) { last.Size = 3 },
		"does not fit in 0+4+0":             func(_ *ir.Stream, _, last *ir.Step) { last.Dilation = 2 },
		"Stride 0":                          func(_ *ir.Stream, first, _ *ir.Step) { first.Stride = 0 },
		"Padding has 1 values":              func(_ *ir.Stream, _, last *ir.Step) { last.Padding = []int32{0} },
		"the magnitude of a sum is 5368709": func(_ *ir.Stream, _, last *ir.Step) { last.Padding = []int32{0, 1<<27 + 1} },
		"Kind is 3":                         func(_ *ir.Stream, _, last *ir.Step) { last.Reductions[0].Kind = 3 },
		"cannot contain a *ir.Stream":       func(_ *ir.Stream, first, _ *ir.Step) { first.Stages[1] = newTestStream() },
		"only Scaled and Ramps":             func(_ *ir.Stream, first, _ *ir.Step) { first.Stages[0].(*ir.Encode).Groups[0].Kind = ir.IsMissing },
		"the input's magnitude":             func(_ *ir.Stream, first, _ *ir.Step) { first.Stages = first.Stages[1:] },
		"UnitBits is -1":                    func(_ *ir.Stream, first, _ *ir.Step) { first.Stages[1].(*ir.Logarithm).UnitBits[0] = -1 },
		"FractionBits is 26":                func(_ *ir.Stream, first, _ *ir.Step) { first.Stages[1].(*ir.Logarithm).FractionBits = 26 },
	} {
		s := newTestStream()
		corrupt(s, &s.Branches[0][0], &s.Branches[0][1])
		if err := ir.Check(&ir.Program{Inputs: 4, Stages: []ir.Stage{s}}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v, expected %q", err, expected)
		}
	}
}

func TestRunningAStreamKeepsItEqual(t *testing.T) {
	a, b := &ir.Program{Inputs: 4, Stages: []ir.Stage{newTestStream()}}, &ir.Program{Inputs: 4, Stages: []ir.Stage{newTestStream()}}
	out := make([]int32, 2)
	if a.Run(out, []int32{8, ir.Missing, math.MaxInt32, -24}); !slices.Equal(out, []int32{1<<27 - 16, 7 << 8}) || !a.Equal(b) {
		t.Errorf("outputs %v, and Equal is %v", out, a.Equal(b))
	}
	if b.Stages[0].(*ir.Stream).Branches[0][1].Reductions[0].RightShift = 1; a.Equal(b) {
		t.Error("programs with different shifts are equal")
	}
}
