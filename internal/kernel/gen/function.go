package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A function is one TEXT block in the making. Its lines name registers by
// placeholders such as {v12}, as many as they like, until allocate runs.
type function struct {
	*file
	name, signature string
	params          []string
	offsets         map[string]int // of parameters and results, from FP
	frame           int
	lines           []string
	done            int      // lines already allocated
	loops           [][2]int // first and last line of each
	names           int      // placeholders and labels handed out
}

// newFunction lays out the arguments of a Go signature as ABI0 does.
func newFunction(out *file, name, signature string) *function {
	f := &function{file: out, name: name, signature: signature, offsets: map[string]int{}}
	expr, err := parser.ParseExpr("func" + signature)
	if err != nil {
		panic(err)
	}
	sizes := map[string]int{"Op": 1, "bool": 1, "int16": 2, "int32": 4, "float32": 4}
	place := func(fields *ast.FieldList) (names []string) {
		f.frame = (f.frame + 7) &^ 7
		for _, field := range fields.List {
			typ := types.ExprString(field.Type)
			align, small := sizes[typ]
			if !small {
				align = 8
			}
			for _, id := range field.Names {
				f.frame = (f.frame + align - 1) / align * align
				f.offsets[id.Name] = f.frame
				f.frame += align
				if strings.HasPrefix(typ, "[]") {
					f.offsets[id.Name+"_base"], f.offsets[id.Name+"_len"] = f.frame-8, f.frame
					f.frame += 16
				}
				names = append(names, id.Name)
			}
		}
		return names
	}
	typ := expr.(*ast.FuncType)
	f.params = place(typ.Params)
	if typ.Results != nil {
		place(typ.Results)
	}
	return f
}

// arg returns the operand for a parameter or a result.
func (f *function) arg(name string) string {
	offset, ok := f.offsets[name]
	if !ok {
		panic(f.name + " has no argument " + name)
	}
	return fmt.Sprintf("%s+%d(FP)", name, offset)
}

func (f *function) emit(line string) { f.lines = append(f.lines, line) }

func (f *function) fresh(prefix string) string {
	f.names++
	return prefix + strconv.Itoa(f.names)
}

var (
	placeholder = regexp.MustCompile(`\{[gvk]\d+\}`)
	moves       = regexp.MustCompile(`^(?:VMOVAPS|VMOV|MOVQ|MOVD) (\S+), (\S+)$`)
)

// allocate gives registers to the lines added since it last ran, by linear scan.
// A placeholder lives from its first mention to its last, and to the end of any
// loop that it enters. A result takes over the register of an operand that dies
// with it, which makes most moves vanish.
func (f *function) allocate(set *isa) {
	first, last := map[string]int{}, map[string]int{}
	for i := len(f.lines) - 1; i >= f.done; i-- {
		for _, p := range placeholder.FindAllString(f.lines[i], -1) {
			first[p], last[p] = i, max(last[p], i)
		}
	}
	for _, loop := range f.loops {
		for p := range first {
			if first[p] < loop[0] && last[p] >= loop[0] {
				last[p] = max(last[p], loop[1]+1)
			}
		}
	}
	free := map[byte][]string{'g': slices.Clone(set.scalars), 'k': {"K1", "K2", "K3", "K4", "K5", "K6"}}
	for i := range set.vectors {
		free['v'] = append(free['v'], strconv.Itoa(i))
	}
	given := map[string]string{}
	var live []string
	lines := f.lines[:f.done]
	for i := f.done; i < len(f.lines); i++ {
		live = slices.DeleteFunc(live, func(p string) bool {
			if last[p] <= i {
				free[p[1]] = slices.Insert(free[p[1]], 0, given[p])
			}
			return last[p] <= i
		})
		line := placeholder.ReplaceAllStringFunc(f.lines[i], func(p string) string {
			if given[p] == "" {
				if len(free[p[1]]) == 0 {
					panic(fmt.Sprintf("%s: %s has too few registers for %s", f.name, set.name, f.lines[i]))
				}
				given[p], free[p[1]] = free[p[1]][0], free[p[1]][1:]
				live = append(live, p)
			}
			return given[p]
		})
		if m := moves.FindStringSubmatch(line); m == nil || m[1] != m[2] {
			lines = append(lines, line)
		}
	}
	f.lines, f.done, f.loops = lines, len(lines), nil
}

// finish adds the function and its declaration to the file.
func (f *function) finish() {
	fmt.Fprintf(&f.decls, "//go:noescape\nfunc %s%s\n\n", f.name, f.signature)
	fmt.Fprintf(&f.text, "\n// func %s%s\nTEXT ·%[1]s(SB), NOSPLIT, $0-%[3]d\n", f.name, f.signature, f.frame)
	for _, line := range f.lines {
		if !strings.HasSuffix(line, ":") {
			f.text.WriteByte('\t')
		}
		fmt.Fprintln(&f.text, strings.ReplaceAll(line, " 0(", " ("))
	}
}
