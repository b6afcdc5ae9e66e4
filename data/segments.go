package data

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/internal/timestamp"
)

// A Segment is a run of samples that no boundary of a recording and no gap in time interrupts.
type Segment struct {
	Recording int // counts files, runs of one group, and restarts of the clock, from 0
	Length    int
}

// A segmenter finds the segments of a sequence of tables. Its rows count from the start of the first.
type segmenter struct {
	signal   *Signal
	onSample func(row int)
	onEnd    func(end int) // of a segment

	rowCount              int
	fileStart             int
	segmentStart          int
	formatSegmentLocation func() string // the start of a message about the segment
	recording             int
	groups                []changeDetector

	absentColumns       []string // among the clock and the groups
	parser              timestamp.Parser
	clock               stepper
	steps               []float64 // that have not been compared with the sample rate
	formatStepsLocation func() string
	isRateVerified      bool // in this recording so far
	gaps                occurrences
	restarts            occurrences
	rateChanges         occurrences
	groupChanges        int
}

// occurrences counts a kind of event, and keeps the description of the first.
type occurrences struct {
	count int
	first string
}

func (o *occurrences) add(describe func() string) {
	if o.count++; o.count == 1 {
		o.first = describe()
	}
}

// summarize returns the description of the first event with the number of the others, or "".
func (o *occurrences) summarize() string {
	if o.count > 1 {
		return fmt.Sprintf("%s (and %d more like it)", o.first, o.count-1)
	}
	return o.first
}

// A changeDetector tells where the value of a column of labels changes.
type changeDetector struct {
	column *Column // nil if the table lacks it
	x      float64
	text   int
	key    string
}

// bind continues with the named column of another table.
func (d *changeDetector) bind(t *Table, name string) {
	if d.column, d.text = nil, noText-1; name != "" {
		d.column, _ = t.Column(name)
	}
}

func (d *changeDetector) hasChanged(row int) bool {
	if d.column == nil {
		return false
	}
	x, text := d.column.cells.cell(row)
	if text == d.text && (text != noText || math.Float64bits(x) == math.Float64bits(d.x)) {
		return false
	}
	previous := d.key
	d.x, d.text, d.key = x, text, d.column.computeLabelKey(d.column.Text(row), true)
	return d.key != previous
}

// scan reads the rows of the next table.
func (s *segmenter) scan(t *Table) error {
	if declared := (SampleFormat{s.signal.SampleRate, s.signal.Encoding}); declared.Encoding != "" && t.format.Encoding != "" && t.format != declared {
		return t.Errorf("it has %v, but the model was trained on %v; convert it to that format and sample rate", t.format, declared)
	}
	if s.groups == nil {
		s.groups = make([]changeDetector, len(s.signal.Groups))
	}
	s.absentColumns = nil
	for i, name := range s.signal.Groups {
		if s.groups[i].bind(t, name); s.groups[i].column == nil {
			s.absentColumns = append(s.absentColumns, name)
		}
	}
	var times view
	timeColumn, err := t.Column(s.signal.TimeColumn)
	hasClock := err == nil && s.signal.TimeColumn != "" && s.signal.SampleRate > 0
	if err != nil && s.signal.TimeColumn != "" {
		s.absentColumns = append(s.absentColumns, s.signal.TimeColumn)
	} else if hasClock {
		if times, err = timeColumn.parseTimes(&s.parser); err != nil {
			return err
		}
	}
	locate := func(i int) func() string {
		return func() string { return t.columns[0].origin.formatLocation(t.columns[0].first + i) }
	}
	starts := t.RecordingStarts()[1:]
	for i := range t.rows {
		isNewFile := len(starts) > 0 && starts[0] == i
		isNewRecording := isNewFile || s.rowCount == 0
		for g := range s.groups {
			if s.groups[g].hasChanged(i) && !isNewRecording {
				isNewRecording, s.groupChanges = true, s.groupChanges+1
			}
		}
		step := math.NaN()
		if hasClock {
			if isNewRecording {
				s.clock = stepper{maxStep: s.signal.MaxStep}
			}
			step = s.clock.advance(times.at(i))
		}
		if step < 0 {
			isNewRecording = true
			s.restarts.add(func() string {
				return timeColumn.errorf(i, "the clock runs backwards, to %s, so a new recording starts here", quote(timeColumn.Text(i))).Error()
			})
		}
		if isNewRecording || step >= 0 && len(s.steps) == maxStepCount {
			if err := s.checkRate(); err != nil {
				return err
			}
		}
		if step >= 0 {
			if s.steps = append(s.steps, step); len(s.steps) == 1 {
				s.formatStepsLocation = locate(i)
			}
		}
		if isGap := step > s.signal.MaxStep; isGap || isNewRecording {
			if isGap {
				s.gaps.add(func() string {
					return timeColumn.errorf(i, "the clock has a gap of %.4g, which no window crosses", step).Error()
				})
			}
			s.startSegment(isNewRecording, locate(i))
		}
		if isNewFile {
			starts, s.fileStart = starts[1:], s.rowCount
		}
		s.onSample(i)
		s.rowCount++
	}
	if !s.isRateVerified && len(s.steps) >= max(minStepCount, min(s.signal.Length-1, maxStepCount)) {
		return s.checkRate() // before a stream yields its first window
	}
	return nil
}

func (s *segmenter) startSegment(isNewRecording bool, location func() string) {
	if s.rowCount > 0 {
		if s.onEnd(s.rowCount); isNewRecording {
			s.recording, s.isRateVerified = s.recording+1, false
		}
	}
	s.segmentStart, s.formatSegmentLocation = s.rowCount, location
}

// checkRate compares the pending steps with the sample rate. Another rate is an error at the start
// of a recording, and later only a warning, since a logger can stall.
func (s *segmenter) checkRate() error {
	steps := s.steps
	if s.steps = s.steps[:0]; len(steps) < minStepCount {
		return nil
	}
	if e := estimateClock(steps); e.differsFrom(s.signal.SampleRate) {
		describe := func() string {
			return fmt.Sprintf("%sthe sample rate differs: from here there is a sample every %.4g, but the training recordings have %s", s.formatStepsLocation(), 1/e.rate, s.signal.DescribeRate())
		}
		if !s.isRateVerified {
			return errors.New(describe() + "; resample it, or write its times in the same unit")
		}
		s.rateChanges.add(describe)
	}
	s.isRateVerified = true
	return nil
}

// finish ends the last segment.
func (s *segmenter) finish() error {
	if s.rowCount > 0 {
		s.onEnd(s.rowCount)
	}
	return s.checkRate()
}

// listEvents describes the restarts, gaps and changes of rate so far.
func (s *segmenter) listEvents() []string {
	events := []string{s.restarts.summarize(), s.gaps.summarize(), s.rateChanges.summarize()}
	return slices.DeleteFunc(events, func(event string) bool { return event == "" })
}

// FindSegments returns the segments of the recordings in t, by the signal's clock and Groups.
func (s *Signal) FindSegments(t *Table) (segments []Segment, err error) {
	scanner := &segmenter{signal: s, onSample: func(int) {}}
	scanner.onEnd = func(end int) { segments = append(segments, Segment{scanner.recording, end - scanner.segmentStart}) }
	if err := scanner.scan(t); err != nil {
		return nil, err
	}
	err = scanner.finish()
	return segments, err
}
