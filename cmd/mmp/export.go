package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/export"
	"github.com/mmp/mmp/internal/codegen"
	"github.com/mmp/mmp/onnx"
)

type exportCmd struct {
	Model    string `arg:"" help:"The model file."`
	To       string `required:"" enum:"${exportFormats}" placeholder:"FORMAT" help:"The output format: ${enum}."`
	Output   string `required:"" short:"o" placeholder:"PATH" help:"The directory for C, Verilog or an Arduino library. For ONNX, the file, or - for standard output."`
	Name     string `placeholder:"NAME" help:"The base name of the files, and the prefix of their identifiers. Defaults to model."`
	Check    string `placeholder:"DATA" help:"Add a self-test that runs these rows."`
	Pipeline bool   `help:"Unroll the Verilog into a pipeline that accepts a row in every cycle."`
	chipFlags
	jsonFlag
	inputFlags
}

func (*exportCmd) Help() string {
	return `C and Verilog run the integer program, and give exactly the results of predict --integer. ONNX contains the float model. All three include the preprocessing.

Example:

    mmp export model.mmp --to c -o firmware --name gesture --check test.csv
    mmp export model.mmp --to c -o firmware --chip cortex-m4 --optimize speed
    mmp export model.mmp --to arduino -o ~/Arduino/libraries/gesture --name gesture
    mmp export model.mmp --to verilog --pipeline -o rtl
    mmp export model.mmp --to onnx -o model.onnx`
}

// listExportFormats returns the values of --to, separated by commas.
func listExportFormats() string { return strings.Join(append(export.ListFormats(), "onnx"), ",") }

type exportResult struct {
	Files     []string        `json:"files"`
	Bytes     int             `json:"bytes,omitzero"`
	RAM       int             `json:"ram,omitzero"`
	Chip      chip.Name       `json:"chip,omitzero"`
	Flash     int             `json:"flash,omitzero"`
	Cycles    int             `json:"cycles,omitzero"`
	Timings   []export.Timing `json:"timing,omitempty"`
	Latency   int             `json:"latency,omitzero"`
	Precision onnx.Precision  `json:"precision,omitzero"`
}

func (c *exportCmd) Run() error {
	if c.Pipeline && c.To != "verilog" {
		return usagef("--pipeline is for --to verilog; omit it with --to %s", c.To)
	}
	if c.chipFlags != (chipFlags{}) && (c.To == "verilog" || c.To == "onnx") {
		return usagef("--chip, --optimize and the limits are for --to c and --to arduino; omit them with --to %s", c.To)
	}
	write := c.writeProgram
	if c.To == "onnx" {
		if write = c.writeONNX; c.Name != "" || c.Check != "" {
			return usagef("--name and --check are for C and Verilog; omit them with --to onnx")
		}
	} else if isStream(c.Output) {
		return usagef("--to %s writes a directory, but -o %s is a stream; name a directory", c.To, c.Output)
	}
	if c.Name != "" {
		if err := codegen.ValidateName(c.Name); err != nil {
			return usagef("--name: %w", err)
		}
	}
	m, err := mmp.Load(c.Model)
	if err != nil {
		return err
	}
	result, err := write(m)
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(result)
	}
	var p page
	for _, path := range result.Files {
		p.linef("wrote %s", path)
	}
	if result.Chip != "" {
		p.linef("on %s: %v", result.Chip, chip.Cost{Flash: result.Flash, RAM: result.RAM, Cycles: result.Cycles})
	} else if result.Bytes+result.RAM > 0 {
		p.linef("%d bytes of constant data, %d bytes of RAM", result.Bytes, result.RAM)
	}
	for _, t := range result.Timings {
		p.linef("LANES = %2d: %d cycles per row", t.Lanes, t.Cycles)
	}
	if result.Latency > 0 {
		p.linef("a row in every cycle, with a latency of %d cycles", result.Latency)
	}
	if result.Precision.Numbers != "" {
		p.linef("input numbers: %s", result.Precision.Numbers)
	}
	if columns := result.Precision.DoubleColumns; len(columns) > 0 {
		p.linef("columns that float32 cannot resolve: %d, starting with %q", len(columns), columns[0])
	}
	if result.Precision.Scores != "" {
		p.linef("output scores: %s", result.Precision.Scores)
	}
	return p.print()
}

func (c *exportCmd) writeONNX(m *mmp.Model) (exportResult, error) {
	if err := prepareOutput(c.Output, c.Model); err != nil {
		return exportResult{}, err
	}
	result := exportResult{Files: []string{c.Output}, Precision: onnx.ChoosePrecision(m)}
	return result, writeOutput(c.Output, func(w io.Writer) error { return onnx.Export(w, m) })
}

func (c *exportCmd) writeProgram(m *mmp.Model) (result exportResult, err error) {
	if m, err = m.Integer(); err != nil {
		return result, fmt.Errorf("%s: %w", c.Model, err)
	}
	options := export.Options{Name: c.Name, Pipeline: c.Pipeline, Budget: c.getBudget(), Optimize: c.Optimize}
	if _, err := c.resolveBudget(m); err != nil {
		return result, err
	}
	if c.Check != "" {
		if options.Check, err = c.readCheckRows(m); err != nil {
			return result, err
		}
	}
	generated, err := export.Generate(m, c.To, options)
	if _, isTooLarge := errors.AsType[*chip.BudgetError](err); isTooLarge {
		return result, fmt.Errorf("%s: %w; raise the limit for a larger chip, or train with --chip and the limits", c.Model, err)
	} else if err != nil {
		return result, err
	}
	result = exportResult{
		Bytes: generated.Bytes, RAM: generated.RAM, Chip: generated.Chip, Flash: generated.Flash, Cycles: generated.Cycles,
		Timings: generated.Timings, Latency: generated.Latency,
	}
	result.Files, err = c.writeFiles(generated.Files)
	return result, err
}

func (c *exportCmd) readCheckRows(m *mmp.Model) ([][]float64, error) {
	c.expectInputs(m)
	t, err := c.read(c.Check)
	if err != nil {
		return nil, err
	}
	rows, err := m.Schema.Bind(t)
	if err != nil {
		return nil, err
	}
	reportDrift(rows)
	raw := make([][]float64, rows.Len())
	for i := range raw {
		raw[i] = make([]float64, len(m.Schema.Fields))
		rows.Raw(raw[i], i)
	}
	return raw, nil
}
