package verilog

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/mmp/mmp/internal/codegen"
	"github.com/mmp/mmp/internal/codegen/pack"
	"github.com/mmp/mmp/internal/ir"
)

type opcode uint8

var opcodeNames = []string{"RECEIVE", "SEND", "SEEK", "SET", "MAX", "MIN", "CENTER", "OFFSET", "SCALE", "RAMP", "FETCH", "EQUAL", "SUM", "FLUSH"}

const (
	opReceive opcode = iota
	opSend
	opSeek
	opSet
	opMax
	opMin
	opCenter
	opOffset
	opScale
	opRamp
	opFetch
	opEqual
	opSum
	opFlush
)

// tileSize is the number of outputs of a linear stage that share a word of weights.
const tileSize = 16

type instruction struct {
	op           opcode
	first, store bool
	shift        int
	address      int
	number       int32

	// The instructions that repeat store these two instead of number.
	steps, rows int
}

// A machine is the assembled program, and the data of the templates.
type machine struct {
	*codegen.Module
	ValueCount int // words of RAM
	CodeBits   int
	code       []instruction
	weights    [][tileSize]uint8
}

// assembleProgram reuses the blocks and the scratch offsets that package pack chooses for C.
func assembleProgram(module *codegen.Module) *machine {
	program := ir.Unwrap(module.Program)
	packed, inputs, outputs := pack.New(program), program.Inputs, program.Outputs()
	m := &machine{Module: module, ValueCount: inputs + packed.ScratchSize + outputs, CodeBits: 2}
	for _, stage := range packed.Stages {
		if stage.Matrix != nil {
			m.CodeBits = max(m.CodeBits, bits.Len(uint(stage.Matrix.Code.Levels()))+1)
		}
	}

	m.emit(instruction{op: opReceive, store: true, steps: inputs})
	x := 0
	for i, stage := range packed.Stages {
		y := m.ValueCount - outputs
		if i < len(packed.Stages)-1 {
			y = inputs + stage.ScratchOffset
		}
		// The seek also gives the last store a cycle to complete before the next load.
		m.emit(instruction{op: opSeek, number: int32(y)})
		switch s := stage.Stage.(type) {
		case *ir.Pool:
			m.emitPool(s, x)
		case *ir.Encode:
			m.emitEncode(s, x)
		case *ir.Linear:
			m.emitLinear(s, stage.Matrix, x)
		case *ir.Reduce:
			m.emitReduce(s, x)
		}
		x = y
	}
	m.emit(instruction{op: opSeek}, instruction{op: opSend, address: x, steps: outputs})
	if len(m.weights) == 0 {
		m.weights = append(m.weights, [tileSize]uint8{})
	}
	return m
}

func (m *machine) emit(code ...instruction) { m.code = append(m.code, code...) }

// storeResult makes the last instruction store its result.
func (m *machine) storeResult() { m.code[len(m.code)-1].store = true }

func (m *machine) emitPool(s *ir.Pool, x int) {
	taps := s.Taps.Offsets()
	for _, window := range s.Windows.Offsets() {
		for i, tap := range taps {
			m.emit(instruction{op: opCenter, first: i == 0, shift: s.ClampBits, address: x + window + tap, number: s.ZeroPoint})
		}
		m.storeResult()
	}
}

func (m *machine) emitEncode(s *ir.Encode, x int) {
	for _, g := range s.Groups {
		center := instruction{op: opCenter, first: true, shift: g.ClampBits, address: x + g.Input, number: g.ZeroPoint}
		codes := g.Codes
		switch g.Kind {
		case ir.Scaled:
			m.emit(center, instruction{op: opScale, store: true, shift: g.Shift})
		case ir.Ramps:
			m.emit(center, instruction{op: opOffset, shift: g.Shift, number: g.Start})
			for _, r := range g.Ramps {
				m.emit(instruction{op: opRamp, store: true, shift: r.Shift, number: r.Height})
			}
		case ir.IsMissing:
			g.ZeroPoint, codes = ir.Missing, []int32{ir.Missing}
			fallthrough
		case ir.OneHot:
			m.emit(instruction{op: opSet, number: g.One}, instruction{op: opFetch, address: x + g.Input, number: g.ZeroPoint})
			for _, code := range codes {
				m.emit(instruction{op: opEqual, store: true, number: code})
			}
		}
	}
}

func (m *machine) emitReduce(s *ir.Reduce, x int) {
	op := opMax
	if s.IsMin {
		op = opMin
	}
	for _, row := range s.Rows {
		if row.HasConstant {
			m.emit(instruction{op: opSet, number: row.Constant})
		}
		for i, entry := range row.Entries {
			m.emit(instruction{op: op, first: i == 0 && !row.HasConstant, shift: -s.RightShift, address: x + int(entry.Input), number: entry.Weight})
		}
		m.storeResult()
	}
}

func (m *machine) emitLinear(s *ir.Linear, matrix *pack.Matrix, x int) {
	matrix.EncodeWeights()
	limit := cmp.Or(s.Limit, 1<<ir.MaxMagnitudeBits)
	m.emit(instruction{op: opSet, number: limit})
	blocks := matrix.Blocks
	for out := 0; out < s.Outputs(); {
		n := slices.IndexFunc(blocks, func(b pack.Block) bool { return b.FirstOutput != out })
		if n < 0 {
			n = len(blocks)
		}
		if n == 0 { // a row with no weights
			m.emit(instruction{op: opSet, store: true}, instruction{op: opSet, number: limit})
			out++
			continue
		}
		height := blocks[0].Outputs
		for firstRow := 0; firstRow < height; firstRow += tileSize {
			rows := min(height-firstRow, tileSize)
			for i, b := range blocks[:n] {
				m.emit(instruction{op: opSum, first: i == 0, shift: b.Shift, address: x + b.FirstInput, steps: b.Inputs, rows: rows})
				for column := range slices.Chunk(b.Codes, height) {
					m.weights = append(m.weights, m.transcodeWeights(column[firstRow:][:rows], matrix.Code))
				}
			}
			m.emit(instruction{op: opFlush, store: true, steps: rows})
		}
		blocks, out = blocks[n:], out+height
	}
}

// transcodeWeights converts weights from a stage's own code to the one that the module decodes.
func (m *machine) transcodeWeights(codes []uint8, source pack.Code) (word [tileSize]uint8) {
	sign := pack.Code{Bits: m.CodeBits}.SignBit()
	for i, code := range codes {
		if word[i] = code &^ source.SignBit(); int(word[i]) >= source.Levels() {
			word[i] = sign - 1
		} else if code >= source.SignBit() {
			word[i] |= sign
		}
	}
	return word
}
