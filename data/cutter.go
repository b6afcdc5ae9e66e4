package data

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// A Cutter turns recordings, which have a sample in each row, into tables of windows. A window never
// crosses the start of a file, a change in one of Signal.Groups, a restart of the clock or a gap in it.
//
// A table of windows shares the memory of the samples. It has the recording's columns, each with its
// cell in the window's last sample, and [Table.Windows] says where the windows lie. mmp.Model.NewCutter
// returns the cutter for a model.
type Cutter struct {
	Signal  Signal
	Unnamed Positions // as in Schema
	Missing []string  // as in Schema

	// Label names a column of classes. A window in which it changes has a missing value there.
	Label string

	// Note, if set, is told of gaps, restarts, and recordings that are shorter than the window.
	Note func(string)
}

// maxClipRatio is the length, in windows, of the longest segment that is a clip.
const maxClipRatio = 4

// Cut returns the windows of the recordings in t, or t itself if its rows are windows already. It is
// an error if there are none, or if t has another sample rate than the signal.
func (c *Cutter) Cut(t *Table) (*Table, error) {
	if c.hasWindowRows(t) {
		return t, nil
	}
	state := c.newState()
	t, err := state.add(t)
	if err == nil {
		err = state.finish()
	}
	if err != nil {
		return nil, err
	}
	return state.takeWindows(t, 0), nil
}

// Stream is [Cutter.Cut] for one file that comes in batches of rows. It yields each window as soon as
// its samples have come, and keeps only the samples that later windows need. An error, if any, comes last.
func (c *Cutter) Stream(batches iter.Seq2[*Table, error]) iter.Seq2[*Table, error] {
	return func(yield func(*Table, error) bool) {
		state, firstRow := c.newState(), 0
		state.isStream = true
		var pending []*Table // the rows from firstRow on
		flush := func() bool {
			return len(state.cuts) == 0 || yield(state.takeWindows(concatenate(state.source, slices.Clone(pending)), firstRow), nil)
		}
		for t, err := range batches {
			if err == nil && c.hasWindowRows(t) {
				if !yield(t, nil) {
					return
				}
				continue
			}
			if err == nil {
				t, err = state.add(t)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if pending = append(pending, t); !flush() {
				return
			}
			for len(pending) > 0 && firstRow < state.next {
				count := min(pending[0].rows, state.next-firstRow)
				if firstRow += count; count < pending[0].rows {
					pending[0] = pending[0].Slice(count, pending[0].rows)
				} else {
					pending[0], pending = nil, pending[1:]
				}
			}
		}
		if state.rowCount == 0 {
			return
		}
		if err := state.finish(); err != nil {
			yield(nil, err)
			return
		}
		flush()
	}
}

// hasWindowRows reports whether each row of t is meant to be a window, and not a sample.
func (c *Cutter) hasWindowRows(t *Table) bool {
	s := &c.Signal
	switch {
	case t.windows != nil || len(t.shape) > 1:
		return true
	case len(s.Channels) == 0 || t.unnamed == len(s.Channels) || t.unnamed > 0 && t.unnamed == c.Unnamed.Columns:
		return false
	case t.unnamed > 0:
		return t.unnamed == s.Length*len(s.Channels) || t.array != nil && s.Layout != ""
	}
	return slices.Contains(t.Names(), formatFieldName(s.Channels[0], s.Length-1))
}

// A cutState is the progress of a Cutter through a sequence of tables.
type cutState struct {
	*Cutter
	segmenter
	source       string
	isStream     bool
	label        changeDetector
	labelChanges []int // rows, from next on

	next        int   // the first row of the next window
	cuts        []cut // that no table has taken yet
	windowCount int
	longest     int // segment
	short, long occurrences
}

// A cut is the rows of a window, or of a clip that is still to be cropped.
type cut struct {
	span
	fileStart, recording int
}

func (c *Cutter) newState() *cutState {
	s := &cutState{Cutter: c}
	s.segmenter = segmenter{signal: &c.Signal, onSample: s.addSample, onEnd: s.endSegment}
	return s
}

// add scans a table, and returns it with the names and the missing values of the training table.
func (s *cutState) add(t *Table) (*Table, error) {
	if err := s.Signal.validate(); err != nil {
		return nil, t.Errorf("%w", err)
	}
	t, err := s.nameColumns(t.WithMissing(s.Missing...))
	if err != nil {
		return nil, err
	}
	if t.origin != nil {
		s.source = t.origin.source
	}
	s.label.bind(t, s.Label)
	return t, s.scan(t)
}

// nameColumns checks that t has the channels, and names its columns if it has no names.
func (s *cutState) nameColumns(t *Table) (*Table, error) {
	names := s.Signal.Channels
	if t.unnamed != len(names) {
		var err error
		if names, err = s.Unnamed.nameColumns(t, len(names)); err != nil {
			return nil, err
		}
	}
	if !slices.Equal(names[:t.unnamed], t.Names()[:t.unnamed]) {
		named := *t
		named.columns, named.unnamed = slices.Clone(t.columns), 0
		for i, name := range names[:t.unnamed] {
			named.columns[i] = t.columns[i].Renamed(name)
		}
		t = &named
	}
	for _, name := range s.Signal.Channels {
		if _, err := t.Column(name); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (s *cutState) isClip(length int) bool {
	return s.Signal.Clips && length <= maxClipRatio*s.Signal.Length
}

func (s *cutState) addSample(row int) {
	if s.label.hasChanged(row) {
		s.labelChanges = append(s.labelChanges, s.rowCount)
	}
	for end := s.rowCount + 1; s.next+s.Signal.Length <= end && !s.isClip(end-s.segmentStart); s.next += s.Signal.Hop {
		s.addCut(s.Signal.Length)
	}
}

func (s *cutState) addCut(count int) {
	s.cuts, s.windowCount = append(s.cuts, cut{span{s.next, count}, s.fileStart, s.recording}), s.windowCount+1
}

func (s *cutState) endSegment(end int) {
	length := end - s.segmentStart
	describe := func(comparison, consequence string) func() string {
		return func() string {
			return fmt.Sprintf("%sthe recording that starts here has %d samples, %s the window of %d, so %s", s.formatSegmentLocation(), length, comparison, s.Signal.Length, consequence)
		}
	}
	switch {
	case s.isClip(length):
		if s.addCut(length); length < s.Signal.Length && !s.isStream { // a stream is often one clip of many
			s.short.add(describe("fewer than", "its ends are repeated to fill it"))
		}
	case s.Signal.Clips:
		s.long.add(describe(fmt.Sprintf("over %d times", maxClipRatio), "it is cut into several"))
	case length < s.Signal.Length:
		s.short.add(describe("fewer than", "it is dropped"))
	}
	s.next, s.longest = end, max(s.longest, length)
}

// finish ends the last segment, and reports what was found.
func (s *cutState) finish() error {
	if err := s.segmenter.finish(); err != nil {
		return err
	}
	warnings, location := s.listEvents(), (&origin{source: s.source}).formatLocation(-1)
	if s.windowCount == 0 {
		if s.groupChanges > max(s.rowCount/s.Signal.Length, 1) {
			warnings = append(warnings, fmt.Sprintf("the group changes %d times, and the samples of a group must be consecutive", s.groupChanges))
		}
		cause := fmt.Sprintf("%sthe longest recording has %d samples, fewer than the window of %d", location, s.longest, s.Signal.Length)
		return &NoWindowError{strings.Join(append([]string{cause}, warnings...), "; ")}
	}
	for _, name := range s.absentColumns {
		consequence := "the rows are taken to be of one group"
		if name == s.Signal.TimeColumn {
			consequence = "gaps and the sample rate are not checked"
		}
		warnings = append(warnings, fmt.Sprintf("%sthere is no column %s, so %s", location, quote(name), consequence))
	}
	for _, warning := range append(warnings, s.short.summarize(), s.long.summarize()) {
		if warning != "" && s.Note != nil {
			s.Note(warning)
		}
	}
	return nil
}

// A NoWindowError reports that every recording is shorter than the window.
type NoWindowError struct{ message string }

func (e *NoWindowError) Error() string { return e.message }

// takeWindows returns the pending cuts as a table. The samples are the rows from firstRow on.
func (s *cutState) takeWindows(samples *Table, firstRow int) *Table {
	w := &windows{samples: samples, signal: s.Signal}
	lastRows, labelRows := make([]int, len(s.cuts)), make([]int, len(s.cuts))
	var channels []view
	for i, cut := range s.cuts {
		span := span{cut.first - firstRow, cut.count}
		lastRows[i] = span.first + span.count - 1
		labelRows[i] = lastRows[i]
		if change, _ := slices.BinarySearch(s.labelChanges, cut.first+1); change < len(s.labelChanges) && s.labelChanges[change] < cut.first+cut.count {
			labelRows[i] = noRow
		}
		if span.count > s.Signal.Length {
			for _, name := range s.Signal.Channels[len(channels):] {
				column, _ := samples.Column(name) // add has found it
				channels = append(channels, column.parsed())
			}
			span = cropClip(channels, span, s.Signal.Length)
		}
		row, source := span.first+firstRow-cut.fileStart, ""
		if o, _ := samples.columns[0].origin.locate(samples.columns[0].first + span.first); o != nil {
			source = o.source
		}
		w.spans, w.positions = append(w.spans, span), append(w.positions, Window{source, row + 1, row + span.count, cut.recording})
	}
	obsoleteCount, _ := slices.BinarySearch(s.labelChanges, s.next)
	s.cuts, s.labelChanges = s.cuts[:0], s.labelChanges[obsoleteCount:]

	t := &Table{rows: len(lastRows), missing: samples.missing, windows: w}
	first := samples.columns[0]
	t.origin = samples.origin.derive(func(row int) (*origin, int) { return first.origin, first.first + lastRows[row] })
	label, _ := samples.Column(s.Label)
	for _, c := range samples.columns {
		column := *c
		column.rows, column.first, column.origin, column.cells = t.rows, 0, t.origin, selected{c.cells, lastRows}
		if c == label && s.Label != "" {
			column.cells = selected{c.cells, labelRows}
		}
		t.columns = append(t.columns, &column)
	}
	return t
}
