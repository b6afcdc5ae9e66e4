package export_test

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/export"
	"github.com/mmp/mmp/internal/testmodel"
)

const (
	simulatePipeline = "iverilog -g2005 -Wall check.v model.v && vvp a.out"
	lintPipeline     = "verilator --lint-only -Wall model.v"
)

// wrapWithClasses returns s with a class for each output, or with two for a single output.
func wrapWithClasses(s *testmodel.Model) *mmp.Model {
	m := wrapModel(s)
	m.Target.Name = "class"
	for k := range max(s.Outputs(), 2) {
		m.Target.Classes = append(m.Target.Classes, fmt.Sprint(k))
	}
	return m
}

// writePipeline exports m as a pipeline, with a self-test of rows.
func (fx *fixture) writePipeline(m *mmp.Model, name string, rows [][]float64) {
	fx.Helper()
	result, err := export.Generate(m, "verilog", export.Options{Name: name, Check: rows, Pipeline: true})
	fx.writeFiles(result.Files, err)
	if statement := fmt.Sprintf("LATENCY = %d;", result.Latency); !strings.Contains(fx.readFile("check.v"), statement) {
		fx.Errorf("check.v does not have %s", statement)
	}
}

func newPipelineFixture(t *testing.T, s *testmodel.Model) *fixture {
	m := wrapWithClasses(s)
	fx, rows := newEmptyFixture(t, m, s)
	fx.writePipeline(m, "", rows)
	return fx
}

func TestPipeline(t *testing.T) {
	requireTools(t, "iverilog", "verilator")
	for i, family := range testmodel.ListVariants() {
		for seed := range *seeds {
			t.Run(fmt.Sprint(family.Name, "/", seed), func(t *testing.T) {
				t.Parallel()
				fx := newPipelineFixture(t, family.New(seed))
				fx.assertOutput(simulatePipeline, fx.expected)
				if i%4 == 0 { // the linter is slow, and this still rotates over the activation widths
					fx.assertOutput(lintPipeline, "")
				}
			})
		}
	}
}

// TestPipelineSynthesizes simulates the netlist that Yosys makes of a regression, which has no class.
func TestPipelineSynthesizes(t *testing.T) {
	requireTools(t, "yosys", "iverilog", "verilator")
	s := testmodel.GetFamily("regression").WithActivationBits(8).New(1)
	fx, rows := newEmptyFixture(t, wrapModel(s), s)
	fx.writePipeline(wrapModel(s), "", rows)
	if strings.Contains(fx.readFile("model.v"), "out_class") {
		t.Error("a regression has the port out_class")
	}
	fx.assertOutput(lintPipeline, "")
	// A $macc cell is a multiplier, or adders that were merged into a larger carry-save tree.
	fx.assertOutput(`yosys -q -p 'read_verilog model.v; hierarchy -check -top model; proc; opt; wreduce; opt_clean; write_verilog netlist.v;
		alumacc; select -assert-none t:$mul t:$macc t:$div t:$mod t:$pow t:$dlatch; check -assert'`, "")
	fx.assertOutput("iverilog check.v netlist.v 2>/dev/null && vvp a.out", fx.expected)
}

func TestPipelineWordWidths(t *testing.T) {
	requireTools(t, "iverilog", "verilator")
	s := testmodel.GetFamily("pooled").WithActivationBits(8).New(0) // its inputs are unscaled integers
	m := wrapWithClasses(s)
	fx, _ := newEmptyFixture(t, m, s)
	rows := s.Rows(4)
	copy(rows[0], []float64{255, -255, math.NaN(), -1, 0})
	fx.writePipeline(m, "", rows)
	expected := fx.runCommand(simulatePipeline)

	scoreBits, _ := strconv.Atoi(regexp.MustCompile(`Every output fits in (\d+) bits`).FindStringSubmatch(fx.readFile("model.v"))[1])
	formatSimulation := func(inputBits, outputBits int) string {
		return fmt.Sprintf("iverilog -g2005 -Wall -Pcheck.INPUT_BITS=%d -Pcheck.OUTPUT_BITS=%d check.v model.v && vvp a.out", inputBits, outputBits)
	}
	fx.assertOutput(formatSimulation(9, scoreBits), expected)
	fx.assertOutput(fmt.Sprintf("%s -GINPUT_BITS=9 -GOUTPUT_BITS=%d", lintPipeline, scoreBits), "")
	fx.assertFailure(formatSimulation(8, 32), "in[0] is 255, which does not fit in INPUT_BITS = 8")
	fx.assertFailure(formatSimulation(33, 32), "INPUT_BITS_must_be_from_2_to_32")
	fx.assertFailure(formatSimulation(32, scoreBits-1), fmt.Sprintf("OUTPUT_BITS_must_be_from_%d_to_32", scoreBits))
}

func TestPipelineSelfTestCanFail(t *testing.T) {
	requireTools(t, "iverilog")
	fx := newPipelineFixture(t, testmodel.GetFamily("relu").WithActivationBits(8).New(1))
	original := fx.readFile("model.v")
	for _, defect := range []struct{ old, new, message string }{
		{"= score[SCORE_BITS-2:0];", "= score[SCORE_BITS-2:0] ^ 1;", "but should be"},
		{"assign out_class = ", "assign out_class = ~", "the class is"},
		{"out_valid = is_valid[LATENCY]", "out_valid = is_valid[LATENCY-1]", "with a latency of"},
		{"in_ready = advance && !rst", "in_ready = !rst", "but should be"},
		{"advance = out_ready || !out_valid", "advance = 1", "out_valid fell during a stall"},
		{"posedge clk) if (advance) begin", "posedge clk) begin", "but should be"},
		{"if (rst) is_valid_r <= 0;", "if (rst && ^is_valid_r === 1'bx) is_valid_r <= 0;", "no row in the pipeline"},
	} {
		fx.writeFile("model.v", strings.Replace(original, defect.old, defect.new, 1))
		fx.assertFailure(simulatePipeline, defect.message)
	}
}

func TestSpecialNamesInPipeline(t *testing.T) {
	requireTools(t, "iverilog", "verilator", "yosys")
	m, s := newSpecialNamesModel()
	fx, rows := newEmptyFixture(t, m, s)
	fx.writePipeline(m, "module", rows)
	fx.assertOutput("iverilog -g2005 -Wall check.v module.v && vvp a.out", fx.expected)
	fx.assertOutput("verilator --lint-only -Wall module.v && yosys -q -p 'read_verilog -defer module.v'", "")
}

func TestInvalidPipelinesAreRejected(t *testing.T) {
	options := export.Options{Pipeline: true}
	if _, err := export.Generate(wrapModel(testmodel.GetFamily("relu").New(1)), "c", options); err == nil || !strings.Contains(err.Error(), "Options.Pipeline") {
		t.Errorf("a pipeline in C gave %v", err)
	}
	message := regexp.MustCompile(`has \d{6} operations .* at most 20000; set FitOptions.MaxBytes`)
	if _, err := export.Generate(wrapModel(testmodel.Large.New(0)), "verilog", options); err == nil || !message.MatchString(err.Error()) {
		t.Errorf("a large model gave %v", err)
	}
}
