package testmodel

import (
	"math/rand/v2"

	"github.com/mmp/mmp/internal/ir"
)

// A StreamGenerator draws streams of every geometry. Not all of them pass the checker.
type StreamGenerator struct{ *rand.Rand }

// DrawValue returns an integer whose magnitude has at most the given bits.
func (g StreamGenerator) DrawValue(bits int) int32 {
	return int32(g.Uint32()) >> (31 - g.IntN(bits+1))
}

func (g StreamGenerator) drawEncode(inputs int) *ir.Encode {
	stage := &ir.Encode{Groups: make([]ir.Group, 1+g.IntN(3))}
	for i := range stage.Groups {
		group := ir.Group{Input: g.IntN(inputs), ZeroPoint: g.DrawValue(12) * g.Int32N(2), ClampBits: 6 + g.IntN(10), Shift: g.IntN(5) - 2}
		if g.IntN(2) == 0 {
			group.Kind, group.Shift, group.Start = ir.Ramps, max(group.Shift, 0), g.DrawValue(10)
			for range 1 + g.IntN(2) {
				group.Ramps = append(group.Ramps, ir.Ramp{Shift: []int{-3, 0, 2, 5, 31}[g.IntN(5)], Height: g.Int32N(1 << 12)})
			}
		}
		stage.Groups[i] = group
	}
	return stage
}

func (g StreamGenerator) drawStage(inputs int) ir.Stage {
	outputs := 1 + g.IntN(3)
	switch g.IntN(4) {
	case 0:
		rows := make([][]ir.Term, outputs)
		for i := range rows {
			for j := range int32(inputs) {
				if i == 0 || g.IntN(3) > 0 {
					rows[i] = append(rows[i], ir.Term{Input: j, Shift: int16(g.IntN(5) - 3), IsNegative: g.IntN(2) == 0})
				}
			}
		}
		return ir.NewLinear(inputs, rows, g.Int32N(2)<<12)
	case 1:
		stage := &ir.Reduce{IsMin: g.IntN(2) == 0, RightShift: g.IntN(2), Rows: make([]ir.Row, outputs)}
		for i := range stage.Rows {
			row := ir.Row{Constant: g.DrawValue(8)}
			for range g.IntN(4) {
				row.Entries = append(row.Entries, ir.Entry{Input: int32(g.IntN(inputs)), Weight: g.DrawValue(8)})
			}
			row.HasConstant = len(row.Entries) == 0 || g.IntN(3) == 0
			stage.Rows[i] = row
		}
		return stage
	case 2:
		stage := &ir.Logarithm{Octaves: 1 + g.IntN(16), FractionBits: g.IntN(14), KeepsInputs: g.IntN(2) == 0, CopyShift: g.IntN(3)}
		for range inputs {
			stage.UnitBits = append(stage.UnitBits, g.IntN(8))
		}
		return stage
	}
	return g.drawEncode(inputs)
}

// DrawBranch returns a branch for length samples of the given channels.
func (g StreamGenerator) DrawBranch(length, channels int) (branch ir.Branch) {
	for len(branch) == 0 || length > 1 {
		step := ir.Step{Before: g.IntN(2) * g.IntN(6), After: g.IntN(2) * g.IntN(6), Stride: 1 + g.IntN(2)*g.IntN(5), Dilation: 1 + g.IntN(2)*g.IntN(4)}
		if step.Size = (step.Before+length+step.After-1)/step.Dilation + 1; len(branch) < 3 {
			step.Size = 1 + g.IntN(min(step.Size, 5))
		}
		for c, hasPadding := 0, g.IntN(2) == 0; hasPadding && c < channels; c++ {
			step.Padding = append(step.Padding, g.DrawValue(10))
		}
		for range g.IntN(2) * g.IntN(4) * min(len(branch), 1) {
			step.Reductions = append(step.Reductions, ir.Reduction{Kind: ir.ReductionKind(g.IntN(3)), RightShift: g.IntN(3)})
		}
		if len(branch) == 0 {
			step.Stages = append(step.Stages, g.drawEncode(step.CountOutputs(channels)))
		}
		for range g.IntN(3) {
			step.Stages = append(step.Stages, g.drawStage(step.CountOutputs(channels)))
		}
		branch, length, channels = append(branch, step), step.CountPositions(length), step.CountOutputs(channels)
	}
	return branch
}

// DrawProgram returns a valid program whose stream has branchCount branches. If that is even, it has one more stage.
func (g StreamGenerator) DrawProgram(length, channels, branchCount int) *ir.Program {
	stream := &ir.Stream{Length: length, Channels: channels}
	for len(stream.Branches) < branchCount {
		trial := &ir.Stream{Length: length, Channels: channels, Branches: []ir.Branch{g.DrawBranch(length, channels)}}
		if ir.Check(&ir.Program{Inputs: length * channels, Stages: []ir.Stage{trial}}) == nil {
			stream.Branches = append(stream.Branches, trial.Branches[0])
		}
	}
	program := &ir.Program{Inputs: length * channels, Stages: []ir.Stage{stream}}
	if branchCount%2 == 0 {
		head := &ir.Encode{}
		for j := range stream.Outputs() {
			head.Groups = append(head.Groups, ir.Group{Input: j, ZeroPoint: int32(j), ClampBits: ir.MaxMagnitudeBits})
		}
		program.Stages = append(program.Stages, head)
	}
	return program
}

// DrawRows returns inputs for a program of [StreamGenerator.DrawProgram], a few of which are extreme.
func (g StreamGenerator) DrawRows(rowCount, inputCount int) [][]int32 {
	rows := make([][]int32, rowCount)
	for i := range rows {
		for range inputCount {
			rows[i] = append(rows[i], []int32{g.DrawValue(31), ir.Missing, g.DrawValue(12)}[min(g.IntN(16), 2)])
		}
	}
	return rows
}
