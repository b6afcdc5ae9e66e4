package main

import (
	"errors"
	"iter"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
)

// collect lists the files at the paths. If the target of the model can be the files' classes, the
// collection adds it to those that lack it.
func (f *inputFlags) collect(paths []string) (*files.Collection, error) {
	c, err := files.Collect(paths, printWarning)
	if err != nil || f.model == nil || !f.readsTarget || f.model.Schema.Signal == nil && len(c.Files) == 1 {
		return c, err
	}
	classes := f.model.Target.Classes
	if labels := f.model.Anomaly; labels != nil {
		classes = append(slices.Clip(labels.Normal), labels.Positive)
	}
	// The normal classes may be unknown, and matching would then take 0/1.csv for the anomalous class 1.
	if f.model.Anomaly != nil && c.HasClass(classes) || c.MatchClasses(classes) || f.model.IsRegression() && f.model.Target.Source == data.SourceString {
		c.ClassColumn = f.target
	}
	return c, nil
}

// newCutter returns the cutter for the windows of the model, or nil if it takes none.
func (f *inputFlags) newCutter() (*data.Cutter, error) {
	if f.model == nil {
		return nil, nil
	}
	cutter := f.model.NewCutter()
	switch {
	case cutter == nil && (f.Window != 0 || f.Hop != 0 || f.Layout != "" && f.Layout != data.Image):
		return nil, usagef("the model does not take a signal; omit --window, --hop and --layout")
	case cutter == nil:
		return nil, nil
	case f.Window != 0 && int(f.Window) != cutter.Signal.Length:
		return nil, usagef("--window %d: the model takes windows of %d samples", f.Window, cutter.Signal.Length)
	case f.Hop != 0:
		cutter.Signal.Hop, cutter.Signal.Clips = int(f.Hop), false
	}
	cutter.Note = f.reportWarning
	return cutter, nil
}

// applyLayout reads an array as --layout says, where that overrules a model of a signal.
func (f *inputFlags) applyLayout(t *data.Table) (*data.Table, error) {
	if f.Layout == "" || f.model == nil || f.model.Schema.Signal == nil {
		return t, nil
	}
	return t.WithLayout(f.Layout)
}

// read returns the whole table at the paths, of which "-" is standard input. For a model of a
// signal, its rows are windows.
func (f *inputFlags) read(paths ...string) (*data.Table, error) {
	cutter, err := f.newCutter()
	if err != nil {
		return nil, err
	}
	c, err := f.collect(paths)
	if err != nil {
		return nil, err
	}
	t, err := c.Read(f.options())
	if err == nil {
		t, err = f.applyLayout(t)
	}
	if err != nil || cutter == nil {
		return t, err
	}
	return cutter.Cut(t)
}

// stream is read in batches of rows. It sets f.file to the file of each, if there are several.
func (f *inputFlags) stream(paths ...string) iter.Seq2[*data.Table, error] {
	return func(yield func(*data.Table, error) bool) {
		cutter, err := f.newCutter()
		var c *files.Collection
		if err == nil {
			c, err = f.collect(paths)
		}
		if err != nil {
			yield(nil, err)
			return
		}
		shortCount := 0
		for _, file := range c.Files {
			if len(paths) > 1 || file.Path != paths[0] {
				f.file = file.Path
			}
			batches := f.streamFile(c, file)
			if cutter != nil {
				batches = cutter.Stream(batches)
			}
			for t, err := range batches {
				_, isEmpty := errors.AsType[*files.EmptyError](err)
				if _, isShort := errors.AsType[*data.NoWindowError](err); (isShort || isEmpty) && shortCount < len(c.Files)-1 {
					shortCount++
					f.reportWarning(err.Error() + "; the file is skipped")
				} else if !yield(t, err) || err != nil {
					return
				}
			}
		}
	}
}

// streamFile yields the rows of one file in batches.
func (f *inputFlags) streamFile(c *files.Collection, file files.File) iter.Seq2[*data.Table, error] {
	return func(yield func(*data.Table, error) bool) {
		options := f.options()
		if f.onSkippedLine != nil {
			options.OnSkippedLine = func(int) { f.onSkippedLine() }
		}
		for t, err := range c.Stream(file, options) {
			if err == nil {
				t, err = f.applyLayout(t)
			}
			if !yield(t, err) {
				return
			}
		}
	}
}
