package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/mmp/mmp/bench/chip/mlp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/emulator"
)

func parseCompare(arguments string) (*compareCmd, error) {
	var cli commands
	_, err := kong.Must(&cli).Parse(strings.Fields("compare train.csv test.csv --width 4 " + arguments))
	return &cli.Compare, err
}

func TestScenariosGiveBudgets(t *testing.T) {
	for _, test := range []struct {
		flags    string
		chip     chip.Name
		expected [][2]int
	}{
		{"", chip.CortexM0, [][2]int{{24576, 3000}, {5100, 3000}}},
		{"", chip.RV32I, [][2]int{{24576, 1200}, {5100, 1000}}},
		{"--scenarios mlp/2:900,avr:1:1", chip.RV32I, [][2]int{{2550, 900}}},
	} {
		command, err := parseCompare(test.flags)
		if err != nil {
			t.Fatal(err)
		}
		var got [][2]int
		for _, budget := range listBudgets(command.Scenarios, measurement{chip: test.chip, cost: chip.Cost{Flash: 5100}, meanCycles: 6000}) {
			got = append(got, [2]int{budget.MaxFlash, budget.MaxCycles})
		}
		if !slices.Equal(got, test.expected) {
			t.Errorf("%q on %s: got %v, expected %v", test.flags, test.chip, got, test.expected)
		}
	}
	for _, text := range []string{"mlp", "z80:1:1", "0:1", "1:mlp/0", "1:mlp/nan", "1:half"} {
		if _, err := parseCompare("--scenarios " + text); err == nil {
			t.Errorf("scenario %q is accepted", text)
		}
	}
}

func TestEncoderScalesOnlyValuesThatAreNotBytes(t *testing.T) {
	for _, test := range []struct {
		values   []float64
		expected [][]int32
	}{
		{[]float64{3, 200, 10, math.NaN()}, [][]int32{{3}, {200}, {10}, {10}}},
		{[]float64{-1, 4, 0, math.NaN()}, [][]int32{{0}, {255}, {51}, {51}}},
	} {
		table := data.NewTable(data.Strings("y", []string{"a", "b", "a", "b"}), data.Numbers("x", test.values))
		e, err := newEncoder(table, "y")
		if err != nil {
			t.Fatal(err)
		}
		if examples, err := e.encodeTable(table); err != nil || !reflect.DeepEqual(examples.Rows, test.expected) {
			t.Errorf("%v: got %v and error %v, expected %v", test.values, examples.Rows, err, test.expected)
		}
	}
	labels := []string{"a", "b", "a", "b"}
	if _, err := newEncoder(data.NewTable(data.Strings("y", labels), data.Strings("x", labels)), "y"); err == nil {
		t.Error("a column of text is accepted")
	}
}

func TestCodeThatDiffersFromTheReferenceIsAnError(t *testing.T) {
	emulator.RequireTools(t, chip.RV32I)
	files := []emulator.File{
		{Name: "model.h", Text: []byte("#include <stdint.h>\nvoid model_predict(const int32_t *, int32_t *);\nint model_class(const int32_t *);\n")},
		{Name: "model.c", Text: []byte(`#include "model.h"
void model_predict(const int32_t *in, int32_t *out) { *out = *in; }
int model_class(const int32_t *out) { return *out > 0; }
`)},
	}
	for _, test := range []struct {
		output  int32
		class   int
		isValid bool
	}{{5, 1, true}, {6, 1, false}, {5, 0, false}} {
		_, err := meter{chip: chip.RV32I}.measureFiles(files, []testCase{{[]int32{5}, []int32{test.output}, test.class}})
		if (err == nil) != test.isValid {
			t.Errorf("output %d and class %d: got error %v", test.output, test.class, err)
		}
	}
}

func TestAnUnderestimateIsAnError(t *testing.T) {
	cost := chip.Cost{Flash: 100, RAM: 10, Cycles: 1000}
	var output strings.Builder
	err := reportBounds(&output, []measurement{{cost: cost, bound: chip.Cost{Flash: 110, RAM: 10, Cycles: 1050}}})
	if err != nil || !strings.Contains(output.String(), "10.0% above in flash, 0.0% in RAM and 5.0%") {
		t.Errorf("got %q and error %v", &output, err)
	}
	if reportBounds(io.Discard, []measurement{{cost: cost, bound: chip.Cost{Flash: 110, RAM: 9, Cycles: 1050}}}) == nil {
		t.Error("a bound below the measured RAM is accepted")
	}
}

func TestCompareTrainsAndCachesAModelForEachScenario(t *testing.T) {
	emulator.RequireTools(t, chip.CortexM0)
	directory := t.TempDir()
	command, err := parseCompare("--target y --scenarios 4000:3000,10:10 --model-directory " + directory)
	if err != nil {
		t.Fatal(err)
	}
	text := []byte("a,b,y\n")
	for i := range 100 {
		text = fmt.Appendf(text, "%d,%d,%t\n", i*7%10, i/10, i*7%10 > i/10)
	}
	command.Train = filepath.Join(t.TempDir(), "table.csv")
	if err := os.WriteFile(command.Train, text, 0o666); err != nil {
		t.Fatal(err)
	}
	train, _, err := command.readTrainingSet()
	if err != nil {
		t.Fatal(err)
	}
	layer := mlp.Layer{Weights: [][]int8{{0, 1}, {1, 0}}, Biases: []int32{0, 0}}
	run := comparison{compareCmd: command, output: io.Discard, target: "y", train: train, test: train,
		network: &mlp.Network{Layers: []mlp.Layer{layer, layer, layer}}}
	m := meter{chip: chip.CortexM0, rowCount: 10}

	results, err := run.compareOnChip(m)
	if err != nil || len(results) != 2 {
		t.Fatalf("got %v and error %v, expected 2 results", results, err)
	}
	if r := results[0]; r.failure != nil || r.cost.Flash > 4000 || r.cost.Cycles > 3000 || r.bound.Cycles < r.cost.Cycles || r.errorPercent > 10 {
		t.Errorf("within 4000 bytes and 3000 cycles: got %+v", r)
	}
	if results[1].failure == nil {
		t.Errorf("within 10 bytes: got %+v, expected a failure", results[1])
	}

	run.train.table, run.Scenarios = nil, run.Scenarios[:1] // training is now impossible
	if cached, err := run.compareOnChip(m); err != nil || cached[0] != results[0] {
		t.Errorf("from the cache: got %v and error %v, expected %v", cached, err, results[0])
	}
}
