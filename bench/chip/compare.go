package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/bench/chip/mlp"
	"github.com/mmp/mmp/chip"
)

type compareCmd struct {
	trainingArguments
	Test   string   `arg:"" help:"The table to measure on."`
	Models []string `arg:"" optional:"" help:"Trained classifiers. Each is measured on its own chip, or if it has none on every chip."`

	Width      int          `required:"" help:"The width of the MLP's hidden layers."`
	Kernels    []mlp.Family `default:"plain,skip-zeros,smlad,blocked" enum:"plain,skip-zeros,smlad,blocked" help:"The MLP's kernels. The one that is fastest on training rows is a chip's baseline."`
	AllKernels bool         `help:"Print a row for each of the MLP's kernels."`
	Chips      []chip.Name  `default:"cortex-m0,cortex-m4,avr,rv32i" help:"The chips to measure on."`
	AVRPart    string       `name:"avr-part" default:"atmega328p" help:"The AVR to emulate; atmega1284p has more memory."`
	Rows       int          `default:"200" help:"How many test rows to emulate, evenly spaced."`
	Scenarios  []scenario   `default:"24576:mlp/2,mlp:mlp/2,rv32i:24576:mlp/5,rv32i:mlp:mlp/6" help:"The budgets to train for, each [CHIP:]FLASH:CYCLES. A limit is N, mlp or mlp/N. Those with no chip apply to the chips that have none of their own."`
	fitFlags
}

// A comparison is the data and the MLP of one run of compareCmd.
type comparison struct {
	*compareCmd
	output      io.Writer
	target      string
	train, test dataset
	network     *mlp.Network
}

func (c *compareCmd) Run(output io.Writer) error {
	if c.Width < 1 || c.Rows < 1 {
		return fmt.Errorf("--width and --rows must be >= 1, got %d and %d", c.Width, c.Rows)
	}
	train, encoder, err := c.readTrainingSet()
	if err != nil {
		return err
	}
	run := comparison{compareCmd: c, output: output, target: encoder.target.Name, train: train}
	if run.test.table, err = readTable(c.Test, run.target); err != nil {
		return err
	}
	if run.test.examples, err = encoder.encodeTable(run.test.table); err != nil {
		return err
	}
	if run.network, err = mlp.Train(train.examples, c.Width); err != nil {
		return err
	}

	fmt.Fprint(output, tableHeader)
	var measurements []measurement
	for _, name := range c.Chips {
		results, err := run.compareOnChip(meter{name, c.AVRPart, c.Rows})
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		measurements = append(measurements, results...)
	}
	testRowCount := len(run.test.examples.Rows)
	fmt.Fprintf(output, "\nErrors are on %s test rows, and costs on %s of them, at -O2 with no flash wait states. Flash and RAM are in bytes.\n",
		formatCount(testRowCount), formatCount(min(c.Rows, testRowCount)))
	if encoder.isScaled {
		fmt.Fprintln(output, "The MLP's inputs are scaled to bytes outside the measured code.")
	}
	return reportBounds(output, measurements)
}

// compareOnChip prints the rows of one chip, and returns those of mmp's models.
func (c comparison) compareOnChip(m meter) (results []measurement, err error) {
	baseline, err := c.measureBaseline(m)
	if err != nil {
		return nil, err
	}
	// addModel takes the result of loading or training a model.
	addModel := func(name string, model *mmp.Model, err error) error {
		var result measurement
		if err == nil {
			result, err = m.measureModel(model, c.test.table)
		}
		if budgetError, ok := errors.AsType[*chip.BudgetError](err); ok {
			result = measurement{chip: m.chip, failure: budgetError}
		} else if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		result.name = name
		results = append(results, result)
		printRow(c.output, result, baseline)
		return nil
	}

	for _, path := range c.Models {
		model, err := mmp.Load(path)
		if err == nil && model.Budget.Chip == "" {
			model.Budget.Chip = m.chip
		}
		if err == nil && model.Budget.Chip != m.chip {
			continue
		}
		if err := addModel(filepath.Base(path), model, err); err != nil {
			return nil, err
		}
	}
	if c.ModelDirectory == "" {
		return results, nil
	}
	for _, budget := range listBudgets(c.Scenarios, baseline) {
		name := fmt.Sprintf("mmp within %s bytes and %s cycles", formatCount(budget.MaxFlash), formatCount(budget.MaxCycles))
		model, err := c.loadOrFitModel(c.trainingArguments, c.train.table, c.target, budget)
		if err := addModel(name, model, err); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// measureBaseline selects the MLP's fastest kernel on training rows, and prints and returns its measurement on test rows.
func (c comparison) measureBaseline(m meter) (baseline measurement, err error) {
	kernels := slices.DeleteFunc(c.network.ListKernels(m.chip), func(k mlp.Kernel) bool { return !slices.Contains(c.Kernels, k.Family) })
	if len(kernels) == 0 {
		return baseline, fmt.Errorf("none of --kernels %q can compute this MLP", c.Kernels)
	}
	var fastest mlp.Kernel
	for i, kernel := range kernels {
		result, err := m.measureKernel(c.network, kernel, c.train.examples)
		if err != nil {
			return baseline, err
		}
		if i == 0 || result.meanCycles < baseline.meanCycles {
			fastest, baseline = kernel, result
		}
	}
	if baseline, err = m.measureKernel(c.network, fastest, c.test.examples); err != nil {
		return baseline, err
	}
	for _, kernel := range kernels {
		if c.AllKernels && kernel != fastest {
			result, err := m.measureKernel(c.network, kernel, c.test.examples)
			if err != nil {
				return baseline, err
			}
			printRow(c.output, result, baseline)
		}
	}
	printRow(c.output, baseline, baseline)
	return baseline, nil
}
