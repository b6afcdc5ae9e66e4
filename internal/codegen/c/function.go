package c

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mmp/mmp/internal/codegen/pack"
	"github.com/mmp/mmp/internal/ir"
)

// A function is the C function of one stage or step, under construction.
type function struct {
	*generator
	*pack.Layout
	stage         *pack.Stage
	kind, summary string
	body          strings.Builder
	parameters    []parameter
	depth         int
}

// A parameter is a constant in a function's body. It stays a literal unless the stages that share
// the function differ in its value.
type parameter struct {
	typeName, name string
	value          any
}

// declareParameter returns the placeholder that defineFunctions replaces by the name or the value.
func (f *function) declareParameter(typeName, name string, value any) string {
	f.parameters = append(f.parameters, parameter{typeName, name, value})
	return "$" + name + "$"
}

// A call is the name of a stage's function, and its arguments after the two arrays.
type call struct {
	name      string
	arguments []string
}

// defineFunctions generates the function of each stage, and its call. Stages with equal bodies share
// a function, which keeps the code of a deep network small.
func (g *generator) defineFunctions() {
	var functions []*function
	duplicatesByBody := map[string][]*function{}
	for stage := range g.Packed.All() {
		if stage.Branches == nil {
			f := g.newFunction(stage)
			functions, duplicatesByBody[f.body.String()] = append(functions, f), append(duplicatesByBody[f.body.String()], f)
		}
	}
	for _, f := range functions {
		body := f.body.String()
		duplicates := duplicatesByBody[body]
		c, declarations := call{name: fmt.Sprint(duplicates[0].kind, "_", slices.Index(functions, duplicates[0]))}, []string{"int32_t *y", "const int32_t *x"}
		if f.Bits > 0 {
			declarations, c.arguments = append(declarations, "uint32_t position"), append(c.arguments, fmt.Sprint(f.stage.BitOffset))
		}
		for k, p := range f.parameters {
			text := fmt.Sprint(p.value)
			if slices.ContainsFunc(duplicates, func(other *function) bool { return other.parameters[k] != p }) {
				declarations, c.arguments, text = append(declarations, p.typeName+" "+p.name), append(c.arguments, text), p.name
			}
			body = strings.ReplaceAll(body, "$"+p.name+"$", text)
		}
		if summary := f.summary; f == duplicates[0] {
			if len(duplicates) > 1 {
				summary = fmt.Sprintf("Any of %d %s stages", len(duplicates), f.kind)
			}
			g.addFunction(summary, fmt.Sprintf("%s(%s)", c.name, strings.Join(declarations, ", ")), body)
		}
		g.calls[f.stage] = c
	}
}

func (g *generator) addFunction(summary, signature, body string) {
	g.Functions = append(g.Functions, fmt.Sprintf("// %s.\nstatic void %s\n{\n%s}", summary, signature, body))
}

// formatStageCall returns the statement that runs a stage on x.
func (g *generator) formatStageCall(stage *pack.Stage, y, x string) string {
	c := g.calls[stage]
	return fmt.Sprintf("%s(%s);", c.name, strings.Join(append([]string{y, x}, c.arguments...), ", "))
}

// formatStageCalls returns the statements that run stages on the values at x, which lie in bounds.
// The last stage writes to result.
func (g *generator) formatStageCalls(stages []*pack.Stage, result, x string, bounds ir.Box) (statements []string) {
	for i, stage := range stages {
		y := result
		if i < len(stages)-1 {
			y = formatSum("scratch", stage.ScratchOffset)
		}
		bounds = ir.PropagateBounds(bounds, stage.Stage)
		bitWidth := 0
		for k := range stage.Outputs() {
			bitWidth = max(bitWidth, bounds.BitWidth(k))
		}
		statements, x = append(statements, fmt.Sprintf("%s // %d outputs of up to %d bits", g.formatStageCall(stage, y, x), stage.Outputs(), bitWidth)), y
	}
	return statements
}

// emit appends a line, indented by the braces around it.
func (f *function) emit(format string, args ...any) {
	if strings.HasPrefix(format, "}") {
		f.depth--
	}
	f.body.WriteString(strings.Repeat("    ", f.depth) + fmt.Sprintf(format, args...) + "\n")
	if strings.HasSuffix(format, "{") {
		f.depth++
	}
}

// emitBlockIf calls emitBody, inside a block that starts with header if isNeeded.
func (f *function) emitBlockIf(isNeeded bool, header string, emitBody func()) {
	if isNeeded {
		f.emit("%s {", header)
		defer f.emit("}")
	}
	emitBody()
}

// formatCall returns a call to a helper function, and records that it must be defined.
func (f *function) formatCall(helper string, args ...any) string {
	f.Uses[helper] = true
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = fmt.Sprint(arg)
	}
	return helper + "(" + strings.Join(texts, ", ") + ")"
}

// formatRead returns the expression for the next value of a field. C does not specify the order of
// evaluation, so an expression may contain only one.
func (f *function) formatRead(field pack.Field) string {
	format := f.Formats[field]
	if format.Bits == 0 {
		return strconv.Itoa(int(format.Base))
	}
	return f.formatCall("read_field", "&position", format.Bits, format.Shift, format.Base)
}

// formatSharedRead is formatRead with the field's format as parameters, so that stages that differ
// in it can share the function.
func (f *function) formatSharedRead(name string, field pack.Field) string {
	format := f.Formats[field]
	if format.Bits == 0 {
		return f.formatRead(field)
	}
	return f.formatCall("read_field", "&position", f.declareParameter("unsigned", name+"_bits", format.Bits),
		f.declareParameter("unsigned", name+"_shift", format.Shift), f.declareParameter("int32_t", name+"_base", format.Base))
}

// emitRead reads the next value of a field into a variable, and returns its name or a literal.
func (f *function) emitRead(name string, field pack.Field) string {
	if f.Formats[field].Bits == 0 {
		return f.formatRead(field)
	}
	f.emit("const int32_t %s = %s;", name, f.formatRead(field))
	return name
}

// emitIncrement adds the next value of a field to a variable.
func (f *function) emitIncrement(variable string, field pack.Field) {
	if !f.isAlways(field, 0) {
		f.emit("%s += %s;", variable, f.formatSharedRead(variable+"_step", field))
	}
}

// isAlways reports whether a field has no value other than the given one.
func (f *function) isAlways(field pack.Field, value int32) bool {
	format := f.Formats[field]
	return format.Count == 0 || format.Bits == 0 && format.Base == value
}

// formatSum returns the expression x + n.
func formatSum(x string, n int) string {
	switch {
	case n < 0:
		return fmt.Sprintf("%s - %d", x, -n)
	case n > 0:
		return fmt.Sprintf("%s + %d", x, n)
	}
	return x
}

// castToUnsigned converts a variable, and returns a literal unchanged.
func castToUnsigned(x string) string {
	if _, err := strconv.Atoi(x); err != nil {
		return "(unsigned)" + x
	}
	return x
}
