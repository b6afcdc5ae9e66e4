package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// timeCommand times mmp predict, from a CSV file to CSV, against pandas with LightGBM. mmp is a
// new process that loads its model. The baseline has its libraries imported and its model in memory.
func timeCommand(s *trial) {
	if !s.hasData() {
		return
	}
	s.roundCount = 2 // the baseline takes seconds
	binary := buildCommand()
	defer os.RemoveAll(filepath.Dir(binary))
	for _, input := range []struct {
		task
		rowCount int
	}{
		{adult, 10},
		{adult, 1_000_000},
		{task{"california_housing", "median_house_value", "regress"}, 1_000_000},
		{task{"spambase", "type", "classify"}, 250_000},
	} {
		work := fmt.Sprintf("%d rows of %s", input.rowCount, input.name)
		if !s.isSelected(work) {
			continue
		}
		modelPath, tablePath := binary+".mmp", binary+work+".csv"
		must(s.model(input.task).Save(modelPath))
		must(os.WriteFile(tablePath, repeatRows(s.path(input.task, "test"), input.rowCount), 0o666))
		s.compare(work, 0, s.newCommand(binary, "predict", modelPath, tablePath),
			s.newPythonBaseline("pandas and LightGBM", "predict_file", s.path(input.task, "train"), tablePath, input.target, input.kind))
	}
}

// buildCommand builds mmp in a new temporary directory, and returns its path.
func buildCommand() string {
	directory, err := os.MkdirTemp("", "bench")
	must(err)
	binary := filepath.Join(directory, "mmp")
	must(exec.Command("go", "build", "-o", binary, "github.com/mmp/mmp/cmd/mmp").Run())
	return binary
}

// newCommand returns a function that runs binary on the trial's threads.
func (s *trial) newCommand(binary string, arguments ...string) func() {
	return func() {
		command := exec.Command(binary, arguments...)
		command.Env = append(os.Environ(), fmt.Sprint("GOMAXPROCS=", s.threads))
		must(command.Run())
	}
}

// repeatRows returns the header of a gzipped CSV file and rowCount rows, which cycle through its own.
func repeatRows(path string, rowCount int) []byte {
	compressed, err := os.ReadFile(path)
	must(err)
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	must(err)
	text, err := io.ReadAll(reader)
	must(err)
	lines := slices.Collect(bytes.Lines(text))
	header, rows := lines[0], lines[1:]
	return slices.Concat(header, bytes.Join(slices.Repeat(rows, rowCount/len(rows)+1)[:rowCount], nil))
}
