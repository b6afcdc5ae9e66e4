package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"strings"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
)

// workerTableName is what messages call the table of a request.
const workerTableName = "X"

// A packedColumn describes one column of a packed frame, which has the cells of each column in turn.
// Reading that takes a small fraction of the time that Parquet takes.
type packedColumn struct {
	Name string `json:"name"`
	// Each cell is a little-endian float64 if Texts is nil, and otherwise a uint16 index into Texts.
	Texts    []string `json:"texts"`
	IsString bool     `json:"string"`
}

// streamExamples yields the rows of a request in batches, or its windows for a model of a signal.
func (w *worker) streamExamples(f *inputFlags, columns []packedColumn) iter.Seq2[*data.Table, error] {
	rows, cutter := w.streamRows(f.options(), columns), f.model.NewCutter()
	if cutter == nil {
		return rows
	}
	cutter.Note = f.reportWarning
	return cutter.Stream(rows)
}

// streamRows yields the rows of the data frames, numbered as those of one file. The frames are packed
// if there are columns, and are files otherwise.
func (w *worker) streamRows(options files.Options, columns []packedColumn) iter.Seq2[*data.Table, error] {
	for i := range columns { // as the reader of Parquet does
		c := &columns[i]
		c.Name = strings.TrimSpace(c.Name)
		for k, text := range c.Texts {
			c.Texts[k] = strings.TrimSpace(text)
		}
	}
	return func(yield func(*data.Table, error) bool) {
		rowCount := 0
		yieldNumbered := func(t *data.Table, err error) bool {
			if err != nil {
				yield(nil, err)
				return false
			}
			rowCount += t.Rows()
			return yield(t.From(workerTableName, rowCount-t.Rows()+1), nil)
		}
		for frame := new(bytes.Buffer); ; {
			if err := w.readFrame(frame); err != nil {
				yield(nil, err)
				return
			} else if frame.Len() == 0 {
				return
			} else if len(columns) > 0 {
				if !yieldNumbered(unpackTable(frame.Bytes(), columns)) {
					return
				}
				continue
			}
			for t, err := range files.StreamBytes(workerTableName, frame.Bytes(), options) {
				if !yieldNumbered(t, err) {
					return
				}
			}
		}
	}
}

// unpackTable returns a copy of the rows in a packed frame.
func unpackTable(frame []byte, packed []packedColumn) (*data.Table, error) {
	rowBytes := 0
	for _, c := range packed {
		if c.Texts == nil {
			rowBytes += binary.Size(float64(0))
		} else {
			rowBytes += binary.Size(uint16(0))
		}
	}
	if len(frame)%rowBytes != 0 {
		return nil, fmt.Errorf("a frame of %d bytes does not have whole rows of %d bytes", len(frame), rowBytes)
	}
	rowCount, columns := len(frame)/rowBytes, make([]*data.Column, len(packed))
	for i, c := range packed {
		if c.Texts == nil {
			columns[i] = data.Numbers(c.Name, takeValues[float64](&frame, rowCount))
			continue
		}
		var err error
		columns[i], err = data.NewDictionaryColumn(c.Name, takeValues[uint16](&frame, rowCount), c.Texts, data.ColumnType{IsString: c.IsString})
		if err != nil {
			return nil, err
		}
	}
	return data.NewTable(columns...), nil
}

// takeValues removes count values from the start of frame, which must have them.
func takeValues[T float64 | uint16](frame *[]byte, count int) []T {
	values := make([]T, count)
	byteCount, _ := binary.Decode(*frame, binary.LittleEndian, values)
	*frame = (*frame)[byteCount:]
	return values
}
