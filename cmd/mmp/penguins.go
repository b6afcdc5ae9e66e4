package main

import (
	_ "embed"
	"strings"

	"github.com/mmp/mmp/data"
)

// The Palmer penguins, collected by Kristen Gorman and the Palmer Station LTER,
// and packaged by Allison Horst and Alison Hill (CC0). No cell is quoted.
//
//go:embed penguins.csv
var penguinsCSV string

func penguins() *data.Table {
	lines := strings.Fields(penguinsCSV)
	names := strings.Split(lines[0], ",")
	b := data.NewBuilder(data.Layout{Source: "penguins", Names: names, Columns: len(names)})
	for i, line := range lines[1:] {
		b.Add(i+1, strings.Split(line, ","))
	}
	return b.Table()
}
