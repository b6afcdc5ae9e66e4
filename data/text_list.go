package data

import (
	"iter"
	"math"
	"slices"
	"strings"
)

// A Span is the position of a cell in a text: the bytes from Start up to End.
type Span struct{ Start, End uint32 }

// A textList is the texts of a column: either strings, or spans of one block of text. The second
// form has no pointer for each text, so the garbage collector does not scan it.
type textList struct {
	strings []string
	numbers []float64 // nil, or each of the strings parsed with the column's decimal mark

	block string // ends in blockPadding
	spans []Span
}

// blockPadding lets loadWord start at any cell of a block.
const blockPadding = "\x00\x00\x00\x00\x00\x00\x00\x00"

// loadWord returns the eight bytes of block from offset on, in little-endian order.
func loadWord(block string, offset uint32) uint64 {
	b := block[offset : int(offset)+8]
	return uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
		uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
}

func (l *textList) len() int { return len(l.strings) + len(l.spans) }

func (l *textList) at(index int) string {
	if l.spans == nil {
		return l.strings[index]
	}
	return l.block[l.spans[index].Start:l.spans[index].End]
}

// all yields each index and text.
func (l *textList) all() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i := range l.len() {
			if !yield(i, l.at(i)) {
				return
			}
		}
	}
}

func (l *textList) appendTo(dst []string) []string {
	for _, span := range l.spans {
		dst = append(dst, l.block[span.Start:span.End])
	}
	return append(dst, l.strings...)
}

func (l *textList) slice(first, end int) textList {
	if l.spans == nil {
		return textList{strings: l.strings[first:end]}
	}
	return textList{block: l.block, spans: l.spans[first:end]}
}

// clone returns a copy in which erase can be called.
func (l *textList) clone() textList {
	return textList{strings: slices.Clone(l.strings), block: l.block, spans: slices.Clone(l.spans)}
}

// erase replaces a text by "".
func (l *textList) erase(index int) {
	if l.spans == nil {
		l.strings[index] = ""
	} else {
		l.spans[index].End = l.spans[index].Start
	}
}

// parseNumbers returns each text as a number, or NaN if it is not one. The result must not be modified.
func (l *textList) parseNumbers(mark Decimal) []float64 {
	if l.numbers != nil {
		return l.numbers
	}
	numbers := make([]float64, l.len())
	for i, text := range l.strings {
		numbers[i], _ = mark.Parse(text)
	}
	mark.parseSpans(numbers, l.block, l.spans)
	return numbers
}

// mapTexts returns convert(text) for each text. It may reuse the result for an equal text.
func (l *textList) mapTexts(convert func(string) float64) []float64 {
	values := make([]float64, l.len())
	for i, text := range l.strings {
		values[i] = convert(text)
	}
	if l.spans == nil {
		return values
	}
	cache := acquireTextCache(l.block)
	defer cache.release()
	for i, span := range l.spans {
		bits, isCached := cache.find(span)
		if !isCached {
			*bits = math.Float64bits(convert(l.block[span.Start:span.End]))
		}
		values[i] = math.Float64frombits(*bits)
	}
	return values
}

// A textJoiner concatenates lists of texts. Successive results share one block if their lists do, as
// the columns of a table's parts do.
type textJoiner struct {
	blocks []string
	joined string
}

func (j *textJoiner) join(lists []textList) (result textList) {
	blocks, byteCount, textCount := make([]string, len(lists)), 0, 0
	for i, l := range lists {
		blocks[i], byteCount, textCount = l.block, byteCount+len(l.block), textCount+l.len()
	}
	if slices.Contains(blocks, "") || byteCount > maxVerbatimBytes {
		result.strings = make([]string, 0, textCount)
		for _, l := range lists {
			result.strings = l.appendTo(result.strings)
		}
		return result
	}
	if !slices.Equal(blocks, j.blocks) {
		j.blocks, j.joined = blocks, strings.Join(blocks, "")
	}
	result.block, result.spans = j.joined, make([]Span, 0, textCount)
	offset := uint32(0)
	for _, l := range lists {
		for _, span := range l.spans {
			result.spans = append(result.spans, Span{span.Start + offset, span.End + offset})
		}
		offset += uint32(len(l.block))
	}
	return result
}
