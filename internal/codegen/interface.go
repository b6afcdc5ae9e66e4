package codegen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/fixed"
)

// A Section documents some of a program's inputs or outputs. The C header defines its constants as
// macros; the Verilog lists those that have a comment. Users' text in it is already escaped.
type Section struct {
	Comment   []string
	Constants []Constant
	Column    *Column           // nil unless the section is about inputs
	Output    *RegressionOutput // nil unless it is about an output of a regression
}

// A Column is an input of the program, or all inputs of an array that share one scaling.
type Column struct {
	fixed.Input
	IsCategorical, IsInteger bool

	// Typical is the value that replaces a missing one: a number, or the code of a category.
	Typical float64

	// These name the section's constants, and are empty where there is none. An array has no IndexName.
	IndexName, OffsetName, TypicalName string

	// UnknownName names the code of an unlisted category, in a model whose columns do not share one.
	UnknownName string
}

// IsUnscaled reports whether an integer is passed as it is.
func (c *Column) IsUnscaled() bool { return c.IsInteger && c.Exponent == 0 && c.Offset == 0 }

// A Constant is a named number of the interface.
type Constant struct {
	Name    string // without the module's prefix
	Value   float64
	Comment string
}

// ListInputs returns the program's inputs or, for a signal, one for each channel.
func (m *Module) ListInputs() []fixed.Input {
	if m.Schema.Signal == nil {
		return m.Program.Inputs
	}
	channels := slices.Clone(m.Program.Inputs[:len(m.Schema.Signal.Channels)])
	for j, in := range m.Program.Inputs {
		channels[j%len(channels)].Used = channels[j%len(channels)].Used || in.Used
	}
	return channels
}

// HasOrderedColumn reports whether any input is the rank of a category.
func (m *Module) HasOrderedColumn() bool {
	return slices.ContainsFunc(m.Program.Inputs, func(in fixed.Input) bool { return in.IsRank })
}

// DescribeInterface returns the sections that say how to encode the inputs and decode the outputs.
func (m *Module) DescribeInterface() (sections []Section) {
	symbols, inputs := symbolTable{}, m.ListInputs()
	if m.Schema.Signal != nil {
		sections = append(sections, describeSignal(m.Schema.Signal))
	}
	if len(m.Schema.Missing) > 0 {
		sections = append(sections, describeMarkers(m.Schema))
	}
	hasOwnScaling := func(in fixed.Input) bool { return in.Exponent != inputs[0].Exponent || in.Offset != inputs[0].Offset }
	if len(m.Schema.Shape) > 0 && !slices.ContainsFunc(inputs, hasOwnScaling) {
		sections = append(sections, describeArray(m.Schema, inputs))
	} else {
		arrayName, fields := "in", m.Schema.Fields
		if m.Schema.Signal != nil {
			arrayName, fields = "sample", m.Schema.Channels()
		}
		for j, field := range fields {
			sections = append(sections, describeInput(arrayName, j, field, inputs[j], symbols))
		}
	}
	if len(m.Target.Outputs) == 0 {
		return append(sections, m.describeOutputs(symbols))
	}
	for k, column := range m.Target.Outputs {
		name := symbols.declare("OUT_", column.Name, k)
		section := m.describeRegressionOutput(k, column, strings.TrimPrefix(name, "OUT"))
		section.Constants = slices.Insert(section.Constants, 0, Constant{Name: name, Value: float64(k)})
		sections = append(sections, section)
	}
	return sections
}

// FormatInterfaceComment returns [Module.DescribeInterface] as the lines of a Verilog comment, with
// no final newline.
func (m *Module) FormatInterfaceComment() string {
	var lines []string
	for _, section := range m.DescribeInterface() {
		lines = append(lines, "//")
		for _, line := range section.Comment {
			lines = append(lines, "// "+line)
		}
		for _, constant := range section.Constants {
			if constant.Comment != "" {
				lines = append(lines, fmt.Sprintf("//     %v: %s", constant.Value, constant.Comment))
			}
		}
	}
	return strings.Join(lines, "\n")
}

// ListColumns returns the columns of [Module.DescribeInterface], in order.
func (m *Module) ListColumns() (columns []*Column) {
	for _, section := range m.DescribeInterface() {
		if section.Column != nil {
			columns = append(columns, section.Column)
		}
	}
	return columns
}

// A RegressionOutput names the constants that decode one output of a regression.
type RegressionOutput struct{ ShiftName, OffsetName string }

// ListRegressionOutputs returns the outputs of [Module.DescribeInterface], in order.
func (m *Module) ListRegressionOutputs() (outputs []*RegressionOutput) {
	for _, section := range m.DescribeInterface() {
		if section.Output != nil {
			outputs = append(outputs, section.Output)
		}
	}
	return outputs
}

// addScalingConstants adds the column's power of two and, if it has one, its offset.
func (s *Section) addScalingConstants(shiftName, offsetName string) {
	s.Constants = append(s.Constants, Constant{Name: shiftName, Value: float64(s.Column.Exponent)})
	if s.Column.Offset != 0 {
		s.Column.OffsetName = offsetName
		s.Constants = append(s.Constants, Constant{Name: offsetName, Value: s.Column.Offset})
	}
}

// describeSignal documents the windows of a signal, and the recordings that the model was trained on.
func describeSignal(signal *data.Signal) Section {
	s := Section{
		Comment: []string{fmt.Sprintf("The model reads a window of %d samples, and a window starts every %d. A sample has a value for each channel.", signal.Length, signal.Hop)},
		Constants: []Constant{
			{Name: "CHANNELS", Value: float64(len(signal.Channels))}, {Name: "WINDOW", Value: float64(signal.Length)}, {Name: "HOP", Value: float64(signal.Hop)},
		},
	}
	if signal.SampleRate > 0 {
		unit := "second"
		if signal.TimeColumn != "" {
			unit = "unit of the column " + quote(signal.TimeColumn)
		}
		rate, _ := strconv.ParseFloat(strconv.FormatFloat(signal.SampleRate, 'g', 7, 64), 64) // a measured rate has rounding noise
		s.Constants = append(s.Constants, Constant{"SAMPLE_RATE", rate, "samples per " + unit + " in training; sample at the same rate"})
	}
	if signal.Encoding != "" {
		s.Comment = append(s.Comment, "The training files had the encoding "+quote(signal.Encoding)+".")
	}
	if signal.Clips {
		s.Comment = append(s.Comment, "Each training window was one clip: a short one centred, and a long one cropped to its part with the most energy.")
	}
	return s
}

// describeArray documents inputs that all have the scaling of the first.
func describeArray(schema *data.Schema, inputs []fixed.Input) Section {
	s := Section{Column: &Column{Input: inputs[0], Typical: schema.Fields[0].Typical}}
	s.Column.IsInteger = !slices.ContainsFunc(schema.Fields, func(f data.Field) bool { return !f.IsInteger })
	s.Column.Used = slices.ContainsFunc(inputs, func(in fixed.Input) bool { return in.Used })
	s.Comment = []string{fmt.Sprintf("in[] is an array of shape %v, last index fastest.", schema.Shape), "Pass each " + describeScaling(s.Column)}
	s.addScalingConstants("INPUT_SHIFT", "INPUT_OFFSET")
	return s
}

func describeScaling(in *Column) string {
	if in.IsUnscaled() {
		return fmt.Sprintf("integer value, unscaled. It saturates near %.6g and %.6g.", in.Min, in.Max)
	}
	if in.Offset != 0 {
		return fmt.Sprintf("value minus the offset %s, times 2^%d, rounded. The difference saturates near %.6g and %.6g.",
			FormatLiteral(in.Offset), in.Exponent, in.Min-in.Offset, in.Max-in.Offset)
	}
	return fmt.Sprintf("value times 2^%d, rounded. It saturates near %.6g and %.6g.", in.Exponent, in.Min, in.Max)
}

func describeInput(arrayName string, j int, field data.Field, in fixed.Input, symbols symbolTable) Section {
	name := symbols.declare("IN_", field.Name, j)
	stem := strings.TrimPrefix(name, "IN_")
	s := Section{
		Comment:   []string{fmt.Sprintf("%s[%d] is %s.", arrayName, j, quote(field.Name))},
		Constants: []Constant{{Name: name, Value: float64(j)}},
		Column:    &Column{Input: in, IsCategorical: field.Kind == data.Categorical, IsInteger: field.IsInteger, Typical: field.Typical, IndexName: name},
	}
	if date := field.Date; !date.IsZero() {
		s.Comment = append(s.Comment, fmt.Sprintf("It is %s, of the date %s in local time.", date.Part.Describe(), quote(date.Column)))
	}
	if s.Column.IsCategorical {
		s.Comment = append(s.Comment, describeCodes(field)...)
		for code, category := range field.Categories {
			s.Constants = append(s.Constants, Constant{symbols.declare("CODE_"+stem+"_", category, code), float64(code), quote(category)})
		}
		s.Column.TypicalName, s.Column.UnknownName = s.Constants[1+int(field.Typical)].Name, "UNKNOWN_"+stem
	} else {
		s.Comment = append(s.Comment, "Pass its "+describeScaling(s.Column))
		s.addScalingConstants("SHIFT_"+stem, "OFFSET_"+stem)
	}
	if !in.Used {
		s.Comment = append(s.Comment[:1], "The model ignores it, so any value is valid.")
	}
	return s
}

// describeCodes says how to pass a categorical field.
func describeCodes(field data.Field) []string {
	missing := "Missing counts as " + quote(field.Categories[int(field.Typical)]) + "."
	if !field.IsOrdered {
		return []string{"Pass its code. " + missing}
	}
	if field.Flag {
		missing = "Missing has its own effect, learned in training."
	}
	return []string{
		"It is ordered. Pass its code, which is its rank. " + missing,
		"Pass a category that is not listed as missing, since any other code has a rank.",
	}
}

// describeOutputs documents all outputs of a model with at most one target column.
func (m *Module) describeOutputs(symbols symbolTable) Section {
	if m.IsRegression && m.Program.Outputs() == 1 {
		return m.describeRegressionOutput(0, m.Target.Columns()[0], "")
	}
	s := Section{Constants: []Constant{{Name: "OUTPUT_SHIFT", Value: float64(m.Program.Exponents[0])}}}
	classes, scale := m.Target.Classes, fmt.Sprintf("times 2^%d.", m.Program.Exponents[0])
	switch {
	case len(classes) == 2 && m.Program.Outputs() == 1:
		s.Comment = []string{"out[0] is the margin of class 1, " + scale, "The class is 1 if it is above 0, and otherwise 0."}
	case len(classes) > 0:
		s.Comment = []string{"out[k] is the score of class k, " + scale, "The class is the argmax; a tie selects the lowest index."}
	default:
		s.Comment = []string{"out[k] is the network's output k, " + scale}
	}
	for k, class := range classes {
		s.Constants = append(s.Constants, Constant{symbols.declare("CLASS_", class, k), float64(k), quote(class)})
	}
	return s
}

// describeRegressionOutput documents output k. The names of its constants end in suffix.
func (m *Module) describeRegressionOutput(k int, column data.TargetColumn, suffix string) Section {
	subject, exponent := "the network's output", m.Program.Exponents[k]
	if column.Name != "" {
		subject = quote(column.Name)
	}
	names := &RegressionOutput{"OUTPUT_SHIFT" + suffix, "OUTPUT_OFFSET" + suffix}
	s := Section{
		Output:    names,
		Comment:   []string{fmt.Sprintf("out[%d] is %s, times 2^%d.", k, subject, exponent)},
		Constants: []Constant{{Name: names.ShiftName, Value: float64(exponent)}, {Name: names.OffsetName, Value: column.Offset}},
	}
	if column.Offset != 0 {
		s.Comment = []string{
			fmt.Sprintf("out[%d] is %s minus the output offset, times 2^%d.", k, subject, exponent),
			fmt.Sprintf("The prediction is out[%d] / 2^%d + %s.", k, exponent, FormatLiteral(column.Offset)),
		}
	}
	return s
}
