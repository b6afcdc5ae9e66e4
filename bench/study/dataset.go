package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
)

type dataDirectory struct {
	Dir string `arg:"" type:"existingdir" help:"The data directory."`
}

// An indexRecord is a row of sets.csv, by column name.
type indexRecord map[string]string

func (r indexRecord) parseNumber(column string) float64 {
	value, err := strconv.ParseFloat(r[column], 64)
	if err != nil {
		log.Fatalf("sets.csv: column %q of %s must be a number, got %q", column, r["name"], r[column])
	}
	return value
}

// readIndex returns the records of sets.csv with the given names, or all of them if names is empty.
func (d dataDirectory) readIndex(names ...string) ([]indexRecord, error) {
	path := filepath.Join(d.Dir, "sets.csv")
	rows := must(csv.NewReader(bytes.NewReader(must(os.ReadFile(path)))).ReadAll())
	if len(rows) < 2 {
		return nil, fmt.Errorf("%s lists no dataset", path)
	}
	var records, selected []indexRecord
	for _, cells := range rows[1:] {
		record := indexRecord{}
		for i, column := range rows[0] {
			record[column] = cells[i]
		}
		records = append(records, record)
	}
	if len(names) == 0 {
		return records, nil
	}
	for _, name := range names {
		index := slices.IndexFunc(records, func(r indexRecord) bool { return r["name"] == name })
		if index < 0 {
			return nil, fmt.Errorf("%s has no dataset named %q", path, name)
		}
		selected = append(selected, records[index])
	}
	return selected, nil
}

// A dataset is a table with a train/test split.
type dataset struct {
	name, target, task string
	train, test        *data.Table
}

func (d dataDirectory) getPath(name, split string) string {
	return filepath.Join(d.Dir, name+"."+split+".csv.gz")
}

func (d dataDirectory) readDataset(name string) dataset {
	if name == "mnist" {
		readSplit := func(split string) *data.Table {
			prefix := filepath.Join(d.Dir, name, split)
			return must(files.Read(prefix+"-images-idx3-ubyte.gz", files.Options{Labels: prefix + "-labels-idx1-ubyte.gz"}))
		}
		return dataset{name, files.LabelColumn, "classify", readSplit("train"), readSplit("t10k")}
	}
	record := must(d.readIndex(name))[0]
	readSplit := func(split string) *data.Table { return must(files.Read(d.getPath(name, split), files.Options{})) }
	return dataset{name, record["target"], record["task"], readSplit("train"), readSplit("test")}
}

func (d dataset) fitModel(o mmp.FitOptions, seed int) *mmp.Model {
	o.Task, o.Seed = d.task, uint64(seed)
	return must(mmp.Fit(context.Background(), d.train, d.target, &o))
}

// computeError returns the percentage of wrong classes, or the RMSE.
func computeError(m *mmp.Model, t *data.Table) float64 {
	e := must(m.Evaluate(t))
	if m.IsRegression() {
		return e.RMSE
	}
	return 100 * (1 - e.Accuracy)
}
