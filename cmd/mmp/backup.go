package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/mmp/mmp/internal/atomicfile"
)

const backupSuffix = ".previous"

// backUpFile copies the file at path to PATH.previous, unless newContents is
// the same. An earlier backup is renamed to PATH.previous.N, so none is lost.
func backUpFile(path string, newContents []byte, inputs []string) error {
	if isStream(path) {
		return nil
	}
	oldContents, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("cannot back up %s: %w", path, err)
	case bytes.Equal(oldContents, newContents):
		return nil
	}
	backupPath := path + backupSuffix
	if _, err := os.Lstat(backupPath); err == nil {
		numberedPath, err := findNumberedPath(backupPath)
		if err != nil {
			return err
		}
		if isInput(backupPath, inputs) { // the same command must find it again
			backupPath = numberedPath
		} else if err := os.Rename(backupPath, numberedPath); err != nil {
			return err
		}
	}
	if err := atomicfile.Copy(backupPath, path); err != nil {
		return err
	}
	logf("the earlier %s is now %s", path, backupPath)
	return nil
}

// findNumberedPath returns PATH.N, where N is one more than the highest in use.
func findNumberedPath(path string) (string, error) {
	directory, name := filepath.Split(path)
	entries, err := os.ReadDir(directory + ".")
	highest := 0
	for _, entry := range entries {
		if suffix, ok := strings.CutPrefix(entry.Name(), name+"."); ok {
			number, _ := strconv.ParseInt(suffix, 10, 31)
			highest = max(highest, int(number))
		}
	}
	return fmt.Sprintf("%s.%d", path, highest+1), err
}
