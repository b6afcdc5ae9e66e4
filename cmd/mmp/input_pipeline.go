package main

import (
	"iter"
	"runtime"

	"github.com/mmp/mmp/data"
)

// A commitFunc is the part of the work on a batch of rows that must run in input order, such as writing.
type commitFunc func() error

// A processFunc does the work on a batch of rows that can run on any core. file is the value of
// inputFlags.file for the batch.
type processFunc func(t *data.Table, file string) (commitFunc, error)

// processBatches is processStream for the files at the paths.
func (f *inputFlags) processBatches(paths []string, process processFunc) error {
	return f.processStream(func(reader *inputFlags) iter.Seq2[*data.Table, error] { return reader.stream(paths...) }, process)
}

// processStream calls process, on all cores, for each batch of rows that open yields for a copy of f.
// The results are committed in input order on the caller's goroutine, and so are the reader's
// warnings and the calls of f.onSkippedLine. It returns the first error in that order.
func (f *inputFlags) processStream(open func(reader *inputFlags) iter.Seq2[*data.Table, error], process processFunc) error {
	queue, done := make(chan chan commitFunc, runtime.GOMAXPROCS(0)), make(chan struct{})
	defer close(done)
	submit := func(task func() (commitFunc, error)) bool {
		result := make(chan commitFunc, 1)
		select {
		case queue <- result:
		case <-done:
			return false
		}
		go func() {
			commit, err := task()
			if err != nil {
				commit = func() error { return err }
			}
			result <- commit
		}()
		return true
	}
	callInOrder := func(call func()) {
		submit(func() (commitFunc, error) { return func() error { call(); return nil }, nil })
	}
	reader := *f
	reader.onWarning = func(warning string) { callInOrder(func() { printWarning(warning) }) }
	if f.onSkippedLine != nil {
		reader.onSkippedLine = func() { callInOrder(f.onSkippedLine) }
	}
	go func() {
		defer close(queue)
		for t, err := range open(&reader) {
			if err != nil {
				submit(func() (commitFunc, error) { return nil, err })
				return
			}
			file := reader.file
			for _, batch := range splitBatch(t, max(maxBatchScores/f.model.Outputs(), 1)) {
				if !submit(func() (commitFunc, error) { return process(batch, file) }) {
					return
				}
			}
		}
	}()
	for result := range queue {
		if err := (<-result)(); err != nil {
			return err
		}
	}
	return nil
}

// maxBatchScores bounds the memory of a batch's scores and their text, as the reader bounds that of its cells.
const maxBatchScores = 1 << 17

// splitBatch returns t in consecutive parts of at most maxRowCount rows.
func splitBatch(t *data.Table, maxRowCount int) (batches []*data.Table) {
	if t.Rows() <= maxRowCount {
		return []*data.Table{t}
	}
	for first := 0; first < t.Rows(); first += maxRowCount {
		batches = append(batches, t.Slice(first, min(first+maxRowCount, t.Rows())))
	}
	return batches
}
