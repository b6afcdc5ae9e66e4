package main

import (
	"fmt"
	"strconv"

	"github.com/mmp/mmp/data"
)

// A windowLocation says where a window lies in the recordings. It is zero for a row of a table or an array.
type windowLocation struct {
	File     string `json:"file,omitzero"` // set if the data are a directory or several files
	FirstRow int    `json:"first_row,omitzero"`
	LastRow  int    `json:"last_row,omitzero"`
}

// locateWindows returns the location of each row of t, which was read from paths.
func locateWindows(t *data.Table, paths []string) []windowLocation {
	locations := make([]windowLocation, t.Rows())
	for row, window := range t.Windows() {
		if locations[row] = (windowLocation{"", window.FirstRow, window.LastRow}); len(paths) > 1 || paths[0] != "-" && window.Source != paths[0] {
			locations[row].File = window.Source
		}
	}
	return locations
}

// listCells returns the names and the texts of the CSV columns that apply.
func (l windowLocation) listCells() (names, cells []string) {
	if l.File != "" {
		names, cells = []string{"file"}, []string{l.File}
	}
	if l.FirstRow == 0 {
		return nil, nil
	}
	return append(names, "first_row", "last_row"), append(cells, strconv.Itoa(l.FirstRow), strconv.Itoa(l.LastRow))
}

// describeRow names the row with the given number, from 1.
func (l windowLocation) describeRow(number int) string {
	switch {
	case l.FirstRow == 0:
		return fmt.Sprint("row ", number)
	case l.File == "":
		return fmt.Sprintf("window %d, rows %d to %d", number, l.FirstRow, l.LastRow)
	}
	return fmt.Sprintf("window %d, rows %d to %d of %s", number, l.FirstRow, l.LastRow, l.File)
}
