package data

import (
	"math"
	"slices"
)

// windows are the rows of a table of windows: views of a table that has a row for each sample.
type windows struct {
	samples   *Table
	signal    Signal
	spans     []span
	positions []Window // nil for an array
}

// A span is the rows of the samples that one window has. If they are fewer than the window's
// length, they are in its middle, and the first and the last are repeated to fill it.
type span struct{ first, count int }

// countPadding returns how many times the first sample is repeated before the span.
func (s span) countPadding(length int) int { return (length - s.count) / 2 }

// Signal describes the rows of a table of windows. It returns nil for any other table.
func (t *Table) Signal() *Signal {
	if t.windows == nil {
		return nil
	}
	return new(t.windows.signal)
}

// A Window says where a row of a table of windows lies in the recordings.
type Window struct {
	Source            string // the name of the file
	FirstRow, LastRow int    // in that file, from 1
	Recording         int    // as in Segment
}

// Windows returns the position of each row of a table that a [Cutter] made, and nil for any other table.
func (t *Table) Windows() []Window {
	if t.windows == nil {
		return nil
	}
	return slices.Clone(t.windows.positions)
}

// selected is a store of some rows of another.
type selected struct {
	store
	rows []int // noRow for a missing value
}

const noRow = -1

func (s selected) cell(row int) (float64, int) {
	if s.rows[row] == noRow {
		return math.NaN(), noText
	}
	return s.store.cell(s.rows[row])
}

// cropClip returns the part of a clip, of the given length, that has the most energy around the
// clip's mean. The channels count equally, whatever their units.
func cropClip(channels []view, clip span, length int) span {
	samples, energies := make([]float64, clip.count), make([]float64, clip.count)
	for _, channel := range channels {
		channel.read(samples, clip.first)
		var count, sum, squares float64
		for _, x := range samples {
			if x-x == 0 {
				count, sum = count+1, sum+x
			}
		}
		for i, x := range samples {
			if samples[i] = 0; x-x == 0 {
				samples[i] = math.Pow(x-sum/count, 2)
			}
			squares += samples[i]
		}
		for i := 0; i < len(samples) && squares > 0; i++ {
			energies[i] += samples[i] / squares
		}
	}
	best, gain, bestGain := 0, 0.0, 0.0
	for first := 1; first+length <= clip.count; first++ {
		if gain += energies[first+length-1] - energies[first-1]; gain > bestGain {
			best, bestGain = first, gain
		}
	}
	return span{clip.first + best, length}
}
