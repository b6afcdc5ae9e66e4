package main

import "github.com/mmp/mmp/data"

// A driftReporter tells of rows that are unlike those that a model was trained on:
// of each column's first as it arrives, and of their number at the end.
type driftReporter struct {
	data.Drift
	reportedCount int // of the examples
}

func (r *driftReporter) addRows(rows *data.Rows) {
	r.Add(rows)
	r.printNewExamples()
}

// addDrift is addRows for rows that have already been checked.
func (r *driftReporter) addDrift(drift *data.Drift) {
	r.Merge(drift)
	r.printNewExamples()
}

func (r *driftReporter) printNewExamples() {
	for _, example := range r.Examples[r.reportedCount:] {
		logf("%s", example.Message)
	}
	r.reportedCount = len(r.Examples)
}

func (r *driftReporter) printSummary() {
	if summary := r.Summarize(); summary != "" {
		logf("%s", summary)
	}
}

// reportDrift does both for rows that are read at once.
func reportDrift(rows *data.Rows) {
	var r driftReporter
	r.addRows(rows)
	r.printSummary()
}
