package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

type curveCmd struct{}

var colours = []string{"#1f6fc5", "#cf5a12", "#2f9e6b", "#a569d6", "#c9a400", "#d1467c"}

// Run draws the rows, each min unit that is ever the argmax, and the intervals where it is.
func (*curveCmd) Run() error {
	t := createWaveDataset()
	recipe := train.Recipe{Layers: "linear:32,min:16,max", Linear: train.Float, Segments: 1, Steps: 4000, Batch: 128, Rate: 0.02, Tropical: train.Tropical{Samples: true, Soften: 0.1}}
	m := t.fitModel(mmp.FitOptions{Plan: &train.Plan{Recipes: []train.Recipe{recipe}}}, 1)
	last := len(m.Network.Operators) - 1
	minUnits, maxLayer := nn.Chain(m.Network.Operators[:last]...), m.Network.Operators[last].(*nn.Layer)
	formatPoint := func(x, y float64) string { return fmt.Sprintf("%.1f %.1f", 360+115*x, 150-75*y) }

	const pointCount = 240
	unitPaths, selectedPaths := make([]strings.Builder, maxLayer.Inputs), make([]strings.Builder, maxLayer.Inputs)
	var selections []int
	for i := range pointCount + 1 {
		x, encoded := 6*float64(i)/pointCount-3, []float32{0}
		must(0, m.Schema.Encode(encoded, []float64{x}))
		units := minUnits.Apply(encoded)
		y, selection := maxLayer.Select(0, units)
		for j, w := range maxLayer.Entries(0) {
			fmt.Fprintf(&unitPaths[j], "%c%s", "ML"[min(i, 1)], formatPoint(x, float64(units[j]+w)))
		}
		if i > 0 && selections[i-1] != selection {
			selectedPaths[selections[i-1]].WriteString("L" + formatPoint(x, float64(y)))
		}
		if i == 0 || selections[i-1] != selection {
			selectedPaths[selection].WriteString("M" + formatPoint(x, float64(y)))
		}
		selectedPaths[selection].WriteString("L" + formatPoint(x, float64(y)))
		selections = append(selections, selection)
	}

	fmt.Println(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 300" fill="none" stroke-linecap="round" stroke-linejoin="round">`)
	fmt.Println(`<title>A Type II network fits a curve as the max of a few mins of lines</title>`)
	fmt.Println(`<rect width="720" height="300" fill="#fff"/>`)
	fmt.Print(`<path stroke="#c3c9d1" stroke-width="7" d="`)
	rows := must(t.train.Column("x"))
	targets := must(m.Target.Values(t.train))
	for row := 0; row < rows.Len(); row += 3 {
		fmt.Printf("M%sh0", formatPoint(must(strconv.ParseFloat(rows.Text(row), 64)), targets[row]))
	}
	fmt.Println(`"/>`)
	for i, j := range slices.Compact(selections) {
		fmt.Printf("<g stroke=%q><path stroke-dasharray=\"3 4\" d=%q/><path stroke-width=\"3\" d=%q/></g>\n", colours[i%len(colours)], &unitPaths[j], &selectedPaths[j])
	}
	fmt.Println("</svg>")
	return nil
}
