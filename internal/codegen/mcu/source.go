package mcu

import (
	"bytes"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/internal/codegen/machine"
)

//go:embed model.c.tmpl
var sourceText string

var getSourceTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{"upper": strings.ToUpper}).Parse(sourceText))
})

// A Layer describes the code of one layer. Its RAM is that of its own arrays.
type Layer struct {
	Name string    `json:"name"`
	Form string    `json:"form"`
	Cost chip.Cost `json:"cost"`
}

// ListLayers returns the layers in the order in which they run, with their cycles for a whole
// prediction. The functions that maintain the window of one step count as one layer.
func (p *Plan) ListLayers() (layers []Layer) {
	groupIndexes := map[Layer]int{}
	for _, l := range p.layers {
		group := l.layer.group
		if group.Name == "" {
			layers = append(layers, Layer{l.Name, l.form, l.cost})
			continue
		}
		if _, ok := groupIndexes[group]; !ok {
			groupIndexes[group], layers = len(layers), append(layers, group)
		}
		total := &layers[groupIndexes[group]].Cost
		*total = addOverhead(*total, l.cost)
	}
	return layers
}

// sourceData is the data of the template.
type sourceData struct {
	*Plan
	Name   string
	Chip   chip.Name
	Target *machine.Target
	Class  *machine.Function

	Functions  []*machine.Function
	Routines   []routineData
	Driver     string // of a signal
	TableBytes int
}

// A routineData is the source of a routine.
type routineData struct {
	Declaration string // up to the parameters
	Parameters  [2]string
	Regions     []*region
	Statements  string // in C
	Assembly    string // empty for a target that runs the C
}

// FormatSource returns NAME.c, which defines NAME_predict and, for a classifier, NAME_class. For a
// signal it also defines NAME_reset and NAME_push.
func (p *Plan) FormatSource(name string) (source []byte, err error) {
	data := sourceData{Plan: p, Name: name, Chip: p.chip, Target: p.target, Class: p.class}
	data.Routines = []routineData{{Declaration: "void " + name + "_predict", Parameters: [2]string{"const int32_t in[]", "int32_t out[]"}}}
	if p.Schedule != nil {
		data.Routines = []routineData{
			{Declaration: "static void feed_sample", Parameters: [2]string{name + "_window *window", "const int32_t sample[]"}},
			{Declaration: "static void compute_outputs", Parameters: [2]string{name + "_window *window", "int32_t out[]"}},
		}
		if data.Driver, err = p.Schedule.FormatDriver(name); err != nil {
			return nil, err
		}
	}
	for i, r := range p.routines {
		d := &data.Routines[i]
		d.Regions = slices.DeleteFunc(slices.Clone(r.regions), func(r *region) bool { return r.Members == nil })
		if d.Statements = r.formatStatements(r.body, "    "); p.target.AssemblyCondition != "" {
			d.Assembly = p.target.FormatAssembly(p.getRoutine(r))
		}
	}
	for _, l := range p.layers {
		data.Functions, data.TableBytes = append(data.Functions, l.Function), data.TableBytes+l.CountTableBytes(p.target)
	}
	var text bytes.Buffer
	err = getSourceTemplate().Execute(&text, data)
	return text.Bytes(), err
}

// formatStatements returns the lines of C for some of the routine's statements.
func (r *routine) formatStatements(statements []machine.Statement, indent string) string {
	var text strings.Builder
	formatBlock := func(body []machine.Statement) string {
		return "{\n" + r.formatStatements(body, indent+"    ") + indent + "}"
	}
	for _, s := range statements {
		l := r.layers[s.Function]
		call := l.name + "(" + l.output.expression + ")"
		if l.input != nil {
			call = l.name + "(" + l.input.expression + ", " + l.output.expression + ")"
		}
		switch text.WriteString(indent); {
		case s.Loop != nil:
			fmt.Fprintf(&text, "do %s while (%s);\n", formatBlock(s.Loop), call)
		case s.Else != nil:
			fmt.Fprintf(&text, "if (%s) %s else %s\n", call, formatBlock(s.Then), formatBlock(s.Else))
		case s.Then != nil:
			fmt.Fprintf(&text, "if (%s) %s\n", call, formatBlock(s.Then))
		default:
			text.WriteString(call + ";\n")
		}
	}
	return text.String()
}

// FormatClassAssembly returns the body of NAME_class in assembly.
func (d sourceData) FormatClassAssembly() string { return d.target.FormatAssembly(d.getClassRoutine()) }
