package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
)

// fitFlags are the flags that control the training of models.
type fitFlags struct {
	ModelDirectory string `type:"path" placeholder:"DIRECTORY" help:"Train a model for each chip and scenario, unless this directory has it from an earlier run."`
	Seed           uint64 `help:"The seed of mmp.Fit."`
	Threads        int    `help:"Limit the cores that training uses."`
}

// loadOrFitModel returns the model for a budget from f.ModelDirectory, and trains it first if it is
// not there. A file's name depends on the table, the budget and the seed, but not on mmp's version.
func (f fitFlags) loadOrFitModel(arguments trainingArguments, table *data.Table, target string, budget chip.Budget) (*mmp.Model, error) {
	hash := sha256.New()
	for path := range strings.SplitSeq(arguments.Train, ",") {
		contents, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		hash.Write(contents)
	}
	hash.Write([]byte(target))
	stem, _, _ := strings.Cut(filepath.Base(arguments.Train), ".")
	path := filepath.Join(f.ModelDirectory, fmt.Sprintf("%s-%x-%s-flash%d-cycles%d-seed%d.mmp",
		stem, hash.Sum(nil)[:4], budget.Chip, budget.MaxFlash, budget.MaxCycles, f.Seed))
	if model, err := mmp.Load(path); !errors.Is(err, fs.ErrNotExist) {
		return model, err
	}

	if err := os.MkdirAll(f.ModelDirectory, 0o777); err != nil {
		return nil, err
	}
	fmt.Fprintln(os.Stderr, "training", path)
	options := &mmp.FitOptions{Task: "classify"}
	options.Budget, options.Seed, options.Threads = budget, f.Seed, f.Threads
	model, err := mmp.Fit(context.Background(), table, target, options)
	if err != nil {
		return nil, err
	}
	return model, model.Save(path)
}
