package onnx

import (
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/internal/testtable"
)

func TestEveryStructureMatchesRuntime(t *testing.T) {
	models := map[string]*mmp.Model{}
	for name, s := range testtable.ListStructures() {
		m, err := mmp.Fit(t.Context(), s.Table, "y", &mmp.FitOptions{Plan: s.Plan})
		if err != nil {
			t.Fatal(err)
		}
		models[name] = m
	}
	assertRuntimeMatches(t, models)
}
