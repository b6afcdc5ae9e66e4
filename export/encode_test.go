package export_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
	"github.com/mmp/mmp/export"
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/nn"
)

// newEncoderFixture exports columns with a positive and a negative exponent, with offsets, and a category.
func newEncoderFixture(t *testing.T, markers ...string) (*fixture, *mmp.Model) {
	newClock := func(name string, offset float64, shift int) data.Field {
		radius := math.Ldexp(1, -shift)
		return data.Field{Name: name, Offset: offset, IntegerOffset: offset, Shift: shift, Typical: offset, Min: offset - radius, Max: offset + radius}
	}
	m, err := (&mmp.Model{
		Schema: &data.Schema{Missing: markers, Fields: []data.Field{
			{Name: "narrow", Min: -2, Max: 2},
			{Name: "tiny", Shift: 20, Min: -1e-6, Max: 1e-6},
			{Name: "wide", Shift: -30, Min: -1 << 31, Max: 1 << 31},
			{Name: "huge", Shift: -56, Min: -1 << 57, Max: 1 << 57},
			newClock("seconds", 1<<30, -9),
			newClock("microseconds", -1<<50, -32),
			{Name: "kind", Kind: data.Categorical, Categories: []string{"a", "b"}},
		}},
		Network: nn.Chain[nn.Operator](nn.Dense(nn.Linear, 8, 1, slices.Repeat([]float32{1}, 8))),
		Target:  data.Target{Name: "y"},
	}).Integer()
	if err != nil {
		t.Fatal(err)
	}
	fx := &fixture{T: t, directory: t.TempDir(), program: m.Program()}
	fx.writeFiles(export.C(m, export.Options{}))
	return fx, m
}

// writeEncoderCalls writes a main.c that calls each conversion on ties, extremes and markers, and sets
// fx.expected. The floating-point arguments are exact in floatBits bits.
func (fx *fixture) writeEncoderCalls(m *mmp.Model, floatBits int) {
	var calls strings.Builder
	fx.expected = ""
	for j, in := range fx.program.Inputs {
		isNumeric := m.Schema.Fields[j].Kind == data.Numeric
		addCall := func(x float64, format string, arguments ...any) {
			if isNumeric && slices.Contains(m.Schema.ParseMarkers(), x) {
				x = math.NaN()
			}
			fmt.Fprintf(&calls, "    print_input(model_"+format+");\n", arguments...)
			fx.expected += fmt.Sprintf("%08x\n", uint32(in.Quantize(x)))
		}
		values := []float64{0, 1, -999, 512, -512, math.MaxInt32, -math.MaxInt32, 1 << 62, -1 << 62, 1e38}
		for _, scaled := range []float64{0.49999999999999994, 0.5, -0.5, 2.5, -2.5, 1<<31 - 1.5, -1<<31 + 0.5, -1 << 31} {
			values = append(values, math.Ldexp(scaled, -in.Exponent)+in.Offset)
		}
		for _, x := range values {
			if x == math.Trunc(x) && math.Abs(x) < 1<<63 {
				addCall(x, "encode_int64(%d, %.0fLL)", j, x)
			}
			if word := x * 4; isNumeric && in.Offset == 0 && word == math.Trunc(word) && math.Abs(word) <= math.MaxInt32 {
				addCall(x, "encode_number(%.0fL, 2, %d)", word, in.Exponent)
			}
			if floatBits == 32 {
				x = float64(float32(x))
			}
			addCall(x, "encode_float(%d, %x)", j, x)
		}
		addCall(math.NaN(), "encode_float(%d, NAN)", j)
		addCall(math.Inf(1), "encode_float(%d, INFINITY)", j)
		addCall(math.Inf(-1), "encode_float(%d, -INFINITY)", j)
	}
	for _, shift := range []int{-33, -32, 0, 1} {
		fmt.Fprintf(&calls, "    print_input(model_scale_number(MODEL_MISSING, 0, %d));\n", shift)
		fx.expected += fmt.Sprintf("%08x\n", uint32(fixed.Input{Exponent: shift}.Quantize(math.MinInt32)))
	}
	fx.writeFile("main.c", `#include <math.h>
#include "model.h"
#include "print.h"
static void print_input(int32_t input)
{
    print_hex((uint32_t)input, 8);
    putchar('\n');
}
int main(void)
{
`+calls.String()+"    return 0;\n}\n")
}

func TestConversionsEqualQuantize(t *testing.T) {
	requireTools(t, "gcc", "g++", "avr-gcc", "simavr")
	for _, markers := range [][]string{nil, {"-999", "1", "-inf"}} {
		fx, m := newEncoderFixture(t, markers...)
		fx.writeEncoderCalls(m, 64)
		fx.assertOutput(gcc+"-fsanitize=undefined,float-cast-overflow -fno-sanitize-recover=all -I$TESTDATA main.c && ./a.out", fx.expected)
		fx.runCommand("g++ -fsyntax-only" + strict + "-x c++ model.h")
		fx.writeEncoderCalls(m, 32)
		fx.runCommand(avrGCC + "-mmcu=atmega328p -I$TESTDATA main.c $TESTDATA/avr.c -lm")
		fx.simulateAVR("atmega328p")
	}
}

func TestMarkerBeyondFloat32CompilesOnAVR(t *testing.T) {
	requireTools(t, "gcc", "avr-gcc")
	fx, m := newEncoderFixture(t, "1e300", "1e-300")
	fx.runCommand(avrGCC + "-mmcu=atmega328p -c model.c")
	fx.writeEncoderCalls(m, 64)
	fx.assertOutput(gcc+"-I$TESTDATA main.c && ./a.out", fx.expected)
}

func TestReleasedFirmwareStillWorks(t *testing.T) {
	requireTools(t, "avr-gcc", "simavr")
	table, err := files.Read("../cmd/mmp/penguins.csv", files.Options{})
	if err != nil {
		t.Fatal(err)
	}
	m, err := mmp.Fit(t.Context(), table, "species", &mmp.FitOptions{Ignore: []string{"year"}, Layers: "linear:8,max/2,linear", Epochs: 30})
	if err != nil {
		t.Fatal(err)
	}
	for _, m.ActivationBits = range []int{32, 8} {
		fx := &fixture{T: t, directory: t.TempDir(), expected: "Gentoo\n"}
		fx.writeFiles(export.C(m, export.Options{Name: "penguins"}))
		for _, comment := range []string{
			"\"body_mass_g\".\n// Pass its integer value, unscaled",
			"penguins_encode_float: a bare shift can overflow.\n#define PENGUINS_IN_BILL_LENGTH_MM",
		} {
			if !strings.Contains(fx.readFile("penguins.h"), comment) {
				t.Errorf("penguins.h lacks %q", comment)
			}
		}
		fx.runCommand("avr-gcc -mmcu=atmega328p -Os -Wall -Werror -I. $TESTDATA/released_firmware.c penguins.c")
		fx.simulateAVR("atmega328p")
	}
}
