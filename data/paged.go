package data

import (
	"math"
	"runtime"
	"slices"
)

const pageRows = 2048

// paged is a store that grows by pages, so that a large column is never copied, and each full
// page can be packed in the way that suits its numbers.
type paged struct {
	pages      []page
	hasNumbers bool // some cell is not a text
}

// A page holds texts, numbers or both. Its numbers are in one of wide, narrow and fixed.
type page struct {
	codes  []uint8 // in place of all the rest, if every cell is one of the first 256 texts
	texts  []int32 // nil if no cell is a text; a short list ends in numbers
	wide   []float64
	narrow []float32
	fixed  []int32 // a number is (base + fixed[i]) / scale
	base   float64
	scale  float64
}

const fixedMissing = math.MinInt32

func (p *paged) cell(row int) (float64, int) {
	page, i := &p.pages[uint(row)/pageRows], int(uint(row)%pageRows)
	switch {
	case page.codes != nil:
		return 0, int(page.codes[i])
	case i < len(page.texts) && page.texts[i] != noText:
		return 0, int(page.texts[i])
	case page.wide != nil:
		return page.wide[i], noText
	case page.narrow != nil:
		return float64(page.narrow[i]), noText
	case page.fixed[i] == fixedMissing:
		return math.NaN(), noText
	}
	return (page.base + float64(page.fixed[i])) / page.scale, noText
}

// fetch brings a row of some columns into the processor's cache. In a loop this short their cache
// misses overlap, where reading the cells would wait for each in turn.
func fetch(columns []*paged, row int) {
	var sum int32
	for _, p := range columns {
		switch page, i := &p.pages[uint(row)/pageRows], int(uint(row)%pageRows); {
		case i < len(page.fixed):
			sum += page.fixed[i]
		case i < len(page.codes):
			sum += int32(page.codes[i])
		case i < len(page.narrow):
			sum += int32(page.narrow[i])
		case i < len(page.texts):
			sum += page.texts[i]
		}
	}
	runtime.KeepAlive(sum)
}

// add appends a cell. Unless exact is set, packing the page before it may round.
func (p *paged) add(x float64, text int32, exact bool) {
	if len(p.pages) == 0 {
		p.pages = make([]page, 1)
	}
	last := &p.pages[len(p.pages)-1]
	row := max(len(last.texts), len(last.wide))
	if row == pageRows {
		var next page
		if texts := last.texts; last.packTexts() {
			next.texts = texts[:0]
		} else if text != noText {
			next.texts = make([]int32, 0, pageRows)
		}
		if wide := last.wide; last.pack(exact) && text == noText {
			next.wide = wide[:0]
		}
		p.pages = append(p.pages, next)
		last, row = &p.pages[len(p.pages)-1], 0
	}
	if text != noText {
		last.texts = append(padded(last.texts, row, noText), text)
	} else {
		last.wide, p.hasNumbers = append(padded(last.wide, row, math.NaN()), x), true
	}
}

func padded[T any](s []T, length int, filler T) []T {
	for len(s) < length {
		s = append(s, filler)
	}
	return s
}

// packTexts stores a page of texts in a byte each if it can, and reports whether it has.
func (p *page) packTexts() bool {
	if p.wide != nil || slices.Max(p.texts) > math.MaxUint8 {
		return false
	}
	p.codes = make([]uint8, len(p.texts))
	for i, text := range p.texts {
		p.codes[i] = uint8(text)
	}
	p.texts = nil
	return true
}

// pack halves the size of the page's numbers if it can, and reports whether it has.
func (p *page) pack(exact bool) bool {
	if p.wide == nil {
		return false
	}
	if !p.packFixed() && !p.packNarrow(exact) {
		p.wide = slices.Clone(p.wide) // drops spare capacity
		return false
	}
	p.wide = nil
	return true
}

// packFixed stores the numbers as integers over a power of ten, if that changes none of them.
func (p *page) packFixed() bool {
	const maxScale = 1e15
	low, high, scale := math.Inf(1), math.Inf(-1), 1.0
	for _, x := range p.wide {
		if math.IsNaN(x) {
			continue
		}
		if x < low {
			low = x
		}
		if x > high {
			high = x
		}
		for math.RoundToEven(x*scale)/scale != x {
			if scale *= 10; scale > maxScale {
				return false
			}
		}
	}
	if (high-low)*scale >= math.MaxUint32-2 {
		return false
	}
	base := math.Round((low/2 + high/2) * scale)
	fixed := make([]int32, len(p.wide))
	for i, x := range p.wide {
		if math.IsNaN(x) {
			fixed[i] = fixedMissing
			continue
		}
		fixed[i] = int32(math.RoundToEven(x*scale) - base)
		if fixed[i] == fixedMissing || (base+float64(fixed[i]))/scale != x {
			return false
		}
	}
	p.fixed, p.base, p.scale = fixed, base, scale
	return true
}

// packNarrow stores the numbers as float32, if that is exact or may round. It never rounds large
// integers, which may be ids, or numbers that are close together far from 0.
func (p *page) packNarrow(exact bool) bool {
	narrow := make([]float32, len(p.wide))
	sample := make([]float64, 0, 64)
	rounded := false
	for i, x := range p.wide {
		narrow[i] = float32(x)
		if math.IsNaN(x) {
			continue
		}
		if len(sample) < cap(sample) && len(sample)*len(p.wide) <= i*cap(sample) {
			sample = append(sample, x)
		}
		if lost := math.Abs(float64(narrow[i]) - x); lost != 0 {
			if size := math.Abs(x); exact || lost > size*0x1p-24 || size < 1<<53 && x == math.Trunc(x) {
				return false
			}
			rounded = true
		}
	}
	slices.Sort(sample)
	if n := len(sample); rounded && math.Abs(sample[n/2]) > 256*(sample[n*3/4]-sample[n/4]) {
		return false
	}
	p.narrow = narrow
	return true
}
