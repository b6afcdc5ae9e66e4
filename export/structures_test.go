package export_test

import (
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/internal/testtable"
)

func TestEveryStructureInCAndVerilog(t *testing.T) {
	requireTools(t, "gcc", "iverilog")
	for name, s := range testtable.ListStructures() {
		t.Run(name, func(t *testing.T) {
			m, err := mmp.Fit(t.Context(), s.Table, "y", &mmp.FitOptions{Plan: s.Plan})
			if err != nil {
				t.Fatal(err)
			}
			assertExportsMatch(t, m)
		})
	}
}

// assertExportsMatch checks that the C and the Verilog of a trained model give the outputs of its integer program.
func assertExportsMatch(t *testing.T, m *mmp.Model) {
	t.Helper()
	rowSource := testmodel.Families[0].New(1)
	rowSource.Schema = m.Schema
	fx := newFixture(t, m, rowSource, "")
	fx.assertOutput(gcc+"check.c model.c && ./a.out", fx.expected)
	fx.assertOutput(formatSimulation("model.v", 4, 0), fx.expected)
}
