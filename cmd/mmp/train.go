package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
	"github.com/mmp/mmp/train"
)

type trainCmd struct {
	Data      []string `arg:"" optional:"" sep:"none" help:"The table, array or recordings to learn from: files, directories, or - for standard input. Without it, a built-in table of penguins."`
	Target    string   `placeholder:"COLS" help:"The column to predict, or several numeric ones for one regression with an output for each."`
	Output    string   `short:"o" default:"model.mmp" placeholder:"MODEL" help:"Where to save the model, or - for standard output. If not given, ${default}, and an earlier one is kept as ${default}.previous."`
	OutOfFold string   `group:"Validation:" placeholder:"FILE" help:"Write CSV with a prediction for each row, from networks that did not train on it. The model does not change."`
	jsonFlag

	fitFlags
	checkpointFlags
	inputFlags
	ValidLabels string `group:"Reading data:" placeholder:"FILE" help:"The labels of an array given to --valid."`

	hasFileClasses bool // the target is each file's class
}

func (*trainCmd) Help() string {
	return `Examples:

	mmp train
	mmp train loans.csv --target default -o loans.mmp
	mmp train loans.csv --target default --metric auc --out-of-fold predictions.csv
	mmp train normal.csv --task anomaly --false-alarm-rate 0.5%
	mmp train images-idx3-ubyte.gz --labels labels-idx1-ubyte.gz
	mmp train logger.csv --target activity --window 128 --group subject
	mmp train words/`
}

func (c *trainCmd) Run(commandLine *kong.Context) error {
	begun := time.Now()
	if 0 < c.Threads && int(c.Threads) < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(int(c.Threads)) // so that the limit holds for reading too
	}
	var from *mmp.Model
	if c.From != "" {
		var err error
		if from, err = mmp.Load(c.From); err != nil {
			return err
		}
		c.Target = cmp.Or(c.Target, strings.Join(from.Target.Names(), ","))
	}
	switch c.inferPositive(); {
	case len(c.Data) == 0:
		c.Target = cmp.Or(c.Target, "species")
	case c.Labels != "":
		c.Target = cmp.Or(c.Target, files.LabelColumn)
	case c.Target == "" && (c.Task != "anomaly" || c.Positive != "") && (len(c.Data) > 1 || isDirectory(c.Data[0])):
		c.Target, c.hasFileClasses = files.LabelColumn, true
	case c.Target == "" && c.Task != "anomaly":
		return usagef("name the column to predict with --target, or give an array's --labels")
	}
	run := runFiles{
		model: c.Output, isDefault: !isFlagGiven(commandLine, "output"),
		inputs: append([]string{c.Labels, c.Valid, c.ValidLabels, c.Recipe, c.From}, c.Data...),
	}
	options, err := c.fitOptions()
	if err != nil {
		return err
	}
	if err := c.prepareOutOfFold(run); err != nil {
		return err
	}
	options.OutOfFold = c.OutOfFold != ""
	if options.Checkpoint, err = run.prepare(c.checkpointFlags); err != nil {
		return err
	}
	options.From, options.Window, options.Hop, options.Layout = from, int(c.Window), int(c.Hop), c.Layout
	table, err := c.readTables(options)
	if err != nil {
		return err
	}
	inheritSignal(options, c.recipeSignal, table)
	if c.Time > 0 { // reading counts too, but may not take all of it
		options.Time = max(c.Time-time.Since(begun), c.Time/10)
	}
	return runWithSignals(func(ctx context.Context) error { return c.fitAndSave(ctx, table, options, run) })
}

func (c *trainCmd) fitAndSave(ctx context.Context, table *data.Table, options *mmp.FitOptions, run runFiles) error {
	bar := newProgressBar()
	options.Progress = bar.showProgress
	start := time.Now()
	m, err := mmp.Fit(ctx, table, c.Target, options)
	seconds := time.Since(start).Seconds()
	bar.clearLine()
	if _, ok := errors.AsType[*train.OptionError](err); ok {
		return usageError{err}
	} else if _, ok := errors.AsType[signalError](err); ok {
		return fmt.Errorf("%w before there was a model to save", err)
	} else if err != nil {
		return err
	}

	lacksOutOfFold := options.OutOfFold && m.OutOfFold == nil
	if err := run.save(m, options.Checkpoint.Resume, lacksOutOfFold); err != nil {
		return err
	}
	outOfFoldSummary := ""
	if lacksOutOfFold {
		logf("interrupted before the out-of-fold predictions were complete, so %s is not written; run the same command with --resume for them", c.OutOfFold)
	} else if options.OutOfFold {
		if outOfFoldSummary, err = c.writeOutOfFold(m); err != nil {
			return err
		}
	}
	return c.printSummary(m, seconds, outOfFoldSummary)
}

// readTables returns the training table, and puts the validation one in o.
func (c *trainCmd) readTables(o *mmp.FitOptions) (*data.Table, error) {
	c.target, c.textColumns = c.Target, slices.Concat(c.Categorical, c.Ignore, []string{c.Group, c.TimeColumn}, slices.Collect(maps.Keys(o.Order)))
	if c.Task == "classify" || c.Task == "anomaly" {
		c.textColumns = append(c.textColumns, c.Target)
	}
	var t *data.Table
	var classes []string
	var err error
	if o.From != nil {
		classes = slices.Clone(o.From.Target.Classes)
	}
	if len(c.Data) == 0 {
		logf("no data given, so training on the built-in table of penguins")
		t = penguins()
	} else if t, classes, err = c.readFiles(c.Data, c.Labels, classes); err != nil {
		return nil, err
	}
	if c.Valid != "" {
		o.Valid, _, err = c.readFiles([]string{c.Valid}, c.ValidLabels, classes)
	}
	return t, err
}

// readFiles returns the rows at the paths, with the labels of an array. If the files' names give the
// target, it matches them to any known classes, and returns those with theirs.
func (c *trainCmd) readFiles(paths []string, labels string, known []string) (_ *data.Table, classes []string, err error) {
	collection, err := files.Collect(paths, printWarning)
	if err != nil {
		return nil, nil, err
	}
	if isKnown := collection.MatchClasses(known); c.hasFileClasses || isKnown && len(collection.Files) > 1 {
		collection.ClassColumn = c.Target
		for _, file := range collection.Files {
			known = append(known, file.Class)
		}
	}
	options := c.options()
	options.Labels = labels
	t, err := collection.Read(options)
	return t, slices.Compact(known), err
}
