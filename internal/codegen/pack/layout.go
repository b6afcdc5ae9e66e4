package pack

import "math/bits"

// A Format says how the values of one field are stored: each is Base + n<<Shift, for an unsigned n
// of the given Bits. A field whose values are all equal has no bits, and is a literal in the code.
type Format struct {
	Count       int // of values
	Bits, Shift int
	Base        int32
}

// A Layout is the narrowest format for each field of a stage.
type Layout struct {
	Formats [fieldCount]Format
	Bits    int // in total, excluding padding
}

// A writer receives the constants of a stage, in the order in which the C reads them.
type writer interface {
	writeField(field Field, value int32)
	writeCodes(block *Block, codeBits int)
	alignToByte()
}

// computeLayout returns the narrowest layout that can store every one of the stages.
func computeLayout(stages ...*Stage) *Layout {
	var statistics fieldStatistics
	for _, s := range stages {
		s.writeTo(&statistics)
	}
	layout := &Layout{Bits: statistics.codeBits}
	for field, values := range statistics.fields {
		format := Format{Count: values.count, Base: values.minimum}
		if values.differenceBits != 0 {
			format.Shift = bits.TrailingZeros32(values.differenceBits)
			format.Bits = bits.Len32(uint32(values.maximum-values.minimum) >> format.Shift)
		}
		layout.Formats[field] = format
		layout.Bits += format.Count * format.Bits
	}
	return layout
}

// fieldStatistics is the writer that finds the range and the common power-of-two step of each field.
type fieldStatistics struct {
	codeBits int
	fields   [fieldCount]struct {
		count            int
		minimum, maximum int32
		differenceBits   uint32 // has the trailing zeros that are common to all differences
	}
}

func (s *fieldStatistics) writeField(field Field, value int32) {
	values := &s.fields[field]
	if values.count++; values.count == 1 {
		values.minimum, values.maximum = value, value
	}
	values.differenceBits |= uint32(value - values.minimum)
	values.minimum, values.maximum = min(values.minimum, value), max(values.maximum, value)
}

func (s *fieldStatistics) writeCodes(b *Block, codeBits int) { s.codeBits += b.getArea() * codeBits }

func (*fieldStatistics) alignToByte() {}

// bitWriter is the writer that produces the bit stream.
type bitWriter struct {
	isDryRun bool // only count the bits
	layout   *Layout
	words    []uint32
	bitCount int
}

func (w *bitWriter) writeStage(s *Stage) {
	w.layout = s.Layout
	s.writeTo(w)
}

func (w *bitWriter) writeField(field Field, value int32) {
	format := &w.layout.Formats[field]
	w.writeBits(uint32(value-format.Base)>>format.Shift, format.Bits)
}

func (w *bitWriter) writeCodes(b *Block, codeBits int) {
	if w.isDryRun {
		w.bitCount += b.getArea() * codeBits
		return
	}
	for _, code := range b.Codes {
		w.writeBits(uint32(code), codeBits)
	}
}

func (w *bitWriter) alignToByte() { w.writeBits(0, -w.bitCount&7) }

func (w *bitWriter) writeBits(value uint32, count int) {
	freeBits := -w.bitCount & 31 // in the last word
	if w.bitCount += count; w.isDryRun {
		return
	}
	if freeBits > 0 {
		w.words[len(w.words)-1] |= value << (32 - freeBits)
	}
	if count > freeBits {
		w.words = append(w.words, value>>freeBits)
	}
}
