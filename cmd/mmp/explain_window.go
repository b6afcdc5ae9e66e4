package main

import (
	"fmt"
	"strconv"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

const defaultRangeCount = 8

// formatSamples returns the first and the last sample of a range, counted from 0 as in a field's name.
func formatSamples(samples nn.Range) string {
	if samples.Len() == 1 {
		return strconv.Itoa(samples.Start)
	}
	return fmt.Sprintf("%d..%d", samples.Start, samples.End-1)
}

// describeWindow adds a table of the channels' contributions, and one of the ranges' in time order.
func (e rowExplanation) describeWindow(p *page, signal *data.Signal) {
	channels, ranges := e.window.SumChannels(), e.window.SumRanges()
	p.row("channel", "contribution")
	addBars(p, channels, func(c int) []any { return []any{signal.Channels[c]} })
	if len(ranges) == 1 {
		return
	}
	p.row()
	p.row("samples", "contribution")
	largest := ranges[sortByMagnitude(ranges)[0]]
	for r, samples := range e.window.Ranges {
		p.row(formatSamples(samples), formatContribution(ranges[r], largest))
	}
}

// A rangeContributions is the JSON of one range of a window's samples.
type rangeContributions struct {
	First         int                `json:"first"`
	Last          int                `json:"last"`
	Contributions map[string]float64 `json:"contributions"` // by channel
}

func (e rowExplanation) listRanges(signal *data.Signal) (ranges []rangeContributions) {
	for r, samples := range e.window.Ranges {
		ranges = append(ranges, rangeContributions{samples.Start, samples.End - 1, map[string]float64{}})
		for c, channel := range signal.Channels {
			ranges[r].Contributions[channel] = e.window.Sums[c][r]
		}
	}
	return ranges
}
