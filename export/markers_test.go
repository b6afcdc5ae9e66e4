package export_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/export"
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/nn"
)

// newMarkerFixture exports a regression on a narrow column, a category and a wide column.
func newMarkerFixture(t *testing.T, offset float64) (*fixture, *mmp.Model) {
	m, err := (&mmp.Model{
		Schema: &data.Schema{
			Missing: []string{"-999", "0.5", "99.9", "1e30", "inf", "*/ n.d. \\"},
			Fields: []data.Field{
				{Name: "narrow", Typical: 1, Min: -2, Max: 2, Flag: true},
				{Name: "kind", Kind: data.Categorical, Categories: []string{"a", "b"}},
				{Name: "wide", Shift: -30, Typical: 1 << 29, Min: -1 << 31, Max: 1 << 31},
			},
		},
		Network: &nn.Network{Operators: []nn.Operator{nn.Dense(nn.Linear, 5, 1, []float32{1, 4, 0, 2, 1})}},
		Target:  data.Target{Name: "y", Offset: offset},
	}).Integer()
	if err != nil {
		t.Fatal(err)
	}
	fx := &fixture{T: t, directory: t.TempDir(), program: m.Program()}
	options := export.Options{Check: [][]float64{{1, 1, 1}}}
	fx.writeFiles(export.C(m, options))
	files, _, err := export.Verilog(m, options)
	fx.writeFiles(files, err)
	return fx, m
}

// rawWords are raw numbers with rawFractionBits fraction bits: markers, their neighbors, ties and extremes.
var rawWords = []int32{-999 << 2, -999<<2 + 1, -999, 2, 1, 0, -5, 400, 1 << 6, -1 << 6, 1 << 7, -3 << 7, math.MaxInt32, -math.MaxInt32, fixed.Missing}

const rawFractionBits = 2

// predictRawWords returns the two numeric inputs and the score of each row {word, "b", word}, a line each.
func predictRawWords(t *testing.T, m *mmp.Model) string {
	var numbers []float64
	var kinds []string
	for _, word := range rawWords {
		x := math.Ldexp(float64(word), -rawFractionBits)
		if word == fixed.Missing {
			x = math.NaN()
		}
		numbers, kinds = append(numbers, x), append(kinds, "b")
	}
	rows, err := m.Schema.Bind(data.NewTable(data.Numbers("narrow", numbers), data.Strings("kind", kinds), data.Numbers("wide", numbers)))
	if err != nil {
		t.Fatal(err)
	}
	predictions, err := m.PredictRows(rows)
	if err != nil {
		t.Fatal(err)
	}
	var lines strings.Builder
	for row := range predictions.Len() {
		inputs := m.Program().Inputs
		fmt.Fprintln(&lines, inputs[0].Quantize(rows.Value(row, 0)), inputs[2].Quantize(rows.Value(row, 2)), int32(predictions.Scores(row)[0]))
	}
	return lines.String()
}

func TestMarkersInC(t *testing.T) {
	requireTools(t, "gcc", "g++", "avr-gcc")
	fx, m := newMarkerFixture(t, 0)
	var calls strings.Builder
	for _, word := range rawWords {
		fmt.Fprintf(&calls, "    print_score((int32_t)%dLL, %d);\n", word, rawFractionBits)
	}
	fx.writeFile("main.c", `#include <stdio.h>
#include "model.h"
static void print_score(int32_t value, int fraction_bits)
{
    int32_t in[MODEL_INPUTS], out[MODEL_OUTPUTS];
    in[MODEL_IN_NARROW] = model_encode_number(value, fraction_bits, MODEL_SHIFT_NARROW);
    in[MODEL_IN_KIND] = MODEL_CODE_KIND_B;
    in[MODEL_IN_WIDE] = model_encode_number(value, fraction_bits, MODEL_SHIFT_WIDE);
    model_predict(in, out);
    printf("%ld %ld %ld\n", (long)in[0], (long)in[2], (long)out[0]);
}
int main(void)
{
`+calls.String()+`    return !(MODEL_IS_MISSING_MARKER(99.9f) && MODEL_IS_MISSING_MARKER(99.9) && !MODEL_IS_MISSING_MARKER(99.8));
}
`)
	expected := predictRawWords(t, m)
	fx.assertOutput(gcc+"-fsanitize=undefined -fno-sanitize-recover=all main.c model.c && ./a.out", expected)
	fx.assertOutput("g++ -Wall -Wextra -Werror -x c++ main.c model.c && ./a.out", expected)
	fx.runCommand(gcc + "check.c model.c && ./a.out && avr-gcc -std=gnu99 -mmcu=atmega328p -Wall -Wextra -Werror -c model.c")
}

// writeRawTestbench writes a testbench that sends rows of raw words and passes display to $display
// for each output. It returns the command that runs it.
func (fx *fixture) writeRawTestbench(rows []string, fractionBits int, display string) string {
	fx.writeFile("raw.v", fmt.Sprintf(`module raw;
    localparam ROWS = %d;
    wire [0:%d*ROWS-1] words = {%s};
    integer sent = 0, received = 0;
    reg clk = 0, rst = 1;
    wire in_ready, out_valid;
    wire signed [31:0] out_data;
    model #(.FRACTION_BITS(%d)) under_test (
        .clk(clk), .rst(rst), .in_valid(1'b1), .in_ready(in_ready), .in_data(words[32*sent +: 32]),
        .out_valid(out_valid), .out_ready(1'b1), .out_data(out_data), .out_last());
    always #1 clk = !clk;
    always @(posedge clk) begin
        rst <= 0;
        if (in_ready) sent <= sent + 1;
        if (out_valid) begin
            $display(%s);
            received = received + 1;
            if (received == ROWS) $finish(0);
        end
    end
endmodule
`, len(rows), 32*len(fx.program.Inputs), strings.Join(rows, ", "), fractionBits, display))
	return "iverilog -g2005 -Wall raw.v model.v && vvp a.out"
}

func TestMarkersInVerilog(t *testing.T) {
	requireTools(t, "iverilog", "verilator", "yosys")
	fx, m := newMarkerFixture(t, 0)
	var words []string
	for _, word := range rawWords {
		words = append(words, fmt.Sprintf("32'h%x, 32'd1, 32'h%[1]x", uint32(word)))
	}
	const display = `"%0d %0d %0d", $signed(under_test.values[0]), $signed(under_test.values[2]), out_data`
	fx.assertOutput(fx.writeRawTestbench(words, rawFractionBits, display), predictRawWords(t, m))
	fx.runCommand(formatSimulation("model.v", 4, 0))
	fx.assertOutput("verilator --lint-only -Wall model.v && verilator --lint-only -Wall -GFRACTION_BITS=2 model.v", "")
	fx.assertOutput(`yosys -q -p 'read_verilog model.v; chparam -set FRACTION_BITS 2 model; hierarchy -check -top model; proc; opt;
		select -assert-none t:$mul t:$div t:$mod t:$pow t:$dlatch'`, "")
}

func TestOutputOffset(t *testing.T) {
	requireTools(t, "gcc")
	for offset, literal := range map[float64]string{0: "0", 1.6e9: "1600000000", -3e12: "-3000000000000"} {
		fx, m := newMarkerFixture(t, offset)
		prediction, err := m.Predict([]float64{1, 1, 0})
		if err != nil || prediction.Value != offset+3 {
			t.Fatalf("prediction %v, error %v, expected %v", prediction, err, offset+3)
		}
		// The preprocessor accepts only an integer constant.
		fx.writeFile("main.c", `#include <stdio.h>
#include "model.h"
#if MODEL_OUTPUT_OFFSET == `+literal+`
int main(void)
{
    int32_t in[] = {INT32_C(1) << MODEL_SHIFT_NARROW, MODEL_CODE_KIND_B, 0}, out[1];
    model_predict(in, out);
    printf("%lld", (long long)(out[0] >> MODEL_OUTPUT_SHIFT) + MODEL_OUTPUT_OFFSET);
}
#endif
`)
		fx.assertOutput(gcc+"main.c model.c && ./a.out", fmt.Sprint(int64(offset)+3))
		if offset != 0 && !strings.Contains(fx.readFile("model.v"), " + "+literal+".") {
			t.Errorf("model.v does not give the offset %s", literal)
		}
	}
}
