// Package machine is the low-level representation of code for a microcontroller: operations on
// variables that live in registers, counted loops, and tables of constants.
//
// A [Function] prints as portable C. A [Target] computes its cost on one core and, for Arm and AVR,
// translates it to assembly, so that the cost does not depend on a compiler. Nothing branches on
// data except to skip a few operations, and so the slowest row is barely slower than any other.
package machine

import (
	"math/bits"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// A Type is an integer type. Only a variable can have 3 bytes.
type Type struct {
	Bytes    int
	IsSigned bool
}

// Int32 is the type of a program's inputs and outputs.
var Int32 = Type{4, true}

// ChooseType returns the narrowest type of a variable with values from lower to upper.
func ChooseType(lower, upper int64) Type {
	bitCount := bits.Len64(uint64(max(upper, ^lower, 1)))
	if lower < 0 {
		bitCount++
	}
	if bitCount > 24 {
		return Int32
	}
	return Type{(bitCount + 7) / 8, lower < 0}
}

// ChooseStoredType is [ChooseType] for a value in memory.
func ChooseStoredType(lower, upper int64) Type {
	if t := ChooseType(lower, upper); t.Bytes < 3 {
		return t
	}
	return Int32
}

// An Array is a region of RAM.
type Array struct {
	Name    string
	Element Type
	Length  int

	// Offset is its distance in bytes from the start of the stack frame, or of its argument.
	Offset int

	// Argument is the position, from 1, of the routine's argument that it is in, or 0 if it is in the frame.
	Argument int

	// Cursor, if it is set, is an integer of 2 or 4 bytes in the same argument, which is added to
	// Offset. It is not negative, and does not change while a function uses the array.
	Cursor *Array

	// IsPageAligned makes an 8-bit core place it at a multiple of [PageBytes], at the cost of that much
	// more stack. An index is then the low byte of an address.
	IsPageAligned bool
}

// PageBytes is the number of addresses that have the same high byte.
const PageBytes = 256

// Bytes returns the array's size, padded to a multiple of alignment.
func (a *Array) Bytes(alignment int) int {
	if a.IsPageAligned {
		return a.Length*a.Element.Bytes + PageBytes - 1
	}
	return kernel.RoundUp(a.Length*a.Element.Bytes, alignment)
}

// A Variable is an integer or a pointer in a register. An 8-bit core computes only the bytes of its
// Type, so a sum may wrap on the way, but a value that is compared or shifted right must fit.
type Variable struct {
	Type
	name  string
	array *Array // of a pointer to RAM
	table *table // of a pointer to constants

	isPageOffset bool // it is the low byte of an address

	first, last int // positions of the operations between which it is live
	useCount    int // for one row
	register    int
}

func (v *Variable) isPointer() bool { return v.array != nil || v.table != nil }

// Operand returns v as an operand.
func (v *Variable) Operand() Operand { return Operand{variable: v} }

// An Operand is a variable or a constant. A variable that is narrower than the destination of its
// operation must be unsigned.
type Operand struct {
	variable *Variable
	constant int32
}

// Constant returns an immediate operand.
func Constant(value int32) Operand { return Operand{constant: value} }

func (o Operand) isZero() bool { return o == Operand{} }

// A Reference is the address of an element of an array.
type Reference struct {
	pointer *Variable
	index   int
}

// Add returns the reference to the element that is count further on.
func (r Reference) Add(count int) Reference { return Reference{r.pointer, r.index + count} }

// A Condition compares a variable with an operand.
type Condition int

// The conditions.
const (
	Equal Condition = iota
	Less
	Greater
)

type opcode int

const (
	opMove          opcode = iota // dst = a
	opAdd                         // dst += Shift(a, n); n is 0 without a barrel shifter
	opSubtract                    // dst -= Shift(a, n)
	opNegate                      // dst = -a
	opInvert                      // dst = ^a
	opShift                       // dst = Shift(a, n)
	opShiftLeft                   // dst <<= a, where n is the sum of a over all executions
	opShiftRight                  // dst >>= a, likewise
	opExtract                     // dst = Shift(a, n) & b
	opExtractSigned               // dst = the b bits of a from bit n up, as a signed number
	opSaturate                    // dst = min(max(dst >> n, 0), a), where a is 2^k - 1
	opMultiplyAdd                 // dst += a * b, which wraps, and leaves a undefined
	opLoad                        // dst = pointer[n]
	opLoadIndexed                 // dst = (pointer + a bytes)[n]
	opLoadField                   // dst = field n of the record at pointer
	opStore                       // pointer[n] = a
	opAddress                     // dst = &array[n] or, for a pointer to constants, its table
	opCopyPointer                 // dst = pointer + n
	opIndexPointer                // dst = pointer + a bytes
	opAdvance                     // dst += n elements or records
	opIf                          // if dst compares with a by Condition(n), do body
	opLoop                        // do body while --dst != 0; n is the total of iterations
	opScope                       // body, with its own names
	opComment
	opReturn // a
)

type operation struct {
	code         opcode
	dst, pointer *Variable
	a, b         Operand
	n            int
	body         []operation
	comment      string

	isExclusive   bool   // an opIf whose condition cannot hold if that of the previous one did
	count         int    // of executions for one row
	continuesLine bool   // it is printed on the previous operation's line
	live          uint32 // the registers that are in use, by bit
}

func (op *operation) listVariables() [4]*Variable {
	return [4]*Variable{op.dst, op.pointer, op.a.variable, op.b.variable}
}

// getByteOffset returns the distance from the pointer to the memory that a load or store accesses,
// and the type of that memory.
func (op *operation) getByteOffset() (int, Type) {
	if t := op.pointer.table; t != nil {
		return t.fields[op.n].offset, t.fields[op.n].Type
	}
	element := op.pointer.array.Element
	return op.n * element.Bytes, element
}

// getStride returns the bytes by which a pointer moves when it is incremented.
func (v *Variable) getStride() int {
	if v.table != nil {
		return v.table.recordBytes
	}
	return v.array.Element.Bytes
}

// A Function reads its Input and updates its Output, either of which may be nil, and may return an integer.
type Function struct {
	Name, Summary string
	Input, Output *Array
	Locals        []*Array

	// IsTrivial marks a function that only counts or copies, and so needs no margin for what a compiler does differently.
	IsTrivial bool

	// UsesCommonRegisters is set on rv32ec if all variables fit in x8 to x15, which every compressed
	// instruction can name. The C then keeps them out of the other registers.
	UsesCommonRegisters bool

	body         []operation
	tables       []*table
	hasBarriers  bool   // keep a C compiler from combining its statements
	maxLiveCount int    // of registers at any operation
	registers    uint32 // that it changes, by bit
}

func (f *Function) returnsValue() bool {
	return slices.ContainsFunc(f.body, func(op operation) bool { return op.code == opReturn })
}

// listParameters returns the arrays that the function takes in C.
func (f *Function) listParameters() []*Array {
	return slices.DeleteFunc([]*Array{f.Input, f.Output}, func(a *Array) bool { return a == nil })
}

// A table is an array of records in flash, of which a loop reads one in each iteration.
type table struct {
	name, recordName string
	fields           []field // in the order of their use
	recordBytes      int
}

type field struct {
	Type
	name   string // consecutive fields with the same name form an array
	values []int32
	offset int
}

// layOut pads the record as a C compiler does, for a core that aligns values up to maxAlignment.
func (t *table) layOut(maxAlignment int) {
	alignment := 1
	for i := range t.fields {
		f := &t.fields[i]
		f.offset, alignment = kernel.RoundUp(t.recordBytes, min(f.Bytes, maxAlignment)), max(alignment, min(f.Bytes, maxAlignment))
		t.recordBytes = f.offset + f.Bytes
	}
	t.recordBytes = kernel.RoundUp(t.recordBytes, alignment)
}

func (t *table) countRecords() int { return len(t.fields[0].values) }
