package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data/files"
	"github.com/mmp/mmp/internal/atomicfile"
)

// standardStream is the path of standard input or standard output.
const standardStream = "-"

// prepareOutput reports, before any work is done, why a command cannot write
// its file to path. If path is standard output, it moves the command's summary
// to standard error.
func prepareOutput(path string, inputs ...string) error {
	if isStandardOutput(path) {
		summaryOutput = os.Stderr
	}
	return checkOutput(path, inputs...)
}

// checkOutput returns an error if path is not writable or is one of inputs.
func checkOutput(path string, inputs ...string) error {
	if isInput(path, inputs) {
		return fmt.Errorf("cannot write %s: it is also an input; choose another name", path)
	}
	if path == standardStream {
		return nil
	}
	return atomicfile.Check(path)
}

// isInput reports whether the output path is a regular file that one of inputs
// also names, or has in its directory. It skips empty names.
func isInput(path string, inputs []string) bool {
	output := statPath(path, os.Stdout)
	return output != nil && output.Mode().IsRegular() &&
		slices.ContainsFunc(inputs, func(input string) bool {
			if !isDirectory(input) {
				return os.SameFile(statPath(input, os.Stdin), output)
			}
			c, err := files.Collect([]string{input}, nil)
			return err == nil && slices.ContainsFunc(c.Files, func(file files.File) bool { return isInput(path, []string{file.Path}) })
		})
}

func isDirectory(path string) bool {
	info := statPath(path, os.Stdin)
	return info != nil && info.IsDir()
}

// isStandardOutput reports whether path and standard output are the same file,
// other than the null device, where nothing can be interleaved.
func isStandardOutput(path string) bool {
	output := statPath(path, os.Stdout)
	return path == standardStream ||
		os.SameFile(output, statPath(standardStream, os.Stdout)) && !os.SameFile(output, statPath(os.DevNull, nil))
}

// isSameOutput reports whether writing to one path would replace what was written to the other, or
// be interleaved with it. The files need not exist.
func isSameOutput(path, other string) bool {
	if isStream(path) || isStream(other) {
		return isStandardOutput(path) && isStandardOutput(other)
	}
	return atomicfile.IsSameDestination(path, other)
}

// isStream reports whether path is written in place, and so has no checkpoint or backup.
func isStream(path string) bool { return path == standardStream || atomicfile.IsStream(path) }

// statPath describes path, or stream if path is "-". It returns nil on an error.
func statPath(path string, stream *os.File) (info fs.FileInfo) {
	if path == standardStream {
		info, _ = stream.Stat()
	} else {
		info, _ = os.Stat(path)
	}
	return info
}

// writeOutput replaces the file at path, or writes to standard output if path is "-".
func writeOutput(path string, write func(io.Writer) error) (err error) {
	if path == standardStream {
		err = write(os.Stdout)
	} else {
		err = atomicfile.Write(path, write)
	}
	if errors.Is(err, syscall.EPIPE) {
		// Not wrapped: run treats EPIPE as success, but a truncated file is a failure.
		return fmt.Errorf("cannot write %s: the reader closed the pipe before the end of the file", path)
	}
	return err
}

// writeOutputBytes is writeOutput for contents that are already in memory.
func writeOutputBytes(path string, contents []byte) error {
	return writeOutput(path, func(w io.Writer) error {
		_, err := w.Write(contents)
		return err
	})
}

func saveModel(path string, m *mmp.Model) error {
	return writeOutput(path, func(w io.Writer) error {
		_, err := m.WriteTo(w)
		return err
	})
}
