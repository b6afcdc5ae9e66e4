package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
)

// The Python package's tests cover the worker as a process. These cover the decoding of requests.

// fitWorkerModel returns a model of x + 10 where the label is "b", and its file.
func fitWorkerModel(tb testing.TB) (*mmp.Model, []byte) {
	var xs, ys []float64
	var labels []string
	for row := range 200 {
		x := float64(row * 37 % 11)
		xs, labels, ys = append(xs, x), append(labels, "ab"[row%2:][:1]), append(ys, x+float64(10*(row%2)))
	}
	table := data.NewTable(data.Numbers("x", xs), data.Strings("label", labels), data.Numbers("y", ys))
	m, err := mmp.Fit(tb.Context(), table, "y", &mmp.FitOptions{Task: "regress", Layers: "linear", Epochs: 5})
	if err != nil {
		tb.Fatal(err)
	}
	path := filepath.Join(tb.TempDir(), "model.mmp")
	if err := m.Save(path); err != nil {
		tb.Fatal(err)
	}
	file, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return m, file
}

func encodeFrames(frames ...[]byte) (request []byte) {
	for _, frame := range frames {
		request = append(binary.LittleEndian.AppendUint64(request, uint64(len(frame))), frame...)
	}
	return request
}

func serveBytes(models map[modelKey]*mmp.Model, request []byte) ([]byte, error) {
	return (&worker{input: bufio.NewReader(bytes.NewReader(request)), models: models}).serveRequest()
}

const packedHeader = `{"result":"prediction","columns":[{"name":"x"},{"name":"label","texts":["b"," a",""]}]}`

func packRow(x float64, textIndex uint16) []byte {
	return binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint64(nil, math.Float64bits(x)), textIndex)
}

func TestWorkerReadsPackedColumnsAsFiles(t *testing.T) {
	m, file := fitWorkerModel(t)
	var expected []byte
	for _, row := range [][]float64{{3, 1}, {7, 0}} {
		prediction, _ := m.Predict(row)
		expected = binary.LittleEndian.AppendUint64(expected, math.Float64bits(prediction.Value))
	}
	models := map[modelKey]*mmp.Model{}
	packed := encodeFrames([]byte(packedHeader), file, packRow(3, 0), packRow(7, 1), nil)
	for _, request := range [][]byte{packed, encodeFrames([]byte(`{"result":"prediction"}`), file, []byte("label,x\nb,3\na,7\n"), nil)} {
		if results, err := serveBytes(models, request); err != nil || !bytes.Equal(results, expected) {
			t.Errorf("results %x and error %v, expected %x", results, err, expected)
		}
	}
	for message, request := range map[string][]byte{
		"truncated":         packed[:len(packed)-9],
		"whole rows":        encodeFrames([]byte(packedHeader), file, packRow(3, 0)[1:], nil),
		"there are 3":       encodeFrames([]byte(packedHeader), file, packRow(3, 3), nil),
		`row 2: column "x"`: encodeFrames([]byte(packedHeader), file, packRow(3, 0), packRow(math.Inf(1), 0), nil),
	} {
		if _, err := serveBytes(models, request); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("error %v, expected %q", err, message)
		}
	}
}

func FuzzWorkerRequest(f *testing.F) {
	_, file := fitWorkerModel(f)
	f.Add([]byte(packedHeader), encodeFrames(packRow(3, 0), packRow(math.NaN(), 2), nil))
	f.Add([]byte(`{"result":"window","integer":true}`), encodeFrames([]byte("label,x\nb,3\n"), nil))
	messageOutput = io.Discard
	f.Cleanup(func() { messageOutput = os.Stderr })
	models := map[modelKey]*mmp.Model{}
	f.Fuzz(func(t *testing.T, header, frames []byte) {
		if results, err := serveBytes(models, append(encodeFrames(header, file), frames...)); err == nil && len(results)%8 != 0 {
			t.Errorf("%d bytes of results are not whole values", len(results))
		}
	})
}
