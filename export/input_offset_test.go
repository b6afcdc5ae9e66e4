package export_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/export"
	"github.com/mmp/mmp/nn"
)

const inputOffset = 500_000_000

// offsetValues are raw values of a column near inputOffset. One is the marker −999, and another
// equals it only after the offset is subtracted.
var offsetValues = []float64{-999, inputOffset - 999, inputOffset, inputOffset + 1, inputOffset - 700, -998, 0, 1<<29 - 1, -1<<29 + 1}

// newOffsetFixture exports a regression on one column that has an IntegerOffset and a marker. It
// returns the integer score of each of offsetValues, a line each.
func newOffsetFixture(t *testing.T) (fx *fixture, expected string) {
	floats := &mmp.Model{
		Schema: &data.Schema{Missing: []string{"-999"}, Fields: []data.Field{{
			Name: "clock", Offset: inputOffset, IntegerOffset: inputOffset, Shift: -9, Flag: true,
			Typical: inputOffset, Min: inputOffset - 1000, Max: inputOffset + 1000,
		}}},
		Network: &nn.Network{Operators: []nn.Operator{nn.Dense(nn.Linear, 2, 1, []float32{1, 4})}},
		Target:  data.Target{Name: "y"},
	}
	m, err := floats.Integer()
	if err != nil {
		t.Fatal(err)
	}
	var options export.Options
	for i, x := range offsetValues {
		scores := make([]float64, 1)
		if err := m.Scores(scores, []float64{x}); err != nil {
			t.Fatal(err)
		}
		exact := []float64{4, -999.0 / 512, 0, 1.0 / 512, -700.0 / 512}
		if value := m.Decide(scores).Value; i < len(exact) && math.Abs(value-exact[i]) > 1e-4 {
			t.Errorf("clock %v: prediction %v, expected %v", x, value, exact[i])
		}
		expected += fmt.Sprintln(int32(scores[0]))
		options.Check = append(options.Check, []float64{x})
	}
	options.Check[0][0] = math.NaN() // as Schema.Bind reads the marker
	fx = &fixture{T: t, directory: t.TempDir(), program: m.Program()}
	fx.writeFiles(export.C(m, options))
	files, _, err := export.Verilog(m, options)
	fx.writeFiles(files, err)
	return fx, expected
}

func TestInputOffsetWithMarkerInC(t *testing.T) {
	requireTools(t, "gcc")
	fx, expected := newOffsetFixture(t)
	var calls strings.Builder
	for _, x := range offsetValues {
		fmt.Fprintf(&calls, "    print_score(%d);\n", int32(x))
	}
	fx.writeFile("main.c", `#include <stdio.h>
#include "model.h"
static void print_score(int32_t value)
{
    int64_t scaled = ((int64_t)value - MODEL_OFFSET_CLOCK) * (INT64_C(1) << MODEL_SHIFT_CLOCK);
    int32_t in[1], out[1];
    in[0] = (int32_t)(scaled > INT32_MAX ? INT32_MAX : scaled < -INT32_MAX ? -INT32_MAX : scaled);
    if (MODEL_IS_MISSING_MARKER(value)) in[0] = MODEL_MISSING;
    model_predict(in, out);
    printf("%ld\n", (long)out[0]);
}
int main(void)
{
`+calls.String()+"}\n")
	fx.assertOutput(gcc+"-fsanitize=undefined -fno-sanitize-recover=all main.c model.c && ./a.out", expected)
	fx.assertOutput(gcc+"check.c model.c && ./a.out", expected)
}

func TestInputOffsetWithMarkerInVerilog(t *testing.T) {
	requireTools(t, "iverilog")
	fx, expected := newOffsetFixture(t)
	fx.assertOutput(formatSimulation("model.v", 4, 0), expected)
	for _, fractionBits := range []int{0, 2} {
		var words []string
		for _, x := range offsetValues {
			words = append(words, fmt.Sprintf("32'h%x", uint32(int32(x)<<fractionBits)))
		}
		fx.assertOutput(fx.writeRawTestbench(words, fractionBits, `"%0d", out_data`), expected)
	}
}
