package main

import (
	"context"
	"path/filepath"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
)

// A task is a table in the data directory.
type task struct{ name, target, kind string }

var (
	adult = task{"adult", "income", "classify"}
	tasks = []task{
		{"letter", "lettr", "classify"}, adult,
		{"california_housing", "median_house_value", "regress"}, {"spambase", "type", "classify"},
	}
	defaultModels = map[task]*mmp.Model{}
)

// prediction times default models, from raw values to answers. ONNX Runtime has a
// ReLU network with as many weights, and its inputs ready. LightGBM has its defaults.
func prediction(s *trial) {
	if !s.hasData() {
		return
	}
	for _, t := range tasks {
		one, all := "one row, "+t.name, "all test rows, "+t.name
		if !s.isSelected(one) && !s.isSelected(all) {
			continue
		}
		m, test := s.model(t), s.table(t, "test")
		raw, next := listRawRows(m, test), 0
		var err error
		s.compare(one, 0, func() { _, err = m.Predict(raw[next%len(raw)]); next++ }, s.newReLUBaseline(m, 1))
		s.compare(all, 0, func() { _, err = m.PredictTable(test) }, s.newReLUBaseline(m, test.Rows()),
			s.newPythonBaseline("LightGBM", "boosted", s.path(t, "train"), s.path(t, "test"), t.target, t.kind))
		must(err)
	}
	s.timeIntegers()
}

// listRawRows returns the first rows of a table, as Model.Predict takes them.
func listRawRows(m *mmp.Model, table *data.Table) [][]float64 {
	rows, err := m.Schema.Bind(table)
	must(err)
	raw := make([][]float64, 256)
	for i := range raw {
		raw[i] = make([]float64, len(m.Schema.Fields))
		rows.Raw(raw[i], i)
	}
	return raw
}

// newReLUBaseline returns ONNX Runtime on rowCount rows, with a ReLU network that has as many weights as m.
func (s *trial) newReLUBaseline(m *mmp.Model, rowCount int) baseline {
	return s.newPythonBaseline("ONNX Runtime", "relu", rowCount, m.Network.Inputs(), m.Outputs(), m.Network.Count().Weights)
}

func (s *trial) path(t task, part string) string {
	return filepath.Join(s.Data, t.name+"."+part+".csv.gz")
}

func (s *trial) table(t task, part string) *data.Table {
	table, err := files.Read(s.path(t, part), files.Options{})
	must(err)
	return table
}

func (s *trial) model(t task) *mmp.Model {
	if defaultModels[t] == nil {
		var err error
		defaultModels[t], err = mmp.Fit(context.Background(), s.table(t, "train"), t.target, &mmp.FitOptions{Task: t.kind})
		must(err)
	}
	return defaultModels[t]
}
