package machine

import (
	"fmt"
	"strings"
)

// FormatAssembly returns the body of a naked C function that runs r: an asm statement for each of its
// functions, between a prologue and an epilogue. The target must have an AssemblyCondition.
func (t *Target) FormatAssembly(r *Routine) string {
	var text strings.Builder
	separator, directive := " $ ", `""`
	if _, isThumb := t.backend.(thumb); isThumb {
		separator, directive = "; ", `".syntax unified\n"`
	}
	branches := t.newAssembler(true)
	printStatement := func(comment string, a *assembler, tables []*table) {
		if branches.lines != nil {
			fmt.Fprintf(&text, "    __asm__ volatile(%s \"%s\\n\" : : : \"memory\");\n", directive, strings.Join(branches.lines[0].parts, separator))
			branches.lines = nil
		}
		var operands []string
		for _, table := range tables {
			operands = append(operands, `"i"(`+table.name+")")
		}
		for i := range a.lines {
			a.lines[i].depth += 2
		}
		fmt.Fprintf(&text, "    // %s\n    __asm__ volatile(%s\n%s        : : %s : \"memory\");\n",
			comment, directive, formatLines(a.lines, separator, `"%s\n"`), strings.Join(operands, ", "))
	}
	prologue, epilogue := t.newAssembler(true), t.newAssembler(true)
	t.emitPrologue(prologue, r)
	t.emitEpilogue(epilogue, r)
	printStatement("Save the caller's registers, and then the arguments below the arrays.", prologue, nil)
	branches.emitStatements(r.Body, func(index int) {
		f := r.Functions[index]
		printStatement(f.Name, t.assemble(f, true), f.tables)
	})
	printStatement("Restore the registers, and return.", epilogue, nil)
	return text.String()
}
