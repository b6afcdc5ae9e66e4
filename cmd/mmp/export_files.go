package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/mmp/mmp/export"
	"github.com/mmp/mmp/internal/atomicfile"
	"github.com/mmp/mmp/internal/codegen"
)

// writeFiles replaces all of the files or none, so that no header is left
// beside another model's source. It returns their paths.
func (c *exportCmd) writeFiles(files []export.File) (paths []string, err error) {
	if err := atomicfile.CreateDirectory(c.Output); err != nil {
		return nil, fmt.Errorf("-o must name a directory: %w", err)
	}
	created, err := createSubdirectories(c.Output, files)
	defer func() {
		if err != nil {
			for _, directory := range slices.Backward(created) {
				os.Remove(directory) // fails, as it should, if the directory is not empty
			}
		}
	}()
	if err != nil {
		return nil, err
	}
	var outputs []atomicfile.File
	for _, f := range files {
		path := filepath.Join(c.Output, f.Name)
		if err := checkOutput(path, c.Model, c.Check, c.Labels); err != nil {
			return nil, err
		}
		if old, _ := os.ReadFile(path); len(old) > 0 && !codegen.IsGenerated(old) {
			return nil, fmt.Errorf("cannot write %s: it exists and was not written by mmp export; move it, or choose another directory", path)
		}
		paths, outputs = append(paths, path), append(outputs, atomicfile.File{Path: path, Contents: f.Text})
	}
	// A signal must not terminate the process between two renames.
	return paths, runWithSignals(func(context.Context) error { return atomicfile.WriteAll(outputs) })
}

// createSubdirectories creates the directories of files under root. It returns those that it
// created, parents first, even if it fails.
func createSubdirectories(root string, files []export.File) (created []string, err error) {
	var directories []string
	for _, f := range files {
		for directory := path.Dir(f.Name); directory != "."; directory = path.Dir(directory) {
			directories = append(directories, filepath.Join(root, directory))
		}
	}
	slices.Sort(directories)
	for _, directory := range slices.Compact(directories) {
		if err := os.Mkdir(directory, 0o777); err == nil {
			created = append(created, directory)
		} else if !errors.Is(err, fs.ErrExist) {
			return created, err
		}
	}
	return created, nil
}
