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

// newMultiOutputFixture exports 2^20·x + 1.6e9, x/2^20 + 2^−18 and −x − 7.5, under names that need escaping and collide.
func newMultiOutputFixture(t *testing.T) (*fixture, *mmp.Model) {
	m, err := (&mmp.Model{
		Schema:  &data.Schema{Fields: []data.Field{{Name: "x", Min: -2, Max: 2}}},
		Network: nn.Chain[nn.Operator](nn.Dense(nn.Linear, 1, 3, []float32{1 << 20, 1.0 / (1 << 20), -1}), nn.NewBias([]float32{0, 1.0 / (1 << 18), 0})),
		Target:  data.Target{Outputs: []data.TargetColumn{{Name: "end time", Offset: 1.6e9}, {Name: "End-Time"}, {Name: "*/ #error\n`x \\", Offset: -7.5}}},
	}).Integer()
	if err != nil {
		t.Fatal(err)
	}
	fx := &fixture{T: t, directory: t.TempDir(), program: m.Program()}
	for _, format := range export.ListFormats() {
		result, err := export.Generate(m, format, export.Options{Check: [][]float64{{1.5}}})
		fx.writeFiles(result.Files, err)
	}
	scores := make([]float64, 3)
	if err := m.Scores(scores, []float64{1.5}); err != nil {
		t.Fatal(err)
	}
	fx.expected = fmt.Sprintf("%.0f,%.0f,%.0f\n", scores[0], scores[1], scores[2])
	return fx, m
}

func TestSeveralOutputsInC(t *testing.T) {
	requireTools(t, "gcc")
	fx, _ := newMultiOutputFixture(t)
	fx.writeFile("main.c", `#include <math.h>
#include <stdio.h>
#include "model.h"
#define PREDICT(name) (ldexp(out[MODEL_OUT_##name], -MODEL_OUTPUT_SHIFT_##name) + MODEL_OUTPUT_OFFSET_##name)
#if defined MODEL_OUTPUT_SHIFT || defined MODEL_OUTPUT_OFFSET
#error no one shift or offset applies to every output
#endif
int main(void)
{
    int32_t in[] = {(int32_t)ldexp(1.5, MODEL_SHIFT_X)}, out[MODEL_OUTPUTS];
    model_predict(in, out);
    printf("%.0f %.6f %.6f", PREDICT(END_TIME), ldexp(PREDICT(END_TIME_1), 20), PREDICT(ERROR_X));
}
`)
	fx.assertOutput(gcc+"main.c model.c -lm && ./a.out", "1601572864 5.500000 -9.000000")
	fx.assertOutput(gcc+"check.c model.c && ./a.out", fx.expected)
}

func TestSeveralOutputsInVerilog(t *testing.T) {
	requireTools(t, "iverilog")
	fx, m := newMultiOutputFixture(t)
	fx.assertOutput(formatSimulation("model.v", 4, 0), fx.expected)
	exponents := m.Program().Exponents
	for _, comment := range []string{
		fmt.Sprintf("// The prediction is out[0] / 2^%d + 1600000000.", exponents[0]),
		fmt.Sprintf(`// out[1] is "End-Time", times 2^%d.`, exponents[1]),
		fmt.Sprintf("// The prediction is out[2] / 2^%d + -7.5.", exponents[2]),
	} {
		if !strings.Contains(fx.readFile("model.v"), comment) {
			t.Errorf("model.v lacks the comment %s", comment)
		}
	}
}

func TestIntegerPredictionsUseEachOutputsExponent(t *testing.T) {
	_, m := newMultiOutputFixture(t)
	prediction, err := m.Predict([]float64{1.5})
	if err != nil {
		t.Fatal(err)
	}
	for k, expected := range []float64{1601572864, 5.5 / (1 << 20), -9} {
		if math.Abs(prediction.Values()[k]/expected-1) > 1e-6 {
			t.Errorf("output %d is %v, expected %v", k, prediction.Values()[k], expected)
		}
	}
}
