// Package timestamp parses dates and times of day in the spellings that tables have.
//
// Parsing has two steps, so that the order of day and month is never chosen for a single text:
// [Parse] reads the numbers, and [Timestamp.Resolve] interprets them in a given [Order].
package timestamp

import "time"

// A Timestamp is a parsed date, a time of day, or both.
type Timestamp struct {
	// Separator is the character between the numbers of a date that needs an [Order], such as
	// 05/03/2024. It is 0 for any other spelling.
	Separator byte
	HasMonth  bool // false for a time of day alone
	HasDay    bool // false for a month, such as 2024-03
	Offset    int  // of the zone, in seconds east of UTC; 0 if the text has no numeric offset

	numbers [3]number // as written if there is a Separator, and otherwise year, month and day
	clock   float64   // seconds since midnight
}

// A number is a run of decimal digits.
type number struct{ value, digitCount int }

// firstShortYear is the earliest year that two digits stand for.
const firstShortYear = 1940

// Resolve returns the wall-clock time in seconds since 1970-01-01 00:00, or since midnight if t has
// no date. It returns false if the date does not exist in that order. Without a Separator, order
// has no effect.
func (t Timestamp) Resolve(order Order) (seconds float64, ok bool) {
	year, month, day := t.numbers[0], t.numbers[1], t.numbers[2]
	switch {
	case !t.HasMonth:
		return t.clock, true
	case t.Separator == 0, order == YMD:
	case order == DMY:
		day, year = year, day
	case order == MDY:
		month, day, year = year, month, day
	default:
		return 0, false
	}
	if year.digitCount == 2 {
		year.value = firstShortYear + (year.value+100-firstShortYear%100)%100
	} else if year.digitCount != 4 {
		return 0, false
	}
	date := time.Date(year.value, time.Month(month.value), day.value, 0, 0, 0, 0, time.UTC)
	_, actualMonth, actualDay := date.Date()
	return float64(date.Unix()) + t.clock, int(actualMonth) == month.value && actualDay == day.value && day.digitCount <= 2
}

// ResolveUnix is Resolve for the Unix time, which allows for the Offset.
func (t Timestamp) ResolveUnix(order Order) (seconds float64, ok bool) {
	seconds, ok = t.Resolve(order)
	return seconds - float64(t.Offset), ok
}

// A Parser reads the clock of a recording, of which only the steps matter. It keeps an order for as
// long as that fits.
type Parser struct {
	// IsWallClock reports whether the last result is certain to be the date and time as written.
	IsWallClock bool

	order Order
}

// Parse returns the Unix time of text, in seconds.
func (p *Parser) Parse(text string) (seconds float64, ok bool) {
	t, ok := Parse(text)
	if !ok {
		return 0, false
	}
	if p.order == "" && t.Separator == '.' {
		p.order = DMY
	}
	for _, order := range []Order{p.order, MDY, DMY} {
		if seconds, ok = t.ResolveUnix(order); ok {
			p.order, p.IsWallClock = order, t.Separator == 0 && t.Offset == 0
			return seconds, true
		}
	}
	return 0, false
}
