package export_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/export"
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/codegen"
	"github.com/mmp/mmp/internal/codegen/c"
	"github.com/mmp/mmp/internal/emulator"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
)

// The self-test runs each row with model_predict, and the first rows as a stream with model_push.
const runSanitizedCheck = gcc + sanitizers + "check.c model.c && ASAN_OPTIONS=detect_leaks=0 ./a.out"

func TestSignalsWithSanitizers(t *testing.T) {
	requireTools(t, "gcc")
	for i, family := range testmodel.SignalFamilies {
		for seed := range *seeds {
			family := family.WithActivationBits(testmodel.ActivationBits[(i+int(seed))%len(testmodel.ActivationBits)])
			t.Run(fmt.Sprint(family.Name, "/", seed), func(t *testing.T) {
				t.Parallel()
				s := family.New(seed)
				fx := newFixture(t, wrapModel(s), s, "")
				fx.assertOutput(runSanitizedCheck, fx.expected)
			})
		}
	}
}

// newRandomStreamFixture generates the C of a model whose program is replaced by a random stream.
func newRandomStreamFixture(t *testing.T, seed uint64, signal data.Signal, branchCount int, name chip.Name) *fixture {
	g := testmodel.StreamGenerator{Rand: rand.New(rand.NewPCG(seed, 1))}
	random := g.DrawProgram(signal.Length, len(signal.Channels), branchCount)
	schema, err := data.NewSignalSchema(signal, slices.Repeat([]data.Field{{Max: 1, IsInteger: true}}, len(signal.Channels)))
	if err != nil {
		t.Fatal(err)
	}
	layer := nn.Dense(nn.Linear, random.Inputs, random.Outputs(), slices.Repeat([]float32{1}, random.Inputs*random.Outputs()))
	program, err := fixed.Lower(nn.Chain[nn.Operator](layer), schema)
	if err != nil {
		t.Fatal(err)
	}
	ir.Unwrap(program).Stages = random.Stages
	module := &codegen.Module{Name: "model", Program: program, Schema: schema, Budget: chip.Budget{Chip: name}}
	for _, in := range g.DrawRows(5, random.Inputs) {
		row := make([]float64, len(in))
		for j, x := range in {
			if row[j] = float64(x); x == fixed.Missing {
				row[j] = math.NaN()
			}
		}
		module.CheckRows = append(module.CheckRows, row)
	}
	fx := &fixture{T: t, directory: t.TempDir(), expected: formatOutputs(program, module.CheckRows)}
	output, err := c.Generate(module)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range output.Files {
		fx.writeFile(file.Name, string(file.Text))
	}
	return fx
}

// Random streams have the windows that no network is lowered to.
func TestEveryGeometryWithSanitizers(t *testing.T) {
	requireTools(t, "gcc")
	for i, test := range []struct {
		length, hop, branchCount int
		chip                     chip.Name
		state                    string
	}{{1, 2, 3, "", "ring"}, {45, 23, 6, "", "ring"}, {900, 450, 2, "", "windows"}, {30, 7, 4, chip.CortexM0, "ring"}, {900, 901, 3, chip.CortexM4, "windows"}} {
		for seed := range *seeds {
			signal := data.Signal{Channels: []string{"x", "y"}, Length: test.length, Hop: test.hop}
			fx := newRandomStreamFixture(t, seed<<8+uint64(i), signal, test.branchCount, test.chip)
			if seed == 0 && !strings.Contains(fx.readFile("model.h"), " "+test.state+"[") {
				t.Errorf("the state of %+v has no %s", test, test.state)
			}
			fx.assertOutput(runSanitizedCheck, fx.expected)
		}
	}
}

func TestSelfTestNamesTheWindowThatDiffers(t *testing.T) {
	fx := newFamilyFixture(t, "unpooled", "gcc")
	fx.runCommand("gcc -c model.c")
	for fault, message := range map[string]string{
		"(model_push(a, b, c) && ((c)[0] ^= ++call_count == 2, 1))": "\nwindow 2 of the stream: ",
		"(model_push(a, b, c) || ++call_count == 5)":                "\nsample 5 of the stream: push returns 1 but should return 0",
	} {
		fx.writeFile("faulty.c", fmt.Sprintf("#include \"model.h\"\nstatic int call_count;\n#define model_push(a, b, c) %s\n#include \"check.c\"\n", fault))
		fx.assertFailure("gcc faulty.c model.o && ./a.out", message)
	}
}

// The test limits the RAM so that in[] does not fit, and the self-test pushes its rows.
func TestPortableSignalOnAVR(t *testing.T) {
	fx := newFamilyFixture(t, "morphological", "avr-gcc", "simavr")
	fx.runCommand(fmt.Sprintf(avrGCC+"-mmcu=atmega1284p -DMODEL_AVAILABLE_RAM=%d -c check.c model.c", fx.readRequiredRAM()+200))
	fx.assertOutput("avr-nm --undefined-only check.o | grep -c model_predict; avr-gcc -mmcu=atmega1284p -Os check.o model.o $TESTDATA/avr.c", "0\n")
	if sizes := fx.readSectionSizes("avr-size"); sizes[".progmem.data"] != fx.program.Bytes() || sizes[".data"]+sizes[".rodata"]+sizes[".bss"] > 0 {
		fx.Errorf("sections %v, for %d bytes of tables", sizes, fx.program.Bytes())
	}
	fx.simulateAVR("atmega1284p")
}

func TestPortableSignalNeedsNoHelperAndFitsItsRAM(t *testing.T) {
	fx := newFamilyFixture(t, "separable", "riscv64-unknown-elf-gcc")
	emulator.RequireTools(t, chip.RV32I)
	for _, level := range []string{"-Os", "-O2"} {
		fx.assertOutput(rv32+level+" -fbuiltin -c model.c && riscv64-unknown-elf-nm --undefined-only model.o", "")
	}
	files := []export.File{{Name: "model.h", Text: []byte(fx.readFile("model.h"))}, {Name: "model.c", Text: []byte(fx.readFile("model.c"))}}
	program, err := emulator.Compile(files, emulator.Options{Chip: chip.RV32I, OutputCount: fx.program.Outputs(), IsStream: true, Flags: []string{"-O0"}})
	if err != nil {
		t.Fatal(err)
	}
	const channels, length = 3, 50
	results, err := program.RunStream(slices.Repeat([][]int32{{1 << 20, -1 << 20, 5}}, length))
	if err != nil {
		t.Fatal(err)
	}
	limit := fx.readRequiredRAM() - 4*(channels+fx.program.Outputs())
	if used := program.StateSize + results[length-1].Stack; used > limit || used < fx.program.RAM() {
		t.Errorf("%d bytes of state and stack, expected from the %d of the arrays to %d", used, fx.program.RAM(), limit)
	}
}

func TestStateHasTheFormWithLessRAM(t *testing.T) {
	s := testmodel.GetFamily("filter bank").WithActivationBits(8).New(1)
	measureRAM := func(hop int) int {
		s.Schema.Signal.Hop = hop
		result, err := export.Generate(wrapModel(s), "c", export.Options{Chip: chip.AVR, MaxRAM: 1 << 15, Optimize: chip.Size})
		if err != nil {
			t.Fatal(err)
		}
		return result.RAM
	}
	const ringBytes = 4 * 200
	if one, two, many := measureRAM(200), measureRAM(100), measureRAM(1); one >= ringBytes || two >= 2*one || two <= one || many > one+ringBytes+16 {
		t.Errorf("%d, %d and %d bytes of RAM for 1, 2 and 200 open windows", one, two, many)
	}
}

func TestHeaderDescribesChannels(t *testing.T) {
	s := testmodel.GetFamily("separable").New(1)
	s.Schema.Signal.SampleRate, s.Schema.Signal.TimeColumn, s.Schema.Signal.MaxStep = 1/0.020000000000000018, "t\n*/", 1
	header := newFixture(t, wrapModel(s), s, "").readFile("model.h")
	for _, expected := range []string{`#define MODEL_SAMPLE_RATE 50 // samples per unit of the column "t\n*\/"`, "#define MODEL_CHANNELS 3\n", "#define MODEL_WINDOW 50\n", "#define MODEL_HOP 20\n", `// sample[2] is "channel2".`, "#define MODEL_IN_CHANNEL2 2\n"} {
		if !strings.Contains(header, expected) {
			t.Errorf("the header lacks %q", expected)
		}
	}
	if count := strings.Count(header, "#define MODEL_IN_"); count != 3 {
		t.Errorf("the header describes %d inputs, expected the 3 channels", count)
	}
}

func TestVerilogRefusesASignal(t *testing.T) {
	for _, isPipeline := range []bool{false, true} {
		_, _, err := export.Verilog(wrapModel(testmodel.GetFamily("unpooled").New(1)), export.Options{Pipeline: isPipeline})
		if err == nil || !strings.Contains(err.Error(), "Convolution") || !strings.Contains(err.Error(), "as C") {
			t.Errorf("with Pipeline %v, the error is %v", isPipeline, err)
		}
	}
}

// The window's inputs alone would exceed the RAM of an ATmega328P.
func TestAStreamFitsWhereItsWindowDoesNot(t *testing.T) {
	schema, err := data.NewSignalSchema(data.Signal{Channels: []string{"x"}, Length: 1000, Hop: 1000}, []data.Field{{Max: 1}})
	if err != nil {
		t.Fatal(err)
	}
	pool := &nn.GlobalPool{Input: nn.Signal(1000, 1), Kinds: []nn.Kind{nn.MaxPlus}}
	m := &mmp.Model{Schema: schema, Network: nn.Chain[nn.Operator](pool), Budget: chip.Budget{Chip: chip.AVR}}
	if cost, err := m.MeasureCost(""); err != nil || cost.RAM > 100 {
		t.Errorf("the cost is %v (%v), expected at most 100 bytes of RAM", cost, err)
	}
}
