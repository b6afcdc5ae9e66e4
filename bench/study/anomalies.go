package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
)

type anomaliesCmd struct {
	dataDirectory
	MaxBytes int      `default:"4096" help:"The size of each model, or 0 for no limit."`
	Only     []string `default:"letter,pendigits,satellite,digits,vehicle,vowel" help:"The tables, or with --signals the arrays, to use."`
	Signals  bool     `help:"DIR has NAME.{train,test}.x.npy.gz, with the shape [windows, channels, length], and the labels in NAME.{train,test}.y.txt."`
}

// Run takes every other class of a table as normal, and prints the AUC with which the others are found.
func (c *anomaliesCmd) Run() error {
	names := []string{"table", "false alarms", "bytes", "mmp"}
	if !c.Signals {
		names = append(names, "isolation forest", "one-class SVM", "k-means, 32", "Gaussian mixture, 8", "local outlier factor", "nearest of all rows")
	}
	printHeader(names...)
	means := make([]float64, len(names)-3)
	for _, name := range c.Only {
		t := c.readTableOrSignals(name)
		normal := listNormalClasses(t)
		train, test := labelAnomalies(t.train, t.target, normal), labelAnomalies(t.test, t.target, normal)
		aucs, falseAlarmRate, size := []float64{0}, 0.0, 0
		for seed := range uint64(defaultSeedCount) {
			options := &mmp.FitOptions{Task: "anomaly", Positive: "1", Ignore: []string{t.target}, MaxBytes: c.MaxBytes, Seed: seed + 1}
			if c.Signals {
				options.Layout = data.ChannelsFirst
			}
			m := must(must(mmp.Fit(context.Background(), train, anomalyColumn, options)).Integer())
			d := must(m.Evaluate(test)).Detection
			aucs[0], falseAlarmRate, size = aucs[0]+d.AUC/defaultSeedCount, falseAlarmRate+d.FalseAlarmRate/defaultSeedCount, max(size, m.Program().Bytes())
		}
		if !c.Signals {
			aucs = append(aucs, runBaseline("detect_anomalies", c.getPath(name, "train"), c.getPath(name, "test"), t.target, normal)...)
		}
		fmt.Printf("| %s | %.1f%% | %d |", name, 100*falseAlarmRate, size)
		for i, auc := range aucs {
			means[i] += auc / float64(len(c.Only))
		}
		printAUCs(aucs)
	}
	fmt.Print("| mean | | |")
	printAUCs(means)
	return nil
}

func printAUCs(aucs []float64) {
	for _, auc := range aucs {
		fmt.Printf(" %.3f |", auc)
	}
	fmt.Println()
}

func (c *anomaliesCmd) readTableOrSignals(name string) dataset {
	if !c.Signals {
		return c.readDataset(name)
	}
	readSplit := func(split string) *data.Table {
		prefix := filepath.Join(c.Dir, name+"."+split)
		labels := must(files.Read(prefix+".y.txt", files.Options{Columns: []string{files.LabelColumn}}))
		return must(files.Read(prefix+".x.npy.gz", files.Options{})).With(labels.Columns()...)
	}
	return dataset{name: name, target: files.LabelColumn, train: readSplit("train"), test: readSplit("test")}
}

// listNormalClasses returns the first, the third and so on of the sorted classes.
func listNormalClasses(t dataset) (normal []string) {
	for pair := range slices.Chunk(must(data.InferTarget(t.train, t.target, "classify", "")).Classes, 2) {
		normal = append(normal, pair[0])
	}
	return normal
}

const anomalyColumn = "is anomaly"

// labelAnomalies returns t with anomalyColumn, which is 1 where the target is not among the normal classes.
func labelAnomalies(t *data.Table, target string, normal []string) *data.Table {
	return t.With(data.Numbers(anomalyColumn, must((&mmp.AnomalyLabels{Column: target, Normal: normal}).Read(t))))
}

type unknownCmd struct {
	dataDirectory
	Only []string `default:"letter" help:"The tables to use. Their columns must be numbers."`
}

// Run prints how classifiers with and without an unknown class answer test rows, and rows drawn
// uniformly from the range of each column.
func (c *unknownCmd) Run() error {
	printHeader("table", "unknown rate", "test error", "test rows unknown", "random rows unknown", "random rows with a class above 0.9")
	for _, name := range c.Only {
		t := c.readDataset(name)
		for _, rate := range []float64{0, 0.01} {
			m := t.fitModel(mmp.FitOptions{UnknownRate: rate}, 1)
			testUnknown, _ := computePredictionRates(m, t.test)
			randomUnknown, confident := computePredictionRates(m, sampleUniformRows(m.Schema))
			fmt.Printf("| %s | %v | %.2f%% | %.2f%% | %.2f%% | %.2f%% |\n", name, rate, computeError(m, t.test), testUnknown, randomUnknown, confident)
		}
	}
	return nil
}

func sampleUniformRows(schema *data.Schema) *data.Table {
	const rowCount = 10_000
	random, columns := rand.New(rand.NewPCG(1, 1)), []*data.Column{}
	for _, f := range schema.Fields {
		values := make([]float64, rowCount)
		for i := range values {
			values[i] = f.Min + (f.Max-f.Min)*random.Float64()
		}
		columns = append(columns, data.Numbers(f.Name, values))
	}
	return data.NewTable(columns...)
}

// computePredictionRates returns the percentages of rows that are unknown, and that get another class with a probability above 0.9.
func computePredictionRates(m *mmp.Model, t *data.Table) (unknown, confident float64) {
	predictions, step := must(m.PredictTable(t)), 100/float64(t.Rows())
	for row, p := range predictions.All() {
		if m.HasUnknownClass && p.Class == m.Outputs()-1 {
			unknown += step
		} else if predictions.Probabilities(row)[p.Class] > 0.9 {
			confident += step
		}
	}
	return unknown, confident
}
