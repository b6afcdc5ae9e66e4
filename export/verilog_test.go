package export_test

import (
	"fmt"
	"testing"
)

// formatSimulation returns the command that runs check.v, which also checks the cycles.
func formatSimulation(file string, lanes, stall int) string {
	return fmt.Sprintf("iverilog -g2005 -Wall -Pcheck.LANES=%d -Pcheck.STALL=%d check.v %s && vvp a.out", lanes, stall, file)
}

func TestVerilog(t *testing.T) {
	forEachModel(t, []string{"iverilog", "verilator"}, func(fx *fixture) {
		fx.assertOutput(formatSimulation("model.v", 4, 0), fx.expected)
		fx.assertOutput("verilator --lint-only -Wall model.v", "")
	})
}

func TestVerilogLanesAndStalls(t *testing.T) {
	fx := newFamilyFixture(t, "merged", "iverilog", "verilator")
	for _, lanes := range []int{1, 2, 8, 16} {
		fx.assertOutput(formatSimulation("model.v", lanes, 0), fx.expected)
		fx.assertOutput(fmt.Sprintf("verilator --lint-only -Wall -GLANES=%d model.v", lanes), "")
	}
	fx.assertOutput(formatSimulation("model.v", 16, 1), fx.expected)
	if _, err := fx.tryCommand(formatSimulation("model.v", 3, 0)); err == nil {
		t.Error("3 lanes were accepted")
	}
}

// TestVerilogSynthesizes simulates the netlist that yosys makes of the module.
func TestVerilogSynthesizes(t *testing.T) {
	fx := newFamilyFixture(t, "regression", "yosys", "iverilog")
	fx.assertOutput(`yosys -q -p 'read_verilog model.v; hierarchy -check -top model; proc; opt;
		select -assert-none t:$mul t:$div t:$mod t:$pow t:$dlatch; memory -nomap; opt; check -assert; write_verilog netlist.v'`, "")
	fx.assertOutput("iverilog check.v netlist.v 2>/dev/null && vvp a.out", fx.expected)
}
