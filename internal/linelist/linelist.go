// Package linelist collects line numbers for a message of bounded length.
package linelist

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxListed is the number of line numbers that a message shows.
const MaxListed = 50

// A List counts line numbers and stores the lowest MaxListed. The zero value is empty.
type List struct {
	lowest []int
	count  int
}

// Add adds a line number that is not yet in the list.
func (l *List) Add(line int) {
	l.count++
	if index, _ := slices.BinarySearch(l.lowest, line); index < MaxListed {
		l.lowest = slices.Insert(l.lowest, index, line)[:min(l.count, MaxListed)]
	}
}

// Len returns the number of lines added.
func (l *List) Len() int { return l.count }

// String returns text such as "3 bad lines: 4, 15, 30".
func (l *List) String() string {
	if l.count == 1 {
		return fmt.Sprintf("1 bad line: %d", l.lowest[0])
	}
	numbers := make([]string, len(l.lowest))
	for i, line := range l.lowest {
		numbers[i] = strconv.Itoa(line)
	}
	text := fmt.Sprintf("%d bad lines: %s", l.count, strings.Join(numbers, ", "))
	if l.count > MaxListed {
		text += fmt.Sprintf(" and %d more", l.count-MaxListed)
	}
	return text
}

// Advise returns the end of an error about one of the lines: the list, and the option that skips them.
func (l *List) Advise() string {
	if l.count == 1 {
		return "; files.Options.SkipBadLines skips the line"
	}
	return fmt.Sprintf("; files.Options.SkipBadLines skips the %s", l)
}
