package data

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// A SampleFormat is what a file such as a WAV file declares about its samples.
type SampleFormat struct {
	Rate     float64 // samples a second
	Encoding string  // such as "16-bit PCM", which gives the scale of the values
}

func (f SampleFormat) String() string {
	if f == (SampleFormat{}) {
		return "no declared sample rate"
	}
	return fmt.Sprintf("%s at %s Hz", Printable(f.Encoding), formatNumber(f.Rate))
}

// WithSampleFormat returns a table whose rows are samples in a format.
func (t *Table) WithSampleFormat(format SampleFormat) *Table {
	declared := *t
	declared.format = format
	return &declared
}

// SampleFormat returns the format that the table's file declares, if any.
func (t *Table) SampleFormat() SampleFormat { return t.format }

// Repeat returns a column of labels with the same text in every row, such as the class of a recording.
func Repeat(name, text string, rows int) *Column {
	return &Column{name: name, rows: rows, cells: repeated{}, texts: textList{strings: []string{text}}, declared: ColumnType{IsString: true}}
}

// repeated is the store of a column with one text.
type repeated struct{}

func (repeated) cell(int) (float64, int) { return 0, 0 }

// Join returns a table of the rows of several, one after another, without copying them. Each is a
// separate recording, which no window crosses. They need the same columns, in any order, and the same
// sample format. Messages call the result source.
func Join(source string, tables ...*Table) (*Table, error) {
	if len(tables) == 0 {
		return nil, errors.New("data.Join needs at least one table")
	}
	parts, starts, rowCount := make([]*Table, len(tables)), []int(nil), 0
	for i, t := range tables {
		if t.origin == nil {
			t = t.From("table "+strconv.Itoa(i+1), 1)
		}
		if parts[i] = t; t.windows != nil || len(t.shape) > 1 {
			return nil, t.Errorf("its rows have several axes, so it cannot be joined to other files; concatenate the arrays")
		}
		var err error
		if parts[i], err = t.alignWith(parts[0]); err != nil {
			return nil, err
		}
		starts = append(starts, rowCount)
		for _, start := range t.starts {
			if start > 0 {
				starts = append(starts, rowCount+start)
			}
		}
		rowCount += t.rows
	}
	joined := concatenate(source, parts)
	joined.starts = starts
	return joined, nil
}

// RecordingStarts returns the first row of each table that [Join] was given, or just 0.
func (t *Table) RecordingStarts() []int {
	starts := []int{0}
	for _, start := range t.starts {
		if start > starts[len(starts)-1] && start < t.rows {
			starts = append(starts, start)
		}
	}
	return starts
}

// alignWith returns t with its columns in the order of the reference's.
func (t *Table) alignWith(reference *Table) (*Table, error) {
	source := Printable(reference.origin.source)
	if t.format != reference.format {
		return nil, t.Errorf("it has %v, but %s has %v; convert the files to one format and sample rate", t.format, source, reference.format)
	}
	if slices.Equal(t.Names(), reference.Names()) {
		return t, nil
	}
	aligned := *t
	aligned.columns = nil
	for _, name := range reference.Names() {
		index, err := match(t.Names(), t.columns, name)
		if err != nil {
			return nil, t.Errorf("its columns differ from those of %s: %w; if either file is not data, move it elsewhere", source, err)
		}
		aligned.columns = append(aligned.columns, t.columns[index])
	}
	for _, c := range t.columns {
		if !slices.Contains(aligned.columns, c) {
			return nil, t.Errorf("its columns differ from those of %s, which has no column %s; give every file the same columns", source, quote(c.name))
		}
	}
	return &aligned, nil
}

// concatenate returns the rows of tables whose columns correspond.
func concatenate(source string, parts []*Table) *Table {
	first, bounds := parts[0], []int{0}
	for _, part := range parts {
		bounds = append(bounds, bounds[len(bounds)-1]+part.rows)
	}
	t := &Table{rows: bounds[len(parts)], unnamed: first.unnamed, missing: first.missing, format: first.format}
	t.origin = &origin{source: source, resolve: func(row int) (*origin, int) {
		part := findPart(bounds, row)
		c := parts[part].columns[0]
		return c.origin, c.first + row - bounds[part]
	}}
	// A file that shows no decimal mark takes that of another.
	marks := make([]Decimal, len(parts))
	for k, part := range parts {
		marks[k] = part.columns[0].decimal
	}
	knownMark := slices.Min(marks)
	for k := range marks {
		if marks[k] == DecimalUnknown {
			marks[k] = knownMark
		}
	}
	var joiner textJoiner
	for i, c := range first.columns {
		cells := &joined{bounds: bounds}
		column := &Column{name: c.name, aliases: c.aliases, rows: t.rows, cells: cells, decimal: knownMark, declared: c.declared, markers: c.markers, origin: t.origin}
		lists, offset := make([]textList, len(parts)), 0
		for k, part := range parts {
			c := part.columns[i]
			cells.parts, cells.textOffsets = append(cells.parts, c.cells), append(cells.textOffsets, offset)
			lists[k], offset = c.texts, offset+c.texts.len()
			column.hasTooManyTexts = column.hasTooManyTexts || c.hasTooManyTexts
			column.hasStoredTimes = column.hasStoredTimes || c.hasStoredTimes
			column.hasLostWallClock = column.hasLostWallClock || c.hasLostWallClock
			if marks[k] != knownMark && !c.declared.IsString {
				lists[k] = convertDecimalCommas(&c.texts)
			}
		}
		column.texts = joiner.join(lists)
		t.columns = append(t.columns, column)
	}
	return t
}

// convertDecimalCommas returns the texts with a point in each number that has a decimal comma.
func convertDecimalCommas(list *textList) textList {
	texts := list.appendTo(nil)
	for i, text := range texts {
		if x, ok := DecimalComma.Parse(text); ok && strings.ContainsAny(text, ".,") {
			texts[i] = formatNumber(x)
		}
	}
	return textList{strings: texts}
}

// joined is the concatenation of several stores.
type joined struct {
	parts       []store
	bounds      []int // the first row of each part, and the end of the last
	textOffsets []int
	lastPart    atomic.Int32 // saves a search when rows are read in order
}

func findPart(bounds []int, row int) int {
	next, _ := slices.BinarySearch(bounds, row+1)
	return next - 1
}

func (j *joined) cell(row int) (float64, int) {
	part := int(j.lastPart.Load())
	if row < j.bounds[part] || row >= j.bounds[part+1] {
		part = findPart(j.bounds, row)
		j.lastPart.Store(int32(part))
	}
	x, text := j.parts[part].cell(row - j.bounds[part])
	if text != noText {
		text += j.textOffsets[part]
	}
	return x, text
}

func (j *joined) readNumbers(dst []float64, first int, ofText []float64) {
	for part := findPart(j.bounds, first); len(dst) > 0; part++ {
		count := min(len(dst), j.bounds[part+1]-first)
		readNumbers(j.parts[part], dst[:count], first-j.bounds[part], ofText[j.textOffsets[part]:])
		dst, first = dst[count:], first+count
	}
}
