package main

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
)

type explainCmd struct {
	Model     string   `arg:"" help:"The model file."`
	Data      []string `arg:"" sep:"none" help:"The rows to explain: files, directories, or - for standard input."`
	Row       *int     `placeholder:"N" help:"Explain only this row or window, counted from 1."`
	Reference string   `placeholder:"FILE" help:"Compare with this row, or average over these rows. Columns that the file lacks keep their default."`
	Class     string   `placeholder:"NAME" help:"Explain the score of this class, instead of the positive or the predicted one."`
	Reasons   *int     `placeholder:"K" help:"Print the K most adverse columns of each row, as CSV unless --json is given."`
	Adverse   string   `enum:",high,low" default:"" placeholder:"high|low" help:"Whether a high or a low score is adverse for --reasons; high if not given."`
	Values    bool     `help:"Add the row's value of each reason."`
	CSV       bool     `help:"Print every contribution as CSV."`
	Keep      []string `placeholder:"COLS" help:"Copy these columns of the data to the output."`
	Ranges    *int     `placeholder:"N" help:"Split the window of a signal model into this many ranges of time; 8 if not given."`
	jsonFlag
	inputFlags
}

func (*explainCmd) Help() string {
	return `Splits the difference between each row's score and that of a reference row exactly among the columns, and gives the slope in each numeric column. By default a number is compared with its median, and a category with the average over categories, weighted by their training frequencies. A signal model splits the difference among the channels and ranges of time. An anomaly model compares the row with a normal one nearby.

The reasons are the columns that raise the score most. With two classes they argue for the positive class, so pass --class if the other one is adverse.

    mmp explain model.mmp applicants.csv --row 3
    mmp explain model.mmp applicants.csv --reasons 3 --class rejected --values --keep id > reasons.csv
    mmp explain gestures.mmp wave.csv --ranges 4 --json > reasons.jsonl`
}

func (c *explainCmd) checkFlags() error {
	switch {
	case c.Row != nil && *c.Row < 1:
		return usagef("--row %d: rows are counted from 1", *c.Row)
	case c.Ranges != nil && *c.Ranges < 1:
		return usagef("--ranges must be at least 1, got %d", *c.Ranges)
	case c.Reasons != nil && *c.Reasons < 1:
		return usagef("--reasons must be at least 1, got %d", *c.Reasons)
	case c.Reasons == nil && (c.Values || c.Adverse != ""):
		return usagef("--adverse and --values apply to reasons; pass --reasons K")
	case c.JSON && c.CSV:
		return usagef("--csv and --json are two output formats; pass one")
	case c.Reference == "-" && slices.Contains(c.Data, "-"):
		return usagef("DATA and --reference cannot both be standard input")
	}
	return nil
}

// An explainJob is the state of one run of the command.
type explainJob struct {
	*explainCmd
	model            *mmp.Model
	explainer        *mmp.Explainer
	referenceCount   int // the rows of --reference
	printExplanation func(rowExplanation) error
}

func (c *explainCmd) Run() error {
	if err := c.checkFlags(); err != nil {
		return err
	}
	j, err := c.newJob()
	if err != nil {
		return err
	}
	switch {
	case c.JSON:
		j.printExplanation = j.printJSON
	case !c.writesCSV():
		j.printExplanation = j.printBars
	default:
		w := &explanationWriter{Writer: files.NewWriter(summaryOutput), job: j}
		j.printExplanation = w.writeExplanation
		err = j.explainRows()
		return cmp.Or(err, w.Flush())
	}
	return j.explainRows()
}

func (c *explainCmd) writesCSV() bool { return !c.JSON && (c.CSV || c.Reasons != nil) }

func (c *explainCmd) newJob() (*explainJob, error) {
	m, err := mmp.Load(c.Model)
	switch {
	case err != nil:
		return nil, err
	case c.Ranges != nil && m.Schema.Signal == nil:
		return nil, usagef("--ranges is for a signal model, and %s is a model of a table", c.Model)
	case c.Values && m.Schema.Signal != nil:
		return nil, usagef("--values is for a model of a table, and %s is a signal model", c.Model)
	}
	c.expectInputs(m)
	j := &explainJob{explainCmd: c, model: m}
	options := &mmp.ExplainOptions{Class: c.Class, SkipSlopes: c.writesCSV(), OnWarning: printWarning}
	if c.Reference != "" {
		flags := c.inputFlags
		flags.Labels = "" // they belong to DATA
		if options.Reference, err = flags.read(c.Reference); err != nil {
			return nil, err
		}
		j.referenceCount = options.Reference.Rows()
	}
	if j.explainer, err = m.NewExplainer(options); err == nil && c.Reasons != nil {
		j.logExplainedClass()
		j.warnOfAdverseMedians()
	}
	return j, err
}

// logExplainedClass names the default class of a binary classifier, which the output does not show.
func (j *explainJob) logExplainedClass() {
	if classes := j.model.Target.Classes; j.model.IsBinaryClassifier() && j.Class == "" && j.Adverse == "" {
		logf("the reasons argue for the class %q, whatever the prediction; if %q is the adverse outcome, pass it to --class", classes[1], classes[0])
	}
}

func (j *explainJob) warnOfAdverseMedians() {
	var names []string
	for _, field := range j.explainer.ListAdverseMedians(j.getAdverseDirection()) {
		names = append(names, j.model.Schema.Fields[field].Name)
	}
	if names != nil {
		logf("columns %q are compared with a median that is their most adverse value, so they are rarely reasons; pass --reference with other values or a sample of rows", names)
	}
}

// explainRows prints each explanation that the flags select, in order.
func (j *explainJob) explainRows() error {
	drift, rowOffset := new(driftReporter), 0
	for t, err := range j.stream(j.Data...) {
		if err != nil {
			return err
		}
		batch := &rowBatch{rowOffset: rowOffset, locations: locateWindows(t, j.Data)}
		if batch.rows, err = j.model.Schema.Bind(t); err != nil {
			return err
		}
		if batch.kept, err = selectColumns(t, j.Keep); err != nil {
			return err
		}
		switch rowCount := batch.rows.Len(); {
		case j.Row == nil:
			drift.addRows(batch.rows)
			if err := j.printExplanations(batch, 0, rowCount); err != nil {
				return err
			}
		case *j.Row <= rowOffset+rowCount:
			return j.explainSelectedRow(t, batch, *j.Row-rowOffset-1)
		}
		rowOffset += batch.rows.Len()
	}
	if j.Row != nil {
		return fmt.Errorf("--row %d: %s has only %d rows", *j.Row, files.NamePaths(j.Data), rowOffset)
	}
	drift.printSummary()
	return nil
}

// explainSelectedRow prints the explanation of --row, whose index in t is given, and the warnings of its drift.
func (j *explainJob) explainSelectedRow(t *data.Table, batch *rowBatch, index int) error {
	row, err := j.model.Schema.Bind(t.Slice(index, index+1))
	if err != nil {
		return err
	}
	new(driftReporter).addRows(row)
	return j.printExplanations(batch, index, index+1)
}

// A rowBatch is consecutive rows of the data.
type rowBatch struct {
	rows      *data.Rows
	rowOffset int // the number of rows before them
	locations []windowLocation
	kept      []*data.Column
}

// A rowExplanation is the explanation of one score of one row of the data.
type rowExplanation struct {
	*mmp.Explanation
	*rowBatch
	index    int    // of the row in its batch
	row      int    // in the data, from 1
	column   string // the target column, if the model has several
	raw      []float64
	location windowLocation
	window   *mmp.WindowSummary // nil unless the model is of a signal
	err      error
}

// printExplanations explains the rows of a batch from first to end, once for each target column.
func (j *explainJob) printExplanations(batch *rowBatch, first, end int) error {
	columnCount, threadCount := len(j.model.Target.Columns()), runtime.GOMAXPROCS(0)
	for partLength := max(64*threadCount/columnCount, 1); first < end; first += partLength {
		explanations := make([]rowExplanation, min(partLength, end-first)*columnCount)
		var workers errgroup.Group
		for thread := range threadCount {
			workers.Go(func() error {
				for i := thread; i < len(explanations); i += threadCount {
					explanations[i] = j.explainRow(batch, first+i/columnCount, i%columnCount)
				}
				return nil // errors are reported in row order
			})
		}
		workers.Wait()
		for _, e := range explanations {
			if e.err != nil {
				return fmt.Errorf("row %d: %w", e.row, e.err)
			} else if err := j.printExplanation(e); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *explainJob) explainRow(batch *rowBatch, index, output int) rowExplanation {
	m := j.model
	e := rowExplanation{rowBatch: batch, index: index, row: batch.rowOffset + index + 1, location: batch.locations[index], raw: make([]float64, len(m.Schema.Fields))}
	batch.rows.Raw(e.raw, index)
	if columns := m.Target.Columns(); len(columns) > 1 {
		e.column = columns[output].Name
		e.Explanation, e.err = j.explainer.ExplainOutput(e.raw, output)
	} else {
		e.Explanation, e.err = j.explainer.Explain(e.raw)
	}
	if e.err == nil && m.Schema.Signal != nil {
		e.window = mmp.SummarizeWindow(m.Schema.Signal, e.Contributions, *cmp.Or(j.Ranges, new(defaultRangeCount)))
	}
	return e
}

// A reason is one adverse column of a row, or one range of a channel.
type reason struct {
	Column       string  `json:"column"`
	Contribution float64 `json:"contribution"`
	Value        *string `json:"value,omitzero"` // the text of the row's cell, with --values
}

// listReasons returns the reasons that the flags ask for, the most adverse first.
func (j *explainJob) listReasons(e rowExplanation, names []string, contributions []float64) []reason {
	reasons := []reason{}
	for _, i := range mmp.FindReasons(contributions, *j.Reasons, j.getAdverseDirection()) {
		r := reason{Column: names[i], Contribution: contributions[i]}
		if j.Values {
			r.Value = new(e.rows.Column(i).Text(e.index))
		}
		reasons = append(reasons, r)
	}
	return reasons
}

func (c *explainCmd) getAdverseDirection() mmp.Direction {
	if c.Adverse == "low" {
		return mmp.LowIsAdverse
	}
	return mmp.HighIsAdverse
}

// listParts returns the name and the contribution of each column, or of each range of each channel.
func (e rowExplanation) listParts(m *mmp.Model) (names []string, contributions []float64) {
	if e.window == nil {
		return m.Schema.Names(), e.Contributions
	}
	for c, channel := range m.Schema.Signal.Channels {
		for r, samples := range e.window.Ranges {
			name := channel
			if len(e.window.Ranges) > 1 {
				name += "[" + formatSamples(samples) + "]"
			}
			names, contributions = append(names, name), append(contributions, e.window.Sums[c][r])
		}
	}
	return names, contributions
}
