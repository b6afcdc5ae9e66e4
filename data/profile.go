package data

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
)

// A profile counts the kinds of cell in some rows of a column. The counts depend on the cells'
// text alone, so that they also describe a string column that is to be read as numbers.
type profile struct {
	*Column
	used      iter.Seq[int] // the rows
	values    view
	ofText    []int // cells with each text
	missing   int
	numbers   int
	words     int  // cells that are neither
	isInteger bool // every number is an integer
}

func newProfile(c *Column, used iter.Seq[int]) *profile {
	p := &profile{Column: c, used: used, values: c.parsed(), ofText: make([]int, c.texts.len()), isInteger: true}
	for row := range used {
		if x, text := c.cells.cell(row); text != noText {
			p.ofText[text]++
		} else {
			p.count(x, 1, true)
		}
	}
	for i, n := range p.ofText {
		if n > 0 {
			p.count(p.values.ofText[i], n, IsMissing(c.texts.at(i)))
		}
	}
	return p
}

func (p *profile) count(x float64, cells int, missingIfNaN bool) {
	switch {
	case !math.IsNaN(x):
		p.numbers += cells
		p.isInteger = p.isInteger && x == math.Trunc(x)
	case missingIfNaN:
		p.missing += cells
	default:
		p.words += cells
	}
}

// eachWord yields the texts that are neither numbers nor missing, with their counts.
func (p *profile) eachWord(yield func(string, int) bool) {
	for i, text := range p.texts.all() {
		if n := p.ofText[i]; n > 0 && math.IsNaN(p.values.ofText[i]) && !IsMissing(text) && !yield(text, n) {
			return
		}
	}
}

// eachNumber yields the cells that are numbers.
func (p *profile) eachNumber(yield func(float64) bool) {
	buffer := tiles.Get().(*tile)
	defer tiles.Put(buffer)
	var values []float64 // of the rows from first on
	first := 0
	for row := range p.used {
		if uint(row-first) >= uint(len(values)) {
			first, values = row, p.values.readTile(buffer, row, p.rows)
		}
		if x := values[row-first]; !math.IsNaN(x) && !yield(x) {
			return
		}
	}
}

// countDistinctNumbers counts different numbers, and stops at most.
func (p *profile) countDistinctNumbers(maxCount int) int {
	seen := map[float64]bool{}
	for x := range p.eachNumber {
		if seen[x] = true; len(seen) == maxCount {
			break
		}
	}
	return len(seen)
}

// isNumeric reports whether the column is meant to hold numbers, so that any word in it is an error
// to report. Levels such as 0, 1, 2, 3+ and codes such as 1601, A/5, 3734 are labels.
func (p *profile) isNumeric() bool {
	if p.declared.IsString {
		return false
	}
	if p.words == 0 {
		return true
	}
	const maxLevelCount = 10
	amounts, others, distinctOthers := 0, 0, 0
	for word, n := range p.eachWord {
		if isAmount(word) {
			amounts += n
		} else {
			others += n
			distinctOthers++
		}
	}
	numbers := p.numbers + amounts
	switch {
	case numbers <= others:
		return false
	case others <= max(2, numbers/20), amounts > others:
		return true
	}
	return distinctOthers <= maxLevelCount && p.countDistinctNumbers(maxLevelCount+1) > maxLevelCount
}

// A label is a category or class, in its most frequent spelling.
type label struct {
	text, key     string
	cells         int
	textCellCount int // cells that are spelled as text
}

// labels returns the different values, with "" for a missing one, in order: by value if they are
// all numbers, and otherwise by text.
func (p *profile) labels() []label {
	byValue := p.words == 0 && !p.declared.IsString
	byKey := map[string]label{}
	add := func(text string, cells int) {
		key := p.computeLabelKey(text, byValue)
		l := byKey[key]
		l.key, l.cells = key, l.cells+cells
		if key != "" && (cells > l.textCellCount || cells == l.textCellCount && text < l.text) {
			l.text, l.textCellCount = text, cells
		}
		byKey[key] = l
	}
	spellings := map[string]int{}
	for i, cells := range p.ofText {
		if cells > 0 {
			spellings[p.texts.at(i)] += cells
		}
	}
	for text, cells := range spellings {
		add(text, cells)
	}
	// A cell that is stored as a number has no spelling, so it yields to any that has.
	if !hasOnlyTexts(p.cells) {
		for row := range p.used {
			if x, text := p.cells.cell(row); text == noText {
				key := formatNumber(x)
				l := byKey[key]
				byKey[key] = label{cmp.Or(l.text, key), key, l.cells + 1, l.textCellCount}
			}
		}
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b label) int {
		order := 0
		if byValue {
			x, _ := DecimalPoint.Parse(a.key)
			y, _ := DecimalPoint.Parse(b.key)
			order = cmp.Compare(x, y)
		}
		return cmp.Or(order, strings.Compare(a.key, b.key))
	})
}

func texts(labels []label) []string {
	texts := make([]string, len(labels))
	for i, l := range labels {
		texts[i] = l.text
	}
	return texts
}
