package onnx

import (
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/internal/testtable"
)

func TestDetectorsMatchRuntime(t *testing.T) {
	table := testtable.Build(testtable.MachineHeader, testtable.GenerateRows(200, testtable.NewGenerator(1).DrawMachineRow))
	models := map[string]*mmp.Model{}
	for target, options := range map[string]*mmp.FitOptions{
		"":     {Task: "anomaly", MaxBytes: 1024, Ignore: []string{"voltage", "leak", "site"}},
		"mode": {UnknownRate: 0.05, Layers: "linear", Epochs: 2},
	} {
		m, err := mmp.Fit(t.Context(), table, target, options)
		if err != nil {
			t.Fatal(err)
		}
		models[m.Target.Classes[len(m.Target.Classes)-1]] = m
	}
	assertRuntimeMatches(t, models)
}
