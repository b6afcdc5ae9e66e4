package mmp

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/audit"
	"github.com/mmp/mmp/train"
)

// prepareWindows returns t as a table of windows if it has a signal, and otherwise t itself. It cuts
// o.Valid in the same way.
func (o *FitOptions) prepareWindows(t *data.Table, target string) (_ *data.Table, err error) {
	targets := excludeNames(SplitTargets(t, target), []string{""})
	isRecording := o.Window != 0 || o.Clips
	switch {
	case o.Window < 0 || o.Window == 1:
		return nil, train.OptionErrorf("FitOptions.Window must be at least 2, got %d", o.Window)
	case o.Hop < 0 || o.Hop > data.MaxHop:
		return nil, train.OptionErrorf("FitOptions.Hop must be 1 to %d, got %d", data.MaxHop, o.Hop)
	case isRecording && (o.Layout != "" || len(t.Shape()) > 1):
		return nil, train.OptionErrorf("each row of an array with a layout is one example already; unset FitOptions.Window and FitOptions.Clips")
	case o.From != nil && (isRecording || o.Hop != 0 || o.Layout != "" && o.Layout != data.Image):
		return nil, train.OptionErrorf("a model of a signal cannot be made by fine-tuning; unset FitOptions.From")
	case o.From != nil || t.Signal() != nil:
		return t, nil
	case isRecording || o.Layout == "" && hasClips(t, targets):
		return o.cutRecordings(t, targets)
	case t.SampleFormat() != data.SampleFormat{}:
		return nil, t.Errorf("audio is learned from windows; give their length in samples as FitOptions.Window, or set FitOptions.Clips if each file is one example")
	case o.Hop != 0:
		return nil, train.OptionErrorf("FitOptions.Hop is the distance between windows; set FitOptions.Window too")
	}
	layout := cmp.Or(o.Layout, t.ChooseLayout())
	if layout == "" {
		return t, nil
	}
	if o.Layout == "" {
		o.warn(fmt.Sprintf("rows of shape %v are taken to have the layout %s; set FitOptions.Layout for another", t.Shape(), layout))
	}
	return t.WithLayout(layout)
}

// cutRecordings chooses the windows of a table that has a sample in each row, and cuts it.
func (o *FitOptions) cutRecordings(t *data.Table, targets []string) (*data.Table, error) {
	if len(o.Categorical) > 0 {
		return nil, train.OptionErrorf("the channels of a signal are numbers; unset FitOptions.Categorical")
	}
	if len(o.Order) > 0 {
		return nil, train.OptionErrorf("the channels of a signal are numbers; unset FitOptions.Order")
	}
	recording, err := audit.InspectRecording(t, audit.RecordingOptions{
		Length: o.Window, TimeColumn: o.TimeColumn, Group: o.Group, Excluded: slices.Concat(targets, []string{o.Weight}, o.Ignore), Pinned: o.Numeric,
		KeepConstants: o.Task == anomalyTask,
	})
	if err != nil {
		return nil, err
	}
	o.warn(recording.Warnings...)
	if o.Split != audit.SplitRandom && o.Split != audit.SplitTime {
		o.Group = recording.Group
	}
	cutter := &data.Cutter{Signal: data.Signal{Channels: recording.Channels, Groups: recording.IDs, TimeColumn: recording.TimeColumn}}
	if err := cutter.Signal.FitClock(t); err != nil {
		return nil, err
	}
	if err := o.chooseWindow(&cutter.Signal, t); err != nil {
		return nil, err
	}
	if len(targets) == 0 {
		cutter.Unnamed = t.FindPositions("")
		return o.cutTables(cutter, t)
	}
	cutter.Unnamed = t.FindPositions(targets[0])

	// The samples decide the task, since classes and numbers are cut differently.
	target, err := o.inferSampleTarget(t, targets)
	if err != nil {
		return nil, err
	}
	if target.Classes != nil {
		cutter.Label = target.Name
	}
	windows, err := o.cutTables(cutter, t)
	if err != nil || target.Classes == nil {
		return windows, err
	}
	return windows, o.checkClassesHaveWindows(target, windows)
}

// inferSampleTarget describes the target of a recording, and sets o.Task if it is not given.
func (o *FitOptions) inferSampleTarget(t *data.Table, targets []string) (*data.Target, error) {
	if o.Task == anomalyTask {
		return &data.Target{Name: targets[0], Classes: []string{}}, nil
	}
	task, err := o.resolveTask(targets)
	if err != nil {
		return nil, err
	}
	target, err := inferTargets(t, targets, task, o.Positive)
	if err != nil || task != "" {
		return target, err
	}
	advice := ""
	if o.Task = "classify"; target.Classes == nil {
		o.Task = "regress"
	} else if len(target.Classes) > 2 && target.HasIntegerCodes(t) {
		advice = regressAdvice
	}
	o.warn(describeTask(target, advice))
	return target, nil
}

// cutTables returns the windows of t, and replaces o.Valid by its own.
func (o *FitOptions) cutTables(cutter *data.Cutter, t *data.Table) (windows *data.Table, err error) {
	cutter.Note = o.Note
	if windows, err = cutter.Cut(t); err == nil && o.Valid != nil {
		o.Valid, err = cutter.Cut(o.Valid)
	}
	return windows, err
}

// checkClassesHaveWindows warns of each class of the samples that no window has, and fails if fewer than two remain.
func (o *FitOptions) checkClassesHaveWindows(target *data.Target, windows *data.Table) error {
	if len(target.Classes) == 0 {
		return nil
	}
	values, err := target.Values(windows)
	if err != nil {
		return err
	}
	hasWindow := make([]bool, len(target.Classes))
	for _, class := range values {
		if class >= 0 {
			hasWindow[int(class)] = true
		}
	}
	var absent []string
	for class, name := range target.Classes {
		if !hasWindow[class] {
			absent = append(absent, name)
		}
	}
	if absent == nil {
		return nil
	}
	cause := fmt.Sprintf("no window of %d samples lies wholly in class %s", windows.Signal().Length, quoteAlternatives(absent[:min(len(absent), 10)]))
	if len(target.Classes)-len(absent) < 2 {
		return windows.Errorf("%s, which leaves fewer than two classes; lower FitOptions.Window", cause)
	}
	o.warn(fmt.Sprintf("%s, so the model has only %d of the %d classes; lower FitOptions.Window to keep them", cause, len(target.Classes)-len(absent), len(target.Classes)))
	return nil
}
