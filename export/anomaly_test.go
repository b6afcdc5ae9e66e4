package export_test

import (
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/internal/testtable"
)

func TestDetectorsInCAndVerilog(t *testing.T) {
	requireTools(t, "gcc", "iverilog")
	table := testtable.Build(testtable.MachineHeader, testtable.GenerateRows(200, testtable.NewGenerator(1).DrawMachineRow))
	for target, options := range map[string]*mmp.FitOptions{
		"":     {Task: "anomaly", MaxBytes: 512},
		"mode": {UnknownRate: 0.05, MaxBytes: 800, Layers: "linear", Epochs: 2},
	} {
		m, err := mmp.Fit(t.Context(), table, target, options)
		if err != nil {
			t.Fatal(err)
		}
		assertExportsMatch(t, m)
	}
}
