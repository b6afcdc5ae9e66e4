package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
)

// prepareOutOfFold reports, before training, why the file of --out-of-fold cannot be written.
func (c *trainCmd) prepareOutOfFold(run runFiles) error {
	if c.OutOfFold == "" {
		return nil
	}
	for _, path := range []string{run.model, run.model + checkpointSuffix, run.model + backupSuffix} {
		if isSameOutput(c.OutOfFold, path) {
			return usagef("--out-of-fold %s is a file of the model; choose another name", c.OutOfFold)
		}
	}
	return prepareOutput(c.OutOfFold, run.inputs...)
}

// writeOutOfFold writes the file of --out-of-fold, and returns its line of the summary.
func (c *trainCmd) writeOutOfFold(m *mmp.Model) (summary string, err error) {
	o := m.OutOfFold
	targets, err := selectColumns(o.Table, m.Target.Names())
	if err != nil {
		return "", err
	}
	copied := append(c.locateOutOfFoldRows(o.Table), targets...)
	resultNames := append(nameOutputColumns(m, "prediction"), o.ProbabilityNames()...)
	names := appendColumnNames(append([]string{"row", "fold"}, resultNames...), copied)
	rowCount, predictedCount := 0, 0
	err = writeOutput(c.OutOfFold, func(w io.Writer) error {
		out := files.NewWriter(w) // its Flush reports any error
		out.Write(slices.Concat(names[:2], names[2+len(resultNames):], resultNames)...)
		for row := range o.All() {
			cells := []string{strconv.Itoa(row.Row + 1), ""}
			for _, column := range copied {
				cells = append(cells, column.Text(row.Row))
			}
			if rowCount++; row.Fold > 0 {
				predictedCount++
				cells[1] = strconv.Itoa(row.Fold)
				cells = row.Prediction.AppendStrings(cells)
			}
			for _, p := range row.Probabilities {
				cells = append(cells, string(appendProbability(nil, m, p)))
			}
			out.Write(append(cells, make([]string, len(names)-len(cells))...)...)
		}
		return out.Flush()
	})
	summary = fmt.Sprintf("%s: %d rows", c.OutOfFold, rowCount)
	if c.Valid != "" {
		summary += " of " + c.Valid
	}
	if predictedCount < rowCount {
		summary += fmt.Sprintf(", of which %d cannot be held out and have no prediction", rowCount-predictedCount)
	}
	return summary, err
}

// locateOutOfFoldRows returns the columns that say where the rows of t came from, where their
// numbers do not: in several files, in recordings, or among lines that were skipped.
func (c *trainCmd) locateOutOfFoldRows(t *data.Table) (columns []*data.Column) {
	paths := c.Data
	if c.Valid != "" {
		paths = []string{c.Valid}
	}
	hasSeveralFiles, windows := len(paths) > 1 || len(paths) == 1 && isDirectory(paths[0]), t.Windows()
	if !hasSeveralFiles && !c.SkipBadLines {
		return locateRows(t, "")
	}
	sources, lines := make([]string, t.Rows()), make([]float64, t.Rows())
	for row := range sources {
		source, line := t.Locate(row)
		sources[row], lines[row] = source, float64(line)
	}
	if hasSeveralFiles {
		columns = append(columns, data.Strings("file", sources))
	}
	if windows != nil {
		return append(columns, locateRows(t, "")...)
	}
	return append(columns, data.Numbers("line", lines))
}
