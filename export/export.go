// Package export generates C or Verilog from a model's integer program. Both take the raw columns,
// and return exactly the integers of [fixed.Program.Run]. Only the C for a chip that has a multiplier uses it.
//
// [C] generates a header and a source file in C99, with no heap, libc or mutable globals, and no
// floating point in inference. [Verilog] generates one synthesizable Verilog-2005 module. [Generate]
// selects either by name, or "arduino" for the C as an Arduino library.
// Each can add a self-test that compares its outputs with the interpreter's on given rows.
//
// Column, category and class names may be any text. They appear quoted in comments and strings, and
// reduced to letters and digits in macro names.
package export

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/internal/codegen"
	"github.com/mmp/mmp/internal/codegen/arduino"
	"github.com/mmp/mmp/internal/codegen/c"
	"github.com/mmp/mmp/internal/codegen/pipeline"
	"github.com/mmp/mmp/internal/codegen/verilog"
)

// generators has the generator of each format. mmp export --to accepts these names.
var generators = map[string]codegen.Generator{
	"arduino": arduino.Generate,
	"c":       c.Generate,
	"verilog": verilog.Generate,
}

// Options configure an export. The zero value uses the defaults, and the model's own budget.
type Options struct {
	// Name is the prefix of the files and of everything that they declare, so that one program can
	// contain several models. The default is "model".
	Name string

	// Check lists the raw rows of a self-test, with columns in the schema's order. If it is nil,
	// there is no self-test.
	Check [][]float64

	// Budget selects C that is optimized for a chip and meets its limits. Each field that is zero is
	// that of the model's own Budget; see [chip.Budget.Override]. If no code fits, the error is a
	// [*chip.BudgetError].
	chip.Budget

	// Optimize selects the smallest or the fastest C, regardless of the model's own limits.
	Optimize chip.Goal

	// Pipeline makes the Verilog an unrolled pipeline that accepts a whole row in every cycle, in
	// place of a small sequential processor. It is an error with any other format.
	Pipeline bool
}

// A Result is the generated files and their cost. A field that does not apply to the format is zero.
type Result struct {
	Files   []File
	Bytes   int // of constant data
	RAM     int // bytes of arrays on the stack or, for a chip, of the whole stack; with the state of a signal
	Chip    chip.Name
	Flash   int // bytes of code and constants, on Chip
	Cycles  int // worst case for one row or window, on Chip
	Timings []Timing
	Latency int // cycles from a row to its outputs, with Options.Pipeline
}

// A File is one generated file.
type File struct {
	Name string // relative to the output directory, with slashes
	Text []byte
}

// A Timing is the time that the Verilog module takes from the first input of one row to that of the
// next, if neither handshake stalls.
type Timing struct {
	Lanes  int `json:"lanes"` // the module's LANES parameter
	Cycles int `json:"cycles"`
}

// ListFormats returns the formats that [Generate] accepts, sorted.
func ListFormats() []string { return slices.Sorted(maps.Keys(generators)) }

// Generate returns the model as code in one of [ListFormats].
func Generate(m *mmp.Model, format string, options Options) (Result, error) {
	generate, ok := generators[format]
	if !ok {
		return Result{}, fmt.Errorf("unknown format %q, expected one of %q", format, ListFormats())
	}
	if options.Pipeline {
		if generate = pipeline.Generate; format != "verilog" {
			return Result{}, fmt.Errorf(`Options.Pipeline needs the format "verilog", got %q`, format)
		}
	}
	integer, err := m.Integer()
	if err != nil {
		return Result{}, err
	}
	module := &codegen.Module{
		Name:    cmp.Or(options.Name, "model"),
		Program: integer.Program(), Softmax: integer.Softmax(), Schema: m.Schema, Target: m.Target, IsRegression: m.IsRegression(),
		CheckRows: options.Check,
	}
	if format != "verilog" {
		module.Budget, module.Goal = m.Budget.Override(options.Budget, options.Optimize), options.Optimize
	} else if options.Budget != (chip.Budget{}) || options.Optimize != "" {
		return Result{}, errors.New(`Options.Budget and Options.Optimize do not apply to the format "verilog"`)
	}
	if err := module.Validate(); err != nil {
		return Result{}, err
	}
	output, err := generate(module)
	if err != nil {
		return Result{}, err
	}
	result := Result{Bytes: output.Bytes, RAM: output.RAM, Chip: module.Budget.Chip, Flash: output.Flash, Cycles: output.Cycles, Latency: output.Latency}
	for _, file := range output.Files {
		result.Files = append(result.Files, File(file))
	}
	for _, timing := range output.Timings {
		result.Timings = append(result.Timings, Timing(timing))
	}
	return result, nil
}

// C returns NAME.h and NAME.c, and check.c if options has rows to check. The entry point is
//
//	void NAME_predict(const int32_t in[], int32_t out[]);
//
// and the header documents its inputs and outputs. The C of a signal model also takes one sample at a time:
//
//	void NAME_reset(NAME_state *state);
//	int NAME_push(NAME_state *state, const int32_t sample[], int32_t out[]);
func C(m *mmp.Model, options Options) ([]File, error) {
	result, err := Generate(m, "c", options)
	return result.Files, err
}

// Verilog returns NAME.v, and check.v if options has rows to check. It also returns the timing for
// each value of the module's LANES parameter, the number of linear weights applied in a cycle.
// A pipeline has no such parameter; [Generate] returns its latency. A signal model is an error.
func Verilog(m *mmp.Model, options Options) ([]File, []Timing, error) {
	result, err := Generate(m, "verilog", options)
	return result.Files, result.Timings, err
}
