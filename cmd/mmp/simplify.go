package main

import (
	"errors"
	"fmt"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/nn"
)

type simplifyCmd struct {
	Model    string `arg:"" help:"The model file."`
	Data     string `arg:"" optional:"" help:"Rows whose predictions must not change, or - for standard input. Predictions on other rows may then change."`
	Output   string `short:"o" required:"" placeholder:"MODEL" help:"Where to write the simplified model, or - for standard output."`
	Collapse bool   `help:"Turn a Type II network into one min and one max layer: exact everywhere if that fits --limit, or else exact on DATA. The result can be larger."`
	Limit    uint16 `placeholder:"N" help:"The maximum number of min units in a collapse that is exact everywhere. Defaults to 4096."`
	jsonFlag
	inputFlags
}

func (*simplifyCmd) Help() string {
	return `Merges layers, and prunes unused units and the weights that no min or max can select. With DATA it also prunes the weights that none of its rows selects. The result has no more weights and no more bytes in C, except with --collapse.

The float predictions stay the same. The integer program can round differently, and simplify says when it has changed.

Examples:

    mmp simplify model.mmp -o smaller.mmp
    mmp simplify model.mmp train.csv -o smallest.mmp`
}

// simplification is what simplify did to a model.
type simplification struct {
	Model  string    `json:"model"`
	Exact  bool      `json:"exact"` // in floats, for every input and not only on the rows
	Rows   int       `json:"rows"`
	Before modelSize `json:"before"`
	After  modelSize `json:"after"`

	// Integer is nil unless both models have an integer program.
	Integer *integerComparison `json:"integer"`
}

type modelSize struct {
	Form   nn.Form `json:"form"`
	Layers int     `json:"layers"` // after the encoder, as are the units
	Units  int     `json:"units"`
	nn.Counts
	Bytes int `json:"bytes"` // 0 if there is no integer program
}

func (c *simplifyCmd) Run() error {
	if c.Limit > 0 && !c.Collapse {
		return usagef("--limit needs --collapse")
	}
	if err := prepareOutput(c.Output, c.Model, c.Data, c.Labels); err != nil {
		return err
	}
	m, err := mmp.Load(c.Model)
	if err != nil {
		return err
	}
	result := simplification{Model: c.Output, Before: measureSize(m)}
	options := mmp.SimplifyOptions{Collapse: c.Collapse, Limit: int(c.Limit)}
	if c.Data != "" {
		c.expectInputs(m)
		if options.On, err = c.read(c.Data); err != nil {
			return err
		}
		result.Rows = options.On.Rows()
	}
	simple, exact, err := m.Simplify(options)
	if errors.Is(err, nn.ErrTooWide) && c.Data == "" {
		return fmt.Errorf("%w; raise --limit, or give DATA for a collapse that is exact on its rows", err)
	} else if err != nil {
		return err
	}
	result.Exact, result.After = exact, measureSize(simple)
	if result.Integer, err = compareIntegerPrograms(m, simple, options.On); err != nil {
		return err
	}
	if err := saveModel(c.Output, simple); err != nil {
		return err
	}
	result.printWarnings()
	if c.Collapse && simple.Budget.Chip != "" {
		if _, err := simple.MeasureCost(""); err != nil {
			logf("The collapsed model cannot be exported within its budget: %v.", err)
		}
	}
	if c.JSON {
		return printJSON(result)
	}
	return result.print()
}

func measureSize(m *mmp.Model) modelSize {
	inspection := inspect(m)
	size := modelSize{Form: inspection.Form, Layers: len(inspection.Layers), Counts: inspection.Counts, Bytes: inspection.Bytes}
	for _, l := range inspection.Layers {
		size.Units += l.Outputs
	}
	return size
}

func (s *simplification) printWarnings() {
	if !s.Exact {
		logf("The float predictions on these %d rows are the same. Predictions on other rows may change: check them with mmp eval.", s.Rows)
	}
	if s.Integer != nil && !s.Integer.Exact {
		logf("%s", s.Integer.formatWarning(s.Rows))
	}
	switch before, after := s.Before, s.After; {
	case before.Bytes > 0 && after.Bytes > before.Bytes:
		logf("The collapsed model is larger: %d bytes in C instead of %d. Without --collapse, a model never grows.", after.Bytes, before.Bytes)
	case after.Weights > before.Weights:
		logf("The collapsed model is larger: %d weights instead of %d. Without --collapse, a model never grows.", after.Weights, before.Weights)
	}
}

func (s *simplification) print() error {
	var p page
	before, after := s.Before, s.After
	p.row("", "before", "after")
	p.row("form", before.Form, after.Form)
	p.row("layers", before.Layers, after.Layers)
	p.row("units", before.Units, after.Units)
	p.row("weights", before.Weights, after.Weights)
	p.row("multiplications", before.Multiplications, after.Multiplications)
	p.row("additions", before.Additions, after.Additions)
	p.row("shifts", before.Shifts, after.Shifts)
	p.row("comparisons", before.Comparisons, after.Comparisons)
	if before.Bytes > 0 && after.Bytes > 0 {
		p.row("bytes in C", before.Bytes, after.Bytes)
	}
	if s.Integer != nil && s.Integer.Exact {
		p.row()
		p.linef("The integer program is unchanged, so --integer, C and Verilog give the same predictions.")
	}
	return p.print()
}
