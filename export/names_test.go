package export_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/export"
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/testmodel"
)

// newSpecialNamesModel returns a model whose names contain quotes, comment delimiters and keywords.
func newSpecialNamesModel() (*mmp.Model, *testmodel.Model) {
	s := testmodel.GetFamily("table").New(2)
	for j, name := range []string{"a b", "A-B", "int", "*/ #error /* \\", "温度\u202e", "x\n`define y\r??/"} {
		s.Schema.Fields[j].Name = name
	}
	s.Schema.Fields[2].Categories = []string{"", "0", "synthesis translate_off */*/"}
	m := wrapModel(s)
	m.Target.Name, m.Target.Classes = "wire", []string{"\"%s\\\n??/", "é1\xff", "É1"}
	return m, s
}

func newSpecialNamesFixture(t *testing.T, name string) (fx *fixture, classes []string) {
	m, s := newSpecialNamesModel()
	return newFixture(t, m, s, name), m.Target.Classes
}

func TestSpecialNamesInC(t *testing.T) {
	requireTools(t, "gcc", "g++")
	fx, classes := newSpecialNamesFixture(t, "int")
	fx.assertOutput(gcc+"check.c int.c && ./a.out", fx.expected)

	// A second model goes in the same program, which is C++.
	other := testmodel.GetFamily("regression").New(1)
	fx.writeFiles(export.C(wrapModel(other), export.Options{Name: "Other"}))
	fx.writeFile("main.cpp", `#include <stdio.h>
#include "int.h"
#include "Other.h"
int main()
{
    const char *names[INT_CLASSES] = INT_NAMES;
    const int shifts[INT_INPUTS] = INT_SHIFTS;
    int32_t in[INT_INPUTS], out[INT_OUTPUTS];
    for (int j = 0; j < INT_INPUTS; j++) in[j] = int_MISSING;
    Other_predict(in, out);
    int_predict(in, out);
    printf("%s|%s|%s|%d %d %d %d %d", names[0], names[1], names[2],
        INT_IN_A_B, INT_IN_A_B_1, INT_CODE_INT_0_1, shifts[1] == INT_SHIFT_A_B_1, int_class(out));
}
`)
	out := make([]int32, 3)
	fx.program.Run(out, []int32{fixed.Missing, fixed.Missing, fixed.Missing, fixed.Missing, fixed.Missing, fixed.Missing})
	class := 0
	for k := range out {
		if out[k] > out[class] {
			class = k
		}
	}
	fx.assertOutput(gcc+"-c int.c && g++ -Wall -Wextra -Werror main.cpp int.o -x c++ Other.c && ./a.out",
		fmt.Sprint(strings.Join(classes, "|"), "|0 1 1 1 ", class))
}

func TestSpecialNamesInVerilog(t *testing.T) {
	requireTools(t, "iverilog", "verilator", "yosys")
	fx, _ := newSpecialNamesFixture(t, "module")
	fx.assertOutput(formatSimulation("module.v", 4, 0), fx.expected)
	fx.assertOutput("verilator --lint-only -Wall module.v", "")
	fx.assertOutput("yosys -q -p 'read_verilog -defer module.v'", "")
}

func TestSelfTestsCanFail(t *testing.T) {
	fx := newFamilyFixture(t, "regression", "gcc", "iverilog")
	fx.writeFile("model.c", strings.Replace(fx.readFile("model.c"), "*y = best;", "*y = best + 4096;", 1))
	fx.writeFile("model.v", strings.Replace(fx.readFile("model.v"), "scaled + number;", "scaled + number + 4096;", 1))
	for _, command := range []string{"gcc check.c model.c && ./a.out", formatSimulation("model.v", 4, 0)} {
		fx.assertFailure(command, "but should be")
	}
}

func TestInvalidExportsAreRejected(t *testing.T) {
	m := wrapModel(testmodel.GetFamily("relu").New(1))
	for _, name := range []string{"1st", "a-b", "../up", "_x", "é", "Check", strings.Repeat("n", 32)} {
		if _, err := export.C(m, export.Options{Name: name}); err == nil {
			t.Errorf("the name %q was accepted", name)
		}
	}
	if _, err := export.C(m, export.Options{Check: [][]float64{}}); err == nil {
		t.Error("a self-test of no rows was accepted")
	}
	if _, err := export.C(m, export.Options{Check: [][]float64{{1}}}); err == nil || !strings.Contains(err.Error(), "row 0 of Options.Check has 1 values") {
		t.Errorf("a short row gave %v", err)
	}
	if _, err := export.Generate(m, "fortran", export.Options{}); err == nil || !strings.Contains(err.Error(), `"verilog"`) {
		t.Errorf("an unknown format gave %v", err)
	}
	m.Network.Flatten()[0].Weights[0] = 0.3
	if _, _, err := export.Verilog(m, export.Options{}); !errors.Is(err, fixed.ErrMultiplies) {
		t.Errorf("a weight of 0.3 gave %v", err)
	}
}
