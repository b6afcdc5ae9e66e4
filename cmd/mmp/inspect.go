package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/codegen/mcu"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/internal/outline"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

type inspectCmd struct {
	Model string `arg:"" help:"The model file."`
	chipFlags
	jsonFlag
}

func (*inspectCmd) Help() string {
	return `Lists the input columns, those in which the model is provably monotone, its layers, the operations per row, and the memory that its exported C needs. For a chip it gives the flash, RAM and cycles of that C, layer by layer. With --json it adds the recipe, which train --recipe takes.

Example:

    mmp inspect model.mmp
    mmp inspect model.mmp --chip avr --optimize size`
}

// inspection is what inspect finds out about a model.
type inspection struct {
	Target          string          `json:"target"`
	Targets         []string        `json:"targets,omitzero"`
	Loss            string          `json:"loss,omitzero"`
	Metric          string          `json:"metric,omitzero"`
	Weight          string          `json:"weight,omitzero"`
	Estimate        *train.Estimate `json:"estimate,omitzero"`
	Recipe          *train.Plan     `json:"recipe,omitzero"`
	Classes         []string        `json:"classes,omitzero"`
	IsAnomaly       bool            `json:"anomaly,omitzero"`
	HasUnknownClass bool            `json:"unknown_class,omitzero"`
	Threshold       float64         `json:"threshold,omitzero"`
	Scores          []string        `json:"scores"`
	Shape           []int           `json:"shape,omitzero"`
	Signal          *data.Signal    `json:"signal,omitzero"`
	Columns         []columnSummary `json:"columns"` // or the channels of a signal
	Missing         []string        `json:"missing,omitzero"`

	Increasing []string `json:"increasing"`
	Decreasing []string `json:"decreasing"`

	Form      nn.Form           `json:"form"`
	Operators []operatorSummary `json:"operators"`
	Encoder   []layerSummary    `json:"encoder"` // empty for a convolutional signal model, as is Layers
	Layers    []layerSummary    `json:"layers"`
	nn.Counts

	// A model with no integer program has 0 for both sizes, and NoProgram says why.
	Bytes     int    `json:"bytes"`
	RAM       int    `json:"ram"`
	NoProgram string `json:"no_program,omitzero"`

	ActivationBits int `json:"activation_bits"`

	// With a chip, RAM is the whole stack. OverBudget says by how much the closest code misses the limits.
	Chip       chip.Name   `json:"chip,omitzero"`
	Flash      int         `json:"flash,omitzero"`
	Cycles     int         `json:"cycles,omitzero"`
	Code       []mcu.Layer `json:"code,omitzero"`
	OverBudget string      `json:"over_budget,omitzero"`
}

type columnSummary struct {
	Name       string        `json:"name"`
	Kind       data.Kind     `json:"kind"`
	Range      []float64     `json:"range,omitzero"`
	Categories []string      `json:"categories,omitzero"`
	IsOrdered  bool          `json:"ordered,omitzero"`
	DateColumn string        `json:"date_column,omitzero"` // that this is a part of
	Trend      *verify.Trend `json:"trend,omitzero"`
}

// A layerSummary describes one layer of the flattened network.
type layerSummary struct {
	Kind    nn.Kind `json:"kind"`
	Inputs  int     `json:"inputs"`
	Outputs int     `json:"outputs"`
	Storage string  `json:"storage"`
	Weights int     `json:"weights"`
}

type operatorSummary struct {
	Path     string `json:"path"` // as in [nn.Network.All]
	Operator string `json:"operator"`
	Inputs   int    `json:"inputs"`
	Outputs  int    `json:"outputs"`
	Weights  int    `json:"weights"`
}

func (c *inspectCmd) Run() error {
	m, err := mmp.Load(c.Model)
	if err != nil {
		return err
	}
	summary := inspect(m)
	if err := summary.measureChip(m, &c.chipFlags); err != nil {
		return err
	}
	if c.JSON {
		return printJSON(summary)
	}
	var p page
	summary.describeTarget(&p, m)
	p.row()
	summary.describeColumns(&p)
	if summary.Missing != nil {
		p.linef("missing-value markers: %s", strings.Join(summary.Missing, ", "))
	}
	p.row()
	describeOperators(&p, m.Network)
	p.row()
	summary.describeCost(&p)
	return p.print()
}

func inspect(m *mmp.Model) *inspection {
	n := m.Network
	in := &inspection{
		Target: m.Target.Name, Targets: m.Target.Names(), Classes: m.Target.Classes, Scores: m.ScoreNames(), Shape: m.Schema.Shape, Signal: m.Schema.Signal, Missing: m.Schema.Missing,
		Form: n.Form(), Counts: n.Count(), ActivationBits: cmp.Or(m.ActivationBits, 32),
	}
	if in.Signal == nil || !n.IsConvolutional() {
		expanded := n.Expand()
		in.Encoder, in.Layers = summarizeLayers(expanded.Operators[:expanded.Encoder]), summarizeLayers(expanded.Body())
	}
	for path, op := range n.All() {
		in.Operators = append(in.Operators, operatorSummary{path, op.String(), op.InputShape().Size(), op.OutputShape().Size(), nn.Chain(op).Count().Weights})
	}
	if m.Training != nil {
		in.Loss, in.Metric, in.Weight, in.Estimate = m.Training.Plan.Loss, m.Training.Plan.Metric, m.Training.Weight, m.GetValidReport().Estimate
		if m.Anomaly == nil {
			in.Recipe = &m.Training.Plan
		}
	}
	if in.IsAnomaly, in.HasUnknownClass = m.Anomaly != nil, m.HasUnknownClass; len(in.Classes) == 2 && !in.IsAnomaly {
		in.Threshold = m.Threshold()
	}
	var trends []verify.Trend
	if m.IsRegression() || m.Outputs() == 1 {
		outputs := make([]int, m.Outputs())
		for i := range outputs {
			outputs[i] = i
		}
		trends = m.CombineTrends(outputs...)
	}
	fields := m.Schema.Fields
	if in.Signal != nil {
		fields = m.Schema.Channels()
	}
	for i, f := range fields {
		column := columnSummary{Name: f.Name, Kind: f.Kind, Categories: f.Categories, IsOrdered: f.IsOrdered, DateColumn: f.Date.Column}
		if f.Kind == data.Numeric && f.Min < f.Max {
			column.Range = []float64{f.Min, f.Max}
		}
		if trends != nil {
			column.Trend = &trends[i]
			switch trends[i] {
			case verify.Increasing:
				in.Increasing = append(in.Increasing, f.Name)
			case verify.Decreasing:
				in.Decreasing = append(in.Decreasing, f.Name)
			}
		}
		in.Columns = append(in.Columns, column)
	}
	if integer, err := m.Integer(); err != nil {
		in.NoProgram = translateMessage(err.Error())
	} else {
		in.Bytes, in.RAM = integer.Program().Bytes(), integer.Program().RAM()
	}
	return in
}

// measureChip adds the cost on the chip that the flags or the model name, if any.
func (in *inspection) measureChip(m *mmp.Model, flags *chipFlags) error {
	budget, err := flags.resolveBudget(m)
	if err != nil || budget.Chip == "" {
		return err
	}
	integer, err := m.Integer()
	if err != nil {
		return err
	}
	plan, err := mcu.NewPlan(ir.Unwrap(integer.Program()), m.Schema.Signal, !m.IsRegression(), budget, flags.Optimize)
	if plan == nil {
		return err
	} else if err != nil {
		in.OverBudget = translateMessage(err.Error())
	}
	in.Chip, in.Flash, in.RAM, in.Cycles, in.Code = budget.Chip, plan.Cost.Flash, plan.Cost.RAM, plan.Cost.Cycles, plan.ListLayers()
	return nil
}

func summarizeLayers(operators []nn.Operator) (layers []layerSummary) {
	for _, op := range operators {
		for _, l := range op.Flatten() {
			storage := []string{"sparse", "dense", "grouped"}[min(l.Groups, 2)]
			if _, ok := op.(*nn.Bias); ok {
				storage = "bias"
			}
			layers = append(layers, layerSummary{l.Kind, l.Inputs, l.Outputs, storage, l.Count().Weights})
		}
	}
	return layers
}

func (in *inspection) describeTarget(p *page, m *mmp.Model) {
	switch {
	case in.IsAnomaly:
		p.row("predicts", "anomaly where the score is above 0, or else normal")
	case len(in.Classes) == 2:
		p.row("predicts", fmt.Sprintf("%s: %s where its probability is above %.4g, or else %s", in.Target, in.Classes[1], in.Threshold, in.Classes[0]))
	case len(in.Classes) > 0:
		p.row("predicts", fmt.Sprintf("%s, one of %d classes: %s", in.Target, len(in.Classes), joinTruncated(in.Classes, ", ")))
	case len(in.Targets) > 1:
		p.row("predicts", fmt.Sprintf("%d targets (regression): %s", len(in.Targets), joinTruncated(in.Targets, ", ")))
	case in.Target != "":
		p.row("predicts", in.Target+" (regression)")
	default:
		p.row("predicts", joinTruncated(in.Scores, ", "))
	}
	if in.HasUnknownClass {
		p.row("", in.Classes[len(in.Classes)-1]+" for a row that is far from every prototype")
	}
	if in.Loss != "" {
		p.row("loss", in.Loss)
	}
	if in.Weight != "" {
		p.row("sample weights", fmt.Sprintf("column %q", in.Weight))
	}
	if e := in.Estimate; e != nil && !in.IsAnomaly && !e.Seen {
		p.row("validation", fmt.Sprintf("%s at training time (%s, %s)", formatEstimate(m, e), e.Method, formatRowCount(e.Rows)))
	}
	if m.Training != nil && m.GetValidReport().IsThresholdChanged {
		p.row("threshold", "changed after training; measure accuracy and recall with mmp eval")
	}
	if in.Signal != nil {
		p.row("window", fmt.Sprintf("%d samples, with a hop of %d", in.Signal.Length, in.Signal.Hop))
		if rate := in.Signal.DescribeRate(); rate != "" {
			p.row("sampling", rate)
		}
		if in.Signal.Clips {
			p.row("clips", "a recording of up to four windows is padded or cropped to one")
		}
	}
	p.row("form", in.Form)
}

// maxColumnLines keeps the layers and the counts on the screen.
const maxColumnLines = 40

func (in *inspection) describeColumns(p *page) {
	if len(in.Shape) > 0 {
		p.linef("input: an array of shape %v", in.Shape)
	} else {
		title := "column"
		if in.Signal != nil {
			title = "channel"
		}
		p.row(title, "type", "values")
		for _, c := range in.Columns[:min(len(in.Columns), maxColumnLines)] {
			p.row(c.Name, c.formatType(), c.formatValues())
		}
		if more := len(in.Columns) - maxColumnLines; more > 0 {
			p.linef("and %d more, which --json lists", more)
		}
	}
	if len(in.Increasing)+len(in.Decreasing) > 0 {
		p.row()
	}
	if len(in.Increasing) > 0 {
		p.row("provably increasing in", strings.Join(in.Increasing, ", "))
	}
	if len(in.Decreasing) > 0 {
		p.row("provably decreasing in", strings.Join(in.Decreasing, ", "))
	}
}

func (c columnSummary) formatType() string {
	if c.IsOrdered {
		return "ordered"
	}
	return c.Kind.String()
}

func (c columnSummary) formatValues() string {
	values := "any"
	if c.IsOrdered {
		values = joinTruncated(c.Categories, " < ")
	} else if c.Kind == data.Categorical {
		values = joinTruncated(c.Categories, ", ")
	} else if c.Range != nil {
		values = fmt.Sprintf("%.7g to %.7g", c.Range[0], c.Range[1])
	}
	if c.Trend != nil && *c.Trend == verify.Constant {
		values += " (unused)"
	}
	return values
}

// joinTruncated joins as many names as fit on one line, and counts the rest.
func joinTruncated(names []string, separator string) string {
	var shown []string
	for i, width := 0, 0; i < len(names); i++ {
		if width += len(names[i]) + len(separator); width > 56 && i > 0 && i < len(names)-1 {
			return fmt.Sprintf("%s and %d more", strings.Join(shown, separator), len(names)-i)
		}
		shown = append(shown, cmp.Or(names[i], "(missing)"))
	}
	return strings.Join(shown, separator)
}

func describeOperators(p *page, n *nn.Network) {
	p.row("layer", "operator", "inputs", "outputs", "weights")
	for _, r := range outline.ListRows(n) {
		p.row(r.Path, r.Description, r.Inputs, r.Outputs, r.Weights)
	}
}

func (in *inspection) describeCost(p *page) {
	example := "per row"
	if in.Signal != nil {
		example = "per window"
	}
	p.row(example, fmt.Sprintf("%d multiplications, %d additions, %d shifts, %d comparisons", in.Multiplications, in.Additions, in.Shifts, in.Comparisons))
	if in.NoProgram != "" {
		p.row("in C", "not available: "+in.NoProgram)
		return
	}
	if p.row("activations", fmt.Sprint(in.ActivationBits, " bits")); in.Chip == "" {
		p.row("in C", fmt.Sprintf("%d bytes of constants, %d bytes of RAM", in.Bytes, in.RAM))
		return
	}
	if p.row("on "+string(in.Chip), chip.Cost{Flash: in.Flash, RAM: in.RAM, Cycles: in.Cycles}); in.OverBudget != "" {
		p.row("over budget", in.OverBudget)
	}
	p.row()
	p.row("code", "form", "flash", "cycles")
	for _, l := range in.Code {
		p.row(l.Name, l.Form, l.Cost.Flash, l.Cost.Cycles)
	}
}
