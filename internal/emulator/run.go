package emulator

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os/exec"
	"slices"
)

// A Result is the outputs and the cost of one row, or of one sample of a stream.
type Result struct {
	Outputs     []int32 // nil for a sample that ends no window
	Class       int     // 0 unless Options.IsClassifier is set
	Cycles      int     // of NAME_predict, or NAME_push, and NAME_class together
	ClassCycles int     // of NAME_class alone

	// Stack is the maximum depth in bytes below the caller's stack pointer. On AVR it includes the return address.
	Stack int
}

// A request matches Request in runner/runner.h.
type request struct {
	FlashAddress, FlashSize                uint32
	DataAddress, DataSize                  uint32
	PredictAddress, HasClass, ClassAddress uint32
	ResetAddress, PushAddress, StateSize   uint32
	InputCount, OutputCount, RowCount      uint32
	MaxCycles                              uint32
}

// responseHeaderLength is the number of words that the runner writes before each row's outputs.
const responseHeaderLength = 5

// Run calls NAME_predict, and then NAME_class for a classifier, on each row. Registers, the stack
// and out[] hold pseudo-random values before each row.
//
// It returns an error if a call does not preserve a callee-saved register, writes outside its
// stack frame and out[], overflows the stack, makes an unaligned access that the core faults on,
// executes an instruction that the core lacks, or exceeds Options.MaxCycles.
func (p *Program) Run(rows [][]int32) ([]Result, error) { return p.run(rows, 0) }

// RunStream is Run with NAME_reset, on a state of pseudo-random bytes, and then NAME_push on each
// sample. It needs Options.IsStream.
func (p *Program) RunStream(samples [][]int32) ([]Result, error) { return p.run(samples, p.StateSize) }

func (p *Program) run(rows [][]int32, stateSize int) ([]Result, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	request := p.request
	request.InputCount, request.RowCount, request.StateSize = uint32(len(rows[0])), uint32(len(rows)), uint32(stateSize)
	for i, row := range rows {
		if len(row) != len(rows[0]) {
			return nil, fmt.Errorf("rows[%d] has %d inputs, but rows[0] has %d", i, len(row), len(rows[0]))
		}
	}
	var input, message bytes.Buffer
	for _, value := range []any{request, p.text, p.data, slices.Concat(rows...)} {
		if err := binary.Write(&input, binary.LittleEndian, value); err != nil {
			return nil, err
		}
	}
	runnerPath, err := getRunnerPath()
	if err != nil {
		return nil, err
	}
	runner := exec.Command(runnerPath, p.core)
	runner.Stdin, runner.Stderr = &input, &message
	output, err := runner.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %s (%w)", p.core, bytes.TrimSpace(message.Bytes()), err)
	}

	responseLength := responseHeaderLength + int(request.OutputCount)
	words := make([]int32, len(rows)*responseLength)
	if size, err := binary.Decode(output, binary.LittleEndian, words); err != nil || size != len(output) {
		return nil, fmt.Errorf("%s: the runner wrote %d bytes, expected %d", p.core, len(output), 4*len(words))
	}
	var results []Result
	for response := range slices.Chunk(words, responseLength) {
		result := Result{Cycles: int(response[0] + response[1]), ClassCycles: int(response[1]), Stack: int(response[2]), Class: int(response[3])}
		if response[4] != 0 {
			result.Outputs = response[responseHeaderLength:]
		}
		results = append(results, result)
	}
	return results, nil
}
