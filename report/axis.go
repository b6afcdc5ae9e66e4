package report

import (
	"math"
	"strconv"
)

// An axis maps values to positions from 0 to 1.
type axis struct {
	Title string
	Ticks []tick

	isLog, isPercent bool
	isTight          bool // the range is that of the values, and is not widened to round numbers

	origin    float64 // subtracted from every value
	low, high float64 // after applyScale
}

type tick struct {
	Position float64 // in percent of the axis
	Label    string
}

// maxAxisLength is the number of characters that fit along the x axis of the narrowest chart.
const maxAxisLength = 28

func (a *axis) applyScale(x float64) float64 {
	if a.isLog {
		return math.Log10(x)
	}
	return x - a.origin
}

// computePosition returns the position of x, clamped to the axis.
func (a *axis) computePosition(x float64) float64 {
	return min(max((a.applyScale(x)-a.low)/(a.high-a.low), 0), 1)
}

// fitRange sets a range that contains the finite values, with ticks at round numbers.
func (a *axis) fitRange(values ...float64) {
	low, high := math.Inf(1), math.Inf(-1)
	for _, x := range values {
		if x = a.applyScale(x); math.Abs(x) <= math.MaxFloat64/4 {
			low, high = min(low, x), max(high, x)
		}
	}
	if !(high >= low) {
		low, high = 0, 1
	} else if high-low <= max(1e-14*math.Abs(high), 1e-300) {
		high = low + max(math.Abs(low), 1)/100
	} else if high-low < 1e-4*math.Abs(high) && !a.isLog && !a.isPercent {
		// Labels of six digits would all be equal, so they count from a round origin.
		unit := math.Pow(10, math.Ceil(math.Log10(high-low)))
		a.origin, _ = strconv.ParseFloat(strconv.FormatFloat(math.Round(low/unit)*unit, 'g', 15, 64), 64)
		a.Title += formatOrigin(a.origin)
		low, high = low-a.origin, high-a.origin
	}
	const maxIntervalCount = 6
	step := math.Pow(10, math.Floor(math.Log10((high-low)/maxIntervalCount)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > maxIntervalCount {
			step *= factor
		}
	}
	if a.isLog {
		step = math.Ceil(step)
	}
	if a.low, a.high = low, high; !a.isTight {
		a.low, a.high = step*math.Floor(low/step+1e-9), step*math.Ceil(high/step-1e-9)
	}
	for i := math.Ceil(a.low/step - 1e-6); i <= a.high/step+1e-6; i++ {
		x := i*step + 0 // not −0
		if a.isLog {
			x = math.Pow(10, x)
		}
		a.addTick(x+a.origin, a.formatTick(x))
	}
}

func (a *axis) addTick(x float64, label string) {
	a.Ticks = append(a.Ticks, tick{math.Round(1000*a.computePosition(x)) / 10, label})
}

// thinLabels removes labels, evenly, until the rest do not overlap along the narrowest x axis.
func (a *axis) thinLabels() {
	if len(a.Ticks) < 2 {
		return
	}
	spacing := (a.Ticks[1].Position - a.Ticks[0].Position) / 100 * maxAxisLength
	stride := min(int(math.Ceil(float64(a.LabelLength()+1)/spacing)), len(a.Ticks)-1)
	for i := range a.Ticks {
		if i%stride != 0 {
			a.Ticks[i].Label = ""
		}
	}
}

// LabelLength returns the number of characters in the longest label.
func (a *axis) LabelLength() int {
	labels := make([]string, len(a.Ticks))
	for i, t := range a.Ticks {
		labels[i] = t.Label
	}
	return findMaxLength(labels)
}

func (a *axis) formatTick(x float64) string {
	format := func(x float64) string { return strconv.FormatFloat(x, 'g', 6, 64) }
	magnitude := max(-a.low, a.high) // so that all labels have one unit
	if a.isLog || x == 0 {
		magnitude = math.Abs(x)
	}
	switch {
	case a.isPercent:
		return format(100*x) + "%"
	case 1e9 <= magnitude && magnitude < 1e12:
		return format(x/1e9) + "B"
	case 1e6 <= magnitude && magnitude < 1e9:
		return format(x/1e6) + "M"
	case 1e4 <= magnitude && magnitude < 1e6:
		return format(x/1e3) + "k"
	}
	return format(x)
}

// formatValue formats a value of the axis for a sentence.
func (a *axis) formatValue(x float64) string {
	if a.isPercent {
		return formatPercent(x)
	}
	return formatNumber(x - a.origin)
}

// formatOrigin returns the end of a title for values from which origin is subtracted.
func formatOrigin(origin float64) string {
	magnitude := strconv.FormatFloat(math.Abs(origin), 'f', -1, 64)
	if len(magnitude) > 20 {
		magnitude = strconv.FormatFloat(math.Abs(origin), 'g', -1, 64)
	}
	switch {
	case origin > 0:
		return " − " + magnitude
	case origin < 0:
		return " + " + magnitude
	}
	return ""
}
