package main

import (
	"github.com/mmp/mmp/onnx"
)

type importCmd struct {
	Network string `arg:"" help:"The ONNX file. Its external data files must be in the same directory."`
	Output  string `short:"o" required:"" placeholder:"MODEL" help:"Where to save the model, or - for standard output."`
	Target  string `placeholder:"COL" help:"The column that the network predicts, for eval and report to compare with."`
	jsonFlag
}

func (*importCmd) Help() string {
	return `The network must be dense layers with Relu, LeakyRelu, PRelu or Clip between them. The model reads the columns x0, x1, … and gives the same outputs. A final Softmax or Sigmoid becomes predict --proba.

Example:

    mmp import net.onnx -o net.mmp
    mmp predict net.mmp rows.csv --scores`
}

func (c *importCmd) Run() error {
	imported, err := onnx.Import(c.Network)
	if err != nil {
		return err
	}
	if err := prepareOutput(c.Output, append(imported.SideFiles, c.Network)...); err != nil {
		return err
	}
	m := imported.Model
	m.Target.Name = c.Target
	if err := saveModel(c.Output, m); err != nil {
		return err
	}
	for _, warning := range imported.Notes {
		logf("warning: %s", warning)
	}

	summary := struct {
		Model   string   `json:"model"`
		Columns int      `json:"columns"`
		Scores  int      `json:"scores"`
		Classes []string `json:"classes"`
		Layers  int      `json:"layers"`
		Weights int      `json:"weights"`
	}{c.Output, len(m.Schema.Fields), m.Outputs(), m.Target.Classes, len(m.Network.Operators), m.Network.Count().Weights}
	if c.JSON {
		return printJSON(summary)
	}
	var p page
	p.row("model", summary.Model)
	p.row("columns", summary.Columns)
	p.row("scores", summary.Scores)
	if len(summary.Classes) > 0 {
		p.row("classes", len(summary.Classes))
	}
	p.row("layers", summary.Layers)
	p.row("weights", summary.Weights)
	return p.print()
}
