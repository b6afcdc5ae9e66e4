package c

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/codegen"
	"github.com/mmp/mmp/internal/codegen/wrap"
)

const (
	// checksumBits is the width of the checksum that is stored with each row.
	checksumBits = 16

	// partBytes is the size of the arrays of rows. It is how precisely CHECK_ROWS frees flash.
	partBytes = 1024

	// maxDictionaryLength limits the flash that CHECK_ROWS cannot free to 8 KiB.
	maxDictionaryLength = 2048

	// These bound the code on AVR at -Os: of check.c with what it calls in the header, and of portable NAME.c.
	minCheckCodeBytes, maxCheckCodeBytes, maxPortableCodeBytes = 1024, 4096, 6144

	// checkFrameBytes bounds the stack of check.c on AVR, beyond its arrays and a prediction.
	checkFrameBytes = 112
)

// A selfTest is the data of check.c.tmpl.
type selfTest struct {
	RowCount, RowBytes int
	Columns            []columnCoding
	Dictionary         string // an initializer, or empty
	Parts              []rowArray
	ChecksumSum        uint32      // of all 32 bits of every row's checksum
	Stream             *streamTest // nil unless the program is a signal's

	ExtraRAM      int // beyond generator.RequiredRAM
	MinOtherFlash int // a lower bound on all but the rows, on AVR
	UnoRowCount   int // a number of rows that fits an ATmega328P, or 0
}

// A streamTest is the expected results of pushing the samples of the first rows as one stream.
type streamTest struct {
	SampleCount, RowCount int
	Checksums             string // an initializer with the low 16 bits for each window
}

// maxStreamWindows limits the time of an export, since a small hop gives many windows for each row.
const maxStreamWindows = 16

func (g *generator) packStreamTest(cases []codegen.TestCase) *streamTest {
	signal, t := g.Schema.Signal, &streamTest{}
	var values []int32
	var checksums []uint16
	out := make([]int32, g.Program.Outputs())
	for start := 0; start+signal.Length <= len(cases)*signal.Length && len(checksums) < maxStreamWindows; start += signal.Hop {
		for t.SampleCount = start + signal.Length; t.RowCount*signal.Length < t.SampleCount; t.RowCount++ {
			values = append(values, cases[t.RowCount].In...)
		}
		g.Program.Run(out, values[start*len(signal.Channels):][:len(g.Program.Inputs)])
		checksums = append(checksums, uint16(g.computeChecksum(out)))
	}
	t.Checksums = wrap.FormatList("\n    ", "%d", checksums)
	return t
}

// A columnCoding maps a code of Bits bits to an input. check.c.tmpl documents the kinds.
type columnCoding struct {
	Kind           string
	Base           int32
	Bits, StepBits int
	dictionary     []int32 // sorted
}

// A rowArray is one C array of rows.
type rowArray struct {
	First, End int
	Size       int // in bytes. It is even, because AVR code can follow the array
	Rows       []string
}

// PackSelfTest requires g.CheckRows.
func (g *generator) PackSelfTest() *selfTest {
	cases := g.ComputeTestCases()
	t := &selfTest{RowCount: len(cases), ExtraRAM: checkFrameBytes}
	rowBits := checksumBits
	var dictionary []int32
	columnCount := len(g.ListInputs()) // the samples of a channel share one coding
	for column := range columnCount {
		var values []int32
		for _, c := range cases {
			for j := column; j < len(c.In); j += columnCount {
				values = append(values, c.In[j])
			}
		}
		coding := chooseCoding(values, len(dictionary))
		t.Columns, dictionary, rowBits = append(t.Columns, coding), append(dictionary, coding.dictionary...), rowBits+coding.Bits*len(values)/len(cases)
	}
	if g.Schema.Signal != nil {
		t.Stream = g.packStreamTest(cases)
	}
	t.RowBytes, t.Dictionary = (rowBits+7)/8, wrap.FormatList("\n    ", "%d", dictionary)

	first := 0
	for partCases := range slices.Chunk(cases, max(partBytes/t.RowBytes, 1)) {
		part := rowArray{First: first, End: first + len(partCases), Size: (len(partCases)*t.RowBytes + 1) &^ 1}
		for _, c := range partCases {
			checksum := g.computeChecksum(c.Out)
			t.ChecksumSum += checksum
			part.Rows = append(part.Rows, wrap.FormatList("\n        ", "0x%02x", t.packRow(c.In, checksum)))
		}
		t.Parts, first = append(t.Parts, part), part.End
	}

	if g.Softmax != nil {
		t.ExtraRAM += 2 * g.Softmax.CountProbabilities(g.Program.Outputs())
	}
	modelBytes, uncountedCodeBytes := g.Packed.Bytes(), maxPortableCodeBytes
	if g.Cost != nil {
		modelBytes, uncountedCodeBytes = g.Cost.Flash, 0
	}
	dataBytes := modelBytes + 8*len(t.Columns) + 4*len(dictionary)
	freeBytes := chip.Budget{Chip: chip.AVR}.GetLimits().Flash - dataBytes - uncountedCodeBytes - maxCheckCodeBytes - partBytes
	if t.MinOtherFlash = dataBytes + minCheckCodeBytes; t.Stream == nil { // the bounds on the code are those of tables
		t.UnoRowCount = max(freeBytes/t.RowBytes, 0)
	}
	return t
}

// chooseCoding returns the coding that stores a column's values in the fewest bits, given the
// length of the dictionary so far.
func chooseCoding(values []int32, dictionaryLength int) columnCoding {
	distinct := slices.Compact(slices.Sorted(slices.Values(values)))
	linear := fitLinearCoding(distinct)
	indexBits := bits.Len(uint(len(distinct) - 1))
	if dictionaryLength+len(distinct) > maxDictionaryLength || len(values)*indexBits+32*len(distinct) >= len(values)*linear.Bits {
		return linear
	}
	return columnCoding{Kind: "DICTIONARY", Base: int32(dictionaryLength), Bits: indexBits, dictionary: distinct}
}

// fitLinearCoding returns the narrowest linear coding of sorted, distinct values.
func fitLinearCoding(values []int32) columnCoding {
	c, firstCode := columnCoding{Kind: "LINEAR"}, uint32(0)
	if values[0] == fixed.Missing && len(values) > 1 {
		c.Kind, values, firstCode = "LINEAR_OR_MISSING", values[1:], 1
	}
	var differences uint32
	for _, x := range values {
		differences |= uint32(x - values[0])
	}
	c.StepBits = bits.TrailingZeros32(differences) % 32
	c.Base = values[0] - int32(firstCode<<c.StepBits)
	c.Bits = bits.Len32(uint32(values[len(values)-1]-values[0])>>c.StepBits + firstCode)
	return c
}

func (c *columnCoding) encode(x int32) uint32 {
	switch {
	case c.dictionary != nil:
		index, _ := slices.BinarySearch(c.dictionary, x)
		return uint32(index)
	case x == fixed.Missing:
		return 0
	}
	return uint32(x-c.Base) >> c.StepBits
}

// packRow returns the codes of the inputs and then the checksum, most significant bits first.
func (t *selfTest) packRow(in []int32, checksum uint32) []byte {
	row, position := make([]byte, t.RowBytes), 0
	appendBits := func(value uint32, count int) {
		for bit := count - 1; bit >= 0; bit, position = bit-1, position+1 {
			row[position/8] |= byte(value>>bit&1) << (7 - position%8)
		}
	}
	for j, x := range in {
		coding := &t.Columns[j%len(t.Columns)]
		appendBits(coding.encode(x), coding.Bits)
	}
	appendBits(checksum, checksumBits)
	return row
}

// computeChecksum returns the CRC-32 of the outputs, the class and the probabilities, as 32-bit words.
func (g *generator) computeChecksum(out []int32) uint32 {
	results := slices.Clone(out)
	if !g.IsRegression {
		class := slices.Index(out, slices.Max(out))
		if len(out) == 1 && out[0] > 0 {
			class = 1
		}
		results = append(results, int32(class))
	}
	if g.Softmax != nil {
		for _, p := range g.Softmax.AppendProbabilities(nil, out) {
			results = append(results, int32(p))
		}
	}
	encoded, _ := binary.Append(nil, binary.LittleEndian, results) // fails only for a type of no fixed size
	return crc32.ChecksumIEEE(encoded)
}
