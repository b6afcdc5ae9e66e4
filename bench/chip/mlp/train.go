package mlp

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

//go:embed train.py
var trainerSource string

// Examples are rows of values from 0 to 255, and the index of each row's class.
type Examples struct {
	Rows      [][]int32
	Classes   []int
	ImageSide int // if each row is a square image, or else 0
}

// Train returns a network with hidden layers of the given width. It runs train.py with the Python
// that MMP_PYTHON names, unless the user's cache has the result for these examples.
func Train(examples Examples, width int) (*Network, error) {
	var cells []byte
	for i, row := range examples.Rows {
		for _, value := range append(row[:len(row):len(row)], int32(examples.Classes[i])) {
			if value < 0 || value > 255 {
				return nil, fmt.Errorf("row %d: values and class indexes must be from 0 to 255, got %d", i+1, value)
			}
			cells = append(cells, byte(value))
		}
	}
	cacheDirectory, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	arguments := []string{"-c", trainerSource, strconv.Itoa(len(examples.Rows)), strconv.Itoa(examples.ImageSide), strconv.Itoa(width)}
	path := filepath.Join(cacheDirectory, "mmp-bench", fmt.Sprintf("mlp-%d-%x.json", width, sha256.Sum256(fmt.Append(cells, arguments))))
	network := &Network{ImageSide: examples.ImageSide}
	if text, err := os.ReadFile(path); err == nil && json.Unmarshal(text, network) == nil {
		return network, nil
	}

	python := exec.Command(cmp.Or(os.Getenv("MMP_PYTHON"), "python3"), arguments...)
	python.Stdin, python.Stderr = bytes.NewReader(cells), os.Stderr
	text, err := python.Output()
	if err != nil {
		return nil, fmt.Errorf("training the MLP: %w; set MMP_PYTHON to a Python with PyTorch", err)
	}
	return network, cmp.Or(json.Unmarshal(text, network), os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, text, 0o666))
}
