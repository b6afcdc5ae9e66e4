package main

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data/files"
)

// An explanationWriter writes explanations as CSV.
type explanationWriter struct {
	*files.Writer
	job       *explainJob
	hasHeader bool
}

func (w *explanationWriter) writeExplanation(e rowExplanation) error {
	header, cells := e.location.listCells()
	header, cells = slices.Insert(header, 0, "row"), slices.Insert(cells, 0, strconv.Itoa(e.row))
	addCell := func(name, text string) { header, cells = append(header, name), append(cells, text) }
	if e.column != "" {
		addCell("column", e.column)
	}
	addCell("prediction", e.formatPrediction(w.job.model))
	if names, contributions := e.listParts(w.job.model); w.job.Reasons == nil {
		addCell("score", formatScore(e.Score))
		addCell("base", formatScore(e.Base))
		for i, name := range names {
			addCell("contribution_"+name, formatScore(contributions[i]))
		}
	} else {
		reasons := w.job.listReasons(e, names, contributions)
		for rank := range min(*w.job.Reasons, len(names)) {
			r, contribution := reason{Value: new("")}, ""
			if rank < len(reasons) {
				r, contribution = reasons[rank], formatScore(reasons[rank].Contribution)
			}
			addCell(fmt.Sprint("reason_", rank+1), r.Column)
			addCell(fmt.Sprint("contribution_", rank+1), contribution)
			if w.job.Values {
				addCell(fmt.Sprint("value_", rank+1), *r.Value)
			}
		}
	}
	for _, column := range e.kept {
		cells = append(cells, column.Text(e.index))
	}
	if !w.hasHeader {
		w.hasHeader = true
		w.Write(appendColumnNames(header, e.kept)...)
	}
	return w.Write(cells...)
}

func (e rowExplanation) formatPrediction(m *mmp.Model) string {
	if m.IsRegression() {
		return formatScore(e.Score)
	}
	return e.Prediction.Label
}
