package main

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
)

// inputFlags is embedded in each command that reads DATA.
type inputFlags struct {
	Labels    string        `group:"Reading data:" placeholder:"FILE" help:"The labels of an IDX or .npy array: one column, or a table of targets, weights and groups."`
	NoHeader  bool          `group:"Reading data:" help:"The file has no header row; name the columns x0, x1, …."`
	Columns   []string      `group:"Reading data:" placeholder:"COLS" help:"Names for the columns of a file that has none."`
	Skip      uint16        `group:"Reading data:" placeholder:"N" help:"Skip the first N lines."`
	Encoding  string        `group:"Reading data:" placeholder:"NAME" help:"The encoding of text that is not UTF-8, such as windows-1252."`
	Separator separatorFlag `group:"Reading data:" placeholder:"CHAR" help:"The field separator: a character, tab or space. Detected by default."`
	Decimal   decimalFlag   `group:"Reading data:" placeholder:"MARK" help:"The decimal mark: point or comma. Detected by default."`
	Missing   []string      `group:"Reading data:" placeholder:"TEXT" help:"Additional missing-value markers, as in --missing=-999,unknown. The model saves them."`

	DateOrder data.DateOrder `group:"Reading data:" enum:",dmy,mdy,ymd" default:"" placeholder:"ORDER" help:"The order in dates such as 05/03/24: dmy, mdy or ymd. Detected by default, and saved in the model."`

	SkipBadLines bool `group:"Reading data:" help:"Skip and list the lines of text with the wrong number of cells or a corrupt number."`

	Window count            `group:"Signals:" placeholder:"N" help:"Learn from windows of N consecutive rows of a recording. Saved in the model."`
	Hop    count            `group:"Signals:" placeholder:"N" help:"The stride between windows, in rows. Defaults to the model's, or to half a window."`
	Layout data.ArrayLayout `group:"Signals:" enum:",channels-first,channels-last,image" default:"" placeholder:"LAYOUT" help:"The axes of an array's rows: channels-first, channels-last or image. Detected by default, and saved in the model."`

	// model is the one that the data are for, if any. readsTarget is set if they also have its target.
	model       *mmp.Model
	readsTarget bool
	// file is the path that stream is reading, unless the command line names just that one.
	file string
	// target names the column that --labels adds; "" stands for files.LabelColumn.
	target string
	// numericColumns and textColumns tell --skip-bad-lines the types that the command knows.
	numericColumns, textColumns []string
	// onSkippedLine, if set, is called by stream between the rows around a skipped line.
	onSkippedLine func()
	// onWarning, if set, replaces printWarning for the warnings on reading.
	onWarning func(string)
}

// expectInputs declares that the data contain the inputs of m.
func (f *inputFlags) expectInputs(m *mmp.Model) {
	f.model, f.target, f.numericColumns = m, m.Target.Name, []string{}
	if m.Anomaly != nil {
		f.target = m.Anomaly.Column
	}
	fields := m.Schema.Fields
	if m.Schema.Signal != nil {
		fields = m.Schema.Channels()
	}
	for _, field := range fields {
		if field.Kind == data.Numeric {
			f.numericColumns = append(f.numericColumns, field.Name)
		}
	}
}

// expectInputsAndTarget is expectInputs for a command that also reads the target.
func (f *inputFlags) expectInputsAndTarget(m *mmp.Model) {
	f.readsTarget = true
	if f.expectInputs(m); m.IsRegression() {
		f.numericColumns = append(f.numericColumns, m.Target.Names()...)
	}
}

var characterNames = map[string]rune{"point": '.', "comma": ',', "semicolon": ';', "space": ' ', "tab": '\t', `\t`: '\t'}

// character returns the one character that text is or names, or 0.
func character(text []byte) rune {
	if r, size := utf8.DecodeRune(text); size == len(text) && r != utf8.RuneError {
		return r
	}
	return characterNames[string(text)]
}

type separatorFlag rune

func (f *separatorFlag) UnmarshalText(text []byte) error {
	if *f = separatorFlag(character(text)); strings.ContainsRune("\x00\"\r\n", rune(*f)) {
		return fmt.Errorf("%q cannot separate cells; give one character, tab or space", text)
	}
	return nil
}

type decimalFlag rune

func (f *decimalFlag) UnmarshalText(text []byte) error {
	if *f = decimalFlag(character(text)); *f != '.' && *f != ',' {
		return fmt.Errorf("%q is not a decimal mark; give point or comma", text)
	}
	return nil
}

func (f *inputFlags) options() files.Options {
	return files.Options{
		Labels: f.Labels, LabelName: cmp.Or(f.target, files.LabelColumn),
		NoHeader: f.NoHeader, Columns: f.Columns, Skip: int(f.Skip), Encoding: f.Encoding,
		Separator: rune(f.Separator), Decimal: rune(f.Decimal), Missing: f.Missing, DateOrder: f.DateOrder,
		SkipBadLines: f.SkipBadLines, NumericColumns: f.numericColumns, TextColumns: f.textColumns,
		KeepEmptyRows: f.model != nil, Note: f.reportWarning,
	}
}

func (f *inputFlags) reportWarning(warning string) {
	if f.onWarning != nil {
		f.onWarning(warning)
	} else {
		printWarning(warning)
	}
}

func printWarning(warning string) { logf("%s", warning) }

// integerFlag is embedded in each command that can run a model's integer program.
type integerFlag struct {
	Integer bool `help:"Use the integer program, which the exported C and Verilog run."`
}

// load returns the model at path, in integers if the flag is set.
func (f integerFlag) load(path string) (*mmp.Model, error) {
	m, err := mmp.Load(path)
	if err != nil || !f.Integer {
		return m, err
	}
	if m, err = m.Integer(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}
