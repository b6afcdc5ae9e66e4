package export_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/codegen"
	"github.com/mmp/mmp/internal/codegen/c"
	"github.com/mmp/mmp/internal/codegen/wrap"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
)

// newSoftmaxFixture writes a header for each of caseCount random calibrations; cases.c, which wraps
// their NAME_probabilities; and main.c, which prints the probabilities of random outputs.
func newSoftmaxFixture(t *testing.T, caseCount, rowCount int) *fixture {
	fx := &fixture{T: t, directory: t.TempDir()}
	var wrappers, declarations, calls strings.Builder
	for seed := range caseCount {
		softmax, name := testmodel.NewSoftmaxCase(uint64(seed), 26), fmt.Sprint("m", seed)
		m, err := (&mmp.Model{
			Schema:  &data.Schema{Fields: []data.Field{{Name: "x", Min: -2, Max: 2}}},
			Network: nn.Chain[nn.Operator](nn.Dense(nn.Linear, 1, softmax.OutputCount, nil)),
		}).Integer()
		if err != nil {
			t.Fatal(err)
		}
		output, err := c.Generate(&codegen.Module{Name: name, Program: m.Program(), Schema: m.Schema, Softmax: softmax.Softmax})
		if err != nil {
			t.Fatal(err)
		}
		fx.writeFile(name+".h", string(output.Files[0].Text))
		signature := "void run_" + name + "(const int32_t out[], uint16_t probabilities[])"
		fmt.Fprintf(&wrappers, "#include \"%s.h\"\n%s { %[1]s_probabilities(out, probabilities); }\n", name, signature)
		fmt.Fprintf(&declarations, "%s;\n", signature)
		for _, out := range softmax.DrawOutputs(rowCount) {
			expected := softmax.Softmax.AppendProbabilities(nil, out)
			fmt.Fprintf(&calls, "    RUN(%s, %d, %s);\n", name, len(expected), wrap.FormatList("", "%d", out))
			fx.expected += fmt.Sprintf("%04x\n", expected)
		}
	}
	fx.writeFile("cases.c", wrappers.String())
	fx.writeFile("main.c", "#include \"print.h\"\n"+declarations.String()+`
static uint16_t probabilities[27];
static void print_probabilities(int count)
{
    for (int k = 0; k < count; k++) {
        putchar(k == 0 ? '[' : ' ');
        print_hex(probabilities[k], 4);
    }
    putchar(']');
    putchar('\n');
}
#define RUN(name, count, ...) { \
    static const int32_t out[] = {__VA_ARGS__}; run_##name(out, probabilities); print_probabilities(count); }
int main(void)
{
`+calls.String()+"    return 0;\n}\n")
	return fx
}

func TestProbabilitiesWithSanitizers(t *testing.T) {
	requireTools(t, "gcc", "g++")
	fx := newSoftmaxFixture(t, 40, 24)
	fx.assertOutput(gcc+sanitizers+"-I$TESTDATA main.c cases.c && ASAN_OPTIONS=detect_leaks=0 ./a.out", fx.expected)
	fx.runCommand("g++ -fsyntax-only" + strict + "-x c++ cases.c")
}

func TestProbabilitiesOnAVR(t *testing.T) {
	requireTools(t, "avr-gcc", "simavr")
	fx := newSoftmaxFixture(t, 10, 8)
	fx.runCommand(avrGCC + "-mmcu=atmega644p -I$TESTDATA main.c cases.c $TESTDATA/avr.c")
	fx.simulateAVR("atmega644p")

	// Other constants push the tables out of the first 64 KiB.
	fx.writeFile("padding.S", ".section .progmem.data, \"a\"\n.skip 0x10000\n")
	fx.runCommand(avrGCC + "-mmcu=atmega1284p -I$TESTDATA padding.S main.c cases.c $TESTDATA/avr.c")
	fx.simulateAVR("atmega1284p")
}

func TestProbabilitiesNeedNoMultiplierOrHelper(t *testing.T) {
	requireTools(t, "riscv64-unknown-elf-gcc", "arm-none-eabi-gcc")
	fx := newSoftmaxFixture(t, 10, 0)
	for _, level := range []string{"-O0", "-Os", "-O2"} {
		fx.assertOutput(rv32+level+strict+"-c cases.c && riscv64-unknown-elf-nm --undefined-only cases.o", "")
		fx.assertOutput(cortexM0+level+strict+"-c cases.c && arm-none-eabi-nm --undefined-only cases.o", "")
		if regexp.MustCompile(`\smuls?\s`).MatchString(fx.runCommand("arm-none-eabi-objdump -d cases.o")) {
			t.Errorf("the code for Cortex-M0 at %s multiplies", level)
		}
	}
}

func TestUnusedHeaderFunctionsCostNothing(t *testing.T) {
	requireTools(t, "avr-gcc", "arm-none-eabi-gcc")
	s := testmodel.GetFamily("table").New(1)
	m := wrapClassifier(s)
	fx := newFixture(t, m, s, "")
	fx.writeFile("unused.c", "#include \"model.h\"\n")
	for compiler, sizeTool := range map[string]string{avrGCC + "-mmcu=atmega328p ": "avr-size", cortexM0: "arm-none-eabi-size"} {
		for _, level := range []string{"-O0", "-Os", "-O2"} {
			fx.assertOutput(compiler+level+" -c unused.c && "+sizeTool+" unused.o | awk 'NR == 2 { print $4 }'", "0\n")
		}
	}
}
