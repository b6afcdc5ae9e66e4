package pack

import (
	"math/bits"
	"slices"

	"github.com/mmp/mmp/internal/ir"
)

// A Matrix stores the weights of a linear stage as dense blocks, outside of which they are 0.
// Blocks are sorted by output and then by input, and two that share an output share all of them.
type Matrix struct {
	Blocks []Block
	Code   Code

	rows [][]ir.Term
}

// A Block is a rectangle of a [Matrix].
type Block struct {
	FirstInput, Inputs   int
	FirstOutput, Outputs int
	Shift                int // the largest weight is 2^Shift

	// Codes is set by [Matrix.EncodeWeights]. It is in input-major order, so that an input of 0 is
	// skipped in one step.
	Codes []uint8
}

func (b *Block) getArea() int { return b.Inputs * b.Outputs }

// A Code is an encoding of weights. The top bit is the sign, and the others are a right shift of the
// block's largest weight. With HasZero, the largest shift encodes a weight of 0.
type Code struct {
	Bits    int
	HasZero bool
}

// chooseCode returns the shortest code for that many magnitudes. It includes 0 whenever that needs
// no extra bit, so that stages tend to share a code.
func chooseCode(levels int, needsZero bool) Code {
	if !needsZero && levels&(levels-1) == 0 {
		return Code{Bits: bits.Len(uint(levels))}
	}
	return Code{Bits: bits.Len(uint(levels)) + 1, HasZero: true}
}

// SignBit returns the mask of the sign.
func (c Code) SignBit() uint8 { return 1 << (c.Bits - 1) }

// Levels returns the number of nonzero magnitudes.
func (c Code) Levels() int {
	if c.HasZero {
		return int(c.SignBit()) - 1
	}
	return int(c.SignBit())
}

// EncodeWeights sets the Codes of every block.
func (m *Matrix) EncodeWeights() {
	rows := slices.Clone(m.rows) // the terms that are not yet encoded
	for i := range m.Blocks {
		b := &m.Blocks[i]
		b.Codes = slices.Repeat([]uint8{m.Code.SignBit() - 1}, b.getArea())
		for k := range b.Outputs {
			row := rows[b.FirstOutput+k]
			for ; len(row) > 0 && int(row[0].Input) < b.FirstInput+b.Inputs; row = row[1:] {
				code := uint8(b.Shift - int(row[0].Shift))
				if row[0].IsNegative {
					code |= m.Code.SignBit()
				}
				b.Codes[(int(row[0].Input)-b.FirstInput)*b.Outputs+k] = code
			}
			rows[b.FirstOutput+k] = row
		}
	}
}

// A Method is the loop with which the C applies a block.
type Method int

// The methods. The template linear.c.tmpl of package c selects among them by the same rule.
const (
	ByShifts  Method = iota // a shift for each weight
	ByCodes                 // a lookup table of the shifts of TableColumns inputs at a time
	ByNibbles               // the same, with two codes in each byte
)

// TableColumns is the number of inputs in a lookup table.
const TableColumns = 4

// SelectMethod returns the method for a block in this code.
func (c Code) SelectMethod(b *Block) Method {
	switch {
	case c.Bits > 4 || b.Inputs < 2 || b.Outputs < 4:
		return ByShifts
	case c.Bits == 4 && b.Outputs%2 == 0:
		return ByNibbles
	}
	return ByCodes
}

// UsesMethod reports whether any block is applied by method.
func (m *Matrix) UsesMethod(method Method) bool {
	return slices.ContainsFunc(m.Blocks, func(b Block) bool { return m.Code.SelectMethod(&b) == method })
}

// TableRows returns the number of rows in the matrix's lookup table, or 0 if it needs none.
func (m *Matrix) TableRows() int {
	if m.UsesMethod(ByCodes) || m.UsesMethod(ByNibbles) {
		return 1 << m.Code.Bits
	}
	return 0
}
