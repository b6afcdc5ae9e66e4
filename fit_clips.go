package mmp

import (
	"fmt"
	"slices"

	"github.com/mmp/mmp/data"
)

// minClipCount is the fewest recordings that are taken for clips unasked.
const minClipCount = 8

// hasClips reports whether t was joined from files that each seem to be one example: they are
// short, each has one target, and a class has several.
func hasClips(t *data.Table, targets []string) bool {
	const minClipsPerClass, maxMeanLength, maxMeanSeconds = 4, 2048, 5
	starts := t.RecordingStarts()
	if len(starts) < minClipCount || float64(t.Rows()/len(starts)) > max(maxMeanLength, maxMeanSeconds*t.SampleFormat().Rate) {
		return false
	}
	if len(targets) == 0 {
		return t.SampleFormat().Rate > 0 // other files may be the parts of one table
	}
	for _, name := range targets {
		column, err := t.Column(name)
		if err != nil {
			return false
		}
		values := map[string]bool{}
		for i, end := range append(starts[1:], t.Rows()) {
			value := column.Text(starts[i])
			for row := starts[i]; row < end; row += (end-starts[i])/64 + 1 {
				if column.Text(row) != value {
					return false
				}
			}
			values[value] = true
		}
		if minClipsPerClass*len(values) > len(starts) {
			return false
		}
	}
	return true
}

// chooseWindow sets the signal's Length, Hop and Clips, and reports those that it chose.
func (o *FitOptions) chooseWindow(s *data.Signal, t *data.Table) error {
	s.Length, s.Hop, s.Clips = o.Window, o.Hop, o.Clips || o.Window == 0
	if s.Length == 0 || !s.Clips && s.Hop == 0 {
		segments, err := s.FindSegments(t)
		if err != nil {
			return err
		}
		if s.Length == 0 {
			s.Length = chooseClipLength(segments)
		} else {
			s.Clips = areClips(segments, s.Length)
		}
	}
	if s.Hop == 0 {
		s.Hop = max(s.Length/2, 1)
	}
	if s.Clips && !(o.Clips && o.Window != 0) {
		o.warn(fmt.Sprintf("each recording is one example, padded or cropped to %d samples; set FitOptions.Window and FitOptions.Hop to cut windows from them instead", s.Length))
	} else if !s.Clips && o.Hop == 0 {
		o.warn(fmt.Sprintf("a window starts every %d samples; set FitOptions.Hop for another distance", s.Hop))
	}
	return nil
}

// chooseClipLength returns the length of the longest segment, unless a few are much longer than the rest.
func chooseClipLength(segments []data.Segment) int {
	lengths := []int{2}
	for _, segment := range segments {
		lengths = append(lengths, max(segment.Length, 2))
	}
	slices.Sort(lengths)
	if usual := lengths[(len(lengths)-1)*95/100]; len(segments) >= minClipCount && 4*lengths[len(lengths)-1] > 5*usual {
		return usual
	}
	return lengths[len(lengths)-1]
}

// areClips reports whether the recordings are many and about one window long, so that sliding
// windows would leave out a tenth of them or more.
func areClips(segments []data.Segment, length int) bool {
	if len(segments) == 0 {
		return false
	}
	lengths := make([]int, segments[len(segments)-1].Recording+1)
	for _, segment := range segments {
		lengths[segment.Recording] += segment.Length
	}
	slices.Sort(lengths)
	median := lengths[len(lengths)/2]
	return len(lengths) >= minClipCount && lengths[len(lengths)/10] < length && length/4 <= median && median < 3*length/2
}
