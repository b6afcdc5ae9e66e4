// Package pipeline generates one synthesizable Verilog-2005 module that accepts a row in every cycle.
//
// The program is unrolled into a netlist of unsigned wires. A [value] relates each integer of the
// program to a wire and carries its interval, which sets the wire's width and removes comparisons whose
// result is known. Each node is scheduled as it is added, and registers join the cycles.
package pipeline

import (
	"embed"
	"fmt"
	"slices"
	"sync"
	"text/template"

	"github.com/mmp/mmp/internal/codegen"
	"github.com/mmp/mmp/internal/codegen/wrap"
	"github.com/mmp/mmp/internal/ir"
)

// maxOperationCount limits the size of a program. An operation takes about 10 lookup tables with
// 8-bit activations, and more with wider ones, so this many fill a large FPGA.
const maxOperationCount = 20_000

//go:embed templates
var templateFiles embed.FS

var getTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"decrement":  func(x int) int { return x - 1 },
		"formatList": func(items []string) string { return wrap.FormatList("\n        ", "%s", items) },
		"formatWords": func(values []int32) string {
			var words []uint32
			for _, v := range slices.Backward(values) {
				words = append(words, uint32(v))
			}
			return wrap.FormatList("\n            ", "32'h%x", words)
		},
	}).ParseFS(templateFiles, "templates/*"))
})

type templateData struct {
	*codegen.Module
	*circuit
}

// Generate is the [codegen.Generator] of NAME.v and check.v.
func Generate(module *codegen.Module) (codegen.Output, error) {
	if err := module.RefuseSignal(); err != nil {
		return codegen.Output{}, err
	}
	program := ir.Unwrap(module.Program)
	if count := countOperations(program); count > maxOperationCount {
		return codegen.Output{}, fmt.Errorf("the model has %d operations (nonzero weights, pooled inputs and encoded features), and a pipeline unrolls at most %d; "+
			"set FitOptions.MaxBytes to 4000 or less when training, or export the sequential Verilog module", count, maxOperationCount)
	}
	c := buildCircuit(program, len(module.Target.Classes))
	files, err := module.RenderFiles(getTemplates(), templateData{module, c}, "v")
	return codegen.Output{Files: files, Latency: c.Latency}, err
}

// countOperations returns the number of terms and features, each of which needs an adder or a comparator.
func countOperations(program *ir.Program) (count int) {
	for _, stage := range program.Stages {
		switch stage := stage.(type) {
		case *ir.Pool:
			count += stage.Outputs() * len(stage.Taps.Offsets())
		case *ir.Linear:
			for _, row := range stage.Rows {
				count += len(row)
			}
		case *ir.Reduce:
			for _, row := range stage.Rows {
				count += len(row.Entries)
			}
		default:
			count += stage.Outputs()
		}
	}
	return count
}
