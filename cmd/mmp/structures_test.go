package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/internal/testtable"
)

func TestInspectDescribesEveryStructure(t *testing.T) {
	for name, s := range testtable.ListStructures() {
		m, err := mmp.Fit(t.Context(), s.Table, "y", &mmp.FitOptions{Plan: s.Plan})
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(t.TempDir(), "m.mmp")
		if err := m.Save(path); err != nil {
			t.Fatal(err)
		}
		output, err := exec.CommandContext(t.Context(), "mmp", "inspect", path).CombinedOutput()
		if err != nil || !regexp.MustCompile(`\d+ bytes`).Match(output) || regexp.MustCompile(`NaN|Inf\b|%!`).Match(output) {
			t.Errorf("%s: error %v, and the output\n%s", name, err, output)
		}
	}
}
