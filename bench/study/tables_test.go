package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSummaryComparesWithEachBaselineAndTheBest(t *testing.T) {
	results := []tableResult{
		// The ratios are 2 and 0.5. The standard error is 2.99, so the adjusted ratio is 1.70.
		{name: "small", isClassification: true, testRowCount: 100, testError: 19.9, baselineErrors: []float64{9.9, 39.9}, byteCount: 3000},
		// The ratios are 0.72 and 1.8. The standard error is 0.1, so the adjusted ratio is 1.79.
		{name: "large", testRowCount: 5000, testError: 18, baselineErrors: []float64{25, 10}, byteCount: 1000},
	}
	const expected = `| geometric mean of the ratios | | 1.200 | 0.949 | 1.897 | | |

The worst ratio is 2.00 (small), or 1.79 (large) after allowing one standard error.
The median size is 2000 bytes.
`
	var actual strings.Builder
	writeSummary(&actual, defaultBaselines[:2], results)
	if actual.String() != expected {
		t.Errorf("got:\n%s\nexpected:\n%s", &actual, expected)
	}
}

func TestReadIndexSelectsByName(t *testing.T) {
	directory := dataDirectory{t.TempDir()}
	if err := os.WriteFile(filepath.Join(directory.Dir, "sets.csv"), []byte("name,mlp\na,1\nb,2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if records, err := directory.readIndex(); err != nil || len(records) != 2 {
		t.Errorf("readIndex() = %v, %v; expected 2 records", records, err)
	}
	if records, err := directory.readIndex("b"); err != nil || len(records) != 1 || records[0].parseNumber("mlp") != 2 {
		t.Errorf(`readIndex("b") = %v, %v; expected the second record`, records, err)
	}
	if _, err := directory.readIndex("c"); err == nil {
		t.Error(`readIndex("c") returned no error for an unknown name`)
	}
}
