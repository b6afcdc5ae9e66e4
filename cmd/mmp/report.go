package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/alecthomas/kong"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data/files"
	"github.com/mmp/mmp/report"
)

type reportCmd struct {
	Model  string   `arg:"" help:"The model file."`
	Data   []string `arg:"" sep:"none" help:"Rows to measure it on: files, directories, or - for standard input."`
	Output string   `short:"o" default:"report.html" placeholder:"FILE" help:"Where to write the page, or - for standard output. If not given, ${default}, and an earlier one is kept as ${default}.previous."`
	jsonFlag
	weightFlags
	chipFlags
	anomalyLabelFlags
	inputFlags
}

func (*reportCmd) Help() string {
	return `Writes one HTML page, with no scripts and no external resources: metrics beside their baselines, ROC, precision-recall and calibration curves or residuals, proved monotonicity, feature effects, certified robustness, the cost on a chip, and the warnings of training.

Example:

    mmp report model.mmp test.csv -o report.html
    mmp report model.mmp test.csv -o report.html --chip cortex-m0 --max-flash 16k`
}

func (c *reportCmd) Run(commandLine *kong.Context) error {
	m, err := mmp.Load(c.Model)
	if err != nil {
		return err
	}
	if _, err := c.resolveBudget(m); err != nil {
		return err
	}
	inputs := append([]string{c.Model, c.Labels}, c.Data...)
	if err := prepareOutput(c.Output, inputs...); err != nil {
		return err
	}
	if err := c.setLabels(m, &c.inputFlags, c.Data); err != nil {
		return err
	}
	c.expectInputsAndTarget(m)
	c.expectWeights(m, &c.inputFlags)
	t, err := c.read(c.Data...)
	if err == nil {
		err = c.checkLabels(m, t)
	}
	if err != nil {
		return err
	}
	source := files.NamePaths(append([]string{filepath.Base(c.Data[0])}, c.Data[1:]...))
	if source == "-" {
		source = "standard input"
	}
	options := report.Options{
		Source: source, ModelName: filepath.Base(c.Model), Weight: c.Weight, IsUnweighted: c.Unweighted,
		Budget: c.getBudget(), Goal: c.Optimize, TranslateMessage: translateMessage,
	}
	if !isStream(c.Model) { // which cannot be read again
		file, err := os.ReadFile(c.Model)
		if err != nil {
			return err
		}
		options.ModelSHA256 = fmt.Sprintf("%x", sha256.Sum256(file))
	}
	var html bytes.Buffer
	if err := report.WriteWithOptions(&html, m, t, options); err != nil {
		return err
	}
	if !isFlagGiven(commandLine, "output") {
		if err := backUpFile(c.Output, html.Bytes(), inputs); err != nil {
			return err
		}
	}
	if err := writeOutputBytes(c.Output, html.Bytes()); err != nil {
		return err
	}
	if c.JSON {
		return printJSON(map[string]any{"report": c.Output, "rows": t.Rows()})
	}
	logf("wrote %s", c.Output)
	return nil
}
