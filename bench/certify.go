package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/verify"
)

// certify times the prediction of all test rows, with their certificates as its baseline: from Go, and
// as commands that read a CSV file. The distance is 1% of each column's range, and 0.1 for MNIST.
func certify(s *trial) {
	if !s.hasData() {
		return
	}
	s.roundCount = 2 // some certificates take a second
	binary := buildCommand()
	defer os.RemoveAll(filepath.Dir(binary))

	eps := verify.Eps{Share: 0.01}
	for _, t := range []task{{"letter", "lettr", "classify"}, adult, {"california_housing", "median_house_value", "regress"}} {
		s.compareCertificates(t.name, eps, func() (*mmp.Model, *data.Table) { return s.model(t), s.table(t, "test") })
		s.compareCertifyCommands(binary, t, eps)
	}
	eps = verify.Eps{Share: 0.1}
	s.compareCertificates("MNIST", eps, func() (*mmp.Model, *data.Table) {
		test := s.mnist("t10k")
		return fitImages(s.mnist("train"), test, &mmp.FitOptions{Robust: eps}), test
	})
}

// compareCertificates prints a line for floats and one for integers. It calls load only if one is selected.
func (s *trial) compareCertificates(name string, eps verify.Eps, load func() (*mmp.Model, *data.Table)) {
	floats, integers := name+", floats", name+", integers"
	if !s.isSelected(floats) && !s.isSelected(integers) {
		return
	}
	model, test := load()
	compare := func(work string, m *mmp.Model) {
		s.compare(work, 0, func() {
			_, err := m.PredictTable(test)
			must(err)
		}, newGoBaseline("Certify", func() {
			_, err := m.Certify(test, eps)
			must(err)
		}))
	}
	compare(floats, model)
	integerModel, err := model.Integer()
	must(err)
	compare(integers, integerModel)
}

// compareCertifyCommands is compareCertificates for mmp predict and mmp certify. It writes its files beside binary.
func (s *trial) compareCertifyCommands(binary string, t task, eps verify.Eps) {
	modelPath, tablePath := binary+".mmp", binary+".csv"
	for _, isInteger := range []bool{false, true} {
		work := t.name + ", command"
		if isInteger {
			work += " --integer"
		}
		if !s.isSelected(work) {
			continue
		}
		must(s.model(t).Save(modelPath))
		must(os.WriteFile(tablePath, repeatRows(s.path(t, "test"), s.table(t, "test").Rows()), 0o666))
		integerFlag := fmt.Sprint("--integer=", isInteger)
		s.compare(work, 0, s.newCommand(binary, "predict", modelPath, tablePath, integerFlag),
			newGoBaseline("mmp certify", s.newCommand(binary, "certify", modelPath, tablePath, integerFlag, "--eps", eps.String())))
	}
}
