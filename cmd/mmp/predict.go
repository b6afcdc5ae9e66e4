package main

import (
	"cmp"
	"os"
	"slices"
	"strconv"

	"golang.org/x/term"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
	"github.com/mmp/mmp/internal/floattext"
)

type predictCmd struct {
	Model  string   `arg:"" help:"The model file."`
	Data   []string `arg:"" sep:"none" help:"The rows or recordings to predict: files, directories, or - for standard input."`
	Scores bool     `help:"Add the network's outputs."`
	Proba  bool     `help:"Add the probability of each class."`
	Keep   []string `placeholder:"COLS" help:"Copy these columns of the data to the output."`
	integerFlag
	inputFlags
}

func (*predictCmd) Help() string {
	return `Writes CSV with one line for each row, in order, and predicts each line of a pipe as it arrives. A regression with several outputs has a column prediction_COL for each. A signal model writes a line for each window, with its first_row and last_row.

    mmp predict model.mmp customers.csv --proba --keep id > churn.csv`
}

func (c *predictCmd) Run() error {
	m, err := c.load(c.Model)
	if err != nil {
		return err
	}
	if c.Proba && m.Anomaly != nil {
		return usagef("%s is an anomaly model, which has no probabilities; use --scores", c.Model)
	} else if c.Proba && len(m.ProbabilityNames()) == 0 {
		return usagef("--proba needs a classifier, which %s is not; use --scores", c.Model)
	}
	c.expectInputs(m)
	out := files.NewWriter(os.Stdout)
	out.Terminal = term.IsTerminal(int(os.Stdout.Fd()))
	drift, started := new(driftReporter), false
	skipped := skippedRowWriter{out: out}
	if m.Schema.Signal == nil {
		c.onSkippedLine = skipped.addRow
	}
	err = c.processBatches(c.Data, func(t *data.Table, file string) (commitFunc, error) {
		rows, err := m.Schema.Bind(t)
		if err != nil {
			return nil, err
		}
		kept, err := selectColumns(t, c.Keep)
		if err != nil {
			return nil, err
		}
		kept = append(locateRows(t, file), kept...)
		predictions, err := m.PredictRows(rows)
		if err != nil {
			return nil, err
		}
		batchDrift, text := predictions.Drift(), c.formatRows(out, m, predictions, kept)
		return func() error {
			if drift.addDrift(&batchDrift); !started {
				started = true
				skipped.writeHeader(c.buildHeader(m, kept))
			}
			return cmp.Or(out.WriteFormatted(text), out.Flush())
		}, nil
	})
	if err != nil {
		return err
	}
	drift.printSummary()
	return out.Flush()
}

// locateRows returns the columns that say where the rows of t came from: their file, if there are
// several, and the rows of each window.
func locateRows(t *data.Table, file string) (columns []*data.Column) {
	if file != "" {
		columns = append(columns, data.Repeat("file", file, t.Rows()))
	}
	var firstRows, lastRows []float64
	for _, window := range t.Windows() {
		firstRows, lastRows = append(firstRows, float64(window.FirstRow)), append(lastRows, float64(window.LastRow))
	}
	if firstRows != nil {
		columns = append(columns, data.Numbers("first_row", firstRows), data.Numbers("last_row", lastRows))
	}
	return columns
}

func selectColumns(t *data.Table, names []string) ([]*data.Column, error) {
	columns := make([]*data.Column, len(names))
	for i, name := range names {
		var err error
		if columns[i], err = t.Column(name); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// nameOutputColumns returns the CSV header for values that are written once per target column: the
// prefixes alone, or PREFIX_COLUMN for each output of a regression that has several.
func nameOutputColumns(m *mmp.Model, prefixes ...string) (names []string) {
	if len(m.Target.Outputs) == 0 {
		return prefixes
	}
	for _, column := range m.Target.Names() {
		for _, prefix := range prefixes {
			names = append(names, prefix+"_"+column)
		}
	}
	return names
}

func (c *predictCmd) buildHeader(m *mmp.Model, kept []*data.Column) []string {
	names := nameOutputColumns(m, "prediction")
	if c.Scores {
		names = append(names, m.ScoreNames()...)
	}
	if c.Proba {
		names = append(names, m.ProbabilityNames()...)
	}
	return appendColumnNames(names, kept)
}

// appendColumnNames appends the name of each column to a header, with a prefix if it is taken.
func appendColumnNames(names []string, columns []*data.Column) []string {
	for _, column := range columns {
		name := column.Name()
		for slices.Contains(names, name) {
			name = "input_" + name
		}
		names = append(names, name)
	}
	return names
}

// formatRows returns a line of CSV for each row, in the format of out.
func (c *predictCmd) formatRows(out *files.Writer, m *mmp.Model, predictions *mmp.Predictions, kept []*data.Column) (text []byte) {
	const sampleRowCount, maxEstimate = 16, 4 << 20 // for the size of the result
	var probabilities []float64
	for row, prediction := range predictions.All() {
		if row == sampleRowCount {
			text = slices.Grow(text, min(len(text)/row*predictions.Len()*9/8, maxEstimate))
		}
		rowStart := len(text)
		switch {
		case prediction.Class >= 0:
			text = out.AppendCell(text, prediction.Label)
		case len(m.Target.Outputs) == 0:
			text = floattext.Append(text, prediction.Value)
		default:
			for _, value := range prediction.Values() {
				text = append(floattext.Append(text, value), ',')
			}
			text = text[:len(text)-1]
		}
		if c.Scores {
			for _, score := range predictions.Scores(row) {
				text = appendScore(append(text, ','), score)
			}
		}
		if c.Proba {
			probabilities = m.Probabilities(probabilities, predictions.Scores(row))
			for _, p := range probabilities {
				text = appendProbability(append(text, ','), m, p)
			}
		}
		for _, column := range kept {
			text = out.AppendCell(append(text, ','), column.Text(row))
		}
		text = files.EndRow(text, rowStart)
	}
	return text
}

// appendProbability writes an integer model's probability exactly, so that scaling it gives the C's integer.
func appendProbability(dst []byte, m *mmp.Model, p float64) []byte {
	if m.Program() != nil {
		return strconv.AppendFloat(dst, p, 'f', -1, 64)
	}
	return strconv.AppendFloat(dst, float64(float32(p)), 'g', -1, 32)
}

// appendScore writes an integer program's score in full, and any other as a regression's prediction.
func appendScore(dst []byte, score float64) []byte {
	if n := int32(score); float64(n) == score {
		return strconv.AppendInt(dst, int64(n), 10)
	}
	return floattext.Append(dst, score)
}

func formatScore(score float64) string { return string(appendScore(nil, score)) }
