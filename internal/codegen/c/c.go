// Package c generates portable, table-driven C99 that never multiplies. Each stage becomes a loop
// that reads its constants from one bit stream. Package pack defines that stream and its cost.
// For a chip, package mcu generates NAME.c instead.
package c

import (
	"embed"
	"slices"
	"sync"
	"text/template"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/internal/codegen"
	"github.com/mmp/mmp/internal/codegen/mcu"
	"github.com/mmp/mmp/internal/codegen/pack"
	"github.com/mmp/mmp/internal/codegen/stream"
	"github.com/mmp/mmp/internal/codegen/wrap"
	"github.com/mmp/mmp/internal/ir"
)

//go:embed templates
var templateFiles embed.FS

var getTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(templateFunctions).ParseFS(templateFiles, "templates/*"))
})

// macroLineBreak continues a macro's body on the next line.
const macroLineBreak = " \\\n    "

// A generator is the data of the templates.
type generator struct {
	*codegen.Module

	// Cost is nil unless the code is for a chip. NAME.c then defines NAME_class too, so that the cost covers it.
	Cost       *chip.Cost
	ChipSource []byte // replaces the table-driven NAME.c

	Packed    *pack.Program
	WordCount int
	Data      string
	Parts     []string        // replaces Data if that is too large for one object on AVR
	Uses      map[string]bool // the helper functions that the stages call
	Functions []string
	Calls     []string // the statements of NAME_predict, unless the program is a signal's
	calls     map[*pack.Stage]call

	Codes       []pack.Code // of the linear stages, without duplicates
	TableLevels []int       // of the codes that use the lookup table, sorted and without duplicates
}

// Generate is the [codegen.Generator] of NAME.h, NAME.c and check.c.
func Generate(module *codegen.Module) (codegen.Output, error) {
	g := &generator{Module: module, Packed: pack.New(ir.Unwrap(module.Program)), Uses: map[string]bool{}, calls: map[*pack.Stage]call{}}
	g.Packed.ScheduleStream(stream.NewSchedule(ir.Unwrap(module.Program), module.Schema.Signal))
	if module.Budget.Chip != "" {
		return g.generateForChip()
	}
	words := g.Packed.EncodeConstants()
	if g.WordCount = len(words); g.WordCount < 2<<g.PartBits() {
		g.Data = wrap.FormatList("\n    ", "0x%08x", words)
	} else {
		for part := range slices.Chunk(words, 1<<g.PartBits()) {
			g.Parts = append(g.Parts, wrap.FormatList(macroLineBreak, "0x%08x", part)+",")
		}
	}
	for stage := range g.Packed.All() {
		if stage.Matrix != nil {
			g.requireHelpers(stage.Matrix)
		}
	}
	if g.defineFunctions(); g.Packed.Schedule == nil {
		g.Calls = g.formatStageCalls(g.Packed.Stages, "out", "in", ir.Unwrap(g.Program).Domain())
	} else {
		g.defineSteps()
	}
	files, err := module.RenderFiles(getTemplates(), g, "h", "c")
	return codegen.Output{Files: files, Bytes: g.Packed.Bytes(), RAM: g.Packed.RAM()}, err
}

// generateForChip is Generate with the NAME.c of package mcu.
func (g *generator) generateForChip() (codegen.Output, error) {
	plan, err := mcu.NewPlan(ir.Unwrap(g.Program), g.Schema.Signal, !g.IsRegression, g.Budget, g.Goal)
	if err != nil {
		return codegen.Output{}, err
	}
	g.Cost = &plan.Cost
	if g.ChipSource, err = plan.FormatSource(g.Name); err != nil {
		return codegen.Output{}, err
	}
	files, err := g.RenderFiles(getTemplates(), g, "h", "c")
	return codegen.Output{Files: files, Bytes: g.Packed.Bytes(), RAM: plan.Cost.RAM, Flash: plan.Cost.Flash, Cycles: plan.Cost.Cycles}, err
}

// PartBits is the log2 of the words in a part. Two parts just exceed AVR's limit for one object.
func (*generator) PartBits() int { return 12 }

// ScratchLength is at least 1, because C has no empty arrays.
func (g *generator) ScratchLength() int { return max(g.Packed.ScratchSize, 1) }

// requireHelpers records what the helper functions must support to apply a matrix.
func (g *generator) requireHelpers(matrix *pack.Matrix) {
	if !slices.Contains(g.Codes, matrix.Code) {
		g.Codes = append(g.Codes, matrix.Code)
	}
	g.Uses["add_codes"] = g.Uses["add_codes"] || matrix.UsesMethod(pack.ByCodes)
	g.Uses["add_nibbles"] = g.Uses["add_nibbles"] || matrix.UsesMethod(pack.ByNibbles)
	levels := matrix.Code.Levels()
	if index, found := slices.BinarySearch(g.TableLevels, levels); !found && matrix.TableRows() > 0 {
		g.TableLevels = slices.Insert(g.TableLevels, index, levels)
	}
}
