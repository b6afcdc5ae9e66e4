// Package codegen contains what the code generators share: their input and output types, the
// description of a program's interface, and the escaping of users' text. Each generator is a
// package below this one, and has an entry in the table of package export.
package codegen

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"text/template"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/fixed"
)

// A Generator translates a valid module to source code, which must reproduce [fixed.Program.Run]
// bit for bit. It gets the program's stages from ir.Unwrap(module.Program).
type Generator func(module *Module) (Output, error)

// A Module is the input of a [Generator].
type Module struct {
	Name         string
	Program      *fixed.Program
	Softmax      *fixed.Softmax // nil if the model has no probabilities
	Schema       *data.Schema
	Target       data.Target
	IsRegression bool
	CheckRows    [][]float64 // raw rows of the self-test, or nil for no self-test

	Budget chip.Budget // of the C; its Chip is "" for portable code
	Goal   chip.Goal   // of the C; "" for the default
}

// Output is the result of a [Generator]. Package export documents its fields.
type Output struct {
	Files         []File
	Bytes, RAM    int
	Flash, Cycles int
	Timings       []Timing
	Latency       int
}

// A File is one generated file. Its first line must satisfy [IsGenerated].
type File struct {
	Name string
	Text []byte
}

// A Timing is the number of cycles for a row with some number of lanes.
type Timing struct{ Lanes, Cycles int }

// IsGenerated reports whether text is that of a [File], which is safe to overwrite.
func IsGenerated(text []byte) bool {
	firstLine, _, _ := bytes.Cut(text, []byte("\n"))
	return bytes.Contains(firstLine, []byte(", written by mmp export"))
}

var identifier = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,30}$`)

// ValidateName returns an error if name cannot be that of a [Module].
func ValidateName(name string) error {
	switch {
	case !identifier.MatchString(name):
		return fmt.Errorf("%q cannot name a C function or a Verilog module; use up to 31 ASCII letters, digits and underscores, a letter first", name)
	case strings.EqualFold(name, "check"):
		return fmt.Errorf("%q is the name of the self-test; choose another", name)
	}
	return nil
}

// Validate checks the fields that come from export.Options.
func (m *Module) Validate() error {
	if m.CheckRows != nil && len(m.CheckRows) == 0 {
		return errors.New("the self-test has no rows")
	}
	for i, row := range m.CheckRows {
		if len(row) != len(m.Schema.Fields) {
			return fmt.Errorf("row %d of Options.Check has %d values, expected %d", i, len(row), len(m.Schema.Fields))
		}
	}
	return cmp.Or(m.Budget.Validate(), ValidateName(m.Name))
}

// RefuseSignal returns the error of a Verilog generator for the program of a signal, and otherwise nil.
func (m *Module) RefuseSignal() error {
	if m.Schema.Signal == nil {
		return nil
	}
	return errors.New("the Verilog generators have no Stream stage, which slides the Convolution and Pool operators of a signal model over its window; export this model as C")
}

// A TestCase is the program's inputs for one row of the self-test, and the expected outputs.
type TestCase struct{ In, Out []int32 }

// ComputeTestCases runs the program on CheckRows.
func (m *Module) ComputeTestCases() (cases []TestCase) {
	for _, raw := range m.CheckRows {
		c := TestCase{make([]int32, len(m.Program.Inputs)), make([]int32, m.Program.Outputs())}
		m.Program.Quantize(c.In, raw)
		m.Program.Run(c.Out, c.In)
		cases = append(cases, c)
	}
	return cases
}

// RenderFiles executes model.EXT.tmpl as NAME.EXT for each extension. If the module has a
// self-test, it also executes check.EXT.tmpl as check.EXT for the last extension.
func (m *Module) RenderFiles(templates *template.Template, templateData any, extensions ...string) (files []File, err error) {
	render := func(stem, templateStem, extension string) {
		var text bytes.Buffer
		err = errors.Join(err, templates.ExecuteTemplate(&text, templateStem+"."+extension+".tmpl", templateData))
		files = append(files, File{stem + "." + extension, text.Bytes()})
	}
	for _, extension := range extensions {
		render(m.Name, "model", extension)
	}
	if m.CheckRows != nil {
		render("check", "check", extensions[len(extensions)-1])
	}
	return files, err
}
