package export_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/codegen"
	"github.com/mmp/mmp/internal/codegen/pipeline"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/nn"
)

// TestPipelineOnSmallPrograms uses random programs whose values have only a few bits. Their rows
// reach what those of a lowered network rarely do: ties, thresholds, constant values, and rounding.
func TestPipelineOnSmallPrograms(t *testing.T) {
	requireTools(t, "iverilog", "verilator")
	for seed := range 60 * *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			output, err := pipeline.Generate(programGenerator{rand.New(rand.NewPCG(seed, 1))}.drawModule(t))
			fx := &fixture{T: t, directory: t.TempDir()}
			fx.writeFiles(nil, err)
			for _, file := range output.Files {
				fx.writeFile(file.Name, string(file.Text))
			}
			fx.runCommand(simulatePipeline)
			if seed%6 == 0 {
				fx.assertOutput(lintPipeline, "")
			}
		})
	}
}

const (
	smallInputCount = 4
	largeZeroPoint  = 1 << 30
)

// A programGenerator draws programs with small constants.
type programGenerator struct{ *rand.Rand }

// drawSigned returns an integer from −limit to limit.
func (g programGenerator) drawSigned(limit int) int { return g.IntN(2*limit+1) - limit }

// drawModule returns a classifier with a random program, and a self-test.
func (g programGenerator) drawModule(t *testing.T) *codegen.Module {
	module := &codegen.Module{Name: "model", Schema: &data.Schema{}}
	for j := range smallInputCount {
		module.Schema.Fields = append(module.Schema.Fields, data.Field{Name: fmt.Sprint("x", j), IsInteger: true, Max: 1})
	}
	var err error
	if module.Program, err = fixed.Lower(&nn.Network{Operators: []nn.Operator{nn.NewBias(make([]float32, smallInputCount))}}, module.Schema); err != nil {
		t.Fatal(err)
	}
	program := ir.Unwrap(module.Program)
	for program.Stages = g.drawStages(); ir.Check(program) != nil; {
		program.Stages = g.drawStages()
	}
	module.Program.Exponents = make([]int, program.Outputs())
	module.Target.Classes = make([]string, max(program.Outputs(), 2))

	extremes := []float64{math.NaN(), math.MaxInt32, -math.MaxInt32, largeZeroPoint, largeZeroPoint + 1}
	for range 150 {
		row := make([]float64, smallInputCount)
		for j := range row {
			if row[j] = float64(g.drawSigned(4 << g.IntN(5))); g.IntN(10) == 0 {
				row[j] = extremes[g.IntN(len(extremes))]
			}
		}
		module.CheckRows = append(module.CheckRows, row)
	}
	return module
}

func (g programGenerator) drawStages() []ir.Stage {
	stages := []ir.Stage{g.drawEncode(smallInputCount)}
	if g.IntN(5) == 0 {
		stages[0] = ir.NewPool(ir.LoopNest{{Count: 2, Stride: 1}}, ir.LoopNest{{Count: 3, Stride: 1}}, int32(g.drawSigned(9)), g.IntN(6))
	}
	for range g.IntN(5) {
		switch inputCount := stages[len(stages)-1].Outputs(); g.IntN(5) {
		case 0:
			stages = append(stages, g.drawEncode(inputCount))
		case 1, 2:
			stages = append(stages, g.drawLinear(inputCount))
		case 3:
			stages = append(stages, g.drawReduce(inputCount))
		default:
			reduce := g.drawReduce(inputCount)
			stages = append(stages, reduce, g.drawRequantization(reduce.Outputs()))
		}
	}
	return stages
}

func (g programGenerator) drawEncode(inputCount int) *ir.Encode {
	stage := &ir.Encode{}
	for range 2 + g.IntN(5) {
		group := ir.Group{Input: g.IntN(inputCount), ZeroPoint: int32(g.drawSigned(9)), ClampBits: g.IntN(7), One: int32(g.IntN(13))}
		switch g.IntN(8) {
		case 0:
			group.Kind = ir.IsMissing
		case 1:
			group.Kind, group.ZeroPoint, group.Codes = ir.OneHot, int32(g.IntN(3)), []int32{0, 2, 3}
		case 2, 3, 4:
			group.Kind, group.Shift = ir.Scaled, g.drawSigned(2)
		default:
			group.Kind, group.Shift, group.Start = ir.Ramps, g.IntN(3), int32(g.drawSigned(15)-10)
			for range 1 + g.IntN(3) {
				group.Ramps = append(group.Ramps, ir.Ramp{Shift: g.drawSigned(2), Height: int32(g.IntN(18))})
			}
			if g.IntN(4) == 0 { // without its clamp, the input would overflow 64 bits
				group.ZeroPoint, group.Shift, group.Ramps[0].Shift = largeZeroPoint, 20, 20
			}
		}
		stage.Groups = append(stage.Groups, group)
	}
	return stage
}

func (g programGenerator) drawRequantization(inputCount int) *ir.Encode {
	stage := &ir.Encode{}
	for j := range inputCount {
		stage.Groups = append(stage.Groups, ir.Group{
			Kind: ir.Ramps, Input: j, ZeroPoint: int32(g.drawSigned(3)), ClampBits: 3 + g.IntN(6), Start: int32(g.drawSigned(15) - 10),
			Ramps: []ir.Ramp{{Shift: -g.IntN(3), Height: int32(6 + g.IntN(11))}},
		})
	}
	return stage
}

func (g programGenerator) drawLinear(inputCount int) *ir.Linear {
	rows, minShift := make([][]ir.Term, 1+g.IntN(7)), -g.IntN(3)
	for i := range rows {
		for j := range inputCount {
			if g.IntN(4) > 0 {
				rows[i] = append(rows[i], ir.Term{Input: int32(j), Shift: int16(minShift + g.IntN(3)), IsNegative: g.IntN(2) == 0})
			}
		}
	}
	return ir.NewLinear(inputCount, rows, int32(g.IntN(2)*g.IntN(60)))
}

func (g programGenerator) drawReduce(inputCount int) *ir.Reduce {
	stage := &ir.Reduce{IsMin: g.IntN(2) == 0, RightShift: g.IntN(2) * g.IntN(3), Rows: make([]ir.Row, 1+g.IntN(6))}
	for i := range stage.Rows {
		row := &stage.Rows[i]
		for range g.IntN(3) + g.IntN(4) {
			row.Entries = append(row.Entries, ir.Entry{Input: int32(g.IntN(inputCount)), Weight: int32(g.drawSigned(9))})
		}
		row.HasConstant, row.Constant = len(row.Entries) == 0 || g.IntN(3) == 0, int32(g.drawSigned(9))
	}
	return stage
}
