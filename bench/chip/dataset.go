package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mmp/mmp/bench/chip/mlp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
)

// readTable reads a file, or an array and its labels with a comma between their paths.
func readTable(paths, targetName string) (*data.Table, error) {
	path, labels, _ := strings.Cut(paths, ",")
	return files.Read(path, files.Options{Labels: labels, LabelName: cmp.Or(targetName, files.LabelColumn)})
}

// An encoder converts the rows of a classification table to the bytes that the MLP reads.
type encoder struct {
	target   *data.Target
	columns  []columnEncoding
	isScaled bool // some training value is not an integer from 0 to 255
}

// A columnEncoding maps the range from lower to upper onto 0 to 255, and a missing value as median.
type columnEncoding struct {
	name                 string
	lower, median, upper float64
}

// clippedFraction is the fraction of a scaled column's values that may saturate at each end.
const clippedFraction = 0.001

func newEncoder(train *data.Table, targetName string) (*encoder, error) {
	target, err := data.InferTarget(train, cmp.Or(targetName, files.LabelColumn), "classify", "")
	if err != nil {
		return nil, err
	}
	e := &encoder{target: target}
	for _, column := range train.Columns() {
		if column.Name() == target.Name {
			continue
		}
		readNumber := column.NewNumberReader()
		var values []float64
		for row := range column.Len() {
			if value := readNumber(row); !math.IsNaN(value) {
				values = append(values, value)
				e.isScaled = e.isScaled || value != convertToByte(value)
			}
		}
		if !column.IsMostlyNumeric() || len(values) == 0 {
			return nil, fmt.Errorf("column %q is not numeric, and the MLP reads only numbers", column.Name())
		}
		slices.Sort(values)
		last, clippedCount := len(values)-1, int(clippedFraction*float64(len(values)))
		if values[clippedCount] == values[last-clippedCount] {
			clippedCount = 0
		}
		e.columns = append(e.columns, columnEncoding{column.Name(), values[clippedCount], values[last/2], values[last-clippedCount]})
	}
	return e, nil
}

func convertToByte(value float64) float64 { return min(max(math.Round(value), 0), 255) }

// encodeTable returns the rows of t that have a target. A class that training lacks has the index -1.
func (e *encoder) encodeTable(t *data.Table) (examples mlp.Examples, err error) {
	if shape := t.Shape(); len(shape) == 2 && shape[0] == shape[1] {
		examples.ImageSide = shape[0]
	}
	var readers []func(row int) float64
	for _, encoding := range e.columns {
		column, err := t.Column(encoding.name)
		if err != nil {
			return examples, err
		}
		readers = append(readers, column.NewNumberReader())
	}
	classes, err := e.target.Values(t)
	for rowIndex, class := range classes {
		if math.IsNaN(class) {
			continue
		}
		row := make([]int32, len(readers))
		for j, encoding := range e.columns {
			value := readers[j](rowIndex)
			if math.IsNaN(value) {
				value = encoding.median
			}
			if e.isScaled {
				value = 255 * (value - encoding.lower) / cmp.Or(encoding.upper-encoding.lower, 1)
			}
			row[j] = int32(convertToByte(value))
		}
		examples.Rows, examples.Classes = append(examples.Rows, row), append(examples.Classes, int(class))
	}
	if err == nil && len(examples.Rows) == 0 {
		err = fmt.Errorf("no row has a value in column %q", e.target.Name)
	}
	return examples, err
}

// trainingArguments are the arguments of the commands that train an MLP.
type trainingArguments struct {
	Train  string `arg:"" help:"The table to train on. Every column but the target must be numeric."`
	Target string `help:"The column of classes. An array with labels needs none."`
}

// A dataset is a table, and its rows as the MLP reads them.
type dataset struct {
	table    *data.Table
	examples mlp.Examples
}

func (a trainingArguments) readTrainingSet() (train dataset, e *encoder, err error) {
	if train.table, err = readTable(a.Train, a.Target); err != nil {
		return train, nil, err
	}
	if e, err = newEncoder(train.table, a.Target); err != nil {
		return train, nil, err
	}
	train.examples, err = e.encodeTable(train.table)
	return train, e, err
}
