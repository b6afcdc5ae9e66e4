package main

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/export"
)

//go:embed top.v
var wrapper []byte

// A measurement describes a routed design, with its wrapper.
type measurement struct {
	lutCount, cellCount, availableCellCount int
	mhz                                     float64
	latency                                 int // in cycles
}

// measurePipeline exports m to directory, and there synthesizes, places and routes it.
func measurePipeline(ctx context.Context, m *mmp.Model, directory string, s settings) (measurement, error) {
	result, err := export.Generate(m, "verilog", export.Options{Pipeline: true})
	if err != nil {
		return measurement{}, err
	}
	if err := os.MkdirAll(directory, 0o755); err != nil {
		return measurement{}, err
	}
	for _, file := range append(result.Files, export.File{Name: "top.v", Text: wrapper}) {
		if err := os.WriteFile(filepath.Join(directory, file.Name), file.Text, 0o644); err != nil {
			return measurement{}, err
		}
	}

	defines := ""
	if len(m.Target.Classes) > 0 {
		defines = "-DHAS_CLASS"
	}
	script := fmt.Sprintf("read_verilog -defer %s top.v model.v; hierarchy -top top -chparam INPUTS %d -chparam OUTPUTS %d -chparam INPUT_BITS %d; "+
		"synth_ice40 -json top.json; tee -o cells.json stat -json", defines, len(m.Schema.Fields), m.Network.Outputs(), s.InputBits)
	var synthesis struct {
		Design struct {
			CellCounts map[string]int `json:"num_cells_by_type"`
		}
	}
	if err := runTool(ctx, directory, "cells.json", &synthesis, "yosys", "-q", "-l", "yosys.log", "-p", script); err != nil {
		return measurement{}, err
	}
	var layout struct {
		Fmax        map[string]struct{ Achieved float64 }
		Utilization map[string]struct{ Used, Available int }
	}
	if err := runTool(ctx, directory, "layout.json", &layout, "nextpnr-ice40", "-q", "-l", "nextpnr.log", "--hx8k", "--package", "ct256", "--json", "top.json",
		"--asc", "top.asc", "--report", "layout.json", "--timing-allow-fail", "--freq", fmt.Sprint(s.MHz), "--seed", fmt.Sprint(s.Seed)); err != nil {
		return measurement{}, err
	}

	cells := layout.Utilization["ICESTORM_LC"]
	r := measurement{lutCount: synthesis.Design.CellCounts["SB_LUT4"], cellCount: cells.Used, availableCellCount: cells.Available, latency: result.Latency}
	for _, clock := range layout.Fmax { // there is one
		r.mhz = clock.Achieved
	}
	return r, nil
}

// runTool runs a tool in directory, and decodes the JSON file reportName that it writes there.
func runTool(ctx context.Context, directory, reportName string, report any, tool string, arguments ...string) error {
	cmd := exec.CommandContext(ctx, tool, arguments...)
	cmd.Dir = directory
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", tool, cmp.Or(context.Cause(ctx), err), output)
	}
	text, err := os.ReadFile(filepath.Join(directory, reportName))
	if err != nil {
		return err
	}
	return json.Unmarshal(text, report)
}
