package data

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/internal/timestamp"
)

// NewTimeReader returns a function that gives a cell as a number, a date or a time of day as
// seconds, and a missing cell as NaN. Any other cell is an error.
func (c *Column) NewTimeReader() (func(row int) float64, error) {
	times, err := c.parseTimes(new(timestamp.Parser))
	return times.at, err
}

func (c *Column) parseTimes(parser *timestamp.Parser) (view, error) {
	times := c.parsed()
	times.ofText = slices.Clone(times.ofText)
	for i, text := range c.texts.all() {
		if x := times.ofText[i]; x-x == 0 || IsMissing(text) {
			continue
		}
		var ok bool
		if times.ofText[i], ok = parser.Parse(text); ok {
			continue
		}
		for row := range c.rows {
			if _, index := c.cells.cell(row); index == i {
				return times, c.errorf(row, "%s is neither a number nor a time; write times as 2024-12-31 23:59:59.125, or pass it to Table.WithMissing", quote(text))
			}
		}
	}
	return times, nil
}

// A clockEstimate describes the steps of a time column from one sample to the next.
type clockEstimate struct {
	rate      float64 // 0 if the clock does not advance
	maxStep   float64 // a longer one is a gap
	tolerance float64 // the relative difference from another rate that is not significant
}

const (
	minStepCount = 16   // from which a rate is estimated
	maxStepCount = 4096 // in one estimate

	// rateTolerance admits the spread of oscillators, but tells 44.1 kHz from 48 kHz.
	rateTolerance = 0.05
)

// estimateClock takes steps that are not negative, and sorts them. It allows for jitter, for a clock
// that is coarser than the samples, and for samples that arrive in bursts.
func estimateClock(steps []float64) (e clockEstimate) {
	slices.Sort(steps)
	countUpTo := func(limit float64) int {
		count, _ := slices.BinarySearch(steps, math.Nextafter(limit, math.Inf(1)))
		return count
	}
	zeroCount := countUpTo(0)
	if zeroCount == len(steps) {
		return e
	}
	percentile := 90
	if 2*zeroCount > len(steps) {
		percentile = 50 // a coarse clock has few ticks, so many of them may be gaps
	}
	base := steps[zeroCount+(len(steps)-1-zeroCount)*percentile/100]
	// On a steady clock one lost sample is a gap. Steps that recur in over 1% of the rows are jitter.
	longest := steps[zeroCount+(countUpTo(2.5*base)-1-zeroCount)*99/100]
	e.maxStep = max(1.9*base, 1.5*longest)

	regular := steps[:countUpTo(e.maxStep)]
	count, mean, squares := float64(len(regular)), 0.0, 0.0
	for _, step := range regular {
		mean += step / count
	}
	for _, step := range regular {
		squares += math.Pow(step/mean-1, 2)
	}
	e.rate, e.tolerance = 1/mean, rateTolerance+3*math.Sqrt(squares)/count
	return e
}

func (e clockEstimate) differsFrom(rate float64) bool {
	return e.rate > 0 && max(e.rate/rate, rate/e.rate) > 1+e.tolerance
}

// FitClock sets SampleRate, MaxStep and Encoding from training recordings: from their TimeColumn, or
// from the format that they declare.
func (s *Signal) FitClock(t *Table) error {
	if s.SampleRate, s.Encoding = t.format.Rate, t.format.Encoding; s.TimeColumn == "" {
		return nil
	}
	column, err := t.Column(s.TimeColumn)
	if err != nil {
		return err
	}
	getTime, err := column.NewTimeReader()
	if err != nil {
		return err
	}
	var steps, rates []float64
	bounds, fallCount := append(t.RecordingStarts(), t.rows), 0
	for i, first := range bounds[:len(bounds)-1] {
		var clock stepper
		begin := len(steps)
		for row := first; row < min(bounds[i+1], first+max(32*maxStepCount/len(bounds), 256)); row++ {
			if step := clock.advance(getTime(row)); step < 0 {
				fallCount++
			} else if step >= 0 {
				steps = append(steps, step)
			}
		}
		if e := estimateClock(steps[begin:]); e.rate > 0 && len(steps)-begin >= minStepCount {
			rates = append(rates, e.rate)
		}
	}
	const advice = "sort the rows by time, or add its name to FitOptions.Ignore if it is not the clock of the samples"
	pooled := estimateClock(steps)
	switch {
	case 4*fallCount > len(steps):
		return column.errorf(-1, "the clock runs backwards in %d of %d steps; %s", fallCount, fallCount+len(steps), advice)
	case pooled.rate == 0 || math.IsInf(pooled.rate+pooled.maxStep, 0):
		return column.errorf(-1, "the clock does not advance; %s", advice)
	case rates == nil:
		rates = append(rates, pooled.rate)
	}
	// With the median, the files that differ from most are the ones reported.
	slices.Sort(rates)
	s.SampleRate, s.MaxStep = getMedian(rates), pooled.maxStep
	return nil
}

// A stepper turns consecutive times into steps.
type stepper struct {
	maxStep     float64 // the longest step across a wrap-around; 0 if it is unknown
	previous    float64
	sampleCount int // since previous; 0 before the first time
}

// advance returns the time per sample since the previous time, or NaN if either is missing.
func (s *stepper) advance(time float64) (step float64) {
	if math.IsNaN(time) {
		if s.sampleCount > 0 {
			s.sampleCount++
		}
		return time
	}
	if step = (time - s.previous) / float64(s.sampleCount); s.sampleCount == 0 {
		step = math.NaN()
	} else if step < 0 {
		step = s.unwrapStep(step)
	}
	s.previous, s.sampleCount = time, 1
	return step
}

// clockPeriods lists where clocks wrap around: a day in seconds and in milliseconds, counters of 16, 24,
// 31 and 32 bits, and counters of milliseconds or microseconds that are written in seconds.
var clockPeriods = []float64{86400, 86400e3, 1 << 16, 1 << 24, 1 << 31, 1 << 32, 1 << 16 / 1e3, 1 << 32 / 1e3, 1 << 32 / 1e6}

// unwrapStep returns the ordinary step that a negative one is across a wrap-around, or else step itself.
func (s *stepper) unwrapStep(step float64) float64 {
	for _, period := range clockPeriods {
		unwrapped := step + period/float64(s.sampleCount)
		if s.previous < period && 4*s.maxStep < period && 0 < unwrapped && unwrapped <= s.maxStep {
			return unwrapped
		}
	}
	return step
}

// DescribeRate returns the sample rate in words, or "" if it is unknown.
func (s *Signal) DescribeRate() string {
	switch {
	case s.SampleRate == 0:
		return ""
	case s.TimeColumn == "":
		return SampleFormat{s.SampleRate, s.Encoding}.String()
	}
	return fmt.Sprintf("a sample every %.4g in column %s", 1/s.SampleRate, quote(s.TimeColumn))
}
