package main

import (
	"fmt"
	"slices"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/bench/chip/mlp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/export"
	"github.com/mmp/mmp/internal/emulator"
)

// A measurement is one row of the table.
type measurement struct {
	chip         chip.Name
	name         string
	errorPercent float64   // on all test rows
	cost         chip.Cost // with the maximum RAM and cycles of the emulated rows
	meanCycles   float64
	bound        chip.Cost // from the cost model; zero for the MLP
	failure      error     // why no model meets the budget, in which case there are no measurements
}

// A testCase is a row's inputs and the reference's results for them.
type testCase struct {
	inputs, outputs []int32
	class           int
}

// A meter runs classifiers on one chip.
type meter struct {
	chip     chip.Name
	avrPart  string
	rowCount int
}

// sampleRows returns up to m.rowCount evenly spaced indexes below total.
func (m meter) sampleRows(total int) (indexes []int) {
	count := min(m.rowCount, total)
	for i := range count {
		indexes = append(indexes, i*total/count)
	}
	return indexes
}

// measureFiles compiles and runs a classifier, which must give each case's outputs and class.
func (m meter) measureFiles(files []emulator.File, cases []testCase) (measurement, error) {
	result := measurement{chip: m.chip}
	program, err := emulator.Compile(files, emulator.Options{Chip: m.chip, Part: m.avrPart, OutputCount: len(cases[0].outputs), IsClassifier: true})
	if err != nil {
		return result, err
	}
	var rows [][]int32
	for _, c := range cases {
		rows = append(rows, c.inputs)
	}
	runs, err := program.Run(rows)
	if err != nil {
		return result, err
	}
	result.cost.Flash = program.Flash
	totalCycles := 0
	for i, run := range runs {
		if expected := cases[i]; !slices.Equal(run.Outputs, expected.outputs) || run.Class != expected.class {
			return result, fmt.Errorf("inputs %v: got outputs %v and class %d, expected %v and %d",
				expected.inputs, run.Outputs, run.Class, expected.outputs, expected.class)
		}
		result.cost.RAM = max(result.cost.RAM, program.StaticRAM+run.Stack)
		result.cost.Cycles = max(result.cost.Cycles, run.Cycles)
		totalCycles += run.Cycles
	}
	result.meanCycles = float64(totalCycles) / float64(len(runs))
	return result, nil
}

func (m meter) measureKernel(network *mlp.Network, kernel mlp.Kernel, examples mlp.Examples) (measurement, error) {
	files, err := network.GenerateC(kernel)
	if err != nil {
		return measurement{}, err
	}
	var cases []testCase
	for _, i := range m.sampleRows(len(examples.Rows)) {
		outputs, class := network.Predict(examples.Rows[i])
		cases = append(cases, testCase{examples.Rows[i], outputs, class})
	}
	result, err := m.measureFiles(files, cases)
	if err != nil {
		return result, fmt.Errorf("the MLP's kernel %s: %w", kernel, err)
	}
	result.name = fmt.Sprintf("MLP-%d, %s", network.Layers[0].CountOutputs(), kernel)
	result.errorPercent = network.MeasureError(examples)
	return result, nil
}

// measureModel measures the C that is exported for the model's own Budget.
func (m meter) measureModel(model *mmp.Model, test *data.Table) (result measurement, err error) {
	integer, err := model.Integer()
	if err != nil {
		return result, err
	}
	exported, err := export.C(model, export.Options{})
	if err != nil {
		return result, err
	}
	var files []emulator.File
	for _, file := range exported {
		files = append(files, emulator.File(file))
	}
	cases, err := m.listTestCases(integer, test)
	if err != nil {
		return result, err
	}
	if result, err = m.measureFiles(files, cases); err != nil {
		return result, err
	}
	if result.bound, err = model.MeasureCost(""); err != nil {
		return result, err
	}
	result.errorPercent, err = measureError(integer, test)
	return result, err
}

// listTestCases runs the interpreter on a sample of the table's rows.
func (m meter) listTestCases(integer *mmp.Model, t *data.Table) (cases []testCase, err error) {
	rows, err := integer.Schema.Bind(t)
	if err != nil {
		return nil, err
	}
	program, raw := integer.Program(), make([]float64, rows.FieldCount())
	for _, i := range m.sampleRows(rows.Len()) {
		rows.Raw(raw, i)
		prediction, err := integer.Predict(raw)
		if err != nil {
			return nil, err
		}
		c := testCase{make([]int32, len(raw)), make([]int32, program.Outputs()), prediction.Class}
		program.Quantize(c.inputs, raw)
		program.Run(c.outputs, c.inputs)
		cases = append(cases, c)
	}
	return cases, nil
}
