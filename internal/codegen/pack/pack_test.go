package pack

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/mmp/mmp/internal/ir"
)

// newLinear returns a 32×32 stage with a random term of the given levels wherever hasTerm is true.
func newLinear(levels int, hasTerm func(output, input int) bool) *ir.Linear {
	random, rows := rand.New(rand.NewPCG(1, 1)), make([][]ir.Term, 32)
	for i := range rows {
		for j := range 32 {
			if hasTerm(i, j) {
				rows[i] = append(rows[i], ir.Term{Input: int32(j), Shift: int16(2 - random.IntN(levels)), IsNegative: random.IntN(2) == 0})
			}
		}
	}
	return ir.NewLinear(32, rows, 0)
}

func decodeMatrix(m *Matrix) [][]ir.Term {
	rows := make([][]ir.Term, 32)
	for _, b := range m.Blocks {
		for index, code := range b.Codes {
			if rightShift, output := int(code&^m.Code.SignBit()), b.FirstOutput+index%b.Outputs; rightShift < m.Code.Levels() {
				rows[output] = append(rows[output], ir.Term{Input: int32(b.FirstInput + index/b.Outputs), Shift: int16(b.Shift - rightShift), IsNegative: code >= m.Code.SignBit()})
			}
		}
	}
	return rows
}

func TestMatricesAreSmallAndLossless(t *testing.T) {
	for name, c := range map[string]struct {
		stage             *ir.Linear
		blockCount, bytes int
	}{
		"binary":         {newLinear(1, func(i, j int) bool { return true }), 1, 128},
		"ternary":        {newLinear(1, func(i, j int) bool { return i != j }), 1, 256},
		"seven levels":   {newLinear(7, func(i, j int) bool { return i != j }), 1, 512},
		"block-diagonal": {newLinear(8, func(i, j int) bool { return i/8 == j/8 }), 4, 128},
		"diagonal":       {newLinear(1, func(i, j int) bool { return i == j }), 32, 4},
	} {
		p := New(&ir.Program{Inputs: 32, Stages: []ir.Stage{c.stage}})
		words, matrix := p.EncodeConstants(), p.Stages[0].Matrix
		if len(matrix.Blocks) != c.blockCount || p.Bytes() != c.bytes || 4*len(words) != c.bytes {
			t.Errorf("%s: %d blocks, %d bytes and %d words, expected %d blocks and %d bytes", name, len(matrix.Blocks), p.Bytes(), len(words), c.blockCount, c.bytes)
		}
		if rows := decodeMatrix(matrix); !reflect.DeepEqual(rows, c.stage.Rows) {
			t.Errorf("%s: decoded %v, expected %v", name, rows, c.stage.Rows)
		}
	}
}

func newBias(weights ...int32) *ir.Reduce {
	stage := &ir.Reduce{}
	for i, weight := range weights {
		stage.Rows = append(stage.Rows, ir.Row{Entries: []ir.Entry{{Input: int32(i), Weight: weight}}})
	}
	return stage
}

func TestFieldsUseTheirRangeAndStep(t *testing.T) {
	p := New(&ir.Program{Inputs: 4, Stages: []ir.Stage{newBias(-13, 43, 3, -5)}})
	if format, expected := p.Stages[0].Layout.Formats[FieldFirstWeight], (Format{Count: 4, Bits: 3, Shift: 3, Base: -13}); format != expected {
		t.Errorf("format %+v, expected %+v", format, expected)
	}
	if words := p.EncodeConstants(); !slices.Equal(words, []uint32{0o1270}) {
		t.Errorf("words %o, expected the digits 0, 7, 2 and 1 from the right", words)
	}
}

func TestScratchRangesDoNotOverlap(t *testing.T) {
	program := &ir.Program{Inputs: 9}
	for _, width := range []int{9, 5, 4, 2, 1} {
		program.Stages = append(program.Stages, newBias(make([]int32, width)...))
	}
	p := New(program)
	var offsets []int
	for _, stage := range p.Stages[:4] {
		offsets = append(offsets, stage.ScratchOffset)
	}
	if expected := []int{0, 9, 0, 12}; !slices.Equal(offsets, expected) || p.RAM() != 4*14 {
		t.Errorf("offsets %v in %d bytes, expected %v in 56", offsets, p.RAM(), expected)
	}
}

func TestADepthwiseKernelStoresOnlyItsCodes(t *testing.T) {
	const channels, tapCount = 16, 7
	random, rows := rand.New(rand.NewPCG(1, 1)), make([][]ir.Term, channels)
	for j := range int32(channels * tapCount) {
		if level := random.IntN(8); level < 7 {
			rows[j/tapCount] = append(rows[j/tapCount], ir.Term{Input: j, Shift: int16(level), IsNegative: j%3 == 0})
		}
	}
	step := ir.Step{Before: 3, After: 3, Padding: make([]int32, channels), Size: tapCount, Stride: 1, Dilation: 1, Stages: []ir.Stage{ir.NewLinear(channels*tapCount, rows, 0)}}
	p := New(&ir.Program{Inputs: channels, Stages: []ir.Stage{&ir.Stream{Length: 1, Channels: channels, Branches: []ir.Branch{{step}}}}})
	if words, expected := p.EncodeConstants(), channels*tapCount/2; p.Bytes() != expected || 4*len(words) != expected {
		t.Errorf("%d bytes and %d words, expected %d bytes", p.Bytes(), len(words), expected)
	}
	if decoded := decodeMatrix(p.Stages[0].Branches[0][0].Stages[0].Matrix); !reflect.DeepEqual(decoded[:channels], rows) {
		t.Errorf("decoded %v, expected %v", decoded, rows)
	}
}
