package machine

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mmp/mmp/internal/codegen/wrap"
)

// String returns the name of the type in C.
func (t Type) String() string {
	if t.IsSigned {
		return fmt.Sprintf("int%d_t", 8*t.Bytes)
	}
	return fmt.Sprintf("uint%d_t", 8*t.Bytes)
}

// A cPrinter prints a function's body in C. Every integer variable is an int32_t.
type cPrinter struct {
	function   *Function
	isDeclared map[*Variable]bool
	lines      []line
	depth      int
}

// FormatBody returns the statements of f in C, one level deep. They use the macros SHIFT_LEFT,
// MULTIPLY_ADD, OFFSET and SATURATE, and on RISC-V KEEP, ADD and SUBTRACT.
func (f *Function) FormatBody() string {
	p := &cPrinter{function: f, isDeclared: map[*Variable]bool{}, depth: 1}
	for _, array := range f.Locals {
		p.printLine("%v %s[%d];", array.Element, array.Name, array.Length)
	}
	for _, array := range f.listParameters() {
		if !usesArray(f.body, array) {
			p.printLine("(void)%s;", array.Name)
		}
	}
	p.printAll(f.body)
	return formatLines(p.lines, " ", "%s")
}

// FormatSignature returns the result type, the name and the parameters of f in C.
func (f *Function) FormatSignature() string {
	result, parameters := "void", []string{}
	if f.returnsValue() {
		result = "int"
	}
	if f.Input != nil {
		parameters = append(parameters, fmt.Sprintf("const %v *%s", f.Input.Element, f.Input.Name))
	}
	if f.Output != nil {
		parameters = append(parameters, fmt.Sprintf("%v *%s", f.Output.Element, f.Output.Name))
	}
	return fmt.Sprintf("%s %s(%s)", result, f.Name, strings.Join(parameters, ", "))
}

func usesArray(body []operation, array *Array) bool {
	return slices.ContainsFunc(body, func(op operation) bool { return op.dst != nil && op.dst.array == array || usesArray(op.body, array) })
}

// formatLines indents each line, and wraps one that is too long.
func formatLines(lines []line, separator, format string) string {
	const maxLength = 108
	var text strings.Builder
	for _, l := range lines {
		indent := strings.Repeat("    ", l.depth)
		if l.isComment {
			text.WriteString(indent + "// " + l.parts[0] + "\n")
			continue
		}
		for parts := l.parts; len(parts) > 0; {
			count, length := 1, len(indent)+len(parts[0])
			for ; count < len(parts) && length+len(parts[count]) < maxLength; count++ {
				length += len(separator) + len(parts[count])
			}
			fmt.Fprintf(&text, indent+format+"\n", strings.Join(parts[:count], separator))
			parts = parts[count:]
		}
	}
	return text.String()
}

func (p *cPrinter) printLine(format string, args ...any) {
	p.lines = append(p.lines, line{depth: p.depth, parts: []string{fmt.Sprintf(format, args...)}})
}

func (p *cPrinter) printAll(body []operation) {
	for i := range body {
		switch op := &body[i]; op.code {
		case opComment:
			p.lines = append(p.lines, line{p.depth, []string{op.comment}, true})
		case opScope:
			p.printBlock("{", op.body, "}")
		case opLoop:
			p.printBlock("do {", op.body, "} while (--"+op.dst.name+" != 0);")
		default:
			if last := len(p.lines) - 1; op.continuesLine && last >= 0 && !p.lines[last].isComment {
				p.lines[last].parts = append(p.lines[last].parts, p.formatStatement(op))
			} else {
				p.printLine("%s", p.formatStatement(op))
			}
		}
	}
}

func (p *cPrinter) printBlock(header string, body []operation, footer string) {
	p.printLine("%s", header)
	p.depth++
	p.printAll(body)
	p.depth--
	p.printLine("%s", footer)
}

// formatDestination returns the name of v, or its declaration the first time.
func (p *cPrinter) formatDestination(v *Variable) string {
	if p.isDeclared[v] {
		return v.name
	}
	p.isDeclared[v] = true
	if v.isPointer() {
		return p.formatPointerType(v) + v.name
	}
	return "int32_t " + v.name
}

func (p *cPrinter) formatPointerType(v *Variable) string {
	switch {
	case v.table != nil:
		return "const struct " + v.table.recordName + " *"
	case v.array == p.function.Input:
		return "const " + v.array.Element.String() + " *"
	}
	return v.array.Element.String() + " *"
}

func (o Operand) String() string {
	switch {
	case o.variable != nil:
		return o.variable.name
	case o.constant == math.MinInt32:
		return "INT32_MIN"
	}
	return strconv.Itoa(int(o.constant))
}

func formatShifted(o Operand, shift int) string {
	switch {
	case shift > 0:
		return fmt.Sprintf("SHIFT_LEFT(%v, %d)", o, shift)
	case shift < 0:
		return fmt.Sprintf("%v >> %d", o, -shift)
	}
	return o.String()
}

func formatAddress(name string, index int) string {
	if index == 0 {
		return name
	}
	return fmt.Sprintf("&%s[%d]", name, index)
}

// formatAssignment returns dst = expression, with any barrier around the expression.
func (p *cPrinter) formatAssignment(dst *Variable, expression string) string {
	if p.function.hasBarriers {
		expression = "KEEP(" + expression + ")"
	}
	return p.formatDestination(dst) + " = " + expression + ";"
}

// formatUpdate returns dst operator= operand, where a negative constant reverses an addition.
func (p *cPrinter) formatUpdate(dst *Variable, operator, operand string) string {
	if magnitude, isNegative := strings.CutPrefix(operand, "-"); isNegative {
		operator, operand = "-", magnitude
	}
	if p.function.hasBarriers {
		return p.formatAssignment(dst, dst.name+" "+operator+" "+operand)
	}
	return dst.name + " " + operator + "= " + operand + ";"
}

func (p *cPrinter) formatStatement(op *operation) string {
	switch op.code {
	case opAdd, opSubtract:
		operator, macro := "+", "ADD"
		if op.code == opSubtract {
			operator, macro = "-", "SUBTRACT"
		}
		if p.function.hasBarriers && op.a.variable != nil {
			return fmt.Sprintf("%s(%s, %v);", macro, op.dst.name, op.a)
		}
		return p.formatUpdate(op.dst, operator, formatShifted(op.a, op.n))
	case opShift:
		if op.n < 0 {
			return p.formatUpdate(op.dst, ">>", strconv.Itoa(-op.n))
		}
	case opShiftRight:
		return p.formatUpdate(op.dst, ">>", op.a.String())
	case opAdvance:
		return p.formatUpdate(op.dst, "+", strconv.Itoa(op.n))
	case opStore:
		if element := op.pointer.array.Element; element != Int32 {
			return fmt.Sprintf("%s[%d] = (%v)%v;", op.pointer.name, op.n, element, op.a)
		}
		return fmt.Sprintf("%s[%d] = %v;", op.pointer.name, op.n, op.a)
	case opIf:
		var statements []string
		for i := range op.body {
			statements = append(statements, p.formatStatement(&op.body[i]))
		}
		return fmt.Sprintf("if (%s %s %v) { %s }", op.dst.name, [...]string{Equal: "==", Less: "<", Greater: ">"}[op.n], op.a, strings.Join(statements, " "))
	case opLoadIndexed:
		if op.n != 0 { // in one expression, GCC would add the two offsets first
			return fmt.Sprintf("{ %sentries = %s; %s }", p.formatPointerType(op.pointer), p.formatOffsetPointer(op), p.formatAssignment(op.dst, fmt.Sprintf("entries[%d]", op.n)))
		}
	case opReturn:
		return fmt.Sprintf("return (int)%v;", op.a)
	}
	return p.formatAssignment(op.dst, p.formatExpression(op))
}

func (p *cPrinter) formatExpression(op *operation) string {
	switch op.code {
	case opNegate:
		return "-" + op.a.String()
	case opInvert:
		return "~" + op.a.String()
	case opShiftLeft:
		return fmt.Sprintf("SHIFT_LEFT(%s, %v)", op.dst.name, op.a)
	case opExtract:
		if op.n < 0 {
			return fmt.Sprintf("(%s) & %v", formatShifted(op.a, op.n), op.b)
		}
		return fmt.Sprintf("%s & %v", formatShifted(op.a, op.n), op.b)
	case opExtractSigned:
		return fmt.Sprintf("%s >> %d", formatShifted(op.a, 32-op.n-int(op.b.constant)), 32-op.b.constant)
	case opSaturate:
		return fmt.Sprintf("SATURATE(%s, %v)", formatShifted(op.dst.Operand(), -op.n), op.a)
	case opMultiplyAdd:
		return fmt.Sprintf("MULTIPLY_ADD(%s, %v, %v)", op.dst.name, op.a, op.b)
	case opLoad:
		return fmt.Sprintf("%s[%d]", op.pointer.name, op.n)
	case opLoadIndexed:
		if op.pointer.getStride() == 1 {
			return fmt.Sprintf("%s[%v]", op.pointer.name, op.a)
		}
		return "*" + p.formatOffsetPointer(op)
	case opLoadField:
		return op.pointer.name + "->" + op.pointer.table.formatMember(op.n)
	case opAddress:
		if op.dst.table != nil {
			return op.dst.table.name
		}
		return formatAddress(op.dst.array.Name, op.n)
	case opCopyPointer:
		return formatAddress(op.pointer.name, op.n)
	case opIndexPointer:
		return p.formatOffsetPointer(op)
	}
	return formatShifted(op.a, op.n)
}

func (p *cPrinter) formatOffsetPointer(op *operation) string {
	return fmt.Sprintf("OFFSET(%s, %s, %v)", p.formatPointerType(op.pointer), op.pointer.name, op.a)
}

// A member is a member of a record in C: one field, or an array of consecutive ones.
type member struct {
	name       string
	first, end int
}

func (t *table) listMembers() (members []member) {
	counts := map[string]int{}
	for i, f := range t.fields {
		if i > 0 && f.name == t.fields[i-1].name && f.Type == t.fields[i-1].Type {
			members[len(members)-1].end++
			continue
		}
		name := f.name
		if counts[name]++; counts[name] > 1 {
			name += "_" + strconv.Itoa(counts[name])
		}
		members = append(members, member{name, i, i + 1})
	}
	return members
}

func (t *table) formatMember(index int) string {
	members := t.listMembers()
	m := members[slices.IndexFunc(members, func(m member) bool { return index < m.end })]
	if m.end-m.first == 1 {
		return m.name
	}
	return fmt.Sprintf("%s[%d]", m.name, index-m.first)
}

// FormatTables returns the definitions of the tables of f, which use the attribute macro FLASH.
func (f *Function) FormatTables() string {
	var text strings.Builder
	for _, t := range f.tables {
		members := t.listMembers()
		fmt.Fprintf(&text, "static const struct %s {\n", t.recordName)
		for _, m := range members {
			if fmt.Fprintf(&text, "    %v %s", t.fields[m.first].Type, m.name); m.end-m.first > 1 {
				fmt.Fprintf(&text, "[%d]", m.end-m.first)
			}
			text.WriteString(";\n")
		}
		records := make([]string, t.countRecords())
		for i := range records {
			records[i] = t.formatRecord(members, i)
		}
		fmt.Fprintf(&text, "} %s[%d] FLASH = {\n    %s\n};\n\n", t.name, len(records), wrap.FormatList("\n    ", "%s", records))
	}
	return text.String()
}

func (t *table) formatRecord(members []member, index int) string {
	var initializers []string
	for _, m := range members {
		var values []string
		for _, f := range t.fields[m.first:m.end] {
			values = append(values, Constant(f.values[index]).String())
		}
		if len(values) > 1 {
			values = []string{"{" + strings.Join(values, ", ") + "}"}
		}
		initializers = append(initializers, values[0])
	}
	return "{" + strings.Join(initializers, ", ") + "}"
}
