// Package verilog generates one synthesizable Verilog-2005 module with no multiplier. The module is
// a small processor that executes a straight-line program from ROM. templates/model.v.tmpl defines
// its instructions, and [machine.Timings] is its cost model.
package verilog

import (
	"embed"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/codegen"
	"github.com/mmp/mmp/internal/codegen/wrap"
)

//go:embed templates
var templateFiles embed.FS

var getTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"formatInt64": func(x int32) string { return formatInt64(int64(x)) },
		"formatWords": func(values []int32) string {
			words := make([]uint32, len(values))
			for i, v := range values {
				words[i] = uint32(v)
			}
			return wrap.FormatList("\n            ", "32'h%x", words)
		},
	}).ParseFS(templateFiles, "templates/*"))
})

// Generate is the [codegen.Generator] of NAME.v and check.v.
func Generate(module *codegen.Module) (codegen.Output, error) {
	if err := module.RefuseSignal(); err != nil {
		return codegen.Output{}, err
	}
	m := assembleProgram(module)
	files, err := module.RenderFiles(getTemplates(), m, "v")
	return codegen.Output{Files: files, Timings: m.Timings()}, err
}

// Timings returns the cycles of a row for each number of lanes.
func (m *machine) Timings() []codegen.Timing {
	var timings []codegen.Timing
	for lanes := 1; lanes <= tileSize; lanes *= 2 {
		cycles := 1 // for the first output to be loaded
		for _, in := range m.code {
			cycles += max(in.steps, 1) * max((in.rows+lanes-1)/lanes, 1)
		}
		timings = append(timings, codegen.Timing{Lanes: lanes, Cycles: cycles})
	}
	return timings
}

// Opcodes returns the names of the instructions, by number.
func (m *machine) Opcodes() []string { return opcodeNames }

// AddressBits returns the width of an address in RAM.
func (m *machine) AddressBits() int { return max(bits.Len(uint(m.ValueCount-1)), 4) }

// FormatInstructions returns the contents of the instruction ROM.
func (m *machine) FormatInstructions() []string {
	flag := map[bool]int{true: 1}
	words := make([]string, len(m.code))
	for i, in := range m.code {
		number := uint32(in.number)
		if in.steps > 0 {
			number = uint32(max(in.rows-1, 0)<<28 | (in.steps - 1))
		}
		words[i] = fmt.Sprintf("{%s, 2'b%d%d, 6'h%02x, %d'd%d, 32'h%08x}",
			opcodeNames[in.op], flag[in.first], flag[in.store], in.shift&63, m.AddressBits(), in.address, number)
	}
	return words
}

// FormatWeights returns the contents of the weight ROM.
func (m *machine) FormatWeights() []string {
	words := make([]string, len(m.weights))
	for i, codes := range m.weights {
		word := new(big.Int)
		for _, code := range slices.Backward(codes[:]) {
			word.Lsh(word, uint(m.CodeBits)).Add(word, big.NewInt(int64(code)))
		}
		words[i] = fmt.Sprintf("%d'h%0*x", tileSize*m.CodeBits, tileSize*m.CodeBits/4, word)
	}
	return words
}

// FormatInputCases returns the items of a case statement that gives each numeric input's offset and exponent.
func (m *machine) FormatInputCases() string {
	var text strings.Builder
	for j, field := range m.Schema.Fields {
		if in := m.Program.Inputs[j]; field.Kind == data.Numeric {
			// No raw value near a larger offset fits the port, and every other saturates.
			offset := int64(min(max(in.Offset, -math.MaxUint32), math.MaxUint32))
			fmt.Fprintf(&text, "\n            %d'd%d: encode_input = encode_number(value, %s, %d - FRACTION_BITS);", m.AddressBits(), j, formatInt64(offset), in.Exponent)
		}
	}
	return text.String()
}

func formatInt64(x int64) string { return fmt.Sprintf("64'sh%016x", uint64(x)) }
