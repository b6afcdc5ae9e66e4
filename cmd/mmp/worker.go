package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"os/signal"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
)

// workerCmd predicts for the Python package, which keeps it running so that a call neither starts a
// process nor parses a model. The protocol is private to the two, which ship in one wheel.
//
// Standard input and output carry frames: a length in 8 little-endian bytes, and then that many bytes.
//
//	request:  a workerRequest as JSON; a model file; consecutive parts of one table, each a
//	          data file or packed columns; an empty frame
//	response: the warnings, one to a line; the results, as little-endian float64 values in row order
//
// After an error the worker exits like any other command, with the message on standard error.
type workerCmd struct{}

type workerRequest struct {
	// Result is what each row gets: "prediction" (a class index, or a value for each target column),
	// "probabilities", or "window" (its first and last row, from 1).
	Result    string         `json:"result"`
	IsInteger bool           `json:"integer"`
	Columns   []packedColumn `json:"columns"` // if the data frames are packed
}

func (workerCmd) Run() error {
	signal.Ignore(os.Interrupt) // Ctrl-C reaches the whole process group, and Python may survive it
	w := &worker{input: bufio.NewReader(os.Stdin), models: map[modelKey]*mmp.Model{}}
	for output := bufio.NewWriter(os.Stdout); ; {
		if _, err := w.input.Peek(1); err == io.EOF {
			return nil
		}
		var warnings bytes.Buffer
		messageOutput = &warnings
		results, err := w.serveRequest()
		if messageOutput = os.Stderr; err != nil {
			return err
		}
		for _, frame := range [][]byte{warnings.Bytes(), results} {
			output.Write(binary.LittleEndian.AppendUint64(nil, uint64(len(frame))))
			output.Write(frame)
		}
		if err := output.Flush(); err != nil {
			return err
		}
	}
}

// exitWithParent ends the process when standard input closes, if the Python package has asked for that.
// Python keeps the pipe open while it waits, so a long training run does not outlive a killed interpreter.
func exitWithParent() {
	if os.Getenv("MMP_EXIT_WITH_PARENT") != "" {
		go func() {
			io.Copy(io.Discard, os.Stdin)
			os.Exit(1)
		}()
	}
}

type worker struct {
	input     *bufio.Reader
	modelFile bytes.Buffer // of the current request
	models    map[modelKey]*mmp.Model
}

type modelKey struct {
	file      string
	isInteger bool
}

// maxCachedModels bounds the memory of a worker during a search that fits many models.
const maxCachedModels = 128

// serveRequest reads one request and returns its encoded results.
func (w *worker) serveRequest() (results []byte, err error) {
	var header bytes.Buffer
	var request workerRequest
	if err := w.readFrame(&header); err != nil {
		return nil, err
	} else if err := json.Unmarshal(header.Bytes(), &request); err != nil {
		return nil, err
	}
	m, err := w.readModel(request.IsInteger)
	if err != nil {
		return nil, err
	}
	input, drift := new(inputFlags), new(driftReporter)
	input.expectInputs(m)
	open := func(f *inputFlags) iter.Seq2[*data.Table, error] { return w.streamExamples(f, request.Columns) }
	err = input.processStream(open, func(t *data.Table, _ string) (commitFunc, error) {
		encoded, batchDrift, err := computeResults(request.Result, m, t)
		return func() error {
			drift.addDrift(&batchDrift)
			results = append(results, encoded...)
			return nil
		}, err
	})
	drift.printSummary()
	return results, err
}

// readFrame replaces the content of frame by the next frame of the input.
func (w *worker) readFrame(frame *bytes.Buffer) error {
	const maxPreallocation = 16 << 20
	var length int64
	err := binary.Read(w.input, binary.LittleEndian, &length)
	if frame.Reset(); err == nil {
		frame.Grow(int(min(max(length, 0), maxPreallocation)) + bytes.MinRead)
		_, err = io.CopyN(frame, w.input, length)
	}
	if errors.Is(err, io.EOF) {
		return errors.New("the request is truncated")
	}
	return err
}

// readModel returns the model in the next frame, and parses it only if it is not cached.
func (w *worker) readModel(isInteger bool) (*mmp.Model, error) {
	if err := w.readFrame(&w.modelFile); err != nil {
		return nil, err
	}
	file := w.modelFile.Bytes()
	if m, ok := w.models[modelKey{string(file), isInteger}]; ok { // a lookup does not copy file
		return m, nil
	}
	m, err := mmp.Read(bytes.NewReader(file))
	if err == nil && isInteger {
		m, err = m.Integer()
	}
	if err != nil {
		return nil, err
	}
	if len(w.models) == maxCachedModels {
		clear(w.models)
	}
	w.models[modelKey{string(file), isInteger}] = m
	return m, nil
}

// computeResults returns the given kind of result for each row of t, encoded; see workerRequest.Result.
// Windows need no predictions, and so have no drift.
func computeResults(kind string, m *mmp.Model, t *data.Table) (encoded []byte, drift data.Drift, err error) {
	appendValues := func(values ...float64) {
		for _, value := range values {
			encoded = binary.LittleEndian.AppendUint64(encoded, math.Float64bits(value))
		}
	}
	if kind == "window" {
		for _, window := range t.Windows() {
			appendValues(float64(window.FirstRow), float64(window.LastRow))
		}
		return encoded, drift, nil
	}
	predictions, err := m.PredictTable(t)
	switch {
	case err != nil:
		return nil, drift, err
	case kind == "prediction":
		for _, prediction := range predictions.All() {
			if prediction.Class >= 0 {
				appendValues(float64(prediction.Class))
			} else {
				appendValues(prediction.Values()...)
			}
		}
	case kind == "probabilities" && !m.HasProbabilities():
		return nil, drift, errors.New("the model has no probabilities")
	case kind == "probabilities":
		var probabilities []float64
		for row := range predictions.Len() {
			probabilities = m.Probabilities(probabilities, predictions.Scores(row))
			appendValues(probabilities...)
		}
	default:
		return nil, drift, fmt.Errorf("unknown kind of result %q", kind)
	}
	return encoded, predictions.Drift(), nil
}
