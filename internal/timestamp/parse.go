package timestamp

import (
	"math"
	"strings"
	"time"
)

// Parse reads a date, a date with a time and a zone, or a time of day with seconds. It returns
// false for any other text, and for a date that exists in no order.
func Parse(text string) (t Timestamp, ok bool) {
	s := scanner{strings.TrimSpace(text)}
	if strings.Count(s.rest, ":") == 2 && strings.IndexByte(s.rest, ':') <= 2 {
		return t, s.readTime(&t) && s.rest == ""
	}
	if t.HasMonth, t.HasDay = true, true; !s.readDate(&t) {
		return t, false
	}
	if s.rest != "" {
		hasDelimiter := s.skipAny(", \u00a0") || s.skipOne("Tt:_-") != 0
		s.skipPrefix("at ")
		if !hasDelimiter || !s.readTime(&t) || s.rest != "" {
			return t, false
		}
	}
	for _, order := range Orders {
		if _, ok = t.Resolve(order); ok {
			break
		}
	}
	return t, ok
}

// A scanner consumes a text from the left.
type scanner struct{ rest string }

// skipAny consumes a run of the characters, and reports whether there was any.
func (s *scanner) skipAny(characters string) bool {
	length := len(s.rest)
	s.rest = strings.TrimLeft(s.rest, characters)
	return len(s.rest) < length
}

// skipOne consumes and returns one of the ASCII characters, or returns 0.
func (s *scanner) skipOne(characters string) (character byte) {
	if s.rest != "" && strings.IndexByte(characters, s.rest[0]) >= 0 {
		character, s.rest = s.rest[0], s.rest[1:]
	}
	return character
}

// skipPrefix consumes the first of the prefixes that matches, in either case.
func (s *scanner) skipPrefix(prefixes ...string) bool {
	for _, prefix := range prefixes {
		if len(s.rest) >= len(prefix) && strings.EqualFold(s.rest[:len(prefix)], prefix) {
			s.rest = s.rest[len(prefix):]
			return true
		}
	}
	return false
}

func (s *scanner) readNumber(maxDigitCount int) (n number) {
	for n.digitCount < maxDigitCount && s.rest != "" && '0' <= s.rest[0] && s.rest[0] <= '9' {
		n, s.rest = number{10*n.value + int(s.rest[0]-'0'), n.digitCount + 1}, s.rest[1:]
	}
	return n
}

func (s *scanner) startsWithLetter() bool {
	return s.rest != "" && 'a' <= s.rest[0]|0x20 && s.rest[0]|0x20 <= 'z'
}

// readMonthName consumes an English month, in full or abbreviated.
func (s *scanner) readMonthName() (month number, ok bool) {
	for m := time.January; m <= time.December && s.startsWithLetter(); m++ {
		if name := m.String(); s.skipPrefix(name) || m == time.September && s.skipPrefix("Sept") || s.skipPrefix(name[:3]) {
			return number{int(m), 2}, true
		}
	}
	return month, false
}

func (s *scanner) skipWeekday() {
	for day := time.Sunday; day <= time.Saturday && s.startsWithLetter(); day++ {
		if name := day.String(); s.skipPrefix(name, name[:3]) {
			s.skipAny("., ")
			return
		}
	}
}

func (s *scanner) readDate(t *Timestamp) bool {
	const delimiters = " ,./-"
	s.skipWeekday()
	if month, ok := s.readMonthName(); ok { // March 5, 2024
		s.skipAny(delimiters)
		day := s.readNumber(2)
		s.skipPrefix("st", "nd", "rd", "th")
		hasDelimiter := s.skipAny(delimiters)
		t.numbers = [3]number{s.readNumber(4), month, day}
		return hasDelimiter
	}
	first := s.readNumber(4)
	isYearFirst, afterFirst := first.digitCount == 4, *s
	s.skipPrefix("st", "nd", "rd", "th")
	s.skipAny(delimiters)
	if month, ok := s.readMonthName(); ok { // 5 Mar 2024, 05MAR24, 2024-Mar-05
		s.skipAny(delimiters)
		if t.numbers = [3]number{s.readNumber(4), month, first}; isYearFirst {
			t.numbers[0], t.numbers[2] = first, t.numbers[0]
		}
		return true
	}
	*s = afterFirst
	separator := s.skipOne("-/.")
	second := s.readNumber(2)
	if isYearFirst && separator == '-' && second.digitCount == 2 && s.rest == "" { // 2024-03
		t.numbers, t.HasDay = [3]number{first, second, {1, 1}}, false
		return true
	}
	if s.skipOne("-/.") != separator {
		return false
	}
	third := s.readNumber(4)
	if t.numbers = [3]number{first, second, third}; !isYearFirst {
		t.Separator = separator
	}
	return first.digitCount != 3 && (separator != 0 || isYearFirst && third.digitCount == 2) // 20240305
}

func (s *scanner) readTime(t *Timestamp) bool {
	hour := s.readNumber(2)
	separator := s.skipOne(":.")
	minute, second, fraction := s.readNumber(2), number{}, 0.0
	if hour.digitCount == 0 || minute.digitCount == 1 && separator != ':' || minute.digitCount == 0 && separator != 0 {
		return false
	}
	if separator == 0 || s.skipOne(":.") != 0 {
		if second = s.readNumber(2); second.digitCount == 0 && separator != 0 {
			return false
		}
	}
	if second.digitCount > 0 && s.skipOne(".,:") != 0 { // SQL Server writes a colon
		digits := s.readNumber(9)
		if s.skipAny("0123456789"); digits.digitCount == 0 {
			return false
		}
		fraction = float64(digits.value) / math.Pow10(digits.digitCount)
	}
	s.skipAny(" \u00a0\u202f")
	if isPM := s.skipPrefix("PM", "P.M."); isPM || s.skipPrefix("AM", "A.M.") {
		if hour.value > 12 || s.startsWithLetter() {
			return false
		}
		if hour.value %= 12; isPM {
			hour.value += 12
		}
	}
	// ISO 8601 allows a leap second, and 24:00 for the end of a day.
	t.clock = float64(3600*hour.value+60*minute.value+min(second.value, 59)) + fraction
	return minute.value < 60 && second.value <= 60 && t.clock <= 24*3600 && s.readZone(t)
}

// readZone consumes an optional offset, with any name of a zone before or after it.
func (s *scanner) readZone(t *Timestamp) bool {
	const capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	s.skipAny(" ")
	s.skipAny(capitals + "z")
	if sign := s.skipOne("+-"); sign != 0 {
		hours := s.readNumber(2)
		s.skipOne(":")
		minutes := s.readNumber(2)
		if hours.digitCount == 0 || hours.value > 23 || minutes.digitCount == 1 || minutes.value > 59 {
			return false
		}
		if t.Offset = 3600*hours.value + 60*minutes.value; sign == '-' {
			t.Offset = -t.Offset
		}
	}
	if s.skipAny(" "); s.skipOne("[(") != 0 { // [Europe/Paris]
		end := strings.IndexAny(s.rest, "])")
		s.rest = s.rest[end+1:]
		return end > 0
	}
	s.skipAny(capitals)
	return true
}
