package mmp

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/audit"
	"github.com/mmp/mmp/internal/holdout"
	"github.com/mmp/mmp/internal/search"
	"github.com/mmp/mmp/train"
)

// locateWindows returns where the rows of t lie in their recordings, or nil if they were not cut from any.
func (o *FitOptions) locateWindows(t *data.Table) (*holdout.Windows, error) {
	positions := t.Windows()
	if positions == nil {
		return nil, nil
	}
	w := &holdout.Windows{Length: t.Signal().Length, IgnoresRecordings: o.Split == audit.SplitRandom, ValidatesOnLatest: o.Split == audit.SplitTime}
	for _, position := range positions {
		w.Starts, w.Recordings = append(w.Starts, position.FirstRow), append(w.Recordings, int32(position.Recording))
	}
	if w.ValidatesOnLatest && o.Group != "" {
		return nil, train.OptionErrorf("windows are split by FitOptions.Group or by time, not both; unset FitOptions.Split")
	}
	// Validation recordings need no group column.
	if column, err := t.Column(o.Group); err == nil && o.Group != "" {
		if w.Groups, _, err = column.Groups(); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// warnOfDependentFolds names the classes whose held-out windows share a recording or a group with training windows.
func (o *FitOptions) warnOfDependentFolds(set *search.Set, t *data.Table, classes []string) {
	w := set.Windows
	if w == nil || o.Valid != nil || w.IgnoresRecordings || w.ValidatesOnLatest {
		return
	}
	classOf := func(row int32) int {
		if classes == nil {
			return 0
		}
		return int(set.Targets[row])
	}
	var rows []int32
	rowsByClass := make([][]int32, max(len(classes), 1))
	for row := range int32(t.Rows()) {
		if !math.IsNaN(set.Targets[int(row)*len(set.Names)]) {
			rows, rowsByClass[classOf(row)] = append(rows, row), append(rowsByClass[classOf(row)], row)
		}
	}
	positions, names := t.Windows(), map[holdout.Unit][]string{}
	for class, unit := range w.ChooseUnits(rows, classOf) {
		if rows := rowsByClass[class]; rows != nil {
			source := data.Printable(cmp.Or(positions[rows[len(rows)/2]].Source, "the table"))
			if classes != nil {
				source = fmt.Sprintf("class %q in %s", classes[class], source)
			}
			names[unit] = append(names[unit], source)
		}
	}
	list := func(names []string) string {
		if len(names) > 5 {
			return fmt.Sprintf("%s and %d more", strings.Join(names[:5], ", "), len(names)-5)
		}
		return strings.Join(names, ", ")
	}
	if names := names[holdout.Range]; names != nil {
		o.warn(fmt.Sprintf("only one recording has all or nearly all the windows of %s; validation holds out contiguous ranges of such a recording, "+
			"so the estimate may be too good for new ones; add recordings, or set FitOptions.Valid", list(names)))
	}
	if names := names[holdout.Recording]; names != nil && w.Groups != nil {
		o.warn(fmt.Sprintf("only one %q has all or nearly all the windows of %s; validation holds out recordings of such a group, so the estimate may be too good for new groups", o.Group, list(names)))
	}
}

// detectOverlaps lets validation keep apart the rows of an array that share samples.
func (o *FitOptions) detectOverlaps(set *search.Set) {
	if set.Schema.Signal == nil || set.Windows != nil || o.Valid != nil || o.Group != "" || o.TimeColumn != "" || cmp.Or(o.Split, audit.SplitAuto) != audit.SplitAuto {
		return
	}
	if set.Windows = audit.FindOverlaps(set.Rows.(*data.Rows), set.Schema.Signal); set.Windows != nil {
		o.warn(`consecutive rows of the array overlap, so validation keeps each run of them together, as a recording; set FitOptions.Split to "random" to ignore that`)
	}
}
